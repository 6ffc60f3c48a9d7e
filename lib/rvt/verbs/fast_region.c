/* SPDX-License-Identifier: BSD-3-Clause */
/* Making a region that a send request will register, and giving it its pages. */
#include "util/library.h"
#include "util/mapping.h"
#include "verbs/object.h"
#include "verbs/region.h"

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
	mr = rvt_alloc_zeroed(sizeof(*mr));
	if (!mr)
		return NULL;
	mr->max_pages = max_pages;
	mr->fast = true;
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

static struct rvt_fast_page *watch_pages(void *const *pages, uint32_t count)
{
	struct rvt_fast_page *list = rvt_alloc_zeroed((count + 1) * sizeof(*list));

	for (uint32_t i = 0; list && i < count; i++) {
		list[i].addr = pages[i];
		list[i].watch = rvt_watch_create(pages[i], RVT_FAST_REG_PAGE);
		if (!list[i].watch) {
			rvt_free_pages(list);
			return NULL;
		}
	}
	return list;
}

int rvt_map_mr(struct ibv_mr *region, void *const *pages, uint32_t count, uint64_t iova,
	       size_t length)
{
	RVT_REQUIRE(region, pages);
	struct rvt_device *device = rvt_device_of(region->context);
	struct rvt_mr *mr = rvt_mr_of(region);

	for (uint32_t i = 0; i < RTE_MIN(count, mr->max_pages); i++)
		rvt_keep_library_loaded(pages[i]);
	RVT_LOCK_DEVICE(device);
	struct rvt_fast_page *list;
	bool writable;
	int err;

	if (!mr->fast)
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
	list = watch_pages(pages, count);
	if (!list)
		return ENOMEM;

	rvt_engines_hold(device);
	if (rvt_key_entry(&device->keys, mr->key)->valid) {
		err = rvt_fail(EBUSY, "the mr is registered: invalidate it first");
	} else {
		RTE_SWAP(mr->page, list);
		mr->iova = iova;
		mr->ibv.length = length;
		mr->writable = writable;
	}
	rvt_engines_release(device);
	rvt_free_pages(list);
	return err;
}
