/* SPDX-License-Identifier: BSD-3-Clause */
/* Which frames the port admits. */
#include <stdio.h>
#include <unistd.h>

#include "fixture.h"

SUITE("models/bnxt/port");

TEST(nothing_arrives_without_link_filter_mode_and_room)
{
	static const struct {
		const char *reason;
		struct sabotage sabotage;
	} cases[] = {
		{"the link is down", {PHY_CFG, 0, WITHHOLD}},
		{"no filter or mask admits it", {FILTER_ALLOC, 0, FLIP, {29, 1, 1}}},
		{"longer than the VNIC's MRU", {VNIC_CFG, 0, SET, {34, 2, 1024}}},
		{"its destination is not a GID", {MODIFY_QP, 1, FLIP, {47, 1, 2}}},
		{"not from the QP's peer", {MODIFY_QP, 4, FLIP, {47, 1, 2}}},
		{NULL, {VNIC_CFG, 0, SET, {16, 4, 0}}},	       /* no RoCE mode */
		{NULL, {FILTER_ALLOC, 0, SET, {16, 4, 0x11}}}, /* for L2 only */
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rig *rig = rig_create("shut=1", NULL);

		test_context("case %zu", i);
		rig->sabotage = cases[i].sabotage;
		fixture_open(rig);
		rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = RIG_MTU);
		EXPECT_CQE(rig, CQE_SEND, 10, 1);
		EXPECT(!same_bytes(rig, 0, HALF, RIG_MTU));
		EXPECT_EQ(rig_count_frames(rig), cases[i].reason ? 0 : 8);
		if (cases[i].reason)
			EXPECT_TEXT(test_log(), cases[i].reason);
	}
}

TEST(broadcast_and_multicast_cross_the_cable_by_the_mask)
{
	const uint8_t broadcast[60] = {255, 255, 255, 255, 255, 255}, multicast[60] = {0x33, 0x33};
	struct rig *near, *far;
	char cable[64];

	snprintf(cable, sizeof(cable), "bnxt-model-test-%d", getpid());
	near = fixture_open(rig_create("", cable));
	far = fixture_open(rig_create("", cable));
	for (unsigned int mask = 0; mask < 4; mask++) {
		rig_hwrm(far, SET_RX_MASK, FIELDS({16, 4, far->vnic}, {20, 4, mask << 2}));
		rig_transmit(near, multicast, sizeof(multicast));
		EXPECT_EQ(rig_count_frames(far), mask & 1);
		rig_transmit(near, broadcast, sizeof(broadcast));
		EXPECT_EQ(rig_count_frames(far), mask >> 1);
	}
}

enum {
	SENDER,
	SIBLING,
	OTHER_SIBLING,
	FAR,
	FAR_SIBLING,
	FUNCTIONS
};

/* Every function admits any frame, so only the switches decide who gets it. */
TEST(the_switch_gives_a_frame_only_to_the_functions_that_it_is_for)
{
	static const struct {
		uint8_t frame[60];
		unsigned int receivers, on_wire;
	} cases[] = {
		{{2, 0, 0, 0, 0, SIBLING}, 1 << SIBLING, 0},
		{{2, 0, 0, 0, 0, FAR}, 1 << FAR, 60},
		{{2, 0, 0, 0, 0, FUNCTIONS}, 0, 60},
		{{255, 255, 255, 255, 255, 255}, (1 << FUNCTIONS) - 2, 60},
		{{0x33, 0x33}, (1 << FUNCTIONS) - 2, 60},
	};
	struct rig *rig[FUNCTIONS];
	char cable[64], options[64];

	snprintf(cable, sizeof(cable), "bnxt-model-test-%d", getpid());
	for (int n = 0; n < FUNCTIONS; n++) {
		snprintf(options, sizeof(options), "card=%d,mac=0x02000000000%d", 1 + (n >= FAR),
			 n);
		rig[n] = fixture_open(rig_create(options, cable));
		rig_hwrm(rig[n], SET_RX_MASK, FIELDS({16, 4, rig[n]->vnic}, {20, 4, 1 << 4}));
	}
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		uint64_t before = rig_counts(rig[SENDER]).wire_bytes;

		test_context("case %zu", i);
		rig_transmit(rig[SENDER], cases[i].frame, sizeof(cases[i].frame));
		for (int n = 0; n < FUNCTIONS; n++)
			EXPECT_EQ(rig_count_frames(rig[n]), cases[i].receivers >> n & 1);
		EXPECT_EQ(rig_counts(rig[SENDER]).wire_bytes - before, cases[i].on_wire);
	}
}
