/* SPDX-License-Identifier: BSD-3-Clause */
/* The responder of an RC or UC QP: takes requests in PSN order. response.c answers them. */
#include "transport/ack.h"
#include "transport/extension.h"
#include "transport/selective.h"

/* PSNs that fall back by more than this are a new attempt, and not a packet that was overtaken. */
#define STARTED_OVER 2

/* The RNR timer code for a private request that the driver has no room for: 0.16 ms. */
#define SHORTLY 8

static bool is_private(const struct rvt_header *header)
{
	return rvt_header_opcode(header) >= RVT_FIRST_PRIVATE_OPCODE;
}

static void queue_nak(struct rvt_qp *qp, uint8_t syndrome)
{
	qp->responder.nak = syndrome;
	qp->responder.nak_sent = true;
	rvt_ack_soon(qp);
}

/* The QP fails once the earlier responses and the NAK are out, so the peer learns the cause. */
void rvt_reject(struct rvt_qp *qp, enum rvt_verdict verdict)
{
	qp->responder.verdict = verdict;
	queue_nak(qp, rvt_verdict_syndrome(verdict));
}

static enum rvt_verdict find_word(struct rvt_qp *qp, const struct rvt_header *header,
				  unsigned int access, uint64_t **word)
{
	struct ibv_sge target = {header->addr, sizeof(**word), header->rkey};
	const struct rvt_grant *grant;
	struct rvt_grant spare;
	struct rvt_piece piece;

	if (!(qp->attr.qp_access_flags & access))
		return RVT_NOT_ENABLED;
	if (target.addr % sizeof(**word))
		return RVT_MISALIGNED;
	grant = rvt_find_grant(qp, &target, access, &spare);
	if (!grant)
		return RVT_BAD_RKEY;
	piece = rvt_grant_piece(grant, target.addr, target.length);
	if (unlikely(grant == &spare) && !rvt_piece_is_intact(grant, target.addr, piece))
		return RVT_BAD_RKEY;
	*word = piece.addr;
	return (uintptr_t)*word % sizeof(**word) ? RVT_MISALIGNED : RVT_ACCEPTED;
}

static enum rvt_verdict run_atomic(struct rvt_qp *qp, const struct rvt_header *header,
				   struct rvt_response *response)
{
	uint64_t *word;
	enum rvt_verdict verdict = find_word(qp, header, IBV_ACCESS_REMOTE_ATOMIC, &word);

	if (verdict != RVT_ACCEPTED)
		return verdict;
	response->atomic = true;
	response->original = header->compare;
	return rvt_try_atomic(word, rvt_header_opcode(header) == RVT_FETCH_ADD, header->swap_add,
			      &response->original)
		       ? RVT_ACCEPTED
		       : RVT_BAD_RKEY;
}

/* Even a QP that has OPFN off answers, to decline. */
static enum rvt_verdict negotiate(struct rvt_qp *qp, const struct rvt_header *header,
				  struct rvt_response *response)
{
	response->atomic = true;
	response->original = rvt_opfn_respond(qp, header->compare);
	return RVT_ACCEPTED;
}

static enum rvt_verdict run_atomic_write(struct rvt_qp *qp, const struct rvt_header *header)
{
	enum rvt_verdict verdict = RVT_BAD_LENGTH;
	uint64_t *word;

	if (header->length == sizeof(*word) && header->dma_length == sizeof(*word))
		verdict = find_word(qp, header, IBV_ACCESS_REMOTE_WRITE, &word);
	if (verdict == RVT_ACCEPTED && !rvt_place((uint8_t *)word, header->payload, sizeof(*word)))
		return RVT_BAD_RKEY;
	return verdict;
}

static enum rvt_verdict check_read(struct rvt_qp *qp, const struct rvt_header *header,
				   struct rvt_response *response)
{
	struct rvt_grant spare;

	if (!(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_READ))
		return RVT_NOT_ENABLED;
	if (header->dma_length > RVT_MAX_MESSAGE)
		return RVT_BAD_LENGTH;
	response->source = (struct ibv_sge){header->addr, header->dma_length, header->rkey};
	if (header->dma_length &&
	    !rvt_find_grant(qp, &response->source, IBV_ACCESS_REMOTE_READ, &spare))
		return RVT_BAD_RKEY;
	return RVT_ACCEPTED;
}

/* Whether max_dest_rd_atomic requests have yet to be answered. OPFN's does not count. */
static bool too_many_fetches(const struct rvt_qp *qp, const struct rvt_header *header)
{
	const struct rvt_responder *responder = &qp->responder;
	uint32_t depth = qp->attr.max_dest_rd_atomic;

	depth += rvt_is_opfn_request(header) || (depth && qp->opfn.offered);

	return !depth || (responder->accepted - responder->answering >= depth &&
			  rvt_before(responder->sent_psn,
				     rvt_response_at(qp, responder->accepted - depth)->end_psn));
}

static enum rvt_verdict accept_fetch(struct rvt_qp *qp, const struct rvt_header *header)
{
	struct rvt_responder *responder = &qp->responder;
	struct rvt_response response = {.msn = responder->msn + 1,
					.is_private = is_private(header)};
	enum rvt_verdict verdict;

	if (responder->message != RVT_MESSAGE_NONE)
		return RVT_BAD_SEQUENCE;
	if (too_many_fetches(qp, header) && !(header->traits & RVT_IS_WRITE))
		return RVT_TOO_MANY_FETCHES;
	if (unlikely(response.is_private))
		verdict = qp->extension->accept(qp, header, &response);
	else if (rvt_is_opfn_request(header))
		verdict = negotiate(qp, header, &response);
	else if (header->traits & RVT_HAS_ATOMIC_ETH)
		verdict = run_atomic(qp, header, &response);
	else if (header->traits & RVT_HAS_PAYLOAD)
		verdict = run_atomic_write(qp, header);
	else
		verdict = check_read(qp, header, &response);
	if (verdict != RVT_ACCEPTED)
		return verdict;

	/* Keep the mark of what was sent within reach of the PSNs, however long ago that was. */
	if (responder->answering == responder->accepted)
		responder->sent_psn = responder->psn;
	if (qp->selective)
		rvt_selective_catch_up(qp);
	response.psn = response.start_psn = response.next_psn = responder->psn;
	if (likely(!response.is_private))
		response.end_psn =
			response.psn +
			(response.atomic ? 1 : rvt_psn_count(qp, response.source.length));
	responder->psn = response.end_psn;
	responder->msn++;
	*rvt_response_at(qp, responder->accepted++) = response;
	if (responder->remembered <= responder->response_mask)
		responder->remembered++;
	/* The slot may have held the replay for a stale duplicate. */
	if (responder->accepted - responder->answering > responder->remembered)
		responder->answering++;
	rvt_qp_schedule(qp);
	return RVT_ACCEPTED;
}

/* Whether a duplicate asks for the rest of this very response. */
static bool repeats(const struct rvt_qp *qp, const struct rvt_response *response,
		    const struct rvt_header *header, uint32_t psn)
{
	uint32_t offset = (psn - response->psn) << qp->mtu_shift;

	if (rvt_header_opcode(header) != RVT_READ_REQUEST)
		return response->atomic ? header->traits & RVT_HAS_ATOMIC_ETH
					: !response->source.length;
	return !response->atomic && header->rkey == response->source.lkey &&
	       header->addr == response->source.addr + offset &&
	       header->dma_length == response->source.length - offset;
}

/* A read is read again, but an atomic only has its result sent again. */
static void replay_fetch(struct rvt_qp *qp, const struct rvt_header *header, uint32_t psn)
{
	uint32_t index;
	struct rvt_response *response = rvt_find_response(qp, psn, &index);

	if (!response || response->is_private != is_private(header) ||
	    !(response->is_private ? qp->extension->repeats(qp, header, index, psn)
				   : repeats(qp, response, header, psn)))
		return;
	response->start_psn = response->next_psn = psn;
	if (rvt_before(index, qp->responder.answering))
		qp->responder.answering = index;
	if (qp->selective) { /* its probes may have given up on a peer that is back now */
		qp->selective->sender[RVT_RESPONSES].probes = 0;
		rvt_selective_watch(qp, RVT_RESPONSES);
	}
	rvt_qp_schedule(qp);
}

static inline void acknowledge(struct rvt_qp *qp, const struct rvt_header *header)
{
	bool asked = header->bth[2] & RVT_BTH2_ACK_REQUEST;

	if (asked || header->traits & RVT_IS_LAST)
		rvt_owe_ack(qp, asked);
}

static void receive_out_of_order(struct rvt_qp *qp, const struct rvt_header *header, uint32_t ahead)
{
	struct rvt_responder *responder = &qp->responder;
	uint32_t psn_mask = qp->device->psn_mask;

	if (ahead <= psn_mask / 2 && qp->selective) {
		rvt_hold_early(qp, RVT_REQUESTS, header, responder->psn + ahead);
		return;
	}
	if (ahead <= psn_mask / 2) {
		rvt_count(qp->engine, RVT_DROP_SEQUENCE, 1);
		/* If the PSNs have started over, the peer went back and lost the packet again. */
		if (!responder->nak_sent || (ahead + STARTED_OVER < responder->ahead &&
					     !responder->nak && !responder->verdict))
			queue_nak(qp, RVT_NAK_SEQUENCE);
		responder->ahead = ahead;
		return;
	}
	rvt_count(qp->engine, RVT_DUPLICATES, 1);
	if (qp->selective)
		rvt_note_duplicate(qp, RVT_REQUESTS);
	if (header->traits & RVT_IS_FETCH)
		replay_fetch(qp, header, responder->psn + ahead - psn_mask - 1);
	else
		acknowledge(qp, header);
}

/* Takes the request with the expected PSN. */
static inline void take_request(struct rvt_qp *qp, const struct rvt_header *header)
{
	struct rvt_responder *responder = &qp->responder;
	bool fetch = header->traits & RVT_IS_FETCH;
	enum rvt_verdict verdict;

	if (unlikely(responder->nak_sent)) {
		if (responder->verdict)
			return;
		responder->nak_sent = false;
		/* A NAK that has not left still tells the peer to resend what was dropped. */
		if (responder->nak)
			responder->nak = qp->selective ? 0 : RVT_NAK_SEQUENCE;
	}

	verdict = fetch ? accept_fetch(qp, header) : rvt_place_message(qp, header);
	if (unlikely(verdict == RVT_NO_RECEIVE)) {
		queue_nak(qp, RVT_AETH_RNR | (fetch ? SHORTLY : qp->attr.min_rnr_timer));
	} else if (unlikely(verdict != RVT_ACCEPTED)) {
		rvt_reject(qp, verdict);
		rvt_send_responses(qp);
	} else if (!fetch) {
		acknowledge(qp, header);
	}
}

static bool is_next_request(const struct rvt_qp *qp, uint32_t psn)
{
	return psn == qp->responder.psn;
}

void rvt_receive_request(struct rvt_qp *qp, const struct rvt_header *header)
{
	uint32_t ahead = rvt_psn_past(qp, header, qp->responder.psn);

	if (unlikely(ahead)) {
		receive_out_of_order(qp, header, ahead);
		return;
	}
	take_request(qp, header);
	if (qp->selective && unlikely(qp->selective->receiver[RVT_REQUESTS].held))
		rvt_replay_early(qp, RVT_REQUESTS, is_next_request, take_request);
}

/* UC drops the message that a packet is missing from. Its receive serves the next one. */
void rvt_receive_unreliable(struct rvt_qp *qp, const struct rvt_header *header)
{
	static const uint8_t drop_counters[] = {
		[RVT_NO_RECEIVE] = RVT_DROP_NO_RECEIVE, [RVT_BAD_SEQUENCE] = RVT_DROP_SEQUENCE,
		[RVT_BAD_LENGTH] = RVT_DROP_MALFORMED,	[RVT_NOT_ENABLED] = RVT_DROP_ACCESS,
		[RVT_BAD_RKEY] = RVT_DROP_ACCESS,	[RVT_BAD_RKEY_WITH_IMM] = RVT_DROP_ACCESS,
	};
	struct rvt_responder *responder = &qp->responder;
	enum rvt_verdict verdict;

	if (header->traits & RVT_IS_FIRST || rvt_psn_past(qp, header, responder->psn))
		responder->message = RVT_MESSAGE_NONE;
	responder->psn = header->bth[2];
	verdict = rvt_place_message(qp, header);
	if (likely(verdict == RVT_ACCEPTED))
		return;
	responder->message = RVT_MESSAGE_NONE;
	if (verdict == RVT_RECEIVE_TOO_SHORT)
		rvt_fail_receive(qp, IBV_WC_LOC_LEN_ERR);
	else if (verdict == RVT_RECEIVE_BAD_LKEY)
		rvt_fail_responder(qp, verdict);
	else
		rvt_count(qp->engine, drop_counters[verdict], 1);
}
