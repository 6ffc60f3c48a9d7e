/* SPDX-License-Identifier: BSD-3-Clause */
/* Lost, repeated, late and damaged packets. */
#include "app/rvt-test/fixture/wire.h"

SUITE("transport/recovery", SUITE_NO_EAL);

#define TIMEOUT_14 ((uint64_t)4096 << 14)

TEST(lost_ack_does_not_repeat_an_atomic)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_drop_next(p.link, OP_RC_ATOMIC_ACK);
	post_fetch_add(&p.a, &p.b, 5);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(counter_of(&p.b), 5);
	EXPECT_EQ(fetched(&p.a), 0);
}

TEST(every_atomic_within_the_depth_is_replayed_with_its_own_result)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	for (int i = 0; i < p.a.attr.max_rd_atomic; i++) {
		struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

		link_drop_next(p.link, OP_RC_ATOMIC_ACK);
		wr->sg_list[0].addr += 8 * i;
		wr->wr.atomic.compare_add = 1;
		post(&p.a, wr);
	}
	for (int i = 0; i < p.a.attr.max_rd_atomic; i++) {
		expect_completion(&p.a, IBV_WC_SUCCESS);
		EXPECT_EQ(((uint64_t *)p.a.buffer)[i], i);
	}
	EXPECT_EQ(counter_of(&p.b), p.a.attr.max_rd_atomic);
}

TEST(lost_ack_does_not_repeat_a_send)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_drop_next(p.link, OP_RC_ACK);
	post_receives(&p.b, 2);
	post_send(&p.a, &p.b, 3000);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_receive(&p.b, IBV_WC_SUCCESS);
	expect_silence(&p.b);
	EXPECT_EQ(counted(p.b.context, "duplicates"), 1);
}

TEST(a_late_duplicate_write_does_not_undo_a_newer_one)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_delay_next(p.link, OP_RC_WRITE_ONLY, 2 * TIMEOUT_14);
	post_write(&p.a, &p.b, 8);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	restore(&p.b);
	bench_run_for(2 * TIMEOUT_14);
	EXPECT_EQ(counted(p.b.context, "duplicates"), 1);
	EXPECT(untouched(&p.b, 0, 8));
}

TEST(a_gap_draws_one_nak_and_is_mended_without_a_timeout)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	wire_record(p.link);
	link_drop_after(p.link, OP_RC_WRITE_MIDDLE, 1);
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, 10000);
	EXPECT_EQ(wire_frame(OP_RC_ACK, 0).syndrome, AETH_NAK_SEQUENCE);
	EXPECT_EQ(wire_frame(OP_RC_ACK, 0).psn, psn_of(&p.a, 2));
	EXPECT_EQ(wire_count(OP_RC_WRITE_FIRST), 1);
	EXPECT_EQ(counted(p.b.context, "tx_sequence_naks"), 1);
	EXPECT_EQ(counted(p.a.context, "retransmits"), 8);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 0);
}

TEST(a_read_is_asked_again_from_its_gap)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct frame again;

	wire_record(p.link);
	link_drop_after(p.link, OP_RC_READ_MIDDLE, 1);
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_READ, 10000);
	EXPECT_EQ(wire_count(OP_RC_READ_REQUEST), 2);
	again = wire_last(OP_RC_READ_REQUEST);
	EXPECT_EQ(again.psn, psn_of(&p.a, 2));
	EXPECT(again.address == (uintptr_t)p.b.buffer + 2048 && again.dma_length == 10000 - 2048);
	EXPECT_EQ(wire_last(OP_RC_READ_FIRST).psn, again.psn);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 0);
}

TEST(a_later_ack_does_not_stand_in_for_a_reads_data)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_drop_next(p.link, OP_RC_READ_ONLY);
	post_read(&p.a, &p.b, 100);
	post_write(&p.a, &p.b, 0);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_READ);
	EXPECT(arrived(&p.b, &p.a, 100));
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 0);
}

static void delay_next(struct link *link, int opcode)
{
	link_delay_next(link, opcode, 10 * LINK_US);
}

TEST(any_one_packet_of_any_message_may_suffer_anything)
{
	static void (*const faults[])(struct link *, int) = {link_drop_next, link_duplicate_next,
							     link_corrupt_next, delay_next};
	struct pair p = pair_connect(IBV_QPT_RC, .size = 8192);

	for (int fault = 0; fault < 4 * (OP_RC_FETCH_ADD + 1); fault++) {
		uint64_t before = counter_of(&p.b);
		int opcode = fault / 4;

		test_context("fault %d on opcode %d", fault % 4, opcode);
		faults[fault % 4](p.link, opcode);
		post_receives(&p.b, 6);
		for (int work = IBV_WR_RDMA_WRITE; work <= IBV_WR_RDMA_READ; work++) {
			post(&p.a, request(&p.a, &p.b, work, 8));
			post(&p.a, request(&p.a, &p.b, work, 3000));
		}
		post(&p.a, request(&p.a, &p.b, IBV_WR_ATOMIC_CMP_AND_SWP, 8));
		post_fetch_add(&p.a, &p.b, 1);
		expect_run(p.a.send_cq, IBV_WC_SUCCESS, p.a.sends - 11, p.a.sends);
		for (int i = 0; i < 6; i++)
			EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, i % 2 ? 3000 : 8);
		expect_silence(&p.b);
		EXPECT_EQ(counter_of(&p.b), before + 1);
	}
	EXPECT_EQ(link_counts(p.link).dropped, OP_RC_FETCH_ADD + 1);
}

TEST(a_damaged_packet_is_dropped_counted_and_resent)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_corrupt_next(p.link, OP_RC_SEND_ONLY);
	expect_working(&p.a, &p.b);
	EXPECT_EQ(counted(p.b.context, "drop_icrc"), 1);
	EXPECT_EQ(counted(p.a.context, "retransmits"), 1);
}

static bool remark(struct link_packet *packet, void *unused)
{
	(void)unused;
	packet->origin.hop_limit--;
	packet->origin.traffic_class ^= 0xfc;
	packet->origin.congested = true;
	return true;
}

TEST(a_changed_ttl_dscp_or_ecn_is_accepted)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_set_tap(p.link, remark, NULL);
	expect_working(&p.a, &p.b);
	EXPECT_EQ(counted(p.a.context, "retransmits"), 0);
}

TEST(a_timeout_resends_one_packet_each_time_and_then_fails)
{
	struct pair p = pair_create();
	uint64_t start = bench_now();

	p.a.attr.retry_cnt = 3;
	pair_start(&p);
	wire_record_and_mute(&p.b);
	post_write(&p.a, &p.b, 3000);
	post_write(&p.a, &p.b, 8);
	post_receive(&p.a);
	expect_completion(&p.a, IBV_WC_RETRY_EXC_ERR);
	EXPECT(bench_now() - start >= 4 * TIMEOUT_14 && bench_now() - start < 5 * TIMEOUT_14);
	EXPECT_EQ(wire_count(OP_RC_WRITE_FIRST), 4);
	EXPECT_EQ(wire_count(LINK_ANY_OPCODE), 4 + 3);
	EXPECT(wire_last(OP_RC_WRITE_FIRST).ack_request);
	expect_completion(&p.a, IBV_WC_WR_FLUSH_ERR);
	expect_receive(&p.a, IBV_WC_WR_FLUSH_ERR);
	EXPECT_TEXT(test_log(), "no reply from 10.0.0.2");
}

TEST(timeout_zero_never_expires)
{
	struct pair p = pair_create();

	p.a.attr.timeout = 0;
	pair_start(&p);
	wire_record_and_mute(&p.b);
	post_write(&p.a, &p.b, 8);
	bench_run_for(100000 * LINK_SECOND);
	expect_silence(&p.a);
	EXPECT_EQ(wire_count(LINK_ANY_OPCODE), 1);
}

TEST(progress_renews_the_retries)
{
	struct pair p = pair_create();

	p.a.attr.retry_cnt = 1;
	pair_start(&p);
	for (int i = 0; i < 5; i++) {
		link_drop_next(p.link, OP_RC_SEND_ONLY);
		expect_working(&p.a, &p.b);
	}
	bench_run_for(10 * TIMEOUT_14);
	EXPECT_EQ(counted(p.a.context, "timeouts"), 5);
}

TEST(a_packet_that_never_gets_through_ends_in_an_error)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	wire_lose_every(p.link, OP_RC_WRITE_MIDDLE);
	post_write(&p.a, &p.b, 3000);
	expect_completion(&p.a, IBV_WC_RETRY_EXC_ERR);
}

TEST(a_short_partition_loses_nothing)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	link_partition(p.link, 1, true);
	post_write(&p.a, &p.b, 100000);
	bench_run_for(3 * TIMEOUT_14);
	expect_silence(&p.a);
	link_partition(p.link, 1, false);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, 100000));
}

TEST(each_rnr_code_waits_its_time)
{
	static const uint32_t microseconds[] = {
		655360, 10,    20,    30,    40,    60,	    80,	    120,    160,    240,   320,
		480,	640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240, 15360,
		20480,	30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520};
	struct pair p = pair_create();

	for (size_t code = 0; code < RTE_DIM(microseconds); code++) {
		uint64_t waited;

		p.a.attr.rnr_retry = 2;
		p.b.attr.min_rnr_timer = code;
		pair_restart(&p);
		wire_record(p.link);
		post_send(&p.a, &p.b, 8);
		expect_completion(&p.a, IBV_WC_RNR_RETRY_EXC_ERR);
		EXPECT_EQ(wire_count(OP_RC_SEND_ONLY), 3);
		EXPECT_EQ(wire_frame(OP_RC_ACK, 0).syndrome, AETH_RNR | code);
		waited = wire_frame(OP_RC_SEND_ONLY, 1).time - wire_frame(OP_RC_ACK, 0).time;
		EXPECT_EQ(waited / LINK_US, microseconds[code]);
	}
}

TEST(endless_rnr_retries_succeed_within_a_period_of_the_receive)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	uint64_t posted;

	post(&p.a, request(&p.a, &p.b, IBV_WR_RDMA_WRITE_WITH_IMM, 5000));
	bench_run_for(50 * LINK_MS);
	EXPECT(counted(p.a.context, "rx_rnr_naks") > 50);
	post_receive(&p.b);
	posted = bench_now();
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(bench_now() - posted <= 641 * LINK_US);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, 5000);
	EXPECT(arrived(&p.a, &p.b, 5000));
}

TEST(atomics_among_reads_and_sends_count_once_on_a_bad_link)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	uint32_t received = 0;

	link_set_conditions(p.link,
			    &(struct link_conditions){0.01, 0.01, 0, 0.01, 20 * LINK_US, LINK_US});
	for (uint32_t sent = 0; sent < 10000;) {
		for (int i = 0; i < 10; i++) {
			post_receive_at(&p.b, 0, 10000);
			post_fetch_add(&p.a, &p.b, 1);
			post_read(&p.a, &p.b, 1500);
			post_send(&p.a, &p.b, sent++ % 2000);
		}
		for (int i = 0; i < 30; i++)
			expect_completion(&p.a, IBV_WC_SUCCESS);
		while (received < sent)
			REQUIRE_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len,
				   received++ % 2000);
	}
	expect_silence(&p.b);
	EXPECT_EQ(counter_of(&p.b), 10000);
}

TEST(uc_drops_a_broken_message_and_takes_the_next)
{
	struct pair p = pair_connect(IBV_QPT_UC);

	for (int part = OP_RC_SEND_FIRST; part <= OP_RC_SEND_LAST; part++) {
		link_drop_next(p.link, OP_UC + part);
		post_receive(&p.b);
		post_send(&p.a, &p.b, 3000);
		expect_completion(&p.a, IBV_WC_SUCCESS);
		expect_silence(&p.b);
		post_send(&p.a, &p.b, 2500);
		expect_completion(&p.a, IBV_WC_SUCCESS);
		EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).byte_len, 2500);
	}
	EXPECT_EQ(link_counts(p.link).sent, 3 * 6);
}

TEST(the_loss_key_drops_its_share)
{
	struct pair p = pair_connect(IBV_QPT_UC, .keys = "loss=0.25", .size = 2 << 20);

	post_write(&p.a, &p.b, 1000 * 1024);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(counted(p.a.context, "drop_injected") + link_counts(p.link).sent, 1000);
	EXPECT(link_counts(p.link).sent > 700 && link_counts(p.link).sent < 800);
}

TEST(packets_in_bursts_are_lost_as_often_as_others)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "loss=0.02,opfn=1", .size = 9 << 20);
	uint64_t per_thousand;

	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8000 * 1024);
	per_thousand =
		1000 * counted(p.a.context, "drop_injected") / counted(p.a.context, "tx_packets");
	EXPECT_THAT(per_thousand >= 16 && per_thousand <= 24, "%d in 1000", (int)per_thousand);
}
