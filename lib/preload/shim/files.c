/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Programs that have found a device go on to read its attributes in /sys/class/infiniband, and to
 * check its node in /dev/infiniband. Every other path goes to the C library as it is.
 */
#undef _FILE_OFFSET_BITS /* each name below must mean itself */
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include "shim.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* What open() becomes in a fortified program, and stat() in one built for glibc before 2.33. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __xstat(int version, const char *path, struct stat *status);
int __xstat64(int version, const char *path, struct stat64 *status);

/* The headers promise that a path is never NULL, but the C library answers one with EFAULT. */
static const char *below(const char *volatile path, const char *directory)
{
	return path ? rvt_shim_after(path, directory) : NULL;
}

static int open_attribute(const char *path, int flags)
{
	const char *rest = below(path, "/sys/class/infiniband/");

	return rest && (flags & O_ACCMODE) == O_RDONLY
		       ? rvt_shim_module()->open_attribute(rest, flags)
		       : -1;
}

/* A device's node is a character device that anyone may read and write. */
static const char *redirect(const char *path)
{
	const char *name = below(path, "/dev/infiniband/");

	return name && rvt_shim_module()->has_device(name) ? "/dev/null" : path;
}

#define OPEN(name) \
	RVT_SHIM_HIDES(name) \
	RVT_SHIM_HIDES(__##name##_2) \
\
	int name(const char *path, int flags, ...) \
	{ \
		int fd = open_attribute(path, flags); \
		mode_t mode = 0; \
		va_list rest; \
\
		va_start(rest, flags); \
		if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE) \
			mode = va_arg(rest, mode_t); \
		va_end(rest); \
		return fd >= 0 ? fd : next_##name()(path, flags, mode); \
	} \
\
	int __##name##_2(const char *path, int flags) \
	{ \
		int fd = open_attribute(path, flags); \
\
		return fd >= 0 ? fd : next___##name##_2()(path, flags); \
	}

#define FOPEN(name) \
	RVT_SHIM_HIDES(name) \
\
	FILE *name(const char *path, const char *mode) \
	{ \
		int flags = (*mode == 'r' && !strchr(mode, '+') ? O_RDONLY : O_RDWR) | \
			    (strchr(mode, 'e') ? O_CLOEXEC : 0); \
		int fd = open_attribute(path, flags); \
\
		return fd >= 0 ? fdopen(fd, "r") : next_##name()(path, mode); \
	}

/* The old call has no default version that dlsym() could find, and the new one does the same. */
#define STAT(name) \
	RVT_SHIM_HIDES(name) \
\
	int name(const char *path, struct name *status) \
	{ \
		return next_##name()(redirect(path), status); \
	} \
\
	int __x##name(int version, const char *path, struct name *status) \
	{ \
		(void)version; \
		return name(path, status); \
	}

OPEN(open)
OPEN(open64)
FOPEN(fopen)
FOPEN(fopen64)
STAT(stat)
STAT(stat64)
RVT_SHIM_HIDES(access)

int access(const char *path, int mode)
{
	return next_access()(redirect(path), mode);
}
