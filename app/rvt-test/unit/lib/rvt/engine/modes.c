/* SPDX-License-Identifier: BSD-3-Clause */
/* Who runs an engine: the caller, an lcore, or the background thread. */
#include "app/rvt-test/fixture/threads.h"
#include "app/rvt-test/fixture/wire.h"
#include "engine/engine.h"

#include <poll.h>
#include <time.h>
#include <unistd.h>

SUITE("engine/modes", SUITE_NO_EAL);

static struct pair threaded_pair(const char *keys)
{
	bench_use_real_time();
	return pair_connect(IBV_QPT_RC, .keys = keys, .channel = true);
}

TEST(with_caller_progress_nothing_happens_between_calls)
{
	struct pair p = threaded_pair("progress=caller");

	post_write(&p.a, &p.b, 8);
	usleep(20000);
	EXPECT(untouched(&p.b, 0, 8));
	EXPECT(rvt_progress(p.b.context) > 0);
	EXPECT(arrived(&p.a, &p.b, 8));
}

TEST(settling_sends_what_a_stalled_waiter_has_held_up)
{
	struct pair p = threaded_pair("progress=caller");
	struct rvt_engine *engine = rvt_qp_of(p.a.qp)->engine;

	rvt_state_of(engine)
		->waiters++; /* as a thread does that loses its CPU while it waits for the token */
	post_write(&p.a, &p.b, 8);
	rvt_progress(p.a.context);
	EXPECT_EQ(counted(p.a.context, "tx_packets"), 0);
	DONE(rvt_settle(p.a.context));
	EXPECT_EQ(counted(p.a.context, "tx_packets"), 1);
	rvt_state_of(engine)->waiters--;
}

TEST(settling_gives_up_on_a_token_that_is_never_released)
{
	struct pair p = threaded_pair("progress=caller");
	struct rvt_engine *engine = rvt_qp_of(p.a.qp)->engine;

	rvt_engine_hold(engine);
	EXPECT_EQ(rvt_settle(p.a.context), EBUSY);
	rvt_engine_release(engine);
	expect_working(&p.a, &p.b);
}

TEST(consecutive_qps_take_turns_on_the_engines_and_share_a_cq)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "engines=3", .b_keys = "engines=2");
	unsigned int engines = 0;

	for (int i = 0; i < 6; i++) {
		struct pair q = pair_started(pair_sibling(&p));

		engines += 1 << 4 * rvt_qp_engine(q.a.qp);
		post_write(&q.a, &q.b, 100000);
	}
	EXPECT_EQ(engines, 0x222);
	for (int i = 0; i < 6; i++)
		expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, 100000));
}

TEST(an_idle_engine_has_no_work_and_no_deadline)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	expect_working(&p.a, &p.b);
	bench_run_for(LINK_SECOND);
	EXPECT_EQ(rvt_progress(p.a.context), 0);
	EXPECT_EQ(rvt_engine_deadline(rvt_qp_of(p.a.qp)->engine), RVT_NEVER);
}

TEST(a_long_message_does_not_hold_up_another_qp)
{
	struct pair p = pair_connect(IBV_QPT_RC, .size = 8 << 20),
		    q = pair_started(pair_sibling(&p));

	post_write(&p.a, &p.b, 8000000);
	post_write(&q.a, &q.b, 8);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).qp_num, q.a.qp->qp_num);
}

/* Sleeps on the channel, and makes no call that could run an engine. */
static void sleep_until_completion(struct end *end)
{
	struct ibv_cq *cq;
	void *cq_context;

	REQUIRE(poll(&(struct pollfd){end->channel->fd, POLLIN, 0}, 1, 60000) == 1);
	DONE(rvt_get_cq_event(end->channel, &cq, &cq_context));
	rvt_ack_cq_events(cq, 1);
}

static void work_while_the_program_sleeps(const char *keys)
{
	struct pair p = threaded_pair(keys);

	link_drop_next(p.link, OP_RC_READ_LAST);
	for (int i = 0; i < 10; i++) {
		DONE(rvt_req_notify_cq(p.a.send_cq, false));
		post_read(&p.a, &p.b, 200000);
		sleep_until_completion(&p.a);
		expect_completion(&p.a, IBV_WC_SUCCESS);
		EXPECT(arrived(&p.b, &p.a, 200000));
		restore(&p.a);
		bench_run_for(i % 3 * LINK_MS);
	}
}

TEST(an_lcore_works_while_the_program_sleeps)
{
	work_while_the_program_sleeps("progress=lcore,engines=2");
}

TEST(auto_progress_works_while_the_program_sleeps)
{
	work_while_the_program_sleeps("progress=auto");
}

TEST(auto_progress_wakes_each_engine)
{
	work_while_the_program_sleeps("progress=auto,engines=3");
}

TEST(auto_progress_takes_over_from_a_program_that_stops_polling)
{
	struct pair p = threaded_pair("progress=auto");

	for (uint64_t i = 1; i <= 20; i++) {
		bench_settle();
		post_fetch_add(&p.a, &p.b, 1);
		SLEEP_UNTIL(__atomic_load_n((uint64_t *)(p.b.buffer + p.b.size) - 1,
					    __ATOMIC_ACQUIRE) == i);
		expect_completion(&p.a, IBV_WC_SUCCESS);
	}
}

/* Takes a write's completion with one call, and returns how often that call polled the engine. */
static uint32_t polls_for_a_write(struct pair *p)
{
	struct rvt_engine *engine = rvt_qp_of(p->a.qp)->engine;
	struct rvt_cq_ring *ring = &rvt_cq_of(p->a.send_cq)->ring[engine->index];
	uint32_t before = rvt_state_of(engine)->polls;

	post_write(&p->a, &p->b, 8);
	SLEEP_UNTIL(ring->head != ring->tail);
	REQUIRE(rvt_poll_cq(p->a.send_cq, 1, &(struct ibv_wc){0}) == 1);
	return rvt_state_of(engine)->polls - before;
}

static void let_the_thread_place_a_reply(struct pair *p)
{
	struct rvt_engine *engine = rvt_qp_of(p->a.qp)->engine;
	uint32_t before = rvt_engine_rx_bytes(engine);

	post_write(&p->b, &p->a, 8);
	SLEEP_UNTIL(rvt_engine_rx_bytes(engine) != before && rvt_state_of(engine)->wake_at);
}

TEST(a_poll_waits_for_a_reply_on_the_engine_of_its_qp)
{
	struct pair p = threaded_pair("progress=auto,engines=2");
	struct pair pairs[] = {p, pair_started(pair_sibling(&p))};

	REQUIRE(rvt_qp_engine(pairs[0].a.qp) != rvt_qp_engine(pairs[1].a.qp));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(polls_for_a_write(&pairs[i]), 0);
		let_the_thread_place_a_reply(&pairs[i]);
		EXPECT_EQ(polls_for_a_write(&pairs[!i]), 0);
		EXPECT(polls_for_a_write(&pairs[i]) > 0);
		EXPECT_EQ(polls_for_a_write(&pairs[i]), 0); /* because that wait timed out */
	}
}

static uint64_t cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * LINK_SECOND + time.tv_nsec;
}

static void expect_under_a_hundredth_of_a_cpu(void)
{
	uint64_t start, used;

	usleep(200000);
	start = rvt_clock();
	used = cpu_time();
	sleep(1);
	used = cpu_time() - used;
	EXPECT_THAT(used < (rvt_clock() - start) / 100, "it used %.2f ms", used / 1e6);
}

/* The second engine of each device has no descriptor to sleep on, and so wakes by timeout. */
TEST(an_idle_process_uses_under_a_hundredth_of_a_cpu)
{
	struct pair p;

	bench_use_real_time();
	p = pair_connect(IBV_QPT_RC, .keys = "progress=auto,engines=2", .b_keys = "progress=auto");
	expect_working(&p.a, &p.b);
	expect_under_a_hundredth_of_a_cpu();
}

/* The engine has work all the time, but the thread's own handoff must not wake it for that. */
TEST(the_background_thread_sleeps_while_the_port_is_full)
{
	struct pair p = threaded_pair("progress=auto,busy=1");

	post_write(&p.a, &p.b, 8);
	expect_under_a_hundredth_of_a_cpu();
	EXPECT_EQ(counted(p.a.context, "tx_packets"), 0);
}

TEST(a_cpu_that_is_not_there_is_named)
{
	bench_use_real_time();
	bench_open(NULL);
	EXPECT_NOT_MADE(link_open(bench_link(), "link,progress=lcore,lcores=1000"), EINVAL, "1000");
}
