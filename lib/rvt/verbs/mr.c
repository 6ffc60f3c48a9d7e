/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory regions. */
#include "util/library.h"
#include "util/mapping.h"
#include "verbs/object.h"
#include "verbs/region.h"

#define ACCESS_HINTS (IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)
#define ACCESS_KNOWN \
	(IBV_ACCESS_LOCAL_WRITE | RVT_ACCESS_REMOTE | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED)

static int check_region(const struct rvt_mr *mr)
{
	bool write = mr->access & IBV_ACCESS_LOCAL_WRITE;

	if (mr->access & IBV_ACCESS_ON_DEMAND)
		return rvt_refuse(EOPNOTSUPP,
				  "access asks for on-demand paging, which is not offered");
	if (mr->access & ~ACCESS_KNOWN)
		return rvt_fail(EINVAL, "access has unknown flags %#x", mr->access & ~ACCESS_KNOWN);
	if (rvt_access_needs_local_write(mr->access) && !write)
		return rvt_fail(EINVAL, "access for remote writes or atomics needs "
					"IBV_ACCESS_LOCAL_WRITE too");
	if (mr->iova + mr->ibv.length < mr->iova)
		return rvt_fail(EINVAL, "a length of %zu runs past the last iova", mr->ibv.length);
	if (!rvt_memory_is_mapped(mr->ibv.addr, mr->ibv.length, write))
		return rvt_fail(EFAULT,
				"cannot register addr %p, length %zu: it is not all mapped "
				"and %s",
				mr->ibv.addr, mr->ibv.length, write ? "writable" : "readable");
	return 0;
}

static void describe(struct rvt_mr *mr, void *addr, size_t length, uint64_t iova,
		     unsigned int access)
{
	mr->ibv.addr = addr;
	mr->ibv.length = length;
	mr->access = access & ~ACCESS_HINTS;
	mr->iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova;
}

static void publish(struct rvt_device *device, struct rvt_mr *mr)
{
	struct rvt_key *entry = rvt_key_entry(&device->keys, mr->key);

	rvt_lock(&entry->lock);
	entry->grant = (struct rvt_grant){mr->access,	  mr->ibv.pd,	mr->iova,
					  mr->ibv.length, mr->ibv.addr, mr};
	entry->valid = true;
	rvt_unlock(&entry->lock);
	rvt_release(&entry->fixed, mr->key);
	rvt_watch_clear_on_loss(mr->watch, &entry->fixed);
}

static int start_watching(struct rvt_mr *mr)
{
	mr->watch = rvt_watch_create(mr->ibv.addr, mr->ibv.length);
	return mr->watch ? 0 : ENOMEM;
}

/* A driver pins anew what it is given, and would take the pages that have replaced lost ones. */
static int check_intact(const struct rvt_mr *mr)
{
	if (rvt_watch_is_intact(mr->watch, mr->ibv.addr, mr->ibv.length))
		return 0;
	return rvt_fail(EFAULT,
			"memory of the mr has been unmapped: give it a new addr and length");
}

void rvt_free_pages(struct rvt_fast_page *pages)
{
	for (struct rvt_fast_page *page = pages; page && page->watch; page++)
		rvt_watch_destroy(page->watch);
	free(pages);
}

int rvt_add_region(struct rvt_mr *mr, struct ibv_pd *pd)
{
	struct rvt_device *device = rvt_device_of(pd->context);
	RVT_LOCK_DEVICE(device);
	int err = rvt_object_admit(device, RVT_OBJECT_MR);

	if (err)
		return err;
	mr->ibv.context = pd->context;
	mr->ibv.pd = pd;
	mr->key = rvt_key_alloc(&device->keys, mr->fast ? RVT_KEY_FAST : RVT_KEY_REGION, pd, mr);
	mr->ibv.lkey = mr->ibv.rkey = mr->key;
	err = mr->fast ? 0 : RVT_ASK_DRIVER(device, reg_mr, mr);
	if (err) {
		rvt_key_free(&device->keys, mr->key);
		return err;
	}
	if (!mr->fast)
		publish(device, mr);
	rvt_pd_of(pd)->object.users++;
	rvt_object_add(pd->context, RVT_OBJECT_MR, &mr->object, mr);
	return 0;
}

struct ibv_mr *rvt_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       unsigned int access)
{
	struct rvt_mr *mr;
	int err;

	RVT_REQUIRE_OR(NULL, pd);
	mr = rvt_alloc_zeroed(sizeof(*mr));
	if (!mr)
		return NULL;
	rvt_keep_library_loaded(addr);
	describe(mr, addr, length, iova, access);
	err = check_region(mr) ?: start_watching(mr) ?: rvt_add_region(mr, pd);
	if (err)
		rvt_watch_destroy(mr->watch);
	return rvt_keep_unless(err, mr);
}

struct ibv_mr *rvt_reg_mr(struct ibv_pd *pd, void *addr, size_t length, unsigned int access)
{
	return rvt_reg_mr_iova(pd, addr, length, (uintptr_t)addr, access);
}

/* Under all tokens: nothing can reach the region's memory until they are released. */
static int quiesce(struct rvt_device *device, const struct rvt_mr *mr)
{
	if (mr->windows)
		return rvt_refuse(EBUSY,
				  "the mr still has %u windows bound to it: unbind those first",
				  mr->windows);
	for (unsigned int i = 0; i < device->engine_count; i++) {
		if (device->driver->packet.revoke)
			device->driver->packet.revoke(&device->engine[i], mr);
		rvt_engine_drain(&device->engine[i]);
	}
	return 0;
}

/* The driver takes the new description before it gives up the old, so a failure changes nothing. */
static int replace(struct rvt_device *device, struct rvt_mr *mr, struct rvt_mr *changed)
{
	int err = quiesce(device, mr);

	if (!err)
		err = RVT_ASK_DRIVER(device, reg_mr, changed);
	if (err)
		return err;
	RVT_TELL_DRIVER(device, dereg_mr, mr);
	rvt_pd_of(mr->ibv.pd)->object.users--;
	rvt_pd_of(changed->ibv.pd)->object.users++;
	mr->ibv = changed->ibv;
	mr->access = changed->access;
	mr->iova = changed->iova;
	mr->priv = changed->priv;
	if (changed->watch)
		RTE_SWAP(mr->watch, changed->watch);
	publish(device, mr);
	return 0;
}

int rvt_rereg_mr(struct ibv_mr *region, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 unsigned int access)
{
	RVT_REQUIRE(region);
	rvt_keep_library_loaded(flags & IBV_REREG_MR_CHANGE_TRANSLATION ? addr : NULL);
	struct rvt_device *device = rvt_device_of(region->context);
	struct rvt_mr *mr = rvt_mr_of(region);
	struct rvt_mr changed = {.ibv = *region, .key = mr->key};
	RVT_LOCK_DEVICE(device);
	int err;

	if (!flags || flags & ~IBV_REREG_MR_FLAGS_SUPPORTED || mr->fast)
		return rvt_fail(EINVAL, "cannot re-register with flags %#x%s", flags,
				mr->fast ? " a fast region" : "");
	if (flags & IBV_REREG_MR_CHANGE_PD && (!pd || pd->context != region->context))
		return rvt_fail(EINVAL, "the new pd is NULL or of another context");
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION && (!addr || !length))
		return rvt_fail(EINVAL, "cannot re-register at a NULL addr or with a length of 0");
	if (flags & IBV_REREG_MR_CHANGE_PD)
		changed.ibv.pd = pd;
	if (!(flags & IBV_REREG_MR_CHANGE_ACCESS))
		access = mr->access;
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION)
		describe(&changed, addr, length, (uintptr_t)addr, access);
	else
		describe(&changed, region->addr, region->length,
			 mr->access & IBV_ACCESS_ZERO_BASED ? (uintptr_t)region->addr : mr->iova,
			 access);
	err = check_region(&changed);
	if (!err)
		err = flags & IBV_REREG_MR_CHANGE_TRANSLATION ? start_watching(&changed)
							      : check_intact(mr);
	if (err)
		return err;
	rvt_engines_hold(device);
	err = replace(device, mr, &changed);
	rvt_engines_release(device);
	rvt_watch_destroy(changed.watch);
	return err;
}

int rvt_dereg_mr(struct ibv_mr *region)
{
	RVT_REQUIRE(region);
	struct rvt_device *device = rvt_device_of(region->context);
	struct rvt_mr *mr = rvt_mr_of(region);
	RVT_LOCK_DEVICE(device);
	int err;

	rvt_engines_hold(device);
	err = quiesce(device, mr);
	if (!err)
		rvt_key_free(&device->keys, mr->key);
	rvt_engines_release(device);
	if (err)
		return err;
	if (!mr->fast)
		RVT_TELL_DRIVER(device, dereg_mr, mr);
	rvt_pd_of(region->pd)->object.users--;
	rvt_object_remove(region->context, RVT_OBJECT_MR, &mr->object);
	rvt_watch_destroy(mr->watch);
	rvt_free_pages(mr->page);
	rvt_object_free(region->context, mr);
	return 0;
}
