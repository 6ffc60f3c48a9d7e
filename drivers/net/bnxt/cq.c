/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/cq.h"
#include "drivers/net/bnxt/cqe.h"
#include "drivers/net/bnxt/doorbell.h"
#include "drivers/net/bnxt/rcfw.h"
#include "drivers/net/bnxt/srq_ring.h"

/* Removes the CQ from the table of handles, so that no notification reaches it any more. */
static void remove_handle(struct bnxt *bnxt, struct bnxt_cq *hw_cq)
{
	rvt_lock(&bnxt->rcfw.lock);
	handle_remove(&bnxt->cqs, hw_cq->handle);
	rvt_unlock(&bnxt->rcfw.lock);
}

static int make_cq(struct bnxt *bnxt, struct rvt_cq *cq, struct bnxt_cq *hw_cq)
{
	uint32_t entries = rte_align32pow2(rvt_cq_verbs(cq)->cqe + CQ_SPARE_ENTRIES), id;
	struct rcfw_create_cq request = {.nq = bnxt->rcfw.notifications.id & MAX_NQ_ID,
					 .entries = entries};
	int error = rvt_bnxt_ring_alloc(bnxt->pci, &hw_cq->ring, entries, sizeof(struct cqe));

	if (!error)
		error = rvt_bnxt_handle_add(&bnxt->cqs, cq, &hw_cq->handle);
	if (error)
		return error;
	request.handle = hw_cq->handle;
	request.level = hw_cq->ring.table.level;
	request.base = hw_cq->ring.table.base;
	error = rvt_bnxt_rcfw(bnxt, RCFW(CREATE_CQ), &request, sizeof(request), &id);
	if (error)
		return error;
	ring_set_id(bnxt, &hw_cq->ring, id);
	hw_cq->id = id;
	doorbell_arm(bnxt, &hw_cq->ring, DOORBELL_CQ_ENABLE_ARM, 0);
	return 0;
}

int rvt_bnxt_create_cq(struct rvt_cq *cq)
{
	struct bnxt *bnxt = bnxt_of(rvt_cq_verbs(cq)->context);
	struct bnxt_cq *hw_cq = calloc(1, sizeof(*hw_cq));
	int error;

	if (!hw_cq)
		return rvt_fail(ENOMEM, "no memory for a CQ");
	hw_cq->bnxt = bnxt;
	hw_cq->id = UINT32_MAX; /* none yet */
	*rvt_cq_priv(cq) = hw_cq;
	error = make_cq(bnxt, cq, hw_cq);
	if (error) {
		remove_handle(bnxt, hw_cq);
		rvt_bnxt_ring_free(bnxt->pci, &hw_cq->ring);
		free(hw_cq);
	}
	return error;
}

void rvt_bnxt_destroy_cq(struct rvt_cq *cq)
{
	struct bnxt_cq *hw_cq = bnxt_cq_of(cq);
	struct bnxt *bnxt = hw_cq->bnxt;

	remove_handle(bnxt, hw_cq);
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_CQ), hw_cq->ring.id);
	rvt_bnxt_ring_free(bnxt->pci, &hw_cq->ring);
	free(hw_cq->backlog);
	free(hw_cq);
}

void rvt_bnxt_arm_cq(struct rvt_cq *cq, bool solicited_only)
{
	struct bnxt_cq *hw_cq = bnxt_cq_of(cq);

	doorbell_arm(hw_cq->bnxt, &hw_cq->ring,
		     solicited_only ? DOORBELL_CQ_ARM_SOLICITED : DOORBELL_CQ_ARM,
		     doorbell_index(&hw_cq->ring));
}

static void scrub(struct cqe *cqe, const struct bnxt_qp *hw_qp)
{
	uint64_t *handle = cqe_handle(cqe), wr_id;

	if (!handle || *handle != hw_qp->handle)
		return;
	*handle = 0;
	if (hw_qp->srq && cqe_is_receive(cqe))
		rvt_bnxt_srq_release(hw_qp->srq, cqe->tag & CQE_TAG_MASK, &wr_id);
}

void rvt_bnxt_scrub_cq(struct rvt_cq *cq, const struct bnxt_qp *hw_qp)
{
	const struct bnxt_cq *hw_cq = bnxt_cq_of(cq);
	struct cqe *cqe;

	for (uint32_t i = hw_cq->backlog_first; i != hw_cq->backlog_end; i++)
		scrub(&hw_cq->backlog[i], hw_qp);
	for (uint32_t index = hw_cq->ring.cursor; (cqe = ring_cqe(&hw_cq->ring, index)); index++)
		scrub(cqe, hw_qp);
}
