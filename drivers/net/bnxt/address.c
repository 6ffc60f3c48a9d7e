/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding the MAC address that the firmware wants with every GID, and address handles. */
#include "drivers/common/ip/wire.h"
#include "drivers/net/bnxt/objects.h"

#define RETIRED_TRIES 2 /* for each handle that is destroyed, so that the list shrinks */

/** Outlives its verbs object for as long as a posted request names it. */
struct bnxt_ah {
	TAILQ_ENTRY(bnxt_ah) link;
	const struct bnxt_pd *pd;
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

int rvt_bnxt_create_ah(struct rvt_ah *ah)
{
	struct bnxt_ah *card = calloc(1, sizeof(*card));
	int error;

	if (!card)
		return rvt_fail(ENOMEM, "no memory for an address handle");
	card->pd = bnxt_pd_of(ah->ibv.pd);
	error = make_handle(bnxt_of(ah->ibv.context), &ah->address.attr, card);
	if (error) {
		free(card);
		return error;
	}
	ah->address.id = card->id;
	ah->priv = card;
	return 0;
}

/* A queue that is busy in another call may be about to name it, and so counts. */
static bool queue_names(struct rvt_qp *qp, uint32_t id)
{
	bool found = false;

	if (!rvt_try_lock(&qp->sq.lock))
		return true;
	for (uint32_t i = rvt_acquire(&qp->sq.completed); i != qp->sq.posted && !found; i++)
		found = rvt_wqe_address(rvt_send_slot(qp, i))->id == id;
	rvt_unlock(&qp->sq.lock);
	return found;
}

static bool in_use(struct bnxt *bnxt, const struct bnxt_ah *card)
{
	struct bnxt_qp *user;

	LIST_FOREACH(user, &bnxt->datagram_qps, datagram_link)
		if (bnxt_pd_of(user->qp->pd) == card->pd && queue_names(user->qp, card->id))
			return true;
	return false;
}

static void destroy_handle(struct bnxt *bnxt, struct bnxt_ah *card)
{
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_AH), card->id);
	free(card);
}

static void destroy_or_retire(struct bnxt *bnxt, struct bnxt_ah *card)
{
	if (in_use(bnxt, card))
		TAILQ_INSERT_TAIL(&bnxt->retired_ahs, card, link);
	else
		destroy_handle(bnxt, card);
}

void rvt_bnxt_destroy_ah(struct rvt_ah *ah)
{
	struct bnxt *bnxt = bnxt_of(ah->ibv.context);
	struct bnxt_ah *oldest;

	for (int i = 0; i < RETIRED_TRIES && (oldest = TAILQ_FIRST(&bnxt->retired_ahs)); i++) {
		TAILQ_REMOVE(&bnxt->retired_ahs, oldest, link);
		destroy_or_retire(bnxt, oldest);
	}
	destroy_or_retire(bnxt, ah->priv);
}

void rvt_bnxt_reap_ahs(struct bnxt *bnxt, const struct bnxt_pd *pd)
{
	for (struct bnxt_ah *card = TAILQ_FIRST(&bnxt->retired_ahs), *next; card; card = next) {
		next = TAILQ_NEXT(card, link);
		if (card->pd == pd) {
			TAILQ_REMOVE(&bnxt->retired_ahs, card, link);
			destroy_handle(bnxt, card);
		}
	}
}
