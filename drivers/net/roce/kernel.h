/* SPDX-License-Identifier: BSD-3-Clause */
/* Living beside the kernel's own IP stack, on an interface that iface= names. */
#ifndef RVT_ROCE_KERNEL_H
#define RVT_ROCE_KERNEL_H

#include "drivers/common/ip/host.h"

#include <net/if.h>

/** Sockets that hold the RoCE port, so that the kernel does not call it unreachable. */
struct rvt_kernel_guard {
	unsigned int count;
	int fd[RVT_IP_MAX_ADDRESSES];
};

int rvt_kernel_find_interface(const char *name, int *index);

/** Fills in an empty ip= with the interface's addresses, and an empty gateway= with its own. */
int rvt_kernel_default_options(const char *iface, struct rvt_ip_options *options);

/** Leaves to the kernel those addresses of @p host that it has too, and guards them. */
int rvt_kernel_share(const char *iface, struct rvt_ip_host *host, struct rvt_kernel_guard *guard);

/** Also follows a failed rvt_kernel_share(). */
void rvt_kernel_release(struct rvt_kernel_guard *guard);

#endif
