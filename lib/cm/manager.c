/* SPDX-License-Identifier: BSD-3-Clause */
/* The manager: its mutex, its timers, and the thread that runs it. */
#include "cm.h"
#include "util/clock.h"
#include "util/thread.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

/* Messages taken from a port in one turn, so that a flood starves neither timers nor callers. */
#define BURST 64

struct rvt_cm_guard rvt_cm_lock(struct rvt_cm *cm)
{
	struct rvt_cm_guard guard = {.cm = cm};

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
	pthread_mutex_lock(&cm->mutex);
	return guard;
}

void rvt_cm_unlock(struct rvt_cm_guard *guard)
{
	pthread_mutex_unlock(&guard->cm->mutex);
	pthread_setcancelstate(guard->cancel_state, NULL);
}

void rvt_cm_stop_timer(struct rvt_cm_id *id)
{
	if (id->timers)
		TAILQ_REMOVE(id->timers, id, timer);
	id->timers = NULL;
}

void rvt_cm_start_timer(struct rvt_cm_id *id, enum rvt_cm_timer_kind kind, uint64_t delay)
{
	struct rvt_cm *cm = id->cm;
	struct rvt_cm_timers *timers = &cm->timers[kind];
	struct rvt_cm_id *earlier;

	rvt_cm_stop_timer(id);
	id->timers = timers;
	id->deadline = cm->clock() + delay;
	earlier = TAILQ_LAST(timers, rvt_cm_timers);
	while (earlier && earlier->deadline > id->deadline)
		earlier = TAILQ_PREV(earlier, rvt_cm_timers, timer);
	if (earlier)
		TAILQ_INSERT_AFTER(timers, earlier, id, timer);
	else
		TAILQ_INSERT_HEAD(timers, id, timer);

	if (id->deadline < cm->sleeps_until) {
		cm->sleeps_until = id->deadline;
		eventfd_write(cm->wake_fd, 1);
	}
}

static uint64_t first_deadline(const struct rvt_cm_timers *timers)
{
	return TAILQ_EMPTY(timers) ? RVT_CM_NEVER : TAILQ_FIRST(timers)->deadline;
}

/* Returns the time at which there is next something to do. */
static uint64_t run_once(struct rvt_cm *cm)
{
	uint64_t now = cm->clock(), next = RVT_CM_NEVER;
	struct rvt_cm_arrival arrival;

	for (unsigned int i = 0; i < cm->port_count; i++) {
		unsigned int taken = 0;

		for (; taken < BURST && rvt_cm_port_receive(&cm->port[i], &arrival); taken++)
			rvt_cm_receive(cm, &arrival);
		if (taken == BURST)
			next = now;
	}
	for (unsigned int kind = 0; kind < RVT_CM_TIMER_KINDS; kind++) {
		/* A timer that expires starts only one of its own kind or a later one. */
		while (first_deadline(&cm->timers[kind]) <= now)
			rvt_cm_expire(TAILQ_FIRST(&cm->timers[kind]));
		next = MIN(next, first_deadline(&cm->timers[kind]));
	}
	rvt_cm_review_early_requests(cm);
	return TAILQ_EMPTY(&cm->early) ? next : MIN(next, TAILQ_FIRST(&cm->early)->deadline);
}

void rvt_cm_progress(struct rvt_cm *cm)
{
	RVT_REQUIRE_OR(, cm);
	RVT_CM_LOCKED(cm);

	for (unsigned int i = 0; i < cm->port_count; i++)
		rvt_progress(cm->port[i].context);
	run_once(cm);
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
	next = cm->sleeps_until = run_once(cm);
	now = cm->clock();
	*sleep_ms = next == RVT_CM_NEVER ? -1 : (int)howmany(MAX(next, now) - now, RVT_CM_MS);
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

static int start_thread(struct rvt_cm *cm)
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

static void free_manager(struct rvt_cm *cm)
{
	struct rvt_cm_early_request *early;

	while (!LIST_EMPTY(&cm->ids))
		rvt_cm_free_id(LIST_FIRST(&cm->ids));
	for (struct rvt_cm_early_request *next = TAILQ_FIRST(&cm->early); (early = next);) {
		next = TAILQ_NEXT(early, link);
		free(early);
	}
	for (unsigned int i = 0; i < cm->port_count; i++) {
		rvt_settle(cm->port[i].context);
		rvt_cm_port_close(&cm->port[i]);
	}
	if (cm->wake_fd >= 0)
		close(cm->wake_fd);
	rvt_cm_forget_channel(cm);
	pthread_cond_destroy(&cm->acknowledged);
	pthread_mutex_destroy(&cm->mutex);
	free(cm);
}

struct rvt_cm *rvt_cm_open(struct ibv_context *const *contexts, unsigned int count)
{
	struct rvt_cm *cm;
	int error = 0;

	if (!contexts || !count) {
		rvt_fail(ENODEV, "cannot start the connection manager: it needs a device");
		return NULL;
	}
	cm = calloc(1, sizeof(*cm) + count * sizeof(cm->port[0]));
	if (!cm) {
		rvt_fail(ENOMEM, "cannot start the connection manager: out of memory");
		return NULL;
	}
	pthread_mutex_init(&cm->mutex, NULL);
	pthread_cond_init(&cm->acknowledged, NULL);
	cm->clock = rvt_clock;
	cm->pid = getpid();
	cm->wake_fd = -1;
	/* Not from zero, or peers would take a restarted program's requests for duplicates. */
	cm->next_id = arc4random();
	cm->next_port = arc4random();
	for (unsigned int kind = 0; kind < RVT_CM_TIMER_KINDS; kind++)
		TAILQ_INIT(&cm->timers[kind]);
	TAILQ_INIT(&cm->early);

	while (!error && cm->port_count < count) {
		error = rvt_cm_port_open(&cm->port[cm->port_count], contexts[cm->port_count]);
		cm->port_count += !error;
	}
	error = error ?: start_thread(cm);
	if (error) {
		free_manager(cm);
		errno = error;
		return NULL;
	}
	return cm;
}

static int begin_to_stop(struct rvt_cm *cm)
{
	RVT_CM_LOCKED(cm);

	if (cm->users)
		return rvt_fail(EBUSY, "cannot close the connection manager: "
				       "destroy its IDs and event channels first");
	cm->stopping = true;
	return 0;
}

int rvt_cm_close(struct rvt_cm *cm)
{
	RVT_REQUIRE(cm);
	int error;

	if (rvt_cm_is_inherited(cm))
		return 0;
	error = begin_to_stop(cm);
	if (error)
		return error;
	if (cm->threaded) {
		eventfd_write(cm->wake_fd, 1);
		pthread_join(cm->thread, NULL);
	}
	free_manager(cm);
	return 0;
}

void rvt_cm_disconnect_all(struct rvt_cm *cm)
{
	RVT_REQUIRE_OR(, cm);
	struct timespec limit;
	struct rvt_cm_id *id;

	/* A signal handler that calls exit() may have interrupted the holder of the mutex. */
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec++;
	if (rvt_cm_is_inherited(cm) || pthread_mutex_timedlock(&cm->mutex, &limit))
		return;
	LIST_FOREACH(id, &cm->ids, all)
		rvt_cm_hang_up(id);
	pthread_mutex_unlock(&cm->mutex);
}
