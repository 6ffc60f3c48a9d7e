/* SPDX-License-Identifier: BSD-3-Clause */
/* CQEs and notifications, and the endings of a QP that a test can inject. */
#include "fixture.h"

SUITE("models/bnxt/completions");

static void deliver(struct rig *rig, uint8_t flags)
{
	rig_post(rig, &rig->a, SEND, flags);
	rig_run(rig, 100000);
}

TEST(srq_limit_fires_once)
{
	struct rig *rig = rig_create("", NULL);

	rig->shared = true;
	fixture_open(rig);
	for (int i = 0; i < 4; i++)
		rig_post_receive(rig, NULL, HALF, 8);
	rig_bell(rig, ROCE_BELL + BELL_SRQ_ENABLE, rig->srq.id, 0);
	rig_bell(rig, ROCE_BELL + BELL_SRQ_ARM, rig->srq.id, 3);
	for (unsigned int i = 0; i < 3; i++) {
		deliver(rig, 0);
		EXPECT_EQ(EXPECT_CQE(rig, CQE_RC).tag, i);
		EXPECT_EQ(next_notification(rig, &rig->nq), i == 1 ? 0x132 : 0);
	}
	REQUIRE(rvt_thor_complete_receive(rig->model, rig->b.sq.id, RVT_THOR_HARDWARE_FLUSH));
	EXPECT_EQ(EXPECT_CQE(rig, CQE_RC, 8).tag, 3);
	EXPECT(!rvt_thor_complete_receive(rig->model, rig->b.sq.id, RVT_THOR_HARDWARE_FLUSH));
}

TEST(cq_notifies_only_when_armed_and_enabled)
{
	struct rig *rig = fixture_create("");

	for (int i = 0; i < 2; i++)
		rig_post_receive(rig, &rig->b, HALF, 8);
	rig_bell(rig, ROCE_BELL + BELL_CQ_ENABLE, rig->cq.id, 0);
	rig_bell(rig, ROCE_BELL + BELL_ARM_SOLICITED, rig->cq.id, 0);
	deliver(rig, 0);
	EXPECT_EQ(next_notification(rig, &rig->nq), 0);
	deliver(rig, SOLICIT);
	EXPECT_EQ(next_notification(rig, &rig->nq), 0x30);
	rig_bell(rig, ROCE_BELL + BELL_ARM, rig->cq.id, 0);
	EXPECT_EQ(next_notification(rig, &rig->nq), 0);
	rig_bell(rig, ROCE_BELL + BELL_CQ_ENABLE, rig->cq.id, 0);
	EXPECT_EQ(next_notification(rig, &rig->nq), 0x30);
}

TEST(an_unnamed_overrun_is_a_function_event)
{
	struct rig *rig = fixture_create("overrun=2,coalesce=0");

	post_writes(rig, 20);
	rig_run(rig, 100000);
	rig_drain_creq(rig);
	EXPECT_EQ(rig->cq_errors, 1);
	EXPECT_EQ(rig_counts(rig).unread_cqes, 15);
}

TEST(terminal_waits_for_room)
{
	struct rig *rig = fixture_create("coalesce=0");

	post_writes(rig, 15);
	rig_run(rig, 100000);
	rig_move(rig, &rig->a, STATE_ERROR);
	for (unsigned int i = 1; i <= 15; i++)
		EXPECT_CQE(rig, CQE_SEND, 0, i);
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 15);
}

TEST(held_sends_go_on_release_and_coalesce)
{
	struct rig *rig = fixture_create("hold,coalesce=2");

	post_writes(rig, 5);
	EXPECT_CQE(rig, CQE_NONE);
	EXPECT_EQ(rig_counts(rig).send_doorbells, 5);
	rvt_model_set(rig->model, "hold=0");
	EXPECT_CQE(rig, CQE_SEND, 0, 5);
	EXPECT_EQ(rig_counts(rig).coalesced, 4);
}

TEST(injected_endings_write_one_thing_each)
{
	struct rig *rig = fixture_create("hold");
	uint32_t qpn = rig->a.sq.id;

	post_writes(rig, 7);
	rig_post_receive(rig, &rig->a, HALF, 8);
	REQUIRE(rvt_thor_complete_sends(rig->model, qpn, 1, 0));
	EXPECT_CQE(rig, CQE_SEND, 0, 1);
	REQUIRE(rvt_thor_complete_sends(rig->model, qpn, 3, 7));
	EXPECT_CQE(rig, CQE_SEND, 7, 4);
	REQUIRE(rvt_thor_terminate(rig->model, qpn, 2));
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 6);
	REQUIRE(rvt_thor_terminate(rig->model, qpn, RVT_THOR_NO_INDEX));
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 0xffff);
	REQUIRE(rvt_thor_complete_receive(rig->model, qpn, RVT_THOR_HARDWARE_FLUSH));
	EXPECT_CQE(rig, CQE_RC, 8);
	REQUIRE(rvt_thor_complete_receive(rig->model, qpn, 0));
	EXPECT_CQE(rig, CQE_RC);
	REQUIRE(rvt_thor_report_qp_error(rig->model, rig->b.sq.id));
	rig_drain_creq(rig);
	EXPECT_EQ(rig->qp_errors, 1);
	EXPECT(!rvt_thor_complete_sends(rig->model, qpn, 2, 0));
	rvt_model_set(rig->model, "hold=0");
	EXPECT_CQE(rig, CQE_NONE);
}
