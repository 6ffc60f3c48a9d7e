/* SPDX-License-Identifier: BSD-3-Clause */
/* Locks and tokens that favour one thread, and what other threads may still count on. */
#include "app/rvt-test/fixture/threads.h"
#include "app/rvt-test/fixture/trap.h"
#include "core/cq.h"
#include "engine/engine.h"

#include <sys/syscall.h>

SUITE("threads/bias", SUITE_NO_EAL);

#define REVOCATIONS 20000

static struct rvt_biased_lock lock;
static struct pair shared;

static void need_bias(void)
{
	if (rvt_shared_lock_mode() != RVT_LOCK_BIASED)
		test_skip("the kernel refuses membarrier()");
	lock = (struct rvt_biased_lock){.mode = RVT_LOCK_BIASED};
}

static void *in_other_thread(void *(*work)(void *), void *arg)
{
	pthread_t thread;
	void *result;

	REQUIRE(!pthread_create(&thread, NULL, work, arg));
	REQUIRE(!pthread_join(thread, &result));
	return result;
}

/* Returns whether this thread then takes the lock as its owner. */
static bool use(struct rvt_biased_lock *which, unsigned int times)
{
	bool owner = false;

	for (unsigned int i = 0; i <= times; i++) {
		rvt_biased_lock(which);
		owner = rvt_biased_held_as_owner(which);
		rvt_biased_unlock(which);
	}
	return owner;
}

static void *try_once(void *which)
{
	if (!rvt_biased_try(which))
		return NULL;
	rvt_biased_unlock(which);
	return which;
}

TEST(the_bias_comes_with_use_and_goes_when_another_thread_comes)
{
	need_bias();
	EXPECT(!use(&lock, RVT_USES_FOR_BIAS - 2));
	EXPECT(use(&lock, 0));
	EXPECT(in_other_thread(try_once, &lock));
	EXPECT(!use(&lock, RVT_USES_FOR_BIAS - 2));
	EXPECT(use(&lock, 0));
}

TEST(nobody_gets_a_lock_that_its_owner_holds)
{
	need_bias();
	REQUIRE(use(&lock, RVT_USES_FOR_BIAS));
	rvt_biased_lock(&lock);
	EXPECT(!in_other_thread(try_once, &lock));
	EXPECT(!in_other_thread(try_once, &lock));
	rvt_biased_unlock(&lock);
	EXPECT(in_other_thread(try_once, &lock));
}

/* A signal handler may try a lock that its thread holds. */
TEST(a_nested_try_fails_at_every_use)
{
	need_bias();
	for (unsigned int uses = RVT_USES_FOR_BIAS - 3; uses < RVT_USES_FOR_BIAS + 3; uses++) {
		lock = (struct rvt_biased_lock){.mode = RVT_LOCK_BIASED};
		use(&lock, uses);
		rvt_biased_lock(&lock);
		EXPECT_THAT(!try_once(&lock), "after %u uses", uses);
		rvt_biased_unlock(&lock);
	}
}

static void *own(void *which)
{
	return use(which, RVT_USES_FOR_BIAS) ? which : NULL;
}

/* A missing fence shows only in a window of nanoseconds, so these look for the call itself. */
TEST(only_the_first_thread_to_come_fences_the_owner)
{
	need_bias();
	REQUIRE(in_other_thread(own, &lock));
	begin_trapping_system_calls();
	try_once(&lock);
	EXPECT_EQ(first_system_call(), SYS_membarrier);
	begin_trapping_system_calls();
	try_once(&lock);
	expect_no_system_call();
}

TEST(a_failing_queue_fences_the_thread_that_posts_to_it)
{
	struct rvt_queue queue = {.lock.mode = RVT_LOCK_BIASED};

	need_bias();
	REQUIRE(in_other_thread(own, &queue.lock));
	begin_trapping_system_calls();
	rvt_flush_begin(&queue);
	EXPECT_EQ(first_system_call(), SYS_membarrier);
}

static void *unlock(void *which)
{
	rvt_biased_unlock(which);
	return NULL;
}

/* A fiber may move between ibv_start_poll() and ibv_end_poll(). */
TEST(another_thread_may_unlock_for_the_owner)
{
	need_bias();
	REQUIRE(use(&lock, RVT_USES_FOR_BIAS));
	rvt_biased_lock(&lock);
	in_other_thread(unlock, &lock);
	EXPECT(!rvt_biased_is_busy(&lock));
}

/* Each thread starts the next, so all are alive and none has another's address. */
static void *own_and_pass_on(void *owners)
{
	static unsigned int depth;
	pthread_t next;

	*(unsigned int *)owners += use(&lock, RVT_USES_FOR_BIAS);
	if (++depth < RVT_BIAS_FLAGS + 2 && !pthread_create(&next, NULL, own_and_pass_on, owners))
		pthread_join(next, NULL);
	return NULL;
}

TEST(the_bias_passes_to_as_many_threads_as_there_are_flags)
{
	unsigned int owners = 0;

	need_bias();
	own_and_pass_on(&owners);
	EXPECT_EQ(owners, RVT_BIAS_FLAGS);
}

static volatile uint64_t guarded;
static atomic_bool stopping;

/* Wins the bias back at its second use after each revocation. */
static void *count_as_owner(void *count)
{
	for (; !rvt_load(&stopping); ++*(uint64_t *)count) {
		rvt_biased_lock(&lock);
		guarded = guarded + 1;
		if (!rvt_biased_held_as_owner(&lock))
			lock.uses = RVT_USES_FOR_BIAS - 1;
		rvt_biased_unlock(&lock);
	}
	return NULL;
}

TEST(a_revocation_never_lets_two_threads_in)
{
	uint64_t owners = 0, others = 0, limit = rvt_clock() + 2 * LINK_SECOND;
	pthread_t thread;

	need_bias();
	REQUIRE(!pthread_create(&thread, NULL, count_as_owner, &owners));
	for (; others < REVOCATIONS && rvt_clock() < limit; others++) {
		for (unsigned int turns = 0;
		     (!lock.bias || lock.bias & RVT_BIAS_REVOKED) && rvt_clock() < limit;)
			rvt_wait_turn(&turns);
		rvt_biased_lock(&lock);
		guarded = guarded + 1;
		rvt_biased_unlock(&lock);
	}
	stopping = true;
	pthread_join(thread, NULL);
	EXPECT_EQ(guarded, owners + others);
}

/* Whether the thread that runs this owns each lock that a message has just needed. */
static bool owns_all(const struct end *end)
{
	struct rvt_qp *qp = rvt_qp_of(end->qp);
	const struct rvt_biased_lock *locks[] = {&qp->sq.lock, &qp->rq.lock, &qp->sq.cq->lock,
						 &qp->rq.cq->lock,
						 &rvt_state_of(qp->engine)->token};

	for (size_t i = 0; i < RTE_DIM(locks); i++)
		if ((locks[i]->bias ^ rvt_bias_of_thread()) >= RVT_BIAS_FLAGS)
			return false;
	return true;
}

static void exchange_until_owner(const char *keys)
{
	need_bias();
	bench_use_real_time();
	shared = pair_connect(IBV_QPT_RC, .keys = keys, .size = 4096);
	for (int rounds = 0; !owns_all(&shared.a); rounds++) {
		struct rvt_engine *engine = rvt_qp_of(shared.a.qp)->engine;

		REQUIRE(rounds < 20 * RVT_USES_FOR_BIAS);
		/* On a busy machine the background thread would break every long run of uses. */
		rvt_engine_hold(engine);
		rvt_state_of(engine)->token.uses = RVT_USES_FOR_BIAS - 1;
		rvt_engine_release(engine);
		expect_working(&shared.a, &shared.b);
		expect_working(&shared.b, &shared.a);
	}
}

TEST(a_thread_that_keeps_polling_owns_every_lock_beside_the_background_thread)
{
	exchange_until_owner("progress=auto");
}

static void *post_one(void *wr)
{
	return rvt_post_send(shared.a.qp, wr, &(struct ibv_send_wr *){NULL}) ? NULL : wr;
}

TEST(the_owner_of_a_token_sends_what_was_posted_while_it_held_it)
{
	struct rvt_engine *engine;
	uint64_t sent;

	exchange_until_owner("progress=caller");
	bench_settle();
	engine = rvt_qp_of(shared.a.qp)->engine;
	sent = counted(shared.a.context, "tx_packets");
	rvt_engine_hold(engine);
	EXPECT(rvt_biased_held_as_owner(&rvt_state_of(engine)->token));
	EXPECT(in_other_thread(post_one, request(&shared.a, &shared.b, IBV_WR_RDMA_WRITE, 8)));
	EXPECT_EQ(rvt_load(&engine->counter[RVT_TX_PACKETS]), sent);
	rvt_engine_release(engine);
	EXPECT_EQ(rvt_load(&engine->counter[RVT_TX_PACKETS]), sent + 1);
}

static void *fail_qp(void *qp)
{
	return rvt_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE)
		       ? NULL
		       : qp;
}

TEST(an_owners_receives_are_flushed_when_another_thread_fails_the_qp)
{
	exchange_until_owner("progress=caller");
	post_receive(&shared.a);
	EXPECT(in_other_thread(fail_qp, shared.a.qp));
	expect_receive(&shared.a, IBV_WC_WR_FLUSH_ERR);
	post_receive(&shared.a);
	expect_receive(&shared.a, IBV_WC_WR_FLUSH_ERR);
}
