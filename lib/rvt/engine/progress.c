/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/progress.h"

#include "transport/transport.h"
#include "util/fault.h"

/* An lcore keeps the token for this many polls, unless a control call asks for it. */
#define POLLS_PER_TOKEN 16

/* With progress=auto, one in this many polls that find the token taken yields the CPU. */
#define POLLS_PER_YIELD 64

#define HOLD_OTHERS_NS 1000000

/* Never waits, and gives way to control calls. */
static inline bool try_token(struct rvt_engine_state *state)
{
	rvt_expect_faults();
	return !rvt_load(&state->waiters) && rvt_biased_try(&state->token);
}

/* The same, without earning the bias: that is for a thread that keeps posting and polling. */
static bool try_token_uncounted(struct rvt_engine_state *state)
{
	rvt_expect_faults();
	return !rvt_load(&state->waiters) && rvt_biased_try_uncounted(&state->token);
}

/* Frees the token, and wakes the SLEEPING background thread if the engine needs it. */
static __rte_noinline void unlock_and_wake(struct rvt_engine *engine,
					   struct rvt_engine_state *state)
{
	/* The thread itself has just looked at the deadline. */
	uint64_t deadline = state->sleep_planned ? RVT_NEVER : rvt_engine_deadline(engine);

	state->sleep_planned = false;
	rvt_biased_unlock_and_fence(&state->token);
	if (deadline != RVT_NEVER)
		rvt_engine_wake(engine, deadline);
}

/* True if a doorbell has rung. A poster rings and then tries the token, so one sees the other. */
static __rte_always_inline bool unlock(struct rvt_engine *engine, struct rvt_engine_state *state)
{
	if (unlikely(rvt_load(&state->wake_at)))
		unlock_and_wake(engine, state);
	else
		rvt_biased_unlock_and_fence(&state->token);
	return rvt_signal_pending(&state->doorbells);
}

static __rte_noinline void send_for_others(struct rvt_engine *engine,
					   struct rvt_engine_state *state)
{
	while (try_token_uncounted(state)) {
		engine->now = rvt_engine_clock(engine);
		rvt_engine_send(engine);
		if (!unlock(engine, state))
			return;
	}
}

/* Every holder gives its token up here, and makes sure that some thread will do what is left. */
void rvt_engine_release(struct rvt_engine *engine)
{
	struct rvt_engine_state *state = rvt_state_of(engine);

	/* No handoff is needed if there is no other thread, or an lcore that polls anyway. */
	if (state->unshared || state->task)
		rvt_biased_unlock(&state->token);
	else if (unlikely(unlock(engine, state)))
		send_for_others(engine, state);
}

bool rvt_engine_hold_by(struct rvt_engine *engine, uint64_t limit)
{
	struct rvt_engine_state *state = rvt_state_of(engine);
	unsigned int turns = 0;
	bool busy;

	if (try_token_uncounted(state))
		return true;
	state->waiters++;
	while ((busy = rvt_biased_is_busy(&state->token) ||
		       !rvt_biased_try_uncounted(&state->token)) &&
	       (limit == RVT_NEVER || rvt_clock() < limit))
		rvt_wait_turn(&turns);
	state->waiters--;
	return !busy;
}

void rvt_engine_hold(struct rvt_engine *engine)
{
	rvt_engine_hold_by(engine, RVT_NEVER);
	engine->now = rvt_engine_clock(engine);
	/* Earlier posts leave first, as on a card: the caller may be about to destroy their QP. */
	if (rvt_signal_pending(&rvt_state_of(engine)->doorbells))
		rvt_engine_send(engine);
}

void rvt_engines_hold(struct rvt_device *device)
{
	for (unsigned int i = 0; i < device->engine_count; i++)
		rvt_engine_hold(device->engine[i]);
}

void rvt_engines_release(struct rvt_device *device)
{
	for (unsigned int i = 0; i < device->engine_count; i++)
		rvt_engine_release(device->engine[i]);
}

/* The wait is bounded because this thread may hold them already, as it does at exit. */
bool rvt_engine_hold_others(struct rvt_device *device)
{
	uint64_t limit = rvt_clock() + HOLD_OTHERS_NS;
	unsigned int held = 1;

	while (held < device->engine_count && rvt_engine_hold_by(device->engine[held], limit))
		held++;
	if (held == device->engine_count)
		return true;
	while (--held)
		rvt_engine_release(device->engine[held]);
	return false;
}

void rvt_engine_release_others(struct rvt_device *device)
{
	for (unsigned int i = 1; i < device->engine_count; i++)
		rvt_engine_release(device->engine[i]);
}

/*
 * A post sends only its own QP's requests. So the reply to a message leaves ahead of the ACK for
 * that message, which waits for the next poll.
 */
void rvt_ring_doorbell(struct rvt_qp *qp)
{
	struct rvt_engine *engine = qp->engine;
	struct rvt_engine_state *state = rvt_state_of(engine);

	if (state->background) {
		rvt_add(&state->posts, 1);
		rvt_store(&state->rx_bytes_at_post, rvt_engine_rx_bytes(engine));
	}
	if (state->task || unlikely(!try_token(state))) {
		rvt_signal_raise(&state->doorbells, &qp->doorbell);
		if (state->task || !try_token(state))
			return;
	}
	rvt_transport_send_posted(qp);
	rvt_engine_release(engine);
}

static __rte_always_inline unsigned int try_poll(struct rvt_engine *engine)
{
	unsigned int work;

	if (rvt_state_of(engine)->task)
		return 0;
	if (unlikely(!try_token(rvt_state_of(engine)))) {
		/* The holder may be the background thread, and have lost its CPU to this thread. */
		if (rvt_state_of(engine)->background &&
		    ++rvt_state_of(engine)->polls % POLLS_PER_YIELD == 0)
			sched_yield();
		return 0;
	}
	work = rvt_engine_poll(engine, rvt_engine_clock(engine));
	if (rvt_state_of(engine)->background) {
		/* An unmodified program may not poll again soon, so its ACKs leave now. */
		if (rvt_state_of(engine)->ready_count)
			work += rvt_engine_send(engine);
		rvt_add(&rvt_state_of(engine)->polls, 1);
	}
	rvt_engine_release(engine);
	return work;
}

__rte_noinline unsigned int rvt_progress_engine(struct rvt_engine *engine)
{
	return try_poll(engine);
}

/* Most devices have one engine, so the first is polled inline. */
unsigned int rvt_progress_device(struct rvt_device *device)
{
	unsigned int work = try_poll(device->engine[0]);

	for (unsigned int i = 1; unlikely(i < device->engine_count); i++)
		work += rvt_progress_engine(device->engine[i]);
	return work;
}

int rvt_progress(struct ibv_context *context)
{
	RVT_REQUIRE_OR(-EINVAL, context);
	return (int)rvt_progress_device(rvt_context_of(context)->device);
}

unsigned int rvt_progress_lcore(void *arg)
{
	struct rvt_engine *engine = arg;
	unsigned int work = 0, found = 1;

	if (!try_token(rvt_state_of(engine)))
		return 0;
	for (int i = 0; found && i < POLLS_PER_TOKEN && !rvt_load(&rvt_state_of(engine)->waiters);
	     i++) {
		found = rvt_engine_poll(engine, rvt_engine_clock(engine));
		work += found;
	}
	rvt_engine_release(engine);
	return work;
}
