/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICRC, 32 bytes at a time. */
#include "util/target.h"

#include <immintrin.h>

#define TARGET RVT_TARGET("pclmul,vpclmulqdq,avx2")

typedef __m256i vector;

static inline TARGET vector multiply(vector a, vector b)
{
	return _mm256_clmulepi64_epi128(a, b, 0x00) ^ _mm256_clmulepi64_epi128(a, b, 0x11);
}

static inline TARGET vector broadcast(const void *from)
{
	return _mm256_broadcastsi128_si256(_mm_load_si128(from));
}

static inline TARGET __m128i narrow(vector value)
{
	return _mm256_castsi256_si128(value) ^ _mm256_extracti128_si256(value, 1);
}

#include "drivers/common/roce/icrc_fold.h"

static bool usable(void)
{
	__builtin_cpu_init();
	return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2");
}

const struct rvt_icrc_variant rvt_icrc_vpclmulqdq = {"vpclmulqdq", usable, begin, extend,
						     extend_copy};
