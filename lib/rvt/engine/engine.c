/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/engine.h"

#include "core/inbox.h"
#include "transport/transport.h"
#include "util/unmap.h"

#include <unistd.h>

#define PACKETS_PER_POLL 64
#define QPS_PER_POLL 64
#define TIMERS_PER_QP 8

/* An lcore keeps its token for many polls, and a bias would slow each control call. */
static enum rvt_lock_mode token_mode(const struct rvt_settings *settings)
{
	if (rvt_runs_on_one_thread(settings))
		return RVT_LOCK_ELIDED;
	return settings->progress == RVT_PROGRESS_LCORE ? RVT_LOCK_UNBIASED
							: rvt_shared_lock_mode();
}

int rvt_engine_init(struct rvt_engine *engine, struct rvt_device *device, unsigned int index)
{
	const struct rvt_settings *settings = &device->settings;
	struct rvt_engine_state *state = rvt_state_of(engine);
	int err;

	engine->device = device;
	engine->driver = device->driver;
	engine->index = index;
	engine->wait_fd = state->wake_fd = -1;
	state->token.mode = token_mode(settings);
	state->unshared = state->token.mode == RVT_LOCK_ELIDED;
	engine->counter = device->state->stats->engine[index].counter;
	state->loss_state = settings->seed * RVT_MAX_ENGINES + index;
	TAILQ_INIT(&state->ready);
	rvt_protect_regions();
	state->watch_user = (struct rvt_watch_user){.lock = &state->token, .pass = &engine->now};
	rvt_watch_user_add(&state->watch_user);
	err = rvt_timer_heap_init(&state->timers, RVT_MAX_QP * TIMERS_PER_QP);
	return err ? err : rvt_inbox_create(engine);
}

void rvt_engine_destroy(struct rvt_engine *engine)
{
	if (rvt_state_of(engine)->wake_fd >= 0)
		close(rvt_state_of(engine)->wake_fd);
	rvt_watch_user_remove(&rvt_state_of(engine)->watch_user);
	rvt_slab_destroy(&rvt_state_of(engine)->selective_states);
	rvt_slab_destroy(&rvt_state_of(engine)->early_packets);
	rvt_inbox_destroy(engine);
	rvt_timer_heap_destroy(&rvt_state_of(engine)->timers);
}

static void take_doorbells(struct rvt_engine *engine)
{
	struct rvt_signal *chain = rvt_signal_take(&rvt_state_of(engine)->doorbells);

	while (chain) {
		struct rvt_signal *signal = rvt_signal_next(&chain);

		rvt_qp_schedule(container_of(signal, struct rvt_qp, doorbell));
	}
}

static void unschedule(struct rvt_engine *engine, struct rvt_qp *qp)
{
	TAILQ_REMOVE(&rvt_state_of(engine)->ready, qp, ready_link);
	rvt_state_of(engine)->ready_count--;
	qp->ready = false;
}

void rvt_engine_forget(struct rvt_engine *engine, struct rvt_qp *qp)
{
	take_doorbells(engine);
	if (qp->ready)
		unschedule(engine, qp);
}

unsigned int rvt_engine_send(struct rvt_engine *engine)
{
	unsigned int sent = 0;

	if (rvt_signal_pending(&rvt_state_of(engine)->doorbells))
		take_doorbells(engine);
	/* A QP with more to send goes to the back, and waits for the next poll. */
	for (unsigned int turns =
		     RTE_MIN(rvt_state_of(engine)->ready_count, (unsigned int)QPS_PER_POLL);
	     turns && sent < PACKETS_PER_POLL; turns--) {
		struct rvt_qp *qp = TAILQ_FIRST(&rvt_state_of(engine)->ready);

		unschedule(engine, qp);
		sent += rvt_transport_send(qp);
	}
	rvt_engine_flush(engine);
	return sent;
}

static void fail_own_qps(struct rvt_engine *engine)
{
	struct rvt_qp *qp;

	rvt_state_of(engine)->fatal_seen = true;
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
		work += rvt_inbox_deliver(engine, rvt_receive_from_inbox);
	if (unlikely(rvt_state_of(engine)->timers.first <= now))
		work += rvt_timers_run(&rvt_state_of(engine)->timers, now);
	if (unlikely(rvt_load(&engine->device->fatal)) && !rvt_state_of(engine)->fatal_seen)
		fail_own_qps(engine);
	return work;
}

uint64_t rvt_engine_deadline(struct rvt_engine *engine)
{
	struct rvt_engine_state *state = rvt_state_of(engine);
	bool has_work = state->ready_count || engine->unflushed ||
			rvt_signal_pending(&state->doorbells) || rvt_inbox_pending(engine) ||
			(rvt_load(&engine->device->fatal) && !state->fatal_seen);

	return has_work ? 0 : state->timers.first;
}
