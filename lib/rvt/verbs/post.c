/* SPDX-License-Identifier: BSD-3-Clause */
/* Posting sends and receives. */
#include "verbs/post.h"

#include "core/trace/trace.h"
#include "engine/progress.h"
#include "util/copy.h"

#define SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

#define PREFETCH_REQUESTS 16

static int wrong_state(const struct rvt_qp *qp, const char *request)
{
	return rvt_fail(EINVAL, "cannot post a %s to QP %#x in state %s", request, qp->qpn,
			rvt_qp_state_str(qp->state));
}

static __rte_always_inline int copy_inline(const struct rvt_qp *qp, struct rvt_send_wqe *wqe,
					   const struct ibv_send_wr *wr)
{
	uint32_t length = 0;

	wqe->num_sge = 0;
	if (likely(wr->num_sge == 1 && wr->sg_list->length <= qp->max_inline)) {
		wqe->length = wr->sg_list->length;
		rvt_copy(wqe->sge, (const void *)(uintptr_t)wr->sg_list->addr, wqe->length);
		return 0;
	}
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		if (unlikely(sge->length > qp->max_inline - length))
			return rvt_fail(EINVAL, "inline data is longer than max_inline_data, %u",
					qp->max_inline);
		rvt_copy((char *)wqe->sge + length, (const void *)(uintptr_t)sge->addr,
			 sge->length);
		length += sge->length;
	}
	wqe->length = length;
	return 0;
}

static __rte_always_inline int copy_payload(const struct rvt_qp *qp, struct rvt_send_wqe *wqe,
					    const struct ibv_send_wr *wr)
{
	uint64_t length;

	if (unlikely((uint32_t)wr->num_sge > qp->sq.max_sge))
		return rvt_fail(EINVAL, "num_sge is %d, but max_send_sge is %u", wr->num_sge,
				qp->sq.max_sge);
	if (unlikely(!wr->sg_list && wr->num_sge))
		return rvt_fail(EINVAL, "a send's sg_list is NULL");
	if (wqe->flags & IBV_SEND_INLINE)
		return copy_inline(qp, wqe, wr);
	length = rvt_copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	if (unlikely(length > RVT_MAX_MESSAGE))
		return rvt_fail(EINVAL, "the length of sg_list is above max_msg_sz, 2 GiB");
	wqe->length = length;
	wqe->num_sge = wr->num_sge;
	return 0;
}

static int copy_destination(const struct rvt_qp *qp, struct rvt_send_wqe *wqe,
			    const struct ibv_send_wr *wr)
{
	const struct rvt_ah *ah = (const struct rvt_ah *)wr->wr.ud.ah;
	const struct rvt_port *port = &qp->device->port;
	uint32_t mtu = rvt_mtu_bytes(port->attr.active_mtu);

	if (unlikely(!ah || ah->ibv.pd != qp->pd))
		return rvt_fail(EINVAL, "wr.ud.ah is NULL or of another pd");
	if (unlikely(wqe->length > mtu) && wqe->length > rvt_mtu_bytes(port->former_mtu))
		return rvt_fail(EINVAL, "a datagram's length of %u is above the MTU, %u",
				wqe->length, mtu);
	*rvt_wqe_address(wqe) = ah->address;
	wqe->ud.qpn = wr->wr.ud.remote_qpn & RVT_QPN_MASK;
	wqe->ud.qkey = wr->wr.ud.remote_qkey;
	return 0;
}

/* struct ibv_send_wr has no fields for a flush, so it borrows those of an atomic. */
void rvt_prepare_flush(struct ibv_send_wr *wr, uint32_t rkey, uint64_t remote_addr, size_t length,
		       uint8_t type, uint8_t level)
{
	RVT_REQUIRE_OR(, wr);
	wr->opcode = RVT_WR_FLUSH;
	wr->wr.atomic.remote_addr = remote_addr;
	wr->wr.atomic.rkey = rkey;
	wr->wr.atomic.compare_add = length;
	wr->wr.atomic.swap = level << 8 | type;
}

static int copy_flush(struct rvt_send_wqe *wqe, const struct ibv_send_wr *wr)
{
	uint8_t type = wr->wr.atomic.swap, level = wr->wr.atomic.swap >> 8;

	if (!rvt_flush_is_defined(type, level))
		return rvt_fail(EINVAL, "there is no flush of type %u and level %u", type, level);
	if (level == RVT_FLUSH_RANGE && wr->wr.atomic.compare_add > UINT32_MAX)
		return rvt_fail(EINVAL,
				"a flush's length is 4 GiB or more: flush the whole region");
	wqe->length = wqe->num_sge = 0;
	wqe->flush.length = wr->wr.atomic.compare_add;
	wqe->flush.feth = level << RVT_FETH_LEVEL_SHIFT | type;
	wqe->rkey = wr->wr.atomic.rkey;
	return 0;
}

static int check_rd_atomic(const struct rvt_qp *qp, struct rvt_send_wqe *wqe,
			   const struct ibv_send_wr *wr)
{
	if (unlikely(!rvt_load(&qp->max_rd_atomic)) && rvt_qp_may(qp, RVT_PROCESS_SEND_OK))
		return rvt_fail(EINVAL, "cannot post a read or an atomic: max_rd_atomic is 0");
	if (!(wqe->operation & RVT_OP_EIGHT_BYTES))
		return wr->opcode == RVT_WR_FLUSH ? copy_flush(wqe, wr) : 0;
	if (unlikely(qp->device->caps.attr.atomic_cap == IBV_ATOMIC_NONE))
		return rvt_fail(EINVAL, "cannot post an atomic: %s has atomic_cap IBV_ATOMIC_NONE",
				qp->device->ibv.name);
	if (wr->opcode != IBV_WR_ATOMIC_WRITE) {
		wqe->remote.compare_add = wr->wr.atomic.compare_add;
		wqe->remote.swap = wr->wr.atomic.swap;
		wqe->rkey = wr->wr.atomic.rkey;
	}
	/* As on cards, a result may land at the start of a longer buffer. */
	if (wqe->length < sizeof(uint64_t) ||
	    (wqe->length > sizeof(uint64_t) && wr->opcode == IBV_WR_ATOMIC_WRITE))
		return rvt_fail(EINVAL, "an atomic's length is 8, not %u", wqe->length);
	wqe->length = sizeof(uint64_t);
	return 0;
}

static int copy_local(struct rvt_send_wqe *wqe, const struct ibv_send_wr *wr, bool type_1)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	struct ibv_mw *mw = wr->bind_mw.mw;

	wqe->length = wqe->num_sge = 0;
	if (wr->opcode == IBV_WR_LOCAL_INV)
		return 0;
	wqe->rkey = wr->bind_mw.rkey;
	if (wr->opcode == IBV_WR_BIND_MW) {
		if (!mw || (mw->type == IBV_MW_TYPE_1) != type_1)
			return rvt_fail(EINVAL, "bind_mw.mw is NULL, or of type 1 and so for "
						"rvt_bind_mw()");
		/* Only the low byte is the caller's to choose. */
		wqe->rkey = (mw->rkey & ~0xffu) | (uint8_t)wr->bind_mw.rkey;
	}
	if (!info->mr && (wr->opcode != IBV_WR_BIND_MW || info->length))
		return rvt_fail(EINVAL, "bind_info.mr is NULL");
	wqe->bind.addr = info->addr;
	wqe->bind.length = info->length;
	wqe->bind.region_key = info->mr ? info->mr->lkey : 0;
	wqe->bind.access = info->mw_access_flags;
	wqe->bind.type_1 = type_1;
	if (wr->opcode == IBV_WR_BIND_MW)
		mw->rkey = wqe->rkey;
	return 0;
}

static __rte_always_inline int add_send(struct rvt_qp *restrict qp, uint32_t index,
					const struct ibv_send_wr *wr,
					const struct rvt_operation *operations, bool type_1)
{
	struct rvt_send_wqe *wqe = rvt_send_slot(qp, index);
	struct rvt_operation operation = {0};
	int err;

	if (likely(wr->opcode < RVT_OPERATION_COUNT))
		operation = operations[wr->opcode];
	if (unlikely(!(operation.qp_types & 1u << qp->type)))
		return rvt_fail(EINVAL, "opcode %d is not offered on this type of QP", wr->opcode);
	if (unlikely(!rvt_queue_has_room(&qp->sq, index)))
		return rvt_refuse(ENOMEM, "the send queue is full: max_send_wr is %u",
				  qp->sq.capacity);
	wqe->wr_id = wr->wr_id;
	wqe->opcode = wr->opcode;
	wqe->operation = operation.flags;
	wqe->flags = (wr->send_flags & SEND_FLAGS) | qp->signal_all;
	if (!(operation.flags & RVT_OP_TAKES_RECV))
		wqe->flags &= ~IBV_SEND_SOLICITED;
	wqe->imm_data = wr->imm_data;
	if (unlikely(operation.flags & RVT_OP_LOCAL))
		return copy_local(wqe, wr, type_1);
	if (unlikely(wqe->flags & IBV_SEND_INLINE && !(operation.flags & RVT_OP_INLINE)))
		return rvt_fail(EINVAL, "IBV_SEND_INLINE does not go with opcode %d", wr->opcode);
	err = copy_payload(qp, wqe, wr);
	if (unlikely(err))
		return err;
	if (qp->wqe_offset) {
		if (rvt_is_datagram(qp))
			return copy_destination(qp, wqe, wr);
		*rvt_wqe_srq_number(wqe) = wr->qp_type.xrc.remote_srqn & RVT_QPN_MASK;
	}
	wqe->remote.addr = wr->wr.rdma.remote_addr;
	wqe->rkey = wr->wr.rdma.rkey;
	return operation.flags & RVT_OP_RD_ATOMIC ? check_rd_atomic(qp, wqe, wr) : 0;
}

int rvt_add_send(struct rvt_qp *qp, uint32_t index, const struct ibv_send_wr *wr)
{
	return rvt_qp_may(qp, RVT_POST_SEND_OK)
		       ? add_send(qp, index, wr, qp->device->driver->operations, false)
		       : wrong_state(qp, "send");
}

void rvt_commit_sends(struct rvt_qp *qp, uint32_t end)
{
	RVT_TRACE(post_send, qp, end);
	qp->ops->post_send(qp, end);
}

/* A QP that has been idle is likely to be out of the cache. This makes the misses overlap. */
static __rte_noinline void prefetch_for_list(const struct rvt_qp *qp, uint32_t end)
{
	const char *engines_part = (const char *)&qp->ready_link;

	if (rvt_state_of(qp->engine)->task)
		return;
	for (uint32_t i = 0; i < PREFETCH_REQUESTS; i++) {
		rvt_prefetch_to_write(rvt_send_slot(qp, end + i));
		rvt_prefetch_to_write(rvt_send_slot(qp, end + i)->sge);
	}
	for (; engines_part < (const char *)&qp->rate; engines_part += RTE_CACHE_LINE_SIZE)
		__builtin_prefetch(engines_part);
	rvt_prefetch_to_write(qp->stats);
}

int rvt_post_send(struct ibv_qp *queue_pair, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);
	uint32_t end;
	int err = 0;

	RVT_REQUIRE(qp, bad_wr);
	const struct rvt_operation *operations = qp->device->driver->operations;

	rvt_biased_lock(&qp->sq.lock);
	end = rvt_load(&qp->sq.posted);
	if (unlikely(!rvt_qp_may(qp, RVT_POST_SEND_OK)))
		err = wrong_state(qp, "send");
	else if (wr && wr->next && end == rvt_load(&qp->sq.completed))
		prefetch_for_list(qp, end);
	while (wr && likely(!err) && likely(!(err = add_send(qp, end, wr, operations, false)))) {
		wr = wr->next;
		end++;
	}
	rvt_commit_sends(qp, end);
	if (unlikely(err)) {
		*bad_wr = wr;
		/* Only ACKs make room, and a program that retries at once takes none in. */
		if (err == ENOMEM)
			rvt_progress_device(qp->device);
	}
	return err;
}

int rvt_post_type_1_bind(struct rvt_qp *qp, const struct ibv_send_wr *wr)
{
	uint32_t end;
	int err;

	rvt_biased_lock(&qp->sq.lock);
	end = rvt_load(&qp->sq.posted);
	err = rvt_qp_may(qp, RVT_POST_SEND_OK)
		      ? add_send(qp, end, wr, qp->device->driver->operations, true)
		      : wrong_state(qp, "bind");
	rvt_commit_sends(qp, end + !err);
	return err;
}

int rvt_post_recv(struct ibv_qp *queue_pair, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct rvt_qp *qp = rvt_qp_of(queue_pair);
	uint32_t end;
	int err;

	RVT_REQUIRE(qp, bad_wr);
	if (unlikely(qp->ibv.srq || !qp->ibv.recv_cq)) {
		*bad_wr = wr;
		return rvt_fail(EINVAL,
				"QP %#x has an srq, or is for XRC: post receives to the srq",
				qp->qpn);
	}
	rvt_biased_lock(&qp->rq.lock);
	end = rvt_load(&qp->rq.posted);
	if (likely(rvt_qp_may(qp, RVT_POST_RECV_OK))) {
		err = rvt_queue_add_recvs(&qp->rq, &end, wr, bad_wr);
	} else {
		*bad_wr = wr;
		err = wrong_state(qp, "receive");
	}
	RVT_TRACE(post_recv, qp, end);
	qp->ops->post_recv(qp, end);
	return err;
}
