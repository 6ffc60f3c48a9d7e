/* SPDX-License-Identifier: BSD-3-Clause */
#include "daemon.h"

#include "app/rvtd/owners.h"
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
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* It lies beside rvt-test. */
static const char *find_program(void)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX] = "";
	const char *directory;

	REQUIRE(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	directory = dirname(self);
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

	snprintf(spec, sizeof(spec), "roce,memif=%s,ip=" DAEMON_IP "/24,progress=%s,engines=%u%s",
		 daemon->wire, daemon->progress, daemon->engines, daemon->keys);
	if (daemon->hfi)
		snprintf(spec, sizeof(spec), "hfi,pci=model,cable=%s,progress=%s,%s",
			 daemon->wire + 1, daemon->progress, daemon->hfi);
	snprintf(group, sizeof(group), "%u", daemon->group);
	REQUIRE(!pipe2(ends, O_CLOEXEC));
	daemon->process.pid = fork();
	REQUIRE(daemon->process.pid >= 0);
	if (!daemon->process.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(ends[1], STDOUT_FILENO);
		closefrom(STDERR_FILENO + 1);
		if (daemon->descriptors)
			setrlimit(RLIMIT_NOFILE,
				  &(struct rlimit){daemon->descriptors, daemon->descriptors});
		execl(program, "rvtd", "--dev", spec, "--socket", daemon->socket, "--group", group,
		      NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	output.fd = ends[0];
	WAIT_UNTIL(poll(&output, 1, 1) > 0);
	EXPECT(read(output.fd, said, sizeof(said) - 1) > 0);
	close(output.fd);
	REQUIRE(EXPECT_TEXT(said, daemon->hfi ? "serving fe80::" : "serving " DAEMON_IP));
}

static void end_daemon(void *arg)
{
	struct daemon *daemon = arg;
	char owners[sizeof(daemon->socket) + sizeof(RVTD_OWNERS_SUFFIX)];

	process_kill(&daemon->process);
	snprintf(owners, sizeof(owners), "%s" RVTD_OWNERS_SUFFIX, daemon->socket);
	unlink(owners);
	unlink(daemon->socket);
}

struct daemon *daemon_create(const char *progress, gid_t group)
{
	struct daemon *daemon = test_alloc(sizeof(*daemon));
	uintmax_t unique = unique_service();

	bench_use_driver("shm");
	snprintf(daemon->socket, sizeof(daemon->socket), P_tmpdir "/rvt-test-%jx.sock", unique);
	snprintf(daemon->wire, sizeof(daemon->wire), "@rvt-test-%jx", unique);
	daemon->progress = progress;
	daemon->keys = "";
	daemon->engines = 1;
	daemon->group = group;
	test_defer(end_daemon, daemon);
	return daemon;
}

struct daemon *daemon_start(const char *progress, gid_t group)
{
	struct daemon *daemon = daemon_create(progress, group);

	daemon_restart(daemon);
	return daemon;
}

static bool write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	return file && (fputs(text, file) >= 0) + !fclose(file) == 2;
}

static bool enter_user_namespace(void)
{
	const char *users = text_of("%1$u %1$u 1", geteuid());
	const char *groups = text_of("%1$u %1$u 1", getegid());

	return !unshare(CLONE_NEWUSER) && write_text("/proc/self/uid_map", users) &&
	       write_text("/proc/self/setgroups", "deny") &&
	       write_text("/proc/self/gid_map", groups);
}

void need_own_host(void)
{
	static bool entered;

	if (entered)
		return;
	if ((geteuid() && !enter_user_namespace()) || unshare(CLONE_NEWNET | CLONE_NEWNS) ||
	    mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/run", "tmpfs", 0, "mode=755"))
		test_skip("cannot make a network namespace and a /run of its own: %m");
	entered = true;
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

union ibv_gid group_number(unsigned int number)
{
	union ibv_gid group = gid_of("239.9.0.0");

	group.raw[14] = number >> 8;
	group.raw[15] = number;
	return group;
}

enum ibv_port_state port_state(const struct end *end)
{
	struct ibv_port_attr port;

	DONE(rvt_query_port(end->context, 1, &port));
	return port.state;
}
