/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/poll.h"
#include "drivers/net/bnxt/cqe.h"
#include "drivers/net/bnxt/doorbell.h"
#include "drivers/net/bnxt/fast.h"
#include "drivers/net/bnxt/fatal.h"
#include "drivers/net/bnxt/qp_async.h"
#include "drivers/net/bnxt/srq_ring.h"

/* Each function here that takes an entry returns false to leave it in the ring for later. */

static const uint8_t send_statuses[] = {
	IBV_WC_SUCCESS,		  IBV_WC_BAD_RESP_ERR,	 IBV_WC_LOC_LEN_ERR,
	IBV_WC_LOC_QP_OP_ERR,	  IBV_WC_LOC_PROT_ERR,	 IBV_WC_MW_BIND_ERR,
	IBV_WC_REM_INV_REQ_ERR,	  IBV_WC_REM_ACCESS_ERR, IBV_WC_REM_OP_ERR,
	IBV_WC_RNR_RETRY_EXC_ERR, IBV_WC_RETRY_EXC_ERR,	 IBV_WC_WR_FLUSH_ERR,
};

static const uint8_t receive_statuses[] = {
	IBV_WC_SUCCESS,		IBV_WC_LOC_ACCESS_ERR, IBV_WC_LOC_LEN_ERR,
	IBV_WC_LOC_PROT_ERR,	IBV_WC_LOC_QP_OP_ERR,  IBV_WC_MW_BIND_ERR,
	IBV_WC_REM_INV_REQ_ERR, IBV_WC_WR_FLUSH_ERR,   IBV_WC_WR_FLUSH_ERR,
};

static enum ibv_wc_status look_up(const uint8_t *table, size_t size, uint8_t code)
{
	return code < size ? table[code] : IBV_WC_GENERAL_ERR;
}

#define STATUS_OF(table, code) look_up(table, RTE_DIM(table), code)

/* Whether the card's entries for a queue still count. They do not once a flush has begun. */
static bool is_live(const struct queue_progress *progress, uint32_t completed)
{
	return !progress->failed && completed == progress->completed;
}

static void fail_qp(struct bnxt_qp *hw_qp, const char *why)
{
	/* In RESET, the entry is from before the reset, and came too late to be scrubbed. */
	if (rvt_qp_state(hw_qp->qp) == IBV_QPS_ERR || rvt_qp_state(hw_qp->qp) == IBV_QPS_RESET)
		return;
	rvt_log_qp_failure(hw_qp->qp, "the card reports: %s", why);
	rvt_error_qp(hw_qp->qp);
}

/* An entry that matches no request can come late for a failed QP. Otherwise it is fatal. */
static void reject(struct bnxt_qp *hw_qp, const char *what)
{
	if (rvt_qp_state(hw_qp->qp) != IBV_QPS_ERR)
		rvt_bnxt_fatal(hw_qp->bnxt, "it completed a %s that QP %u does not have", what,
			       hw_qp->qpn);
}

static void retire_send(struct bnxt_qp *hw_qp, uint8_t status)
{
	const struct wqe *wqe = RING_ENTRY(struct wqe, &hw_qp->sq, hw_qp->sends.retired);

	if (unlikely(wqe_concerns_fast(wqe)))
		rvt_bnxt_fast_complete(hw_qp->bnxt, wqe, status == CQE_OK);
	rvt_send_complete(hw_qp->qp, STATUS_OF(send_statuses, status), status);
	hw_qp->sends.retired++;
	hw_qp->sends.completed++;
}

/* One entry retires every request before its index. Its status is that of the last of them. */
static bool take_sends(struct rvt_cq *cq, struct bnxt_qp *hw_qp, const struct cqe *cqe)
{
	bool terminal = cqe_type(cqe) == CQE_TERMINAL, failed = terminal || cqe->status != CQE_OK;
	uint8_t last_status = terminal ? CQE_OK : cqe->status;
	struct queue_progress *sends = &hw_qp->sends;
	uint32_t count = (cqe->send.index - sends->retired) & hw_qp->sq.mask;

	if (unlikely(!is_live(sends, rvt_sends_completed(hw_qp->qp))))
		return true;
	if (unlikely(terminal && cqe->send.index == CQE_NO_INDEX))
		count = 0;
	if (unlikely(count > rvt_acquire(&hw_qp->sends_posted) - sends->retired)) {
		reject(hw_qp, "send");
		count = 0;
	}
	for (; count > (last_status == CQE_SEND_FLUSHED); count--) {
		if (!rvt_cq_has_room(cq, hw_qp->qp))
			return false;
		retire_send(hw_qp, count == 1 ? last_status : CQE_OK);
	}
	sends->failed = failed;
	if (unlikely(last_status != CQE_OK))
		fail_qp(hw_qp, rvt_wc_status_str(STATUS_OF(send_statuses, last_status)));
	return true;
}

static struct ibv_wc describe_receive(const struct cqe *cqe)
{
	struct ibv_wc wc = {.status = STATUS_OF(receive_statuses, cqe->status),
			    .opcode = IBV_WC_RECV};

	if (unlikely(cqe->status != CQE_OK)) {
		wc.vendor_err = wc.status == IBV_WC_WR_FLUSH_ERR ? 0 : cqe->status;
		return wc;
	}
	wc.byte_len = cqe->receive.length;
	if (cqe->flags & CQE_HAS_IMMEDIATE) {
		wc.wc_flags = IBV_WC_WITH_IMM;
		wc.imm_data = htobe32(cqe->receive.word);
	}
	if (cqe_type(cqe) == CQE_RECEIVE_UD) {
		wc.byte_len &= CQE_UD_LENGTH_MASK;
		wc.wc_flags |= IBV_WC_GRH;
		wc.src_qp = cqe->tag >> 24 << 16 | cqe->receive.source_qp_low;
		/* The IP version, as the library's own transport reports it. UCX depends on it. */
		wc.sl = (cqe->flags & CQE_UD_NETWORK_MASK) == CQE_UD_OVER_IPV4 ? 2 : 1;
	} else if (cqe->flags & CQE_FROM_WRITE) {
		wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	} else if (cqe->flags & CQE_HAS_INVALIDATE) {
		wc.wc_flags |= IBV_WC_WITH_INV;
		wc.invalidated_rkey = cqe->receive.word;
	}
	return wc;
}

/* No flush list has an SRQ's receives, so here even the card's flushes are reported. */
static void complete_shared(struct bnxt_qp *hw_qp, uint32_t tag, struct ibv_wc *wc)
{
	wc->qp_num = hw_qp->qpn;
	if (rvt_bnxt_srq_release(hw_qp->srq, tag, &wc->wr_id))
		rvt_recv_report(hw_qp->qp, wc, false);
	else if (wc->status != IBV_WC_WR_FLUSH_ERR)
		reject(hw_qp, "receive");
}

static void complete_own(struct bnxt_qp *hw_qp, uint32_t tag, struct ibv_wc *wc)
{
	struct queue_progress *receives = &hw_qp->receives;

	if (unlikely(!is_live(receives, rvt_recvs_completed(hw_qp->qp)) ||
		     wc->status == IBV_WC_WR_FLUSH_ERR))
		return;
	if (unlikely(receives->retired == rvt_acquire(&hw_qp->receives_posted) ||
		     tag != (receives->retired & hw_qp->rq.mask))) {
		reject(hw_qp, "receive");
		return;
	}
	rvt_recv_complete(hw_qp->qp, wc, false);
	receives->retired++;
	receives->completed++;
}

static bool take_receive(struct rvt_cq *cq, struct bnxt_qp *hw_qp, const struct cqe *cqe)
{
	struct ibv_wc wc;

	if (!rvt_cq_has_room(cq, hw_qp->qp))
		return false;
	wc = describe_receive(cqe);
	if (unlikely(rvt_qp_state(hw_qp->qp) == IBV_QPS_RTR) && hw_qp->type == IBV_QPT_RC &&
	    wc.status == IBV_WC_SUCCESS)
		rvt_recv_established(hw_qp->qp);
	if (unlikely(wc.wc_flags & IBV_WC_WITH_INV))
		rvt_bnxt_fast_invalidated(hw_qp->bnxt, wc.invalidated_rkey);
	if (hw_qp->srq)
		complete_shared(hw_qp, cqe->tag & CQE_TAG_MASK, &wc);
	else
		complete_own(hw_qp, cqe->tag & CQE_TAG_MASK, &wc);
	if (unlikely(cqe->status != CQE_OK)) {
		hw_qp->receives.failed = true;
		fail_qp(hw_qp, rvt_wc_status_str(wc.status));
	}
	return true;
}

/*
 * After an error the card may go on receiving datagrams, into buffers that are about to be flushed.
 * So the program hears of the error only when the firmware has stopped the QP.
 */
static bool may_fail(struct bnxt_qp *hw_qp)
{
	return hw_qp->type == IBV_QPT_RC || rvt_qp_state(hw_qp->qp) == IBV_QPS_ERR ||
	       hw_qp->bnxt->lost || rvt_bnxt_stop_qp(hw_qp);
}

static bool take(struct bnxt *bnxt, struct rvt_cq *cq, struct cqe *cqe)
{
	const uint64_t *handle = cqe_handle(cqe);
	struct bnxt_qp *hw_qp = handle ? handle_find(&bnxt->qps, *handle) : NULL;

	if (unlikely(!hw_qp)) /* it was scrubbed, or its QP is gone */
		return true;
	if (unlikely(cqe->status != CQE_OK) && !may_fail(hw_qp))
		return false;
	if (cqe_is_receive(cqe))
		return cq != hw_qp->recv_cq || take_receive(cq, hw_qp, cqe);
	if (cq == hw_qp->send_cq && !take_sends(cq, hw_qp, cqe))
		return false;
	if (unlikely(cqe_type(cqe) == CQE_TERMINAL))
		fail_qp(hw_qp, "it has ended the QP");
	return true;
}

bool rvt_bnxt_poll_cq(struct rvt_cq *cq)
{
	struct bnxt_cq *hw_cq = bnxt_cq_of(cq);
	struct ring *ring = &hw_cq->ring;
	struct bnxt *bnxt = hw_cq->bnxt;
	uint32_t start = ring->cursor;
	struct cqe *cqe;

	rvt_pci_sync(bnxt->pci);
	for (; unlikely(hw_cq->backlog_first != hw_cq->backlog_end); hw_cq->backlog_first++)
		if (!take(bnxt, cq, &hw_cq->backlog[hw_cq->backlog_first]))
			return false;
	if (!ring_cqe(ring, start))
		return true;
	cq_note_if_full(hw_cq, start);
	while ((cqe = ring_cqe(ring, ring->cursor)) && take(bnxt, cq, cqe))
		ring->cursor++;
	cq_note_if_full(hw_cq, start);
	if (ring->cursor != start)
		doorbell_ring_paced(bnxt, ring, DOORBELL_CQ);
	return !cqe;
}
