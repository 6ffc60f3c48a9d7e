/* SPDX-License-Identifier: BSD-3-Clause */
/* The management agents, beyond the sweep that the model checks at each link-up. */
#include "card.h"
#include "models/pci/bytes.h"
#include "util/random.h"

SUITE("drivers/hfi/agent");

#define PORT_INFO 0x15
#define PORT_STATE_INFO 0x87
#define ONE_PORT (1 << 24)

/* Reads PortInfo, and makes @p smp a request that sets it again with no change of state. */
static struct opa_port_info *edit_port_info(unsigned int card, struct hfim_smp *smp)
{
	struct opa_port_info *info = (struct opa_port_info *)smp->data;

	*smp = (struct hfim_smp){.attribute = PORT_INFO, .modifier = ONE_PORT};
	REQUIRE_EQ(manage(card, smp), 0);
	smp->set = true;
	info->states.states = 0;
	return info;
}

TEST(a_new_lid_moves_the_filter_and_the_slid_checks)
{
	struct pair p = cards_connect(IBV_QPT_UD, .keys = ON_MODEL);
	struct hfim_smp smp;

	expect_working(&p.b, &p.a);
	edit_port_info(1, &smp)->lid = htobe32(0x40);
	EXPECT_EQ(manage(1, &smp), 0);
	expect_event(&p.b, IBV_EVENT_LID_CHANGE, NULL);
	post_receive(&p.a);
	post_send(&p.b, &p.a, 1000);
	EXPECT_EQ(expect_receive(&p.a, IBV_WC_SUCCESS).slid, 0x40);
	post_send(&p.a, &p.b, 8);
	WAIT_UNTIL(card_counters(1).dlid_drops);
}

TEST(an_lmc_gives_the_port_a_range_of_lids)
{
	struct pair p = cards_connect(IBV_QPT_UD, .keys = ON_MODEL);
	struct hfim_smp smp;
	struct opa_port_info *info = edit_port_info(1, &smp);

	info->lid = htobe32(0x40);
	info->mkey_protection_lmc |= 2;
	EXPECT_EQ(manage(1, &smp), 0);
	p.a.attr.ah_attr.dlid = 0x43;
	p.a.ah = MADE(rvt_create_ah(p.a.pd, &p.a.attr.ah_attr));
	post_receive(&p.b);
	post_send(&p.a, &p.b, 8);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).dlid_path_bits, 3);
}

TEST(a_smaller_mtu_on_a_live_link_fails_what_no_longer_fits)
{
	struct pair p = cards_connect(IBV_QPT_UC, .keys = ON_MODEL);
	struct hfim_smp smp;

	edit_port_info(0, &smp)->mtu[0] = IBV_MTU_512 << 4 | IBV_MTU_512;
	EXPECT_EQ(manage(0, &smp), 0);
	EXPECT_EQ(port_of(p.a.context).active_mtu, IBV_MTU_512);
	post_write(&p.a, &p.b, 512);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	post_write(&p.a, &p.b, 513);
	expect_completion(&p.a, IBV_WC_GENERAL_ERR);
}

TEST(a_bad_port_info_changes_nothing)
{
	struct ibv_context *card = card_open(ON_MODEL);
	struct hfim_smp smp;
	struct opa_port_info *info = edit_port_info(0, &smp);

	EXPECT_EQ(be16toh(info->mkey_violations), 1); /* the sweep's wrong key */
	info->lid = htobe32(7);
	info->sm_lid = htobe32(0xf00001);
	EXPECT_EQ(manage(0, &smp), RVT_MAD_BAD_VALUE);
	EXPECT_EQ(port_of(card).lid, 1);
}

TEST(the_manager_can_bounce_and_disable_the_link)
{
	struct ibv_context *card = card_open(ON_MODEL);
	struct hfim_smp smp = {true, PORT_STATE_INFO, ONE_PORT, {[3] = IBV_PORT_DOWN}};

	EXPECT_EQ(manage(0, &smp), 0);
	await_sweep(0, 2);
	EXPECT_EQ(edit_port_info(0, &smp)->down_reason, OPA_DOWN_MANAGER_BOUNCE);

	smp = (struct hfim_smp){true, PORT_STATE_INFO, ONE_PORT, {[3] = OPA_PHYS_DISABLED << 4}};
	EXPECT_EQ(manage(0, &smp), 0);
	WAIT_UNTIL(port_of(card).phys_state == OPA_PHYS_DISABLED);
	bench_run_for(20 * LINK_MS);
	EXPECT(!card_counters(0).link_up);
}

static void expect_down_reasons(const char *fault, uint8_t own, uint8_t neighbours)
{
	struct ibv_context *card = card_open(ON_MODEL);
	const struct opa_port_info *info;
	struct hfim_smp smp;

	await_sweep(0, 1);
	card_set(0, fault);
	await_sweep(0, 2);
	info = edit_port_info(0, &smp);
	EXPECT_EQ(info->down_reason, own);
	EXPECT_EQ(info->neighbour_down_reason, neighbours);
	bench_close(card);
}

TEST(the_neighbours_reason_is_reported_only_if_it_gave_one)
{
	expect_down_reasons("lose_link", OPA_DOWN_NEIGHBOUR_UNKNOWN, OPA_DOWN_NONE);
	expect_down_reasons(text_of("lose_link,neighbour_reason=%d", OPA_DOWN_REBOOT),
			    OPA_DOWN_NONE, OPA_DOWN_REBOOT);
}

TEST(an_optical_module_stops_transmitting_when_the_link_is_disabled)
{
	struct ibv_context *card = card_open(ON_MODEL ",wait=0,model=module:0");
	struct hfim_smp smp = {true, PORT_STATE_INFO, ONE_PORT, {[3] = OPA_PHYS_DISABLED << 4}};

	await_sweep(0, 1);
	EXPECT(card_counters(0).module_transmits);
	EXPECT_EQ(manage(0, &smp), 0);
	WAIT_UNTIL(port_of(card).phys_state == OPA_PHYS_DISABLED);
	EXPECT(!card_counters(0).module_transmits);
}

TEST(losing_a_physical_lane_against_the_managers_policy_bounces_the_link)
{
	struct hfim_smp smp;

	card_open(ON_MODEL);
	edit_port_info(0, &smp)->downgrade_enabled = htobe16(OPA_WIDTH_4X);
	EXPECT_EQ(manage(0, &smp), 0);
	card_set(0, "lose_lane");
	await_sweep(0, 2);
	EXPECT_EQ(edit_port_info(0, &smp)->down_reason, OPA_DOWN_WIDTH_POLICY);
}

TEST(an_aggregate_that_overruns_its_packet_is_refused)
{
	struct hfim_smp smp = {.attribute = 0x80, .modifier = 2};

	for (int part = 0; part < 2; part++)
		memcpy(smp.data + part * (8 + 0x7f * 8), (uint8_t[]){0, 0x10, 0, 0x7f}, 4);
	card_open(ON_MODEL);
	EXPECT_EQ(manage(0, &smp), RVT_MAD_BAD_VALUE);
}

static uint16_t read_cable(struct hfim_smp *smp, uint32_t address, uint32_t length)
{
	*smp = (struct hfim_smp){.attribute = 0x32, .modifier = address << 19 | (length - 1) << 13};
	return manage(0, smp);
}

TEST(cable_info_has_each_page_of_the_module_and_then_zeros)
{
	struct hfim_smp smp;

	card_open(ON_MODEL ",wait=0,model=module:0");
	EXPECT_EQ(read_cable(&smp, 3 * 128 + 224, 2), 0);
	EXPECT_EQ(smp.data[0] << 8 | smp.data[1], 0x8507);
	EXPECT_EQ(read_cable(&smp, 128, 64), 0);
	EXPECT_TEXT((char *)smp.data + 20, "rvt model");
	EXPECT_EQ(read_cable(&smp, 0, 1), 0);
	EXPECT_EQ(smp.data[0], 0x11);
	EXPECT_EQ(read_cable(&smp, 5 * 128, 1), 0);
	EXPECT_EQ(smp.data[0], 0);
	EXPECT_EQ(read_cable(&smp, 250, 7), RVT_MAD_BAD_VALUE);
}

/* Setting these to nonsense rightly cuts the manager off. */
static bool is_vital(uint16_t attribute)
{
	return attribute == PORT_INFO || attribute == PORT_STATE_INFO || attribute == 0x8a;
}

TEST(every_attribute_answers_random_requests)
{
	struct ibv_context *card = card_open(ON_MODEL);
	unsigned int accepted = 0;
	uint64_t random = 1;

	for (int i = 0; i < 4000; i++) {
		struct hfim_smp smp = {.attribute = 0x10 + rvt_random(&random) % 0x82};

		smp.set = i % 2 && !is_vital(smp.attribute);
		smp.modifier = rvt_random(&random) & (i % 4 < 2 ? 0x01000000 : 0x03030003);
		for (size_t at = 0; at < sizeof(smp.data); at += 8)
			memcpy(smp.data + at, &(uint64_t){rvt_random(&random)}, 8);
		accepted += !manage(0, &smp);
	}
	EXPECT(accepted > 100);
	EXPECT_EQ(port_of(card).state, IBV_PORT_ACTIVE);
}

/* Offsets in these tests are those of Linux's structures, and not taken from the driver's. */
#define PORT_STATUS 0x40
#define CLEAR_PORT_STATUS 0x41
#define DATA_COUNTERS 0x42
#define ERROR_COUNTERS 0x43
#define FULL_MANAGEMENT_INDEX 2
#define ANSWER_AT 4096

/* Card 0's QP1 plays the performance manager. */
static struct pair connect_managers(const char *keys, uint16_t pkey_index)
{
	struct pair p = cards_create(RVT_QPT_GSI, .keys = keys);

	p.a.attr.pkey_index = pkey_index;
	return pair_started(p);
}

static void send_pma(struct pair *p, uint8_t method, uint16_t attribute, uint32_t mask)
{
	uint8_t *mad = memset(p->a.buffer, 0, 64);

	put_be(mad, 4, 0x80048000 | method);
	put_be(mad + 16, 8, (uint64_t)attribute << 48 | ONE_PORT);
	mad[24] = attribute == PORT_STATUS;
	mad[24 + 31] = attribute == PORT_STATUS ? 0 : 1 << 1;
	put_be(mad + 24 + (attribute == PORT_STATUS ? 4 : 32), 4, mask);
	post_send(&p->a, &p->b, 64);
	expect_completion(&p->a, IBV_WC_SUCCESS);
}

/* Returns the answer's data, which must have @p size bytes; or none, and a status of -size. */
static const uint8_t *ask_pma(struct pair *p, uint8_t method, uint16_t attribute, uint32_t mask,
			      int size)
{
	const uint8_t *answer = p->a.buffer + ANSWER_AT + GRH_SIZE;

	post_receive_at(&p->a, ANSWER_AT, 4096);
	send_pma(p, method, attribute, mask);
	EXPECT_EQ(expect_receive(&p->a, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 24 + RTE_MAX(size, 0));
	EXPECT_EQ(answer[3], RVT_MAD_GET_RESPONSE);
	EXPECT_EQ(get_be(answer + 4, 2), RTE_MAX(-size, 0));
	return answer + 24;
}

static void counters_follow_the_traffic(const char *keys)
{
	struct pair p = connect_managers(keys, FULL_MANAGEMENT_INDEX);
	const uint8_t *data;

	await_sweep(1, 1);
	ask_pma(&p, RVT_MAD_SET, CLEAR_PORT_STATUS, UINT32_MAX, 40);
	memset(p.b.buffer, 0, 24);
	for (int i = 0; i < 5; i++) {
		post_receive(&p.a);
		post_send(&p.b, &p.a, 1000);
		expect_receive(&p.a, IBV_WC_SUCCESS);
	}
	data = ask_pma(&p, RVT_MAD_GET, PORT_STATUS, 0x3, 216 + 2 * 112);
	EXPECT_EQ(get_be(data + 24, 8), 1 + 5);	      /* sent: the first answer too */
	EXPECT_EQ(get_be(data + 32, 8), 1);	      /* received: this request */
	EXPECT_EQ(get_be(data + 8, 8), 12 + 5 * 129); /* flits, with headers */
	EXPECT_EQ(data[209], 5);		      /* link quality */
	EXPECT_EQ(get_be(data + 216 + 16, 8), 1 + 5); /* on VL 0 */
	EXPECT_EQ(get_be(data + 216 + 112 + 16, 8), 0);
	data = ask_pma(&p, RVT_MAD_GET, DATA_COUNTERS, 0x8001, 176 + 2 * 104);
	EXPECT_EQ(get_be(data + 48 + 16, 8), 2 + 5);
	EXPECT_EQ(get_be(data + 176 + 24, 8), 2);
}

TEST(the_performance_agent_counts_what_the_port_carries)
{
	counters_follow_the_traffic(ON_MODEL);
}

TEST(the_performance_agent_answers_over_16b)
{
	counters_follow_the_traffic(ON_MODEL ",header=16B");
}

TEST(the_performance_agent_counts_errors_until_they_are_cleared)
{
	struct pair p = connect_managers(ON_MODEL, FULL_MANAGEMENT_INDEX);
	struct hfim_smp bounce = {true, PORT_STATE_INFO, ONE_PORT, {[3] = IBV_PORT_DOWN}};
	const uint8_t *data;

	EXPECT_EQ(manage(1, &bounce), 0);
	await_sweep(1, 2);
	card_set(1, "corrupt_ppm=1000000");
	send_pma(&p, RVT_MAD_GET, PORT_STATUS, 0);
	WAIT_UNTIL(counted(p.b.context, "drop_icrc") + counted(p.b.context, "drop_malformed"));
	card_set(1, "corrupt_ppm=0");
	data = ask_pma(&p, RVT_MAD_GET, ERROR_COUNTERS, 0x1, 136 + 8);
	EXPECT_EQ(get_be(data + 48 + 48, 8), 1); /* received with errors */
	EXPECT_EQ(get_be(data + 48 + 76, 4), 1); /* link downed */
	EXPECT_EQ(get_be(ask_pma(&p, RVT_MAD_GET, DATA_COUNTERS, 0, 176) + 168, 8), 2);
	ask_pma(&p, RVT_MAD_SET, CLEAR_PORT_STATUS, 1 << 6, 40);
	EXPECT_EQ(get_be(ask_pma(&p, RVT_MAD_GET, DATA_COUNTERS, 0, 176) + 168, 8), 1);
}

TEST(receive_errors_count_from_the_last_link_up)
{
	struct pair p = connect_managers(ON_MODEL, FULL_MANAGEMENT_INDEX);

	await_sweep(1, 1);
	card_set(1, "corrupt_ppm=1000000");
	send_pma(&p, RVT_MAD_GET, PORT_STATUS, 0);
	WAIT_UNTIL(counted(p.b.context, "drop_icrc") + counted(p.b.context, "drop_malformed"));
	card_set(1, "corrupt_ppm=0,lose_link");
	await_sweep(1, 2);
	EXPECT_EQ(get_be(ask_pma(&p, RVT_MAD_GET, ERROR_COUNTERS, 0x1, 136 + 8) + 48 + 48, 8), 0);
}

TEST(the_performance_agent_refuses_bad_requests)
{
	struct pair p = connect_managers(ON_MODEL, FULL_MANAGEMENT_INDEX);

	ask_pma(&p, RVT_MAD_GET, PORT_STATUS, 0x100, -RVT_MAD_BAD_VALUE);
	ask_pma(&p, RVT_MAD_GET, DATA_COUNTERS, UINT32_MAX, -RVT_MAD_BAD_VALUE);
	ask_pma(&p, RVT_MAD_GET, CLEAR_PORT_STATUS, 0, -RVT_MAD_BAD_ATTRIBUTE);
	ask_pma(&p, RVT_MAD_SEND, PORT_STATUS, 0, -RVT_MAD_BAD_METHOD);
}

TEST(only_a_full_member_of_the_management_partition_reads_the_counters)
{
	struct pair p = connect_managers(ON_MODEL, 0);

	post_receive(&p.a);
	send_pma(&p, RVT_MAD_GET, PORT_STATUS, 0);
	WAIT_UNTIL(counted(p.b.context, "drop_pkey"));
	expect_silence(&p.a);
}
