/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The preloaded library is a shim that needs only the C library, so a program finds its own
 * libraries as it would without rvt. At the first verbs call the shim loads the module, which holds
 * librvt and links DPDK. This is what the shim asks of the module besides the calls themselves.
 */
#ifndef RVT_PRELOAD_MODULE_H
#define RVT_PRELOAD_MODULE_H

#include <ifaddrs.h>
#include <stdbool.h>

struct rvt_preload_module {
	/** Opens a file below /sys/class/infiniband/ for reading. -1 if it is not rvt's. */
	int (*open_attribute)(const char *path, int flags);

	/** Whether a name in /dev/infiniband/ is one of rvt's devices. */
	bool (*has_device)(const char *name);

	/** Links the open devices' addresses onto what getifaddrs() gave. */
	void (*add_interfaces)(struct ifaddrs **list);

	/** Whether DPDK should load a driver, such as "net_pcap.so.23". */
	bool (*needs_plugin)(const char *name);

	/** What _exit() does before the process ends. */
	void (*leave_at_once)(void);
};

extern const struct rvt_preload_module rvt_preload_module;

#endif
