/* SPDX-License-Identifier: BSD-3-Clause */
/* A CQ's events. */
#include "core/qp.h"

void rvt_cq_notify(struct rvt_cq *cq, bool solicited)
{
	unsigned int arming = cq->arming;

	if (arming >= (solicited ? RVT_CQ_ARMED_SOLICITED : RVT_CQ_ARMED) &&
	    atomic_exchange(&cq->arming, RVT_CQ_UNARMED))
		rvt_event_raise(rvt_cq_channel_events(cq), &cq->channel_events, 0);
}

void rvt_cq_overrun(struct rvt_cq *cq)
{
	if (!atomic_exchange(&cq->overrun, true))
		rvt_event_raise(&rvt_context_of(cq->ibv.context)->events, &cq->events,
				IBV_EVENT_CQ_ERR);
	rvt_cq_notify(cq, true);
}
