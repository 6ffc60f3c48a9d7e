/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/hfi/send.h"
#include "drivers/net/hfi/frame.h"
#include "drivers/net/hfi/pio.h"
#include "drivers/net/hfi/port.h"
#include "drivers/net/hfi/sdma.h"
#include "wire/header.h"

_Static_assert(sizeof(struct hfi_path) <= RVT_PATH_LINK_SIZE, "a path must fit");

static void resolve(struct hfi *hfi, struct rvt_path *path)
{
	const struct ibv_ah_attr *attr = &path->attr;
	struct hfi_path *own = hfi_path_of(path);
	struct hfi_route *route = &own->route;
	uint64_t guid = be64toh(attr->grh.dgid.global.interface_id);
	bool lid_in_gid = attr->is_global && guid >> 40 == OPA_LID_GUID >> 40 &&
			  !rvt_gid_is_multicast(&attr->grh.dgid);
	bool extended;
	unsigned int vl;

	route->slid = hfi->lid | (attr->src_path_bits & hfi->lmc_mask);
	route->dlid = lid_in_gid ? guid & OPA_PERMISSIVE_LID : hfi_widen_lid(attr->dlid);
	route->sl = attr->sl;
	route->sc = hfi->sl_to_sc[attr->sl % OPA_SCS];
	extended = hfi_is_extended(route->slid) || hfi_is_extended(route->dlid);
	route->is_16b = extended || hfi->options.always_16b;
	vl = hfi->sc_to_vl[route->sc];
	own->has_grh = attr->is_global && !(lid_in_gid && extended);
	own->context = vl % HFI_DATA_VLS;
	own->mtu = vl < HFI_DATA_VLS && route->dlid && route->dlid != OPA_PERMISSIVE_LID
			   ? rvt_hfi_vl_mtu(hfi, vl)
			   : 0;

	own->pkey = 0;
	own->generation = hfi->generation;
}

void rvt_hfi_init_path(struct rvt_engine *engine, struct rvt_path *path)
{
	struct hfi *hfi = hfi_of(engine);

	resolve(hfi, path);
	path->local = hfi->lid && (hfi_path_of(path)->route.dlid & ~hfi->lmc_mask) == hfi->lid;
}

void rvt_hfi_send_own(struct hfi_engine *own, const struct hfi_path *path,
		      const struct rvt_tx_packet *packet)
{
	struct hfi_frame frame;

	rvt_hfi_build_frame(own->hfi, path, packet, &frame);
	if (!rvt_hfi_pio_send(own->hfi, own->first_context + path->context, &frame, packet))
		rvt_count(own->engine, RVT_DROP_OVERFLOW, 1);
	rvt_hfi_ask_for_credits(own);
}

void rvt_hfi_answer_mad(struct hfi *hfi, const struct hfi_route *from, uint32_t qpn, void *mad,
			uint32_t size)
{
	bool smp = from->sc == OPA_MANAGEMENT_SC;
	unsigned int vl = hfi->sc_to_vl[from->sc];
	struct hfi_path path = {.context = smp ? HFI_VL15_CONTEXT : vl, .route = *from};
	struct rvt_path to_qp = {.dest_qpn = qpn};
	struct rvt_tx_packet packet = {
		.header = {RVT_SERVICE_UD | RVT_SEND_ONLY, 0, OPA_PKEY_LIMITED >> 8, 0xff},
		.header_length = RVT_BTH_SIZE + 8,
		.path = &to_qp,
		.piece_count = 1,
		.payload_length = RTE_ALIGN(size, 8),
		.piece = {{.addr = mad, .length = RTE_ALIGN(size, 8)}},
	};

	if (!smp && (!hfi->active || vl >= HFI_DATA_VLS || size > rvt_hfi_vl_mtu(hfi, vl)))
		return;
	rvt_put32(packet.header + 4, qpn);
	rvt_put32(rvt_put32(packet.header + RVT_BTH_SIZE, smp ? 0 : RVT_GSI_QKEY), !smp);
	path.route.dlid = from->slid;
	path.route.slid =
		from->slid == OPA_PERMISSIVE_LID || !hfi->lid ? OPA_PERMISSIVE_LID : hfi->lid;
	path.route.is_16b |= hfi_is_extended(path.route.slid);
	rvt_hfi_send_own(&hfi->engines[0], &path, &packet);
}

/*
 * Drops a packet. RC notices that by its timeout, and a control packet has no request to fail. A UC
 * or UD packet is held, and released later as unsent, so that its request fails.
 */
static enum rvt_send_result refuse(struct hfi_engine *own, const struct rvt_tx_packet *packet,
				   enum rvt_counter reason)
{
	if (own->failed_count == HFI_FAILED_RING)
		return RVT_SEND_BUSY;
	rvt_count(own->engine, reason, 1);
	own->hfi->port_counter[reason == RVT_DROP_PKEY ? HFI_XMIT_CONSTRAINT_ERRORS
						       : HFI_XMIT_DISCARDS]++;
	if (!packet->qp || rvt_qp_verbs(packet->qp)->qp_type == IBV_QPT_RC ||
	    packet->header[0] >= OPA_OPCODE_CNP)
		return RVT_SEND_DONE;
	own->failed[own->failed_count++] = (struct hfi_held){packet->qp, packet->token};
	return RVT_SEND_HELD;
}

static bool is_error_nak(const struct rvt_tx_packet *packet)
{
	return packet->header[0] == RVT_ACK && packet->header[RVT_BTH_SIZE] > RVT_NAK_SEQUENCE;
}

static bool can_use_sdma(const struct rvt_tx_packet *packet)
{
	/* An engine that halts loses its ring, and a failed QP does not send its NAK again. */
	if (is_error_nak(packet))
		return false;
	for (unsigned int i = 0; i < packet->piece_count; i++)
		if (!packet->piece[i].mr || !packet->piece[i].mr->priv)
			return false;
	return packet->qp && packet->piece_count <= SDMA_MAX_DESCRIPTORS - 2;
}

/*
 * PIO and SDMA do not keep order between them, so a QP drains one before it uses the other.
 * rvt_qp_priv() holds the count of blocks at which the QP's last PIO packet ended.
 */
static enum rvt_send_result dispatch(struct hfi_engine *own, const struct hfi_path *path,
				     const struct rvt_tx_packet *packet)
{
	struct hfi *hfi = own->hfi;
	unsigned int context = own->first_context + path->context;
	bool behind_sdma = packet->qp && rvt_qp_held_packets(packet->qp);
	bool large = packet->payload_length > hfi->options.pio_limit || !hfi->options.pio_limit;
	struct hfi_frame frame;

	rvt_hfi_build_frame(hfi, path, packet, &frame);
	if ((large || behind_sdma) && can_use_sdma(packet))
		return rvt_hfi_pio_has_sent(hfi, context, (uintptr_t)*rvt_qp_priv(packet->qp)) &&
				       rvt_hfi_sdma_send(hfi, own->sdma[path->context], &frame,
							 packet)
			       ? RVT_SEND_HELD
			       : RVT_SEND_BUSY;
	if (behind_sdma || !rvt_hfi_pio_send(hfi, context, &frame, packet))
		return RVT_SEND_BUSY;
	if (packet->qp)
		*rvt_qp_priv(packet->qp) = (void *)(uintptr_t)hfi->pio[context].filled;
	return RVT_SEND_DONE;
}

enum rvt_send_result rvt_hfi_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	struct hfi_engine *own = engine->priv;
	struct hfi *hfi = own->hfi;
	struct hfi_path *path = hfi_path_of(packet->path);
	enum rvt_send_result result;

	if (unlikely(path->generation != hfi->generation))
		resolve(hfi, packet->path);
	if (unlikely(!hfi->active || !path->mtu || packet->payload_length > path->mtu))
		return refuse(own, packet, RVT_DROP_UNREACHABLE);
	if (unlikely(hfi_pkey_of(packet) != path->pkey || !path->pkey)) {
		if (!rvt_hfi_has_pkey(hfi, hfi_pkey_of(packet), true))
			return refuse(own, packet, RVT_DROP_PKEY);
		path->pkey = hfi_pkey_of(packet);
	}
	result = dispatch(own, path, packet);
	path->becn_due &= result == RVT_SEND_BUSY;
	return result;
}

struct rvt_tx_packet rvt_hfi_cnp(struct rvt_path *path, const uint8_t *bth)
{
	struct rvt_tx_packet packet = {
		.header = {OPA_OPCODE_CNP, 0, bth[2], bth[3]},
		.header_length = RVT_BTH_SIZE,
		.path = path,
	};

	rvt_put32(packet.header + 4, path->dest_qpn);
	return packet;
}

/* Only rvtd's client knows the peer's QP, so it answers a FECN itself, with RoCE's CNP. */
static enum rvt_send_result forward_cnp(struct rvt_engine *engine, const struct rvt_tx_packet *roce)
{
	const struct rvt_tx_packet packet = rvt_hfi_cnp(roce->path, roce->header);

	hfi_path_of(roce->path)->becn_due = true;
	return rvt_hfi_send(engine, &packet);
}

/* Another process may send only what verbs offers here: KDETH would write to a peer's buffers. */
enum rvt_send_result rvt_hfi_forward(struct rvt_engine *engine, const struct rvt_tx_packet *packet,
				     struct rvt_forward_queue *queue __rte_unused)
{
	uint8_t opcode = packet->header[0];

	if (packet->path->dest_qpn >> 16 != HFI_KDETH_PREFIX) {
		if (opcode < OPA_OPCODE_CNP && (opcode & ~RVT_SERVICE_MASK) < RVT_FLUSH)
			return rvt_hfi_send(engine, packet);
		if (opcode == RVT_CNP)
			return forward_cnp(engine, packet);
	}
	rvt_count(engine, RVT_DROP_MALFORMED, 1);
	return RVT_SEND_DONE;
}
