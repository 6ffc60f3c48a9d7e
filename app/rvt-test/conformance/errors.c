/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests that fail: their status, the events, and what is left untouched. */
#include "app/rvt-test/fixture/pair.h"

CONFORMANCE("errors");

static const enum ibv_wr_opcode remote_opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						    IBV_WR_ATOMIC_FETCH_AND_ADD};
static const unsigned int remote_rights[] = {IBV_ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_READ,
					     IBV_ACCESS_REMOTE_ATOMIC};

static struct ibv_send_wr *aimed(struct pair *p, enum ibv_wr_opcode opcode, const void *address,
				 uint32_t rkey)
{
	struct ibv_send_wr *wr = request_at(&p->a, &p->b, opcode, 8, (uintptr_t)address, rkey);

	test_context("opcode %d", opcode);
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.compare_add = 1;
		wr->wr.atomic.rkey = rkey;
	}
	return wr;
}

/* The request fails even if unsignalled, the next is flushed, and no byte changes. */
static void expect_failure(struct pair *p, struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	wr->send_flags &= ~IBV_SEND_SIGNALED;
	wr->next = request(&p->a, &p->b, IBV_WR_RDMA_WRITE, 0);
	post(&p->a, wr);
	wc = expect_completion(&p->a, status);
	EXPECT_EQ(wc.wr_id, wr->wr_id);
	EXPECT_EQ(wc.qp_num, p->a.qp->qp_num);
	EXPECT_EQ(expect_completion(&p->a, IBV_WC_WR_FLUSH_ERR).wr_id, wr->next->wr_id);
	EXPECT_EQ(state_of(&p->a), IBV_QPS_ERR);
	EXPECT(untouched(&p->a, 0, p->a.size));
	EXPECT(untouched(&p->b, 0, p->b.size));
}

static void expect_access_failure(struct pair *p, struct ibv_send_wr *wr)
{
	expect_failure(p, wr, IBV_WC_REM_ACCESS_ERR);
	expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	EXPECT_EQ(state_of(&p->b), IBV_QPS_ERR);
	pair_restart(p);
}

TEST(a_wrong_remote_key_is_an_access_error)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	const uint32_t keys[] = {0, p.b.mr->rkey ^ 1, p.b.mr->rkey + 0x100000, UINT32_MAX};

	for (size_t i = 0; i < RTE_DIM(remote_opcodes); i++)
		for (size_t key = 0; key < RTE_DIM(keys); key++)
			expect_access_failure(&p,
					      aimed(&p, remote_opcodes[i], p.b.buffer, keys[key]));
}

TEST(a_remote_range_must_lie_within_its_region)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	uint8_t *start = p.b.buffer + 4096;
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, start, 4095, ACCESS_ALL));
	const void *outside[] = {start - 8, start + 4088, start + 4096, (void *)(UINTPTR_MAX - 7)};

	for (size_t i = 0; i < RTE_DIM(remote_opcodes); i++)
		for (size_t at = 0; at < RTE_DIM(outside); at++)
			expect_access_failure(&p,
					      aimed(&p, remote_opcodes[i], outside[at], mr->rkey));
}

TEST(a_write_that_would_overrun_its_region_places_nothing)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, 9999, ACCESS_ALL));
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 10000);

	wr->wr.rdma.rkey = mr->rkey;
	expect_access_failure(&p, wr);
}

TEST(each_remote_right_of_a_region_is_checked)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	for (size_t i = 0; i < RTE_DIM(remote_opcodes); i++) {
		struct ibv_mr *mr =
			MADE(rvt_reg_mr(p.b.pd, p.b.buffer, 4096, ACCESS_ALL & ~remote_rights[i]));

		expect_access_failure(&p, aimed(&p, remote_opcodes[i], p.b.buffer, mr->rkey));
	}
}

/* The specification calls this an invalid request; cards and soft-RoCE differ on it. */
TEST(each_remote_right_of_a_qp_is_checked)
{
	struct pair p = pair_create();
	struct ibv_wc wc;

	for (size_t i = 0; i < RTE_DIM(remote_opcodes); i++) {
		p.b.attr.qp_access_flags = RVT_ACCESS_REMOTE & ~remote_rights[i];
		pair_restart(&p);
		post(&p.a, aimed(&p, remote_opcodes[i], p.b.buffer, p.b.mr->rkey));
		WAIT_UNTIL(rvt_poll_cq(p.a.send_cq, 1, &wc));
		EXPECT(wc.status == IBV_WC_REM_INV_REQ_ERR || wc.status == IBV_WC_REM_ACCESS_ERR);
		EXPECT(untouched(&p.a, 0, 8) && untouched(&p.b, 0, 8));
	}
}

TEST(a_remote_key_of_another_domain_is_an_access_error)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_pd *other = MADE(rvt_alloc_pd(p.b.context));
	struct ibv_mr *mr = MADE(rvt_reg_mr(other, p.b.buffer, 4096, ACCESS_ALL));

	for (size_t i = 0; i < RTE_DIM(remote_opcodes); i++)
		expect_access_failure(&p, aimed(&p, remote_opcodes[i], p.b.buffer, mr->rkey));
}

TEST(a_misaligned_atomic_is_an_invalid_request)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr =
		aimed(&p, IBV_WR_ATOMIC_FETCH_AND_ADD, p.b.buffer + 4, p.b.mr->rkey);
	int error = try_post(&p.a, wr);

	if (error)
		EXPECT_EQ(error, EINVAL);
	else
		expect_completion(&p.a, IBV_WC_REM_INV_REQ_ERR);
	EXPECT(untouched(&p.b, 0, 16));
}

TEST(a_bad_local_entry_is_a_protection_error)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_pd *other = MADE(rvt_alloc_pd(p.a.context));
	struct ibv_mr *foreign = MADE(rvt_reg_mr(other, p.a.buffer, 4096, ACCESS_ALL));
	struct ibv_mr *small = MADE(rvt_reg_mr(p.a.pd, p.a.buffer, 7, ACCESS_ALL));
	const uint32_t keys[] = {0, p.a.mr->lkey ^ 1, UINT32_MAX, foreign->lkey, small->lkey};

	for (int opcode = IBV_WR_RDMA_WRITE; opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD; opcode++)
		for (size_t i = 0; i < RTE_DIM(keys); i++) {
			struct ibv_send_wr *wr = request(&p.a, &p.b, opcode, 8);

			test_context("opcode %d, key %zu", opcode, i);
			wr->sg_list[0].lkey = keys[i];
			post_receive(&p.b);
			expect_failure(&p, wr, IBV_WC_LOC_PROT_ERR);
			pair_restart(&p);
		}
}

TEST(a_read_needs_local_write_access)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_RDMA_READ, 100);

	wr->sg_list[0].lkey = MADE(rvt_reg_mr(p.a.pd, p.a.buffer, 4096, 0))->lkey;
	expect_failure(&p, wr, IBV_WC_LOC_PROT_ERR);
}

TEST(requests_before_a_local_error_still_succeed)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *good = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 50000);

	good->next = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8);
	good->next->sg_list[0].lkey ^= 1;
	post(&p.a, good);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 1);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_LOC_PROT_ERR).wr_id, 2);
	EXPECT(arrived(&p.a, &p.b, 50000));
}

TEST(a_read_before_a_remote_error_still_succeeds)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *good = request(&p.a, &p.b, IBV_WR_RDMA_READ, 200000);

	good->next = aimed(&p, IBV_WR_RDMA_WRITE, p.b.buffer, p.b.mr->rkey ^ 1);
	post(&p.a, good);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 1);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR).wr_id, 2);
	EXPECT(arrived(&p.b, &p.a, 200000));
}

TEST(a_receive_that_is_too_short_fails_both_ends)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	const uint32_t lengths[] = {0, 99, 4096};

	for (size_t i = 0; i < RTE_DIM(lengths); i++) {
		restore(&p.b);
		post_receive_at(&p.b, 0, lengths[i]);
		post_receive(&p.b);
		post_send(&p.a, &p.b, lengths[i] + 1);
		expect_completion(&p.a, IBV_WC_REM_INV_REQ_ERR);
		EXPECT_EQ(expect_receive(&p.b, IBV_WC_LOC_LEN_ERR).wr_id, p.b.receives - 1);
		EXPECT_EQ(expect_receive(&p.b, IBV_WC_WR_FLUSH_ERR).wr_id, p.b.receives);
		EXPECT(untouched(&p.b, lengths[i], 4096));
		pair_restart(&p);
	}
}

TEST(a_receive_with_a_bad_key_fails_both_ends)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mr *read_only = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, 4096, 0));
	const uint32_t keys[] = {p.b.mr->lkey ^ 1, read_only->lkey};

	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		DONE(try_post_receive(&p.b, &(struct ibv_sge){(uintptr_t)p.b.buffer, 100, keys[i]},
				      1));
		expect_failure(&p, request(&p.a, &p.b, IBV_WR_SEND, 100), IBV_WC_REM_OP_ERR);
		expect_receive(&p.b, IBV_WC_LOC_PROT_ERR);
		pair_restart(&p);
	}
}

TEST(without_rnr_retries_a_missing_receive_fails_the_send)
{
	struct pair p = pair_create();

	p.a.attr.rnr_retry = 0;
	pair_start(&p);
	expect_failure(&p, request(&p.a, &p.b, IBV_WR_SEND, 8), IBV_WC_RNR_RETRY_EXC_ERR);
	EXPECT_EQ(state_of(&p.b), IBV_QPS_RTS);
}

TEST(a_silent_peer_uses_up_the_retries)
{
	struct pair p = pair_create();

	p.a.attr.timeout = 8;
	p.a.attr.retry_cnt = 2;
	end_move(&p.a, IBV_QPS_RTS);
	expect_failure(&p, request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8), IBV_WC_RETRY_EXC_ERR);
}

TEST(a_larger_path_mtu_than_the_responders_is_an_invalid_request)
{
	struct pair p = pair_create();

	p.a.attr.path_mtu = RTE_MIN(port_of(p.a.context).active_mtu, IBV_MTU_4096);
	p.b.attr.path_mtu = p.a.attr.path_mtu - 2;
	pair_start(&p);
	expect_failure(&p, request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8192), IBV_WC_REM_INV_REQ_ERR);
	expect_event(&p.b, IBV_EVENT_QP_REQ_ERR, p.b.qp);
}

static enum ibv_wc_status status_without_right(const struct pair *like)
{
	struct pair p = pair_sibling(like);
	struct ibv_wc wc;

	p.b.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	pair_start(&p);
	post(&p.a, request(&p.a, &p.b, IBV_WR_RDMA_READ, 8));
	WAIT_UNTIL(rvt_poll_cq(p.a.send_cq, 1, &wc));
	EXPECT(wc.status != IBV_WC_SUCCESS);
	return wc.status;
}

TEST(a_responder_without_fetch_resources_refuses_a_read)
{
	struct pair p = pair_create();

	p.b.attr.max_dest_rd_atomic = 0;
	pair_start(&p);
	/* A card is told that the QP lacks the right, and chooses its own status for that. */
	expect_failure(&p, request(&p.a, &p.b, IBV_WR_RDMA_READ, 8),
		       is_offload(p.b.context) ? status_without_right(&p) : IBV_WC_REM_INV_REQ_ERR);
}
