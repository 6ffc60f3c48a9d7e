/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs, but for their data path. */
#include "drivers/net/bnxt/objects.h"

#define IRRQ_BYTES RTE_ALIGN_CEIL(IRRQ_SLOTS(MAX_FETCHES) * FETCH_ENTRY_SIZE, RVT_DMA_PAGE)
#define ORRQ_BYTES (ORRQ_SLOTS(MAX_FETCHES) * FETCH_ENTRY_SIZE)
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

/* An RC send queue has its PSN entries behind it, under the same page table. */
static int alloc_queues(struct bnxt *bnxt, const struct rvt_qp *qp, struct bnxt_qp *card)
{
	uint32_t sends = rte_align32pow2(qp->sq.capacity + SQ_SPARE_ENTRIES + 1);
	bool reliable = qp->type == IBV_QPT_RC;
	int error = rvt_bnxt_ring_alloc(bnxt->pci, &card->sq, sends,
					sizeof(struct wqe) + reliable * sizeof(struct psn_entry));

	if (!error && !qp->ibv.srq)
		error = rvt_bnxt_ring_alloc(bnxt->pci, &card->rq,
					    rte_align32pow2(qp->rq.capacity + 2),
					    sizeof(struct wqe));
	if (error || !reliable)
		return error;
	card->psn_entry = RTE_PTR_ADD(card->sq.memory.addr, sends * sizeof(struct wqe));
	error = rvt_dma_alloc(bnxt->pci, IRRQ_BYTES + ORRQ_BYTES, &card->fetch_queues);
	return error ? error : rvt_bnxt_make_fence(bnxt, bnxt_pd_of(qp->pd));
}

static int send_create(struct bnxt *bnxt, const struct rvt_qp *qp, struct bnxt_qp *card,
		       uint32_t *id)
{
	struct rcfw_create_qp request = {.handle = card->handle,
					 .type = qp->type == RVT_QPT_GSI ? QP_TYPE_GSI : QP_TYPE_UD,
					 .sq_level = card->sq.table.level,
					 .sq_base = card->sq.table.base,
					 .sq_entries = card->sq.mask + 1,
					 .sq_sges = WQE_SGES,
					 .send_cq = bnxt_cq_of(qp->ibv.send_cq)->ring.id,
					 .recv_cq = bnxt_cq_of(qp->ibv.recv_cq)->ring.id,
					 .pd = bnxt_pd_of(qp->pd)->id};

	if (qp->type == IBV_QPT_RC) {
		request.type = QP_TYPE_RC;
		request.irrq_iova = card->fetch_queues.iova;
		request.orrq_iova = card->fetch_queues.iova + IRRQ_BYTES;
	}
	if (qp->ibv.srq) {
		request.flags = QP_USES_SRQ;
		request.srq = bnxt_srq_of(qp->ibv.srq)->ring.id;
	} else {
		request.rq_level = card->rq.table.level;
		request.rq_base = card->rq.table.base;
		request.rq_entries = card->rq.mask + 1;
		request.rq_sges = WQE_SGES;
	}
	return rvt_bnxt_rcfw(bnxt, RCFW(CREATE_QP), &request, sizeof(request), id);
}

static void free_qp(struct bnxt *bnxt, struct bnxt_qp *card)
{
	rvt_bnxt_ring_free(bnxt->pci, &card->sq);
	rvt_bnxt_ring_free(bnxt->pci, &card->rq);
	rvt_dma_free(bnxt->pci, &card->fetch_queues);
	free(card);
}

static int check_number(struct bnxt *bnxt, uint32_t id)
{
	if (id > RVT_QPN_MASK || rvt_find_qp(bnxt->device, id))
		return rvt_bnxt_lose(bnxt, "the firmware gave out QP number %u wrongly", id);
	return 0;
}

int rvt_bnxt_create_qp(struct rvt_qp *qp)
{
	struct bnxt_qp *card = aligned_alloc(alignof(struct bnxt_qp), sizeof(*card));
	struct bnxt *bnxt = qp->device->priv;
	uint32_t id = 0;
	int error;

	if (!card)
		return rvt_fail(ENOMEM, "no memory for a QP");
	*card = (struct bnxt_qp){.qp = qp, .bnxt = bnxt};
	error = alloc_queues(bnxt, qp, card);
	if (!error)
		error = rvt_bnxt_handle_add(&bnxt->qps, card, &card->handle);
	if (!error)
		error = send_create(bnxt, qp, card, &id);
	if (!error && qp->type != RVT_QPT_GSI)
		error = check_number(bnxt, id);
	if (error) {
		handle_remove(&bnxt->qps, card->handle);
		free_qp(bnxt, card);
		return error;
	}
	ring_set_id(bnxt, &card->sq, id);
	ring_set_id(bnxt, &card->rq, id);
	if (rvt_qp_is_datagram(qp)) {
		LIST_INSERT_HEAD(&bnxt_pd_of(qp->pd)->datagram_qps, card, datagram_link);
		bnxt_pd_of(qp->pd)->datagram_count++;
	}
	qp->priv = card;
	rvt_qp_set_number(qp, qp->type == RVT_QPT_GSI ? 1 : id);
	return 0;
}

static void note_asked(struct bnxt_qp *card, enum ibv_qp_state state)
{
	rvt_lock(&card->qp->sq.lock);
	rvt_lock(&card->bnxt->rcfw.lock);
	card->asked = state;
	card->stopping = card->stopping && state != IBV_QPS_RESET;
	rvt_unlock(&card->bnxt->rcfw.lock);
	rvt_unlock(&card->qp->sq.lock);
}

/* The firmware has let go of the QP. Once this returns, so have the consumers of both CQs. */
static void forget_work(struct bnxt_qp *card)
{
	struct rvt_cq *send_cq = card->qp->sq.cq, *recv_cq = card->qp->rq.cq;

	rvt_lock(&send_cq->lock);
	rvt_bnxt_scrub_cq(send_cq, card);
	card->sends.over = true;
	rvt_unlock(&send_cq->lock);
	rvt_lock(&recv_cq->lock);
	rvt_bnxt_scrub_cq(recv_cq, card);
	card->receives.over = true;
	rvt_unlock(&recv_cq->lock);
}

/* A QP leaves RESET with the card's rings at index 0, wherever the library's queues are. */
static void start_afresh(struct bnxt_qp *card)
{
	struct rvt_qp *qp = card->qp;

	card->sq.cursor = card->rq.cursor = 0;
	card->sends_posted = card->receives_posted = 0;
	rvt_lock(&qp->sq.cq->lock);
	card->sends = (struct progress){.completed = qp->sq.completed};
	card->phantom_state = PHANTOM_NONE;
	rvt_unlock(&qp->sq.cq->lock);
	rvt_lock(&qp->rq.cq->lock);
	card->receives = (struct progress){.completed = qp->rq.completed};
	rvt_unlock(&qp->rq.cq->lock);
}

void rvt_bnxt_destroy_qp(struct rvt_qp *qp)
{
	struct bnxt_qp *card = qp->priv;
	struct bnxt *bnxt = card->bnxt;

	note_asked(card, IBV_QPS_RESET);
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_QP), card->sq.id);
	forget_work(card);
	handle_remove(&bnxt->qps, card->handle);
	if (rvt_qp_is_datagram(qp)) {
		LIST_REMOVE(card, datagram_link);
		bnxt_pd_of(qp->pd)->datagram_count--;
	}
	free_qp(bnxt, card);
}

/* The firmware reads only the fields that the mask names. */
static struct rcfw_modify_qp translate(const struct ibv_qp_attr *attr, int mask)
{
	struct rcfw_modify_qp request = {
		.access = (attr->qp_access_flags & QP_ACCESS) | IBV_ACCESS_LOCAL_WRITE,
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

static int add_path(struct bnxt_qp *card, const struct ibv_ah_attr *attr,
		    struct rcfw_modify_qp *request)
{
	struct route route;
	int error = rvt_bnxt_find_route(card->bnxt, attr, &route);

	if (error)
		return error;
	memcpy(request->dgid, &attr->grh.dgid, sizeof(request->dgid));
	memcpy(request->mac, &route.mac, sizeof(request->mac));
	request->sgid = route.sgid;
	request->hop_limit = route.hop_limit;
	request->flow_label = attr->grh.flow_label & FLOW_LABEL_MASK;
	request->traffic_class = attr->grh.traffic_class;
	card->network = route.network;
	return 0;
}

static void collect(struct rvt_cq *cq)
{
	rvt_lock(&cq->lock);
	rvt_bnxt_poll_cq(cq);
	rvt_unlock(&cq->lock);
}

static bool has_failed(struct bnxt_qp *card)
{
	bool stopping;

	collect(card->qp->sq.cq);
	collect(card->qp->rq.cq);
	rvt_lock(&card->bnxt->rcfw.lock);
	stopping = card->stopping;
	rvt_unlock(&card->bnxt->rcfw.lock);
	return stopping || card->qp->state == IBV_QPS_ERR;
}

/* The card may have failed the QP since its CQs were last polled. */
static int explain_refusal(struct bnxt_qp *card, enum ibv_qp_state to)
{
	if (to != IBV_QPS_ERR && to != IBV_QPS_RESET && has_failed(card))
		return rvt_fail(EINVAL,
				"cannot modify QP %#x: it has failed, and is in ERR. Its "
				"completions say why. Move it to RESET to use it again",
				card->qp->qpn);
	return rvt_bnxt_rcfw_fail_refused(card->bnxt, RCFW(MODIFY_QP));
}

static int send_modify(struct bnxt_qp *card, const struct ibv_qp_attr *attr, int mask,
		       enum ibv_qp_state from, enum ibv_qp_state to)
{
	struct rcfw_modify_qp request = translate(attr, mask);
	struct bnxt *bnxt = card->bnxt;
	int error;

	if (from == IBV_QPS_RTR && to == IBV_QPS_RTS)
		request.mask &= ~RESPONDER_SETTINGS;
	if (request.mask & MODIFY_PATH) {
		error = add_path(card, &attr->ah_attr, &request);
		if (error)
			return error;
	}
	if (to == IBV_QPS_RTR && rvt_qp_is_datagram(card->qp)) { /* it insists on these */
		request.mask |= MODIFY_MTU | MODIFY_SGID;
		request.mtu = (bnxt->device->port.attr.active_mtu - IBV_MTU_256) << 4;
		request.sgid = bnxt->gid_index[0];
	}
	request.qp = card->sq.id;
	request.network_state = card->network << 6 | to;
	note_asked(card, to);
	error = rvt_bnxt_rcfw_ask(bnxt, RCFW(MODIFY_QP), &request, sizeof(request));
	if (!error && !bnxt->rcfw.reply.status)
		return 0;
	note_asked(card, from);
	return error ?: explain_refusal(card, to);
}

int rvt_bnxt_modify_qp(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from = qp->state, to = mask & IBV_QP_STATE ? attr->qp_state : from;
	struct bnxt_qp *card = qp->priv;
	int error;

	if (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify)
		return rvt_refuse(EOPNOTSUPP, "bnxt cannot say when a send queue has drained");
	error = send_modify(card, attr, mask, from, to);
	/* The firmware takes this only once the QP is in RTS, which it stays in if this fails. */
	if (!error && from == IBV_QPS_RTR && to == IBV_QPS_RTS && mask & IBV_QP_MIN_RNR_TIMER &&
	    attr->min_rnr_timer != qp->attr.min_rnr_timer)
		send_modify(card, attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER, to, to);
	/* A lost card has stopped anyway, and programs take these steps to clean up. */
	if (error && !(card->bnxt->lost && (to == IBV_QPS_ERR || to == IBV_QPS_RESET)))
		return error;
	if (to == IBV_QPS_RESET)
		forget_work(card);
	else if (from == IBV_QPS_RESET)
		start_afresh(card);
	if (mask & IBV_QP_PATH_MTU)
		card->mtu_shift = rte_log2_u32(rvt_mtu_bytes(attr->path_mtu));
	if (mask & IBV_QP_SQ_PSN)
		card->psn = attr->sq_psn & PSN_MASK;
	return 0;
}

/* Under rcfw.lock. */
static bool post_state(struct bnxt_qp *card, enum ibv_qp_state state)
{
	struct rcfw_modify_qp request = {
		.mask = MODIFY_STATE, .qp = card->sq.id, .network_state = state};

	return rvt_bnxt_rcfw_post(card->bnxt, RCFW(MODIFY_QP), &request, sizeof(request));
}

bool rvt_bnxt_refresh_qp(struct bnxt_qp *card)
{
	bool posted;

	rvt_lock(&card->bnxt->rcfw.lock);
	posted = card->asked == IBV_QPS_RTS && post_state(card, IBV_QPS_RTS);
	rvt_unlock(&card->bnxt->rcfw.lock);
	return posted;
}

bool rvt_bnxt_stop_qp(struct bnxt_qp *card)
{
	struct rcfw *rcfw = &card->bnxt->rcfw;
	bool stopped;

	if (!rvt_try_lock(&rcfw->lock)) /* its holder may be this thread, taking an event */
		return false;
	if (card->asked != IBV_QPS_RESET && !card->stopping) {
		card->stopping = post_state(card, IBV_QPS_ERR);
		card->stopping_since = rcfw->times_idle;
	}
	stopped = card->asked == IBV_QPS_RESET ||
		  (card->stopping && rcfw->times_idle != card->stopping_since);
	rvt_unlock(&rcfw->lock);
	return stopped;
}
