/* SPDX-License-Identifier: BSD-3-Clause */
/* What each state allows, and the way into the error state. */
#include "rvt_driver.h"
#include "transport/transport.h"

#include <stdarg.h>
#include <stdio.h>

#define RECEIVES (RVT_POST_RECV_OK | RVT_PROCESS_RECV_OK)
#define SENDS (RVT_POST_SEND_OK | RVT_PROCESS_SEND_OK)

/** Bounds what a QP sends as it goes, since other QPs wait meanwhile. */
#define LAST_TURNS 64

const uint8_t rvt_state_flags[IBV_QPS_UNKNOWN] = {
	[IBV_QPS_INIT] = RVT_POST_RECV_OK,
	[IBV_QPS_RTR] = RECEIVES,
	[IBV_QPS_RTS] = RECEIVES | SENDS | RVT_START_SEND_OK,
	[IBV_QPS_SQD] = RECEIVES | SENDS,
	[IBV_QPS_SQE] = RECEIVES | RVT_POST_SEND_OK | RVT_FLUSH_SEND,
	[IBV_QPS_ERR] = RVT_POST_RECV_OK | RVT_POST_SEND_OK | RVT_FLUSH_SEND,
};

void rvt_qp_set_state(struct rvt_qp *qp, enum ibv_qp_state state)
{
	RVT_TRACE(state, qp, state);
	qp->state = state;
	rvt_store(&qp->stats->state, state);
	if (state != IBV_QPS_SQD)
		qp->draining = false;
}

void rvt_error_qp(struct rvt_qp *qp)
{
	rvt_qp_set_state(qp, IBV_QPS_ERR);
	if (atomic_exchange(&qp->rq.flushing, true))
		return;
	if (rvt_is_offload(qp->device)) {
		rvt_flush_queue(&qp->sq);
	} else {
		rvt_stop_rc_timers(qp);
		rvt_opfn_clear(qp);
		rvt_settle_sends(qp);
	}
	rvt_flush_queue(&qp->rq);
	if (qp->ibv.srq)
		rvt_qp_event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void rvt_log_qp_failure(const struct rvt_qp *qp, const char *format, ...)
{
	char why[256];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	rvt_log(RVT_LOG_WARNING, "%s QP %#x failed: %s", qp->device->ibv.name, qp->qpn, why);
	/* An offload driver calls this without the token. */
	atomic_fetch_add(&qp->engine->stats->counter[RVT_QP_ERRORS], 1);
}

void rvt_rc_error(struct rvt_qp *qp, enum ibv_event_type event, const char *why)
{
	if (qp->state == IBV_QPS_ERR)
		return;
	rvt_log_qp_failure(qp, "%s", why);
	rvt_qp_set_state(qp, IBV_QPS_ERR);
	rvt_qp_event(qp, event);
	rvt_error_qp(qp);
}

void rvt_comm_est(struct ibv_qp *queue_pair)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);

	RVT_REQUIRE_OR(, qp);
	rvt_engine_hold(qp->engine);
	if (qp->state == IBV_QPS_RTR)
		rvt_note_established(qp);
	rvt_engine_release(qp->engine);
}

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
