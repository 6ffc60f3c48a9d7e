/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests in, responses out. */
#include <linux/pci_regs.h>

#include "models/bnxt/roce.h"

#define GRH_SIZE 40

static void queue_ack(struct thor *card, struct qp *qp, uint8_t syndrome, uint32_t psn)
{
	qp->responder.ack_due = true;
	qp->responder.syndrome = syndrome;
	qp->responder.ack_psn = psn;
	rvt_thor_wake(card, qp);
}

/* Ends the QP. The news goes in the CQE of the receive in hand if @p status says so. */
static void reject(struct thor *card, struct qp *qp, uint32_t psn, uint8_t syndrome,
		   enum receive_status status)
{
	bool in_cqe = status && qp->responder.holds_wqe;

	queue_ack(card, qp, syndrome, psn);
	if (in_cqe)
		rvt_thor_finish_receive(card, qp, NULL, status);
	rvt_thor_fail_qp(card, qp);
	if (!in_cqe)
		rvt_thor_send_qp_error(card, qp,
				       syndrome == NAK_ACCESS ? REASON_REMOTE_KEY : REASON_OPCODE);
}

static enum receive_status scatter(struct thor *card, struct qp *qp, const uint8_t *data,
				   uint32_t length)
{
	struct responder *responder = &qp->responder;

	if (length > responder->wqe.length - responder->received)
		return RECEIVE_LOCAL_LENGTH;
	if (!rvt_thor_wqe_io(card, qp, &responder->wqe, responder->received, (void *)data, length,
			     true))
		return RECEIVE_LOCAL_PROTECTION;
	responder->received += length;
	return RECEIVE_OK;
}

void rvt_thor_receive_datagram(struct thor *card, struct qp *qp, const struct packet *packet)
{
	size_t ip_size = packet->ip[0] >> 4 == 4 ? 20 : GRH_SIZE;
	uint8_t grh[GRH_SIZE] = {0};
	enum receive_status status;

	if (packet->qkey != qp->qkey) {
		rvt_thor_drop(card, "its Q_Key is wrong");
		return;
	}
	if (!rvt_thor_take_receive(card, qp)) {
		rvt_thor_drop(card, "its QP has no receive posted");
		return;
	}
	memcpy(grh + GRH_SIZE - ip_size, packet->ip, ip_size);
	qp->responder.received = 0;
	status = scatter(card, qp, grh, sizeof(grh));
	if (!status)
		status = scatter(card, qp, packet->payload, packet->length);
	rvt_thor_finish_receive(card, qp, packet, status);
	if (status)
		rvt_thor_fail_qp(card, qp);
}

/* Each of these returns ACK, or the syndrome of a NAK. */
static uint8_t receive_send(struct thor *card, struct qp *qp, const struct packet *packet,
			    enum receive_status *status)
{
	if ((packet->op & OP_FIRST) && !rvt_thor_take_receive(card, qp))
		return RNR_NAK;
	*status = scatter(card, qp, packet->payload, packet->length);
	if (*status)
		return *status == RECEIVE_LOCAL_LENGTH ? NAK_INVALID : NAK_OPERATION;
	if ((packet->op & OP_INVALIDATE) &&
	    !rvt_thor_invalidate(card, qp, packet->immediate, true)) {
		*status = RECEIVE_KEY_OPERATION;
		return NAK_ACCESS;
	}
	return ACK;
}

static uint8_t receive_write(struct thor *card, struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	const struct key *key;
	uint32_t left;

	if (packet->op & OP_FIRST) {
		responder->address = packet->address;
		responder->key = packet->key;
		responder->total = packet->total;
	}
	left = responder->total - responder->received;
	if (packet->op & OP_LAST ? packet->length != left : packet->length >= left)
		return NAK_INVALID;
	key = rvt_thor_check_key(card, qp, responder->key, responder->address, responder->total,
				 REMOTE_WRITE);
	if (!(qp->rights & QP_REMOTE_WRITE) || (responder->total && !key))
		return NAK_ACCESS;
	if ((packet->op & OP_IMMEDIATE) && !rvt_thor_take_receive(card, qp))
		return RNR_NAK;
	if (packet->length && !rvt_thor_key_io(card, key, responder->address + responder->received,
					       (void *)packet->payload, packet->length, true))
		return NAK_OPERATION;
	responder->received += packet->length;
	return ACK;
}

static void queue_response(struct thor *card, struct qp *qp, const struct packet *request,
			   uint64_t result, bool repeated)
{
	struct responder *responder = &qp->responder;
	bool atomic = request->op & OP_ATOMIC;

	if (responder->end - responder->first == RESPONSES)
		return; /* only repeats can fill it, and the peer will ask again */
	responder->pending[responder->end++ % RESPONSES] = (struct response){
		.address = atomic ? result : request->address,
		.psn = request->psn,
		.msn = psn_add(responder->msn, !repeated),
		.key = request->key,
		.length = request->total,
		.atomic = atomic,
		.repeated = repeated,
	};
	rvt_thor_wake(card, qp);
}

static bool has_read_slot(const struct qp *qp)
{
	const struct responder *responder = &qp->responder;
	unsigned int used = 0;

	for (uint64_t i = responder->first; i < responder->end; i++)
		used += !responder->pending[i % RESPONSES].repeated;
	return used < qp->max_peer_reads;
}

static uint8_t receive_read(struct thor *card, struct qp *qp, const struct packet *packet)
{
	if (!has_read_slot(qp) || packet->total > 1u << 31)
		return NAK_INVALID;
	if (!(qp->rights & QP_REMOTE_READ) ||
	    (packet->total && !rvt_thor_check_key(card, qp, packet->key, packet->address,
						  packet->total, REMOTE_READ)))
		return NAK_ACCESS;
	queue_response(card, qp, packet, 0, false);
	return ACK;
}

static uint8_t receive_atomic(struct thor *card, struct qp *qp, const struct packet *packet)
{
	const struct key *key = rvt_thor_check_key(card, qp, packet->key, packet->address,
						   sizeof(uint64_t), REMOTE_ATOMIC);
	uint8_t control = card->model->config[RVT_MODEL_EXPRESS_CAP + PCI_EXP_DEVCTL2];
	struct responder *responder = &qp->responder;
	uint64_t iova, result = packet->compare;

	if (!has_read_slot(qp) || packet->address % 8 || !(control & PCI_EXP_DEVCTL2_ATOMIC_REQ))
		return NAK_INVALID;
	if (!(qp->rights & QP_REMOTE_ATOMIC) || !key)
		return NAK_ACCESS;
	if (!rvt_thor_locate(card, &key->pages, key_offset(key, packet->address), &iova) ||
	    iova % 8 ||
	    !rvt_model_dma_atomic(card->model, iova, packet->op & OP_FETCH_ADD, packet->operand,
				  &result))
		return NAK_OPERATION;
	responder->done[responder->atomics % RESPONSES].psn = packet->psn;
	responder->done[responder->atomics++ % RESPONSES].result = result;
	queue_response(card, qp, packet, result, false);
	return ACK;
}

static void receive_duplicate(struct thor *card, struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;

	if (!(packet->op & (OP_READ | OP_ATOMIC))) {
		if (!responder->ack_due)
			queue_ack(card, qp, ACK, psn_add(responder->psn, -1));
		return;
	}
	/* The peer has gone back, and will ask again for all that follows. */
	for (; responder->end != responder->first; responder->end--) {
		const struct response *newest =
			&responder->pending[(responder->end - 1) % RESPONSES];

		if (psn_diff(psn_add(newest->psn, packet_count(qp, newest->length)), packet->psn) <=
		    0)
			break;
	}
	if (packet->op & OP_READ) {
		if (qp->rights & QP_REMOTE_READ)
			queue_response(card, qp, packet, 0, true);
		return;
	}
	for (uint64_t age = 1; age <= RTE_MIN(responder->atomics, (uint64_t)RESPONSES); age++) {
		unsigned int i = (responder->atomics - age) % RESPONSES;

		if (responder->done[i].psn == packet->psn) {
			queue_response(card, qp, packet, responder->done[i].result, true);
			return;
		}
	}
}

static bool is_well_formed(const struct qp *qp, const struct packet *packet)
{
	unsigned int expected = packet->op & OP_FIRST ? 0 : packet->op & (OP_SEND | OP_WRITE);

	if (qp->responder.op != expected)
		return false;
	if (packet->op & (OP_READ | OP_ATOMIC))
		return !packet->length;
	return packet->op & OP_LAST ? packet->length <= qp->mtu : packet->length == qp->mtu;
}

static void accept_request(struct thor *card, struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	bool last = packet->op & OP_LAST;

	responder->psn =
		psn_add(packet->psn, packet->op & OP_READ ? packet_count(qp, packet->total) : 1);
	responder->msn = psn_add(responder->msn, last);
	responder->op = last ? 0 : packet->op & (OP_SEND | OP_WRITE);
	responder->out_of_sequence = false;
	if (last && responder->holds_wqe)
		rvt_thor_finish_receive(card, qp, packet, RECEIVE_OK);
	if (packet->op & (OP_READ | OP_ATOMIC))
		responder->ack_due = false; /* its response says as much */
	else if (packet->wants_ack || responder->ack_due)
		queue_ack(card, qp, ACK, packet->psn);
}

void rvt_thor_responder_receive(struct thor *card, struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	int32_t ahead = psn_diff(packet->psn, responder->psn);
	enum receive_status status = RECEIVE_OK;
	uint8_t syndrome;

	if (ahead) {
		if (ahead < 0)
			receive_duplicate(card, qp, packet);
		else if (!responder->out_of_sequence)
			queue_ack(card, qp, NAK_SEQUENCE, responder->psn);
		responder->out_of_sequence |= ahead > 0;
		return;
	}
	if (!is_well_formed(qp, packet)) {
		reject(card, qp, packet->psn, NAK_INVALID, RECEIVE_REMOTE_INVALID);
		return;
	}
	if (packet->op & OP_FIRST)
		responder->received = 0;
	if (packet->op & OP_SEND)
		syndrome = receive_send(card, qp, packet, &status);
	else if (packet->op & OP_WRITE)
		syndrome = receive_write(card, qp, packet);
	else
		syndrome = (packet->op & OP_READ ? receive_read : receive_atomic)(card, qp, packet);

	if (syndrome == ACK) {
		accept_request(card, qp, packet);
	} else if (syndrome == RNR_NAK) {
		responder->out_of_sequence = true;
		queue_ack(card, qp, RNR_NAK | qp->rnr_timer, packet->psn);
	} else {
		reject(card, qp, packet->psn, syndrome, status);
	}
}

/* The key is checked for every packet: it may have gone since the request came. */
static bool read_next(struct thor *card, const struct qp *qp, struct response *response,
		      struct packet *packet, uint8_t *buffer)
{
	const struct key *key = rvt_thor_check_key(card, qp, response->key, response->address,
						   response->length, REMOTE_READ);

	packet->payload = buffer;
	packet->length = RTE_MIN(response->length, qp->mtu);
	packet->op = OP_READ_RESPONSE | (response->begun ? 0 : OP_FIRST) |
		     (packet->length == response->length ? OP_LAST : 0);
	if (packet->length &&
	    !(key && rvt_thor_key_io(card, key, response->address, buffer, packet->length, false)))
		return false;
	response->begun = true;
	response->address += packet->length;
	response->length -= packet->length;
	response->psn = psn_add(response->psn, 1);
	return true;
}

static void send_response(struct thor *card, struct qp *qp)
{
	struct responder *responder = &qp->responder;
	struct response *response = &responder->pending[responder->first % RESPONSES];
	uint8_t buffer[MAX_MTU];
	struct packet packet = {
		.op = OP_ATOMIC_ACK | OP_ONLY,
		.qpn = qp->peer,
		.psn = response->psn,
		.syndrome = ACK,
		.msn = response->msn,
		.operand = response->address,
	};

	if (response->atomic || read_next(card, qp, response, &packet, buffer)) {
		rvt_thor_send_packet(card, qp, &qp->route, &packet);
		responder->first += !!(packet.op & OP_LAST);
	} else if (response->repeated) {
		responder->first++; /* perhaps the first answer did arrive, and the key has gone */
	} else {
		responder->first = responder->end;
		reject(card, qp, packet.psn, NAK_ACCESS, RECEIVE_OK);
	}
}

bool rvt_thor_responder_send(struct thor *card, struct qp *qp)
{
	struct responder *responder = &qp->responder;

	if (responder->first != responder->end) {
		send_response(card, qp);
		return true;
	}
	if (!responder->ack_due)
		return false;
	responder->ack_due = false;
	rvt_thor_send_packet(card, qp, &qp->route,
			     &(struct packet){
				     .op = OP_ACK | OP_ONLY,
				     .qpn = qp->peer,
				     .psn = responder->ack_psn,
				     .syndrome = responder->syndrome,
				     .msn = responder->msn,
			     });
	return true;
}
