/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/qp.h"
#include "drivers/net/bnxt/cq.h"
#include "drivers/net/bnxt/doorbell.h"
#include "drivers/net/bnxt/fatal.h"
#include "drivers/net/bnxt/poll.h"
#include "drivers/net/bnxt/rcfw.h"
#include "drivers/net/bnxt/route.h"

#define IRRQ_BYTES RTE_ALIGN_CEIL(IRRQ_SLOTS(MAX_RD_ATOMIC) * RD_ATOMIC_ENTRY_SIZE, RVT_DMA_PAGE)
#define ORRQ_BYTES (ORRQ_SLOTS(MAX_RD_ATOMIC) * RD_ATOMIC_ENTRY_SIZE)
#define QP_ACCESS (IBV_ACCESS_LOCAL_WRITE | RVT_ACCESS_REMOTE)
#define DEFAULT_PKEY 0xffff

/* The firmware refuses these on the way from RTR to RTS. */
#define RESPONDER_SETTINGS \
	(MODIFY_PKEY | MODIFY_PATH | MODIFY_MTU | MODIFY_RQ_PSN | MODIFY_RNR_TIMER | MODIFY_IRRQ | \
	 MODIFY_DEST_QP)

static const struct {
	uint32_t verbs, firmware;
} mask_bits[] = {
	{IBV_QP_STATE, MODIFY_STATE},
	{IBV_QP_ACCESS_FLAGS, MODIFY_ACCESS},
	{IBV_QP_PKEY_INDEX, MODIFY_PKEY},
	{IBV_QP_QKEY, MODIFY_QKEY},
	{IBV_QP_AV, MODIFY_PATH},
	{IBV_QP_PATH_MTU, MODIFY_MTU},
	{IBV_QP_TIMEOUT, MODIFY_TIMEOUT},
	{IBV_QP_RETRY_CNT, MODIFY_RETRIES},
	{IBV_QP_RNR_RETRY, MODIFY_RNR_RETRIES},
	{IBV_QP_RQ_PSN, MODIFY_RQ_PSN},
	{IBV_QP_MAX_QP_RD_ATOMIC, MODIFY_ORRQ},
	{IBV_QP_MIN_RNR_TIMER, MODIFY_RNR_TIMER},
	{IBV_QP_SQ_PSN, MODIFY_SQ_PSN},
	{IBV_QP_MAX_DEST_RD_ATOMIC, MODIFY_IRRQ},
	{IBV_QP_DEST_QPN, MODIFY_DEST_QP},
};

/* An RC send queue has its PSN or MSN table behind it, under the same page table. */
static int alloc_queues(struct bnxt *bnxt, struct bnxt_qp *hw_qp)
{
	const struct ibv_qp_cap *cap = &rvt_qp_attr(hw_qp->qp)->cap;
	uint32_t sends = rte_align32pow2(cap->max_send_wr + SQ_SPARE_ENTRIES);
	bool reliable = hw_qp->type == IBV_QPT_RC;
	int error = rvt_bnxt_ring_alloc(bnxt->pci, &hw_qp->sq, sends,
					sizeof(struct wqe) + reliable * sizeof(struct psn_entry));

	if (!error && !hw_qp->srq)
		error = rvt_bnxt_ring_alloc(bnxt->pci, &hw_qp->rq,
					    rte_align32pow2(cap->max_recv_wr + 2),
					    sizeof(struct wqe));
	if (error || !reliable)
		return error;
	hw_qp->psn_table = RTE_PTR_ADD(hw_qp->sq.memory.addr, sends * sizeof(struct wqe));
	return rvt_dma_alloc(bnxt->pci, IRRQ_BYTES + ORRQ_BYTES, &hw_qp->rd_atomic_queues);
}

static int send_create(struct bnxt *bnxt, struct bnxt_qp *hw_qp, uint32_t *id)
{
	struct rcfw_create_qp request = {.handle = hw_qp->handle,
					 .type = hw_qp->type == RVT_QPT_GSI ? QP_TYPE_GSI
									    : QP_TYPE_UD,
					 .sq_level = hw_qp->sq.table.level,
					 .sq_base = hw_qp->sq.table.base,
					 .sq_entries = hw_qp->sq.mask + 1,
					 .sq_sges = WQE_SGES,
					 .send_cq = bnxt_cq_of(hw_qp->send_cq)->ring.id,
					 .recv_cq = bnxt_cq_of(hw_qp->recv_cq)->ring.id,
					 .pd = hw_qp->pd->id};

	if (hw_qp->type == IBV_QPT_RC) {
		request.type = QP_TYPE_RC;
		request.flags = QP_REGISTERS_FAST;
		request.irrq_iova = hw_qp->rd_atomic_queues.iova;
		request.orrq_iova = hw_qp->rd_atomic_queues.iova + IRRQ_BYTES;
	}
	if (hw_qp->srq) {
		request.flags |= QP_USES_SRQ;
		request.srq = bnxt_srq_of(hw_qp->srq)->ring.id;
	} else {
		request.rq_level = hw_qp->rq.table.level;
		request.rq_base = hw_qp->rq.table.base;
		request.rq_entries = hw_qp->rq.mask + 1;
		request.rq_sges = WQE_SGES;
	}
	return rvt_bnxt_rcfw(bnxt, RCFW(CREATE_QP), &request, sizeof(request), id);
}

static void free_qp(struct bnxt *bnxt, struct bnxt_qp *hw_qp)
{
	handle_remove(&bnxt->qps, hw_qp->handle);
	rvt_bnxt_ring_free(bnxt->pci, &hw_qp->sq);
	rvt_bnxt_ring_free(bnxt->pci, &hw_qp->rq);
	rvt_dma_free(bnxt->pci, &hw_qp->rd_atomic_queues);
	free(hw_qp);
}

static int check_number(struct bnxt *bnxt, uint32_t id)
{
	if (id > RVT_QPN_MASK || rvt_find_qp(bnxt->device, id))
		return rvt_bnxt_fatal(bnxt, "the firmware gave out QP number %u wrongly", id);
	return 0;
}

static struct bnxt_qp *new_qp(struct rvt_qp *qp)
{
	struct bnxt_qp *hw_qp = aligned_alloc(alignof(struct bnxt_qp), sizeof(*hw_qp));
	const struct ibv_qp *verbs = rvt_qp_verbs(qp);

	if (hw_qp)
		*hw_qp = (struct bnxt_qp){.qp = qp,
					  .bnxt = bnxt_of(verbs->context),
					  .pd = bnxt_pd_of(verbs->pd),
					  .send_cq = rvt_cq_of(verbs->send_cq),
					  .recv_cq = rvt_cq_of(verbs->recv_cq),
					  .srq = rvt_srq_of(verbs->srq),
					  .type = verbs->qp_type};
	return hw_qp;
}

static int make_qp(struct bnxt *bnxt, struct bnxt_qp *hw_qp)
{
	uint32_t id = 0;
	int error = alloc_queues(bnxt, hw_qp);

	if (!error)
		error = rvt_bnxt_handle_add(&bnxt->qps, hw_qp, &hw_qp->handle);
	if (!error)
		error = send_create(bnxt, hw_qp, &id);
	if (!error && hw_qp->type != RVT_QPT_GSI)
		error = check_number(bnxt, id);
	if (error)
		return error;
	ring_set_id(bnxt, &hw_qp->sq, id);
	ring_set_id(bnxt, &hw_qp->rq, id);
	hw_qp->qpn = hw_qp->type == RVT_QPT_GSI ? 1 : id;
	return 0;
}

int rvt_bnxt_create_qp(struct rvt_qp *qp)
{
	struct bnxt_qp *hw_qp = new_qp(qp);
	int error;

	if (!hw_qp)
		return rvt_fail(ENOMEM, "no memory for a QP");
	error = make_qp(hw_qp->bnxt, hw_qp);
	if (error) {
		free_qp(hw_qp->bnxt, hw_qp);
		return error;
	}
	if (hw_qp->type != IBV_QPT_RC) {
		LIST_INSERT_HEAD(&hw_qp->pd->datagram_qps, hw_qp, datagram_link);
		hw_qp->pd->datagram_count++;
	}
	*rvt_qp_priv(qp) = hw_qp;
	rvt_qp_set_number(qp, hw_qp->qpn);
	return 0;
}

static void set_requested_state(struct bnxt_qp *hw_qp, enum ibv_qp_state state)
{
	rvt_lock(&hw_qp->bnxt->rcfw.lock);
	hw_qp->requested_state = state;
	hw_qp->stopping = hw_qp->stopping && state != IBV_QPS_RESET;
	rvt_unlock(&hw_qp->bnxt->rcfw.lock);
}

/* Call it once the firmware has stopped the QP. After it, no poll of either CQ sees the QP. */
static void scrub_cqs(struct bnxt_qp *hw_qp)
{
	struct rvt_cq *send_cq = hw_qp->send_cq, *recv_cq = hw_qp->recv_cq;

	rvt_biased_lock(rvt_cq_lock(send_cq));
	rvt_bnxt_scrub_cq(send_cq, hw_qp);
	hw_qp->sends.failed = true;
	rvt_biased_unlock(rvt_cq_lock(send_cq));
	rvt_biased_lock(rvt_cq_lock(recv_cq));
	rvt_bnxt_scrub_cq(recv_cq, hw_qp);
	hw_qp->receives.failed = true;
	rvt_biased_unlock(rvt_cq_lock(recv_cq));
}

/* A QP leaves RESET with the card's rings at index 0, wherever the library's queues are. */
static void reset_cursors(struct bnxt_qp *hw_qp)
{
	struct rvt_qp *qp = hw_qp->qp;

	hw_qp->sq.cursor = hw_qp->rq.cursor = hw_qp->msn = 0;
	hw_qp->sends_posted = hw_qp->receives_posted = 0;
	rvt_biased_lock(rvt_cq_lock(hw_qp->send_cq));
	hw_qp->sends = (struct queue_progress){.completed = rvt_sends_completed(qp)};
	rvt_biased_unlock(rvt_cq_lock(hw_qp->send_cq));
	rvt_biased_lock(rvt_cq_lock(hw_qp->recv_cq));
	hw_qp->receives = (struct queue_progress){.completed = rvt_recvs_completed(qp)};
	rvt_biased_unlock(rvt_cq_lock(hw_qp->recv_cq));
}

void rvt_bnxt_destroy_qp(struct rvt_qp *qp)
{
	struct bnxt_qp *hw_qp = bnxt_qp_of(qp);
	struct bnxt *bnxt = hw_qp->bnxt;

	set_requested_state(hw_qp, IBV_QPS_RESET);
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_QP), hw_qp->sq.id);
	scrub_cqs(hw_qp);
	if (hw_qp->type != IBV_QPT_RC) {
		LIST_REMOVE(hw_qp, datagram_link);
		hw_qp->pd->datagram_count--;
	}
	free_qp(bnxt, hw_qp);
}

/* The firmware reads only the fields that the mask names. */
static struct rcfw_modify_qp translate(const struct ibv_qp_attr *attr, int mask)
{
	struct rcfw_modify_qp request = {
		.pkey = DEFAULT_PKEY,
		.qkey = attr->qkey,
		.mtu = (uint8_t)(attr->path_mtu - IBV_MTU_256) << 4,
		.timeout = attr->timeout,
		.retries = attr->retry_cnt,
		.rnr_retries = attr->rnr_retry,
		.rnr_timer = attr->min_rnr_timer,
		.rq_psn = attr->rq_psn & PSN_MASK,
		.sq_psn = attr->sq_psn & PSN_MASK,
		.orrq_slots = ORRQ_SLOTS(RTE_MAX(attr->max_rd_atomic, 1)),
		.irrq_slots = IRRQ_SLOTS(RTE_MAX(attr->max_dest_rd_atomic, 1)),
		.dest_qp = attr->dest_qp_num,
	};

	for (size_t i = 0; i < RTE_DIM(mask_bits); i++)
		if (mask & mask_bits[i].verbs)
			request.mask |= mask_bits[i].firmware;
	return request;
}

/* The IRRQ cannot be empty, so a max_dest_rd_atomic of 0 withholds the rights that need it. */
static void limit_access(const struct bnxt_qp *hw_qp, const struct ibv_qp_attr *attr, int mask,
			 struct rcfw_modify_qp *request)
{
	const struct ibv_qp_attr *old = rvt_qp_attr(hw_qp->qp);
	bool had_none = rvt_qp_receives(hw_qp->qp) && !old->max_dest_rd_atomic;
	bool has_none = mask & IBV_QP_MAX_DEST_RD_ATOMIC ? !attr->max_dest_rd_atomic : had_none;

	request->access = ((mask & IBV_QP_ACCESS_FLAGS ? attr : old)->qp_access_flags & QP_ACCESS) |
			  IBV_ACCESS_LOCAL_WRITE;
	if (has_none)
		request->access &= ~(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC);
	if (has_none != had_none)
		request->mask |= MODIFY_ACCESS;
}

static int add_path(struct bnxt_qp *hw_qp, const struct ibv_ah_attr *attr,
		    struct rcfw_modify_qp *request)
{
	struct route route;
	int error = rvt_bnxt_find_route(hw_qp->bnxt, attr, &route);

	if (error)
		return error;
	memcpy(request->dgid, &attr->grh.dgid, sizeof(request->dgid));
	memcpy(request->mac, &route.mac, sizeof(request->mac));
	request->sgid = route.sgid;
	request->hop_limit = route.hop_limit;
	request->flow_label = attr->grh.flow_label & FLOW_LABEL_MASK;
	request->dscp = attr->grh.traffic_class >> 2;
	request->priority_vlan = QP_PRIORITY(attr->sl) | (hw_qp->bnxt->ip.vlan ?: QP_NO_VLAN);
	hw_qp->network = route.network;
	return 0;
}

static void poll_now(struct rvt_cq *cq)
{
	rvt_biased_lock(rvt_cq_lock(cq));
	rvt_bnxt_poll_cq(cq);
	rvt_biased_unlock(rvt_cq_lock(cq));
}

static bool has_failed(struct bnxt_qp *hw_qp)
{
	bool stopping;

	poll_now(hw_qp->send_cq);
	poll_now(hw_qp->recv_cq);
	rvt_lock(&hw_qp->bnxt->rcfw.lock);
	stopping = hw_qp->stopping;
	rvt_unlock(&hw_qp->bnxt->rcfw.lock);
	return stopping || rvt_qp_state(hw_qp->qp) == IBV_QPS_ERR;
}

/* The card may have failed the QP since its CQs were last polled. */
static int explain_refusal(struct bnxt_qp *hw_qp, enum ibv_qp_state to)
{
	if (to != IBV_QPS_ERR && to != IBV_QPS_RESET && has_failed(hw_qp))
		return rvt_fail(EINVAL,
				"cannot modify QP %#x: it has failed, and is in ERR. Its "
				"completions say why. Move it to RESET to use it again",
				hw_qp->qpn);
	return rvt_bnxt_rcfw_fail_refused(hw_qp->bnxt, RCFW(MODIFY_QP));
}

static int send_modify(struct bnxt_qp *hw_qp, const struct ibv_qp_attr *attr, int mask,
		       enum ibv_qp_state from, enum ibv_qp_state to)
{
	struct rcfw_modify_qp request = translate(attr, mask);
	struct bnxt *bnxt = hw_qp->bnxt;
	int error;

	limit_access(hw_qp, attr, mask, &request);
	if (from == IBV_QPS_RTR && to == IBV_QPS_RTS)
		request.mask &= ~RESPONDER_SETTINGS;
	if (request.mask & MODIFY_PATH) {
		error = add_path(hw_qp, &attr->ah_attr, &request);
		if (error)
			return error;
	}
	if (to == IBV_QPS_RTR && hw_qp->type != IBV_QPT_RC) { /* the firmware requires these */
		request.mask |= MODIFY_MTU | MODIFY_SGID;
		request.mtu = (bnxt->device->port.attr.active_mtu - IBV_MTU_256) << 4;
		request.sgid = bnxt->gid_index[0];
	}
	request.qp = hw_qp->sq.id;
	request.network_state = hw_qp->network << 6 | to;
	set_requested_state(hw_qp, to);
	error = rvt_bnxt_rcfw_ask(bnxt, RCFW(MODIFY_QP), &request, sizeof(request));
	if (!error && !bnxt->rcfw.reply.status)
		return 0;
	set_requested_state(hw_qp, from);
	return error ?: explain_refusal(hw_qp, to);
}

int rvt_bnxt_modify_qp(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from = rvt_qp_state(qp), to = mask & IBV_QP_STATE ? attr->qp_state : from;
	struct bnxt_qp *hw_qp = bnxt_qp_of(qp);
	int error;

	if (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify)
		return rvt_refuse(EOPNOTSUPP, "bnxt cannot say when a send queue has drained");
	error = send_modify(hw_qp, attr, mask, from, to);
	/* The firmware takes this only once the QP is in RTS, which it stays in if this fails. */
	if (!error && from == IBV_QPS_RTR && to == IBV_QPS_RTS && mask & IBV_QP_MIN_RNR_TIMER &&
	    attr->min_rnr_timer != rvt_qp_attr(qp)->min_rnr_timer)
		send_modify(hw_qp, attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER, to, to);
	/* A lost card has stopped anyway, and programs take these steps to clean up. */
	if (error && !(hw_qp->bnxt->lost && (to == IBV_QPS_ERR || to == IBV_QPS_RESET)))
		return error;
	if (to == IBV_QPS_RESET)
		scrub_cqs(hw_qp);
	else if (from == IBV_QPS_RESET)
		reset_cursors(hw_qp);
	if (mask & IBV_QP_PATH_MTU)
		hw_qp->mtu_shift = rte_log2_u32(rvt_mtu_bytes(attr->path_mtu));
	if (mask & IBV_QP_SQ_PSN)
		hw_qp->psn = attr->sq_psn & PSN_MASK;
	return 0;
}
