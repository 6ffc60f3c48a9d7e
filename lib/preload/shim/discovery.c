/* SPDX-License-Identifier: BSD-3-Clause */
/* Some programs look for devices outside the verbs: through dlopen() or interfaces. */
#include "shim.h"

RVT_SHIM_HIDES(dlopen)
RVT_SHIM_HIDES(getifaddrs)

static const char *after_name(const char *path, const char *prefix)
{
	return rvt_shim_after(basename(path), prefix);
}

/*
 * DPDK's EAL loads every driver that is installed, and with them the system's libraries. Those that
 * sit on libibverbs would be given rvt's devices, or fail to link with the program's rdma-core.
 */
static bool is_unwanted_plugin(const char *path)
{
	const struct rvt_preload_module *module = rvt_shim_module_if_loaded();
	const char *name = strchr(path, '/') ? after_name(path, "librte_") : NULL;

	if (!name)
		return false;
	return strstr(name, "_mlx") || strstr(name, "_mana") ||
	       (module && !module->needs_plugin(name));
}

/*
 * A handle finds its own symbols before any preloaded ones, so NCCL and its like get this library
 * in place of the real ones. dlopen() searches by its caller's RUNPATH, and knows its caller by the
 * return address: hence the attributes, which make sure that the last call is a jump.
 */
#ifdef __clang__
#define WITH_JUMPS
#define JUMP __attribute__((musttail))
#else
#define WITH_JUMPS __attribute__((optimize("O2"), no_profile_instrument_function))
#define JUMP
#endif

WITH_JUMPS void *dlopen(const char *path, int flags)
{
	void *(*next)(const char *, int) = next_dlopen();

	if (path && (after_name(path, "libibverbs.so") || after_name(path, "librdmacm.so") ||
		     is_unwanted_plugin(path)))
		path = RVT_PRELOAD_SONAME;
	JUMP return next(path, flags);
}

/* libfabric offers connections only at the addresses of interfaces other than loopback. */
int getifaddrs(struct ifaddrs **list)
{
	const struct rvt_preload_module *module = rvt_shim_module_if_loaded();
	int result = next_getifaddrs()(list);
	Dl_info caller;

	if (module && !result && *list && dladdr(__builtin_return_address(0), &caller) &&
	    (after_name(caller.dli_fname, "libfabric") ||
	     after_name(caller.dli_fname, "libverbs-fi")))
		module->add_interfaces(list);
	return result;
}

#ifdef RVT_WITH_ASAN
/*
 * Preloaded, AddressSanitizer starts within the first malloc(), which libgpg-error makes while it
 * holds gettext's lock. It looks this symbol up, and a miss has dlerror() translate a message. That
 * corrupts the lock, and any program that then calls textdomain() hangs. NULL means "not Swift".
 */
char *swift_demangle(void);

char *swift_demangle(void)
{
	return NULL;
}
#endif
