/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * While the program polls, the engine is "attended": the thread only looks in now and then, and
 * nobody pays for waking it. Otherwise it polls for as long as there is work, and then sleeps until
 * a packet, a timer or a post needs it. It spins between packets only for a program that makes no
 * calls at all, since any other may be waiting for this very CPU.
 */
#include "engine/background.h"

#include "core/driver.h"
#include "engine/progress.h"
#include "util/nap.h"
#include "util/thread.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ATTENDED_VISITS 16 /* more than a program makes when it drains a CQ before it sleeps */
#define ATTENDED_NAP_NS 1000000
#define TIMER_SLACK_NS 5000
#define TIME_SLICE_NS 100000

#define SPIN_NS 50000	     /* after work, in a stream */
#define STREAM_GAP_NS 200000 /* the longest pause in what counts as one */
#define ABSENT_NS 1000000    /* without a call, before the thread may spin */
#define SHUT_OUT_POLLS 64    /* for each yield */
#define LINGER_NS 20000	     /* for a reply */
#define LONGEST_PENALTY 4096u

void rvt_background_take_over(struct rvt_background *background)
{
	background->leaving = true;
	if (atomic_exchange(&background->attended, false))
		rvt_engine_interrupt_sleep(background->engine);
}

void rvt_background_stand_in(struct rvt_background *background)
{
	struct rvt_engine *engine = background->engine;

	if (!engine->driver->prepare_sleep)
		return;
	engine->driver->prepare_sleep(engine, true);
	rvt_engine_interrupt_sleep(engine); /* so that it plans its own sleep again */
}

void rvt_background_make_way(struct rvt_background *background)
{
	rvt_add(&background->shut_out, 1);
	if (rvt_load(&background->shut_out) % SHUT_OUT_POLLS == 0)
		sched_yield();
}

static bool is_answered(const struct rvt_background *background)
{
	return rvt_bytes_received(background->engine) != rvt_load(&background->received_at_post);
}

static bool await_answer(struct rvt_background *background)
{
	for (uint64_t limit = rvt_clock() + LINGER_NS; !is_answered(background);)
		if (!rvt_progress_device(background->engine->device) && rvt_clock() >= limit)
			return false;
	return true;
}

/*
 * A common way to ask is to write, wait for the completion, and then spin on memory for the reply.
 * Each reply would have to wake the thread, which costs far more than the round trip. Once that
 * has happened, the poll stays for the reply instead, and tries less often if none comes.
 */
void rvt_background_linger(struct rvt_background *background)
{
	unsigned int penalty = rvt_load(&background->penalty);

	if (is_answered(background))
		return;
	if (!rvt_load(&background->replies_follow)) {
		rvt_store(&background->left_unanswered, true);
	} else if (rvt_load(&background->rest)) {
		rvt_add(&background->rest, -1);
	} else if (await_answer(background)) {
		rvt_store(&background->penalty, penalty / 2);
	} else {
		rvt_store(&background->rest, penalty);
		rvt_store(&background->penalty, RTE_MIN(2 * penalty + 1, LONGEST_PENALTY));
		rvt_store(&background->left_unanswered, true);
		rvt_store(&background->replies_follow, false);
	}
}

static uint32_t polls_by_program(const struct rvt_background *background)
{
	return rvt_load(&background->engine->visits) + rvt_load(&background->shut_out);
}

static bool program_attends(struct rvt_background *background)
{
	uint32_t visits = polls_by_program(background);
	bool polling = visits - background->visits_seen >= ATTENDED_VISITS;

	background->visits_seen = visits;
	background->attended = polling;
	if (atomic_exchange(&background->leaving, false))
		background->attended = false;
	return background->attended;
}

/* Under the token. Returns how long to sleep. */
static uint64_t plan_sleep(struct rvt_background *background)
{
	struct rvt_engine *engine = background->engine;
	bool attended = program_attends(background);
	uint64_t now = engine->now, nap = RVT_NEVER, deadline;

	if (engine->driver->prepare_sleep)
		nap = engine->driver->prepare_sleep(engine, attended);
	if (attended)
		return ATTENDED_NAP_NS;

	/* From here on a waker rings, and what came before shows in the deadline. */
	engine->wake_at = RVT_NEVER;
	deadline = rvt_engine_deadline(engine);
	if (!deadline || engine->wait_fd < 0)
		nap = RTE_MIN(nap, rvt_blind_nap(now - background->last_work));
	if (deadline && deadline != RVT_NEVER)
		nap = RTE_MIN(nap, deadline - RTE_MIN(deadline, now));
	if (nap != RVT_NEVER)
		atomic_compare_exchange_strong(&engine->wake_at, &(uint64_t){RVT_NEVER}, now + nap);
	return nap;
}

/* Returns whether the nap ran its full length. */
static bool sleep_for(struct rvt_background *background, uint64_t nap)
{
	struct timespec limit = {.tv_sec = nap / 1000000000, .tv_nsec = nap % 1000000000};
	struct pollfd fds[] = {
		{.fd = background->engine->wake_fd, .events = POLLIN},
		{.fd = background->engine->wait_fd, .events = POLLIN},
	};
	int ready = ppoll(fds, RTE_DIM(fds), nap == RVT_NEVER ? NULL : &limit, NULL);
	eventfd_t count;

	if (ready > 0 && fds[0].revents)
		eventfd_read(background->engine->wake_fd, &count);
	return !ready;
}

/* Looking in on a program that polls does not take the token from it. */
static void doze(struct rvt_background *background, uint64_t nap)
{
	if (nap && !rvt_signal_pending(&background->engine->doorbells))
		while (sleep_for(background, nap) && background->attended &&
		       program_attends(background))
			;
	background->engine->wake_at = 0;
	background->attended = false;
}

/* One pass, under the token. Returns whether another is worth making. */
static bool work(struct rvt_background *background)
{
	struct rvt_engine *engine = background->engine;
	uint32_t calls = polls_by_program(background) + rvt_load(&background->posts);
	uint64_t now = rvt_engine_clock(engine), received = rvt_bytes_received(engine);

	if (calls != background->calls_seen)
		background->last_call = now;
	background->calls_seen = calls;
	if (!rvt_engine_poll(engine, now))
		return background->streaming && now - background->last_work < SPIN_NS &&
		       now - background->last_call >= ABSENT_NS;
	if (rvt_bytes_received(engine) != received && rvt_load(&background->left_unanswered)) {
		rvt_store(&background->left_unanswered, false);
		rvt_store(&background->replies_follow, !background->leaving);
	}
	background->streaming = now - background->last_work < STREAM_GAP_NS;
	background->last_work = now;
	return true;
}

/* Control calls go first, but the program's polls do not: they may never leave a gap. */
static void take_token(struct rvt_engine *engine)
{
	unsigned int turns = 0;

	while (rvt_load(&engine->waiters))
		rvt_wait_turn(&turns);
	rvt_engine_hold(engine);
}

/* Runs the engine until there is nothing to do, or the program is back. Returns the next nap. */
static uint64_t serve(struct rvt_background *background)
{
	struct rvt_engine *engine = background->engine;
	uint32_t polls = polls_by_program(background);
	uint64_t looked_at, nap;

	take_token(engine);
	looked_at = engine->now;
	while (work(background) && polls_by_program(background) - polls < ATTENDED_VISITS &&
	       !background->stopping) {
		/* The driver's descriptor is read only on the way to sleep, which may be far off.
		 */
		if (engine->now - looked_at >= ATTENDED_NAP_NS && engine->driver->prepare_sleep) {
			engine->driver->prepare_sleep(engine, true);
			looked_at = engine->now;
		}
		if (rvt_load(&engine->waiters)) {
			rvt_release(&engine->token, false);
			take_token(engine);
		}
	}
	nap = plan_sleep(background);
	atomic_store(&engine->token, false);
	return nap;
}

/* Since Linux 6.12 a thread with a short time slice runs at once when it wakes on a busy CPU. */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = {sizeof(attr), SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
		  .runtime = TIME_SLICE_NS};

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *run(void *arg)
{
	struct rvt_background *background = arg;

	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	ask_for_short_slices();
	while (!background->stopping)
		doze(background, serve(background));
	return NULL;
}

int rvt_background_start(struct rvt_engine *engine)
{
	struct rvt_background *background = rvt_alloc_zeroed(sizeof(*background));
	int err;

	if (!background)
		return ENOMEM;
	background->engine = engine;
	engine->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (engine->wake_fd < 0)
		err = rvt_fail(errno, "cannot make a descriptor for progress=auto: %m");
	else
		err = rvt_thread_start(&background->thread, "rvt-auto", RVT_CPU_NONE, run,
				       background);
	if (err) {
		rvt_background_free(background);
		return err;
	}
	rvt_lock(&engine->device->contexts_lock); /* against rvt_device_fatal() */
	engine->background = background;
	rvt_unlock(&engine->device->contexts_lock);
	return 0;
}

void rvt_background_stop(struct rvt_background *background)
{
	if (!background)
		return;
	background->stopping = true;
	rvt_engine_interrupt_sleep(background->engine);
	pthread_join(background->thread, NULL);
}

void rvt_background_free(struct rvt_background *background)
{
	if (background && background->engine->wake_fd >= 0)
		close(background->engine->wake_fd);
	free(background);
}
