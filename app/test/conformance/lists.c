/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists of short messages, which travel in runs: a fault in the middle of one stops it there. */
#include "app/test/fixture/pair.h"

CONFORMANCE("lists");

#define COUNT 12
#define BAD 7
#define LENGTH 8

/* Until a first message has made the path known, nothing goes in runs. */
static struct pair warmed(struct pair p)
{
	post_write(&p.a, &p.b, 0);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	return p;
}

/* Message i carries the i-th piece of the buffer. Only the last is signalled. */
static void build(struct pair *p, struct ibv_send_wr *wr[COUNT], enum ibv_wr_opcode opcode,
		  uint32_t length)
{
	for (int i = 0; i < COUNT; i++) {
		wr[i] = request(&p->a, &p->b, opcode, length);
		wr[i]->sg_list->addr += (uint64_t)i * length;
		wr[i]->wr.rdma.remote_addr += (uint64_t)i * length;
		if (!i)
			continue;
		wr[i - 1]->send_flags &= ~IBV_SEND_SIGNALED;
		wr[i - 1]->next = wr[i];
	}
}

static void post_pieces(struct end *end, int first, int stop, uint32_t length)
{
	for (int i = first; i < stop; i++)
		post_receive_at(end, (size_t)i * length, length);
}

static void expect_pieces(struct end *end, int count, uint32_t length)
{
	for (int i = 0; i < count; i++)
		EXPECT_EQ(expect_receive(end, IBV_WC_SUCCESS).byte_len, length);
}

static void expect_stop(struct pair *p, struct ibv_send_wr *wr[COUNT], enum ibv_wc_status status)
{
	post(&p->a, wr[0]);
	EXPECT_EQ(expect_completion(&p->a, status).wr_id, wr[BAD]->wr_id);
	for (int i = BAD + 1; i < COUNT; i++)
		EXPECT_EQ(expect_completion(&p->a, IBV_WC_WR_FLUSH_ERR).wr_id, wr[i]->wr_id);
	EXPECT(arrived(&p->a, &p->b, (size_t)BAD * LENGTH));
}

TEST(each_short_length_arrives_whole)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	for (uint32_t length = 1; length <= 260; length += length < 48 ? 1 : 13) {
		for (int sends = 0; sends <= 1; sends++) {
			test_context("%u bytes, sends %d", length, sends);
			restore(&p.b);
			post_pieces(&p.b, 0, sends * COUNT, length);
			build(&p, wr, sends ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, length);
			post(&p.a, wr[0]);
			expect_completion(&p.a, IBV_WC_SUCCESS);
			expect_pieces(&p.b, sends * COUNT, length);
			EXPECT(arrived(&p.a, &p.b, (size_t)COUNT * length));
		}
	}
}

TEST(a_wrong_remote_key_stops_the_writes)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_WRITE, LENGTH);
	wr[BAD]->wr.rdma.rkey ^= 1;
	expect_stop(&p, wr, IBV_WC_REM_ACCESS_ERR);
}

TEST(an_address_past_the_region_stops_the_writes)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_WRITE, LENGTH);
	wr[BAD]->wr.rdma.remote_addr = (uintptr_t)p.b.buffer + p.b.size - LENGTH + 1;
	expect_stop(&p, wr, IBV_WC_REM_ACCESS_ERR);
}

TEST(a_region_without_the_right_stops_the_writes)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, IBV_ACCESS_LOCAL_WRITE));
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_WRITE, LENGTH);
	wr[BAD]->wr.rdma.rkey = mr->rkey;
	expect_stop(&p, wr, IBV_WC_REM_ACCESS_ERR);
}

TEST(a_region_of_another_domain_stops_the_writes)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_mr *mr =
		MADE(rvt_reg_mr(rvt_alloc_pd(p.b.context), p.b.buffer, p.b.size, ACCESS_ALL));
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_WRITE, LENGTH);
	wr[BAD]->wr.rdma.rkey = mr->rkey;
	expect_stop(&p, wr, IBV_WC_REM_ACCESS_ERR);
}

TEST(a_wrong_local_key_stops_the_writes)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_WRITE, LENGTH);
	wr[BAD]->sg_list->lkey ^= 1;
	expect_stop(&p, wr, IBV_WC_LOC_PROT_ERR);
}

TEST(a_short_receive_stops_the_sends)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	post_pieces(&p.b, 0, BAD, LENGTH);
	post_receive_at(&p.b, (size_t)BAD * LENGTH, LENGTH - 1);
	build(&p, wr, IBV_WR_SEND, LENGTH);
	expect_stop(&p, wr, IBV_WC_REM_INV_REQ_ERR);
	expect_pieces(&p.b, BAD, LENGTH);
	expect_receive(&p.b, IBV_WC_LOC_LEN_ERR);
}

TEST(a_receive_with_a_wrong_key_stops_the_sends)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_sge sge = sge_at(&p.b, (size_t)BAD * LENGTH, LENGTH);
	struct ibv_send_wr *wr[COUNT];

	post_pieces(&p.b, 0, BAD, LENGTH);
	sge.lkey ^= 1;
	EXPECT_EQ(try_post_receive(&p.b, &sge, 1), 0);
	build(&p, wr, IBV_WR_SEND, LENGTH);
	expect_stop(&p, wr, IBV_WC_REM_OP_ERR);
	expect_pieces(&p.b, BAD, LENGTH);
	expect_receive(&p.b, IBV_WC_LOC_PROT_ERR);
}

TEST(sends_wait_where_the_receives_run_out)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	post_pieces(&p.b, 0, BAD, LENGTH);
	build(&p, wr, IBV_WR_SEND, LENGTH);
	post(&p.a, wr[0]);
	expect_pieces(&p.b, BAD, LENGTH);
	EXPECT(arrived(&p.a, &p.b, (size_t)BAD * LENGTH));
	post_pieces(&p.b, BAD, COUNT, LENGTH);
	expect_pieces(&p.b, COUNT - BAD, LENGTH);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, (size_t)COUNT * LENGTH));
}
