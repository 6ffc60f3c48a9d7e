/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/engine.h"

#include "core/driver.h"
#include "core/inbox.h"
#include "transport/transport.h"
#include "util/unmap.h"

#define PACKETS_PER_POLL 64
#define QPS_PER_POLL 64
#define TIMERS_PER_QP 8

int rvt_engine_init(struct rvt_engine *engine, struct rvt_device *device, unsigned int index)
{
	const struct rvt_settings *settings = &device->settings;
	int err;

	engine->device = device;
	engine->driver = device->driver;
	engine->index = index;
	engine->wait_fd = -1;
	engine->unshared = settings->single_thread && settings->progress == RVT_PROGRESS_CALLER;
	engine->stats = &device->stats->engine[index];
	engine->loss_state = settings->seed * RVT_MAX_ENGINES + index;
	TAILQ_INIT(&engine->ready);
	rvt_protect_regions();
	engine->watch_user = (struct rvt_watch_user){.busy = &engine->token, .pass = &engine->now};
	rvt_watch_user_add(&engine->watch_user);
	err = rvt_timer_heap_init(&engine->timers, RVT_MAX_QP * TIMERS_PER_QP);
	return err ? err : rvt_inbox_create(engine);
}

void rvt_engine_destroy(struct rvt_engine *engine)
{
	rvt_watch_user_remove(&engine->watch_user);
	rvt_slab_destroy(&engine->selective_states);
	rvt_slab_destroy(&engine->early_packets);
	rvt_inbox_destroy(engine);
	rvt_timer_heap_destroy(&engine->timers);
}

static void take_doorbells(struct rvt_engine *engine)
{
	struct rvt_signal *chain = rvt_signal_take(&engine->doorbells);

	while (chain) {
		struct rvt_signal *signal = rvt_signal_next(&chain);

		rvt_qp_schedule(container_of(signal, struct rvt_qp, doorbell));
	}
}

static void unschedule(struct rvt_engine *engine, struct rvt_qp *qp)
{
	TAILQ_REMOVE(&engine->ready, qp, ready_link);
	engine->ready_count--;
	qp->ready = false;
}

void rvt_engine_forget(struct rvt_engine *engine, struct rvt_qp *qp)
{
	take_doorbells(engine);
	if (qp->ready)
		unschedule(engine, qp);
	rvt_transport_remove_timers(qp);
}

unsigned int rvt_engine_send(struct rvt_engine *engine)
{
	unsigned int sent = 0;

	if (rvt_signal_pending(&engine->doorbells))
		take_doorbells(engine);
	/* A QP with more to send goes to the back, and waits for the next pass. */
	for (unsigned int turns = RTE_MIN(engine->ready_count, (unsigned int)QPS_PER_POLL);
	     turns && sent < PACKETS_PER_POLL; turns--) {
		struct rvt_qp *qp = TAILQ_FIRST(&engine->ready);

		unschedule(engine, qp);
		sent += rvt_transport_send(qp);
	}
	rvt_engine_flush(engine);
	return sent;
}

static void fail_own_qps(struct rvt_engine *engine)
{
	struct rvt_qp *qp;

	engine->fatal_seen = true;
	for (uint32_t qpn = 0; (qp = rvt_next_qp(engine->device, &qpn));)
		if (qp->engine == engine && rvt_load(&qp->state) != IBV_QPS_RESET)
			rvt_error_qp(qp);
}

unsigned int rvt_engine_poll(struct rvt_engine *engine, uint64_t now)
{
	unsigned int work;

	engine->now = now;
	work = rvt_engine_send(engine);
	work += engine->driver->poll(engine);
	if (unlikely(rvt_inbox_pending(engine)))
		work += rvt_inbox_deliver(engine, rvt_receive_parcel);
	if (unlikely(engine->timers.first <= now))
		work += rvt_timers_run(&engine->timers, now);
	if (unlikely(rvt_load(&engine->device->fatal)) && !engine->fatal_seen)
		fail_own_qps(engine);
	return work;
}

void rvt_engine_settle(struct rvt_engine *engine, uint64_t now)
{
	struct rvt_qp *qp;

	rvt_engine_poll(engine, now);
	for (uint32_t qpn = 0; (qp = rvt_next_qp(engine->device, &qpn));)
		if (qp->engine == engine)
			rvt_transport_hasten_ack(qp);
	rvt_engine_send(engine);
}

uint64_t rvt_engine_deadline(struct rvt_engine *engine)
{
	bool has_work = engine->ready_count || engine->unflushed ||
			rvt_signal_pending(&engine->doorbells) || rvt_inbox_pending(engine) ||
			(rvt_load(&engine->device->fatal) && !engine->fatal_seen);

	return has_work ? 0 : engine->timers.first;
}
