/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Completion queues. Each engine has a ring of its own. Flush completions never enter a ring: the
 * consumer makes them from the failed queues on its flush lists, so they cannot overrun the CQ.
 */
#ifndef RVT_CORE_CQ_H
#define RVT_CORE_CQ_H

#include "core/queue.h"
#include "rvt_offload.h"

enum rvt_cq_arming {
	RVT_CQ_UNARMED,
	RVT_CQ_ARMED_SOLICITED,
	RVT_CQ_ARMED
};

/** See scrub.h. */
struct rvt_tombstones {
	struct rvt_tombstone *slot;
	uint32_t mask, count;
	uint32_t head; /* of the newest */
};

struct rvt_cq_ring {
	/* Written by the engine. */
	RVT_CACHE_ALIGNED _Atomic uint32_t head;
	uint32_t tail_seen;

	/* Written by the consumer. */
	RVT_CACHE_ALIGNED _Atomic uint32_t tail;
	struct rvt_tombstones tombstones;
};

/** When a completion was made, in nanoseconds. A clock that the CQ did not ask for reads 0. */
struct rvt_timestamp {
	uint64_t device, wall;
};

struct rvt_channel {
	struct ibv_comp_channel ibv;
	struct rvt_object object;
	struct rvt_event_queue events;
};

TAILQ_HEAD(rvt_flush_list, rvt_queue);

struct rvt_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct rvt_object object;
	struct rvt_event_source events, channel_events;
	struct rvt_poller *poller; /* under the mutex */
	void *priv;

	/* Changed only by a resize, which holds all tokens and the lock. */
	struct rvt_device *device;
	bool (*poll_card)(struct rvt_cq *cq); /* an offload driver's poll_cq(), or NULL */
	struct ibv_wc *entries;		      /* size of them for each ring */
	uint32_t size;
	uint16_t clocks; /* the timestamps among its wc_flags. See rvt_cq_timestamp(). */
	bool plain;	 /* it has no channel and no timestamps */

	/* Seldom written, by anyone. */
	atomic_bool overrun;
	atomic_uint arming;
	struct rvt_signal_list failed; /* queues on their way to the flush lists */

	/* The consumer's, under the lock. */
	RVT_CACHE_ALIGNED struct rvt_biased_lock lock;
	unsigned int first_ring;
	_Atomic uint8_t polls_without_progress;
	uint8_t rings_with_tombstones;
	struct rvt_flush_list send_flushes, recv_flushes;

	/* Held from ibv_start_poll() to ibv_end_poll(). */
	struct rvt_biased_lock current_lock;
	struct ibv_wc current;
	struct rvt_timestamp current_time;

	struct rvt_cq_ring ring[];
};

static inline struct rvt_channel *rvt_channel_of(const struct ibv_comp_channel *channel)
{
	return (struct rvt_channel *)channel;
}

static inline struct rvt_event_queue *rvt_cq_channel_events(const struct rvt_cq *cq)
{
	return &rvt_channel_of(cq->ibv.channel)->events;
}

static inline bool rvt_cq_has_flushes(const struct rvt_cq *cq)
{
	return !TAILQ_EMPTY(&cq->send_flushes) || !TAILQ_EMPTY(&cq->recv_flushes);
}

static inline struct ibv_wc *rvt_cq_entry(const struct rvt_cq *cq, unsigned int ring,
					  uint32_t index)
{
	return &cq->entries[(size_t)ring * cq->size + (index & (cq->size - 1))];
}

/** With timestamps, an array of them follows the entries. */
static inline struct rvt_timestamp *rvt_cq_timestamp(const struct rvt_cq *cq, unsigned int ring,
						     uint32_t index)
{
	struct rvt_timestamp *times =
		(struct rvt_timestamp *)&cq->entries[(size_t)cq->device->engine_count * cq->size];

	return &times[rvt_cq_entry(cq, ring, index) - cq->entries];
}

/** The clock of completion timestamps, in nanoseconds. */
uint64_t rvt_device_clock(struct rvt_device *device);

/** Reads the clocks that the CQ asked for. */
struct rvt_timestamp rvt_cq_now(const struct rvt_cq *cq);

/** Gives the time to @p count entries, from the head of a ring on. */
void rvt_cq_stamp(struct rvt_cq *cq, unsigned int ring, uint32_t count);

/** How many of @p count entries from @p index on lie before the end of the ring's array. */
static inline uint32_t rvt_cq_contiguous(const struct rvt_cq *cq, uint32_t index, uint32_t count)
{
	return count == 1 ? 1 : RTE_MIN(count, cq->size - (index & (cq->size - 1)));
}

/** How many more completions the ring of engine @p index can take. */
static inline uint32_t rvt_cq_room(struct rvt_cq *cq, unsigned int index)
{
	struct rvt_cq_ring *ring = &cq->ring[index];

	ring->tail_seen = rvt_acquire(&ring->tail);
	return cq->size - (rvt_load(&ring->head) - ring->tail_seen);
}

/** A CQ that is armed for every completion stays so. */
void rvt_cq_arm(struct rvt_cq *cq, bool solicited_only);

/** Makes later posts flush. Returns false if they did so already. rvt_flush_queue() must follow. */
bool rvt_flush_begin(struct rvt_queue *queue);

/** Gives a failed queue to its CQ's consumer, or tells it of new requests there. Any thread. */
void rvt_flush_queue(struct rvt_queue *queue);

/**
 * Publishes the entries before @p end of a queue that no engine watches, under its lock. Returns
 * false if the queue has failed, and they will be flushed.
 */
static inline bool rvt_queue_publish(struct rvt_queue *queue, uint32_t end)
{
	if (likely(rvt_biased_held_as_owner(&queue->lock)))
		rvt_release(&queue->posted, end);
	else
		queue->posted = end;
	rvt_compiler_fence();
	if (likely(!queue->flushing))
		return true;
	rvt_flush_queue(queue);
	return false;
}

/** Moves newly failed queues to the flush lists, under the lock. */
void rvt_flush_collect(struct rvt_cq *cq);

/** Makes up to @p room flush completions, under the lock and once the rings are empty. */
int rvt_flush_drain(struct rvt_cq *cq, int room, struct ibv_wc *wc);

/** Flushes the oldest request of a queue, under the lock. Returns false if there is none. */
bool rvt_flush_one(struct rvt_queue *queue, struct ibv_wc *wc);

/** Takes a queue back from the consumer, under the lock. */
void rvt_flush_cancel(struct rvt_queue *queue);

#endif
