/* SPDX-License-Identifier: BSD-3-Clause */
/* What a QP gives up when it is reset or destroyed. */
#ifndef RVT_VERBS_QP_RESET_H
#define RVT_VERBS_QP_RESET_H

#include "core/qp.h"

void rvt_leave_all_groups(struct rvt_qp *qp);

/** Unbinds the type 2 windows of a QP that is reset or destroyed. */
void rvt_unbind_windows(struct rvt_qp *qp);

/**
 * Before a card stops a QP or lets go of it: empties its CQs, which the driver would search each
 * time, and where no program leaves room for the terminal entries of many QPs.
 */
void rvt_collect_from_card(struct rvt_qp *qp);

/** Empties a QP and removes its completions, under the mutex and the token. */
void rvt_reset_qp(struct rvt_qp *qp);

#endif
