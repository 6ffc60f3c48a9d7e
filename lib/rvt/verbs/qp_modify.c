/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that change a QP. qp_rules.c says what is allowed, and the data path does it. */
#include "transport/transport.h"
#include "verbs/object.h"
#include "verbs/post.h"
#include "verbs/qp_rules.h"

static int lock_and_modify(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	RVT_LOCK_DEVICE(qp->device);

	return rvt_check_qp_paths(qp, attr, mask) ?: qp->ops->modify_qp(qp, attr, mask);
}

static bool may_lock_send_queue(const struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	bool names_state = mask & IBV_QP_STATE && attr->qp_state < IBV_QPS_UNKNOWN;

	return qp->ops->states_that_lock & 1u << (names_state ? attr->qp_state : IBV_QPS_UNKNOWN);
}

int rvt_modify_qp(struct ibv_qp *queue_pair, struct ibv_qp_attr *attr, int attr_mask)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);
	int err;

	RVT_REQUIRE(qp, attr);
	if (rvt_check_owner(qp->ibv.context))
		return EIO;
	attr_mask &= ~rvt_ignored_qp_attrs(qp);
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
	if (qp->device->driver->offload) /* a poll may raise the event too, and has no token */
		rvt_biased_lock(&qp->rq.cq->lock);
	if (qp->state == IBV_QPS_RTR)
		rvt_note_established(qp);
	if (qp->device->driver->offload)
		rvt_biased_unlock(&qp->rq.cq->lock);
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
