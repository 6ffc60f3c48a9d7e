/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The data path's part in fast registration. The card may use a region's pages from when its
 * registration is posted until a poll has seen it invalidated. This keeps track of that.
 */
#ifndef RVT_BNXT_FAST_H
#define RVT_BNXT_FAST_H

#include "drivers/net/bnxt/objects.h"

/** The pages that a region has been given, mapped for DMA in runs of adjacent ones. */
struct fast_pages {
	struct rvt_dma *run;
	uint32_t runs;
	uint64_t iova, length;
	bool writable;
};

struct fast_region {
	uint32_t key;
	struct rvt_dma table;

	/* Under fast.lock. */
	LIST_ENTRY(fast_region) link;
	struct fast_pages pages;
	uint32_t state;
};

void rvt_bnxt_fast_add(struct bnxt *bnxt, struct fast_region *region);
void rvt_bnxt_fast_remove(struct bnxt *bnxt, struct fast_region *region);

/** Exchanges the region's pages with @p pages. False if the card may be using the region's. */
bool rvt_bnxt_fast_swap(struct bnxt *bnxt, struct fast_region *region, struct fast_pages *pages);

/** Fills in a registration or an invalidation, whose type and flags are set. */
void rvt_bnxt_fast_post(struct bnxt *bnxt, struct wqe *wqe, const struct rvt_send_wqe *request);

/** The card has carried such a request out, or has refused it. A flushed one is neither. */
void rvt_bnxt_fast_complete(struct bnxt *bnxt, const struct wqe *wqe, bool succeeded);

/** A peer's send has invalidated the key. */
void rvt_bnxt_fast_invalidated(struct bnxt *bnxt, uint32_t key);

static inline bool wqe_concerns_fast(const struct wqe *wqe)
{
	return wqe->header.type == WQE_INVALIDATE || wqe->header.type == WQE_REGISTER;
}

static inline uint8_t region_access(unsigned int access)
{
	return (access & IBV_ACCESS_LOCAL_WRITE ? REGION_LOCAL_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_READ ? REGION_REMOTE_READ : 0) |
	       (access & IBV_ACCESS_REMOTE_WRITE ? REGION_REMOTE_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_ATOMIC ? REGION_REMOTE_ATOMIC : 0) |
	       (access & IBV_ACCESS_MW_BIND ? REGION_BIND : 0);
}

#endif
