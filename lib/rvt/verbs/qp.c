/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating, querying and destroying a QP. */
#include "transport/transport.h"
#include "verbs/object.h"
#include "verbs/post.h"
#include "verbs/qp_reset.h"

/* The reserved send slot follows the QP. */
#define QP_SIZE (sizeof(struct rvt_qp) + sizeof(struct rvt_send_wqe))

#define INIT_MASK_OFFERED (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

static int check_objects(const struct ibv_context *context, const struct ibv_qp_init_attr_ex *init)
{
	if (!(init->comp_mask & IBV_QP_INIT_ATTR_PD) || !init->pd || init->pd->context != context)
		return rvt_fail(EINVAL, "pd is missing or of another context");
	if (!init->send_cq || init->send_cq->context != context)
		return rvt_fail(EINVAL, "send_cq is NULL or of another context");
	if (!init->recv_cq || init->recv_cq->context != context)
		return rvt_fail(EINVAL, "recv_cq is NULL or of another context");
	if (init->srq && init->srq->context != context)
		return rvt_fail(EINVAL, "srq is of another context");
	return 0;
}

static int check_caps(const struct rvt_caps *caps, const struct ibv_qp_init_attr_ex *init)
{
	const struct ibv_qp_cap *cap = &init->cap;

	if (rvt_check_limit("max_send_wr", cap->max_send_wr, caps->attr.max_qp_wr) ||
	    rvt_check_limit("max_send_sge", cap->max_send_sge, caps->attr.max_sge) ||
	    rvt_check_limit("max_inline_data", cap->max_inline_data, caps->max_inline_data))
		return EINVAL;
	if (!init->srq && (rvt_check_limit("max_recv_wr", cap->max_recv_wr, caps->attr.max_qp_wr) ||
			   rvt_check_limit("max_recv_sge", cap->max_recv_sge, caps->attr.max_sge)))
		return EINVAL;
	return 0;
}

static int check_init(struct ibv_context *context, const struct ibv_qp_init_attr_ex *init)
{
	struct rvt_device *device = rvt_device_of(context);
	uint32_t mask = init->comp_mask, type = init->qp_type;

	if (check_caps(&device->caps, init))
		return EINVAL;
	if (type > IBV_QPT_UD || !(device->caps.qp_types & 1u << type))
		return rvt_refuse(EOPNOTSUPP, "%s offers no qp_type %u", device->ibv.name, type);
	if (mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && !init->create_flags)
		mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
	if (mask & ~INIT_MASK_OFFERED)
		return rvt_refuse(EOPNOTSUPP, "comp_mask %#x asks for what is not offered", mask);
	if (type <= RVT_QPT_GSI && rvt_find_qp(device, type))
		return rvt_fail(EBUSY, "%s already has its QP%u", device->ibv.name, type);
	return check_objects(context, init);
}

static int init_send_queue(struct rvt_qp *qp, struct ibv_qp_cap *cap)
{
	size_t tail;

	cap->max_send_sge = qp->sq.max_sge = RTE_MAX(cap->max_send_sge, 1u);
	tail = RTE_MAX(cap->max_send_sge * sizeof(struct ibv_sge), (size_t)cap->max_inline_data);
	qp->max_inline = cap->max_inline_data = RTE_MIN(tail, qp->device->caps.max_inline_data);
	qp->wqe_offset = rvt_qp_is_datagram(qp) ? sizeof(struct rvt_address) : 0;
	return rvt_queue_init(&qp->sq, qp->device, cap->max_send_wr,
			      qp->wqe_offset + sizeof(struct rvt_send_wqe) + tail);
}

static int init_recv_queue(struct rvt_qp *qp, struct ibv_qp_cap *cap)
{
	if (qp->ibv.srq) {
		cap->max_recv_wr = cap->max_recv_sge = 0;
		return rvt_recv_queue_init(&qp->rq, qp->device, 1,
					   rvt_srq_of(qp->ibv.srq)->queue.max_sge);
	}
	cap->max_recv_sge = RTE_MAX(cap->max_recv_sge, 1u);
	return rvt_recv_queue_init(&qp->rq, qp->device, cap->max_recv_wr, cap->max_recv_sge);
}

static void init_fields(struct rvt_qp *qp, struct ibv_context *context,
			const struct ibv_qp_init_attr_ex *init)
{
	qp->ibv = (struct ibv_qp){
		.context = context,
		.qp_context = init->qp_context,
		.pd = init->pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.qp_type = init->qp_type,
	};
	qp->events.object = qp;
	qp->device = rvt_device_of(context);
	qp->pd = init->pd;
	qp->recv_pd = init->srq ? init->srq->pd : init->pd;
	qp->type = init->qp_type;
	qp->signal_all = init->sq_sig_all ? IBV_SEND_SIGNALED : 0;
	qp->attr.cap = init->cap;
	qp->sq.qp = qp->rq.qp = qp;
	qp->sq.cq = rvt_cq_of(init->send_cq);
	qp->rq.cq = rvt_cq_of(init->recv_cq);
	if (qp->type == RVT_QPT_GSI)
		qp->attr.qkey = RVT_GSI_QKEY;
	rvt_qp_set_number(qp, qp->type <= RVT_QPT_GSI ? qp->type : rvt_fresh_qpn(qp->device));
}

static int alloc_parts(struct rvt_qp *qp, const struct ibv_qp_init_attr_ex *init)
{
	struct rvt_device *device = qp->device;
	int err = init_send_queue(qp, &qp->attr.cap);

	if (!err)
		err = init_recv_queue(qp, &qp->attr.cap);
	if (!err && init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		err = rvt_wr_builder_create(qp, init->send_ops_flags);
	if (err)
		return err;
	if (qp->type == IBV_QPT_RC && !rvt_is_offload(device))
		qp->reserved.wqe = (struct rvt_send_wqe *)(qp + 1);
	qp->stats = rvt_stats_add_qp(device);
	rvt_transport_reset(qp);
	return 0;
}

static void free_qp(struct rvt_qp *qp)
{
	struct rvt_device *device = qp->device;
	RVT_LOCK_DEVICE(device);

	if (qp->stats)
		rvt_stats_remove_qp(device, qp->stats);
	rvt_free_responses(qp);
	rvt_queue_destroy(&qp->sq, device);
	rvt_queue_destroy(&qp->rq, device);
	free(qp->builder);
	if (!rvt_context_of(qp->ibv.context)->keeps_handles)
		rvt_pool_free(&device->pool, qp, QP_SIZE);
}

static void count_users(struct rvt_qp *qp, int change)
{
	rvt_pd_of(qp->pd)->object.users += change;
	qp->sq.cq->object.users += change;
	qp->rq.cq->object.users += change;
	if (qp->ibv.srq)
		rvt_srq_of(qp->ibv.srq)->object.users += change;
}

static int create(struct rvt_qp *qp, const struct ibv_qp_init_attr_ex *init)
{
	int err = alloc_parts(qp, init);

	if (!err)
		err = RVT_ASK_DRIVER(qp->device, create_qp, qp);
	if (err)
		return err;
	err = rvt_publish_qp(qp);
	if (err) {
		RVT_TELL_DRIVER(qp->device, destroy_qp, qp);
		return err;
	}
	qp->stats->qp_num = qp->qpn;
	qp->stats->type = qp->type;
	qp->stats->live = true;
	count_users(qp, 1);
	rvt_object_add(qp->ibv.context, RVT_OBJECT_QP, &qp->object, qp);
	return 0;
}

struct ibv_qp *rvt_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	RVT_REQUIRE_OR(NULL, context, attr);
	struct rvt_device *device = rvt_device_of(context);
	RVT_LOCK_DEVICE(device);
	struct rvt_qp *qp;
	int err;

	if (check_init(context, attr) || rvt_object_admit(device, RVT_OBJECT_QP))
		return NULL;
	qp = rvt_pool_alloc(&device->pool, QP_SIZE);
	if (!qp) {
		rvt_fail(ENOMEM, "out of memory for a QP");
		return NULL;
	}
	memset(qp, 0, QP_SIZE);
	init_fields(qp, context, attr);
	err = create(qp, attr);
	if (err) {
		free_qp(qp);
		errno = err;
		return NULL;
	}
	attr->cap = qp->attr.cap;
	return &qp->ibv;
}

struct ibv_qp *rvt_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	RVT_REQUIRE_OR(NULL, pd, attr);
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = rvt_create_qp_ex(pd->context, &extended);

	attr->cap = extended.cap;
	return qp;
}

int rvt_query_qp(struct ibv_qp *queue_pair, struct ibv_qp_attr *attr, int attr_mask __rte_unused,
		 struct ibv_qp_init_attr *init_attr)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);

	RVT_REQUIRE(qp, attr);
	rvt_engine_hold(qp->engine);
	*attr = qp->attr;
	attr->qp_state = attr->cur_qp_state = qp->ibv.state = qp->state;
	attr->sq_draining = qp->draining;
	if (!rvt_is_offload(qp->device)) {
		attr->sq_psn = qp->requester.sent_psn & qp->device->psn_mask;
		attr->rq_psn = qp->responder.psn & qp->device->psn_mask;
	}
	rvt_engine_release(qp->engine);
	if (init_attr)
		*init_attr = (struct ibv_qp_init_attr){
			.qp_context = qp->ibv.qp_context,
			.send_cq = qp->ibv.send_cq,
			.recv_cq = qp->ibv.recv_cq,
			.srq = qp->ibv.srq,
			.cap = attr->cap,
			.qp_type = qp->type,
			.sq_sig_all = !!qp->signal_all,
		};
	return 0;
}

static bool is_visited_elsewhere(const struct rvt_qp *qp)
{
	return qp->visitor && qp->visitor != pthread_self();
}

/* EAGAIN while another thread's rvt_qp_iter() is at the QP. */
static int dismantle(struct rvt_qp *qp)
{
	struct rvt_device *device = qp->device;
	RVT_LOCK_DEVICE(device);

	if (is_visited_elsewhere(qp))
		return EAGAIN;
	if (rvt_object_check_unused(RVT_OBJECT_QP, &qp->object))
		return EBUSY;
	rvt_collect_from_card(qp);
	/* A card must let go before the queues are emptied, and a packet driver only after. */
	if (rvt_is_offload(device))
		RVT_TELL_DRIVER(device, destroy_qp, qp);
	rvt_engines_hold(device);
	rvt_reset_qp(qp);
	rvt_withdraw_qp(qp);
	rvt_engines_release(device);
	if (!rvt_is_offload(device))
		RVT_TELL_DRIVER(device, destroy_qp, qp);
	count_users(qp, -1);
	rvt_object_remove(qp->ibv.context, RVT_OBJECT_QP, &qp->object);
	return 0;
}

static int dismantle_after_iteration(struct rvt_qp *qp)
{
	struct rvt_checked_lock *iteration = &qp->device->iteration;
	int err = EAGAIN;

	if (rvt_checked_lock(iteration, false)) {
		err = dismantle(qp);
		rvt_checked_unlock(iteration);
	}
	if (err == EAGAIN)
		return rvt_fail(EDEADLK,
				"cannot destroy QP %#x: rvt_qp_iter() is visiting it, and "
				"waits for this thread. Try again after this callback",
				qp->qpn);
	return err;
}

int rvt_destroy_qp(struct ibv_qp *queue_pair)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);
	int err;

	RVT_REQUIRE(qp);
	err = dismantle(qp);
	if (err == EAGAIN)
		err = dismantle_after_iteration(qp);
	if (err)
		return err;
	rvt_object_retire_events(qp->ibv.context, &qp->events);
	free_qp(qp);
	return 0;
}
