/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Multicast. Each packet is copied to every device that takes part in multicast at all, and the
 * library there drops the groups that it has not joined. A newcomer first takes a name that says
 * that it is in, and then looks for the others' names: of any two, one must find the other.
 */
#include "drivers/net/shm/shm.h"

#include <errno.h>
#include <unistd.h>

void rvt_shm_add_to_audience(struct shm_device *shm, uint16_t block)
{
	for (unsigned int i = 0; i < shm->audience_count; i++)
		if (shm->audience[i] == block)
			return;
	if (shm_block_is_usable(block))
		shm->audience[shm->audience_count++] = block;
}

/* Most blocks have nobody. It fails only if there is no descriptor to ask with. */
static int introduce(struct shm_device *shm, uint16_t block)
{
	struct shm_message message = {.type = SHM_MULTICAST, .block = shm->lease[0]};
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_MULTICAST, block);
	struct ucred holder;
	int fd = rvt_shm_call(&name, &holder);

	if (fd < 0)
		return fd == -EMFILE || fd == -ENFILE ? -fd : 0;
	if (holder.uid == shm->user && !rvt_shm_tell(fd, &message, -1))
		rvt_shm_add_to_audience(shm, block);
	close(fd);
	return 0;
}

static int take_part(struct shm_device *shm)
{
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_MULTICAST, shm->lease[0]);
	struct shm_channel *listener;
	int error;

	if (shm->takes_part)
		return 0;
	error = shm->is_findable ? 0 : rvt_shm_hub_listen(&shm->hub, &name, &listener);
	shm->is_findable = !error;
	for (uint16_t block = 1; !error && shm_block_is_usable(block); block++)
		if (block != shm->lease[0])
			error = introduce(shm, block);
	shm->takes_part = !error;
	return error;
}

int rvt_shm_join(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid __rte_unused)
{
	struct shm_claim claim = {.kind = SHM_CLAIM_GROUP, .group = *gid};
	struct shm_device *shm = device->priv;
	int error = take_part(shm);
	struct shm_held *held = error ? NULL : rvt_shm_claims_add(&shm->claims, &claim);

	if (!held)
		return rvt_fail(error ?: ENOMEM, "cannot join a multicast group on shm: %s",
				strerror(error ?: ENOMEM));
	error = rvt_shm_uplink_claim(shm, held);
	if (!error)
		return 0;
	rvt_shm_claims_remove(&shm->claims, held);
	return rvt_fail(error, "cannot join %s: %s", rvt_gid_format(gid).text,
			shm->uplink.refusal.why);
}

void rvt_shm_leave(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid __rte_unused)
{
	struct shm_claim claim = {.kind = SHM_CLAIM_GROUP, .group = *gid};
	struct shm_device *shm = device->priv;
	struct shm_held *held = rvt_shm_claims_find(&shm->claims, &claim);

	rvt_shm_uplink_release(shm, held);
	rvt_shm_claims_remove(&shm->claims, held);
}

static bool must_wait(struct shm_channel *channel, const struct rvt_tx_packet *packet)
{
	return !rvt_shm_has_room(channel, RVT_MAX_HEADER + packet->payload_length) &&
	       !rvt_shm_out_of_patience(channel, true);
}

/* Whether everyone can take the packet now, for it must not be offered to some of them twice. */
static bool audience_is_ready(struct shm_device *shm, const struct rvt_tx_packet *packet)
{
	for (unsigned int i = shm->audience_count; i--;) {
		struct shm_channel *channel;
		int error = rvt_shm_route(shm, shm->audience[i], &channel);

		if (error == EAGAIN || (!error && must_wait(channel, packet)))
			return false;
		if (error)
			shm->audience[i] = shm->audience[--shm->audience_count];
	}
	return !shm->uplink.channel || !must_wait(shm->uplink.channel, packet);
}

static void copy_to(struct shm_channel *channel, const struct rvt_tx_packet *packet)
{
	if (channel && !rvt_shm_put(channel, &shm_link_of(packet->path)->address, packet))
		rvt_count(channel->hub->engine, RVT_DROP_OVERFLOW, 1);
}

enum rvt_send_result rvt_shm_send_multicast(struct shm_device *shm,
					    const struct rvt_tx_packet *packet)
{
	struct rvt_engine *engine = shm->hub.engine;

	if (shm->hub.inherited || take_part(shm)) {
		rvt_count(engine, RVT_DROP_UNREACHABLE, 1);
		return RVT_SEND_DONE;
	}
	/* Whoever joined before this burst began must get it. */
	if (!shm->hub.unflushed)
		rvt_shm_hub_catch_up(&shm->hub);
	if (!audience_is_ready(shm, packet))
		return RVT_SEND_BUSY;
	for (unsigned int i = 0; i < shm->audience_count; i++) {
		struct shm_channel *channel;

		if (!rvt_shm_route(shm, shm->audience[i], &channel))
			copy_to(channel, packet);
	}
	if (shm_port_has(&shm->uplink.port, &shm_link_of(packet->path)->address.sgid))
		copy_to(shm->uplink.channel, packet);
	return RVT_SEND_DONE;
}
