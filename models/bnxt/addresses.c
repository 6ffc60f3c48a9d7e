/* SPDX-License-Identifier: BSD-3-Clause */
/* Firmware commands for GIDs and address handles. */
#include "models/bnxt/roce.h"

enum {
	ROCE_V2_IPV4 = 2,
	ROCE_V2_IPV6
};

bool rvt_thor_has_gid(const struct thor *card, const uint8_t *address, int vlan)
{
	const struct gid *gid;

	for (uint32_t at = 0; (gid = rvt_thor_next(card, GIDS, &at));)
		if (!memcmp(gid->endpoint.gid, address, GID_SIZE) &&
		    RTE_MAX(gid->vlan, 0) == RTE_MAX(vlan, 0)) /* VLAN 0 only carries a priority */
			return true;
	return false;
}

int rvt_thor_set_source(struct thor *card, struct route *route, uint16_t index,
			unsigned int network)
{
	const struct gid *gid = rvt_thor_need(card, GIDS, index);

	if (!gid)
		return FW_INVALID;
	if (network != (is_ipv4(gid->endpoint.gid) ? ROCE_V2_IPV4 : ROCE_V2_IPV6))
		return rvt_thor_refuse(card, "network type %u is not that of GID %u", network,
				       index);
	if (is_ipv4(gid->endpoint.gid) != is_ipv4(route->destination.gid))
		return rvt_thor_refuse(card, "its two GIDs are of different IP versions");
	route->source = gid->endpoint;
	route->vlan = gid->vlan;
	return FW_OK;
}

static bool is_own_mac(const struct thor *card, const uint8_t *mac)
{
	const struct filter *filter;

	for (uint32_t at = 0; (filter = rvt_thor_next(card, FILTERS, &at));)
		if (!memcmp(filter->mac, mac, MAC_SIZE))
			return true;
	return !memcmp(card->mac, mac, MAC_SIZE);
}

static int add_gid(struct thor *card, const uint8_t *in, uint8_t *out)
{
	const uint16_t tagged = 1 << 15;
	struct endpoint endpoint;
	struct gid *gid;

	for (unsigned int i = 0; i < GID_SIZE; i++)
		endpoint.gid[i] = in[31 - i];
	for (unsigned int i = 0; i < MAC_SIZE; i++)
		endpoint.mac[i] = in[32 + (i ^ 1)];
	if (is_ipv4(in + 16))
		return rvt_thor_refuse(card, "the GID's bytes are not reversed");
	if (!is_own_mac(card, endpoint.mac))
		return rvt_thor_refuse(card, "the MAC address is not the port's, in swapped pairs");
	gid = rvt_thor_new(card, GIDS, sizeof(*gid));
	if (!gid)
		return FW_NO_RESOURCE;
	gid->endpoint = endpoint;
	gid->vlan = get16(in, 38) & tagged ? get16(in, 38) & 0xfff : NO_VLAN;
	put32(out, CREQ_ID, gid->object.id);
	return FW_OK;
}

static int forget(struct thor *card, enum kind kind, uint32_t id, uint8_t *out)
{
	struct object *object = rvt_thor_need(card, kind, id);

	if (!object)
		return FW_INVALID;
	put32(out, CREQ_ID, id);
	rvt_thor_delete(card, kind, object);
	return FW_OK;
}

static int delete_gid(struct thor *card, const uint8_t *in, uint8_t *out)
{
	return forget(card, GIDS, get16(in, 16), out);
}

static int create_ah(struct thor *card, const uint8_t *in, uint8_t *out)
{
	struct route route = {
		.hop_limit = in[41],
		.flow_label = get32(in, 44) & 0xfffff,
		.traffic_class = in[62],
	};
	struct ah *ah;

	memcpy(route.destination.gid, in + 24, GID_SIZE);
	memcpy(route.destination.mac, in + 56, MAC_SIZE);
	if (rvt_thor_set_source(card, &route, get16(in, 42), in[40]))
		return FW_INVALID;
	ah = rvt_thor_new(card, AHS, sizeof(*ah));
	if (!ah)
		return FW_NO_RESOURCE;
	ah->route = route;
	ah->pd = get32(in, 48);
	put32(out, CREQ_ID, ah->object.id);
	return FW_OK;
}

static int destroy_ah(struct thor *card, const uint8_t *in, uint8_t *out)
{
	return forget(card, AHS, get32(in, 16), out);
}

const struct command rvt_thor_address_commands[] = {
	{0x11, "ADD_GID", 48, 0, DID_INITIALIZE, add_gid},
	{0x12, "DELETE_GID", 24, 0, DID_INITIALIZE, delete_gid},
	{0x15, "CREATE_AH", 64, 0, DID_INITIALIZE, create_ah},
	{0x16, "DESTROY_AH", 24, 0, DID_INITIALIZE, destroy_ah},
	{0},
};
