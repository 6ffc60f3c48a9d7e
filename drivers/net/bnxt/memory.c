/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/memory.h"
#include "drivers/net/bnxt/ah.h"
#include "drivers/net/bnxt/fast.h"
#include "drivers/net/bnxt/fatal.h"
#include "drivers/net/bnxt/rcfw.h"
#include "util/memory.h"

#define PAGE_SHIFT_2M 21

struct bnxt_mr {
	struct rvt_dma memory;
	struct page_table table;
	uint32_t key;
};

int rvt_bnxt_alloc_pd(struct rvt_pd *pd)
{
	struct bnxt_pd *hw_pd = calloc(1, sizeof(*hw_pd));
	int error;

	if (!hw_pd)
		return rvt_fail(ENOMEM, "no memory for a protection domain");
	error = rvt_bnxt_handle_add(&bnxt_of(pd->ibv.context)->pds, pd, &hw_pd->id);
	if (error)
		free(hw_pd);
	else
		pd->priv = hw_pd;
	return error;
}

static int allocate_key(struct bnxt *bnxt, const struct bnxt_pd *pd, enum key_kind kind,
			uint32_t *key)
{
	bool own_tag = kind == KEY_FAST || kind == KEY_WINDOW_2B;
	struct rcfw_allocate_key request = {
		.kind = kind, .flags = own_tag ? KEY_TAG_IS_OURS : 0, .pd = pd->id};

	return rvt_bnxt_rcfw(bnxt, RCFW(ALLOCATE_MRW), &request, sizeof(request), key);
}

static void free_key(struct bnxt *bnxt, enum key_kind kind, uint32_t key)
{
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DEALLOCATE_KEY), DEALLOCATE_WORD(kind, key));
}

/* Leaves the new key in the request. */
static int add_region(struct bnxt *bnxt, const struct bnxt_pd *pd, struct rcfw_register *request)
{
	int error = allocate_key(bnxt, pd, KEY_REGION, &request->key);

	if (error)
		return error;
	request->table_page_shift = PAGE_SHIFT_4K;
	error = rvt_bnxt_rcfw(bnxt, RCFW(REGISTER_MR), request, sizeof(*request), NULL);
	if (error)
		free_key(bnxt, KEY_REGION, request->key);
	return error;
}

void rvt_bnxt_dealloc_pd(struct rvt_pd *pd)
{
	struct bnxt *bnxt = bnxt_of(pd->ibv.context);
	struct bnxt_pd *hw_pd = pd->priv;

	rvt_bnxt_reap_ahs(bnxt, hw_pd);
	handle_remove(&bnxt->pds, hw_pd->id);
	free(hw_pd);
}

/* The card finds a byte's place in its page from the region's own address for it. */
static int map_region(struct bnxt *bnxt, const struct rvt_mr *mr, struct bnxt_mr *hw_mr,
		      unsigned int *shift)
{
	int error;

	if ((mr->iova ^ (uintptr_t)mr->ibv.addr) % RVT_DMA_PAGE)
		return rvt_fail(EINVAL,
				"cannot register %p at %#llx: on this card both must have the same "
				"offset in a 4 KiB page",
				mr->ibv.addr, (unsigned long long)mr->iova);
	error = rvt_dma_map(bnxt->pci, mr->ibv.addr, mr->ibv.length,
			    mr->access & IBV_ACCESS_LOCAL_WRITE, &hw_mr->memory);
	if (error)
		return error;
	/* Bus addresses are consecutive, so large pages work whatever the host's are. */
	if (mr->ibv.length >= RVT_HUGEPAGE_SIZE &&
	    (mr->iova ^ hw_mr->memory.iova) % RVT_HUGEPAGE_SIZE == 0)
		*shift = PAGE_SHIFT_2M;
	return rvt_bnxt_table_build(bnxt->pci, &hw_mr->table, &hw_mr->memory, *shift, 0);
}

static void free_region(struct bnxt *bnxt, struct bnxt_mr *hw_mr)
{
	rvt_dma_free(bnxt->pci, &hw_mr->table.memory);
	rvt_dma_unmap(bnxt->pci, &hw_mr->memory);
	free(hw_mr);
}

int rvt_bnxt_reg_mr(struct rvt_mr *mr)
{
	struct rcfw_register request = {
		.access = region_access(mr->access), .address = mr->iova, .length = mr->ibv.length};
	struct bnxt *bnxt = bnxt_of(mr->ibv.context);
	struct bnxt_mr *hw_mr = calloc(1, sizeof(*hw_mr));
	unsigned int shift = PAGE_SHIFT_4K;
	int error;

	if (!hw_mr)
		return rvt_fail(ENOMEM, "no memory for a region");
	error = mr->ibv.length ? map_region(bnxt, mr, hw_mr, &shift) : 0;
	request.page_shift_level = shift << 2 | hw_mr->table.level;
	request.base = mr->ibv.length ? hw_mr->table.base : bnxt->empty_page.iova;
	if (!error)
		error = add_region(bnxt, bnxt_pd_of(mr->ibv.pd), &request);
	if (error) {
		free_region(bnxt, hw_mr);
		return error;
	}
	mr->ibv.lkey = mr->ibv.rkey = hw_mr->key = request.key;
	mr->priv = hw_mr;
	return 0;
}

/* Only the card knows which windows are bound. Any other refusal leaves it able to use the pages.
 */
int rvt_bnxt_revoke_mr(struct rvt_mr *mr)
{
	struct bnxt *bnxt = bnxt_of(mr->ibv.context);
	const struct creq_entry *reply = &bnxt->rcfw.reply;
	const struct bnxt_mr *hw_mr = mr->priv;
	struct rcfw_word_request request = {.word = DEALLOCATE_WORD(KEY_REGION, hw_mr->key)};

	if (bnxt->lost ||
	    rvt_bnxt_rcfw_ask(bnxt, RCFW(DEALLOCATE_KEY), &request, sizeof(request)) ||
	    !reply->status)
		return 0;
	if (reply->windows)
		return rvt_refuse(EBUSY,
				  "the mr still has %u windows bound to it: unbind those first",
				  reply->windows);
	rvt_bnxt_rcfw_fail_refused(bnxt, RCFW(DEALLOCATE_KEY));
	rvt_bnxt_fatal(bnxt, "DEALLOCATE_KEY failed");
	return 0;
}

void rvt_bnxt_dereg_mr(struct rvt_mr *mr)
{
	free_region(bnxt_of(mr->ibv.context), mr->priv);
}

static enum key_kind window_kind(const struct ibv_mw *mw)
{
	return mw->type == IBV_MW_TYPE_1 ? KEY_WINDOW_1 : KEY_WINDOW_2B;
}

int rvt_bnxt_alloc_mw(struct ibv_mw *mw)
{
	return allocate_key(bnxt_of(mw->context), bnxt_pd_of(mw->pd), window_kind(mw), &mw->rkey);
}

void rvt_bnxt_dealloc_mw(const struct ibv_mw *mw, uint32_t key)
{
	free_key(bnxt_of(mw->context), window_kind(mw), key);
}

int rvt_bnxt_alloc_mr(struct rvt_mr *mr, uint32_t max_pages __rte_unused)
{
	struct fast_region *region = calloc(1, sizeof(*region));
	struct bnxt *bnxt = bnxt_of(mr->ibv.context);
	int error;

	if (!region)
		return rvt_fail(ENOMEM, "no memory for a region");
	error = rvt_dma_alloc(bnxt->pci, MAX_FAST_PAGES * sizeof(uint64_t), &region->table);
	if (!error)
		error = allocate_key(bnxt, bnxt_pd_of(mr->ibv.pd), KEY_FAST, &region->key);
	if (error) {
		rvt_dma_free(bnxt->pci, &region->table);
		free(region);
		return error;
	}
	rvt_bnxt_fast_add(bnxt, region);
	mr->ibv.lkey = mr->ibv.rkey = region->key;
	mr->priv = region;
	return 0;
}

static void unmap_pages(struct bnxt *bnxt, struct fast_pages *pages)
{
	for (uint32_t i = 0; i < pages->runs; i++)
		rvt_dma_unmap(bnxt->pci, &pages->run[i]);
	free(pages->run);
}

/* Adjacent pages share a mapping, since VFIO limits their number. */
static int map_pages(struct bnxt *bnxt, const struct rvt_page_list *list, struct fast_pages *pages)
{
	int error = 0;

	pages->run = calloc(list->count + 1, sizeof(*pages->run));
	if (!pages->run)
		return rvt_fail(ENOMEM, "no memory for a list of %u pages", list->count);
	for (uint32_t first = 0, end = 1; first < list->count && !error; first = end++) {
		while (end < list->count &&
		       list->pages[end] == RTE_PTR_ADD(list->pages[end - 1], RVT_FAST_REG_PAGE))
			end++;
		error = rvt_dma_map(bnxt->pci, list->pages[first],
				    (size_t)(end - first) * RVT_FAST_REG_PAGE, list->writable,
				    &pages->run[pages->runs++]);
	}
	return error;
}

int rvt_bnxt_map_mr(struct rvt_mr *mr, const struct rvt_page_list *list)
{
	struct fast_pages pages = {
		.iova = list->iova, .length = list->length, .writable = list->writable};
	struct bnxt *bnxt = bnxt_of(mr->ibv.context);
	int error = map_pages(bnxt, list, &pages);

	if (!error && !rvt_bnxt_fast_swap(bnxt, mr->priv, &pages))
		error = rvt_fail(EBUSY, "the mr is registered: invalidate it first, and poll for "
					"the completion of that");
	if (!error)
		mr->ibv.length = list->length;
	unmap_pages(bnxt, &pages);
	return error;
}

void rvt_bnxt_free_mr(struct rvt_mr *mr)
{
	struct bnxt *bnxt = bnxt_of(mr->ibv.context);
	struct fast_region *region = mr->priv;

	rvt_bnxt_fast_remove(bnxt, region);
	free_key(bnxt, KEY_FAST, region->key);
	unmap_pages(bnxt, &region->pages);
	rvt_dma_free(bnxt->pci, &region->table);
	free(region);
}
