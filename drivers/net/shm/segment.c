/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static void *map(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

void *rvt_shm_segment_create(size_t size, int *fd)
{
	int made = memfd_create("rvt-shm", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *memory = NULL;

	if (made < 0)
		return NULL;
	if (!ftruncate(made, size) &&
	    !fcntl(made, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		memory = map(made, size);
	if (memory)
		*fd = made;
	else
		close(made);
	return memory;
}

/* Memory that can shrink, or that needs a hugepage to fill a hole, could raise SIGBUS here. */
void *rvt_shm_segment_map(int fd, size_t size)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) ||
	    system.f_type != TMPFS_MAGIC || fstat(fd, &file) || (size_t)file.st_size != size) {
		errno = EPROTO;
		return NULL;
	}
	return map(fd, size);
}
