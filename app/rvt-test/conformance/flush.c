/* SPDX-License-Identifier: BSD-3-Clause */
/* Flushing the queues of failed QPs. Where the peer has no receive, sends wait for ever. */
#include "app/rvt-test/fixture/pair.h"
#include "rvt_offload.h"

CONFORMANCE("flush");

TEST(one_poll_gathers_the_flushes_of_several_qps)
{
	struct pair p = pair_connect(IBV_QPT_RC), q = pair_started(pair_sibling(&p));
	uint64_t last[2] = {0};
	struct ibv_wc wc[16];

	post_sends(&p.a, &p.b, 3);
	post_sends(&q.a, &q.b, 2);
	end_move(&p.a, IBV_QPS_ERR);
	end_move(&q.a, IBV_QPS_ERR);
	bench_settle();
	REQUIRE_EQ(rvt_poll_cq(p.a.send_cq, 16, wc), 5);
	for (int i = 0; i < 5; i++) {
		EXPECT_EQ(wc[i].status, IBV_WC_WR_FLUSH_ERR);
		EXPECT_EQ(wc[i].wr_id, ++last[wc[i].qp_num == q.a.qp->qp_num]);
	}
	EXPECT_EQ(last[0], 3);
}

TEST(a_poll_never_exceeds_its_budget)
{
	struct pair p = pair_create(.one_cq = true), q = pair_sibling(&p);
	struct pair *pairs[] = {&p, &q};

	for (int budget = 1; budget <= 15; budget++) {
		struct ibv_wc wc[16];

		for (int i = 0; i < 2; i++) {
			pair_restart(pairs[i]);
			post_receives(&pairs[i]->a, 4);
			post_sends(&pairs[i]->a, &pairs[i]->b, 3);
			end_move(&pairs[i]->a, IBV_QPS_ERR);
		}
		bench_settle();
		test_context("budget %d", budget);
		for (int left = 14; left > -budget; left -= budget) {
			int due = RTE_MAX(RTE_MIN(left, budget), 0);

			memset(wc, 0xff, sizeof(wc));
			EXPECT_EQ(rvt_poll_cq(p.a.send_cq, budget, wc), due);
			EXPECT_EQ(wc[due].wr_id, UINT64_MAX);
		}
	}
}

TEST(requests_posted_in_the_error_state_are_flushed)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	end_move(&p.a, IBV_QPS_ERR);
	for (uint64_t id = 1; id <= 3 * END_DEPTH; id++) {
		post_send(&p.a, &p.b, 8);
		post_receive(&p.a);
		expect_run(p.a.send_cq, IBV_WC_WR_FLUSH_ERR, id, id);
		expect_run(p.a.recv_cq, IBV_WC_WR_FLUSH_ERR, id, id);
	}
	expect_silence(&p.a);
}

TEST(used_receives_succeed_and_the_rest_are_flushed_in_order)
{
	struct pair p = pair_connect(IBV_QPT_RC, .depth = 256);

	post_receives(&p.b, 256);
	for (int i = 0; i < 10; i++) {
		post_send(&p.a, &p.b, 8);
		expect_completion(&p.a, IBV_WC_SUCCESS);
	}
	end_move(&p.b, IBV_QPS_ERR);
	expect_run(p.b.recv_cq, IBV_WC_SUCCESS, 1, 10);
	expect_run(p.b.recv_cq, IBV_WC_WR_FLUSH_ERR, 11, 256);
	expect_silence(&p.b);
}

TEST(a_flush_never_overruns_a_small_cq)
{
	struct pair p = pair_connect(IBV_QPT_RC, .depth = 1024, .cq_entries = 1);

	post_receives(&p.a, 1024);
	post_sends(&p.a, &p.b, 1024);
	end_move(&p.a, IBV_QPS_ERR);
	bench_settle();
	expect_run(p.a.send_cq, IBV_WC_WR_FLUSH_ERR, 1, 1024);
	expect_run(p.a.recv_cq, IBV_WC_WR_FLUSH_ERR, 1, 1024);
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_CQ_ERR), 0);
}

TEST(a_reset_leaves_nothing_stale_on_any_lap_of_the_cq)
{
	struct pair p = pair_connect(IBV_QPT_RC, .depth = 8, .cq_entries = 16);

	for (int round = 0; round < 12; round++) {
		const struct rvt_qp *qp = rvt_qp_of(p.a.qp);
		const uint32_t completed = qp->sq.completed;

		post_receives(&p.a, 3);
		post_receives(&p.b, 5);
		post_sends(&p.a, &p.b, 7);
		bench_settle();
		/* A background thread that has lost its CPU may hold up the ACK for longer. */
		WAIT_UNTIL(qp->device->driver->offload || qp->sq.completed != completed);
		end_move(&p.a, IBV_QPS_ERR);
		if (round % 3)
			expect_completion(&p.a, IBV_WC_SUCCESS);
		pair_restart(&p);
		expect_silence(&p.a);
		expect_silence(&p.b);
		expect_working(&p.a, &p.b);
	}
}

TEST(destroying_a_qp_removes_its_completions_and_no_others)
{
	struct pair p = pair_connect(IBV_QPT_RC), q = pair_started(pair_sibling(&p));

	for (int i = 0; i < 5; i++) {
		post_write(&p.a, &p.b, 8);
		post_write(&q.a, &q.b, 8);
		bench_settle();
	}
	post_sends(&p.a, &p.b, 3);
	end_move(&p.a, IBV_QPS_ERR);
	DONE(rvt_destroy_qp(p.a.qp));
	for (int id = 1; id <= 5; id++) {
		struct ibv_wc wc = expect_completion(&q.a, IBV_WC_SUCCESS);

		EXPECT(wc.wr_id == (uint64_t)id && wc.qp_num == q.a.qp->qp_num);
	}
	expect_silence(&q.a);
	expect_working(&q.a, &q.b);
}

TEST(the_failing_request_takes_the_blame)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr[4];

	for (int i = 0; i < 4; i++) {
		wr[i] = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8);
		wr[i]->send_flags = i == 1 ? IBV_SEND_SIGNALED : 0;
		if (i)
			wr[i - 1]->next = wr[i];
	}
	wr[2]->wr.rdma.rkey ^= 1;
	post(&p.a, wr[0]);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 2);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR).wr_id, 3);
	expect_run(p.a.send_cq, IBV_WC_WR_FLUSH_ERR, 4, 4);
	expect_silence(&p.a);
}

TEST(delivered_sends_are_not_reported_as_flushed)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	post_receives(&p.b, 2);
	post_sends(&p.a, &p.b, 5);
	expect_receive(&p.b, IBV_WC_SUCCESS);
	expect_receive(&p.b, IBV_WC_SUCCESS);
	bench_settle();
	end_move(&p.a, IBV_QPS_ERR);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 1);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 2);
	expect_run(p.a.send_cq, IBV_WC_WR_FLUSH_ERR, 3, 5);
}

TEST(an_answer_that_comes_after_the_flush_completes_nothing)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_wc wc;

	post_read(&p.a, &p.b, 100000);
	end_move(&p.a, IBV_QPS_ERR);
	WAIT_UNTIL(rvt_poll_cq(p.a.send_cq, 1, &wc));
	restore(&p.a);
	expect_silence(&p.a);
	EXPECT(untouched(&p.a, 0, p.a.size));
}

TEST(a_flush_completion_has_every_field_set)
{
	static const enum ibv_wc_opcode completions[] = {
		IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE, IBV_WC_SEND,     IBV_WC_SEND,
		IBV_WC_RDMA_READ,  IBV_WC_COMP_SWAP,  IBV_WC_FETCH_ADD};
	struct pair p = pair_connect(IBV_QPT_RC, .one_cq = true);

	end_move(&p.a, IBV_QPS_ERR);
	for (size_t opcode = 0; opcode <= RTE_DIM(completions); opcode++) {
		bool is_send = opcode < RTE_DIM(completions);
		struct ibv_wc wc;

		if (is_send)
			post(&p.a, request(&p.a, &p.b, opcode, 8));
		else
			post_receive(&p.a);
		wc = expect_completion(&p.a, IBV_WC_WR_FLUSH_ERR);
		EXPECT_EQ(wc.opcode, is_send ? completions[opcode] : IBV_WC_RECV);
		EXPECT_EQ(wc.qp_num, p.a.qp->qp_num);
		EXPECT_EQ(wc.vendor_err, 0);
		EXPECT_EQ(wc.wc_flags, 0);
	}
}

TEST(a_drained_qp_leaves_the_flush_lists)
{
	struct pair p = pair_create(.depth = 1, .one_cq = true);
	struct rvt_cq *cq = rvt_cq_of(p.a.send_cq);

	for (int i = 0; i < 1000; i++) {
		struct end end = end_sibling(&p.a);

		end_move(&end, IBV_QPS_INIT);
		post_receive(&end);
		end_move(&end, IBV_QPS_ERR);
	}
	for (int i = 0; i < 1000; i++)
		expect_receive(&p.a, IBV_WC_WR_FLUSH_ERR);
	expect_silence(&p.a);
	EXPECT(TAILQ_EMPTY(&cq->send_flushes) && TAILQ_EMPTY(&cq->recv_flushes));
}
