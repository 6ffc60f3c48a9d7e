/* SPDX-License-Identifier: BSD-3-Clause */
#include "app/rvtd/switch.h"

#include "app/rvtd/groups.h"
#include "app/rvtd/refusal.h"
#include "app/rvtd/rnr.h"
#include "app/rvtd/services.h"
#include "drivers/common/ip/host.h"
#include "util/copy.h"
#include "util/random.h"
#include "wire/gid.h"
#include "wire/header.h"
#include "wire/sa.h"

/** Packets wait this long in the clients' rings for a full port. Then they are dropped. */
#define PORT_TIMEOUT (100 * SHM_MILLISECOND)

/** A packet being forwarded. Its headers are a private copy, which its sender cannot change. */
struct fwd_packet {
	struct shm_address address;
	struct rvt_rx_packet copy; /* which header points into */
	struct rvt_header header;
	struct rvt_tx_packet packet;
	struct shm_mad_packet mad;
	bool is_mad;
};

static bool drop(struct rvtd_engine *own, enum rvt_counter cause)
{
	rvt_count(own->engine, cause, 1);
	return true;
}

static uint32_t dest_qpn(const struct fwd_packet *fwd)
{
	return fwd->header.bth[1] & RVT_QPN_MASK;
}

static bool parse_packet(struct fwd_packet *fwd, const struct rvt_rx_packet *received)
{
	const struct rvt_origin *origin = &received->origin;
	struct rvt_tx_packet *packet = &fwd->packet;
	uint8_t opcode = *(const volatile uint8_t *)received->header;
	/* Where the payload lies apart, nothing need follow the headers. */
	uint32_t readable = received->payload ? rvt_opcodes[opcode].header_length : RVT_MAX_HEADER;

	fwd->copy = (struct rvt_rx_packet){.header = packet->header, .length = received->length};
	rvt_copy(packet->header, received->header, RTE_MIN(received->length, readable));
	packet->header[0] = opcode; /* a client may have changed it since */
	if (received->psns != 1 || !rvt_parse_header(&fwd->copy, &fwd->header))
		return false;
	packet->header_length = rvt_opcodes[rvt_header_opcode(&fwd->header)].header_length;
	packet->psns = 1;
	packet->qp = NULL;
	packet->payload_length = fwd->header.length;
	packet->piece_count = !!packet->payload_length;
	packet->piece[0] = (struct rvt_piece){
		.addr = (void *)(received->payload ? received->payload
						   : received->header + packet->header_length),
		.length = packet->payload_length,
	};
	fwd->address = (struct shm_address){
		.sgid = origin->sgid,
		.dgid = origin->dgid,
		.flow_label = origin->flow_label,
		.traffic_class = origin->traffic_class,
		.hop_limit = origin->hop_limit,
		.sl = origin->sl,
		.congested = origin->congested,
		.slid = origin->slid,
		.dlid = origin->dlid,
		.lacks_grh = !origin->global,
	};
	fwd->is_mad = dest_qpn(fwd) == SHM_QP1 && rvt_shm_read_mad(packet, &fwd->mad);
	if (fwd->is_mad) {
		fwd->mad.address = fwd->address;
		rvt_shm_describe_mad(&fwd->mad, packet);
	}
	return true;
}

static struct rvtd_path *find_path(struct rvtd_engine *own, const struct shm_address *address,
				   uint32_t src_qpn, uint32_t dest_qpn)
{
	uint64_t mixed = address->dgid.global.interface_id ^ src_qpn ^ (uint64_t)dest_qpn << 8 ^
			 (uint64_t)address->dlid << 32;
	struct rvtd_path *entry = &own->path[rvt_random(&mixed) % RVTD_PATHS];
	struct ibv_ah_attr attr;
	int sgid_index;

	if (likely(entry->path.max_psns && entry->path.dest_qpn == dest_qpn &&
		   entry->path.src_qpn == src_qpn &&
		   !memcmp((const char *)&entry->address, (const char *)address, sizeof(*address))))
		return entry;
	sgid_index = rvt_find_gid(own->rvtd->device, &address->sgid);
	if (sgid_index < 0 ||
	    (!own->rvtd->port.omni_path && !rvt_ip_can_reach(&address->sgid, &address->dgid)))
		return NULL;
	attr = (struct ibv_ah_attr){
		.grh = {address->dgid, address->flow_label, sgid_index, address->hop_limit,
			address->traffic_class},
		.sl = address->sl,
		.dlid = address->dlid,
		.is_global = !address->lacks_grh,
		.port_num = RVT_PORT,
	};
	*entry = (struct rvtd_path){
		.address = *address,
		.path = {.attr = attr, .src_qpn = src_qpn, .dest_qpn = dest_qpn, .max_psns = 1},
	};
	own->rvtd->driver.packet.init_path(own->engine, &entry->path);
	return entry;
}

/* Returns false if the packet should be offered again. A @p user of NULL is rvtd itself. */
static bool to_wire(struct rvtd_engine *own, struct fwd_packet *fwd, struct rvtd_user *user,
		    uint32_t src_qpn)
{
	struct rvtd_path *entry = find_path(own, &fwd->address, src_qpn, dest_qpn(fwd));
	struct rvt_engine *engine = own->engine;
	struct rvt_forward_queue *queue = user ? &user->queue[engine->index] : &own->queue;

	if (!entry)
		return drop(own, RVT_DROP_ADDRESS);
	fwd->packet.path = &entry->path;
	engine->unflushed = true;
	if (likely(own->rvtd->driver.packet.forward(engine, &fwd->packet, queue) !=
		   RVT_SEND_BUSY)) {
		own->busy_since = 0;
		rvt_count(engine, RVT_TX_PACKETS, 1);
		rvt_count(engine, RVT_TX_BYTES, fwd->packet.payload_length);
		return true;
	}
	if (!own->busy_since)
		own->busy_since = engine->now;
	return engine->now - own->busy_since >= PORT_TIMEOUT && drop(own, RVT_DROP_OVERFLOW);
}

static void count_received(struct rvtd_engine *own, const struct fwd_packet *fwd)
{
	rvt_count(own->engine, RVT_RX_PACKETS, 1);
	rvt_count(own->engine, RVT_RX_BYTES, fwd->packet.payload_length);
}

/* The port cannot wait for one client, so what does not fit in its ring is lost. */
static void to_client(struct rvtd_engine *own, const struct fwd_packet *fwd,
		      struct rvtd_client *client)
{
	if (!client)
		drop(own, RVT_DROP_NO_QP);
	else if (!rvt_shm_client_send(client->shm, own->engine, &fwd->address, &fwd->packet))
		drop(own, RVT_DROP_OVERFLOW);
	else
		count_received(own, fwd);
}

/* Skips the processes of @p sender's own user, which got the packet from it directly. */
static void to_group(struct rvtd_engine *own, const struct fwd_packet *fwd,
		     const struct rvtd_client *sender)
{
	const struct rvtd_membership *member = rvtd_first_member(&fwd->address.dgid);

	for (; member; member = LIST_NEXT(member, in_group))
		if (!sender || sender->user != member->client->user)
			to_client(own, fwd, member->client);
}

/*
 * Sends rvtd's answer, which is now in @p fwd, back to @p sender, or to the wire if that is NULL.
 */
static void to_sender(struct rvtd_engine *own, struct fwd_packet *fwd, struct rvtd_client *sender)
{
	const struct shm_port *port = &own->rvtd->port;
	bool lacks_grh = port->omni_path && fwd->address.lacks_grh;

	fwd->address = (struct shm_address){
		.sgid = lacks_grh ? port->gid[0] : fwd->address.dgid,
		.dgid = lacks_grh ? port->gid[0] : fwd->address.sgid,
		.traffic_class = fwd->address.traffic_class,
		.hop_limit = UINT8_MAX,
		.sl = fwd->address.sl,
		.slid = port->lid,
		.dlid = fwd->address.slid,
		.lacks_grh = lacks_grh,
	};
	if (sender)
		to_client(own, fwd,
			  rvt_shm_client_is_attached(sender->shm, own->engine) ? sender : NULL);
	else
		to_wire(own, fwd, NULL, SHM_QP1);
}

static void steer_mad(struct rvtd_engine *own, struct fwd_packet *fwd, struct rvtd_client *sender)
{
	struct rvtd *rvtd = own->rvtd;
	struct rvtd_client *client = NULL;
	struct shm_target target;

	pthread_mutex_lock(&rvtd->steering_mutex);
	target = rvt_shm_steer(&rvtd->steering, &fwd->mad.mad);
	pthread_mutex_unlock(&rvtd->steering_mutex);
	if (target.kind == SHM_TO_SERVICE)
		client = rvtd_find_service(target.id);
	else if (target.kind == SHM_TO_OWNER)
		client = rvtd->block[target.id].client;
	to_client(own, fwd, client);
	/* After rvtd restarts, a live client needs a moment to attach. Do not reject for it. */
	if (client || (target.kind == SHM_TO_OWNER && !rvt_shm_block_is_vacant(target.id)))
		return;
	if (rvtd_make_refusal(&fwd->mad))
		to_sender(own, fwd, sender);
}

static bool is_rc_request(const struct rvt_header *header)
{
	return (rvt_header_opcode(header) & RVT_SERVICE_MASK) == RVT_SERVICE_RC &&
	       !(header->traits & RVT_IS_RESPONSE);
}

/* An XRC request is for the client that has its SRQ. If none has, the QP's creator sends a NAK. */
static const struct rvtd_block *block_for(const struct rvtd *rvtd, const struct fwd_packet *fwd)
{
	if (fwd->header.traits & RVT_HAS_XRCETH &&
	    rvtd->block[fwd->header.srq_number / SHM_BLOCK_SIZE].client)
		return &rvtd->block[fwd->header.srq_number / SHM_BLOCK_SIZE];
	return &rvtd->block[dest_qpn(fwd) / SHM_BLOCK_SIZE];
}

static void to_qp(struct rvtd_engine *own, struct fwd_packet *fwd, struct rvtd_client *sender)
{
	const struct rvtd_block *block = block_for(own->rvtd, fwd);
	uint32_t requester;

	to_client(own, fwd, block->client);
	if (!block->responders || !is_rc_request(&fwd->header) ||
	    own->engine->now < rvt_load(&block->client->last_rx_at) + RVTD_RUNNING)
		return;
	requester = rvtd_make_rnr_nak(own->engine, block, &fwd->header, &fwd->address.sgid,
				      &fwd->packet);
	if (!requester)
		return;
	fwd->header.bth[1] = requester;
	rvt_count(own->engine, RVT_TX_RNR_NAKS, 1);
	to_sender(own, fwd, sender);
}

static void to_this_host(struct rvtd_engine *own, struct fwd_packet *fwd,
			 struct rvtd_client *sender)
{
	if (unlikely(fwd->is_mad))
		steer_mad(own, fwd, sender);
	else if (unlikely(dest_qpn(fwd) == RVT_MULTICAST_QPN))
		to_group(own, fwd, sender);
	else
		to_qp(own, fwd, sender);
}

static bool seems_local(const struct shm_port *port, const struct rvt_origin *origin)
{
	return rvt_gid_is_loopback(&origin->sgid) || shm_port_has(port, &origin->sgid) ||
	       (origin->slid && origin->slid == port->lid);
}

void rvtd_from_wire(struct rvtd_engine *own, const struct rvt_rx_packet *packet)
{
	struct fwd_packet fwd;

	/* Clients would take such a packet for a local one. */
	if (unlikely(seems_local(&own->rvtd->port, &packet->origin)))
		drop(own, RVT_DROP_ADDRESS);
	else if (!parse_packet(&fwd, packet))
		drop(own, RVT_DROP_MALFORMED);
	else
		to_this_host(own, &fwd, NULL);
}

/* The last packets of a client that has gone still count as its user's. */
static bool owns(const struct rvtd *rvtd, const struct rvtd_client *client, uint32_t number)
{
	return rvtd->block[number].user == client->user;
}

/* Any other join could use up the fabric's groups, or draw their traffic to the shared port. */
static bool joins_broadcast_group(const struct rvtd *rvtd, const struct rvt_mad *mad)
{
	struct rvt_mad allowed;

	rvt_sa_join_broadcast(&rvtd->port.gid[0], ((const struct rvt_sa_mad *)mad)->member.pkey,
			      &allowed);
	return !memcmp(mad->data, allowed.data, sizeof(allowed.data));
}

static bool is_cm_request_to_sa(const struct rvtd *rvtd, const struct rvt_mad *mad)
{
	uint16_t attribute = be16toh(mad->header.attribute);

	return mad->header.mgmt_class == RVT_MAD_CLASS_SA &&
	       ((mad->header.method == RVT_MAD_GET && attribute == RVT_CM_SA_PATH) ||
		(mad->header.method == RVT_MAD_SET && attribute == RVT_CM_SA_MEMBER &&
		 joins_broadcast_group(rvtd, mad)));
}

/*
 * On Omni-Path, what goes to QP0 or QP1 speaks for the port to the fabric's managers. A client may
 * send only what a connection manager needs.
 */
static bool is_management(const struct rvtd *rvtd, const struct fwd_packet *fwd)
{
	const struct rvt_mad *mad = &fwd->mad.mad;

	return rvtd->port.omni_path && dest_qpn(fwd) <= SHM_QP1 &&
	       !(fwd->is_mad &&
		 (mad->header.mgmt_class == RVT_MAD_CLASS_CM || is_cm_request_to_sa(rvtd, mad)));
}

/* Whether the source QP and the CM ID in a packet, if it has them, are the client's user's. */
static bool sender_is_genuine(const struct rvtd *rvtd, const struct rvtd_client *client,
			      const struct fwd_packet *fwd)
{
	uint32_t sender = fwd->is_mad ? rvt_shm_mad_sender(&fwd->mad.mad) : 0;

	/*
	 * A peer might read any other packet for QP1 as a MAD, with a sender that we never checked.
	 */
	if ((dest_qpn(fwd) == SHM_QP1 && !fwd->is_mad) || is_management(rvtd, fwd))
		return false;
	if (sender && !owns(rvtd, client, sender))
		return false;
	if (!(fwd->header.traits & RVT_HAS_DETH))
		return true;
	return fwd->header.src_qpn == SHM_QP1 ||
	       owns(rvtd, client, fwd->header.src_qpn / SHM_BLOCK_SIZE);
}

bool rvtd_from_client(struct rvt_engine *engine, const struct rvt_rx_packet *packet)
{
	struct rvtd_client *client = shm_owner_of(packet);
	struct rvtd *rvtd = client->rvtd;
	struct rvtd_engine *own = &rvtd->engine[engine->index];
	struct fwd_packet fwd;

	/* Seldom, because the other engines read this line for each packet. */
	if (engine->now >= rvt_load(&client->last_rx_at) + RVTD_RUNNING / 4)
		rvt_store(&client->last_rx_at, engine->now);
	if (!parse_packet(&fwd, packet) || fwd.header.length > rvt_mtu_bytes(rvtd->port.mtu) ||
	    (fwd.header.bth[0] >> RVT_BTH0_PAD_SHIFT & 3) != rvt_packet_padding(fwd.header.length))
		return drop(own, RVT_DROP_MALFORMED);
	fwd.address.congested = false;
	fwd.address.slid = rvtd->port.lid;
	if (!shm_port_has(&rvtd->port, &fwd.address.sgid))
		return drop(own, RVT_DROP_ADDRESS);
	if (!sender_is_genuine(rvtd, client, &fwd))
		return drop(own, RVT_DROP_ACCESS);
	if (shm_port_is_target(&rvtd->port, &fwd.address)) {
		to_this_host(own, &fwd, client);
		return true;
	}
	/* Connected packets name no source QP. The driver only derives a UDP port from this one. */
	if (!to_wire(own, &fwd, client->user, client->last_block * SHM_BLOCK_SIZE))
		return false;
	if (unlikely(dest_qpn(&fwd) == RVT_MULTICAST_QPN))
		to_group(own, &fwd, client);
	return true;
}
