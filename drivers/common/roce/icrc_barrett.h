/* SPDX-License-Identifier: BSD-3-Clause */
/* The last step of the ICRC on x86, whose CRC instruction has another polynomial. */
#ifndef RVT_ROCE_ICRC_BARRETT_H
#define RVT_ROCE_ICRC_BARRETT_H

#include "drivers/common/roce/icrc_tables.h"

#include <immintrin.h>

/* Barrett's reduction of 96 bits. */
static inline __attribute__((always_inline, target("pclmul,sse4.1"))) uint32_t barrett(__m128i sum)
{
	const __m128i constants = {(long long)RVT_ICRC_RECIPROCAL, RVT_ICRC_POLYNOMIAL};
	__m128i quotient = _mm_clmulepi64_si128(sum, constants, 0x00);

	return _mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, constants, 0x10), 2);
}

#endif
