/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The short way in, for a run of the packets that an RC QP in good order expects: whole SENDs or
 * WRITEs with the next PSNs, each for one piece of a plain region. It makes every check that
 * receive.c would, once for the run where it can. Its only answer to a doubt is to stop, and to
 * leave that packet to receive.c.
 */
#include "core/completion.h"
#include "transport/ack.h"
#include "transport/internal.h"
#include "transport/selective.h"

#define RETH_SIZE 16

/* The bits of the BTH's first word that must be the QP's own: the version and the P_Key. */
#define BTH0_FIXED (RVT_BTH0_VERSION | 0xffffu)

/* What each packet of a run must have. */
struct prediction {
	uint64_t words; /* the first two of the BTH */
	uint32_t psn, psn_mask;
	uint32_t length;     /* of the payload */
	uint32_t last_words; /* of the BTHs so far, ORed together */
};

static __rte_always_inline bool is_in_good_order(const struct rvt_qp *qp)
{
	const struct rvt_responder *responder = &qp->responder;

	if (unlikely(qp->type != IBV_QPT_RC || !rvt_qp_may(qp, RVT_PROCESS_RECV_OK) ||
		     qp->attr.path_mig_state != IBV_MIG_MIGRATED || qp->opfn.listening))
		return false;
	if (unlikely(responder->message != RVT_MESSAGE_NONE || responder->nak_sent ||
		     (rvt_load(&qp->state) == IBV_QPS_RTR && !responder->established)))
		return false;
	return !qp->selective || likely(!qp->selective->receiver[RVT_REQUESTS].held);
}

static __rte_always_inline bool is_from_peer(const struct rvt_qp *qp,
					     const struct rvt_rx_packet *like, uint32_t bth0)
{
	return likely(!((bth0 ^ qp->bth0) & BTH0_FIXED) && (uint16_t)bth0 > RVT_PKEY_FULL_MEMBER &&
		      like->span == 1 && !like->origin.congested &&
		      rvt_is_from(qp, &like->origin, &qp->path.attr));
}

/* Whether @p header is that of packet @p i of the run. */
static __rte_always_inline bool is_next(struct prediction *next, const uint8_t *header, uint32_t i)
{
	uint64_t words = rvt_take64(&header);
	uint32_t last_word = rvt_take32(&header);

	if (unlikely(words != next->words || (last_word ^ (next->psn + i)) & next->psn_mask))
		return false;
	next->last_words |= last_word;
	return true;
}

/* On an lcore, both rings are in another CPU's cache. What the next run needs can set out now. */
static inline void fetch_ahead(const struct rvt_qp *qp, uint32_t receive, uint32_t entry,
			       uint32_t count)
{
	for (uint32_t i = count; i < 2 * count; i++) {
		__builtin_prefetch(rvt_queue_entry(&qp->rq, receive + i));
		rvt_prefetch_to_write(rvt_cq_entry(qp->rq.cq, qp->engine->index, entry + i));
	}
}

static __rte_always_inline uint32_t take_sends(struct rvt_qp *restrict qp, struct prediction *next,
					       const uint8_t *const header[], uint32_t count,
					       bool solicited)
{
	const uint32_t first = rvt_load(&qp->rq.completed), engine = qp->engine->index;
	struct rvt_cq *cq = qp->rq.cq;
	const uint32_t head = rvt_load(&cq->ring[engine].head);
	uint32_t i;

	count = rvt_cq_fit(cq, engine, rvt_queue_entries(&qp->rq, first, count));
	for (i = 0; i < count && is_next(next, header[i], i); i++) {
		const struct rvt_recv_wqe *wqe = rvt_queue_entry(&qp->rq, first + i);
		struct ibv_wc *wc = rvt_cq_entry(cq, engine, head + i);
		uint8_t *to;

		if (unlikely(!wqe->num_sge || next->length > wqe->sge->length))
			break;
		to = rvt_find_plain(qp->device, wqe->sge, qp->recv_pd, IBV_ACCESS_LOCAL_WRITE);
		if (unlikely(!to))
			break;
		rvt_describe_receive(qp, wc, IBV_WC_RECV, next->length);
		wc->wr_id = wqe->wr_id;
		wc->qp_num = qp->qpn;
		if (unlikely(!rvt_place(to, header[i] + RVT_BTH_SIZE, next->length)))
			break;
		RVT_TRACE(recv_complete, qp, wc);
	}
	if (likely(i)) {
		rvt_release(&qp->rq.completed, first + i);
		rvt_cq_commit(cq, engine, i, solicited);
	}
	if (i > 1 && qp->engine->task)
		fetch_ahead(qp, first, head, i);
	return i;
}

static __rte_always_inline uint32_t take_writes(struct rvt_qp *restrict qp, struct prediction *next,
						const uint8_t *const header[], uint32_t count)
{
	uint32_t i;

	if (unlikely(!(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE)))
		return 0;
	for (i = 0; i < count && is_next(next, header[i], i); i++) {
		const uint8_t *cursor = header[i] + RVT_BTH_SIZE;
		struct ibv_sge target;
		uint8_t *to;

		target.addr = rvt_take64(&cursor);
		target.lkey = rvt_take32(&cursor);
		target.length = rvt_take32(&cursor);
		to = rvt_find_plain(qp->device, &target, qp->pd, IBV_ACCESS_REMOTE_WRITE);
		if (unlikely(!to || target.length != next->length ||
			     !rvt_place(to, cursor, next->length)))
			break;
	}
	return i;
}

static __rte_always_inline unsigned int take_run(struct rvt_qp *qp,
						 const struct rvt_rx_packet *like,
						 const uint8_t *const header[], uint32_t count,
						 uint64_t words)
{
	uint32_t bth0 = words >> 32;
	bool sends = bth0 >> 24 == RVT_SEND_ONLY;
	struct prediction next = {
		.words = words,
		.psn = qp->responder.psn,
		.psn_mask = qp->device->psn_mask,
		.length = like->length - RVT_BTH_SIZE - (sends ? 0 : RETH_SIZE) -
			  (bth0 >> RVT_BTH0_PAD_SHIFT & 3),
	};

	/* A packet that is shorter than its headers comes out as far too long. */
	if (unlikely(next.length - 1 >= 1u << qp->mtu_shift || like->length % 4) ||
	    !is_in_good_order(qp) || !is_from_peer(qp, like, bth0))
		return 0;
	count = sends ? take_sends(qp, &next, header, count, bth0 & RVT_BTH0_SOLICITED)
		      : take_writes(qp, &next, header, count);
	qp->responder.psn += count;
	qp->responder.msn += count;
	rvt_count_received(qp, count, (uint64_t)count * next.length);
	if (count)
		rvt_owe_ack(qp, next.last_words & RVT_BTH2_ACK_REQUEST);
	return count;
}

/* Returns how many packets it took, which may be none. */
static __rte_always_inline unsigned int take(struct rvt_engine *engine,
					     const struct rvt_rx_packet *like,
					     const uint8_t *const header[], unsigned int count)
{
	const uint8_t *cursor = header[0];
	struct rvt_qp *qp;
	uint64_t words;

	if (unlikely(like->length < RVT_BTH_SIZE))
		return 0;
	words = rvt_take64(&cursor);
	if (words >> 56 != RVT_SEND_ONLY && words >> 56 != RVT_WRITE_ONLY)
		return 0;
	qp = rvt_find_qp(engine->device, words & RVT_QPN_MASK);
	return likely(qp && qp->engine == engine) ? take_run(qp, like, header, count, words) : 0;
}

bool rvt_receive_packet(struct rvt_engine *engine, const struct rvt_rx_packet *packet)
{
	return (likely(!packet->payload) && take(engine, packet, &packet->header, 1)) ||
	       rvt_receive_any(engine, packet);
}

unsigned int rvt_receive_run(struct rvt_engine *engine, struct rvt_rx_packet *like,
			     const uint8_t *const header[], unsigned int count)
{
	unsigned int done = 0, taken = 1;

	for (; done < count && taken; done += taken) {
		like->header = header[done];
		taken = take(engine, like, header + done, count - done);
		if (unlikely(!taken))
			taken = rvt_receive_any(engine, like);
	}
	return done;
}
