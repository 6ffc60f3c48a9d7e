/* SPDX-License-Identifier: BSD-3-Clause */
/* Local addresses and ports, listeners, and the choice of a source for a destination. */
#include "cm.h"

#include <arpa/inet.h>

#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232
#define MAX_BACKLOG 1024
#define DEFAULT_PKEY 0xffff
#define PATH_EXACTLY 2 /* a path record's selector */

/* One of the GIDs of the manager's devices. */
struct source {
	struct rvt_cm_port *port;
	int index;
	union ibv_gid gid;
};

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

/* How well a source suits a destination: by their common prefix. Negative if not at all. */
static int closeness(const union ibv_gid *source, const union ibv_gid *destination)
{
	int bit = 0;

	if (rvt_gid_is_unspecified(source) ||
	    rvt_gid_is_ipv4(source) != rvt_gid_is_ipv4(destination))
		return -1;
	if (rvt_gid_is_loopback(source) != rvt_gid_is_loopback(destination))
		return 0;
	while (bit < 128 && !((source->raw[bit / 8] ^ destination->raw[bit / 8]) & 0x80 >> bit % 8))
		bit++;
	return 1 + bit;
}

/* The port is NULL if no device has an address of that family. */
static struct source nearest_source(struct rvt_cm *cm, const union ibv_gid *ip)
{
	struct source best = {0}, each;
	struct ibv_port_attr attr;
	int best_closeness = -1;

	for (each.port = cm->port; each.port < cm->port + cm->port_count; each.port++) {
		if (rvt_query_port(each.port->context, RVT_CM_PORT_NUM, &attr))
			continue;
		for (each.index = 0; each.index < attr.gid_tbl_len; each.index++) {
			if (rvt_query_gid(each.port->context, RVT_CM_PORT_NUM, each.index,
					  &each.gid) ||
			    closeness(&each.gid, ip) <= best_closeness)
				continue;
			best = each;
			best_closeness = closeness(&each.gid, ip);
		}
	}
	return best;
}

void rvt_cm_attach(struct rvt_cm_id *id, struct rvt_cm_port *port, int index)
{
	struct rdma_ib_addr *address = &id->rdma.route.addr.addr.ibaddr;

	id->port = port;
	id->rdma.verbs = port->context;
	id->rdma.pd = id->rdma.pd ?: port->pd;
	id->rdma.port_num = RVT_CM_PORT_NUM;
	id->peer.is_global = 1;
	id->peer.port_num = RVT_CM_PORT_NUM;
	id->peer.grh.sgid_index = index;
	id->peer.grh.hop_limit = RVT_CM_HOP_LIMIT;
	rvt_query_gid(port->context, RVT_CM_PORT_NUM, index, &address->sgid);
	address->pkey = htons(DEFAULT_PKEY);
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

/* Whether another ID of this manager keeps this one from its address. */
static bool clashes(const struct rvt_cm_id *id, bool to_listen)
{
	union ibv_gid ip = local_ip(id);
	struct rvt_cm_id *other;

	RVT_CM_FOREACH(other, id->cm, RVT_CM_BY_SERVICE, local_port(id))
	{
		union ibv_gid other_ip = local_ip(other);
		bool may_share = id->reuse_address && other->reuse_address && !to_listen &&
				 other->state != RVT_CM_LISTENING;

		if (other != id && service_of(other) == service_of(id) && !may_share &&
		    (serves_ip(other, &ip) || serves_ip(id, &other_ip)))
			return true;
	}
	return false;
}

/* A device knows nothing of addresses within a service: its claim is shared by the IDs. */
static bool must_claim(const struct rvt_cm_id *id, const struct rvt_cm_port *port)
{
	struct rvt_cm_id *other;

	RVT_CM_FOREACH(other, id->cm, RVT_CM_BY_SERVICE, local_port(id))
	if (other != id && other->claimed && service_of(other) == service_of(id) &&
	    serves_port(other, port))
		return false;
	return serves_port(id, port);
}

static void release_ports(struct rvt_cm_id *id, unsigned int count)
{
	for (struct rvt_cm_port *port = id->cm->port; port < id->cm->port + count; port++)
		if (must_claim(id, port))
			rvt_release_service(port->context, service_of(id));
}

static void release_claim(struct rvt_cm_id *id)
{
	if (id->claimed)
		release_ports(id, id->cm->port_count);
	id->claimed = false;
}

/* Takes the ID's port from the other processes that share its devices' addresses. */
static int claim(struct rvt_cm_id *id)
{
	for (unsigned int i = 0; !id->claimed && i < id->cm->port_count; i++) {
		struct rvt_cm_port *port = &id->cm->port[i];
		int error =
			must_claim(id, port) ? rvt_claim_service(port->context, service_of(id)) : 0;

		if (error) {
			release_ports(id, i);
			return error;
		}
	}
	id->claimed = true;
	return 0;
}

static int take_port(struct rvt_cm_id *id, uint16_t port, bool may_listen)
{
	int error = 0;

	id->rdma.route.addr.src_sin.sin_port = htons(port);
	if (clashes(id, false))
		return rvt_refuse(EADDRINUSE, "cannot bind port %u: another ID has it", port);
	if (may_listen)
		error = claim(id);
	if (!error)
		rvt_cm_index(id, RVT_CM_BY_SERVICE, port);
	return error;
}

static int take_ephemeral_port(struct rvt_cm_id *id, bool may_listen)
{
	int error = EADDRINUSE;

	for (unsigned int tries = 0; error == EADDRINUSE && tries < EPHEMERAL_PORTS; tries++)
		error = take_port(id, FIRST_EPHEMERAL_PORT + id->cm->next_port++ % EPHEMERAL_PORTS,
				  may_listen);
	return error;
}

static void copy_address(struct sockaddr_storage *to, const struct sockaddr *from)
{
	memmove(to, from,
		from->sa_family == AF_INET ? sizeof(struct sockaddr_in)
					   : sizeof(struct sockaddr_in6));
}

/* A port that only calls out needs no claim: answers find their way by communication ID. */
static int bind_id(struct rvt_cm_id *id, const struct sockaddr *address, bool may_listen)
{
	union ibv_gid ip = rvt_gid_of_sockaddr(address);
	struct source source = nearest_source(id->cm, &ip);
	uint16_t port = rvt_port_of(address);
	int error;

	if (!rvt_gid_equal(&source.gid, &ip))
		source.port = NULL;
	if (!source.port && !rvt_gid_is_unspecified(&ip) && !rvt_gid_is_loopback(&ip))
		return rvt_refuse(EADDRNOTAVAIL, "cannot bind %s: no device has that address",
				  rvt_gid_format(&ip).text);
	copy_address(&id->rdma.route.addr.src_storage, address);
	id->port = source.port;
	error = port ? take_port(id, port, may_listen && !id->reuse_address)
		     : take_ephemeral_port(id, may_listen);
	if (error) {
		id->port = NULL;
		id->rdma.route.addr.src_storage = (struct sockaddr_storage){0};
		return error;
	}
	if (source.port)
		rvt_cm_attach(id, source.port, source.index);
	id->state = RVT_CM_BOUND;
	return 0;
}

static int check_family(const struct sockaddr *address)
{
	return rvt_is_ip(address) ? 0
				  : rvt_refuse(address ? EAFNOSUPPORT : EINVAL,
					       "the address must be of IPv4 or IPv6");
}

int rvt_cm_bind_addr(struct rdma_cm_id *rdma, const struct sockaddr *address)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);
	RVT_CM_LOCKED(id->cm);

	if (id->state != RVT_CM_IDLE)
		return rvt_cm_wrong_state(id, "bind");
	return check_family(address) ?: bind_id(id, address, true);
}

void rvt_cm_unbind(struct rvt_cm_id *id)
{
	release_claim(id);
	rvt_cm_unindex(id, RVT_CM_BY_SERVICE);
}

int rvt_cm_listen(struct rdma_cm_id *rdma, int backlog)
{
	RVT_REQUIRE(rdma);
	static const struct sockaddr_in any = {.sin_family = AF_INET};
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);
	RVT_CM_LOCKED(id->cm);
	int error;

	if (id->state > RVT_CM_LISTENING)
		return rvt_cm_wrong_state(id, "listen");
	error = id->state == RVT_CM_IDLE ? bind_id(id, (const struct sockaddr *)&any, true) : 0;
	if (!error && clashes(id, true))
		error = rvt_refuse(EADDRINUSE, "cannot listen on port %u: another ID shares it",
				   local_port(id));
	error = error ?: claim(id);
	if (error)
		return error;
	id->backlog = backlog > 0 && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
	id->state = RVT_CM_LISTENING;
	rvt_log(RVT_LOG_DEBUG, "listening on port %u", local_port(id));
	rvt_cm_review_early_requests(id->cm);
	return 0;
}

/* A request names its own addresses, and programs trust loopback to mean this host. */
static bool feigns_loopback(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	const union ibv_gid *sender = &request->from.grh.dgid;
	struct source own;

	if (!rvt_gid_is_loopback(&request->message.source_ip) &&
	    !rvt_gid_is_loopback(&request->message.destination_ip))
		return false;
	own = nearest_source(cm, sender);
	return !rvt_gid_equal(&own.gid, sender);
}

struct rvt_cm_id *rvt_cm_find_listener(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	const struct rvt_cm_message *message = &request->message;
	struct rvt_cm_id *id;

	if (message->ip_header_version || (message->ip_version != 4 && message->ip_version != 6) ||
	    feigns_loopback(cm, request))
		return NULL;
	RVT_CM_FOREACH(id, cm, RVT_CM_BY_SERVICE, (uint16_t)message->service_id)
	if (id->state == RVT_CM_LISTENING && service_of(id) == message->service_id &&
	    rvt_cm_is_datagram(id) == (message->attribute == RVT_CM_SIDR_REQ) &&
	    serves_port(id, request->port) && serves_ip(id, &message->destination_ip))
		break;
	return id;
}

static int check_reachable(struct rvt_cm_id *id)
{
	struct ibv_ah *ah = rvt_create_ah(id->port->pd, &id->peer);

	if (!ah)
		return errno == ENOMEM ? ENOMEM : EHOSTUNREACH;
	return rvt_destroy_ah(ah);
}

/* Chooses the ID's source, if it has none, and aims at @p ip. Returns the status of the event. */
static int aim(struct rvt_cm_id *id, const union ibv_gid *ip)
{
	struct rdma_addr *address = &id->rdma.route.addr;
	struct source source = nearest_source(id->cm, ip);
	bool to_self = rvt_gid_is_unspecified(ip) || rvt_gid_is_loopback(ip);
	int error;

	if (!id->port) {
		if (!source.port)
			return -rvt_fail(ENETUNREACH,
					 "cannot reach %s: no device has an address of its family",
					 rvt_gid_format(ip).text);
		release_claim(id);
		rvt_cm_attach(id, source.port, source.index);
		rvt_set_address(&address->src_storage, &source.gid, local_port(id));
	}
	if (rvt_gid_is_unspecified(ip))
		rvt_set_address(&address->dst_storage, &address->addr.ibaddr.sgid,
				rvt_port_of(&address->dst_addr));

	/* A device that does not own the loopback address still reaches itself by its own. */
	id->peer.grh.dgid = to_self ? address->addr.ibaddr.sgid : *ip;
	address->addr.ibaddr.dgid = id->peer.grh.dgid;
	if (!rvt_gid_is_multicast(ip) && (error = check_reachable(id)))
		return -error;
	id->state = RVT_CM_ADDRESS_RESOLVED;
	return 0;
}

static int resolve_address(struct rvt_cm_id *id, const struct sockaddr *source,
			   const struct sockaddr *destination)
{
	RVT_CM_LOCKED(id->cm);
	struct sockaddr_in6 any = {0};
	int error = check_family(destination);
	union ibv_gid ip;

	if (error)
		return error;
	if (id->state > RVT_CM_BOUND)
		return rvt_cm_wrong_state(id, "resolve an address");
	any.sin6_family = destination->sa_family;
	if (id->state == RVT_CM_BOUND)
		source = &id->rdma.route.addr.src_addr;
	else if (!source || !source->sa_family)
		source = (struct sockaddr *)&any;
	if (source->sa_family != destination->sa_family)
		return rvt_refuse(EINVAL, "the source and the destination must be of one family");
	error = rvt_cm_reserve_events(id, 1);
	if (error ||
	    (id->state == RVT_CM_IDLE && (error = bind_id(id, source, rvt_port_of(source)))))
		return error;

	copy_address(&id->rdma.route.addr.dst_storage, destination);
	ip = rvt_gid_of_sockaddr(destination);
	error = aim(id, &ip);
	if (error == -ENOMEM)
		return ENOMEM;
	rvt_cm_raise(id, error ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED, error,
		     NULL);
	return 0;
}

int rvt_cm_resolve_addr(struct rdma_cm_id *rdma, const struct sockaddr *source,
			const struct sockaddr *destination)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);

	return rvt_cm_complete(id, resolve_address(id, source, destination));
}

enum ibv_mtu rvt_cm_port_mtu(const struct rvt_cm_port *port)
{
	struct ibv_port_attr attr;

	return rvt_query_port(port->context, RVT_CM_PORT_NUM, &attr) ? IBV_MTU_256
								     : attr.active_mtu;
}

void rvt_cm_set_route(struct rvt_cm_id *id, enum ibv_mtu mtu)
{
	struct rdma_route *route = &id->rdma.route;

	route->addr.addr.ibaddr.dgid = id->peer.grh.dgid;
	id->path = (struct ibv_sa_path_rec){
		.dgid = id->peer.grh.dgid,
		.sgid = route->addr.addr.ibaddr.sgid,
		.flow_label = htonl(id->peer.grh.flow_label),
		.hop_limit = id->peer.grh.hop_limit,
		.traffic_class = id->peer.grh.traffic_class,
		.reversible = 1,
		.numb_path = 1,
		.pkey = route->addr.addr.ibaddr.pkey,
		.mtu_selector = PATH_EXACTLY,
		.mtu = mtu,
		.rate_selector = PATH_EXACTLY,
		.packet_life_time_selector = PATH_EXACTLY,
		.packet_life_time = RVT_CM_ACK_TIMEOUT - 1,
	};
	route->path_rec = &id->path;
	route->num_paths = 1;
}

static int resolve_route(struct rvt_cm_id *id)
{
	RVT_CM_LOCKED(id->cm);

	if (id->state != RVT_CM_ADDRESS_RESOLVED)
		return rvt_cm_wrong_state(id, "resolve a route");
	if (rvt_cm_reserve_events(id, 1))
		return ENOMEM;
	id->peer.grh.traffic_class = id->traffic_class;
	rvt_cm_set_route(id, rvt_cm_port_mtu(id->port));
	id->state = RVT_CM_ROUTE_RESOLVED;
	rvt_cm_raise(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0, NULL);
	return 0;
}

int rvt_cm_resolve_route(struct rdma_cm_id *rdma)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);

	return rvt_cm_complete(id, resolve_route(id));
}
