/* SPDX-License-Identifier: BSD-3-Clause */
/* Adding to a CQ's ring: the steps of completion.c that the transport's short way in uses too. */
#ifndef RVT_VERBS_COMPLETION_H
#define RVT_VERBS_COMPLETION_H

#include "verbs/cq.h"

/** How many of @p count more completions the ring of engine @p index takes. */
static inline uint32_t rvt_cq_fit(struct rvt_cq *cq, unsigned int index, uint32_t count)
{
	const struct rvt_cq_ring *ring = &cq->ring[index];

	if (likely(rvt_load(&ring->head) + count - ring->tail_seen <= cq->size))
		return count;
	return rvt_load(&cq->overrun) ? 0 : RTE_MIN(count, rvt_cq_room(cq, index));
}

/** Shows the @p count entries from the head on to the consumer. */
static inline void rvt_cq_commit(struct rvt_cq *cq, unsigned int index, uint32_t count,
				 bool solicited)
{
	_Atomic uint32_t *head = &cq->ring[index].head;

	if (likely(!cq->ibv.channel)) {
		rvt_release(head, rvt_load(head) + count);
		return;
	}
	/* A consumer arms and then polls, so one of us sees the other. */
	atomic_fetch_add(head, count);
	rvt_cq_notify(cq, solicited);
}

#endif
