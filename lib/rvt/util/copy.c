/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Written by hand because glibc's memcpy() uses "rep movsb" from 2 KiB on, which on AMD cores runs
 * twenty times slower when the destination lies just past the source, modulo 4096.
 */
#include "util/copy.h"

/* From here on, memcpy() makes up for the cost of a guard. */
#define GUARD_PAYS 256

/* ThreadSanitizer holds a lock during an atomic, which must therefore not be abandoned. */
static bool may_store_atomically(void *addr __rte_unused)
{
#ifdef RVT_SANITIZED
	return rvt_try_touch(addr, true);
#else
	return true;
#endif
}

bool rvt_guarded_move(void *to, const void *from, size_t size, bool release)
{
	uint64_t word;

	if (release && !may_store_atomically(to))
		return false;
	if (!release) {
		RVT_GUARD(to, from, size, memcpy(to, from, size));
	} else if (size == 1) {
		RVT_GUARD(to, from, size,
			  rvt_release((_Atomic uint8_t *)to, *(const uint8_t *)from));
	} else {
		memcpy(&word, from, sizeof(word));
		RVT_GUARD(to, to, size, rvt_release((_Atomic uint64_t *)to, word));
	}
	return true;
}

#if defined(__x86_64__) && !defined(RVT_SANITIZED)
#define MOVE_32(offset) \
	RVT_MOVE(to + (offset), from + (offset), 32, "vmovdqu %1, %%ymm0; vmovdqu %%ymm0, %0", \
		 "m", "xmm0")

/* For more than 32 bytes. The first and last moves overlap the aligned ones between them. */
__attribute__((target("avx2"))) static bool copy_avx2(uint8_t *to, const uint8_t *from,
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
	__builtin_ia32_vzeroupper();
	return true;
fault:
	RVT_COLD_LABEL;
	__builtin_ia32_vzeroupper();
	return false;
}
#endif

static __rte_noinline bool copy_anywhere(uint8_t *to, const uint8_t *from, size_t length)
{
	if (length >= GUARD_PAYS)
		return rvt_guarded_move(to, from, length, false);
	for (size_t done = 0; done + 16 < length; done += 16)
		if (!rvt_try_move(to + done, from + done, 16, false))
			return false;
	return rvt_try_move(to + length - 16, from + length - 16, 16, false);
}

bool rvt_try_copy_long(void *to, const void *from, size_t length)
{
#if defined(__x86_64__) && !defined(RVT_SANITIZED)
	if (__builtin_cpu_supports("avx2"))
		return copy_avx2(to, from, length);
#endif
	return copy_anywhere(to, from, length);
}

void rvt_copy_long(void *to, const void *from, size_t length)
{
	if (unlikely(!rvt_try_copy_long(to, from, length)))
		memcpy(to, from, length); /* a bad pointer: the program gets its signal */
}

bool rvt_try_atomic(uint64_t *word, bool add, uint64_t operand, uint64_t *old)
{
	_Atomic uint64_t *target = (_Atomic uint64_t *)word;

	if (!may_store_atomically(word))
		return false;
	if (add)
		RVT_GUARD(word, word, sizeof(*word), *old = atomic_fetch_add(target, operand));
	else
		RVT_GUARD(word, word, sizeof(*word),
			  atomic_compare_exchange_strong(target, old, operand));
	return true;
}
