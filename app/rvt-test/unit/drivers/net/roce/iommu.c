/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sending without a copy, between two cabled NICs behind an IOMMU. vfio.sh runs this in a guest,
 * and names them in RVT_TEST_NICS as FIRST+SECOND.
 *
 * QEMU's NICs silently drop a frame if one descriptor's bytes are not contiguous in the guest's
 * physical memory, though an IOMMU makes them so for a real NIC. So the payload is in a hugepage.
 */
#include "nics.h"

#include <sys/mman.h>
#include <unistd.h>

SUITE("drivers/roce/iommu", SUITE_ON_REQUEST);

#define MTU 4096

static struct pair pair_on_real_nics(void)
{
	const char *nics = getenv("RVT_TEST_NICS"), *second = nics ? strchr(nics, '+') : NULL;
	struct pair p;

	if (!second)
		test_skip("it needs two cabled NICs in RVT_TEST_NICS");
	bench_use_driver("roce");
	p = pair_create(.keys = text_of("port=%.*s,mtu=4096,zerocopy=eager", (int)(second - nics),
					nics),
			.b_keys = text_of("port=%s,mtu=4096", second + 1), .allocated = true);
	REQUIRE_THAT(madvise(p.a.buffer, getpagesize(), MADV_RANDOM),
		     "the buffer is not in a hugepage: reserve more");
	p.a.attr.path_mtu = p.b.attr.path_mtu = IBV_MTU_4096;
	p.a.attr.timeout = 20;
	pair_start(&p);
	expect_working(&p.a, &p.b);
	restore(&p.b);
	return p;
}

/* VFIO counts what it has pinned as locked. */
static long locked_kibibytes(void)
{
	FILE *file = MADE(fopen("/proc/self/status", "re"));
	char line[256];
	long count = -1;

	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "VmLck:", strlen("VmLck:")))
			count = strtol(line + strlen("VmLck:"), NULL, 10);
	fclose(file);
	return count;
}

/* A wrong mapping would show as a bad ICRC or a lost frame, and so as a retransmission. */
static void expect_no_repair(const struct pair *p, uint64_t gathered)
{
	EXPECT_EQ(counted(p->a.context, "tx_gathered"), gathered);
	EXPECT_EQ(counted(p->a.context, "retransmits"), 0);
	EXPECT_EQ(counted(p->b.context, "drop_icrc"), 0);
}

static void write_from_an_overlapping_region(struct pair *p)
{
	const size_t offset = MTU + 3, length = 16 * MTU;
	struct ibv_mr *mr = MADE(rvt_reg_mr(p->a.pd, p->a.buffer + offset, length, ACCESS_ALL));
	struct ibv_send_wr *wr = request(&p->a, &p->b, IBV_WR_RDMA_WRITE, length);

	*wr->sg_list = (struct ibv_sge){(uintptr_t)mr->addr, length, mr->lkey};
	post(&p->a, wr);
	expect_completion(&p->a, IBV_WC_SUCCESS);
	EXPECT(!memcmp(p->b.buffer, p->a.original + offset, length));
	expect_no_repair(p, 16);
	DONE(rvt_dereg_mr(mr));
	restore(&p->b);
}

static void deregister_while_the_port_holds_payload(struct pair *p)
{
	long locked = locked_kibibytes();

	roce_of(p->a.context)->engine[0].release.debt = 0;
	post_write(&p->a, &p->b, 16 * MTU);
	REQUIRE_EQ(held_frames(&p->a), 16);
	DONE(rvt_dereg_mr(p->a.mr));
	EXPECT_EQ(held_frames(&p->a), 0);
	EXPECT_EQ(locked - locked_kibibytes(), p->a.size / 1024);
	memset(p->a.buffer, 0, p->a.size);
	expect_completion(&p->a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p->a, &p->b, 16 * MTU));
	expect_no_repair(p, 32);
	EXPECT(!strstr(test_log(), "never released") && !strstr(test_log(), "will be reset"));
}

/* In one test, because opening a NIC takes seconds. */
TEST(the_nic_reads_the_right_pages_and_deregistration_waits_for_it_and_unpins_them)
{
	struct pair p = pair_on_real_nics();

	write_from_an_overlapping_region(&p);
	deregister_while_the_port_holds_payload(&p);
}
