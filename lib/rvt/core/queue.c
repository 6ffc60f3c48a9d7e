/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/queue.h"

static size_t ring_size(const struct rvt_queue *queue)
{
	return ((size_t)queue->mask + 1) * queue->stride;
}

int rvt_queue_init(struct rvt_queue *queue, struct rvt_device *device, uint32_t capacity,
		   size_t entry_size)
{
	queue->capacity = capacity;
	queue->mask = rte_align32pow2(RTE_MAX(capacity, 1u)) - 1;
	queue->stride = RTE_ALIGN_CEIL(entry_size, 32);
	queue->posted = queue->completed = RVT_FIRST_CURSOR;
	queue->posted_seen = queue->completed_seen = RVT_FIRST_CURSOR;
	queue->lock.mode = device->state->lock_mode;
	queue->ring = rvt_pool_alloc(&device->state->pool, ring_size(queue));
	return queue->ring ? 0 : rvt_fail(ENOMEM, "out of memory for %u requests", capacity);
}

int rvt_recv_queue_init(struct rvt_queue *queue, struct rvt_device *device, uint32_t capacity,
			uint32_t max_sge)
{
	queue->max_sge = max_sge;
	return rvt_queue_init(queue, device, capacity,
			      sizeof(struct rvt_recv_wqe) + max_sge * sizeof(struct ibv_sge));
}

void rvt_queue_destroy(struct rvt_queue *queue, struct rvt_device *device)
{
	rvt_pool_free(&device->state->pool, queue->ring, ring_size(queue));
	queue->ring = NULL;
}

int rvt_check_recv(const struct rvt_queue *queue, const struct ibv_recv_wr *wr)
{
	if (unlikely((uint32_t)wr->num_sge > queue->max_sge))
		return rvt_fail(EINVAL, "a receive's num_sge is %d, but the queue was made for %u",
				wr->num_sge, queue->max_sge);
	if (unlikely(wr->num_sge && !wr->sg_list))
		return rvt_fail(EINVAL, "a receive's sg_list is NULL");
	return 0;
}

int rvt_queue_add_recvs(struct rvt_queue *queue, uint32_t *end, struct ibv_recv_wr *wr,
			struct ibv_recv_wr **bad_wr)
{
	for (uint32_t index = *end; wr; wr = wr->next, *end = ++index) {
		struct rvt_recv_wqe *wqe = rvt_queue_entry(queue, index);
		int err = rvt_check_recv(queue, wr);

		if (likely(!err) && unlikely(!rvt_queue_has_room(queue, index)))
			err = rvt_refuse(ENOMEM, "the receive queue is full: it holds %u",
					 queue->capacity);
		if (unlikely(err)) {
			*bad_wr = wr;
			return err;
		}
		wqe->wr_id = wr->wr_id;
		wqe->num_sge = wr->num_sge;
		wqe->length = RTE_MIN(rvt_copy_sges(wqe->sge, wr->sg_list, wr->num_sge),
				      (uint64_t)RVT_MAX_MESSAGE);
	}
	return 0;
}
