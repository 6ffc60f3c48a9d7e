/* SPDX-License-Identifier: BSD-3-Clause */
/* An incoming REQ or SIDR_REQ: a duplicate, a new ID for a listener, or a refusal. */
#include "service.h"
#include "util/random.h"

#define MAX_EARLY_REQUESTS 256

/* How long we ask a peer to wait for the program to accept: 69 s. */
#define SERVICE_TIMEOUT 24

struct rvt_cm_id *rvt_cm_find_sender(struct rvt_cm *cm, const struct rvt_cm_arrival *arrival)
{
	const struct rvt_cm_message *message = &arrival->message;
	struct rvt_cm_id *id;

	RVT_CM_FOREACH(id, cm, RVT_CM_BY_REMOTE_ID, message->sender_id,
		       .gid = &arrival->from.grh.dgid)
		if (id->remote_id == message->sender_id && rvt_cm_comes_from_peer(id, arrival) &&
		    rvt_cm_is_datagram(id) == (message->attribute == RVT_CM_SIDR_REQ))
			break;
	return id;
}

static struct rvt_cm_id *find_same_peer_qp(const struct rvt_cm_id *fresh)
{
	const union ibv_gid *peer = &fresh->peer.grh.dgid;
	struct rvt_cm_id *id;

	RVT_CM_FOREACH(id, fresh->cm, RVT_CM_BY_REMOTE_QPN, fresh->terms.remote_qpn, .gid = peer)
		if (id->port == fresh->port && id->terms.remote_qpn == fresh->terms.remote_qpn &&
		    rvt_gid_equal(&id->peer.grh.dgid, peer))
			break;
	return id;
}

/* A QP has one peer. If it calls anew, its old connection died with a process or a host. */
static void end_stale_connections(const struct rvt_cm_id *fresh)
{
	for (struct rvt_cm_id *id; (id = find_same_peer_qp(fresh));) {
		rvt_cm_enter(id, RVT_CM_TIME_WAIT);
		rvt_cm_raise(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
	}
}

void rvt_cm_learn_terms(struct rvt_cm_id *id, const struct rvt_cm_message *message)
{
	const struct ibv_device_attr *device = &id->port->device;
	struct rvt_cm_terms *terms = &id->terms;

	terms->remote_qpn = message->qpn;
	terms->send_psn = message->psn; /* each end names the PSN that it expects */
	terms->responder_resources = MIN((int)message->initiator_depth, device->max_qp_rd_atom);
	terms->initiator_depth =
		MIN((int)message->responder_resources, device->max_qp_init_rd_atom);
	terms->rnr_retry_count = message->rnr_retry_count;
	terms->peer_is_rvt = rvt_cm_is_marked(message);
	terms->peer_negotiates = terms->peer_is_rvt && !(message->vendor_id & RVT_CM_MARK_PLAIN_QP);
	end_stale_connections(id);
}

void rvt_cm_ask_for_time(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival)
{
	struct rvt_cm_message mra = {
		.attribute = RVT_CM_MRA,
		.sender_id = id->local_id,
		.subject = id->passive ? RVT_CM_ABOUT_REQ : RVT_CM_ABOUT_REP,
		.service_timeout = SERVICE_TIMEOUT,
	};

	rvt_cm_answer(arrival, &mra);
}

static void refuse(const struct rvt_cm_arrival *request, enum rvt_cm_reject_reason reason)
{
	struct rvt_cm_message answer = {.attribute = RVT_CM_REJ, .reason = reason};

	if (request->message.attribute == RVT_CM_SIDR_REQ) {
		answer.attribute = RVT_CM_SIDR_REP;
		answer.reason = RVT_CM_SIDR_NO_LISTENER;
	}
	rvt_cm_answer(request, &answer);
}

static void refuse_mtu(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	uint64_t mtu = rvt_cm_port_mtu(request->port);
	struct rvt_cm_message rej = {.attribute = RVT_CM_REJ,
				     .reason = RVT_CM_REJECT_MTU,
				     .info = mtu << 60,
				     .info_length = 1};

	if (!rvt_cm_is_marked(&request->message) && !cm->warned_of_mtu) {
		rvt_log(RVT_LOG_WARNING,
			"%s rejected a client that wants a path MTU of %u, above its own %u. Raise "
			"mtu=, or lower the MTU of the client's interface",
			request->port->context->device->name, 128u << request->message.mtu,
			128u << mtu);
		cm->warned_of_mtu = true;
	}
	rvt_cm_answer(request, &rej);
}

static void answer_duplicate(struct rvt_cm_id *id, const struct rvt_cm_arrival *request)
{
	unsigned int last = be16toh(id->sent.header.attribute);

	if (last == RVT_CM_REJ || last == RVT_CM_SIDR_REP || id->state == RVT_CM_REP_SENT)
		rvt_cm_resend(id);
	else if (id->state == RVT_CM_REQ_RECEIVED && !rvt_cm_is_datagram(id))
		rvt_cm_ask_for_time(id, request);
	else if (id->state == RVT_CM_TIME_WAIT)
		refuse(request, RVT_CM_REJECT_STALE);
}

static void take_connection_terms(struct rvt_cm_id *id, const struct rvt_cm_id *listener,
				  const struct rvt_cm_message *req)
{
	id->rdma.qp_type = req->transport == RVT_CM_TRANSPORT_UC ? IBV_QPT_UC : IBV_QPT_RC;
	id->peer.grh.flow_label = req->flow_label;
	id->peer.grh.traffic_class = listener->traffic_class ?: req->traffic_class;
	id->terms.recv_psn = rvt_entropy() >> 8;
	id->terms.retry_count = req->retry_count;
	id->terms.ack_timeout =
		listener->own_ack_timeout ? listener->terms.ack_timeout : req->ack_timeout;
	rvt_cm_learn_terms(id, req);
}

static void offer(struct rvt_cm_id *listener, const struct rvt_cm_arrival *request)
{
	const struct rvt_cm_message *message = &request->message;
	struct rvt_cm_id *id;

	/* The peer will ask again, by when there may be room. */
	if (listener->waiting >= listener->backlog)
		return;
	id = rvt_cm_new_id(listener->cm, rvt_cm_channel_of(listener->rdma.channel),
			   listener->rdma.context, listener->rdma.ps);
	/* Without memory the request is dropped, not rejected: it will come again. */
	if (!id)
		return;
	if (rvt_cm_reserve_events(id, 1)) {
		rvt_cm_abandon(id);
		return;
	}
	id->passive = true;
	id->state = RVT_CM_REQ_RECEIVED;
	id->rdma.qp_type = listener->rdma.qp_type;
	id->transaction = message->transaction;
	id->remote_id = message->sender_id;
	rvt_cm_index(id, RVT_CM_BY_REMOTE_ID, id->remote_id, &request->from.grh.dgid);

	/* The path is the one that the datagram took, whatever its body says. */
	id->peer = request->from;
	rvt_cm_attach(id, request->port, request->from.grh.sgid_index);
	rvt_cm_choose_local_id(id);
	rvt_set_address(&id->rdma.route.addr.src_storage, &message->destination_ip,
			(uint16_t)message->service_id);
	rvt_set_address(&id->rdma.route.addr.dst_storage, &message->source_ip,
			message->source_port);
	if (message->attribute == RVT_CM_REQ)
		take_connection_terms(id, listener, message);
	rvt_cm_set_route(id, message->mtu ?: rvt_cm_port_mtu(request->port));

	rvt_cm_raise_request(listener, id, message);
	listener->waiting++;
}

/* False if the request is for nobody. */
static bool deliver(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	const struct rvt_cm_message *message = &request->message;
	struct rvt_cm_id *id = rvt_cm_find_sender(cm, request);

	if (id) {
		answer_duplicate(id, request);
		return true;
	}
	id = rvt_cm_find_listener(cm, request);
	if (!id)
		return false;
	if (message->transport > RVT_CM_TRANSPORT_UC)
		refuse(request, RVT_CM_REJECT_TRANSPORT);
	else if (message->attribute == RVT_CM_REQ &&
		 (message->mtu < IBV_MTU_256 || message->mtu > rvt_cm_port_mtu(request->port)))
		refuse_mtu(cm, request);
	else
		offer(id, request);
	return true;
}

/*
 * rvt repeats a refused request until the grace is over, which also finds a listener in another
 * process. So a request is held only if it may come from some other stack.
 */
static bool sender_will_retry(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	struct rvt_cm_id *own = rvt_cm_find_local_id(cm, request->message.sender_id);

	/* On a shared address, a request that no process has claimed comes back to its sender. */
	return rvt_cm_is_marked(&request->message) ||
	       (own && own->transaction == request->message.transaction);
}

void rvt_cm_receive_request(struct rvt_cm *cm, const struct rvt_cm_arrival *request)
{
	struct rvt_cm_early_request *early = NULL;

	if (deliver(cm, request))
		return;
	if (cm->early_count < MAX_EARLY_REQUESTS && !sender_will_retry(cm, request))
		early = malloc(sizeof(*early));
	if (!early) {
		refuse(request, RVT_CM_REJECT_NO_LISTENER);
		return;
	}
	early->arrival = *request;
	early->deadline = cm->clock() + RVT_CM_GRACE;
	TAILQ_INSERT_TAIL(&cm->early, early, link);
	cm->early_count++;
}

void rvt_cm_review_early_requests(struct rvt_cm *cm)
{
	struct rvt_cm_early_request *early, *next;

	for (early = TAILQ_FIRST(&cm->early); early; early = next) {
		next = TAILQ_NEXT(early, link);
		if (!deliver(cm, &early->arrival)) {
			if (cm->clock() < early->deadline)
				continue;
			refuse(&early->arrival, RVT_CM_REJECT_NO_LISTENER);
		}
		TAILQ_REMOVE(&cm->early, early, link);
		cm->early_count--;
		free(early);
	}
}
