/* SPDX-License-Identifier: BSD-3-Clause */
/* The device's side of the channel to rvtd, which carries everything for other hosts. */
#include "drivers/net/shm/shm.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define ANSWER_TIMEOUT (5 * SHM_SECOND)

static void tell(struct shm_device *shm, struct shm_message message)
{
	struct shm_channel *channel = shm->uplink.channel;

	/* Nothing may go unsaid: after calling again, all of it is repeated. */
	if (channel && rvt_shm_tell(channel->fd, &message, -1))
		rvt_shm_hang_up(channel);
}

/* Only control calls wait. False if rvtd has gone or does not answer. */
static bool await_answer(struct shm_device *shm, uint16_t block)
{
	struct shm_uplink *uplink = &shm->uplink;
	uint64_t deadline = rvt_clock() + ANSWER_TIMEOUT;

	while (uplink->channel && rvt_clock() < deadline) {
		struct pollfd socket = {.fd = uplink->channel->fd, .events = POLLIN};

		poll(&socket, 1, 100);
		rvt_shm_hub_catch_up(&shm->hub);
		if (block ? uplink->answered_block == block : uplink->port.gid_count > 0)
			return true;
	}
	return false;
}

static int call(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	struct ucred daemon;
	int fd = rvt_shm_call(&uplink->name, &daemon);

	return fd < 0 ? -fd : rvt_shm_hub_dial(&shm->hub, fd, &daemon, 0, &uplink->channel);
}

static int attach(struct shm_device *shm, const char *path)
{
	int error = rvt_shm_path_name(path, &shm->uplink.name) ? call(shm) : ENAMETOOLONG;

	if (error)
		return error;
	if (!await_answer(shm, 0))
		return shm->uplink.channel ? ETIMEDOUT : ECONNRESET;
	shm->uplink.wanted = true;
	shm->device->caps.attr.max_mcast_grp = RTE_DIM(shm->uplink.groups);
	return 0;
}

int rvt_shm_uplink_open(struct shm_device *shm)
{
	char *path = shm->options.uplink;
	bool optional = !strcmp(path, "auto");
	int error;

	if (!strcmp(path, "none"))
		return 0;
	if (optional)
		rvt_shm_default_uplink(path, sizeof(shm->options.uplink));
	error = attach(shm, path);
	if (!error || (optional && (error == ENOENT || error == ECONNREFUSED)))
		return 0;
	if (optional && error == EACCES) {
		rvt_log(RVT_LOG_WARNING,
			"shm reaches only this host: this user may not open %s. Join its group, or "
			"add uplink=none",
			path);
		return 0;
	}
	return rvt_fail(error, "cannot attach to rvtd at %s: %s. %s", path, strerror(error),
			error == EACCES ? "Join the socket's group"
					: "See that rvtd is running, or use uplink=none");
}

void rvt_shm_uplink_retry(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	uint64_t now = shm->hub.engine->now;

	if (!uplink->wanted || uplink->channel || now < uplink->retry_at || shm->hub.inherited)
		return;
	uplink->retry_at = now + SHM_UPLINK_RETRY;
	if (call(shm))
		return;
	for (unsigned int i = 0; i < shm->lease_count; i++)
		tell(shm, (struct shm_message){.type = SHM_LEASE, .block = shm->lease[i]});
	for (unsigned int i = 0; i < uplink->group_count; i++)
		tell(shm, (struct shm_message){.type = SHM_JOIN, .group = uplink->groups[i]});
}

void rvt_shm_uplink_lost(struct shm_device *shm)
{
	shm->uplink.channel = NULL;
	if (!shm->uplink.wanted)
		return;
	rvt_log(RVT_LOG_WARNING, "rvtd has gone: the port is down until it is back");
	rvt_port_set_state(shm->device, IBV_PORT_DOWN);
}

static bool update_port(struct shm_device *shm, const struct shm_port *port)
{
	struct shm_port *known = &shm->uplink.port;
	bool moved = port->gid_count != known->gid_count ||
		     memcmp(port->gid, known->gid, sizeof(port->gid)) != 0;

	if (!port->gid_count || port->gid_count > SHM_UPLINK_GIDS || port->mtu < IBV_MTU_256 ||
	    port->mtu > IBV_MTU_4096 || !port->window)
		return false;
	*known = *port;
	rvt_shm_set_mtu(shm);
	rvt_port_set_speed(shm->device, port->megabits);
	if (moved && shm->uplink.wanted) {
		rvt_shm_list_gids(shm);
		rvt_port_event(shm->device, IBV_EVENT_GID_CHANGE);
	}
	rvt_port_set_state(shm->device, port->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
	return true;
}

bool rvt_shm_uplink_message(struct shm_device *shm, const struct shm_message *message)
{
	if (message->type == SHM_PORT)
		return update_port(shm, &message->port);
	shm->uplink.answered_block = message->block;
	shm->uplink.granted = message->type == SHM_GRANTED;
	return message->type == SHM_GRANTED || message->type == SHM_REFUSED;
}

bool rvt_shm_uplink_grants(struct shm_device *shm, uint16_t block)
{
	shm->uplink.answered_block = 0;
	tell(shm, (struct shm_message){.type = SHM_LEASE, .block = block});
	return !await_answer(shm, block) || shm->uplink.granted;
}

/* rvtd answers in order, so once it has granted a block again it has done all that came before. */
static void synchronise(struct shm_device *shm)
{
	rvt_shm_uplink_grants(shm, shm->lease[0]);
}

void rvt_shm_uplink_join(struct shm_device *shm, const union ibv_gid *group)
{
	struct shm_uplink *uplink = &shm->uplink;

	if (!uplink->wanted)
		return;
	uplink->groups[uplink->group_count++] = *group;
	tell(shm, (struct shm_message){.type = SHM_JOIN, .group = *group});
	synchronise(shm);
}

void rvt_shm_uplink_leave(struct shm_device *shm, const union ibv_gid *group)
{
	struct shm_uplink *uplink = &shm->uplink;

	for (unsigned int i = uplink->group_count; i--;)
		if (rvt_gid_equal(&uplink->groups[i], group))
			uplink->groups[i] = uplink->groups[--uplink->group_count];
	tell(shm, (struct shm_message){.type = SHM_LEAVE, .group = *group});
}
