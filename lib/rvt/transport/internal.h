/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the transport share. */
#ifndef RVT_TRANSPORT_INTERNAL_H
#define RVT_TRANSPORT_INTERNAL_H

#include "core/access.h"
#include "core/driver.h"
#include "transport/congestion.h"
#include "transport/opfn.h"
#include "transport/transport.h"
#include "util/random.h"

/** A packet's token is the index of its request, or this. */
#define RVT_NO_REQUEST UINT64_MAX

/** Why a responder does not take a packet. */
enum rvt_verdict {
	RVT_ACCEPTED,
	RVT_NO_RECEIVE,
	RVT_BAD_SEQUENCE,
	RVT_BAD_LENGTH,
	RVT_NOT_ENABLED,
	RVT_MISALIGNED,
	RVT_TOO_MANY_FETCHES,
	RVT_BAD_RKEY,
	RVT_BAD_RKEY_WITH_IMM,
	RVT_BAD_INVALIDATE,
	RVT_RECEIVE_TOO_SHORT,
	RVT_RECEIVE_BAD_LKEY,
};

/** How many PSNs a message of this length takes. */
static inline uint32_t rvt_psn_count(const struct rvt_qp *qp, uint32_t length)
{
	return length ? ((length - 1) >> qp->mtu_shift) + 1 : 1;
}

/** How far a packet's PSN lies past @p base, going forward round the device's PSN space. */
static inline uint32_t rvt_psn_past(const struct rvt_qp *qp, const struct rvt_header *header,
				    uint32_t base)
{
	return (header->bth[2] - base) & qp->device->psn_mask;
}

/** Whether a packet is as long as its place in a message requires. */
static inline bool rvt_length_fits_path(const struct rvt_qp *qp, const struct rvt_header *header)
{
	if (header->traits & RVT_IS_LAST)
		return rvt_psn_count(qp, header->length) == header->span;
	return header->length == (uint32_t)header->span << qp->mtu_shift;
}

static inline uint32_t rvt_first_word(const struct rvt_qp *qp, uint8_t opcode,
				      uint32_t payload_length)
{
	return (uint32_t)opcode << 24 | qp->bth0 |
	       rvt_packet_padding(payload_length) << RVT_BTH0_PAD_SHIFT;
}

/**
 * Writes the BTH of a packet whose payload is set, and returns where the extension headers go.
 * @p flags is for its first word, and @p ack_request is RVT_BTH2_ACK_REQUEST or 0.
 */
static inline uint8_t *rvt_begin_packet(struct rvt_qp *qp, struct rvt_tx_packet *packet,
					uint8_t opcode, uint32_t flags, uint32_t psn,
					uint32_t ack_request)
{
	uint64_t first = rvt_first_word(qp, opcode, packet->payload_length) | flags;

	packet->header_length = rvt_opcodes[opcode].header_length;
	packet->qp = qp;
	packet->path = &qp->path;
	return rvt_put32(rvt_put64(packet->header, first << 32 | qp->bth1),
			 ack_request | qp->bth2 | (psn & qp->device->psn_mask));
}

static inline void rvt_no_payload(struct rvt_tx_packet *packet)
{
	packet->payload_length = 0;
	packet->piece_count = 0;
	packet->span = 1;
}

/** Begins a packet that belongs to no request. Its payload, if any, is on the caller's stack. */
static inline uint8_t *rvt_begin_control(struct rvt_qp *qp, struct rvt_tx_packet *packet,
					 uint8_t opcode, uint32_t psn, const void *payload,
					 uint32_t length)
{
	packet->payload_length = length;
	packet->piece_count = length > 0;
	packet->piece[0] = (struct rvt_piece){(void *)payload, length, NULL};
	packet->span = 1;
	packet->token = RVT_NO_REQUEST;
	return rvt_begin_packet(qp, packet, opcode, 0, psn, 0);
}

/* transmit.c */
enum rvt_send_result rvt_transmit_unusual(struct rvt_qp *qp, const struct rvt_tx_packet *packet);
bool rvt_note_result(struct rvt_qp *qp, const struct rvt_tx_packet *packet,
		     enum rvt_send_result result);

static inline void rvt_count_sent(struct rvt_qp *qp, uint32_t packets, uint64_t bytes)
{
	rvt_count(qp->engine, RVT_TX_PACKETS, packets);
	rvt_count(qp->engine, RVT_TX_BYTES, bytes);
	rvt_add(&qp->stats->tx_packets, packets);
	rvt_add(&qp->stats->tx_bytes, bytes);
}

static inline void rvt_count_received(struct rvt_qp *qp, uint32_t packets, uint64_t bytes)
{
	_Atomic uint64_t *counter = qp->engine->stats->counter;
	struct rvt_qp_stats *stats = qp->stats;

	rvt_add(&counter[RVT_RX_PACKETS], packets);
	rvt_add(&counter[RVT_RX_BYTES], bytes);
	rvt_add(&stats->rx_packets, packets);
	rvt_add(&stats->rx_bytes, bytes);
}

/**
 * Returns false, with the QP scheduled to try again, if there is no room for the packet. So it does
 * if the payload faults, which rvt_packet_is_readable() then tells.
 */
static inline bool rvt_transmit(struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	struct rvt_engine *engine = qp->engine;
	enum rvt_send_result result = unlikely(qp->unusual_path)
					      ? rvt_transmit_unusual(qp, packet)
					      : engine->driver->packet.send(engine, packet);

	engine->unflushed = true;
	if (unlikely(result != RVT_SEND_DONE) && !rvt_note_result(qp, packet, result))
		return false;
	rvt_count_sent(qp, 1, packet->payload_length);
	return true;
}

static inline void rvt_count_retransmit(struct rvt_qp *qp, uint32_t psn)
{
	RVT_TRACE(retransmit, qp, psn);
	rvt_count(qp->engine, RVT_RETRANSMITS, 1);
	rvt_add(&qp->stats->retransmits, 1);
}

/** Whether a receive is there for the next message, taking one from the SRQ if need be. */
static inline bool rvt_has_receive(struct rvt_qp *qp)
{
	return likely(rvt_queue_has_entry(&qp->rq, rvt_load(&qp->rq.completed))) ||
	       (qp->ibv.srq && rvt_srq_take(rvt_srq_of(qp->ibv.srq), &qp->rq));
}

/* Field by field: the compiler would build a literal on the stack, and stall to copy it. */
static inline void rvt_describe_receive(const struct rvt_qp *qp, struct ibv_wc *wc,
					enum ibv_wc_opcode opcode, uint32_t length)
{
	memset(wc, 0, sizeof(*wc));
	wc->opcode = opcode;
	wc->byte_len = length;
	wc->src_qp = qp->path.dest_qpn;
	wc->slid = qp->path.attr.dlid;
	wc->sl = qp->path.attr.sl;
}

/* path.c */
void rvt_set_path(struct rvt_qp *qp, const struct ibv_ah_attr *attr, uint32_t dest_qpn);
void rvt_classify_path(struct rvt_qp *qp);
void rvt_update_bth(struct rvt_qp *qp);
bool rvt_follow_migration(struct rvt_qp *qp, const struct rvt_header *header);

/** Whether a packet comes from the other end of a connected QP's path. */
static inline bool rvt_is_from(const struct rvt_qp *qp, const struct rvt_origin *origin,
			       const struct ibv_ah_attr *peer)
{
	if (likely(peer->is_global && origin->global))
		return rvt_gid_equal(&origin->sgid, &peer->grh.dgid);
	/* An extended LID is given as a GID, and travels without a GRH. */
	return qp->device->port.attr.link_layer != IBV_LINK_LAYER_ETHERNET &&
	       (peer->is_global || (uint16_t)origin->slid == peer->dlid);
}

/* requester.c */
unsigned int rvt_send_connected(struct rvt_qp *qp);

/* completer.c */
void rvt_receive_response(struct rvt_qp *qp, const struct rvt_header *header);
void rvt_acknowledge(struct rvt_qp *qp, uint32_t psn);
void rvt_advance(struct rvt_qp *qp, uint32_t psn);
bool rvt_advance_to(struct rvt_qp *qp, uint32_t psn);

/* retry.c */
void rvt_retry_init(struct rvt_qp *qp);
void rvt_add_rnr_timer(struct rvt_qp *qp, uint32_t aeth);
void rvt_go_back(struct rvt_qp *qp);
void rvt_go_back_after_loss(struct rvt_qp *qp);

static inline void rvt_add_retry_timer(struct rvt_qp *qp)
{
	if (qp->requester.timeout)
		rvt_timer_start(&qp->engine->timers, &qp->requester.timer,
				qp->engine->now + qp->requester.timeout);
}

/* credit.c */
uint32_t rvt_compute_aeth(struct rvt_qp *qp, uint32_t msn);
void rvt_get_credit(struct rvt_qp *qp, uint32_t aeth);

/* failure.c */
void rvt_fail_request(struct rvt_qp *qp, enum ibv_wc_status status);
void rvt_fail_responder(struct rvt_qp *qp, enum rvt_verdict verdict);
void rvt_fail_receive(struct rvt_qp *qp, enum ibv_wc_status status);
uint8_t rvt_verdict_syndrome(enum rvt_verdict verdict);

/* placement.c */
enum rvt_verdict rvt_place_message(struct rvt_qp *qp, const struct rvt_header *header);

/* responder.c */
void rvt_receive_request(struct rvt_qp *qp, const struct rvt_header *header);
void rvt_receive_unreliable(struct rvt_qp *qp, const struct rvt_header *header);
void rvt_reject(struct rvt_qp *qp, enum rvt_verdict verdict);

/* response.c */
unsigned int rvt_send_responses(struct rvt_qp *qp);

static inline struct rvt_response *rvt_response_at(const struct rvt_qp *qp, uint32_t index)
{
	return &qp->responder.response[index & qp->responder.response_mask];
}

struct rvt_response *rvt_find_response(const struct rvt_qp *qp, uint32_t psn, uint32_t *index);

/* datagram.c */
unsigned int rvt_send_datagrams(struct rvt_qp *qp);
void rvt_receive_datagram(struct rvt_qp *qp, const struct rvt_header *header);

/* receive.c */
bool rvt_receive_any(struct rvt_engine *engine, const struct rvt_rx_packet *packet);
int rvt_match_pkey(const struct rvt_qp *qp, uint16_t pkey);

#endif
