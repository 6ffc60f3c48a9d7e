/* SPDX-License-Identifier: BSD-3-Clause */
#include "app/rvtd/clients.h"

#include "app/rvtd/groups.h"
#include "app/rvtd/services.h"
#include "app/rvtd/switch.h"

void rvtd_announce_port(struct rvtd *rvtd)
{
	const struct rvt_device *device = rvtd->device;
	struct shm_port port = {
		.mtu = RTE_MIN(device->port.attr.active_mtu, IBV_MTU_4096),
		.window = device->caps.window,
		.active = rvt_load(&device->port.state) == IBV_PORT_ACTIVE,
		.megabits = rvt_load(&device->port.megabits),
	};

	if (device->port.attr.link_layer == IBV_LINK_LAYER_INFINIBAND) {
		port.omni_path = true;
		port.lid = device->port.attr.lid;
		port.sm_lid = device->port.attr.sm_lid;
		port.sm_sl = device->port.attr.sm_sl;
		memcpy(port.pkey, device->port.pkey, sizeof(port.pkey));
	}
	for (unsigned int i = 0; i < RVT_MAX_GIDS && port.gid_count < SHM_UPLINK_GIDS; i++) {
		if (rvt_find_gid(device, &device->port.gid[i]) != (int)i) /* empty, or a repeat */
			continue;
		port.ifindex[port.gid_count] = device->port.ifindex[i];
		port.route_prefix[port.gid_count] = device->port.route_prefix[i];
		port.gid[port.gid_count++] = device->port.gid[i];
	}
	if (!memcmp((const char *)&port, (const char *)&rvtd->port, sizeof(port)))
		return;
	rvt_shm_server_lock(rvtd->server);
	rvtd->port = port;
	rvt_shm_server_unlock(rvtd->server);
	rvt_shm_server_set_port(rvtd->server, &port);
}

static int accept_client(void *rvtd, struct shm_client *shm, const struct ucred *peer)
{
	struct rvtd_client *client;
	int error = rvtd_add_client(shm, peer->uid, &client);

	if (error)
		return error;
	client->rvtd = rvtd;
	shm->owner = client;
	return 0;
}

static void add_queue(void *client)
{
	rvtd_add_connection(client);
}

static int claim_block(void *owner, const struct shm_block_claim *claim, uint16_t *other)
{
	struct rvtd_client *client = owner;

	return rvtd_claim_block(client->rvtd->block, client, claim, other);
}

static int take_claim(void *owner, const struct shm_claim *claim)
{
	struct rvtd_client *client = owner;

	if (claim->kind == SHM_CLAIM_SERVICE)
		return rvtd_claim_service(client, claim->id);
	return rvtd_join(client->rvtd->device, client, &claim->group);
}

static void release_claim(void *owner, const struct shm_claim *claim)
{
	struct rvtd_client *client = owner;

	if (claim->kind == SHM_CLAIM_SERVICE)
		rvtd_release_service(client, claim->id);
	else
		rvtd_leave(client->rvtd->device, client, &claim->group);
}

static void disconnected(void *owner)
{
	struct rvtd_client *client = owner;

	rvtd_leave_all(client->rvtd->device, client);
	rvtd_release_services(client);
	rvtd_release_blocks(client);
}

static void freed(void *client)
{
	rvtd_remove_client(client);
}

static void tick(void *rvtd)
{
	rvtd_announce_port(rvtd);
}

const struct shm_server_ops rvtd_server_ops = {
	.accept = accept_client,
	.add_queue = add_queue,
	.claim_block = claim_block,
	.claim = take_claim,
	.release = release_claim,
	.receive = rvtd_from_client,
	.disconnected = disconnected,
	.freed = freed,
	.tick = tick,
};
