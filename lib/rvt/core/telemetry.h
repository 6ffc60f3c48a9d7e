/* SPDX-License-Identifier: BSD-3-Clause */
/* The /rvt commands of DPDK's telemetry socket. */
#ifndef RVT_CORE_TELEMETRY_H
#define RVT_CORE_TELEMETRY_H

#include <sys/queue.h>

struct rvt_stats;

/** A device's place in the list that telemetry reads. */
struct rvt_telemetry_entry {
	TAILQ_ENTRY(rvt_telemetry_entry) link;
	const struct rvt_stats *stats; /* NULL unless it is listed */
	int id;
};

void rvt_telemetry_add(struct rvt_telemetry_entry *entry, const struct rvt_stats *stats);

/** Waits for a command that is reading the counters. The entry need not be listed. */
void rvt_telemetry_remove(struct rvt_telemetry_entry *entry);

#endif
