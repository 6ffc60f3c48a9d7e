/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Timers that are restarted far more often than they expire. Restarting or stopping one only
 * stores its deadline; the heap holds an earlier time, and is put right when that comes.
 */
#ifndef RVT_UTIL_TIMER_H
#define RVT_UTIL_TIMER_H

#include "util/base.h"

#define RVT_NEVER UINT64_MAX

struct rvt_timer {
	uint64_t deadline; /* 0 while stopped */
	uint64_t queued;   /* the time under which the heap has it, or 0 */
	uint32_t position;
	void (*expire)(struct rvt_timer *timer);
};

struct rvt_timer_heap {
	uint64_t first; /* no timer expires before this */
	uint32_t count, capacity;
	struct rvt_timer **timer;
};

/** Reserves address space for @p capacity timers. Memory follows use. */
int rvt_timer_heap_init(struct rvt_timer_heap *heap, uint32_t capacity);
void rvt_timer_heap_destroy(struct rvt_timer_heap *heap);
void rvt_timer_queue(struct rvt_timer_heap *heap, struct rvt_timer *timer);

/** Returns how many expired. */
unsigned int rvt_timers_run(struct rvt_timer_heap *heap, uint64_t now);

/** Stops a timer whose memory is about to go. */
void rvt_timer_remove(struct rvt_timer_heap *heap, struct rvt_timer *timer);

static inline void rvt_timer_start(struct rvt_timer_heap *heap, struct rvt_timer *timer,
				   uint64_t deadline)
{
	timer->deadline = deadline;
	if (unlikely(!timer->queued || deadline < timer->queued))
		rvt_timer_queue(heap, timer);
}

static inline void rvt_timer_stop(struct rvt_timer *timer)
{
	timer->deadline = 0;
}

#endif
