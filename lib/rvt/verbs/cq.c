/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating, resizing and destroying a CQ, and the calls of an extended one. */
#include "core/scrub.h"
#include "verbs/object.h"
#include "verbs/timestamp.h"

static size_t entries_size(const struct rvt_cq *cq, uint32_t size)
{
	return (size_t)cq->device->engine_count * size *
	       (sizeof(struct ibv_wc) + (cq->clocks ? sizeof(struct rvt_timestamp) : 0));
}

static int check_cqe(const struct rvt_device *device, int cqe)
{
	if (cqe < 1)
		return rvt_fail(EINVAL, "cqe is %d, but a CQ holds at least 1", cqe);
	return rvt_check_limit("cqe", cqe, device->caps.attr.max_cqe);
}

static int check_attr(const struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr)
{
	if (check_cqe(rvt_device_of(context), (int)attr->cqe))
		return EINVAL;
	if (attr->comp_vector >= (uint32_t)context->num_comp_vectors)
		return rvt_fail(EINVAL, "comp_vector is %d, but the device has %d",
				(int)attr->comp_vector, context->num_comp_vectors);
	if (attr->channel && attr->channel->context != context)
		return rvt_fail(EINVAL, "the channel belongs to another context");
	if (attr->wc_flags & ~(IBV_WC_STANDARD_FLAGS | rvt_offered_clocks(rvt_device_of(context))))
		return rvt_refuse(EOPNOTSUPP, "wc_flags asks for fields that are not offered");
	if (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    (attr->comp_mask && attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return rvt_refuse(EOPNOTSUPP, "comp_mask or flags asks for a kind of CQ that is "
					      "not offered");
	return 0;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct rvt_cq *cq = (struct rvt_cq *)ex;
	int count;

	cq->current_time = (struct rvt_timestamp){0};
	count = ibv_poll_cq(&cq->ibv, 1, &cq->current);
	if (count <= 0)
		return count ? -count : ENOENT;
	/* A flush completion was in no ring: the poll has just made it. */
	if (unlikely(cq->clocks) && !cq->current_time.device && !cq->current_time.wall)
		cq->current_time = rvt_cq_now(cq);
	ex->status = cq->current.status;
	ex->wr_id = cq->current.wr_id;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	rvt_biased_unlock(&((struct rvt_cq *)ex)->current_lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return rvt_fail(EINVAL, "ibv_start_poll: comp_mask must be 0");
	rvt_biased_lock(&((struct rvt_cq *)ex)->current_lock);
	err = next_poll(ex);
	if (err)
		end_poll(ex);
	return err;
}

#define READERS(X) \
	X(enum ibv_wc_opcode, opcode) \
	X(uint32_t, vendor_err) \
	X(uint32_t, byte_len) \
	X(__be32, imm_data) \
	X(uint32_t, qp_num) \
	X(uint32_t, src_qp) \
	X(unsigned int, wc_flags) \
	X(uint32_t, slid) \
	X(uint8_t, sl) \
	X(uint8_t, dlid_path_bits)

#define DEFINE_READER(type, field) \
	static type read_##field(struct ibv_cq_ex *ex) \
	{ \
		return ((struct rvt_cq *)ex)->current.field; \
	}
READERS(DEFINE_READER)

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return ((struct rvt_cq *)ex)->current_time.device;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	return ((struct rvt_cq *)ex)->current_time.wall;
}

/* Sets up ibv_start_poll() and the readers of an extended CQ. */
static void init_extended(struct rvt_cq *cq)
{
	cq->ex.start_poll = start_poll;
	cq->ex.next_poll = next_poll;
	cq->ex.end_poll = end_poll;
	cq->ex.read_completion_ts = read_completion_ts;
	cq->ex.read_completion_wallclock_ns = read_completion_wallclock_ns;
#define SET_READER(type, field) cq->ex.read_##field = read_##field;
	READERS(SET_READER)
}

static void init(struct rvt_cq *cq, struct ibv_context *context,
		 const struct ibv_cq_init_attr_ex *attr)
{
	cq->device = rvt_device_of(context);
	if (cq->device->driver->offload)
		cq->poll_card = cq->device->driver->offload->poll_cq;
	cq->size = rte_align32pow2(attr->cqe);
	cq->clocks = attr->wc_flags & rvt_offered_clocks(cq->device);
	cq->plain = !cq->clocks && !attr->channel;
	cq->ibv.context = context;
	cq->ibv.channel = attr->channel;
	cq->ibv.cq_context = attr->cq_context;
	cq->ibv.cqe = (int)cq->size;
	cq->events.object = cq->channel_events.object = cq;
	/* Even a CQ that one thread polls is scrubbed by whichever thread destroys a QP. */
	cq->lock.mode = cq->current_lock.mode = cq->device->state->lock_mode;
	TAILQ_INIT(&cq->send_flushes);
	TAILQ_INIT(&cq->recv_flushes);
	for (unsigned int i = 0; i < cq->device->engine_count; i++)
		cq->ring[i].head = cq->ring[i].tail = cq->ring[i].tail_seen = RVT_FIRST_CURSOR;
	init_extended(cq);
}

static int create(struct rvt_cq *cq, struct ibv_context *context,
		  const struct ibv_cq_init_attr_ex *attr)
{
	struct rvt_device *device = rvt_device_of(context);
	RVT_LOCK_DEVICE(device);
	int err = rvt_object_admit(device, RVT_OBJECT_CQ) ?: check_attr(context, attr);

	if (err)
		return err;
	init(cq, context, attr);
	cq->entries = rvt_pool_alloc(&device->state->pool, entries_size(cq, cq->size));
	if (!cq->entries)
		return rvt_fail(ENOMEM, "out of memory for %u completions", cq->size);
	err = RVT_ASK_DRIVER(device, create_cq, cq);
	if (err) {
		rvt_pool_free(&device->state->pool, cq->entries, entries_size(cq, cq->size));
		return err;
	}
	if (attr->channel)
		rvt_channel_of(attr->channel)->object.users++;
	rvt_object_add(context, RVT_OBJECT_CQ, &cq->object, cq);
	return 0;
}

struct ibv_cq_ex *rvt_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct rvt_cq *cq;

	RVT_REQUIRE_OR(NULL, context, attr);
	cq = rvt_object_alloc(context, sizeof(*cq) + rvt_device_of(context)->engine_count *
							     sizeof(cq->ring[0]));
	return cq ? rvt_keep_unless(create(cq, context, attr), cq) : NULL;
}

struct ibv_cq *rvt_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.cq_context = cq_context,
		.channel = channel,
		.comp_vector = comp_vector,
	};

	return (struct ibv_cq *)rvt_create_cq_ex(context, &attr);
}

static void copy_ring(const struct rvt_cq *cq, unsigned int ring, struct ibv_wc *entries,
		      uint32_t size)
{
	const struct rvt_cq to = {.device = cq->device, .entries = entries, .size = size};

	for (uint32_t index = cq->ring[ring].tail; index != cq->ring[ring].head; index++) {
		*rvt_cq_entry(&to, ring, index) = *rvt_cq_entry(cq, ring, index);
		if (cq->clocks)
			*rvt_cq_timestamp(&to, ring, index) = *rvt_cq_timestamp(cq, ring, index);
	}
}

/* Moves the completions to @p entries, and hands back the old array and its size. */
static int move_entries(struct rvt_cq *cq, int cqe, struct ibv_wc **entries, uint32_t *size)
{
	unsigned int rings = cq->device->engine_count;
	uint32_t waiting = 0;
	int err;

	for (unsigned int i = 0; i < rings; i++) {
		rvt_cq_purge(cq, i);
		waiting += cq->size - rvt_cq_room(cq, i);
	}
	if (waiting > (uint32_t)cqe)
		return rvt_fail(EINVAL, "cqe is %d, but the CQ holds %u completions", cqe, waiting);
	if (cq->overrun)
		return rvt_fail(EINVAL, "the cq has overrun, and can only be destroyed");
	err = RVT_ASK_DRIVER(cq->device, resize_cq, cq, *size);
	if (err)
		return err;
	for (unsigned int i = 0; i < rings; i++)
		copy_ring(cq, i, *entries, *size);
	RTE_SWAP(cq->entries, *entries);
	RTE_SWAP(cq->size, *size);
	cq->ibv.cqe = (int)cq->size;
	return 0;
}

int rvt_resize_cq(struct ibv_cq *completion_queue, int cqe)
{
	struct rvt_cq *cq = rvt_cq_of(completion_queue);

	RVT_REQUIRE(cq);
	if (rvt_check_owner(cq->ibv.context))
		return EIO;
	struct rvt_device *device = cq->device;
	RVT_LOCK_DEVICE(device);
	uint32_t size = rte_align32pow2(cqe);
	struct ibv_wc *entries;
	int err = check_cqe(device, cqe);

	if (err)
		return err;
	entries = rvt_pool_alloc(&device->state->pool, entries_size(cq, size));
	if (!entries)
		return rvt_fail(ENOMEM, "out of memory for %u completions", size);
	rvt_engines_hold(device);
	rvt_biased_lock(&cq->lock);
	err = move_entries(cq, cqe, &entries, &size);
	rvt_biased_unlock(&cq->lock);
	rvt_engines_release(device);
	rvt_pool_free(&device->state->pool, entries, entries_size(cq, size));
	return err;
}

static int dismantle(struct rvt_cq *cq)
{
	struct rvt_device *device = cq->device;
	RVT_LOCK_DEVICE(device);

	if (cq->poller)
		return rvt_refuse(EBUSY, "the cq has a poller: stop that first");
	if (rvt_object_check_unused(RVT_OBJECT_CQ, &cq->object))
		return EBUSY;
	RVT_TELL_DRIVER(device, destroy_cq, cq);
	rvt_object_remove(cq->ibv.context, RVT_OBJECT_CQ, &cq->object);
	return 0;
}

/* After the last event is acknowledged: until then, its handler may still poll. */
static void release(struct rvt_cq *cq)
{
	struct rvt_device *device = cq->device;
	RVT_LOCK_DEVICE(device);

	if (cq->ibv.channel)
		rvt_channel_of(cq->ibv.channel)->object.users--;
	rvt_pool_free(&device->state->pool, cq->entries, entries_size(cq, cq->size));
	rvt_cq_free_tombstones(cq);
	rvt_object_free(cq->ibv.context, cq);
}

int rvt_destroy_cq(struct ibv_cq *completion_queue)
{
	struct rvt_cq *cq = rvt_cq_of(completion_queue);

	RVT_REQUIRE(cq);
	if (rvt_is_inherited(cq->ibv.context))
		return 0;
	if (dismantle(cq))
		return EBUSY;
	rvt_object_retire_events(cq->ibv.context, &cq->events);
	if (cq->ibv.channel)
		rvt_event_retire(rvt_cq_channel_events(cq), &cq->channel_events,
				 !rvt_context_of(cq->ibv.context)->closing);
	release(cq);
	return 0;
}
