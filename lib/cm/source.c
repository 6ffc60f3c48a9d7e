/* SPDX-License-Identifier: BSD-3-Clause */
#include "source.h"

#define GID_BITS 128

/* Moves on to the next GID of the same port that is not empty. Start from index -1. */
static bool next_gid(struct rvt_cm_source *source)
{
	while (++source->index < source->port->gid_count)
		if (!rvt_query_gid(source->port->context, RVT_CM_PORT_NUM, source->index,
				   &source->gid) &&
		    !rvt_gid_is_unspecified(&source->gid))
			return true;
	return false;
}

#define FOREACH_GID(source, of_port) \
	for (struct rvt_cm_source source = {.port = (of_port), .index = -1}; next_gid(&(source));)

static bool port_has(struct rvt_cm_port *port, const union ibv_gid *ip, struct rvt_cm_source *found)
{
	FOREACH_GID(each, port) {
		if (rvt_gid_equal(&each.gid, ip)) {
			*found = each;
			return true;
		}
	}
	return false;
}

struct rvt_cm_source rvt_cm_find_source(struct rvt_cm *cm, const union ibv_gid *ip)
{
	struct rvt_cm_source found = {0};

	for (unsigned int i = 0; i < cm->port_count && !rvt_gid_is_unspecified(ip); i++)
		if (port_has(&cm->port[i], ip, &found))
			break;
	return found;
}

static uint8_t route_prefix(const struct rvt_cm_source *source)
{
	uint8_t prefix = RVT_ROUTE_HOST_ONLY;

	rvt_query_route_prefix(source->port->context, RVT_CM_PORT_NUM, source->index, &prefix);
	return prefix;
}

static int common_bits(const union ibv_gid *a, const union ibv_gid *b)
{
	int bit = 0;

	while (bit < GID_BITS && !((a->raw[bit / 8] ^ b->raw[bit / 8]) & 0x80 >> bit % 8))
		bit++;
	return bit;
}

static bool means_this_host(const union ibv_gid *ip)
{
	return rvt_gid_is_unspecified(ip) || rvt_gid_is_loopback(ip);
}

/* To any host but this one. */
static enum rvt_cm_route route_out(const struct rvt_cm_source *source, const union ibv_gid *ip)
{
	uint8_t prefix = route_prefix(source);

	if (prefix == RVT_ROUTE_HOST_ONLY)
		return RVT_CM_NO_ROUTE;
	if (rvt_gid_is_multicast(ip) || IN6_IS_ADDR_LINKLOCAL(ip->raw))
		return RVT_CM_ROUTED;
	return common_bits(&source->gid, ip) >= prefix ? RVT_CM_ROUTED : RVT_CM_MAYBE_ON_LINK;
}

enum rvt_cm_route rvt_cm_route_from(const struct rvt_cm_source *source,
				    const union ibv_gid *destination)
{
	struct rvt_cm_source own;

	if (means_this_host(destination) || rvt_gid_is_multicast(destination) ||
	    route_out(source, destination) == RVT_CM_ROUTED ||
	    port_has(source->port, destination, &own))
		return RVT_CM_ROUTED;
	return route_out(source, destination);
}

/* How well a source suits a destination. Negative if not at all. */
static int merit(const struct rvt_cm_source *source, const union ibv_gid *ip)
{
	enum rvt_cm_route route;

	if (rvt_gid_is_ipv4(&source->gid) != rvt_gid_is_ipv4(ip))
		return -1;
	if (rvt_gid_is_loopback(&source->gid) != rvt_gid_is_loopback(ip))
		return 0;
	route = means_this_host(ip) || rvt_gid_equal(&source->gid, ip) ? RVT_CM_ROUTED
								       : route_out(source, ip);
	return 1 + (int)route * (GID_BITS + 1) + common_bits(&source->gid, ip);
}

struct rvt_cm_source rvt_cm_choose_source(struct rvt_cm *cm, const union ibv_gid *destination)
{
	struct rvt_cm_source best = {0};
	int best_merit = -1;

	for (unsigned int i = 0; i < cm->port_count; i++) {
		FOREACH_GID(each, &cm->port[i]) {
			int each_merit = merit(&each, destination);

			if (each_merit > best_merit) {
				best = each;
				best_merit = each_merit;
			}
		}
	}
	return best;
}

bool rvt_cm_source_is_secondary(const struct rvt_cm_source *source)
{
	if (route_prefix(source) != RVT_ROUTE_HOST_ONLY)
		return false;
	FOREACH_GID(each, source->port)
		if (route_prefix(&each) != RVT_ROUTE_HOST_ONLY)
			return true;
	return false;
}
