/* SPDX-License-Identifier: BSD-3-Clause */
/* The data path of an offload driver's device: the card runs the transport. */
#include "transport/transport.h"
#include "verbs/object.h"
#include "verbs/qp_change.h"

static void post(struct rvt_queue *queue, uint32_t end,
		 void (*post_to_card)(struct rvt_qp *, uint32_t, uint32_t))
{
	uint32_t first = rvt_load(&queue->posted);

	if (rvt_queue_publish(queue, end) && end != first)
		post_to_card(queue->qp, first, end);
	rvt_biased_unlock(&queue->lock);
}

static void post_send(struct rvt_qp *qp, uint32_t end)
{
	post(&qp->sq, end, qp->device->driver->offload->post_send);
}

static void post_recv(struct rvt_qp *qp, uint32_t end)
{
	post(&qp->rq, end, qp->device->driver->offload->post_recv);
}

/* One at a time, so that the requests before a bad one are posted. */
static int post_srq_recv(struct rvt_srq *srq, uint32_t *end __rte_unused, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr)
{
	const struct rvt_offload_ops *card = rvt_device_of(srq->ibv.context)->driver->offload;
	struct ibv_recv_wr *bad = wr;

	while (bad && !rvt_check_recv(&srq->queue, bad))
		bad = bad->next;
	if (!bad)
		return card->post_srq_recv(srq, wr, bad_wr);
	for (; wr != bad; wr = wr->next) {
		struct ibv_recv_wr alone = *wr;
		int err;

		alone.next = NULL;
		err = card->post_srq_recv(srq, &alone, bad_wr);
		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	*bad_wr = bad;
	return EINVAL;
}

void rvt_recv_established(struct rvt_qp *qp)
{
	rvt_note_established(qp);
}

/* A card takes any unread entry for news, so those that it has already made are read first. */
static void arm_cq(struct rvt_cq *cq, bool solicited_only)
{
	rvt_biased_lock(&cq->lock);
	cq->poll_card(cq);
	rvt_cq_arm(cq, solicited_only);
	cq->device->driver->offload->arm_cq(cq, cq->arming == RVT_CQ_ARMED_SOLICITED);
	rvt_biased_unlock(&cq->lock);
}

static void stop_sends(struct rvt_qp *qp)
{
	rvt_flush_queue(&qp->sq);
}

/*
 * Empties a QP's CQs on the card before the QP stops. The driver would otherwise search them each
 * time, and no program leaves room there for the terminal entries of many QPs.
 */
static void collect(struct rvt_qp *qp)
{
	struct rvt_cq *cqs[] = {qp->sq.cq, qp->rq.cq};

	for (size_t i = 0; i < RTE_DIM(cqs); i++) {
		rvt_biased_lock(&cqs[i]->lock);
		cqs[i]->poll_card(cqs[i]);
		rvt_biased_unlock(&cqs[i]->lock);
	}
}

static int modify_qp(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from;
	int err;

	if (mask & IBV_QP_STATE &&
	    (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR))
		collect(qp);
	rvt_engine_hold(qp->engine);
	from = qp->state;
	err = rvt_check_modify(qp, from, attr, mask)
		      ?: RVT_ASK_DRIVER(qp->device, modify_qp, qp, attr, mask);
	if (!err) {
		rvt_store_qp_attr(qp, from, attr, mask);
		/* The library cannot see a card drain. */
		rvt_enter_state(qp, from, mask & IBV_QP_STATE ? attr->qp_state : from, false);
	}
	rvt_engine_release(qp->engine);
	return err;
}

/* The card must let go of the queues before they are emptied. */
static void destroy_qp(struct rvt_qp *qp)
{
	collect(qp);
	RVT_TELL_DRIVER(qp->device, destroy_qp, qp);
	rvt_engines_hold(qp->device);
	rvt_reset_qp(qp);
	rvt_withdraw_qp(qp);
	rvt_engines_release(qp->device);
}

const struct rvt_data_path rvt_offload_path = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
	.arm_cq = arm_cq,
	.stop_sends = stop_sends,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.states_that_lock = ~0u,
};
