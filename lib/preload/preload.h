/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The module has every call of libibverbs and librdmacm that involves a device. These are the
 * process's devices, which those calls share.
 */
#ifndef RVT_PRELOAD_H
#define RVT_PRELOAD_H

#include "rvt_cm.h"

#include "verbs/context.h"

/** The devices that RVT_DEV names, without opening them. Stores up to RVT_MAX_DEVICES. */
int rvt_preload_list(struct ibv_device **devices);

/** The place in that list of the device with this name, or -1. */
int rvt_preload_index(const char *name);

/** The spec of the device at that place. */
const char *rvt_preload_spec(int index);

/** The library's own context on a device, which is opened at first use and kept until exit. */
struct ibv_context *rvt_preload_device(int index);

/** The same, but NULL if the device is not open yet. */
struct ibv_context *rvt_preload_device_if_open(int index);

/** The one connection manager, over all devices with IP addresses. */
struct rvt_cm *rvt_preload_cm(void);

/** Counts the program's contexts: at exit, devices are closed only if it has none. */
void rvt_preload_count_contexts(int change);

/** Whether rvt_preload_device() is opening one just now, in any thread. */
bool rvt_preload_is_opening(void);

/** For _exit(), and so for signal handlers: waits a second for a device, and five for a NIC. */
void rvt_preload_leave_at_once(void);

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
