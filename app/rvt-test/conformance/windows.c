/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory windows, fast registration and invalidation. End b owns the memory. */
#include "app/rvt-test/fixture/pair.h"

CONFORMANCE("windows");

#define OFFSET 1000
#define LENGTH 3000

static struct ibv_mw *window_of(struct end *end, enum ibv_mw_type type)
{
	need_opcode(end, IBV_WR_BIND_MW);
	return MADE(rvt_alloc_mw(end->pd, type));
}

static struct ibv_mw_bind_info part_of(const struct end *end)
{
	return (struct ibv_mw_bind_info){end->mr, (uintptr_t)end->buffer + OFFSET, LENGTH,
					 IBV_ACCESS_REMOTE_WRITE};
}

static uint32_t bind_type_1(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	DONE(rvt_bind_mw(end->qp, mw,
			 &(struct ibv_mw_bind){++end->sends, IBV_SEND_SIGNALED, info}));
	EXPECT_EQ(expect_completion(end, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	return mw->rkey;
}

static struct ibv_send_wr *binding(struct end *end, struct ibv_mw *mw, uint32_t old_key)
{
	struct ibv_send_wr *wr = request(end, end, IBV_WR_BIND_MW, 0);

	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = ibv_inc_rkey(old_key);
	wr->bind_mw.bind_info = part_of(end);
	return wr;
}

static uint32_t bind_type_2(struct end *end, struct ibv_mw *mw, uint32_t old_key)
{
	post(end, binding(end, mw, old_key));
	EXPECT_EQ(expect_completion(end, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	EXPECT_EQ(mw->rkey, ibv_inc_rkey(old_key));
	return mw->rkey;
}

static struct ibv_send_wr *invalidation(struct end *end, enum ibv_wr_opcode opcode, uint32_t key)
{
	struct ibv_send_wr *wr = request(end, end, opcode, 0);

	wr->invalidate_rkey = key;
	return wr;
}

static void access_at(struct pair *p, enum ibv_wr_opcode opcode, uint64_t address, uint32_t length,
		      uint32_t rkey, enum ibv_wc_status status)
{
	post(&p->a, request_at(&p->a, &p->b, opcode, length, address, rkey));
	expect_completion(&p->a, status);
	if (status != IBV_WC_SUCCESS)
		pair_restart(p);
}

static void write_window(struct pair *p, uint32_t rkey, enum ibv_wc_status status)
{
	access_at(p, IBV_WR_RDMA_WRITE, (uintptr_t)p->b.buffer + OFFSET, LENGTH, rkey, status);
}

/* A bad local operation may be caught when it is posted or when it runs. */
static void expect_local_failure(struct pair *p, struct ibv_send_wr *wr)
{
	int error = try_post(&p->b, wr);
	struct ibv_wc wc;

	if (error) {
		EXPECT_EQ(error, EINVAL);
		return;
	}
	WAIT_UNTIL(rvt_poll_cq(p->b.send_cq, 1, &wc));
	EXPECT(wc.status != IBV_WC_SUCCESS && wc.status != IBV_WC_WR_FLUSH_ERR);
	if (!is_offload(p->b.context)) /* a card chooses its own status */
		EXPECT_EQ(wc.status,
			  wr->opcode == IBV_WR_BIND_MW ? IBV_WC_MW_BIND_ERR : IBV_WC_LOC_QP_OP_ERR);
	pair_restart(p);
}

TEST(a_window_opens_only_its_range_with_only_its_rights)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_1);
	uint64_t start = (uintptr_t)p.b.buffer + OFFSET;
	uint32_t key;

	write_window(&p, mw->rkey, IBV_WC_REM_ACCESS_ERR);
	key = bind_type_1(&p.b, mw, part_of(&p.b));
	write_window(&p, key, IBV_WC_SUCCESS);
	access_at(&p, IBV_WR_RDMA_WRITE, start - 1, 8, key, IBV_WC_REM_ACCESS_ERR);
	access_at(&p, IBV_WR_RDMA_WRITE, start + 1, LENGTH, key, IBV_WC_REM_ACCESS_ERR);
	access_at(&p, IBV_WR_RDMA_READ, start, 8, key, IBV_WC_REM_ACCESS_ERR);
	EXPECT(!memcmp(p.b.buffer + OFFSET, p.a.buffer, LENGTH));
	EXPECT(untouched(&p.b, 0, OFFSET) && untouched(&p.b, OFFSET + LENGTH, 100));
}

TEST(rebinding_retires_the_old_key_and_an_empty_binding_closes_the_window)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_1);
	uint32_t first = bind_type_1(&p.b, mw, part_of(&p.b));
	uint32_t second = bind_type_1(&p.b, mw, part_of(&p.b));

	write_window(&p, first, IBV_WC_REM_ACCESS_ERR);
	write_window(&p, second, IBV_WC_SUCCESS);
	EXPECT_REFUSED(rvt_dereg_mr(p.b.mr), EBUSY, "window");
	write_window(&p, bind_type_1(&p.b, mw, (struct ibv_mw_bind_info){0}),
		     IBV_WC_REM_ACCESS_ERR);
	write_window(&p, second, IBV_WC_REM_ACCESS_ERR);
	DONE(rvt_dereg_mr(p.b.mr));
}

TEST(a_region_with_a_window_cannot_be_registered_again)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	uint32_t key = bind_type_1(&p.b, window_of(&p.b, IBV_MW_TYPE_1), part_of(&p.b));

	EXPECT_REFUSED(rvt_rereg_mr(p.b.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), EBUSY,
		       "1 windows");
	write_window(&p, key, IBV_WC_SUCCESS);
	write_window(&p, p.b.mr->rkey, IBV_WC_SUCCESS);
}

TEST(a_binding_is_not_empty_on_type_2_zero_based_on_type_1_or_longer_than_any_region)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	struct ibv_mw_bind bind = {1, IBV_SEND_SIGNALED, part_of(&p.b)};
	const uint64_t lengths[] = {0, (1ull << 40) + LENGTH};

	for (size_t i = 0; i < RTE_DIM(lengths); i++) {
		struct ibv_send_wr *wr = binding(&p.b, mw, mw->rkey);

		wr->bind_mw.bind_info.length = lengths[i];
		expect_local_failure(&p, wr);
	}
	bind.bind_info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	DONE(rvt_bind_mw(p.b.qp, window_of(&p.b, IBV_MW_TYPE_1), &bind));
	expect_completion(&p.b, IBV_WC_MW_BIND_ERR);
}

TEST(freeing_a_window_closes_it)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	uint32_t key = bind_type_2(&p.b, mw, mw->rkey);

	DONE(rvt_dealloc_mw(mw));
	write_window(&p, key, IBV_WC_REM_ACCESS_ERR);
	DONE(rvt_dereg_mr(p.b.mr));
}

TEST(a_reset_unbinds_the_windows_that_its_qp_still_has)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw[5];

	need_software_transport(&p.b, "does not tie a window's life to its QP");
	for (size_t i = 0; i < RTE_DIM(mw); i++) {
		mw[i] = window_of(&p.b, IBV_MW_TYPE_2);
		bind_type_2(&p.b, mw[i], mw[i]->rkey);
	}
	for (size_t i = 0; i < RTE_DIM(mw); i += 2)
		DONE(rvt_dealloc_mw(mw[i]));
	EXPECT_REFUSED(rvt_dereg_mr(p.b.mr), EBUSY, "2 windows");
	pair_restart(&p);
	DONE(rvt_dereg_mr(p.b.mr));
}

TEST(a_window_is_no_local_key)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	uint32_t key = bind_type_1(&p.b, window_of(&p.b, IBV_MW_TYPE_1), part_of(&p.b));
	struct ibv_send_wr *wr = request(&p.b, &p.a, IBV_WR_RDMA_WRITE, 8);

	wr->sg_list[0] = (struct ibv_sge){(uintptr_t)p.b.buffer + OFFSET, 8, key};
	post(&p.b, wr);
	expect_completion(&p.b, IBV_WC_LOC_PROT_ERR);
}

TEST(a_type_2_window_belongs_to_the_qp_that_bound_it)
{
	struct pair p = pair_connect(IBV_QPT_RC), q = pair_started(pair_sibling(&p));
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	uint32_t key = bind_type_2(&p.b, mw, mw->rkey);
	struct ibv_wc wc;

	write_window(&q, key, IBV_WC_REM_ACCESS_ERR);
	post_receive(&q.b);
	post(&q.a, invalidation(&q.a, IBV_WR_SEND_WITH_INV, key));
	WAIT_UNTIL(rvt_poll_cq(q.a.send_cq, 1, &wc));
	EXPECT(wc.status != IBV_WC_SUCCESS);
	write_window(&p, key, IBV_WC_SUCCESS);
}

TEST(a_type_2_window_ends_with_its_qp_and_no_other_can_invalidate_it)
{
	struct pair p = pair_connect(IBV_QPT_RC), q = pair_started(pair_sibling(&p));
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	uint32_t key = bind_type_2(&p.b, mw, mw->rkey);

	need_software_transport(&p.b, "does not tie a window's life to its QP");
	expect_local_failure(&q, invalidation(&q.b, IBV_WR_LOCAL_INV, key));
	write_window(&p, key, IBV_WC_SUCCESS);
	DONE(rvt_destroy_qp(p.b.qp));
	DONE(rvt_dereg_mr(p.b.mr));
}

TEST(a_type_2_window_is_bound_again_only_after_invalidation)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	uint32_t first = bind_type_2(&p.b, mw, mw->rkey), second;

	post(&p.b, invalidation(&p.b, IBV_WR_LOCAL_INV, first));
	EXPECT_EQ(expect_completion(&p.b, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
	write_window(&p, first, IBV_WC_REM_ACCESS_ERR);
	second = bind_type_2(&p.b, mw, first);
	write_window(&p, second, IBV_WC_SUCCESS);
	post(&p.b, binding(&p.b, mw, second));
	expect_completion(&p.b, IBV_WC_MW_BIND_ERR);
}

TEST(a_zero_based_window_is_addressed_by_offset)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	struct ibv_send_wr *wr = binding(&p.b, mw, mw->rkey);

	wr->bind_mw.bind_info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	post(&p.b, wr);
	expect_completion(&p.b, IBV_WC_SUCCESS);
	access_at(&p, IBV_WR_RDMA_WRITE, 0, LENGTH, wr->bind_mw.rkey, IBV_WC_SUCCESS);
	EXPECT(!memcmp(p.b.buffer + OFFSET, p.a.buffer, LENGTH));
}

TEST(a_binding_cannot_give_more_than_the_region_has)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	const unsigned int bindable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
	struct ibv_mr *unfit[] = {
		rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, ACCESS_ALL),
		rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, IBV_ACCESS_MW_BIND),
		rvt_reg_mr(p.b.pd, p.b.buffer, OFFSET + LENGTH - 1, bindable),
		rvt_reg_mr(rvt_alloc_pd(p.b.context), p.b.buffer, p.b.size, bindable),
	};

	for (size_t i = 0; i < RTE_DIM(unfit); i++) {
		struct ibv_send_wr *wr = binding(&p.b, mw, mw->rkey);

		test_context("region %zu", i);
		wr->bind_mw.bind_info.mr = MADE(unfit[i]);
		expect_local_failure(&p, wr);
		write_window(&p, wr->bind_mw.rkey, IBV_WC_REM_ACCESS_ERR);
	}
}

TEST(a_send_with_invalidate_closes_the_window_and_says_which)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_mw *mw = window_of(&p.b, IBV_MW_TYPE_2);
	uint32_t key = mw->rkey;

	for (uint32_t length = 1; length < 10000; length *= 5000) {
		struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_SEND_WITH_INV, length);
		struct ibv_wc wc;

		wr->invalidate_rkey = key = bind_type_2(&p.b, mw, key);
		post_receive(&p.b);
		post(&p.a, wr);
		EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
		wc = expect_receive(&p.b, IBV_WC_SUCCESS);
		EXPECT(wc.wc_flags == IBV_WC_WITH_INV && wc.invalidated_rkey == key);
		write_window(&p, key, IBV_WC_REM_ACCESS_ERR);
	}
}

TEST(a_plain_region_or_type_1_window_cannot_be_invalidated)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	const uint32_t keys[] = {bind_type_1(&p.b, window_of(&p.b, IBV_MW_TYPE_1), part_of(&p.b)),
				 p.b.mr->rkey};
	struct ibv_wc wc;

	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		expect_local_failure(&p, invalidation(&p.b, IBV_WR_LOCAL_INV, keys[i]));
		post_receive(&p.b);
		post(&p.a, invalidation(&p.a, IBV_WR_SEND_WITH_INV, keys[i]));
		WAIT_UNTIL(rvt_poll_cq(p.a.send_cq, 1, &wc));
		EXPECT(wc.status != IBV_WC_SUCCESS);
		pair_restart(&p);
		write_window(&p, keys[i], IBV_WC_SUCCESS);
	}
}

#define FAST_PAGES 4
#define FAST_IOVA (0x7000000 + OFFSET)
#define FAST_LENGTH (FAST_PAGES * RVT_FAST_REG_PAGE - OFFSET)

/* Its pages are the first of the buffer, backwards. */
static struct ibv_send_wr *fast_registration(struct end *end)
{
	struct ibv_send_wr *wr = request(end, end, RVT_WR_REG_MR, 0);
	struct ibv_mr *mr = MADE(rvt_alloc_mr(end->pd, FAST_PAGES));
	void *pages[FAST_PAGES];

	for (int i = 0; i < FAST_PAGES; i++)
		pages[i] = end->buffer + (FAST_PAGES - 1 - i) * RVT_FAST_REG_PAGE;
	DONE(rvt_map_mr(mr, pages, FAST_PAGES, FAST_IOVA, FAST_LENGTH));
	wr->bind_mw.bind_info = (struct ibv_mw_bind_info){mr, .mw_access_flags = ACCESS_ALL};
	wr->bind_mw.rkey = ibv_inc_rkey(mr->rkey);
	return wr;
}

static bool fast_region_holds(const uint8_t *pages, const uint8_t *bytes)
{
	for (size_t i = 0; i < FAST_LENGTH; i++) {
		size_t page = FAST_PAGES - 1 - (OFFSET + i) / RVT_FAST_REG_PAGE;

		if (pages[page * RVT_FAST_REG_PAGE + (OFFSET + i) % RVT_FAST_REG_PAGE] != bytes[i])
			return false;
	}
	return true;
}

TEST(a_fast_region_is_valid_from_registration_to_invalidation)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr = fast_registration(&p.b);
	uint32_t key = wr->bind_mw.rkey;

	access_at(&p, IBV_WR_RDMA_WRITE, FAST_IOVA, 8, key, IBV_WC_REM_ACCESS_ERR);
	post(&p.b, wr);
	EXPECT_EQ(expect_completion(&p.b, IBV_WC_SUCCESS).opcode, RVT_WC_REG_MR);
	access_at(&p, IBV_WR_RDMA_READ, FAST_IOVA, FAST_LENGTH, key, IBV_WC_SUCCESS);
	EXPECT(fast_region_holds(p.b.original, p.a.buffer));
	restore(&p.a);
	access_at(&p, IBV_WR_RDMA_WRITE, FAST_IOVA, FAST_LENGTH, key, IBV_WC_SUCCESS);
	EXPECT(fast_region_holds(p.b.buffer, p.a.original));
	access_at(&p, IBV_WR_RDMA_WRITE, FAST_IOVA + 1, FAST_LENGTH, key, IBV_WC_REM_ACCESS_ERR);
	expect_local_failure(&p, wr);
	post_receive(&p.b);
	post(&p.a, invalidation(&p.a, IBV_WR_SEND_WITH_INV, key));
	expect_completion(&p.a, IBV_WC_SUCCESS);
	access_at(&p, IBV_WR_RDMA_WRITE, FAST_IOVA, 8, key, IBV_WC_REM_ACCESS_ERR);
}

TEST(one_list_registers_reads_into_and_invalidates_behind_a_fence)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr = fast_registration(&p.b);
	struct ibv_send_wr *read = wr->next = request(&p.b, &p.a, IBV_WR_RDMA_READ, 1);

	read->sg_list[0] = (struct ibv_sge){FAST_IOVA, FAST_LENGTH, wr->bind_mw.rkey};
	read->next = invalidation(&p.b, IBV_WR_LOCAL_INV, wr->bind_mw.rkey);
	read->next->send_flags |= IBV_SEND_FENCE;
	post(&p.b, wr);
	expect_run(p.b.send_cq, IBV_WC_SUCCESS, 1, 3);
	EXPECT(fast_region_holds(p.b.buffer, p.a.original));
	read->next = NULL;
	post(&p.b, read);
	expect_completion(&p.b, IBV_WC_LOC_PROT_ERR);
}

TEST(a_wrong_mapping_is_named)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr = fast_registration(&p.b);
	struct ibv_mr *mr = wr->bind_mw.bind_info.mr;
	void *pages[FAST_PAGES + 1] = {p.b.buffer, p.b.buffer, p.b.buffer, p.b.buffer, p.b.buffer};

	EXPECT_REFUSED(rvt_map_mr(mr, pages, FAST_PAGES + 1, 0, 8), EINVAL, "pages");
	EXPECT_REFUSED(rvt_map_mr(mr, pages, 1, 1, RVT_FAST_REG_PAGE), EINVAL, "pages");
	EXPECT_REFUSED(rvt_map_mr(p.b.mr, pages, 1, 0, 8), EINVAL, "rvt_alloc_mr");
	EXPECT_REFUSED(rvt_map_mr(mr, (void *[]){NULL}, 1, 0, 8), EFAULT, "mapped");
	post(&p.b, wr);
	expect_completion(&p.b, IBV_WC_SUCCESS);
	EXPECT(rvt_map_mr(mr, pages, 1, 0, 8));
}
