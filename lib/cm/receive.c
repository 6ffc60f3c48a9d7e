/* SPDX-License-Identifier: BSD-3-Clause */
/* What each message does to the ID that it names, in each state. */
#include "cm.h"

#define IN(state) (1u << RVT_CM_##state)

typedef void (*message_handler)(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival);

static void extend_patience(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	if (!id->extended)
		id->give_up += RVT_CM_TIME(arrival->message.service_timeout);
	id->extended = true;
}

/* Asks again, under a new ID so that duplicates of the refusal miss. */
static bool retry_with_smaller_mtu(struct rvt_cm_id *id, const struct rvt_cm_message *rej)
{
	unsigned int hint = rej->info_length ? rej->info >> 60 : 0;
	struct rvt_cm_message req;

	if (id->path.mtu == IBV_MTU_256 || !rvt_cm_decode(&id->sent, &req))
		return false;
	id->path.mtu = hint && hint < id->path.mtu ? hint : id->path.mtu - 1u;
	rvt_cm_choose_local_id(id);
	rvt_cm_begin_transaction(id, RVT_CM_REQ);
	req.sender_id = id->local_id;
	req.transaction = id->transaction;
	req.mtu = id->path.mtu;
	rvt_cm_send_and_await(id, &req, RVT_CM_REQ_SENT);
	return true;
}

static bool listener_may_yet_come(const struct rvt_cm_id *id)
{
	/* Judged by the last resend, which the answer is to, and not by how late we read it. */
	return id->deadline - id->interval < id->started + RVT_CM_GRACE;
}

static void finish_disconnection(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	(void)arrival;
	rvt_cm_enter(id, RVT_CM_TIME_WAIT);
	rvt_cm_raise(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

static void take_rejection(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	const struct rvt_cm_message *rej = &arrival->message;

	if (id->state == RVT_CM_REQ_SENT) {
		if (rej->reason == RVT_CM_REJECT_NO_LISTENER && listener_may_yet_come(id))
			return;
		if (rej->reason == RVT_CM_REJECT_MTU && retry_with_smaller_mtu(id, rej))
			return;
	} else if (rej->subject == RVT_CM_ABOUT_REQ && !id->passive) {
		return; /* of an early try; a later one was accepted */
	} else if (id->state == RVT_CM_ESTABLISHED && rej->reason == RVT_CM_REJECT_UNKNOWN_ID) {
		finish_disconnection(id, arrival);
		return;
	}
	rvt_cm_enter(id, RVT_CM_TIME_WAIT);
	rvt_cm_raise(id, RDMA_CM_EVENT_REJECTED, rej->reason, rej);
}

static void take_reply(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	id->remote_id = arrival->message.sender_id;
	rvt_cm_learn_terms(id, &arrival->message);
	rvt_cm_enter(id, RVT_CM_REP_RECEIVED);
	rvt_cm_raise(id, RDMA_CM_EVENT_CONNECT_RESPONSE, 0, &arrival->message);
}

static void confirm_again(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	if (!id->passive)
		rvt_cm_answer(arrival, &(struct rvt_cm_message){.attribute = RVT_CM_RTU});
}

static void take_confirmation(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	(void)arrival;
	rvt_cm_enter(id, RVT_CM_ESTABLISHED);
	rvt_cm_raise(id, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
}

/* The DREP follows when the program disconnects too, since it says that the QP has stopped. */
static void take_disconnection(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	bool crossed = id->state == RVT_CM_DREQ_SENT;

	if (arrival->message.qpn != id->terms.local_qpn)
		return;
	if (id->state == RVT_CM_REP_SENT)
		take_confirmation(id, arrival); /* the RTU was lost */
	id->transaction = arrival->message.transaction;
	rvt_cm_enter(id, RVT_CM_DREQ_RECEIVED);
	if (crossed)
		rvt_cm_hang_up(id);
	rvt_cm_raise(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

/* An rvt peer that is exiting repeats its DREQ, and need not wait for this program's DREP. */
static void acknowledge_disconnection(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	if (id->terms.peer_is_rvt)
		rvt_cm_answer(arrival, &(struct rvt_cm_message){.attribute = RVT_CM_MRA,
								.subject = RVT_CM_ABOUT_OTHER});
}

static void take_acknowledgement(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	if (arrival->message.transaction == id->transaction) /* and not a probe */
		rvt_cm_set_unheard(id, false);
}

/* The peer accepted and hung up before we had confirmed, or even heard of it. */
static void take_early_disconnection(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	if (arrival->message.qpn != id->terms.local_qpn)
		return;
	rvt_cm_answer(arrival, &(struct rvt_cm_message){.attribute = RVT_CM_DREP});
	rvt_cm_enter(id, RVT_CM_TIME_WAIT);
	rvt_cm_raise(id, RDMA_CM_EVENT_REJECTED, RVT_CM_REJECT_CONSUMER, NULL);
}

static void take_resolution(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	const struct rvt_cm_message *rep = &arrival->message;

	if (rep->reason == RVT_CM_SIDR_NO_LISTENER && listener_may_yet_come(id))
		return;
	rvt_cm_enter(id, RVT_CM_CLOSED);
	rvt_cm_raise(id, rep->reason ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_ESTABLISHED,
		     rep->reason, rep);
}

static void take_hosts_answer(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	(void)arrival;
	rvt_cm_enter(id, RVT_CM_ADDRESS_RESOLVED);
	rvt_cm_raise(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0, NULL);
}

/* A message that matches no row is a duplicate or a stray, and is dropped. */
static const struct {
	enum rvt_cm_attribute attribute;
	unsigned int states;
	message_handler handle;
} rules[] = {
	{RVT_CM_MRA, IN(REQ_SENT) | IN(REP_SENT), extend_patience},
	{RVT_CM_REJ,
	 IN(REQ_SENT) | IN(REQ_RECEIVED) | IN(REP_SENT) | IN(REP_RECEIVED) | IN(ESTABLISHED),
	 take_rejection},
	{RVT_CM_REJ, IN(DREQ_SENT), finish_disconnection},
	{RVT_CM_REP, IN(REQ_SENT), take_reply},
	{RVT_CM_REP, IN(REP_RECEIVED), rvt_cm_ask_for_time},
	{RVT_CM_REP, IN(ESTABLISHED) | IN(DREQ_SENT), confirm_again},
	{RVT_CM_RTU, IN(REP_SENT), take_confirmation},
	{RVT_CM_DREQ, IN(REQ_SENT) | IN(REP_RECEIVED), take_early_disconnection},
	{RVT_CM_DREQ, IN(REP_SENT) | IN(ESTABLISHED) | IN(DREQ_SENT), take_disconnection},
	{RVT_CM_DREQ, IN(DREQ_RECEIVED), acknowledge_disconnection},
	{RVT_CM_MRA, IN(DREQ_SENT), take_acknowledgement},
	{RVT_CM_DREP, IN(DREQ_SENT), finish_disconnection},
	{RVT_CM_DREP, IN(RESOLVING), take_hosts_answer},
	{RVT_CM_SIDR_REP, IN(REQ_SENT), take_resolution},
};

/* The live ID that a message names, if the message comes from that ID's peer. */
static struct rvt_cm_id *find_receiver(struct rvt_cm *cm, const struct rvt_cm_arrival *arrival)
{
	const struct rvt_cm_message *message = &arrival->message;
	struct rvt_cm_id *id = message->attribute == RVT_CM_REJ && !message->receiver_id
				       ? rvt_cm_find_sender(cm, arrival)
				       : rvt_cm_find_local_id(cm, message->receiver_id);

	if (!id || id->state >= RVT_CM_TIME_WAIT || !rvt_cm_comes_from_peer(id, arrival) ||
	    (id->state != RVT_CM_RESOLVING &&
	     rvt_cm_is_datagram(id) != (message->attribute == RVT_CM_SIDR_REP)))
		return NULL;
	return id->state == RVT_CM_REQ_SENT || id->remote_id == message->sender_id ? id : NULL;
}

/* Spares the sender its time-out, when the connection that it speaks of is gone. */
static void answer_stray(struct rvt_cm *cm, const struct rvt_cm_arrival *arrival)
{
	const struct rvt_cm_message *stray = &arrival->message;
	struct rvt_cm_id *id = rvt_cm_find_local_id(cm, stray->receiver_id);
	struct rvt_cm_message rej = {.attribute = RVT_CM_REJ, .reason = RVT_CM_REJECT_UNKNOWN_ID};

	if (stray->attribute == RVT_CM_DREQ) {
		rvt_cm_answer(arrival, &(struct rvt_cm_message){.attribute = RVT_CM_DREP});
	} else if (stray->attribute == RVT_CM_REP && !(id && id->was_connected)) {
		rej.subject = RVT_CM_ABOUT_REP;
		rvt_cm_answer(arrival, &rej);
	} else if (stray->attribute == RVT_CM_MRA && stray->subject == RVT_CM_ABOUT_OTHER) {
		rej.subject = RVT_CM_ABOUT_OTHER;
		rvt_cm_answer(arrival, &rej);
	}
}

void rvt_cm_receive(struct rvt_cm *cm, const struct rvt_cm_arrival *arrival)
{
	enum rvt_cm_attribute attribute = arrival->message.attribute;
	struct rvt_cm_id *id;

	if (attribute == RVT_CM_REQ || attribute == RVT_CM_SIDR_REQ) {
		rvt_cm_receive_request(cm, arrival);
		return;
	}
	id = find_receiver(cm, arrival);
	if (!id) {
		answer_stray(cm, arrival);
		return;
	}
	for (size_t i = 0; i < sizeof(rules) / sizeof(rules[0]); i++) {
		if (rules[i].attribute == attribute && rules[i].states & 1u << id->state) {
			rules[i].handle(id, arrival);
			return;
		}
	}
}
