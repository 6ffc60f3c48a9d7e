/* SPDX-License-Identifier: BSD-3-Clause */
/* The completer: ACKs, NAKs and responses retire an RC QP's requests. */
#include "transport/requester.h"

/* Responses that come in order are reported this often, to keep their window moving. */
#define RESPONSES_PER_REPORT 16

/* Retires the requests that lie wholly before @p psn. */
void rvt_acknowledge(struct rvt_qp *qp, uint32_t psn)
{
	struct rvt_requester *requester = &qp->requester;
	uint32_t count = psn - requester->acked_psn;

	/* In a stream of short messages each has taken one PSN, so there is no need to search. */
	if (!requester->fetches && count - 1 < requester->sent - requester->acked &&
	    !rvt_before(psn, rvt_request_at(qp, requester->acked + count - 1)->end_psn))
		requester->acked += count;
	requester->acked_psn = psn;
	for (; requester->acked != requester->sent; requester->acked++) {
		const struct rvt_send_wqe *wqe = rvt_request_at(qp, requester->acked);

		if (rvt_before(psn, wqe->end_psn))
			break;
		requester->fetches -= !!(wqe->operation & RVT_OP_FETCHES);
	}
	/* After a retry, the peer may turn out to have more than has been sent again. */
	if (unlikely(rvt_before(requester->next_psn, psn)))
		requester->next_psn = psn;
	if (unlikely(rvt_before(requester->next, requester->acked)))
		requester->next = requester->acked;
	rvt_settle_sends(qp);
}

/* Everything before @p psn is done. */
void rvt_advance(struct rvt_qp *qp, uint32_t psn)
{
	struct rvt_requester *requester = &qp->requester;

	if (psn == requester->acked_psn)
		return;
	if (qp->selective)
		rvt_scoreboard_advance(rvt_board(qp, RVT_REQUESTS), psn, 0);
	else
		rvt_window_grow(&requester->window, psn - requester->acked_psn);
	requester->retries = qp->attr.retry_cnt;
	requester->rnr_retries = qp->attr.rnr_retry;
	requester->probing = requester->rnr_wait = false;
	requester->refetched = requester->reminded = false;
	rvt_timer_stop(&requester->timer);
	if (rvt_before(psn, requester->asked_psn))
		rvt_add_retry_timer(qp);
	rvt_acknowledge(qp, psn);
	if (rvt_has_more_to_send(qp))
		rvt_qp_schedule(qp);
}

/* The first PSN before @p psn whose response is still missing, or else @p psn. */
static uint32_t first_unanswered(const struct rvt_qp *qp, uint32_t psn)
{
	const struct rvt_requester *requester = &qp->requester;

	for (uint32_t index = requester->acked; requester->fetches && index != requester->sent;
	     index++) {
		const struct rvt_send_wqe *wqe = rvt_request_at(qp, index);

		if (!rvt_before(wqe->psn, psn))
			break;
		if (wqe->operation & RVT_OP_FETCHES)
			return index == requester->acked ? requester->acked_psn : wqe->psn;
	}
	return psn;
}

/* The peer has all requests before @p psn, and has just said so. */
static void score_requests(struct rvt_qp *qp, uint32_t psn)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[RVT_REQUESTS];

	if (!rvt_before(sender->board.base, psn))
		return;
	rvt_scoreboard_advance(&sender->board, psn, qp->engine->now);
	sender->probes = 0;
	rvt_selective_watch(qp, RVT_REQUESTS);
	if (rvt_has_more_to_send(qp) || sender->board.lost)
		rvt_qp_schedule(qp);
}

/*
 * The peer has executed everything before @p psn. That cannot stand in for the data of a read or
 * an atomic: if some was lost, this returns false, and under go-back-N asks for it again.
 */
bool rvt_advance_to(struct rvt_qp *qp, uint32_t psn)
{
	struct rvt_requester *requester = &qp->requester;
	uint32_t reached = first_unanswered(qp, psn);

	if (qp->selective)
		score_requests(qp, psn);
	rvt_advance(qp, reached);
	if (likely(reached == psn))
		return true;
	if (!requester->refetched && !requester->rnr_wait && !qp->selective) {
		requester->refetched = true;
		rvt_go_back_after_loss(qp);
	}
	return false;
}

static void receive_nak(struct rvt_qp *qp, uint32_t psn, uint32_t aeth)
{
	static const uint8_t statuses[] = {
		[RVT_NAK_INVALID_REQUEST & RVT_AETH_DETAIL] = IBV_WC_REM_INV_REQ_ERR,
		[RVT_NAK_ACCESS & RVT_AETH_DETAIL] = IBV_WC_REM_ACCESS_ERR,
		[RVT_NAK_OPERATION & RVT_AETH_DETAIL] = IBV_WC_REM_OP_ERR,
	};
	uint8_t syndrome = aeth >> 24;
	bool in_turn;

	if ((syndrome & RVT_AETH_KIND) != RVT_AETH_RNR &&
	    (syndrome < RVT_NAK_SEQUENCE || syndrome > RVT_NAK_OPERATION)) {
		rvt_count(qp->engine, RVT_DROP_MALFORMED, 1);
		return;
	}
	RVT_TRACE(nak_received, qp, syndrome, psn);
	rvt_add(&qp->stats->naks, 1);
	in_turn = rvt_advance_to(qp, psn) && psn != qp->requester.sent_psn;
	if (syndrome == RVT_NAK_SEQUENCE) {
		rvt_count(qp->engine, RVT_RX_SEQUENCE_NAKS, 1);
		if (in_turn && !qp->requester.rnr_wait)
			rvt_go_back_after_loss(qp);
	} else if ((syndrome & RVT_AETH_KIND) == RVT_AETH_RNR) {
		rvt_count(qp->engine, RVT_RX_RNR_NAKS, 1);
		if (in_turn && !qp->requester.rnr_wait)
			rvt_add_rnr_timer(qp, aeth);
	} else {
		rvt_count(qp->engine, RVT_RX_ERROR_NAKS, 1);
		/* The peer has failed, so a read whose own response it broke off cannot recover. */
		if (in_turn || (psn != qp->requester.sent_psn &&
				rvt_before(psn, rvt_request_at(qp, qp->requester.acked)->end_psn)))
			rvt_fail_request(qp, statuses[syndrome & RVT_AETH_DETAIL]);
	}
}

static enum ibv_wc_status place_atomic(struct rvt_qp *qp, const struct rvt_send_wqe *wqe,
				       const struct rvt_header *header)
{
	if (wqe->opcode != IBV_WR_ATOMIC_CMP_AND_SWP && wqe->opcode != IBV_WR_ATOMIC_FETCH_AND_ADD)
		return IBV_WC_BAD_RESP_ERR;
	if (wqe->flags & RVT_SEND_RESERVED)
		qp->reserved.value = header->original;
	else if (!rvt_scatter(qp, wqe->sge, 0, &header->original, sizeof(header->original),
			      IBV_ACCESS_LOCAL_WRITE))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

/* An atomic write is answered as a read of nothing is. */
static enum ibv_wc_status place_read(struct rvt_qp *qp, const struct rvt_send_wqe *wqe,
				     const struct rvt_header *header, uint32_t psn)
{
	uint32_t offset = (psn - wqe->psn) << qp->mtu_shift;
	uint32_t left = wqe->opcode == IBV_WR_RDMA_READ ? wqe->length - offset : 0;

	if ((wqe->opcode != IBV_WR_RDMA_READ && wqe->opcode != IBV_WR_ATOMIC_WRITE) ||
	    unlikely(wqe->operation & RVT_OP_PRIVATE))
		return IBV_WC_BAD_RESP_ERR;
	if (!rvt_length_fits_path(qp, header) ||
	    (header->traits & RVT_IS_LAST ? header->length != left : header->length >= left))
		return IBV_WC_LOC_LEN_ERR;
	if (!rvt_scatter(qp, wqe->sge, offset, header->payload, header->length,
			 IBV_ACCESS_LOCAL_WRITE))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

/* Takes a response that nothing is missing before. */
static void take_data(struct rvt_qp *qp, const struct rvt_header *header)
{
	uint32_t psn = qp->requester.acked_psn + rvt_psn_past(qp, header, qp->requester.acked_psn);
	bool atomic = header->traits & RVT_HAS_ATOMIC_ACK;
	const struct rvt_send_wqe *wqe;
	enum ibv_wc_status status;

	rvt_advance(qp, psn);
	wqe = rvt_request_at(qp, qp->requester.acked);
	status = atomic ? place_atomic(qp, wqe, header) : place_read(qp, wqe, header, psn);
	if (unlikely(status != IBV_WC_SUCCESS))
		rvt_fail_request(qp, status);
	else
		rvt_advance(qp, psn + (atomic ? 1 : header->span));
}

static bool is_next_response(const struct rvt_qp *qp, uint32_t psn)
{
	return psn == qp->requester.acked_psn || first_unanswered(qp, psn) == psn;
}

static void receive_data_selectively(struct rvt_qp *qp, const struct rvt_header *header,
				     uint32_t psn)
{
	struct rvt_stream_receiver *receiver = &qp->selective->receiver[RVT_RESPONSES];

	score_requests(qp, psn + 1);
	if (unlikely(!is_next_response(qp, psn))) {
		rvt_advance_to(qp, psn);
		rvt_hold_early(qp, RVT_RESPONSES, header, psn);
		return;
	}
	if (++receiver->unreported >= RESPONSES_PER_REPORT || header->bth[2] & RVT_BTH2_ACK_REQUEST)
		rvt_report_soon(qp, RVT_RESPONSES);
	take_data(qp, header);
	rvt_replay_early(qp, RVT_RESPONSES, is_next_response, take_data);
	/* Later requests may have been acknowledged while this response was missing. */
	if (qp->selective && rvt_board(qp, RVT_REQUESTS)->base != qp->requester.acked_psn)
		rvt_advance_to(qp, rvt_board(qp, RVT_REQUESTS)->base);
}

static void receive_data(struct rvt_qp *qp, const struct rvt_header *header, uint32_t psn)
{
	if (qp->selective)
		receive_data_selectively(qp, header, psn);
	else if (likely(psn == qp->requester.acked_psn) || rvt_advance_to(qp, psn))
		take_data(qp, header);
	else
		rvt_count(qp->engine, RVT_DROP_SEQUENCE, 1);
}

static void receive_stale(struct rvt_qp *qp, const struct rvt_header *header)
{
	rvt_count(qp->engine, RVT_DUPLICATES, 1);
	if (rvt_header_opcode(header) != RVT_ACK && qp->selective)
		rvt_note_duplicate(qp, RVT_RESPONSES);
	else if (rvt_header_opcode(header) == RVT_ACK && header->aeth >> 24 == RVT_NAK_SEQUENCE)
		rvt_opfn_fill_gap(qp, header);
}

void rvt_receive_response(struct rvt_qp *qp, const struct rvt_header *header)
{
	struct rvt_requester *requester = &qp->requester;
	uint32_t ahead = rvt_psn_past(qp, header, requester->acked_psn);
	uint32_t psn = requester->acked_psn + ahead;
	bool has_aeth = header->traits & RVT_HAS_AETH;
	bool is_nak = has_aeth && (header->aeth >> 24 & RVT_AETH_KIND) != RVT_AETH_ACK;

	if (unlikely(!rvt_qp_may(qp, RVT_PROCESS_SEND_OK))) {
		rvt_count(qp->engine, RVT_DROP_QP_STATE, 1);
		return;
	}
	if (has_aeth && !is_nak)
		rvt_get_credit(qp, header->aeth);
	/* A NAK names the PSN that the peer expects, which may be the next one to send. */
	if (unlikely(ahead >= requester->sent_psn - requester->acked_psn + is_nak))
		receive_stale(qp, header);
	else if (unlikely(is_nak))
		receive_nak(qp, psn, header->aeth);
	else if (rvt_header_opcode(header) == RVT_ACK)
		rvt_advance_to(qp, psn + 1);
	else
		receive_data(qp, header, psn);
}
