/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/ah.h"
#include "drivers/net/bnxt/rcfw.h"
#include "drivers/net/bnxt/route.h"

/* A domain's queues are searched once that costs at most this many steps per newly retired AH. */
#define SEARCH_STEPS_PER_HANDLE 16

/* The size of the bitmap of AHs in use. IDs that share a bit only delay each other's release. */
#define ID_BITS 16384

/** Outlives its verbs object for as long as a posted request names it. */
struct bnxt_ah {
	LIST_ENTRY(bnxt_ah) link;
	struct bnxt_pd *pd;
	uint32_t id;
};

static int make_ah(struct bnxt *bnxt, const struct ibv_ah_attr *attr, struct bnxt_ah *hw_ah)
{
	struct rcfw_create_ah request = {
		.vlan_flow_label = AH_NO_VLAN | (attr->grh.flow_label & FLOW_LABEL_MASK),
		.pd = hw_ah->pd->id,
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
	return rvt_bnxt_rcfw(bnxt, RCFW(CREATE_AH), &request, sizeof(request), &hw_ah->id);
}

/* Marks the AHs of posted requests. False if another thread is posting: it may use any AH. */
static bool mark_used(struct rvt_qp *qp, uint64_t used[ID_BITS / 64])
{
	if (!rvt_biased_try(rvt_send_lock(qp)))
		return false;
	for (uint32_t i = rvt_sends_completed(qp); i != rvt_sends_posted(qp); i++) {
		uint32_t bit = rvt_wqe_address(rvt_send_request(qp, i))->id % ID_BITS;

		used[bit / 64] |= 1ull << bit % 64;
	}
	rvt_biased_unlock(rvt_send_lock(qp));
	return true;
}

static void destroy_ah(struct bnxt *bnxt, struct bnxt_ah *hw_ah)
{
	LIST_REMOVE(hw_ah, link);
	hw_ah->pd->retired_count--;
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_AH), hw_ah->id);
	free(hw_ah);
}

void rvt_bnxt_reap_ahs(struct bnxt *bnxt, struct bnxt_pd *pd)
{
	uint64_t used[ID_BITS / 64] = {0};
	struct bnxt_qp *user;

	pd->newly_retired = 0;
	LIST_FOREACH(user, &pd->datagram_qps, datagram_link)
		if (!mark_used(user->qp, used))
			return;
	for (struct bnxt_ah *hw_ah = LIST_FIRST(&pd->retired_ahs), *next; hw_ah; hw_ah = next) {
		next = LIST_NEXT(hw_ah, link);
		if (!(used[hw_ah->id % ID_BITS / 64] >> hw_ah->id % 64 & 1))
			destroy_ah(bnxt, hw_ah);
	}
}

int rvt_bnxt_create_ah(struct rvt_ah *ah)
{
	struct bnxt *bnxt = bnxt_of(ah->ibv.context);
	struct bnxt_ah *hw_ah = calloc(1, sizeof(*hw_ah));
	int error;

	if (!hw_ah)
		return rvt_fail(ENOMEM, "no memory for an address handle");
	hw_ah->pd = bnxt_pd_of(ah->ibv.pd);
	if (bnxt->device->objects[RVT_OBJECT_AH] + hw_ah->pd->newly_retired >=
	    (uint32_t)bnxt->device->caps.attr.max_ah)
		rvt_bnxt_reap_ahs(bnxt, hw_ah->pd);
	error = make_ah(bnxt, &ah->address.attr, hw_ah);
	if (error) {
		free(hw_ah);
		return error;
	}
	ah->address.id = hw_ah->id;
	ah->priv = hw_ah;
	return 0;
}

void rvt_bnxt_destroy_ah(struct rvt_ah *ah)
{
	struct bnxt_ah *hw_ah = ah->priv;
	struct bnxt_pd *pd = hw_ah->pd;

	LIST_INSERT_HEAD(&pd->retired_ahs, hw_ah, link);
	pd->retired_count++;
	if (++pd->newly_retired * SEARCH_STEPS_PER_HANDLE >= pd->datagram_count + pd->retired_count)
		rvt_bnxt_reap_ahs(bnxt_of(ah->ibv.context), pd);
}
