/* SPDX-License-Identifier: BSD-3-Clause */
/* What clients ask for, and what they are told: QP numbers, groups, and the state of the port. */
#include "app/rvtd/rvtd.h"

#include <unistd.h>

/** Peers go on sending to a dead QP for a while, and that must not reach another user. */
#define QUARANTINE (60 * SHM_SECOND)

/** What fits in a client's ring, so that one QP alone does not overflow it. */
#define RING_PACKETS (SHM_DATA_LINES / shm_lines(RVT_MAX_HEADER + 4096) - 8)

static bool tell_port(struct rvtd *rvtd, struct shm_channel *client)
{
	return !rvt_shm_tell(client->fd,
			     &(struct shm_message){.type = SHM_PORT, .port = rvtd->port}, -1);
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

	for (unsigned int i = 0; i < RVT_MAX_GIDS && port.gid_count < SHM_UPLINK_GIDS; i++)
		if (!rvt_gid_equal(&device->port.gid[i], &(union ibv_gid){0}))
			port.gid[port.gid_count++] = device->port.gid[i];
	if (!memcmp((const char *)&port, (const char *)&rvtd->port, sizeof(port)))
		return;
	rvtd->port = port;
	for (unsigned int i = 0; i < rvtd->hub.polled_count; i++)
		if (!tell_port(rvtd, rvtd->hub.polled[i]))
			rvt_shm_hang_up(rvtd->hub.polled[i]);
}

static bool same_process(const struct ucred *a, const struct ucred *b)
{
	return a->uid == b->uid && a->pid == b->pid;
}

bool rvtd_is_client(const struct rvtd *rvtd, const struct ucred *process)
{
	for (unsigned int i = 0; i < rvtd->hub.polled_count; i++)
		if (same_process(&rvtd->hub.polled[i]->peer, process))
			return true;
	return false;
}

/* The kernel knows who holds a block's name, and still knows after rvtd has restarted. */
static int find_holder(uint16_t block, struct ucred *holder)
{
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_BLOCK, block);
	int fd = shm_block_is_usable(block) ? rvt_shm_call(&name, holder) : -ECONNREFUSED;

	if (fd < 0)
		return -fd;
	close(fd);
	return 0;
}

static bool holds(const struct shm_channel *client, uint16_t block)
{
	struct ucred holder;

	return !find_holder(block, &holder) && same_process(&holder, &client->peer);
}

bool rvtd_is_vacant(uint16_t block)
{
	return find_holder(block, &(struct ucred){0}) == ECONNREFUSED;
}

static bool lease(struct rvtd *rvtd, struct shm_channel *client, uint16_t number)
{
	struct shm_message answer = {.type = SHM_REFUSED, .block = number};
	struct rvtd_block *block;
	bool resting;

	if (!holds(client, number)) {
		rvt_log(RVT_LOG_WARNING,
			"dropped process %d of user %u: it asked for QP numbers that it does not "
			"hold in this network namespace",
			client->peer.pid, client->peer.uid);
		return false;
	}
	block = &rvtd->block[number];
	resting = block->client ||
		  (block->released_at && rvt_clock() - block->released_at < QUARANTINE);
	if (!resting || block->user == client->peer.uid) {
		*block = (struct rvtd_block){.client = client, .user = client->peer.uid};
		client->tag = number;
		answer.type = SHM_GRANTED;
	}
	return !rvt_shm_tell(client->fd, &answer, -1);
}

static bool has_members(const struct rvtd *rvtd, const union ibv_gid *group)
{
	for (unsigned int i = 0; i < rvtd->member_count; i++)
		if (rvt_gid_equal(&rvtd->member[i].group, group))
			return true;
	return false;
}

/* A group that cannot be had is no reason to drop the client: it still works within the host. */
static void join(struct rvtd *rvtd, struct shm_channel *client, const union ibv_gid *group)
{
	unsigned int own = 0;

	for (unsigned int i = 0; i < rvtd->member_count; i++) {
		if (rvtd->member[i].client != client)
			continue;
		if (rvt_gid_equal(&rvtd->member[i].group, group))
			return;
		own++;
	}
	if (own == SHM_UPLINK_GROUPS || rvtd->member_count == RVTD_MEMBERSHIPS)
		rvt_log(RVT_LOG_WARNING, "process %d joins one multicast group too many",
			client->peer.pid);
	else if (has_members(rvtd, group) ||
		 !rvtd->wire->objects.join_mcast(rvtd->device, group, 0))
		rvtd->member[rvtd->member_count++] = (struct rvtd_membership){*group, client};
}

/* All of the client's groups, if @p group is NULL. */
static void leave(struct rvtd *rvtd, const struct shm_channel *client, const union ibv_gid *group)
{
	for (unsigned int i = rvtd->member_count; i--;) {
		struct rvtd_membership old = rvtd->member[i];

		if (old.client != client || (group && !rvt_gid_equal(&old.group, group)))
			continue;
		rvtd->member[i] = rvtd->member[--rvtd->member_count];
		if (!has_members(rvtd, &old.group))
			rvtd->wire->objects.leave_mcast(rvtd->device, &old.group, 0);
	}
}

static bool take_message(struct shm_channel *client, const struct shm_message *message)
{
	struct rvtd *rvtd = rvtd_of(client->hub);

	if (client->state != SHM_OPEN)
		return false;
	switch (message->type) {
	case SHM_HELLO:
		return tell_port(rvtd, client);
	case SHM_LEASE:
		return lease(rvtd, client, message->block);
	case SHM_JOIN:
		if (rvt_gid_is_multicast(&message->group))
			join(rvtd, client, &message->group);
		return true;
	case SHM_LEAVE:
		leave(rvtd, client, &message->group);
		return true;
	default:
		return false;
	}
}

static void hung_up(struct shm_channel *client)
{
	struct rvtd *rvtd = rvtd_of(client->hub);

	leave(rvtd, client, NULL);
	for (struct rvtd_block *block = rvtd->block; block < rvtd->block + SHM_BLOCKS; block++) {
		if (block->client != client)
			continue;
		block->client = NULL;
		block->released_at = rvt_clock();
	}
}

static void tick(struct shm_hub *hub)
{
	rvtd_announce_port(rvtd_of(hub));
}

const struct shm_hub_ops rvtd_hub_ops = {
	.message = take_message,
	.hung_up = hung_up,
	.tick = tick,
};
