/* SPDX-License-Identifier: BSD-3-Clause */
/* The data path of a packet driver's device: engines run the library's own transport. */
#include "transport/transport.h"
#include "verbs/object.h"
#include "verbs/qp_change.h"

/* Bounds what a QP sends as it goes, since other QPs wait meanwhile. */
#define LAST_TURNS 64

static void post_send(struct rvt_qp *qp, uint32_t end)
{
	rvt_release(&qp->sq.posted, end);
	rvt_biased_unlock(&qp->sq.lock);
	rvt_ring_doorbell(qp);
}

static void post_recv(struct rvt_qp *qp, uint32_t end)
{
	rvt_queue_publish(&qp->rq, end);
	rvt_biased_unlock(&qp->rq.lock);
}

static int post_srq_recv(struct rvt_srq *srq, uint32_t *end, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr)
{
	return rvt_queue_add_recvs(&srq->queue, end, wr, bad_wr);
}

/* The poster's lock covers the change of state too, so that no request falls between the two. */
static int leave_sqe(struct rvt_qp *qp)
{
	int err;

	rvt_engine_drain(qp->engine);
	rvt_biased_lock(&qp->sq.lock);
	rvt_biased_lock(&qp->sq.cq->lock);
	err = rvt_reclaim_sends(qp);
	if (!err)
		rvt_qp_set_state(qp, IBV_QPS_RTS);
	rvt_biased_unlock(&qp->sq.cq->lock);
	rvt_biased_unlock(&qp->sq.lock);
	return err;
}

/*
 * A card sends within microseconds of a post, so programs such as mckey post unsignalled datagrams
 * and destroy the QP at once. Here the thread that had the token may not have come to them yet.
 */
static void send_before_reset(struct rvt_qp *qp)
{
	for (int turns = 0;
	     qp->type != IBV_QPT_RC && turns < LAST_TURNS && rvt_qp_may(qp, RVT_START_SEND_OK) &&
	     rvt_queue_has_entry(&qp->sq, qp->requester.next);
	     turns++)
		rvt_transport_send_posted(qp);
	rvt_transport_send_last_ack(qp);
	if (qp->held)
		rvt_engine_drain(qp->engine);
}

static void apply(struct rvt_qp *qp, enum ibv_qp_state from, const struct ibv_qp_attr *attr,
		  int mask)
{
	enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : from;
	bool migrates = mask & IBV_QP_PATH_MIG_STATE && attr->path_mig_state == IBV_MIG_MIGRATED &&
			qp->attr.path_mig_state == IBV_MIG_ARMED;

	rvt_store_qp_attr(qp, from, attr, mask);
	rvt_transport_configure(qp, mask);
	if (migrates)
		rvt_migrate(qp);
	if (to == IBV_QPS_RESET)
		send_before_reset(qp);
	else if (to == IBV_QPS_ERR)
		rvt_transport_send_last_ack(qp);
	else if (from == IBV_QPS_SQD && to != from)
		rvt_qp_schedule(qp);
	rvt_enter_state(qp, from, to, qp->sq.completed != qp->requester.sent);
	rvt_opfn_configure(qp, from);
}

/* Whatever can fail comes before the first change. */
static int modify_qp(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from;
	int err;

	rvt_engine_hold(qp->engine);
	from = qp->state;
	err = rvt_check_modify(qp, from, attr, mask);
	if (!err && mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		err = rvt_reserve_responses(qp, attr->max_dest_rd_atomic);
	if (!err)
		err = RVT_ASK_DRIVER(qp->device, modify_qp, qp, attr, mask);
	if (!err && from == IBV_QPS_SQE && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RTS)
		err = leave_sqe(qp);
	if (!err)
		apply(qp, from, attr, mask);
	rvt_engine_release(qp->engine);
	return err;
}

static void destroy_qp(struct rvt_qp *qp)
{
	rvt_engines_hold(qp->device);
	send_before_reset(qp);
	rvt_reset_qp(qp);
	rvt_withdraw_qp(qp);
	rvt_engines_release(qp->device);
	RVT_TELL_DRIVER(qp->device, destroy_qp, qp);
}

static void query_psns(const struct rvt_qp *qp, struct ibv_qp_attr *attr)
{
	attr->sq_psn = qp->requester.sent_psn & qp->device->psn_mask;
	attr->rq_psn = qp->responder.psn & qp->device->psn_mask;
}

const struct rvt_data_path rvt_software_path = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
	.arm_cq = rvt_cq_arm,
	.stop_sends = rvt_transport_stop,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.query_psns = query_psns,
	.states_that_lock = 1 << IBV_QPS_RESET | 1 << IBV_QPS_RTS,
};
