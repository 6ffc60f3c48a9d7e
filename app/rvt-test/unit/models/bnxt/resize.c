/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * bnxt-resize DEVICE GID_INDEX: resizes a CQ that has unread completions, and then goes round its
 * new ring. It is a plain verbs program, for Linux's driver and rdma-core's provider.
 */
#include "app/rvt-perf/bench/rc_masks.h"
#include "app/rvt-test/interop/check.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define BATCH 16

static struct ibv_qp *qp;
static struct ibv_mr *mr;
static _Atomic uint64_t landed; /* the number of the newest write */
static uint64_t posted, completed;

static struct ibv_context *open_named(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct ibv_context *context;

	while (list && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	CHECK(list && *device);
	context = ibv_open_device(*device);
	CHECK(context);
	ibv_free_device_list(list);
	return context;
}

static void move(struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	attr->qp_state = state;
	CHECK(!ibv_modify_qp(qp, attr, IBV_QP_STATE | rc_masks[state]));
}

static void connect_to_itself(uint8_t gid_index)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.timeout = 20,
		.ah_attr = {.is_global = 1,
			    .port_num = 1,
			    .grh = {.sgid_index = gid_index, .hop_limit = 1}},
	};

	CHECK(!ibv_query_gid(qp->context, 1, gid_index, &attr.ah_attr.grh.dgid));
	move(&attr, IBV_QPS_INIT);
	move(&attr, IBV_QPS_RTR);
	move(&attr, IBV_QPS_RTS);
}

/* Each write waits for the one before, so the card makes an entry for almost every one. */
static void write_batch(void)
{
	for (int i = 0; i < BATCH; i++) {
		uint64_t number = ++posted;
		struct ibv_send_wr *bad,
			wr = {
				.wr_id = number,
				.sg_list = &(struct ibv_sge){(uintptr_t)&number, sizeof(number)},
				.num_sge = 1,
				.opcode = IBV_WR_RDMA_WRITE,
				.send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE,
				.wr.rdma = {(uintptr_t)&landed, mr->rkey},
			};

		CHECK(!ibv_post_send(qp, &wr, &bad));
		while (landed != number)
			;
	}
}

static void poll_all(void)
{
	while (completed != posted) {
		struct ibv_wc wc;
		int count = ibv_poll_cq(qp->send_cq, 1, &wc);

		CHECK(!count || (count == 1 && !wc.status && wc.wr_id == ++completed));
	}
}

static void resize_to(int entries)
{
	struct ibv_cq *cq = qp->send_cq;
	void *cq_context;

	write_batch();
	CHECK(!ibv_resize_cq(cq, entries) && cq->cqe >= entries);
	write_batch();
	poll_all();
	for (int i = 0; i < 2 * cq->cqe; i += BATCH) {
		write_batch();
		poll_all();
	}
	CHECK(!ibv_req_notify_cq(cq, 0));
	write_batch();
	CHECK(!ibv_get_cq_event(cq->channel, &cq, &cq_context));
	ibv_ack_cq_events(cq, 1);
	poll_all();
}

int main(int argc, char **argv)
{
	struct ibv_qp_init_attr attr = {.cap = {2 * BATCH, 1, 1, 1, sizeof(landed)},
					.qp_type = IBV_QPT_RC};
	struct ibv_comp_channel *channel;
	struct ibv_context *context;
	struct ibv_pd *pd;

	if (argc != 3)
		errx(2, "usage: bnxt-resize DEVICE GID_INDEX");
	context = open_named(argv[1]);
	CHECK((pd = ibv_alloc_pd(context)) && (channel = ibv_create_comp_channel(context)));
	CHECK((mr = ibv_reg_mr(pd, (void *)&landed, sizeof(landed),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)));
	CHECK((attr.send_cq = attr.recv_cq = ibv_create_cq(context, 3 * BATCH, NULL, channel, 0)));
	CHECK((qp = ibv_create_qp(pd, &attr)));
	connect_to_itself(strtol(argv[2], NULL, 10));
	resize_to(200);
	resize_to(3 * BATCH);
	CHECK(!ibv_destroy_qp(qp) && !ibv_destroy_cq(attr.send_cq));
	return 0;
}
