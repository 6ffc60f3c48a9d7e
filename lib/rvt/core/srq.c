/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/srq.h"

#include "util/copy.h"

void rvt_srq_event(struct rvt_srq *srq, enum ibv_event_type type)
{
	if (type == IBV_EVENT_SRQ_LIMIT_REACHED)
		srq->limit = 0;
	rvt_event_raise(&rvt_context_of(srq->ibv.context)->events, &srq->events, type);
}

void rvt_srq_check_limit(struct rvt_srq *srq)
{
	uint32_t limit = rvt_load(&srq->limit);

	if (unlikely(limit) &&
	    rvt_load(&srq->queue.posted) - rvt_load(&srq->queue.completed) < limit)
		rvt_srq_event(srq, IBV_EVENT_SRQ_LIMIT_REACHED);
}

bool rvt_srq_take(struct rvt_srq *srq, struct rvt_queue *into)
{
	struct rvt_queue *queue = &srq->queue;
	uint32_t index;
	bool found;

	rvt_biased_lock(&srq->consumer_lock);
	index = rvt_load(&queue->completed);
	found = rvt_queue_has_entry(queue, index);
	if (found) {
		const struct rvt_recv_wqe *wqe = rvt_queue_entry(queue, index);

		rvt_copy(into->ring, wqe, sizeof(*wqe) + wqe->num_sge * sizeof(wqe->sge[0]));
		rvt_release(&into->posted, ++into->posted_seen);
		rvt_release(&queue->completed, index + 1);
		rvt_srq_check_limit(srq);
	}
	rvt_biased_unlock(&srq->consumer_lock);
	return found;
}
