/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICRC on aarch64, 16 bytes at a time. */
#include <arm_acle.h>
#include <arm_neon.h>
#include <sys/auxv.h>

#define TARGET __attribute__((target("+crc+crypto")))

typedef uint64x2_t vector;

static inline TARGET vector multiply(vector a, vector b)
{
	return (vector)vmull_p64(a[0], b[0]) ^ (vector)vmull_high_p64((poly64x2_t)a, (poly64x2_t)b);
}

static inline TARGET vector broadcast(const void *from)
{
	return vld1q_u64(from);
}

static inline TARGET uint32_t reduce(vector value)
{
	return __crc32d(0, value[0]) ^ (uint32_t)value[1];
}

#include "drivers/common/roce/icrc_fold.h"

static bool usable(void)
{
	return getauxval(AT_HWCAP) & HWCAP_PMULL && getauxval(AT_HWCAP) & HWCAP_CRC32;
}

const struct rvt_icrc_variant rvt_icrc_pmull = {"pmull", usable,      begin,
						extend,	 extend_copy, seal_alike};
