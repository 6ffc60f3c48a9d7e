/* SPDX-License-Identifier: BSD-3-Clause */
/* The manager: its mutex, its timers, and its opening and closing. */
#include "finish.h"
#include "run.h"
#include "util/cancel.h"
#include "util/clock.h"
#include "util/random.h"

#include <sys/eventfd.h>
#include <unistd.h>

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
	rvt_timer_remove(&id->cm->timers, &id->timer);
}

void rvt_cm_start_timer(struct rvt_cm_id *id, uint64_t delay)
{
	struct rvt_cm *cm = id->cm;

	rvt_cm_stop_timer(id);
	id->deadline = cm->clock() + delay;
	rvt_timer_start(&cm->timers, &id->timer, id->deadline);
	if (id->deadline < cm->sleeps_until) {
		cm->sleeps_until = id->deadline;
		eventfd_write(cm->wake_fd, 1);
	}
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
	for (unsigned int i = 0; i < RVT_CM_INDEXES; i++)
		rvt_cm_table_destroy(&cm->index[i]);
	rvt_cm_table_destroy(&cm->groups);
	rvt_timer_heap_destroy(&cm->timers);
	pthread_cond_destroy(&cm->acknowledged);
	pthread_mutex_destroy(&cm->mutex);
	free(cm);
}

struct rvt_cm *rvt_cm_open(struct ibv_context *const *contexts, unsigned int count)
{
	RVT_NO_CANCEL();
	struct rvt_cm *cm;
	int error;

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
	cm->next_id = rvt_entropy();
	cm->next_port = rvt_entropy();
	for (unsigned int i = 0; i < RVT_CM_INDEXES; i++)
		rvt_cm_table_init(&cm->index[i]);
	rvt_cm_table_init(&cm->groups);
	TAILQ_INIT(&cm->early);
	TAILQ_INIT(&cm->unheard);

	error = rvt_timer_heap_init(&cm->timers, RVT_CM_MAX_IDS);
	while (!error && cm->port_count < count) {
		error = rvt_cm_port_open(&cm->port[cm->port_count], contexts[cm->port_count]);
		cm->port_count += !error;
	}
	error = error ?: rvt_cm_start_thread(cm);
	if (error) {
		free_manager(cm);
		errno = error;
		return NULL;
	}
	rvt_cm_watch_exit(cm);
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
	RVT_NO_CANCEL();
	int error;

	if (rvt_cm_is_inherited(cm))
		return 0;
	error = begin_to_stop(cm);
	if (error)
		return error;
	rvt_cm_unwatch_exit(cm);
	if (cm->threaded) {
		eventfd_write(cm->wake_fd, 1);
		pthread_join(cm->thread, NULL);
	}
	rvt_cm_finish_disconnecting(cm);
	free_manager(cm);
	return 0;
}
