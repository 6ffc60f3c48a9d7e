/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/mapping.h"

#include "util/base.h"
#include "util/maps.h"
#include "util/system_call.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Up to here the kernel faults every page in. Of a larger mapping, it is asked for two. */
#define LARGEST_POPULATED ((size_t)128 << 10)

static bool listed_as_mapped(uintptr_t start, uintptr_t end, bool write)
{
	struct rvt_maps maps;

	if (!rvt_maps_open(&maps)) /* without /proc, only holes can be found */
		return true;
	while (start < end && rvt_maps_next(&maps)) {
		if (maps.end <= start)
			continue;
		if (maps.start > start || !maps.readable || (write && !maps.writable))
			break;
		start = maps.end;
	}
	rvt_maps_close(&maps);
	return start >= end;
}

/*
 * Faults in pages of each mapping in a range that has no holes; the last ones, which finds a file
 * that is shorter than its map. To tell whether the range is one mapping, the kernel is asked to
 * grow it into its own last page. That always fails: with EFAULT if it is several.
 */
static long populate(uintptr_t start, uintptr_t end, int advice)
{
	uintptr_t page = getpagesize(), length = end - start;
	uintptr_t middle = start + RTE_ALIGN_FLOOR(length / 2, page);
	long error = length <= LARGEST_POPULATED
			     ? 0
			     : rvt_system_call(SYS_mremap, start, length - page, length);

	if (error == -EFAULT)
		return populate(start, middle, advice) ?: populate(middle, end, advice);
	if (error == -ENOMEM || error == -EAGAIN)
		start = RTE_MAX(start, end - 2 * page);
	return rvt_system_call(SYS_madvise, start, end - start, advice);
}

bool rvt_memory_is_mapped(const void *addr, size_t length, bool write)
{
	uintptr_t page = getpagesize(), start = RTE_ALIGN_FLOOR((uintptr_t)addr, page);
	uintptr_t end = RTE_ALIGN_CEIL((uintptr_t)addr + length, page);
	long error;

	if (!length || length > end - start || end <= start)
		return !length;
	if (end - start > LARGEST_POPULATED &&
	    rvt_system_call(SYS_msync, start, end - start, MS_ASYNC))
		return false;
	error = populate(start, end, write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
	if (error != -EINVAL)
		return !error;
	/* The rights are wrong, or this is a device's memory, or the kernel is older than 5.14. */
	return !rvt_system_call(SYS_msync, start, end - start, MS_ASYNC) &&
	       listed_as_mapped(start, end, write);
}
