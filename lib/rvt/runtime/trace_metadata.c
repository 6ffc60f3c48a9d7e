/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * babeltrace 2.1 aborts on a packet that has no time of its beginning, and DPDK writes none. The
 * last byte of a thread's name is always 0, so the metadata can declare it to be that time.
 */
#include "runtime/trace_metadata.h"

#include <errno.h>
#include <limits.h>
#include <rte_trace.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIRECTORY_LINE "\ndir = "
#define PACKET_CONTEXT "packet.context"
#define NAME "string_bounded_t name[32];"
#define NAME_AND_TIME \
	"string_bounded_t name[31]; " \
	"integer { size = 8; map = clock.dpdk.value; } timestamp_begin;"

/* DPDK tells the directory only in its report on the trace. */
static int find_metadata(char path[PATH_MAX])
{
	char *report = NULL, *line;
	size_t size;
	FILE *stream = open_memstream(&report, &size);

	if (!stream)
		return errno;
	rte_trace_dump(stream);
	line = fclose(stream) ? NULL : strstr(report, DIRECTORY_LINE);
	if (line) {
		line += strlen(DIRECTORY_LINE);
		snprintf(path, PATH_MAX, "%.*s/metadata", (int)strcspn(line, "\n"), line);
	}
	free(report);
	return line ? 0 : ENOENT;
}

static bool amend(FILE *file, const char *text)
{
	const char *context = strstr(text, PACKET_CONTEXT);
	const char *name = context ? strstr(context, NAME) : NULL;

	if (!name || name > strchr(context, '}'))
		return true;
	return !fseek(file, name - text, SEEK_SET) &&
	       fprintf(file, "%s%s", NAME_AND_TIME, name + strlen(NAME)) > 0;
}

int rvt_trace_metadata_amend(void)
{
	char path[PATH_MAX], *text = NULL;
	int error = find_metadata(path);
	size_t size = 0;
	FILE *file;

	if (error)
		return error;
	file = fopen(path, "r+e");
	if (!file)
		return errno;
	if (getdelim(&text, &size, '\0', file) < 0 || !amend(file, text))
		error = EIO;
	free(text);
	return fclose(file) ? errno : error;
}
