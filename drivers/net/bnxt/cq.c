/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion queues, but for polling them. */
#include "drivers/net/bnxt/objects.h"

/* After this, no notification reaches the CQ. */
static void withdraw(struct bnxt *bnxt, struct bnxt_cq *card)
{
	rvt_lock(&bnxt->rcfw.lock);
	handle_remove(&bnxt->cqs, card->handle);
	rvt_unlock(&bnxt->rcfw.lock);
}

static int make_cq(struct bnxt *bnxt, struct rvt_cq *cq, struct bnxt_cq *card)
{
	uint32_t entries = rte_align32pow2(cq->ibv.cqe + CQ_SPARE_ENTRIES), id;
	struct rcfw_create_cq request = {.nq = bnxt->rcfw.notifications.id & MAX_NQ_ID,
					 .entries = entries};
	int error = rvt_bnxt_ring_alloc(bnxt->pci, &card->ring, entries, sizeof(struct cqe));

	if (!error)
		error = rvt_bnxt_handle_add(&bnxt->cqs, cq, &card->handle);
	if (error)
		return error;
	request.handle = card->handle;
	request.level = card->ring.table.level;
	request.base = card->ring.table.base;
	error = rvt_bnxt_rcfw(bnxt, RCFW(CREATE_CQ), &request, sizeof(request), &id);
	if (error)
		return error;
	ring_set_id(bnxt, &card->ring, id);
	doorbell_write(bnxt, &card->ring, DOORBELL_CQ_ENABLE_ARM, 0);
	return 0;
}

int rvt_bnxt_create_cq(struct rvt_cq *cq)
{
	struct bnxt *bnxt = bnxt_of(cq->ibv.context);
	struct bnxt_cq *card = calloc(1, sizeof(*card));
	int error;

	if (!card)
		return rvt_fail(ENOMEM, "no memory for a CQ");
	cq->priv = card;
	error = make_cq(bnxt, cq, card);
	if (error) {
		withdraw(bnxt, card);
		rvt_bnxt_ring_free(bnxt->pci, &card->ring);
		free(card);
	}
	return error;
}

int rvt_bnxt_resize_cq(struct rvt_cq *cq, uint32_t entries)
{
	uint32_t room = bnxt_cq_of(&cq->ibv)->ring.mask + 1 - CQ_SPARE_ENTRIES;

	if (entries <= room)
		return 0;
	return rvt_refuse(EOPNOTSUPP, "bnxt cannot grow a CQ: create a larger one");
}

void rvt_bnxt_destroy_cq(struct rvt_cq *cq)
{
	struct bnxt *bnxt = bnxt_of(cq->ibv.context);
	struct bnxt_cq *card = cq->priv;

	withdraw(bnxt, card);
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_CQ), card->ring.id);
	rvt_bnxt_ring_free(bnxt->pci, &card->ring);
	free(card);
}

void rvt_bnxt_arm_cq(struct rvt_cq *cq)
{
	doorbell_ring(cq->device->priv, &bnxt_cq_of(&cq->ibv)->ring,
		      cq->arming == RVT_CQ_ARMED_SOLICITED ? DOORBELL_CQ_ARM_SOLICITED
							   : DOORBELL_CQ_ARM);
}

void rvt_bnxt_scrub_cq(struct rvt_cq *cq, const struct bnxt_qp *card)
{
	const struct ring *ring = &bnxt_cq_of(&cq->ibv)->ring;
	struct ibv_srq *srq = card->qp->ibv.srq;
	struct cqe *cqe;
	uint64_t wr_id;

	for (uint32_t index = ring->cursor; (cqe = ring_cqe(ring, index)); index++) {
		uint64_t *handle = cqe_handle(cqe);

		if (!handle || *handle != card->handle)
			continue;
		*handle = 0;
		if (srq && cqe_is_receive(cqe))
			rvt_bnxt_srq_release(rvt_srq_of(srq), cqe->tag & CQE_TAG_MASK, &wr_id);
	}
}

/*
 * The event does not say which, but one that has overflowed is full, or was when a poll emptied it.
 * With no such CQ, any may be the dead one, and its program would wait for ever.
 */
void rvt_bnxt_find_overruns(struct bnxt *bnxt)
{
	bool found = false;

	for (uint32_t handle = 1; handle <= bnxt->cqs.count; handle++) {
		struct rvt_cq *cq = handle_find(&bnxt->cqs, handle);
		struct bnxt_cq *card = cq ? cq->priv : NULL;

		if (!cq)
			continue;
		if (rvt_try_lock(&cq->lock)) { /* or else a poll has just looked */
			cq_note_if_full(card, card->ring.cursor);
			rvt_unlock(&cq->lock);
		}
		if (card->was_full) {
			rvt_cq_overrun(cq);
			found = true;
		}
	}
	if (!found)
		rvt_bnxt_lose(bnxt, "one of its CQs has failed, perhaps by being too small");
}
