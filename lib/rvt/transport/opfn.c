/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/internal.h"
#include "transport/selective.h"

#define CODES (RVT_OPFN_CODE_MASK + 1)

static const struct rvt_opfn_feature *feature_of(const struct rvt_qp *qp, unsigned int code)
{
	const struct rvt_opfn_feature *own = qp->device->driver->packet.opfn_features;

	for (; own && own->code; own++)
		if (own->code == code)
			return own;
	return code == RVT_OPFN_SELECTIVE ? &rvt_selective_feature : NULL;
}

static bool on_ethernet(const struct rvt_qp *qp)
{
	return qp->device->port.attr.link_layer == IBV_LINK_LAYER_ETHERNET;
}

/* RoCE reserves the bit that advertises OPFN, so there it needs a reason. */
static bool permitted(const struct rvt_qp *qp)
{
	enum rvt_opfn_setting setting = qp->device->settings.opfn;

	if (qp->type != IBV_QPT_RC || setting == RVT_OPFN_OFF)
		return false;
	return setting == RVT_OPFN_ON || qp->opfn.allowed || !on_ethernet(qp);
}

static void start_asking(struct rvt_qp *qp)
{
	qp->opfn.asking = true;
	rvt_qp_schedule(qp);
}

void rvt_opfn_configure(struct rvt_qp *qp, enum ibv_qp_state from)
{
	struct rvt_opfn *opfn = &qp->opfn;

	if (qp->state == IBV_QPS_RTR && from == IBV_QPS_INIT && permitted(qp)) {
		for (unsigned int code = 1; code < CODES; code++)
			if (feature_of(qp, code) && feature_of(qp, code)->suits(qp)) {
				RVT_TRACE(opfn, qp, "offer", code);
				opfn->offered |= 1u << code;
			}
		opfn->listening = opfn->offered;
		rvt_update_bth(qp);
	} else if (qp->state == IBV_QPS_RTS && from != IBV_QPS_RTS && opfn->completed) {
		/* What was agreed may have depended on attributes that have changed since. */
		RVT_TRACE(opfn, qp, "renew", 0);
		opfn->completed = 0;
		start_asking(qp);
	}
}

/*
 * On RoCE the ICRC leaves out the advertising bit, and a request would kill a QP that knows no
 * OPFN. So there the bit is only echoed, in one that the ICRC covers, and the echo is the trigger.
 */
void rvt_opfn_trigger(struct rvt_qp *qp, const struct rvt_header *header)
{
	bool advertised = header->bth[1] & RVT_BTH1_OPFN;

	if (on_ethernet(qp) && qp->device->caps.psn_bits == 24) {
		if (advertised)
			qp->bth2 = RVT_BTH2_OPFN_ECHO;
		advertised = header->bth[2] & RVT_BTH2_OPFN_ECHO;
	}
	if (!advertised)
		return;
	RVT_TRACE(opfn, qp, "trigger", 0);
	qp->opfn.listening = false;
	if (rvt_load(&qp->state) == IBV_QPS_RTS)
		start_asking(qp);
}

static void take_reply(struct rvt_qp *qp, enum ibv_wc_status status, uint64_t value)
{
	struct rvt_opfn *opfn = &qp->opfn;
	unsigned int code = opfn->current;
	bool answered = status == IBV_WC_SUCCESS && (value & RVT_OPFN_CODE_MASK) == code;

	if (!code) /* the QP has failed since it asked */
		return;
	RVT_TRACE(opfn, qp, "reply", answered ? value : code);
	opfn->current = 0;
	opfn->completed |= 1u << code;
	feature_of(qp, code)->reply(qp, answered ? value >> 4 : 0);
}

void rvt_opfn_ask(struct rvt_qp *qp)
{
	struct rvt_opfn *opfn = &qp->opfn;
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
		.wr.atomic.remote_addr = RVT_OPFN_ADDRESS,
	};

	/* The end of a reserved request schedules the QP, which then comes back here. */
	while (!qp->reserved.waiting && !qp->reserved.active) {
		unsigned int left = opfn->offered & ~opfn->completed, code;

		if (!left) {
			opfn->asking = false;
			return;
		}
		code = rte_bsf32(left);
		wr.wr.atomic.compare_add = feature_of(qp, code)->request(qp) << 4 | code;
		if (wr.wr.atomic.compare_add == code) {
			opfn->completed |= 1u << code;
			continue;
		}
		if (rvt_post_reserved(qp, &wr, take_reply))
			return;
		RVT_TRACE(opfn, qp, "request", wr.wr.atomic.compare_add);
		opfn->current = code;
		rvt_count(qp->engine, RVT_OPFN_REQUESTS, 1);
	}
}

uint64_t rvt_opfn_respond(struct rvt_qp *qp, uint64_t data)
{
	unsigned int code = data & RVT_OPFN_CODE_MASK;
	uint64_t answer = code;

	if (qp->opfn.offered & 1u << code) {
		qp->opfn.completed |= 1u << code;
		answer |= feature_of(qp, code)->response(qp, data >> 4) << 4;
	}
	RVT_TRACE(opfn, qp, "response", answer);
	return answer;
}

bool rvt_opfn_abandon(struct rvt_qp *qp)
{
	struct rvt_requester *requester = &qp->requester;

	if (!qp->reserved.active || qp->reserved.done != take_reply)
		return false;
	RVT_TRACE(opfn, qp, "abandon", qp->opfn.current);
	qp->opfn.abandoned = true;
	qp->opfn.abandoned_psn = requester->acked_psn;
	requester->sent_psn = requester->acked_psn + 1;
	rvt_advance(qp, requester->sent_psn);
	return true;
}

/* The abandoned request never arrived. One that asks for nothing takes its place in the sequence.
 */
void rvt_opfn_fill_gap(struct rvt_qp *qp, const struct rvt_header *header)
{
	uint32_t psn = qp->opfn.abandoned_psn;
	struct rvt_tx_packet packet;
	uint8_t *cursor;

	if (!qp->opfn.abandoned || qp->requester.acked_psn != psn + 1 ||
	    rvt_psn_past(qp, header, psn))
		return;
	RVT_TRACE(opfn, qp, "fill_gap", 0);
	cursor = rvt_begin_control(qp, &packet, RVT_COMPARE_SWAP, psn, NULL, 0);
	rvt_put64(rvt_put64(rvt_put32(rvt_put64(cursor, RVT_OPFN_ADDRESS), 0), 0), 0);
	if (rvt_transmit(qp, &packet))
		rvt_go_back(qp);
}

void rvt_opfn_clear(struct rvt_qp *qp)
{
	for (unsigned int left = qp->opfn.offered; left; left &= left - 1) {
		RVT_TRACE(opfn, qp, "clear", rte_bsf32(left));
		feature_of(qp, rte_bsf32(left))->error(qp);
	}
	qp->opfn = (struct rvt_opfn){0};
	qp->bth2 = 0;
}
