/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The device's side of the channel to rvtd, which carries everything for other hosts.
 *
 * rvtd answers each message, in order. After the hello it is told all that the device holds, a few
 * claims at a time. When the last is answered the uplink is ready, and rvtd's port is the device's.
 */
#include "drivers/net/shm/shm.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define ANSWER_TIMEOUT (5 * SHM_SECOND)
#define RETRY_AFTER_REFUSAL SHM_SECOND

/** So few that a socket has room for them, and for their answers. */
#define MOST_UNANSWERED 32

static void ask(struct shm_device *shm, enum shm_message_type type, const struct shm_held *held)
{
	struct shm_message message = {.type = type};
	struct shm_uplink *uplink = &shm->uplink;

	if (!uplink->channel)
		return;
	message.claim = held->claim;
	message.patience = shm->options.patience;
	uplink->unanswered++;
	/* Nothing may go unsaid: after calling again, all of it is repeated. */
	if (rvt_shm_tell(uplink->channel->fd, &message, type == SHM_CLAIM ? held->attached : -1))
		rvt_shm_hang_up(uplink->channel);
}

/* Only control calls wait, and only once for an rvtd that is stopped. */
static bool await_answers(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	uint64_t deadline = rvt_clock() + ANSWER_TIMEOUT;

	while (uplink->channel && uplink->unanswered && !uplink->silent) {
		struct pollfd socket = {.fd = uplink->channel->fd, .events = POLLIN};

		poll(&socket, 1, 100);
		uplink->silent = rvt_clock() >= deadline;
		rvt_shm_hub_catch_up(&shm->hub);
	}
	return uplink->channel && !uplink->unanswered;
}

static int call(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	struct ucred daemon;
	int fd = rvt_shm_call(&uplink->name, &daemon);

	uplink->unanswered = 1;
	uplink->silent = uplink->greeted = false;
	shm->claims.untold = LIST_FIRST(&shm->claims.list);
	return fd < 0 ? -fd : rvt_shm_hub_dial(&shm->hub, fd, &daemon, 0, &uplink->channel);
}

static int attach(struct shm_device *shm, const char *path)
{
	struct shm_uplink *uplink = &shm->uplink;
	uint64_t deadline = rvt_clock() + ANSWER_TIMEOUT;
	bool answered;
	int error;

	if (!rvt_shm_path_name(path, &uplink->name))
		return ENAMETOOLONG;
	/* Others may be calling faster than rvtd answers. */
	while ((error = call(shm)) == EAGAIN && rvt_clock() < deadline)
		usleep(1000);
	if (error)
		return error;
	uplink->awaited = true;
	answered = await_answers(shm);
	uplink->awaited = false;
	if (answered)
		return 0;
	return uplink->channel ? ETIMEDOUT : ECONNRESET;
}

int rvt_shm_uplink_open(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	char *path = shm->options.uplink;
	bool optional = !strcmp(path, "auto");
	int error;

	if (!strcmp(path, "none"))
		return 0;
	if (optional)
		rvt_shm_default_uplink(path, sizeof(shm->options.uplink));
	uplink->allowed = true;
	error = attach(shm, path);
	if (uplink->refusal.error)
		return rvt_fail(uplink->refusal.error, "cannot attach to rvtd: %s",
				uplink->refusal.why);
	/* One that starts just now may look for this device before it has a name. */
	uplink->suspected = optional && (error == ENOENT || error == ECONNREFUSED);
	if (!error || uplink->suspected)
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
	int error;

	if (!shm_uplink_is_sought(uplink) || now < uplink->retry_at || shm->hub.inherited)
		return;
	uplink->retry_at = now + SHM_UPLINK_RETRY;
	error = call(shm);
	uplink->suspected = error != ENOENT && error != ECONNREFUSED && error != EACCES;
}

void rvt_shm_uplink_lost(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	bool was_ready = uplink->ready;

	uplink->channel = NULL;
	uplink->ready = false;
	if (!was_ready)
		return;
	rvt_log(RVT_LOG_WARNING, "rvtd has gone: the port is down until it is back");
	rvt_port_set_state(shm->device, IBV_PORT_DOWN);
}

static void adopt_port(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	const struct shm_port *port = &uplink->offered;
	bool moved = memcmp(port->gid, uplink->port.gid, sizeof(port->gid)) != 0 ||
		     memcmp(port->route_prefix, uplink->port.route_prefix, SHM_UPLINK_GIDS) != 0;

	if (!uplink->ready)
		rvt_log(RVT_LOG_DEBUG, "attached to rvtd at %s", shm->options.uplink);
	uplink->port = *port;
	uplink->wanted = uplink->ready = true;
	uplink->complained = false;
	shm->device->caps.window = RTE_MIN(port->window, SHM_WINDOW);
	rvt_shm_set_mtu(shm);
	rvt_port_set_speed(shm->device, port->megabits);
	if (moved) {
		rvt_shm_list_gids(shm);
		rvt_port_event(shm->device, IBV_EVENT_GID_CHANGE);
	}
	rvt_port_set_state(shm->device, port->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
}

static bool take_port(struct shm_device *shm, const struct shm_port *port)
{
	struct shm_uplink *uplink = &shm->uplink;

	if (!port->gid_count || port->gid_count > SHM_UPLINK_GIDS || port->mtu < IBV_MTU_256 ||
	    port->mtu > IBV_MTU_4096 || !port->window)
		return false;
	uplink->offered = *port;
	uplink->unanswered -= !uplink->greeted;
	uplink->greeted = true;
	if (uplink->ready)
		adopt_port(shm);
	return true;
}

/* Returns whether the uplink is still of use: without its QP numbers, a device must try later. */
static bool take_refusal(struct shm_device *shm, const struct shm_refusal *refusal)
{
	struct shm_uplink *uplink = &shm->uplink;
	bool fatal = !uplink->greeted || (!uplink->awaited && refusal->kind == SHM_CLAIM_BLOCK);

	uplink->refusal = *refusal;
	uplink->refusal.why[sizeof(refusal->why) - 1] = 0;
	if (!uplink->awaited && !(fatal && uplink->complained))
		rvt_log(RVT_LOG_WARNING, "%s reaches no other host: %s",
			fatal ? "for now shm" : "a CM port or multicast group of shm",
			uplink->refusal.why);
	if (fatal) {
		uplink->complained = true;
		uplink->retry_at = rvt_clock() + RETRY_AFTER_REFUSAL;
	}
	return !fatal;
}

static void tell_claims(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	struct shm_held *held;

	while (uplink->channel && uplink->unanswered < MOST_UNANSWERED &&
	       (held = shm->claims.untold)) {
		shm->claims.untold = LIST_NEXT(held, link);
		ask(shm, SHM_CLAIM, held);
	}
	if (uplink->channel && !uplink->unanswered)
		adopt_port(shm);
}

static bool take_message(struct shm_device *shm, const struct shm_message *message)
{
	if (message->type == SHM_PORT)
		return take_port(shm, &message->port);
	if (!shm->uplink.unanswered)
		return false;
	shm->uplink.unanswered--;
	if (message->type == SHM_REFUSED)
		return take_refusal(shm, &message->refusal);
	return message->type == SHM_GRANTED && shm->uplink.greeted;
}

bool rvt_shm_uplink_message(struct shm_device *shm, const struct shm_message *message)
{
	shm->uplink.silent = false;
	if (!take_message(shm, message))
		return false;
	if (!shm->uplink.ready)
		tell_claims(shm);
	return true;
}

int rvt_shm_uplink_claim(struct shm_device *shm, const struct shm_held *held)
{
	struct shm_uplink *uplink = &shm->uplink;

	uplink->awaited = await_answers(shm);
	uplink->refusal.error = 0;
	ask(shm, SHM_CLAIM, held);
	if (uplink->awaited)
		await_answers(shm);
	uplink->awaited = false;
	return uplink->refusal.error;
}

/* The wait lets another user have it as soon as this returns. */
void rvt_shm_uplink_release(struct shm_device *shm, const struct shm_held *held)
{
	await_answers(shm);
	ask(shm, SHM_RELEASE, held);
	await_answers(shm);
}
