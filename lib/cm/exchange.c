/* SPDX-License-Identifier: BSD-3-Clause */
/* Sending an ID's messages, resending them, and ending its exchange. */
#include "cm.h"

/* Doubled at each resend, up to the response time-out. Peers know duplicates, so haste is safe. */
#define FIRST_INTERVAL (16 * RVT_CM_MS)

/* Each connection is probed once a second, or more rarely to keep to 100 probes a second in all. */
#define PROBE_INTERVAL (1000 * RVT_CM_MS)
#define PROBE_SPACING (10 * RVT_CM_MS)

/* How long an address outside every subnet has to show that it is on the link. */
#define HOST_TIMEOUT (1000 * RVT_CM_MS)

void rvt_cm_begin_transaction(struct rvt_cm_id *id, enum rvt_cm_attribute attribute)
{
	id->transaction = (uint64_t)attribute << 32 | id->local_id;
}

struct rvt_cm_message rvt_cm_message_for(const struct rvt_cm_id *id,
					 enum rvt_cm_attribute attribute)
{
	return (struct rvt_cm_message){
		.attribute = attribute,
		.transaction = id->transaction,
		.sender_id = id->local_id,
		.receiver_id = id->remote_id,
		.service_id = rvt_cm_service_id(
			id->rdma.ps, rvt_port_of(id->passive ? &id->rdma.route.addr.src_addr
							     : &id->rdma.route.addr.dst_addr)),
		.guid = be64toh(id->port->device.node_guid),
	};
}

void rvt_cm_set_unheard(struct rvt_cm_id *id, bool unheard)
{
	struct rvt_cm *cm = id->cm;

	if (id->unheard)
		TAILQ_REMOVE(&cm->unheard, id, unheard_link);
	if (unheard)
		TAILQ_INSERT_TAIL(&cm->unheard, id, unheard_link);
	cm->unheard_count += unheard - id->unheard;
	id->unheard = unheard;
}

void rvt_cm_resend(struct rvt_cm_id *id)
{
	if (rvt_cm_port_send(id->port, &id->peer, &id->sent) && !id->terms.peer_is_rvt)
		rvt_cm_set_unheard(id, false);
}

void rvt_cm_send(struct rvt_cm_id *id, const struct rvt_cm_message *message)
{
	rvt_cm_encode(message, &id->sent);
	rvt_cm_resend(id);
}

void rvt_cm_send_and_await(struct rvt_cm_id *id, const struct rvt_cm_message *message,
			   enum rvt_cm_state state)
{
	rvt_cm_enter(id, state);
	id->started = id->cm->clock();
	id->give_up = id->started + RVT_CM_PATIENCE;
	id->extended = false;
	id->interval = FIRST_INTERVAL;
	rvt_cm_start_timer(id, id->interval);
	rvt_cm_send(id, message);
}

/* Every manager answers a DREQ for a connection that it does not have, and so does rvtd. */
void rvt_cm_ask_for_host(struct rvt_cm_id *id)
{
	struct rvt_cm_message dreq;

	rvt_cm_choose_local_id(id);
	rvt_cm_begin_transaction(id, RVT_CM_DREQ);
	dreq = rvt_cm_message_for(id, RVT_CM_DREQ);
	rvt_cm_send_and_await(id, &dreq, RVT_CM_RESOLVING);
	id->give_up = id->started + HOST_TIMEOUT;
}

void rvt_cm_answer(const struct rvt_cm_arrival *arrival, struct rvt_cm_message *answer)
{
	struct rvt_mad mad;

	answer->transaction = arrival->message.transaction;
	answer->sender_id = answer->sender_id ?: arrival->message.receiver_id;
	answer->receiver_id = arrival->message.sender_id;
	answer->service_id = arrival->message.service_id;
	rvt_cm_encode(answer, &mad);
	rvt_cm_port_send(arrival->port, &arrival->from, &mad);
}

static void schedule_probe(struct rvt_cm_id *id)
{
	rvt_cm_start_timer(id, MAX(PROBE_INTERVAL, id->cm->id_count * PROBE_SPACING));
}

/*
 * No kernel disconnects for a process that is killed. So rvt sends its like an MRA now and then: a
 * live ID ignores it, and whoever gets it in place of a dead one rejects it. Silence means nothing,
 * which leaves a stopped process its connections.
 */
static void probe(struct rvt_cm_id *id)
{
	struct rvt_cm_message mra = rvt_cm_message_for(id, RVT_CM_MRA);

	mra.subject = RVT_CM_ABOUT_OTHER;
	rvt_cm_send(id, &mra);
	schedule_probe(id);
}

void rvt_cm_enter(struct rvt_cm_id *id, enum rvt_cm_state state)
{
	id->state = state;
	id->was_connected |= state == RVT_CM_ESTABLISHED;
	rvt_cm_set_unheard(id, state == RVT_CM_DREQ_SENT);
	if (state == RVT_CM_ESTABLISHED)
		rvt_cm_index(id, RVT_CM_BY_REMOTE_QPN, id->terms.remote_qpn, &id->peer.grh.dgid);
	else
		rvt_cm_unindex(id, RVT_CM_BY_REMOTE_QPN);
	if (state == RVT_CM_CLOSED)
		rvt_cm_unindex(id, RVT_CM_BY_REMOTE_ID);
	rvt_cm_stop_timer(id);
	if (state == RVT_CM_TIME_WAIT)
		rvt_cm_start_timer(id, RVT_CM_TIME_WAIT_NS);
	else if (state == RVT_CM_ESTABLISHED && id->terms.peer_is_rvt)
		schedule_probe(id);
}

void rvt_cm_send_rejection(struct rvt_cm_id *id, enum rvt_cm_reject_reason reason, const void *data,
			   uint8_t length)
{
	bool datagram = rvt_cm_is_datagram(id);
	struct rvt_cm_message rej = rvt_cm_message_for(id, datagram ? RVT_CM_SIDR_REP : RVT_CM_REJ);

	rej.reason = datagram ? RVT_CM_SIDR_REJECTED : reason;
	rej.subject = id->state == RVT_CM_REQ_RECEIVED	 ? RVT_CM_ABOUT_REQ
		      : id->state == RVT_CM_REP_RECEIVED ? RVT_CM_ABOUT_REP
							 : RVT_CM_ABOUT_OTHER;
	/* The peer's ID may not be known yet. It then finds the connection by our GUID and ID. */
	if (reason == RVT_CM_REJECT_TIMEOUT) {
		rej.info = rej.guid;
		rej.info_length = sizeof(rej.guid);
	}
	if (length)
		memcpy(rej.data, data, length);
	rvt_cm_send(id, &rej);
	rvt_cm_enter(id, RVT_CM_TIME_WAIT);
}

static void give_up_request(struct rvt_cm_id *id)
{
	if (rvt_cm_is_datagram(id))
		rvt_cm_enter(id, RVT_CM_CLOSED);
	else
		rvt_cm_send_rejection(id, RVT_CM_REJECT_TIMEOUT, NULL, 0);
}

void rvt_cm_hang_up(struct rvt_cm_id *id)
{
	struct rvt_cm_message message;

	switch (id->state) {
	case RVT_CM_RESOLVING:
		rvt_cm_enter(id, RVT_CM_BOUND);
		break;
	case RVT_CM_REQ_SENT:
		give_up_request(id);
		break;
	case RVT_CM_REQ_RECEIVED:
	case RVT_CM_REP_RECEIVED:
		rvt_cm_send_rejection(id, RVT_CM_REJECT_CONSUMER, NULL, 0);
		break;
	case RVT_CM_REP_SENT: /* the peer may be connected already, with its RTU on the way */
	case RVT_CM_ESTABLISHED:
		rvt_cm_begin_transaction(id, RVT_CM_DREQ);
		message = rvt_cm_message_for(id, RVT_CM_DREQ);
		message.qpn = id->terms.remote_qpn;
		rvt_cm_send_and_await(id, &message, RVT_CM_DREQ_SENT);
		break;
	case RVT_CM_DREQ_RECEIVED:
		message = rvt_cm_message_for(id, RVT_CM_DREP);
		rvt_cm_send(id, &message);
		rvt_cm_enter(id, RVT_CM_TIME_WAIT);
		break;
	default:
		break;
	}
}

static void time_out(struct rvt_cm_id *id)
{
	if (id->state == RVT_CM_RESOLVING) {
		rvt_log(RVT_LOG_WARNING,
			"cannot reach %s: it is in no subnet of the port's, and did not answer on "
			"the link. Give the port a gateway=",
			rvt_gid_format(&id->peer.grh.dgid).text);
		rvt_cm_enter(id, RVT_CM_BOUND);
		rvt_cm_raise(id, RDMA_CM_EVENT_ADDR_ERROR, -ENETUNREACH, NULL);
	} else if (id->state == RVT_CM_DREQ_SENT) {
		rvt_cm_enter(id, RVT_CM_TIME_WAIT);
		rvt_cm_raise(id, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT, NULL);
	} else {
		give_up_request(id);
		rvt_cm_raise(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL);
	}
}

void rvt_cm_expire(struct rvt_timer *timer)
{
	struct rvt_cm_id *id = container_of(timer, struct rvt_cm_id, timer);

	if (id->state == RVT_CM_TIME_WAIT) {
		rvt_cm_enter(id, RVT_CM_CLOSED);
		if (id->abandoned)
			rvt_cm_free_id(id);
		else if (id->was_connected)
			rvt_cm_raise(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
	} else if (id->state == RVT_CM_ESTABLISHED) {
		probe(id);
	} else if (id->deadline >= id->give_up) {
		time_out(id);
	} else {
		id->interval = MIN(2 * id->interval, RVT_CM_TIME(RVT_CM_RESPONSE_TIMEOUT));
		rvt_cm_start_timer(id, id->interval);
		rvt_cm_resend(id);
	}
}
