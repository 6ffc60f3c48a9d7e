/* SPDX-License-Identifier: BSD-3-Clause */
/* RDMA FLUSH. */
#include "app/rvt-test/fixture/wire.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

CONFORMANCE("rdma_flush");

#define BOTH_TYPES (RVT_FLUSH_GLOBAL | RVT_FLUSH_PERSISTENT)

/* b's QP allows @p qp_rights, and its region a global flush. */
static struct pair pair_allowing(unsigned int qp_rights)
{
	struct pair p = pair_create();

	need_opcode(&p.a, RVT_WR_FLUSH);
	p.a = end_create(p.a.context, &(struct setup){.send_ops = RVT_QP_EX_WITH_FLUSH});
	ends_introduce(&p.a, &p.b);
	p.b.mr = MADE(
		rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, ACCESS_ALL | RVT_ACCESS_FLUSH_GLOBAL));
	p.b.attr.qp_access_flags |= qp_rights;
	return pair_started(p);
}

static int try_flush(struct pair *p, size_t offset, size_t length, uint8_t type, uint8_t level)
{
	struct ibv_send_wr *wr = request(&p->a, &p->b, RVT_WR_FLUSH, 0);

	rvt_prepare_flush(wr, p->b.mr->rkey, (uintptr_t)p->b.mr->addr + offset, length, type,
			  level);
	return try_post(&p->a, wr);
}

TEST(a_flush_completes_after_the_writes_before_it)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);
	struct ibv_send_wr *write = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 50000);

	write->send_flags = 0;
	post(&p.a, write);
	DONE(try_flush(&p, 0, 50000, RVT_FLUSH_GLOBAL, RVT_FLUSH_RANGE));
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, RVT_WC_FLUSH);
	EXPECT(arrived(&p.a, &p.b, 50000));
	expect_silence(&p.b);
	expect_working(&p.a, &p.b);
}

TEST(a_flush_of_a_whole_region_ignores_its_range)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);
	struct ibv_qp_ex *qp = rvt_qp_to_qp_ex(p.a.qp);

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	rvt_qp_of(p.a.qp)->newer.wr_flush(qp, p.b.mr->rkey, 1, SIZE_MAX, RVT_FLUSH_GLOBAL,
					  RVT_FLUSH_MR);
	DONE(ibv_wr_complete(qp));
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).opcode, RVT_WC_FLUSH);
}

TEST(more_flushes_than_max_rd_atomic_wait_their_turn)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);

	for (int i = 0; i < END_DEPTH; i++)
		DONE(try_flush(&p, i, i, RVT_FLUSH_GLOBAL, RVT_FLUSH_RANGE));
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, END_DEPTH);
}

TEST(a_flush_needs_its_range_and_each_right_in_the_region)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);

	DONE(try_flush(&p, 1, p.b.size, RVT_FLUSH_GLOBAL, RVT_FLUSH_RANGE));
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
	expect_event(&p.b, IBV_EVENT_QP_ACCESS_ERR, p.b.qp);
	pair_restart(&p);
	DONE(try_flush(&p, 0, 8, BOTH_TYPES, RVT_FLUSH_MR));
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
	pair_restart(&p);
	p.b.mr = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, ACCESS_ALL));
	DONE(try_flush(&p, 0, 8, RVT_FLUSH_GLOBAL, RVT_FLUSH_MR));
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
}

TEST(a_flush_needs_its_right_in_the_peers_qp)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH_PERSISTENT);

	DONE(try_flush(&p, 0, 8, RVT_FLUSH_GLOBAL, RVT_FLUSH_RANGE));
	expect_completion(&p.a, IBV_WC_REM_INV_REQ_ERR);
	expect_event(&p.b, IBV_EVENT_QP_REQ_ERR, p.b.qp);
}

TEST(a_flush_that_the_wire_cannot_express_is_refused)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);

	EXPECT_REFUSED(try_flush(&p, 0, 8, 0, RVT_FLUSH_RANGE), EINVAL, "type 0");
	EXPECT_REFUSED(try_flush(&p, 0, 8, 4, RVT_FLUSH_RANGE), EINVAL, "type 4");
	EXPECT_REFUSED(try_flush(&p, 0, 8, RVT_FLUSH_GLOBAL, 2), EINVAL, "level 2");
	EXPECT_REFUSED(try_flush(&p, 0, 1ul << 32, RVT_FLUSH_GLOBAL, RVT_FLUSH_RANGE), EINVAL,
		       "4 GiB");
}

TEST(a_flush_has_a_feth_and_a_lost_answer_to_it_is_repeated)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);
	struct frame flush, answer;

	if (!p.link)
		test_skip("only the link shows its packets");
	wire_record(p.link);
	link_drop_next(p.link, OP_RC_READ_ONLY);
	DONE(try_flush(&p, 16, 5000, RVT_FLUSH_GLOBAL, RVT_FLUSH_MR));
	post_write(&p.a, &p.b, 8);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 2);
	flush = wire_frame(OP_RC_FLUSH, 0);
	answer = wire_frame(OP_RC_READ_ONLY, 1);
	EXPECT_EQ(flush.feth, 0x11);
	EXPECT(flush.address == (uintptr_t)p.b.buffer + 16 && flush.rkey == p.b.mr->rkey);
	EXPECT(flush.dma_length == 5000 && !flush.length);
	EXPECT(answer.psn == flush.psn && answer.msn == 1 && !answer.length);
	EXPECT_EQ(wire_frame(OP_RC_WRITE_ONLY, 0).psn, psn_of(&p.a, 1));
}

static void remove_file(void *path)
{
	unlink(path);
}

static void unmap(void *memory)
{
	munmap(memory, END_BUFFER_SIZE);
}

static void *map(int fd, int flags)
{
	void *memory = mmap(NULL, END_BUFFER_SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);

	REQUIRE(memory != MAP_FAILED);
	test_defer(unmap, memory);
	return memory;
}

static void *map_file(const char *folder, int flags)
{
	char *path = text_of("%s/rvt-flush-XXXXXX", folder);
	int fd = mkstemp(path);
	void *memory;

	if (fd < 0)
		test_skip("cannot create a file in %s", folder);
	test_defer(remove_file, path);
	REQUIRE(!ftruncate(fd, END_BUFFER_SIZE));
	memory = map(fd, flags);
	close(fd);
	return memory;
}

/* Whether Linux counts any page of the mapping at @p start as not yet written to its file. */
static bool is_dirty(const void *start)
{
	FILE *maps = MADE(fopen("/proc/self/smaps", "re"));
	unsigned long dirty = 0;
	bool inside = false;
	char line[512], *rest;

	while (fgets(line, sizeof(line), maps)) {
		uintptr_t first = strtoull(line, &rest, 16);

		if (*rest == '-')
			inside = first == (uintptr_t)start;
		else if (inside && strstr(line, "_Dirty:"))
			dirty += strtoul(strchr(line, ':') + 1, NULL, 10);
	}
	fclose(maps);
	return dirty;
}

TEST(a_persistent_flush_writes_to_storage)
{
	struct pair p = pair_allowing(RVT_ACCESS_FLUSH);
	uint8_t *file = map_file("/var/tmp", MAP_SHARED);

	file[0] = 1;
	if (msync(file, END_BUFFER_SIZE, MS_SYNC) || is_dirty(file))
		test_skip("/var/tmp is not on storage");
	p.b.buffer = file;
	p.b.mr = MADE(rvt_reg_mr(p.b.pd, file, END_BUFFER_SIZE, ACCESS_ALL | RVT_ACCESS_FLUSH));
	REQUIRE(!msync(file, END_BUFFER_SIZE, MS_SYNC)); /* registering has touched some pages */
	for (int level = RVT_FLUSH_RANGE; level <= RVT_FLUSH_MR; level++) {
		post_write(&p.a, &p.b, 100000);
		DONE(try_flush(&p, 1, level == RVT_FLUSH_MR ? 0 : 99999, BOTH_TYPES, level));
		expect_run(p.a.send_cq, IBV_WC_SUCCESS, p.a.sends - 1, p.a.sends);
		EXPECT(!is_dirty(file));
	}
	/* Whatever is mapped there now is not what the peer wrote to. */
	REQUIRE(mmap(file, 1, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == file);
	DONE(try_flush(&p, 0, 0, RVT_FLUSH_PERSISTENT, RVT_FLUSH_MR));
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
}

TEST(only_memory_on_storage_is_registered_as_persistent)
{
	struct pair p = pair_create();
	void *others[] = {p.a.buffer, map(-1, MAP_SHARED | MAP_ANONYMOUS),
			  map_file("/dev/shm", MAP_SHARED), map_file("/var/tmp", MAP_PRIVATE)};

	for (size_t i = 0; i < RTE_DIM(others); i++)
		EXPECT_NOT_MADE(rvt_reg_mr(p.a.pd, others[i], 8, RVT_ACCESS_FLUSH_PERSISTENT),
				EINVAL, "file on storage");
}
