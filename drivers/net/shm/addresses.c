/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/addresses.h"

#include "drivers/common/ip/netlink.h"
#include "drivers/net/shm/connections.h"
#include "drivers/net/shm/infiniband.h"

#include <errno.h>
#include <net/if.h>

/* Changes come in bursts, and reading the addresses holds up the engine. */
#define HOST_READ_INTERVAL (50 * SHM_MILLISECOND)

#define LOOPBACK_IFINDEX 1 /* in every network namespace */

enum rank {
	UPLINK,
	LOOPBACK,
	HOST_IPV4,
	HOST_IPV6,
};

void rvt_shm_list_gids(struct shm_device *shm)
{
	struct rvt_port_address loopback = {.ifindex = LOOPBACK_IFINDEX,
					    .route_prefix = RVT_ROUTE_HOST_ONLY};
	const struct shm_port *uplink = &shm->uplink.port;
	struct rvt_address_list list = shm->host;

	for (unsigned int i = 0; i < uplink->gid_count; i++)
		rvt_address_list_add(&list,
				     &(struct rvt_port_address){uplink->gid[i], uplink->ifindex[i],
								uplink->route_prefix[i]},
				     UPLINK);
	rvt_gid_set_ipv4(&loopback.gid, &(in_addr_t){htonl(INADDR_LOOPBACK)});
	rvt_address_list_add(&list, &loopback, LOOPBACK);
	rvt_port_set_addresses(shm->device, list.address, list.count);
}

static void note_address(void *list, const struct rvt_ip_address *address, unsigned int flags)
{
	if (flags & IFF_UP)
		rvt_address_list_add(list,
				     &(struct rvt_port_address){address->gid, address->ifindex,
								RVT_ROUTE_HOST_ONLY},
				     rvt_gid_is_ipv4(&address->gid) ? HOST_IPV4 : HOST_IPV6);
}

int rvt_shm_read_host(struct rvt_device *device)
{
	struct shm_device *shm = device->priv;
	struct rvt_address_list list = {0};
	int error = rvt_netlink_addresses(note_address, &list);

	if (!error)
		shm->host = list;
	rvt_shm_list_gids(shm);
	return error;
}

/* Where a sandbox forbids netlink, loopback is enough to work with. */
int rvt_shm_follow_host(struct shm_device *shm, int (*read_host)(struct rvt_device *device),
			bool routes)
{
	int fd = rvt_netlink_subscribe(routes);
	int error = fd < 0 ? 0 : rvt_shm_endpoint_watch_host(&shm->endpoint, fd);

	if (error)
		return rvt_fail(error, "cannot follow the host's addresses: %s", strerror(error));
	shm->read_host = read_host;
	shm->endpoint.host_changed = read_host(shm->device) && fd >= 0;
	return 0;
}

void rvt_shm_report_link(struct shm_device *shm)
{
	struct shm_device *first = shm_of_device(shm->device);
	uint32_t bit = 1u << shm->endpoint.engine->index;
	bool up = shm->uplink.ready && shm->uplink.port.active;

	pthread_mutex_lock(&first->mutex);
	first->engines_down = up ? first->engines_down & ~bit : first->engines_down | bit;
	first->follows_rvtd |= shm->uplink.ready;
	if (first->follows_rvtd)
		rvt_port_set_state(shm->device,
				   first->engines_down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE);
	pthread_mutex_unlock(&first->mutex);
}

static void take_uplink_port(struct shm_device *shm)
{
	shm->port_changed = false;
	shm->device->caps.window = RTE_MIN(shm->uplink.port.window, SHM_WINDOW);
	shm->device->caps.lossy = true;
	rvt_shm_set_mtu(shm);
	rvt_port_set_speed(shm->device, shm->uplink.port.megabits);
	if (shm_is_omni_path(shm))
		rvt_shm_opa_take_port(shm);
	else
		rvt_shm_list_gids(shm);
	rvt_shm_report_link(shm);
}

void rvt_shm_update_port(struct shm_device *shm)
{
	struct shm_endpoint *endpoint = &shm->endpoint;
	bool host_due = endpoint->host_changed && endpoint->engine->now >= shm->next_host_read;

	if ((!host_due && !shm->port_changed) || !rvt_engine_hold_others(shm->device))
		return;
	if (shm->port_changed)
		take_uplink_port(shm);
	if (host_due) {
		shm->next_host_read = endpoint->engine->now + HOST_READ_INTERVAL;
		rvt_netlink_changed(endpoint->notice_fd);
		endpoint->host_changed = shm->read_host(shm->device);
	}
	rvt_engine_release_others(shm->device);
}

uint64_t rvt_shm_port_timeout(const struct shm_device *shm)
{
	uint64_t now = shm->endpoint.engine->now;

	if (shm->port_changed)
		return SHM_MILLISECOND;
	if (!shm->endpoint.host_changed)
		return UINT64_MAX;
	return RTE_MAX(shm->next_host_read, now + SHM_MILLISECOND) - now;
}

/* The first GID that is rvtd's, or -1. */
static int uplink_index(const struct rvt_port *port)
{
	for (int index = 0; index < port->attr.gid_tbl_len; index++)
		if (!rvt_gid_is_empty(&port->gid[index]) &&
		    port->route_prefix[index] != RVT_ROUTE_HOST_ONLY)
			return index;
	return -1;
}

int rvt_shm_check_address(struct rvt_device *device, const struct ibv_ah_attr *attr)
{
	const struct ibv_global_route *route = &attr->grh;
	struct shm_device *shm = device->priv;

	if (shm_is_infiniband(device)) {
		rvt_shm_ib_check_address(shm, attr);
		return 0;
	}
	if (rvt_gid_is_multicast(&route->dgid) || rvt_find_gid(device, &route->dgid) >= 0 ||
	    device->port.route_prefix[route->sgid_index] != RVT_ROUTE_HOST_ONLY)
		return 0;
	if (shm->uplink.required && uplink_index(&device->port) < 0)
		return rvt_fail(ENETUNREACH, "cannot reach %s: rvtd's interface has no address",
				rvt_gid_format(&route->dgid).text);
	if (shm->uplink.required)
		return rvt_fail(ENETUNREACH,
				"cannot reach %s from GID %u, which is not rvtd's. Use GID %d",
				rvt_gid_format(&route->dgid).text, route->sgid_index,
				uplink_index(&device->port));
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
	if (shm->uplink.required && shm->lease_count && mtu < device->port.attr.active_mtu)
		device->port.former_mtu =
			RTE_MAX(device->port.former_mtu, device->port.attr.active_mtu);
	device->port.attr.max_mtu = IBV_MTU_4096;
	device->port.attr.active_mtu = mtu;
}
