/* SPDX-License-Identifier: BSD-3-Clause */
#include "sysfs.h"

#include "preload.h"

#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static bool show_gid(int fd, struct ibv_context *context, int index)
{
	union ibv_gid gid;

	if (rvt_query_gid(context, RVT_PRELOAD_PORT, index, &gid))
		return false;
	for (size_t i = 0; i < sizeof(gid.raw); i += 2)
		dprintf(fd, "%02x%02x%c", gid.raw[i], gid.raw[i + 1],
			i + 2 < sizeof(gid.raw) ? ':' : '\n');
	return true;
}

static bool show_gid_type(int fd, struct ibv_context *context, int index)
{
	struct ibv_gid_entry entry;

	return !ibv_query_gid_ex(context, RVT_PRELOAD_PORT, index, &entry, 0) &&
	       dprintf(fd, entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2\n" : "IB/RoCE v1\n") >
		       0;
}

static bool show_gid_interface(int fd, struct ibv_context *context, int index)
{
	struct ibv_gid_entry entry;
	char name[IF_NAMESIZE];

	return !ibv_query_gid_ex(context, RVT_PRELOAD_PORT, index, &entry, 0) &&
	       if_indextoname(entry.ndev_ifindex, name) && dprintf(fd, "%s\n", name) > 0;
}

static bool show_pkey(int fd, struct ibv_context *context, int index)
{
	__be16 pkey;

	return !rvt_query_pkey(context, RVT_PRELOAD_PORT, index, &pkey) &&
	       dprintf(fd, "0x%04x\n", be16toh(pkey)) > 0;
}

/* Each path ends in an index. A function returns false if the entry has no value. */
static const struct attribute {
	const char *directory;
	bool (*show)(int fd, struct ibv_context *context, int index);
} attributes[] = {
	{"ports/1/gids/", show_gid},
	{"ports/1/gid_attrs/types/", show_gid_type},
	{"ports/1/gid_attrs/ndevs/", show_gid_interface},
	{"ports/1/pkeys/", show_pkey},
};

static const struct attribute *find_attribute(const char *path, int *index)
{
	for (size_t i = 0; i < RTE_DIM(attributes); i++) {
		size_t length = strlen(attributes[i].directory);
		int end = 0;

		if (!strncmp(path, attributes[i].directory, length) &&
		    sscanf(path + length, "%4d%n", index, &end) == 1 && !path[length + end])
			return &attributes[i];
	}
	return NULL;
}

int rvt_preload_open_attribute(const char *path, int flags)
{
	const struct attribute *attribute;
	struct ibv_context *context;
	char name[IBV_SYSFS_NAME_MAX];
	int length = 0, device, index, fd;

	if (sscanf(path, "%63[^/]/%n", name, &length) != 1 || !length)
		return -1;
	device = rvt_preload_index(name);
	attribute = device < 0 ? NULL : find_attribute(path + length, &index);
	context = attribute ? rvt_preload_device(device) : NULL;
	fd = context ? memfd_create(name, flags & O_CLOEXEC ? MFD_CLOEXEC : 0) : -1;
	if (fd < 0 || (attribute->show(fd, context, index) && !lseek(fd, 0, SEEK_SET)))
		return fd;
	close(fd);
	return -1;
}
