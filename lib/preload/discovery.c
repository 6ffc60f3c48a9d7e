/* SPDX-License-Identifier: BSD-3-Clause */
/* Some programs look for devices outside the verbs: in /dev, in /sys, or through dlopen(). */
#include "preload.h"
#include "wire/sockaddr.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

int uct_ib_device_is_accessible(struct ibv_device *device);
RVT_PRINTF(4) ssize_t ucs_read_file(char *buffer, size_t size, int silent, const char *format, ...);

static bool has_prefix(const char *path, const char *prefix)
{
	return !strncmp(basename(path), prefix, strlen(prefix));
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

WITH_JUMPS __attribute__((no_sanitize("address", "thread", "undefined"))) void *
dlopen(const char *path, int flags)
{
	void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");

	if (path && (has_prefix(path, "libibverbs.so") || has_prefix(path, "librdmacm.so")))
		path = RVT_PRELOAD_SONAME;
	JUMP return next(path, flags);
}

/* UCX would look for a character device in /dev/infiniband. */
int uct_ib_device_is_accessible(struct ibv_device *device)
{
	return rvt_preload_index(device->name) >= 0;
}

static bool is_own_gid_type_file(const char *path)
{
	char name[IBV_SYSFS_NAME_MAX];
	int matched = 0;

	return sscanf(path, "/sys/class/infiniband/%63[^/]/ports/1/gid_attrs/types/%n", name,
		      &matched) == 1 &&
	       matched && rvt_preload_index(name) >= 0;
}

/* UCX reads a GID's type from /sys with this. Finding none, it would refuse RoCEv2 peers. */
ssize_t ucs_read_file(char *buffer, size_t size, int silent, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	ssize_t length;
	int fd;

	(void)silent;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (is_own_gid_type_file(path))
		return snprintf(buffer, size, "RoCE v2\n");

	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	length = read(fd, buffer, size - 1);
	if (length >= 0)
		buffer[length] = '\0';
	close(fd);
	return length;
}

static bool is_on_an_interface(const struct ifaddrs *list, const union ibv_gid *gid)
{
	for (; list; list = list->ifa_next) {
		union ibv_gid ip =
			list->ifa_addr ? rvt_gid_of_sockaddr(list->ifa_addr) : (union ibv_gid){0};

		if (!(list->ifa_flags & IFF_LOOPBACK) && list->ifa_flags & IFF_UP &&
		    rvt_gid_equal(&ip, gid))
			return true;
	}
	return false;
}

/* The C library frees its list as one block, so entries that are linked on need no freeing. */
static void add_interfaces(struct ifaddrs **list)
{
	static __thread struct {
		struct ifaddrs entry;
		struct sockaddr_storage address;
	} added[RVT_PRELOAD_MAX_DEVICES];
	struct ibv_device *devices[RVT_PRELOAD_MAX_DEVICES];
	int count = rvt_preload_list(devices);
	struct ifaddrs **end = list;

	while (*end)
		end = &(*end)->ifa_next;
	for (int i = 0; i < count; i++) {
		struct ibv_context *context = rvt_preload_device_if_open(i);
		union ibv_gid gid;

		if (!context || rvt_query_gid(context, RVT_PRELOAD_PORT, 0, &gid) ||
		    is_on_an_interface(*list, &gid))
			continue;
		rvt_set_address(&added[i].address, &gid, 0);
		added[i].entry = (struct ifaddrs){.ifa_name = devices[i]->name,
						  .ifa_flags = IFF_UP | IFF_RUNNING,
						  .ifa_addr = (struct sockaddr *)&added[i].address};
		added[i].entry.ifa_netmask = added[i].entry.ifa_addr;
		*end = &added[i].entry;
		end = &added[i].entry.ifa_next;
	}
}

/* libfabric offers connections only at the addresses of interfaces other than loopback. */
int getifaddrs(struct ifaddrs **list)
{
	int (*next)(struct ifaddrs **) = dlsym(RTLD_NEXT, "getifaddrs");
	int result = next(list);
	Dl_info caller;

	if (!result && *list && dladdr(__builtin_return_address(0), &caller) &&
	    (has_prefix(caller.dli_fname, "libfabric") ||
	     has_prefix(caller.dli_fname, "libverbs-fi")))
		add_interfaces(list);
	return result;
}

#ifdef __SANITIZE_ADDRESS__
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
