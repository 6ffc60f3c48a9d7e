/* SPDX-License-Identifier: BSD-3-Clause */
/* Link headers, and the choice between PIO and SDMA. */
#include "drivers/net/hfi/hfi.h"
#include "wire/header.h"

#define DRAIN_PATIENCE HFI_SECOND
#define PBC_SIZE 8
#define PAD_FIELD 0x70 /* of the BTH's second byte. 16B takes the migration bit for a third. */
#define MIGRATED 0x40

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
	own->lane = vl % HFI_DATA_VLS;
	own->mtu = vl < HFI_DATA_VLS && route->dlid && route->dlid != OPA_PERMISSIVE_LID
			   ? rvt_hfi_vl_mtu(hfi, vl)
			   : 0;

	own->pkey = 0;
	own->generation = hfi->generation;
}

void rvt_hfi_init_path(struct rvt_engine *engine, struct rvt_path *path)
{
	struct hfi *hfi = engine->priv;

	resolve(hfi, path);
	path->local = hfi->lid && (hfi_path_of(path)->route.dlid & ~hfi->lmc_mask) == hfi->lid;
}

bool rvt_hfi_has_pkey(const struct hfi *hfi, uint16_t pkey, bool exactly)
{
	for (unsigned int i = 0; pkey & OPA_PKEY_LIMITED && i < RVT_MAX_PKEYS; i++) {
		uint16_t entry = hfi->device->port.pkey[i];

		if (exactly ? entry == pkey
			    : !((entry ^ pkey) & OPA_PKEY_LIMITED) &&
				      (entry | pkey) > OPA_PKEY_LIMITED)
			return true;
	}
	return false;
}

static uint16_t pkey_of(const struct rvt_tx_packet *packet)
{
	return packet->header[2] << 8 | packet->header[3];
}

static uint8_t *put_grh(const struct hfi *hfi, uint8_t *at, const struct ibv_global_route *route,
			uint32_t following)
{
	at = rvt_put32(at, 6u << 28 | route->traffic_class << 20 | (route->flow_label & 0xfffff));
	at = rvt_put32(at, following << 16 | OPA_GRH_NEXT_HEADER << 8 | route->hop_limit);
	at = mempcpy(at, &hfi->device->port.gid[route->sgid_index], sizeof(union ibv_gid));
	return mempcpy(at, &route->dgid, sizeof(union ibv_gid));
}

/* The chip appends the ICRC, which the LRH counts and the PBC does not. */
static uint64_t frame_9b(const struct hfi *hfi, const struct hfi_path *path,
			 const struct rvt_tx_packet *packet, struct hfi_frame *frame)
{
	const struct hfi_route *route = &path->route;
	uint32_t link = OPA_LRH_9B + (path->has_grh ? OPA_GRH : 0), length;
	uint8_t *at = frame->headers + PBC_SIZE;

	frame->header_length = PBC_SIZE + link + packet->header_length;
	frame->trailer_length = rvt_packet_padding(packet->payload_length);
	frame->length = frame->header_length + packet->payload_length + frame->trailer_length;
	length = frame->length - PBC_SIZE + OPA_ICRC;
	at = rvt_put32(at, (route->sc & 0xfu) << 28 | (route->sl & 0xf) << 20 |
				   (OPA_LNH_LOCAL + path->has_grh) << 16 |
				   hfi_narrow_lid(route->dlid));
	at = rvt_put32(at, length / 4 << 16 | hfi_narrow_lid(route->slid));
	if (path->has_grh)
		at = put_grh(hfi, at, &packet->path->attr.grh, length - link);
	memcpy(at, packet->header, RVT_MAX_HEADER);
	at[4] |= path->becn_due ? OPA_BTH_BECN : 0;
	return (route->sc & 0x10 ? PBC_SC4 : 0) |
	       (packet->header[0] >= HFI_FIRST_KDETH_OPCODE ? PBC_HCRC(path->has_grh)
							    : PBC_NO_HCRC);
}

/* Between management QPs, a 16B packet has two QP numbers in place of the BTH and DETH. */
static bool is_management(const struct rvt_tx_packet *packet)
{
	return packet->header[0] == (RVT_SERVICE_UD | RVT_SEND_ONLY) &&
	       (!packet->path || (packet->path->dest_qpn <= 1 && packet->payload_length % 8 == 0));
}

/* The packet is padded to 8 bytes, with room left for the ICRC and the tail byte. */
static uint64_t frame_16b(const struct hfi *hfi, const struct hfi_path *path,
			  const struct rvt_tx_packet *packet, struct hfi_frame *frame)
{
	const struct hfi_route *route = &path->route;
	bool management = !path->has_grh && is_management(packet);
	uint32_t link = OPA_LRH_16B + (path->has_grh ? OPA_GRH : 0), padding, words[4] = {0};
	uint8_t *at;

	frame->header_length = PBC_SIZE + link + (management ? 8 : packet->header_length);
	padding = -(frame->header_length + packet->payload_length + OPA_TRAILER_16B) & 7;
	frame->trailer_length = padding + OPA_TRAILER_16B;
	frame->length = frame->header_length + packet->payload_length + frame->trailer_length;
	words[0] = (path->becn_due ? OPA_16B_BECN : 0) | (frame->length - PBC_SIZE) / 8 << 20 |
		   (route->slid & 0xfffff);
	words[1] = OPA_L2_16B << 29 | route->sc << 20 | (route->dlid & 0xfffff);
	words[2] = (uint32_t)pkey_of(packet) << 16 | route->dlid >> 20 << 12 |
		   route->slid >> 20 << 8 |
		   (management ? OPA_L4_MANAGEMENT : OPA_L4_LOCAL + path->has_grh);
	at = mempcpy(frame->headers + PBC_SIZE, words, sizeof(words));
	if (management) {
		memcpy(mempcpy(at, packet->header + 4, 4), packet->header + 16, 4);
		return PBC_BYPASS | PBC_NO_HCRC;
	}
	if (path->has_grh)
		at = put_grh(hfi, at, &packet->path->attr.grh, frame->length - PBC_SIZE - link);
	memcpy(at, packet->header, RVT_MAX_HEADER);
	at[4] |= at[1] & MIGRATED ? OPA_BTH_MIGRATED_16B : 0;
	at[1] = (at[1] & ~PAD_FIELD) | padding << 4;
	return PBC_BYPASS | PBC_NO_HCRC;
}

static inline void build_frame(const struct hfi *hfi, const struct hfi_path *path,
			       const struct rvt_tx_packet *packet, struct hfi_frame *frame)
{
	uint64_t pbc = path->route.is_16b ? frame_16b(hfi, path, packet, frame)
					  : frame_9b(hfi, path, packet, frame);

	pbc |= frame->length / 4 |
	       PBC_VL(path->lane == HFI_MANAGEMENT_LANE ? OPA_MANAGEMENT_VL : path->lane);
	memcpy(frame->headers, &pbc, sizeof(pbc));
}

void rvt_hfi_send_own(struct hfi *hfi, const struct hfi_path *path,
		      const struct rvt_tx_packet *packet)
{
	struct hfi_frame frame;

	build_frame(hfi, path, packet, &frame);
	if (!rvt_hfi_pio_send(hfi, path->lane, &frame, packet))
		rvt_count(hfi->engine, RVT_DROP_OVERFLOW, 1);
	rvt_hfi_ask_for_credits(hfi);
}

/* RC finds out by itself, and a control packet is no request. Others are released unsent. */
static enum rvt_send_result refuse(struct hfi *hfi, const struct rvt_tx_packet *packet,
				   enum rvt_counter reason)
{
	if (hfi->failed_count == HFI_FAILED_RING)
		return RVT_SEND_BUSY;
	rvt_count(hfi->engine, reason, 1);
	if (!packet->qp || packet->qp->type == IBV_QPT_RC || packet->header[0] >= OPA_OPCODE_CNP)
		return RVT_SEND_DONE;
	hfi->failed[hfi->failed_count++] = (struct hfi_held){packet->qp, packet->token};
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
 * The two ways out do not keep order between them, so a QP drains one before it uses the other.
 * Its private word is where its last PIO packet ended.
 */
static enum rvt_send_result dispatch(struct hfi *hfi, const struct hfi_path *path,
				     const struct rvt_tx_packet *packet)
{
	bool behind_sdma = packet->qp && packet->qp->held;
	bool large = packet->payload_length > hfi->options.pio_limit || !hfi->options.pio_limit;
	struct hfi_frame frame;

	build_frame(hfi, path, packet, &frame);
	if ((large || behind_sdma) && can_use_sdma(packet))
		return rvt_hfi_pio_has_sent(hfi, path->lane, (uintptr_t)packet->qp->priv) &&
				       rvt_hfi_sdma_send(hfi, path->lane, &frame, packet)
			       ? RVT_SEND_HELD
			       : RVT_SEND_BUSY;
	if (behind_sdma || !rvt_hfi_pio_send(hfi, path->lane, &frame, packet))
		return RVT_SEND_BUSY;
	if (packet->qp)
		packet->qp->priv = (void *)(uintptr_t)hfi->pio[path->lane].filled;
	return RVT_SEND_DONE;
}

enum rvt_send_result rvt_hfi_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	struct hfi *hfi = engine->priv;
	struct hfi_path *path = hfi_path_of(packet->path);
	enum rvt_send_result result;

	if (unlikely(path->generation != hfi->generation))
		resolve(hfi, packet->path);
	if (unlikely(!hfi->active || !path->mtu || packet->payload_length > path->mtu))
		return refuse(hfi, packet, RVT_DROP_UNREACHABLE);
	if (unlikely(pkey_of(packet) != path->pkey || !path->pkey)) {
		if (!rvt_hfi_has_pkey(hfi, pkey_of(packet), true))
			return refuse(hfi, packet, RVT_DROP_PKEY);
		path->pkey = pkey_of(packet);
	}
	result = dispatch(hfi, path, packet);
	path->becn_due &= result == RVT_SEND_BUSY;
	return result;
}

bool rvt_hfi_flush(struct rvt_engine *engine)
{
	struct hfi *hfi = engine->priv;

	for (uint32_t lanes = hfi->busy_engines; lanes; lanes &= lanes - 1)
		rvt_hfi_sdma_announce(hfi, rte_bsf32(lanes));
	return false;
}

unsigned int rvt_hfi_release(struct hfi *hfi)
{
	unsigned int released = hfi->failed_count;

	for (uint32_t lanes = hfi->busy_engines; lanes; lanes &= lanes - 1)
		released += rvt_hfi_sdma_release(hfi, rte_bsf32(lanes), false);
	while (hfi->failed_count) {
		const struct hfi_held *held = &hfi->failed[--hfi->failed_count];

		rvt_release_packet(held->qp, held->token, false);
	}
	if (hfi->starved)
		rvt_hfi_ask_for_credits(hfi);
	return released;
}

/* An engine that makes no progress, for want of a link or of credits, is halted to get it back. */
void rvt_hfi_drain(struct rvt_engine *engine)
{
	struct hfi *hfi = engine->priv;
	uint64_t progress = rvt_pci_clock();
	bool halted = true;

	rvt_hfi_release(hfi);
	rvt_hfi_flush(engine);
	for (int turns = 0; hfi->busy_engines && hfi->active; turns++) {
		rvt_pci_wait(hfi->pci, progress);
		if (rvt_hfi_release(hfi)) {
			progress = rvt_pci_clock();
			turns = 0;
		} else if (turns > 100 && rvt_pci_clock() - progress > DRAIN_PATIENCE) {
			break;
		}
	}
	if (!hfi->busy_engines)
		return;
	while (hfi->busy_engines)
		halted &= rvt_hfi_stop_sdma(hfi, rte_bsf32(hfi->busy_engines), true);
	if (!halted)
		rvt_hfi_give_up(hfi, "an SDMA engine does not halt");
	else if (hfi_read(hfi, CCE_STATUS) & CCE_STATUS_FROZEN)
		hfi->next_check = 0;
	else
		rvt_hfi_start_data_path(hfi);
}
