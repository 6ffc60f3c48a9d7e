/* SPDX-License-Identifier: BSD-3-Clause */
/* What clients ask for (QP numbers, ports and groups), and what they are told of the port. */
#include "app/rvtd/rvtd.h"

#include "app/rvtd/groups.h"
#include "app/rvtd/services.h"
#include "drivers/net/shm/segment.h"

#include <stdio.h>

/** What fits in a client's ring, so that one QP alone does not overflow it. */
#define RING_PACKETS (SHM_DATA_LINES / shm_lines(RVT_MAX_HEADER + 4096) - 8)

static bool tell_port(struct rvtd *rvtd, struct shm_channel *client)
{
	struct shm_message message = {.type = SHM_PORT};

	message.port = rvtd->port;
	return !rvt_shm_tell(client->fd, &message, -1);
}

void rvtd_announce_port(struct rvtd *rvtd)
{
	const struct rvt_device *device = rvtd->device;
	struct shm_port port = {
		.mtu = device->port.attr.active_mtu,
		.window = RTE_MIN(device->caps.window, RING_PACKETS),
		.active = rvt_load(&device->port.state) == IBV_PORT_ACTIVE,
		.megabits = rvt_load(&device->port.megabits),
	};

	for (unsigned int i = 0; i < RVT_MAX_GIDS && port.gid_count < SHM_UPLINK_GIDS; i++) {
		if (rvt_gid_is_empty(&device->port.gid[i]))
			continue;
		port.route_prefix[port.gid_count] = device->port.route_prefix[i];
		port.gid[port.gid_count++] = device->port.gid[i];
	}
	if (!memcmp((const char *)&port, (const char *)&rvtd->port, sizeof(port)))
		return;
	rvtd->port = port;
	for (unsigned int i = 0; i < rvtd->hub.polled_count; i++)
		if (!tell_port(rvtd, rvtd->hub.polled[i]))
			rvt_shm_hang_up(rvtd->hub.polled[i]);
}

/* A refusal carries rvt_last_error() to the client's program. */
static bool answer(struct shm_channel *channel, struct shm_refusal refusal)
{
	struct shm_message message = {.type = refusal.error ? SHM_REFUSED : SHM_GRANTED};

	if (refusal.error)
		snprintf(refusal.why, sizeof(refusal.why), "%s", rvt_last_error());
	message.refusal = refusal;
	return !rvt_shm_tell(channel->fd, &message, -1);
}

static bool admit(struct shm_channel *channel)
{
	int error = rvtd_add_client(channel);

	if (error)
		answer(channel, (struct shm_refusal){.error = error});
	return !error;
}

static bool claim_block(struct rvtd *rvtd, struct rvtd_client *client,
			const struct shm_message *message, int attached)
{
	struct shm_refusal refusal = {.kind = SHM_CLAIM_BLOCK};
	uint16_t number = message->claim.id;

	if (!shm_block_is_usable(number) || !rvtd_client_holds(client, SHM_LEASE_BLOCK, number)) {
		rvt_log(RVT_LOG_WARNING,
			"dropped process %d of user %u: it asked for QP numbers that it does not "
			"hold in this network namespace",
			client->channel->peer.pid, client->user->uid);
		return false;
	}
	refusal.error = rvtd_claim_block(rvtd->block, client, number, &refusal.other_block);
	if (!refusal.error) {
		rvtd->block[number].responders = rvt_shm_segment_map(attached, SHM_RESPONDERS_SIZE);
		rvtd->block[number].patience = message->patience * SHM_MILLISECOND;
		client->channel->tag = number;
	}
	return answer(client->channel, refusal);
}

/* Blocks are released only by hanging up. */
static bool change_claim(struct rvtd *rvtd, struct rvtd_client *client,
			 const struct shm_claim *claim, bool release)
{
	struct shm_refusal refusal = {.kind = claim->kind};

	if (claim->kind == SHM_CLAIM_SERVICE && release)
		rvtd_release_service(client, claim->id);
	else if (claim->kind == SHM_CLAIM_SERVICE)
		refusal.error = rvtd_claim_service(client, claim->id);
	else if (claim->kind == SHM_CLAIM_GROUP && release)
		rvtd_leave(rvtd->device, client, &claim->group);
	else if (claim->kind == SHM_CLAIM_GROUP)
		refusal.error = rvtd_join(rvtd->device, client, &claim->group);
	else
		return false;
	return answer(client->channel, refusal);
}

static bool take_message(struct shm_channel *channel, const struct shm_message *message,
			 int attached)
{
	struct rvtd_client *client = rvtd_client_of(channel);
	struct rvtd *rvtd = rvtd_of(channel->hub);

	if (channel->state != SHM_OPEN)
		return false;
	if (message->type == SHM_HELLO)
		return tell_port(rvtd, channel);
	if (message->type == SHM_CLAIM && message->claim.kind == SHM_CLAIM_BLOCK)
		return claim_block(rvtd, client, message, attached);
	return (message->type == SHM_CLAIM || message->type == SHM_RELEASE) &&
	       change_claim(rvtd, client, &message->claim, message->type == SHM_RELEASE);
}

static void hung_up(struct shm_channel *channel)
{
	struct rvtd_client *client = rvtd_client_of(channel);

	rvtd_leave_all(rvtd_of(channel->hub)->device, client);
	rvtd_release_services(client);
	rvtd_release_blocks(client);
}

static void freed(struct shm_channel *channel)
{
	if (rvtd_client_of(channel))
		rvtd_remove_client(rvtd_client_of(channel));
}

static void tick(struct shm_hub *hub)
{
	rvtd_announce_port(rvtd_of(hub));
}

const struct shm_hub_ops rvtd_hub_ops = {
	.admit = admit,
	.message = take_message,
	.hung_up = hung_up,
	.freed = freed,
	.tick = tick,
};
