/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/hfi/parse.h"
#include "wire/header.h"

static bool parse_grh(const uint8_t *grh, struct rvt_origin *origin)
{
	uint32_t first = rvt_take32(&grh), second = rvt_take32(&grh);

	origin->global = true;
	origin->traffic_class = first >> 20;
	origin->flow_label = first & 0xfffff;
	origin->hop_limit = second;
	memcpy(&origin->sgid, grh, sizeof(origin->sgid));
	memcpy(&origin->dgid, grh + sizeof(origin->sgid), sizeof(origin->dgid));
	return first >> 28 == 6 && HFI_BITS(second, 15, 8) == OPA_GRH_NEXT_HEADER;
}

/* The chip has checked the DLID and the P_Key, and put all headers in the queue entry. */
bool rvt_hfi_parse_9b(struct hfi_arrival *in, uint64_t flags)
{
	const uint8_t *cursor = in->header;
	uint32_t first = rvt_take32(&cursor), second = rvt_take32(&cursor);
	unsigned int next = HFI_BITS(first, 17, 16);
	uint32_t link = OPA_LRH_9B + (next == OPA_LNH_GLOBAL ? OPA_GRH : 0);
	const uint8_t *bth = in->header + link;

	if (next < OPA_LNH_LOCAL || in->header_length < link + RVT_BTH_SIZE ||
	    in->length < in->header_length + OPA_ICRC ||
	    (!in->eager && in->length > in->header_length + OPA_ICRC &&
	     RHF_TYPE(flags) != RHF_TYPE_EXPECTED) ||
	    (next == OPA_LNH_GLOBAL && !parse_grh(cursor, &in->packet.origin)))
		return false;
	in->route = (struct hfi_route){.slid = hfi_widen_lid(second),
				       .dlid = hfi_widen_lid(first),
				       .sl = HFI_BITS(first, 23, 20),
				       .sc = RHF_SC4(flags) << 4 | first >> 28};
	in->fecn = bth[4] & OPA_BTH_FECN;
	in->becn = bth[4] & OPA_BTH_BECN;
	in->packet.header = bth;
	in->packet.payload = in->eager;
	in->packet.length = in->length - link - OPA_ICRC;
	if (unlikely(RHF_TYPE(flags) != RHF_TYPE_IB))
		return in->header_length == OPA_LRH_9B + RVT_BTH_SIZE + 4 * HFI_KDETH_DWORDS;
	return bth[0] == OPA_OPCODE_CNP ||
	       rvt_opcodes[bth[0]].header_length == in->header_length - link;
}

/* Gives a packet to or from a management QP the BTH and DETH that it travelled without. */
static bool parse_management(struct hfi_arrival *in, uint16_t pkey, uint32_t length)
{
	const uint8_t *cursor = in->eager;
	uint8_t *at = in->management_header;
	uint32_t dest_qpn = rvt_take32(&cursor) & RVT_QPN_MASK;
	uint32_t src_qpn = rvt_take32(&cursor) & RVT_QPN_MASK;

	at = rvt_put32(at, (RVT_SERVICE_UD | RVT_SEND_ONLY) << 24 | pkey);
	at = rvt_put32(rvt_put32(at, dest_qpn), 0);
	rvt_put32(rvt_put32(at, RVT_GSI_QKEY), src_qpn);
	in->packet.header = in->management_header;
	in->packet.payload = cursor;
	in->packet.length = sizeof(in->management_header) + length - 8 - 3 - OPA_TRAILER_16B;
	return length >= 16 && (dest_qpn <= 1 || src_qpn <= 1);
}

/* Rewrites the BTH as 9B has it: two bits of padding, the migration bit and the P_Key. */
static bool parse_transport_16b(struct hfi_arrival *in, uint8_t *bth, uint16_t pkey,
				uint32_t length)
{
	uint32_t padding = HFI_BITS(bth[1], 6, 4);

	if (length < RVT_BTH_SIZE + padding + OPA_TRAILER_16B)
		return false;
	length -= padding + OPA_TRAILER_16B;
	in->rewritten = &bth[1];
	in->original = bth[1];
	bth[1] = (bth[1] & 0x8f) | (bth[4] & OPA_BTH_MIGRATED_16B) >> 1 |
		 rvt_packet_padding(length) << 4;
	bth[2] = pkey >> 8;
	bth[3] = pkey;
	in->packet.header = bth;
	in->packet.length = RTE_ALIGN(length, 4);
	return true;
}

/* The chip checks nothing here but the ICRC, and leaves all but the first header in the buffer. */
bool rvt_hfi_parse_16b(const struct hfi *hfi, struct hfi_arrival *in)
{
	uint32_t words[4], length = in->length - OPA_LRH_16B;

	if (in->header_length != OPA_LRH_16B || !in->eager || in->length < OPA_LRH_16B + 8)
		return false;
	memcpy(words, in->header, sizeof(words));
	in->route =
		(struct hfi_route){.slid = HFI_BITS(words[2], 11, 8) << 20 | (words[0] & 0xfffff),
				   .dlid = HFI_BITS(words[2], 15, 12) << 20 | (words[1] & 0xfffff),
				   .sc = HFI_BITS(words[1], 24, 20),
				   .is_16b = true};
	in->route.sl = hfi->sc_to_sl[in->route.sc];
	in->becn = words[0] & OPA_16B_BECN;
	in->fecn = words[1] & OPA_16B_FECN;
	if (HFI_BITS(words[1], 30, 29) != OPA_L2_16B)
		return false;
	switch ((uint8_t)words[2]) {
	case OPA_L4_MANAGEMENT:
		return parse_management(in, words[2] >> 16, length);
	case OPA_L4_LOCAL:
		return parse_transport_16b(in, in->eager, words[2] >> 16, length);
	case OPA_L4_GLOBAL:
		return length > OPA_GRH && parse_grh(in->eager, &in->packet.origin) &&
		       parse_transport_16b(in, in->eager + OPA_GRH, words[2] >> 16,
					   length - OPA_GRH);
	default:
		return false;
	}
}
