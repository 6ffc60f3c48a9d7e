/* SPDX-License-Identifier: BSD-3-Clause */
/* Places the packets of a SEND or a WRITE, for RC and UC alike. */
#include "transport/internal.h"

static inline enum rvt_verdict place_send(struct rvt_qp *qp, const struct rvt_header *header,
					  uint32_t offset)
{
	const struct rvt_recv_wqe *wqe;

	if (unlikely(!rvt_has_receive(qp)))
		return RVT_NO_RECEIVE;
	wqe = rvt_oldest_receive(qp);
	if (unlikely(header->length > wqe->length - offset))
		return RVT_RECEIVE_TOO_SHORT;
	if (unlikely(!rvt_scatter(qp, wqe->sge, offset, header->payload, header->length,
				  RVT_ACCESS_RECEIVE)))
		return RVT_RECEIVE_BAD_LKEY;
	if (unlikely(header->traits & RVT_HAS_IETH) && !rvt_invalidate_key(qp, header->imm, true))
		return RVT_BAD_INVALIDATE;
	return RVT_ACCEPTED;
}

static inline enum rvt_verdict place_write(struct rvt_qp *qp, const struct rvt_header *header,
					   uint32_t offset)
{
	struct ibv_sge *target = &qp->responder.target;
	bool has_imm = header->traits & RVT_HAS_IMM;
	uint32_t left;

	if (header->traits & RVT_IS_FIRST) {
		if (unlikely(!(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE)))
			return RVT_NOT_ENABLED;
		*target = (struct ibv_sge){header->addr, header->dma_length, header->rkey};
	}
	left = target->length - offset;
	if (unlikely(header->traits & RVT_IS_LAST ? header->length != left
						  : header->length >= left) ||
	    unlikely(target->length > RVT_MAX_MESSAGE))
		return RVT_BAD_LENGTH;
	if (has_imm && !rvt_has_receive(qp))
		return RVT_NO_RECEIVE;
	if (unlikely(!rvt_scatter(qp, target, offset, header->payload, header->length,
				  IBV_ACCESS_REMOTE_WRITE)))
		return has_imm ? RVT_BAD_RKEY_WITH_IMM : RVT_BAD_RKEY;
	return RVT_ACCEPTED;
}

static inline void complete_receive(struct rvt_qp *qp, const struct rvt_header *header,
				    uint32_t length)
{
	struct ibv_wc wc;

	rvt_describe_receive(qp, &wc,
			     header->traits & RVT_IS_SEND ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
			     length);
	if (header->traits & RVT_HAS_IMM) {
		wc.wc_flags = IBV_WC_WITH_IMM;
		wc.imm_data = htobe32(header->imm);
	} else if (header->traits & RVT_HAS_IETH) {
		wc.wc_flags = IBV_WC_WITH_INV;
		wc.invalidated_rkey = header->imm;
	}
	rvt_recv_complete(qp, &wc, header->bth[0] & RVT_BTH0_SOLICITED);
}

/* Unless the packet is accepted, the message stands where it stood. */
enum rvt_verdict rvt_place_message(struct rvt_qp *qp, const struct rvt_header *header)
{
	struct rvt_responder *responder = &qp->responder;
	unsigned int traits = header->traits;
	enum rvt_message message = traits & RVT_IS_SEND ? RVT_MESSAGE_SEND : RVT_MESSAGE_WRITE;
	uint32_t offset = traits & RVT_IS_FIRST ? 0 : responder->offset;
	enum rvt_verdict verdict;

	if (unlikely(responder->message != (traits & RVT_IS_FIRST ? RVT_MESSAGE_NONE : message)))
		return RVT_BAD_SEQUENCE;
	if (unlikely(!rvt_length_fits_path(qp, header)))
		return RVT_BAD_LENGTH;
	verdict = traits & RVT_IS_SEND ? place_send(qp, header, offset)
				       : place_write(qp, header, offset);
	if (unlikely(verdict != RVT_ACCEPTED))
		return verdict;

	responder->psn += header->span;
	responder->offset = offset + header->length;
	if (!(traits & RVT_IS_LAST)) {
		responder->message = message;
		return RVT_ACCEPTED;
	}
	responder->message = RVT_MESSAGE_NONE;
	responder->msn++;
	if (traits & (RVT_IS_SEND | RVT_HAS_IMM))
		complete_receive(qp, header, responder->offset);
	return RVT_ACCEPTED;
}
