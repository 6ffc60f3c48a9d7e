/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the card's windows differ from the software transport's. */
#include "card.h"

SUITE("drivers/bnxt/windows");

static struct ibv_mw *bound_window(struct end *end)
{
	struct ibv_send_wr *wr = request(end, end, IBV_WR_BIND_MW, 0);

	wr->bind_mw.mw = MADE(rvt_alloc_mw(end->pd, IBV_MW_TYPE_2));
	wr->bind_mw.rkey = ibv_inc_rkey(wr->bind_mw.mw->rkey);
	wr->bind_mw.bind_info = (struct ibv_mw_bind_info){end->mr, (uintptr_t)end->buffer, 64,
							  IBV_ACCESS_REMOTE_WRITE};
	post(end, wr);
	expect_completion(end, IBV_WC_SUCCESS);
	return wr->bind_mw.mw;
}

TEST(a_window_outlasts_its_qp_until_another_invalidates_it)
{
	struct pair p = cards_connect(IBV_QPT_RC), q = pair_started(pair_sibling(&p));
	struct ibv_send_wr *wr = request(&q.b, &q.b, IBV_WR_LOCAL_INV, 0);

	wr->invalidate_rkey = bound_window(&p.b)->rkey;
	DONE(rvt_destroy_qp(p.b.qp));
	EXPECT_REFUSED(rvt_dereg_mr(p.b.mr), EBUSY, "1 windows");
	post(&q.b, wr);
	expect_completion(&q.b, IBV_WC_SUCCESS);
	DONE(rvt_dereg_mr(p.b.mr));
}

TEST(a_refused_window_leaves_nothing_behind)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_pd *pd = MADE(rvt_alloc_pd(p.a.context));

	card_set(CARD_A, "fail_command=1");
	EXPECT_NOT_MADE(rvt_alloc_mw(pd, IBV_MW_TYPE_1), EIO, "ALLOCATE_MRW");
	DONE(rvt_dealloc_pd(pd));
}

TEST(a_region_that_is_refused_for_another_reason_than_windows_loses_the_card)
{
	struct pair p = cards_connect(IBV_QPT_RC);

	card_set(CARD_A, "abrupt,fail_command=1");
	DONE(rvt_dereg_mr(p.a.mr));
	expect_event(&p.a, IBV_EVENT_DEVICE_FATAL, NULL);
}

TEST(binds_between_sends_take_no_psns_in_either_table)
{
	for (int table = 0; table < 2; table++) {
		struct pair p = pair_started(cards_create(
			&(struct setup){.keys = text_of("model=msn_table:%d", table)}));

		expect_working(&p.a, &p.b);
		bound_window(&p.a);
		expect_working(&p.a, &p.b);
		bench_close(p.a.context);
		bench_close(p.b.context);
	}
}
