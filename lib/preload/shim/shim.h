/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_PRELOAD_SHIM_H
#define RVT_PRELOAD_SHIM_H

#include "../module.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#pragma GCC visibility push(hidden)

/** The module, or NULL if the program has made no verbs call yet. */
const struct rvt_preload_module *rvt_shim_module_if_loaded(void);

/** Loads it if need be. Ends the process with a message if it cannot. */
const struct rvt_preload_module *rvt_shim_module(void);

#pragma GCC visibility pop

/**
 * Defines next_NAME(), which gives the function that the shim's own @p name hides. It is looked up
 * as the shim loads, since dlsym() clears dlerror() and does not suit a signal handler.
 */
#define RVT_SHIM_HIDES(name) \
	static typeof(name) *next_##name(void) \
	{ \
		static _Atomic(typeof(name) *) found; \
		if (!found) \
			found = (typeof(name) *)dlsym(RTLD_NEXT, #name); \
		return found; \
	} \
\
	__attribute__((constructor)) static void find_##name(void) \
	{ \
		next_##name(); \
	}

/** What follows @p prefix in @p text, or NULL if it does not begin so. */
static inline const char *rvt_shim_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

#endif
