/* SPDX-License-Identifier: BSD-3-Clause */
/* UD and the management QPs. */
#include "app/rvt-test/fixture/pair.h"
#include "core/qp.h"

#include <netinet/ip.h>

CONFORMANCE("datagram");

static uint32_t port_mtu(struct end *end)
{
	return rvt_mtu_bytes(port_of(end->context).active_mtu);
}

TEST(a_datagram_lands_after_room_for_a_grh_and_names_its_sender)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	const uint32_t sizes[] = {0, 1, 255, port_mtu(&p.a)};

	for (size_t i = 0; i < RTE_DIM(sizes); i++) {
		struct ibv_wc wc;

		post_receive_at(&p.b, 0, GRH_SIZE + sizes[i]);
		post(&p.a, request(&p.a, &p.b, IBV_WR_SEND_WITH_IMM, sizes[i]));
		EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
		wc = expect_receive(&p.b, IBV_WC_SUCCESS);
		EXPECT_EQ(wc.byte_len, GRH_SIZE + sizes[i]);
		EXPECT_EQ(wc.src_qp, p.a.qp->qp_num);
		EXPECT_EQ(wc.wc_flags,
			  IBV_WC_WITH_IMM | (p.a.attr.ah_attr.is_global ? IBV_WC_GRH : 0));
		EXPECT_EQ(be32toh(wc.imm_data), END_IMMEDIATE);
		EXPECT(!memcmp(p.b.buffer + GRH_SIZE, p.a.buffer, sizes[i]));
		EXPECT(untouched(&p.b, GRH_SIZE + sizes[i], 100));
	}
}

TEST(the_grh_tells_where_a_datagram_came_from)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	const union ibv_gid *source = &p.b.attr.ah_attr.grh.dgid;
	const struct ibv_grh *grh = (struct ibv_grh *)p.b.buffer;
	const struct iphdr *ipv4 = (struct iphdr *)(p.b.buffer + GRH_SIZE - sizeof(*ipv4));
	struct ibv_ah_attr back;
	struct ibv_wc wc;

	p.a.attr.ah_attr.is_global = true;
	p.a.ah = MADE(rvt_create_ah(p.a.pd, &p.a.attr.ah_attr));
	post_receive(&p.b);
	post_send(&p.a, &p.b, 100);
	wc = expect_receive(&p.b, IBV_WC_SUCCESS);
	REQUIRE(wc.wc_flags & IBV_WC_GRH);
	if (rvt_gid_is_ipv4(source))
		EXPECT(ipv4->version == 4 && !memcmp(&ipv4->saddr, source->raw + 12, 4));
	else
		EXPECT(rvt_gid_equal(&grh->sgid, source));
	if (port_of(p.b.context).link_layer ==
	    IBV_LINK_LAYER_ETHERNET) /* UCX reads the GRH by it */
		EXPECT_EQ(wc.sl, rvt_gid_is_ipv4(source) ? 2 : 1);
	DONE(rvt_init_ah_from_wc(p.b.context, 1, &wc, grh, &back));
	EXPECT(rvt_gid_equal(&back.grh.dgid, source));
	p.b.ah = MADE(rvt_create_ah(p.b.pd, &back));
	expect_working(&p.b, &p.a);
}

static void post_with_qkey(struct pair *p, uint32_t qkey, uint32_t length)
{
	struct ibv_send_wr *wr = request(&p->a, &p->b, IBV_WR_SEND, length);

	wr->wr.ud.remote_qkey = qkey;
	post(&p->a, wr);
	expect_completion(&p->a, IBV_WC_SUCCESS);
}

TEST(a_wrong_qkey_is_dropped_and_the_high_bit_means_the_qps_own)
{
	struct pair p = pair_connect(IBV_QPT_UD);

	post_receive(&p.b);
	post_with_qkey(&p, END_QKEY + 1, 1);
	post_with_qkey(&p, 0x80000000, 2);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 2);
}

TEST(a_datagram_without_a_receive_is_lost_in_silence)
{
	struct pair p = pair_connect(IBV_QPT_UD);

	expect_working(&p.a, &p.b);
	post_send(&p.a, &p.b, 8);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_silence(&p.b);
	expect_working(&p.a, &p.b);
}

TEST(a_datagram_never_overruns_a_short_receive)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	struct ibv_wc wc;

	expect_working(&p.a, &p.b);
	restore(&p.b);
	post_receive_at(&p.b, 0, GRH_SIZE + 99);
	post_send(&p.a, &p.b, 100);
	bench_settle();
	if (rvt_poll_cq(p.b.recv_cq, 1, &wc))
		EXPECT_EQ(wc.status, IBV_WC_LOC_LEN_ERR);
	EXPECT(untouched(&p.b, GRH_SIZE + 99, 100));
}

TEST(a_datagram_that_is_too_long_leaves_the_receive_to_the_next)
{
	struct pair p = pair_connect(IBV_QPT_UD);

	need_software_transport(&p.b, "cannot give back a receive that is too short");
	expect_working(&p.a, &p.b);
	post_receive_at(&p.b, 0, GRH_SIZE + 99);
	post_send(&p.a, &p.b, 100);
	post_send(&p.a, &p.b, 99);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 99);
	EXPECT_EQ(counted(p.b.context, "drop_too_long"), 1);
}

TEST(a_datagram_past_the_mtu_is_not_sent)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	int error;

	post_receive(&p.b);
	error = try_post(&p.a, request(&p.a, &p.b, IBV_WR_SEND, port_mtu(&p.a) + 1));
	if (error)
		EXPECT_EQ(error, EINVAL);
	else
		expect_completion(&p.a, IBV_WC_LOC_LEN_ERR);
	expect_silence(&p.b);
}

TEST(a_datagram_needs_an_address_of_its_own_domain)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_SEND, 8);

	wr->wr.ud.ah = NULL;
	EXPECT_REFUSED(try_post(&p.a, wr), EINVAL, "ah");
	wr->wr.ud.ah = MADE(rvt_create_ah(rvt_alloc_pd(p.a.context), &p.a.attr.ah_attr));
	EXPECT_REFUSED(try_post(&p.a, wr), EINVAL, "ah");
}

TEST(an_address_handle_may_go_once_the_request_is_posted)
{
	struct pair p = pair_connect(IBV_QPT_UD);

	post_receive(&p.b);
	end_move(&p.a, IBV_QPS_SQD);
	post_send(&p.a, &p.b, 8);
	DONE(rvt_destroy_ah(p.a.ah));
	expect_silence(&p.b);
	end_move(&p.a, IBV_QPS_RTS);
	expect_receive(&p.b, IBV_WC_SUCCESS);
}

TEST(datagrams_posted_while_the_engine_was_busy_leave_before_their_qp_is_destroyed)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	struct rvt_engine *engine = rvt_qp_of(p.a.qp)->engine;
	const unsigned int count = 40;

	expect_working(&p.a, &p.b); /* so that the driver has found the peer */
	post_receives(&p.b, count);
	rvt_engine_hold(engine);
	post_sends(&p.a, &p.b, count);
	for (unsigned int i = 0; i < count && is_offload(p.a.context); i++) {
		struct ibv_wc wc;

		WAIT_UNTIL(rvt_poll_cq(p.a.send_cq, 1, &wc)); /* a card needs no engine */
	}
	/* As an lcore does, with no look at the doorbells. */
	rvt_biased_unlock(&rvt_state_of(engine)->token);
	DONE(rvt_destroy_qp(p.a.qp));
	for (unsigned int i = 0; i < count; i++)
		expect_receive(&p.b, IBV_WC_SUCCESS);
}

TEST(one_list_reaches_several_qps)
{
	struct pair p = pair_connect(IBV_QPT_UD), q = pair_started(pair_sibling(&p));
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_SEND, 1);

	post_receive(&p.b);
	post_receive(&q.b);
	wr->next = request(&p.a, &q.b, IBV_WR_SEND, 2);
	post(&p.a, wr);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = expect_receive(&p.b, IBV_WC_SUCCESS);

		EXPECT_EQ(wc.qp_num, (wc.byte_len == GRH_SIZE + 1 ? p.b.qp : q.b.qp)->qp_num);
	}
}

static void use_management_qp(struct pair *p, uint32_t number)
{
	struct ibv_qp_init_attr attr = end_init_attr(&p->a);

	EXPECT_EQ(p->a.qp->qp_num, number);
	EXPECT(!rvt_create_qp(p->a.pd, &attr));
	pair_start(p);
	if (rvt_gid_equal(&p->a.attr.ah_attr.grh.dgid, &p->b.attr.ah_attr.grh.dgid))
		test_skip("the ends share an address, whose MADs are steered by their contents");
	post_receive(&p->b);
	post_send(&p->a, &p->b, 256);
	EXPECT_EQ(expect_receive(&p->b, IBV_WC_SUCCESS).src_qp, number);
	EXPECT(!memcmp(p->b.buffer + GRH_SIZE, p->a.buffer, 256));
	DONE(rvt_destroy_qp(p->a.qp));
	EXPECT_EQ(MADE(rvt_create_qp(p->a.pd, &attr))->qp_num, number);
}

TEST(there_is_one_qp1_and_it_carries_mads)
{
	need_two_devices("each end needs a QP1");

	struct pair p = pair_create(RVT_QPT_GSI);

	use_management_qp(&p, 1);
}

TEST(there_is_one_qp0_and_it_carries_mads)
{
	struct pair p = pair_create(.smi = true);

	use_management_qp(&p, 0);
}
