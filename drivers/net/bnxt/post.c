/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/post.h"
#include "drivers/net/bnxt/doorbell.h"
#include "drivers/net/bnxt/fast.h"

#define RC (1u << IBV_QPT_RC)
#define ANY (RC | 1u << IBV_QPT_UD | 1u << RVT_QPT_GSI)
#define SENDS (RVT_OP_INLINE | RVT_OP_TAKES_RECV)
#define ATOMIC (RVT_OP_RD_ATOMIC | RVT_OP_EIGHT_BYTES)

const struct rvt_operation rvt_bnxt_operations[RVT_OPERATION_COUNT] = {
	[IBV_WR_SEND] = {ANY, IBV_WC_SEND, SENDS},
	[IBV_WR_SEND_WITH_IMM] = {ANY, IBV_WC_SEND, SENDS},
	[IBV_WR_SEND_WITH_INV] = {RC, IBV_WC_SEND, SENDS},
	[IBV_WR_RDMA_WRITE] = {RC, IBV_WC_RDMA_WRITE, RVT_OP_INLINE},
	[IBV_WR_RDMA_WRITE_WITH_IMM] = {RC, IBV_WC_RDMA_WRITE, SENDS},
	[IBV_WR_RDMA_READ] = {RC, IBV_WC_RDMA_READ, RVT_OP_RD_ATOMIC},
	[IBV_WR_ATOMIC_CMP_AND_SWP] = {RC, IBV_WC_COMP_SWAP, ATOMIC},
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = {RC, IBV_WC_FETCH_ADD, ATOMIC},
	[IBV_WR_LOCAL_INV] = {RC, IBV_WC_LOCAL_INV, RVT_OP_LOCAL},
	[IBV_WR_BIND_MW] = {RC, IBV_WC_BIND_MW, RVT_OP_LOCAL},
	[RVT_WR_REG_MR] = {RC, RVT_WC_REG_MR, RVT_OP_LOCAL},
};

static const uint8_t wqe_types[RVT_OPERATION_COUNT] = {
	[IBV_WR_SEND] = WQE_SEND,
	[IBV_WR_SEND_WITH_IMM] = WQE_SEND_IMMEDIATE,
	[IBV_WR_SEND_WITH_INV] = WQE_SEND_INVALIDATE,
	[IBV_WR_RDMA_WRITE] = WQE_WRITE,
	[IBV_WR_RDMA_WRITE_WITH_IMM] = WQE_WRITE_IMMEDIATE,
	[IBV_WR_RDMA_READ] = WQE_READ,
	[IBV_WR_ATOMIC_CMP_AND_SWP] = WQE_COMPARE_SWAP,
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = WQE_FETCH_ADD,
	[IBV_WR_LOCAL_INV] = WQE_INVALIDATE,
	[IBV_WR_BIND_MW] = WQE_BIND,
	[RVT_WR_REG_MR] = WQE_REGISTER,
};

static uint8_t wqe_flags(uint8_t flags)
{
	return (flags & IBV_SEND_SIGNALED ? WQE_SIGNAL : 0) |
	       (flags & IBV_SEND_FENCE ? WQE_READ_FENCE : 0) |
	       (flags & IBV_SEND_SOLICITED ? WQE_SOLICITED : 0) |
	       (flags & IBV_SEND_INLINE ? WQE_IS_INLINE : 0);
}

static void fill_sges(struct wqe *wqe, const struct ibv_sge *sge, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		wqe->sge[i] = (struct wqe_sge){sge[i].addr, sge[i].lkey, sge[i].length};
	wqe->header.slots = WQE_HEADER_SLOTS + count;
}

static void fill_operands(struct wqe_header *header, const struct bnxt_qp *hw_qp,
			  const struct rvt_send_wqe *request)
{
	switch (header->type) {
	case WQE_COMPARE_SWAP:
		header->word = request->rkey;
		header->atomic.address = request->remote.addr;
		header->atomic.swap_add = request->remote.swap;
		header->atomic.compare = request->remote.compare_add;
		return;
	case WQE_FETCH_ADD:
		header->word = request->rkey;
		header->atomic.address = request->remote.addr;
		header->atomic.swap_add = request->remote.compare_add;
		return;
	case WQE_WRITE:
	case WQE_WRITE_IMMEDIATE:
	case WQE_READ:
		header->rdma.address = request->remote.addr;
		header->rdma.key = request->rkey;
		break;
	default:
		if (hw_qp->type != IBV_QPT_RC) {
			header->send.qkey = request->ud.qkey;
			header->send.qp = request->ud.qpn & RVT_QPN_MASK;
			header->send.ah = rvt_wqe_address(request)->id;
		}
	}
	header->send.length = request->length;
	if (header->type == WQE_SEND_IMMEDIATE || header->type == WQE_WRITE_IMMEDIATE)
		header->word = be32toh(request->imm_data);
	else if (header->type == WQE_SEND_INVALIDATE)
		header->word = request->invalidate_rkey;
}

/* A bind that the card might not refuse names no window, so that the card fails it in its turn. */
static void fill_bind(struct wqe_header *header, const struct rvt_send_wqe *request)
{
	bool zero_based = request->bind.access & IBV_ACCESS_ZERO_BASED;
	bool allowed = request->bind.type_1 ? !zero_based : request->bind.length > 0;

	header->slots = region_access(request->bind.access & RVT_ACCESS_REMOTE);
	header->word =
		(zero_based ? BIND_ZERO_BASED : 0) | (request->bind.type_1 ? 0 : BIND_TYPE_2);
	header->bind.region_key = request->bind.region_key;
	header->bind.key =
		allowed && request->bind.length <= MAX_WINDOW_LENGTH ? request->rkey : KEY_NONE;
	header->bind.address = request->bind.addr;
	header->bind.length = request->bind.length;
}

/* Gives the entry at the cursor its PSNs, and moves on. */
static void finish_entry(struct bnxt_qp *hw_qp, uint8_t type, uint32_t packets)
{
	uint32_t index = hw_qp->sq.cursor++ & hw_qp->sq.mask, start = hw_qp->psn;
	uint16_t slot = index * (sizeof(struct wqe) / SLOT_SIZE);

	if (!hw_qp->psn_table)
		return;
	hw_qp->psn = (start + packets) & PSN_MASK;
	if (!hw_qp->bnxt->has_msn_table)
		((struct psn_entry *)hw_qp->psn_table)[index] =
			(struct psn_entry){.type_start = (uint32_t)type << 24 | start,
					   .next = hw_qp->psn,
					   .first_slot = slot};
	else if (packets)
		((uint64_t *)hw_qp->psn_table)[hw_qp->msn++ & hw_qp->sq.mask] =
			MSN_ENTRY(start, hw_qp->psn, slot);
}

static void fill_send(struct bnxt_qp *hw_qp, const struct rvt_send_wqe *request)
{
	struct wqe *wqe = RING_ENTRY(struct wqe, &hw_qp->sq, hw_qp->sq.cursor);
	uint32_t length = request->length;

	wqe->header = (struct wqe_header){.type = wqe_types[request->opcode],
					  .flags = wqe_flags(request->flags),
					  .atomic = {0}};
	if (unlikely(request->operation & RVT_OP_LOCAL)) {
		wqe->header.flags &= ~WQE_IS_INLINE;
		if (wqe->header.type == WQE_BIND)
			fill_bind(&wqe->header, request);
		else
			rvt_bnxt_fast_post(hw_qp->bnxt, wqe, request);
		finish_entry(hw_qp, wqe->header.type, 0);
		return;
	}
	fill_operands(&wqe->header, hw_qp, request);
	if (request->flags & IBV_SEND_INLINE) {
		memcpy(wqe->data, request->sge, length);
		wqe->header.slots = WQE_HEADER_SLOTS + (length + SLOT_SIZE - 1) / SLOT_SIZE;
	} else {
		fill_sges(wqe, request->sge, request->num_sge);
		if (request->operation & RVT_OP_EIGHT_BYTES && wqe->sge[0].length > length)
			wqe->sge[0].length = length;
	}
	finish_entry(hw_qp, wqe->header.type, length ? ((length - 1) >> hw_qp->mtu_shift) + 1 : 1);
}

void rvt_bnxt_post_send(struct rvt_qp *qp, uint32_t first, uint32_t end)
{
	struct bnxt_qp *hw_qp = bnxt_qp_of(qp);

	for (uint32_t index = first; index != end; index++)
		fill_send(hw_qp, rvt_send_request(qp, index));
	rvt_release(&hw_qp->sends_posted, hw_qp->sq.cursor);
	doorbell_ring_paced(hw_qp->bnxt, &hw_qp->sq, DOORBELL_SQ);
}

void rvt_bnxt_fill_receive(struct ring *ring, uint32_t tag, const struct ibv_sge *sge,
			   unsigned int count)
{
	static const struct ibv_sge empty; /* the card needs at least one */
	struct wqe *wqe = RING_ENTRY(struct wqe, ring, ring->cursor++);

	wqe->header = (struct wqe_header){.type = WQE_RECEIVE, .atomic = {0}};
	wqe->header.tag = tag;
	fill_sges(wqe, count ? sge : &empty, count ? count : 1);
}

void rvt_bnxt_post_recv(struct rvt_qp *qp, uint32_t first, uint32_t end)
{
	struct bnxt_qp *hw_qp = bnxt_qp_of(qp);

	for (uint32_t index = first; index != end; index++) {
		const struct rvt_recv_wqe *request = rvt_recv_request(qp, index);

		rvt_bnxt_fill_receive(&hw_qp->rq, hw_qp->rq.cursor & hw_qp->rq.mask, request->sge,
				      request->num_sge);
	}
	rvt_release(&hw_qp->receives_posted, hw_qp->rq.cursor);
	doorbell_ring_paced(hw_qp->bnxt, &hw_qp->rq, DOORBELL_RQ);
}
