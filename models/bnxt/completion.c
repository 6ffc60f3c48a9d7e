/* SPDX-License-Identifier: BSD-3-Clause */
/* CQEs, and the ways in which a QP ends. */
#include "models/bnxt/roce.h"

#define PHASE_OFFSET 24
#define NO_INDEX 0xffff
#define TAG_MASK 0xfffff
#define TERMINAL_RETRY_NS 1000000
#define OVERRUN_UNNAMED 2 /* a value of the option */

enum cqe_type {
	CQE_SEND,
	CQE_RC,
	CQE_UD,
	CQE_TERMINAL = 14,
	CQE_CUTOFF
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
	rvt_thor_notify(card, cq->nq, CQ_NOTIFICATION | next_toggle(card, &cq->toggle) << 6,
			cq->handle);
}

static void overrun(struct thor *card, struct cq *cq, enum cqe_type type)
{
	uint8_t unnamed[16] = {0x3a, [9] = 5};
	uint8_t named[16] = {0x38, [2] = type == CQE_SEND ? 2 : 5, [9] = 0xc1};

	put32(named, CREQ_ID, cq->object.id);
	cq->overrun = true;
	if (!card->options.overrun)
		rvt_thor_refuse(card, "CQ %#x overflows its %u entries", cq->object.id,
				cq->queue.size);
	rvt_thor_post(card, card->fn.rcfw.creq,
		      card->options.overrun == OVERRUN_UNNAMED ? unnamed : named);
}

/* The caller may be in the middle of a packet, so the QP fails on its next turn. */
static void lose_cqe(struct thor *card, struct qp *qp, enum cqe_type type)
{
	if (card->options.overrun == OVERRUN_UNNAMED || qp->state == QP_ERROR)
		return;
	qp->lost_cqe = type == CQE_SEND ? REASON_SEND_CQ : REASON_RECEIVE_CQ;
	rvt_thor_wake(card, qp);
}

static void write_cqe(struct thor *card, struct qp *qp, struct cq *cq, uint8_t *cqe,
		      enum cqe_type type, uint8_t status, bool solicited)
{
	if (!cq->overrun && !has_room(&cq->queue, 1))
		overrun(card, cq, type);
	if (cq->overrun) {
		lose_cqe(card, qp, type);
		return;
	}
	cqe[PHASE_OFFSET] = type << 1;
	cqe[PHASE_OFFSET + 1] = status;
	rvt_thor_produce(card, &cq->queue, cqe, PHASE_OFFSET);
	card->counts.cqes++;
	if (solicited || status)
		cq->solicited = cq->queue.produced;
	rvt_thor_signal_cq(card, cq);
}

bool rvt_thor_cut_off(struct thor *card, struct cq *cq, const struct queue *next)
{
	uint8_t cqe[CQE_SIZE] = {0};

	if (cq->overrun || !has_room(&cq->queue, 1))
		return false;
	cqe[PHASE_OFFSET] = CQE_CUTOFF << 1 | next_toggle(card, &cq->resize_toggle) << 5;
	rvt_thor_produce(card, &cq->queue, cqe, PHASE_OFFSET);
	cq->old = cq->queue;
	cq->queue = *next;
	cq->solicited = 0;
	return true;
}

/* The index runs free where drivers can reduce it. */
void rvt_thor_write_send_cqe(struct thor *card, struct qp *qp, uint64_t end, uint8_t status)
{
	uint8_t cqe[CQE_SIZE] = {0};

	put64(cqe, 0, qp->handle);
	put16(cqe, 8, rte_is_power_of_2(qp->sq.size) ? end : end % qp->sq.size);
	if (card->options.mark && qp->type == QP_RC && !qp->sq.consumed)
		rvt_thor_mark_psn_entry(card, qp);
	qp->sq.consumed = qp->requester.report = end;
	write_cqe(card, qp, qp->send_cq, cqe, CQE_SEND, status, false);
}

void rvt_thor_report_sends(struct thor *card, struct qp *qp)
{
	if (qp->requester.report > qp->sq.consumed && qp->state != QP_ERROR)
		rvt_thor_write_send_cqe(card, qp, qp->requester.report, SEND_OK);
}

void rvt_thor_count_retired(struct thor *card, struct qp *qp)
{
	if (qp->type == QP_RC && counts_down(&card->options.freeze_after))
		card->options.firmware = RVT_THOR_FROZEN;
	qp->requester.retired++;
}

void rvt_thor_retire_send(struct thor *card, struct qp *qp, const struct wqe *wqe)
{
	rvt_thor_count_retired(card, qp);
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
	rvt_thor_write_send_cqe(card, qp, ++qp->requester.retired, status);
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
	write_cqe(card, qp, qp->receive_cq, cqe, qp->type == QP_RC ? CQE_RC : CQE_UD, status,
		  last && last->solicited);
}

static uint16_t receive_index(const struct qp *qp)
{
	return qp->srq ? NO_INDEX : qp->rq.consumed % qp->rq.size;
}

void rvt_thor_write_terminal(struct thor *card, struct qp *qp, struct cq *cq, bool has_index)
{
	uint8_t cqe[CQE_SIZE] = {0};

	put64(cqe, 0, qp->handle);
	put16(cqe, 8, has_index ? qp->requester.retired % qp->sq.size : NO_INDEX);
	put16(cqe, 10, receive_index(qp));
	if (has_index)
		qp->sq.consumed = qp->requester.report = qp->requester.retired;
	write_cqe(card, qp, cq, cqe, CQE_TERMINAL, 0, true);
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
		rvt_thor_write_terminal(card, qp, cq, sends);
	}
}

void rvt_thor_stop_qp(struct thor *card, struct qp *qp)
{
	qp->state = QP_ERROR;
	if (!qp->terminals)
		rvt_thor_set_timer(card, qp, 0);
	/* What precedes a fatal NAK is still sent, so that the peer blames the right request. */
	if (!qp->responder.ack_due || qp->responder.syndrome <= NAK_SEQUENCE)
		qp->responder.first = qp->responder.end;
}

void rvt_thor_fail_qp(struct thor *card, struct qp *qp)
{
	if (qp->state == QP_ERROR)
		return;
	rvt_thor_stop_qp(card, qp);
	if (qp->responder.holds_wqe)
		rvt_thor_finish_receive(card, qp, NULL, RVT_THOR_HARDWARE_FLUSH);
	qp->terminals = qp->send_cq == qp->receive_cq ? 1 : 2;
	rvt_thor_send_terminals(card, qp);
}

void rvt_thor_send_qp_error(struct thor *card, const struct qp *qp, uint16_t reason)
{
	uint8_t event[16] = {0x38, [3] = reason >> 8, [9] = 0xc0, [10] = QP_ERROR, [11] = reason};

	put32(event, CREQ_ID, qp->number);
	put16(event, 12, qp->requester.retired % qp->sq.size);
	put16(event, 14, receive_index(qp));
	rvt_thor_post(card, card->fn.rcfw.creq, event);
}
