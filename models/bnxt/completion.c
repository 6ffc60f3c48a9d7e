/* SPDX-License-Identifier: BSD-3-Clause */
/* CQEs, the ways in which a QP ends, and the injection of both. */
#include <errno.h>

#include "models/bnxt/roce.h"

#define PHASE_OFFSET 24
#define NO_INDEX 0xffff
#define TAG_MASK 0xfffff
#define TERMINAL_RETRY_NS 1000000

enum cqe_type {
	CQE_SEND,
	CQE_RC,
	CQE_UD,
	CQE_TERMINAL = 14
};
enum {
	FROM_SRQ = 1,
	HAS_IMMEDIATE = 2,
	HAS_INVALIDATED = 4,
	WAS_WRITE = 8
};
enum {
	OVER_IPV4 = 2 << 4,
	OVER_IPV6 = 3 << 4,
	HAS_VLAN = 1 << 6
};

void rvt_thor_signal_cq(struct thor *card, struct cq *cq)
{
	uint64_t newest = cq->arming == ARMED ? cq->queue.produced : cq->solicited;

	if (cq->arming == DISARMED || !cq->may_notify || newest <= cq->queue.consumed)
		return;
	cq->arming = DISARMED;
	cq->may_notify = false;
	cq->notifications++;
	rvt_thor_notify(card, cq->nq, CQ_NOTIFICATION, cq->handle);
}

static void overrun(struct thor *card, struct cq *cq)
{
	uint8_t cq_error[16] = {0x3a, [9] = 5};

	cq->overrun = true;
	if (!card->options.overrun)
		rvt_thor_refuse(card, "CQ %#x overflows its %u entries", cq->object.id,
				cq->queue.size);
	rvt_thor_post(card, card->fn.rcfw.creq, cq_error);
}

static void write_cqe(struct thor *card, struct cq *cq, uint8_t *cqe, enum cqe_type type,
		      uint8_t status, bool solicited)
{
	if (!cq->overrun && !has_room(&cq->queue, 1))
		overrun(card, cq);
	if (cq->overrun)
		return;
	cqe[PHASE_OFFSET] = type << 1;
	cqe[PHASE_OFFSET + 1] = status;
	rvt_thor_produce(card, &cq->queue, cqe, PHASE_OFFSET);
	card->counts.cqes++;
	if (solicited || status)
		cq->solicited = cq->queue.produced;
	rvt_thor_signal_cq(card, cq);
}

/* Reports every send before @p end. The index runs free where drivers can reduce it. */
static void write_send_cqe(struct thor *card, struct qp *qp, uint64_t end, uint8_t status)
{
	uint8_t cqe[CQE_SIZE] = {0};

	put64(cqe, 0, qp->handle);
	put16(cqe, 8, rte_is_power_of_2(qp->sq.size) ? end : end % qp->sq.size);
	qp->sq.consumed = qp->requester.report = end;
	write_cqe(card, qp->send_cq, cqe, CQE_SEND, status, false);
}

void rvt_thor_report_sends(struct thor *card, struct qp *qp)
{
	if (qp->requester.report > qp->sq.consumed && qp->state != QP_ERROR)
		write_send_cqe(card, qp, qp->requester.report, SEND_OK);
}

static void count_retired(struct thor *card, struct qp *qp)
{
	if (qp->type == QP_RC && card->options.mark_9060 && !--card->options.mark_9060)
		rvt_thor_mark_psn_entry(card, qp, qp->requester.retired);
	if (qp->type == QP_RC && card->options.freeze_after && !--card->options.freeze_after)
		card->options.firmware = RVT_THOR_FROZEN;
	qp->requester.retired++;
}

void rvt_thor_retire_send(struct thor *card, struct qp *qp, const struct wqe *wqe)
{
	count_retired(card, qp);
	if (!(wqe->flags & SIGNALLED) && !(qp->flags & SIGNALS_ALL))
		return;
	card->counts.coalesced += qp->requester.report > qp->sq.consumed;
	qp->requester.report = qp->requester.retired;
	if (!card->options.coalesce || (card->options.coalesce == 1 && draw(card, 2)))
		rvt_thor_report_sends(card, qp);
	else
		rvt_thor_wake(card, qp);
}

void rvt_thor_fail_send(struct thor *card, struct qp *qp, enum send_status status)
{
	write_send_cqe(card, qp, ++qp->requester.retired, status);
	rvt_thor_fail_qp(card, qp);
}

static unsigned int describe_datagram(const struct packet *packet, uint8_t *cqe)
{
	put16(cqe, 2, RTE_MAX(packet->vlan, 0));
	memcpy(cqe + 16, packet->frame + MAC_SIZE, MAC_SIZE);
	put16(cqe, 22, packet->source_qpn);
	cqe[31] = packet->source_qpn >> 16;
	return (packet->ip[0] >> 4 == 4 ? OVER_IPV4 : OVER_IPV6) |
	       (packet->vlan == NO_VLAN ? 0 : HAS_VLAN);
}

static unsigned int describe_message(const struct thor *card, const struct packet *packet,
				     uint8_t *cqe)
{
	const struct key *key = rvt_thor_find(card, KEYS, packet->immediate >> 8);
	unsigned int flags = packet->op & OP_DATAGRAM ? describe_datagram(packet, cqe) : 0;

	put32(cqe, 4, packet->immediate);
	if ((packet->op & OP_INVALIDATE) && key)
		put64(cqe, 16, key->handle);
	return flags | (packet->op & OP_IMMEDIATE ? HAS_IMMEDIATE : 0) |
	       (packet->op & OP_INVALIDATE ? HAS_INVALIDATED : 0) |
	       (packet->op & OP_WRITE ? WAS_WRITE : 0);
}

void rvt_thor_finish_receive(struct thor *card, struct qp *qp, const struct packet *last,
			     unsigned int status)
{
	struct responder *responder = &qp->responder;
	unsigned int flags = qp->srq ? FROM_SRQ : 0;
	uint8_t cqe[CQE_SIZE] = {0};

	put32(cqe, 0, last ? responder->received : 0);
	put64(cqe, 8, qp->handle);
	put32(cqe, 28, get32(responder->wqe.bytes, 8) & TAG_MASK);
	if (last)
		flags |= describe_message(card, last, cqe);
	put16(cqe, 26, flags);
	responder->holds_wqe = false;
	write_cqe(card, qp->receive_cq, cqe, qp->type == QP_RC ? CQE_RC : CQE_UD, status,
		  last && last->solicited);
}

static void write_terminal(struct thor *card, struct qp *qp, struct cq *cq, bool has_index)
{
	uint8_t cqe[CQE_SIZE] = {0};

	put64(cqe, 0, qp->handle);
	put16(cqe, 8, has_index ? qp->requester.retired % qp->sq.size : NO_INDEX);
	put16(cqe, 10, qp->srq ? NO_INDEX : qp->rq.consumed % qp->rq.size);
	if (has_index)
		qp->sq.consumed = qp->requester.report = qp->requester.retired;
	write_cqe(card, cq, cqe, CQE_TERMINAL, 0, true);
}

/* A program cannot size its CQ for these, so they wait for room. The send CQ's goes first. */
void rvt_thor_send_terminals(struct thor *card, struct qp *qp)
{
	for (; qp->terminals; qp->terminals--) {
		bool sends = qp->terminals == 2 || qp->send_cq == qp->receive_cq;
		struct cq *cq = sends ? qp->send_cq : qp->receive_cq;

		if (!cq->overrun && !has_room(&cq->queue, 1)) {
			rvt_thor_set_timer(card, qp, TERMINAL_RETRY_NS);
			return;
		}
		write_terminal(card, qp, cq, sends);
	}
}

static void stop(struct thor *card, struct qp *qp)
{
	qp->state = QP_ERROR;
	if (!qp->terminals)
		rvt_thor_set_timer(card, qp, 0);
	/* What comes before a fatal NAK is still sent, so that the peer blames the right request.
	 */
	if (!qp->responder.ack_due || qp->responder.syndrome <= NAK_SEQUENCE)
		qp->responder.first = qp->responder.end;
}

void rvt_thor_fail_qp(struct thor *card, struct qp *qp)
{
	if (qp->state == QP_ERROR)
		return;
	stop(card, qp);
	if (qp->responder.holds_wqe)
		rvt_thor_finish_receive(card, qp, NULL, RVT_THOR_HARDWARE_FLUSH);
	qp->terminals = qp->send_cq == qp->receive_cq ? 1 : 2;
	rvt_thor_send_terminals(card, qp);
}

void rvt_thor_send_qp_error(struct thor *card, const struct qp *qp, uint8_t reason)
{
	uint8_t event[16] = {0x38, [9] = 0xc0, [10] = QP_ERROR, [11] = reason};

	put32(event, CREQ_ID, qp->number);
	put16(event, 12, qp->requester.retired % qp->sq.size);
	put16(event, 14, qp->srq ? NO_INDEX : qp->rq.consumed % qp->rq.size);
	rvt_thor_post(card, card->fn.rcfw.creq, event);
}

/* The QP that a test names, with @p sends of its requests taken as done. */
static struct qp *injection_target(struct thor *card, uint32_t qpn, unsigned int sends)
{
	struct qp *qp = rvt_thor_find_qp(card, qpn);
	struct requester *requester;

	card->activity = "injected fault";
	if (!qp || sends > qp->sq.produced - qp->requester.retired) {
		rvt_fail(EINVAL, "the bnxt model has no QP %#x with %u sends posted", qpn, sends);
		return NULL;
	}
	requester = &qp->requester;
	if (qp->state != QP_ERROR)
		rvt_thor_check_sends(card, qp);
	for (; sends; sends--) {
		struct wqe wqe;

		rvt_thor_fetch_send(card, qp, requester->retired, &wqe);
		count_retired(card, qp);
		requester->next = requester->started = requester->retired;
		requester->unacked_psn = requester->psn = requester->sent_psn = wqe.end_psn;
		requester->reads = 0;
	}
	return qp;
}

bool rvt_thor_complete_sends(struct rvt_model *model, uint32_t qpn, unsigned int count,
			     uint8_t status)
{
	struct qp *qp = injection_target(model->priv, qpn, count);

	if (!qp)
		return false;
	write_send_cqe(model->priv, qp, qp->requester.retired, status);
	if (status)
		stop(model->priv, qp);
	return true;
}

bool rvt_thor_complete_receive(struct rvt_model *model, uint32_t qpn, uint8_t status)
{
	struct thor *card = model->priv;
	struct qp *qp = injection_target(card, qpn, 0);

	if (!qp)
		return false;
	if (status == RVT_THOR_HARDWARE_FLUSH && !qp->srq) {
		put32(qp->responder.wqe.bytes, 8, qp->rq.consumed % qp->rq.size);
	} else if (!qp->responder.holds_wqe && !rvt_thor_take_receive(card, qp)) {
		rvt_fail(EINVAL, "QP %#x of the bnxt model has no receive posted", qpn);
		return false;
	}
	rvt_thor_finish_receive(card, qp, NULL, status);
	if (status)
		stop(card, qp);
	return true;
}

bool rvt_thor_terminate(struct rvt_model *model, uint32_t qpn, int delivered)
{
	struct thor *card = model->priv;
	struct qp *qp = injection_target(card, qpn, RTE_MAX(delivered, 0));

	if (!qp)
		return false;
	stop(card, qp);
	write_terminal(card, qp, qp->send_cq, delivered != RVT_THOR_NO_INDEX);
	if (qp->receive_cq != qp->send_cq)
		write_terminal(card, qp, qp->receive_cq, false);
	return true;
}

bool rvt_thor_report_qp_error(struct rvt_model *model, uint32_t qpn)
{
	struct qp *qp = injection_target(model->priv, qpn, 0);

	if (!qp)
		return false;
	rvt_thor_report_sends(model->priv, qp);
	stop(model->priv, qp);
	rvt_thor_send_qp_error(model->priv, qp, 0);
	return true;
}
