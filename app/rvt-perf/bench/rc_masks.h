/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_BENCH_RC_MASKS_H
#define PERF_BENCH_RC_MASKS_H

#include <infiniband/verbs.h>

/** The attributes that an RC QP needs to enter each state, apart from IBV_QP_STATE. */
static const int rc_masks[IBV_QPS_ERR + 1] = {
	[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
	[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
};

#endif
