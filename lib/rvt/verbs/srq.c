/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating, resizing and posting to a shared receive queue. */
#include "engine/progress.h"
#include "verbs/object.h"
#include "verbs/xrc.h"

#define XRC_MASK (IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ)

static int check_size(const struct rvt_device *device, uint32_t max_wr)
{
	if (!max_wr)
		return rvt_fail(EINVAL, "an srq's max_wr must be at least 1");
	return rvt_check_limit("max_wr", max_wr, device->caps.attr.max_srq_wr);
}

static int create(struct rvt_srq *srq, struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct rvt_device *device = rvt_device_of(pd->context);
	RVT_LOCK_DEVICE(device);
	int err = rvt_object_admit(device, RVT_OBJECT_SRQ);

	if (err)
		return err;
	if (check_size(device, init->attr.max_wr) ||
	    rvt_check_limit("max_sge", init->attr.max_sge, device->caps.attr.max_srq_sge))
		return EINVAL;
	srq->ibv = (struct ibv_srq){
		.context = pd->context, .srq_context = init->srq_context, .pd = pd};
	srq->events.object = srq;
	srq->ops = device->state->ops;
	srq->consumer_lock.mode =
		device->engine_count == 1 ? RVT_LOCK_ELIDED : device->state->engine[0].token.mode;
	init->attr.max_sge = RTE_MAX(init->attr.max_sge, 1u);
	err = rvt_recv_queue_init(&srq->queue, device, init->attr.max_wr, init->attr.max_sge);
	if (!err)
		err = srq->xrcd ? rvt_xrc_add_srq(srq)
				: RVT_ASK_DRIVER(device, create_srq, srq, &init->attr);
	if (err) {
		rvt_queue_destroy(&srq->queue, device);
		return err;
	}
	rvt_pd_of(pd)->object.users++;
	rvt_object_add(pd->context, RVT_OBJECT_SRQ, &srq->object, srq);
	return 0;
}

struct ibv_srq *rvt_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct rvt_srq *srq;

	RVT_REQUIRE_OR(NULL, pd, attr);
	srq = rvt_object_alloc(pd->context, sizeof(*srq));
	return srq ? rvt_keep_unless(create(srq, pd, attr), srq) : NULL;
}

static int take_type(struct rvt_srq *srq, const struct ibv_srq_init_attr_ex *attr)
{
	const struct ibv_context *context = attr->pd->context;

	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) || attr->srq_type == IBV_SRQT_BASIC)
		return 0;
	if (attr->srq_type != IBV_SRQT_XRC)
		return rvt_refuse(EOPNOTSUPP, "srq_type %d is not offered", attr->srq_type);
	if ((attr->comp_mask & XRC_MASK) != XRC_MASK || !attr->xrcd || !attr->cq ||
	    attr->xrcd->context != context || attr->cq->context != context)
		return rvt_fail(EINVAL, "an XRC srq needs an xrcd and a cq of its pd's context");
	srq->xrcd = rvt_xrcd_of(attr->xrcd);
	srq->cq = rvt_cq_of(attr->cq);
	return 0;
}

struct ibv_srq *rvt_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	RVT_REQUIRE_OR(NULL, context, attr);
	struct ibv_srq_init_attr basic = {.srq_context = attr->srq_context, .attr = attr->attr};
	struct rvt_srq *srq;

	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context)
		return rvt_fail_null(EINVAL, "pd is missing or of another context");
	srq = rvt_object_alloc(context, sizeof(*srq));
	if (!srq || !rvt_keep_unless(take_type(srq, attr) ?: create(srq, attr->pd, &basic), srq))
		return NULL;
	attr->attr = basic.attr;
	return &srq->ibv;
}

/* Moves the receives to the ring of @p other, which gets the old ring in exchange. */
static int move_receives(struct rvt_queue *queue, struct rvt_queue *other)
{
	uint32_t posted = queue->posted, completed = queue->completed;

	if (posted - completed > other->capacity)
		return rvt_fail(EINVAL, "max_wr is %u, but %u receives are posted", other->capacity,
				posted - completed);
	for (uint32_t index = completed; index != posted; index++)
		memcpy(rvt_queue_entry(other, index), rvt_queue_entry(queue, index), queue->stride);
	RTE_SWAP(queue->ring, other->ring);
	RTE_SWAP(queue->mask, other->mask);
	queue->capacity = other->capacity;
	queue->completed_seen = completed;
	return 0;
}

static int resize(struct rvt_srq *srq, struct rvt_device *device, uint32_t max_wr)
{
	struct rvt_queue other = {0};
	int err = rvt_recv_queue_init(&other, device, max_wr, srq->queue.max_sge);

	if (err)
		return err;
	rvt_engines_hold(device);
	rvt_biased_lock(&srq->queue.lock);
	err = move_receives(&srq->queue, &other);
	rvt_biased_unlock(&srq->queue.lock);
	rvt_engines_release(device);
	rvt_queue_destroy(&other, device);
	return err;
}

int rvt_modify_srq(struct ibv_srq *shared, struct ibv_srq_attr *attr, int attr_mask)
{
	RVT_REQUIRE(shared, attr);
	if (rvt_check_owner(shared->context))
		return EIO;
	struct rvt_device *device = rvt_device_of(shared->context);
	struct rvt_srq *srq = rvt_srq_of(shared);
	RVT_LOCK_DEVICE(device);
	bool resizing = attr_mask & IBV_SRQ_MAX_WR;
	uint32_t max_wr = resizing ? attr->max_wr : srq->queue.capacity;
	uint32_t limit = attr_mask & IBV_SRQ_LIMIT ? attr->srq_limit : srq->limit;
	int err;

	if (attr_mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return rvt_fail(EINVAL, "attr_mask %#x has flags that an srq does not take",
				attr_mask);
	if (resizing && !(device->caps.attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE))
		return rvt_refuse(EOPNOTSUPP, "%s cannot resize an srq", device->ibv.name);
	if (check_size(device, max_wr))
		return EINVAL;
	if (limit > max_wr)
		return rvt_fail(EINVAL, "srq_limit %u is above max_wr %u", limit, max_wr);
	err = RVT_ASK_DRIVER(device, modify_srq, srq, attr, attr_mask);
	if (!err && resizing)
		err = resize(srq, device, max_wr);
	if (!err && attr_mask & IBV_SRQ_LIMIT)
		srq->limit = limit;
	return err;
}

int rvt_query_srq(struct ibv_srq *shared, struct ibv_srq_attr *attr)
{
	RVT_REQUIRE(shared, attr);
	if (rvt_check_owner(shared->context))
		return EIO;
	const struct rvt_srq *srq = rvt_srq_of(shared);
	RVT_LOCK_DEVICE(rvt_device_of(shared->context));

	*attr = (struct ibv_srq_attr){srq->queue.capacity, srq->queue.max_sge, srq->limit};
	return 0;
}

static int dismantle(struct rvt_srq *srq)
{
	struct rvt_device *device = rvt_device_of(srq->ibv.context);
	RVT_LOCK_DEVICE(device);

	if (rvt_object_check_unused(RVT_OBJECT_SRQ, &srq->object))
		return EBUSY;
	if (srq->xrcd)
		rvt_xrc_remove_srq(srq);
	else
		RVT_TELL_DRIVER(device, destroy_srq, srq);
	rvt_queue_destroy(&srq->queue, device);
	rvt_pd_of(srq->ibv.pd)->object.users--;
	rvt_object_remove(srq->ibv.context, RVT_OBJECT_SRQ, &srq->object);
	return 0;
}

int rvt_destroy_srq(struct ibv_srq *srq)
{
	RVT_REQUIRE(srq);
	if (rvt_is_inherited(srq->context))
		return 0;
	if (dismantle(rvt_srq_of(srq)))
		return EBUSY;
	rvt_object_retire_events(srq->context, &rvt_srq_of(srq)->events);
	rvt_object_free(srq->context, srq);
	return 0;
}

int rvt_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct rvt_queue *queue;
	uint32_t end;
	int err;

	RVT_REQUIRE(srq, bad_wr);
	queue = &rvt_srq_of(srq)->queue;
	rvt_biased_lock(&queue->lock);
	end = rvt_load(&queue->posted);
	err = rvt_srq_of(srq)->ops->post_srq_recv(rvt_srq_of(srq), &end, wr, bad_wr);
	RVT_TRACE(post_srq_recv, srq, wr, err ? *bad_wr : NULL);
	rvt_release(&queue->posted, end);
	rvt_biased_unlock(&queue->lock);
	return err;
}
