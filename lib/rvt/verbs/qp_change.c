/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/qp_change.h"

#include "core/scrub.h"
#include "core/xrc.h"
#include "engine/engine.h"
#include "transport/transport.h"

void rvt_enter_state(struct rvt_qp *qp, enum ibv_qp_state from, enum ibv_qp_state to, bool draining)
{
	qp->ibv.state = to;
	if (to == IBV_QPS_RESET) {
		rvt_reset_qp(qp);
	} else if (to == IBV_QPS_ERR) {
		rvt_error_qp(qp);
	} else if (to != from) {
		rvt_qp_set_state(qp, to);
		/* An offload driver, which needs no token, may just have failed it. */
		if (qp->rq.flushing)
			rvt_qp_set_state(qp, IBV_QPS_ERR);
		qp->draining = to == IBV_QPS_SQD && draining;
		if (to == IBV_QPS_SQD && !draining && qp->attr.en_sqd_async_notify)
			rvt_qp_event(qp, IBV_EVENT_SQ_DRAINED);
	}
}

static void empty_queue(struct rvt_qp *qp, struct rvt_queue *queue)
{
	rvt_biased_lock(&queue->lock);
	rvt_biased_lock(&queue->cq->lock);
	rvt_flush_cancel(queue);
	rvt_cq_scrub(queue->cq, qp);
	queue->completed = queue->completed_seen = queue->posted_seen = queue->posted;
	rvt_biased_unlock(&queue->cq->lock);
	rvt_biased_unlock(&queue->lock);
}

static void unbind_windows(struct rvt_qp *qp)
{
	while (qp->bound_windows) {
		struct rvt_key *entry = &qp->device->state->keys.entry[qp->bound_windows];

		rvt_lock(&entry->lock);
		rvt_unbind_window(qp->device, entry);
		rvt_unlock(&entry->lock);
	}
}

void rvt_reset_qp(struct rvt_qp *qp)
{
	rvt_qp_set_state(qp, IBV_QPS_RESET);
	/* The completions of an XRC receive QP are those of SRQs, which outlast it. */
	if (!rvt_xrc_target_of(qp)) {
		empty_queue(qp, &qp->sq);
		empty_queue(qp, &qp->rq);
	}
	unbind_windows(qp);
	rvt_transport_reset(qp);
	rvt_engine_forget(qp->engine, qp); /* last, since any step above may schedule the QP */
	qp->attr = (struct ibv_qp_attr){.cap = qp->attr.cap};
}
