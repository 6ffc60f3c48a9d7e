/* SPDX-License-Identifier: BSD-3-Clause */
/* What is peculiar to the card's data path. The conformance suite has the rules of verbs. */
#include "app/rvt-test/fixture/trap.h"
#include "card.h"
#include "transport/transmit.h"
#include "util/random.h"

#include <unistd.h>

SUITE("drivers/hfi/data_path");

TEST(small_packets_go_by_pio_and_large_ones_by_sdma)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = ON_MODEL);

	expect_delivery(&p.a, &p.b, 64);
	EXPECT_EQ(card_counters(0).pio_packets, 1);
	EXPECT_EQ(card_counters(0).sdma_packets, 0);
	expect_delivery(&p.a, &p.b, 65);
	EXPECT_EQ(card_counters(0).pio_packets, 1);
	EXPECT_EQ(card_counters(0).sdma_packets, 1);
	EXPECT_EQ(card_counters(0).bypass_packets, 0);
	EXPECT_EQ(card_counters(1).sdma_packets, 0); /* ACKs */
}

/* VFIO maps the window uncached, so each store is a PCIe write of its own. */
TEST(by_default_no_packet_takes_more_than_two_blocks_of_stores)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = ON_MODEL);

	for (uint32_t length = 8; length <= 512; length += 8) {
		uint64_t before = rvt_hosted_model(0)->bar_writes;

		test_context("%u bytes", length);
		post_write(&p.a, &p.b, length);
		EXPECT(rvt_hosted_model(0)->bar_writes - before <= 2 * PIO_BLOCK / 8);
		expect_completion(&p.a, IBV_WC_SUCCESS);
	}
}

static void every_padding_arrives(const char *keys, bool by_sdma, bool as_16b)
{
	struct pair p = cards_create(IBV_QPT_RC, .keys = keys);
	struct hfim_counters sent;

	p.a.attr.path_mtu = p.b.attr.path_mtu = RVT_MTU_8192;
	pair_start(&p);
	for (uint32_t length = 0; length < 80; length++) {
		expect_delivery(&p.a, &p.b, length);
		expect_delivery(&p.a, &p.b, 8192 - length);
	}
	sent = card_counters(0);
	EXPECT_EQ(counted(p.a.context, "tx_packets"), 160 + counted(p.a.context, "retransmits"));
	EXPECT_EQ(by_sdma ? sent.pio_packets : sent.sdma_packets, 0);
	EXPECT_EQ(sent.bypass_packets, as_16b ? sent.pio_packets + sent.sdma_packets : 0);
}

TEST(every_padding_arrives_by_pio_with_9b)
{
	every_padding_arrives(ON_MODEL ",pio_limit=8192", false, false);
}

TEST(every_padding_arrives_by_pio_with_16b)
{
	every_padding_arrives(ON_MODEL ",pio_limit=8192,header=16B", false, true);
}

TEST(every_padding_arrives_by_sdma_with_9b)
{
	every_padding_arrives(ON_MODEL ",pio_limit=0", true, false);
}

TEST(every_padding_arrives_by_sdma_with_16b)
{
	every_padding_arrives(ON_MODEL ",pio_limit=0,header=16B", true, true);
}

TEST(a_request_completes_only_when_sdma_releases_its_payload)
{
	struct pair p = cards_connect(IBV_QPT_UC, .keys = ON_MODEL);

	card_set(0, "stalled");
	post_receive(&p.b);
	post_send(&p.a, &p.b, 4000);
	expect_silence(&p.a);
	card_set(0, "stalled=0");
	expect_completion(&p.a, IBV_WC_SUCCESS);
	memset(p.a.buffer, 0, 4000);
	expect_receive(&p.b, IBV_WC_SUCCESS);
	EXPECT(!memcmp(p.a.original, p.b.buffer, 4000));
}

TEST(psns_run_past_24_bits)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = ON_MODEL);

	expect_delivery(&p.a, &p.b, 64 * 1024);
	EXPECT(card_counters(0).high_psn_packets >= 48);
}

TEST(no_qp_gets_a_number_that_the_chip_takes_for_kdeth)
{
	struct pair first = cards_create(IBV_QPT_RC, .keys = ON_MODEL), p;

	rvt_device_of(first.b.context)->state->next_qpn = 0x800000;
	p = pair_started(pair_sibling(&first));
	EXPECT_EQ(p.b.qp->qp_num, 0x810000);
	expect_delivery(&p.a, &p.b, 100);
}

TEST(the_payload_of_a_control_packet_is_never_held)
{
	struct pair p = cards_connect(IBV_QPT_UC, .keys = ON_MODEL ",pio_limit=0");
	struct rvt_qp *qp = rvt_qp_of(p.a.qp);
	struct rvt_tx_packet packet;
	uint8_t payload[1000] = {0};

	rvt_begin_control(qp, &packet, RVT_CNP, 0, payload, sizeof(payload));
	EXPECT_EQ(rvt_hfi_send(qp->engine, &packet), RVT_SEND_DONE);
	expect_delivery(&p.a, &p.b, 1000); /* so that PIO has drained */
	card_set(0, "stalled");
	post_write(&p.a, &p.b, 1000);
	WAIT_UNTIL(qp->held);
	EXPECT_EQ(rvt_hfi_send(qp->engine, &packet), RVT_SEND_BUSY);
	card_set(0, "unplugged");
	await_port(p.a.context, IBV_PORT_DOWN);
	EXPECT_EQ(rvt_hfi_send(qp->engine, &packet), RVT_SEND_DONE);
}

TEST(a_service_level_has_its_own_sc_and_vl)
{
	struct pair p = cards_connect(IBV_QPT_UD, .keys = ON_MODEL);

	p.a.attr.ah_attr.sl = 1;
	p.a.ah = MADE(rvt_create_ah(p.a.pd, &p.a.attr.ah_attr));
	post_receive(&p.b);
	post_send(&p.a, &p.b, 1000);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).sl, 1);
	EXPECT(driver_of(p.a.context)->sdma[1].tail);
}

static void aim_by_gid(struct end *from, const struct end *to)
{
	from->attr.ah_attr = (struct ibv_ah_attr){.port_num = 1, .is_global = 1};
	DONE(rvt_query_gid(to->context, 1, 1, &from->attr.ah_attr.grh.dgid));
	if (from->ah)
		from->ah = MADE(rvt_create_ah(from->pd, &from->attr.ah_attr));
}

static struct pair extended_pair(enum ibv_qp_type type)
{
	/* The first port gets the last LID that 9B can carry, short of the manager's. */
	struct pair p = cards_create(type, .keys = ON_MODEL ",model=lid:0xbffe",
				     .b_keys = ON_MODEL ",model=lid:0xabcdee");

	aim_by_gid(&p.a, &p.b);
	aim_by_gid(&p.b, &p.a);
	return pair_started(p);
}

TEST(an_extended_lid_is_reached_with_16b_headers)
{
	struct pair p = extended_pair(IBV_QPT_RC);

	EXPECT_EQ(be64toh(p.a.attr.ah_attr.grh.dgid.global.interface_id), 0x00066a0000abcdef);
	expect_delivery(&p.a, &p.b, 5001);
	EXPECT(card_counters(0).bypass_packets >= 5 && card_counters(1).bypass_packets);
	await_sweep(1, 1);
}

TEST(qp1_answers_an_extended_lid_from_its_completion)
{
	struct pair p = extended_pair(RVT_QPT_GSI);
	struct ibv_ah_attr back;
	struct ibv_wc wc;

	post_receive(&p.a);
	post_send(&p.b, &p.a, 256);
	wc = expect_receive(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(wc.src_qp, 1);
	EXPECT(!memcmp(p.b.buffer, p.a.buffer + GRH_SIZE, 256));
	DONE(rvt_init_ah_from_wc(p.a.context, 1, &wc, (struct ibv_grh *)p.a.buffer, &back));
	p.a.ah = MADE(rvt_create_ah(p.a.pd, &back));
	expect_delivery(&p.a, &p.b, 256);
}

/* Linux leaves out the BTH and DETH if either QP is a management QP, as for a reply of the SA. */
TEST(an_ordinary_qp_takes_a_management_packet_from_qp1)
{
	const char *name = text_of("hfi-management-%d", getpid());
	struct end end = end_create(card_open(text_of(ON_MODEL ",cable=%s", name)),
				    &(struct setup){.type = IBV_QPT_UD});
	struct rvt_cable *cable;
	struct {
		uint32_t lrh[4];
		__be32 dest_qpn, src_qpn;
		char payload[8], trailer[8];
	} frame = {{sizeof(frame) / 8 << 20 | 2, 2 << 29 | 1, 0x80010000 | OPA_L4_MANAGEMENT},
		   htobe32(end.qp->qp_num),
		   htobe32(1),
		   "a reply"};
	struct ibv_wc wc;

	end.attr.qkey = RVT_GSI_QKEY;
	end_move(&end, IBV_QPS_RTS);
	post_receive(&end);
	await_sweep(0, 1);
	cable = MADE(rvt_cable_plug(name));
	rvt_cable_send(cable, 2, &frame, sizeof(frame));
	wc = expect_receive(&end, IBV_WC_SUCCESS);
	rvt_cable_unplug(cable);
	EXPECT_EQ(wc.src_qp, 1);
	EXPECT_EQ(wc.byte_len, GRH_SIZE + sizeof(frame.payload));
	EXPECT_TEXT((char *)end.buffer + GRH_SIZE, "a reply");
}

/* The manager's fourth P_Key is a limited one, and two limited members cannot talk. */
static void limited_members_are_dropped(const char *keys)
{
	struct pair p = cards_create(IBV_QPT_UD, .keys = keys);

	p.a.attr.pkey_index = p.b.attr.pkey_index = 3;
	pair_start(&p);
	post_receive(&p.b);
	post_send(&p.a, &p.b, 8);
	WAIT_UNTIL(card_counters(1).pkey_drops + counted(p.b.context, "drop_pkey"));
	expect_silence(&p.b);
}

TEST(the_chip_checks_9b_pkeys)
{
	limited_members_are_dropped(ON_MODEL);
	EXPECT_EQ(card_counters(1).pkey_drops, 1);
}

TEST(the_driver_checks_16b_pkeys)
{
	limited_members_are_dropped(ON_MODEL ",header=16B");
	EXPECT_EQ(card_counters(1).pkey_drops, 0);
}

TEST(a_pkey_that_the_manager_took_away_is_not_sent)
{
	struct pair p = cards_connect(IBV_QPT_UC, .keys = ON_MODEL);
	struct hfim_smp pkeys = {true, 0x16, 1 << 24, {0x80, 0x07, 0x7f, 0xff, 0xff, 0xff}};

	expect_delivery(&p.a, &p.b, 8);
	EXPECT_EQ(manage(0, &pkeys), 0);
	expect_event(&p.a, IBV_EVENT_PKEY_CHANGE, NULL);
	post_send(&p.a, &p.b, 8);
	expect_completion(&p.a, IBV_WC_GENERAL_ERR);
	EXPECT_EQ(card_counters(0).pio_packets, 1);
}

/* Card 1 marks all that it receives, and card 0 has a table to slow down by. */
static struct pair congested_pair(const char *keys)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = keys);
	/* SL 0 moves two entries for a BECN, and back one every 4 ms. The last entry is a delay. */
	struct hfim_smp setting = {true, 0x90, 0, {[6] = 2, [8] = 0x10}};
	struct hfim_smp table = {true, 0x91, 1 << 24, {0, 2, [5] = 1, [7] = 3}};

	EXPECT_EQ(manage(0, &setting), 0);
	EXPECT_EQ(manage(0, &table), 0);
	card_set(1, "fecn_ppm=1000000");
	return p;
}

static void fecn_is_answered(const char *keys)
{
	struct pair p = congested_pair(keys);

	post_write(&p.a, &p.b, 8);
	WAIT_UNTIL(card_counters(0).packet_gap);
	EXPECT_EQ(card_counters(0).packet_gap, 3 * 667);
	EXPECT_EQ(card_counters(1).becn_packets, 1);
	EXPECT_EQ(card_counters(1).cnp_packets, 0);
	WAIT_UNTIL(!card_counters(0).packet_gap);

	post_read(&p.b, &p.a, 8);
	WAIT_UNTIL(card_counters(0).packet_gap);
	EXPECT_EQ(card_counters(1).cnp_packets, 1);
}

TEST(fecn_brings_a_becn_or_a_cnp_and_slows_the_sender)
{
	fecn_is_answered(ON_MODEL);
}

TEST(fecn_slows_the_sender_with_16b_headers)
{
	fecn_is_answered(ON_MODEL ",header=16B");
}

static void ignore(struct rvt_engine *engine __rte_unused,
		   const struct rvt_rx_packet *packet __rte_unused)
{
}

TEST(a_becn_for_a_qp_of_another_process_slows_a_port_that_forwards)
{
	struct pair p = congested_pair(ON_MODEL);

	rvt_device_of(p.a.context)->forward = ignore;
	post_write(&p.a, &p.b, 8);
	DONE(rvt_destroy_qp(p.a.qp));
	WAIT_UNTIL(card_counters(0).packet_gap);
}

TEST(a_receiver_that_polls_late_stalls_the_link_and_loses_nothing)
{
	enum {
		COUNT = 3000
	};
	struct pair p = cards_connect(IBV_QPT_UC, .keys = ON_MODEL, .depth = COUNT);

	await_sweep(1, 1);
	post_receives(&p.b, COUNT);
	for (int i = 0; i < COUNT; i++)
		post_send(&p.a, &p.b, 8);
	for (int i = 0; i < 100 * COUNT && !card_counters(1).full_stalls; i++)
		rvt_progress(p.a.context);
	EXPECT(card_counters(1).full_stalls);
	for (int i = 0; i < COUNT; i++)
		expect_receive(&p.b, IBV_WC_SUCCESS);
}

/* Frames of both formats for the device's LID and QP, with a few bytes changed at random. */
static uint32_t make_nonsense(uint8_t *frame, bool bypass, uint32_t qpn, uint64_t *random)
{
	uint32_t length = 24 + rvt_random(random) % 40 * 8, bth = bypass ? 16 : 8;
	const uint32_t header_16b[] = {length / 8 << 20 | 2, 2 << 29 | 1,
				       0x80010008 + length / 8 % 3};
	const uint8_t header_9b[] = {0, 2 + length / 8 % 2, 0, 1, 0, length / 4 + 1, 0, 2};

	for (uint32_t i = 0; i < length + 64; i++)
		frame[i] = rvt_random(random);
	memcpy(frame, bypass ? (const void *)header_16b : header_9b, bypass ? 12 : 8);
	memcpy(frame + bth + 1, (uint8_t[]){0, 0x80, 1, 0, qpn >> 16, qpn >> 8, qpn}, 7);
	for (int i = 0; i < 2; i++)
		frame[rvt_random(random) % 48] = rvt_random(random);
	return length;
}

TEST(nonsense_from_the_wire_is_dropped)
{
	const char *name = text_of("hfi-nonsense-%d", getpid());
	struct rvt_cable *cable;
	struct end end;
	uint64_t random = 1;

	end = end_create(card_open(text_of(ON_MODEL ",cable=%s", name)),
			 &(struct setup){.type = IBV_QPT_UD});
	end_move(&end, IBV_QPS_RTS);
	await_sweep(0, 1);
	cable = MADE(rvt_cable_plug(name));
	for (int i = 0; i < 50000; i++) {
		uint8_t frame[512];
		uint32_t length = make_nonsense(frame, i % 2, end.qp->qp_num, &random);

		rvt_cable_send(cable, 1 + i % 2, frame, length);
		rvt_progress(end.context);
	}
	rvt_cable_unplug(cable);
	EXPECT(counted(end.context, "drop_malformed") > 10000);
	EXPECT(counted(end.context, "drop_address") && counted(end.context, "drop_qkey"));
	EXPECT_EQ(port_of(end.context).state, IBV_PORT_ACTIVE);
}

/* Only calls of the library, so that whatever is counted is its own. Returns the failures. */
static int exchange(struct pair *p, struct ibv_send_wr *list, int rounds)
{
	struct ibv_send_wr *bad;
	struct ibv_wc wc;
	int failures = 0;

	while (rounds--) {
		failures += rvt_post_send(p->a.qp, list, &bad);
		for (const struct ibv_send_wr *wr = list; wr; wr = wr->next) {
			while (!rvt_poll_cq(p->a.send_cq, 1, &wc))
				rvt_progress(p->b.context);
			failures += wc.status != IBV_WC_SUCCESS;
		}
	}
	return failures;
}

static struct ibv_send_wr *warm_up(struct pair *p)
{
	struct ibv_send_wr *list = request(&p->a, &p->b, IBV_WR_RDMA_WRITE, 8);

	list->next = request(&p->a, &p->b, IBV_WR_RDMA_WRITE, 20000);
	list->next->next = request(&p->a, &p->b, IBV_WR_RDMA_READ, 5000);
	await_sweep(0, 1);
	await_sweep(1, 1);
	bench_settle();
	REQUIRE_EQ(exchange(p, list, 10), 0);
	return list;
}

TEST(the_steady_data_path_makes_no_system_call)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = ON_MODEL);
	struct ibv_send_wr *list = warm_up(&p);
	int failures;

	begin_trapping_system_calls();
	failures = exchange(&p, list, 1000);
	expect_no_system_call();
	EXPECT_EQ(failures, 0);
}

static uint64_t register_reads(void)
{
	return rvt_hosted_model(0)->bar_reads + rvt_hosted_model(0)->config_reads +
	       rvt_hosted_model(1)->bar_reads + rvt_hosted_model(1)->config_reads;
}

TEST(only_the_millisecond_check_reads_registers)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = ON_MODEL);
	struct hfi *a = driver_of(p.a.context), *b = driver_of(p.b.context);
	struct ibv_send_wr *list = warm_up(&p);
	uint64_t reads = register_reads(), checks = a->checks + b->checks;

	EXPECT_EQ(exchange(&p, list, 500), 0);
	EXPECT(register_reads() > reads);
	EXPECT(register_reads() - reads <= 9 * (a->checks + b->checks - checks));

	a->next_check = b->next_check = UINT64_MAX;
	reads = register_reads();
	EXPECT_EQ(exchange(&p, list, 500), 0);
	EXPECT_EQ(register_reads(), reads);
}
