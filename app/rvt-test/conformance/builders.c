/* SPDX-License-Identifier: BSD-3-Clause */
/* Posting through ibv_wr_*(). */
#include "app/rvt-test/fixture/pair.h"
#include "core/qp.h"

CONFORMANCE("builders");

#define BASIC_OPS \
	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE | \
	 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static struct ibv_qp_ex *start(struct end *end)
{
	struct ibv_qp_ex *qp = MADE(rvt_qp_to_qp_ex(end->qp));

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

/* Gives the request the start of the buffer, unless @p length is 0. */
static void finish(struct end *end, uint32_t length, enum ibv_wc_opcode opcode)
{
	struct ibv_qp_ex *qp = rvt_qp_to_qp_ex(end->qp);

	if (length)
		ibv_wr_set_sge(qp, end->mr->lkey, (uintptr_t)end->buffer, length);
	DONE(ibv_wr_complete(qp));
	EXPECT_EQ(expect_completion(end, IBV_WC_SUCCESS).opcode, opcode);
}

static struct pair pair_for(enum ibv_wr_opcode opcode, uint64_t send_ops)
{
	struct pair p = pair_create();

	need_opcode(&p.a, opcode);
	p.a = end_create(p.a.context, &(struct setup){IBV_QPT_RC, .send_ops = send_ops});
	ends_introduce(&p.a, &p.b);
	return pair_started(p);
}

static void build_write(struct ibv_qp_ex *qp, struct pair *p, uint32_t length)
{
	qp->wr_id = ++p->a.sends;
	ibv_wr_rdma_write(qp, p->b.mr->rkey, (uintptr_t)p->b.buffer);
	ibv_wr_set_sge(qp, p->a.mr->lkey, (uintptr_t)p->a.buffer, length);
}

TEST(built_requests_go_when_they_are_completed)
{
	struct pair p = pair_connect(IBV_QPT_RC, .send_ops = BASIC_OPS);
	struct ibv_qp_ex *qp = start(&p.a);
	struct ibv_sge result = sge_at(&p.a, 8192, 8);
	char words[] = "inline";

	post_receive_at(&p.b, 8192, 100);
	build_write(qp, &p, 5000);
	qp->wr_id = 2;
	ibv_wr_send_imm(qp, 77);
	ibv_wr_set_inline_data(qp, words, sizeof(words));
	words[0] = 0;
	qp->wr_id = 3;
	ibv_wr_atomic_fetch_add(qp, p.b.mr->rkey, counter_address(&p.b), 5);
	ibv_wr_set_sge_list(qp, 1, &result);
	DONE(ibv_wr_complete(qp));
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 3);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).imm_data, 77);
	EXPECT(!memcmp(p.b.buffer, p.a.buffer, 5000));
	EXPECT(!strcmp((char *)p.b.buffer + 8192, "inline"));
	EXPECT_EQ(counter_of(&p.b), 5);
}

TEST(an_aborted_or_faulty_batch_posts_nothing)
{
	struct pair p = pair_connect(IBV_QPT_RC, .send_ops = BASIC_OPS, .depth = 4);
	struct ibv_qp_ex *qp = start(&p.a);

	build_write(qp, &p, 8);
	ibv_wr_abort(qp);
	start(&p.a);
	build_write(qp, &p, 8);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, p.a.buffer, p.a.cap.max_inline_data + 1);
	EXPECT(ibv_wr_complete(qp));
	start(&p.a);
	for (uint32_t i = 0; i <= p.a.cap.max_send_wr; i++)
		build_write(qp, &p, 8);
	EXPECT_EQ(ibv_wr_complete(qp), ENOMEM);
	expect_silence(&p.a);
	EXPECT(untouched(&p.b, 0, 8));
	expect_working(&p.a, &p.b);
}

TEST(a_built_datagram_takes_its_address_before_or_after_its_data)
{
	struct pair p = pair_connect(IBV_QPT_UD, .send_ops = IBV_QP_EX_WITH_SEND);
	struct ibv_qp_ex *qp = start(&p.a);

	post_receives(&p.b, 2);
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, p.a.ah, p.b.qp->qp_num, END_QKEY);
	ibv_wr_set_sge(qp, p.a.mr->lkey, (uintptr_t)p.a.buffer, 10);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, p.a.buffer, 20);
	ibv_wr_set_ud_addr(qp, p.a.ah, p.b.qp->qp_num, END_QKEY);
	DONE(ibv_wr_complete(qp));
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 10);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 20);
	EXPECT(!rvt_qp_to_qp_ex(end_sibling(&p.a).qp));
}

TEST(a_built_read_fetches)
{
	struct pair p = pair_for(IBV_WR_RDMA_READ, IBV_QP_EX_WITH_RDMA_READ);

	ibv_wr_rdma_read(start(&p.a), p.b.mr->rkey, (uintptr_t)p.b.buffer);
	finish(&p.a, 5000, IBV_WC_RDMA_READ);
	EXPECT(arrived(&p.b, &p.a, 5000));
}

TEST(a_built_write_carries_its_immediate)
{
	struct pair p = pair_for(IBV_WR_RDMA_WRITE_WITH_IMM, IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM);

	post_receive(&p.b);
	ibv_wr_rdma_write_imm(start(&p.a), p.b.mr->rkey, (uintptr_t)p.b.buffer, END_IMMEDIATE);
	finish(&p.a, 100, IBV_WC_RDMA_WRITE);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).imm_data, END_IMMEDIATE);
	EXPECT(arrived(&p.a, &p.b, 100));
}

TEST(a_built_swap_tells_its_operands_apart)
{
	struct pair p = pair_for(IBV_WR_ATOMIC_CMP_AND_SWP, IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP);

	ibv_wr_atomic_cmp_swp(start(&p.a), p.b.mr->rkey, counter_address(&p.b), 0, 9);
	finish(&p.a, 8, IBV_WC_COMP_SWAP);
	EXPECT_EQ(counter_of(&p.b), 9);
}

TEST(a_built_atomic_write_copies_its_value_at_once)
{
	struct pair p = pair_for(IBV_WR_ATOMIC_WRITE, IBV_QP_EX_WITH_ATOMIC_WRITE);
	uint64_t value = 42;

	ibv_wr_atomic_write(start(&p.a), p.b.mr->rkey, counter_address(&p.b), &value);
	value = 0;
	finish(&p.a, 0, IBV_WC_ATOMIC_WRITE);
	EXPECT_EQ(counter_of(&p.b), 42);
}

static uint32_t bind_window(struct end *end, struct ibv_mw *mw)
{
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_mw_bind_info info = {end->mr, (uintptr_t)end->buffer, 100,
					IBV_ACCESS_REMOTE_WRITE};

	ibv_wr_bind_mw(start(end), mw, rkey, &info);
	finish(end, 0, IBV_WC_BIND_MW);
	return rkey;
}

static void write_with(struct pair *p, uint32_t rkey, enum ibv_wc_status status)
{
	struct ibv_send_wr *wr = request(&p->b, &p->a, IBV_WR_RDMA_WRITE, 100);

	wr->wr.rdma.rkey = rkey;
	post(&p->b, wr);
	expect_completion(&p->b, status);
}

TEST(a_built_bind_opens_a_window_and_a_built_invalidation_closes_it)
{
	struct pair p = pair_for(IBV_WR_BIND_MW, IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV);
	struct ibv_mw *mw = MADE(rvt_alloc_mw(p.a.pd, IBV_MW_TYPE_2));
	uint32_t rkey = bind_window(&p.a, mw);

	write_with(&p, rkey, IBV_WC_SUCCESS);
	ibv_wr_local_inv(start(&p.a), rkey);
	finish(&p.a, 0, IBV_WC_LOCAL_INV);
	write_with(&p, rkey, IBV_WC_REM_ACCESS_ERR);
}

TEST(a_built_send_invalidates_the_peers_window)
{
	struct pair p = pair_for(IBV_WR_BIND_MW, IBV_QP_EX_WITH_SEND_WITH_INV);
	struct ibv_mw *mw = MADE(rvt_alloc_mw(p.b.pd, IBV_MW_TYPE_2));
	struct ibv_send_wr *bind = request(&p.b, &p.b, IBV_WR_BIND_MW, 0);
	uint32_t rkey = ibv_inc_rkey(mw->rkey);

	bind->bind_mw.mw = mw;
	bind->bind_mw.rkey = rkey;
	bind->bind_mw.bind_info = (struct ibv_mw_bind_info){p.b.mr, (uintptr_t)p.b.buffer, 100,
							    IBV_ACCESS_REMOTE_WRITE};
	post(&p.b, bind);
	expect_completion(&p.b, IBV_WC_SUCCESS);
	post_receive(&p.b);
	ibv_wr_send_inv(start(&p.a), rkey);
	finish(&p.a, 8, IBV_WC_SEND);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).invalidated_rkey, rkey);
}
