/* SPDX-License-Identifier: BSD-3-Clause */
/* Direct access between two devices of one process. revocation.c has the tests with two. */
#include "app/rvt-test/fixture/trap.h"
#include "drivers/net/shm/views.h"
#include "process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE("drivers/shm/direct", SUITE_NO_EAL);

#define DIRECT "direct_requests"
#define READ_ONLY IBV_ACCESS_REMOTE_READ

static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
					     IBV_WR_ATOMIC_FETCH_AND_ADD,
					     IBV_WR_ATOMIC_CMP_AND_SWP};

static struct pair create(const char *a_keys, const char *b_keys)
{
	need_direct_access();
	return pair_create(.keys = a_keys, .b_keys = b_keys, .allocated = true);
}

/* As a program would come to it: by making requests. */
static void go_direct(struct pair *p, enum ibv_wr_opcode opcode)
{
	uint64_t before = counted(p->a.context, DIRECT);

	WAIT_UNTIL((post(&p->a, request(&p->a, &p->b, opcode, 8)),
		    expect_completion(&p->a, IBV_WC_SUCCESS),
		    counted(p->a.context, DIRECT) > before));
	restore(&p->a);
	restore(&p->b);
}

static struct pair direct_pair(void)
{
	struct pair p = pair_started(create(ALONE, NULL));

	go_direct(&p, IBV_WR_RDMA_READ);
	return p;
}

static void expect_refusal(struct pair *p, struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	uint64_t before = counted(p->a.context, DIRECT);

	post(&p->a, wr);
	expect_completion(&p->a, status);
	EXPECT_EQ(counted(p->a.context, DIRECT), before);
	EXPECT(untouched(&p->a, 0, p->a.size) && untouched(&p->b, 0, p->b.size));
}

/* Each round leaves time for a request for the mapping to be answered. */
static void expect_only_packets(struct pair *p, uint64_t address, uint32_t rkey)
{
	for (int round = 0; round < 4; round++) {
		post(&p->a, request_at(&p->a, &p->b, IBV_WR_RDMA_WRITE, 8, address, rkey));
		expect_completion(&p->a, IBV_WC_SUCCESS);
		bench_settle();
	}
	EXPECT_EQ(counted(p->a.context, DIRECT), 0);
	EXPECT(!channel_of(&p->a)->views || LIST_EMPTY(&channel_of(&p->a)->views->mappings));
}

static const struct shm_view *view_of(const struct end *end, uint32_t rkey)
{
	const struct shm_views *views = MADE(channel_of(end)->views);
	uint32_t slot = shm_find_view(views, end->qp->qp_num, rkey);

	REQUIRE(slot != SHM_GRANT_SLOTS);
	return &views->view[slot];
}

TEST(every_length_and_alignment_moves_just_its_bytes)
{
	static const uint32_t lengths[] = {1,	2,   7,	  8,   9,    15,    16,	   17,	  24,	33,
					   127, 128, 129, 136, 4096, 32768, 32769, 32777, 70001};
	struct pair p = direct_pair();
	uint64_t packets = counted(p.a.context, "tx_packets");

	for (size_t i = 0; i < RTE_DIM(lengths) * 8; i++) {
		uint32_t length = lengths[i / 8], at = (uint32_t[]){0, 1, 24, 61}[i % 4];
		bool read = i % 8 >= 4;
		struct end *from = read ? &p.b : &p.a, *to = read ? &p.a : &p.b;
		struct ibv_send_wr *wr =
			request_at(&p.a, &p.b, read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, length,
				   (uintptr_t)p.b.buffer + (read ? 3 : at), p.b.mr->rkey);

		test_context("%s of %u bytes to offset %u", read ? "read" : "write", length, at);
		*wr->sg_list = sge_at(&p.a, read ? at : 3, length);
		post(&p.a, wr);
		EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).byte_len, length);
		EXPECT(!memcmp(to->buffer + at, from->original + 3, length));
		EXPECT(untouched(to, 0, at) && untouched(to, at + length, 4096));
		restore(to);
	}
	EXPECT_EQ(counted(p.a.context, "tx_packets"), packets);
}

TEST(atomics_return_the_old_value)
{
	struct pair p = direct_pair();
	uint64_t before = counted(p.a.context, DIRECT);

	post_fetch_add(&p.a, &p.b, 5);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(fetched(&p.a), 0);
	for (uint64_t compare = 4; compare <= 5; compare++) {
		struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_ATOMIC_CMP_AND_SWP, 8);

		wr->wr.atomic.compare_add = compare;
		wr->wr.atomic.swap = 9;
		post(&p.a, wr);
		expect_completion(&p.a, IBV_WC_SUCCESS);
		EXPECT_EQ(fetched(&p.a), 5);
		EXPECT_EQ(counter_of(&p.b), compare == 5 ? 9 : 5);
	}
	EXPECT_EQ(counted(p.a.context, DIRECT), before + 3);
}

TEST(a_post_makes_no_system_call)
{
	struct pair p = direct_pair();
	struct ibv_send_wr *wr[RTE_DIM(opcodes)], *bad;
	int errors = 0;

	for (size_t i = 0; i < RTE_DIM(opcodes); i++)
		wr[i] = request(&p.a, &p.b, opcodes[i], 8);
	/* As just after a poll, however long this thread is now kept from its CPU. */
	shm_of(p.a.context)->endpoint.next_tick = UINT64_MAX;
	begin_trapping_system_calls();
	for (size_t i = 0; i < RTE_DIM(opcodes); i++)
		errors += rvt_post_send(p.a.qp, wr[i], &bad);
	expect_no_system_call();
	EXPECT_EQ(errors, 0);
	EXPECT_EQ(counted(p.a.context, DIRECT), 1 + RTE_DIM(opcodes));
}

TEST(a_write_does_not_pass_a_send_that_waits_for_a_receive)
{
	struct pair p = direct_pair();
	uint64_t first = p.a.sends + 1;

	post_send(&p.a, &p.b, 8);
	post_write(&p.a, &p.b, 4096);
	post_fetch_add(&p.a, &p.b, 1);
	WAIT_UNTIL(counted(p.a.context, "rx_rnr_naks"));
	EXPECT(untouched(&p.b, 0, p.b.size));
	post_receive_at(&p.b, 8192, 8);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, first, first + 2);
	EXPECT(!memcmp(p.b.buffer, p.a.original, 4096));
	EXPECT_EQ(counter_of(&p.b), 1);
}

TEST(sends_and_their_credits_go_on_between_direct_writes)
{
	struct pair p = direct_pair();
	uint64_t before = counted(p.a.context, DIRECT);

	for (int round = 0; round < 3 * END_DEPTH; round++) {
		p.a.buffer[4095] = round;
		post_receive_at(&p.b, 8192, 8);
		post_write(&p.a, &p.b, 4096);
		post_send(&p.a, &p.b, 8);
		expect_receive(&p.b, IBV_WC_SUCCESS);
		EXPECT_EQ(p.b.buffer[4095], round);
		expect_run(p.a.send_cq, IBV_WC_SUCCESS, p.a.sends - 1, p.a.sends);
	}
	EXPECT_EQ(counted(p.a.context, DIRECT), before + 3 * (uint64_t)END_DEPTH);
	EXPECT_EQ(counted(p.a.context, "rx_rnr_naks"), 0);
}

/* The target does not run during the posts, so the send stays in flight. */
TEST(a_stream_behind_a_send_leaves_the_packet_path)
{
	struct pair p = direct_pair();
	uint64_t packets = counted(p.a.context, "tx_packets"), first = p.a.sends + 1;

	post_receive_at(&p.b, 8192, 8);
	post_send(&p.a, &p.b, 8);
	for (int i = 0; i < 40; i++)
		post_write(&p.a, &p.b, 8);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, first, first + 40);
	EXPECT_EQ(counted(p.a.context, "tx_packets") - packets, 1 + 16);
}

TEST(bounds_hold)
{
	static const int64_t offsets[] = {-1, -4096, END_BUFFER_SIZE - 7, END_BUFFER_SIZE,
					  INT64_MIN};
	struct pair p = direct_pair();

	for (size_t i = 0; i < 2 * RTE_DIM(offsets); i++) {
		test_context("offset %" PRId64, offsets[i / 2]);
		expect_refusal(&p,
			       request_at(&p.a, &p.b, opcodes[i % 2], 8,
					  (uintptr_t)p.b.buffer + offsets[i / 2], p.b.mr->rkey),
			       IBV_WC_REM_ACCESS_ERR);
		pair_restart(&p);
		go_direct(&p, IBV_WR_RDMA_READ);
	}
}

TEST(a_misaligned_atomic_is_refused)
{
	struct pair p = direct_pair();
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

	wr->wr.atomic.remote_addr -= 4;
	expect_refusal(&p, wr, IBV_WC_REM_INV_REQ_ERR);
}

TEST(a_wrong_key_or_one_of_another_domain_is_refused_and_not_mapped)
{
	struct pair p = direct_pair();
	struct ibv_pd *other = MADE(rvt_alloc_pd(p.b.context));
	const uint32_t keys[] = {p.b.mr->rkey ^ 1, p.b.mr->rkey ^ RVT_KEY_MAPPABLE, UINT32_MAX,
				 MADE(rvt_reg_mr(other, p.b.buffer, p.b.size, ACCESS_ALL))->rkey};

	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		test_context("key %#x", keys[i]);
		EXPECT(!has_mapped(&p.a, (uintptr_t)p.b.buffer, keys[i], IBV_WR_RDMA_WRITE));
		WAIT_UNTIL(!channel_of(&p.a)->views->unanswered);
		EXPECT(!view_of(&p.a, keys[i])->mapping);
		expect_refusal(&p,
			       request_at(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8, (uintptr_t)p.b.buffer,
					  keys[i]),
			       IBV_WC_REM_ACCESS_ERR);
		pair_restart(&p);
	}
}

TEST(a_qp_that_the_target_is_not_connected_to_gets_no_mapping)
{
	struct pair p = direct_pair();
	struct end stranger = end_sibling(&p.a);

	end_move(&stranger, IBV_QPS_RTS);
	EXPECT(!has_mapped(&stranger, (uintptr_t)p.b.buffer, p.b.mr->rkey, IBV_WR_RDMA_WRITE));
	WAIT_UNTIL(!channel_of(&p.a)->views->unanswered);
	EXPECT(!view_of(&stranger, p.b.mr->rkey)->mapping);
}

TEST(a_read_only_region_cannot_be_mapped_for_writing)
{
	struct pair p = pair_started(create(ALONE, NULL));
	const struct shm_mapping *mapping;

	p.b.mr = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, READ_ONLY));
	for (size_t i = 0; i < RTE_DIM(opcodes); i++) {
		if (opcodes[i] == IBV_WR_RDMA_READ)
			continue;
		go_direct(&p, IBV_WR_RDMA_READ);
		mapping = view_of(&p.a, p.b.mr->rkey)->mapping;
		EXPECT(mprotect(mapping->base, mapping->size, PROT_WRITE) && errno == EACCES);
		expect_refusal(&p, request(&p.a, &p.b, opcodes[i], 8), IBV_WC_REM_ACCESS_ERR);
		pair_restart(&p);
	}
}

TEST(a_right_that_the_qp_loses_is_lost_at_once)
{
	struct pair p = direct_pair();

	DONE(rvt_modify_qp(p.b.qp, &(struct ibv_qp_attr){.qp_access_flags = READ_ONLY},
			   IBV_QP_ACCESS_FLAGS));
	EXPECT(!has_mapped(&p.a, (uintptr_t)p.b.buffer, p.b.mr->rkey, IBV_WR_RDMA_WRITE));
	go_direct(&p, IBV_WR_RDMA_READ);
	expect_refusal(&p, request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8), IBV_WC_REM_INV_REQ_ERR);
}

TEST(deregistration_ends_one_key_and_leaves_another_of_the_same_memory)
{
	struct pair p = direct_pair(), other = pair_started(pair_sibling(&p));
	struct ibv_send_wr *wr = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8);
	uint64_t before;

	other.b.mr = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, ACCESS_ALL));
	go_direct(&other, IBV_WR_RDMA_READ);
	DONE(rvt_dereg_mr(p.b.mr));
	expect_refusal(&p, wr, IBV_WC_REM_ACCESS_ERR);
	before = counted(p.a.context, DIRECT);
	expect_transfer(&other.a, &other.b, IBV_WR_RDMA_WRITE, 5000);
	EXPECT_EQ(counted(p.a.context, DIRECT), before + 1);
}

TEST(reregistration_takes_effect_at_once)
{
	struct pair p = direct_pair();

	DONE(rvt_rereg_mr(p.b.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, READ_ONLY));
	expect_refusal(&p, request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8), IBV_WC_REM_ACCESS_ERR);
}

TEST(a_target_qp_that_fails_by_itself_takes_no_more)
{
	struct pair p = create(ALONE, NULL);
	struct ibv_send_wr *bad;

	p.a.attr.timeout = 8;
	pair_start(&p);
	go_direct(&p, IBV_WR_RDMA_READ);
	bad = request(&p.b, &p.a, IBV_WR_SEND, 8);
	bad->sg_list->lkey ^= 1;
	post(&p.b, bad);
	expect_completion(&p.b, IBV_WC_LOC_PROT_ERR);
	expect_refusal(&p, request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8), IBV_WC_RETRY_EXC_ERR);
}

TEST(a_region_that_is_unmapped_gives_an_access_error)
{
	struct pair p = direct_pair();

	REQUIRE(mmap(p.b.buffer, RVT_HUGEPAGE_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == p.b.buffer);
	restore(&p.b);
	expect_refusal(&p, request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 8), IBV_WC_REM_ACCESS_ERR);
}

TEST(local_memory_that_faults_fails_the_request_and_not_the_program)
{
	struct pair p = direct_pair();

	for (size_t i = 0; i < RTE_DIM(opcodes); i++) {
		REQUIRE(!mprotect(p.a.buffer, RVT_HUGEPAGE_SIZE, PROT_NONE));
		post(&p.a, request(&p.a, &p.b, opcodes[i], i < 2 ? 5000 : 8));
		expect_completion(&p.a, IBV_WC_LOC_PROT_ERR);
		REQUIRE(!mprotect(p.a.buffer, RVT_HUGEPAGE_SIZE, PROT_READ | PROT_WRITE));
		pair_restart(&p);
		go_direct(&p, IBV_WR_RDMA_READ);
	}
}

TEST(a_part_of_an_allocation_is_never_handed_over)
{
	struct pair p = pair_started(create(ALONE, NULL));
	struct ibv_mr *head = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size - 1, ACCESS_ALL));
	struct ibv_mr *tail = MADE(rvt_reg_mr(p.b.pd, p.b.buffer + 4096, 4096, ACCESS_ALL));

	expect_only_packets(&p, (uintptr_t)head->addr, head->rkey);
	expect_only_packets(&p, (uintptr_t)tail->addr, tail->rkey);
	/* This one keeps a key that says that it can be mapped. */
	DONE(rvt_rereg_mr(p.b.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, p.b.buffer, 4096, 0));
	expect_only_packets(&p, (uintptr_t)p.b.buffer, p.b.mr->rkey);
}

TEST(a_peer_gets_no_page_beyond_the_region)
{
	struct pair p = direct_pair();
	size_t size = view_of(&p.a, p.b.mr->rkey)->mapping->size;

	if (size == RVT_HUGEPAGE_SIZE && madvise(p.b.buffer, getpagesize(), MADV_RANDOM))
		test_skip("the region lies in one hugepage");
	EXPECT_EQ(size, p.b.size);
}

TEST(either_end_can_turn_it_off_and_so_does_a_capture)
{
	const char *keys[] = {ALONE_WITH(",direct=0"),
			      text_of("uplink=none,pcap=%s", temporary_file())};

	for (int i = 0; i < 4; i++) {
		struct pair p = pair_started(i % 2 ? create(ALONE, keys[i / 2])
						   : create(keys[i / 2], ALONE));

		expect_only_packets(&p, (uintptr_t)p.b.buffer, p.b.mr->rkey);
	}
}

TEST(freed_memory_is_unmapped_by_its_peer)
{
	struct pair p = pair_started(create(ALONE, NULL));

	p.b.buffer = MADE(rvt_alloc_memory(p.b.context, p.b.size));
	p.b.mr = MADE(rvt_reg_mr(p.b.pd, p.b.buffer, p.b.size, ACCESS_ALL));
	go_direct(&p, IBV_WR_RDMA_READ);
	EXPECT(!LIST_EMPTY(&channel_of(&p.a)->views->mappings));
	rvt_free_memory(p.b.buffer, p.b.size);
	WAIT_UNTIL(LIST_EMPTY(&channel_of(&p.a)->views->mappings));
}

static void check_and_overwrite(struct process *parent, void *arg)
{
	struct end *end = arg;

	process_hear(parent);
	EXPECT(untouched(end, 0, end->size));
	memset(end->buffer, 0, end->size);
	rvt_free_memory(end->buffer, end->size);
}

TEST(a_forked_child_has_its_own_copy)
{
	struct pair p = direct_pair();
	struct process *child = process_start(check_and_overwrite, &p.b);

	post_write(&p.a, &p.b, 5000);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	process_tell(child, 0);
	process_finish(child);
	EXPECT(arrived(&p.a, &p.b, 5000));
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, 6000);
}

static void destroy_what_was_inherited(struct process *parent __rte_unused, void *arg)
{
	struct pair *p = arg;

	rvt_dereg_mr(p->b.mr);
	rvt_destroy_qp(p->b.qp);
	rvt_free_memory(p->b.buffer, p->b.size);
	DONE(rvt_close_device(p->a.context));
	DONE(rvt_close_device(p->b.context));
}

static void look_for_mapping(struct process *parent __rte_unused, void *base)
{
	EXPECT(msync(base, getpagesize(), MS_ASYNC) && errno == ENOMEM);
}

TEST(a_forked_child_neither_shares_a_grant_nor_ends_it)
{
	struct pair p = direct_pair();
	uint64_t before = counted(p.a.context, DIRECT);

	process_finish(process_start(look_for_mapping, view_of(&p.a, p.b.mr->rkey)->mapping->base));
	process_finish(process_start(destroy_what_was_inherited, &p));
	bench_settle();
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, 5000);
	EXPECT_EQ(counted(p.a.context, DIRECT), before + 1);
}

static struct pair *forking_pair;

static void write_during_fork(void)
{
	struct pair *p = forking_pair;

	forking_pair = NULL;
	if (p)
		expect_only_packets(p, (uintptr_t)p->b.buffer, p->b.mr->rkey);
}

/* Before the first allocation, so that it runs while fork() still has the allocations locked. */
RTE_INIT(watch_forks)
{
	pthread_atfork(NULL, write_during_fork, NULL);
}

TEST(a_grant_that_is_asked_for_during_a_fork_holds_nothing_up_and_is_made_later)
{
	static struct pair p;
	pid_t child;

	p = pair_started(create(ALONE, NULL));
	forking_pair = &p;
	child = fork();
	if (!child)
		_exit(0);
	REQUIRE(child > 0 && waitpid(child, NULL, 0) == child && !forking_pair);
	EXPECT(!view_of(&p.a, p.b.mr->rkey)->mapping);
	go_direct(&p, IBV_WR_RDMA_WRITE);
}

static void allocate_within_limits(struct process *parent __rte_unused, void *unused __rte_unused)
{
	struct ibv_context *context = bench_open(ALONE);
	struct rlimit files = {256, 256}, size = {RVT_HUGEPAGE_SIZE, RVT_HUGEPAGE_SIZE};

	REQUIRE(!setrlimit(RLIMIT_NOFILE, &files) && !setrlimit(RLIMIT_FSIZE, &size));
	MADE(rvt_alloc_memory(context, 2 * RVT_HUGEPAGE_SIZE));
	for (int i = 0; i < 300; i++)
		MADE(rvt_alloc_memory(context, 1));
	EXPECT(dup(0) >= 0);
}

TEST(allocations_respect_the_limits_on_descriptors_and_file_size)
{
	process_finish(process_start(allocate_within_limits, NULL));
}

TEST(a_file_that_takes_the_descriptor_of_an_allocation_is_left_alone)
{
	struct ibv_context *context = bench_open(ALONE);
	int file = open(temporary_file(), O_RDWR), fd = dup(file);
	char text[5] = "", *memory;
	int status;

	if (!caps_of(context)->maps_regions)
		test_skip("this system has no direct access");
	REQUIRE(write(file, "mine", 4) == 4 && !close(fd));
	memory = MADE(rvt_alloc_memory(context, 4096));
	REQUIRE(fcntl(fd, F_GET_SEALS) > 0 && dup2(file, fd) == fd);
	memory[0] = 1;
	if (!fork())
		_exit(memory[0]++ != 1 || fcntl(fd, F_GETFD) < 0);
	EXPECT(wait(&status) > 0 && !status && memory[0] == 1);
	rvt_free_memory(memory, 4096);
	EXPECT(pread(fd, text, 4, 0) == 4 && !strcmp(text, "mine"));
	close(fd);
	close(file);
}
