/* SPDX-License-Identifier: BSD-3-Clause */
/* Regions, windows and fast registration, and the errors that a bad key gives. */
#include "fixture.h"

SUITE("models/bnxt/keys");

TEST(keys_guard_every_access)
{
	static const struct {
		struct work work;
		struct sabotage sabotage;
		unsigned int status;
	} cases[] = {
		{{WRITE, .length = 8, .lkey = 1}, .status = 4},
		{{WRITE, .length = 8, .local = RIG_BUFFER - 7}, .status = 4},
		{{WRITE, .length = 8}, {ALLOCATE_MRW, 0, SET, {28, 4, 8}}, 4},
		{{READ, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 1}}, 4},
		{{WRITE, .length = 8, .rkey = 1}, .status = 7},
		{{WRITE, .length = 8}, {SEND_WQE, 0, FLIP, {24, 1, 1}}, 7},
		{{WRITE, .length = 2000, .remote = RIG_BUFFER - 1999}, .status = 7},
		{{WRITE, .length = 8}, {CREATE_QP, 1, SET, {60, 4, 8}}, 7},
		{{WRITE, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 4}}, 7},
		{{WRITE, .length = 8}, {MODIFY_QP, 3, FLIP, {25, 1, 2}}, 7},
		{{READ, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 2}}, 7},
		{{READ, .length = 8}, {MODIFY_QP, 3, FLIP, {25, 1, 4}}, 7},
		{{FETCH_ADD, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 8}}, 7},
		{{FETCH_ADD, .length = 8, .remote = 4}, .status = 6},
		{{FETCH_ADD, .length = 4}, .status = 2},
		{{SEND, .length = 8}, .status = 9},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rig *rig = rig_create("", NULL);
		bool remote = cases[i].status == 6 || cases[i].status == 7;

		test_context("case %zu", i);
		rig->sabotage = cases[i].sabotage;
		rig_open(rig);
		rig_post_work(rig, &rig->a, &cases[i].work);
		if (remote)
			EXPECT(EXPECT_CQE(rig, CQE_TERMINAL).qp == &rig->b);
		EXPECT_CQE(rig, CQE_SEND, cases[i].status, 1);
		EXPECT(EXPECT_CQE(rig, CQE_TERMINAL, 0, 1).qp == &rig->a);
		rig_drain_creq(rig);
		EXPECT_EQ(rig->qp_errors, remote);
		expect_no_violation(rig);
		rig_destroy(rig);
	}
}

TEST(window_opens_part_of_a_region_until_invalidated)
{
	struct rig *rig = fixture_create("");
	uint32_t key = rig_rcfw(rig, ALLOCATE_MRW, FIELDS({24, 2, 0x2004}, {28, 4, 7})) ^ 1;

	rig_post_fields(rig, &rig->b, 0,
			FIELDS({0, 3, 4 << 16 | SIGNAL << 8 | BIND}, {4, 1, 2}, {8, 4, rig->key},
			       {12, 4, key}, {16, 8, RIG_START + HALF}, {24, 4, 100}));
	EXPECT_CQE(rig, CQE_SEND, 0, 1);
	rig_post_receive(rig, &rig->b, 0, 0);
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 100, .rkey = key);
	rig_post(rig, &rig->a, SEND_INVALIDATE, .immediate = key);
	EXPECT_EQ(EXPECT_CQE(rig, CQE_RC).immediate, key);
	EXPECT(same_bytes(rig, 0, HALF, 100));
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 100, .rkey = key);
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 1);
	EXPECT_CQE(rig, CQE_SEND, 7, 3);
}

TEST(fast_registration_lasts_until_invalidated)
{
	struct rig *rig = fixture_create("");
	uint32_t key = rig_rcfw(rig, ALLOCATE_MRW, FIELDS({24, 2, 0x2001}, {28, 4, 7})) ^ 1;

	rig_post_fields(rig, &rig->a, 0,
			FIELDS({0, 2, FENCE << 8 | FAST_REGISTER}, {4, 4, key}, {8, 4, 5000},
			       {15, 1, 2 << 6}, {16, 8, rig->region.root}, {24, 8, RIG_START}));
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 5000, .lkey = key);
	rig_post_fields(rig, &rig->a, 0, FIELDS({0, 2, FENCE << 8 | INVALIDATE}, {4, 4, key}));
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 8, .lkey = key);
	EXPECT_CQE(rig, CQE_SEND, 4, 4);
	EXPECT(same_bytes(rig, 0, HALF, 5000));
}

TEST(a_window_has_no_local_rights_and_only_a_valid_key_is_invalidated)
{
	static const struct {
		unsigned int type, rights;
	} cases[] = {{BIND, 4 | 1}, {BIND, 4 | 16}, {INVALIDATE, 0}};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rig *rig = fixture_create("");
		uint32_t key = rig_rcfw(rig, ALLOCATE_MRW, FIELDS({24, 2, 0x2004}, {28, 4, 7}));

		test_context("case %zu", i);
		rig_post_fields(rig, &rig->b, 0,
				FIELDS({0, 3, cases[i].rights << 16 | cases[i].type},
				       {4, 4, cases[i].type == BIND ? 2 : key}, {8, 4, rig->key},
				       {12, 4, key}, {16, 8, RIG_START}, {24, 4, 100}));
		EXPECT_CQE(rig, CQE_SEND, 5, 1);
	}
}
