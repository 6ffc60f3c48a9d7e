/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/ack.h"

#include "transport/internal.h"

#define SHORTEST_QUIET_TIMEOUT_NS 1000000

/* Not by way of the ready list: a program that polls seldom would need one more poll. */
static void send_now(struct rvt_qp *qp)
{
	qp->responder.ack_due = true;
	if (qp->overran)
		return;
	rvt_send_responses(qp);
	rvt_engine_flush(qp->engine);
}

static void expire(struct rvt_timer *timer)
{
	send_now(container_of(timer, struct rvt_qp, responder.ack_timer));
}

void rvt_ack_init(struct rvt_qp *qp)
{
	qp->responder.ack_timer.expire = expire;
}

/*
 * Only on the driver's own link is the peer known to be rvt. Its program must poll on until the ACK
 * has left, so this takes opfn=1. If it pauses first, that costs a timeout and a retry.
 */
void rvt_ack_configure(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;
	bool allowed = qp->path.span > 1 && qp->device->settings.opfn == RVT_OPFN_ON;
	bool patient = qp->attr.retry_cnt &&
		       (!requester->timeout || requester->timeout >= SHORTEST_QUIET_TIMEOUT_NS);
	uint32_t mask = rvt_mask_for_share(RTE_MIN(qp->sq.capacity, requester->window.size));

	requester->quiet_mask = allowed && patient ? (uint8_t)mask : 0;
}

void rvt_transport_hasten_ack(struct rvt_qp *qp)
{
	if (qp->responder.ack_timer.deadline)
		send_now(qp);
}

void rvt_transport_send_last_ack(struct rvt_qp *qp)
{
	const struct rvt_responder *responder = &qp->responder;

	/* The last messages may have asked for none, and no probe will be answered after this. */
	if (responder->ack_due || responder->ack_timer.deadline ||
	    (qp->selective && responder->answering == responder->accepted))
		send_now(qp);
}
