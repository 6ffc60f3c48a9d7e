/* SPDX-License-Identifier: BSD-3-Clause */
#include "app/rvtd/config.h"

#include "drivers/net/shm/server.h"
#include "rvt_driver.h"
#include "util/log.h"
#include "util/memory.h"

#include <ctype.h>
#include <grp.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define DRIVER "roce" /* of the file's [port], unless that begins with driver = */
#define MAX_KEYS 64
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
	struct rvtd_config *config;
	FILE *file;
	char *text;
	size_t capacity;
	int line;
	int section_line, port_line; /* where this section began, and [port] */
	int bad_line;		     /* the first that was refused, or 0 */
	char cause[RVTD_TEXT_MAX];
	char driver[INI_MAX_LINE];
	char keys[RVTD_TEXT_MAX]; /* of [port], as a spec has them */
	struct {
		char name[INI_MAX_LINE];
		int line;
	} seen[MAX_KEYS];
	unsigned int seen_count;
};

RVT_PRINTF(1) static const char *reason(const char *format, ...)
{
	static char text[2 * RVTD_TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text;
}

static const char *set_text(char *field, const char *value)
{
	return snprintf(field, RVTD_TEXT_MAX, "%s", value) < RVTD_TEXT_MAX ? NULL
									   : "it is too long";
}

static void ignore_log(enum rvt_log_level level __rte_unused, const char *line __rte_unused)
{
}

static int check_settings(const struct rvt_settings *settings)
{
	if (settings->progress == RVT_PROGRESS_CALLER || settings->lcores.none)
		return rvt_fail(EINVAL, "nothing would run rvtd's port: use progress=lcore with a "
					"CPU, or progress=auto");
	if (settings->loss > 0)
		return rvt_fail(EINVAL,
				"rvtd has no QPs to lose packets on: give loss= to a client");
	return 0;
}

/* The library's error is not logged, because the caller reports it with the file and the line. */
static const char *check_spec(const char *spec, bool complete)
{
	const struct rvt_driver *driver;
	struct rvt_settings settings = {0};
	void *priv;
	int error;

	rvt_set_log_handler(ignore_log);
	driver = rvt_spec_driver(spec);
	priv = driver ? rvt_alloc_zeroed(driver->priv_size) : NULL;
	error = priv ? rvt_spec_parse(spec, driver, &settings, priv) : errno;
	if (!error)
		error = check_settings(&settings);
	if (!error && priv && driver->check_options)
		error = driver->check_options(priv, complete);
	free(priv);
	rvt_set_log_handler(NULL);
	return error ? rvt_last_error() : NULL;
}

/* Refuses a driver that cannot forward packets, and names those that can. */
static const char *check_driver(const char *spec)
{
	size_t length = strcspn(spec, ",");
	char names[128] = "";

	for (const struct rvt_driver *const *driver = rvt_drivers; *driver; driver++) {
		const char *name = (*driver)->name;
		size_t used = strlen(names);

		if (!(*driver)->packet.forward)
			continue;
		if (strlen(name) == length && !strncmp(spec, name, length))
			return NULL;
		snprintf(names + used, sizeof(names) - used, "%s%s", used ? " or " : "", name);
	}
	if (!*names)
		return "this build has no driver whose port rvtd can share";
	return reason("rvtd shares a %s port, not \"%.*s\"", names, (int)length, spec);
}

const char *rvtd_set_spec(struct rvtd_config *config, const char *spec)
{
	const char *why = check_driver(spec) ?: check_spec(spec, true);

	return why ? why : set_text(config->spec, spec);
}

const char *rvtd_set_socket(struct rvtd_config *config, const char *path)
{
	struct shm_name name;

	if (!*path || !rvt_shm_path_name(path, &name))
		return reason("a socket's path has 1 to %zu bytes",
			      sizeof(name.address.sun_path) - 1);
	return set_text(config->socket, path);
}

const char *rvtd_set_group(struct rvtd_config *config, const char *name)
{
	const struct group *group = getgrnam(name);
	char *end;
	unsigned long number = strtoul(name, &end, 10);

	if (!group && (!isdigit((unsigned char)*name) || *end || number >= RVTD_NO_GROUP))
		return reason("there is no group \"%s\". Run: groupadd --system %s", name, name);
	config->group = group ? group->gr_gid : number;
	return NULL;
}

const char *rvtd_set_eal(struct rvtd_config *config, const char *args)
{
	return set_text(config->eal, args);
}

/* A spec has no spaces round the sign that joins the items of a list. */
static char *copy_list(char *end, const char *value, char joint)
{
	for (const char *at = value; *at; at++)
		if (!isblank((unsigned char)*at) ||
		    (end[-1] != joint && at[strspn(at, " \t")] != joint))
			*end++ = *at;
	*end = 0;
	return end;
}

/* Writes a value as a spec has it, or returns why it cannot. */
static const char *spell_value(char *end, const char *key, const char *value)
{
	bool has_comma = strchr(value, ',');

	if (!strcmp(key, "ip") || !strcmp(key, "gateway")) {
		copy_list(end, value, '+');
		return has_comma ? "Join addresses with +" : NULL;
	}
	if (!strcmp(key, "lcores") && has_comma) {
		bool bare = *value != '[';

		stpcpy(copy_list(stpcpy(end, bare ? "[" : ""), value, ','), bare ? "]" : "");
		return NULL;
	}
	stpcpy(end, value);
	if (!has_comma)
		return NULL;
	return !strcmp(key, "name") || !strcmp(key, "pcap") ? "Choose another name"
							    : "Give it one value";
}

static const char *set_port_key(struct reader *reader, const char *key, const char *value)
{
	char spec[4 * INI_MAX_LINE];
	const char *why =
		spell_value(spec + sprintf(spec, "%s,%s=", reader->driver, key), key, value);

	if (why)
		return reason("the value of %s cannot hold a comma. %s", key, why);
	why = check_spec(spec, false);
	if (!why && strlen(reader->keys) + strlen(spec) >= sizeof(reader->keys))
		why = "the keys of [port] are too long";
	if (!why)
		stpcpy(strchr(reader->keys, 0), spec + strlen(reader->driver));
	return why;
}

/* It comes first, because each key is checked as it is read. */
static const char *set_driver(struct reader *reader, const char *name)
{
	if (*reader->keys)
		return "driver must be the first key of [port]: move it up";
	if (strchr(name, ','))
		return "the value of driver cannot hold a comma. Give each key a line of its own";
	snprintf(reader->driver, sizeof(reader->driver), "%s", name);
	return check_driver(name);
}

static const char *set_key(struct reader *reader, const char *section, const char *key,
			   const char *value)
{
	static const struct {
		const char *section, *key;
		const char *(*set)(struct rvtd_config *config, const char *value);
	} settings[] = {
		{"clients", "socket", rvtd_set_socket},
		{"clients", "group", rvtd_set_group},
		{"eal", "args", rvtd_set_eal},
	};

	if (!*section)
		return reason("%s comes before any section: begin with [port]", key);
	if (!*value)
		return reason("%s has no value: give it one, or remove the line", key);
	if (!strcmp(section, "port")) {
		reader->port_line = reader->section_line;
		return strcmp(key, "driver") ? set_port_key(reader, key, value)
					     : set_driver(reader, value);
	}
	for (size_t i = 0; i < RTE_DIM(settings); i++)
		if (!strcmp(section, settings[i].section) && !strcmp(key, settings[i].key))
			return settings[i].set(reader->config, value);
	return reason("unknown key %s in [%s]: [port] takes the keys of a %s device, "
		      "[clients] takes socket and group, and [eal] takes args",
		      key, section, reader->driver);
}

static const char *note_key(struct reader *reader, const char *section, const char *key)
{
	char name[INI_MAX_LINE];

	snprintf(name, sizeof(name), "%.60s.%.100s", section, key);
	for (unsigned int i = 0; i < reader->seen_count; i++)
		if (!strcmp(reader->seen[i].name, name))
			return reason("%s is already set on line %d", key, reader->seen[i].line);
	if (reader->seen_count == MAX_KEYS)
		return "there are too many keys";
	memcpy(reader->seen[reader->seen_count].name, name, sizeof(name));
	reader->seen[reader->seen_count++].line = reader->line;
	return NULL;
}

static char *trim(char *text)
{
	char *end = strchr(text, 0);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = 0;
	return text + strspn(text, " \t");
}

static char *fold(char *copy, const char *name)
{
	snprintf(copy, INI_MAX_LINE, "%s", name);
	for (char *at = copy; *at; at++)
		*at = tolower((unsigned char)*at);
	return trim(copy);
}

static void unquote(char *copy, const char *value)
{
	int length = strlen(value);
	bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;

	snprintf(copy, INI_MAX_LINE, "%.*s", length - 2 * quoted, value + quoted);
}

static void refuse(struct reader *reader, const char *why)
{
	reader->bad_line = reader->line;
	snprintf(reader->cause, sizeof(reader->cause), "%s", why);
}

static int take_pair(void *user, const char *section, const char *key, const char *value)
{
	char copies[3][INI_MAX_LINE];
	struct reader *reader = user;
	const char *why;

	section = fold(copies[0], section);
	key = fold(copies[1], key);
	unquote(copies[2], value);
	why = note_key(reader, section, key);
	if (!why)
		why = set_key(reader, section, key, copies[2]);
	if (why)
		refuse(reader, why);
	return !why;
}

static char *tidy(char *text)
{
	if (!strncmp(text, BOM, strlen(BOM)))
		text += strlen(BOM);
	for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	for (char *at = text; *at; at++)
		if (strchr("#;", *at) && (at == text || isspace((unsigned char)at[-1])))
			*at = 0;
	return trim(text);
}

/*
 * Feeds inih. By itself it would take an indented line for more of the last value, keep a "#"
 * comment in a value, split a long line in two, and ignore a key that follows a section's name.
 */
static char *next_line(char *line, int size, void *stream)
{
	struct reader *reader = stream;
	ssize_t length =
		reader->bad_line ? -1 : getline(&reader->text, &reader->capacity, reader->file);
	const char *text;

	if (length < 0)
		return NULL;
	reader->line++;
	if (memchr(reader->text, 0, length)) {
		refuse(reader, "this is UTF-16, or no text at all: save the file as UTF-8");
		return NULL;
	}
	if (strcspn(reader->text, "\r") < strlen(trim(reader->text))) {
		refuse(reader, "lines end in a bare CR: save the file with LF or CRLF");
		return NULL;
	}
	text = tidy(reader->text);
	if (*text == '[')
		reader->section_line = reader->line;
	if (*text == '[' && strcspn(text, "]") + 1 < strlen(text)) {
		refuse(reader, "a section's name must be on a line of its own");
		return NULL;
	}
	if (snprintf(line, size, "%s\n", text) < size)
		return line;
	refuse(reader, reason("the line is longer than %d bytes", size - 2));
	return NULL;
}

static const char *finish(struct reader *reader, const char *path)
{
	char spec[RVTD_TEXT_MAX + sizeof(reader->driver)];
	const char *why;

	if (!*reader->keys)
		return reason("%s: there is nothing under [port]: name a port= or an iface=", path);
	snprintf(spec, sizeof(spec), "%s%s", reader->driver, reader->keys);
	why = rvtd_set_spec(reader->config, spec);
	if (!why)
		return NULL;
	refuse(reader, why);
	return reason("%s:%d: in [port]: %s", path, reader->port_line, reader->cause);
}

const char *rvtd_read_config(struct rvtd_config *config, const char *path)
{
	struct reader reader = {.config = config, .driver = DRIVER, .file = fopen(path, "re")};
	const char *why;
	int line;

	if (!reader.file)
		return reason("cannot read %s: %m", path);
	line = ini_parse_stream(next_line, &reader, take_pair, &reader);
	if (ferror(reader.file))
		why = reason("cannot read %s: %m", path);
	else if (line && line != reader.bad_line)
		why = reason("%s:%d: this is neither \"key = value\" nor \"[section]\"", path,
			     line);
	else if (reader.bad_line)
		why = reason("%s:%d: %s", path, reader.bad_line, reader.cause);
	else
		why = finish(&reader, path);
	free(reader.text);
	fclose(reader.file);
	return why;
}
