/* SPDX-License-Identifier: BSD-3-Clause */
/* The send queue: requests out, responses in, and go-back-N. */
#include "models/bnxt/roce.h"

#define WINDOW 128 /* packets in flight */
#define ACK_EVERY 32
#define ENDLESS_RNR 7
#define CONTROLLED_QKEY (1u << 31)

static const uint16_t ops[] = {
	[WQE_SEND] = OP_SEND,
	[WQE_SEND_IMMEDIATE] = OP_SEND | OP_IMMEDIATE,
	[WQE_SEND_INVALIDATE] = OP_SEND | OP_INVALIDATE,
	[WQE_WRITE] = OP_WRITE,
	[WQE_WRITE_IMMEDIATE] = OP_WRITE | OP_IMMEDIATE,
	[WQE_READ] = OP_READ,
	[WQE_COMPARE_SWAP] = OP_COMPARE_SWAP,
	[WQE_FETCH_ADD] = OP_FETCH_ADD,
};

static bool awaits_data(const struct wqe *wqe)
{
	return wqe->type == WQE_READ || is_atomic(wqe);
}

static void restart_timer(struct thor *card, struct qp *qp)
{
	bool waiting = qp->timeout && qp->requester.unacked_psn != qp->requester.sent_psn;

	if (!qp->requester.resting)
		rvt_thor_set_timer(card, qp, waiting ? 4096ull << qp->timeout : 0);
}

/* A request fails only once all before it are done. Until then it is tried again. */
static bool fail_in_turn(struct thor *card, struct qp *qp, enum send_status status)
{
	if (qp->requester.next != qp->requester.retired)
		return false;
	rvt_thor_fail_send(card, qp, status);
	return true;
}

static bool gather(struct thor *card, const struct qp *qp, const struct wqe *wqe, uint32_t offset,
		   struct packet *packet, uint8_t *buffer)
{
	packet->length = RTE_MIN(wqe->length - offset, qp->mtu);
	packet->payload = wqe->flags & INLINE ? wqe->bytes + WQE_HEADER : buffer;
	if (offset + packet->length == wqe->length) {
		packet->op |= OP_LAST;
		packet->immediate = get32(wqe->bytes, 4);
		packet->solicited = (wqe->flags & SOLICITED) && wqe->type != WQE_WRITE;
	} else {
		packet->op &= ~(OP_IMMEDIATE | OP_INVALIDATE);
	}
	return rvt_thor_wqe_io(card, qp, wqe, offset, buffer, packet->length, false);
}

static bool send_datagram(struct thor *card, struct qp *qp, const struct wqe *wqe)
{
	struct requester *requester = &qp->requester;
	const struct ah *ah = rvt_thor_find(card, AHS, get32(wqe->bytes, 20) & 0xfffff);
	uint32_t qkey = get32(wqe->bytes, 12);
	uint8_t buffer[MAX_MTU];
	struct packet packet = {
		.op = ops[wqe->type] | OP_FIRST | OP_DATAGRAM,
		.qpn = get32(wqe->bytes, 16) & PSN_MASK,
		.psn = requester->psn,
		.source_qpn = qp->number,
	};

	packet.qkey = packet.qpn == 1 ? QP1_QKEY : qkey & CONTROLLED_QKEY ? qp->qkey : qkey;
	if (!ah || ah->pd != qp->pd)
		return fail_in_turn(card, qp, SEND_LOCAL_OPERATION);
	if (wqe->length > qp->mtu)
		return fail_in_turn(card, qp, SEND_LOCAL_LENGTH);
	if (!gather(card, qp, wqe, 0, &packet, buffer))
		return fail_in_turn(card, qp, SEND_LOCAL_PROTECTION);
	rvt_thor_send_packet(card, qp, &ah->route, &packet);
	requester->unacked_psn = requester->sent_psn = requester->psn = psn_add(requester->psn, 1);
	requester->started = ++requester->next;
	rvt_thor_retire_send(card, qp, wqe);
	return true;
}

static void address_request(const struct wqe *wqe, uint32_t offset, struct packet *packet)
{
	if (is_atomic(wqe)) {
		packet->key = get32(wqe->bytes, 4);
		packet->address = get64(wqe->bytes, 8);
		packet->operand = get64(wqe->bytes, 16);
		packet->compare = wqe->type == WQE_COMPARE_SWAP ? get64(wqe->bytes, 24) : 0;
	} else {
		packet->address = get64(wqe->bytes, 16) + offset;
		packet->key = get32(wqe->bytes, 24);
		packet->total = wqe->length - offset;
	}
}

static bool send_request(struct thor *card, struct qp *qp, const struct wqe *wqe)
{
	struct requester *requester = &qp->requester;
	uint32_t index = (requester->psn - wqe->first_psn) & PSN_MASK, offset = index * qp->mtu;
	struct packet packet = {.op = ops[wqe->type], .qpn = qp->peer, .psn = requester->psn};
	uint8_t buffer[MAX_MTU];

	if (index >= packet_count(qp, wqe->length)) /* the PSN entry is wrong */
		return fail_in_turn(card, qp, SEND_LOCAL_OPERATION);
	if (psn_diff(requester->psn, requester->unacked_psn) >= WINDOW ||
	    (awaits_data(wqe) && requester->reads >= qp->max_reads))
		return false;
	packet.op |= awaits_data(wqe) ? OP_ONLY : index ? 0 : OP_FIRST;
	if (!awaits_data(wqe) && !gather(card, qp, wqe, offset, &packet, buffer))
		return fail_in_turn(card, qp, SEND_LOCAL_PROTECTION);
	address_request(wqe, offset, &packet);
	packet.wants_ack = (packet.op & OP_LAST) || !(packet.psn % ACK_EVERY);
	rvt_thor_send_packet(card, qp, &qp->route, &packet);

	requester->started = RTE_MAX(requester->started, requester->next + 1);
	requester->reads += awaits_data(wqe);
	requester->next += !!(packet.op & OP_LAST);
	requester->psn = awaits_data(wqe) ? wqe->end_psn : psn_add(requester->psn, 1);
	if (psn_diff(requester->psn, requester->sent_psn) > 0)
		requester->sent_psn = requester->psn;
	if (!qp->deadline)
		restart_timer(card, qp);
	return true;
}

static bool run_local(struct thor *card, struct qp *qp, const struct wqe *wqe)
{
	struct requester *requester = &qp->requester;

	if (requester->next == requester->started) { /* once, however often the queue goes back */
		if (!rvt_thor_run_local(card, qp, wqe))
			return fail_in_turn(card, qp, SEND_KEY_OPERATION);
		requester->started++;
		rvt_model_trace(card->model, "local request of type %u", wqe->type);
	}
	if (requester->next++ == requester->retired)
		rvt_thor_retire_send(card, qp, wqe);
	return true;
}

bool rvt_thor_requester_send(struct thor *card, struct qp *qp)
{
	struct requester *requester = &qp->requester;
	bool may_start = qp->state == QP_RTS && !card->options.hold;
	struct wqe wqe;

	if (qp->state == QP_ERROR || requester->resting ||
	    requester->next == (may_start ? qp->sq.produced : requester->started))
		return false;
	rvt_thor_check_sends(card, qp);
	rvt_thor_fetch_send(card, qp, requester->next, &wqe);
	if (wqe.status)
		return fail_in_turn(card, qp, wqe.status);
	if (((wqe.flags & FULL_FENCE) && requester->next != requester->retired) ||
	    ((wqe.flags & READ_FENCE) && requester->reads))
		return false;
	if (is_local(&wqe))
		return run_local(card, qp, &wqe);
	return qp->type == QP_RC ? send_request(card, qp, &wqe) : send_datagram(card, qp, &wqe);
}

static void go_back(struct thor *card, struct qp *qp)
{
	struct requester *requester = &qp->requester;

	requester->next = requester->retired;
	requester->psn = requester->unacked_psn;
	requester->reads = 0;
	requester->rewound = true;
	rvt_thor_wake(card, qp);
}

static void retry(struct thor *card, struct qp *qp)
{
	card->counts.retries++;
	if (qp->requester.retries++ >= qp->retry_limit) {
		rvt_thor_fail_send(card, qp, SEND_RETRIES_EXCEEDED);
		return;
	}
	go_back(card, qp);
	restart_timer(card, qp);
}

void rvt_thor_requester_expire(struct thor *card, struct qp *qp)
{
	if (qp->requester.resting) {
		qp->requester.resting = false;
		rvt_thor_wake(card, qp);
	} else if (qp->requester.retired != qp->requester.started) {
		retry(card, qp);
	}
}

static void make_progress(struct thor *card, struct qp *qp, uint32_t unacked_psn)
{
	struct requester *requester = &qp->requester;

	if (unacked_psn == requester->unacked_psn)
		return;
	requester->unacked_psn = unacked_psn;
	if (psn_diff(unacked_psn, requester->psn) > 0)
		requester->psn = unacked_psn;
	requester->retries = requester->rnr_retries = 0;
	requester->rewound = false;
	restart_timer(card, qp);
	rvt_thor_wake(card, qp);
}

static void retire(struct thor *card, struct qp *qp, const struct wqe *wqe)
{
	struct requester *requester = &qp->requester;

	if (requester->next == requester->retired)
		requester->next++;
	else
		requester->reads -= awaits_data(wqe);
	rvt_thor_retire_send(card, qp, wqe);
}

/* Takes every packet before @p psn as received, and stops at a request that awaits data. */
static void acknowledge(struct thor *card, struct qp *qp, uint32_t psn, struct wqe *oldest)
{
	while (qp->requester.retired != qp->requester.started) {
		rvt_thor_fetch_send(card, qp, qp->requester.retired, oldest);
		if (awaits_data(oldest))
			return;
		if (psn_diff(psn, oldest->end_psn) < 0) {
			make_progress(card, qp, psn);
			return;
		}
		make_progress(card, qp, oldest->end_psn);
		retire(card, qp, oldest);
	}
}

static void receive_data(struct thor *card, struct qp *qp, const struct packet *packet,
			 struct wqe *wqe)
{
	uint32_t offset = ((packet->psn - wqe->first_psn) & PSN_MASK) * qp->mtu;
	uint32_t next = psn_add(packet->psn, 1), length = RTE_MIN(wqe->length - offset, qp->mtu);
	bool atomic = packet->op & OP_ATOMIC_ACK, last = next == wqe->end_psn;
	const void *data = atomic ? (const void *)&packet->operand : packet->payload;

	if (atomic ? !is_atomic(wqe)
		   : wqe->type != WQE_READ || packet->length != length ||
			     last != !!(packet->op & OP_LAST)) {
		rvt_thor_fail_send(card, qp, SEND_BAD_RESPONSE);
	} else if (!rvt_thor_wqe_io(card, qp, wqe, offset, (void *)data, length, true)) {
		rvt_thor_fail_send(card, qp, SEND_LOCAL_PROTECTION);
	} else {
		make_progress(card, qp, next);
		if (last) {
			retire(card, qp, wqe);
			acknowledge(card, qp, next, wqe); /* local requests that waited behind it */
		}
	}
}

static uint64_t rnr_delay(unsigned int code)
{
	const uint64_t unit = 10000;

	/* 0 is the longest. From 2 on they run 2, 3, 4, 6, 8, 12 and so on. */
	if (code < 2)
		return code ? unit : unit << 16;
	return unit * (2 + code % 2) << (code / 2 - 1);
}

static void receive_nak(struct thor *card, struct qp *qp, uint8_t syndrome)
{
	struct requester *requester = &qp->requester;

	if (syndrome == NAK_SEQUENCE) {
		if (!requester->rewound)
			retry(card, qp);
	} else if (syndrome > NAK_SEQUENCE && syndrome <= NAK_OPERATION) {
		rvt_thor_fail_send(card, qp, SEND_REMOTE_INVALID + syndrome - NAK_INVALID);
	} else if ((syndrome & ~0x1f) != RNR_NAK) {
		rvt_thor_fail_send(card, qp, SEND_BAD_RESPONSE);
	} else if (requester->resting) {
		return;
	} else if (qp->rnr_limit != ENDLESS_RNR && requester->rnr_retries++ >= qp->rnr_limit) {
		rvt_thor_fail_send(card, qp, SEND_RNR_EXCEEDED);
	} else {
		go_back(card, qp);
		requester->retries = 0;
		requester->resting = true;
		rvt_thor_set_timer(card, qp, rnr_delay(syndrome & 0x1f));
	}
}

void rvt_thor_requester_receive(struct thor *card, struct qp *qp, const struct packet *packet)
{
	struct requester *requester = &qp->requester;
	bool is_ack = (packet->op & OP_ACK) && packet->syndrome <= ACK;
	uint32_t psn = psn_add(packet->psn, is_ack);
	struct wqe oldest;

	if (psn_diff(packet->psn, requester->unacked_psn) < 0 ||
	    psn_diff(packet->psn, requester->sent_psn) >= 0)
		return;
	acknowledge(card, qp, psn, &oldest);
	if (requester->retired == requester->started)
		return;
	if (psn != requester->unacked_psn) /* the data of a read or an atomic was lost */
		receive_nak(card, qp, NAK_SEQUENCE);
	else if (!(packet->op & OP_ACK))
		receive_data(card, qp, packet, &oldest);
	else if (!is_ack)
		receive_nak(card, qp, packet->syndrome);
}
