/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/mapping.h"

#include "util/base.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Up to here it is quicker to have the kernel fault the pages in than to read its list of maps. */
#define LARGEST_POPULATED ((size_t)128 << 10)

static bool listed_as_mapped(uintptr_t start, uintptr_t end, bool write)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t capacity = 0;
	char *line = NULL;

	if (!maps) /* without /proc, only holes can be found */
		return !msync((void *)start, end - start, MS_ASYNC);
	while (start < end && getline(&line, &capacity, maps) > 0) {
		char *rest;
		uintptr_t from = strtoull(line, &rest, 16), to = strtoull(rest + 1, &rest, 16);

		if (to <= start)
			continue;
		if (from > start || rest[1] != 'r' || (write && rest[2] != 'w'))
			break;
		start = to;
	}
	free(line);
	fclose(maps);
	return start >= end;
}

bool rvt_memory_is_mapped(const void *addr, size_t length, bool write)
{
	uintptr_t page = getpagesize(), start = RTE_ALIGN_FLOOR((uintptr_t)addr, page);
	uintptr_t end = (uintptr_t)addr + length, from;

	if (!length || end < (uintptr_t)addr)
		return !length;
	/* Of a larger range only the last page, which finds a file that is shorter than its map. */
	from = length <= LARGEST_POPULATED ? start : RTE_ALIGN_FLOOR(end - 1, page);
	if (madvise((void *)from, end - from, write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ)) {
		if (errno == EFAULT) /* touching it would raise SIGBUS */
			return false;
	} else if (from == start) {
		return true;
	}
	return listed_as_mapped(start, end, write);
}
