/* SPDX-License-Identifier: BSD-3-Clause */
/* rvt-qemu: runs QEMU with card models as PCI devices. devtools/lab/guest --model calls it. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "models/qemu/proxy.h"
#include "util/clock.h"

#define MAX_MODELS 2
#define FIRST_SLOT 0x10
#define EXIT_VIOLATION 123
#define EXIT_BROKEN 125

/* A cable has no descriptor to wait on, so the models are stepped more often after recent work. */
#define BUSY_FOR_NS 20000000
#define BUSY_NAP_NS 50000
#define IDLE_NAP_NS 1000000

struct adapter {
	struct machine machine;
	struct proxy proxy[MAX_MODELS];
	unsigned int count;
};

static volatile sig_atomic_t qemu_pid;

static void pass_on(int signal_number)
{
	kill(qemu_pid, signal_number);
}

/* Returns our end of a new socket, and stores the end that QEMU inherits. */
static int make_socket(int *theirs)
{
	int fd[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, fd) || fcntl(fd[0], F_SETFD, FD_CLOEXEC))
		err(EXIT_BROKEN, "cannot make a socket for QEMU");
	*theirs = fd[1];
	return fd[0];
}

static void exec_qemu(const struct adapter *adapter, char **command, int words, const int *fd)
{
	char *argv[words + 2 * MAX_MODELS + 5], text[MAX_MODELS + 1][64];

	memcpy(argv, command, words * sizeof(*argv));
	for (unsigned int i = 0; i < adapter->count; i++) {
		snprintf(text[i], sizeof(text[i]), "x-pci-proxy-dev,id=model%u,fd=%d,addr=%#x", i,
			 fd[i], FIRST_SLOT + i);
		argv[words++] = "-device";
		argv[words++] = text[i];
	}
	snprintf(text[MAX_MODELS], sizeof(text[0]), "socket,id=qt,fd=%d", fd[adapter->count]);
	argv[words++] = "-chardev";
	argv[words++] = text[MAX_MODELS];
	argv[words++] = "-object";
	argv[words++] = "qtest,id=qtest,chardev=qt,log=none";
	argv[words] = NULL;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execvp(argv[0], argv);
	err(EXIT_BROKEN, "cannot run %s", argv[0]);
}

static void start_qemu(struct adapter *adapter, char **command, int words)
{
	int fd[MAX_MODELS + 1];

	for (unsigned int i = 0; i < adapter->count; i++)
		adapter->proxy[i].fd = make_socket(&fd[i]);
	adapter->machine.qtest = fdopen(make_socket(&fd[adapter->count]), "r");
	qemu_pid = fork();
	if (qemu_pid < 0 || !adapter->machine.qtest)
		err(EXIT_BROKEN, "cannot start QEMU");
	if (!qemu_pid)
		exec_qemu(adapter, command, words, fd);
	for (unsigned int i = 0; i <= adapter->count; i++)
		close(fd[i]);
	signal(SIGTERM, pass_on);
	signal(SIGINT, pass_on);
}

/* Returns when QEMU hangs up. */
static void serve(struct adapter *adapter)
{
	struct pollfd wait[MAX_MODELS];
	uint64_t last_work = 0;

	for (unsigned int i = 0; i < adapter->count; i++)
		wait[i] = (struct pollfd){.fd = adapter->proxy[i].fd, .events = POLLIN};
	for (;;) {
		uint64_t now = rvt_clock();
		struct timespec nap = {0};

		for (unsigned int i = 0; i < adapter->count; i++)
			if (rvt_model_step(adapter->proxy[i].model, now))
				last_work = now;
		if (last_work != now)
			nap.tv_nsec = now - last_work < BUSY_FOR_NS ? BUSY_NAP_NS : IDLE_NAP_NS;
		if (ppoll(wait, adapter->count, &nap, NULL) <= 0)
			continue;
		for (unsigned int i = 0; i < adapter->count; i++)
			if (wait[i].revents && !proxy_serve(&adapter->proxy[i]))
				return;
	}
}

/* Returns the models' violations. */
static unsigned int power_off(struct adapter *adapter)
{
	unsigned int violations = 0;

	for (unsigned int i = 0; i < adapter->count; i++) {
		/* A guest may stop with its driver loaded, and that is no leak. */
		rvt_model_reset(adapter->proxy[i].model, RVT_MODEL_POWER_ON);
		violations += rvt_model_destroy(adapter->proxy[i].model);
	}
	return violations;
}

int main(int argc, char **argv)
{
	static struct adapter adapter;
	int models = 0, status = 0;

	while (models + 1 < argc && strcmp(argv[models + 1], "--") != 0)
		models++;
	if (!models || models > MAX_MODELS || models + 2 >= argc)
		errx(EXIT_BROKEN, "usage: rvt-qemu MODEL [MODEL] -- QEMU [ARGUMENT...]\n"
				  "MODEL is NAME[,cable=CABLE][,OPTION=N...]");
	for (int i = 0; i < models; i++, adapter.count++) {
		adapter.proxy[i].machine = &adapter.machine;
		adapter.proxy[i].devfn = (FIRST_SLOT + i) << 3;
		if (!proxy_create(&adapter.proxy[i], argv[i + 1])) {
			power_off(&adapter);
			return EXIT_BROKEN;
		}
	}
	start_qemu(&adapter, argv + models + 2, argc - models - 2);
	serve(&adapter);
	for (int i = 0; i < models; i++)
		close(adapter.proxy[i].fd);
	waitpid(qemu_pid, &status, 0);
	if (power_off(&adapter))
		return EXIT_VIOLATION;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_BROKEN;
}
