/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */
#include "app/rvt-test/fixture/pair.h"

CONFORMANCE("srq");

static uint64_t send_and_receive(struct pair *p)
{
	struct ibv_wc wc;

	post_send(&p->a, &p->b, 8);
	expect_completion(&p->a, IBV_WC_SUCCESS);
	wc = expect_receive(&p->b, IBV_WC_SUCCESS);
	EXPECT_EQ(wc.qp_num, p->b.qp->qp_num);
	return wc.wr_id;
}

static struct ibv_srq_attr attributes_of(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	DONE(rvt_query_srq(srq, &attr));
	return attr;
}

TEST(qps_take_the_receives_in_turn)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true), q = pair_started(pair_sibling(&p));

	for (uint64_t id = 1; id < 3 * END_DEPTH; id += 2) {
		post_receives(&p.b, 2);
		EXPECT_EQ(send_and_receive(&q), id);
		EXPECT_EQ(send_and_receive(&p), id + 1);
	}
}

TEST(interleaved_messages_keep_their_own_receives)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true), q = pair_started(pair_sibling(&p));
	struct ibv_send_wr *wr = request(&q.a, &q.b, IBV_WR_SEND, 100000);

	post_receive_at(&p.b, 0, 100000);
	post_receive_at(&p.b, 100000, 100000);
	wr->sg_list[0].addr += 7;
	post_send(&p.a, &p.b, 100000);
	post(&q.a, wr);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = expect_receive(&p.b, IBV_WC_SUCCESS);

		EXPECT(!memcmp(p.b.buffer + (wc.wr_id - 1) * 100000,
			       p.a.buffer + (wc.qp_num == q.b.qp->qp_num ? 7 : 0), 100000));
	}
}

TEST(datagrams_use_an_srq)
{
	struct pair p = pair_connect(IBV_QPT_UD, .srq = true);

	expect_working(&p.a, &p.b);
}

TEST(an_empty_srq_makes_the_sender_wait)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true);

	post_send(&p.a, &p.b, 8);
	expect_silence(&p.a);
	post_receive(&p.b);
	expect_completion(&p.a, IBV_WC_SUCCESS);
}

TEST(the_limit_event_fires_once_below_the_limit)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true);

	post_receives(&p.b, 6);
	DONE(rvt_modify_srq(p.b.srq, &(struct ibv_srq_attr){.srq_limit = 4}, IBV_SRQ_LIMIT));
	EXPECT_EQ(attributes_of(p.b.srq).srq_limit, 4);
	send_and_receive(&p);
	send_and_receive(&p);
	bench_settle();
	EXPECT_EQ(count_events(&p.b, IBV_EVENT_SRQ_LIMIT_REACHED), 0);
	send_and_receive(&p);
	expect_event(&p.b, IBV_EVENT_SRQ_LIMIT_REACHED, p.b.srq);
	EXPECT_EQ(attributes_of(p.b.srq).srq_limit, 0);
	send_and_receive(&p);
	bench_settle();
	EXPECT_EQ(count_events(&p.b, IBV_EVENT_SRQ_LIMIT_REACHED), 0);
}

TEST(a_resize_keeps_the_posted_receives)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true, .depth = 8);
	uint32_t size = attributes_of(p.b.srq).max_wr;

	if (!(caps_of(p.b.context)->attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE))
		test_skip("the device cannot resize an SRQ");
	post_receives(&p.b, 3);
	for (int i = 0; i < 3; i++)
		send_and_receive(&p);
	post_receives(&p.b, size);
	EXPECT_REFUSED(try_post_receive(&p.b, NULL, 0), ENOMEM, "full");
	EXPECT_REFUSED(rvt_modify_srq(p.b.srq, &(struct ibv_srq_attr){2}, IBV_SRQ_MAX_WR), EINVAL,
		       "max_wr");
	DONE(rvt_modify_srq(p.b.srq, &(struct ibv_srq_attr){size + 100}, IBV_SRQ_MAX_WR));
	EXPECT(attributes_of(p.b.srq).max_wr >= size + 100);
	post_receives(&p.b, 100);
	for (uint64_t id = 4; id <= p.b.receives; id++)
		EXPECT_EQ(send_and_receive(&p), id);
}

TEST(a_failed_qp_reports_its_last_wqe_and_the_srq_goes_on)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true), q = pair_started(pair_sibling(&p));

	post_receives(&p.b, 3);
	EXPECT_EQ(send_and_receive(&p), 1);
	end_move(&p.b, IBV_QPS_ERR);
	expect_event(&p.b, IBV_EVENT_QP_LAST_WQE_REACHED, p.b.qp);
	expect_silence(&p.b);
	EXPECT_EQ(send_and_receive(&q), 2);
	DONE(rvt_destroy_qp(p.b.qp));
	EXPECT_EQ(send_and_receive(&q), 3);
}

TEST(a_short_receive_fails_only_the_qp_that_took_it)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true), q = pair_started(pair_sibling(&p));

	post_receive_at(&p.b, 0, 2000);
	post_receive(&p.b);
	post_send(&p.a, &p.b, 5000);
	expect_completion(&p.a, IBV_WC_REM_INV_REQ_ERR);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_LOC_LEN_ERR).wr_id, 1);
	EXPECT_EQ(send_and_receive(&q), 2);
}

TEST(receives_of_destroyed_qps_do_not_shrink_the_srq)
{
	struct pair p = pair_create(.srq = true, .depth = 8);

	for (int round = 0; round < 5; round++) {
		struct pair q = pair_started(pair_sibling(&p));

		post_receives(&q.b, 8);
		for (int i = 0; i < 8; i++) {
			post_send(&q.a, &q.b, 8);
			expect_completion(&q.a, IBV_WC_SUCCESS);
		}
		DONE(rvt_destroy_qp(q.b.qp));
	}
	post_receives(&p.b, attributes_of(p.b.srq).max_wr);
}

TEST(misuse_is_named)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true);
	struct ibv_srq_attr attr = attributes_of(p.b.srq);
	struct ibv_recv_wr wr = {0}, *bad = NULL;

	EXPECT_REFUSED(rvt_post_recv(p.b.qp, &wr, &bad), EINVAL, "srq");
	EXPECT(bad == &wr);
	EXPECT_REFUSED(try_post_receive(&p.b, NULL, attr.max_sge + 1), EINVAL, "sge");
	attr.srq_limit = attr.max_wr + 1;
	EXPECT_REFUSED(rvt_modify_srq(p.b.srq, &attr, IBV_SRQ_LIMIT), EINVAL, "limit");
	EXPECT_REFUSED(rvt_destroy_srq(p.b.srq), EBUSY, "srq");
	DONE(rvt_destroy_qp(p.b.qp));
	DONE(rvt_destroy_srq(p.b.srq));
}
