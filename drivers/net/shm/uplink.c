/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/uplink.h"

#include "drivers/net/shm/addresses.h"
#include "drivers/net/shm/connections.h"
#include "drivers/net/shm/infiniband.h"
#include "drivers/net/shm/socket.h"
#include "util/clock.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define ANSWER_TIMEOUT (5 * SHM_SECOND)
#define RETRY_AFTER_REFUSAL SHM_SECOND

/** Few enough that the socket's buffers hold the requests and their answers. */
#define MAX_UNANSWERED 32

static void send_claim(struct shm_device *shm, enum shm_message_type type,
		       const struct shm_claim_entry *entry)
{
	struct shm_message message = {.type = type};
	struct shm_uplink *uplink = &shm->uplink;

	if (!uplink->channel)
		return;
	message.claim = entry->claim;
	message.stall_timeout_ms = shm->options.patience;
	uplink->unanswered++;
	/* No claim may be lost. After a reconnect, all of them are sent again. */
	if (rvt_shm_send_message(uplink->channel->fd, &message,
				 type == SHM_CLAIM ? entry->attached : -1))
		rvt_shm_disconnect(uplink->channel);
}

/* Only control calls wait. After one timeout, none waits until rvtd sends something. */
static bool await_answers(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	uint64_t deadline = rvt_clock() + ANSWER_TIMEOUT;

	while (uplink->channel && uplink->unanswered && !uplink->timed_out) {
		struct pollfd sockets[RVT_MAX_ENGINES];

		for (unsigned int i = 0; i < uplink->queue_count; i++)
			sockets[i] = (struct pollfd){.fd = uplink->queue[i]->fd, .events = POLLIN};
		poll(sockets, uplink->queue_count, 100);
		uplink->timed_out = rvt_clock() >= deadline;
		rvt_shm_handle_events_and_wake(&shm->endpoint);
	}
	return uplink->channel && !uplink->unanswered;
}

static int open_queue(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	struct shm_message request = {.type = SHM_QUEUE};
	struct ucred daemon;
	int fd = rvt_shm_connect(&uplink->name, &daemon), error;

	if (fd < 0)
		return -fd;
	request.queue.client = uplink->offered.client;
	request.queue.index = uplink->queue_count;
	/* EPIPE: rvtd has refused the connection already, and its reason is still to be read. */
	if (uplink->queue_count && (error = rvt_shm_send_message(fd, &request, -1)) &&
	    error != EPIPE) {
		close(fd);
		return error;
	}
	error = rvt_shm_open_channel(&shm->endpoint, fd, &daemon, 0,
				     &uplink->queue[uplink->queue_count]);
	if (error)
		return error;
	uplink->channel = uplink->queue[0];
	uplink->queue_count++;
	uplink->unanswered++;
	return 0;
}

static int connect_to_rvtd(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;

	uplink->unanswered = uplink->error = 0;
	uplink->timed_out = uplink->has_port = false;
	shm->claims.unsent = LIST_FIRST(&shm->claims.list);
	return open_queue(shm);
}

static int try_to_attach(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	int error = connect_to_rvtd(shm);
	bool answered;

	if (error)
		return error;
	uplink->waiting = true;
	answered = await_answers(shm);
	uplink->waiting = false;
	if (answered)
		return 0;
	return uplink->channel ? ETIMEDOUT : uplink->error ?: ECONNRESET;
}

static int attach(struct shm_device *shm, const char *path)
{
	uint64_t deadline = rvt_clock() + ANSWER_TIMEOUT;
	int error;

	if (!rvt_shm_path_name(path, &shm->uplink.name))
		return ENAMETOOLONG;
	/* The backlog is full if others connect faster than rvtd accepts. */
	while ((error = try_to_attach(shm)) == EAGAIN && rvt_clock() < deadline)
		usleep(1000);
	return error;
}

/* The first engine warns for all. */
static enum rvt_log_level warning_level(const struct shm_device *shm)
{
	return shm_is_first(shm) ? RVT_LOG_WARNING : RVT_LOG_DEBUG;
}

int rvt_shm_uplink_open(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	bool automatic = !strcmp(shm->options.uplink, "auto");
	bool optional = automatic && !shm_is_omni_path(shm);
	char usual[sizeof(shm->options.uplink)];
	const char *path = automatic ? usual : shm->options.uplink;
	int error;

	if (!strcmp(shm->options.uplink, "none"))
		return 0;
	if (automatic)
		rvt_shm_default_uplink(usual, sizeof(usual));
	uplink->allowed = true;
	error = attach(shm, path);
	if (uplink->refusal.error)
		return rvt_fail(uplink->refusal.error, "cannot attach to rvtd: %s",
				uplink->refusal.why);
	/* An rvtd that is starting may look for this device before it has bound a name. */
	uplink->may_exist = optional && (error == ENOENT || error == ECONNREFUSED);
	if (error == EPROTOTYPE)
		return optional ? 0
				: rvt_fail(error, "rvtd at %s has %s", path,
					   shm_is_omni_path(shm)
						   ? "an Ethernet port: leave out link=opa"
						   : "an Omni-Path port: add link=opa");
	if (!error || uplink->may_exist)
		return 0;
	if (optional && error == EACCES) {
		rvt_log(warning_level(shm),
			"shm reaches only this host: this user may not open %s. Join its group, or "
			"add uplink=none",
			path);
		return 0;
	}
	return rvt_fail(error, "cannot attach to rvtd at %s: %s. %s", path, strerror(error),
			error == EACCES		? "Join the socket's group"
			: shm_is_omni_path(shm) ? "See that rvtd is running"
						: "See that rvtd is running, or use uplink=none");
}

void rvt_shm_uplink_retry(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	uint64_t now = shm->endpoint.engine->now;
	int error;

	if (!shm_uplink_should_connect(uplink) || now < uplink->retry_at || shm->endpoint.inherited)
		return;
	uplink->retry_at = now + SHM_UPLINK_RETRY;
	error = connect_to_rvtd(shm);
	uplink->may_exist = error != ENOENT && error != ECONNREFUSED && error != EACCES;
}

void rvt_shm_uplink_lost(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	unsigned int count = uplink->queue_count;
	bool was_ready = uplink->ready;

	uplink->channel = NULL;
	uplink->queue_count = 0;
	uplink->ready = uplink->fenced = false;
	while (count--)
		rvt_shm_disconnect(uplink->queue[count]);
	if (was_ready)
		rvt_log(warning_level(shm), "rvtd has gone: the port is down until it is back");
	rvt_shm_report_link(shm);
}

static void adopt_port(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;

	if (!uplink->ready)
		rvt_log(RVT_LOG_DEBUG, "attached to rvtd at %s", uplink->name.address.sun_path);
	uplink->port = uplink->offered;
	uplink->required = uplink->ready = true;
	uplink->refusal_logged = false;
	shm->port_changed = shm_is_first(shm);
	if (shm->port_changed)
		rvt_shm_update_port(shm);
	else
		rvt_shm_report_link(shm);
}

static bool take_port(struct shm_device *shm, const struct shm_port *port)
{
	struct shm_uplink *uplink = &shm->uplink;

	if (port->gid_count > SHM_UPLINK_GIDS || port->mtu < IBV_MTU_256 ||
	    port->mtu > IBV_MTU_4096 || !port->window || port->queues > RVT_MAX_ENGINES)
		return false;
	if (port->omni_path != shm_is_omni_path(shm)) {
		uplink->error = EPROTOTYPE;
		uplink->may_exist = false;
		return false;
	}
	uplink->offered = *port;
	uplink->unanswered -= !uplink->has_port;
	uplink->has_port = true;
	while (!uplink->error && uplink->queue_count < port->queues)
		uplink->error = open_queue(shm);
	if (uplink->ready && !uplink->error)
		adopt_port(shm);
	return !uplink->error;
}

/* Returns whether to stay attached. A device that is refused its QP numbers tries again later. */
static bool take_refusal(struct shm_device *shm, const struct shm_channel *channel,
			 const struct shm_refusal *refusal)
{
	struct shm_uplink *uplink = &shm->uplink;
	bool fatal = !uplink->has_port || channel != uplink->channel ||
		     (!uplink->waiting && refusal->kind == SHM_CLAIM_BLOCK);

	uplink->refusal = *refusal;
	uplink->refusal.why[sizeof(refusal->why) - 1] = 0;
	if (!uplink->waiting && !(fatal && uplink->refusal_logged))
		rvt_log(RVT_LOG_WARNING, "%s reaches no other host: %s",
			fatal ? "for now shm" : "a CM port or multicast group of shm",
			uplink->refusal.why);
	if (fatal) {
		uplink->refusal_logged = true;
		uplink->retry_at = rvt_clock() + RETRY_AFTER_REFUSAL;
	}
	return !fatal;
}

static void send_claims(struct shm_device *shm)
{
	struct shm_uplink *uplink = &shm->uplink;
	struct shm_claim_entry *entry;

	while (uplink->channel && uplink->unanswered < MAX_UNANSWERED &&
	       (entry = shm->claims.unsent)) {
		shm->claims.unsent = LIST_NEXT(entry, link);
		send_claim(shm, SHM_CLAIM, entry);
	}
	if (uplink->channel && !uplink->unanswered)
		adopt_port(shm);
}

static bool take_message(struct shm_device *shm, const struct shm_channel *channel,
			 const struct shm_message *message)
{
	if (message->type == SHM_PORT)
		return take_port(shm, &message->port);
	if (!shm->uplink.unanswered)
		return false;
	shm->uplink.unanswered--;
	if (message->type == SHM_REFUSED)
		return take_refusal(shm, channel, &message->refusal);
	return message->type == SHM_GRANTED && shm->uplink.has_port;
}

bool rvt_shm_uplink_message(struct shm_device *shm, const struct shm_channel *channel,
			    const struct shm_message *message)
{
	shm->uplink.timed_out = false;
	if (!take_message(shm, channel, message))
		return false;
	if (!shm->uplink.ready)
		send_claims(shm);
	return true;
}

int rvt_shm_uplink_claim(struct shm_device *shm, const struct shm_claim_entry *entry)
{
	struct shm_uplink *uplink = &shm->uplink;

	uplink->waiting = await_answers(shm);
	uplink->refusal.error = 0;
	send_claim(shm, SHM_CLAIM, entry);
	if (uplink->waiting)
		await_answers(shm);
	uplink->waiting = false;
	return uplink->refusal.error;
}

/* Waits for the answer, so that another user can claim it as soon as this returns. */
void rvt_shm_uplink_release(struct shm_device *shm, const struct shm_claim_entry *entry)
{
	await_answers(shm);
	send_claim(shm, SHM_RELEASE, entry);
	await_answers(shm);
}
