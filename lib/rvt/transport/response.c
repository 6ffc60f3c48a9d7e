/* SPDX-License-Identifier: BSD-3-Clause */
/* What an RC responder sends: the data of reads and atomics, then one ACK or NAK for the rest. */
#include "transport/extension.h"
#include "transport/selective.h"

void rvt_free_responses(struct rvt_qp *qp)
{
	struct rvt_responder *responder = &qp->responder;

	rvt_pool_free(&qp->device->pool, responder->response,
		      (responder->response_mask + 1) * sizeof(*responder->response));
}

/* One more than the depth, for the peer's reserved request. */
int rvt_reserve_responses(struct rvt_qp *qp, uint32_t depth)
{
	struct rvt_responder *responder = &qp->responder;
	uint32_t size = rte_align32pow2(depth + 1 + qp->device->caps.private_responses);
	struct rvt_response *ring;

	if (rvt_is_offload(qp->device) ||
	    (responder->response && size <= responder->response_mask + 1))
		return 0;
	ring = rvt_pool_alloc(&qp->device->pool, size * sizeof(*ring));
	if (!ring)
		return rvt_fail(ENOMEM, "out of memory for max_dest_rd_atomic %u", depth);
	for (uint32_t age = 1; age <= responder->remembered; age++)
		ring[(responder->accepted - age) % size] =
			*rvt_response_at(qp, responder->accepted - age);
	rvt_free_responses(qp);
	responder->response = ring;
	responder->response_mask = size - 1;
	return 0;
}

struct rvt_response *rvt_find_response(const struct rvt_qp *qp, uint32_t psn, uint32_t *index)
{
	for (uint32_t age = 1; age <= qp->responder.remembered; age++) {
		struct rvt_response *response = rvt_response_at(qp, qp->responder.accepted - age);

		*index = qp->responder.accepted - age;
		if (psn - response->psn < response->end_psn - response->psn)
			return response;
	}
	return NULL;
}

/* The receives that are posted now say nothing about an earlier MSN, so claim none for it. */
static uint32_t response_aeth(struct rvt_qp *qp, const struct rvt_response *response)
{
	if (response->msn == qp->responder.msn || qp->ibv.srq)
		return rvt_compute_aeth(qp, response->msn);
	return response->msn & RVT_MSN_MASK;
}

/*
 * Returns false if the region has gone since the request was accepted. Under selective
 * retransmission a response can @p ask for a report.
 */
static bool build_data(struct rvt_qp *qp, const struct rvt_response *response, uint32_t psn,
		       bool ask, struct rvt_tx_packet *packet)
{
	static const uint8_t opcodes[2][2] = {{RVT_READ_MIDDLE, RVT_READ_FIRST},
					      {RVT_READ_LAST, RVT_READ_ONLY}};
	uint32_t left = response->end_psn - psn, offset = (psn - response->psn) << qp->mtu_shift;
	uint32_t span = RTE_MIN(left, qp->path.span);
	bool last = span == left;
	uint8_t opcode =
		response->atomic ? RVT_ATOMIC_ACK : opcodes[last][psn == response->start_psn];
	uint8_t *cursor;

	packet->span = span;
	packet->token = RVT_NO_REQUEST;
	if (response->atomic)
		rvt_no_payload(packet);
	else if (!rvt_gather(qp, &response->source, offset,
			     last ? response->source.length - offset : span << qp->mtu_shift,
			     IBV_ACCESS_REMOTE_READ, packet))
		return false;
	cursor = rvt_begin_packet(qp, packet, opcode, 0, psn, ask ? RVT_BTH2_ACK_REQUEST : 0);
	if (opcode != RVT_READ_MIDDLE)
		cursor = rvt_put32(cursor, response_aeth(qp, response));
	if (response->atomic)
		rvt_put64(cursor, response->original);
	return true;
}

static bool transmit_data(struct rvt_qp *qp, const struct rvt_tx_packet *packet, uint32_t psn)
{
	struct rvt_responder *responder = &qp->responder;

	if (!rvt_transmit(qp, packet))
		return false;
	if (unlikely(rvt_before(psn, responder->sent_psn)))
		rvt_count_retransmit(qp, psn);
	if (rvt_before(responder->sent_psn, psn + packet->span))
		responder->sent_psn = psn + packet->span;
	if (qp->selective)
		rvt_scoreboard_sent(rvt_board(qp, RVT_RESPONSES), psn, qp->engine->now);
	return true;
}

void rvt_reject_from(struct rvt_qp *qp, uint32_t psn, enum rvt_verdict verdict)
{
	struct rvt_responder *responder = &qp->responder;

	responder->psn = psn;
	responder->answering = responder->accepted;
	responder->remembered = 0;
	rvt_reject(qp, verdict);
}

/*
 * A replay may answer a stale duplicate, which must not harm the QP: it gets a NAK that only a
 * requester who still waits will heed. Anything else is an error.
 */
bool rvt_abandon_read(struct rvt_qp *qp, struct rvt_response *response)
{
	struct rvt_tx_packet nak;

	if (rvt_before(qp->responder.sent_psn, response->end_psn)) {
		rvt_reject_from(qp, response->next_psn, RVT_BAD_RKEY);
		return true;
	}
	rvt_put32(rvt_begin_control(qp, &nak, RVT_ACK, response->next_psn, NULL, 0),
		  RVT_NAK_ACCESS << 24 | (qp->responder.msn & RVT_MSN_MASK));
	if (!rvt_transmit(qp, &nak))
		return false;
	rvt_count(qp->engine, RVT_DROP_ACCESS, 1);
	response->next_psn = response->end_psn;
	return true;
}

static bool send_private(struct rvt_qp *qp, const struct rvt_response *response)
{
	struct rvt_responder *responder = &qp->responder;

	if (!qp->extension->respond(qp, responder->answering))
		return false;
	if (rvt_before(responder->sent_psn, response->next_psn))
		responder->sent_psn = response->next_psn;
	return true;
}

/* Returns false if the driver or the window has no room. */
static bool send_data(struct rvt_qp *qp, struct rvt_response *response)
{
	const struct rvt_scoreboard *board = qp->selective ? rvt_board(qp, RVT_RESPONSES) : NULL;
	uint32_t room =
		board ? rvt_scoreboard_room(board, board->base, response->next_psn) : UINT32_MAX;
	struct rvt_tx_packet packet;

	if (!room)
		return false;
	if (likely(build_data(qp, response, response->next_psn, room == 1, &packet))) {
		if (likely(transmit_data(qp, &packet, response->next_psn))) {
			response->next_psn += packet.span;
			return true;
		}
		if (rvt_packet_is_readable(&packet))
			return false;
	}
	return rvt_abandon_read(qp, response);
}

/* Sends again what the scoreboard shows as lost. Returns false if the driver has no room. */
static bool repair(struct rvt_qp *qp, unsigned int *sent)
{
	struct rvt_scoreboard *board = rvt_board(qp, RVT_RESPONSES);
	struct rvt_tx_packet packet;
	uint32_t psn, index;

	while (rvt_scoreboard_next_lost(board, &psn)) {
		const struct rvt_response *response = rvt_find_response(qp, psn, &index);

		if (!response || !build_data(qp, response, psn, true, &packet) ||
		    !rvt_packet_is_readable(&packet))
			rvt_scoreboard_strike(board, &board->entry[psn % RVT_SPAN]);
		else if (transmit_data(qp, &packet, psn))
			++*sent;
		else
			return false;
	}
	return true;
}

static void note_nak(struct rvt_qp *qp, uint8_t syndrome)
{
	RVT_TRACE(nak_sent, qp, syndrome);
	if (syndrome == RVT_NAK_SEQUENCE)
		rvt_count(qp->engine, RVT_TX_SEQUENCE_NAKS, 1);
	else if ((syndrome & RVT_AETH_KIND) == RVT_AETH_RNR)
		rvt_count(qp->engine, RVT_TX_RNR_NAKS, 1);
	else
		rvt_count(qp->engine, RVT_TX_ERROR_NAKS, 1);
	rvt_add(&qp->stats->naks, 1);
	qp->responder.nak = 0;
	if (qp->responder.verdict)
		rvt_fail_responder(qp, qp->responder.verdict);
}

static bool send_ack(struct rvt_qp *qp)
{
	struct rvt_responder *responder = &qp->responder;
	uint32_t nak = responder->nak;
	struct rvt_tx_packet packet;

	rvt_put32(rvt_begin_control(qp, &packet, RVT_ACK, responder->psn - !nak, NULL, 0),
		  nak ? nak << 24 | (responder->msn & RVT_MSN_MASK)
		      : rvt_compute_aeth(qp, responder->msn));
	if (!rvt_transmit(qp, &packet))
		return false;
	responder->ack_due = false;
	rvt_timer_stop(&responder->ack_timer);
	if (unlikely(nak))
		note_nak(qp, nak);
	return true;
}

/* Returns true once there are none left to send. */
static bool send_in_order(struct rvt_qp *qp, unsigned int *sent)
{
	struct rvt_responder *responder = &qp->responder;

	while (responder->answering != responder->accepted) {
		struct rvt_response *response = rvt_response_at(qp, responder->answering);

		if (response->next_psn == response->end_psn) {
			responder->answering++;
		} else if (*sent >= RVT_TURN) {
			rvt_qp_schedule(qp);
			return false;
		} else if (unlikely(response->is_private) ? send_private(qp, response)
							  : send_data(qp, response)) {
			++*sent;
		} else {
			return false;
		}
	}
	return true;
}

unsigned int rvt_send_responses(struct rvt_qp *qp)
{
	unsigned int sent = 0;
	bool answered;

	if (unlikely(!rvt_qp_may(qp, RVT_PROCESS_RECV_OK)))
		return 0;
	if (qp->selective && unlikely(rvt_board(qp, RVT_RESPONSES)->lost) && !repair(qp, &sent))
		answered = false;
	else
		answered = send_in_order(qp, &sent);
	if (sent && qp->selective)
		rvt_selective_watch(qp, RVT_RESPONSES);
	return sent + (answered && qp->responder.ack_due && send_ack(qp));
}
