/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An engine sends, receives and runs timers for its share of a device's QPs. It is a function, not
 * a thread: whoever holds its token may run it, and only they change those QPs' protocol state.
 */
#ifndef RVT_CORE_ENGINE_STATE_H
#define RVT_CORE_ENGINE_STATE_H

#include "core/stats.h"
#include "rvt_driver.h"
#include "util/biased_lock.h"
#include "util/clock.h"
#include "util/signal_list.h"
#include "util/slab.h"
#include "util/timer.h"
#include "util/watch.h"

/** An engine, with what only the library sees of it. */
struct rvt_engine_state {
	struct rvt_engine engine;

	/* Fixed while the device is open. */
	bool unshared; /* threads=single with progress=caller: only one thread ever runs it */
	struct rvt_inbox *inbox;
	struct rvt_background *background; /* progress=auto */
	struct rvt_task *task;		   /* progress=lcore */
	struct rvt_watch_user watch_user;

	/* Written by any thread. */
	RVT_CACHE_ALIGNED struct rvt_signal_list doorbells;
	atomic_uint waiters; /* control calls that want the token, and go first */

	/* The background thread's sleep. */
	RVT_CACHE_ALIGNED _Atomic uint64_t wake_at; /* when SLEEPING times out; else 0 */
	int wake_fd;				    /* an eventfd that ends the sleep; or -1 */

	/*
	 * What the program does, for the background thread to read. These are hints, written
	 * without the token. They share its cache line, which posts and polls write anyway.
	 */
	RVT_CACHE_ALIGNED _Atomic uint32_t polls;
	_Atomic uint32_t posts, rx_bytes_at_post;

	/* The token, and what its holder owns. */
	struct rvt_biased_lock token;
	bool fatal_seen;
	bool sleep_planned; /* the background thread has set wake_at, and releases the token next */
	bool polled;	    /* the background thread is not SLEEPING, so a timer needs no wake-up */
	bool clock_is_old;  /* in a post, which reads the clock only when it must */
	uint64_t clock_cycles;
	uint64_t loss_state;
	TAILQ_HEAD(, rvt_qp) ready; /* QPs that may have something to send */
	unsigned int ready_count;
	struct rvt_timer_heap timers;
	struct rvt_slab selective_states, early_packets; /* mapped when a QP first needs them */
};

static inline bool rvt_runs_on_one_thread(const struct rvt_settings *settings)
{
	return settings->single_thread && settings->progress == RVT_PROGRESS_CALLER;
}

static inline struct rvt_engine_state *rvt_state_of(const struct rvt_engine *engine)
{
	return (struct rvt_engine_state *)engine;
}

/** The payload that the engine's QPs have received, in bytes. It wraps. Any thread may ask. */
static inline uint32_t rvt_engine_rx_bytes(const struct rvt_engine *engine)
{
	return (uint32_t)rvt_load(&engine->counter[RVT_RX_BYTES]);
}

/** Calls the driver's prepare_sleep(), if it has one, under the token. */
uint64_t rvt_engine_prepare_sleep(struct rvt_engine *engine, bool polling);

/** Waits, under the token, until the driver holds no payload. */
void rvt_engine_drain(struct rvt_engine *engine);

/** Wakes the background thread, in any state. This is a system call. */
void rvt_engine_interrupt_sleep(struct rvt_engine *engine);

/** Wakes the background thread if it is SLEEPING, and would sleep past @p deadline. */
void rvt_engine_wake(struct rvt_engine *engine, uint64_t deadline);

#endif
