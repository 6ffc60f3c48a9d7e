/* SPDX-License-Identifier: BSD-3-Clause */
/* One of every verbs object, and traffic between them. */
#include "trial.h"

#include "app/rvt-perf/bench/rc_masks.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

SUITE("allocation/verbs");

#define LENGTH 10000
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

static const union ibv_gid group = {.raw = {[10] = 0xff, 0xff, 239, 1, 2, 3}};

struct side {
	struct ibv_context *context;
	struct ibv_pd *pd;
	char *memory;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah_attr address;
};

static struct side make_side(struct ibv_context *device)
{
	struct side side = {.address = {.grh.hop_limit = 1, .is_global = 1, .port_num = 1}};
	struct ibv_srq_init_attr srq = {.attr = {.max_wr = 4, .max_sge = 1}};
	struct ibv_qp_init_attr qp = {.cap = {4, 0, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};

	side.context = INSIST_ON(rvt_share_device(device));
	side.pd = INSIST_ON(rvt_alloc_pd(side.context));
	side.memory = INSIST_ON(rvt_alloc_memory(side.context, LENGTH));
	side.mr = INSIST_ON(rvt_reg_mr(side.pd, side.memory, LENGTH, ACCESS));
	side.channel = INSIST_ON(rvt_create_comp_channel(side.context));
	side.cq = INSIST_ON(rvt_create_cq(side.context, 8, NULL, side.channel, 0));
	qp.srq = side.srq = INSIST_ON(rvt_create_srq(side.pd, &srq));
	qp.send_cq = qp.recv_cq = side.cq;
	side.qp = INSIST_ON(rvt_create_qp(side.pd, &qp));
	INSIST(rvt_query_gid(side.context, 1, 0, &side.address.grh.dgid));
	return side;
}

static void release_side(const struct side *side)
{
	RELEASE(rvt_destroy_qp(side->qp) || rvt_destroy_srq(side->srq));
	RELEASE(rvt_destroy_cq(side->cq) || rvt_destroy_comp_channel(side->channel));
	RELEASE(rvt_dereg_mr(side->mr) || rvt_dealloc_pd(side->pd));
	rvt_free_memory(side->memory, LENGTH);
	RELEASE(rvt_close_device(side->context));
}

static void connect_to(const struct side *side, const struct side *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.ah_attr = peer->address,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.timeout = 16,
		.retry_cnt = 7,
	};

	rvt_allow_opfn(side->qp);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		INSIST(rvt_modify_qp(side->qp, &attr, IBV_QP_STATE | rc_masks[attr.qp_state]));
}

static void transfer(const struct side *side, const struct side *peer, enum ibv_wr_opcode opcode)
{
	struct ibv_sge from = {(uintptr_t)side->memory, LENGTH, side->mr->lkey};
	struct ibv_sge to = {(uintptr_t)peer->memory, LENGTH, peer->mr->lkey};
	struct ibv_send_wr *bad_send, send = {.sg_list = &from, .num_sge = 1, .opcode = opcode};
	struct ibv_recv_wr *bad_receive, receive = {.sg_list = &to, .num_sge = 1};

	memset(side->memory, 'a' + opcode, LENGTH);
	memset(peer->memory, 'A' + opcode, LENGTH);
	send.wr.rdma.remote_addr = to.addr;
	send.wr.rdma.rkey = peer->mr->rkey;
	if (opcode == IBV_WR_SEND)
		INSIST(rvt_post_srq_recv(peer->srq, &receive, &bad_receive));
	INSIST(rvt_post_send(side->qp, &send, &bad_send));
	await_completion(side->cq);
	if (opcode == IBV_WR_SEND)
		await_completion(peer->cq);
	EXPECT(!memcmp(side->memory, peer->memory, LENGTH));
}

static void use_other_memory_objects(const struct side *side)
{
	struct ibv_mr *fast = INSIST_ON(rvt_alloc_mr(side->pd, 1));
	struct ibv_mw *window = INSIST_ON(rvt_alloc_mw(side->pd, IBV_MW_TYPE_2));

	INSIST(rvt_map_mr(fast, (void *[]){side->memory}, 1, 0, RVT_FAST_REG_PAGE));
	INSIST(rvt_rereg_mr(side->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, side->memory, LENGTH,
			    0));
	RELEASE(rvt_dereg_mr(fast) || rvt_dealloc_mw(window));
}

static void ignore(const struct ibv_wc *wc, int count, void *arg)
{
	(void)wc, (void)count, (void)arg;
}

/* Large enough for each queue to be a mapping of its own. */
static void use_other_queues(const struct side *side)
{
	struct ibv_cq_init_attr_ex cq_attr = {.cqe = 16000};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(INSIST_ON(rvt_create_cq_ex(side->context, &cq_attr)));
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {8192, 8192, 4, 4},
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = side->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = INSIST_ON(rvt_create_qp_ex(side->context, &attr));
	struct ibv_ah *ah =
		INSIST_ON(rvt_create_ah(side->pd, (struct ibv_ah_attr *)&side->address));
	struct rvt_poller *poller;

	INSIST(rvt_resize_cq(cq, 32000));
	INSIST(rvt_modify_srq(side->srq, &(struct ibv_srq_attr){.max_wr = 16000}, IBV_SRQ_MAX_WR));
	INSIST(rvt_attach_mcast(qp, &group, 0));
	poller = INSIST_ON(rvt_start_poller(cq, sched_getcpu(), ignore, NULL));
	RELEASE(rvt_stop_poller(poller) || rvt_detach_mcast(qp, &group, 0));
	RELEASE(rvt_destroy_ah(ah) || rvt_destroy_qp(qp) || rvt_destroy_cq(cq));
}

/* Any inode names a domain, a folder's too. */
static void use_xrc(const struct side *side)
{
	struct ibv_xrcd_init_attr domain = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					    open("/proc/self", O_RDONLY | O_CLOEXEC), O_CREAT};
	struct ibv_xrcd *xrcd = INSIST_ON(rvt_open_xrcd(side->context, &domain));
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd};
	struct ibv_qp *qp = INSIST_ON(rvt_create_qp_ex(side->context, &attr));

	close(domain.fd);
	RELEASE(rvt_destroy_qp(qp) || rvt_close_xrcd(xrcd));
}

static void move_data(bool with_every_object)
{
	struct side a = make_side(devices[0]), b = make_side(devices[1]);

	connect_to(&a, &b);
	connect_to(&b, &a);
	if (with_every_object) {
		use_other_memory_objects(&b);
		use_other_queues(&b);
		use_xrc(&b);
	}
	transfer(&a, &b, IBV_WR_SEND);
	transfer(&b, &a, IBV_WR_RDMA_WRITE);
	transfer(&a, &b, IBV_WR_RDMA_READ);
	inject_refuse_all(true);
	release_side(&a);
	release_side(&b);
}

static void every_object(void)
{
	move_data(true);
}

static void only_traffic(void)
{
	move_data(false);
}

TEST(every_object_on_the_link_survives_each_refusal)
{
	fail_each_allocation("link,progress=caller,engines=2", every_object, 50);
}

TEST(every_object_on_shm_survives_each_refusal)
{
	fail_each_allocation("shm,uplink=none,progress=auto", every_object, 50);
}

TEST(traffic_on_roce_survives_each_refusal)
{
	fail_each_allocation("roce,progress=auto,engines=2,ring=32,buffers=512", only_traffic, 50);
}
