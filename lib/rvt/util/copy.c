/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Written by hand because glibc's memcpy() uses "rep movsb" from 2 KiB on, which on AMD cores runs
 * twenty times slower when the destination lies just past the source, modulo 4096.
 */
#include "util/copy.h"

#ifdef __x86_64__
#include <immintrin.h>

#define MOVE_32(offset) \
	_mm256_storeu_si256((__m256i *)(to + (offset)), \
			    _mm256_loadu_si256((const __m256i *)(from + (offset))))

/* For more than 32 bytes. The first and last moves overlap the aligned ones between them. */
__attribute__((target("avx2"))) static void copy_avx2(uint8_t *to, const uint8_t *from,
						      size_t length)
{
	size_t done = 32 - ((uintptr_t)to & 31);

	MOVE_32(0);
	for (; done + 128 <= length; done += 128) {
		MOVE_32(done);
		MOVE_32(done + 32);
		MOVE_32(done + 64);
		MOVE_32(done + 96);
	}
	for (; done + 32 < length; done += 32)
		MOVE_32(done);
	MOVE_32(length - 32);
}
#endif

void rvt_copy_long(void *to, const void *from, size_t length)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2")) {
		copy_avx2(to, from, length);
		return;
	}
#endif
	memcpy(to, from, length);
}
