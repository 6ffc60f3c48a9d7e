/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * No handler can catch SIGKILL, and one for the other signals would change what the program sees.
 * So another process keeps hold of the counters' memory, and waits for this one's end.
 */
#include "counters.h"

#include "counters_line.h"
#include "preload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE (128 << 10)

struct launch {
	char path[PATH_MAX];
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	int error;
	alignas(16) char stack[STACK_SIZE];
};

static int open_output(void)
{
	const char *path = getenv("RVT_COUNTERS");
	int fd;

	if (!path || !*path)
		return -1;
	fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0)
		rvt_fail(errno, "cannot write the counters to %s: %m", path);
	return fd;
}

static int spawn(void *arg)
{
	struct launch *launch = arg;

	launch->error = posix_spawn(NULL, launch->path, &launch->actions, &launch->attr,
				    (char *[]){launch->path, NULL}, (char *[]){NULL});
	return 0;
}

/*
 * The program must not find a child that it never made. So the watcher's parent is a go-between
 * that ends at once, without SIGCHLD. It shares this thread's memory, so it must run no handler.
 */
static int spawn_orphan(struct launch *launch)
{
	sigset_t all, old;
	pid_t pid;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pid = clone(spawn, launch->stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, launch);
	if (pid < 0)
		launch->error = errno;
	else
		waitpid(pid, NULL, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return launch->error;
}

/* By way of higher numbers, since any of the descriptors may itself be a low one. */
static void hand_over(posix_spawn_file_actions_t *actions, const int fds[RVT_WATCHER_FDS])
{
	int spare = RVT_WATCHER_FDS;

	for (int i = 0; i < RVT_WATCHER_FDS; i++)
		spare = RTE_MAX(spare, fds[i] + 1);
	for (int i = 0; i < RVT_WATCHER_FDS; i++)
		posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
	for (int i = 0; i < RVT_WATCHER_FDS; i++)
		posix_spawn_file_actions_adddup2(actions, spare + i, i);
	posix_spawn_file_actions_addclosefrom_np(actions, RVT_WATCHER_FDS);
}

/* It has a session of its own and keeps every signal blocked, so what ends a job spares it. */
static int start_watcher(const int fds[RVT_WATCHER_FDS])
{
	struct launch *launch = calloc(1, sizeof(*launch));
	Dl_info module;
	int error;

	if (!launch)
		return ENOMEM;
	dladdr(start_watcher, &module);
	snprintf(launch->path, sizeof(launch->path), "%.*srvt-counters",
		 (int)(basename(module.dli_fname) - module.dli_fname), module.dli_fname);
	posix_spawn_file_actions_init(&launch->actions);
	hand_over(&launch->actions, fds);
	posix_spawnattr_init(&launch->attr);
	posix_spawnattr_setflags(&launch->attr, POSIX_SPAWN_SETSID);
	error = spawn_orphan(launch);
	posix_spawnattr_destroy(&launch->attr);
	posix_spawn_file_actions_destroy(&launch->actions);
	free(launch);
	return error;
}

int rvt_preload_watch_counters(struct ibv_context *context)
{
	int output = open_output(), ends[2] = {-1, -1}, error;

	if (output < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		error = errno;
	} else {
		error = start_watcher(
			(int[]){[RVT_WATCHER_PROCESS] = ends[1],
				[RVT_WATCHER_OUTPUT] = output,
				[RVT_WATCHER_STATS] = rvt_device_of(context)->stats_fd});
		close(ends[1]);
	}
	if (error)
		rvt_log(RVT_LOG_WARNING,
			"the counters will be lost if this process is killed: "
			"cannot start rvt-counters: %s",
			strerror(error));
	close(output);
	return ends[0];
}

void rvt_preload_write_counters(struct ibv_context *context, int watcher)
{
	int output = open_output();

	if (output < 0)
		return;
	if (rvt_write_counters_line(output, rvt_device_of(context)->stats))
		send(watcher, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	else
		rvt_fail(errno, "cannot write the counters to %s: %m", getenv("RVT_COUNTERS"));
	close(output);
}
