/* SPDX-License-Identifier: BSD-3-Clause */
/* A CQ that moves to a larger ring, with entries that no poll has taken. */
#include "card.h"

SUITE("drivers/bnxt/resize");

static void complete_on_card(struct pair *p, unsigned int count)
{
	uint64_t cqes = card_counts(CARD_A).cqes;

	for (unsigned int i = 0; i < count; i++)
		post_write(&p->a, &p->b, 8);
	WAIT_UNTIL(card_counts(CARD_A).cqes == cqes + count);
}

static struct pair with_small_cq(void)
{
	return cards_connect(IBV_QPT_RC, .keys = "model=coalesce:0", .cq_entries = 8,
			     .depth = 2048);
}

TEST(unread_entries_come_first_through_several_resizes)
{
	struct pair p = with_small_cq();

	complete_on_card(&p, 126);
	DONE(rvt_resize_cq(p.a.send_cq, 128));
	complete_on_card(&p, 250);
	DONE(rvt_resize_cq(p.a.send_cq, 512));
	complete_on_card(&p, 1000);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 1376);
	complete_on_card(&p, 100); /* round the end of the new ring */
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1377, 1476);
	expect_silence(&p.a);
}

TEST(a_reset_scrubs_the_entries_of_the_old_ring)
{
	struct pair p = with_small_cq();

	for (int size = 128; size <= 256; size *= 2) {
		complete_on_card(&p, size - 2);
		DONE(rvt_resize_cq(p.a.send_cq, size));
	}
	pair_restart(&p);
	expect_silence(&p.a);
	expect_working(&p.a, &p.b);
}

TEST(a_refused_resize_loses_nothing)
{
	struct pair p = with_small_cq();

	complete_on_card(&p, 20);
	card_set(CARD_A, "fail_command=1");
	EXPECT_REFUSED(rvt_resize_cq(p.a.send_cq, 1000), EIO, "RESIZE_CQ");
	complete_on_card(&p, 20);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 40);
}

/* The driver takes the event while it waits, and must not poll the CQ that it is resizing. */
TEST(a_qps_error_does_not_disturb_a_resize_even_with_one_thread)
{
	struct pair p = cards_connect(IBV_QPT_RC, .keys = "threads=single", .cq_entries = 8);

	INJECT(CARD_A, &p.a, rvt_thor_report_qp_error);
	DONE(rvt_resize_cq(p.a.send_cq, 1000));
}
