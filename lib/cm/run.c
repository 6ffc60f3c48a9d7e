/* SPDX-License-Identifier: BSD-3-Clause */
#include "run.h"

#include "util/thread.h"

#include <poll.h>
#include <sys/eventfd.h>

/* Messages taken from a port in one turn, so that a flood starves neither timers nor callers. */
#define BURST 64

uint64_t rvt_cm_run_once(struct rvt_cm *cm)
{
	uint64_t now = cm->clock(), next = RVT_NEVER;
	struct rvt_cm_arrival arrival;

	for (unsigned int i = 0; i < cm->port_count; i++) {
		unsigned int taken = 0;

		for (; taken < BURST && rvt_cm_port_receive(&cm->port[i], &arrival); taken++)
			rvt_cm_receive(cm, &arrival);
		if (taken == BURST)
			next = now;
	}
	rvt_timers_run(&cm->timers, now);
	rvt_cm_review_early_requests(cm);
	next = MIN(next, cm->timers.first);
	return TAILQ_EMPTY(&cm->early) ? next : MIN(next, TAILQ_FIRST(&cm->early)->deadline);
}

void rvt_cm_progress(struct rvt_cm *cm)
{
	RVT_REQUIRE_OR(, cm);
	RVT_CM_LOCKED(cm);

	for (unsigned int i = 0; i < cm->port_count; i++)
		rvt_progress(cm->port[i].context);
	rvt_cm_run_once(cm);
	if (cm->threaded && !TAILQ_EMPTY(&cm->early))
		eventfd_write(cm->wake_fd, 1);
}

/* One turn of the thread. Stores how many milliseconds it may sleep; false if it is to stop. */
static bool take_turn(struct rvt_cm *cm, int *sleep_ms)
{
	RVT_CM_LOCKED(cm);
	uint64_t next, now;
	eventfd_t wakes;

	cm->sleeps_until = 0;
	eventfd_read(cm->wake_fd, &wakes);
	for (unsigned int i = 0; i < cm->port_count; i++)
		rvt_cm_port_arm(&cm->port[i]);
	next = cm->sleeps_until = rvt_cm_run_once(cm);
	now = cm->clock();
	*sleep_ms = next == RVT_NEVER ? -1 : (int)howmany(MAX(next, now) - now, RVT_CM_MS);
	return !cm->stopping;
}

static void *run_thread(void *arg)
{
	struct rvt_cm *cm = arg;
	struct pollfd fds[cm->port_count + 1];
	int sleep_ms;

	for (unsigned int i = 0; i < cm->port_count; i++)
		fds[i] = (struct pollfd){.fd = cm->port[i].channel->fd, .events = POLLIN};
	fds[cm->port_count] = (struct pollfd){.fd = cm->wake_fd, .events = POLLIN};
	while (take_turn(cm, &sleep_ms))
		poll(fds, cm->port_count + 1, sleep_ms);
	return NULL;
}

int rvt_cm_start_thread(struct rvt_cm *cm)
{
	struct rvt_device_info info;
	int error;

	for (unsigned int i = 0; i < cm->port_count; i++)
		if (rvt_query_info(cm->port[i].context, &info) || info.single_thread ||
		    info.progress == RVT_PROGRESS_CALLER)
			return 0;

	cm->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (cm->wake_fd < 0)
		return rvt_fail(errno, "cannot start the connection manager: %m. Raise ulimit -n");

	error = rvt_thread_start(&cm->thread, "rvt-cm", RVT_CPU_NONE, run_thread, cm);
	cm->threaded = !error;
	return error;
}
