/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory windows. */
#include "verbs/object.h"
#include "verbs/post.h"

struct rvt_mw {
	struct ibv_mw ibv;
	struct rvt_object object;
	uint32_t key;
};

static int alloc_key(struct rvt_device *device, struct ibv_mw *mw)
{
	enum rvt_key_kind kind = mw->type == IBV_MW_TYPE_1 ? RVT_KEY_WINDOW_1 : RVT_KEY_WINDOW_2;

	if (device->driver->offload)
		return device->driver->offload->alloc_mw(mw);
	mw->rkey = rvt_key_alloc(&device->state->keys, kind, mw->pd, NULL);
	return 0;
}

static void free_key(struct rvt_device *device, const struct rvt_mw *mw)
{
	if (device->driver->offload) {
		device->driver->offload->dealloc_mw(&mw->ibv, mw->key);
		return;
	}
	rvt_engines_hold(device);
	rvt_unbind_window(device, rvt_key_entry(&device->state->keys, mw->key));
	rvt_key_free(&device->state->keys, mw->key);
	rvt_engines_release(device);
}

static int create(struct rvt_mw *mw, struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct rvt_device *device = rvt_device_of(pd->context);
	RVT_LOCK_DEVICE(device);
	int err = rvt_object_admit(device, RVT_OBJECT_MW);

	if (err)
		return err;
	if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
		return rvt_fail(EINVAL, "a window's type is 1 or 2, not %d", type);
	mw->ibv = (struct ibv_mw){.context = pd->context, .pd = pd, .type = type};
	err = alloc_key(device, &mw->ibv);
	if (err)
		return err;
	mw->key = mw->ibv.rkey;
	rvt_pd_of(pd)->object.users++;
	rvt_object_add(pd->context, RVT_OBJECT_MW, &mw->object, mw);
	return 0;
}

struct ibv_mw *rvt_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct rvt_mw *mw;

	RVT_REQUIRE_OR(NULL, pd);
	mw = rvt_object_alloc(pd->context, sizeof(*mw));
	return mw ? rvt_keep_unless(create(mw, pd, type), mw) : NULL;
}

int rvt_dealloc_mw(struct ibv_mw *window)
{
	RVT_REQUIRE(window);
	if (rvt_is_inherited(window->context))
		return 0;
	struct rvt_device *device = rvt_device_of(window->context);
	struct rvt_mw *mw = (struct rvt_mw *)window;
	RVT_LOCK_DEVICE(device);

	free_key(device, mw);
	rvt_pd_of(window->pd)->object.users--;
	rvt_object_remove(window->context, RVT_OBJECT_MW, &mw->object);
	rvt_object_free(window->context, mw);
	return 0;
}

int rvt_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	RVT_REQUIRE(qp, mw, bind);
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = {.mw = mw, .rkey = ibv_inc_rkey(mw->rkey), .bind_info = bind->bind_info},
	};

	if (mw->type != IBV_MW_TYPE_1)
		return rvt_fail(EINVAL, "the mw is of type 2: bind it with IBV_WR_BIND_MW");
	return rvt_post_type_1_bind(rvt_qp_of(qp), &wr);
}
