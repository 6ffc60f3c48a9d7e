/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Touching the program's memory, which it may have protected or truncated. The handler of SIGSEGV
 * and SIGBUS makes such an access return false, and passes every other signal on to the program.
 *
 * A short access is a few instructions that are listed in a table, as in the kernel, and so costs
 * nothing until it faults. A longer piece of code sets a guard first.
 */
#ifndef RVT_UTIL_FAULT_H
#define RVT_UTIL_FAULT_H

#include "util/fault_state.h"

#include <setjmp.h>
#include <string.h>

/** Once: installs the handler, in front of any that the program has or will have. */
void rvt_catch_faults(void);

__rte_cold void rvt_unblock_faults(void);

/** This thread's signal mask may have changed unseen, as it does when a handler starts. */
void rvt_faults_may_be_blocked(void);

/** Before a thread touches the program's memory: a fault that it blocks would end the process. */
static inline void rvt_expect_faults(void)
{
	void *thread = __builtin_thread_pointer();

	if (unlikely(rvt_load(&rvt_fault_slot(thread)->unblocked) != thread))
		rvt_unblock_faults();
}

/** Reads a byte, and with @p write stores it again, unseen by sanitizers. False if that faults. */
bool rvt_try_touch(void *addr, bool write);

struct rvt_guard {
	const void *to, *from;
	size_t length;
	struct rvt_guard *outer;
	sigjmp_buf resume;
};

/**
 * Returns false from the calling function if @p statement faults in the @p size bytes at
 * @p destination or @p source. It is abandoned then, so it must hold nothing. Guards nest.
 */
#define RVT_GUARD(destination, source, size, statement) \
	do { \
		struct rvt_fault_state *guarded; \
		struct rvt_guard guard; \
		guard.to = (destination); \
		guard.from = (source); \
		guard.length = (size); \
		if (sigsetjmp(guard.resume, 0)) \
			return false; \
		guarded = rvt_fault_state(); \
		guard.outer = guarded->guard; \
		guarded->guard = &guard; \
		atomic_signal_fence(memory_order_seq_cst); \
		statement; \
		atomic_signal_fence(memory_order_seq_cst); \
		guarded->guard = guard.outer; \
	} while (0)

/** A row of the table. Each field is the distance from itself to an instruction. */
struct rvt_fixup {
	int32_t start, end, resume;
};

/** A move in assembly that goes to the label "fault" if it faults. It has %1 go to %0. */
#define RVT_MOVE(to, from, size, code, constraint, scratch) \
	__asm__ volatile goto("1: " code "\n2:\n" \
			      ".pushsection rvt_fixups, \"aR\"\n" \
			      ".balign 4\n" \
			      ".long 1b - ., 2b - ., %l[fault] - .\n" \
			      ".popsection" \
			      : "=" constraint(*(char(*)[size])(to)) \
			      : constraint(*(const char(*)[size])(from)) \
			      : scratch \
			      : fault)

#endif
