/* SPDX-License-Identifier: BSD-3-Clause */
/* The requester of an RC or UC QP: starts requests and cuts them into packets. */
#include "transport/requester.h"

#include "transport/extension.h"

/* A long message asks for an ACK this often, so that the window keeps moving. */
#define PSNS_PER_ACK 16

#define SINGLE(opcode) opcode, opcode, opcode, opcode

/* clang-format off */
const uint8_t rvt_request_opcodes[RVT_OPERATION_COUNT][RVT_PLACES] = {
	[IBV_WR_SEND] = {RVT_SEND_MIDDLE, RVT_SEND_FIRST, RVT_SEND_LAST, RVT_SEND_ONLY},
	[IBV_WR_SEND_WITH_IMM] =
		{RVT_SEND_MIDDLE, RVT_SEND_FIRST, RVT_SEND_LAST_IMM, RVT_SEND_ONLY_IMM},
	[IBV_WR_SEND_WITH_INV] =
		{RVT_SEND_MIDDLE, RVT_SEND_FIRST, RVT_SEND_LAST_INV, RVT_SEND_ONLY_INV},
	[IBV_WR_RDMA_WRITE] = {RVT_WRITE_MIDDLE, RVT_WRITE_FIRST, RVT_WRITE_LAST, RVT_WRITE_ONLY},
	[IBV_WR_RDMA_WRITE_WITH_IMM] =
		{RVT_WRITE_MIDDLE, RVT_WRITE_FIRST, RVT_WRITE_LAST_IMM, RVT_WRITE_ONLY_IMM},
	[IBV_WR_RDMA_READ] = {SINGLE(RVT_READ_REQUEST)},
	[IBV_WR_ATOMIC_CMP_AND_SWP] = {SINGLE(RVT_COMPARE_SWAP)},
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = {SINGLE(RVT_FETCH_ADD)},
	[IBV_WR_ATOMIC_WRITE] = {SINGLE(RVT_ATOMIC_WRITE)},
};
/* clang-format on */

/* A request that cannot go fails in its turn: when those before it are acknowledged. */
static void fail_in_turn(struct rvt_qp *qp, uint32_t index, enum ibv_wc_status status)
{
	if (index == qp->requester.acked)
		rvt_fail_request(qp, status);
}

static inline void note_sent(struct rvt_qp *qp, uint32_t psn, uint32_t end_psn, bool asked)
{
	struct rvt_requester *requester = &qp->requester;

	if (unlikely(rvt_before(psn, requester->sent_psn)))
		rvt_count_retransmit(qp, psn);
	if (likely(rvt_before(requester->sent_psn, end_psn)))
		requester->sent_psn = end_psn;
	if (qp->selective)
		rvt_scoreboard_sent(rvt_board(qp, RVT_REQUESTS), psn, qp->engine->now);
	if (!asked)
		return;
	if (rvt_before(requester->asked_psn, end_psn))
		requester->asked_psn = end_psn;
	if (!requester->timer.deadline)
		rvt_add_retry_timer(qp);
}

/* For the last packet of a request. */
static inline bool wants_ack(struct rvt_qp *qp, const struct rvt_send_wqe *wqe, uint32_t psn)
{
	return wqe->operation & RVT_OP_FETCHES || psn != wqe->psn ||
	       rvt_asks_for_ack(&qp->requester, psn, wqe->flags & IBV_SEND_SIGNALED,
				rvt_quiet_mask(qp)) ||
	       (wqe->operation & RVT_OP_TAKES_RECV && rvt_credits(&qp->requester) < 0);
}

/*
 * Sends the packet at @p psn of the request at @p index, and asks for an ACK if that uses up
 * @p room. Returns how many PSNs it stands for, or 0 if the QP must stop for now.
 */
static __rte_always_inline uint32_t send_packet(struct rvt_qp *qp, const struct rvt_send_wqe *wqe,
						uint32_t index, uint32_t psn, uint32_t room)
{
	uint32_t left = wqe->end_psn - psn, offset = (psn - wqe->psn) << qp->mtu_shift;
	/* One packet asks for all that is left of a read. */
	uint32_t span = wqe->operation & RVT_OP_FETCHES ? left : RTE_MIN(left, qp->path.span);
	bool last = span == left, reliable = qp->type == IBV_QPT_RC;
	uint8_t opcode = rvt_request_opcodes[wqe->opcode][last * RVT_LAST | !offset * RVT_FIRST];
	unsigned int traits = rvt_opcodes[opcode].traits;
	bool ask = reliable && (span >= room || (last ? wants_ack(qp, wqe, psn)
						      : psn % PSNS_PER_ACK + span >= PSNS_PER_ACK));
	bool solicit = last && wqe->flags & IBV_SEND_SOLICITED;
	struct rvt_tx_packet packet;

	packet.span = span;
	packet.token = index;
	if (!(traits & RVT_HAS_PAYLOAD)) {
		rvt_no_payload(&packet);
	} else if (unlikely(!rvt_gather_request(qp, wqe, offset,
						last ? wqe->length - offset : span << qp->mtu_shift,
						&packet))) {
		fail_in_turn(qp, index, IBV_WC_LOC_PROT_ERR);
		return 0;
	}
	rvt_put_extensions(rvt_begin_packet(qp, &packet,
					    reliable ? opcode : RVT_SERVICE_UC | opcode,
					    solicit ? RVT_BTH0_SOLICITED : 0, psn,
					    ask ? RVT_BTH2_ACK_REQUEST : 0),
			   wqe, traits, offset);
	if (unlikely(!rvt_transmit(qp, &packet))) {
		if (!rvt_packet_is_readable(&packet))
			fail_in_turn(qp, index, IBV_WC_LOC_PROT_ERR);
		return 0;
	}
	note_sent(qp, psn, psn + span, ask || (reliable && last));
	return span;
}

/* Sends again what the scoreboard shows as lost. Returns false if the QP must stop for now. */
static bool repair(struct rvt_qp *qp, unsigned int *sent)
{
	struct rvt_scoreboard *board = rvt_board(qp, RVT_REQUESTS);
	uint32_t index = qp->requester.acked, psn;

	for (; rvt_scoreboard_next_lost(board, &psn); ++*sent) {
		if (!rvt_before(psn, qp->requester.next_psn)) { /* going back will come to it */
			rvt_scoreboard_strike(board, &board->entry[psn % RVT_SPAN]);
			continue;
		}
		while (!rvt_before(psn, rvt_request_at(qp, index)->end_psn))
			index++;
		if (!send_packet(qp, rvt_request_at(qp, index), index, psn, 1))
			return false;
	}
	return true;
}

/* Keys are checked at use, so an invalidation waits for any request that a retry could resend. */
static bool run_local(struct rvt_qp *qp, const struct rvt_send_wqe *wqe)
{
	bool done;

	qp->requester.quiet_mask = 0; /* this waits for earlier ACKs, and so will the next */
	if (wqe->opcode == IBV_WR_LOCAL_INV) {
		if (rvt_load(&qp->sq.completed) != qp->requester.sent)
			return false;
		done = rvt_invalidate_key(qp, wqe->invalidate_rkey, false);
	} else {
		done = wqe->opcode == IBV_WR_BIND_MW ? rvt_bind_window(qp, wqe)
						     : rvt_register_fast(qp, wqe);
	}
	if (!done)
		fail_in_turn(qp, qp->requester.sent,
			     wqe->opcode == IBV_WR_BIND_MW ? IBV_WC_MW_BIND_ERR
							   : IBV_WC_LOC_QP_OP_ERR);
	return done;
}

/* Whether fences, depth limits, credits and the PSN space let a request of @p psns begin. */
static inline bool may_start(const struct rvt_qp *qp, const struct rvt_send_wqe *wqe, uint32_t psns)
{
	const struct rvt_requester *requester = &qp->requester;

	if (requester->acked == requester->sent)
		return true;
	if (unlikely(requester->fetches) &&
	    (wqe->flags & IBV_SEND_FENCE ||
	     (wqe->operation & RVT_OP_FETCHES && requester->fetches >= qp->attr.max_rd_atomic)))
		return false;
	/* One message may go beyond the credits, to draw an RNR NAK or new ones. */
	if (wqe->operation & RVT_OP_TAKES_RECV && rvt_credits(requester) < 0)
		return false;
	return requester->sent_psn + psns - requester->acked_psn <= qp->device->psn_mask / 2 + 1;
}

static inline struct rvt_send_wqe *newest_request(struct rvt_qp *qp)
{
	const struct rvt_reserved *reserved = &qp->reserved;
	uint32_t index = qp->requester.sent;

	if (unlikely(reserved->waiting || reserved->active))
		return reserved->active && index == rvt_load(&qp->sq.completed) ? reserved->wqe
										: NULL;
	if (!rvt_queue_has_entry(&qp->sq, index) || unlikely(!rvt_qp_may(qp, RVT_START_SEND_OK)))
		return NULL;
	return rvt_send_slot(qp, index);
}

/* Gives the next posted request its PSNs and SSN, if it may begin. */
static inline struct rvt_send_wqe *start_request(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;
	struct rvt_send_wqe *wqe = newest_request(qp);
	uint32_t psns;

	if (!wqe)
		return NULL;
	psns = wqe->operation & RVT_OP_LOCAL ? 0 : rvt_psn_count(qp, wqe->length);
	if (!may_start(qp, wqe, psns) ||
	    (unlikely(qp->extension) && !qp->extension->start(qp, wqe, &psns)) ||
	    (unlikely(!psns) && !run_local(qp, wqe)))
		return NULL;

	wqe->psn = requester->sent_psn;
	wqe->end_psn = wqe->psn + psns;
	wqe->held = 0;
	if (likely(psns)) {
		requester->ssn++;
		requester->credit_limit += !(wqe->operation & RVT_OP_TAKES_RECV);
		requester->fetches += !!(wqe->operation & RVT_OP_FETCHES);
	}
	wqe->ssn = requester->ssn;
	requester->sent++;
	return wqe;
}

static bool send_private(struct rvt_qp *qp, const struct rvt_send_wqe *wqe)
{
	uint32_t psn = qp->requester.next_psn, span = qp->extension->send_request(qp, wqe, psn);

	if (!span)
		return false;
	note_sent(qp, psn, psn + span, true);
	qp->requester.next_psn += span;
	return true;
}

/* Goes on with a turn in which @p sent packets have gone. Returns the turn's total. */
static __rte_noinline unsigned int send_in_order(struct rvt_qp *qp, unsigned int sent)
{
	struct rvt_requester *requester = &qp->requester;

	for (; sent < RVT_TURN; sent++) {
		uint32_t room = rvt_window_room(qp);
		const struct rvt_send_wqe *wqe;

		if (!room)
			return sent;
		wqe = requester->next == requester->sent ? start_request(qp)
							 : rvt_request_at(qp, requester->next);
		if (!wqe)
			return sent;
		if (likely(!(wqe->operation & (RVT_OP_LOCAL | RVT_OP_PRIVATE)))) {
			uint32_t span =
				send_packet(qp, wqe, requester->next, requester->next_psn, room);

			if (!span)
				return sent;
			requester->next_psn += span;
		} else if (wqe->operation & RVT_OP_PRIVATE && !send_private(qp, wqe)) {
			return sent;
		}
		requester->next += requester->next_psn == wqe->end_psn;
		if (qp->type != IBV_QPT_RC)
			rvt_acknowledge(qp, requester->next_psn);
		else if (unlikely(wqe->operation & RVT_OP_LOCAL))
			rvt_acknowledge(qp, requester->acked_psn);
	}
	rvt_qp_schedule(qp);
	return sent;
}

unsigned int rvt_send_connected(struct rvt_qp *qp)
{
	unsigned int sent = 0;

	if (unlikely(qp->requester.rnr_wait))
		return 0;
	if (!qp->selective || likely(!rvt_board(qp, RVT_REQUESTS)->lost) || repair(qp, &sent)) {
		sent += rvt_send_express(qp);
		if (rvt_has_more_to_send(qp) || unlikely(qp->reserved.active))
			sent = send_in_order(qp, sent);
	}
	if (sent && qp->selective)
		rvt_selective_watch(qp, RVT_REQUESTS);
	return sent;
}
