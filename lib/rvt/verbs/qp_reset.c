/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/qp_reset.h"

#include "core/driver.h"
#include "core/scrub.h"
#include "engine/engine.h"
#include "transport/transport.h"

/** Bounds what a QP sends as it goes, since other QPs wait meanwhile. */
#define LAST_TURNS 64

static void empty_queue(struct rvt_qp *qp, struct rvt_queue *queue)
{
	rvt_lock(&queue->lock);
	rvt_lock(&queue->cq->lock);
	rvt_flush_cancel(queue);
	rvt_cq_scrub(queue->cq, qp);
	queue->completed = queue->completed_seen = queue->posted_seen = queue->posted;
	rvt_unlock(&queue->cq->lock);
	rvt_unlock(&queue->lock);
}

/*
 * A card sends within microseconds of a post, so programs such as mckey post unsignalled datagrams
 * and destroy the QP at once. Here the thread that had the token may not have come to them yet.
 */
static void send_what_was_posted(struct rvt_qp *qp)
{
	if (qp->type == IBV_QPT_RC || rvt_is_offload(qp->device))
		return;
	for (int turns = 0; turns < LAST_TURNS && rvt_qp_may(qp, RVT_START_SEND_OK) &&
			    rvt_queue_has_entry(&qp->sq, qp->requester.next);
	     turns++) {
		rvt_transport_send_requests(qp);
		rvt_engine_flush(qp->engine);
	}
}

static void collect(struct rvt_cq *cq)
{
	rvt_lock(&cq->lock);
	cq->device->driver->offload.poll_cq(cq);
	rvt_unlock(&cq->lock);
}

void rvt_collect_from_card(struct rvt_qp *qp)
{
	if (!rvt_is_offload(qp->device))
		return;
	collect(qp->sq.cq);
	collect(qp->rq.cq);
}

void rvt_reset_qp(struct rvt_qp *qp)
{
	send_what_was_posted(qp);
	rvt_transport_send_last_ack(qp);
	if (qp->held)
		rvt_engine_drain(qp->engine);
	rvt_qp_set_state(qp, IBV_QPS_RESET);
	empty_queue(qp, &qp->sq);
	empty_queue(qp, &qp->rq);
	rvt_engine_forget(qp->engine, qp);
	rvt_unbind_windows(qp);
	rvt_transport_reset(qp);
	qp->attr = (struct ibv_qp_attr){.cap = qp->attr.cap};
}
