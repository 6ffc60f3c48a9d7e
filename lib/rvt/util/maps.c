/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/maps.h"

#include "util/system_call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

bool rvt_maps_open(struct rvt_maps *maps)
{
	maps->taken = maps->filled = 0;
	maps->fd = (int)rvt_system_call(SYS_openat, AT_FDCWD, (long)"/proc/self/maps",
					O_RDONLY | O_CLOEXEC);
	return maps->fd >= 0;
}

void rvt_maps_close(struct rvt_maps *maps)
{
	rvt_system_call(SYS_close, maps->fd);
}

/* A newline at the end of the file. */
static char next_byte(struct rvt_maps *maps)
{
	if (maps->taken >= maps->filled) {
		maps->filled = rvt_system_call(SYS_read, maps->fd, (long)maps->buffer,
					       sizeof(maps->buffer));
		maps->taken = 0;
	}
	return (char)(maps->filled > 0 ? maps->buffer[maps->taken++] : '\n');
}

/* A line reads "START-END rw-p OFFSET DEVICE INODE NAME". The end of a long name is dropped. */
bool rvt_maps_next(struct rvt_maps *maps)
{
	char line[128] = "", *rest;
	size_t length = 0;

	for (char byte; (byte = next_byte(maps)) != '\n';)
		if (length < sizeof(line) - 1)
			line[length++] = byte;
	if (!length)
		return false;
	maps->start = strtoull(line, &rest, 16);
	maps->end = strtoull(rest + 1, &rest, 16);
	maps->readable = rest[1] == 'r';
	maps->writable = rest[2] == 'w';
	maps->shared = rest[4] == 's';
	maps->offset = strtoull(rest + 5, &rest, 16);
	maps->system_v = strstr(rest, " /SYSV");
	return true;
}
