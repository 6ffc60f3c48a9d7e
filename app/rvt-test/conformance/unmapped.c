/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory that changes under a live region. */
#include "app/rvt-test/fixture/child.h"
#include "app/rvt-test/fixture/pair.h"
#include "util/copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

CONFORMANCE("unmapped");

#define SIZE (1 << 20)
#define PAGE ((size_t)getpagesize())
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define STRANGER 0xee /* what fills the memory that has taken a region's place */

/* SIZE bytes of some kind, and how they are taken away. */
struct victim {
	uint8_t *addr;
	bool replaced;
	int fd;
	void *block;
};

static uint8_t *map_at(void *addr, size_t length, int flags, int fd)
{
	uint8_t *result = mmap(addr, length, READ_WRITE, flags | (addr ? MAP_FIXED : 0), fd, 0);

	REQUIRE(result != MAP_FAILED);
	return result;
}

static void occupy(struct victim *victim)
{
	memset(victim->addr, STRANGER, SIZE);
	victim->replaced = true;
}

/* Not MAP_FIXED, so this shows that the old pages had gone. */
static void map_into_hole(struct victim *victim)
{
	REQUIRE(mmap(victim->addr, SIZE, READ_WRITE, PRIVATE, -1, 0) == victim->addr);
	occupy(victim);
}

static void make_private(struct victim *victim)
{
	victim->addr = test_alloc(SIZE);
}

static void make_file(struct victim *victim)
{
	victim->fd = memfd_create("victim", MFD_CLOEXEC);
	REQUIRE(victim->fd >= 0 && !ftruncate(victim->fd, SIZE));
	victim->addr = map_at(test_alloc(SIZE), SIZE, MAP_SHARED, victim->fd);
}

static void make_file_copy(struct victim *victim)
{
	make_file(victim);
	memset(map_at(victim->addr, SIZE, MAP_PRIVATE, victim->fd), 1, SIZE);
	close(victim->fd);
}

static void make_segment(struct victim *victim)
{
	int id = shmget(IPC_PRIVATE, SIZE, 0600);

	if (id < 0)
		test_skip("no System V shared memory: %s", strerror(errno));
	victim->addr = shmat(id, test_alloc(SIZE), SHM_REMAP);
	shmctl(id, IPC_RMID, NULL);
	REQUIRE(victim->addr != MAP_FAILED);
}

/* So large that malloc() maps it, whatever it has learnt from earlier blocks. */
static void make_block(struct victim *victim)
{
#ifdef RVT_SANITIZED
	test_skip("the sanitizer's free() keeps the memory");
#endif
	victim->block = malloc(64 << 20);
	REQUIRE(victim->block);
	victim->addr = RTE_PTR_ALIGN_CEIL(victim->block, PAGE);
}

static void unmap(struct victim *victim)
{
	REQUIRE(!munmap(victim->addr, SIZE));
}

static void unmap_and_map(struct victim *victim)
{
	unmap(victim);
	map_into_hole(victim);
}

static void map_over(struct victim *victim)
{
	map_at(victim->addr, SIZE, PRIVATE, -1);
	occupy(victim);
}

static void map_over_by_number(struct victim *victim)
{
	REQUIRE(syscall(SYS_mmap, victim->addr, SIZE, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0) !=
		-1);
	occupy(victim);
}

static void move(void *from, void *to)
{
	REQUIRE(mremap(from, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
}

static void move_over(struct victim *victim)
{
	uint8_t *other = test_alloc(SIZE);

	move(other, victim->addr);
	map_at(other, SIZE, PRIVATE, -1);
	occupy(victim);
}

static void move_away(struct victim *victim)
{
	move(victim->addr, test_alloc(SIZE));
	map_into_hole(victim);
}

static void attach_over(struct victim *victim)
{
	int id = shmget(IPC_PRIVATE, SIZE, 0600);

	if (id < 0)
		test_skip("no System V shared memory: %s", strerror(errno));
	EXPECT(shmat(id, victim->addr, SHM_REMAP) == victim->addr);
	shmctl(id, IPC_RMID, NULL);
	occupy(victim);
}

static void detach(struct victim *victim)
{
	REQUIRE(!shmdt(victim->addr));
	map_into_hole(victim);
}

static void free_block(struct victim *victim)
{
	free(victim->block);
	map_into_hole(victim);
}

static void discard(struct victim *victim)
{
	REQUIRE(!madvise(victim->addr, SIZE, MADV_DONTNEED));
	occupy(victim);
}

static void protect(struct victim *victim)
{
	REQUIRE(!mprotect(victim->addr, SIZE, PROT_NONE));
}

static void truncate_file(struct victim *victim)
{
	REQUIRE(!ftruncate(victim->fd, 0));
	close(victim->fd);
}

/* A real card has pinned the old pages, and may go on with them. */
static bool pins(void)
{
	return bench_spec_has("pci=") && !bench_spec_has("pci=model");
}

/* How a request reaches the victim, which is b's. */
static const struct use {
	enum ibv_wr_opcode opcode;
	bool by_owner;
	enum ibv_wc_status status;
} uses[] = {
	{IBV_WR_RDMA_WRITE, false, IBV_WC_REM_ACCESS_ERR},
	{IBV_WR_RDMA_READ, false, IBV_WC_REM_ACCESS_ERR},
	{IBV_WR_ATOMIC_FETCH_AND_ADD, false, IBV_WC_REM_ACCESS_ERR},
	{IBV_WR_SEND, false, IBV_WC_REM_OP_ERR},
	{IBV_WR_SEND, true, IBV_WC_LOC_PROT_ERR},
	{IBV_WR_RDMA_WRITE, true, IBV_WC_LOC_PROT_ERR},
	{IBV_WR_RDMA_READ, true, IBV_WC_LOC_PROT_ERR},
	{IBV_WR_ATOMIC_FETCH_AND_ADD, true, IBV_WC_LOC_PROT_ERR},
};
static const struct use *const peer_write = &uses[0], *const peer_read = &uses[1];

static enum ibv_wc_status try_use(struct pair *p, const struct use *use, struct ibv_sge target,
				  uint32_t rkey)
{
	struct end *from = use->by_owner ? &p->b : &p->a, *to = use->by_owner ? &p->a : &p->b;
	struct ibv_send_wr *wr = request(from, to, use->opcode, target.length);
	struct ibv_wc wc;

	if (use->by_owner) {
		post_receive(to);
		*wr->sg_list = target;
	} else if (use->opcode == IBV_WR_SEND) {
		DONE(try_post_receive(to, &target, 1));
	} else if (use->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = target.addr;
		wr->wr.atomic.rkey = rkey;
		wr->wr.atomic.compare_add = 1;
	} else {
		wr->wr.rdma.remote_addr = target.addr;
		wr->wr.rdma.rkey = rkey;
	}
	post(from, wr);
	WAIT_UNTIL(rvt_poll_cq(from->send_cq, 1, &wc));
	pair_restart(p);
	return wc.status;
}

static void expect_refusal(struct pair *p, const struct use *use, struct ibv_sge target,
			   uint32_t rkey)
{
	enum ibv_wc_status status = try_use(p, use, target, rkey);

	if (is_offload(p->b.context) && status == IBV_WC_REM_OP_ERR && !use->by_owner)
		return; /* how a card reports a DMA that failed */
	if (!pins() || status != IBV_WC_SUCCESS)
		EXPECT_EQ(status, use->status);
}

static bool is_all(const uint8_t *bytes, size_t length, uint8_t value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1);
}

static struct pair big_pair(bool loopback)
{
	struct pair p = pair_connect(IBV_QPT_RC, .size = 2 * SIZE, .loopback = loopback);

	memset(p.a.buffer, 0, p.a.size);
	return p;
}

static void expect_no_stranger(const struct pair *p, const struct victim *victim)
{
	EXPECT(!victim->replaced || is_all(victim->addr, SIZE, STRANGER));
	EXPECT(!memchr(p->a.buffer, STRANGER, p->a.size));
}

/* Each length is copied by other code. */
static void try_each_use(struct pair *p, const struct victim *victim, const struct ibv_mr *mr)
{
	static const uint32_t lengths[] = {8, 3, 24, 100, 3001, 65536, SIZE};

	for (const struct use *use = uses; use < uses + RTE_DIM(uses); use++) {
		bool atomic = use->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

		for (size_t i = 0;
		     i < (atomic ? 1 : RTE_DIM(lengths)) && offers(&p->a, use->opcode); i++) {
			test_context("use %td of %u bytes", use - uses, lengths[i]);
			expect_refusal(
				p, use,
				(struct ibv_sge){(uintptr_t)victim->addr, lengths[i], mr->lkey},
				mr->rkey);
		}
	}
	expect_no_stranger(p, victim);
}

static void change_under_region(void (*make)(struct victim *), void (*change)(struct victim *),
				bool loopback)
{
	struct pair p = big_pair(loopback);
	struct victim victim = {0};
	struct ibv_mr *mr;

	make(&victim);
	mr = MADE(rvt_reg_mr(p.b.pd, victim.addr, SIZE, ACCESS_ALL));
	change(&victim);
	try_each_use(&p, &victim, mr);
	DONE(rvt_dereg_mr(mr));
	if (change == unmap || change == free_block)
		return;
	expect_working(&p.a, &p.b);
	expect_working(&p.b, &p.a);
}

static struct ibv_mr *on_demand(struct pair *p, void *addr, size_t length)
{
	need_software_transport(&p->b, "has no page faults");
	return MADE(rvt_reg_mr(p->b.pd, addr, length, ACCESS_ALL | IBV_ACCESS_ON_DEMAND));
}

static void miss_on_demand(void (*make)(struct victim *), void (*change)(struct victim *))
{
	struct pair p = big_pair(false);
	struct ibv_mr *implicit = on_demand(&p, NULL, SIZE_MAX), *explicit;
	struct victim victim = {0};

	make(&victim);
	explicit = on_demand(&p, victim.addr, SIZE);
	change(&victim);
	try_each_use(&p, &victim, change == truncate_file ? implicit : explicit);
	expect_working(&p.a, &p.b);
}

TEST(on_demand_requests_fail_on_protected_pages)
{
	miss_on_demand(make_private, protect);
}

TEST(on_demand_requests_fail_past_the_end_of_a_file)
{
	miss_on_demand(make_file, truncate_file);
}

TEST(on_demand_requests_can_only_read_a_read_only_page)
{
	struct pair p = big_pair(false);
	struct ibv_sge target = {(uintptr_t)test_alloc(SIZE), 8};
	struct ibv_mr *mr = on_demand(&p, (void *)target.addr, SIZE);

	REQUIRE(!mprotect(mr->addr, SIZE, PROT_READ));
	target.lkey = mr->lkey;
	for (const struct use *use = uses; use < uses + RTE_DIM(uses); use++) {
		bool atomic = use->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
		bool reads = !atomic && use->by_owner != (use->opcode == IBV_WR_RDMA_READ);

		for (target.length = 8; target.length <= (atomic ? 8 : SIZE); target.length *= 16) {
			test_context("use %td of %u bytes", use - uses, target.length);
			EXPECT_EQ(try_use(&p, use, target, mr->rkey),
				  reads ? IBV_WC_SUCCESS : use->status);
		}
	}
}

/* Unmapped, at the end of the process's addresses, not canonical, tagged, and the kernel's. */
TEST(an_implicit_region_survives_any_address)
{
	struct pair p = big_pair(false);
	struct ibv_mr *mr = on_demand(&p, NULL, SIZE_MAX);
	const uint64_t addresses[] = {0,
				      4096,
				      (1ull << 47) - 8,
				      1ull << 48,
				      1ull << 56 | (uintptr_t)p.b.buffer,
				      0xffffffffff600000,
				      -4096ull};

	for (size_t i = 0; i < RTE_DIM(addresses); i++) {
		for (const struct use *use = uses; use < uses + RTE_DIM(uses); use++) {
			bool atomic = use->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
			struct ibv_sge target = {addresses[i], atomic ? 8 : 1000, mr->lkey};

			test_context("use %td at %#llx", use - uses, (long long)addresses[i]);
			expect_refusal(&p, use, target, mr->rkey);
		}
	}
	expect_working(&p.a, &p.b);
}

#define CHANGE(name, make, change) \
	TEST(name) \
	{ \
		change_under_region(make, change, false); \
	}

CHANGE(unmapped_pages_are_refused, make_private, unmap)
CHANGE(a_later_mapping_is_left_alone, make_private, unmap_and_map)
CHANGE(a_mapping_made_over_a_region_is_left_alone, make_private, map_over)
CHANGE(so_is_one_made_with_syscall, make_private, map_over_by_number)
CHANGE(so_is_one_moved_over_it, make_private, move_over)
CHANGE(so_is_a_segment_attached_over_it, make_private, attach_over)
CHANGE(pages_that_moved_away_are_refused, make_private, move_away)
CHANGE(a_detached_segment_is_refused, make_segment, detach)
CHANGE(a_freed_block_is_refused, make_block, free_block)
CHANGE(discarded_pages_are_refused, make_private, discard)
CHANGE(so_are_discarded_copies_of_a_file, make_file_copy, discard)
CHANGE(protected_pages_are_refused, make_private, protect)
CHANGE(a_truncated_file_is_refused, make_file, truncate_file)

TEST(protected_pages_are_refused_in_loopback)
{
	change_under_region(make_private, protect, true);
}

/* A model marks a page as lost at its first fault, so each use needs a region of its own. */
TEST(each_use_survives_being_the_first_to_fault)
{
	static const uint32_t lengths[] = {8, 65536, SIZE};
	struct pair p = big_pair(false);

	for (size_t i = 0; i < RTE_DIM(uses) * RTE_DIM(lengths); i++) {
		const struct use *use = &uses[i % RTE_DIM(uses)];
		uint32_t length = lengths[i / RTE_DIM(uses)];
		uint8_t *addr = test_alloc(SIZE);
		struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, addr, SIZE, ACCESS_ALL));

		test_context("use %td of %u bytes", use - uses, length);
		REQUIRE(!mprotect(addr + (length - 1) / PAGE * PAGE, PAGE, PROT_NONE));
		if (offers(&p.a, use->opcode) &&
		    (length == 8 || use->opcode != IBV_WR_ATOMIC_FETCH_AND_ADD))
			expect_refusal(&p, use, (struct ibv_sge){(uintptr_t)addr, length, mr->lkey},
				       mr->rkey);
	}
}

/* The NAK must arrive even if a card faults on the data that is queued ahead of it. */
TEST(a_read_is_refused_wherever_its_protected_pages_begin)
{
	struct pair p = big_pair(false);

	for (size_t length = PAGE; length < SIZE; length *= 2) {
		uint8_t *addr = test_alloc(SIZE);
		struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, addr, SIZE, ACCESS_ALL));

		test_context("the last %zu bytes", length);
		REQUIRE(!mprotect(addr + SIZE - length, length, PROT_NONE));
		expect_refusal(&p, peer_read, (struct ibv_sge){(uintptr_t)addr, SIZE, mr->lkey},
			       mr->rkey);
	}
}

static struct ibv_sge page_of(const struct ibv_mr *mr, size_t page, uint32_t length)
{
	return (struct ibv_sge){(uintptr_t)mr->addr + page * PAGE, length, mr->lkey};
}

static void expect_usable(struct pair *p, struct ibv_sge target, uint32_t rkey)
{
	for (const struct use *use = uses; use < uses + RTE_DIM(uses); use++)
		if (use->opcode != IBV_WR_ATOMIC_FETCH_AND_ADD)
			EXPECT_EQ(try_use(p, use, target, rkey), IBV_WC_SUCCESS);
}

TEST(the_rest_of_a_region_and_its_neighbours_stay_usable)
{
	struct pair p = big_pair(false);
	uint8_t *pages = test_alloc(5 * PAGE);
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, pages, 5 * PAGE, ACCESS_ALL));
	struct ibv_mr *before = MADE(rvt_reg_mr(p.b.pd, pages, 2 * PAGE, ACCESS_ALL)), *again;

	map_at(pages + 2 * PAGE, PAGE, PRIVATE, -1);
	again = MADE(rvt_reg_mr(p.b.pd, pages + 2 * PAGE, PAGE, ACCESS_ALL));
	expect_usable(&p, page_of(mr, 0, 2 * PAGE), mr->rkey);
	expect_usable(&p, page_of(mr, 3, 2 * PAGE), mr->rkey);
	expect_usable(&p, page_of(before, 0, 2 * PAGE), before->rkey);
	expect_usable(&p, page_of(again, 0, PAGE), again->rkey);
	expect_refusal(&p, peer_write, page_of(mr, 1, PAGE + 1), mr->rkey);
}

TEST(calls_that_keep_the_pages_keep_the_region)
{
	struct pair p = big_pair(false);
	uint8_t *shared = map_at(test_alloc(PAGE), PAGE, MAP_SHARED | MAP_ANONYMOUS, -1);
	uint8_t *pages = test_alloc(2 * PAGE);
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, pages, PAGE, ACCESS_ALL));

	REQUIRE(!munmap(pages + PAGE, PAGE));
	REQUIRE(mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE) == pages);
	EXPECT(!madvise(pages, PAGE, MADV_DONTFORK) && !madvise(pages, PAGE, MADV_DOFORK));
	EXPECT(!mprotect(pages, PAGE, PROT_NONE) && !mprotect(pages, PAGE, READ_WRITE));
	EXPECT(munmap(pages + 1, PAGE) && errno == EINVAL);
	expect_usable(&p, page_of(mr, 0, PAGE), mr->rkey);

	if (!madvise(shared, PAGE, MADV_FREE))
		test_skip("this kernel does not tell shared memory from private");
	mr = MADE(rvt_reg_mr(p.b.pd, shared, PAGE, ACCESS_ALL));
	REQUIRE(!madvise(shared, PAGE, MADV_DONTNEED));
	expect_usable(&p, page_of(mr, 0, PAGE), mr->rkey);
}

TEST(a_heap_that_shrank_and_grew_again_is_left_alone)
{
	struct pair p = big_pair(false);
	uint8_t *start = sbrk(SIZE + PAGE), *end = start + SIZE + PAGE;
	struct victim victim = {.addr = RTE_PTR_ALIGN_CEIL(start, PAGE)};
	struct ibv_mr *mr;

	REQUIRE(start != MAP_FAILED);
	mr = MADE(rvt_reg_mr(p.b.pd, victim.addr, SIZE, ACCESS_ALL));
	if (sbrk(0) != end)
		test_skip("malloc() has moved the break");
	REQUIRE(sbrk(start - end) == end && sbrk(end - start) == start);
	occupy(&victim);
	try_each_use(&p, &victim, mr);
}

static void change_under_a_waiting_send(void (*change)(struct victim *))
{
	struct pair p = big_pair(false);
	struct victim victim = {.addr = test_alloc(SIZE)};
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, victim.addr, SIZE, 0));
	struct ibv_send_wr *wr = request(&p.b, &p.a, IBV_WR_SEND, SIZE);
	struct ibv_wc wc;

	*wr->sg_list = page_of(mr, 0, SIZE);
	post(&p.b, wr);
	bench_settle();
	change(&victim);
	post_receive(&p.a);
	WAIT_UNTIL(rvt_poll_cq(p.b.send_cq, 1, &wc));
	/* A packet that had left already has the old bytes. */
	EXPECT(wc.status == IBV_WC_LOC_PROT_ERR || wc.status == IBV_WC_SUCCESS);
	expect_no_stranger(&p, &victim);
}

TEST(a_send_that_waits_for_a_receive_survives_an_unmap)
{
	change_under_a_waiting_send(unmap);
}

TEST(a_send_that_waits_for_a_receive_does_not_read_a_later_mapping)
{
	change_under_a_waiting_send(unmap_and_map);
}

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	return fd >= 0 && write(fd, text, strlen(text)) > 0 && !close(fd);
}

/* Tells the descriptor of a file on a tmpfs of four pages, or -1. */
static void offer_small_tmpfs(struct process *parent, void *unused __rte_unused)
{
	const char *user = text_of("0 %u 1", geteuid()), *group = text_of("0 %u 1", getegid());
	bool alone = !unshare(CLONE_NEWNS) || (!unshare(CLONE_NEWUSER | CLONE_NEWNS) &&
					       write_file("/proc/self/uid_map", user) &&
					       write_file("/proc/self/setgroups", "deny") &&
					       write_file("/proc/self/gid_map", group));
	bool mounted = alone && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
		       !mount("small", "/tmp", "tmpfs", 0, "nr_blocks=4");

	process_tell(parent, mounted ? open("/tmp/sparse", O_RDWR | O_CREAT, 0600) : -1);
	pause();
}

TEST(a_write_to_a_sparse_file_on_a_full_tmpfs_is_refused)
{
	struct process *child = process_start(offer_small_tmpfs, NULL);
	int fd = (int)process_hear(child);
	struct ibv_mr *mr;
	struct pair p;
	void *addr;

	if (fd < 0)
		test_skip("cannot mount a tmpfs in a namespace");
	fd = open(text_of("/proc/%d/fd/%d", child->pid, fd), O_RDWR);
	REQUIRE(fd >= 0 && !ftruncate(fd, SIZE));
	addr = map_at(test_alloc(SIZE), SIZE, MAP_SHARED, fd);
	close(fd);
	p = big_pair(false);
	mr = rvt_reg_mr(p.b.pd, addr, SIZE, ACCESS_ALL);
	if (pins()) {
		EXPECT(!mr);
		return;
	}
	REQUIRE(mr);
	expect_refusal(&p, peer_write, page_of(mr, 0, SIZE), mr->rkey);
}

static void send_from_protected_pages(enum ibv_qp_type type)
{
	struct pair p = pair_connect(type);

	expect_working(&p.a, &p.b);
	REQUIRE(!mprotect(p.a.buffer, PAGE, PROT_NONE));
	post_receive(&p.b);
	post_send(&p.a, &p.b, 200);
	if (pins())
		bench_settle();
	else if (bench_spec_has("hfi,") && !bench_spec_has("pio_limit=8192"))
		expect_completion(&p.a, IBV_WC_GENERAL_ERR); /* no model pins, so SDMA halts */
	else
		expect_completion(&p.a, IBV_WC_LOC_PROT_ERR);
}

TEST(uc_fails_a_send_from_protected_pages)
{
	send_from_protected_pages(IBV_QPT_UC);
}

TEST(ud_fails_a_send_from_protected_pages)
{
	send_from_protected_pages(IBV_QPT_UD);
}

TEST(a_list_stops_at_the_request_that_faults)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_send_wr *wr[6];

	if (pins())
		test_skip("the card has pinned the pages");
	expect_working(&p.a, &p.b);
	REQUIRE(!mprotect(p.a.buffer + PAGE, PAGE, PROT_NONE));
	post_receives(&p.b, RTE_DIM(wr));
	for (size_t i = 0; i < RTE_DIM(wr); i++) {
		wr[i] = request(&p.a, &p.b, IBV_WR_SEND, 8);
		if (i)
			wr[i - 1]->next = wr[i];
	}
	wr[3]->sg_list->addr += PAGE;
	post(&p.a, wr[0]);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, wr[0]->wr_id, wr[2]->wr_id);
	expect_run(p.a.send_cq, IBV_WC_LOC_PROT_ERR, wr[3]->wr_id, wr[3]->wr_id);
	expect_run(p.b.recv_cq, IBV_WC_SUCCESS, 2, 4);
	expect_silence(&p.b);
}

TEST(a_window_loses_the_pages_that_its_region_loses)
{
	struct pair p = big_pair(false);
	struct victim victim = {.addr = test_alloc(SIZE + PAGE)};
	struct ibv_mr *mr;
	struct ibv_mw *mw;

	need_opcode(&p.b, IBV_WR_BIND_MW);
	mr = MADE(rvt_reg_mr(p.b.pd, victim.addr, SIZE + PAGE, ACCESS_ALL | IBV_ACCESS_MW_BIND));
	mw = MADE(rvt_alloc_mw(p.b.pd, IBV_MW_TYPE_1));
	DONE(rvt_bind_mw(p.b.qp, mw,
			 &(struct ibv_mw_bind){1,
					       IBV_SEND_SIGNALED,
					       {mr, (uintptr_t)mr->addr, mr->length, ACCESS_ALL}}));
	expect_completion(&p.b, IBV_WC_SUCCESS);
	map_over(&victim);
	for (int i = 0; i < 3; i++)
		expect_refusal(&p, &uses[i], page_of(mr, 0, 8), mw->rkey);
	expect_usable(&p, page_of(mr, SIZE / PAGE, 8), mw->rkey);
	expect_no_stranger(&p, &victim);
}

TEST(a_fast_region_loses_only_the_page_that_goes)
{
	struct pair p = big_pair(false);
	struct victim victim = {.addr = test_alloc(SIZE)};
	void *pages[] = {test_alloc(RVT_FAST_REG_PAGE), victim.addr};
	struct ibv_send_wr *wr;
	struct ibv_mr *mr;
	uint32_t key;

	need_opcode(&p.b, RVT_WR_REG_MR);
	mr = MADE(rvt_alloc_mr(p.b.pd, 2));
	DONE(rvt_map_mr(mr, pages, 2, 0, 2 * RVT_FAST_REG_PAGE));
	wr = request(&p.b, &p.b, RVT_WR_REG_MR, 0);
	wr->bind_mw.bind_info = (struct ibv_mw_bind_info){mr, .mw_access_flags = ACCESS_ALL};
	wr->bind_mw.rkey = key = ibv_inc_rkey(mr->rkey);
	post(&p.b, wr);
	expect_completion(&p.b, IBV_WC_SUCCESS);
	map_over(&victim);
	for (size_t i = 0; i < RTE_DIM(uses); i++)
		expect_refusal(&p, &uses[i], (struct ibv_sge){RVT_FAST_REG_PAGE, 8, key}, key);
	expect_usable(&p, (struct ibv_sge){0, RVT_FAST_REG_PAGE, key}, key);
	expect_no_stranger(&p, &victim);
	DONE(rvt_dereg_mr(mr));
}

TEST(only_a_new_translation_gives_a_region_the_new_pages)
{
	struct pair p = big_pair(false);
	struct victim victim = {.addr = test_alloc(SIZE)};
	struct ibv_mr *mr = MADE(rvt_reg_mr(p.b.pd, victim.addr, SIZE, ACCESS_ALL));

	map_over(&victim);
	EXPECT_REFUSED(rvt_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL),
		       EFAULT, "unmapped");
	expect_refusal(&p, peer_write, page_of(mr, 0, 8), mr->rkey);
	DONE(rvt_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, victim.addr, SIZE, 0));
	expect_usable(&p, page_of(mr, 0, 8), mr->rkey);
	map_over(&victim);
	expect_refusal(&p, peer_write, page_of(mr, 0, 8), mr->rkey);
}
