/* SPDX-License-Identifier: BSD-3-Clause */
/* On-demand paging, and advice. unmapped.c has the requests that find no page. */
#include "app/rvt-test/fixture/pair.h"

#include <sys/mman.h>
#include <unistd.h>

CONFORMANCE("paging");

#define PAGE ((size_t)getpagesize())
#define ON_DEMAND (ACCESS_ALL | IBV_ACCESS_ON_DEMAND)
#define PREFETCH IBV_ADVISE_MR_ADVICE_PREFETCH
#define PREFETCH_WRITE IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define NO_FAULT IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT
#define WAIT IBV_ADVISE_MR_FLAG_FLUSH

static struct ibv_odp_caps odp_caps_of(struct ibv_context *context)
{
	struct ibv_device_attr_ex attr;

	DONE(rvt_query_device_ex(context, NULL, &attr, sizeof(attr)));
	return attr.odp_caps;
}

static struct pair paging_pair(enum ibv_qp_type type)
{
	struct pair p = pair_connect(type);

	need_software_transport(&p.b, "has no page faults");
	return p;
}

/* Pages that nothing has touched. */
static uint8_t *map_fresh(void *addr, size_t length)
{
	REQUIRE(mmap(addr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		     -1, 0) == addr);
	madvise(addr, length, MADV_NOHUGEPAGE);
	return addr;
}

static size_t resident_pages(void *addr, size_t pages)
{
	unsigned char *resident = test_alloc(pages);
	size_t count = 0;

	REQUIRE(!mincore(addr, pages * PAGE, resident));
	while (pages--)
		count += resident[pages] & 1;
	return count;
}

static void use_on_demand(struct end *end, bool implicit)
{
	end->mr = MADE(rvt_reg_mr(end->pd, implicit ? NULL : end->buffer,
				  implicit ? SIZE_MAX : end->size, ON_DEMAND));
}

static void write_to(struct pair *p, void *addr, uint32_t length, uint32_t rkey,
		     enum ibv_wc_status status)
{
	post(&p->a, request_at(&p->a, &p->b, IBV_WR_RDMA_WRITE, length, (uintptr_t)addr, rkey));
	expect_completion(&p->a, status);
}

TEST(the_capabilities_are_those_of_the_driver)
{
	const uint32_t datagram =
		IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
	const uint32_t reliable =
		datagram | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC;
	struct pair p = pair_create();
	struct ibv_odp_caps caps = odp_caps_of(p.b.context);
	struct ibv_sge sge = sge_at(&p.b, 0, 8);

	if (is_offload(p.b.context)) {
		EXPECT_EQ(caps.general_caps, 0);
		EXPECT_NOT_MADE(rvt_reg_mr(p.b.pd, p.b.buffer, 8, ON_DEMAND), EOPNOTSUPP, "pinned");
		EXPECT_REFUSED(rvt_advise_mr(p.b.pd, PREFETCH, 0, &sge, 1), EOPNOTSUPP, "pinned");
		return;
	}
	EXPECT_EQ(caps.general_caps, IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT);
	EXPECT_EQ(caps.per_transport_caps.ud_odp_caps, datagram);
	EXPECT_EQ(caps.per_transport_caps.uc_odp_caps, datagram | IBV_ODP_SUPPORT_WRITE);
	EXPECT_EQ(caps.per_transport_caps.rc_odp_caps & reliable, reliable);
	EXPECT_EQ(caps.per_transport_caps.rc_odp_caps >> 6,
		  offers(&p.b, RVT_WR_FLUSH) | offers(&p.b, IBV_WR_ATOMIC_WRITE) << 1);
}

static void expect_every_operation(bool implicit)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						     IBV_WR_RDMA_READ};
	static const uint32_t lengths[] = {1, 8, 100, 5000, 200000};
	struct pair p = paging_pair(IBV_QPT_RC);

	use_on_demand(&p.a, implicit);
	use_on_demand(&p.b, implicit);
	for (size_t i = 0; i < RTE_DIM(opcodes); i++)
		for (size_t j = 0; j < RTE_DIM(lengths); j++)
			expect_transfer(&p.a, &p.b, opcodes[i], lengths[j]);
	post_fetch_add(&p.a, &p.b, 5);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(counter_of(&p.b), 5);
}

TEST(an_explicit_region_serves_every_operation)
{
	expect_every_operation(false);
}

TEST(an_implicit_region_serves_every_operation)
{
	expect_every_operation(true);
}

static void expect_sends(enum ibv_qp_type type)
{
	struct pair p = paging_pair(type);

	use_on_demand(&p.a, false);
	use_on_demand(&p.b, true);
	expect_delivery(&p.a, &p.b, 1000);
	expect_delivery(&p.b, &p.a, 1000);
}

TEST(uc_pages_on_demand_too)
{
	expect_sends(IBV_QPT_UC);
}

TEST(ud_pages_on_demand_too)
{
	expect_sends(IBV_QPT_UD);
}

TEST(only_the_pages_that_requests_touch_become_resident)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	uint8_t *memory = map_fresh(test_alloc(16 * PAGE), 16 * PAGE);
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, memory, 16 * PAGE, ON_DEMAND));

	EXPECT_EQ(resident_pages(memory, 16), 0);
	write_to(&p, memory + 4 * PAGE - 50, 100, mr->rkey, IBV_WC_SUCCESS);
	EXPECT_EQ(resident_pages(memory, 16), 2);
	EXPECT(!memcmp(memory + 4 * PAGE - 50, p.a.buffer, 100));
}

TEST(a_region_follows_the_mappings_of_its_range)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	uint8_t *memory = test_alloc(2 * PAGE);
	struct ibv_mr *mr;

	REQUIRE(!mprotect(memory, 2 * PAGE, PROT_NONE));
	mr = MADE(rvt_reg_mr(p.b.pd, memory, 2 * PAGE, ON_DEMAND));
	for (int round = 0; round < 3; round++) {
		if (round < 2)
			map_fresh(memory, 2 * PAGE);
		else
			REQUIRE(!madvise(memory, 2 * PAGE, MADV_DONTNEED));
		write_to(&p, memory, 2 * PAGE, mr->rkey, IBV_WC_SUCCESS);
		EXPECT(!memcmp(memory, p.a.buffer, 2 * PAGE));
	}
}

TEST(bounds_rights_and_the_iova_hold_as_in_any_region)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	struct ibv_mr *part = MADE(rvt_reg_mr_iova(p.b.pd, p.b.buffer, 100, 4096, ON_DEMAND));
	struct ibv_mr *local = MADE(
		rvt_reg_mr(p.b.pd, NULL, SIZE_MAX, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND));

	write_to(&p, (void *)4096, 101, part->rkey, IBV_WC_REM_ACCESS_ERR);
	pair_restart(&p);
	write_to(&p, p.b.buffer, 100, local->rkey, IBV_WC_REM_ACCESS_ERR);
	EXPECT(untouched(&p.b, 0, p.b.size));
	pair_restart(&p);
	write_to(&p, (void *)4096, 100, part->rkey, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, 100));
	EXPECT_NOT_MADE(rvt_reg_mr(p.b.pd, NULL, SIZE_MAX - 1, ON_DEMAND), EINVAL, "SIZE_MAX");
	EXPECT_NOT_MADE(rvt_reg_mr_iova(p.b.pd, NULL, SIZE_MAX, 4096, ON_DEMAND), EINVAL, "iova");
	EXPECT_NOT_MADE(rvt_reg_mr(p.b.pd, p.b.buffer, 8, ON_DEMAND | RVT_ACCESS_FLUSH_PERSISTENT),
			EINVAL, "on-demand");
	EXPECT_NOT_MADE(rvt_reg_mr(p.b.pd, NULL, SIZE_MAX, ACCESS_ALL), EFAULT, "mapped");
}

TEST(a_window_opens_a_part_of_an_implicit_region)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	struct ibv_mw *mw = MADE(rvt_alloc_mw(p.b.pd, IBV_MW_TYPE_1));
	struct ibv_mr *mr =
		MADE(rvt_reg_mr(p.b.pd, NULL, SIZE_MAX, ON_DEMAND | IBV_ACCESS_MW_BIND));
	struct ibv_mw_bind bind = {
		1, IBV_SEND_SIGNALED, {mr, (uintptr_t)p.b.buffer, 100, IBV_ACCESS_REMOTE_WRITE}};

	DONE(rvt_bind_mw(p.b.qp, mw, &bind));
	expect_completion(&p.b, IBV_WC_SUCCESS);
	write_to(&p, p.b.buffer, 100, mw->rkey, IBV_WC_SUCCESS);
	write_to(&p, p.b.buffer + 1, 100, mw->rkey, IBV_WC_REM_ACCESS_ERR);
	EXPECT(arrived(&p.a, &p.b, 100));
}

TEST(reregistration_turns_paging_on_and_off)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	uint8_t *memory = test_alloc(PAGE);
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, memory, PAGE, ACCESS_ALL));

	DONE(rvt_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ON_DEMAND));
	write_to(&p, map_fresh(memory, PAGE), 100, mr->rkey, IBV_WC_SUCCESS);
	EXPECT(!memcmp(memory, p.a.buffer, 100));
	DONE(rvt_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL));
	write_to(&p, memory, 100, mr->rkey, IBV_WC_SUCCESS);
	write_to(&p, map_fresh(memory, PAGE), 100, mr->rkey, IBV_WC_REM_ACCESS_ERR);
}

TEST(advice_faults_in_the_pages_that_it_names)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	uint8_t *memory = map_fresh(test_alloc(16 * PAGE), 16 * PAGE);
	struct ibv_mr *all = MADE(rvt_reg_mr(p.b.pd, NULL, SIZE_MAX, ON_DEMAND));
	struct ibv_mr *mr = MADE(rvt_reg_mr_iova(p.b.pd, memory, 16 * PAGE, 0, ON_DEMAND));
	struct ibv_sge sges[] = {{PAGE - 1, 2, mr->lkey},
				 {(uintptr_t)memory + 8 * PAGE, PAGE, all->lkey},
				 {12 * PAGE, 4 * PAGE, mr->lkey}};

	DONE(rvt_advise_mr(p.b.pd, NO_FAULT, WAIT, sges, 3));
	EXPECT_EQ(resident_pages(memory, 16), 0);
	DONE(rvt_advise_mr(p.b.pd, PREFETCH_WRITE, WAIT, sges, 2));
	EXPECT_EQ(resident_pages(memory, 16), 3);
	DONE(ibv_advise_mr(p.b.pd, PREFETCH, 0, sges + 2, 1));
	EXPECT_EQ(resident_pages(memory, 16), 7);
}

static int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, void *addr,
		  uint32_t lkey)
{
	return rvt_advise_mr(pd, advice, flags, &(struct ibv_sge){(uintptr_t)addr, 8, lkey}, 1);
}

TEST(bad_advice_is_refused)
{
	struct pair p = paging_pair(IBV_QPT_RC);
	struct ibv_pd *pd = p.b.pd, *other = MADE(rvt_alloc_pd(p.b.context));
	uint8_t *memory = test_alloc(PAGE);
	uint32_t key = MADE(rvt_reg_mr(pd, memory, PAGE, ON_DEMAND))->lkey;
	uint32_t read_only = MADE(rvt_reg_mr(pd, memory, PAGE, IBV_ACCESS_ON_DEMAND))->lkey;

	EXPECT_REFUSED(advise(pd, NO_FAULT + 1, 0, memory, key), EOPNOTSUPP, "advice");
	EXPECT_REFUSED(advise(pd, PREFETCH, 2, memory, key), EINVAL, "flags");
	EXPECT_REFUSED(advise(pd, PREFETCH, 0, memory, key ^ 1), ENOENT, "no region");
	EXPECT_REFUSED(advise(pd, PREFETCH, 0, memory, UINT32_MAX), ENOENT, "no region");
	EXPECT_REFUSED(advise(pd, PREFETCH, 0, p.b.buffer, p.b.mr->lkey), EINVAL, "ON_DEMAND");
	EXPECT_REFUSED(advise(other, PREFETCH, 0, memory, key), EPERM, "another pd");
	EXPECT_REFUSED(advise(pd, PREFETCH_WRITE, 0, memory, read_only), EPERM, "LOCAL_WRITE");
	EXPECT_REFUSED(advise(pd, PREFETCH, 0, memory + PAGE - 7, key), EFAULT, "outside");
	REQUIRE(!mprotect(memory, PAGE, PROT_READ));
	DONE(advise(pd, PREFETCH, WAIT, memory, key));
	EXPECT_REFUSED(advise(pd, PREFETCH_WRITE, WAIT, memory, key), EFAULT, "writable");
	DONE(advise(pd, PREFETCH_WRITE, 0, memory, key));
}
