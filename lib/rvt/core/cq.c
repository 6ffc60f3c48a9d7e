/* SPDX-License-Identifier: BSD-3-Clause */
/* A CQ's events, and the removal of completions from it. */
#include "core/qp.h"

void rvt_cq_notify(struct rvt_cq *cq, bool solicited)
{
	unsigned int arming = cq->arming;

	if (arming >= (solicited ? RVT_CQ_ARMED_SOLICITED : RVT_CQ_ARMED) &&
	    atomic_exchange(&cq->arming, RVT_CQ_UNARMED))
		rvt_event_raise(rvt_cq_channel_events(cq), &cq->channel_events, 0);
}

void rvt_cq_overrun(struct rvt_cq *cq)
{
	if (!atomic_exchange(&cq->overrun, true))
		rvt_event_raise(&rvt_context_of(cq->ibv.context)->events, &cq->events,
				IBV_EVENT_CQ_ERR);
	rvt_cq_notify(cq, true);
}

/* Closes the gaps towards the head, which the consumer may do while the engine adds behind it. */
void rvt_cq_scrub(struct rvt_cq *cq, struct rvt_qp *qp)
{
	unsigned int index = qp->engine->index;
	struct rvt_cq_ring *ring = &cq->ring[index];
	uint32_t head = rvt_acquire(&ring->head), kept = head;

	for (uint32_t tail = rvt_load(&ring->tail); head != tail;) {
		const struct ibv_wc *wc = rvt_cq_entry(cq, index, --head);

		if (wc->qp_num != qp->qpn)
			*rvt_cq_entry(cq, index, --kept) = *wc;
	}
	rvt_release(&ring->tail, kept);
}
