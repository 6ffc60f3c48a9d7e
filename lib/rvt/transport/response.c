/* SPDX-License-Identifier: BSD-3-Clause */
/* What an RC responder sends: the data of reads and atomics, then one ACK or NAK for the rest. */
#include "transport/internal.h"

static uint8_t *begin_response(struct rvt_qp *qp, struct rvt_tx_packet *packet, uint8_t opcode,
			       uint32_t psn)
{
	packet->token = RVT_NO_REQUEST;
	return rvt_begin_packet(qp, packet, opcode, 0, psn, 0);
}

/* The receives that are posted now say nothing about an earlier MSN, so claim none for it. */
static uint32_t response_aeth(struct rvt_qp *qp, const struct rvt_response *response)
{
	if (response->msn == qp->responder.msn || qp->ibv.srq)
		return rvt_compute_aeth(qp, response->msn);
	return response->msn & RVT_MSN_MASK;
}

/* Returns false if the region has gone since the request was accepted. */
static bool build_read(struct rvt_qp *qp, const struct rvt_response *response,
		       struct rvt_tx_packet *packet)
{
	static const uint8_t opcodes[2][2] = {{RVT_READ_MIDDLE, RVT_READ_FIRST},
					      {RVT_READ_LAST, RVT_READ_ONLY}};
	uint32_t psn = response->next_psn, left = response->end_psn - psn;
	uint32_t offset = (psn - response->psn) << qp->mtu_shift;
	uint32_t span = RTE_MIN(left, qp->path.span);
	bool last = span == left;
	uint8_t opcode = opcodes[last][psn == response->start_psn];
	uint8_t *cursor;

	packet->span = span;
	if (!rvt_gather(qp, &response->source, offset,
			last ? response->source.length - offset : span << qp->mtu_shift,
			IBV_ACCESS_REMOTE_READ, packet))
		return false;
	cursor = begin_response(qp, packet, opcode, psn);
	if (opcode != RVT_READ_MIDDLE)
		rvt_put32(cursor, response_aeth(qp, response));
	return true;
}

static void build_atomic(struct rvt_qp *qp, const struct rvt_response *response,
			 struct rvt_tx_packet *packet)
{
	uint8_t *cursor;

	rvt_no_payload(packet);
	cursor = begin_response(qp, packet, RVT_ATOMIC_ACK, response->psn);
	rvt_put64(rvt_put32(cursor, response_aeth(qp, response)), response->original);
}

/* A replay may answer a stale duplicate, which must not harm the QP. Anything else is an error. */
static void abandon_read(struct rvt_qp *qp, struct rvt_response *response)
{
	struct rvt_responder *responder = &qp->responder;

	if (!rvt_before(responder->sent_psn, response->end_psn)) {
		rvt_count(qp->engine, RVT_DROP_ACCESS, 1);
		response->next_psn = response->end_psn;
		return;
	}
	responder->psn = response->next_psn;
	responder->answering = responder->accepted;
	responder->remembered = 0;
	rvt_reject(qp, RVT_BAD_RKEY);
}

/* Returns false if the driver has no room. */
static bool send_data(struct rvt_qp *qp, struct rvt_response *response)
{
	struct rvt_responder *responder = &qp->responder;
	struct rvt_tx_packet packet;

	if (response->atomic) {
		build_atomic(qp, response, &packet);
	} else if (unlikely(!build_read(qp, response, &packet))) {
		abandon_read(qp, response);
		return true;
	}
	if (!rvt_transmit(qp, &packet))
		return false;
	if (unlikely(rvt_before(response->next_psn, responder->sent_psn)))
		rvt_count_retransmit(qp);
	response->next_psn += packet.span;
	if (rvt_before(responder->sent_psn, response->next_psn))
		responder->sent_psn = response->next_psn;
	return true;
}

static void note_nak(struct rvt_qp *qp, uint8_t syndrome)
{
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

	rvt_no_payload(&packet);
	rvt_put32(begin_response(qp, &packet, RVT_ACK, responder->psn - !nak),
		  nak ? nak << 24 | (responder->msn & RVT_MSN_MASK)
		      : rvt_compute_aeth(qp, responder->msn));
	if (!rvt_transmit(qp, &packet))
		return false;
	responder->ack_due = false;
	if (unlikely(nak))
		note_nak(qp, nak);
	return true;
}

unsigned int rvt_send_responses(struct rvt_qp *qp)
{
	struct rvt_responder *responder = &qp->responder;
	unsigned int sent = 0;

	if (unlikely(!rvt_qp_may(qp, RVT_PROCESS_RECV_OK)))
		return 0;
	while (responder->answering != responder->accepted) {
		struct rvt_response *response = rvt_response_at(qp, responder->answering);

		if (response->next_psn == response->end_psn) {
			responder->answering++;
			continue;
		}
		if (sent == RVT_TURN) {
			rvt_qp_schedule(qp);
			return sent;
		}
		if (!send_data(qp, response))
			return sent;
		sent++;
	}
	return sent + (responder->ack_due && send_ack(qp));
}
