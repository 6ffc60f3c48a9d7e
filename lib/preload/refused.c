/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that rvt does not offer. In the real libraries they would crash on its objects. */
#include "newer.h"
#include "preload.h"

#include <rdma/rsocket.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void *no_object(const char *what)
{
	rvt_preload_not_offered(what);
	return NULL;
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	return no_object(__func__);
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
	return no_object(__func__);
}

struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
	return no_object(__func__);
}

struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	return no_object(__func__);
}

struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t handle)
{
	return no_object(__func__);
}

void ibv_unimport_pd(struct ibv_pd *pd)
{
	rvt_preload_not_offered(__func__);
}

void ibv_unimport_mr(struct ibv_mr *mr)
{
	rvt_preload_not_offered(__func__);
}

void ibv_unimport_dm(struct ibv_dm *dm)
{
	rvt_preload_not_offered(__func__);
}

int newer_ibv_dm_export_dmabuf_fd(struct ibv_dm *dm)
{
	return rvt_preload_result(rvt_preload_not_offered("device memory"));
}

void *newer_ibv_alloc_dmah(struct ibv_context *context, void *attr)
{
	return no_object("a DMA handle");
}

int newer_ibv_dealloc_dmah(void *dmah)
{
	return rvt_preload_not_offered("a DMA handle");
}

int newer__ibv_query_comp_cntr_caps(struct ibv_context *context, void *caps, size_t size)
{
	memset(caps, 0, size);
	return rvt_preload_not_offered("a completion counter");
}

/* The other calls on completion counters all need one from this. */
void *newer_ibv_create_comp_cntr(struct ibv_context *context, void *attr)
{
	return no_object("a completion counter");
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return rvt_preload_not_offered(__func__);
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return rvt_preload_not_offered(__func__);
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	return -rvt_preload_not_offered(__func__);
}

int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	return rvt_preload_result(rvt_preload_not_offered(__func__));
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	return rvt_preload_result(rvt_preload_not_offered(__func__));
}

/* Its other calls all need a socket from this one. */
int rsocket(int domain, int type, int protocol)
{
	return rvt_preload_result(
		rvt_fail(EOPNOTSUPP, "rsockets are not offered: use sockets, or verbs"));
}
