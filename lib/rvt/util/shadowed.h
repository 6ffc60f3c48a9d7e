/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_UTIL_SHADOWED_H
#define RVT_UTIL_SHADOWED_H

#include <dlfcn.h>
#include <stdbool.h>

/* Only in the copy that the preload library passes its calls to. */
extern const struct rvt_preload_module rvt_preload_module __attribute__((weak));

/**
 * Whether another copy of the library takes the program's calls, as the preloaded one does when a
 * program that links librvt runs under rvt-run. The idle copy must register nothing with DPDK.
 */
static inline bool rvt_is_shadowed(void)
{
	static const char here;
	void *entry = dlsym(RTLD_DEFAULT, "rvt_open_device");
	Dl_info used, own;

	return !&rvt_preload_module && entry && dladdr(entry, &used) && dladdr(&here, &own) &&
	       used.dli_fbase != own.dli_fbase;
}

#endif
