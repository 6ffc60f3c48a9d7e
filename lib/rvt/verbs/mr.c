/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory regions, plain and fast, and memory to register. */
#include "util/library.h"
#include "util/mapping.h"
#include "util/persist.h"
#include "util/shareable.h"
#include "verbs/object.h"
#include "verbs/paging.h"

#define ACCESS_HINTS (IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)
#define ACCESS_KNOWN \
	(IBV_ACCESS_LOCAL_WRITE | RVT_ACCESS_REMOTE | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | \
	 IBV_ACCESS_ON_DEMAND | RVT_ACCESS_FLUSH)

static int check_region(const struct ibv_pd *pd, const struct rvt_mr *mr)
{
	bool write = mr->access & IBV_ACCESS_LOCAL_WRITE;

	if (mr->access & ~ACCESS_KNOWN)
		return rvt_fail(EINVAL, "access has unknown flags %#x", mr->access & ~ACCESS_KNOWN);
	if (rvt_access_needs_local_write(mr->access) && !write)
		return rvt_fail(EINVAL, "access for remote writes or atomics needs "
					"IBV_ACCESS_LOCAL_WRITE too");
	if (mr->iova + mr->ibv.length < mr->iova)
		return rvt_fail(EINVAL, "a length of %zu runs past the last iova", mr->ibv.length);
	if (rvt_mr_is_on_demand(mr))
		return rvt_check_on_demand(rvt_device_of(pd->context), mr);
	if (mr->access & RVT_ACCESS_FLUSH_PERSISTENT &&
	    !rvt_memory_is_persistent(mr->ibv.addr, mr->ibv.length))
		return rvt_fail(EINVAL, "IBV_ACCESS_FLUSH_PERSISTENT needs a shared mapping of a "
					"file on storage");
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
	struct rvt_key *entry = rvt_key_entry(&device->state->keys, mr->key);

	rvt_lock(&entry->lock);
	entry->grant = (struct rvt_grant){mr->access,	  mr->ibv.pd,	mr->iova,
					  mr->ibv.length, mr->ibv.addr, mr};
	if (rvt_mr_is_on_demand(mr))
		rvt_narrow_grant(&entry->grant);
	entry->valid = true;
	rvt_unlock(&entry->lock);
	rvt_release(&entry->fixed, mr->key);
	if (mr->watch)
		rvt_watch_clear_on_loss(mr->watch, &entry->fixed);
}

static int start_watching(struct rvt_mr *mr)
{
	if (rvt_mr_is_on_demand(mr))
		return 0;
	mr->watch = rvt_watch_create(mr->ibv.addr, mr->ibv.length);
	return mr->watch ? 0 : ENOMEM;
}

/* A driver pins the range again, and would get whatever is now mapped in place of lost pages. */
static int check_intact(const struct rvt_mr *mr)
{
	if (rvt_watch_is_intact(mr->watch, mr->ibv.addr, mr->ibv.length))
		return 0;
	return rvt_fail(EFAULT,
			"memory of the mr has been unmapped: give it a new addr and length");
}

/* A driver would pin the pages, so it is not told of a region that has no fixed ones. */
static bool concerns_driver(const struct rvt_mr *mr)
{
	return !mr->fast && !rvt_mr_is_on_demand(mr);
}

static int give_to_driver(const struct rvt_device *device, struct rvt_mr *mr)
{
	if (mr->fast && device->driver->offload)
		return device->driver->offload->alloc_mr(mr, mr->max_pages);
	return concerns_driver(mr) ? RVT_ASK_DRIVER(device, reg_mr, mr) : 0;
}

/* A card binds windows by itself, so only it can say whether the region may go. */
static int revoke_on_card(const struct rvt_device *device, struct rvt_mr *mr)
{
	const struct rvt_offload_ops *card = device->driver->offload;

	return card && card->revoke_mr && concerns_driver(mr) ? card->revoke_mr(mr) : 0;
}

static void take_from_driver(const struct rvt_device *device, struct rvt_mr *mr)
{
	if (mr->fast && device->driver->offload)
		device->driver->offload->free_mr(mr);
	else if (concerns_driver(mr))
		RVT_TELL_DRIVER(device, dereg_mr, mr);
}

static void free_pages(struct rvt_fast_page *pages)
{
	for (struct rvt_fast_page *page = pages; page && page->watch; page++)
		rvt_watch_destroy(page->watch);
	free(pages);
}

/* Gives a described region its key and its place in @p pd. */
static int add_region(struct rvt_mr *mr, struct ibv_pd *pd)
{
	struct rvt_device *device = rvt_device_of(pd->context);
	RVT_LOCK_DEVICE(device);
	int err = rvt_object_admit(device, RVT_OBJECT_MR);

	if (err)
		return err;
	mr->ibv.context = pd->context;
	mr->ibv.pd = pd;
	mr->key = rvt_key_alloc(&device->state->keys, mr->fast ? RVT_KEY_FAST : RVT_KEY_REGION, pd,
				mr);
	mr->ibv.lkey = mr->ibv.rkey = mr->key;
	err = give_to_driver(device, mr);
	if (err) {
		rvt_key_free(&device->state->keys, mr->key);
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
	mr = rvt_object_alloc(pd->context, sizeof(*mr));
	if (!mr)
		return NULL;
	rvt_keep_library_loaded(addr);
	describe(mr, addr, length, iova, access);
	err = check_region(pd, mr) ?: start_watching(mr) ?: add_region(mr, pd);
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
			device->driver->packet.revoke(device->engine[i], mr);
		rvt_engine_drain(device->engine[i]);
	}
	return 0;
}

/* The driver takes the new description before it gives up the old, so a failure changes nothing. */
static int replace(struct rvt_device *device, struct rvt_mr *mr, struct rvt_mr *changed)
{
	int err = quiesce(device, mr) ?: give_to_driver(device, changed);

	if (err)
		return err;
	err = revoke_on_card(device, mr);
	if (err) {
		revoke_on_card(device, changed);
		take_from_driver(device, changed);
		return err;
	}
	take_from_driver(device, mr);
	rvt_pd_of(mr->ibv.pd)->object.users--;
	rvt_pd_of(changed->ibv.pd)->object.users++;
	mr->ibv = changed->ibv;
	mr->access = changed->access;
	mr->iova = changed->iova;
	mr->priv = changed->priv;
	if (changed->watch || rvt_mr_is_on_demand(mr))
		RTE_SWAP(mr->watch, changed->watch);
	publish(device, mr);
	return 0;
}

/* A region that keeps its pages keeps its watch too. */
static int renew_watch(const struct rvt_mr *mr, struct rvt_mr *changed, int flags)
{
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION || rvt_mr_is_on_demand(mr) ||
	    rvt_mr_is_on_demand(changed))
		return start_watching(changed);
	return check_intact(mr);
}

int rvt_rereg_mr(struct ibv_mr *region, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 unsigned int access)
{
	RVT_REQUIRE(region);
	if (rvt_check_owner(region->context))
		return EIO;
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
	err = check_region(region->pd, &changed) ?: renew_watch(mr, &changed, flags);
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
	if (rvt_is_inherited(region->context))
		return 0;
	struct rvt_device *device = rvt_device_of(region->context);
	struct rvt_mr *mr = rvt_mr_of(region);
	RVT_LOCK_DEVICE(device);
	int err = revoke_on_card(device, mr);

	if (err)
		return err;
	rvt_engines_hold(device);
	err = quiesce(device, mr);
	if (!err)
		rvt_key_free(&device->state->keys, mr->key);
	rvt_engines_release(device);
	if (err)
		return err;
	take_from_driver(device, mr);
	rvt_pd_of(region->pd)->object.users--;
	rvt_object_remove(region->context, RVT_OBJECT_MR, &mr->object);
	rvt_watch_destroy(mr->watch);
	free_pages(mr->page);
	rvt_object_free(region->context, mr);
	return 0;
}

struct ibv_mr *rvt_alloc_mr(struct ibv_pd *pd, uint32_t max_pages)
{
	const struct rvt_device *device;
	struct rvt_mr *mr;

	RVT_REQUIRE_OR(NULL, pd);
	device = rvt_device_of(pd->context);
	if (!device->caps.max_fast_reg_pages)
		return rvt_refuse_null(EOPNOTSUPP, "%s offers no fast registration",
				       device->ibv.name);
	if (rvt_check_limit("max_pages", max_pages, device->caps.max_fast_reg_pages))
		return NULL;
	mr = rvt_object_alloc(pd->context, sizeof(*mr));
	if (!mr)
		return NULL;
	mr->max_pages = max_pages;
	mr->fast = true;
	return rvt_keep_unless(add_region(mr, pd), mr);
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
			free_pages(list);
			return NULL;
		}
	}
	return list;
}

static int swap_pages(struct rvt_device *device, struct rvt_mr *mr,
		      const struct rvt_page_list *list)
{
	struct rvt_fast_page *pages = watch_pages(list->pages, list->count);
	int err = 0;

	if (!pages)
		return ENOMEM;
	rvt_engines_hold(device);
	if (rvt_key_entry(&device->state->keys, mr->key)->valid) {
		err = rvt_fail(EBUSY, "the mr is registered: invalidate it first");
	} else {
		RTE_SWAP(mr->page, pages);
		mr->iova = list->iova;
		mr->ibv.length = list->length;
		mr->writable = list->writable;
	}
	rvt_engines_release(device);
	free_pages(pages);
	return err;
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
	struct rvt_page_list list = {pages, count, .iova = iova, .length = length};
	int err;

	if (!mr->fast)
		return rvt_fail(EINVAL, "the mr is not from rvt_alloc_mr()");
	if (count > mr->max_pages)
		return rvt_fail(EINVAL, "count is %u, but the mr holds %u pages", count,
				mr->max_pages);
	if (iova + length < iova || length > SIZE_MAX / 2 ||
	    iova % RVT_FAST_REG_PAGE + length > (uint64_t)count * RVT_FAST_REG_PAGE)
		return rvt_fail(EINVAL, "a length of %zu does not fit in %u pages", length, count);
	err = check_pages(pages, count, &list.writable);
	if (err)
		return err;
	return device->driver->offload ? device->driver->offload->map_mr(mr, &list)
				       : swap_pages(device, mr, &list);
}

void *rvt_alloc_memory(struct ibv_context *context, size_t length)
{
	const struct rvt_caps *caps;
	void *addr;

	RVT_REQUIRE_OR(NULL, context);
	if (!length || length > SIZE_MAX / 2)
		return rvt_fail_null(EINVAL, "cannot allocate a length of %zu bytes", length);
	caps = &rvt_device_of(context)->caps;
	addr = caps->maps_regions ? rvt_shareable_alloc(length, caps->numa_node) : NULL;
	if (!addr)
		addr = rvt_map_pages(length, caps->numa_node);
	if (!addr)
		rvt_fail(ENOMEM, "cannot allocate a length of %zu bytes: %m", length);
	return addr;
}

void rvt_free_memory(void *addr, size_t length)
{
	if (!rvt_shareable_free(addr, length))
		rvt_unmap_pages(addr, length);
}
