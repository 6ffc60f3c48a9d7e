/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two threads that each store and then load need a fence on both sides. Where one side is rare, it
 * can make the other's fence too, with membarrier(). The frequent side then only keeps the compiler
 * from reordering.
 */
#ifndef RVT_UTIL_FENCE_H
#define RVT_UTIL_FENCE_H

#include <stdatomic.h>
#include <stdbool.h>

static inline void rvt_compiler_fence(void)
{
	atomic_signal_fence(memory_order_seq_cst);
}

/** Returns whether rvt_fence_all_threads() is quick. The first call may take milliseconds. */
bool rvt_prepare_fences(void);

/** Acts as a full fence in every thread. Without membarrier(), it waits for their stores to land.
 */
void rvt_fence_all_threads(void);

#endif
