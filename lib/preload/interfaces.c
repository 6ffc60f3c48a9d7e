/* SPDX-License-Identifier: BSD-3-Clause */
#include "interfaces.h"

#include "preload.h"
#include "wire/sockaddr.h"

#include <net/if.h>

struct added_interface {
	struct ifaddrs entry;
	struct sockaddr_storage address;
};

static pthread_key_t entries;

__attribute__((constructor)) static void create_key(void)
{
	pthread_key_create(&entries, free);
}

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

/* On a link with LIDs, GID 0 is no IP address, but a later one may be. */
static bool find_ip_address(struct ibv_context *context, union ibv_gid *gid)
{
	struct ibv_port_attr port;

	if (rvt_query_port(context, RVT_PORT, &port))
		return false;
	for (int index = 0; index < port.gid_tbl_len; index++)
		if (!rvt_query_gid(context, RVT_PORT, index, gid) &&
		    (port.link_layer == IBV_LINK_LAYER_ETHERNET || rvt_gid_is_ipv4(gid)))
			return true;
	return false;
}

/* Not thread-local variables: a loaded module has room for only a few hundred bytes of those. */
static struct added_interface *entries_of_thread(void)
{
	if (!pthread_getspecific(entries))
		pthread_setspecific(entries,
				    calloc(RVT_MAX_DEVICES, sizeof(struct added_interface)));
	return pthread_getspecific(entries);
}

/* The C library frees its list as one block, and takes no notice of entries that are linked on. */
void rvt_preload_add_interfaces(struct ifaddrs **list)
{
	struct added_interface *added = entries_of_thread();
	struct ibv_device *devices[RVT_MAX_DEVICES];
	int count = rvt_preload_list(devices);
	struct ifaddrs **end = list;

	while (*end)
		end = &(*end)->ifa_next;
	for (int i = 0; added && i < count; i++) {
		struct ibv_context *context = rvt_preload_device_if_open(i);
		union ibv_gid gid;

		if (!context || !find_ip_address(context, &gid) || is_on_an_interface(*list, &gid))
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
