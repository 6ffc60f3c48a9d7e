/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ibv_wr_*(). The calls fill an ordinary ibv_send_wr, which goes through the checks of
 * rvt_post_send() when the next request begins. Nothing is published before ibv_wr_complete().
 */
#include "engine/progress.h"
#include "util/copy.h"
#include "verbs/context.h"
#include "verbs/post.h"

/* Guarded by the send queue's lock, which is held from start to complete or abort. */
struct rvt_wr_builder {
	struct ibv_send_wr wr;
	bool open; /* wr holds a request that is not in the queue yet */
	int error;
	uint32_t end;
	atomic_uint suspensions; /* raised under the lock: see rvt_wr_builder_suspend() */
	struct ibv_sge sge[RVT_MAX_SGE];
	uint8_t inline_data[];
};

static struct rvt_qp *qp_of(struct ibv_qp_ex *ex)
{
	return rvt_qp_of(&ex->qp_base);
}

static void close_request(struct rvt_qp *qp)
{
	struct rvt_wr_builder *builder = qp->builder;

	if (builder->open && !builder->error)
		builder->error = rvt_add_send(qp, builder->end++, &builder->wr);
	builder->open = false;
}

static struct ibv_send_wr *open_request(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	struct rvt_wr_builder *builder = qp_of(ex)->builder;

	close_request(qp_of(ex));
	builder->open = true;
	builder->wr.wr_id = ex->wr_id;
	builder->wr.opcode = opcode;
	builder->wr.send_flags = ex->wr_flags & ~IBV_SEND_INLINE;
	builder->wr.num_sge = 0;
	builder->wr.wr.ud.ah = NULL;
	return &builder->wr;
}

static struct ibv_send_wr *open_rdma(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey,
				     uint64_t remote_addr)
{
	struct ibv_send_wr *wr = open_request(ex, opcode);

	wr->wr.rdma.remote_addr = remote_addr;
	wr->wr.rdma.rkey = rkey;
	return wr;
}

static void open_atomic(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey,
			uint64_t remote_addr, uint64_t compare_add, uint64_t swap)
{
	struct ibv_send_wr *wr = open_request(ex, opcode);

	wr->wr.atomic.remote_addr = remote_addr;
	wr->wr.atomic.compare_add = compare_add;
	wr->wr.atomic.swap = swap;
	wr->wr.atomic.rkey = rkey;
}

static void set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	struct rvt_wr_builder *builder = qp_of(ex)->builder;

	/* A count that is too large is refused along with the request. */
	builder->wr.num_sge = (int)RTE_MIN(count, (size_t)RVT_MAX_SGE + 1);
	rvt_copy_sges(builder->sge, list, RTE_MIN(count, (size_t)RVT_MAX_SGE));
}

static void set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	set_sge_list(ex, 1, &(struct ibv_sge){addr, length, lkey});
}

static void set_inline_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *list)
{
	struct rvt_qp *qp = qp_of(ex);
	struct rvt_wr_builder *builder = qp->builder;
	size_t length = 0;

	for (size_t i = 0; i < count; length += list[i++].length) {
		if (list[i].length > qp->max_inline - length) {
			builder->error = rvt_fail(EINVAL,
						  "inline data is longer than "
						  "max_inline_data, %u",
						  qp->max_inline);
			return;
		}
		rvt_copy(builder->inline_data + length, list[i].addr, list[i].length);
	}
	set_sge(ex, 0, (uintptr_t)builder->inline_data, length);
	builder->wr.send_flags |= IBV_SEND_INLINE;
}

static void set_inline(struct ibv_qp_ex *ex, void *addr, size_t length)
{
	set_inline_list(ex, 1, &(struct ibv_data_buf){addr, length});
}

static void set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct ibv_send_wr *wr = &qp_of(ex)->builder->wr;

	wr->wr.ud.ah = ah;
	wr->wr.ud.remote_qpn = qpn;
	wr->wr.ud.remote_qkey = qkey;
}

static void wr_send(struct ibv_qp_ex *ex)
{
	open_request(ex, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 imm_data)
{
	open_request(ex, IBV_WR_SEND_WITH_IMM)->imm_data = imm_data;
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	open_request(ex, IBV_WR_SEND_WITH_INV)->invalidate_rkey = rkey;
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	open_request(ex, IBV_WR_LOCAL_INV)->invalidate_rkey = rkey;
}

static void wr_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr)
{
	open_rdma(ex, IBV_WR_RDMA_READ, rkey, remote_addr);
}

static void wr_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr)
{
	open_rdma(ex, IBV_WR_RDMA_WRITE, rkey, remote_addr);
}

static void wr_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, __be32 imm_data)
{
	open_rdma(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, remote_addr)->imm_data = imm_data;
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr,
			    const void *value)
{
	open_rdma(ex, IBV_WR_ATOMIC_WRITE, rkey, remote_addr);
	set_inline(ex, (void *)value, sizeof(uint64_t));
}

static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, size_t length,
		     uint8_t type, uint8_t level)
{
	rvt_prepare_flush(open_request(ex, RVT_WR_FLUSH), rkey, remote_addr, length, type, level);
}

static void wr_compare_swap(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr,
			    uint64_t compare, uint64_t swap)
{
	open_atomic(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, remote_addr, compare, swap);
}

static void wr_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, uint64_t add)
{
	open_atomic(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, remote_addr, add, 0);
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct ibv_send_wr *wr = open_request(ex, IBV_WR_BIND_MW);

	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = rkey;
	wr->bind_mw.bind_info = *info;
}

static void wr_send_tso(struct ibv_qp_ex *ex, void *header __rte_unused, uint16_t size __rte_unused,
			uint16_t mss __rte_unused)
{
	open_request(ex, IBV_WR_TSO);
}

static void set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srqn)
{
	qp_of(ex)->builder->wr.qp_type.xrc.remote_srqn = srqn;
}

void rvt_wr_builder_suspend(struct rvt_qp *qp)
{
	rvt_biased_lock(&qp->sq.lock);
	qp->builder->suspensions++;
	rvt_biased_unlock(&qp->sq.lock);
}

void rvt_wr_builder_resume(struct rvt_qp *qp)
{
	qp->builder->suspensions--;
}

static __rte_noinline void await_resumption(struct rvt_qp *qp)
{
	for (unsigned int turns = 0; qp->builder->suspensions; rvt_biased_lock(&qp->sq.lock)) {
		rvt_biased_unlock(&qp->sq.lock);
		while (qp->builder->suspensions)
			rvt_wait_turn(&turns);
	}
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct rvt_qp *qp = qp_of(ex);

	rvt_biased_lock(&qp->sq.lock);
	if (unlikely(rvt_load(&qp->builder->suspensions)) && !rvt_is_inherited(qp->ibv.context))
		await_resumption(qp);
	qp->builder->open = false;
	qp->builder->error = 0;
	qp->builder->end = rvt_load(&qp->sq.posted);
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	rvt_biased_unlock(&qp_of(ex)->sq.lock);
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct rvt_qp *qp = qp_of(ex);
	int err;

	if (unlikely(rvt_is_inherited(qp->ibv.context))) {
		wr_abort(ex);
		return rvt_check_owner(qp->ibv.context);
	}
	close_request(qp);
	err = qp->builder->error;
	if (!err) {
		rvt_commit_sends(qp, qp->builder->end);
		return 0;
	}
	wr_abort(ex);
	rvt_progress_device(qp->device); /* a full queue needs its ACKs */
	return err;
}

static const struct ibv_qp_ex calls = {
	.wr_atomic_cmp_swp = wr_compare_swap,
	.wr_atomic_fetch_add = wr_fetch_add,
	.wr_bind_mw = wr_bind_mw,
	.wr_local_inv = wr_local_inv,
	.wr_rdma_read = wr_read,
	.wr_rdma_write = wr_write,
	.wr_rdma_write_imm = wr_write_imm,
	.wr_send = wr_send,
	.wr_send_imm = wr_send_imm,
	.wr_send_inv = wr_send_inv,
	.wr_send_tso = wr_send_tso,
	.wr_set_ud_addr = set_ud_addr,
	.wr_set_xrc_srqn = set_xrc_srqn,
	.wr_set_inline_data = set_inline,
	.wr_set_inline_data_list = set_inline_list,
	.wr_set_sge = set_sge,
	.wr_set_sge_list = set_sge_list,
	.wr_start = wr_start,
	.wr_complete = wr_complete,
	.wr_abort = wr_abort,
	.wr_atomic_write = wr_atomic_write,
};

/* A flag's bit number is its opcode, but for the atomic write and the flush. */
static uint64_t offered_flags(const struct rvt_qp *qp)
{
	uint64_t flags = 0;

	for (unsigned int opcode = 0; opcode < RVT_OPERATION_COUNT; opcode++) {
		if (!(qp->device->driver->operations[opcode].qp_types & 1u << qp->type))
			continue;
		if (opcode <= IBV_WR_SEND_WITH_INV)
			flags |= 1u << opcode;
		else if (opcode == IBV_WR_ATOMIC_WRITE)
			flags |= IBV_QP_EX_WITH_ATOMIC_WRITE;
		else if (opcode == RVT_WR_FLUSH)
			flags |= RVT_QP_EX_WITH_FLUSH;
	}
	return flags;
}

int rvt_wr_builder_create(struct rvt_qp *qp, uint64_t send_ops_flags)
{
	struct ibv_qp base = qp->ibv;

	if (send_ops_flags & ~offered_flags(qp))
		return rvt_refuse(EOPNOTSUPP,
				  "send_ops_flags %#llx are not offered on this type of QP",
				  (unsigned long long)(send_ops_flags & ~offered_flags(qp)));
	qp->builder = rvt_alloc_zeroed(sizeof(*qp->builder) + qp->max_inline);
	if (!qp->builder)
		return ENOMEM;
	qp->builder->wr.sg_list = qp->builder->sge;
	qp->ex = calls;
	qp->newer.wr_flush = wr_flush;
	qp->ibv = base;
	return 0;
}

struct ibv_qp_ex *rvt_qp_to_qp_ex(struct ibv_qp *qp)
{
	return qp && rvt_qp_of(qp)->builder ? &rvt_qp_of(qp)->ex : NULL;
}
