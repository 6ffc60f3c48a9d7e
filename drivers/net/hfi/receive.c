/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/hfi/receive.h"
#include "drivers/net/hfi/congestion.h"
#include "drivers/net/hfi/csr.h"
#include "drivers/net/hfi/parse.h"
#include "drivers/net/hfi/pma.h"
#include "drivers/net/hfi/port.h"
#include "drivers/net/hfi/queue.h"
#include "drivers/net/hfi/sma.h"
#include "drivers/net/hfi/tid_receive.h"
#include "wire/header.h"

#define FLAGS_OFFSET (HFI_QUEUE_ENTRY_SIZE - 8)
#define BURST 32

/* What becomes of a packet, if it is not dropped and charged to a counter. */
#define TAKEN (-1)
#define LATER (-2) /* another engine is in the way, so it stays in its queue */

static bool is_for_us(const struct hfi *hfi, const struct hfi_arrival *in)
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
static void describe_origin(const struct hfi *hfi, struct hfi_arrival *in)
{
	struct rvt_origin *origin = &in->packet.origin;

	origin->slid = hfi_is_extended(in->route.slid) ? 0 : in->route.slid;
	origin->dlid = hfi_narrow_lid(in->route.dlid);
	origin->sl = in->route.sl;
	origin->congested = in->fecn && hfi->device->forward; /* or else congestion.c answers it */
	if (unlikely(!origin->global && (!origin->slid || hfi_is_extended(hfi->lid)))) {
		origin->global = true;
		origin->sgid = origin->dgid = hfi->device->port.gid[1];
		origin->sgid.global.interface_id = htobe64(OPA_LID_GUID | in->route.slid);
	}
}

/* A request may change anything about the port. */
static int deliver_smp(struct hfi *hfi, struct hfi_arrival *in, uint16_t pkey)
{
	struct rvt_header header;

	if (in->packet.header[0] != (RVT_SERVICE_UD | RVT_SEND_ONLY) ||
	    !rvt_parse_header(&in->packet, &header))
		return RVT_DROP_MALFORMED;
	if (!rvt_engine_hold_others(hfi->device)) {
		hfi_undo_parse(in);
		return LATER;
	}
	rvt_hfi_receive_smp(hfi, &in->route, pkey, header.payload, header.length);
	rvt_engine_release_others(hfi->device);
	return TAKEN;
}

static int deliver(struct hfi_engine *own, struct hfi_arrival *in)
{
	struct hfi *hfi = own->hfi;
	const uint8_t *bth = in->packet.header;
	uint16_t pkey = bth[2] << 8 | bth[3];
	bool for_qp0 = !(bth[5] | bth[6] | bth[7]), for_qp1 = !(bth[5] | bth[6]) && bth[7] == 1;
	struct rvt_header header;

	if (unlikely(!is_for_us(hfi, in) || for_qp0 != (in->route.sc == OPA_MANAGEMENT_SC) ||
		     bth[5] == HFI_KDETH_PREFIX))
		return RVT_DROP_ADDRESS;
	if (in->route.is_16b && !rvt_hfi_has_pkey(hfi, pkey, false)) {
		hfi->port_counter[HFI_RCV_CONSTRAINT_ERRORS]++;
		return RVT_DROP_PKEY;
	}
	if (unlikely(for_qp0 || for_qp1) && own->engine != hfi->engine)
		return RVT_DROP_ADDRESS; /* a sound chip steers these to engine 0 */
	if (unlikely(for_qp0))
		return deliver_smp(hfi, in, pkey);
	if (unlikely(for_qp1) && bth[0] == (RVT_SERVICE_UD | RVT_SEND_ONLY) &&
	    rvt_parse_header(&in->packet, &header) && rvt_hfi_receive_pma(hfi, &in->route, &header))
		return TAKEN;
	if (unlikely(in->fecn || in->becn))
		rvt_hfi_note_congestion(own, &in->route, bth, in->fecn, in->becn);
	if (unlikely(bth[0] == OPA_OPCODE_CNP)) {
		rvt_count(own->engine, in->becn ? RVT_RX_CNPS : RVT_DROP_MALFORMED, 1);
		return TAKEN;
	}
	describe_origin(hfi, in);
	if (likely(rvt_receive_packet(own->engine, &in->packet)))
		return TAKEN;
	hfi_undo_parse(in);
	return LATER;
}

/* Sequence, generation and TID errors of an expected packet are passed on to TID RDMA. */
static int deliver_kdeth(struct hfi_engine *own, struct hfi_arrival *in, uint64_t flags)
{
	struct hfi *hfi = own->hfi;
	uint64_t flow_errors = RHF_TYPE(flags) == RHF_TYPE_EXPECTED
				       ? RHF_SEQUENCE_ERROR | RHF_GENERATION_ERROR | RHF_TID_ERROR
				       : 0;
	bool parsed = rvt_hfi_parse_9b(in, flags), damaged = RHF_ERRORS(flags & ~flow_errors);

	if (parsed && damaged && flow_errors)
		rvt_hfi_note_damage(hfi, in->packet.header, flags);
	if (damaged || !parsed)
		return flags & RHF_BAD_ICRC ? RVT_DROP_ICRC : RVT_DROP_MALFORMED;
	if (!is_for_us(hfi, in) || in->route.sc == OPA_MANAGEMENT_SC)
		return RVT_DROP_ADDRESS;
	if (in->fecn || in->becn)
		rvt_hfi_note_congestion(own, &in->route, in->packet.header, in->fecn, in->becn);
	describe_origin(hfi, in);
	return rvt_hfi_receive_tid(hfi, &in->packet, flags);
}

static int take_entry(struct hfi_engine *own, struct hfi_queue *queue, const uint8_t *entry,
		      uint64_t flags)
{
	struct hfi_arrival in = {.length = 4 * RHF_DWORDS(flags), .packet.psns = 1};
	uint32_t offset = RHF_HEADER_OFFSET(flags);

	if (unlikely(offset > FLAGS_OFFSET - OPA_LRH_9B || RHF_SEQUENCE(flags) != queue->sequence))
		return RVT_DROP_MALFORMED;
	in.header = entry + offset;
	in.header_length = FLAGS_OFFSET - offset;
	if (flags & RHF_USES_EAGER) {
		if (unlikely(RHF_EAGER_INDEX(flags) >= HFI_EAGER_BUFFERS ||
			     RHF_EAGER_OFFSET(flags) + in.length >
				     HFI_EAGER_BUFFER_SIZE + in.header_length))
			return RVT_DROP_MALFORMED;
		queue->eager_head = RHF_EAGER_INDEX(flags);
		in.eager =
			RTE_PTR_ADD(queue->eager.addr, queue->eager_head * HFI_EAGER_BUFFER_SIZE +
							       RHF_EAGER_OFFSET(flags));
	}
	if (unlikely(RHF_TYPE(flags) <= RHF_TYPE_EAGER))
		return deliver_kdeth(own, &in, flags);
	if (unlikely(RHF_ERRORS(flags)))
		return flags & RHF_BAD_ICRC ? RVT_DROP_ICRC : RVT_DROP_MALFORMED;
	if (RHF_TYPE(flags) == RHF_TYPE_IB
		    ? !rvt_hfi_parse_9b(&in, flags)
		    : RHF_TYPE(flags) != RHF_TYPE_BYPASS || !rvt_hfi_parse_16b(own->hfi, &in))
		return RVT_DROP_MALFORMED;
	return deliver(own, &in);
}

/* The control queue's sequence numbers cannot be relied on, so it goes by its tail. */
static bool has_entry(const struct hfi *hfi, unsigned int context, const uint8_t *entry,
		      uint64_t *flags)
{
	const struct hfi_queue *queue = &hfi->queue[context];

	if (context == HFI_CONTROL_QUEUE &&
	    hfi_status(hfi)->tail.word[0] % (HFI_QUEUE_ENTRIES * HFI_QUEUE_ENTRY_SIZE / 4) /
			    (HFI_QUEUE_ENTRY_SIZE / 4) ==
		    queue->head)
		return false;
	rvt_dma_read_barrier();
	*flags = *(const volatile uint64_t *)(entry + FLAGS_OFFSET);
	rvt_dma_read_barrier();
	return context == HFI_CONTROL_QUEUE || RHF_SEQUENCE(*flags) == queue->sequence;
}

static __rte_always_inline unsigned int receive_from(struct hfi_engine *own, unsigned int context)
{
	struct hfi *hfi = own->hfi;
	struct hfi_queue *queue = &hfi->queue[context];
	unsigned int taken = 0;

	for (; taken < BURST; taken++) {
		const uint8_t *entry =
			RTE_PTR_ADD(queue->headers.addr, queue->head * HFI_QUEUE_ENTRY_SIZE);
		uint64_t flags;
		int fate;

		if (!has_entry(hfi, context, entry, &flags))
			break;
		fate = take_entry(own, queue, entry, flags);
		if (unlikely(fate == LATER))
			break;
		if (unlikely(fate != TAKEN))
			rvt_count(own->engine, fate, 1);
		queue->head = (queue->head + 1) % HFI_QUEUE_ENTRIES;
		queue->sequence = queue->sequence % RHF_LAST_SEQUENCE + 1;
	}
	/* The buffer at the eager head is still being filled; earlier ones go back. */
	if (queue->eager_head != queue->returned_eager_head) {
		queue->returned_eager_head = queue->eager_head;
		hfi_write(hfi, hfi_user_register(RCV_EAGER_HEAD, context), queue->eager_head);
	}
	if ((queue->head - queue->returned_head) % HFI_QUEUE_ENTRIES >= BURST) {
		queue->returned_head = queue->head;
		hfi_write(hfi, hfi_user_register(RCV_HDR_HEAD, context),
			  queue->head * (HFI_QUEUE_ENTRY_SIZE / 4));
	}
	return taken;
}

unsigned int rvt_hfi_receive(struct hfi_engine *own)
{
	unsigned int index = own->engine->index, taken = receive_from(own, HFI_DATA_QUEUE + index);

	return index ? taken : taken + receive_from(own, HFI_CONTROL_QUEUE);
}
