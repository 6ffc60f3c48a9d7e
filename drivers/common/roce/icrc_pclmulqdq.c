/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICRC, 16 bytes at a time. */
#include "drivers/common/roce/icrc_barrett.h"

#define TARGET __attribute__((target("pclmul,sse4.1")))

typedef __m128i vector;

static inline TARGET vector multiply(vector a, vector b)
{
	return _mm_clmulepi64_si128(a, b, 0x00) ^ _mm_clmulepi64_si128(a, b, 0x11);
}

static inline TARGET vector broadcast(const void *from)
{
	return _mm_load_si128(from);
}

static inline TARGET uint32_t reduce(vector value)
{
	return barrett(value);
}

#include "drivers/common/roce/icrc_fold.h"

static bool usable(void)
{
	__builtin_cpu_init();
	return __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("sse4.1");
}

const struct rvt_icrc_variant rvt_icrc_pclmulqdq = {"pclmulqdq", usable,      begin,
						    extend,	 extend_copy, seal_alike};
