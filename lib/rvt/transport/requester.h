/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts that send and retire requests share. */
#ifndef RVT_TRANSPORT_REQUESTER_H
#define RVT_TRANSPORT_REQUESTER_H

#include "transport/ack.h"
#include "transport/internal.h"
#include "transport/selective.h"

/** A packet's place in its message. */
enum {
	RVT_MIDDLE,
	RVT_FIRST,
	RVT_LAST,
	RVT_ONLY,
	RVT_PLACES
};

/** RC's opcodes, by the opcode of the request and by place. */
extern const uint8_t rvt_request_opcodes[RVT_OPERATION_COUNT][RVT_PLACES];

static __rte_always_inline bool rvt_gather_request(struct rvt_qp *qp,
						   const struct rvt_send_wqe *wqe, uint32_t offset,
						   uint32_t length, struct rvt_tx_packet *packet)
{
	if (!(wqe->flags & IBV_SEND_INLINE))
		return rvt_gather(qp, wqe->sge, offset, length, 0, packet);
	packet->payload_length = length;
	packet->piece_count = length > 0;
	packet->piece[0] = (struct rvt_piece){(char *)wqe->sge + offset, length, NULL};
	return true;
}

static inline void rvt_put_extensions(uint8_t *cursor, const struct rvt_send_wqe *wqe,
				      unsigned int traits, uint32_t offset)
{
	if (traits & (RVT_HAS_RETH | RVT_HAS_ATOMIC_ETH))
		cursor = rvt_put32(rvt_put64(cursor, wqe->remote.addr + offset), wqe->rkey);
	if (traits & RVT_HAS_RETH)
		cursor = rvt_put32(cursor, wqe->length - offset);
	else if (traits & RVT_HAS_ATOMIC_ETH && wqe->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		rvt_put64(rvt_put64(cursor, wqe->remote.compare_add), 0);
	else if (traits & RVT_HAS_ATOMIC_ETH)
		rvt_put64(rvt_put64(cursor, wqe->remote.swap), wqe->remote.compare_add);
	if (traits & RVT_HAS_IMM)
		memcpy(cursor, &wqe->imm_data, sizeof(wqe->imm_data));
	else if (traits & RVT_HAS_IETH)
		rvt_put32(cursor, wqe->invalidate_rkey);
}

/** How many more PSNs may go before the peer answers. */
static inline uint32_t rvt_window_room(const struct rvt_qp *qp)
{
	const struct rvt_requester *requester = &qp->requester;
	uint32_t flight = requester->next_psn - requester->acked_psn;

	if (unlikely(requester->probing))
		return !flight;
	if (qp->selective)
		return rvt_scoreboard_room(rvt_board(qp, RVT_REQUESTS), requester->acked_psn,
					   requester->next_psn);
	return requester->window.size - RTE_MIN(flight, requester->window.size);
}

/** How many more messages the peer has receives for. Negative once one has gone beyond them. */
static inline int32_t rvt_credits(const struct rvt_requester *requester)
{
	return requester->unlimited_credit ? INT32_MAX
					   : (int32_t)(requester->credit_limit - requester->ssn);
}

static inline bool rvt_has_more_to_send(struct rvt_qp *qp)
{
	return qp->requester.next != qp->requester.sent || qp->reserved.waiting ||
	       rvt_queue_has_entry(&qp->sq, qp->requester.sent);
}

/** Sends the short messages that are next, if any. Returns how many. */
unsigned int rvt_send_express(struct rvt_qp *qp);

#endif
