/* SPDX-License-Identifier: BSD-3-Clause */
/* When a fast region may have other pages. The conformance suite has the rules of verbs. */
#include "card.h"

#include <sys/mman.h>

SUITE("drivers/bnxt/fast");

#define IOVA 0x7000000

static int try_map(struct ibv_mr *mr, void *page)
{
	return rvt_map_mr(mr, &page, 1, IOVA, RVT_FAST_REG_PAGE);
}

static struct ibv_mr *mapped_region(struct end *end)
{
	struct ibv_mr *mr = MADE(rvt_alloc_mr(end->pd, 1));

	DONE(try_map(mr, end->buffer));
	return mr;
}

static struct ibv_send_wr *registration(struct end *end, struct ibv_mr *mr, uint32_t key)
{
	struct ibv_send_wr *wr = request(end, end, RVT_WR_REG_MR, 0);

	wr->bind_mw.bind_info = (struct ibv_mw_bind_info){mr, .mw_access_flags = ACCESS_ALL};
	wr->bind_mw.rkey = key;
	return wr;
}

static void invalidate(struct end *end, enum ibv_wr_opcode opcode, uint32_t key)
{
	struct ibv_send_wr *wr = request(end, end, opcode, 0);

	wr->invalidate_rkey = key;
	post(end, wr);
}

static void expect_write(struct pair *p, uint32_t key, const uint8_t *page)
{
	post(&p->a, request_at(&p->a, &p->b, IBV_WR_RDMA_WRITE, 64, IOVA, key));
	expect_completion(&p->a, IBV_WC_SUCCESS);
	EXPECT(!memcmp(page, p->a.buffer, 64));
}

TEST(pages_stay_mapped_until_the_invalidation_has_completed)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_mr *mr = mapped_region(&p.b);
	uint8_t *other = test_alloc(RVT_FAST_REG_PAGE);

	post(&p.b, registration(&p.b, mr, mr->rkey));
	expect_completion(&p.b, IBV_WC_SUCCESS);
	card_set(CARD_B, "hold");
	invalidate(&p.b, IBV_WR_LOCAL_INV, mr->rkey);
	EXPECT_REFUSED(try_map(mr, other), EBUSY, "poll for the completion");
	expect_write(&p, mr->rkey, p.b.buffer);
	card_set(CARD_B, "hold=0");
	expect_completion(&p.b, IBV_WC_SUCCESS);
	DONE(try_map(mr, other));
	post(&p.b, registration(&p.b, mr, mr->rkey));
	expect_completion(&p.b, IBV_WC_SUCCESS);
	expect_write(&p, mr->rkey, other);
}

TEST(an_invalidation_does_not_free_the_pages_of_a_later_registration)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_mr *mr = mapped_region(&p.b);

	post(&p.b, registration(&p.b, mr, mr->rkey));
	invalidate(&p.b, IBV_WR_LOCAL_INV, mr->rkey);
	post(&p.b, registration(&p.b, mr, mr->rkey));
	expect_run(p.b.send_cq, IBV_WC_SUCCESS, 1, 3);
	EXPECT_REFUSED(try_map(mr, p.b.buffer), EBUSY, "invalidate");
}

TEST(a_peers_invalidation_frees_the_pages_even_of_an_unsignalled_registration)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_mr *mr = mapped_region(&p.b);
	uint32_t key = ibv_inc_rkey(mr->rkey);
	struct ibv_send_wr *wr = registration(&p.b, mr, key);

	wr->send_flags = 0;
	post(&p.b, wr);
	post_receive(&p.a);
	post_send(&p.b, &p.a, 8);
	expect_receive(&p.a, IBV_WC_SUCCESS);
	post_receive(&p.b);
	invalidate(&p.a, IBV_WR_SEND_WITH_INV, key);
	EXPECT_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).invalidated_rkey, key);
	DONE(try_map(mr, p.b.buffer));
}

TEST(a_refused_registration_leaves_the_pages_free_and_a_flushed_one_does_not)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_mr *foreign = MADE(rvt_alloc_mr(MADE(rvt_alloc_pd(p.b.context)), 1));
	struct ibv_mr *mr = mapped_region(&p.b);

	DONE(try_map(foreign, p.b.buffer));
	card_set(CARD_B, "hold");
	post(&p.b, registration(&p.b, foreign, foreign->rkey));
	post(&p.b, registration(&p.b, mr, mr->rkey));
	card_set(CARD_B, "hold=0");
	expect_completion(&p.b, IBV_WC_MW_BIND_ERR);
	expect_completion(&p.b, IBV_WC_WR_FLUSH_ERR);
	DONE(try_map(foreign, p.b.buffer));
	EXPECT_REFUSED(try_map(mr, p.b.buffer), EBUSY, "invalidate");
	pair_restart(&p);
	invalidate(&p.b, IBV_WR_LOCAL_INV, mr->rkey);
	expect_completion(&p.b, IBV_WC_MW_BIND_ERR); /* the card never came to the registration */
	DONE(rvt_dereg_mr(mr));
}

TEST(a_plain_region_a_strange_key_and_a_read_only_page_cannot_be_registered)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	struct ibv_mr *mr = mapped_region(&p.b), *read_only = mapped_region(&p.b);
	struct ibv_mr *regions[] = {p.b.mr, mr, read_only};
	const uint32_t keys[] = {p.b.mr->rkey, read_only->rkey, read_only->rkey};
	void *page = test_alloc(RVT_FAST_REG_PAGE);

	REQUIRE_EQ(mprotect(page, RVT_FAST_REG_PAGE, PROT_READ), 0);
	DONE(try_map(read_only, page));
	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		test_context("region %zu", i);
		post(&p.b, registration(&p.b, regions[i], keys[i]));
		expect_completion(&p.b, IBV_WC_MW_BIND_ERR);
		pair_restart(&p);
	}
}

TEST(the_longest_list_works_with_runs_of_adjacent_pages)
{
	struct pair p = cards_connect(IBV_QPT_RC);
	const uint32_t count = caps_of(p.b.context)->max_fast_reg_pages;
	const size_t size = (size_t)count * RVT_FAST_REG_PAGE;
	struct ibv_mr *mr = MADE(rvt_alloc_mr(p.b.pd, count));
	void **pages = test_alloc(count * sizeof(*pages));
	uint8_t *memory = test_alloc(size);

	for (size_t i = 0; i < count; i++)
		pages[i] = memory + (i + 5) % count * RVT_FAST_REG_PAGE;
	DONE(rvt_map_mr(mr, pages, count, IOVA - size + RVT_FAST_REG_PAGE, size));
	post(&p.b, registration(&p.b, mr, mr->rkey));
	expect_completion(&p.b, IBV_WC_SUCCESS);
	expect_write(&p, mr->rkey, pages[count - 1]);
	EXPECT_NOT_MADE(rvt_alloc_mr(p.b.pd, count + 1), EINVAL, "max_pages");
}

TEST(sends_round_local_requests_are_retransmitted_from_either_table)
{
	for (int table = 0; table < 2; table++) {
		struct pair p = cards_create(
			&(struct setup){.keys = text_of("loss=0.1,model=msn_table:%d", table)});
		struct ibv_mr *mr = mapped_region(&p.a);

		p.a.attr.timeout = 9;
		pair_start(&p);
		for (int i = 0; i < 12; i++) {
			post_write(&p.a, &p.b, 3000);
			post(&p.a, registration(&p.a, mr, mr->rkey));
			post_write(&p.a, &p.b, 3000);
			invalidate(&p.a, IBV_WR_LOCAL_INV, mr->rkey);
		}
		expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 48);
		EXPECT(card_counts(CARD_A).retries > 0);
		bench_close(p.a.context);
		bench_close(p.b.context);
	}
}
