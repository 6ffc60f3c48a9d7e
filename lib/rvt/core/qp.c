/* SPDX-License-Identifier: BSD-3-Clause */
/* What each state of a QP allows, and how a change shows. */
#include "core/qp.h"
#include "core/trace/trace.h"
#include "core/xrc.h"

#include <stdarg.h>
#include <stdio.h>

#define RECEIVES (RVT_POST_RECV_OK | RVT_PROCESS_RECV_OK)
#define SENDS (RVT_POST_SEND_OK | RVT_PROCESS_SEND_OK)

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
	if (qp->ibv.qp_type == IBV_QPT_RC && qp->device->driver->packet.end_direct)
		qp->device->driver->packet.end_direct(qp);
	RVT_TRACE(state, qp, state);
	qp->state = state;
	rvt_store(&qp->stats->state, state);
	if (state != IBV_QPS_SQD)
		qp->draining = false;
}

static void raise_event(struct rvt_qp *qp, enum ibv_event_type type)
{
	rvt_event_raise(&rvt_context_of(qp->ibv.context)->events, &qp->events, type);
}

void rvt_qp_event(struct rvt_qp *qp, enum ibv_event_type type)
{
	struct rvt_xrc_target *target = rvt_xrc_target_of(qp);
	struct rvt_qp *handle;

	if (!target) {
		raise_event(qp, type);
		return;
	}
	if (rvt_event_is_qp_error(type))
		target->error_event = type;
	LIST_FOREACH(handle, &target->handles, handle_link)
		raise_event(handle, type);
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
	atomic_fetch_add(&qp->engine->counter[RVT_QP_ERRORS], 1);
}

void rvt_error_qp(struct rvt_qp *qp)
{
	rvt_qp_set_state(qp, IBV_QPS_ERR);
	if (!rvt_flush_begin(&qp->rq))
		return;
	qp->ops->stop_sends(qp);
	rvt_flush_queue(&qp->rq);
	if (qp->ibv.srq || rvt_xrc_target_of(qp))
		rvt_qp_event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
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
