/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists of short messages, which travel in bursts: a fault in the middle of one stops it there. */
#include "app/rvt-test/fixture/pair.h"

CONFORMANCE("lists");

#define COUNT 12
#define BAD 7
#define LENGTH 8

/* Until a first message has made the path known, nothing goes in bursts. */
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

/* Each completion has the next wr_id. With immediate data, message i carries i. */
static void expect_list(struct pair *p, enum ibv_wr_opcode opcode)
{
	bool has_imm = opcode != IBV_WR_SEND;
	uint64_t first = p->b.receives + 1;
	struct ibv_send_wr *wr[COUNT];

	test_context("opcode %d, from receive %d", opcode, (int)first);
	restore(&p->b);
	post_pieces(&p->b, 0, COUNT, LENGTH);
	build(p, wr, opcode, LENGTH);
	for (int i = 0; i < COUNT; i++)
		wr[i]->imm_data = htobe32(i);
	post(&p->a, wr[0]);
	for (int i = 0; i < COUNT; i++) {
		struct ibv_wc wc = expect_receive(&p->b, IBV_WC_SUCCESS);

		EXPECT_EQ(wc.wr_id, first + i);
		EXPECT_EQ(wc.byte_len, LENGTH);
		EXPECT_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_imm);
		EXPECT(!has_imm || be32toh(wc.imm_data) == (uint32_t)i);
	}
	expect_completion(&p->a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p->a, &p->b, (size_t)COUNT * LENGTH));
}

/* The CQ is small, and COUNT does not divide its size, so some of the lists wrap round its end. */
static void expect_lists(struct pair p)
{
	for (int round = 0; round < 2; round++) {
		expect_list(&p, IBV_WR_SEND);
		expect_list(&p, IBV_WR_SEND_WITH_IMM);
		expect_list(&p, IBV_WR_RDMA_WRITE_WITH_IMM);
	}
}

TEST(each_message_has_its_own_completion_where_the_cq_wraps)
{
	expect_lists(warmed(pair_connect(IBV_QPT_RC, .cq_entries = 16)));
}

TEST(each_message_takes_its_own_receive_from_an_srq)
{
	expect_lists(warmed(pair_connect(IBV_QPT_RC, .cq_entries = 16, .srq = true)));
}

TEST(unreliable_messages_arrive_each_in_its_own_receive)
{
	expect_lists(warmed(pair_connect(IBV_QPT_UC, .cq_entries = 16)));
}

TEST(a_short_receive_of_an_srq_stops_the_sends_and_the_next_stays_there)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC, .srq = true)), other = pair_sibling(&p);
	struct ibv_send_wr *wr[COUNT];

	pair_start(&other);
	post_pieces(&p.b, 0, BAD, LENGTH);
	post_receive_at(&p.b, (size_t)BAD * LENGTH, LENGTH - 1);
	post_receive(&p.b);
	build(&p, wr, IBV_WR_SEND, LENGTH);
	expect_stop(&p, wr, IBV_WC_REM_INV_REQ_ERR);
	expect_run(p.b.recv_cq, IBV_WC_SUCCESS, 1, BAD);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_LOC_LEN_ERR).wr_id, BAD + 1);
	post_send(&other.a, &other.b, LENGTH);
	EXPECT_EQ(expect_receive(&other.b, IBV_WC_SUCCESS).wr_id, BAD + 2);
}

TEST(a_wrong_remote_key_loses_only_that_unreliable_write)
{
	struct pair p = warmed(pair_connect(IBV_QPT_UC));
	const size_t bad = (size_t)BAD * LENGTH, rest = (size_t)(COUNT - BAD - 1) * LENGTH;
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_WRITE, LENGTH);
	wr[BAD]->wr.rdma.rkey ^= 1;
	post(&p.a, wr[0]);
	WAIT_UNTIL(!memcmp(p.b.buffer + bad + LENGTH, p.a.original + bad + LENGTH, rest));
	EXPECT(!memcmp(p.b.buffer, p.a.original, bad));
	EXPECT(untouched(&p.b, bad, LENGTH));
}

TEST(each_send_invalidates_its_own_key_until_one_cannot)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];
	uint32_t keys[BAD];
	struct ibv_wc wc;

	for (int i = 0; i < BAD; i++) {
		struct ibv_send_wr *bind = request(&p.b, &p.b, IBV_WR_BIND_MW, 0);

		bind->bind_mw.mw = MADE(rvt_alloc_mw(p.b.pd, IBV_MW_TYPE_2));
		bind->bind_mw.rkey = keys[i] = ibv_inc_rkey(bind->bind_mw.mw->rkey);
		bind->bind_mw.bind_info = (struct ibv_mw_bind_info){
			p.b.mr, (uintptr_t)p.b.buffer, LENGTH, IBV_ACCESS_REMOTE_WRITE};
		post(&p.b, bind);
		expect_completion(&p.b, IBV_WC_SUCCESS);
	}
	post_pieces(&p.b, 0, COUNT, LENGTH);
	build(&p, wr, IBV_WR_SEND_WITH_INV, LENGTH);
	for (int i = 0; i < COUNT; i++)
		wr[i]->invalidate_rkey = i == BAD ? p.b.mr->rkey : keys[i % BAD];
	post(&p.a, wr[0]);
	for (int i = 0; i < BAD; i++)
		EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).invalidated_rkey, keys[i]);
	WAIT_UNTIL(rvt_poll_cq(p.a.send_cq, 1, &wc));
	EXPECT(wc.wr_id == wr[BAD]->wr_id && wc.status != IBV_WC_SUCCESS);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_ERR);
	EXPECT(untouched(&p.b, (size_t)(BAD + 1) * LENGTH, LENGTH));
}

TEST(a_cq_that_fills_within_a_list_overruns_and_keeps_its_entries)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC, .cq_entries = 4, .depth = CARD_OVERFLOW));
	const bool on_card = is_offload(p.b.context);
	int entries = p.b.recv_cq->cqe, count, id = 0;
	struct ibv_send_wr *wr[COUNT];
	struct ibv_wc wc;

	bench_allow_overrun();
	REQUIRE(entries < COUNT - 1);
	for (int list = 0; list < (on_card ? CARD_OVERFLOW / COUNT : 1); list++) {
		post_pieces(&p.b, 0, COUNT, LENGTH);
		build(&p, wr, IBV_WR_SEND, LENGTH);
		post(&p.a, wr[0]);
	}
	expect_event(&p.b, IBV_EVENT_CQ_ERR, p.b.recv_cq);
	expect_event(&p.b, IBV_EVENT_QP_FATAL, p.b.qp);
	/* Receives that no message had reached are flushed. */
	while ((count = rvt_poll_cq(p.b.recv_cq, 1, &wc)) > 0)
		if (wc.status != IBV_WC_WR_FLUSH_ERR)
			EXPECT(wc.status == IBV_WC_SUCCESS && wc.wr_id == (uint64_t)++id);
	EXPECT_EQ(count, -EOVERFLOW);
	EXPECT(on_card ? id >= entries : id == entries);
}

TEST(each_short_length_is_read_whole)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	for (uint32_t length = 1; length <= 260; length += length < 48 ? 1 : 13) {
		test_context("%u bytes", length);
		restore(&p.a);
		build(&p, wr, IBV_WR_RDMA_READ, length);
		post(&p.a, wr[0]);
		EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, wr[COUNT - 1]->wr_id);
		EXPECT(arrived(&p.b, &p.a, (size_t)COUNT * length));
	}
}

static void expect_reads_stop(bool remote, enum ibv_wc_status status)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];

	build(&p, wr, IBV_WR_RDMA_READ, LENGTH);
	*(remote ? &wr[BAD]->wr.rdma.rkey : &wr[BAD]->sg_list->lkey) ^= 1;
	post(&p.a, wr[0]);
	EXPECT_EQ(expect_completion(&p.a, status).wr_id, wr[BAD]->wr_id);
	EXPECT(arrived(&p.b, &p.a, (size_t)BAD * LENGTH));
}

TEST(a_wrong_remote_key_stops_the_reads)
{
	expect_reads_stop(true, IBV_WC_REM_ACCESS_ERR);
}

TEST(a_wrong_local_key_stops_the_reads)
{
	expect_reads_stop(false, IBV_WC_LOC_PROT_ERR);
}

TEST(each_atomic_returns_its_own_value_until_one_is_misaligned)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC));
	struct ibv_send_wr *wr[COUNT];
	uint64_t values[BAD];

	build(&p, wr, IBV_WR_ATOMIC_FETCH_AND_ADD, LENGTH);
	for (int i = 0; i < COUNT; i++) {
		wr[i]->wr.atomic.remote_addr = counter_address(&p.b) - (i == BAD);
		wr[i]->wr.atomic.compare_add = 1u << i;
	}
	post(&p.a, wr[0]);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_REM_INV_REQ_ERR).wr_id, wr[BAD]->wr_id);
	memcpy(values, p.a.buffer, sizeof(values));
	for (int i = 0; i < BAD; i++)
		EXPECT_EQ(values[i], (1u << i) - 1);
	EXPECT_EQ(counter_of(&p.b), (1u << BAD) - 1);
}

TEST(a_list_that_drains_an_srq_past_its_limit_raises_one_event)
{
	struct pair p = warmed(pair_connect(IBV_QPT_RC, .srq = true));
	struct ibv_send_wr *wr[COUNT];

	post_pieces(&p.b, 0, COUNT + 1, LENGTH);
	DONE(rvt_modify_srq(p.b.srq, &(struct ibv_srq_attr){.srq_limit = BAD}, IBV_SRQ_LIMIT));
	build(&p, wr, IBV_WR_SEND, LENGTH);
	post(&p.a, wr[0]);
	expect_pieces(&p.b, COUNT, LENGTH);
	expect_event(&p.b, IBV_EVENT_SRQ_LIMIT_REACHED, p.b.srq);
	EXPECT_EQ(count_events(&p.b, IBV_EVENT_SRQ_LIMIT_REACHED), 0);
}
