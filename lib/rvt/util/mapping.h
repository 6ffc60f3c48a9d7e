/* SPDX-License-Identifier: BSD-3-Clause */
/* What this process has mapped. */
#ifndef RVT_UTIL_MAPPING_H
#define RVT_UTIL_MAPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Whether this process has the range mapped, readable and, if @p write, writable. */
bool rvt_memory_is_mapped(const void *addr, size_t length, bool write);

/** Faults whole pages in, as a read or a write would. Returns 0 or a negative errno. */
long rvt_populate(uintptr_t start, uintptr_t end, bool write);

#endif
