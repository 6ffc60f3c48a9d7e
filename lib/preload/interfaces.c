/* SPDX-License-Identifier: BSD-3-Clause */
#include "interfaces.h"

#include "preload.h"
#include "wire/sockaddr.h"

#include <net/if.h>

static bool subnet_holds(const struct ifaddrs *entry, const union ibv_gid *gid)
{
	union ibv_gid ip, mask;

	if (!entry->ifa_addr || !entry->ifa_netmask)
		return false;
	ip = rvt_gid_of_sockaddr(entry->ifa_addr);
	mask = rvt_gid_of_sockaddr(entry->ifa_netmask);
	for (size_t i = 0; i < sizeof(ip.raw); i++)
		if ((ip.raw[i] ^ gid->raw[i]) & mask.raw[i])
			return false;
	return true;
}

unsigned int rvt_preload_interface_of(const union ibv_gid *gid)
{
	struct ifaddrs *list = NULL, *entry;
	unsigned int index;

	getifaddrs(&list);
	for (entry = list; entry && !subnet_holds(entry, gid);)
		entry = entry->ifa_next;
	index = if_nametoindex(entry ? entry->ifa_name : "lo");
	freeifaddrs(list);
	return index;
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
void rvt_preload_add_interfaces(struct ifaddrs **list)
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
