/* SPDX-License-Identifier: BSD-3-Clause */
/* Where each packet goes: out through the port, or to the client that its QP number names. */
#include "app/rvtd/rvtd.h"

#include "app/rvtd/groups.h"
#include "app/rvtd/rnr.h"
#include "app/rvtd/services.h"
#include "drivers/net/roce/roce.h"
#include "wire/gid.h"
#include "wire/header.h"

/** Clients' rings wait this long for a port that takes nothing. */
#define PORT_PATIENCE (100 * SHM_MILLISECOND)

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
	*entry = (struct rvtd_path){
		.address = *address,
		.path = {.attr = attr, .src_qpn = src_qpn, .dest_qpn = dest_qpn, .span = 1},
	};
	rvtd->wire->packet.init_path(rvtd->hub.engine, &entry->path);
	return entry;
}

/* Returns false if the packet should be offered again. A @p user of NULL is rvtd itself. */
static bool to_wire(struct rvtd *rvtd, struct parcel *parcel, struct rvtd_user *user,
		    uint32_t src_qpn)
{
	struct rvtd_path *entry = find_path(rvtd, &parcel->address, src_qpn, dest_qpn(parcel));
	struct roce_unresolved_queue *queue = user ? &user->unresolved : &rvtd->unresolved;
	struct rvt_engine *engine = rvtd->hub.engine;

	if (!entry)
		return drop(rvtd, RVT_DROP_ADDRESS);
	parcel->packet.path = &entry->path;
	engine->unflushed = true;
	if (likely(rvt_roce_forward(engine, &parcel->packet, queue) != RVT_SEND_BUSY)) {
		rvtd->busy_since = 0;
		rvt_count(engine, RVT_TX_PACKETS, 1);
		rvt_count(engine, RVT_TX_BYTES, parcel->packet.payload_length);
		return true;
	}
	if (!rvtd->busy_since)
		rvtd->busy_since = engine->now;
	return engine->now - rvtd->busy_since >= PORT_PATIENCE && drop(rvtd, RVT_DROP_OVERFLOW);
}

static void count_received(struct rvtd *rvtd, const struct parcel *parcel)
{
	rvt_count(rvtd->hub.engine, RVT_RX_PACKETS, 1);
	rvt_count(rvtd->hub.engine, RVT_RX_BYTES, parcel->packet.payload_length);
}

/* The port cannot wait for one client, so what does not fit in its ring is lost. */
static void to_client(struct rvtd *rvtd, const struct parcel *parcel, struct rvtd_client *client)
{
	if (!client)
		drop(rvtd, RVT_DROP_NO_QP);
	else if (!rvt_shm_put(client->channel, &parcel->address, &parcel->packet))
		drop(rvtd, RVT_DROP_OVERFLOW);
	else
		count_received(rvtd, parcel);
}

/* A @p sender has reached the processes of its own user directly. */
static void to_group(struct rvtd *rvtd, const struct parcel *parcel,
		     const struct rvtd_client *sender)
{
	const struct rvtd_membership *member = rvtd_first_member(&parcel->address.dgid);

	for (; member; member = LIST_NEXT(member, in_group))
		if (!sender || sender->user != member->client->user)
			to_client(rvtd, parcel, member->client);
}

/* Sends an answer of rvtd's own, which has taken the place of what @p sender or the wire sent. */
static void to_sender(struct rvtd *rvtd, struct parcel *parcel, struct rvtd_client *sender)
{
	parcel->address = (struct shm_address){
		.sgid = parcel->address.dgid,
		.dgid = parcel->address.sgid,
		.traffic_class = parcel->address.traffic_class,
		.hop_limit = UINT8_MAX,
		.sl = parcel->address.sl,
	};
	if (sender)
		to_client(rvtd, parcel, sender->channel->state == SHM_OPEN ? sender : NULL);
	else
		to_wire(rvtd, parcel, NULL, SHM_QP1);
}

static void steer_mad(struct rvtd *rvtd, struct parcel *parcel, struct rvtd_client *sender)
{
	struct shm_target target = rvt_shm_steer(&rvtd->steering, &parcel->mad.mad);
	struct rvtd_client *client = NULL;

	if (target.kind == SHM_TO_SERVICE)
		client = rvtd_find_service(target.id);
	else if (target.kind == SHM_TO_OWNER)
		client = rvtd->block[target.id].client;
	to_client(rvtd, parcel, client);
	/* After a restart a client takes a moment to come back, and must keep its connections. */
	if (client || (target.kind == SHM_TO_OWNER && !rvtd_is_vacant(target.id)))
		return;
	if (rvtd_make_refusal(&parcel->mad))
		to_sender(rvtd, parcel, sender);
}

static bool is_rc_request(const struct rvt_header *header)
{
	return (rvt_header_opcode(header) & RVT_SERVICE_MASK) == RVT_SERVICE_RC &&
	       !(header->traits & RVT_IS_RESPONSE);
}

static void to_qp(struct rvtd *rvtd, struct parcel *parcel, struct rvtd_client *sender)
{
	const struct rvtd_block *block = &rvtd->block[dest_qpn(parcel) / SHM_BLOCK_SIZE];
	uint32_t requester;

	to_client(rvtd, parcel, block->client);
	if (!block->responders || !is_rc_request(&parcel->header) ||
	    rvtd->hub.engine->now - block->client->channel->heard_at < RVTD_RUNNING)
		return;
	requester =
		rvtd_make_rnr_nak(block, &parcel->header, &parcel->address.sgid, &parcel->packet);
	if (!requester)
		return;
	parcel->header.bth[1] = requester;
	rvt_count(rvtd->hub.engine, RVT_TX_RNR_NAKS, 1);
	to_sender(rvtd, parcel, sender);
}

static void to_this_host(struct rvtd *rvtd, struct parcel *parcel, struct rvtd_client *sender)
{
	if (unlikely(parcel->is_mad))
		steer_mad(rvtd, parcel, sender);
	else if (unlikely(dest_qpn(parcel) == RVT_MULTICAST_QPN))
		to_group(rvtd, parcel, sender);
	else
		to_qp(rvtd, parcel, sender);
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
static bool owns(const struct rvtd *rvtd, const struct rvtd_client *client, uint32_t number)
{
	return rvtd->block[number].user == client->user;
}

/* Where a packet says who sent it, that must be true. */
static bool speaks_for_itself(const struct rvtd *rvtd, const struct rvtd_client *client,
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
	struct shm_channel *channel = container_of(packet, struct shm_channel, packet);
	struct rvtd_client *client = rvtd_client_of(channel);
	struct rvtd *rvtd = rvtd_of(channel->hub);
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
	if (!to_wire(rvtd, &parcel, client->user, channel->tag * SHM_BLOCK_SIZE))
		return false;
	if (unlikely(dest_qpn(&parcel) == RVT_MULTICAST_QPN))
		to_group(rvtd, &parcel, client);
	return true;
}
