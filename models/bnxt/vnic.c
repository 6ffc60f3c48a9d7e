/* SPDX-License-Identifier: BSD-3-Clause */
/* HWRM commands that decide which frames reach the function. */
#include "models/bnxt/card.h"

#define MAX_MRU 9600
#define RSS_PAIRS 64
#define RSS_KEY_SIZE 40

enum {
	VLAN_STRIP = 1 << 1,
	ROCE_DUAL = 1 << 3,
	ROCE_MIRROR = 1 << 6
};

static int query_vnics(struct thor *card, const uint8_t *in __rte_unused, uint8_t *out)
{
	put16(out, 8, MAX_MRU);
	put32(out, 12, VLAN_STRIP | ROCE_DUAL | (card->options.mirror ? ROCE_MIRROR : 0));
	return FW_OK;
}

static int allocate(struct thor *card, enum kind kind, enum resource resource, size_t size,
		    uint8_t *out)
{
	const struct object *object =
		rvt_thor_check_reserved(card, resource) ? NULL : rvt_thor_new(card, kind, size);

	if (!object)
		return FW_NO_RESOURCE;
	card->fn.used[resource]++;
	put32(out, 8, object->id);
	return FW_OK;
}

static int allocate_vnic(struct thor *card, const uint8_t *in __rte_unused, uint8_t *out)
{
	return allocate(card, VNICS, R_VNIC, sizeof(struct vnic), out);
}

static int allocate_rss(struct thor *card, const uint8_t *in __rte_unused, uint8_t *out)
{
	return allocate(card, RSS_CONTEXTS, R_RSS, sizeof(struct object), out);
}

static void count_ring_user(const struct vnic *vnic, int change)
{
	if (vnic->rx) {
		vnic->rx->object.users += change;
		vnic->completions->object.users += change;
	}
}

static int free_vnic(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	struct vnic *vnic = rvt_thor_need_unused(card, VNICS, get32(in, 16));

	if (!vnic)
		return FW_INVALID;
	count_ring_user(vnic, -1);
	card->fn.used[R_VNIC]--;
	rvt_thor_delete(card, VNICS, vnic);
	return FW_OK;
}

static int free_rss(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	struct object *context = rvt_thor_need(card, RSS_CONTEXTS, get16(in, 16));

	if (!context)
		return FW_INVALID;
	card->fn.used[R_RSS]--;
	rvt_thor_delete(card, RSS_CONTEXTS, context);
	return FW_OK;
}

/* The table is checked, but every frame goes to the default ring. */
static int configure_rss(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	struct vnic *vnic = rvt_thor_need(card, VNICS, get16(in, 20));
	uint16_t pairs[RSS_PAIRS][2];

	if (!vnic)
		return FW_INVALID;
	if (get32(in, 16)) { /* some kind of packet is hashed */
		if (!rvt_thor_need(card, RSS_CONTEXTS, get16(in, 40)) ||
		    !rvt_thor_is_mapped(card, get64(in, 32), RSS_KEY_SIZE) ||
		    !rvt_model_dma_read(card->model, get64(in, 24), pairs, sizeof(pairs)))
			return FW_INVALID;
		for (unsigned int i = 0; i < RSS_PAIRS; i++)
			if (!rvt_thor_need_ring(card, pairs[i][0], RING_RX) ||
			    !rvt_thor_need_ring(card, pairs[i][1], RING_COMPLETION))
				return FW_INVALID;
	}
	vnic->has_rss = true;
	return FW_OK;
}

static int configure_vnic(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	const uint32_t default_rings = 3 << 5;
	struct vnic *vnic = rvt_thor_need(card, VNICS, get16(in, 24));
	uint32_t flags = get32(in, 16);
	uint16_t mru = get16(in, 34);
	struct ring *rx, *completions;

	if (!vnic)
		return FW_INVALID;
	if (!vnic->has_rss)
		return rvt_thor_refuse(card, "it comes before VNIC_RSS_CFG");
	if ((get32(in, 20) & default_rings) != default_rings)
		return rvt_thor_refuse(card, "its default rings are not enabled");
	if ((flags & ROCE_MIRROR) && !card->options.mirror)
		return rvt_thor_refuse(card, "the mirroring mode is not on offer");
	if (mru < 64 || mru > MAX_MRU)
		return rvt_thor_refuse(card, "the MRU cannot be %u", mru);
	rx = rvt_thor_need_ring(card, get16(in, 36), RING_RX);
	completions = rvt_thor_need_ring(card, get16(in, 38), RING_COMPLETION);
	if (!rx || !completions)
		return FW_INVALID;
	count_ring_user(vnic, -1);
	vnic->rx = rx;
	vnic->completions = completions;
	count_ring_user(vnic, 1);
	vnic->mru = mru;
	vnic->roce = flags & (ROCE_DUAL | ROCE_MIRROR);
	vnic->strips = flags & VLAN_STRIP;
	return FW_OK;
}

static struct vnic *need_configured_vnic(struct thor *card, uint32_t id)
{
	struct vnic *vnic = rvt_thor_need(card, VNICS, id);

	if (!vnic || vnic->rx)
		return vnic;
	rvt_thor_refuse(card, "it comes before VNIC_CFG");
	return NULL;
}

static int allocate_filter(struct thor *card, const uint8_t *in, uint8_t *out)
{
	const uint32_t receive_path = 1, l2_only = 1 << 4, roce_only = 2 << 4;
	const uint32_t address_mask_and_vnic = 3 | 1 << 15;
	uint32_t flags = get32(in, 16);
	struct filter *filter;
	struct vnic *vnic;

	if (!(flags & receive_path) ||
	    (get32(in, 20) & address_mask_and_vnic) != address_mask_and_vnic)
		return rvt_thor_refuse(card, "it needs the RX path, an address, a mask and a VNIC");
	vnic = need_configured_vnic(card, get16(in, 78));
	if (!vnic)
		return FW_INVALID;
	filter = rvt_thor_new(card, FILTERS, sizeof(*filter));
	if (!filter)
		return FW_NO_RESOURCE;
	filter->vnic = vnic;
	vnic->object.users++;
	memcpy(filter->mac, in + 24, MAC_SIZE);
	memcpy(filter->mask, in + 32, MAC_SIZE);
	filter->l2 = !(flags & roce_only);
	filter->roce = !(flags & l2_only);
	/* A filter's id has 64 bits, all of which must come back. */
	put32(out, 8, ~filter->object.id);
	put32(out, 12, filter->object.id);
	return FW_OK;
}

static int free_filter(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	struct filter *filter = rvt_thor_need(card, FILTERS, get32(in, 20));

	if (!filter)
		return FW_INVALID;
	if (get32(in, 16) != ~filter->object.id)
		return rvt_thor_refuse(card, "half of the filter's id is wrong");
	filter->vnic->object.users--;
	rvt_thor_delete(card, FILTERS, filter);
	return FW_OK;
}

static int set_mask(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	const uint32_t listed_multicast = 1 << 1;
	struct vnic *vnic = need_configured_vnic(card, get32(in, 16));
	uint32_t mask = get32(in, 20), count = mask & listed_multicast ? get32(in, 32) : 0;

	if (!vnic)
		return FW_INVALID;
	if (count > MAX_MULTICAST)
		return FW_NO_RESOURCE;
	if (!rvt_model_dma_read(card->model, get64(in, 24), vnic->multicast, count * MAC_SIZE))
		return FW_INVALID;
	vnic->mask = mask;
	vnic->multicast_count = count;
	return FW_OK;
}

const struct command rvt_thor_vnic_commands[] = {
	{0x40, "VNIC_ALLOC", 24, 16, DID_REGISTER, allocate_vnic},
	{0x41, "VNIC_FREE", 24, 16, DID_REGISTER, free_vnic},
	{0x42, "VNIC_CFG", 48, 16, DID_REGISTER, configure_vnic},
	{0x46, "VNIC_RSS_CFG", 48, 16, DID_REGISTER, configure_rss},
	{0x4a, "VNIC_QCAPS", 24, 24, DID_RESET, query_vnics},
	{0x70, "VNIC_RSS_COS_LB_CTX_ALLOC", 16, 16, DID_REGISTER, allocate_rss},
	{0x71, "VNIC_RSS_COS_LB_CTX_FREE", 24, 16, DID_REGISTER, free_rss},
	{0x90, "CFA_L2_FILTER_ALLOC", 96, 24, DID_REGISTER, allocate_filter},
	{0x91, "CFA_L2_FILTER_FREE", 24, 16, DID_REGISTER, free_filter},
	{0x93, "CFA_L2_SET_RX_MASK", 56, 16, DID_REGISTER, set_mask},
	{0},
};
