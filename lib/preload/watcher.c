/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rvt-counters: writes a device's counters for a process that ends without doing so, as one does
 * that is killed or calls exec(). It is started by counters.c, and is of no use by hand.
 */
#include "counters_line.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	const struct rvt_stats *stats =
		mmap(NULL, sizeof(*stats), PROT_READ, MAP_SHARED, RVT_WATCHER_STATS, 0);
	char byte;

	if (stats == MAP_FAILED)
		return EXIT_FAILURE;
	if (read(RVT_WATCHER_PROCESS, &byte, 1) > 0)
		return EXIT_SUCCESS;
	return rvt_write_counters_line(RVT_WATCHER_OUTPUT, stats) ? EXIT_SUCCESS : EXIT_FAILURE;
}
