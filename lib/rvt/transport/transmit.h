/* SPDX-License-Identifier: BSD-3-Clause */
/* Building a packet, and giving it to the driver. */
#ifndef RVT_TRANSPORT_TRANSMIT_H
#define RVT_TRANSPORT_TRANSMIT_H

#include "core/access.h"

/** The first two words of the BTH. @p flags is for the first. */
static inline uint64_t rvt_bth_words(const struct rvt_qp *qp, uint8_t opcode, uint32_t flags,
				     uint32_t payload_length)
{
	uint64_t first = (uint32_t)opcode << 24 | qp->bth0 | flags |
			 rvt_packet_padding(payload_length) << RVT_BTH0_PAD_SHIFT;

	return first << 32 | qp->bth1;
}

/** Returns where the extension headers go. */
static inline uint8_t *rvt_put_bth(const struct rvt_qp *qp, uint8_t *cursor, uint64_t words,
				   uint32_t psn, bool ack_request)
{
	return rvt_put32(rvt_put64(cursor, words), (ack_request ? RVT_BTH2_ACK_REQUEST : 0) |
							   qp->bth2 | (psn & qp->device->psn_mask));
}

/** Writes the BTH of a packet whose payload is set, and returns where the extension headers go. */
static inline uint8_t *rvt_begin_packet(struct rvt_qp *qp, struct rvt_tx_packet *packet,
					uint8_t opcode, uint32_t flags, uint32_t psn,
					bool ack_request)
{
	packet->header_length = rvt_opcodes[opcode].header_length;
	packet->qp = qp;
	packet->path = &qp->path;
	return rvt_put_bth(qp, packet->header,
			   rvt_bth_words(qp, opcode, flags, packet->payload_length), psn,
			   ack_request);
}

/** Sets a payload that lies in no region. */
static inline void rvt_set_payload(struct rvt_tx_packet *packet, const void *payload,
				   uint32_t length)
{
	packet->payload_length = length;
	packet->piece_count = length > 0;
	packet->piece[0] = (struct rvt_piece){(void *)payload, length, NULL};
}

/** Begins a packet that belongs to no request. Its payload, if any, is on the caller's stack. */
static inline uint8_t *rvt_begin_control(struct rvt_qp *qp, struct rvt_tx_packet *packet,
					 uint8_t opcode, uint32_t psn, const void *payload,
					 uint32_t length)
{
	rvt_set_payload(packet, payload, length);
	packet->psns = 1;
	packet->token = RVT_NO_REQUEST;
	return rvt_begin_packet(qp, packet, opcode, 0, psn, false);
}

/** Makes part of a request the payload of a packet. */
static __rte_always_inline bool rvt_gather_request(struct rvt_qp *qp,
						   const struct rvt_send_wqe *wqe, uint32_t offset,
						   uint32_t length, struct rvt_tx_packet *packet)
{
	if (!(wqe->flags & IBV_SEND_INLINE))
		return rvt_gather(qp, wqe->sge, offset, length, 0, packet);
	rvt_set_payload(packet, (const char *)wqe->sge + offset, length);
	return true;
}

/** Brings engine->now up to date, if a post has left that undone. */
static inline void rvt_update_clock(struct rvt_engine *engine)
{
	if (rvt_state_of(engine)->clock_is_old) {
		rvt_state_of(engine)->clock_is_old = false;
		engine->now = rvt_engine_clock(engine);
	}
}

static inline void rvt_count_sent(struct rvt_qp *qp, uint32_t packets, uint64_t bytes)
{
	rvt_count(qp->engine, RVT_TX_PACKETS, packets);
	rvt_count(qp->engine, RVT_TX_BYTES, bytes);
	rvt_add(&qp->stats->tx_packets, packets);
	rvt_add(&qp->stats->tx_bytes, bytes);
}

/** For rvt_transmit() alone. */
enum rvt_send_result rvt_transmit_unusual(struct rvt_qp *qp, const struct rvt_tx_packet *packet);
bool rvt_note_result(struct rvt_qp *qp, const struct rvt_tx_packet *packet,
		     enum rvt_send_result result);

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

/** For rvt_transmit_burst() alone. */
uint32_t rvt_transmit_until_loss(struct rvt_engine *engine, struct rvt_tx_burst *burst);

/** Offers the driver a burst, which may be empty. Returns how many packets it took. */
static inline uint32_t rvt_transmit_burst(struct rvt_qp *qp, struct rvt_tx_burst *burst)
{
	struct rvt_engine *engine = qp->engine;

	if (unlikely(!burst->count))
		return 0;
	engine->unflushed = true;
	return unlikely(qp->unusual_path) ? rvt_transmit_until_loss(engine, burst)
					  : engine->driver->packet.send_burst(engine, burst);
}

#endif
