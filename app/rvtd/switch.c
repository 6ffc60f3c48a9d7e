/* SPDX-License-Identifier: BSD-3-Clause */
/* Where each packet goes: out through the port, or to the client that its QP number names. */
#include "app/rvtd/rvtd.h"
#include "drivers/common/ip/host.h"
#include "wire/gid.h"
#include "wire/header.h"

#include <unistd.h>

/** A client's ring waits this long for a host, such as one that has yet to answer ARP. */
#define HOST_PATIENCE (100 * SHM_MILLISECOND)

/** A packet in transit. All that steers it is a private copy, which its sender cannot change. */
struct parcel {
	struct shm_address address;
	struct rvt_rx_packet copy; /* which header points into */
	struct rvt_header header;
	struct rvt_tx_packet packet;
	struct shm_mad_packet mad;
	bool is_mad;
};

static bool drop(struct rvtd *rvtd, enum rvt_counter cause)
{
	rvt_count(rvtd->hub.engine, cause, 1);
	return true;
}

static uint32_t dest_qpn(const struct parcel *parcel)
{
	return parcel->header.bth[1] & RVT_QPN_MASK;
}

static bool wrap(struct parcel *parcel, const struct rvt_rx_packet *received)
{
	const struct rvt_origin *origin = &received->origin;
	struct rvt_tx_packet *packet = &parcel->packet;

	parcel->copy = (struct rvt_rx_packet){.header = packet->header, .length = received->length};
	rvt_copy(packet->header, received->header, RTE_MIN(received->length, RVT_MAX_HEADER + 0u));
	if (received->span != 1 || !rvt_parse_header(&parcel->copy, &parcel->header))
		return false;
	packet->header_length = rvt_opcodes[rvt_header_opcode(&parcel->header)].header_length;
	packet->span = 1;
	packet->qp = NULL;
	packet->payload_length = parcel->header.length;
	packet->piece_count = !!packet->payload_length;
	packet->piece[0] = (struct rvt_piece){
		.addr = (void *)(received->payload ? received->payload
						   : received->header + packet->header_length),
		.length = packet->payload_length,
	};
	parcel->address = (struct shm_address){
		.sgid = origin->sgid,
		.dgid = origin->dgid,
		.flow_label = origin->flow_label,
		.traffic_class = origin->traffic_class,
		.hop_limit = origin->hop_limit,
		.sl = origin->sl,
		.congested = origin->congested,
	};
	parcel->is_mad = dest_qpn(parcel) == SHM_QP1 && rvt_shm_read_mad(packet, &parcel->mad);
	if (parcel->is_mad) {
		parcel->mad.address = parcel->address;
		rvt_shm_describe_mad(&parcel->mad, packet);
	}
	return true;
}

static struct rvtd_path *find_path(struct rvtd *rvtd, const struct shm_address *address,
				   uint32_t src_qpn, uint32_t dest_qpn)
{
	uint64_t mixed = address->dgid.global.interface_id ^ src_qpn ^ (uint64_t)dest_qpn << 8;
	struct rvtd_path *entry = &rvtd->path[rvt_random(&mixed) % RVTD_PATHS];
	struct ibv_ah_attr attr;
	int sgid_index;

	if (likely(entry->path.span && entry->path.dest_qpn == dest_qpn &&
		   entry->path.src_qpn == src_qpn &&
		   !memcmp((const char *)&entry->address, (const char *)address, sizeof(*address))))
		return entry;
	sgid_index = rvt_find_gid(rvtd->device, &address->sgid);
	if (sgid_index < 0 || !rvt_ip_can_reach(&address->sgid, &address->dgid))
		return NULL;
	attr = (struct ibv_ah_attr){
		.grh = {address->dgid, address->flow_label, sgid_index, address->hop_limit,
			address->traffic_class},
		.sl = address->sl,
		.is_global = 1,
		.port_num = RVT_PORT,
	};
	mixed = address->dgid.global.interface_id;
	*entry = (struct rvtd_path){
		.address = *address,
		.wait = &rvtd->wait[rvt_random(&mixed) % RVTD_WAITS],
		.path = {.attr = attr, .src_qpn = src_qpn, .dest_qpn = dest_qpn, .span = 1},
	};
	rvtd->wire->packet.init_path(rvtd->hub.engine, &entry->path);
	return entry;
}

/* A wait that nobody has kept up is void, as the neighbour table's verdict is. */
static bool out_of_patience(struct rvtd_wait *wait, const union ibv_gid *host, uint64_t now)
{
	if (!wait->since || !rvt_gid_equal(&wait->host, host) ||
	    now - wait->latest >= RVT_NEIGHBOUR_PATIENCE_NS)
		*wait = (struct rvtd_wait){.host = *host, .since = now};
	wait->latest = now;
	return now - wait->since >= HOST_PATIENCE;
}

/* Returns false if the packet should be offered again. */
static bool to_wire(struct rvtd *rvtd, struct parcel *parcel, uint32_t src_qpn)
{
	struct rvtd_path *entry = find_path(rvtd, &parcel->address, src_qpn, dest_qpn(parcel));
	const union ibv_gid *host = &parcel->address.dgid;
	struct rvt_engine *engine = rvtd->hub.engine;

	if (!entry)
		return drop(rvtd, RVT_DROP_ADDRESS);
	parcel->packet.path = &entry->path;
	engine->unflushed = true;
	if (likely(rvtd->wire->packet.send(engine, &parcel->packet) != RVT_SEND_BUSY)) {
		if (unlikely(entry->wait->since) && rvt_gid_equal(&entry->wait->host, host))
			entry->wait->since = 0;
		rvt_count(engine, RVT_TX_PACKETS, 1);
		rvt_count(engine, RVT_TX_BYTES, parcel->packet.payload_length);
		return true;
	}
	return out_of_patience(entry->wait, host, engine->now) && drop(rvtd, RVT_DROP_OVERFLOW);
}

static void count_received(struct rvtd *rvtd, const struct parcel *parcel)
{
	rvt_count(rvtd->hub.engine, RVT_RX_PACKETS, 1);
	rvt_count(rvtd->hub.engine, RVT_RX_BYTES, parcel->packet.payload_length);
}

/* The port cannot wait for one client, so what does not fit in its ring is lost. */
static void to_client(struct rvtd *rvtd, const struct parcel *parcel, struct shm_channel *client)
{
	if (!client)
		drop(rvtd, RVT_DROP_NO_QP);
	else if (!rvt_shm_put(client, &parcel->address, &parcel->packet))
		drop(rvtd, RVT_DROP_OVERFLOW);
	else
		count_received(rvtd, parcel);
}

/* A @p sender has reached the processes of its own user directly. */
static void to_group(struct rvtd *rvtd, const struct parcel *parcel,
		     const struct shm_channel *sender)
{
	for (unsigned int i = 0; i < rvtd->member_count; i++)
		if (rvt_gid_equal(&rvtd->member[i].group, &parcel->address.dgid) &&
		    (!sender || sender->peer.uid != rvtd->member[i].client->peer.uid))
			to_client(rvtd, parcel, rvtd->member[i].client);
}

/* Anyone can hold a service's name, but only a client is given what comes from the wire. */
static bool to_service(struct rvtd *rvtd, const struct parcel *parcel, uint64_t service_id)
{
	struct shm_message request = {.type = SHM_REQUEST, .request = parcel->mad};
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_SERVICE, service_id);
	struct ucred holder;
	int fd = rvt_shm_call(&name, &holder);
	bool claimed = fd >= 0 && rvtd_is_client(rvtd, &holder);

	if (claimed && !rvt_shm_tell(fd, &request, -1))
		count_received(rvtd, parcel);
	if (fd >= 0)
		close(fd);
	return claimed || fd == -EAGAIN;
}

static void steer_mad(struct rvtd *rvtd, struct parcel *parcel, struct shm_channel *sender)
{
	struct shm_target target = rvt_shm_steer(&rvtd->steering, &parcel->mad.mad);

	if (target.kind == SHM_TO_SERVICE && to_service(rvtd, parcel, target.id))
		return;
	if (target.kind == SHM_TO_OWNER && rvtd->block[target.id].client) {
		to_client(rvtd, parcel, rvtd->block[target.id].client);
		return;
	}
	drop(rvtd, RVT_DROP_NO_QP);
	/* After a restart a client takes a moment to come back, and must keep its connections. */
	if (target.kind == SHM_TO_OWNER && !rvtd_is_vacant(target.id))
		return;
	if (!rvtd_make_refusal(&parcel->mad))
		return;
	parcel->address = parcel->mad.address;
	if (sender)
		to_client(rvtd, parcel, sender->state == SHM_OPEN ? sender : NULL);
	else
		to_wire(rvtd, parcel, SHM_QP1);
}

static void to_this_host(struct rvtd *rvtd, struct parcel *parcel, struct shm_channel *sender)
{
	if (unlikely(parcel->is_mad))
		steer_mad(rvtd, parcel, sender);
	else if (unlikely(dest_qpn(parcel) == RVT_MULTICAST_QPN))
		to_group(rvtd, parcel, sender);
	else
		to_client(rvtd, parcel, rvtd->block[dest_qpn(parcel) / SHM_BLOCK_SIZE].client);
}

void rvtd_from_wire(struct rvtd *rvtd, const struct rvt_rx_packet *packet)
{
	const union ibv_gid *source = &packet->origin.sgid;
	struct parcel parcel;

	/* Clients would take such a packet for a local one. */
	if (unlikely(rvt_gid_is_loopback(source) || shm_port_has(&rvtd->port, source)))
		drop(rvtd, RVT_DROP_ADDRESS);
	else if (wrap(&parcel, packet))
		to_this_host(rvtd, &parcel, NULL);
	else
		drop(rvtd, RVT_DROP_MALFORMED);
}

/* The last packets of a client that has gone still count as its user's. */
static bool owns(const struct rvtd *rvtd, const struct shm_channel *client, uint32_t number)
{
	const struct rvtd_block *block = &rvtd->block[number];

	return (block->client || block->released_at) && block->user == client->peer.uid;
}

/* Where a packet says who sent it, that must be true. */
static bool speaks_for_itself(const struct rvtd *rvtd, const struct shm_channel *client,
			      const struct parcel *parcel)
{
	uint32_t sender = parcel->is_mad ? rvt_shm_mad_sender(&parcel->mad.mad) : 0;

	/* In any other shape, a peer might still read it as a MAD, whose sender went unchecked. */
	if (dest_qpn(parcel) == SHM_QP1 && !parcel->is_mad)
		return false;
	if (sender && !owns(rvtd, client, sender))
		return false;
	if (!(parcel->header.traits & RVT_HAS_DETH))
		return true;
	return parcel->header.src_qpn == SHM_QP1 ||
	       owns(rvtd, client, parcel->header.src_qpn / SHM_BLOCK_SIZE);
}

bool rvtd_from_client(struct rvt_engine *engine __rte_unused, const struct rvt_rx_packet *packet)
{
	struct shm_channel *client = container_of(packet, struct shm_channel, packet);
	struct rvtd *rvtd = rvtd_of(client->hub);
	struct parcel parcel;

	if (!wrap(&parcel, packet) || parcel.header.length > rvt_mtu_bytes(rvtd->port.mtu) ||
	    (parcel.header.bth[0] >> RVT_BTH0_PAD_SHIFT & 3) !=
		    rvt_packet_padding(parcel.header.length))
		return drop(rvtd, RVT_DROP_MALFORMED);
	parcel.address.congested = false;
	if (!shm_port_has(&rvtd->port, &parcel.address.sgid))
		return drop(rvtd, RVT_DROP_ADDRESS);
	if (!speaks_for_itself(rvtd, client, &parcel))
		return drop(rvtd, RVT_DROP_ACCESS);
	if (shm_port_has(&rvtd->port, &parcel.address.dgid)) {
		to_this_host(rvtd, &parcel, client);
		return true;
	}
	/* Connected packets name no source QP. The port only makes a UDP port out of it. */
	if (!to_wire(rvtd, &parcel, client->tag * SHM_BLOCK_SIZE))
		return false;
	if (unlikely(dest_qpn(&parcel) == RVT_MULTICAST_QPN))
		to_group(rvtd, &parcel, client);
	return true;
}
