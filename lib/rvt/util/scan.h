/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers and lists of CPUs, as a spec writes them. Inline, so that the programs can share it. */
#ifndef RVT_UTIL_SCAN_H
#define RVT_UTIL_SCAN_H

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/** Decimal, or hexadecimal after 0x. Returns the rest of the text, or NULL. */
static inline const char *rvt_scan_number(const char *text, uint64_t *number)
{
	char *rest;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &rest, strncmp(text, "0x", 2) ? 10 : 16);
	return errno ? NULL : rest;
}

/**
 * Reads a list such as 2,4-5 or [2,4-5], in its order. Returns how many CPUs it names, or 0 if it
 * is malformed or they do not fit. libnuma's parser would know only this machine's CPUs.
 */
static inline unsigned int rvt_scan_cpus(const char *text, int *cpus, unsigned int capacity)
{
	bool bracketed = *text == '[';
	unsigned int count = 0;

	for (text += bracketed;; text++) {
		uint64_t first = 0, last;

		text = rvt_scan_number(text, &first);
		last = first;
		if (text && *text == '-')
			text = rvt_scan_number(text + 1, &last);
		if (!text || first > last || last >= CPU_SETSIZE ||
		    last - first >= capacity - count)
			return 0;
		while (first <= last)
			cpus[count++] = (int)first++;
		if (*text != ',')
			return strcmp(text, bracketed ? "]" : "") ? 0 : count;
	}
}

#endif
