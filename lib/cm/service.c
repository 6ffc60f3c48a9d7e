/* SPDX-License-Identifier: BSD-3-Clause */
#include "service.h"

#include "source.h"

#define FIRST_EPHEMERAL_PORT 32768
#define WORD_BITS 64

/*
 * Any number of IDs may share a port through RDMA_OPTION_ID_REUSEADDR. They are indexed apart, so
 * that one more of them, a claim or a request looks only at the others: one for each address.
 */
#define SHARED (1ull << 63)

static union ibv_gid local_ip(const struct rvt_cm_id *id)
{
	return rvt_gid_of_sockaddr(&id->rdma.route.addr.src_addr);
}

static uint16_t local_port(const struct rvt_cm_id *id)
{
	return rvt_port_of(&id->rdma.route.addr.src_addr);
}

static uint64_t service_of(const struct rvt_cm_id *id)
{
	return rvt_cm_service_id(id->rdma.ps, local_port(id));
}

static bool serves_port(const struct rvt_cm_id *id, const struct rvt_cm_port *port)
{
	return !id->port || id->port == port;
}

static bool serves_ip(const struct rvt_cm_id *id, const union ibv_gid *ip)
{
	union ibv_gid own = local_ip(id);

	if (!rvt_gid_is_unspecified(&own))
		return rvt_gid_equal(&own, ip);
	return rvt_gid_is_ipv4(&own) ? rvt_gid_is_ipv4(ip)
				     : !(id->ipv6_only && rvt_gid_is_ipv4(ip));
}

static bool clashes_under(const struct rvt_cm_id *id, uint64_t key, bool willing_to_share)
{
	union ibv_gid ip = local_ip(id);
	struct rvt_cm_id *other;

	RVT_CM_FOREACH(other, id->cm, RVT_CM_BY_SERVICE, key) {
		union ibv_gid other_ip = local_ip(other);
		bool may_share = willing_to_share && other->reuse_address &&
				 other->state != RVT_CM_LISTENING;

		if (other != id && service_of(other) == service_of(id) && !may_share &&
		    (serves_ip(other, &ip) || serves_ip(id, &other_ip)))
			return true;
	}
	return false;
}

/* Whether another ID of this manager keeps this one from its address. */
static bool clashes(const struct rvt_cm_id *id, bool willing_to_share)
{
	return clashes_under(id, service_of(id), willing_to_share) ||
	       (!willing_to_share && clashes_under(id, service_of(id) | SHARED, false));
}

/* A device knows nothing of addresses within a service: its claim is shared by the IDs. */
static bool must_claim(const struct rvt_cm_id *id, const struct rvt_cm_port *port)
{
	struct rvt_cm_id *other;

	RVT_CM_FOREACH(other, id->cm, RVT_CM_BY_SERVICE, service_of(id))
		if (other != id && other->claimed && service_of(other) == service_of(id) &&
		    serves_port(other, port))
			return false;
	return serves_port(id, port);
}

static void release_claims(struct rvt_cm_id *id, unsigned int count)
{
	for (struct rvt_cm_port *port = id->cm->port; port < id->cm->port + count; port++)
		if (must_claim(id, port))
			rvt_release_service(port->context, service_of(id));
}

/* Takes the ID's port from the other processes that share its devices' addresses. */
static int claim(struct rvt_cm_id *id)
{
	for (unsigned int i = 0; !id->claimed && i < id->cm->port_count; i++) {
		struct rvt_cm_port *port = &id->cm->port[i];
		int error =
			must_claim(id, port) ? rvt_claim_service(port->context, service_of(id)) : 0;

		if (error) {
			release_claims(id, i);
			return error;
		}
	}
	id->claimed = true;
	return 0;
}

/* The map of the ID's port space. */
static uint64_t *ephemeral_ports(const struct rvt_cm_id *id)
{
	enum rdma_port_space space = id->rdma.ps;

	return id->cm->ephemeral_ports[space == RDMA_PS_TCP   ? 0
				       : space == RDMA_PS_UDP ? 1
				       : space == RDMA_PS_IB  ? 2
							      : 3];
}

static void mark_port(const struct rvt_cm_id *id, bool taken)
{
	unsigned int bit = local_port(id) - FIRST_EPHEMERAL_PORT;
	uint64_t *word;

	if (bit >= RVT_CM_EPHEMERAL_PORTS)
		return;
	word = &ephemeral_ports(id)[bit / WORD_BITS];
	*word = (*word & ~(1ull << bit % WORD_BITS)) | (uint64_t)taken << bit % WORD_BITS;
}

void rvt_cm_update_port(struct rvt_cm_id *id)
{
	bool shared = id->reuse_address && !id->claimed;

	rvt_cm_index(id, RVT_CM_BY_SERVICE, service_of(id) | (shared ? SHARED : 0), NULL);
	mark_port(id, true);
}

static int take(struct rvt_cm_id *id, uint16_t number, bool with_claim)
{
	int error;

	id->rdma.route.addr.src_sin.sin_port = htons(number);
	if (clashes(id, id->reuse_address))
		return rvt_refuse(EADDRINUSE, "cannot bind port %u: another ID has it", number);
	error = with_claim ? claim(id) : 0;
	if (!error)
		rvt_cm_update_port(id);
	return error;
}

/* The first bit from @p bit to @p end that is clear; or @p end. */
static unsigned int next_free(const uint64_t *map, unsigned int bit, unsigned int end)
{
	for (; bit < end; bit += WORD_BITS - bit % WORD_BITS) {
		uint64_t free_bits = ~map[bit / WORD_BITS] >> bit % WORD_BITS;

		if (free_bits)
			return MIN(bit + __builtin_ctzll(free_bits), end);
	}
	return end;
}

/* Another process may have a port that no ID of this manager has. */
static int take_free(struct rvt_cm_id *id, unsigned int bit, unsigned int end, bool with_claim)
{
	int error = EADDRINUSE;

	while (error == EADDRINUSE && (bit = next_free(ephemeral_ports(id), bit, end)) < end) {
		error = take(id, FIRST_EPHEMERAL_PORT + bit++, with_claim);
		id->cm->next_port = bit;
	}
	return error;
}

static int take_any(struct rvt_cm_id *id, bool may_listen)
{
	unsigned int start = id->cm->next_port % RVT_CM_EPHEMERAL_PORTS;
	int error = take_free(id, start, RVT_CM_EPHEMERAL_PORTS, may_listen);

	if (error == EADDRINUSE)
		error = take_free(id, 0, start, may_listen);
	if (error != EADDRINUSE)
		return error;

	/* All are taken, but perhaps at another address. A caller's port is only a label. */
	id->cm->next_port = start + 1;
	if (!may_listen)
		id->rdma.route.addr.src_sin.sin_port = htons(FIRST_EPHEMERAL_PORT + start);
	else if ((error = take(id, FIRST_EPHEMERAL_PORT + start, true)) == EADDRINUSE)
		return rvt_refuse(error, "cannot bind: all %d ephemeral ports are taken",
				  RVT_CM_EPHEMERAL_PORTS);
	return may_listen ? error : 0;
}

int rvt_cm_take_port(struct rvt_cm_id *id, uint16_t number, bool may_listen)
{
	return number ? take(id, number, may_listen && !id->reuse_address)
		      : take_any(id, may_listen);
}

int rvt_cm_claim_port(struct rvt_cm_id *id)
{
	int error;

	if (clashes(id, false))
		return rvt_refuse(EADDRINUSE, "cannot listen on port %u: another ID shares it",
				  local_port(id));
	error = claim(id);
	if (!error)
		rvt_cm_update_port(id);
	return error;
}

void rvt_cm_drop_claim(struct rvt_cm_id *id)
{
	if (!id->claimed)
		return;
	release_claims(id, id->cm->port_count);
	id->claimed = false;
	rvt_cm_update_port(id);
}

static bool is_indexed(struct rvt_cm *cm, uint64_t key)
{
	struct rvt_cm_id *id;

	RVT_CM_FOREACH(id, cm, RVT_CM_BY_SERVICE, key)
		if (service_of(id) == (key & ~SHARED))
			break;
	return id;
}

void rvt_cm_release_port(struct rvt_cm_id *id)
{
	rvt_cm_drop_claim(id);
	rvt_cm_unindex(id, RVT_CM_BY_SERVICE);
	mark_port(id, is_indexed(id->cm, service_of(id)) ||
			      is_indexed(id->cm, service_of(id) | SHARED));
}

/* A request names its own addresses, and programs trust loopback to mean this host. */
static bool feigns_loopback(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	return (rvt_gid_is_loopback(&request->message.source_ip) ||
		rvt_gid_is_loopback(&request->message.destination_ip)) &&
	       !rvt_cm_find_source(cm, &request->from.grh.dgid).port;
}

struct rvt_cm_id *rvt_cm_find_listener(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	const struct rvt_cm_message *message = &request->message;
	struct rvt_cm_id *id;

	if (message->ip_header_version || (message->ip_version != 4 && message->ip_version != 6) ||
	    message->service_id & SHARED || feigns_loopback(cm, request))
		return NULL;
	RVT_CM_FOREACH(id, cm, RVT_CM_BY_SERVICE, message->service_id)
		if (id->state == RVT_CM_LISTENING && service_of(id) == message->service_id &&
		    rvt_cm_is_datagram(id) == (message->attribute == RVT_CM_SIDR_REQ) &&
		    serves_port(id, request->port) && serves_ip(id, &message->destination_ip))
			break;
	return id;
}
