/* SPDX-License-Identifier: BSD-3-Clause */
/* Which QP works next, and its timer. An idle QP is on neither list. */
#include "models/bnxt/roce.h"

#define PACKETS_PER_TURN 16
#define PACKETS_PER_STEP 64

/* An ACK goes first: the program that got the message may be about to destroy its QP. */
void rvt_thor_wake(struct thor *card, struct qp *qp)
{
	if (qp->is_ready && !qp->responder.ack_due)
		return;
	if (qp->is_ready)
		TAILQ_REMOVE(&card->fn.ready, qp, ready_link);
	qp->is_ready = true;
	if (qp->responder.ack_due && qp->responder.first == qp->responder.end)
		TAILQ_INSERT_HEAD(&card->fn.ready, qp, ready_link);
	else
		TAILQ_INSERT_TAIL(&card->fn.ready, qp, ready_link);
}

static void make_idle(struct thor *card, struct qp *qp)
{
	if (qp->is_ready)
		TAILQ_REMOVE(&card->fn.ready, qp, ready_link);
	qp->is_ready = false;
}

void rvt_thor_set_timer(struct thor *card, struct qp *qp, uint64_t delay)
{
	if (qp->deadline)
		TAILQ_REMOVE(&card->fn.timed, qp, timed_link);
	qp->deadline = delay ? card->model->now + delay : 0;
	qp->delay = card->stepping ? 0 : delay;
	if (!delay)
		return;
	TAILQ_INSERT_HEAD(&card->fn.timed, qp, timed_link);
	card->fn.deadline = RTE_MIN(card->fn.deadline, qp->deadline);
}

/* Between steps the clock is stale, by however long the host was idle. New timers are in front. */
void rvt_thor_start_timers(struct thor *card)
{
	struct qp *qp = TAILQ_FIRST(&card->fn.timed);

	for (; qp && qp->delay; qp = TAILQ_NEXT(qp, timed_link)) {
		qp->deadline = card->model->now + qp->delay;
		qp->delay = 0;
	}
}

void rvt_thor_unschedule(struct thor *card, struct qp *qp)
{
	make_idle(card, qp);
	rvt_thor_set_timer(card, qp, 0);
}

static unsigned int run_timers(struct thor *card)
{
	unsigned int expired = 0;

	card->fn.deadline = UINT64_MAX;
	for (struct qp *qp = TAILQ_FIRST(&card->fn.timed), *next; qp; qp = next) {
		next = TAILQ_NEXT(qp, timed_link);
		if (qp->deadline > card->model->now) {
			card->fn.deadline = RTE_MIN(card->fn.deadline, qp->deadline);
			continue;
		}
		rvt_thor_set_timer(card, qp, 0);
		if (qp->state == QP_ERROR)
			rvt_thor_send_terminals(card, qp);
		else
			rvt_thor_requester_expire(card, qp);
		expired++;
	}
	return expired;
}

static unsigned int take_turn(struct thor *card, struct qp *qp)
{
	unsigned int work = 0;

	make_idle(card, qp);
	if (qp->lost_cqe && qp->state != QP_ERROR) {
		rvt_thor_fail_qp(card, qp);
		rvt_thor_send_qp_error(card, qp, qp->lost_cqe);
	}
	while (rvt_thor_responder_send(card, qp) || rvt_thor_requester_send(card, qp)) {
		if (!rvt_thor_flush(card) || ++work == PACKETS_PER_TURN) {
			rvt_thor_wake(card, qp);
			break;
		}
	}
	rvt_thor_report_sends(card, qp);
	return RTE_MAX(work, 1u);
}

unsigned int rvt_thor_run_qps(struct thor *card)
{
	unsigned int work = card->model->now >= card->fn.deadline ? run_timers(card) : 0;

	for (unsigned int sent = 0; rvt_thor_flush(card);) {
		if (sent >= PACKETS_PER_STEP || TAILQ_EMPTY(&card->fn.ready))
			return work + sent;
		sent += take_turn(card, TAILQ_FIRST(&card->fn.ready));
	}
	return work + 1;
}
