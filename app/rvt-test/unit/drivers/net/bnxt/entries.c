/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion entries that make no sense, and more of them than a ring holds. */
#include "card.h"
#include "drivers/net/bnxt/poll.h"

SUITE("drivers/bnxt/entries");

/* A lost card takes no commands, so it is reset with its objects alive. */
#define doomed_pair(...) cards_connect(IBV_QPT_RC, .keys = "model=abrupt", ##__VA_ARGS__)

static struct cqe *next_entry(struct ibv_cq *cq)
{
	const struct ring *ring = &bnxt_cq_of(rvt_cq_of(cq))->ring;

	return MADE(ring_cqe(ring, ring->cursor));
}

static struct cqe *complete_one_of_two_sends(struct pair *p)
{
	card_set(CARD_A, "hold");
	post_sends(&p->a, &p->b, 2);
	INJECT(CARD_A, &p->a, rvt_thor_complete_sends, 1, CARD_OK);
	return next_entry(p->a.send_cq);
}

static struct cqe *complete_one_of_two_receives(struct pair *p)
{
	post_receives(&p->a, 2);
	INJECT(CARD_A, &p->a, rvt_thor_complete_receive, CARD_OK);
	return next_entry(p->a.recv_cq);
}

TEST(completing_a_send_that_was_never_posted_loses_the_card)
{
	struct pair p = doomed_pair();

	complete_one_of_two_sends(&p)->send.index = 3;
	expect_run(p.a.send_cq, IBV_WC_WR_FLUSH_ERR, 1, 2);
	expect_event(&p.a, IBV_EVENT_DEVICE_FATAL, NULL);
}

TEST(completing_a_receive_out_of_turn_loses_the_card)
{
	struct pair p = doomed_pair();

	complete_one_of_two_receives(&p)->tag = 1;
	expect_run(p.a.recv_cq, IBV_WC_WR_FLUSH_ERR, 1, 2);
	expect_event(&p.a, IBV_EVENT_DEVICE_FATAL, NULL);
}

TEST(a_tag_beyond_the_srq_loses_the_card)
{
	struct pair p = doomed_pair(.srq = true);

	complete_one_of_two_receives(&p)->tag = CQE_TAG_MASK;
	expect_silence(&p.a);
	expect_event(&p.a, IBV_EVENT_DEVICE_FATAL, NULL);
}

TEST(an_entry_for_no_qp_is_dropped)
{
	struct pair p = cards_connect(IBV_QPT_RC);

	complete_one_of_two_sends(&p)->send.handle = UINT64_MAX;
	expect_silence(&p.a);
	EXPECT_EQ(card_counts(CARD_A).unread_cqes, 0);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_RTS);
}

TEST(an_unknown_status_is_a_general_error)
{
	struct pair p = cards_connect(IBV_QPT_RC);

	complete_one_of_two_sends(&p)->status = 0xfe;
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_GENERAL_ERR).vendor_err, 0xfe);
	expect_run(p.a.send_cq, IBV_WC_WR_FLUSH_ERR, 2, 2);
}

static struct pair overrun_pair(void)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = "model=overrun:2", .cq_entries = 4);

	for (uint32_t i = 0; i <= bnxt_cq_of(rvt_cq_of(p.a.recv_cq))->ring.mask + 1; i++)
		INJECT(CARD_A, &p.a, rvt_thor_complete_receive, RVT_THOR_HARDWARE_FLUSH);
	return p;
}

TEST(an_unnamed_overrun_is_reported_on_its_cq)
{
	struct pair p = overrun_pair();

	expect_event(&p.a, IBV_EVENT_CQ_ERR, p.a.recv_cq);
	EXPECT(!rvt_cq_of(p.a.send_cq)->overrun && !rvt_device_of(p.a.context)->fatal);
}

TEST(an_unnamed_overrun_is_reported_on_its_cq_though_a_poll_has_emptied_that)
{
	struct pair p = overrun_pair();

	EXPECT(rvt_bnxt_poll_cq(rvt_cq_of(p.a.recv_cq))); /* before the engine hears of it */
	expect_event(&p.a, IBV_EVENT_CQ_ERR, p.a.recv_cq);
	EXPECT(!rvt_cq_of(p.a.send_cq)->overrun && !rvt_device_of(p.a.context)->fatal);
}

TEST(a_cq_error_with_no_full_cq_loses_the_card)
{
	struct pair p = overrun_pair();

	card_set(CARD_A, "abrupt");
	EXPECT(rvt_bnxt_poll_cq(rvt_cq_of(p.a.recv_cq)));
	bnxt_cq_of(rvt_cq_of(p.a.recv_cq))->was_full = false;
	expect_event(&p.a, IBV_EVENT_DEVICE_FATAL, NULL);
}

static void end_by_modifying(struct end *end)
{
	end_move(end, IBV_QPS_ERR);
}

static void end_by_the_card(struct end *end)
{
	INJECT(CARD_A, end, rvt_thor_terminate, RVT_THOR_NO_INDEX);
	INJECT(CARD_A, end, rvt_thor_report_qp_error);
	expect_event(end, IBV_EVENT_QP_FATAL, end->qp);
}

/* Each leaves a terminal entry, and nothing that would make the program poll. */
static void end_more_qps_than_the_ring_holds(void (*end_qp)(struct end *end))
{
	struct pair p = cards_connect(IBV_QPT_RC, .cq_entries = 4, .depth = 1);

	card_set(CARD_A, "prompt");
	for (uint32_t i = 0; i < 2 * bnxt_cq_of(rvt_cq_of(p.a.send_cq))->ring.mask; i++) {
		struct end idle = end_sibling(&p.a);

		end_move(&idle, IBV_QPS_INIT);
		end_qp(&idle);
	}
	post_write(&p.a, &p.b, 8);
	bench_settle();
	expect_completion(&p.a, IBV_WC_SUCCESS);
}

TEST(qps_that_the_program_moves_to_err_do_not_overrun_their_cq)
{
	end_more_qps_than_the_ring_holds(end_by_modifying);
}

TEST(qps_that_the_card_fails_do_not_overrun_their_cq)
{
	end_more_qps_than_the_ring_holds(end_by_the_card);
}
