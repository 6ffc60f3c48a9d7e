/* SPDX-License-Identifier: BSD-3-Clause */
/* The directories that DPDK's EAL makes for each process, such as /var/run/dpdk/rvt-PID. */
#ifndef RVT_RUNTIME_RUNTIME_DIR_H
#define RVT_RUNTIME_RUNTIME_DIR_H

#define RVT_RUNTIME_PREFIX "rvt-"

/** The EAL makes this process's, and the one above, even when it has nothing to put in them. */
void rvt_remove_empty_runtime_dir(void);

/** Removes those beside it in which a killed process has left its telemetry socket. */
void rvt_remove_stale_runtime_dirs(void);

#endif
