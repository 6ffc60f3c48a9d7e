/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/ack.h"

#include "transport/internal.h"

#define SHORTEST_QUIET_TIMEOUT_NS 1000000

static void expire(struct rvt_timer *timer)
{
	rvt_ack_soon(container_of(timer, struct rvt_qp, responder.ack_timer));
}

void rvt_ack_init(struct rvt_qp *qp)
{
	qp->responder.ack_timer.expire = expire;
}

/*
 * Only on the driver's own link is the peer known to be rvt. Its program may stop polling before
 * the ACK has left, and that costs a timeout and a retry.
 */
void rvt_ack_configure(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;
	bool patient = qp->attr.retry_cnt &&
		       (!requester->timeout || requester->timeout >= SHORTEST_QUIET_TIMEOUT_NS);
	uint32_t mask = rvt_mask_for_share(RTE_MIN(qp->sq.capacity, requester->window.size));

	requester->quiet_mask = qp->path.span > 1 && patient ? (uint8_t)mask : 0;
}

void rvt_transport_hasten_ack(struct rvt_qp *qp)
{
	if (qp->responder.ack_timer.deadline)
		rvt_ack_soon(qp);
}

void rvt_transport_send_last_ack(struct rvt_qp *qp)
{
	struct rvt_responder *responder = &qp->responder;

	/* The last messages may have asked for none, and no probe will be answered after this. */
	if (responder->ack_timer.deadline ||
	    (qp->selective && responder->answering == responder->accepted))
		responder->ack_due = true;
	if (responder->ack_due && !qp->overran) {
		rvt_send_responses(qp);
		rvt_engine_flush(qp->engine);
	}
}
