/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/object.h"

#include "verbs/exit.h"
#include "verbs/poller.h"
#include "verbs/qp_reset.h"

#include <inttypes.h>

#define DESTRUCTOR(name, call) \
	static int name(void *handle) \
	{ \
		return call(handle); \
	}

DESTRUCTOR(destroy_mw, rvt_dealloc_mw)
DESTRUCTOR(destroy_mr, rvt_dereg_mr)
DESTRUCTOR(destroy_ah, rvt_destroy_ah)
DESTRUCTOR(destroy_srq, rvt_destroy_srq)
DESTRUCTOR(destroy_cq, rvt_destroy_cq)
DESTRUCTOR(destroy_channel, rvt_destroy_comp_channel)
DESTRUCTOR(destroy_pd, rvt_dealloc_pd)

static int destroy_qp(void *handle)
{
	rvt_leave_all_groups(handle);
	return rvt_destroy_qp(handle);
}

#define LIMIT(field) #field, offsetof(struct ibv_device_attr, field)

static const struct {
	const char *name;
	const char *users;
	int (*destroy)(void *handle);
	const char *limit;
	size_t limit_offset;
} kinds[] = {
	[RVT_OBJECT_QP] = {"qp", "multicast attachments", destroy_qp, LIMIT(max_qp)},
	[RVT_OBJECT_MW] = {"mw", NULL, destroy_mw, LIMIT(max_mw)},
	[RVT_OBJECT_MR] = {"mr", NULL, destroy_mr, LIMIT(max_mr)},
	[RVT_OBJECT_AH] = {"ah", NULL, destroy_ah, LIMIT(max_ah)},
	[RVT_OBJECT_SRQ] = {"srq", "QPs", destroy_srq, LIMIT(max_srq)},
	[RVT_OBJECT_CQ] = {"cq", "work queues", destroy_cq, LIMIT(max_cq)},
	[RVT_OBJECT_CHANNEL] = {"channel", "CQs", destroy_channel, LIMIT(max_cq)},
	[RVT_OBJECT_PD] = {"pd", "objects", destroy_pd, LIMIT(max_pd)},
};

int rvt_object_admit(const struct rvt_device *device, enum rvt_object_kind kind)
{
	int limit = *(const int *)((const char *)&device->caps.attr + kinds[kind].limit_offset);

	if (!limit)
		return rvt_refuse(EOPNOTSUPP, "%s offers no %s", device->ibv.name,
				  kinds[kind].name);
	if (device->objects[kind] >= (uint32_t)limit)
		return rvt_refuse(ENOMEM, "cannot make another %s: %s is %d", kinds[kind].name,
				  kinds[kind].limit, limit);
	return 0;
}

void rvt_object_add(struct ibv_context *context, enum rvt_object_kind kind,
		    struct rvt_object *object, void *handle)
{
	object->handle = handle;
	LIST_INSERT_HEAD(&rvt_context_of(context)->objects[kind], object, link);
	rvt_device_of(context)->objects[kind]++;
}

void rvt_object_remove(struct ibv_context *context, enum rvt_object_kind kind,
		       struct rvt_object *object)
{
	LIST_REMOVE(object, link);
	rvt_device_of(context)->objects[kind]--;
}

void rvt_object_free(struct ibv_context *context, void *handle)
{
	if (!rvt_context_of(context)->keeps_handles)
		free(handle);
}

int rvt_object_check_unused(enum rvt_object_kind kind, const struct rvt_object *object)
{
	if (!object->users)
		return 0;
	return rvt_refuse(EBUSY, "the %s is still in use by %u %s: remove those first",
			  kinds[kind].name, object->users, kinds[kind].users);
}

int rvt_check_limit(const char *name, uint64_t value, uint64_t limit)
{
	if (value <= limit)
		return 0;
	return rvt_refuse(EINVAL, "%s is %" PRIu64 ", above the device's limit of %" PRIu64, name,
			  value, limit);
}

void rvt_object_retire_events(struct ibv_context *context, struct rvt_event_source *source)
{
	struct rvt_context *owner = rvt_context_of(context);

	rvt_event_retire(&owner->events, source, !owner->closing);
}

void rvt_destroy_objects(struct rvt_context *context)
{
	struct rvt_object *object, *next;

	rvt_stop_pollers(context);
	rvt_send_before_close(context);
	context->closing = true;
	for (int kind = 0; kind < RVT_OBJECT_KINDS; kind++)
		for (object = LIST_FIRST(&context->objects[kind]); object; object = next) {
			next = LIST_NEXT(object, link);
			kinds[kind].destroy(object->handle);
		}
}
