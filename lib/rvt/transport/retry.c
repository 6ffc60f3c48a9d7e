/* SPDX-License-Identifier: BSD-3-Clause */
/* An RC requester's retry timer and RNR timer, which never run together. */
#include "transport/internal.h"
#include "transport/selective.h"
#include "wire/rnr.h"

#define RNR_RETRY_FOREVER 7
#define LOSS_SHRINK_PERCENT 50

/* By the AETH's timer code, in units of 10 microseconds. */
static const uint32_t rnr_waits[] = {
	65536, 1,    2,	   3,	 4,    6,     8,     12,    16,	   24,	  32,
	48,    64,   96,   128,	 192,  256,   384,   512,   768,   1024,  1536,
	2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152,
};

/* Sends again from the oldest PSN that is not acknowledged. */
void rvt_go_back(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;

	requester->next = requester->acked;
	requester->next_psn = requester->acked_psn;
	requester->probing = requester->reminded = false;
	if (qp->selective)
		rvt_scoreboard_clear(rvt_board(qp, RVT_REQUESTS));
	rvt_qp_schedule(qp);
}

/* The same, for a packet that the network lost. */
void rvt_go_back_after_loss(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;

	rvt_window_shrink(&requester->window, requester->acked_psn, requester->sent_psn,
			  LOSS_SHRINK_PERCENT);
	rvt_go_back(qp);
}

void rvt_stop_rc_timers(struct rvt_qp *qp)
{
	rvt_timer_stop(&qp->requester.timer);
	qp->requester.rnr_wait = false;
}

void rvt_add_rnr_timer(struct rvt_qp *qp, uint32_t aeth)
{
	struct rvt_requester *requester = &qp->requester;
	uint64_t wait = rnr_waits[aeth >> 24 & RVT_AETH_DETAIL] * 10000ull;
	/* A private request waits for the peer's card, which its program has no say in. */
	bool counts = !(rvt_request_at(qp, requester->acked)->operation & RVT_OP_PRIVATE) &&
		      aeth != RVT_AETH_STOPPED;

	if (counts && !requester->rnr_retries) {
		rvt_fail_request(qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	RVT_TRACE(rnr_wait, qp, wait);
	if (counts && requester->rnr_retries != RNR_RETRY_FOREVER)
		requester->rnr_retries--;
	requester->retries = qp->attr.retry_cnt; /* the peer is alive */
	rvt_go_back(qp);
	requester->rnr_wait = true;
	rvt_timer_start(&qp->engine->timers, &requester->timer, qp->engine->now + wait);
}

static void time_out(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;

	RVT_TRACE(retry_timeout, qp);
	rvt_count(qp->engine, RVT_TIMEOUTS, 1);
	if (requester->retries) {
		requester->retries--;
	} else if (qp->attr.path_mig_state == IBV_MIG_ARMED) {
		rvt_migrate(qp);
	} else {
		if (!rvt_opfn_abandon(qp))
			rvt_fail_request(qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	rvt_go_back_after_loss(qp);
	requester->probing = true;
	requester->refetched = false;
	/* From now and not from the send, or a path that takes no packet would never time out. */
	rvt_add_retry_timer(qp);
}

/* Whether the peer may never have been asked for the ACK that is late: see rvt_quiet_mask(). */
static bool needs_reminder(const struct rvt_qp *qp)
{
	const struct rvt_requester *requester = &qp->requester;
	const struct rvt_send_wqe *wqe = rvt_request_at(qp, requester->acked);

	return qp->selective && !requester->reminded && !requester->probing &&
	       !(wqe->flags & IBV_SEND_SIGNALED) && !(wqe->operation & RVT_OP_FETCHES) &&
	       wqe->end_psn - wqe->psn == 1;
}

static void expire(struct rvt_timer *timer)
{
	struct rvt_qp *qp = container_of(timer, struct rvt_qp, requester.timer);
	const struct rvt_packet_ops *ops = &qp->engine->driver->packet;

	if (qp->requester.rnr_wait) {
		RVT_TRACE(rnr_timeout, qp);
		qp->requester.rnr_wait = false;
		rvt_qp_schedule(qp);
	} else if (ops->in_transit && !qp->path.local && ops->in_transit(qp->engine, &qp->path)) {
		rvt_add_retry_timer(qp);
	} else if (needs_reminder(qp)) {
		qp->requester.reminded = true;
		rvt_send_probe(qp, RVT_REQUESTS);
		rvt_add_retry_timer(qp);
	} else {
		time_out(qp);
	}
}

void rvt_retry_init(struct rvt_qp *qp)
{
	qp->requester.timer.expire = expire;
}
