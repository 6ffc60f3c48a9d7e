/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/fence.h"

#include "util/base.h"
#include "util/clock.h"
#include "util/system_call.h"

#include <linux/membarrier.h>

/* Hundreds of times as long as a store stays in a processor's buffer. */
#define DRAIN_NS 200000

bool rvt_prepare_fences(void)
{
	return !rvt_system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

/* It is quick while the process has one thread. */
RTE_INIT(prepare_early)
{
	rvt_prepare_fences();
}

static bool fence(void)
{
	return !rvt_system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void rvt_fence_all_threads(void)
{
	if (fence() || (rvt_prepare_fences() && fence()))
		return;
	/* A seccomp filter may forbid the call at any time. */
	for (uint64_t end = rvt_clock() + DRAIN_NS; rvt_clock() < end;)
		rvt_pause();
}
