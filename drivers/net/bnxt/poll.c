/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * From the card's completions to the library's. The card is believed about what succeeded and about
 * the first failure in a queue. It is not counted on for flushes: those are skipped, and the
 * library makes them from its own record.
 *
 * Each function that takes an entry returns false to leave it in the ring for the next poll.
 */
#include "drivers/net/bnxt/objects.h"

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

/* Whether the card's word on a queue still counts: not once anything of it has been flushed. */
static bool is_live(const struct progress *progress, const struct rvt_queue *queue)
{
	return !progress->over && rvt_load(&queue->completed) == progress->completed;
}

static void fail_qp(struct bnxt_qp *card, const char *why)
{
	/* In RESET, the entry is from the QP's last life, and came too late to be scrubbed. */
	if (card->qp->state == IBV_QPS_ERR || card->qp->state == IBV_QPS_RESET)
		return;
	rvt_log_qp_failure(card->qp, "the card reports: %s", why);
	rvt_error_qp(card->qp);
}

/* A failed QP may have stragglers. For a healthy one there is no excuse. */
static void reject(struct bnxt_qp *card, const char *what)
{
	if (card->qp->state != IBV_QPS_ERR)
		rvt_bnxt_lose(card->bnxt, "it completed a %s that QP %u does not have", what,
			      card->qp->qpn);
}

/* Whether the CQ already shows the phantom's completion, or that it will never come. */
static bool phantom_is_back(const struct ring *ring, const struct bnxt_qp *card)
{
	const uint32_t mask = card->sq.mask, retired = card->sends.retired;
	const struct cqe *cqe;

	for (uint32_t index = ring->cursor; (cqe = ring_cqe(ring, index)); index++) {
		if (cqe_is_receive(cqe) || cqe->send.handle != card->handle)
			continue;
		if (cqe_type(cqe) == CQE_TERMINAL || cqe->status != CQE_OK ||
		    ((cqe->send.index - retired) & mask) > card->phantom - retired)
			return true;
	}
	return false;
}

/* Not on a QP that is being reset or destroyed: the doorbell would outlive its queue. */
static void try_phantom(struct bnxt_qp *card)
{
	if (!rvt_try_lock(&card->qp->sq.lock))
		return;
	if (card->asked != IBV_QPS_RESET) {
		card->phantom = rvt_bnxt_post_phantom(card);
		card->phantom_state = PHANTOM_AWAITED;
	}
	rvt_unlock(&card->qp->sq.lock);
}

/*
 * Work-around 9060: a request that the card has marked must not complete until a fenced request
 * posted after it has. One phantom serves every request before it.
 */
static bool must_withhold(const struct ring *ring, struct bnxt_qp *card)
{
	volatile uint32_t *next = &card->psn_entry[card->sends.retired & card->sq.mask].next;

	if (likely(!(*next & PSN_WANTS_PHANTOM)))
		return false;
	if (card->qp->state != IBV_QPS_ERR && card->phantom_state != PHANTOM_SEEN) {
		if (card->phantom_state == PHANTOM_NONE)
			try_phantom(card);
		if (card->phantom_state == PHANTOM_NONE || !phantom_is_back(ring, card))
			return true;
		card->phantom_state = PHANTOM_SEEN;
	}
	*next &= ~PSN_WANTS_PHANTOM;
	return false;
}

static bool retire_send(struct rvt_cq *cq, struct bnxt_qp *card, uint8_t status, bool may_withhold)
{
	struct progress *sends = &card->sends;

	if (unlikely(card->phantom_state != PHANTOM_NONE) && sends->retired == card->phantom) {
		card->phantom_state = PHANTOM_NONE;
		sends->retired++;
		return true;
	}
	if (!rvt_cq_room(cq, card->qp->engine->index) ||
	    (may_withhold && must_withhold(&bnxt_cq_of(&cq->ibv)->ring, card)))
		return false;
	rvt_send_complete(card->qp, STATUS_OF(send_statuses, status), status);
	sends->retired++;
	sends->completed++;
	return true;
}

/* One entry retires every request before its index. Its status is that of the last of them. */
static bool take_sends(struct rvt_cq *cq, struct bnxt_qp *card, const struct cqe *cqe)
{
	bool terminal = cqe_type(cqe) == CQE_TERMINAL, failed = terminal || cqe->status != CQE_OK;
	uint8_t last_status = terminal ? CQE_OK : cqe->status;
	struct progress *sends = &card->sends;
	uint32_t count = (cqe->send.index - sends->retired) & card->sq.mask;

	if (unlikely(!is_live(sends, &card->qp->sq)))
		return true;
	if (unlikely(terminal && cqe->send.index == CQE_NO_INDEX))
		count = 0;
	if (unlikely(count > rvt_acquire(&card->sends_posted) - sends->retired)) {
		reject(card, "send");
		count = 0;
	}
	for (; count > (last_status == CQE_SEND_FLUSHED); count--)
		if (!retire_send(cq, card, count == 1 ? last_status : CQE_OK,
				 card->psn_entry && !failed))
			return false;
	sends->over = failed;
	if (unlikely(last_status != CQE_OK))
		fail_qp(card, rvt_wc_status_str(STATUS_OF(send_statuses, last_status)));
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
	} else if (cqe->flags & CQE_FROM_WRITE) {
		wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	} else if (cqe->flags & CQE_HAS_INVALIDATE) {
		wc.wc_flags |= IBV_WC_WITH_INV;
		wc.invalidated_rkey = cqe->receive.word;
	}
	return wc;
}

/* No flush list has an SRQ's receives, so here even the card's flushes are reported. */
static void complete_shared(struct bnxt_qp *card, uint32_t tag, struct ibv_wc *wc)
{
	wc->qp_num = card->qp->qpn;
	if (rvt_bnxt_srq_release(rvt_srq_of(card->qp->ibv.srq), tag, &wc->wr_id))
		rvt_recv_report(card->qp, wc, false);
	else if (wc->status != IBV_WC_WR_FLUSH_ERR)
		reject(card, "receive");
}

static void complete_own(struct bnxt_qp *card, uint32_t tag, struct ibv_wc *wc)
{
	struct progress *receives = &card->receives;

	if (unlikely(!is_live(receives, &card->qp->rq) || wc->status == IBV_WC_WR_FLUSH_ERR))
		return;
	if (unlikely(receives->retired == rvt_acquire(&card->receives_posted) ||
		     tag != (receives->retired & card->rq.mask))) {
		reject(card, "receive");
		return;
	}
	rvt_recv_complete(card->qp, wc, false);
	receives->retired++;
	receives->completed++;
}

static bool take_receive(struct rvt_cq *cq, struct bnxt_qp *card, const struct cqe *cqe)
{
	struct ibv_wc wc;

	if (!rvt_cq_room(cq, card->qp->engine->index))
		return false;
	wc = describe_receive(cqe);
	if (card->qp->ibv.srq)
		complete_shared(card, cqe->tag & CQE_TAG_MASK, &wc);
	else
		complete_own(card, cqe->tag & CQE_TAG_MASK, &wc);
	if (unlikely(cqe->status != CQE_OK)) {
		card->receives.over = true;
		fail_qp(card, rvt_wc_status_str(wc.status));
	}
	return true;
}

/*
 * After an error the card may go on receiving datagrams, into buffers that are about to be flushed.
 * So the program hears of the error only when the firmware has stopped the QP.
 */
static bool may_fail(struct bnxt_qp *card)
{
	return !rvt_qp_is_datagram(card->qp) || card->qp->state == IBV_QPS_ERR ||
	       card->bnxt->lost || rvt_bnxt_stop_qp(card);
}

static bool take(struct bnxt *bnxt, struct rvt_cq *cq, struct cqe *cqe)
{
	const uint64_t *handle = cqe_handle(cqe);
	struct bnxt_qp *card = handle ? handle_find(&bnxt->qps, *handle) : NULL;

	if (unlikely(!card)) /* it was scrubbed, or its QP is gone */
		return true;
	if (unlikely(cqe->status != CQE_OK) && !may_fail(card))
		return false;
	if (cqe_is_receive(cqe))
		return cq != card->qp->rq.cq || take_receive(cq, card, cqe);
	if (cq == card->qp->sq.cq && !take_sends(cq, card, cqe))
		return false;
	if (unlikely(cqe_type(cqe) == CQE_TERMINAL))
		fail_qp(card, "it has ended the QP");
	return true;
}

bool rvt_bnxt_poll_cq(struct rvt_cq *cq)
{
	struct bnxt_cq *card = cq->priv;
	struct ring *ring = &card->ring;
	struct bnxt *bnxt = cq->device->priv;
	uint32_t start = ring->cursor;
	struct cqe *cqe;

	rvt_pci_sync(bnxt->pci);
	if (!ring_cqe(ring, start))
		return true;
	cq_note_if_full(card, start);
	while ((cqe = ring_cqe(ring, ring->cursor)) && take(bnxt, cq, cqe))
		ring->cursor++;
	cq_note_if_full(card, start);
	if (ring->cursor != start)
		doorbell_ring(bnxt, ring, DOORBELL_CQ);
	return !cqe;
}
