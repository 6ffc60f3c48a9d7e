/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a device whose driver the caller brings. */
#ifndef RVT_VERBS_DEVICE_H
#define RVT_VERBS_DEVICE_H

#include "core/driver.h"

/** Opens a driver that is not in rvt_drivers[]. It finds @p arg in device->open_arg. */
struct ibv_context *rvt_open_driver(const struct rvt_driver *driver, const char *spec, void *arg);

#endif
