/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps of posting a send, for the ways in other than rvt_post_send(). */
#ifndef RVT_VERBS_POST_H
#define RVT_VERBS_POST_H

#include "core/qp.h"

/** Checks a request and writes it to entry @p index, unpublished. Under the send queue's lock. */
int rvt_add_send(struct rvt_qp *qp, uint32_t index, const struct ibv_send_wr *wr);

/** Publishes the entries before @p end, releases the lock, and has them sent. */
void rvt_commit_sends(struct rvt_qp *qp, uint32_t end);

int rvt_post_type_1_bind(struct rvt_qp *qp, const struct ibv_send_wr *wr);

/** Makes the QP an ibv_qp_ex, if it offers all of @p send_ops_flags. */
int rvt_wr_builder_create(struct rvt_qp *qp, uint64_t send_ops_flags);

/**
 * The program may make control calls after ibv_wr_start(), with the send queue's lock held. So one
 * that will want that lock first waits for ibv_wr_complete(), and holds off the next start.
 */
void rvt_wr_builder_suspend(struct rvt_qp *qp);
void rvt_wr_builder_resume(struct rvt_qp *qp);

#endif
