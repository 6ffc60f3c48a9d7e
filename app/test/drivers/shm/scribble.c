/* SPDX-License-Identifier: BSD-3-Clause */
/* A peer that writes nonsense into the rings, or onto the socket. */
#include "process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

SUITE("drivers/shm/scribble");

#define REGION ((size_t)128 << 10)
#define ROUNDS 20000

/* Puts the registered buffer between two stretches of zeros that nothing may write. */
static void add_moats(struct end *end)
{
	DONE(rvt_dereg_mr(end->mr));
	end->buffer = (uint8_t *)test_alloc(3 * REGION) + REGION;
	end->mr = MADE(rvt_reg_mr(end->pd, end->buffer, REGION, ACCESS_ALL));
	restore(end);
}

static bool moats_are_dry(const struct end *end)
{
	static const uint8_t zeros[REGION];

	return !memcmp(end->buffer - REGION, zeros, REGION) &&
	       !memcmp(end->buffer + REGION, zeros, REGION);
}

static struct pair moated_pair(void)
{
	struct pair p = pair_create(.keys = ALONE_WITH(",patience=0"), .size = REGION);

	add_moats(&p.a);
	add_moats(&p.b);
	p.a.attr.path_mtu = p.b.attr.path_mtu = IBV_MTU_4096;
	return pair_started(p);
}

static void reconnect(struct pair *p)
{
	end_move(&p->a, IBV_QPS_RESET);
	end_move(&p->b, IBV_QPS_RESET);
	pair_start(p);
	post_receive(&p->b);
}

static void post_anything(struct pair *p, uint64_t *random)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						     IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE_WITH_IMM,
						     IBV_WR_ATOMIC_FETCH_AND_ADD};
	enum ibv_wr_opcode opcode = opcodes[rvt_random(random) % RTE_DIM(opcodes)];
	uint32_t length = rvt_random(random) % (REGION - 8) >> rvt_random(random) % 16;

	post(&p->a,
	     request(&p->a, &p->b, opcode, opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : length));
}

/* Flips bits in the slots on their way, but not in their stamps, so that they are believed. */
static void mutate(struct shm_channel *channel, uint64_t *random)
{
	rvt_shm_look_back(channel);
	for (uint32_t at = channel->freed.slot; at != channel->produced.slot; at++) {
		union shm_control control = {channel->tx->slot[at % SHM_SLOTS].control};
		uint8_t *slot = (uint8_t *)&channel->tx->slot[at % SHM_SLOTS];

		if (control.kind != SHM_SLOT_ADDRESS && rvt_random(random) % 2)
			slot[2 + rvt_random(random) % 38] ^= 1 << rvt_random(random) % 8;
	}
	/* Such a slot can turn into an address, or put the data cursors out of step. */
	memset(&channel->address, 0, sizeof(channel->address));
	channel->epoch++;
}

static void mend_cursors(struct shm_channel *channel)
{
	rvt_shm_look_back(channel);
	if (channel->freed.slot == channel->produced.slot)
		channel->produced.line = channel->freed.line;
}

TEST(plausible_packets_write_nowhere_else)
{
	struct pair p = moated_pair();
	uint64_t random = 1;

	expect_working(&p.a, &p.b);
	for (int round = 0; round < ROUNDS; round++) {
		reconnect(&p);
		post_anything(&p, &random);
		for (int turn = 0; turn < 4; turn++) {
			mutate(channel_of(turn % 2 ? &p.b : &p.a), &random);
			rvt_progress(turn % 2 ? p.a.context : p.b.context);
			rvt_progress(turn % 2 ? p.a.context : p.b.context);
		}
		mend_cursors(channel_of(&p.a));
		mend_cursors(channel_of(&p.b));
	}
	EXPECT(moats_are_dry(&p.a) && moats_are_dry(&p.b));
	EXPECT(counted(p.b.context, "drop_malformed") > ROUNDS / 100);
	EXPECT(counted(p.b.context, "tx_error_naks") > ROUNDS / 100);
	EXPECT(counted(p.a.context, "rx_bytes") > ROUNDS);
}

struct vandal {
	struct shm_rings *rings;
	atomic_bool stop;
	atomic_uint blows;
};

static void strike(struct shm_ring *ring, uint64_t *random)
{
	union shm_cursors next = {rvt_load(&ring->consumed)};
	union shm_control control = {rvt_random(random)};
	struct shm_slot *slot = &ring->slot[next.slot % SHM_SLOTS];

	control.stamp = shm_stamp(next.slot);
	control.length >>= rvt_random(random) % 24;
	control.span >>= rvt_random(random) % 6;
	((volatile uint8_t *)slot->bytes)[rvt_random(random) % SHM_INLINE] = rvt_random(random);
	rvt_store(&slot->control, control.word);
	if (rvt_random(random) % 4096)
		return;
	rvt_store(&ring->wake, rvt_random(random) % 4);
	rvt_store(&ring->closed, rvt_random(random) % 2);
	rvt_store(&ring->consumed, rvt_random(random));
	sched_yield();
	rvt_store(&ring->consumed, next.word);
}

static void *vandalise(void *arg)
{
	struct vandal *vandal = arg;
	uint64_t random = 2;

	for (; !vandal->stop; vandal->blows++) {
		strike(&vandal->rings->from_caller, &random);
		strike(&vandal->rings->to_caller, &random);
	}
	return NULL;
}

TEST(garbage_written_during_a_poll_harms_no_other_peer)
{
	struct pair p = moated_pair();
	struct pair healthy = {NULL, end_open(ALONE, IBV_QPT_RC), end_sibling(&p.b)};
	struct vandal vandal = {.rings = channel_of(&p.a)->rings};
	uint64_t random = 3;
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, vandalise, &vandal));
	for (int round = 0; round < ROUNDS / 4 || vandal.blows < 50 * ROUNDS; round++) {
		reconnect(&p);
		post_anything(&p, &random);
		bench_step(0);
		bench_step(0);
	}
	vandal.stop = true;
	pthread_join(thread, NULL);
	EXPECT(moats_are_dry(&p.a) && moats_are_dry(&p.b));
	EXPECT(counted(p.a.context, "drop_malformed") + counted(p.b.context, "drop_malformed") > 0);
	end_move(&p.b, IBV_QPS_RESET);
	ends_introduce(&healthy.a, &healthy.b);
	pair_start(&healthy);
	expect_working(&healthy.a, &healthy.b);
}

static int call(struct ibv_context *context)
{
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_BLOCK, rvt_cm_owner(context));
	struct ucred holder;
	int fd = rvt_shm_call(&name, &holder);

	REQUIRE(fd >= 0);
	return fd;
}

static void expect_hang_up(int fd)
{
	char byte;

	WAIT_UNTIL(read(fd, &byte, 1) >= 0 || errno != EAGAIN);
	close(fd);
}

TEST(rings_that_could_fault_are_not_mapped)
{
	static const struct {
		size_t size;
		int seals;
	} offers[] = {{sizeof(struct shm_rings), 0}, {4096, F_SEAL_SHRINK}};
	struct ibv_context *context = bench_open(ALONE);

	for (size_t i = 0; i <= RTE_DIM(offers); i++) {
		int fd = call(context), rings = -1;

		if (i < RTE_DIM(offers)) {
			rings = memfd_create("bad", MFD_ALLOW_SEALING);
			REQUIRE(!ftruncate(rings, offers[i].size) &&
				!fcntl(rings, F_ADD_SEALS, offers[i].seals));
		}
		EXPECT_EQ(rvt_shm_tell(fd, &(struct shm_message){.type = SHM_HELLO, .block = 1},
				       rings),
			  0);
		if (rings >= 0)
			close(rings);
		expect_hang_up(fd);
		EXPECT_EQ(shm_of(context)->hub.polled_count, 0);
	}
}

TEST(a_caller_that_talks_nonsense_is_hung_up_on)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = ALONE);
	int fd = call(p.a.context);

	EXPECT_EQ(write(fd, "hello", 5), 5);
	expect_hang_up(fd);
	EXPECT_TEXT(test_log(), "another version");
	for (int type = SHM_REQUEST; type <= SHM_PORT + 1; type++) {
		fd = call(p.a.context);
		EXPECT_EQ(rvt_shm_tell(fd, &(struct shm_message){.type = type, .block = UINT16_MAX},
				       -1),
			  0);
		expect_hang_up(fd);
	}
	expect_working(&p.b, &p.a);
}
