/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_UTIL_CLOCK_H
#define RVT_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

/** Monotonic nanoseconds. The vDSO answers, so this is no system call. */
static inline uint64_t rvt_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

#endif
