/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */
#include "drivers/net/bnxt/objects.h"

static void withdraw(struct bnxt *bnxt, struct bnxt_srq *card)
{
	rvt_lock(&bnxt->rcfw.lock);
	handle_remove(&bnxt->srqs, card->handle);
	rvt_unlock(&bnxt->rcfw.lock);
}

static void free_srq(struct bnxt *bnxt, struct bnxt_srq *card)
{
	rvt_bnxt_ring_free(bnxt->pci, &card->ring);
	free(card->tag);
	free(card);
}

static int make_srq(struct bnxt *bnxt, struct rvt_srq *srq, struct bnxt_srq *card)
{
	uint32_t entries = rte_align32pow2(card->tags + 1), id;
	struct rcfw_create_srq request = {.nq = bnxt->rcfw.notifications.id & MAX_NQ_ID,
					  .entries = entries,
					  .pd = bnxt_pd_of(srq->ibv.pd)->id};
	int error = rvt_bnxt_ring_alloc(bnxt->pci, &card->ring, entries, sizeof(struct wqe));

	if (!error)
		error = rvt_bnxt_handle_add(&bnxt->srqs, srq, &card->handle);
	if (error)
		return error;
	request.handle = card->handle;
	request.level = card->ring.table.level;
	request.base = card->ring.table.base;
	error = rvt_bnxt_rcfw(bnxt, RCFW(CREATE_SRQ), &request, sizeof(request), &id);
	if (error)
		return error;
	ring_set_id(bnxt, &card->ring, id);
	doorbell_write(bnxt, &card->ring, DOORBELL_SRQ_ENABLE_ARM, 0);
	return 0;
}

int rvt_bnxt_create_srq(struct rvt_srq *srq)
{
	struct bnxt *bnxt = bnxt_of(srq->ibv.context);
	struct bnxt_srq *card = calloc(1, sizeof(*card));
	int error;

	if (!card)
		return rvt_fail(ENOMEM, "no memory for an SRQ");
	srq->priv = card;
	card->tags = srq->queue.capacity;
	card->tag = calloc(card->tags, sizeof(*card->tag));
	error = card->tag ? make_srq(bnxt, srq, card) : rvt_fail(ENOMEM, "no memory for an SRQ");
	if (error) {
		withdraw(bnxt, card);
		free_srq(bnxt, card);
		return error;
	}
	for (uint32_t i = 0; i < card->tags; i++)
		card->tag[i].next_free = i + 1;
	return 0;
}

void rvt_bnxt_destroy_srq(struct rvt_srq *srq)
{
	struct bnxt *bnxt = bnxt_of(srq->ibv.context);
	struct bnxt_srq *card = srq->priv;

	withdraw(bnxt, card);
	rvt_bnxt_rcfw_destroy(bnxt, RCFW(DESTROY_SRQ), card->ring.id);
	free_srq(bnxt, card);
}

/* Under the consumer_lock. */
static void arm_if_due(struct bnxt *bnxt, struct bnxt_srq *card)
{
	if (card->deferred_limit && card->posted >= card->deferred_limit) {
		doorbell_write(bnxt, &card->ring, DOORBELL_SRQ_ARM, card->deferred_limit);
		card->deferred_limit = 0;
	}
}

int rvt_bnxt_modify_srq(struct rvt_srq *srq, const struct ibv_srq_attr *attr, int mask)
{
	struct bnxt *bnxt = bnxt_of(srq->ibv.context);
	struct bnxt_srq *card = srq->priv;

	if (!(mask & IBV_SRQ_LIMIT))
		return 0;
	rvt_lock(&srq->consumer_lock);
	card->deferred_limit = attr->srq_limit;
	if (attr->srq_limit)
		arm_if_due(bnxt, card);
	else
		doorbell_write(bnxt, &card->ring, DOORBELL_SRQ_ARM, 0);
	rvt_unlock(&srq->consumer_lock);
	return 0;
}

int rvt_bnxt_post_srq_recv(struct rvt_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct bnxt *bnxt = bnxt_of(srq->ibv.context);
	struct bnxt_srq *card = srq->priv;
	uint32_t start = card->ring.cursor;

	rvt_lock(&srq->consumer_lock);
	for (; wr && card->posted < card->tags; wr = wr->next, card->posted++) {
		struct srq_tag *tag = &card->tag[card->first_free];

		rvt_bnxt_fill_receive(&card->ring, card->first_free, wr->sg_list, wr->num_sge);
		card->first_free = tag->next_free;
		*tag = (struct srq_tag){.wr_id = wr->wr_id, .posted = true};
	}
	if (card->ring.cursor != start)
		doorbell_ring(bnxt, &card->ring, DOORBELL_SRQ);
	arm_if_due(bnxt, card);
	rvt_unlock(&srq->consumer_lock);
	if (!wr)
		return 0;
	*bad_wr = wr;
	return rvt_refuse(ENOMEM, "the SRQ is full, with %u receives", card->tags);
}

bool rvt_bnxt_srq_release(struct rvt_srq *srq, uint32_t tag, uint64_t *wr_id)
{
	struct bnxt_srq *card = srq->priv;
	bool known;

	rvt_lock(&srq->consumer_lock);
	known = tag < card->tags && card->tag[tag].posted;
	if (known) {
		*wr_id = card->tag[tag].wr_id;
		card->tag[tag] = (struct srq_tag){.next_free = card->first_free};
		card->first_free = tag;
		card->posted--;
	}
	rvt_unlock(&srq->consumer_lock);
	return known;
}
