/* SPDX-License-Identifier: BSD-3-Clause */
/* The addresses that a shm device answers to. Any of them reaches any process. */
#include "drivers/net/shm/shm.h"
#include "wire/sockaddr.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>

struct gid_list {
	union ibv_gid gid[RVT_MAX_GIDS];
	unsigned int count;
};

static bool is_listed(const struct gid_list *list, const union ibv_gid *gid)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (rvt_gid_equal(&list->gid[i], gid))
			return true;
	return false;
}

static void add_gid(struct gid_list *list, const union ibv_gid *gid)
{
	if (list->count < RVT_MAX_GIDS && !is_listed(list, gid))
		list->gid[list->count++] = *gid;
}

static void add_ipv4(struct gid_list *list, in_addr_t address)
{
	union ibv_gid gid;

	rvt_gid_set_ipv4(&gid, &address);
	add_gid(list, &gid);
}

static void add_family(struct gid_list *list, const struct ifaddrs *entry, int family)
{
	for (; entry; entry = entry->ifa_next) {
		union ibv_gid gid;

		if (!entry->ifa_addr || entry->ifa_addr->sa_family != family ||
		    !(entry->ifa_flags & IFF_UP))
			continue;
		gid = rvt_gid_of_sockaddr(entry->ifa_addr);
		add_gid(list, &gid);
	}
}

/* QPs and address handles hold an index, and peers have been told the address that it had. */
static void update_table(struct shm_device *shm, const struct gid_list *list)
{
	const struct shm_port *uplink = &shm->uplink.port;
	struct rvt_port *port = &shm->device->port;
	unsigned int place = 0;

	for (unsigned int i = 0; i < RVT_MAX_GIDS; i++)
		if (!shm->has_had_qps || !is_listed(list, &port->gid[i]))
			port->gid[i] = (union ibv_gid){0};
	for (unsigned int i = 0; i < list->count; i++) {
		if (rvt_find_gid(shm->device, &list->gid[i]) >= 0)
			continue;
		while (place < RVT_MAX_GIDS - 1 && !rvt_gid_is_empty(&port->gid[place]))
			place++;
		port->gid[place] = list->gid[i];
	}
	memset(port->route_prefix, RVT_ROUTE_HOST_ONLY, sizeof(port->route_prefix));
	for (unsigned int i = 0; i < uplink->gid_count; i++) {
		int index = rvt_find_gid(shm->device, &uplink->gid[i]);

		if (index >= 0)
			port->route_prefix[index] = uplink->route_prefix[i];
	}
}

void rvt_shm_list_gids(struct shm_device *shm)
{
	struct gid_list list = {0};
	struct ifaddrs *host;

	for (unsigned int i = 0; i < shm->uplink.port.gid_count; i++)
		add_gid(&list, &shm->uplink.port.gid[i]);
	add_ipv4(&list, htonl(INADDR_LOOPBACK));
	/* Where a sandbox forbids netlink, loopback is enough to work with. */
	if (!getifaddrs(&host)) {
		add_family(&list, host, AF_INET);
		add_family(&list, host, AF_INET6);
		freeifaddrs(host);
	}
	update_table(shm, &list);
}

int rvt_shm_check_address(struct rvt_device *device, const struct ibv_ah_attr *attr)
{
	const struct ibv_global_route *route = &attr->grh;
	struct shm_device *shm = device->priv;

	if (rvt_gid_is_multicast(&route->dgid) || rvt_find_gid(device, &route->dgid) >= 0 ||
	    shm_port_has(&shm->uplink.port, &device->port.gid[route->sgid_index]))
		return 0;
	if (shm->uplink.wanted)
		return rvt_fail(ENETUNREACH,
				"cannot reach %s from GID %u, which is not rvtd's. Use GID %d",
				rvt_gid_format(&route->dgid).text, route->sgid_index,
				rvt_find_gid(device, &shm->uplink.port.gid[0]));
	/* As on a card, the address is accepted and nothing answers. */
	if (!shm->warned_unreachable)
		rvt_log(RVT_LOG_WARNING,
			"%s is not an address of this host, and shm reaches no other by itself. "
			"Start rvtd, or use a roce device",
			rvt_gid_format(&route->dgid).text);
	shm->warned_unreachable = true;
	return 0;
}

void rvt_shm_set_mtu(struct shm_device *shm)
{
	struct rvt_device *device = shm->device;
	enum ibv_mtu mtu = shm->uplink.port.mtu ? shm->uplink.port.mtu : IBV_MTU_4096;

	if (device->settings.mtu)
		mtu = RTE_MIN(mtu, rvt_mtu_within(device->settings.mtu));
	/* Once the device is open, its program may count on the larger one for local traffic. */
	if (shm->uplink.ready && shm->lease_count && mtu < device->port.attr.active_mtu)
		device->port.former_mtu =
			RTE_MAX(device->port.former_mtu, device->port.attr.active_mtu);
	device->port.attr.max_mtu = IBV_MTU_4096;
	device->port.attr.active_mtu = mtu;
}
