/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Payload copies. Those named "try" are for regions: they return false, with the copy partly done,
 * if the program has taken the memory away.
 */
#ifndef RVT_UTIL_COPY_H
#define RVT_UTIL_COPY_H

#include "util/fault.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
	__has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define RVT_SANITIZED /* they cannot see into assembly */
#endif

void rvt_copy_long(void *to, const void *from, size_t length);
bool rvt_try_copy_long(void *to, const void *from, size_t length);
bool rvt_guarded_move(void *to, const void *from, size_t size, bool release);

/** Adds @p operand to a word, or swaps it in if the word is *@p old. Gives the word's old value. */
bool rvt_try_atomic(uint64_t *word, bool add, uint64_t operand, uint64_t *old);

/* Covers @p length, of one to two @p steps, with two fixed-size moves that may overlap. */
#define RVT_COPY_ENDS(to, from, length, step) \
	do { \
		memcpy(to, from, step); \
		memcpy((to) + (length) - (step), (from) + (length) - (step), step); \
	} while (0)

/** memcpy() without a call for short lengths, and without its cliff for long ones. */
static inline void rvt_copy(void *destination, const void *source, size_t length)
{
	const uint8_t *from = source;
	uint8_t *to = destination;

	if (length >= 8 && length <= 16)
		RVT_COPY_ENDS(to, from, length, 8);
	else if (length > 32)
		rvt_copy_long(to, from, length);
	else if (length > 16)
		RVT_COPY_ENDS(to, from, length, 16);
	else
		while (length--)
			*to++ = *from++;
}

/** Moves 1, 8 or 16 bytes. With @p release, 1 or 8 are stored whole and after earlier stores. */
static __rte_always_inline bool rvt_try_move(void *to, const void *from, size_t size, bool release)
{
#ifdef RVT_SANITIZED
	return rvt_guarded_move(to, from, size, release);
#else
	if (release)
		atomic_signal_fence(memory_order_release);
#ifdef __x86_64__
	if (size == 1)
		RVT_MOVE(to, from, 1, "movzbl %1, %%r11d; movb %%r11b, %0", "m", "r11");
	else if (size == 8)
		RVT_MOVE(to, from, 8, "movq %1, %%r11; movq %%r11, %0", "m", "r11");
	else
		RVT_MOVE(to, from, 16, "movups %1, %%xmm15; movups %%xmm15, %0", "m", "xmm15");
#else
	if (size == 1 && release)
		RVT_MOVE(to, from, 1, "ldrb w17, %1; stlrb w17, %0", "Q", "x17");
	else if (size == 1)
		RVT_MOVE(to, from, 1, "ldrb w17, %1; strb w17, %0", "Q", "x17");
	else if (release)
		RVT_MOVE(to, from, 8, "ldr x17, %1; stlr x17, %0", "Q", "x17");
	else if (size == 8)
		RVT_MOVE(to, from, 8, "ldr x17, %1; str x17, %0", "Q", "x17");
	else
		RVT_MOVE(to, from, 16, "ldr q31, %1; str q31, %0", "Q", "v31");
#endif
	return true;
fault:
	RVT_COLD_LABEL;
	return false;
#endif
}

/** As RVT_COPY_ENDS(). */
static __rte_always_inline bool rvt_try_ends(uint8_t *to, const uint8_t *from, size_t length,
					     size_t step)
{
	return rvt_try_move(to, from, step, false) &&
	       rvt_try_move(to + length - step, from + length - step, step, false);
}

static __rte_always_inline bool rvt_try_copy(void *destination, const void *source, size_t length)
{
	const uint8_t *from = source;
	uint8_t *to = destination;

	if (length == 8)
		return rvt_try_move(to, from, 8, false);
	if (length > 8 && length <= 16)
		return rvt_try_ends(to, from, length, 8);
	if (length > 32)
		return likely(rvt_try_copy_long(to, from, length));
	if (length > 16)
		return rvt_try_ends(to, from, length, 16);
	while (length--)
		if (!rvt_try_move(to++, from++, 1, false))
			return false;
	return true;
}

#endif
