/* SPDX-License-Identifier: BSD-3-Clause */
/* libibverbs: the objects. Posting and polling are inline functions that go straight to rvt. */
#include "preload.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

/* A forked child can neither use its parent's objects, nor destroy them by cleaning up. */
#define MAKE(context, call) (rvt_check_owner(context) ? NULL : (call))
#define CHANGE(object, call) (rvt_check_owner((object)->context) ?: (call))
#define DESTROY(object, call) (rvt_is_inherited((object)->context) ? 0 : (call))

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	return MAKE(context, rvt_alloc_pd(context));
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return DESTROY(pd, rvt_dealloc_pd(pd));
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	return MAKE(pd->context, rvt_reg_mr_iova(pd, addr, length, iova, access));
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	/* This code says that the old region is still valid. */
	return CHANGE(mr, rvt_rereg_mr(mr, flags, pd, addr, length, access))
		       ? IBV_REREG_MR_ERR_INPUT
		       : 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	return DESTROY(mr, rvt_dereg_mr(mr));
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	return MAKE(context, rvt_create_comp_channel(context));
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	return DESTROY(channel, rvt_destroy_comp_channel(channel));
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	return MAKE(context, rvt_create_cq(context, cqe, cq_context, channel, comp_vector));
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	return CHANGE(cq, rvt_resize_cq(cq, cqe));
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	return DESTROY(cq, rvt_destroy_cq(cq));
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	return rvt_preload_result(CHANGE(channel, rvt_get_cq_event(channel, cq, cq_context)));
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	if (!rvt_is_inherited(cq->context))
		rvt_ack_cq_events(cq, count);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	return MAKE(pd->context, rvt_create_srq(pd, attr));
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	return CHANGE(srq, rvt_modify_srq(srq, attr, mask));
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	return CHANGE(srq, rvt_query_srq(srq, attr));
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
	return DESTROY(srq, rvt_destroy_srq(srq));
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	return MAKE(pd->context, rvt_create_qp(pd, attr));
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return rvt_qp_to_qp_ex(qp);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	return CHANGE(qp, rvt_modify_qp(qp, attr, mask));
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init_attr)
{
	return CHANGE(qp, rvt_query_qp(qp, attr, mask, init_attr));
}

/* A message's last byte is placed last, but the others in whatever order copies fastest. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags)
{
	(void)qp, (void)opcode, (void)flags;
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	return DESTROY(qp, rvt_destroy_qp(qp));
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return MAKE(pd->context, rvt_create_ah(pd, attr));
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	return rvt_preload_result(rvt_init_ah_from_wc(context, port, wc, grh, attr));
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port)
{
	struct ibv_ah_attr attr;

	return ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr) ? NULL
								      : ibv_create_ah(pd, &attr);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	return DESTROY(ah, rvt_destroy_ah(ah));
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return CHANGE(qp, rvt_attach_mcast(qp, gid, lid));
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return DESTROY(qp, rvt_detach_mcast(qp, gid, lid));
}
