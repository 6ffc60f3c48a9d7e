/* SPDX-License-Identifier: BSD-3-Clause */
/* For the requester alone: requests of one short packet each go to the driver in bursts. */
#ifndef RVT_TRANSPORT_REQUEST_BURST_H
#define RVT_TRANSPORT_REQUEST_BURST_H

#include "transport/request.h"

/*
 * Adds @p wqe to the burst, and up to @p limit in all. Those that follow must have its opcode, its
 * length and its flags. What let it begin then holds for them too, and their BTHs start alike.
 */
static __rte_always_inline void fill_burst(struct rvt_qp *restrict qp,
					   struct rvt_tx_burst *restrict burst,
					   struct rvt_send_wqe *wqe, uint32_t limit, uint8_t opcode,
					   unsigned int traits)
{
	struct rvt_requester *requester = &qp->requester;
	const uint32_t length = wqe->length, first = requester->sent,
		       first_psn = requester->sent_psn, ssn = requester->ssn;
	const uint8_t request = wqe->opcode,
		      flags = wqe->flags & (IBV_SEND_SOLICITED | IBV_SEND_FENCE);
	const uint64_t words = rvt_bth_words(qp, opcode, solicit(wqe), length);
	struct rvt_checked_key key = {0};
	uint32_t i = 0;

	do {
		uint32_t psn = first_psn + i;

		burst->payload[i] = wqe->flags & IBV_SEND_INLINE
					    ? wqe->sge
					    : rvt_find_plain(qp, wqe->sge, 0, length, 0, &key);
		if (unlikely(!burst->payload[i]))
			break;
		put_extensions(rvt_put_bth(qp, burst->header[i], words, psn,
					   asks_for_ack(requester, wqe, psn)),
			       wqe, traits, 0, length);
		number(wqe, psn, 1, ssn + ++i);
		wqe = rvt_queue_entry(&qp->sq, first + i);
	} while (i < limit &&
		 likely(wqe->opcode == request && wqe->length == length &&
			(wqe->flags & (IBV_SEND_SOLICITED | IBV_SEND_FENCE)) == flags));
	burst->count = i;
}

/* On an lcore, requests come from another CPU's cache. Prefetch this burst's and the next. */
static inline void prefetch_requests(const struct rvt_qp *qp, uint32_t count)
{
	for (uint32_t index = qp->requester.sent; count-- && index != qp->sq.posted_seen; index++) {
		rvt_prefetch_to_write(rvt_send_slot(qp, index));
		rvt_prefetch_to_write(rvt_send_slot(qp, index)->sge);
	}
}

/* The driver has taken @p count requests of one packet each, from @p wqe on. */
static __rte_always_inline void note_burst(struct rvt_qp *qp, const struct rvt_send_wqe *wqe,
					   uint32_t count, uint32_t payload_length)
{
	struct rvt_requester *requester = &qp->requester;

	note_started(requester, wqe, count);
	/* A post's last packet leaves before the clock is read, and before the rest is noted. */
	if (rvt_state_of(qp->engine)->clock_is_old && requester->sent == qp->sq.posted_seen)
		rvt_engine_flush(qp->engine);
	rvt_update_clock(qp->engine);
	requester->next = requester->sent;
	requester->next_psn += count;
	note_sent(qp, requester->sent_psn, requester->next_psn, count, true);
	rvt_count_sent(qp, count, (uint64_t)count * payload_length);
}

/*
 * Up to @p limit reads or atomics like @p wqe, each with a response of one packet. An atomic's
 * extension header is too long for a burst's headers, so it stands in the place of the payload.
 */
static __rte_noinline uint32_t send_rd_atomic_burst(struct rvt_qp *qp, struct rvt_send_wqe *wqe,
						    uint32_t limit)
{
	const struct rvt_requester *requester = &qp->requester;
	const struct rvt_send_wqe *const first = wqe;
	const uint8_t opcode = opcodes[wqe->opcode][RVT_ONLY];
	const struct rvt_opcode_info info = rvt_opcodes[opcode];
	const uint64_t words = rvt_bth_words(qp, opcode, 0, 0);
	uint8_t extension[RVT_MAX_BURST][32];
	struct rvt_tx_burst burst;
	uint32_t i = 0;

	if (wqe->operation & RVT_OP_LOCAL || wqe->flags & RVT_SEND_RESERVED ||
	    info.traits & (RVT_HAS_PAYLOAD | RVT_HAS_FETH) ||
	    info.header_length > qp->max_burst_packet)
		return 0;
	for (; i < limit && requester->rd_atomic + i < qp->attr.max_rd_atomic &&
	       wqe->opcode == first->opcode && wqe->length <= 1u << qp->mtu_shift &&
	       !(wqe->flags & IBV_SEND_FENCE);
	     wqe = rvt_queue_entry(&qp->sq, requester->sent + ++i)) {
		rvt_put_bth(qp, burst.header[i], words, requester->sent_psn + i, true);
		put_extensions(extension[i], wqe, info.traits, 0, wqe->length);
		burst.payload[i] = extension[i];
		number(wqe, requester->sent_psn + i, 1, requester->ssn + i + 1);
	}
	burst.path = &qp->path;
	burst.count = i;
	burst.header_length = RVT_BTH_SIZE;
	burst.payload_length = info.header_length - RVT_BTH_SIZE;
	i = rvt_transmit_burst(qp, &burst);
	if (i)
		note_burst(qp, first, i, 0);
	return i;
}

/*
 * Gives the driver up to @p limit short messages in one call, from @p wqe on. The one that uses up
 * the peer's @p room asks for an ACK. Returns how many went, which may be none.
 */
static __rte_always_inline uint32_t send_burst(struct rvt_qp *qp, struct rvt_send_wqe *wqe,
					       uint32_t limit, uint32_t room)
{
	struct rvt_tx_burst burst;
	uint32_t count;

	burst.path = &qp->path;
	burst.header_length = rvt_opcodes[opcodes[wqe->opcode][RVT_ONLY]].header_length;
	burst.payload_length = wqe->length;
	if (wqe->operation & (RVT_OP_RD_ATOMIC | RVT_OP_LOCAL))
		return limit > 1 ? send_rd_atomic_burst(qp, wqe, limit) : 0;
	if (burst.header_length + wqe->length > qp->max_burst_packet)
		return 0;
	if (limit > 1 && rvt_state_of(qp->engine)->task)
		prefetch_requests(qp, 2 * limit);
	/* The usual opcodes have copies to themselves, without the cases that they lack. */
	if (wqe->opcode == IBV_WR_SEND)
		fill_burst(qp, &burst, wqe, limit, RVT_SEND_ONLY, 0);
	else if (wqe->opcode == IBV_WR_SEND_WITH_IMM)
		fill_burst(qp, &burst, wqe, limit, RVT_SEND_ONLY_IMM, RVT_HAS_IMM);
	else if (wqe->opcode == IBV_WR_RDMA_WRITE)
		fill_burst(qp, &burst, wqe, limit, RVT_WRITE_ONLY, RVT_HAS_RETH);
	else
		fill_burst(qp, &burst, wqe, limit, opcodes[wqe->opcode][RVT_ONLY],
			   rvt_opcodes[opcodes[wqe->opcode][RVT_ONLY]].traits);
	if (unlikely(burst.count == room))
		burst.header[room - 1][RVT_BTH_SIZE - 4] |= RVT_BTH2_ACK_REQUEST >> 24;
	count = rvt_transmit_burst(qp, &burst);
	if (likely(count))
		note_burst(qp, wqe, count, wqe->length);
	return count;
}

#endif
