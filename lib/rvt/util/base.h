/* SPDX-License-Identifier: BSD-3-Clause */
/* Small things that every part uses: memory ordering, locks, and numbers that wrap. */
#ifndef RVT_UTIL_BASE_H
#define RVT_UTIL_BASE_H

#include "util/compat.h"

#include <rte_branch_prediction.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define RVT_CACHE_ALIGNED alignas(RTE_CACHE_LINE_SIZE)

#define rvt_load(object) atomic_load_explicit(object, memory_order_relaxed)
#define rvt_store(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define rvt_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define rvt_release(object, value) atomic_store_explicit(object, value, memory_order_release)

/** Adds to a number that has one writer and any readers. */
#define rvt_add(object, amount) rvt_store(object, rvt_load(object) + (amount))

/** Ring cursors start here, so that the wrap at 2^32 is an everyday event and not a rare one. */
#define RVT_FIRST_CURSOR ((uint32_t)-64)

/** Whether @p a comes before @p b, for numbers that run free and wrap. */
static inline bool rvt_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static inline void rvt_pause(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

/* The compiler's own would fetch the line only to read, unless built for a newer processor. */
static inline void rvt_prefetch_to_write(const void *line)
{
#ifdef __x86_64__
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/** One turn of a wait for another thread, which may have lost its CPU to this one. */
static inline void rvt_wait_turn(unsigned int *turns)
{
	if (++*turns < 256)
		rvt_pause();
	else
		sched_yield();
}

/** A spinlock. Posts and polls use that of biased_lock.h. */
struct rvt_lock {
	atomic_bool held;
};

static inline void rvt_lock(struct rvt_lock *lock)
{
	unsigned int turns = 0;

	while (unlikely(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
		rvt_wait_turn(&turns);
}

static inline bool rvt_try_lock(struct rvt_lock *lock)
{
	return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void rvt_unlock(struct rvt_lock *lock)
{
	rvt_release(&lock->held, false);
}

#endif
