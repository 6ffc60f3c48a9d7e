/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flush lists. A failed queue is signalled to its CQ, whose consumer moves it to a list of its own
 * and drains it. A drained queue leaves the list, so it costs later polls nothing.
 */
#include "core/qp.h"
#include "core/trace/trace.h"

static bool is_send_queue(const struct rvt_queue *queue)
{
	return queue == &queue->qp->sq;
}

static struct rvt_flush_list *list_of(const struct rvt_queue *queue)
{
	return is_send_queue(queue) ? &queue->cq->send_flushes : &queue->cq->recv_flushes;
}

/* A post stores posted and then reads flushing, so one of us sees the other. */
bool rvt_flush_begin(struct rvt_queue *queue)
{
	if (atomic_exchange(&queue->flushing, true))
		return false;
	rvt_biased_fence_owner(&queue->lock);
	return true;
}

void rvt_flush_queue(struct rvt_queue *queue)
{
	rvt_flush_begin(queue);
	if (queue->posted == queue->completed)
		return;
	rvt_signal_raise(&queue->cq->failed, &queue->flush_signal);
	if (queue->cq->ibv.channel)
		rvt_cq_notify(queue->cq, true);
}

void rvt_flush_collect(struct rvt_cq *cq)
{
	struct rvt_signal *chain = rvt_signal_take(&cq->failed);

	while (chain) {
		struct rvt_signal *signal = rvt_signal_next(&chain);
		struct rvt_queue *queue = container_of(signal, struct rvt_queue, flush_signal);

		if (!queue->on_flush_list && queue->flushing) {
			queue->on_flush_list = true;
			TAILQ_INSERT_TAIL(list_of(queue), queue, flush_link);
		}
	}
}

static void unlist(struct rvt_queue *queue)
{
	if (queue->on_flush_list)
		TAILQ_REMOVE(list_of(queue), queue, flush_link);
	queue->on_flush_list = false;
}

void rvt_flush_cancel(struct rvt_queue *queue)
{
	queue->flushing = false;
	rvt_flush_collect(queue->cq);
	unlist(queue);
}

bool rvt_flush_one(struct rvt_queue *queue, struct ibv_wc *wc)
{
	uint32_t index = rvt_load(&queue->completed);
	const struct rvt_qp *qp = queue->qp;

	if (index == queue->posted)
		return false;
	*wc = (struct ibv_wc){
		.status = IBV_WC_WR_FLUSH_ERR, .opcode = IBV_WC_RECV, .qp_num = qp->qpn};
	if (is_send_queue(queue)) {
		const struct rvt_send_wqe *wqe = rvt_send_slot(qp, index);

		wc->wr_id = wqe->wr_id;
		wc->opcode = qp->device->driver->operations[wqe->opcode].wc_opcode;
	} else {
		wc->wr_id = ((const struct rvt_recv_wqe *)rvt_queue_entry(queue, index))->wr_id;
	}
	RVT_TRACE(flush, queue, wc->wr_id);
	rvt_release(&queue->completed, index + 1);
	return true;
}

static int drain_list(struct rvt_flush_list *list, int room, struct ibv_wc *wc)
{
	int count = 0;

	while (count < room && !TAILQ_EMPTY(list))
		if (rvt_flush_one(TAILQ_FIRST(list), &wc[count]))
			count++;
		else
			unlist(TAILQ_FIRST(list));
	return count;
}

int rvt_flush_drain(struct rvt_cq *cq, int room, struct ibv_wc *wc)
{
	int count = drain_list(&cq->send_flushes, room, wc);

	return count + drain_list(&cq->recv_flushes, room - count, wc + count);
}
