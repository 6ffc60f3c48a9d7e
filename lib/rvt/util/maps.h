/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the kernel's list of this process's mappings. It allocates nothing, so a hook may do it. */
#ifndef RVT_UTIL_MAPS_H
#define RVT_UTIL_MAPS_H

#include <stdbool.h>
#include <stdint.h>

struct rvt_maps {
	/* The mapping that was read last. */
	uintptr_t start, end, offset;
	bool readable, writable, shared, system_v;

	int fd;
	long taken, filled;
	char buffer[1024];
};

/** False if there is no /proc. */
bool rvt_maps_open(struct rvt_maps *maps);
void rvt_maps_close(struct rvt_maps *maps);

/** Goes to the next mapping, by rising address. False at the end. */
bool rvt_maps_next(struct rvt_maps *maps);

#endif
