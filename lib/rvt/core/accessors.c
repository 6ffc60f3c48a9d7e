/* SPDX-License-Identifier: BSD-3-Clause */
/* How drivers see the objects that are opaque to them. */
#include "core/qp.h"
#include "core/srq.h"

struct rvt_device *rvt_device_of(const struct ibv_context *context)
{
	return rvt_context_of(context)->device;
}

const struct ibv_qp_attr *rvt_qp_attr(const struct rvt_qp *qp)
{
	return &qp->attr;
}

enum ibv_qp_state rvt_qp_state(const struct rvt_qp *qp)
{
	return qp->state;
}

bool rvt_qp_receives(const struct rvt_qp *qp)
{
	return rvt_qp_may(qp, RVT_PROCESS_RECV_OK);
}

struct rvt_path *rvt_qp_path(struct rvt_qp *qp)
{
	return &qp->path;
}

uint32_t rvt_qp_held_packets(const struct rvt_qp *qp)
{
	return qp->held;
}

void **rvt_qp_priv(struct rvt_qp *qp)
{
	return &qp->priv;
}

struct rvt_qp *rvt_find_qp(struct rvt_device *device, uint32_t qpn)
{
	return rvt_lookup_qp(device, qpn);
}

const struct rvt_send_wqe *rvt_send_request(const struct rvt_qp *qp, uint32_t index)
{
	return rvt_send_slot(qp, index);
}

const struct rvt_recv_wqe *rvt_recv_request(const struct rvt_qp *qp, uint32_t index)
{
	return rvt_queue_entry(&qp->rq, index);
}

uint32_t rvt_sends_posted(const struct rvt_qp *qp)
{
	return qp->sq.posted;
}

uint32_t rvt_sends_completed(const struct rvt_qp *qp)
{
	return qp->sq.completed;
}

uint32_t rvt_recvs_completed(const struct rvt_qp *qp)
{
	return qp->rq.completed;
}

struct rvt_biased_lock *rvt_send_lock(struct rvt_qp *qp)
{
	return &qp->sq.lock;
}

void **rvt_cq_priv(struct rvt_cq *cq)
{
	return &cq->priv;
}

struct rvt_biased_lock *rvt_cq_lock(struct rvt_cq *cq)
{
	return &cq->lock;
}

bool rvt_cq_has_room(struct rvt_cq *cq, const struct rvt_qp *qp)
{
	return rvt_cq_room(cq, qp->engine->index);
}

void **rvt_srq_priv(struct rvt_srq *srq)
{
	return &srq->priv;
}
