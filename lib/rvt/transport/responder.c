/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/responder.h"

#include "core/access.h"
#include "core/completion.h"
#include "core/trace/trace.h"
#include "transport/failure.h"
#include "transport/opfn.h"
#include "transport/path.h"
#include "transport/rd_atomic.h"
#include "transport/xrc.h"

/* The RNR timer code for a private request that the driver has no room for: 0.16 ms. */
#define RNR_SHORTLY 8

#define SEND_ONLY (RVT_IS_ONLY | RVT_IS_SEND | RVT_HAS_PAYLOAD)
#define WRITE_ONLY (RVT_IS_ONLY | RVT_IS_WRITE | RVT_HAS_RETH | RVT_HAS_PAYLOAD)

/* Functions that take @p traits are inlined, so that a constant removes the cases that it lacks. */

static __rte_always_inline enum rvt_rx_status
place_send(struct rvt_qp *qp, struct rvt_queue *rq, const struct rvt_header *header,
	   unsigned int traits, uint32_t offset, uint32_t receive, struct rvt_checked_key *key)
{
	const struct rvt_recv_wqe *wqe = rvt_queue_entry(rq, receive);

	if (unlikely(rq == &qp->rq ? !rvt_has_receive(qp, receive)
				   : !rvt_queue_has_entry(rq, receive)))
		return RVT_NO_RECEIVE;
	if (unlikely(header->length > wqe->length - offset))
		return RVT_RECEIVE_TOO_SHORT;
	if (unlikely(!rvt_scatter_next(qp, wqe->sge, offset, header->payload, header->length,
				       RVT_ACCESS_RECEIVE, key)))
		return RVT_RECEIVE_BAD_LKEY;
	if (unlikely(traits & RVT_HAS_IETH) && !rvt_invalidate_key(qp, header->imm, true))
		return RVT_BAD_INVALIDATE;
	return RVT_ACCEPTED;
}

static __rte_always_inline enum rvt_rx_status
place_write(struct rvt_qp *qp, const struct rvt_header *header, unsigned int traits,
	    uint32_t offset, uint32_t receive, struct rvt_checked_key *key)
{
	/* A whole message needs no record of its target. */
	struct ibv_sge whole, *target = traits & RVT_IS_FIRST && traits & RVT_IS_LAST
						? &whole
						: &qp->responder.target;
	uint32_t left;

	if (traits & RVT_IS_FIRST) {
		if (unlikely(!(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE)))
			return RVT_NOT_ENABLED;
		*target = (struct ibv_sge){header->addr, header->dma_length, header->rkey};
	}
	left = target->length - offset;
	if (unlikely(traits & RVT_IS_LAST
			     ? header->length != left
			     : header->length >= left || target->length > RVT_MAX_MESSAGE))
		return RVT_BAD_LENGTH;
	if (traits & RVT_HAS_IMM && !rvt_has_receive(qp, receive))
		return RVT_NO_RECEIVE;
	if (unlikely(!rvt_scatter_next(qp, target, offset, header->payload, header->length,
				       IBV_ACCESS_REMOTE_WRITE, key)))
		return traits & RVT_HAS_IMM ? RVT_BAD_RKEY_WITH_IMM : RVT_BAD_RKEY;
	return RVT_ACCEPTED;
}

/* Field by field: the compiler would build a literal on the stack, and stall to copy it. */
static __rte_always_inline void describe(const struct rvt_qp *qp, const struct rvt_header *header,
					 unsigned int traits, uint32_t offset, uint64_t wr_id,
					 struct ibv_wc *wc)
{
	memset(wc, 0, sizeof(*wc));
	wc->wr_id = wr_id;
	wc->opcode = traits & RVT_IS_SEND ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM;
	wc->byte_len = offset + header->length;
	wc->qp_num = qp->qpn;
	wc->src_qp = qp->path.dest_qpn;
	wc->slid = qp->path.attr.dlid;
	wc->sl = qp->path.attr.sl;
	if (traits & (RVT_HAS_IMM | RVT_HAS_IETH)) {
		wc->wc_flags = traits & RVT_HAS_IMM ? IBV_WC_WITH_IMM : IBV_WC_WITH_INV;
		wc->imm_data = traits & RVT_HAS_IMM ? htobe32(header->imm) : header->imm;
	}
}

/* Frees @p count receives, and shows their completions unless the CQ has overrun. */
static inline void complete(struct rvt_qp *qp, struct rvt_queue *rq,
			    const struct rvt_header *header, uint32_t count, bool overrun)
{
	const uint32_t next = rvt_load(&rq->completed) + count, ring = qp->engine->index;
	struct rvt_cq *cq = qp->rq.cq;
	const uint32_t head = rvt_load(&cq->ring[ring].head);

	rvt_release(&rq->completed, next);
	if (unlikely(overrun))
		return;
	for (uint32_t i = 0; RVT_TRACING(recv_complete) && i < count; i++)
		RVT_TRACE(recv_complete, qp, rvt_cq_entry(cq, ring, head + i));
	rvt_cq_commit(cq, ring, count, header->bth[0] & RVT_BTH0_SOLICITED);
	/* On an lcore both rings are in another CPU's cache. Prefetch for the next burst. */
	for (uint32_t i = 0; count > 1 && rvt_state_of(qp->engine)->task && i < count; i++) {
		__builtin_prefetch(rvt_queue_entry(rq, next + i));
		rvt_prefetch_to_write(rvt_cq_entry(cq, ring, head + count + i));
	}
}

/*
 * Places a packet, and those like it that follow in its burst, up to @p limit in all. Returns how
 * many. It stops before one that fails, which comes round again as the first.
 */
static __rte_always_inline uint32_t place_packets(struct rvt_qp *restrict qp, struct rvt_queue *rq,
						  struct rvt_header *restrict header,
						  unsigned int traits, uint32_t offset,
						  uint32_t limit, enum rvt_rx_status *status)
{
	const bool completes = traits & RVT_IS_LAST && traits & (RVT_IS_SEND | RVT_HAS_IMM);
	const uint8_t *const *packet =
		limit > 1 ? header->burst->header + header->burst->current : NULL;
	const uint64_t words = (uint64_t)header->bth[0] << 32 | header->bth[1];
	const uint32_t ring = qp->engine->index, receive = rvt_load(&rq->completed),
		       psn_mask = qp->device->psn_mask;
	struct rvt_cq *cq = qp->rq.cq;
	const uint32_t head = completes ? rvt_load(&cq->ring[ring].head) : 0;
	struct ibv_wc *const first = completes ? rvt_cq_entry(cq, ring, head) : NULL;
	uint32_t room = completes ? rvt_cq_fit(cq, ring, rvt_cq_contiguous(cq, head, limit))
				  : limit,
		 count = 0, psn = qp->responder.psn;
	struct rvt_checked_key key = {0};

	do {
		const struct rvt_recv_wqe *wqe = rvt_queue_entry(rq, receive + count);

		*status =
			traits & RVT_IS_SEND
				? place_send(qp, rq, header, traits, offset, receive + count, &key)
				: place_write(qp, header, traits, offset, receive + count, &key);
		if (unlikely(*status != RVT_ACCEPTED))
			break;
		if (completes && unlikely(!room))
			room = rvt_cq_make_room(qp, cq);
		if (completes && likely(room))
			describe(qp, header, traits, offset, wqe->wr_id, first + count);
	} while (++count < room && limit > 1 &&
		 rvt_step_header(header, traits, packet[count], words, psn += header->psns,
				 psn_mask));
	if (completes && likely(count))
		complete(qp, rq, header, count, !room);
	return count;
}

/* Unless the packet is accepted, the message stands where it stood. */
static __rte_always_inline enum rvt_rx_status place(struct rvt_qp *qp, struct rvt_queue *rq,
						    struct rvt_header *header, unsigned int traits,
						    uint32_t limit)
{
	struct rvt_responder *responder = &qp->responder;
	enum rvt_message message = traits & RVT_IS_SEND ? RVT_MESSAGE_SEND : RVT_MESSAGE_WRITE;
	uint32_t offset = traits & RVT_IS_FIRST ? 0 : responder->offset, count;
	enum rvt_rx_status status;

	if (unlikely(responder->message != (traits & RVT_IS_FIRST ? RVT_MESSAGE_NONE : message)))
		return RVT_BAD_SEQUENCE;
	if (unlikely(!rvt_length_fits_path(qp, header, traits)))
		return RVT_BAD_LENGTH;
	count = place_packets(qp, rq, header, traits, offset, limit, &status);
	if (unlikely(!count))
		return status;
	responder->psn += count * header->psns;
	responder->offset = offset + header->length;
	responder->message = traits & RVT_IS_LAST ? RVT_MESSAGE_NONE : message;
	if (traits & RVT_IS_LAST)
		responder->msn += count;
	rvt_note_burst_taken(qp, header, count);
	return RVT_ACCEPTED;
}

/*
 * An SRQ's only engine fills its receives where they lie. If the first send fails, it must go the
 * usual way, which moves the receive to the QP to complete it with the error.
 */
static __rte_noinline bool place_from_srq(struct rvt_qp *qp, struct rvt_header *header,
					  uint32_t limit)
{
	if (qp->device->engine_count > 1 ||
	    rvt_queue_has_entry(&qp->rq, rvt_load(&qp->rq.completed)) ||
	    place(qp, &qp->srq->queue, header, SEND_ONLY, limit) != RVT_ACCEPTED)
		return false;
	rvt_srq_check_limit(qp->srq);
	return true;
}

/* The usual opcodes have copies of place() to themselves, here and in rvt_take_request(). */
static __rte_noinline enum rvt_rx_status place_any(struct rvt_qp *qp, struct rvt_header *header)
{
	const struct rvt_rx_burst *burst = header->burst;
	unsigned int traits = header->traits;
	uint32_t limit =
		burst && (traits & RVT_IS_ONLY) == RVT_IS_ONLY ? burst->count - burst->current : 1;

	if (qp->srq && traits == SEND_ONLY && limit > 1 && place_from_srq(qp, header, limit))
		return RVT_ACCEPTED;
	if (traits == SEND_ONLY)
		return place(qp, &qp->rq, header, SEND_ONLY, limit);
	if (traits == (SEND_ONLY | RVT_HAS_IMM))
		return place(qp, &qp->rq, header, SEND_ONLY | RVT_HAS_IMM, limit);
	return traits == WRITE_ONLY ? place(qp, &qp->rq, header, WRITE_ONLY, limit)
				    : place(qp, &qp->rq, header, traits, limit);
}

static inline enum rvt_rx_status take_any(struct rvt_qp *qp, struct rvt_header *header)
{
	if (unlikely(header->traits & RVT_HAS_XRCETH) && !rvt_xrc_select_srq(qp, header))
		return RVT_BAD_SRQ;
	return header->traits & RVT_IS_RD_ATOMIC ? rvt_accept_rd_atomic(qp, header)
						 : place_any(qp, header);
}

static inline void acknowledge(struct rvt_qp *qp, const struct rvt_header *header)
{
	if (header->bth[2] & RVT_BTH2_ACK_REQUEST)
		rvt_ack_soon(qp);
	else if (!qp->recovery->probe && header->traits & RVT_IS_LAST)
		rvt_ack_later(qp);
}

void rvt_repeat_request(struct rvt_qp *qp, const struct rvt_header *header, uint32_t psn)
{
	rvt_count(qp->engine, RVT_DUPLICATES, 1);
	if (header->traits & RVT_IS_RD_ATOMIC)
		rvt_repeat_rd_atomic(qp, header, psn);
	else if (unlikely(rvt_is_opfn_hello(header)))
		rvt_opfn_take_hello(qp);
	else
		acknowledge(qp, header);
}

void rvt_take_request(struct rvt_qp *qp, struct rvt_header *header)
{
	struct rvt_responder *responder = &qp->responder;
	bool rd_atomic = header->traits & RVT_IS_RD_ATOMIC;
	enum rvt_rx_status status;

	if (unlikely(responder->nak_sent)) {
		if (responder->error)
			return;
		responder->nak_sent = false;
		/* A NAK that has not left still tells the peer to resend what was dropped. */
		if (responder->nak)
			responder->nak = RVT_NAK_SEQUENCE;
	}
	if (header->traits == SEND_ONLY && !header->burst)
		status = place(qp, &qp->rq, header, SEND_ONLY, 1);
	else if (header->traits == WRITE_ONLY && !header->burst)
		status = place(qp, &qp->rq, header, WRITE_ONLY, 1);
	else
		status = take_any(qp, header);

	if (unlikely(status == RVT_NO_RECEIVE)) {
		rvt_queue_nak(qp,
			      RVT_AETH_RNR | (rd_atomic ? RNR_SHORTLY : qp->attr.min_rnr_timer));
	} else if (unlikely(status != RVT_ACCEPTED)) {
		rvt_reject(qp, status);
		rvt_send_responses(qp);
	} else if (!rd_atomic) {
		acknowledge(qp, header);
	}
}

/* UC drops the message that a packet is missing from. Its receive serves the next one. */
void rvt_receive_unreliable(struct rvt_qp *qp, struct rvt_header *header)
{
	static const uint8_t drop_counters[] = {
		[RVT_NO_RECEIVE] = RVT_DROP_NO_RECEIVE, [RVT_BAD_SEQUENCE] = RVT_DROP_SEQUENCE,
		[RVT_BAD_LENGTH] = RVT_DROP_MALFORMED,	[RVT_NOT_ENABLED] = RVT_DROP_ACCESS,
		[RVT_BAD_RKEY] = RVT_DROP_ACCESS,	[RVT_BAD_RKEY_WITH_IMM] = RVT_DROP_ACCESS,
	};
	struct rvt_responder *responder = &qp->responder;
	enum rvt_rx_status status;

	if (header->traits & RVT_IS_FIRST || rvt_psn_past(qp, header, responder->psn))
		responder->message = RVT_MESSAGE_NONE;
	responder->psn = header->bth[2];
	status = place_any(qp, header);
	if (likely(status == RVT_ACCEPTED))
		return;
	responder->message = RVT_MESSAGE_NONE;
	if (status == RVT_RECEIVE_TOO_SHORT)
		rvt_fail_receive(qp, IBV_WC_LOC_LEN_ERR);
	else if (status == RVT_RECEIVE_BAD_LKEY)
		rvt_fail_responder(qp, status);
	else
		rvt_count(qp->engine, drop_counters[status], 1);
}
