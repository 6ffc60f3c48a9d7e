/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/send.h"

#include "drivers/net/shm/budget.h"
#include "drivers/net/shm/infiniband.h"
#include "drivers/net/shm/multicast.h"
#include "drivers/net/shm/piggyback.h"
#include "drivers/net/shm/responders.h"
#include "drivers/net/shm/route.h"
#include "drivers/net/shm/socket.h"
#include "drivers/net/shm/tx.h"
#include "util/cancel.h"
#include "wire/header.h"

#include <errno.h>
#include <unistd.h>

_Static_assert(sizeof(struct shm_link) <= RVT_PATH_LINK_SIZE, "a link must fit in its path");

/* As rvt_shm_route(), but through rvtd for other hosts, and for other users of this one. */
static int route_by_address(struct shm_device *shm, const struct shm_link *link, uint32_t block,
			    struct shm_channel **channel)
{
	int error = link->remote ? EACCES : rvt_shm_route(shm, block, channel);

	if (error != EACCES)
		return error;
	*channel = shm->uplink.channel;
	return *channel && !shm->endpoint.inherited ? 0 : ENETUNREACH;
}

static int resolve(struct shm_device *shm, struct rvt_path *path)
{
	struct shm_link *link = shm_link_of(path);
	const struct rvt_qp *qp;
	struct shm_channel *channel;
	int error = route_by_address(shm, link, rvt_path_receiver(path) / SHM_BLOCK_SIZE, &channel);

	/* If no process has that SRQ, the one that created the QP sends the NAK. */
	if (error == ECONNREFUSED && path->srq_base)
		error = route_by_address(shm, link, path->dest_qpn / SHM_BLOCK_SIZE, &channel);
	if (error)
		return error;
	if (channel == shm->uplink.channel)
		channel = shm->uplink.queue[path->src_qpn % shm->uplink.queue_count];
	link->channel = channel;
	link->generation = channel->generation;
	link->epoch = channel->epoch - 1;
	link->position = channel->freed.slot;
	qp = channel->block ? NULL : rvt_find_qp(shm->device, path->src_qpn);
	link->responder = qp ? shm_responder_of(qp) : NULL;
	return 0;
}

static struct shm_address ip_address(const struct rvt_device *device,
				     const struct ibv_ah_attr *attr)
{
	return (struct shm_address){
		.sgid = device->port.gid[attr->grh.sgid_index],
		.dgid = attr->grh.dgid,
		.flow_label = attr->grh.flow_label,
		.traffic_class = attr->grh.traffic_class,
		.hop_limit = attr->grh.hop_limit,
		.sl = attr->sl,
	};
}

void rvt_shm_init_path(struct rvt_engine *engine, struct rvt_path *path)
{
	const struct rvt_device *device = engine->device;
	struct shm_link *link = shm_link_of(path);
	struct shm_device *shm = engine->priv;

	if (shm_is_infiniband(device)) {
		link->address = rvt_shm_ib_address(device, &path->attr);
		link->remote = !rvt_shm_ib_is_own(device, &path->attr);
	} else {
		link->address = ip_address(device, &path->attr);
		link->remote = rvt_find_gid(device, &path->attr.grh.dgid) < 0;
	}
	link->channel = NULL;
	path->local = !link->remote && shm_leases(shm, rvt_path_receiver(path) / SHM_BLOCK_SIZE);
	if (path->local || path->dest_qpn == SHM_QP1 || path->dest_qpn == RVT_MULTICAST_QPN)
		return;
	if (!resolve(shm, path) && link->channel->block && !shm->capture)
		path->max_psns = SHM_MAX_PSNS;
}

static enum rvt_send_result drop(struct shm_device *shm, enum rvt_counter cause)
{
	rvt_count(shm->endpoint.engine, cause, 1);
	return RVT_SEND_DONE;
}

/*
 * A packet may fill a third of its ring's share, so that the peer reads one while the next is
 * written. If it is longer, the QP must come again with shorter ones.
 */
static bool shorten_packets(struct shm_channel *channel, const struct rvt_tx_packet *packet)
{
	if (packet->psns <= 2 || shm_lines(packet->payload_length) <= SHM_LIGHT_LINES / 3)
		return false;
	rvt_shm_charge(channel);
	if (shm_lines(packet->payload_length) <= shm_usable_lines(channel) / 3)
		return false;
	packet->path->max_psns = rte_align32prevpow2(packet->psns - 1);
	return true;
}

static inline enum rvt_send_result enqueue(struct shm_device *shm, struct shm_channel *channel,
					   const struct rvt_tx_packet *packet)
{
	struct shm_link *link = shm_link_of(packet->path);
	bool taken;

	if (unlikely(shorten_packets(channel, packet)))
		return RVT_SEND_BUSY;
	taken = rvt_shm_enqueue(channel, &link->address, packet);
	link->position = channel->produced.slot;
	if (unlikely(link->responder))
		rvt_shm_responder_sent(link->responder, packet);
	if (likely(taken)) {
		link->epoch = channel->epoch - !!shm->capture; /* the fast path cannot capture */
		return RVT_SEND_DONE;
	}
	if (rvt_shm_peer_timed_out(channel, rvt_qp_is_datagram(packet->qp)))
		return drop(shm, RVT_DROP_OVERFLOW);
	return RVT_SEND_BUSY;
}

void rvt_shm_loop_mad(struct shm_device *shm, const struct shm_mad_packet *mad)
{
	struct shm_channel **self = &shm->route[shm->lease[0]];
	struct rvt_tx_packet packet;

	rvt_shm_describe_mad(mad, &packet);
	/* This runs inside rvt_shm_handle_events(), which rvt_shm_route() would enter again. */
	if ((!*self && rvt_shm_open_route(shm, shm->lease[0])) ||
	    !rvt_shm_enqueue(*self, &mad->address, &packet))
		drop(shm, RVT_DROP_OVERFLOW);
}

int rvt_shm_send_to_service(struct shm_device *shm, uint64_t service_id,
			    struct shm_message *request)
{
	struct ucred holder;
	int fd = rvt_shm_connect_own_user(shm, SHM_LEASE_SERVICE, service_id, &holder), error;

	if (fd < 0)
		return -fd;
	error = rvt_shm_send_message(fd, request, -1);
	close(fd);
	return error;
}

/* Whether a peer that still runs has yet to read a slot before @p position. */
static bool has_unread(struct shm_channel *channel, uint32_t position, bool datagram)
{
	return !rvt_shm_peer_timed_out(channel, datagram) &&
	       channel->produced.slot - position < channel->produced.slot - channel->freed.slot;
}

/* MADs take rvtd's first engine. A DREQ must not pass the last ACK, which may wait for another. */
static bool earlier_packets_have_left(struct shm_uplink *uplink)
{
	for (unsigned int i = 1; !uplink->fenced && i < uplink->queue_count; i++)
		uplink->fence[i] = uplink->queue[i]->produced.slot;
	uplink->fenced = true;
	for (unsigned int i = 1; i < uplink->queue_count; i++)
		if (has_unread(uplink->queue[i], uplink->fence[i], true))
			return false;
	uplink->fenced = false;
	return true;
}

/* A MAD that no process takes comes back to the sender's own CM, which rejects it. */
static enum rvt_send_result send_mad(struct shm_device *shm, const struct rvt_tx_packet *packet)
{
	const struct shm_link *link = shm_link_of(packet->path);
	struct shm_message request = {.type = SHM_REQUEST, .request.address = link->address};
	struct shm_target target = {SHM_TO_NOBODY, 0};
	struct shm_channel *channel;
	int error = ECONNREFUSED;

	if (!link->remote && !shm->endpoint.inherited && rvt_shm_read_mad(packet, &request.request))
		target = rvt_shm_steer(&shm->steering, &request.request.mad);
	if (target.kind == SHM_TO_SERVICE) {
		error = rvt_shm_send_to_service(shm, target.id, &request);
		if (!error)
			return RVT_SEND_DONE;
		channel = shm->uplink.channel;
		if (error == EACCES && channel &&
		    shm_port_has(&shm->uplink.port, &link->address.dgid))
			error = 0;
	} else if (target.kind == SHM_TO_OWNER) {
		error = route_by_address(shm, link, target.id, &channel);
	}
	/* We lack resources. Drop the MAD: a rejection would make a live peer look dead. */
	if (error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM ||
	    error == ENOSPC)
		return drop(shm, RVT_DROP_OVERFLOW);
	if (error && route_by_address(shm, link, shm->lease[0], &channel))
		return drop(shm, RVT_DROP_UNREACHABLE);
	if (channel == shm->uplink.channel && !earlier_packets_have_left(&shm->uplink))
		return RVT_SEND_BUSY;
	return enqueue(shm, channel, packet);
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
	return enqueue(shm, shm_link_of(packet->path)->channel, packet);
}

static inline bool is_routed(const struct shm_link *link)
{
	return link->channel && link->channel->generation == link->generation;
}

static __rte_noinline enum rvt_send_result send_any(struct shm_device *shm,
						    const struct rvt_tx_packet *packet)
{
	struct shm_link *link = shm_link_of(packet->path);
	enum rvt_send_result result = likely(is_routed(link)) ? enqueue(shm, link->channel, packet)
							      : send_unrouted(shm, packet);

	if (unlikely(shm->capture) && result == RVT_SEND_DONE)
		rvt_capture_sent(shm->capture, &link->address.sgid, packet);
	return result;
}

/* Not inline, so that the fast path makes only tail calls. */
static __rte_noinline enum rvt_send_result record_response(const struct rvt_tx_packet *packet)
{
	rvt_shm_responder_sent(shm_link_of(packet->path)->responder, packet);
	return RVT_SEND_DONE;
}

enum rvt_send_result rvt_shm_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	struct shm_link *link = shm_link_of(packet->path);
	struct shm_channel *channel = link->channel;

	if (unlikely(!channel || channel->epoch != link->epoch))
		return send_any(engine->priv, packet);
	if (packet->header[0] == (RVT_SERVICE_RC | RVT_ACK) && !link->responder &&
	    rvt_shm_hold_ack(channel, packet))
		return RVT_SEND_DONE;
	if (!shm_enqueue_small(channel, packet))
		return send_any(engine->priv, packet);
	link->position = channel->produced.slot;
	return unlikely(link->responder) ? record_response(packet) : RVT_SEND_DONE;
}

static inline bool fits_slots(const struct rvt_tx_burst *burst)
{
	return burst->header_length + burst->payload_length <= SHM_INLINE;
}

static __rte_noinline unsigned int send_any_burst(struct shm_link *link,
						  const struct rvt_tx_burst *burst)
{
	unsigned int count = fits_slots(burst) ? shm_enqueue_burst(link->channel, burst)
					       : rvt_shm_enqueue_split(link->channel, burst);

	if (likely(count))
		link->position = link->channel->produced.slot;
	return count;
}

unsigned int rvt_shm_send_burst(struct rvt_engine *engine __rte_unused,
				const struct rvt_tx_burst *burst)
{
	struct shm_link *link = shm_link_of(burst->path);
	struct shm_channel *channel = link->channel;

	if (unlikely(!channel || channel->epoch != link->epoch))
		return 0;
	/* rvtd's table follows the responses that go through send(). */
	if (likely(!(rvt_opcodes[burst->header[0][0]].traits & RVT_IS_RESPONSE)))
		shm_note_request(channel);
	else if (link->responder)
		return 0;
	if (!fits_slots(burst))
		return send_any_burst(link, burst);
	if (!(channel->endpoint->holding == channel && rvt_shm_enqueue_with_ack(channel, burst)) &&
	    !shm_enqueue_single(channel, burst))
		return send_any_burst(link, burst);
	link->position = channel->produced.slot;
	return 1;
}

bool rvt_shm_in_transit(struct rvt_engine *engine __rte_unused, struct rvt_qp *qp)
{
	const struct shm_link *link = shm_link_of(rvt_qp_path(qp));

	return is_routed(link) && has_unread(link->channel, link->position, false);
}
