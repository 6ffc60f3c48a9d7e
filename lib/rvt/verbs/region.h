/* SPDX-License-Identifier: BSD-3-Clause */
/* What plain and fast regions share as they are made. */
#ifndef RVT_VERBS_REGION_H
#define RVT_VERBS_REGION_H

#include "core/mr.h"

/** Gives a described region its key and its place in @p pd. */
int rvt_add_region(struct rvt_mr *mr, struct ibv_pd *pd);

/** Frees a fast region's list of pages, which may be NULL. */
void rvt_free_pages(struct rvt_fast_page *pages);

#endif
