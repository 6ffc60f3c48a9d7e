/* SPDX-License-Identifier: BSD-3-Clause */
/* A QP's turn to send, and the set-up of its protocol state. */
#include "transport/ack.h"
#include "transport/extension.h"
#include "transport/selective.h"

#define ACK_TIMEOUT_UNIT_NS 4096ull

static void start_reserved(struct rvt_qp *qp)
{
	if (rvt_load(&qp->sq.completed) != qp->requester.sent)
		return;
	qp->reserved.waiting = false;
	qp->reserved.active = true;
}

unsigned int rvt_transport_send_requests(struct rvt_qp *qp)
{
	if (unlikely(!rvt_qp_may(qp, RVT_PROCESS_SEND_OK))) {
		if (rvt_load(&qp->sq.flushing))
			rvt_flush_queue(&qp->sq);
		return 0;
	}
	if (rvt_qp_is_datagram(qp))
		return rvt_send_datagrams(qp);
	if (unlikely(qp->opfn.asking))
		rvt_opfn_ask(qp);
	if (unlikely(qp->reserved.waiting) && rvt_qp_may(qp, RVT_START_SEND_OK))
		start_reserved(qp);
	return rvt_send_connected(qp);
}

unsigned int rvt_transport_send(struct rvt_qp *qp)
{
	const struct rvt_responder *responder = &qp->responder;
	unsigned int sent = 0;

	if (unlikely(qp->overran)) {
		qp->overran = false;
		rvt_rc_error(qp, IBV_EVENT_QP_FATAL,
			     "its CQ overran: create a larger one, or poll it sooner");
	}
	if (qp->selective)
		sent = rvt_send_reports(qp);
	if (responder->ack_due || responder->answering != responder->accepted || qp->selective)
		sent += rvt_send_responses(qp);
	sent += rvt_transport_send_requests(qp);
	return unlikely(qp->extension) ? sent + qp->extension->send(qp) : sent;
}

void rvt_transport_remove_timers(struct rvt_qp *qp)
{
	rvt_timer_remove(&qp->engine->timers, &qp->requester.timer);
	rvt_timer_remove(&qp->engine->timers, &qp->responder.ack_timer);
	rvt_timer_remove(&qp->engine->timers, &qp->rate.timer);
}

void rvt_transport_reset(struct rvt_qp *qp)
{
	uint32_t index = rvt_load(&qp->sq.completed);

	qp->requester = (struct rvt_requester){
		.acked = index,
		.next = index,
		.sent = index,
	};
	rvt_window_init(&qp->requester.window, qp);
	rvt_opfn_clear(qp);
	qp->rate = (struct rvt_rate){0};
	rvt_retry_init(qp);
	qp->responder = (struct rvt_responder){
		.response = qp->responder.response,
		.response_mask = qp->responder.response_mask,
	};
	rvt_ack_init(qp);
	qp->reserved.waiting = qp->reserved.active = false;
	qp->overran = false;
	qp->fault = IBV_WC_SUCCESS;
	qp->path.span = 0; /* no path yet */
}

void rvt_transport_configure(struct rvt_qp *qp, int mask)
{
	struct rvt_requester *requester = &qp->requester;
	const struct ibv_qp_attr *attr = &qp->attr;

	if (mask & IBV_QP_PATH_MTU)
		qp->mtu_shift = rte_bsf32(rvt_mtu_bytes(attr->path_mtu));
	if (mask & IBV_QP_AV)
		rvt_set_path(qp, &attr->ah_attr, attr->dest_qp_num);
	if (mask & IBV_QP_RQ_PSN)
		qp->responder.psn = qp->responder.sent_psn = attr->rq_psn;
	if (mask & IBV_QP_SQ_PSN)
		requester->acked_psn = requester->next_psn = requester->sent_psn =
			requester->asked_psn = attr->sq_psn;
	if (mask & IBV_QP_SQ_PSN && qp->selective)
		rvt_selective_restart_requests(qp);
	if (mask & IBV_QP_TIMEOUT)
		requester->timeout = attr->timeout ? ACK_TIMEOUT_UNIT_NS << attr->timeout : 0;
	if (mask & IBV_QP_RETRY_CNT)
		requester->retries = attr->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		requester->rnr_retries = attr->rnr_retry;
	rvt_ack_configure(qp);
	rvt_update_bth(qp);
}

int rvt_post_reserved(struct rvt_qp *qp, const struct ibv_send_wr *wr,
		      void (*done)(struct rvt_qp *qp, enum ibv_wc_status status, uint64_t value))
{
	struct rvt_reserved *reserved = &qp->reserved;

	if (!reserved->wqe || !rvt_qp_may(qp, RVT_PROCESS_SEND_OK) ||
	    (wr->opcode != IBV_WR_ATOMIC_CMP_AND_SWP && wr->opcode != IBV_WR_ATOMIC_FETCH_AND_ADD))
		return EINVAL;
	if (reserved->waiting || reserved->active)
		return EBUSY;
	*reserved->wqe = (struct rvt_send_wqe){
		.length = sizeof(reserved->value),
		.opcode = wr->opcode,
		.flags = RVT_SEND_RESERVED,
		.operation = rvt_transport_operations[wr->opcode].flags,
		.remote = {wr->wr.atomic.remote_addr, wr->wr.atomic.compare_add,
			   wr->wr.atomic.swap},
		.rkey = wr->wr.atomic.rkey,
	};
	reserved->done = done;
	reserved->value = 0;
	reserved->waiting = true;
	rvt_qp_schedule(qp);
	return 0;
}
