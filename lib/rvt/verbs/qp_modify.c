/* SPDX-License-Identifier: BSD-3-Clause */
/* Carrying out modify-QP. qp_rules.c says what is allowed. */
#include "transport/opfn.h"
#include "transport/transport.h"
#include "verbs/object.h"
#include "verbs/post.h"
#include "verbs/qp_reset.h"
#include "verbs/qp_rules.h"

/* Verbs PSNs have 24 bits, even where the wire has more. Programs pass random upper bits. */
#define VERBS_PSN_MASK 0xffffff

/* The poster's lock covers the change of state too, so that no request falls between the two. */
static int leave_sqe(struct rvt_qp *qp)
{
	int err;

	rvt_engine_drain(qp->engine);
	rvt_lock(&qp->sq.lock);
	rvt_lock(&qp->sq.cq->lock);
	err = rvt_reclaim_sends(qp);
	if (!err)
		rvt_qp_set_state(qp, IBV_QPS_RTS);
	rvt_unlock(&qp->sq.cq->lock);
	rvt_unlock(&qp->sq.lock);
	return err;
}

static void set_attributes(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	bool migrates = mask & IBV_QP_PATH_MIG_STATE && attr->path_mig_state == IBV_MIG_MIGRATED &&
			qp->attr.path_mig_state == IBV_MIG_ARMED;

	rvt_copy_qp_attr(&qp->attr, attr, mask);
	qp->attr.sq_psn &= VERBS_PSN_MASK;
	qp->attr.rq_psn &= VERBS_PSN_MASK;
	rvt_store(&qp->max_rd_atomic, qp->attr.max_rd_atomic);
	rvt_store(&qp->stats->dest_qp_num, qp->attr.dest_qp_num);
	if (rvt_is_offload(qp->device))
		return;
	rvt_transport_configure(qp, mask);
	if (migrates)
		rvt_migrate(qp);
}

/* A card drains out of sight. */
static void start_drain(struct rvt_qp *qp)
{
	qp->draining = !rvt_is_offload(qp->device) && qp->sq.completed != qp->requester.sent;
	if (!qp->draining && qp->attr.en_sqd_async_notify)
		rvt_qp_event(qp, IBV_EVENT_SQ_DRAINED);
}

static void enter(struct rvt_qp *qp, enum ibv_qp_state from, enum ibv_qp_state to)
{
	if (to == IBV_QPS_RESET) {
		rvt_reset_qp(qp);
	} else if (to == IBV_QPS_ERR) {
		rvt_transport_send_last_ack(qp);
		rvt_error_qp(qp);
	} else if (to != from) {
		rvt_qp_set_state(qp, to);
		/* An offload driver, which needs no token, may just have failed it. */
		if (qp->rq.flushing)
			rvt_qp_set_state(qp, IBV_QPS_ERR);
		if (to == IBV_QPS_SQD)
			start_drain(qp);
		if (from == IBV_QPS_SQD && !rvt_is_offload(qp->device))
			rvt_qp_schedule(qp);
	}
	qp->ibv.state = to;
}

/* Under the token. Whatever can fail comes before the first change. */
static int modify(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from = qp->state, to = mask & IBV_QP_STATE ? attr->qp_state : from;
	int err = rvt_check_qp_change(qp, from, attr, mask);

	if (!err && to == IBV_QPS_SQD && qp->draining && mask & ~IBV_QP_STATE)
		err = rvt_fail(EBUSY, "QP %#x is still draining: wait for IBV_EVENT_SQ_DRAINED",
			       qp->qpn);
	if (!err && qp->device->fatal && to != IBV_QPS_RESET && to != IBV_QPS_ERR)
		err = rvt_fail(EIO, "%s has failed: close it and open it again",
			       qp->device->ibv.name);
	if (!err && mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		err = rvt_reserve_responses(qp, attr->max_dest_rd_atomic);
	if (!err)
		err = RVT_ASK_DRIVER(qp->device, modify_qp, qp, attr, mask);
	if (!err && from == IBV_QPS_SQE && to == IBV_QPS_RTS)
		err = leave_sqe(qp);
	if (err)
		return err;
	if (from == IBV_QPS_RTS && to == IBV_QPS_SQD)
		qp->attr.en_sqd_async_notify = 0;
	set_attributes(qp, attr, mask);
	enter(qp, from, to);
	if (!rvt_is_offload(qp->device))
		rvt_opfn_configure(qp, from);
	return 0;
}

static int lock_and_modify(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int attr_mask)
{
	RVT_LOCK_DEVICE(qp->device);
	int err = rvt_check_qp_paths(qp, attr, attr_mask);

	if (err)
		return err;
	if (attr_mask & IBV_QP_STATE &&
	    (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR))
		rvt_collect_from_card(qp);
	rvt_engine_hold(qp->engine);
	err = modify(qp, attr, attr_mask);
	rvt_engine_release(qp->engine);
	return err;
}

static bool may_lock_send_queue(const struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	return rvt_is_offload(qp->device) ||
	       (mask & IBV_QP_STATE &&
		(attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_RTS));
}

int rvt_modify_qp(struct ibv_qp *queue_pair, struct ibv_qp_attr *attr, int attr_mask)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);
	int err;

	RVT_REQUIRE(qp, attr);
	if (!qp->builder || !may_lock_send_queue(qp, attr, attr_mask))
		return lock_and_modify(qp, attr, attr_mask);
	rvt_wr_builder_suspend(qp);
	err = lock_and_modify(qp, attr, attr_mask);
	rvt_wr_builder_resume(qp);
	return err;
}

void rvt_comm_est(struct ibv_qp *queue_pair)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);

	RVT_REQUIRE_OR(, qp);
	rvt_engine_hold(qp->engine);
	if (qp->state == IBV_QPS_RTR)
		rvt_note_established(qp);
	rvt_engine_release(qp->engine);
}

void rvt_allow_opfn(struct ibv_qp *queue_pair)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);

	RVT_REQUIRE_OR(, qp);
	rvt_engine_hold(qp->engine);
	qp->opfn.allowed = true;
	rvt_engine_release(qp->engine);
}
