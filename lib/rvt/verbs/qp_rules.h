/* SPDX-License-Identifier: BSD-3-Clause */
/* The state table of modify-QP, and the attributes that it speaks of. */
#ifndef RVT_VERBS_QP_RULES_H
#define RVT_VERBS_QP_RULES_H

#include "core/qp.h"

/** Checks the transition, the mask and each value. Under the device's mutex. */
int rvt_check_qp_change(const struct rvt_qp *qp, enum ibv_qp_state from,
			const struct ibv_qp_attr *attr, int mask);

/** Checks the addresses, for which a driver may want its token. */
int rvt_check_qp_paths(const struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask);

/** Copies the attributes that @p mask names. */
void rvt_copy_qp_attr(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask);

#endif
