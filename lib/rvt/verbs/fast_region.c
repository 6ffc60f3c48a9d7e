/* SPDX-License-Identifier: BSD-3-Clause */
/* Regions that a send request registers, and the invalidation of them and of windows. */
#include "rvt_driver.h"
#include "verbs/object.h"

struct ibv_mr *rvt_alloc_mr(struct ibv_pd *pd, uint32_t max_pages)
{
	const struct rvt_device *device;
	struct rvt_mr *mr;

	RVT_REQUIRE_OR(NULL, pd);
	device = rvt_device_of(pd->context);
	if (!device->caps.max_fast_reg_pages) {
		rvt_refuse(EOPNOTSUPP, "%s offers no fast registration", device->ibv.name);
		return NULL;
	}
	if (rvt_check_limit("max_pages", max_pages, device->caps.max_fast_reg_pages))
		return NULL;
	mr = rvt_alloc_zeroed(sizeof(*mr) + max_pages * sizeof(*mr->page));
	if (!mr)
		return NULL;
	mr->max_pages = max_pages;
	mr->page = (void **)(mr + 1);
	return rvt_keep_unless(rvt_add_region(mr, pd), mr);
}

static int check_pages(void *const *pages, uint32_t count, bool *writable)
{
	*writable = true;
	for (uint32_t i = 0; i < count; i++) {
		if ((uintptr_t)pages[i] % RVT_FAST_REG_PAGE)
			return rvt_fail(EINVAL, "pages[%u] is not aligned to a page", i);
		*writable = *writable && rvt_memory_is_mapped(pages[i], RVT_FAST_REG_PAGE, true);
		if (!*writable && !rvt_memory_is_mapped(pages[i], RVT_FAST_REG_PAGE, false))
			return rvt_fail(EFAULT, "pages[%u] is not mapped", i);
	}
	return 0;
}

int rvt_map_mr(struct ibv_mr *region, void *const *pages, uint32_t count, uint64_t iova,
	       size_t length)
{
	RVT_REQUIRE(region, pages);
	struct rvt_device *device = rvt_device_of(region->context);
	struct rvt_mr *mr = rvt_mr_of(region);
	RVT_LOCK_DEVICE(device);
	bool writable;
	int err;

	if (!mr->page)
		return rvt_fail(EINVAL, "the mr is not from rvt_alloc_mr()");
	if (count > mr->max_pages)
		return rvt_fail(EINVAL, "count is %u, but the mr holds %u pages", count,
				mr->max_pages);
	if (iova + length < iova || length > SIZE_MAX / 2 ||
	    iova % RVT_FAST_REG_PAGE + length > (uint64_t)count * RVT_FAST_REG_PAGE)
		return rvt_fail(EINVAL, "a length of %zu does not fit in %u pages", length, count);
	err = check_pages(pages, count, &writable);
	if (err)
		return err;

	rvt_engines_hold(device);
	if (rvt_key_entry(&device->keys, mr->key)->valid) {
		err = rvt_fail(EBUSY, "the mr is registered: invalidate it first");
	} else {
		memcpy(mr->page, pages, count * sizeof(*pages));
		mr->iova = iova;
		mr->ibv.length = length;
		mr->writable = writable;
	}
	rvt_engines_release(device);
	return err;
}

static bool may_register(const struct rvt_qp *qp, const struct rvt_key *entry, unsigned int access)
{
	if (entry->kind != RVT_KEY_FAST || entry->valid || entry->grant.pd != qp->pd ||
	    access & ~(IBV_ACCESS_LOCAL_WRITE | RVT_ACCESS_REMOTE))
		return false;
	if (access & IBV_ACCESS_LOCAL_WRITE)
		return entry->grant.mr->writable;
	return !rvt_access_needs_local_write(access);
}

bool rvt_register_fast(struct rvt_qp *qp, const struct rvt_send_wqe *wqe)
{
	struct rvt_key *entry = rvt_key_entry(&qp->device->keys, wqe->rkey);
	bool allowed;

	if (!entry || wqe->rkey >> 8 != wqe->bind.region_key >> 8)
		return false;
	rvt_lock(&entry->lock);
	allowed = may_register(qp, entry, wqe->bind.access);
	if (allowed) {
		entry->key = wqe->rkey;
		entry->grant.access = wqe->bind.access;
		entry->grant.iova = entry->grant.mr->iova;
		entry->grant.length = entry->grant.mr->ibv.length;
		entry->valid = true;
	}
	rvt_unlock(&entry->lock);
	return allowed;
}

static bool may_invalidate(const struct rvt_qp *qp, const struct rvt_key *entry, bool remote)
{
	if (entry->kind == RVT_KEY_WINDOW_2)
		return entry->valid ? entry->link == qp->qpn : !remote;
	return entry->kind == RVT_KEY_FAST &&
	       (!remote || (entry->valid && entry->grant.access & RVT_ACCESS_REMOTE));
}

bool rvt_invalidate_key(struct rvt_qp *qp, uint32_t key, bool remote)
{
	struct rvt_key *entry = rvt_key_entry(&qp->device->keys, key);
	bool allowed;

	if (!entry)
		return false;
	rvt_lock(&entry->lock);
	allowed =
		entry->key == key && entry->grant.pd == qp->pd && may_invalidate(qp, entry, remote);
	if (allowed && entry->kind == RVT_KEY_WINDOW_2)
		rvt_unbind_window(qp->device, entry);
	if (allowed)
		entry->valid = false;
	rvt_unlock(&entry->lock);
	return allowed;
}
