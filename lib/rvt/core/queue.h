/* SPDX-License-Identifier: BSD-3-Clause */
/* Work queues: single-producer rings of requests, in the library's own format. */
#ifndef RVT_CORE_QUEUE_H
#define RVT_CORE_QUEUE_H

#include "core/device.h"
#include "wire/wqe.h"

struct rvt_queue {
	/* Fixed. */
	char *ring;
	uint32_t mask, stride;
	uint32_t capacity, max_sge;
	struct rvt_qp *qp;
	struct rvt_cq *cq;

	/* Set once the CQ's consumer owns completed, and flushes whatever is posted. */
	atomic_bool flushing;
	bool on_flush_list; /* this and the link are the consumer's */
	struct rvt_signal flush_signal;

	/* Written by the application, under the lock. */
	RVT_CACHE_ALIGNED _Atomic uint32_t posted;
	uint32_t completed_seen;
	struct rvt_biased_lock lock;

	/* Written by the engine, until it hands the queue to a flush list. */
	RVT_CACHE_ALIGNED _Atomic uint32_t completed;
	uint32_t posted_seen;
	TAILQ_ENTRY(rvt_queue) flush_link;
};

/** Under the device's mutex. Entries are @p entry_size bytes or more. */
int rvt_queue_init(struct rvt_queue *queue, struct rvt_device *device, uint32_t capacity,
		   size_t entry_size);
int rvt_recv_queue_init(struct rvt_queue *queue, struct rvt_device *device, uint32_t capacity,
			uint32_t max_sge);
void rvt_queue_destroy(struct rvt_queue *queue, struct rvt_device *device);

/** Copies a list of receives in from @p *end on, and moves that on. The producer publishes it. */
int rvt_queue_add_recvs(struct rvt_queue *queue, uint32_t *end, struct ibv_recv_wr *wr,
			struct ibv_recv_wr **bad_wr);
int rvt_check_recv(const struct rvt_queue *queue, const struct ibv_recv_wr *wr);

/** Returns their total length. */
static inline uint64_t rvt_copy_sges(struct ibv_sge *to, const struct ibv_sge *from, uint32_t count)
{
	uint64_t length = 0;

	for (uint32_t i = 0; i < count; i++) {
		to[i] = from[i];
		length += from[i].length;
	}
	return length;
}

static inline void *rvt_queue_entry(const struct rvt_queue *queue, uint32_t index)
{
	return queue->ring + (size_t)(index & queue->mask) * queue->stride;
}

/** For the producer: whether entry @p index is free. It rarely looks at the engine's line. */
static inline bool rvt_queue_has_room(struct rvt_queue *queue, uint32_t index)
{
	if (likely(index - queue->completed_seen < queue->capacity))
		return true;
	queue->completed_seen = rvt_acquire(&queue->completed);
	return index - queue->completed_seen < queue->capacity;
}

/** For the engine: whether entry @p index is posted. It rarely looks at the producer's line. */
static inline bool rvt_queue_has_entry(struct rvt_queue *queue, uint32_t index)
{
	if (likely(rvt_before(index, queue->posted_seen)))
		return true;
	queue->posted_seen = rvt_acquire(&queue->posted);
	return rvt_before(index, queue->posted_seen);
}

#endif
