/* SPDX-License-Identifier: BSD-3-Clause */
#include "finish.h"

#include "run.h"
#include "util/cancel.h"
#include "util/exit_hook.h"

#include <time.h>

/* DREQs are resent this many at a time, well within the receives that a peer's QP1 has. */
#define BATCH 128u
#define BATCH_TIMEOUT (4 * RVT_CM_MS)
#define NAP_US 50

#define SILENCE_LIMIT (200 * RVT_CM_MS)
#define TOTAL_LIMIT (5000 * RVT_CM_MS)

/* Recursive, for a signal handler that exits while its thread is in here. */
static pthread_mutex_t managers_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static LIST_HEAD(, rvt_cm) managers;

/* Each goes to the back, so that a peer that has gone does not keep the others waiting. */
static void resend_oldest(struct rvt_cm *cm, unsigned int count)
{
	for (struct rvt_cm_id *id; count-- && (id = TAILQ_FIRST(&cm->unheard));) {
		rvt_cm_set_unheard(id, true);
		rvt_cm_resend(id);
	}
}

/* False if the clock is a simulation's, which stands still while this thread waits. */
static bool run_until_left(struct rvt_cm *cm, unsigned int left)
{
	for (uint64_t start = cm->clock(); cm->clock() - start < BATCH_TIMEOUT;) {
		uint64_t before = cm->clock();

		if (rvt_cm_run_once(cm) <= cm->clock())
			continue;
		if (cm->unheard_count <= left)
			break;
		usleep(NAP_US);
		if (cm->clock() == before)
			return false;
	}
	return true;
}

void rvt_cm_finish_disconnecting(struct rvt_cm *cm)
{
	uint64_t start = cm->clock(), last_heard = start, now = start;

	while (cm->unheard_count && now - last_heard < SILENCE_LIMIT && now - start < TOTAL_LIMIT) {
		unsigned int before = cm->unheard_count, batch = MIN(before, BATCH);

		resend_oldest(cm, batch);
		if (!run_until_left(cm, before - batch))
			return;
		now = cm->clock();
		if (cm->unheard_count < before)
			last_heard = now;
	}
}

void rvt_cm_disconnect_all(struct rvt_cm *cm)
{
	RVT_REQUIRE_OR(, cm);
	RVT_NO_CANCEL();
	struct timespec limit;
	struct rvt_cm_id *id;

	/* A signal handler that calls exit() may have interrupted the holder of the mutex. */
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec++;
	if (rvt_cm_is_inherited(cm) || pthread_mutex_timedlock(&cm->mutex, &limit))
		return;
	LIST_FOREACH(id, &cm->ids, all)
		rvt_cm_hang_up(id);
	rvt_cm_finish_disconnecting(cm);
	pthread_mutex_unlock(&cm->mutex);
}

static bool has_its_devices(const struct rvt_cm *cm, rvt_context_test is_usable)
{
	for (unsigned int i = 0; i < cm->port_count; i++)
		if (!is_usable(cm->port[i].context))
			return false;
	return true;
}

static void disconnect_at_exit(rvt_context_test is_usable)
{
	struct rvt_cm *cm;

	pthread_mutex_lock(&managers_mutex);
	LIST_FOREACH(cm, &managers, exit_link)
		if (has_its_devices(cm, is_usable))
			rvt_cm_disconnect_all(cm);
	pthread_mutex_unlock(&managers_mutex);
}

static void forget_managers(void)
{
	managers_mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	LIST_INIT(&managers);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_managers);
}

void rvt_cm_watch_exit(struct rvt_cm *cm)
{
	pthread_mutex_lock(&managers_mutex);
	LIST_INSERT_HEAD(&managers, cm, exit_link);
	rvt_exit_hook = disconnect_at_exit;
	pthread_mutex_unlock(&managers_mutex);
}

void rvt_cm_unwatch_exit(struct rvt_cm *cm)
{
	pthread_mutex_lock(&managers_mutex);
	LIST_REMOVE(cm, exit_link);
	pthread_mutex_unlock(&managers_mutex);
}
