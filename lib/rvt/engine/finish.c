/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An engine is polled here only while something is owed. A poll also places what arrives, and the
 * memory for that may be a stack frame of main(), which has returned.
 */
#include "engine/finish.h"

#include "core/driver.h"
#include "engine/background.h"
#include "engine/progress.h"
#include "transport/transport.h"
#include "util/cancel.h"

/* A card does not say when an unsignalled request has left. It gets this long to fall quiet. */
#define CARD_QUIET_NS 20000000

struct finish {
	struct rvt_engine *engine; /* its token is held */
	uint64_t limit;
	uint64_t patience;   /* each new packet of a request puts the limit off to this far ahead */
	bool awaits_receive; /* that the peer has yet to post */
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

/* One more pass, with the token kept, so that no QP can go. False once the time is up. */
static bool run_once(const struct finish *finish)
{
	struct rvt_engine *engine = finish->engine;
	unsigned int work = rvt_engine_poll(engine, rvt_engine_clock(engine));

	/* Another engine may receive for this one, and the peer may need this CPU. */
	for (unsigned int i = 0; i < engine->device->engine_count; i++)
		if (i != engine->index)
			work += rvt_engine_visit(&engine->device->engine[i]);
	if (!work && engine->background)
		rvt_background_stand_in(engine->background);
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
			finish->limit = RTE_MAX(finish->limit, rvt_clock() + finish->patience);
		sent_psn = qp->requester.sent_psn;
	} while (has_unsent(finish, qp, posted) && run_once(finish));
}

static void empty_driver(const struct finish *finish)
{
	for (rvt_engine_flush(finish->engine); finish->engine->unflushed && run_once(finish);)
		;
}

static void finish_card(struct rvt_engine *engine, uint64_t limit)
{
	const _Atomic uint64_t *sent = &engine->device->stats->engine[0].counter[RVT_TX_PACKETS];

	for (uint64_t now = rvt_clock(), last_work = now;
	     now - last_work < CARD_QUIET_NS && now < limit; now = rvt_clock()) {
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

	if (rvt_is_offload(engine->device)) {
		if (!engine->index && rvt_next_qp(engine->device, &(uint32_t){0}))
			finish_card(engine, finish->limit);
		return;
	}
	engine->now = rvt_engine_clock(engine);
	rvt_engine_send(engine);
	for (uint32_t qpn = 0; (qp = rvt_next_qp(engine->device, &qpn));)
		if (qp->engine == engine)
			finish_qp(finish, qp);
	/* Apart, since the polls above may have taken more messages. */
	for (uint32_t qpn = 0; (qp = rvt_next_qp(engine->device, &qpn));)
		if (qp->engine == engine)
			rvt_transport_send_last_ack(qp);
	empty_driver(finish);
}

bool rvt_finish_device(struct rvt_device *device, uint64_t patience, bool last)
{
	const struct rvt_driver *driver = device->driver;
	struct finish finish = {NULL, rvt_clock() + patience, patience, .awaits_receive = true};
	RVT_NO_CANCEL();

	for (unsigned int i = 0; i < device->engine_count; i++) {
		struct rvt_engine *engine = finish.engine = &device->engine[i];

		/* A signal handler may have interrupted the token's holder. */
		if (!rvt_engine_hold_by(engine, finish.limit))
			continue;
		finish_engine(&finish);
		if (last && driver->exiting)
			driver->exiting(engine);
		rvt_engine_release(engine);
	}
	return rvt_clock() < finish.limit;
}

void rvt_finish_qp(struct rvt_qp *qp, uint64_t patience, uint64_t *limit)
{
	struct finish finish = {qp->engine, *limit, patience, .awaits_receive = false};

	if (qp->device->fatal || rvt_is_offload(qp->device))
		return;
	rvt_engine_hold(qp->engine);
	finish_qp(&finish, qp);
	empty_driver(&finish);
	rvt_engine_release(qp->engine);
	*limit = finish.limit;
}
