/* SPDX-License-Identifier: BSD-3-Clause */
/* What is peculiar to the card's data path. The conformance suite has the rules of verbs. */
#include "app/rvt-test/fixture/trap.h"
#include "app/rvt-test/fixture/wire.h"
#include "card.h"
#include "drivers/net/bnxt/service.h"
#include "wire/header.h"

#include <arpa/inet.h>

SUITE("drivers/bnxt/traffic");

static void expect_every_operation(struct pair *p)
{
	expect_working(&p->a, &p->b);
	expect_transfer(&p->a, &p->b, IBV_WR_RDMA_WRITE, 70000);
	expect_transfer(&p->a, &p->b, IBV_WR_RDMA_READ, 70000);
	post_fetch_add(&p->a, &p->b, 5);
	expect_completion(&p->a, IBV_WC_SUCCESS);
	EXPECT_EQ(counter_of(&p->b), 5);
}

static void expect_working_with(const char *keys, const char *b_keys)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = keys, .b_keys = b_keys);

	expect_every_operation(&p);
	bench_close(p.a.context);
	bench_close(p.b.context);
}

TEST(traffic_passes_whatever_options_the_firmware_has)
{
	for (int seed = 100; seed < 116; seed++) {
		const char *keys = text_of("seed=%d", seed);

		test_context("%s", keys);
		expect_working_with(keys, keys);
	}
}

TEST(traffic_passes_over_ipv6_and_in_a_vlan)
{
	expect_working_with("ip=fd00::1/64", "ip=fd00::2/64");
	expect_working_with("vlan=7", "vlan=7");
}

static void expect_retransmission(const char *keys)
{
	struct pair p = cards_create(&(struct setup){.keys = keys});

	p.a.attr.timeout = p.b.attr.timeout = 9;
	pair_start(&p);
	for (int i = 0; i < 5; i++)
		expect_every_operation(&p);
	EXPECT(card_counts(CARD_A).retries > 0);
}

TEST(the_card_retransmits_from_the_drivers_psn_entries)
{
	expect_retransmission("loss=0.03,model=msn_table:0");
}

TEST(the_card_retransmits_from_the_drivers_msn_table)
{
	expect_retransmission("loss=0.03,model=msn_table:1");
}

/* After the MAC addresses: a VLAN tag, the type, and the first two bytes of IPv4. */
static bool note_marks(void *marks, const uint8_t *frame, size_t length __rte_unused)
{
	if (frame[16] == 0x08 && frame[17] == 0)
		memcpy(marks, frame + 14, 6);
	return true;
}

static const uint8_t *marks_of_a_write(uint8_t traffic_class, uint8_t service_level)
{
	struct pair p = cards_create(&(struct setup){.keys = "vlan=7"});
	uint8_t *marks = test_alloc(6);

	p.a.attr.ah_attr.grh.traffic_class = traffic_class;
	p.a.attr.ah_attr.sl = service_level;
	pair_start(&p);
	ON_CARD(CARD_A, (rvt_thor_watch(model, note_marks, marks), 0));
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8);
	ON_CARD(CARD_A, (rvt_thor_watch(model, NULL, NULL), 0));
	return marks;
}

TEST(the_traffic_class_gives_the_dscp_and_the_service_level_the_priority)
{
	const uint8_t *marks = marks_of_a_write(26 << 2 | 2, 3);

	EXPECT_EQ(marks[0] << 8 | marks[1], 3 << 13 | 7);
	EXPECT_EQ(marks[5] >> 2, 26);
}

TEST(congestion_control_is_on_and_so_packets_are_ecn_capable)
{
	EXPECT_EQ(marks_of_a_write(0, 0)[5], 1);
}

TEST(doorbells_wait_for_room_in_a_slow_cards_fifo)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = "model=pacing:2", .depth = 3000);

	post_receives(&p.b, 3000);
	EXPECT_EQ(card_counts(CARD_B).receive_doorbells, 3000);
	EXPECT_EQ(ON_CARD(CARD_B, model->violations), 0);
}

TEST(jumbo_frames_carry_the_largest_mtu)
{
	struct pair p = cards_create(&(struct setup){.keys = "mtu=4096"});

	p.a.attr.path_mtu = p.b.attr.path_mtu = IBV_MTU_4096;
	pair_start(&p);
	expect_every_operation(&p);
}

static bool find_immediate(void *arg, const uint8_t *frame, size_t length)
{
	const size_t after_bth = 14 + 20 + 8 + 12;

	if (length > after_bth + 4)
		memcpy(arg, frame + after_bth, 4);
	return true;
}

TEST(immediate_data_is_in_network_order_everywhere)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	uint8_t *wire = test_alloc(4);

	ON_CARD(CARD_A, (rvt_thor_watch(model, find_immediate, wire), 0));
	post_receive(&p.b);
	post(&p.a, request(&p.a, &p.b, IBV_WR_SEND_WITH_IMM, 8));
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).imm_data, htonl(0x01020304));
	EXPECT(!memcmp(wire, "\x01\x02\x03\x04", 4));
	ON_CARD(CARD_A, (rvt_thor_watch(model, NULL, NULL), 0));
}

/* The conformance suite tries this opcode only where there are windows to invalidate. */
TEST(a_key_to_invalidate_is_in_network_order_and_a_wrong_one_fails_the_send)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_SEND_WITH_INV, 8);
	uint8_t *wire = test_alloc(4);

	ON_CARD(CARD_A, (rvt_thor_watch(model, find_immediate, wire), 0));
	wr->invalidate_rkey = 0x05060708;
	post_receive(&p.b);
	post(&p.a, wr);
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
	EXPECT(!memcmp(wire, "\x05\x06\x07\x08", 4));
	ON_CARD(CARD_A, (rvt_thor_watch(model, NULL, NULL), 0));
}

TEST(regions_work_at_each_level_and_page_size)
{
	const size_t mib = 1 << 20, size = 6 * mib;
	const struct {
		size_t offset, length, skew; /* a skewed address rules out large pages */
	} regions[] = {{8, 100, 0}, {4000, mib, 0}, {12345, 5 * mib, 4096}, {12345, 5 * mib, 0}};
	struct pair p = cards_connect(IBV_QPT_RC);
	uint8_t *memory = test_alloc(size);

	for (size_t i = 0; i < RTE_DIM(regions); i++) {
		uint8_t *start = memory + regions[i].offset, *last = start + regions[i].length - 64;
		struct ibv_mr *mr =
			MADE(rvt_reg_mr_iova(p.b.pd, start, regions[i].length,
					     (uintptr_t)start + regions[i].skew, ACCESS_ALL));

		test_context("region %zu", i);
		memset(last, 0, 64);
		post(&p.a, request_at(&p.a, &p.b, IBV_WR_RDMA_WRITE, 64,
				      (uintptr_t)last + regions[i].skew, mr->rkey));
		expect_completion(&p.a, IBV_WC_SUCCESS);
		EXPECT(!memcmp(last, p.a.buffer, 64));
	}
	EXPECT_NOT_MADE(rvt_reg_mr_iova(p.b.pd, memory, 64, 8, 0), EINVAL, "same offset");
}

TEST(one_entry_completes_more_sends_than_the_cq_holds)
{
	struct pair p = cards_connect(IBV_QPT_RC, .cq_entries = 4);

	card_set(CARD_A, "hold");
	post_sends(&p.a, &p.b, 30);
	INJECT(CARD_A, &p.a, rvt_thor_complete_sends, 30, CARD_OK);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 30);
	expect_silence(&p.a);
}

/* An acknowledgement ends with its BTH, its AETH and the ICRC. */
static bool note_syndrome(void *syndrome, const uint8_t *frame, size_t length)
{
	if (frame[length - 20] == OP_RC_ACK)
		*(atomic_uint *)syndrome = frame[length - 8];
	return true;
}

TEST(an_rnr_delay_that_comes_with_the_move_to_rts_takes_effect)
{
	static atomic_uint syndrome;
	struct pair p = cards_create(&(struct setup){0});
	struct ibv_qp_attr attr;

	end_move(&p.a, IBV_QPS_RTS);
	end_move(&p.b, IBV_QPS_RTR);
	attr = p.b.attr;
	attr.qp_state = IBV_QPS_RTS;
	attr.min_rnr_timer += 3;
	DONE(rvt_modify_qp(p.b.qp, &attr,
			   IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC |
				   IBV_QP_MIN_RNR_TIMER));
	(void)ON_CARD(CARD_B, (rvt_thor_watch(model, note_syndrome, &syndrome), 0));
	post_send(&p.a, &p.b, 8);
	WAIT_UNTIL(syndrome);
	EXPECT_EQ(syndrome, RVT_AETH_RNR | attr.min_rnr_timer);
}

TEST(the_cards_address_handle_lasts_until_its_send_is_done)
{
	struct pair p = cards_connect(IBV_QPT_UD);
	uint64_t objects = card_counts(CARD_A).objects;

	card_set(CARD_A, "hold");
	post_receive(&p.b);
	post_send(&p.a, &p.b, 8);
	DONE(rvt_destroy_ah(p.a.ah));
	EXPECT_EQ(card_counts(CARD_A).objects, objects);
	card_set(CARD_A, "hold=0");
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).src_qp, p.a.qp->qp_num);
	DONE(rvt_destroy_ah(MADE(rvt_create_ah(p.a.pd, &p.a.attr.ah_attr))));
	EXPECT_EQ(card_counts(CARD_A).objects, objects - 1);
}

TEST(address_handles_beside_many_qps_go_in_batches)
{
	struct pair p = cards_connect(IBV_QPT_UD);
	uint64_t objects, most = 0;

	for (int i = 0; i < 100; i++)
		end_sibling(&p.a);
	objects = card_counts(CARD_A).objects;
	for (int i = 0; i < 100; i++) {
		DONE(rvt_destroy_ah(MADE(rvt_create_ah(p.a.pd, &p.a.attr.ah_attr))));
		most = RTE_MAX(most, card_counts(CARD_A).objects - objects);
	}
	EXPECT(most > 0 && most < 10);
}

static bool has_counted(struct end *end, const char *name)
{
	rvt_pci_skip_time(100 * MILLISECOND);
	return counted(end->context, name);
}

TEST(the_counters_follow_the_cards_statistics)
{
	struct pair p = cards_create(&(struct setup){0});

	p.a.attr.path_mtu = p.b.attr.path_mtu = IBV_MTU_1024;
	p.a.attr.timeout = 0; /* so nothing is sent twice */
	pair_start(&p);
	post_write(&p.a, &p.b, 1000);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	WAIT_UNTIL(has_counted(&p.a, "rx_bytes"));
	EXPECT_EQ(counted(p.a.context, "tx_packets"), 1);
	EXPECT_EQ(counted(p.a.context, "tx_bytes"), 14 + 20 + 8 + 12 + 16 + 1000 + 4);
	EXPECT_EQ(counted(p.a.context, "rx_packets"), 1);
	EXPECT_EQ(counted(p.a.context, "rx_bytes"), 14 + 20 + 8 + 12 + 4 + 4);
}

TEST(a_posted_list_is_one_doorbell)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct end shared = end_create(p.a.context, &(struct setup){.srq = true});
	struct ibv_recv_wr receives[16] = {0}, *bad;
	struct ibv_send_wr *list = NULL;
	uint64_t writes = ON_CARD(CARD_A, model->bar_writes);

	for (size_t i = 0; i < RTE_DIM(receives); i++) {
		struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8);

		wr->next = list;
		list = wr;
		receives[i].next = i + 1 < RTE_DIM(receives) ? &receives[i + 1] : NULL;
	}
	post(&p.a, list);
	DONE(rvt_post_recv(p.a.qp, receives, &bad));
	DONE(rvt_post_srq_recv(shared.srq, receives, &bad));
	EXPECT_EQ(ON_CARD(CARD_A, model->bar_writes), writes + 3);
	EXPECT_EQ(card_counts(CARD_A).send_doorbells, 1);
	EXPECT_EQ(card_counts(CARD_A).receive_doorbells, 2);
}

/* Asserts nothing, since the harness may enter the kernel. */
static bool exchange(struct pair *p, struct ibv_send_wr *send, struct ibv_recv_wr *receive)
{
	uint64_t limit = rvt_clock() + BENCH_TIMEOUT;
	struct ibv_send_wr *bad_send;
	struct ibv_recv_wr *bad_receive;
	struct ibv_wc wc[2];
	int sent = 0, received = 0;

	if (rvt_post_recv(p->b.qp, receive, &bad_receive) ||
	    rvt_post_send(p->a.qp, send, &bad_send))
		return false;
	while (!(sent && received) && rvt_clock() < limit) {
		sent += rvt_poll_cq(p->a.send_cq, 1, &wc[0]);
		received += rvt_poll_cq(p->b.recv_cq, 1, &wc[1]);
	}
	return sent == 1 && received == 1 && !wc[0].status && !wc[1].status;
}

static uint64_t registers_read(void)
{
	return ON_CARD(CARD_A, model->bar_reads + model->config_reads) +
	       ON_CARD(CARD_B, model->bar_reads + model->config_reads);
}

TEST(post_and_poll_make_no_system_call_and_read_no_register)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = "model=pacing:0");
	struct ibv_send_wr *send = request(&p.a, &p.b, IBV_WR_SEND, 2000);
	struct ibv_sge sge = sge_at(&p.b, 0, 2000);
	struct ibv_recv_wr receive = {.sg_list = &sge, .num_sge = 1};
	uint64_t reads;
	int done = 0;

	/* The service threads read registers, and the counts would not tell them from this thread.
	 */
	rvt_bnxt_service_stop(bnxt_of(p.a.context));
	rvt_bnxt_service_stop(bnxt_of(p.b.context));
	reads = registers_read();
	begin_trapping_system_calls();
	for (; done < 2000 && exchange(&p, send, &receive); done++)
		rvt_pci_skip_time(5 * MILLISECOND); /* so that many health checks fall due */
	expect_no_system_call();
	EXPECT_EQ(done, 2000);
	EXPECT_EQ(registers_read(), reads);
}

TEST(the_right_to_read_follows_max_dest_rd_atomic)
{
	struct pair p = cards_create(&(struct setup){0});

	p.b.attr.max_dest_rd_atomic = 0;
	pair_start(&p);
	DONE(rvt_modify_qp(p.b.qp, &p.b.attr, IBV_QP_ACCESS_FLAGS));
	post(&p.a, request(&p.a, &p.b, IBV_WR_RDMA_READ, 8));
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);

	pair_restart(&p);
	end_move(&p.b, IBV_QPS_SQD);
	p.b.attr.max_dest_rd_atomic = 1;
	DONE(rvt_modify_qp(p.b.qp, &p.b.attr, IBV_QP_MAX_DEST_RD_ATOMIC));
	post(&p.a, request(&p.a, &p.b, IBV_WR_RDMA_READ, 8));
	expect_completion(&p.a, IBV_WC_SUCCESS);
}
