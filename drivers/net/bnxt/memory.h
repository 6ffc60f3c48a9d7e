/* SPDX-License-Identifier: BSD-3-Clause */
/* Protection domains and memory regions, plain and fast. */
#ifndef RVT_BNXT_MEMORY_H
#define RVT_BNXT_MEMORY_H

#include "drivers/net/bnxt/objects.h"

int rvt_bnxt_alloc_pd(struct rvt_pd *pd);
void rvt_bnxt_dealloc_pd(struct rvt_pd *pd);

int rvt_bnxt_reg_mr(struct rvt_mr *mr);
int rvt_bnxt_revoke_mr(struct rvt_mr *mr);
void rvt_bnxt_dereg_mr(struct rvt_mr *mr);
int rvt_bnxt_alloc_mw(struct ibv_mw *mw);
void rvt_bnxt_dealloc_mw(const struct ibv_mw *mw, uint32_t key);

int rvt_bnxt_alloc_mr(struct rvt_mr *mr, uint32_t max_pages);
int rvt_bnxt_map_mr(struct rvt_mr *mr, const struct rvt_page_list *list);
void rvt_bnxt_free_mr(struct rvt_mr *mr);

#endif
