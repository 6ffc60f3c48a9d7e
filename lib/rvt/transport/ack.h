/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When a message is acknowledged. No completion waits for the ACK of an unsignalled one, and in a
 * ping-pong it would be half of all packets. So several of them share one, where the last will get
 * it too: under selective retransmission the requester probes for it, and otherwise an rvt
 * responder sends it unasked, a little later.
 */
#ifndef RVT_TRANSPORT_ACK_H
#define RVT_TRANSPORT_ACK_H

#include "core/qp.h"

#define RVT_ACK_DELAY_NS 20000

/** For four to eight requests for an ACK in every @p count packets. */
static inline uint32_t rvt_mask_for_share(uint32_t count)
{
	return (1u << (rte_fls_u32(count / 4 | 1) - 1)) - 1;
}

/** An unsignalled message of one packet asks for an ACK only if its PSN has all of these bits. */
static inline uint32_t rvt_quiet_mask(const struct rvt_qp *qp)
{
	return qp->selective ? rvt_mask_for_share(qp->requester.window.size)
			     : qp->requester.quiet_mask;
}

/** For a message of one packet. The ACK for a signalled one just before it will do as well. */
static inline bool rvt_asks_for_ack(struct rvt_requester *requester, uint32_t psn, bool signalled,
				    uint32_t quiet_mask)
{
	if (signalled)
		requester->signalled_psn = psn;
	return signalled || (!(~psn & quiet_mask) && psn - requester->signalled_psn >= quiet_mask);
}

static inline void rvt_ack_soon(struct rvt_qp *qp)
{
	qp->responder.ack_due = true;
	rvt_qp_schedule(qp);
}

/** Messages have been taken. Under progress=auto a timer would cost a wake-up, and an ACK less. */
static inline void rvt_owe_ack(struct rvt_qp *qp, bool asked)
{
	struct rvt_engine *engine = qp->engine;

	if (asked || (!qp->selective && engine->background))
		rvt_ack_soon(qp);
	else if (!qp->selective && !qp->responder.ack_timer.deadline)
		rvt_timer_start(&engine->timers, &qp->responder.ack_timer,
				engine->now + RVT_ACK_DELAY_NS);
}

void rvt_ack_init(struct rvt_qp *qp);

/** The path, the timeout or the retry count has changed. */
void rvt_ack_configure(struct rvt_qp *qp);

#endif
