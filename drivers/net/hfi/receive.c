/* SPDX-License-Identifier: BSD-3-Clause */
/* Header queues and eager buffers, and the checks that the chip leaves to software. */
#include <errno.h>

#include "drivers/net/hfi/hfi.h"
#include "wire/header.h"

#define ENTRIES 2048
#define ENTRY_SIZE 128
#define ENTRY_SIZE_CODE 4
#define FLAGS_OFFSET (ENTRY_SIZE - 8)
#define BUFFERS HFI_EAGER_BUFFERS
#define BUFFER_SIZE 0x10000
#define BUFFER_SIZE_CODE 5
#define BURST 32

/* A packet as the chip split it, and what its link headers say. */
struct arrival {
	const uint8_t *header;
	uint8_t *eager;
	uint32_t header_length, length;
	struct hfi_route route;
	bool fecn, becn;
	struct rvt_rx_packet packet;
	uint8_t management_header[RVT_BTH_SIZE + 8];
};

static uint32_t user_register(uint32_t offset, unsigned int context)
{
	return offset + context * HFI_USER_STRIDE;
}

int rvt_hfi_init_receive(struct hfi *hfi)
{
	int error = 0;

	if (hfi_read(hfi, RCV_ARRAY_COUNT) < HFI_QUEUES * BUFFERS)
		return hfi_fail(hfi, EIO, "the chip has too few receive buffers for an HFI1");
	for (unsigned int context = 0; !error && context < HFI_QUEUES; context++) {
		struct hfi_queue *queue = &hfi->queue[context];

		/* The spare pages keep a header that lies about its opcode within our memory. */
		error = rvt_dma_alloc(hfi->pci, ENTRIES * ENTRY_SIZE + RVT_DMA_PAGE,
				      &queue->headers);
		if (!error)
			error = rvt_dma_alloc(hfi->pci, BUFFERS * BUFFER_SIZE + RVT_DMA_PAGE,
					      &queue->eager);
		for (unsigned int i = 0; !error && i < BUFFERS; i++)
			hfi_write(hfi, RCV_ARRAY + 8 * (context * BUFFERS + i),
				  RCV_ARRAY_WRITE | HFI_BIT(36) * BUFFER_SIZE_CODE |
					  (queue->eager.iova + i * BUFFER_SIZE) / RVT_DMA_PAGE);
		hfi_write(hfi, hfi_unit(RCV_EAGER_CTRL, context),
			  HFI_BIT(32) * (BUFFERS / 8) | context * BUFFERS / 8);
		hfi_write(hfi, hfi_unit(RCV_HDR_COUNT, context), ENTRIES / 32);
		hfi_write(hfi, hfi_unit(RCV_HDR_ENTRY_SIZE, context), ENTRY_SIZE_CODE);
		hfi_write(hfi, hfi_unit(RCV_HDR_KDETH_SIZE, context), HFI_KDETH_DWORDS);
	}
	return error;
}

void rvt_hfi_start_receive(struct hfi *hfi)
{
	hfi_status(hfi)->tail.word[0] = 0;
	hfi_write(hfi, hfi_unit(RCV_HDR_TAIL_ADDR, HFI_CONTROL_QUEUE), HFI_STATUS_IOVA(hfi, tail));
	for (unsigned int context = 0; context < HFI_QUEUES; context++) {
		struct hfi_queue *queue = &hfi->queue[context];

		*queue = (struct hfi_queue){queue->headers, queue->eager, .sequence = 1};
		memset(queue->headers.addr, 0, queue->headers.size);
		hfi_write(hfi, hfi_unit(RCV_HDR_ADDR, context), queue->headers.iova);
		hfi_write(hfi, user_register(RCV_HDR_HEAD, context), 0);
		hfi_write(hfi, user_register(RCV_EAGER_HEAD, context), 0);
		hfi_write(
			hfi, hfi_unit(RCV_CTXT_CTRL, context),
			RCV_CTXT_ENABLE | RCV_CTXT_NO_DROP | BUFFER_SIZE_CODE << 8 |
				(context == HFI_CONTROL_QUEUE ? RCV_CTXT_TAIL_UPDATE : 0) |
				(context == HFI_DATA_QUEUE && hfi->expected ? RCV_CTXT_FLOWS : 0));
		/* A context that stopped while full can still think so, until its head moves. */
		if (hfi_read(hfi, hfi_unit(RCV_CTXT_STATUS, context))) {
			hfi_write(hfi, user_register(RCV_HDR_HEAD, context), 0x10);
			hfi_write(hfi, user_register(RCV_HDR_HEAD, context), 0);
		}
	}
}

/* A stopping context writes its tail once more, so that is aimed at a spare word. */
void rvt_hfi_stop_receive(struct hfi *hfi)
{
	hfi_write(hfi, RCV_CTRL, RCV_CTRL_FEATURES);
	for (unsigned int context = 0; context < HFI_QUEUES; context++) {
		hfi_write(hfi, hfi_unit(RCV_HDR_TAIL_ADDR, context),
			  HFI_STATUS_IOVA(hfi, unused_tail));
		hfi_write(hfi, hfi_unit(RCV_CTXT_CTRL, context), RCV_CTXT_TAIL_UPDATE);
	}
	hfi_read(hfi, RCV_CTRL);
}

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
static bool parse_9b(struct arrival *in, uint64_t flags)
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

/* Gives a packet between management QPs the BTH and DETH that it travelled without. */
static bool parse_management(struct arrival *in, uint16_t pkey, uint32_t length)
{
	const uint8_t *cursor = in->eager;
	uint8_t *at = in->management_header;
	uint32_t dest_qpn = rvt_take32(&cursor) & RVT_QPN_MASK;

	at = rvt_put32(at, (RVT_SERVICE_UD | RVT_SEND_ONLY) << 24 | pkey);
	at = rvt_put32(rvt_put32(at, dest_qpn), 0);
	rvt_put32(rvt_put32(at, RVT_GSI_QKEY), rvt_take32(&cursor));
	in->packet.header = in->management_header;
	in->packet.payload = cursor;
	in->packet.length = sizeof(in->management_header) + length - 8 - 3 - OPA_TRAILER_16B;
	return length >= 16 && dest_qpn <= 1;
}

/* Rewrites the BTH as 9B has it: two bits of padding, the migration bit and the P_Key. */
static bool parse_transport_16b(struct arrival *in, uint8_t *bth, uint16_t pkey, uint32_t length)
{
	uint32_t padding = HFI_BITS(bth[1], 6, 4);

	if (length < RVT_BTH_SIZE + padding + OPA_TRAILER_16B)
		return false;
	length -= padding + OPA_TRAILER_16B;
	bth[1] = (bth[1] & 0x8f) | (bth[4] & OPA_BTH_MIGRATED_16B) >> 1 |
		 rvt_packet_padding(length) << 4;
	bth[2] = pkey >> 8;
	bth[3] = pkey;
	in->packet.header = bth;
	in->packet.length = RTE_ALIGN(length, 4);
	return true;
}

/* The chip checks nothing here but the ICRC, and leaves all but the first header in the buffer. */
static bool parse_16b(const struct hfi *hfi, struct arrival *in)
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

static bool is_for_us(const struct hfi *hfi, const struct arrival *in)
{
	const struct hfi_route *route = &in->route;
	const struct rvt_origin *origin = &in->packet.origin;

	if (route->sc == OPA_MANAGEMENT_SC)
		return route->dlid == OPA_PERMISSIVE_LID ||
		       (route->dlid & ~hfi->lmc_mask) == hfi->lid;
	if (!route->slid || route->slid >= OPA_FIRST_MULTICAST_LID)
		return false;
	if (route->dlid >= OPA_FIRST_MULTICAST_LID)
		return route->dlid != OPA_PERMISSIVE_LID && origin->global &&
		       !memcmp(in->packet.header + 5, "\xff\xff\xff", 3);
	return (route->dlid & ~hfi->lmc_mask) == hfi->lid &&
	       (!origin->global || rvt_find_gid(hfi->device, &origin->dgid) >= 0);
}

/* Verbs has 16 bits for a LID, so a longer one is shown as a GID. */
static void describe_origin(const struct hfi *hfi, struct arrival *in)
{
	struct rvt_origin *origin = &in->packet.origin;

	origin->slid = hfi_is_extended(in->route.slid) ? 0 : in->route.slid;
	origin->dlid = hfi_narrow_lid(in->route.dlid);
	origin->sl = in->route.sl;
	origin->congested = in->fecn;
	if (unlikely(!origin->global && (!origin->slid || hfi_is_extended(hfi->lid)))) {
		origin->global = true;
		origin->sgid = origin->dgid = hfi->device->port.gid[1];
		origin->sgid.global.interface_id = htobe64(OPA_LID_GUID | in->route.slid);
	}
}

/* Returns the counter to charge for dropping the packet, or -1. */
static int deliver(struct hfi *hfi, struct arrival *in)
{
	const uint8_t *bth = in->packet.header;
	uint16_t pkey = bth[2] << 8 | bth[3];
	bool for_qp0 = !(bth[5] | bth[6] | bth[7]);
	struct rvt_header header;

	if (unlikely(!is_for_us(hfi, in) || for_qp0 != (in->route.sc == OPA_MANAGEMENT_SC) ||
		     bth[5] == HFI_KDETH_PREFIX))
		return RVT_DROP_ADDRESS;
	if (in->route.is_16b && !rvt_hfi_has_pkey(hfi, pkey, false))
		return RVT_DROP_PKEY;
	if (unlikely(for_qp0)) {
		if (bth[0] != (RVT_SERVICE_UD | RVT_SEND_ONLY) ||
		    !rvt_parse_header(&in->packet, &header))
			return RVT_DROP_MALFORMED;
		rvt_hfi_receive_smp(hfi, &in->route, pkey, header.payload, header.length);
		return -1;
	}
	if (unlikely(in->fecn || in->becn))
		rvt_hfi_note_congestion(hfi, &in->route, bth, in->fecn, in->becn);
	if (likely(bth[0] != OPA_OPCODE_CNP)) {
		describe_origin(hfi, in);
		rvt_receive_packet(hfi->engine, &in->packet);
	}
	return -1;
}

/* What a flow finds wrong with a packet is for TID RDMA to judge. */
static int deliver_kdeth(struct hfi *hfi, struct arrival *in, uint64_t flags)
{
	uint64_t findings = RHF_TYPE(flags) == RHF_TYPE_EXPECTED
				    ? RHF_SEQUENCE_ERROR | RHF_GENERATION_ERROR | RHF_TID_ERROR
				    : 0;
	bool parsed = parse_9b(in, flags), damaged = RHF_ERRORS(flags & ~findings);

	if (parsed && damaged && findings)
		rvt_hfi_note_damage(hfi, in->packet.header, flags);
	if (damaged || !parsed)
		return flags & RHF_BAD_ICRC ? RVT_DROP_ICRC : RVT_DROP_MALFORMED;
	if (!is_for_us(hfi, in) || in->route.sc == OPA_MANAGEMENT_SC)
		return RVT_DROP_ADDRESS;
	if (in->fecn || in->becn)
		rvt_hfi_note_congestion(hfi, &in->route, in->packet.header, in->fecn, in->becn);
	describe_origin(hfi, in);
	return rvt_hfi_receive_tid(hfi, &in->packet, flags);
}

static int take_entry(struct hfi *hfi, struct hfi_queue *queue, const uint8_t *entry,
		      uint64_t flags)
{
	struct arrival in = {.length = 4 * RHF_DWORDS(flags), .packet.span = 1};
	uint32_t offset = RHF_HEADER_OFFSET(flags);

	if (unlikely(offset > FLAGS_OFFSET - OPA_LRH_9B || RHF_SEQUENCE(flags) != queue->sequence))
		return RVT_DROP_MALFORMED;
	in.header = entry + offset;
	in.header_length = FLAGS_OFFSET - offset;
	if (flags & RHF_USES_EAGER) {
		if (unlikely(RHF_EAGER_INDEX(flags) >= BUFFERS ||
			     RHF_EAGER_OFFSET(flags) + in.length > BUFFER_SIZE + in.header_length))
			return RVT_DROP_MALFORMED;
		queue->eager_head = RHF_EAGER_INDEX(flags);
		in.eager = RTE_PTR_ADD(queue->eager.addr,
				       queue->eager_head * BUFFER_SIZE + RHF_EAGER_OFFSET(flags));
	}
	if (unlikely(RHF_TYPE(flags) <= RHF_TYPE_EAGER))
		return deliver_kdeth(hfi, &in, flags);
	if (unlikely(RHF_ERRORS(flags)))
		return flags & RHF_BAD_ICRC ? RVT_DROP_ICRC : RVT_DROP_MALFORMED;
	if (RHF_TYPE(flags) == RHF_TYPE_IB
		    ? !parse_9b(&in, flags)
		    : RHF_TYPE(flags) != RHF_TYPE_BYPASS || !parse_16b(hfi, &in))
		return RVT_DROP_MALFORMED;
	return deliver(hfi, &in);
}

/* The control queue's sequence numbers cannot be relied on, so it goes by its tail. */
static bool has_entry(const struct hfi *hfi, unsigned int context, const uint8_t *entry,
		      uint64_t *flags)
{
	const struct hfi_queue *queue = &hfi->queue[context];

	if (context == HFI_CONTROL_QUEUE &&
	    hfi_status(hfi)->tail.word[0] % (ENTRIES * ENTRY_SIZE / 4) / (ENTRY_SIZE / 4) ==
		    queue->head)
		return false;
	rvt_dma_read_barrier();
	*flags = *(const volatile uint64_t *)(entry + FLAGS_OFFSET);
	rvt_dma_read_barrier();
	return context == HFI_CONTROL_QUEUE || RHF_SEQUENCE(*flags) == queue->sequence;
}

static __rte_always_inline unsigned int receive_from(struct hfi *hfi, unsigned int context)
{
	struct hfi_queue *queue = &hfi->queue[context];
	unsigned int taken = 0;

	for (; taken < BURST; taken++) {
		const uint8_t *entry = RTE_PTR_ADD(queue->headers.addr, queue->head * ENTRY_SIZE);
		uint64_t flags;
		int dropped;

		if (!has_entry(hfi, context, entry, &flags))
			break;
		dropped = take_entry(hfi, queue, entry, flags);
		if (unlikely(dropped >= 0))
			rvt_count(hfi->engine, dropped, 1);
		queue->head = (queue->head + 1) % ENTRIES;
		queue->sequence = queue->sequence % RHF_LAST_SEQUENCE + 1;
	}
	/* The buffer at the eager head is still being filled; earlier ones go back. */
	if (queue->eager_head != queue->returned_eager_head) {
		queue->returned_eager_head = queue->eager_head;
		hfi_write(hfi, user_register(RCV_EAGER_HEAD, context), queue->eager_head);
	}
	if ((queue->head - queue->returned_head) % ENTRIES >= BURST) {
		queue->returned_head = queue->head;
		hfi_write(hfi, user_register(RCV_HDR_HEAD, context),
			  queue->head * (ENTRY_SIZE / 4));
	}
	return taken;
}

unsigned int rvt_hfi_receive(struct hfi *hfi)
{
	return receive_from(hfi, HFI_DATA_QUEUE) + receive_from(hfi, HFI_CONTROL_QUEUE);
}
