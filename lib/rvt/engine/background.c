/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * While the program polls, the engine is "attended": the thread only looks in now and then, and
 * nobody pays for waking it. Otherwise it polls for as long as there is work, and then sleeps until
 * a packet, a timer or a post needs it.
 */
#include "engine/background.h"

#include "engine/lcore.h"
#include "engine/progress.h"
#include "rvt_driver.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ATTENDED_VISITS 16 /* more than a program makes when it drains a CQ before it sleeps */
#define ATTENDED_NAP_NS 1000000
#define SHORTEST_NAP_NS 20000
#define LONGEST_NAP_NS 8000000
#define TIMER_SLACK_NS 5000

struct rvt_background {
	struct rvt_engine *engine;
	pthread_t thread;
	int wake_fd;
	atomic_bool stopping;
	atomic_bool leaving;	  /* a CQ was armed since the thread last looked */
	atomic_bool attended;	  /* it sleeps, and counts on the program */
	_Atomic uint64_t wake_at; /* it sleeps until then, and nobody else polls; or 0 */

	/* The thread's own. */
	uint32_t visits_seen;
	uint64_t last_work;
};

void rvt_background_wake(struct rvt_background *background, uint64_t deadline)
{
	if (deadline < atomic_load(&background->wake_at) &&
	    atomic_exchange(&background->wake_at, 0))
		eventfd_write(background->wake_fd, 1);
}

void rvt_background_take_over(struct rvt_background *background)
{
	background->leaving = true;
	if (atomic_exchange(&background->attended, false))
		eventfd_write(background->wake_fd, 1);
}

static bool program_attends(struct rvt_background *background)
{
	uint32_t visits = rvt_load(&background->engine->visits);
	bool polling = visits - background->visits_seen >= ATTENDED_VISITS;

	background->visits_seen = visits;
	background->attended = polling;
	if (atomic_exchange(&background->leaving, false))
		background->attended = false;
	return background->attended;
}

/* For work that no descriptor will announce: a fraction of the time that it has been quiet. */
static uint64_t back_off(const struct rvt_background *background, uint64_t now)
{
	uint64_t nap = RTE_MAX((now - background->last_work) / 4, (uint64_t)SHORTEST_NAP_NS);

	return RTE_MIN(nap, (uint64_t)LONGEST_NAP_NS);
}

/* Under the token. Returns how long to sleep. */
static uint64_t plan_sleep(struct rvt_background *background)
{
	struct rvt_engine *engine = background->engine;
	bool attended = program_attends(background);
	uint64_t now = engine->now, nap = attended ? ATTENDED_NAP_NS : RVT_NEVER, deadline;

	if (engine->driver->prepare_sleep)
		nap = RTE_MIN(nap, engine->driver->prepare_sleep(engine, attended));
	if (attended)
		return nap;

	/* From here on a waker rings, and what came before shows in the deadline. */
	background->wake_at = RVT_NEVER;
	deadline = rvt_engine_deadline(engine);
	if (!deadline || engine->wait_fd < 0)
		nap = RTE_MIN(nap, back_off(background, now));
	if (deadline && deadline != RVT_NEVER)
		nap = RTE_MIN(nap, deadline - RTE_MIN(deadline, now));
	if (nap != RVT_NEVER)
		atomic_compare_exchange_strong(&background->wake_at, &(uint64_t){RVT_NEVER},
					       now + nap);
	return nap;
}

static void sleep_for(struct rvt_background *background, uint64_t nap, bool listen)
{
	struct timespec limit = {.tv_sec = nap / 1000000000, .tv_nsec = nap % 1000000000};
	struct pollfd fds[] = {
		{.fd = background->wake_fd, .events = POLLIN},
		{.fd = listen ? background->engine->wait_fd : -1, .events = POLLIN},
	};
	eventfd_t count;

	if (nap && ppoll(fds, RTE_DIM(fds), nap == RVT_NEVER ? NULL : &limit, NULL) > 0 &&
	    fds[0].revents)
		eventfd_read(background->wake_fd, &count);
	background->wake_at = 0;
	background->attended = false;
}

static void *run(void *arg)
{
	struct rvt_background *background = arg;
	struct rvt_engine *engine = background->engine;

	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	while (!background->stopping) {
		uint64_t nap = 0;

		if (!rvt_engine_try(engine)) {
			sleep_for(background,
				  program_attends(background) ? ATTENDED_NAP_NS : SHORTEST_NAP_NS,
				  false);
			continue;
		}
		if (rvt_engine_poll(engine, rvt_engine_clock(engine)))
			background->last_work = engine->now;
		else
			nap = plan_sleep(background);
		atomic_store(&engine->token, false);
		if (nap && !rvt_signal_pending(&engine->doorbells))
			sleep_for(background, nap, true);
	}
	return NULL;
}

int rvt_background_start(struct rvt_engine *engine)
{
	struct rvt_background *background = rvt_alloc_zeroed(sizeof(*background));
	int err;

	if (!background)
		return ENOMEM;
	background->engine = engine;
	background->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (background->wake_fd < 0)
		err = rvt_fail(errno, "cannot make a descriptor for progress=auto: %m");
	else
		err = rvt_thread_start(&background->thread, "rvt-auto", RVT_CPU_NONE, run,
				       background);
	if (err)
		rvt_background_free(background);
	else
		engine->background = background;
	return err;
}

void rvt_background_stop(struct rvt_background *background)
{
	if (!background)
		return;
	background->stopping = true;
	eventfd_write(background->wake_fd, 1);
	pthread_join(background->thread, NULL);
}

void rvt_background_free(struct rvt_background *background)
{
	if (background && background->wake_fd >= 0)
		close(background->wake_fd);
	free(background);
}
