/* SPDX-License-Identifier: BSD-3-Clause */
/* Which channel a packet takes, and what happens when there is none or it is full. */
#include "drivers/net/shm/shm.h"
#include "util/cancel.h"

#include <errno.h>
#include <unistd.h>

/** A datagram QP has other targets to serve, so it gives up on a stalled one sooner. */
#define DATAGRAM_PATIENCE SHM_SECOND

_Static_assert(sizeof(struct shm_link) <= RVT_PATH_LINK_SIZE, "a link must fit in its path");

/* Calls a name, unless another user holds it: nothing may be shown to them. */
static int call_own_user(struct shm_device *shm, enum shm_lease lease, uint64_t id,
			 struct ucred *holder)
{
	struct shm_name name = rvt_shm_lease_name(lease, id);
	int fd = rvt_shm_call(&name, holder);

	if (fd < 0 || holder->uid == shm->user)
		return fd;
	close(fd);
	return -EACCES;
}

static int dial(struct shm_device *shm, uint32_t block)
{
	struct ucred holder;
	int fd = call_own_user(shm, SHM_LEASE_BLOCK, block, &holder);
	int error = fd < 0 ? -fd
			   : rvt_shm_hub_dial(&shm->hub, fd, &holder, shm->lease[0],
					      &shm->route[block]);

	if (!error)
		shm->route[block]->tag = block;
	if (error == EMFILE && !shm->warned_unreachable) {
		rvt_log(RVT_LOG_WARNING, "shm: cannot call another process: each peer takes a "
					 "descriptor, and none is left. Raise ulimit -n");
		shm->warned_unreachable = true;
	}
	/* The kernel limits the descriptors that a user has in flight, until peers answer. */
	return error == ETOOMANYREFS ? EAGAIN : error;
}

int rvt_shm_route(struct shm_device *shm, uint32_t block, struct shm_channel **channel)
{
	RVT_NO_CANCEL();
	int error = 0;

	if (shm->hub.inherited || !shm_block_is_usable(block))
		return ECONNREFUSED;
	/* The peer may have called first, or have closed its device and left the block. */
	if (!shm->route[block] || rvt_load(&shm->route[block]->rx->closed))
		rvt_shm_hub_catch_up(&shm->hub);
	if (!shm->route[block])
		error = dial(shm, block);
	*channel = shm->route[block];
	return error;
}

/* As rvt_shm_route(), but through rvtd for other hosts, and for other users of this one. */
static int route_by_address(struct shm_device *shm, const struct shm_link *link, uint32_t block,
			    struct shm_channel **channel)
{
	int error = link->remote ? EACCES : rvt_shm_route(shm, block, channel);

	if (error != EACCES)
		return error;
	*channel = shm->uplink.channel;
	return *channel && !shm->hub.inherited ? 0 : ENETUNREACH;
}

static int resolve(struct shm_device *shm, struct rvt_path *path)
{
	struct shm_link *link = shm_link_of(path);
	struct shm_channel *channel;
	int error = route_by_address(shm, link, path->dest_qpn / SHM_BLOCK_SIZE, &channel);

	if (error)
		return error;
	link->channel = channel;
	link->generation = channel->generation;
	link->epoch = channel->epoch - 1;
	link->position = channel->freed.slot;
	link->responder = channel == shm->uplink.channel
				  ? shm_responder_of(container_of(path, struct rvt_qp, path))
				  : NULL;
	return 0;
}

static bool leases(const struct shm_device *shm, uint32_t qpn)
{
	for (unsigned int i = 0; i < shm->lease_count; i++)
		if (shm->lease[i] == qpn / SHM_BLOCK_SIZE)
			return true;
	return false;
}

void rvt_shm_init_path(struct rvt_engine *engine, struct rvt_path *path)
{
	const struct ibv_global_route *route = &path->attr.grh;
	struct shm_link *link = shm_link_of(path);
	struct shm_device *shm = engine->priv;

	link->address = (struct shm_address){
		.sgid = engine->device->port.gid[route->sgid_index],
		.dgid = route->dgid,
		.flow_label = route->flow_label,
		.traffic_class = route->traffic_class,
		.hop_limit = route->hop_limit,
		.sl = path->attr.sl,
	};
	link->channel = NULL;
	link->remote = rvt_find_gid(engine->device, &route->dgid) < 0;
	path->local = !link->remote && leases(shm, path->dest_qpn);
	if (path->local || path->dest_qpn == SHM_QP1 || path->dest_qpn == RVT_MULTICAST_QPN)
		return;
	if (!resolve(shm, path) && link->channel != shm->uplink.channel && !shm->capture)
		path->span = SHM_MAX_SPAN;
}

bool rvt_shm_out_of_patience(struct shm_channel *channel, bool datagram)
{
	uint64_t patience = shm_of_hub(channel->hub)->options.patience * SHM_MILLISECOND;

	return rvt_shm_stall_time(channel) >=
	       (datagram ? RTE_MIN(patience, DATAGRAM_PATIENCE) : patience);
}

static enum rvt_send_result drop(struct shm_device *shm, enum rvt_counter cause)
{
	rvt_count(shm->hub.engine, cause, 1);
	return RVT_SEND_DONE;
}

static inline enum rvt_send_result put(struct shm_device *shm, struct shm_channel *channel,
				       const struct rvt_tx_packet *packet)
{
	struct shm_link *link = shm_link_of(packet->path);
	bool taken = rvt_shm_put(channel, &link->address, packet);

	link->position = channel->produced.slot;
	if (unlikely(link->responder))
		rvt_shm_responder_sent(link->responder, packet);
	if (likely(taken)) {
		link->epoch = channel->epoch - !!shm->capture; /* the short way records nothing */
		return RVT_SEND_DONE;
	}
	if (rvt_shm_out_of_patience(channel, rvt_qp_is_datagram(packet->qp)))
		return drop(shm, RVT_DROP_OVERFLOW);
	return RVT_SEND_BUSY;
}

void rvt_shm_loop_mad(struct shm_device *shm, const struct shm_mad_packet *mad)
{
	struct shm_channel **self = &shm->route[shm->lease[0]];
	struct rvt_tx_packet packet;

	rvt_shm_describe_mad(mad, &packet);
	/* The hub is in the middle of answering, so this must not go through rvt_shm_route(). */
	if ((!*self && dial(shm, shm->lease[0])) || !rvt_shm_put(*self, &mad->address, &packet))
		drop(shm, RVT_DROP_OVERFLOW);
}

/* A service's name does not say which device holds it, so the MAD goes with the call. */
static int call_service(struct shm_device *shm, uint64_t service_id, struct shm_message *request)
{
	struct ucred holder;
	int fd = call_own_user(shm, SHM_LEASE_SERVICE, service_id, &holder), error;

	if (fd < 0)
		return -fd;
	error = rvt_shm_tell(fd, request, -1);
	close(fd);
	return error;
}

/* What nobody will take comes back to the sender's own CM, which rejects it. */
static enum rvt_send_result send_mad(struct shm_device *shm, const struct rvt_tx_packet *packet)
{
	const struct shm_link *link = shm_link_of(packet->path);
	struct shm_message request = {.type = SHM_REQUEST, .request.address = link->address};
	struct shm_target target = {SHM_TO_NOBODY, 0};
	struct shm_channel *channel;
	int error = ECONNREFUSED;

	if (!link->remote && !shm->hub.inherited && rvt_shm_read_mad(packet, &request.request))
		target = rvt_shm_steer(&shm->steering, &request.request.mad);
	if (target.kind == SHM_TO_SERVICE) {
		error = call_service(shm, target.id, &request);
		if (!error)
			return RVT_SEND_DONE;
		channel = shm->uplink.channel;
		if (error == EACCES && channel &&
		    shm_port_has(&shm->uplink.port, &link->address.dgid))
			error = 0;
	} else if (target.kind == SHM_TO_OWNER) {
		error = route_by_address(shm, link, target.id, &channel);
	}
	/* A shortage here says nothing of the peer, which must not be taken for dead. */
	if (error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM ||
	    error == ENOSPC)
		return drop(shm, RVT_DROP_OVERFLOW);
	if (error && route_by_address(shm, link, shm->lease[0], &channel))
		return drop(shm, RVT_DROP_UNREACHABLE);
	return put(shm, channel, packet);
}

static enum rvt_send_result send_unrouted(struct shm_device *shm,
					  const struct rvt_tx_packet *packet)
{
	RVT_NO_CANCEL();
	int error;

	if (packet->path->dest_qpn == SHM_QP1)
		return send_mad(shm, packet);
	if (packet->path->dest_qpn == RVT_MULTICAST_QPN)
		return rvt_shm_send_multicast(shm, packet);
	error = resolve(shm, packet->path);
	if (error)
		return error == EAGAIN ? RVT_SEND_BUSY : drop(shm, RVT_DROP_UNREACHABLE);
	return put(shm, shm_link_of(packet->path)->channel, packet);
}

static inline bool is_routed(const struct shm_link *link)
{
	return link->channel && link->channel->generation == link->generation;
}

static __rte_noinline enum rvt_send_result send_any(struct shm_device *shm,
						    const struct rvt_tx_packet *packet)
{
	struct shm_link *link = shm_link_of(packet->path);
	enum rvt_send_result result = likely(is_routed(link)) ? put(shm, link->channel, packet)
							      : send_unrouted(shm, packet);

	if (unlikely(shm->capture) && result == RVT_SEND_DONE)
		rvt_capture_sent(shm->capture, &link->address.sgid, packet);
	return result;
}

/* Apart, so that the fast path makes only tail calls. */
static __rte_noinline enum rvt_send_result follow_response(const struct rvt_tx_packet *packet)
{
	rvt_shm_responder_sent(shm_link_of(packet->path)->responder, packet);
	return RVT_SEND_DONE;
}

enum rvt_send_result rvt_shm_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	struct shm_link *link = shm_link_of(packet->path);
	struct shm_channel *channel = link->channel;

	if (unlikely(!channel || channel->epoch != link->epoch) || !shm_put_small(channel, packet))
		return send_any(engine->priv, packet);
	link->position = channel->produced.slot;
	return unlikely(link->responder) ? follow_response(packet) : RVT_SEND_DONE;
}

static __rte_noinline unsigned int send_any_run(struct shm_link *link, const struct rvt_tx_run *run)
{
	unsigned int count = shm_put_run(link->channel, run);

	if (likely(count))
		link->position = link->channel->produced.slot;
	return count;
}

unsigned int rvt_shm_send_run(struct rvt_engine *engine __rte_unused, const struct rvt_tx_run *run)
{
	struct shm_link *link = shm_link_of(run->path);
	struct shm_channel *channel = link->channel;

	if (unlikely(!channel || channel->epoch != link->epoch))
		return 0;
	if (!shm_put_lone(channel, run))
		return send_any_run(link, run);
	link->position = channel->produced.slot;
	return 1;
}

bool rvt_shm_in_transit(struct rvt_engine *engine __rte_unused, const struct rvt_path *path)
{
	const struct shm_link *link = shm_link_of(path);
	struct shm_channel *channel = link->channel;

	return is_routed(link) && !rvt_shm_out_of_patience(channel, false) &&
	       channel->produced.slot - link->position <
		       channel->produced.slot - channel->freed.slot;
}
