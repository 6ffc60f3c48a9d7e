/* SPDX-License-Identifier: BSD-3-Clause */
#include "runtime/runtime_dir.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <rte_eal.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void rvt_remove_empty_runtime_dir(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", rte_eal_get_runtime_dir());
	if (*path && !rmdir(path))
		rmdir(dirname(path));
}

static bool process_is_gone(const char *directory)
{
	char *end;
	long pid = strtol(strrchr(directory, '/') + sizeof(RVT_RUNTIME_PREFIX), &end, 10);

	return !*end && pid <= INT_MAX && kill((pid_t)pid, 0) && errno == ESRCH;
}

/* The number alone does not tell: its process may live in another PID namespace. */
static bool nobody_listens(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	bool refused;
	int fd;

	if (strlen(path) >= sizeof(address.sun_path))
		return false;
	memcpy(address.sun_path, path, strlen(path));
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	refused =
		connect(fd, (struct sockaddr *)&address, sizeof(address)) && errno == ECONNREFUSED;
	close(fd);
	return refused;
}

void rvt_remove_stale_runtime_dirs(void)
{
	char path[PATH_MAX];
	glob_t found = {0};

	if (!*rte_eal_get_runtime_dir())
		return;
	snprintf(path, sizeof(path), "%s/../" RVT_RUNTIME_PREFIX "[1-9]*/dpdk_telemetry.v2",
		 rte_eal_get_runtime_dir());
	glob(path, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *socket_path = found.gl_pathv[i], *directory;

		snprintf(path, sizeof(path), "%s", socket_path);
		directory = dirname(path);
		if (process_is_gone(directory) && nobody_listens(socket_path) &&
		    !unlink(socket_path))
			rmdir(directory);
	}
	globfree(&found);
}
