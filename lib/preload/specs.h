/* SPDX-License-Identifier: BSD-3-Clause */
/* The list in RVT_DEV. rvt-run checks it by the rules that the library will read it with. */
#ifndef RVT_PRELOAD_SPECS_H
#define RVT_PRELOAD_SPECS_H

#include "rvt.h"

#define RVT_PRELOAD_MAX_DEVICES 16

struct rvt_preload_specs {
	int count;
	const char *spec[RVT_PRELOAD_MAX_DEVICES];
	char name[RVT_PRELOAD_MAX_DEVICES][IBV_SYSFS_NAME_MAX];
};

/** Cuts @p list up in place. A bad spec is logged and left out, and its error is returned. */
__attribute__((visibility("hidden"))) int rvt_preload_split(char *list,
							    struct rvt_preload_specs *specs);

#endif
