/* SPDX-License-Identifier: BSD-3-Clause */
/* ibv_start_poll() and the readers of an extended CQ. */
#ifndef RVT_VERBS_CQ_EX_H
#define RVT_VERBS_CQ_EX_H

#include "core/cq.h"

void rvt_cq_ex_init(struct rvt_cq *cq);

#endif
