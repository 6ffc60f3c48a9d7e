/* SPDX-License-Identifier: BSD-3-Clause */
/* BAR2: 64-bit doorbells. */
#include "models/bnxt/roce.h"

/* Bits 24 to 26 and 58 are Thor 2's. rdma-core always sets them, and Thor ignores them. */
#define EPOCH (1u << 24)
#define VALID (1ull << 58)
#define INDEX_MASK 0xffffff
#define RESERVED_BITS 0x08f00000f8000000ull

enum type {
	SQ,
	RQ,
	SRQ,
	SRQ_ARM,
	CQ,
	CQ_ARM_SOLICITED,
	CQ_ARM,
	CQ_ENABLE,
	SRQ_ENABLE,
	CUTOFF_ACK,
	NQ,
	NQ_ARM,
	NQ_MASK = 14,
	TYPES = 16
};

struct doorbell {
	uint64_t offset;
	uint32_t index; /* with its epoch */
	uint32_t id, toggle;
	enum path path;
	enum type type;
};

/* The epoch flips whenever the index goes back, even into the new ring of a CQ. */
static void check_epoch(struct thor *card, struct queue *queue, uint32_t index)
{
	bool went_back = (index & INDEX_MASK) < (queue->last_doorbell & INDEX_MASK);

	if (card->is_thor_2 && went_back != !!((index ^ queue->last_doorbell) & EPOCH))
		rvt_thor_refuse(card, "%#x has the wrong epoch after %#x", index,
				queue->last_doorbell);
	queue->last_doorbell = index;
}

static bool distance_to(struct thor *card, struct queue *queue, uint64_t cursor, uint32_t index,
			uint32_t *distance)
{
	check_epoch(card, queue, index);
	index &= INDEX_MASK;
	*distance = (index + queue->size - cursor % queue->size) % queue->size;
	if (index >= queue->size)
		rvt_thor_refuse(card, "index %u is outside a ring of %u", index, queue->size);
	return index < queue->size;
}

/* @p gap entries must stay free. */
static bool move_producer(struct thor *card, struct queue *queue, uint32_t index, uint32_t gap)
{
	uint32_t count;

	if (!distance_to(card, queue, queue->produced, index, &count))
		return false;
	if (!has_room(queue, count + gap - 1)) {
		rvt_thor_refuse(card, "index %u moves back, or leaves fewer than %u entries free",
				index, gap);
		return false;
	}
	queue->produced += count;
	return count;
}

static void move_consumer(struct thor *card, struct queue *queue, uint32_t index)
{
	uint32_t count;

	if (!distance_to(card, queue, queue->consumed, index, &count))
		return;
	if (count > queue->produced - queue->consumed)
		rvt_thor_refuse(card, "index %u consumes entries that were never written", index);
	else
		queue->consumed += count;
}

static void ring_l2_page(struct thor *card, const struct doorbell *bell)
{
	static const struct {
		bool belongs;
		enum ring_type ring;
	} l2_types[TYPES] = {
		[SQ] = {true, RING_TX},		[SRQ] = {true, RING_RX},
		[CQ] = {true, RING_COMPLETION}, [CQ_ARM] = {true, RING_COMPLETION},
		[NQ] = {true, RING_NQ},		[NQ_ARM] = {true, RING_NQ},
		[NQ_MASK] = {true, RING_NQ},
	};
	enum ring_type type = l2_types[bell->type].ring;
	bool is_nq = type == RING_NQ, is_cq = type == RING_COMPLETION;
	struct ring *ring;

	if (!l2_types[bell->type].belongs || (bell->type == NQ_MASK && !card->is_thor_2)) {
		rvt_thor_refuse(card, "type %u does not belong on the L2 page", bell->type);
		return;
	}
	ring = rvt_thor_find(card, RINGS, bell->id);
	/* Linux frees its completion rings and NQs while NAPI may still be reporting on them. */
	if (!ring && (is_nq || is_cq) && bell->path == PATH_L2 && bell->id < RING_IDS &&
	    card->fn.freed_rings[bell->id])
		return;
	if (!ring || ring->type != type) {
		rvt_thor_refuse(card, "there is no ring %#x for type %u on path %u", bell->id,
				bell->type, bell->path);
	} else if (is_nq ? ring->paths && !(ring->paths & 1 << bell->path)
			 : bell->path != PATH_L2) {
		rvt_thor_refuse(card, "ring %#x is not on path %u", bell->id, bell->path);
	} else if (is_nq || is_cq) {
		move_consumer(card, &ring->queue, bell->index);
		if (is_nq || bell->type == CQ_ARM)
			ring->armed = bell->type == NQ_ARM || bell->type == CQ_ARM;
		rvt_thor_signal(card, ring);
	} else if (move_producer(card, &ring->queue, bell->index, 1) && type == RING_TX) {
		card->fn.tx_due = true;
		if (!dawdles(card))
			rvt_thor_l2_transmit(card);
	}
}

uint64_t rvt_thor_doorbell_page(const struct thor *card, uint32_t page)
{
	return card->doorbell_base + ((uint64_t)page << card->fn.rcfw.doorbell_shift);
}

bool rvt_thor_check_doorbell_page(struct thor *card, uint32_t page)
{
	if (rvt_thor_doorbell_page(card, page) < DOORBELL_BAR_SIZE)
		return true;
	rvt_thor_refuse(card, "doorbell page %u is outside BAR2", page);
	return false;
}

static bool is_on_page(struct thor *card, const struct doorbell *bell, uint32_t page)
{
	uint64_t offset = rvt_thor_doorbell_page(card, page);

	if (bell->offset != offset)
		rvt_thor_refuse(card, "type %u for %#x belongs at BAR2+%#" PRIx64 ", not %#" PRIx64,
				bell->type, bell->id, offset, bell->offset);
	return bell->offset == offset;
}

/* Looks at the newest receive now, in case the doorbell came before it was written. */
static void post_receives(struct thor *card, struct queue *queue, uint32_t index, bool shared)
{
	struct wqe wqe;

	card->counts.receive_doorbells++;
	if (move_producer(card, queue, index, 1) && !dawdles(card))
		rvt_thor_fetch_receive(card, queue, queue->produced - 1, shared, &wqe);
}

static void post_sends(struct thor *card, struct qp *qp, uint32_t index)
{
	uint64_t first = qp->slots.produced;

	card->counts.send_doorbells++;
	/* A post can race with a failure, and Linux rings for sends that it only flushes. */
	if (qp->slots.size) {
		qp->slots.consumed = qp->sq.consumed == qp->sq.produced
					     ? qp->slots.produced
					     : qp->places[qp->sq.consumed % qp->sq.size].slot;
		if (move_producer(card, &qp->slots, index, 1) && qp->state != QP_ERROR)
			rvt_thor_divide_slots(card, qp, first);
	} else if (!move_producer(card, &qp->sq, index,
				  qp->state == QP_ERROR ? 1 : SEND_QUEUE_GAP)) {
		return;
	}
	if (qp->state == QP_ERROR)
		return;
	rvt_thor_wake(card, qp);
	if (!dawdles(card)) {
		rvt_thor_check_sends(card, qp);
		rvt_thor_run_qps(card);
	}
}

static void ring_qp(struct thor *card, const struct doorbell *bell)
{
	struct qp *qp = rvt_thor_find_qp(card, bell->id);

	if (!qp)
		rvt_thor_refuse(card, "there is no QP %#x", bell->id);
	else if (!is_on_page(card, bell, qp->page))
		return;
	else if (qp->state < (bell->type == SQ ? QP_RTS : QP_INIT))
		rvt_thor_refuse(card, "QP %#x takes no such work in state %u", bell->id, qp->state);
	else if (bell->type == SQ)
		post_sends(card, qp, bell->index);
	else if (qp->srq)
		rvt_thor_refuse(card, "QP %#x has no receive queue", bell->id);
	else if (qp->state == QP_ERROR) /* Linux rings for receives that it only flushes */
		move_producer(card, &qp->rq, bell->index, 1);
	else
		post_receives(card, &qp->rq, bell->index, false);
}

static void ring_srq(struct thor *card, const struct doorbell *bell)
{
	struct srq *srq = rvt_thor_need(card, SRQS, bell->id);
	bool privileged =
		bell->type == SRQ_ENABLE ||
		(bell->type == SRQ_ARM && bell->offset == rvt_thor_doorbell_page(card, 0));

	if (!srq || !is_on_page(card, bell, privileged ? 0 : srq->page))
		return;
	if (bell->type == SRQ) /* Linux 6.1 lets this index run free */
		post_receives(card, &srq->queue,
			      card->is_thor_2 ? bell->index
					      : (bell->index & INDEX_MASK) % srq->queue.size,
			      true);
	else if (bell->toggle != srq->toggle) /* a notification has overtaken it */
		return;
	else if (bell->type == SRQ_ARM)
		srq->limit = bell->index;
	else
		srq->may_notify = true;
}

static void end_resize(struct thor *card, struct cq *cq, const struct doorbell *bell)
{
	if (!cq->old.size)
		rvt_thor_refuse(card, "CQ %#x has no cut-off to acknowledge", cq->object.id);
	else if (bell->toggle != cq->resize_toggle)
		rvt_thor_refuse(card, "it does not repeat the toggle of the cut-off");
	rvt_thor_check_kept(card, &cq->old.pages);
	/* rdma-core flips the epoch for entries that it has read, even if it never reported any. */
	cq->queue.last_doorbell =
		cq->old.last_doorbell & INDEX_MASK ? cq->old.last_doorbell : bell->index & EPOCH;
	cq->old.size = 0;
}

static void ring_cq(struct thor *card, const struct doorbell *bell)
{
	/* A notification can outlive its CQ, and Linux answers it all the same. */
	struct cq *cq = bell->type == CQ_ENABLE ? rvt_thor_find(card, CQS, bell->id)
						: rvt_thor_need(card, CQS, bell->id);

	if (!cq || !is_on_page(card, bell, bell->type == CQ_ENABLE ? 0 : cq->page))
		return;
	if (bell->type == CUTOFF_ACK)
		end_resize(card, cq, bell);
	if (bell->type != CQ_ENABLE)
		move_consumer(card, cq->old.size ? &cq->old : &cq->queue, bell->index);
	if (bell->toggle != cq->toggle) /* if it arms, a notification has overtaken it */
		return;
	if (bell->type == CQ_ENABLE)
		cq->may_notify = true;
	else if (bell->type == CQ_ARM)
		cq->arming = ARMED;
	else if (bell->type == CQ_ARM_SOLICITED && cq->arming == DISARMED)
		cq->arming = ARMED_SOLICITED;
	rvt_thor_signal_cq(card, cq);
}

void rvt_thor_doorbell(struct thor *card, uint64_t offset, uint64_t value)
{
	static void (*const roce_types[])(struct thor *, const struct doorbell *) = {
		[SQ] = ring_qp,		[RQ] = ring_qp,	       [SRQ] = ring_srq,
		[SRQ_ARM] = ring_srq,	[CQ] = ring_cq,	       [CQ_ARM_SOLICITED] = ring_cq,
		[CQ_ARM] = ring_cq,	[CQ_ENABLE] = ring_cq, [SRQ_ENABLE] = ring_srq,
		[CUTOFF_ACK] = ring_cq,
	};
	const struct doorbell bell = {
		.offset = offset,
		.index = value & (INDEX_MASK | (card->is_thor_2 ? EPOCH : 0)),
		.toggle = card->is_thor_2 ? value >> 25 & 3 : 0,
		.id = value >> 32 & 0xfffff,
		.path = value >> 56 & 3,
		.type = value >> 60,
	};

	card->activity = "doorbell";
	card->counts.doorbells++;
	rvt_model_trace(card->model, "doorbell type %u path %u", bell.type, bell.path);
	if (card->firmware != RVT_THOR_ALIVE)
		return;
	rvt_thor_queue_doorbell(card);
	if (value & RESERVED_BITS)
		rvt_thor_refuse(card, "%#" PRIx64 " has reserved bits set", value);
	else if (card->is_thor_2 && !(value & VALID))
		rvt_thor_refuse(card, "%#" PRIx64 " lacks the valid bit", value);
	else if (offset == card->doorbell_base && (bell.path == PATH_L2 || bell.type >= NQ))
		ring_l2_page(card, &bell);
	else if (bell.path != PATH_ROCE || bell.type >= RTE_DIM(roce_types))
		rvt_thor_refuse(card, "type %u on path %u does not belong at BAR2+%#" PRIx64,
				bell.type, bell.path, offset);
	else
		roce_types[bell.type](card, &bell);
}
