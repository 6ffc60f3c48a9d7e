/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICRC, 32 bytes at a time; and 64 at a time for long packets, where the processor can. */
#include "drivers/common/roce/icrc_barrett.h"

#define TARGET __attribute__((target("pclmul,vpclmulqdq,avx2")))

typedef __m256i vector;

static inline TARGET vector multiply(vector a, vector b)
{
	return _mm256_clmulepi64_epi128(a, b, 0x00) ^ _mm256_clmulepi64_epi128(a, b, 0x11);
}

static inline TARGET vector broadcast(const void *from)
{
	return _mm256_broadcastsi128_si256(_mm_load_si128(from));
}

static inline TARGET uint32_t reduce(vector value)
{
	return barrett(_mm256_castsi256_si128(value) ^ _mm256_extracti128_si256(value, 1));
}

#include "drivers/common/roce/icrc_fold.h"

static bool usable(void)
{
	__builtin_cpu_init();
	return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2");
}

const struct rvt_icrc_variant rvt_icrc_vpclmulqdq = {"vpclmulqdq", usable,	begin,
						     extend,	   extend_copy, seal_alike};

#define WIDE_TARGET __attribute__((target("pclmul,vpclmulqdq,avx2,avx512f")))
#define WIDE_STRIDE (4 * sizeof(__m512i))

static inline __attribute__((always_inline)) WIDE_TARGET __m512i take_wide(const uint8_t *data,
									   size_t offset,
									   uint8_t *copy)
{
	__m512i value = _mm512_loadu_si512(data + offset);

	if (copy)
		_mm512_storeu_si512(copy + offset, value);
	return value;
}

/* Folds the data down to one stride and a rest, which have the same CRC, and leaves those to
 * fold(). */
static inline __attribute__((always_inline)) WIDE_TARGET uint32_t fold_wide(uint32_t state,
									    const uint8_t *data,
									    size_t length,
									    uint8_t *copy)
{
	__m512i stride = _mm512_broadcast_i32x4(
		_mm_load_si128((const void *)(multipliers_end(WIDE_STRIDE - 8) - 16)));
	size_t offset = WIDE_STRIDE, rest = length % WIDE_STRIDE;
	__m512i sum[8];

	if (length < 3 * WIDE_STRIDE)
		return fold(state, data, length, copy);
#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++)
		sum[i] = take_wide(data, i * sizeof(*sum), copy);
	sum[0] ^= (__m512i){state};
	for (; offset < length - rest; offset += WIDE_STRIDE)
#pragma GCC unroll 4
		for (size_t i = 0; i < 4; i++)
			sum[i] = _mm512_clmulepi64_epi128(sum[i], stride, 0x00) ^
				 _mm512_clmulepi64_epi128(sum[i], stride, 0x11) ^
				 take_wide(data, offset + i * sizeof(*sum), copy);
	if (rest) {
		memcpy(sum + 4, data + offset, rest);
		if (copy) /* not from the data, which may have changed since */
			memcpy(copy + offset, sum + 4, rest);
	}
	return extend(0, (const uint8_t *)sum, WIDE_STRIDE + rest);
}

static WIDE_TARGET uint32_t extend_wide(uint32_t state, const uint8_t *data, size_t length)
{
	return fold_wide(state, data, length, NULL);
}

__attribute__((nonnull)) static WIDE_TARGET uint32_t extend_copy_wide(uint32_t state,
								      const uint8_t *data,
								      size_t length, uint8_t *copy)
{
	return fold_wide(state, data, length, copy);
}

static bool usable_wide(void)
{
	return usable() && __builtin_cpu_supports("avx512f");
}

const struct rvt_icrc_variant rvt_icrc_avx512 = {"avx512",    usable_wide,	begin,
						 extend_wide, extend_copy_wide, seal_alike};
