/* SPDX-License-Identifier: BSD-3-Clause */
/* A device's attributes, as Linux shows them in /sys/class/infiniband. */
#ifndef RVT_PRELOAD_SYSFS_H
#define RVT_PRELOAD_SYSFS_H

/** Opens a copy of, say, "rvt0/ports/1/gids/0" as it is now. -1 if rvt has no such file. */
__attribute__((visibility("hidden"))) int rvt_preload_open_attribute(const char *path, int flags);

#endif
