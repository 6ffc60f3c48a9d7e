/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes DPDK's traces readable by babeltrace 2.1. */
#ifndef RVT_RUNTIME_TRACE_METADATA_H
#define RVT_RUNTIME_TRACE_METADATA_H

/** Amends the metadata that rte_trace_save() has just written. Returns 0 or an errno. */
int rvt_trace_metadata_amend(void);

#endif
