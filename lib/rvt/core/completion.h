/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of a CQ: how requests complete, for every driver. */
#ifndef RVT_CORE_COMPLETION_H
#define RVT_CORE_COMPLETION_H

#include "core/qp.h"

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

/** Completes the requests that are done and released. A failed queue then goes to its flush list.
 */
void rvt_settle_sends(struct rvt_qp *qp);

/** Leaving SQE: moves what is left to flush into the CQ. Under the token and both locks. */
int rvt_reclaim_sends(struct rvt_qp *qp);

/**
 * Completes the oldest send request, for any driver. Does nothing unless the state processes or
 * flushes sends and the queue is still the caller's. The slot is free before the completion shows.
 */
void rvt_send_complete(struct rvt_qp *qp, enum ibv_wc_status status, uint32_t vendor_err);

/** Completes the oldest receive of qp->rq. Fills in the wr_id and qp_num of @p wc. */
void rvt_recv_complete(struct rvt_qp *qp, struct ibv_wc *wc, bool solicited);

/** Adds a ready-made receive completion: for an offload driver's SRQ. */
void rvt_recv_report(struct rvt_qp *qp, const struct ibv_wc *wc, bool solicited);

#endif
