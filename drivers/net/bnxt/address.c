/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding the MAC address that the firmware wants with every GID, and address handles. */
#include "drivers/common/ip/wire.h"
#include "drivers/net/bnxt/objects.h"

/* A search of a domain's queues waits until it has cost this much for each retired handle. */
#define SEARCH_STEPS_PER_HANDLE 16

/* Handles whose IDs agree modulo this count as one, which only keeps them for longer. */
#define ID_BITS 16384

/** Outlives its verbs object for as long as a posted request names it. */
struct bnxt_ah {
	LIST_ENTRY(bnxt_ah) link;
	struct bnxt_pd *pd;
	uint32_t id;
};

static enum rvt_resolution resolve(struct bnxt *bnxt, const struct ibv_global_route *grh,
				   struct rte_ether_addr *mac)
{
	struct rvt_ip_call call = rvt_bnxt_ip_call(bnxt);
	enum rvt_resolution result;

	rvt_bnxt_l2_poll(bnxt);
	rvt_lock(&bnxt->l2.lock);
	result = rvt_ip_resolve(&bnxt->ip, &call, &bnxt->device->port.gid[grh->sgid_index],
				&grh->dgid, mac);
	rvt_unlock(&bnxt->l2.lock);
	return result;
}

int rvt_bnxt_find_route(struct bnxt *bnxt, const struct ibv_ah_attr *attr, struct route *route)
{
	const struct ibv_global_route *grh = &attr->grh;
	uint64_t since = rvt_pci_clock();

	/* One that was silent before is waited for again: it may have started since. */
	while (resolve(bnxt, grh, &route->mac) != RVT_RESOLVED) {
		if (bnxt->lost)
			return rvt_bnxt_fail_lost(bnxt, (struct command){.name = "address"});
		if (rvt_pci_clock() - since > RVT_NEIGHBOUR_PATIENCE_NS)
			return rvt_fail(
				EHOSTUNREACH,
				"%s: %s does not answer ARP or neighbour discovery. Check the "
				"link, ip=, gateway= and vlan=, and that an rvt peer is polling",
				bnxt->pci->name, rvt_gid_format(&grh->dgid).text);
		rvt_pci_wait(bnxt->pci, since);
	}
	route->sgid = bnxt->gid_index[grh->sgid_index];
	route->network = rvt_gid_is_ipv4(&grh->dgid) ? NETWORK_IPV4 : NETWORK_IPV6;
	route->hop_limit = grh->hop_limit ? grh->hop_limit : RVT_IP_DEFAULT_HOPS;
	return 0;
}

static int make_handle(struct bnxt *bnxt, const struct ibv_ah_attr *attr, struct bnxt_ah *card)
{
	struct rcfw_create_ah request = {
		.vlan_flow_label = AH_NO_VLAN | (attr->grh.flow_label & FLOW_LABEL_MASK),
		.pd = card->pd->id,
		.traffic_class = attr->grh.traffic_class};
	struct route route;
	int error = rvt_bnxt_find_route(bnxt, attr, &route);

	if (error)
		return error;
	memcpy(request.dgid, &attr->grh.dgid, sizeof(request.dgid));
	memcpy(request.mac, &route.mac, sizeof(request.mac));
	request.network = route.network;
	request.hop_limit = route.hop_limit;
	request.sgid = route.sgid;
	return rvt_bnxt_rcfw(bnxt, RCFW(CREATE_AH), &request, sizeof(request), &card->id);
}

/* False if the queue is busy in another call, which may be about to name any handle. */
static bool mark_named(struct rvt_qp *qp, uint64_t named[ID_BITS / 64])
{
	if (!rvt_try_lock(&qp->sq.lock))
		return false;
	for (uint32_t i = rvt_acquire(&qp->sq.completed); i != qp->sq.posted; i++) {
		uint32_t bit = rvt_wqe_address(rvt_send_slot(qp, i))->id % ID_BITS;

		named[bit / 64] |= 1ull << bit % 64;
	}
	rvt_unlock(&qp->sq.lock);
	return true;
}

static void destroy_handle(struct bnxt *bnxt, struct bnxt_ah *card)
{
	LIST_REMOVE(card, link);
	card->pd->retired_count--;
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_AH), card->id);
	free(card);
}

/* Destroys the domain's retired handles that no posted request names. */
static void destroy_unnamed(struct bnxt *bnxt, struct bnxt_pd *pd)
{
	uint64_t named[ID_BITS / 64] = {0};
	struct bnxt_qp *user;

	pd->newly_retired = 0;
	LIST_FOREACH(user, &pd->datagram_qps, datagram_link)
		if (!mark_named(user->qp, named))
			return;
	for (struct bnxt_ah *card = LIST_FIRST(&pd->retired_ahs), *next; card; card = next) {
		next = LIST_NEXT(card, link);
		if (!(named[card->id % ID_BITS / 64] >> card->id % 64 & 1))
			destroy_handle(bnxt, card);
	}
}

int rvt_bnxt_create_ah(struct rvt_ah *ah)
{
	struct bnxt *bnxt = bnxt_of(ah->ibv.context);
	struct bnxt_ah *card = calloc(1, sizeof(*card));
	int error;

	if (!card)
		return rvt_fail(ENOMEM, "no memory for an address handle");
	card->pd = bnxt_pd_of(ah->ibv.pd);
	if (bnxt->device->objects[RVT_OBJECT_AH] + card->pd->newly_retired >=
	    (uint32_t)bnxt->device->caps.attr.max_ah)
		destroy_unnamed(bnxt, card->pd);
	error = make_handle(bnxt, &ah->address.attr, card);
	if (error) {
		free(card);
		return error;
	}
	ah->address.id = card->id;
	ah->priv = card;
	return 0;
}

void rvt_bnxt_destroy_ah(struct rvt_ah *ah)
{
	struct bnxt_ah *card = ah->priv;
	struct bnxt_pd *pd = card->pd;

	LIST_INSERT_HEAD(&pd->retired_ahs, card, link);
	pd->retired_count++;
	if (++pd->newly_retired * SEARCH_STEPS_PER_HANDLE >= pd->datagram_count + pd->retired_count)
		destroy_unnamed(bnxt_of(ah->ibv.context), pd);
}

void rvt_bnxt_reap_ahs(struct bnxt *bnxt, struct bnxt_pd *pd)
{
	destroy_unnamed(bnxt, pd); /* it has no QP left to name one */
}
