/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue of events behind a pollable descriptor, for a context or a completion channel. Each
 * object that has events embeds their storage, so raising one never allocates.
 */
#ifndef RVT_CORE_EVENTS_H
#define RVT_CORE_EVENTS_H

#include "rvt.h"
#include "util/base.h"

#include <pthread.h>

#define RVT_EVENTS_PER_SOURCE 16

/** Guarded by its queue's mutex. */
struct rvt_event_source {
	TAILQ_ENTRY(rvt_event_source) link;
	void *object;
	uint32_t pending;
	uint32_t unacknowledged;
	uint8_t type[RVT_EVENTS_PER_SOURCE]; /* the newest of the pending ones, oldest first */
};

struct rvt_event_queue {
	int fd; /* a semaphore that counts the pending events */
	pthread_mutex_t mutex;
	pthread_cond_t acknowledged;
	TAILQ_HEAD(, rvt_event_source) sources;
};

int rvt_event_queue_init(struct rvt_event_queue *queue);
void rvt_event_queue_destroy(struct rvt_event_queue *queue);
void rvt_event_raise(struct rvt_event_queue *queue, struct rvt_event_source *source, uint8_t type);
int rvt_event_get(struct rvt_event_queue *queue, void **object, uint8_t *type);
void rvt_event_ack(struct rvt_event_queue *queue, struct rvt_event_source *source, uint32_t count);

/** Drops a source's pending events and, if @p wait, waits for those that were got. */
void rvt_event_retire(struct rvt_event_queue *queue, struct rvt_event_source *source, bool wait);

#endif
