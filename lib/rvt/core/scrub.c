/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/scrub.h"

/* A ring this short is searched at once. */
#define SHORT_RING 64

/* The table gets one slot for this many waiting entries, and is filled to at most a half. */
#define ENTRIES_PER_SLOT 4

struct rvt_tombstone {
	uint32_t key;  /* the QP's number plus one; 0 in a free slot */
	uint32_t head; /* it covers the entries before this */
};

/* The slot that has the QP, or else the free one where it would go. */
static struct rvt_tombstone *slot_of(const struct rvt_tombstones *table, uint32_t qpn)
{
	uint32_t index = qpn * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	while (table->slot[index & table->mask].key &&
	       table->slot[index & table->mask].key != qpn + 1)
		index++;
	return &table->slot[index & table->mask];
}

static bool is_scrubbed(const struct rvt_tombstones *table, const struct ibv_wc *wc, uint32_t at)
{
	const struct rvt_tombstone *tombstone = table->count ? slot_of(table, wc->qp_num) : NULL;

	return tombstone && tombstone->key && rvt_before(at, tombstone->head);
}

/* The memory stays until the table is next needed, because an engine may be the caller. */
static void forget_tombstones(struct rvt_cq *cq, struct rvt_tombstones *table)
{
	cq->rings_with_tombstones -= !!table->count;
	table->count = 0;
}

/* Closes the gaps towards the head, which the consumer may do while the engine adds behind it. */
static void compact(struct rvt_cq *cq, unsigned int index, const struct rvt_qp *also)
{
	struct rvt_cq_ring *ring = &cq->ring[index];
	uint32_t head = rvt_acquire(&ring->head), kept = head;

	for (uint32_t tail = rvt_load(&ring->tail); head != tail;) {
		const struct ibv_wc *wc = rvt_cq_entry(cq, index, --head);

		if ((also && wc->qp_num == also->qpn) || is_scrubbed(&ring->tombstones, wc, head))
			continue;
		*rvt_cq_entry(cq, index, --kept) = *wc;
		if (cq->clocks)
			*rvt_cq_timestamp(cq, index, kept) = *rvt_cq_timestamp(cq, index, head);
	}
	rvt_release(&ring->tail, kept);
	forget_tombstones(cq, &ring->tombstones);
}

void rvt_cq_purge(struct rvt_cq *cq, unsigned int index)
{
	if (cq->ring[index].tombstones.count)
		compact(cq, index, NULL);
}

static bool make_room(struct rvt_tombstones *table, uint32_t waiting)
{
	if (table->count)
		return table->count <= table->mask / 2;
	free(table->slot);
	table->mask = rte_align32pow2(waiting / ENTRIES_PER_SLOT) - 1;
	table->slot = calloc(table->mask + 1, sizeof(*table->slot));
	return table->slot;
}

void rvt_cq_scrub(struct rvt_cq *cq, const struct rvt_qp *qp)
{
	struct rvt_cq_ring *ring = &cq->ring[qp->engine->index];
	struct rvt_tombstones *table = &ring->tombstones;
	uint32_t head = rvt_acquire(&ring->head), waiting = head - rvt_load(&ring->tail);

	if (waiting <= SHORT_RING || !make_room(table, waiting)) {
		compact(cq, qp->engine->index, qp);
		return;
	}
	*slot_of(table, qp->qpn) = (struct rvt_tombstone){qp->qpn + 1, head};
	table->head = head;
	cq->rings_with_tombstones += !table->count++;
}

int rvt_cq_take_unscrubbed(struct rvt_cq *cq, unsigned int index, int room, struct ibv_wc *wc)
{
	struct rvt_cq_ring *ring = &cq->ring[index];
	uint32_t head = ring->head, tail = rvt_load(&ring->tail);
	int count = 0;

	for (; tail != head && count < room; tail++) {
		if (is_scrubbed(&ring->tombstones, rvt_cq_entry(cq, index, tail), tail))
			continue;
		if (cq->clocks && wc == &cq->current)
			cq->current_time = *rvt_cq_timestamp(cq, index, tail);
		wc[count++] = *rvt_cq_entry(cq, index, tail);
	}
	rvt_release(&ring->tail, tail);
	if (!rvt_before(tail, ring->tombstones.head))
		forget_tombstones(cq, &ring->tombstones);
	return count;
}

void rvt_cq_free_tombstones(struct rvt_cq *cq)
{
	for (unsigned int i = 0; i < cq->device->engine_count; i++)
		free(cq->ring[i].tombstones.slot);
}
