/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */
#ifndef RVT_CORE_SRQ_H
#define RVT_CORE_SRQ_H

#include "core/queue.h"

struct rvt_srq {
	struct ibv_srq ibv;
	struct rvt_object object;
	struct rvt_event_source events;
	void *priv;

	/* The engines take turns as the queue's one consumer. */
	struct rvt_lock consumer_lock;
	_Atomic uint32_t limit; /* 0 when disarmed */
	struct rvt_queue queue;
};

static inline struct rvt_srq *rvt_srq_of(const struct ibv_srq *srq)
{
	return (struct rvt_srq *)srq;
}

/** Moves the oldest receive into the one-entry queue of a QP. Returns false if there is none. */
bool rvt_srq_take(struct rvt_srq *srq, struct rvt_queue *into);

/** Raises an event of the SRQ. IBV_EVENT_SRQ_LIMIT_REACHED disarms the limit. */
void rvt_srq_event(struct rvt_srq *srq, enum ibv_event_type type);

#endif
