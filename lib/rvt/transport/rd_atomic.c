/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/rd_atomic.h"

#include "core/access.h"
#include "transport/opfn.h"
#include "transport/path.h"
#include "transport/receive_burst.h"
#include "util/persist.h"
#include "util/watch.h"

static bool is_private(const struct rvt_header *header)
{
	return rvt_header_opcode(header) >= RVT_FIRST_PRIVATE_OPCODE;
}

static enum rvt_rx_status find_word(struct rvt_qp *qp, const struct rvt_header *header,
				    unsigned int access, uint64_t **word)
{
	struct ibv_sge target = {header->addr, sizeof(**word), header->rkey};
	const struct rvt_grant *grant;
	struct rvt_grant spare;
	struct rvt_piece piece;

	if (!(qp->attr.qp_access_flags & access))
		return RVT_NOT_ENABLED;
	if (target.addr % sizeof(**word))
		return RVT_MISALIGNED;
	grant = rvt_find_grant(qp, &target, access, &spare);
	if (!grant)
		return RVT_BAD_RKEY;
	piece = rvt_grant_piece(grant, target.addr, target.length);
	if (unlikely(grant == &spare) && !rvt_piece_is_intact(grant, target.addr, piece))
		return RVT_BAD_RKEY;
	*word = piece.addr;
	return (uintptr_t)*word % sizeof(**word) ? RVT_MISALIGNED : RVT_ACCEPTED;
}

static enum rvt_rx_status run_atomic(struct rvt_qp *qp, const struct rvt_header *header,
				     struct rvt_response *response)
{
	uint64_t *word;
	enum rvt_rx_status status = find_word(qp, header, IBV_ACCESS_REMOTE_ATOMIC, &word);

	if (status != RVT_ACCEPTED)
		return status;
	response->atomic = true;
	response->original = header->compare;
	return rvt_try_atomic(word, rvt_header_operation(header) == RVT_FETCH_ADD, header->swap_add,
			      &response->original)
		       ? RVT_ACCEPTED
		       : RVT_BAD_RKEY;
}

/* Even a QP that has OPFN off answers, to decline. */
static enum rvt_rx_status negotiate(struct rvt_qp *qp, const struct rvt_header *header,
				    struct rvt_response *response)
{
	response->atomic = true;
	response->original = rvt_opfn_respond(qp, header->compare);
	return RVT_ACCEPTED;
}

static enum rvt_rx_status run_atomic_write(struct rvt_qp *qp, const struct rvt_header *header)
{
	enum rvt_rx_status status = RVT_BAD_LENGTH;
	uint64_t *word;

	if (header->length == sizeof(*word) && header->dma_length == sizeof(*word))
		status = find_word(qp, header, IBV_ACCESS_REMOTE_WRITE, &word);
	if (status == RVT_ACCEPTED && !rvt_place((uint8_t *)word, header->payload, sizeof(*word)))
		return RVT_BAD_RKEY;
	return status;
}

/* Earlier writes are placed, and sending the response makes them visible. Storage may be behind. */
static enum rvt_rx_status run_flush(struct rvt_qp *qp, const struct rvt_header *header)
{
	unsigned int type = header->feth & RVT_FETH_TYPE;
	unsigned int level = (header->feth & RVT_FETH_LEVEL) >> RVT_FETH_LEVEL_SHIFT;
	unsigned int access = (type & RVT_FLUSH_GLOBAL ? RVT_ACCESS_FLUSH_GLOBAL : 0) |
			      (type & RVT_FLUSH_PERSISTENT ? RVT_ACCESS_FLUSH_PERSISTENT : 0);
	const struct rvt_grant *plain = rvt_plain_grant(qp, header->rkey);
	struct rvt_grant grant;
	uint64_t addr, length;
	char *start;

	if (!rvt_flush_is_defined(type, level))
		return RVT_BAD_FLUSH;
	if (access & ~qp->attr.qp_access_flags)
		return RVT_NOT_ENABLED;
	if (!rvt_copy_grant(qp, header->rkey, access, &grant) ||
	    !rvt_grant_allows(qp, &grant, access))
		return RVT_BAD_RKEY;
	addr = level == RVT_FLUSH_MR ? grant.iova : header->addr;
	length = level == RVT_FLUSH_MR ? grant.length : header->dma_length;
	if (!rvt_grant_covers(&grant, addr, length))
		return RVT_BAD_RKEY;
	if (!(type & RVT_FLUSH_PERSISTENT))
		return RVT_ACCEPTED;
	start = grant.base + (addr - grant.iova);
	if (!plain && !rvt_watch_is_intact(grant.mr->watch, start, length))
		return RVT_BAD_RKEY;
	return rvt_persist(start, length) ? RVT_ACCEPTED : RVT_NOT_PERSISTED;
}

static enum rvt_rx_status check_read(struct rvt_qp *qp, const struct rvt_header *header,
				     struct rvt_response *response)
{
	struct rvt_grant spare;

	if (!(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_READ))
		return RVT_NOT_ENABLED;
	if (header->dma_length > RVT_MAX_MESSAGE)
		return RVT_BAD_LENGTH;
	response->source = (struct ibv_sge){header->addr, header->dma_length, header->rkey};
	if (header->traits & RVT_HAS_XRCETH)
		response->srq_number = header->srq_number;
	if (header->dma_length &&
	    !rvt_find_grant(qp, &response->source, IBV_ACCESS_REMOTE_READ, &spare))
		return RVT_BAD_RKEY;
	return RVT_ACCEPTED;
}

/* Whether max_dest_rd_atomic requests have yet to be answered. OPFN's does not count. */
static bool is_full(const struct rvt_qp *qp, const struct rvt_header *header)
{
	const struct rvt_responder *responder = &qp->responder;
	uint32_t depth = qp->attr.max_dest_rd_atomic;

	depth += rvt_is_opfn_request(header) || (depth && qp->opfn.offered);

	return !depth || (responder->accepted - responder->answering >= depth &&
			  rvt_before(responder->sent_psn,
				     rvt_response_at(qp, responder->accepted - depth)->end_psn));
}

static enum rvt_rx_status execute(struct rvt_qp *qp, const struct rvt_header *header,
				  struct rvt_response *response, uint32_t *psns)
{
	if (unlikely(response->is_private)) {
		response->is_write = header->traits & RVT_IS_WRITE;
		response->source = (struct ibv_sge){header->addr, header->dma_length, header->rkey};
		return qp->extension->accept(qp, header, response, qp->responder.accepted, psns);
	}
	if (rvt_is_opfn_request(header))
		return negotiate(qp, header, response);
	if (header->traits & RVT_HAS_ATOMIC_ETH)
		return run_atomic(qp, header, response);
	if (header->traits & RVT_HAS_PAYLOAD)
		return run_atomic_write(qp, header);
	if (header->traits & RVT_HAS_FETH)
		return run_flush(qp, header);
	*psns = rvt_psn_count(qp, header->dma_length);
	return check_read(qp, header, response);
}

static inline enum rvt_rx_status accept_one(struct rvt_qp *qp, const struct rvt_header *header)
{
	struct rvt_responder *responder = &qp->responder;
	struct rvt_response response = {
		.psn = responder->psn, .msn = responder->msn + 1, .is_private = is_private(header)};
	enum rvt_rx_status status;
	uint32_t psns = 1;

	if (responder->message != RVT_MESSAGE_NONE)
		return RVT_BAD_SEQUENCE;
	if (is_full(qp, header) && !(header->traits & RVT_IS_WRITE))
		return RVT_TOO_MANY_RD_ATOMIC;
	status = execute(qp, header, &response, &psns);
	if (status != RVT_ACCEPTED)
		return status;

	/* Keep sent_psn within half the PSN space, however long ago the last response was. */
	if (responder->answering == responder->accepted)
		responder->sent_psn = responder->psn;
	response.start_psn = response.next_psn = response.psn;
	responder->psn = response.end_psn = response.stop_psn = response.psn + psns;
	responder->msn++;
	*rvt_response_at(qp, responder->accepted++) = response;
	if (responder->remembered <= responder->response_mask)
		responder->remembered++;
	/* The slot may have held the replay for a stale duplicate. */
	if (responder->accepted - responder->answering > responder->remembered)
		responder->answering++;
	return RVT_ACCEPTED;
}

static inline bool comes_alone(const struct rvt_header *header)
{
	return is_private(header) || rvt_is_opfn_request(header);
}

/* A later packet that fails has changed nothing, and comes round again as the first. */
enum rvt_rx_status rvt_accept_rd_atomic(struct rvt_qp *qp, struct rvt_header *header)
{
	const uint32_t psn = qp->responder.psn;
	enum rvt_rx_status status;
	uint32_t count = 0;

	while ((status = accept_one(qp, header)) == RVT_ACCEPTED) {
		count++;
		/* Only requests of one PSN each go on as a burst. */
		if (psn + count != qp->responder.psn || comes_alone(header))
			break;
		if (!rvt_next_of_burst(qp, header, count, psn + count) || comes_alone(header))
			break;
	}
	if (!count)
		return status;
	rvt_note_burst_taken(qp, header, count);
	rvt_qp_schedule(qp);
	return RVT_ACCEPTED;
}

/* Whether a duplicate asks for the rest of this very response, or for whole packets of it. */
static bool repeats(const struct rvt_qp *qp, const struct rvt_response *response,
		    const struct rvt_header *header, uint32_t psn)
{
	uint32_t offset = (psn - response->psn) << qp->mtu_shift;
	uint32_t length = header->dma_length, rest = response->source.length - offset;

	if (rvt_header_operation(header) != RVT_READ_REQUEST)
		return response->atomic ? header->traits & RVT_HAS_ATOMIC_ETH
					: !response->source.length;
	return !response->atomic && header->rkey == response->source.lkey &&
	       header->addr == response->source.addr + offset &&
	       (length == rest || (length && length < rest && length % (1u << qp->mtu_shift) == 0));
}

void rvt_repeat_rd_atomic(struct rvt_qp *qp, const struct rvt_header *header, uint32_t psn)
{
	uint32_t index;
	struct rvt_response *response = rvt_find_response(qp, psn, &index);

	if (!response || response->is_private != is_private(header) ||
	    !(response->is_private ? qp->extension->repeats(qp, header, response, index, psn)
				   : repeats(qp, response, header, psn)))
		return;
	/* A later part must not take the place of one that has yet to go. The peer will ask again.
	 */
	if (response->next_psn != response->stop_psn && !rvt_before(psn, response->stop_psn))
		return;
	response->start_psn = response->next_psn = psn;
	response->stop_psn = rvt_header_operation(header) == RVT_READ_REQUEST
				     ? psn + rvt_psn_count(qp, header->dma_length)
				     : response->end_psn;
	if (rvt_before(index, qp->responder.answering))
		qp->responder.answering = index;
	rvt_qp_schedule(qp);
}
