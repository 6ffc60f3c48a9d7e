/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_UTIL_NAP_H
#define RVT_UTIL_NAP_H

#include <rte_common.h>
#include <stdint.h>

#define RVT_SHORTEST_NAP_NS UINT64_C(20000)
/* Idling must cost under 1% of a CPU, and a virtual machine may spend 100 us on each waking. */
#define RVT_LONGEST_NAP_NS UINT64_C(20000000)

/** How long to sleep when no descriptor will announce work, after @p quiet ns without any. */
static inline uint64_t rvt_blind_nap(uint64_t quiet)
{
	uint64_t nap = RTE_MAX(quiet / 4, RVT_SHORTEST_NAP_NS);

	return RTE_MIN(nap, RVT_LONGEST_NAP_NS);
}

#endif
