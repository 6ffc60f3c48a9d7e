/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The short way out, for a run of new SENDs or WRITEs on an RC QP that have one opcode and one
 * short length. What requester.c asks of each packet is asked here once for the run, which goes to
 * the driver in one call. A run stops at anything else, and leaves that to requester.c.
 */
#include "transport/requester.h"

static inline bool is_in_good_order(const struct rvt_qp *qp)
{
	const struct rvt_requester *requester = &qp->requester;

	return likely(qp->type == IBV_QPT_RC && !qp->unusual_path && !qp->reserved.waiting &&
		      !qp->reserved.active && !requester->fetches &&
		      requester->next == requester->sent && rvt_load(&qp->state) == IBV_QPS_RTS);
}

/* How many requests like @p wqe the peer has room for. The last of them must ask for an ACK. */
static inline uint32_t peer_room(const struct rvt_qp *qp, const struct rvt_send_wqe *wqe)
{
	uint32_t room = rvt_window_room(qp);
	int32_t credits = rvt_credits(&qp->requester);

	if (!(wqe->operation & RVT_OP_TAKES_RECV))
		return room;
	return credits < 0 ? 0 : RTE_MIN(room, (uint32_t)credits + 1);
}

static __rte_always_inline const void *find_payload(const struct rvt_qp *qp,
						    const struct rvt_send_wqe *wqe)
{
	if (wqe->flags & IBV_SEND_INLINE)
		return wqe->sge;
	return wqe->num_sge == 1 ? rvt_find_plain(qp->device, wqe->sge, qp->pd, 0) : NULL;
}

/* Adds up to @p limit requests to the run. Inlined for each common value of @p traits. */
static __rte_always_inline void fill(struct rvt_qp *restrict qp, struct rvt_tx_run *restrict run,
				     uint32_t limit, uint8_t opcode, unsigned int traits)
{
	const uint32_t first = qp->requester.sent, first_psn = qp->requester.sent_psn;
	const uint32_t ssn = qp->requester.ssn + 1, length = run->payload_length;
	const uint64_t words = (uint64_t)rvt_first_word(qp, opcode, length) << 32 | qp->bth1;
	const uint32_t bth2 = qp->bth2, psn_mask = qp->device->psn_mask, quiet = rvt_quiet_mask(qp);
	const uint8_t request = rvt_send_slot(qp, first)->opcode;
	uint32_t i;

	for (i = 0; i < limit; i++) {
		struct rvt_send_wqe *wqe = rvt_queue_entry(&qp->sq, first + i);
		uint32_t psn = first_psn + i, last_word = bth2 | (psn & psn_mask);
		uint8_t flags = wqe->flags, *cursor;

		if (unlikely(wqe->opcode != request || wqe->length != length ||
			     flags & IBV_SEND_SOLICITED))
			break;
		run->payload[i] = find_payload(qp, wqe);
		if (unlikely(!run->payload[i]))
			break;
		if (rvt_asks_for_ack(&qp->requester, psn, flags & IBV_SEND_SIGNALED, quiet))
			last_word |= RVT_BTH2_ACK_REQUEST;
		cursor = rvt_put32(rvt_put64(run->header[i], words), last_word);
		rvt_put_extensions(cursor, wqe, traits, 0);
		wqe->psn = psn;
		wqe->end_psn = psn + 1;
		wqe->ssn = ssn + i;
		wqe->held = 0;
	}
	run->count = i;
}

/* The driver has taken @p count requests. */
static __rte_always_inline void note_sent(struct rvt_qp *qp, uint32_t count)
{
	struct rvt_requester *requester = &qp->requester;
	const struct rvt_send_wqe *wqe = rvt_send_slot(qp, requester->sent);

	if (qp->selective)
		rvt_scoreboard_sent_run(rvt_board(qp, RVT_REQUESTS), requester->sent_psn, count,
					qp->engine->now);
	if (!(wqe->operation & RVT_OP_TAKES_RECV))
		requester->credit_limit += count;
	requester->ssn += count;
	requester->next = requester->sent += count;
	requester->next_psn = requester->asked_psn = requester->sent_psn += count;
	if (!requester->timer.deadline)
		rvt_add_retry_timer(qp);
	rvt_count_sent(qp, count, (uint64_t)count * wqe->length);
}

/* On an lcore, requests come from another CPU's cache. Those of the next run can set out now. */
static inline void fetch_ahead(const struct rvt_qp *qp, uint32_t from, uint32_t count)
{
	for (uint32_t index = from; index != from + count && index != qp->sq.posted_seen; index++) {
		const struct rvt_send_wqe *wqe = rvt_send_slot(qp, index);

		rvt_prefetch_to_write(wqe);
		rvt_prefetch_to_write(wqe->sge);
	}
}

/* Gives the driver a run of at most @p limit posted requests. Returns how many it took. */
static __rte_always_inline uint32_t send_run(struct rvt_qp *qp, uint32_t limit)
{
	const struct rvt_send_wqe *wqe = rvt_send_slot(qp, qp->requester.sent);
	uint8_t opcode = rvt_request_opcodes[wqe->opcode][RVT_ONLY];
	struct rvt_tx_run run;
	uint32_t room;

	run.path = &qp->path;
	run.header_length = rvt_opcodes[opcode].header_length;
	run.payload_length = wqe->length;
	if (wqe->operation & (RVT_OP_FETCHES | RVT_OP_LOCAL) ||
	    run.header_length + wqe->length > qp->device->caps.max_run_length)
		return 0;
	room = peer_room(qp, wqe);
	limit = RTE_MIN(limit, room);
	if (limit > 1 && qp->engine->task)
		fetch_ahead(qp, qp->requester.sent, 2 * limit);
	if (opcode == RVT_SEND_ONLY)
		fill(qp, &run, limit, opcode, 0);
	else if (opcode == RVT_WRITE_ONLY)
		fill(qp, &run, limit, opcode, RVT_HAS_RETH);
	else
		fill(qp, &run, limit, opcode, rvt_opcodes[opcode].traits);
	if (unlikely(!run.count))
		return 0;
	if (unlikely(run.count == room))
		run.header[room - 1][RVT_BTH_SIZE - 4] |= RVT_BTH2_ACK_REQUEST >> 24;
	qp->engine->unflushed = true;
	return qp->engine->driver->packet.send_run(qp->engine, &run);
}

unsigned int rvt_send_express(struct rvt_qp *qp)
{
	uint32_t sent = 0, count = 1;

	if (!is_in_good_order(qp))
		return 0;
	while (count && sent < RVT_TURN && rvt_queue_has_entry(&qp->sq, qp->requester.sent)) {
		count = send_run(qp,
				 RTE_MIN(qp->sq.posted_seen - qp->requester.sent, RVT_TURN - sent));
		if (likely(count))
			note_sent(qp, count);
		sent += count;
	}
	return sent;
}

bool rvt_transport_send_at_once(struct rvt_qp *qp)
{
	const struct rvt_requester *requester = &qp->requester;
	uint32_t posted = rvt_acquire(&qp->sq.posted);

	if (posted != requester->sent + 1 || !is_in_good_order(qp) ||
	    unlikely(requester->rnr_wait || qp->opfn.asking) ||
	    (qp->selective && unlikely(rvt_board(qp, RVT_REQUESTS)->lost)) || !send_run(qp, 1))
		return false;
	rvt_engine_flush(qp->engine);
	qp->engine->now = rvt_engine_clock(qp->engine);
	qp->sq.posted_seen = posted;
	note_sent(qp, 1);
	if (qp->selective)
		rvt_selective_watch(qp, RVT_REQUESTS);
	return true;
}
