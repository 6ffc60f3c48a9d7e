/* SPDX-License-Identifier: BSD-3-Clause */
#include "daemon.h"

#include "drivers/common/ip/address.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Beside rvt-test once it is installed, and in its own directory of the build before that. */
static const char *find_program(void)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX] = "";
	const char *directory;

	REQUIRE(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	directory = dirname(self);
	snprintf(path, sizeof(path), "%s/../rvtd/rvtd", directory);
	if (access(path, X_OK))
		snprintf(path, sizeof(path), "%s/rvtd", directory);
	if (access(path, X_OK))
		test_skip("rvtd is not built");
	return path;
}

void daemon_restart(struct daemon *daemon)
{
	const char *program = find_program();
	char spec[256], group[16], said[256] = "";
	struct pollfd output = {.events = POLLIN};
	int ends[2];

	snprintf(spec, sizeof(spec), "roce,memif=%s,ip=" DAEMON_IP "/24,progress=%s", daemon->wire,
		 daemon->progress);
	snprintf(group, sizeof(group), "%u", daemon->group);
	REQUIRE(!pipe2(ends, O_CLOEXEC));
	daemon->process.pid = fork();
	REQUIRE(daemon->process.pid >= 0);
	if (!daemon->process.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(ends[1], STDOUT_FILENO);
		closefrom(STDERR_FILENO + 1);
		execl(program, "rvtd", "--dev", spec, "--socket", daemon->socket, "--group", group,
		      NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	output.fd = ends[0];
	WAIT_UNTIL(poll(&output, 1, 1) > 0);
	EXPECT(read(output.fd, said, sizeof(said) - 1) > 0);
	close(output.fd);
	REQUIRE(EXPECT_TEXT(said, "serving " DAEMON_IP));
}

static void end_daemon(void *arg)
{
	struct daemon *daemon = arg;

	process_kill(&daemon->process);
	unlink(daemon->socket);
}

struct daemon *daemon_start(const char *progress, gid_t group)
{
	struct daemon *daemon = test_alloc(sizeof(*daemon));
	uintmax_t unique = unique_service();

	bench_use_driver("shm");
	snprintf(daemon->socket, sizeof(daemon->socket), P_tmpdir "/rvt-test-%jx.sock", unique);
	snprintf(daemon->wire, sizeof(daemon->wire), "@rvt-test-%jx", unique);
	daemon->progress = progress;
	daemon->group = group;
	test_defer(end_daemon, daemon);
	daemon_restart(daemon);
	return daemon;
}

uint64_t daemon_counted(const struct daemon *daemon, enum rvt_counter counter)
{
	struct rvt_stats stats;
	char text[PATH_MAX];
	glob_t files;
	int fd = -1;

	snprintf(text, sizeof(text), "/proc/%d/fd/*", daemon->process.pid);
	REQUIRE(!glob(text, 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc && fd < 0; i++) {
		char target[PATH_MAX] = "";

		if (readlink(files.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
		    strstr(target, "memfd:" RVT_STATS_NAME " "))
			fd = open(files.gl_pathv[i], O_RDONLY | O_CLOEXEC);
	}
	globfree(&files);
	REQUIRE(fd >= 0 && read(fd, &stats, sizeof(stats)) == sizeof(stats));
	close(fd);
	return rvt_stats_read(&stats, counter);
}

struct end client_open(const struct daemon *daemon, enum ibv_qp_type type)
{
	char keys[128];

	bench_use_driver("shm");
	snprintf(keys, sizeof(keys), "uplink=%s", daemon->socket);
	return end_open(keys, type);
}

struct end remote_open(const struct daemon *daemon, enum ibv_qp_type type)
{
	char keys[128];

	bench_use_driver("roce");
	snprintf(keys, sizeof(keys), "memif=%s,ip=" REMOTE_IP "/24", daemon->wire);
	return end_open(keys, type);
}

void ends_join(struct end *a, struct end *b)
{
	ends_introduce(a, b);
	if (a->qp->qp_type != IBV_QPT_RC)
		return;
	end_move(a, IBV_QPS_RTS);
	end_move(b, IBV_QPS_RTS);
}

union ibv_gid gid_of(const char *address)
{
	struct in_addr parsed;
	union ibv_gid gid;

	REQUIRE(inet_aton(address, &parsed));
	rvt_gid_set_ipv4(&gid, &parsed);
	return gid;
}

void aim_at(struct end *end, const char *address)
{
	end->attr.ah_attr.grh.dgid = gid_of(address);
	end->ah = MADE(rvt_create_ah(end->pd, &end->attr.ah_attr));
}

enum ibv_port_state port_state(const struct end *end)
{
	struct ibv_port_attr port;

	DONE(rvt_query_port(end->context, 1, &port));
	return port.state;
}
