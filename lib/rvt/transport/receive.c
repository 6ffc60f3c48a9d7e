/* SPDX-License-Identifier: BSD-3-Clause */
/* From a received packet to the QP that it is for. */
#include "core/inbox.h"
#include "core/mcast.h"
#include "transport/extension.h"
#include "transport/selective.h"

static inline bool pkeys_match(uint16_t ours, uint16_t theirs)
{
	return !((ours ^ theirs) & ~RVT_PKEY_FULL_MEMBER) && ours & ~RVT_PKEY_FULL_MEMBER &&
	       (ours | theirs) & RVT_PKEY_FULL_MEMBER;
}

/* The index under which a QP accepts a P_Key, or -1. The management QPs are in every partition. */
int rvt_match_pkey(const struct rvt_qp *qp, uint16_t pkey)
{
	const struct rvt_port *port = &qp->device->port;

	if (qp->type != RVT_QPT_SMI && qp->type != RVT_QPT_GSI)
		return pkeys_match(port->pkey[qp->attr.pkey_index], pkey) ? qp->attr.pkey_index
									  : -1;
	for (int index = 0; index < port->attr.pkey_tbl_len; index++)
		if (pkeys_match(port->pkey[index], pkey))
			return index;
	return qp->type == RVT_QPT_SMI && port->attr.link_layer != IBV_LINK_LAYER_ETHERNET ? 0 : -1;
}

void rvt_note_established(struct rvt_qp *qp)
{
	if (!qp->responder.established && rvt_load(&qp->state) == IBV_QPS_RTR)
		rvt_qp_event(qp, IBV_EVENT_COMM_EST);
	qp->responder.established = true;
}

/* Packets that manage a connection, and belong to no service. */
static void deliver_control(struct rvt_qp *qp, const struct rvt_header *header)
{
	uint8_t opcode = rvt_header_opcode(header);

	if (opcode < RVT_CNP || rvt_qp_is_datagram(qp))
		rvt_count(qp->engine, opcode == RVT_CNP ? RVT_RX_CNPS : RVT_DROP_MALFORMED, 1);
	else if (!rvt_is_from(qp, header->origin, &qp->path.attr))
		rvt_count(qp->engine, RVT_DROP_ADDRESS, 1);
	else if (opcode == RVT_CNP)
		rvt_receive_cnp(qp);
	else if (!pkeys_match(qp->bth0, header->bth[0]))
		rvt_count(qp->engine, RVT_DROP_PKEY, 1);
	else if (!rvt_selective_receive(qp, header))
		rvt_count(qp->engine, RVT_DROP_MALFORMED, 1);
}

static __rte_always_inline bool is_from_peer(struct rvt_qp *qp, const struct rvt_header *header)
{
	if (unlikely(qp->attr.path_mig_state != IBV_MIG_MIGRATED &&
		     !rvt_follow_migration(qp, header)) ||
	    unlikely(!rvt_is_from(qp, header->origin, &qp->path.attr))) {
		rvt_count(qp->engine, RVT_DROP_ADDRESS, 1);
		return false;
	}
	if (unlikely(!pkeys_match(qp->bth0, header->bth[0]))) {
		rvt_count(qp->engine, RVT_DROP_PKEY, 1);
		return false;
	}
	return true;
}

static inline void deliver_connected(struct rvt_qp *qp, const struct rvt_header *header)
{
	if (!is_from_peer(qp, header))
		return;
	if (unlikely(header->origin->congested))
		rvt_answer_mark(qp);
	if (unlikely(qp->opfn.listening))
		rvt_opfn_trigger(qp, header);
	if (header->traits & RVT_IS_RESPONSE) {
		rvt_receive_response(qp, header);
		return;
	}
	if (unlikely(!qp->responder.established))
		rvt_note_established(qp);
	if (likely(qp->type == IBV_QPT_RC))
		rvt_receive_request(qp, header);
	else
		rvt_receive_unreliable(qp, header);
}

static __rte_always_inline void deliver(struct rvt_qp *qp, const struct rvt_header *header)
{
	static const uint8_t services[] = {
		[RVT_QPT_SMI] = RVT_SERVICE_UD, [RVT_QPT_GSI] = RVT_SERVICE_UD,
		[IBV_QPT_RC] = RVT_SERVICE_RC,	[IBV_QPT_UC] = RVT_SERVICE_UC,
		[IBV_QPT_UD] = RVT_SERVICE_UD,
	};
	struct rvt_engine *engine = qp->engine;
	uint8_t service = rvt_header_opcode(header) & RVT_SERVICE_MASK;

	if (unlikely(!rvt_qp_may(qp, RVT_PROCESS_RECV_OK))) {
		rvt_count(engine, RVT_DROP_QP_STATE, 1);
		return;
	}
	if (unlikely(service != services[qp->type])) {
		deliver_control(qp, header);
		return;
	}
	rvt_count_received(qp, 1, header->length);
	if (service == RVT_SERVICE_UD)
		rvt_receive_datagram(qp, header);
	else
		deliver_connected(qp, header);
}

static bool hand_over(struct rvt_engine *engine, struct rvt_qp *qp, const struct rvt_header *header)
{
	struct rvt_parcel *parcel = rvt_inbox_claim(engine, qp->engine);

	if (!parcel)
		return false;
	parcel->qpn = qp->qpn;
	parcel->header = *header;
	parcel->origin = *header->origin;
	rvt_copy(parcel->payload, header->payload, header->length);
	rvt_inbox_commit(engine, qp->engine);
	return true;
}

/* @p packet is NULL if it did not come from the driver. */
static void deliver_nowhere(struct rvt_engine *engine, const struct rvt_rx_packet *packet)
{
	if (packet && engine->device->forward)
		engine->device->forward(engine, packet);
	else
		rvt_count(engine, RVT_DROP_NO_QP, 1);
}

static void deliver_to_group(struct rvt_engine *engine, const struct rvt_header *header,
			     const struct rvt_rx_packet *packet)
{
	const struct rvt_origin *origin = header->origin;
	const struct rvt_mcast_group *group =
		origin->global ? rvt_find_group(engine->device, &origin->dgid) : NULL;

	if (!group || !rvt_group_has_lid(engine->device, group, origin->dlid)) {
		deliver_nowhere(engine, packet);
		return;
	}
	for (uint32_t i = 0; i < group->count; i++)
		if (group->member[i]->engine == engine)
			deliver(group->member[i], header);
		else if (!hand_over(engine, group->member[i], header))
			rvt_count(engine, RVT_DROP_OVERFLOW, 1);
}

static __rte_always_inline bool dispatch(struct rvt_engine *engine, uint32_t qpn,
					 const struct rvt_header *header,
					 const struct rvt_rx_packet *packet)
{
	struct rvt_qp *qp = rvt_find_qp(engine->device, qpn);

	if (likely(qp && qp->engine == engine))
		deliver(qp, header);
	else if (qp)
		return hand_over(engine, qp, header);
	else if (qpn == RVT_MULTICAST_QPN)
		deliver_to_group(engine, header, packet);
	else
		deliver_nowhere(engine, packet);
	return true;
}

void rvt_receive_parcel(struct rvt_engine *engine, struct rvt_parcel *parcel)
{
	parcel->header.payload = parcel->payload;
	parcel->header.origin = &parcel->origin;
	dispatch(engine, parcel->qpn, &parcel->header, NULL);
}

bool rvt_admit_private(struct rvt_qp *qp, const struct rvt_header *header)
{
	if (!rvt_qp_may(qp, RVT_PROCESS_RECV_OK)) {
		rvt_count(qp->engine, RVT_DROP_QP_STATE, 1);
		return false;
	}
	rvt_count_received(qp, 1, header->length);
	if (!is_from_peer(qp, header))
		return false;
	if (header->traits & RVT_IS_FETCH)
		rvt_note_established(qp);
	return true;
}

bool rvt_receive_any(struct rvt_engine *engine, const struct rvt_rx_packet *packet)
{
	struct rvt_header header;

	if (unlikely(!rvt_parse_header(packet, &header))) {
		rvt_count(engine, RVT_DROP_MALFORMED, 1);
		return true;
	}
	if (unlikely((uint8_t)(header.span - 1) >= engine->device->caps.max_span ||
		     header.length > rvt_largest_payload(engine->device))) {
		rvt_count(engine, RVT_DROP_MALFORMED, 1);
		return true;
	}
	return dispatch(engine, header.bth[1] & RVT_QPN_MASK, &header, packet);
}
