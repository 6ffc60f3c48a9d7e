/* SPDX-License-Identifier: BSD-3-Clause */
/* Selective retransmission, between QPs that have agreed on it. */
#include "app/rvt-test/fixture/wire.h"
#include "core/qp.h"
#include "flow.h"
#include "wire/header.h"

#include <stdio.h>

SUITE("transport/selective", SUITE_NO_EAL);

#define PACKET_TIME 1340 /* of 4 KiB at 25 Gb/s */
#define DURATION (20 * LINK_MS)

static struct pair agree(struct pair p)
{
	pair_start(&p);
	link_set_conditions(p.link, &(struct link_conditions){.delay = 10 * LINK_US});
	for (int i = 0; i < 2; i++)
		expect_working(&p.a, &p.b);
	bench_settle();
	REQUIRE(rvt_qp_of(p.a.qp)->selective && rvt_qp_of(p.b.qp)->selective);
	restore(&p.a);
	restore(&p.b);
	return p;
}

static struct pair agreed(void)
{
	return agree(pair_create(.type = IBV_QPT_RC, .keys = "opfn=1"));
}

static void expect_repaired(struct pair *p, struct end *sender, unsigned int packets)
{
	expect_completion(&p->a, IBV_WC_SUCCESS);
	EXPECT_EQ(counted(sender->context, "retransmits"), packets);
	EXPECT_EQ(counted(p->a.context, "timeouts"), 0);
}

/* The read's response is still remembered when the offer comes, more than a window later. */
TEST(an_offer_that_follows_a_long_read_is_answered)
{
	const uint32_t length = 600 * 4096;
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1", .size = 2 * length);

	post_read(&p.a, &p.b, length);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_working(&p.a, &p.b);
	EXPECT(rvt_qp_of(p.a.qp)->selective && rvt_qp_of(p.b.qp)->selective);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 0);
}

TEST(a_read_from_before_the_agreement_is_repaired)
{
	const uint32_t length = 600 * 4096;
	struct pair p = pair_create(.keys = "opfn=1", .size = 2 * length);

	p.a.attr.timeout = p.b.attr.timeout = 18;
	pair_start(&p);
	link_drop_next(p.link, OP_RC_READ_LAST);
	post_read(&p.a, &p.b, length);
	bench_run_for(100 * LINK_MS);
	post_write(&p.b, &p.a, 8);
	WAIT_UNTIL(rvt_qp_of(p.b.qp)->selective);
	REQUIRE_EQ(counted(p.a.context, "timeouts"), 0);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.b, &p.a, length));
}

TEST(only_the_lost_packets_of_a_write_are_sent_again)
{
	struct pair p = agreed();

	link_drop_after(p.link, OP_RC_WRITE_MIDDLE, 3);
	link_drop_after(p.link, OP_RC_WRITE_MIDDLE, 9);
	post_write(&p.a, &p.b, 24 * mtu_of(&p.a));
	expect_repaired(&p, &p.a, 2);
	EXPECT(arrived(&p.a, &p.b, 24 * mtu_of(&p.a)));
}

TEST(only_the_lost_response_of_a_read_is_sent_again)
{
	struct pair p = agreed();

	link_drop_after(p.link, OP_RC_READ_MIDDLE, 3);
	post_read(&p.a, &p.b, 24 * mtu_of(&p.a));
	expect_repaired(&p, &p.b, 1);
	EXPECT_EQ(counted(p.a.context, "retransmits"), 0);
	EXPECT(arrived(&p.b, &p.a, 24 * mtu_of(&p.a)));
}

TEST(a_lost_tail_is_found_in_a_few_round_trips)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		int lost;
	} cases[] = {
		{IBV_WR_RDMA_WRITE, OP_RC_WRITE_ONLY},
		{IBV_WR_RDMA_WRITE, OP_RC_ACK},
		{IBV_WR_RDMA_READ, OP_RC_READ_REQUEST},
		{IBV_WR_RDMA_READ, OP_RC_READ_ONLY},
		{IBV_WR_ATOMIC_FETCH_AND_ADD, OP_RC_ATOMIC_ACK},
	};
	struct pair p = agreed();

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct ibv_send_wr *wr = request(&p.a, &p.b, cases[i].opcode, 8);
		uint64_t start;

		test_context("opcode %#x lost", cases[i].lost);
		post_read(&p.a, &p.b, 8); /* so that both ends know the round trip */
		expect_completion(&p.a, IBV_WC_SUCCESS);
		bench_settle();
		start = bench_now();
		link_drop_next(p.link, cases[i].lost);
		post(&p.a, wr);
		expect_completion(&p.a, IBV_WC_SUCCESS);
		EXPECT(bench_now() - start < 6 * 20 * LINK_US);
	}
	EXPECT_EQ(counted(p.a.context, "timeouts"), 0);
}

TEST(early_packets_are_not_placed_before_their_turn)
{
	struct pair p = agreed();
	uint64_t held = counted(p.b.context, "held_early");

	link_drop_next(p.link, OP_RC_SEND_ONLY);
	post_receive_at(&p.b, 4096, 8);
	post_send(&p.a, &p.b, 8);
	post_write(&p.a, &p.b, 8);
	WAIT_UNTIL(counted(p.b.context, "held_early") > held);
	EXPECT(untouched(&p.b, 0, 8));
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
	EXPECT(!memcmp(p.b.buffer, p.a.original, 8));
}

TEST(held_packets_wait_out_an_rnr)
{
	struct pair p = agreed();

	post_send(&p.a, &p.b, 8);
	post_fetch_add(&p.a, &p.b, 5);
	WAIT_UNTIL(counted(p.a.context, "rx_rnr_naks") >= 2);
	EXPECT_EQ(counter_of(&p.b), 0);
	post_receive(&p.b);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(counter_of(&p.b), 5);
}

static void have_seven_held(struct pair *p)
{
	link_drop_next(p->link, OP_RC_WRITE_FIRST);
	post_write(&p->a, &p->b, 8 * mtu_of(&p->a));
	WAIT_UNTIL(counted(p->b.context, "held_early") == 7);
}

static size_t given_back(const struct end *end)
{
	size_t count = 0;

	for (void *block = rvt_state_of(rvt_qp_of(end->qp)->engine)->early_packets.free; block;
	     block = *(void **)block)
		count++;
	return count;
}

TEST(a_reset_gives_held_packets_back_to_the_pool)
{
	struct pair p = agreed();

	have_seven_held(&p);
	end_move(&p.b, IBV_QPS_RESET);
	EXPECT_EQ(given_back(&p.b), 7);
}

TEST(a_silent_peers_packets_go_back_to_the_pool_and_it_can_send_them_again)
{
	struct pair p = pair_create(.type = IBV_QPT_RC, .keys = "opfn=1");

	p.a.attr.timeout = 20;
	p = agree(p);
	have_seven_held(&p);
	link_partition(p.link, link_node(p.a.context), true);
	link_run_for(p.link, 3 * LINK_SECOND);
	EXPECT_EQ(given_back(&p.b), 7);
	link_partition(p.link, link_node(p.a.context), false);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, 8 * mtu_of(&p.a)));
}

TEST(a_report_of_what_was_never_sent_changes_nothing)
{
	struct pair p = agreed();
	uint8_t report[12 + 12 + 4 + 8] = {OP_REQUEST_REPORT, 0, 0xff, 0xff};

	link_partition(p.link, link_node(p.b.context), true);
	post_write(&p.a, &p.b, 8);
	bench_run_for(100 * LINK_US);
	link_partition(p.link, link_node(p.b.context), false);
	rvt_put32(rvt_put32(report + 4, p.a.qp->qp_num), psn_of(&p.a, 1000));
	wire_send_bytes(&p.b, report, sizeof(report));
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, 8));
}

static void expect_goodput(enum ibv_wr_opcode opcode)
{
	static const struct {
		struct link_conditions conditions;
		double least;
	} cases[] = {
		{FLOW_LINK(.drop = 0.01), 0.90},
		{FLOW_LINK(.drop = 0.05), 0.70},
		{FLOW_LINK(.reorder = 0.2, .reorder_delay = 16 * PACKET_TIME), 0.95},
	};
	double lossless = flows_measure(flows_start(1, opcode, "opfn=1"),
					&(struct link_conditions)FLOW_LINK(), DURATION)
				  .share;

	EXPECT(lossless > 0.95);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		double kept = flows_measure(flows_start(1, opcode, "opfn=1"), &cases[i].conditions,
					    DURATION)
				      .share /
			      lossless;

		printf("# loss %g, reordering %g: %.1f%% kept\n", cases[i].conditions.drop,
		       cases[i].conditions.reorder, 100 * kept);
		EXPECT(kept >= cases[i].least);
	}
}

TEST(writes_keep_their_goodput_under_loss_and_reordering)
{
	expect_goodput(IBV_WR_RDMA_WRITE);
}

TEST(reads_keep_their_goodput_under_loss_and_reordering)
{
	expect_goodput(IBV_WR_RDMA_READ);
}

TEST(unsignalled_messages_share_an_ack)
{
	struct pair p = agreed();
	uint64_t before = counted(p.b.context, "tx_packets");

	for (int i = 0; i < 31; i++) {
		post_unsignalled(&p.a, &p.b, IBV_WR_RDMA_WRITE);
		link_run_for(p.link, 5 * LINK_US);
	}
	post_write(&p.a, &p.b, 8);
	expect_repaired(&p, &p.a, 0);
	EXPECT(counted(p.b.context, "tx_packets") - before <= 5);
}

TEST(a_last_message_that_asked_for_no_ack_is_probed_for)
{
	struct pair p = agreed();

	for (unsigned int lost = 0; lost <= 1; lost++) {
		if (lost)
			link_drop_next(p.link, OP_RC_WRITE_ONLY);
		restore(&p.b);
		post_unsignalled(&p.a, &p.b, IBV_WR_RDMA_WRITE);
		link_run_for(p.link, LINK_SECOND);
		EXPECT(arrived(&p.a, &p.b, 8));
		EXPECT_EQ(counted(p.a.context, "retransmits"), lost);
	}
	EXPECT(counted(p.a.context, "probes") > 0);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 0);
}

/* The responses arrive together, and are taken in one call. */
TEST(no_probe_follows_a_burst_of_read_responses)
{
	struct pair p = agreed();
	uint64_t probes = counted(p.a.context, "probes"), first = p.a.sends + 1;
	struct ibv_send_wr *list = request(&p.a, &p.b, IBV_WR_RDMA_READ, 8), *last = list;

	for (int i = 1; i < 4; i++)
		last = last->next = request(&p.a, &p.b, IBV_WR_RDMA_READ, 8);
	post(&p.a, list);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, first, first + 3);
	link_run_for(p.link, LINK_SECOND);
	EXPECT_EQ(counted(p.a.context, "probes"), probes);
}

/* Its timeout is six round trips, and it fails at the first. */
static struct pair agreed_and_impatient(void)
{
	struct pair p = pair_create(.type = IBV_QPT_RC, .keys = "opfn=1");

	p.a.attr.timeout = 5;
	p.a.attr.retry_cnt = 0;
	return agree(p);
}

/* Each message puts off the probe, and those that ask for an ACK are over a timeout apart. */
TEST(a_trickle_that_asks_for_no_ack_does_not_time_out)
{
	struct pair p = agreed_and_impatient();

	for (int i = 0; i < 200; i++) {
		post_unsignalled(&p.a, &p.b, IBV_WR_RDMA_WRITE);
		link_run_for(p.link, 30 * LINK_US);
		REQUIRE_EQ(state_of(&p.a), IBV_QPS_RTS);
	}
	post_write(&p.a, &p.b, 8);
	expect_repaired(&p, &p.a, 0);
}

TEST(a_message_that_asked_for_no_ack_still_finds_a_dead_peer)
{
	struct pair p = agreed_and_impatient();

	link_partition(p.link, link_node(p.b.context), true);
	post_unsignalled(&p.a, &p.b, IBV_WR_RDMA_WRITE);
	link_run_for(p.link, 300 * LINK_US);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_ERR);
	expect_completion(&p.a, IBV_WC_RETRY_EXC_ERR);
}

TEST(a_qp_that_stops_acknowledges_what_asked_for_no_ack)
{
	static const enum ibv_qp_state ends[] = {IBV_QPS_ERR, IBV_QPS_RESET};

	for (size_t i = 0; i < RTE_DIM(ends); i++) {
		struct pair p = agreed();

		post_unsignalled(&p.a, &p.b, IBV_WR_RDMA_WRITE);
		link_run_for(p.link, 15 * LINK_US);
		REQUIRE(arrived(&p.a, &p.b, 8));
		end_move(&p.b, ends[i]);
		link_run_for(p.link, 2 * LINK_SECOND);
		EXPECT_EQ(state_of(&p.a), IBV_QPS_RTS);
		expect_silence(&p.a);
	}
}

/* The retries come sooner than the responder's first probe is due. */
TEST(retries_do_not_put_off_the_probe_for_a_lost_report)
{
	struct pair p = pair_create(.keys = "opfn=1,window=4");

	p.a.attr.timeout = 6;
	pair_start(&p);
	link_drop_next(p.link, OP_RESPONSE_REPORT);
	for (int i = 0; i < 16; i++) {
		post_fetch_add(&p.a, &p.b, 1);
		expect_completion(&p.a, IBV_WC_SUCCESS);
	}
	EXPECT_EQ(counter_of(&p.b), 16);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 1);
}
