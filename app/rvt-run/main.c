/* SPDX-License-Identifier: BSD-3-Clause */
/* rvt-run: becomes a program, with rvt preloaded in place of libibverbs and librdmacm. */
#include "rvt.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As env(1) has them, to tell our failures from the program's. */
enum {
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

static const char usage[] =
	"Usage: rvt-run [OPTION...] PROGRAM [ARGUMENT...]\n"
	"Runs an unmodified verbs program, and its children, on rvt.\n"
	"\n"
	"  --dev SPEC       the device, such as roce,iface=eth1,ip=10.0.0.1/24; repeat it for\n"
	"                   several. The default is RVT_DEV, or else shm\n"
	"  --rank-dev FILE  the device of each MPI rank on this host: a SPEC on each line\n"
	"  --eal ARGS       further arguments for DPDK's EAL, in place of RVT_EAL\n"
	"  --counters FILE  each process appends its devices' counters there as it exits, as JSON\n"
	"  --trace DIR      each process saves a trace there as it exits, for babeltrace2\n"
	"  --help, --version\n";

static void set_variable(const char *name, const char *first, const char *separator,
			 const char *second)
{
	bool both = first && *first && second && *second;
	char *value;

	if (asprintf(&value, "%s%s%s", first ?: "", both ? separator : "", second ?: "") < 0 ||
	    setenv(name, value, 1))
		err(EXIT_OWN_FAILURE, "cannot set %s", name);
	free(value);
}

static void set_counters_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	char absolute[PATH_MAX];

	if (fd < 0)
		err(EXIT_OWN_FAILURE, "cannot write counters to %s", path);
	close(fd);
	/* The program may change its directory. A pipe, such as /dev/stderr, has no real path. */
	set_variable("RVT_COUNTERS", *path != '/' && realpath(path, absolute) ? absolute : path, "",
		     NULL);
}

static void set_trace_directory(const char *path)
{
	char absolute[PATH_MAX];

	if ((mkdir(path, 0700) && errno != EEXIST) || !realpath(path, absolute))
		err(EXIT_OWN_FAILURE, "cannot trace into %s", path);
	set_variable("RVT_TRACE", absolute, "", NULL);
}

static unsigned long local_rank(void)
{
	/* The innermost launcher comes first: mpirun may itself run under Slurm. */
	static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
					    "SLURM_LOCALID"};

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		const char *value = getenv(names[i]);

		if (!value)
			continue;
		if (!*value || value[strspn(value, "0123456789")])
			errx(EXIT_OWN_FAILURE, "%s is \"%s\", which is no rank", names[i], value);
		return strtoul(value, NULL, 10);
	}
	errx(EXIT_OWN_FAILURE,
	     "--rank-dev finds no local rank in %s, %s or %s. Put rvt-run after "
	     "mpirun or srun",
	     names[0], names[1], names[2]);
}

/* The spec on a line, which is empty if the line is blank or a comment. */
static char *spec_on(char *line)
{
	static const char bom[] = "\xef\xbb\xbf";
	char *end;

	if (!strncmp(line, bom, strlen(bom)))
		line += strlen(bom);
	for (end = line; *end; end++)
		if (*end == '#' && (end == line || isspace((unsigned char)end[-1])))
			break;
	while (end > line && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return line + strspn(line, " \t");
}

static void add_device(const char *spec)
{
	static bool named; /* the first one replaces RVT_DEV */

	set_variable("RVT_DEV", named ? getenv("RVT_DEV") : NULL, ";", spec);
	named = true;
}

static void add_device_of_rank(const char *path)
{
	unsigned long rank = local_rank(), count = 0;
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;

	while (file && count <= rank && getline(&line, &size, file) >= 0) {
		const char *spec = spec_on(line);

		if (*spec && count++ == rank)
			add_device(spec);
	}
	if (!file || ferror(file))
		err(EXIT_OWN_FAILURE, "cannot read %s", path);
	if (count <= rank)
		errx(EXIT_OWN_FAILURE,
		     "%s has no device for local rank %lu: it lists %lu. Add a line, or "
		     "start fewer ranks on this host",
		     path, rank, count);
	free(line);
	fclose(file);
}

/* Many programs say no more than "no device found". */
static void check_devices(void)
{
	struct rvt_device_list *list = rvt_get_device_list();

	if (!list || list->error) /* the library has said why */
		exit(EXIT_OWN_FAILURE);
	rvt_free_device_list(list);
}

/* Relative to this program, so that the build tree and an installed tree can both be moved. */
static void find_library(char library[PATH_MAX])
{
	static const char *const places[] = {RVT_PRELOAD_BUILT, RVT_PRELOAD_INSTALLED};
	char self[PATH_MAX], candidate[2 * PATH_MAX];
	const char *directory;

	if (!realpath("/proc/self/exe", self))
		err(EXIT_OWN_FAILURE, "cannot find itself through /proc");
	directory = dirname(self);
	for (size_t i = 0; i < sizeof(places) / sizeof(places[0]); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s", directory, places[i]);
		if (realpath(candidate, library))
			return;
	}
	errx(EXIT_OWN_FAILURE, "cannot find %s. Build or install all of rvt", candidate);
}

static void set_preload(void)
{
	char library[PATH_MAX];

	find_library(library);
	if (strpbrk(library, " :"))
		errx(EXIT_OWN_FAILURE,
		     "cannot preload %s: move rvt to a path with no space or colon", library);
	set_variable("LD_PRELOAD", library, ":", getenv("LD_PRELOAD"));
	set_variable("LD_PRELOAD", RVT_SANITIZER_RUNTIME, ":", getenv("LD_PRELOAD"));
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{"dev", required_argument, NULL, 'd'}, {"rank-dev", required_argument, NULL, 'r'},
		{"eal", required_argument, NULL, 'e'}, {"counters", required_argument, NULL, 'c'},
		{"help", no_argument, NULL, 'h'},      {"trace", required_argument, NULL, 't'},
		{"version", no_argument, NULL, 'V'},   {0},
	};
	int option;

	while ((option = getopt_long(argc, argv, "+h", options, NULL)) != -1) {
		switch (option) {
		case 'd':
			add_device(optarg);
			break;
		case 'r':
			add_device_of_rank(optarg);
			break;
		case 'e':
			set_variable("RVT_EAL", optarg, "", NULL);
			break;
		case 'c':
			set_counters_file(optarg);
			break;
		case 't':
			set_trace_directory(optarg);
			break;
		case 'h':
		case 'V':
			fputs(option == 'h' ? usage : "rvt-run " RVT_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_OWN_FAILURE, "see rvt-run --help");
		}
	}
	if (optind == argc)
		errx(EXIT_OWN_FAILURE, "name a program to run, such as: rvt-run ibv_devinfo");
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	check_devices();
	set_preload();
	execvp(argv[optind], argv + optind);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", argv[optind]);
}
