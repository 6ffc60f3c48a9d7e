/* SPDX-License-Identifier: BSD-3-Clause */
/* TID RDMA as the transport sees it: negotiation, which requests it takes, and in what order. */
#include <stdlib.h>

#include "drivers/net/hfi/tid.h"

/* A responder waits this many of its peer's timeouts for data: longer than all retries take. */
#define PATIENCE_TIMEOUTS 56
#define TIMEOUT_UNIT UINT64_C(4096)
#define TIMEOUT_FOR_NONE 18

#define CODE_BITS 4

static bool path_suits(struct rvt_qp *qp)
{
	const struct hfi_path *path = hfi_path_of(&qp->path);

	return !qp->path.local && !path->has_grh && !path->route.is_16b;
}

static bool converts(const struct tid_qp *tid, const struct rvt_send_wqe *wqe)
{
	if (!tid->peer.takes_requests || wqe->length < tid->peer.segment_size ||
	    wqe->length % TID_PAGE || wqe->flags & IBV_SEND_INLINE || !path_suits(tid->qp))
		return false;
	if (wqe->opcode == IBV_WR_RDMA_READ)
		return rvt_hfi_can_map(tid->qp, wqe->sge, wqe->num_sge, IBV_ACCESS_LOCAL_WRITE);
	return wqe->opcode == IBV_WR_RDMA_WRITE && wqe->remote.addr % TID_PAGE == 0;
}

static bool is_tid_read(const struct rvt_send_wqe *wqe)
{
	return wqe->operation & RVT_OP_PRIVATE && wqe->opcode == IBV_WR_RDMA_READ;
}

/*
 * A write's data travels outside the QP's sequence, so it runs alone. Reads follow each other, and
 * anything may follow them but an ordinary fetch, since their segments use up max_rd_atomic.
 */
static bool may_follow(const struct rvt_qp *qp, const struct rvt_send_wqe *wqe, bool converted)
{
	const struct rvt_requester *requester = &qp->requester;

	if (requester->acked == requester->sent)
		return true;
	if (converted)
		return wqe->opcode == IBV_WR_RDMA_READ &&
		       is_tid_read(rvt_request_at(qp, requester->sent - 1));
	return !tid_of(qp)->writer.wqe && !(wqe->operation & RVT_OP_FETCHES &&
					    is_tid_read(rvt_request_at(qp, requester->acked)));
}

static bool start(struct rvt_qp *qp, struct rvt_send_wqe *wqe, uint32_t *psns)
{
	bool converted = converts(tid_of(qp), wqe);

	if (!may_follow(qp, wqe, converted))
		return false;
	if (converted)
		wqe->operation |= RVT_OP_PRIVATE | RVT_OP_FETCHES;
	if (converted && wqe->opcode == IBV_WR_RDMA_WRITE)
		*psns = rvt_hfi_begin_write(tid_of(qp), wqe);
	return true;
}

static uint32_t send_request(struct rvt_qp *qp, const struct rvt_send_wqe *wqe, uint32_t psn)
{
	if (wqe->opcode == IBV_WR_RDMA_READ)
		return rvt_hfi_request_read(tid_of(qp), wqe, psn);
	return rvt_hfi_request_write(tid_of(qp)) ? wqe->end_psn - psn : 0;
}

static const struct tid_arrival *arrival_of(const struct rvt_header *header)
{
	return container_of(header, const struct tid_arrival, common);
}

static enum rvt_verdict accept_request(struct rvt_qp *qp, const struct rvt_header *header,
				       struct rvt_response *response)
{
	bool is_write = header->traits & RVT_IS_WRITE;
	unsigned int access = is_write ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
	struct tid_qp *tid = tid_of(qp);
	struct rvt_grant spare;

	if (!(qp->attr.qp_access_flags & access))
		return RVT_NOT_ENABLED;
	if (!header->dma_length || header->dma_length % TID_PAGE ||
	    header->dma_length > RVT_MAX_MESSAGE)
		return RVT_BAD_LENGTH;
	response->source = (struct ibv_sge){header->addr, header->dma_length, header->rkey};
	if (!rvt_find_grant(qp, &response->source, access, &spare))
		return RVT_BAD_RKEY;
	tid->is_write[qp->responder.accepted % TID_RESPONSES] = is_write;
	if (is_write)
		return rvt_hfi_accept_write(tid, response);
	response->end_psn = qp->responder.psn + rvt_psn_count(qp, header->dma_length);
	return rvt_hfi_accept_read(tid, arrival_of(header), qp->responder.accepted)
		       ? RVT_ACCEPTED
		       : RVT_BAD_LENGTH;
}

static bool repeats(struct rvt_qp *qp, const struct rvt_header *header, uint32_t index,
		    uint32_t psn)
{
	const struct rvt_response *response = rvt_response_at(qp, index);
	struct tid_qp *tid = tid_of(qp);

	if (tid->is_write[index % TID_RESPONSES])
		return header->traits & RVT_IS_WRITE && tid->sink.writes &&
		       !rvt_before(response->next_psn, psn);
	return !(header->traits & RVT_IS_WRITE) && psn == response->psn &&
	       header->addr == response->source.addr && header->rkey == response->source.lkey &&
	       header->dma_length == response->source.length &&
	       rvt_hfi_accept_read(tid, arrival_of(header), index);
}

static bool respond(struct rvt_qp *qp, uint32_t index)
{
	struct tid_qp *tid = tid_of(qp);

	return tid->is_write[index % TID_RESPONSES]
		       ? rvt_hfi_answer_write(tid, rvt_response_at(qp, index))
		       : rvt_hfi_answer_read(tid, index);
}

static unsigned int end_turn(struct rvt_qp *qp)
{
	struct tid_qp *tid = tid_of(qp);
	unsigned int sent = rvt_hfi_send_write_ack(tid);

	if (!tid->list_blocked)
		sent += rvt_hfi_send_write_data(tid);
	tid->list_blocked = false;
	return sent;
}

static void clear(struct tid_qp *tid)
{
	memset(&tid->peer, 0, sizeof(*tid) - offsetof(struct tid_qp, peer));
	tid->reader.user.owner = tid->sink.user.owner = tid;
}

/* The state lasts until the QP is destroyed, since the QP can fail within any of the hooks. */
static bool suits(struct rvt_qp *qp)
{
	struct hfi *hfi = qp->device->priv;
	struct tid_qp *tid;

	if (!hfi->expected || qp->attr.path_mtu < IBV_MTU_4096 || !path_suits(qp))
		return false;
	if (qp->extension)
		return true;
	tid = malloc(sizeof(*tid));
	if (!tid)
		return false;
	tid->hooks = (struct rvt_extension){start,   send_request, accept_request,
					    repeats, respond,	   end_turn};
	tid->qp = qp;
	tid->hfi = hfi;
	clear(tid);
	qp->extension = &tid->hooks;
	return true;
}

void rvt_hfi_destroy_qp(struct rvt_qp *qp)
{
	free(tid_of(qp));
}

static uint64_t our_parameters(struct rvt_qp *qp)
{
	uint64_t pages = tid_of(qp)->hfi->options.tid_segment / TID_PAGE;

	return ((uint64_t)HFI_DATA_QUEUE << 56 | (uint64_t)HFI_KDETH_PREFIX << 48 |
		(pages - 1) << 37 | (uint64_t)qp->attr.timeout << 32 | TID_JOB_KEY << 16 |
		TID_READ_SEGMENTS << 10 | TID_WRITE_SEGMENTS << 4) >>
	       CODE_BITS;
}

/* A peer that declines a second time may still have requests under way, so the rest is kept. */
static void take_parameters(struct rvt_qp *qp, uint64_t theirs)
{
	struct tid_qp *tid = tid_of(qp);
	uint64_t word = theirs << CODE_BITS, timeout = HFI_BITS(word, 36, 32);
	uint32_t size = (HFI_BITS(word, 47, 37) + 1) * TID_PAGE;
	bool usable = size <= HFI_MAX_SEGMENT && size % (1u << qp->mtu_shift) == 0;

	tid->peer.takes_requests = false;
	if (HFI_BITS(word, 55, 48) != HFI_KDETH_PREFIX)
		return;
	tid->peer = (struct tid_peer){
		.qpn = HFI_KDETH_PREFIX << 16 | HFI_BITS(word, 63, 56),
		.segment_size = usable ? size : HFI_MAX_SEGMENT,
		.job_key = HFI_BITS(word, 21, 16),
		.read_segments = RTE_MIN(HFI_BITS(word, 15, 10), (uint64_t)TID_READ_SEGMENTS),
		.patience = PATIENCE_TIMEOUTS * TIMEOUT_UNIT
			    << (timeout ? timeout : TIMEOUT_FOR_NONE),
		.urgent = word & HFI_BIT(25),
		.takes_requests = usable,
	};
	hfi_log(tid->hfi, DEBUG, "QP %#x has agreed on TID RDMA, in segments of %u bytes", qp->qpn,
		size);
}

static uint64_t exchange_parameters(struct rvt_qp *qp, uint64_t theirs)
{
	take_parameters(qp, theirs);
	return theirs && tid_of(qp)->peer.qpn ? our_parameters(qp) : 0;
}

static void forget(struct rvt_qp *qp)
{
	struct tid_qp *tid = tid_of(qp);

	rvt_hfi_release_flow(&tid->reader.user);
	rvt_hfi_release_flow(&tid->sink.user);
	clear(tid);
}

const struct rvt_opfn_feature rvt_hfi_opfn_features[] = {
	{RVT_OPFN_TID_RDMA, suits, our_parameters, exchange_parameters, take_parameters, forget},
	{0},
};

/* Only the time for which the engine ran counts against a peer. */
void rvt_hfi_watch_flows(struct hfi *hfi, uint64_t elapsed)
{
	for (unsigned int i = 0; i < hfi->options.tid_flows; i++) {
		struct tid_user *user = hfi->expected->flow[i].user;

		if (user && user == &user->owner->sink.user)
			rvt_hfi_watch_sink(user->owner, elapsed);
	}
}

static bool maps(const struct tid_flow *flow, const struct rvt_mr *mr)
{
	for (size_t i = 0; i < RTE_DIM(flow->region); i++)
		if (flow->region[i] == mr)
			return true;
	return false;
}

/* Reads are mapped again, and the one whose key has gone then fails in its turn. */
void rvt_hfi_revoke(struct rvt_engine *engine, const struct rvt_mr *mr)
{
	struct hfi *hfi = engine->priv;

	for (unsigned int i = 0; hfi->expected && i < hfi->options.tid_flows; i++) {
		struct tid_user *user = hfi->expected->flow[i].user;

		if (!user || !maps(user->flow, mr))
			continue;
		if (user == &user->owner->sink.user) {
			rvt_hfi_refuse_writes(user->owner);
		} else {
			rvt_hfi_release_flow(user);
			rvt_go_back(user->owner->qp);
		}
	}
}
