/* SPDX-License-Identifier: BSD-3-Clause */
/* TID RDMA's packets: a BTH, two little-endian KDETH words for the chip, and seven for drivers. */
#include "drivers/net/hfi/tid.h"

#define HEADER_SIZE (RVT_BTH_SIZE + 4 * TID_WORDS)

#define KDETH_VERSION (1u << 30)
#define KDETH_SUPPRESS (1u << 29)
#define KDETH_INTERRUPT (1u << 28)
#define KDETH_OFFSET_UNIT 64
#define KDETH_LARGE_UNIT (1u << 15)

/* A TID, as a list has it: a pair of entries, which of the two, and their size. */
#define TID_PAIR(tid) HFI_BITS(tid, 31, 22)
#define TID_WHICH(tid) HFI_BITS(tid, 21, 20)
#define TID_SIZE(tid) (HFI_BITS(tid, 10, 0) * TID_PAGE)

_Static_assert(HEADER_SIZE <= RVT_MAX_HEADER, "the header must fit a packet descriptor");

static const struct {
	void (*receive)(struct tid_qp *tid, const struct tid_arrival *in);
	uint16_t traits;
	bool expected;
} opcodes[] = {
	[TID_WRITE_REQUEST % 8] = {NULL, RVT_IS_FETCH | RVT_IS_WRITE, false},
	[TID_WRITE_RESPONSE % 8] = {rvt_hfi_receive_write_offer, RVT_IS_RESPONSE, false},
	[TID_WRITE_DATA % 8] = {rvt_hfi_receive_write_data, 0, true},
	[TID_WRITE_DATA_LAST % 8] = {rvt_hfi_receive_write_data, 0, true},
	[TID_READ_REQUEST % 8] = {NULL, RVT_IS_FETCH, false},
	[TID_READ_RESPONSE % 8] = {rvt_hfi_receive_read_data, RVT_IS_RESPONSE, true},
	[TID_RESYNC % 8] = {rvt_hfi_receive_resync, 0, false},
	[TID_ACK % 8] = {rvt_hfi_receive_write_ack, RVT_IS_RESPONSE, false},
};

static bool transmit(struct tid_qp *tid, const struct tid_header *header,
		     struct rvt_tx_packet *packet)
{
	struct rvt_qp *qp = tid->qp;
	uint32_t kdeth[] = {htole32(KDETH_VERSION | header->word[TID_KDETH]),
			    htole32(tid->peer.job_key)};
	uint8_t *at = rvt_begin_packet(qp, packet, header->opcode, 0, header->psn,
				       header->psn & RVT_BTH2_ACK_REQUEST);

	packet->header_length = HEADER_SIZE;
	packet->span = 1;
	rvt_put32(packet->header + 4, header->qpn ? header->qpn : tid->peer.qpn);
	at = mempcpy(at, kdeth, sizeof(kdeth));
	for (unsigned int i = RTE_DIM(kdeth); i < TID_VERBS_QP; i++)
		at = rvt_put32(at, header->word[i]);
	rvt_put32(at, qp->path.dest_qpn);
	return rvt_transmit(qp, packet);
}

static bool send_with_list(struct tid_qp *tid, const struct tid_header *header,
			   const uint32_t *list, uint32_t count)
{
	struct rvt_tx_packet packet;

	rvt_begin_control(tid->qp, &packet, header->opcode, 0, list, count * sizeof(*list));
	return transmit(tid, header, &packet);
}

bool rvt_hfi_send_control(struct tid_qp *tid, const struct tid_header *header)
{
	return send_with_list(tid, header, NULL, 0);
}

bool rvt_hfi_send_offer(struct tid_flow *flow, const struct tid_segment *segment,
			struct tid_header *header)
{
	struct tid_qp *tid = flow->user->owner;
	uint32_t list[TID_PAIRS];

	for (uint32_t i = 0; i < segment->pairs; i++)
		list[i] = htole32(flow->tid[(segment->pair + i) % TID_PAIRS]);
	header->word[TID_FLOW_PSN] = tid_psn(flow->generation, segment->first);
	header->word[TID_FLOW_QP] = tid_flow_qpn(flow);
	tid->list_blocked = !send_with_list(tid, header, list, segment->pairs);
	return !tid->list_blocked;
}

struct tid_header rvt_hfi_tid_request(enum tid_opcode opcode, const struct rvt_send_wqe *wqe,
				      uint32_t psn, uint32_t offset, uint32_t length)
{
	return (struct tid_header){
		.opcode = opcode,
		.psn = psn | RVT_BTH2_ACK_REQUEST,
		.word[TID_ADDRESS_HIGH] = (wqe->remote.addr + offset) >> 32,
		.word[TID_ADDRESS_LOW] = wqe->remote.addr + offset,
		.word[TID_RKEY] = wqe->rkey,
		.word[TID_LENGTH] = RTE_MIN(length, wqe->length - offset),
	};
}

bool rvt_hfi_parse_offer(const struct rvt_qp *qp, const struct tid_arrival *in, uint32_t length,
			 struct tid_offer *offer)
{
	uint32_t count = in->common.length / sizeof(uint32_t), covered = 0;

	offer->qpn = in->tid.word[TID_FLOW_QP];
	offer->generation = tid_generation(in->tid.word[TID_FLOW_PSN]);
	offer->first = tid_sequence(in->tid.word[TID_FLOW_PSN]);
	offer->end = offer->first + (int32_t)rvt_psn_count(qp, length);
	if (count > RTE_DIM(offer->tid) || offer->qpn >> 16 != HFI_KDETH_PREFIX ||
	    offer->end > TID_SEQUENCE_END)
		return false;
	for (uint32_t i = 0; i < count && covered < length; i++) {
		memcpy(&offer->tid[i], in->common.payload + i * sizeof(uint32_t), sizeof(uint32_t));
		offer->tid[i] = le32toh(offer->tid[i]);
		if (covered % (1u << qp->mtu_shift) || !TID_WHICH(offer->tid[i]))
			return false;
		covered += TID_SIZE(offer->tid[i]);
	}
	return covered >= length;
}

bool rvt_hfi_send_data(struct tid_qp *tid, const struct tid_offer *offer, uint32_t nth,
		       struct tid_header *header, struct rvt_tx_packet *packet)
{
	int32_t sequence = offer->first + (int32_t)nth;
	uint32_t offset = nth << tid->qp->mtu_shift;
	const uint32_t *entry = offer->tid;

	for (; offset >= TID_SIZE(*entry); entry++)
		offset -= TID_SIZE(*entry);
	header->qpn = offer->qpn;
	header->psn |= tid_psn(offer->generation, sequence);
	header->word[TID_KDETH] = TID_WHICH(*entry) << 26 | TID_PAIR(*entry) << 16 |
				  KDETH_LARGE_UNIT | offset / KDETH_OFFSET_UNIT;
	if (sequence + 1 != offer->end)
		header->word[TID_KDETH] |=
			KDETH_SUPPRESS | (tid->peer.urgent ? KDETH_INTERRUPT : 0);
	return transmit(tid, header, packet);
}

static void parse(const struct rvt_rx_packet *packet, struct tid_arrival *in)
{
	struct rvt_header *common = &in->common;
	const uint8_t *cursor = packet->header;
	const uint32_t *word = in->tid.word;

	for (unsigned int i = 0; i < RTE_DIM(common->bth); i++)
		common->bth[i] = rvt_take32(&cursor);
	for (unsigned int i = 0; i < TID_WORDS; i++)
		in->tid.word[i] = rvt_take32(&cursor); /* nothing reads the chip's two */
	in->tid.opcode = rvt_header_opcode(common);
	in->tid.qpn = common->bth[1] & RVT_QPN_MASK;
	in->tid.psn = common->bth[2] & ~RVT_BTH2_ACK_REQUEST;
	common->traits = opcodes[in->tid.opcode % 8].traits;
	common->span = 1;
	common->length = packet->length - HEADER_SIZE;
	common->payload = packet->payload;
	common->origin = &packet->origin;
	common->addr = (uint64_t)word[TID_ADDRESS_HIGH] << 32 | word[TID_ADDRESS_LOW];
	common->rkey = word[TID_RKEY];
	common->dma_length = word[TID_LENGTH];
}

/*
 * The chip places payload before it has seen the ICRC, so a duplicate can spoil what came whole.
 * Only the BTH is believed here: the header's own CRC covers that.
 */
void rvt_hfi_note_damage(struct hfi *hfi, const uint8_t *bth, uint64_t flags)
{
	const uint8_t *cursor = bth + 4;
	struct tid_header header;
	struct tid_flow *flow;
	struct tid_qp *tid;

	if (!hfi->expected || !(flags & RHF_SEQUENCE_ERROR) ||
	    flags & (RHF_GENERATION_ERROR | RHF_TID_ERROR))
		return;
	header.qpn = rvt_take32(&cursor) & RVT_QPN_MASK;
	header.psn = rvt_take32(&cursor) & ~RVT_BTH2_ACK_REQUEST;
	flow = &hfi->expected->flow[HFI_BITS(header.qpn, 15, 11)];
	if (!flow->user || !tid_is_current(flow, &header))
		return;
	tid = flow->user->owner;
	if (!flow->count || tid_sequence(header.psn) < tid_segment_at(flow, 0)->first)
		rvt_rc_error(tid->qp, IBV_EVENT_QP_FATAL,
			     "a damaged duplicate landed on TID RDMA data that had arrived");
	else if (flow->user == &tid->sink.user)
		rvt_hfi_note_write_damage(tid, tid_sequence(header.psn));
	else
		rvt_hfi_note_read_gap(tid);
}

int rvt_hfi_receive_tid(struct hfi *hfi, const struct rvt_rx_packet *packet, uint64_t flags)
{
	struct tid_arrival in = {.out_of_sequence = flags & RHF_SEQUENCE_ERROR};
	uint8_t opcode = packet->header[0];
	struct rvt_qp *qp;

	if (opcode < TID_WRITE_REQUEST || opcode > TID_ACK ||
	    opcodes[opcode % 8].expected != (RHF_TYPE(flags) == RHF_TYPE_EXPECTED))
		return RVT_DROP_MALFORMED;
	if (flags & (RHF_GENERATION_ERROR | RHF_TID_ERROR))
		return RVT_DROP_SEQUENCE;
	parse(packet, &in);
	qp = rvt_find_qp(hfi->device, in.tid.word[TID_VERBS_QP] & RVT_QPN_MASK);
	if (!qp)
		return RVT_DROP_NO_QP;
	if (!qp->extension || !tid_of(qp)->peer.qpn)
		return RVT_DROP_QP_STATE;
	if (!rvt_admit_private(qp, &in.common))
		return -1;
	if (in.common.traits & RVT_IS_FETCH)
		rvt_receive_request(qp, &in.common);
	else
		opcodes[opcode % 8].receive(tid_of(qp), &in);
	return -1;
}
