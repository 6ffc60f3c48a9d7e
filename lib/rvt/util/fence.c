/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/fence.h"

#include "util/system_call.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <time.h>

/* Far longer than a store stays in a processor's buffer. */
#define DRAIN_NS 10000000

bool rvt_prepare_fences(void)
{
	return !rvt_system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

static bool fence(void)
{
	return !rvt_system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void rvt_fence_all_threads(void)
{
	struct timespec left = {.tv_nsec = DRAIN_NS};

	if (fence() || (rvt_prepare_fences() && fence()))
		return;
	/* A seccomp filter may forbid the call at any time. */
	while (rvt_system_call(SYS_nanosleep, (long)&left, (long)&left) == -EINTR)
		;
}
