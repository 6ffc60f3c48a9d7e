/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An exit polls an engine only while it has something to send. That is because a poll also places
 * the data that arrives, and its buffer may be on the stack of main(), which has returned.
 */
#include "engine/finish.h"

#include "core/xrc.h"
#include "engine/progress.h"
#include "transport/transport.h"
#include "util/cancel.h"

/* A card does not report unsignalled requests. It counts as done once it is idle this long. */
#define CARD_IDLE_NS 20000000

/* The token may never come: a signal handler that exits may have interrupted its holder. */
#define SETTLE_TIMEOUT_NS 1000000000

/* Each engine is waited for this long, even if an earlier one has used up the time. */
#define LEAST_HOLD_NS 50000000

struct finish {
	struct rvt_engine *engine; /* its token is held */
	uint64_t limit;		   /* the time at which to give up */
	uint64_t timeout;	   /* each new request packet moves the limit this far ahead */
	bool awaits_receive;	   /* whether to wait for a peer that has posted no receive */
};

static bool has_unsent(const struct finish *finish, const struct rvt_qp *qp, uint32_t posted)
{
	const struct rvt_responder *responder = &qp->responder;
	bool requests = rvt_qp_may(qp, RVT_START_SEND_OK) && rvt_before(qp->requester.next, posted);
	bool responses = rvt_qp_may(qp, RVT_PROCESS_RECV_OK) &&
			 (responder->ack_due || responder->answering != responder->accepted);

	return qp->held || responses ||
	       (requests && (finish->awaits_receive || !qp->requester.rnr_wait));
}

/* One more poll. The token is kept, so that no QP is destroyed. False once the time is up. */
static bool run_once(const struct finish *finish)
{
	struct rvt_engine *engine = finish->engine;
	unsigned int work = rvt_engine_poll(engine, rvt_engine_clock(engine));

	/* Another engine may receive for this one, and the peer may need this CPU. */
	for (unsigned int i = 0; i < engine->device->engine_count; i++)
		if (i != engine->index)
			work += rvt_progress_engine(engine->device->engine[i]);
	/*
	 * The background thread cannot get the token, so read the driver's descriptor in its place.
	 * Then wake it, because that undoes what it asked of the driver for its own sleep.
	 */
	if (!work && rvt_state_of(engine)->background) {
		rvt_engine_prepare_sleep(engine, true);
		rvt_engine_interrupt_sleep(engine);
	}
	if (!work)
		sched_yield();
	rvt_engine_send(engine);
	/* A simulation's clock stands still meanwhile, so waiting would be in vain. */
	return (work || !engine->driver->clock) && rvt_clock() < finish->limit;
}

/* Requests that other threads post from here on do not count. */
static void finish_qp(struct finish *finish, struct rvt_qp *qp)
{
	uint32_t posted = qp->sq.posted, sent_psn = qp->requester.sent_psn;

	do {
		rvt_transport_hasten_ack(qp);
		if (sent_psn != qp->requester.sent_psn)
			finish->limit = RTE_MAX(finish->limit, rvt_clock() + finish->timeout);
		sent_psn = qp->requester.sent_psn;
	} while (has_unsent(finish, qp, posted) && run_once(finish));
}

/*
 * The XRC receive QPs of other processes are not in the device's table. Sends their delayed ACKs,
 * and returns whether any has more to send. A poll may free one, so none is kept across a poll.
 */
static bool hasten_xrc_targets(const struct finish *finish)
{
	struct rvt_xrc_domain *domain;
	struct rvt_xrc_target *target;
	bool unsent = false;

	LIST_FOREACH(domain, &finish->engine->device->state->xrc_domains, link) {
		if (!rvt_xrc_is_shared(domain))
			continue;
		TAILQ_FOREACH(target, &domain->targets, link) {
			rvt_transport_hasten_ack(&target->qp);
			unsent |= has_unsent(finish, &target->qp, target->qp.sq.posted);
		}
	}
	return unsent;
}

static void empty_driver(const struct finish *finish)
{
	for (rvt_engine_flush(finish->engine); finish->engine->unflushed && run_once(finish);)
		;
}

static void finish_card(struct rvt_engine *engine, uint64_t limit)
{
	const _Atomic uint64_t *sent = &engine->counter[RVT_TX_PACKETS];

	for (uint64_t now = rvt_clock(), last_work = now;
	     now - last_work < CARD_IDLE_NS && now < limit; now = rvt_clock()) {
		uint64_t before = *sent;

		if (rvt_engine_poll(engine, now) || *sent != before)
			last_work = now;
		else
			sched_yield();
	}
}

static void finish_engine(struct finish *finish)
{
	struct rvt_engine *engine = finish->engine;
	struct rvt_qp *qp;

	if (engine->driver->offload) {
		/* The card serves the QPs of all engines, so it is waited for only once. */
		if (!engine->index && rvt_next_qp(engine->device, &(uint32_t){0}))
			finish_card(engine, finish->limit);
		return;
	}
	engine->now = rvt_engine_clock(engine);
	rvt_engine_send(engine);
	for (uint32_t qpn = 0; (qp = rvt_next_qp(engine->device, &qpn));)
		if (qp->engine == engine)
			finish_qp(finish, qp);
	while (hasten_xrc_targets(finish) && run_once(finish))
		;
	/* In a loop of its own, because the polls above may have taken more messages. */
	for (uint32_t qpn = 0; (qp = rvt_next_qp(engine->device, &qpn));)
		if (qp->engine == engine)
			rvt_transport_send_last_ack(qp);
	empty_driver(finish);
}

bool rvt_finish_device(struct rvt_device *device, uint64_t timeout, bool last)
{
	const struct rvt_driver *driver = device->driver;
	struct finish finish = {NULL, rvt_clock() + timeout, timeout, .awaits_receive = true};
	RVT_NO_CANCEL();

	for (unsigned int i = 0; i < device->engine_count; i++) {
		struct rvt_engine *engine = finish.engine = device->engine[i];

		/* A signal handler may have interrupted the token's holder. */
		if (!rvt_engine_hold_by(engine, RTE_MAX(finish.limit, rvt_clock() + LEAST_HOLD_NS)))
			continue;
		finish_engine(&finish);
		if (last && driver->exiting)
			driver->exiting(engine);
		rvt_engine_release(engine);
	}
	return rvt_clock() < finish.limit;
}

void rvt_finish_qp(struct rvt_qp *qp, uint64_t timeout, uint64_t *limit)
{
	struct finish finish = {qp->engine, *limit, timeout, .awaits_receive = false};

	if (qp->device->fatal || qp->device->driver->offload)
		return;
	rvt_engine_hold(qp->engine);
	finish_qp(&finish, qp);
	empty_driver(&finish);
	rvt_engine_release(qp->engine);
	*limit = finish.limit;
}

int rvt_settle(struct ibv_context *context)
{
	RVT_REQUIRE(context);
	struct rvt_device *device = rvt_device_of(context);
	uint64_t limit = rvt_clock() + SETTLE_TIMEOUT_NS;
	struct rvt_qp *qp;

	for (unsigned int i = 0; i < device->engine_count; i++) {
		struct rvt_engine *engine = device->engine[i];

		if (!rvt_engine_hold_by(engine, limit))
			return EBUSY;
		rvt_engine_poll(engine, rvt_engine_clock(engine));
		for (uint32_t qpn = 0; (qp = rvt_next_qp(device, &qpn));)
			if (qp->engine == engine)
				rvt_transport_hasten_ack(qp);
		hasten_xrc_targets(&(struct finish){.engine = engine});
		rvt_engine_send(engine);
		rvt_engine_release(engine);
	}
	return 0;
}
