/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/completion.h"

#include "core/scrub.h"
#include "core/trace/trace.h"

bool rvt_cq_make_room(struct rvt_qp *qp, struct rvt_cq *cq)
{
	/* An offload driver has the lock already, waits for room, and fails its own QPs. */
	if (cq->poll_card) {
		rvt_cq_overrun(cq);
		return false;
	}
	if (!rvt_load(&cq->overrun)) {
		rvt_biased_lock(&cq->lock);
		rvt_cq_purge(cq, qp->engine->index);
		rvt_biased_unlock(&cq->lock);
		if (rvt_cq_room(cq, qp->engine->index))
			return true;
	}
	rvt_cq_overrun(cq);
	/* Failing the QP here would pull the state from under the caller. */
	qp->overran = true;
	rvt_qp_schedule(qp);
	return false;
}

/* Returns where the QP's next completion goes, or NULL if the CQ has overrun. */
static inline struct ibv_wc *claim_entry(struct rvt_qp *qp, struct rvt_cq *cq)
{
	unsigned int index = qp->engine->index;

	if (unlikely(!rvt_cq_fit(cq, index, 1)) && !rvt_cq_make_room(qp, cq))
		return NULL;
	return rvt_cq_entry(cq, index, rvt_load(&cq->ring[index].head));
}

void rvt_recv_report(struct rvt_qp *qp, const struct ibv_wc *wc, bool solicited)
{
	struct ibv_wc *entry = claim_entry(qp, qp->rq.cq);

	RVT_TRACE(recv_complete, qp, wc);
	if (likely(entry)) {
		*entry = *wc;
		rvt_cq_commit(qp->rq.cq, qp->engine->index, 1,
			      solicited || wc->status != IBV_WC_SUCCESS);
	}
}

void rvt_recv_complete(struct rvt_qp *qp, struct ibv_wc *wc, bool solicited)
{
	uint32_t index = rvt_load(&qp->rq.completed);

	if (unlikely(!rvt_queue_has_entry(&qp->rq, index)))
		return;
	wc->wr_id = rvt_oldest_receive(qp)->wr_id;
	wc->qp_num = qp->qpn;
	rvt_release(&qp->rq.completed, index + 1);
	rvt_recv_report(qp, wc, solicited);
}

static inline void move_cursor(uint32_t *cursor, uint32_t index)
{
	if (unlikely(*cursor == index))
		*cursor = index + 1;
}

static void end_drain(struct rvt_qp *qp)
{
	if (rvt_load(&qp->sq.completed) == qp->requester.sent &&
	    atomic_exchange(&qp->draining, false) && qp->attr.en_sqd_async_notify)
		rvt_qp_event(qp, IBV_EVENT_SQ_DRAINED);
}

/* The reserved request only borrowed the place of the oldest entry, so the cursors step back. */
static void complete_reserved(struct rvt_qp *qp, enum ibv_wc_status status)
{
	struct rvt_requester *requester = &qp->requester;

	qp->reserved.active = false;
	requester->acked = requester->next = requester->sent = rvt_load(&qp->sq.completed);
	rvt_qp_schedule(qp);
	end_drain(qp);
	qp->reserved.done(qp, status, qp->reserved.value);
}

static __rte_always_inline void complete_oldest(struct rvt_qp *qp, enum ibv_wc_status status,
						uint32_t vendor_err)
{
	uint32_t index = rvt_load(&qp->sq.completed);
	const struct rvt_send_wqe *wqe = rvt_send_slot(qp, index);
	struct ibv_wc *entry = NULL;

	if (unlikely(qp->reserved.active)) {
		complete_reserved(qp, status);
		return;
	}
	RVT_TRACE(send_complete, qp, status);
	if (wqe->flags & IBV_SEND_SIGNALED || unlikely(status != IBV_WC_SUCCESS))
		entry = claim_entry(qp, qp->sq.cq);
	if (entry)
		*entry = (struct ibv_wc){
			.wr_id = wqe->wr_id,
			.status = status,
			.opcode = qp->device->driver->operations[wqe->opcode].wc_opcode,
			.vendor_err = vendor_err,
			.byte_len = wqe->length,
			.qp_num = qp->qpn,
		};
	rvt_release(&qp->sq.completed, index + 1);
	if (entry)
		rvt_cq_commit(qp->sq.cq, qp->engine->index, 1, status != IBV_WC_SUCCESS);
	move_cursor(&qp->requester.acked, index);
	move_cursor(&qp->requester.next, index);
	move_cursor(&qp->requester.sent, index);
	if (unlikely(rvt_load(&qp->draining)))
		end_drain(qp);
}

void rvt_send_complete(struct rvt_qp *qp, enum ibv_wc_status status, uint32_t vendor_err)
{
	/* An offload driver is the CQ's consumer itself, so its queue never changes hands. */
	if (rvt_qp_may(qp, RVT_PROCESS_SEND_OK | RVT_FLUSH_SEND) &&
	    (!rvt_load(&qp->sq.flushing) || qp->sq.cq->poll_card) &&
	    (qp->reserved.active || rvt_queue_has_entry(&qp->sq, rvt_load(&qp->sq.completed))))
		complete_oldest(qp, status, vendor_err);
}

static void flush_sends(struct rvt_qp *qp)
{
	if (qp->reserved.waiting) {
		qp->reserved.waiting = false;
		qp->reserved.done(qp, IBV_WC_WR_FLUSH_ERR, 0);
	}
	if (qp->fault || qp->reserved.active)
		rvt_send_complete(qp, qp->fault ? qp->fault : IBV_WC_WR_FLUSH_ERR, 0);
	qp->fault = IBV_WC_SUCCESS;
	rvt_flush_queue(&qp->sq);
}

/* Frees, in one step, the oldest slots that have nothing to report. Returns the next. */
static inline uint32_t skip_unsignalled(struct rvt_qp *qp)
{
	uint32_t first = rvt_load(&qp->sq.completed), index = first;

	if (unlikely(qp->reserved.active || rvt_load(&qp->draining)) || RVT_TRACING(send_complete))
		return first;
	for (; index != qp->requester.acked; index++) {
		const struct rvt_send_wqe *wqe = rvt_send_slot(qp, index);

		if (wqe->flags & (IBV_SEND_SIGNALED | RVT_SEND_LOST) || unlikely(wqe->held))
			break;
	}
	if (index != first)
		rvt_release(&qp->sq.completed, index);
	return index;
}

void rvt_settle_sends(struct rvt_qp *qp)
{
	uint32_t index;

	if (unlikely(rvt_load(&qp->sq.flushing)))
		return;
	while ((index = skip_unsignalled(qp)) != qp->requester.acked) {
		const struct rvt_send_wqe *wqe = rvt_request_at(qp, index);

		if (unlikely(wqe->held))
			return;
		complete_oldest(
			qp, wqe->flags & RVT_SEND_LOST ? IBV_WC_GENERAL_ERR : IBV_WC_SUCCESS, 0);
	}
	if (unlikely(rvt_qp_may(qp, RVT_FLUSH_SEND)) && !qp->held)
		flush_sends(qp);
}

int rvt_reclaim_sends(struct rvt_qp *qp)
{
	struct rvt_queue *sq = &qp->sq;
	struct rvt_requester *requester = &qp->requester;
	struct ibv_wc wc;

	rvt_cq_purge(sq->cq, qp->engine->index);
	if (sq->posted - sq->completed > rvt_cq_room(sq->cq, qp->engine->index) || sq->cq->overrun)
		return rvt_fail(EBUSY, "the flushed sends of QP %#x do not fit in its CQ: poll it",
				qp->qpn);
	rvt_flush_cancel(sq);
	while (rvt_flush_one(sq, &wc)) {
		*claim_entry(qp, sq->cq) = wc;
		rvt_cq_commit(sq->cq, qp->engine->index, 1, true);
	}
	requester->acked = requester->next = requester->sent = sq->posted_seen = sq->completed;
	requester->acked_psn = requester->next_psn = requester->sent_psn;
	return 0;
}
