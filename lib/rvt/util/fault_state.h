/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the fault handler knows of each thread. A thread-local variable will not do. In a shared
 * library each access to one is a call, which may allocate; and the model that avoids the call
 * can make dlopen() fail. So most threads have a slot in a table, found by their thread pointer.
 */
#ifndef RVT_UTIL_FAULT_STATE_H
#define RVT_UTIL_FAULT_STATE_H

#include "util/base.h"

#define RVT_FAULT_SLOT_BITS 8

struct rvt_fault_state {
	RVT_CACHE_ALIGNED void *_Atomic owner;
	struct rvt_guard *guard;
	void *_Atomic unblocked; /* the owner while SIGSEGV and SIGBUS are, else NULL */
};

extern __attribute__((
	visibility("hidden"))) struct rvt_fault_state rvt_fault_slots[1 << RVT_FAULT_SLOT_BITS];

static inline struct rvt_fault_state *rvt_fault_slot(const void *thread)
{
	return &rvt_fault_slots[(uint32_t)(uintptr_t)thread * 0x9e3779b1u >>
				(32 - RVT_FAULT_SLOT_BITS)];
}

/** For a thread that has no state yet, or whose slot is another's. */
struct rvt_fault_state *rvt_fault_state_slowly(void);

static inline struct rvt_fault_state *rvt_fault_state(void)
{
	void *thread = __builtin_thread_pointer();
	struct rvt_fault_state *slot = rvt_fault_slot(thread);

	return likely(rvt_load(&slot->owner) == thread) ? slot : rvt_fault_state_slowly();
}

/** NULL if this thread has none. It is safe in a signal handler. */
struct rvt_fault_state *rvt_fault_state_if_any(void);

#endif
