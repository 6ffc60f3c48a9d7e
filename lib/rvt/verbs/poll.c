/* SPDX-License-Identifier: BSD-3-Clause */
/* The consumer's side of a CQ. */
#include "core/scrub.h"
#include "engine/background.h"
#include "engine/progress.h"

/* A poll that finds completions waiting does not run the engines, except for one in this many. */
#define POLLS_PER_PROGRESS 16

static inline int drain_ring(struct rvt_cq *cq, unsigned int index, int room, struct ibv_wc *wc)
{
	struct rvt_cq_ring *ring = &cq->ring[index];
	uint32_t tail = rvt_load(&ring->tail);
	uint32_t count = RTE_MIN(atomic_load(&ring->head) - tail, (uint32_t)room);

	if (!count)
		return 0;
	if (count == 1) {
		*wc = *rvt_cq_entry(cq, index, tail);
	} else {
		uint32_t first = rvt_cq_contiguous(cq, tail, count);

		memcpy(mempcpy(wc, rvt_cq_entry(cq, index, tail), first * sizeof(*wc)),
		       rvt_cq_entry(cq, index, 0), (count - first) * sizeof(*wc));
	}
	rvt_release(&ring->tail, tail + count);
	return (int)count;
}

static inline int drain_any_ring(struct rvt_cq *cq, unsigned int index, int room, struct ibv_wc *wc)
{
	return unlikely(cq->ring[index].tombstones.count || cq->clocks)
		       ? rvt_cq_take_unscrubbed(cq, index, room, wc)
		       : drain_ring(cq, index, room, wc);
}

static inline int drain_rings(struct rvt_cq *cq, int room, struct ibv_wc *wc)
{
	unsigned int rings = cq->device->engine_count;
	int count = 0;

	if (likely(rings == 1))
		return drain_any_ring(cq, 0, room, wc);
	cq->first_ring = (cq->first_ring + 1) % rings;
	for (unsigned int i = 0; i < rings; i++)
		count += drain_any_ring(cq, (cq->first_ring + i) % rings, room - count, wc + count);
	return count;
}

static __rte_noinline int take_any(struct rvt_cq *cq, int room, struct ibv_wc *wc)
{
	bool card_empty = true;
	int count = 0, taken;
	bool scrubbed;

	/* Before the rings are read, so that they hold all that a queue completed before it failed.
	 */
	if (unlikely(rvt_signal_pending(&cq->failed)))
		rvt_flush_collect(cq);
	do {
		if (cq->poll_card)
			card_empty = cq->poll_card(cq);
		scrubbed = cq->rings_with_tombstones;
		taken = drain_rings(cq, room - count, wc + count);
		count += taken;
		/* The card may have more than fitted. Ask again only if the rings now have more
		 * room. */
	} while (unlikely(!card_empty) && (taken || scrubbed) && count < room);
	if (unlikely(rvt_cq_has_flushes(cq)) && card_empty && count < room)
		count += rvt_flush_drain(cq, room - count, wc + count);
	return count;
}

static inline int take(struct rvt_cq *cq, int room, struct ibv_wc *wc)
{
	const struct rvt_device *device = cq->device;
	int count;

	rvt_biased_lock(&cq->lock);
	if (likely(device->engine_count == 1 && !cq->poll_card && !cq->clocks &&
		   !rvt_signal_pending(&cq->failed) && !rvt_cq_has_flushes(cq) &&
		   !cq->rings_with_tombstones))
		count = drain_ring(cq, 0, room, wc);
	else
		count = take_any(cq, room, wc);
	rvt_biased_unlock(&cq->lock);
	return count;
}

/* Only a hint, as it is read without the lock. */
static inline bool looks_empty(struct rvt_cq *cq)
{
	for (unsigned int i = 0; i < cq->device->engine_count; i++)
		if (rvt_load(&cq->ring[i].head) != rvt_load(&cq->ring[i].tail))
			return false;
	return true;
}

int rvt_poll_cq(struct ibv_cq *completion_queue, int num_entries, struct ibv_wc *wc)
{
	struct rvt_cq *cq = rvt_cq_of(completion_queue);
	int count;

	RVT_REQUIRE_OR(-EINVAL, cq);
	if (unlikely(num_entries <= 0))
		return num_entries ? -rvt_fail(EINVAL, "num_entries is %d", num_entries) : 0;
	RVT_REQUIRE_OR(-EINVAL, wc);
	if (cq->device->settings.progress != RVT_PROGRESS_LCORE) {
		uint8_t skipped = looks_empty(cq) ? 0 : rvt_load(&cq->polls_without_progress) + 1;

		rvt_store(&cq->polls_without_progress, skipped % POLLS_PER_PROGRESS);
		if (skipped % POLLS_PER_PROGRESS == 0)
			rvt_progress_device(cq->device);
	}
	count = take(cq, num_entries, wc);
	if (unlikely(!count && rvt_load(&cq->overrun)))
		return -rvt_refuse(EOVERFLOW, "the cq overran, and completions were lost");
	if (count == 1 && wc->opcode == IBV_WC_RDMA_WRITE &&
	    cq->device->settings.progress == RVT_PROGRESS_AUTO)
		rvt_background_await_reply(cq->device, wc->qp_num);
	return count;
}
