/* SPDX-License-Identifier: BSD-3-Clause */
/* Several VFs of one card. */
#include "card.h"

#include <unistd.h>

SUITE("drivers/bnxt/switch");

#define VF "model=device:0x1806+card:1"
#define LENGTH 70000

static void expect_both_ways(const struct end *from, const struct end *to)
{
	struct pair p = {.a = end_sibling(from), .b = end_sibling(to)};

	ends_introduce(&p.a, &p.b);
	pair_start(&p);
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, LENGTH);
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_READ, LENGTH);
	expect_transfer(&p.b, &p.a, IBV_WR_SEND, 8);
}

/* The second has no MAC address until its driver makes one up. */
TEST(two_vfs_reach_each_other_within_the_card_and_a_pf_over_the_wire)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = VF, .b_keys = VF "+mac:0");
	struct end far =
		end_create(bench_open("model=device:0x1750"), &(struct setup){.type = IBV_QPT_RC});

	expect_both_ways(&p.a, &p.b);
	for (int card = CARD_A; card <= CARD_B; card++) {
		EXPECT(card_counts(card).local_bytes > LENGTH);
		EXPECT(card_counts(card).wire_bytes < 1024); /* it asked for its neighbour */
	}
	expect_both_ways(&p.a, &far);
	expect_both_ways(&far, &p.b);
	for (int card = CARD_A; card <= CARD_B; card++)
		EXPECT(card_counts(card).wire_bytes > LENGTH);
}

static void unplug(void *cable)
{
	rvt_cable_unplug(cable);
}

TEST(a_function_that_reads_nothing_holds_up_no_other)
{
	const char *name = text_of("bnxt-switch-test-%d", getpid());
	struct rvt_cable_frame frame = {.length = RVT_CABLE_MAX_FRAME}, received;
	struct rvt_cable *cable[3];

	for (size_t i = 0; i < RTE_DIM(cable); i++)
		test_defer(unplug, cable[i] = MADE(rvt_cable_share(name, 1)));
	for (int i = 0; i < 200; i++) { /* three times what a ring holds */
		frame.data[0] = i;
		rvt_cable_deliver(cable[0], 0, RVT_CABLE_EVERYONE, &frame);
		REQUIRE(rvt_cable_receive(cable[2], &received));
		EXPECT_EQ(received.data[0], i);
	}
}

TEST(a_card_has_eight_functions_and_an_end_of_the_cable)
{
	const char *name = text_of("bnxt-switch-test-%d", getpid());
	struct rvt_cable *first = MADE(rvt_cable_share(name, 1));

	for (int i = 1; i < RVT_CABLE_FUNCTIONS; i++)
		test_defer(unplug, MADE(rvt_cable_share(name, 1)));
	EXPECT_NOT_MADE(rvt_cable_share(name, 1), EBUSY, "all 8 functions");
	rvt_cable_unplug(first);
	test_defer(unplug, MADE(rvt_cable_plug(name)));
	EXPECT_NOT_MADE(rvt_cable_plug(name), EBUSY, "both ends");
	EXPECT_NOT_MADE(rvt_cable_share(name, 2), EBUSY, "to itself");
	EXPECT_NOT_MADE(rvt_cable_share(name, 3), EINVAL, "1 or 2");
	EXPECT_NOT_MADE(rvt_cable_share("tap:none", 1), EINVAL, "one function");
	EXPECT_NOT_MADE(rvt_open_device("bnxt,pci=model,model=card:1"), EINVAL, "add cable=");
	test_defer(unplug, MADE(rvt_cable_share(name, 1)));
}
