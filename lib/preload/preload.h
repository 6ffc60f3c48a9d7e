/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The preloaded library stands in front of libibverbs and librdmacm. It takes every call that
 * involves a device, and leaves them the pure ones, such as ibv_rate_to_mbps(). Every child of the
 * program inherits it, so it does nothing until it is called.
 */
#ifndef RVT_PRELOAD_H
#define RVT_PRELOAD_H

#include "rvt_cm.h"
#include "specs.h"
#include "util/log.h"
#include "verbs/context.h"

#include <errno.h>

#define RVT_PRELOAD_PORT 1

#pragma GCC visibility push(hidden)

/** The devices that RVT_DEV names, without opening them. Stores up to RVT_PRELOAD_MAX_DEVICES. */
int rvt_preload_list(struct ibv_device **devices);

/** The place in that list of the device with this name, or -1. */
int rvt_preload_index(const char *name);

/** The library's own context on a device, which is opened at first use and kept until exit. */
struct ibv_context *rvt_preload_device(int index);

/** The same, but NULL if the device is not open yet. */
struct ibv_context *rvt_preload_device_if_open(int index);

/** The one connection manager, over all devices with IP addresses. */
struct rvt_cm *rvt_preload_cm(void);

/** Counts the program's contexts: at exit, devices are closed only if it has none. */
void rvt_preload_count_contexts(int change);

#pragma GCC visibility pop

/** Reports that a call is not offered. Returns EOPNOTSUPP. */
static inline int rvt_preload_not_offered(const char *what)
{
	return rvt_refuse(EOPNOTSUPP, "%s is not offered", what);
}

/** For the calls that fail with -1 and errno. */
static inline int rvt_preload_result(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

#endif
