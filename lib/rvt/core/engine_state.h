/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An engine sends, receives and runs timers for its share of a device's QPs. It is a function, not
 * a thread: whoever holds its token may run it, and only they change those QPs' protocol state.
 */
#ifndef RVT_CORE_ENGINE_STATE_H
#define RVT_CORE_ENGINE_STATE_H

#include "stats.h"
#include "util/clock.h"
#include "util/signal_list.h"
#include "util/slab.h"
#include "util/timer.h"
#include "util/watch.h"

struct rvt_background;
struct rvt_inbox;
struct rvt_qp;
struct rvt_task;

struct rvt_engine {
	/* Fixed while the device is open. */
	struct rvt_device *device;
	const struct rvt_driver *driver;
	void *priv;  /* the driver's */
	int wait_fd; /* the driver's, readable when a sleeping engine has work; or -1 */
	unsigned int index;
	bool unshared; /* one thread was promised, and it is the one that runs the engine */
	struct rvt_engine_stats *stats;
	struct rvt_inbox *inbox;
	struct rvt_background *background; /* progress=auto */
	struct rvt_task *task;		   /* progress=lcore */
	struct rvt_watch_user watch_user;

	/* Written by any thread. */
	RVT_CACHE_ALIGNED struct rvt_signal_list doorbells;
	atomic_uint waiters; /* control calls that want the token, and go first */

	/* The background thread's sleep. */
	RVT_CACHE_ALIGNED _Atomic uint64_t wake_at; /* nobody polls before then; or 0 */
	int wake_fd;

	/* The token, and what its holder owns. */
	RVT_CACHE_ALIGNED atomic_bool token;
	bool unflushed; /* the driver has packets of an open burst */
	bool fatal_seen;
	uint64_t now; /* nanoseconds */
	uint64_t clock_cycles;
	uint64_t loss_state;
	_Atomic uint32_t visits;    /* by the program, for the background thread to notice */
	TAILQ_HEAD(, rvt_qp) ready; /* QPs that may have something to send */
	unsigned int ready_count;
	struct rvt_timer_heap timers;
	struct rvt_slab selective_states, early_packets; /* mapped when a QP first needs them */
};

static inline void rvt_count(struct rvt_engine *engine, enum rvt_counter counter, uint64_t amount)
{
	rvt_add(&engine->stats->counter[counter], amount);
}

/** Ends the driver's burst. */
void rvt_engine_flush(struct rvt_engine *engine);

/** The time for the next pass, under the token. */
uint64_t rvt_engine_clock(struct rvt_engine *engine);

/** Waits, under the token, until the driver holds no payload. */
void rvt_engine_drain(struct rvt_engine *engine);

/** Wakes the background thread. */
void rvt_engine_interrupt_sleep(struct rvt_engine *engine);

/** Wakes the background thread if it would sleep past @p deadline with nobody else polling. */
void rvt_engine_wake(struct rvt_engine *engine, uint64_t deadline);

#endif
