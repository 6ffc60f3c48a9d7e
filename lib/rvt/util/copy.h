/* SPDX-License-Identifier: BSD-3-Clause */
/* Payload copies. */
#ifndef RVT_UTIL_COPY_H
#define RVT_UTIL_COPY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

void rvt_copy_long(void *to, const void *from, size_t length);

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

#endif
