/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets that take more than a call of the driver: loopback, pacing, loss= and held payload. */
#include "transport/transmit.h"

#include "core/completion.h"
#include "core/inbox.h"
#include "core/trace/trace.h"
#include "transport/congestion.h"
#include "util/random.h"

/* As RVT_SEND_BUSY, but a timer brings the QP back. */
#define SEND_TOO_SOON (RVT_SEND_BUSY + 1)

static struct rvt_origin origin_of(const struct rvt_device *device, const struct ibv_ah_attr *attr)
{
	return (struct rvt_origin){
		.sgid = device->port.gid[attr->is_global ? attr->grh.sgid_index : 0],
		.dgid = attr->grh.dgid,
		.flow_label = attr->grh.flow_label,
		.slid = device->port.attr.lid | attr->src_path_bits,
		.dlid = attr->dlid,
		.traffic_class = attr->grh.traffic_class,
		.hop_limit = attr->grh.hop_limit,
		.sl = attr->sl,
		.global = attr->is_global,
	};
}

/* The packet turns round, and meets every check that one from the wire does. */
static enum rvt_send_result loop_back(struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	struct rvt_engine *target = rvt_engine_of_qpn(qp->device, qp->path.dest_qpn);
	struct rvt_inbox_slot *slot = rvt_inbox_claim(qp->engine, target);
	struct rvt_rx_packet turned = {
		.header = packet->header,
		.length = packet->header_length + RTE_ALIGN_CEIL(packet->payload_length, 4),
		.psns = packet->psns,
	};

	if (!slot)
		return RVT_SEND_BUSY;
	rvt_parse_header(&turned, &slot->header);
	slot->qpn = qp->path.dest_qpn;
	slot->origin = origin_of(qp->device, &qp->path.attr);
	if (!rvt_packet_copy_payload(packet, slot->payload))
		return RVT_SEND_BUSY;
	rvt_inbox_commit(qp->engine, target);
	return RVT_SEND_DONE;
}

/* A multicast packet goes out, and also to the members on this device. */
static enum rvt_send_result multicast(struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	struct rvt_engine *engine = qp->engine;
	bool has_members = !LIST_EMPTY(&qp->device->state->groups);
	enum rvt_send_result result;

	if (!rvt_packet_is_readable(packet)) /* it must not reach only some */
		return RVT_SEND_BUSY;
	if (has_members &&
	    !rvt_inbox_claim(engine, rvt_engine_of_qpn(qp->device, RVT_MULTICAST_QPN)))
		return RVT_SEND_BUSY;
	result = engine->driver->packet.send(engine, packet);
	if (has_members && result != RVT_SEND_BUSY)
		loop_back(qp, packet);
	return result;
}

static enum rvt_send_result route(struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	struct rvt_engine *engine = qp->engine;
	enum rvt_send_result result;

	if (rvt_chance(&rvt_state_of(engine)->loss_state, qp->device->settings.loss)) {
		rvt_count(engine, RVT_DROP_INJECTED, 1);
		return RVT_SEND_DONE;
	}
	if (qp->path.dest_qpn == RVT_MULTICAST_QPN)
		return multicast(qp, packet);
	if (!qp->path.local)
		return engine->driver->packet.send(engine, packet);
	result = loop_back(qp, packet);
	if (unlikely(*qp->device->settings.pcap) && result == RVT_SEND_DONE &&
	    engine->driver->packet.record)
		engine->driver->packet.record(engine, packet);
	return result;
}

/* ACKs and other control packets are never held back. */
static bool is_paced(const struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	return qp->rate.current > 0 && packet->payload_length &&
	       (packet->header[0] & RVT_SERVICE_MASK) == qp->service;
}

enum rvt_send_result rvt_transmit_unusual(struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	enum rvt_send_result result;

	if (is_paced(qp, packet) && !rvt_rate_allows(qp))
		return SEND_TOO_SOON;
	result = route(qp, packet);
	if (is_paced(qp, packet) && result != RVT_SEND_BUSY)
		rvt_rate_charge(qp, packet);
	return result;
}

/* The burst ends before a packet that loss= will drop. That one then goes through route(). */
uint32_t rvt_transmit_until_loss(struct rvt_engine *engine, struct rvt_tx_burst *burst)
{
	uint64_t *state = &rvt_state_of(engine)->loss_state, ahead = *state;
	const double loss = engine->device->settings.loss;
	uint32_t kept = 0, taken;

	while (kept < burst->count && !rvt_chance(&ahead, loss))
		kept++;
	burst->count = kept;
	taken = kept ? engine->driver->packet.send_burst(engine, burst) : 0;
	for (uint32_t i = 0; i < taken; i++)
		rvt_chance(state, loss);
	return taken;
}

/* For any result but RVT_SEND_DONE. Returns whether the packet was taken. */
bool rvt_note_result(struct rvt_qp *qp, const struct rvt_tx_packet *packet,
		     enum rvt_send_result result)
{
	if (result == RVT_SEND_BUSY)
		rvt_qp_schedule(qp);
	if (result != RVT_SEND_HELD)
		return false;
	qp->held++;
	if (packet->token != RVT_NO_REQUEST)
		rvt_request_at(qp, packet->token)->held++;
	return true;
}

void rvt_release_packet(struct rvt_qp *qp, uint64_t token, bool sent)
{
	qp->held--;
	if (token != RVT_NO_REQUEST) {
		struct rvt_send_wqe *wqe = rvt_request_at(qp, token);

		wqe->held--;
		if (!sent && qp->type != IBV_QPT_RC)
			wqe->flags |= RVT_SEND_LOST;
	}
	rvt_settle_sends(qp);
	rvt_qp_schedule(qp); /* a request may have waited for those before it to complete */
}

void rvt_count_retransmit(struct rvt_qp *qp, uint32_t psn)
{
	RVT_TRACE(retransmit, qp, psn);
	rvt_count(qp->engine, RVT_RETRANSMITS, 1);
	rvt_add(&qp->stats->retransmits, 1);
}
