/* SPDX-License-Identifier: BSD-3-Clause */
#include "end.h"

#include "listener.h"
#include "placement.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define TURNS_PER_LOOK 128		  /* fruitless steps between looks at the clock */
#define SPIN_TIME (30 * MICROSECOND)	  /* of no traffic at all, before giving up the CPU */
#define STRAGGLER_TIME (20 * MILLISECOND) /* before a message counts as lost */
#define STOP_TIME SECOND		  /* that a slice may go on after a signal */
#define STALL_TIME (20 * SECOND)
#define STEPS_PER_TIME_CHECK 1024

/* Tells a pause in the traffic from a step that merely has nothing to report yet. */
struct lull {
	unsigned int turns, steps;
	uint64_t activity, since, stopped;
};

/* A client can keep the listener busy without a pause, so its time is checked here too. */
static bool step(struct lull *lull, struct contender *contender)
{
	if (++lull->steps % STEPS_PER_TIME_CHECK == 0)
		listener_check_time(0);
	return contender->step(contender);
}

/*
 * Follows a fruitless step. Returns for how long no packet has moved, if that is long enough to
 * suspect that the other end wants this CPU, or else 0. Only then does it enter the kernel.
 */
static uint64_t idle(struct lull *lull, struct contender *contender)
{
	uint64_t activity, now;

	if (++lull->turns % TURNS_PER_LOOK)
		return 0;
	activity = contender->ops->activity(contender);
	now = rvt_clock();
	if (stop_signal && !lull->stopped)
		lull->stopped = now;
	if (lull->stopped && now - lull->stopped > STOP_TIME)
		quit_if_stopped();
	if (lull->turns == TURNS_PER_LOOK || activity != lull->activity) {
		lull->activity = activity;
		lull->since = now;
	}
	if (now - lull->since < SPIN_TIME)
		return 0;
	listener_check_time(now - lull->since);
	sched_yield();
	return now - lull->since;
}

static noreturn void stall(const struct job *job)
{
	die("%s has stalled: no packet has moved for %d seconds%s", tests[job->test].name,
	    (int)(STALL_TIME / SECOND),
	    job_is_lossy(job) ? ". Only RC sends a lost message again" : "");
}

void end_run(struct end *end, struct end *other, unsigned int index)
{
	struct contender *first = end->contender[index];
	struct contender *second = other ? other->contender[index] : NULL;
	struct lull lull = {0};

	while (!first->done || (second && !second->done)) {
		bool worked = step(&lull, first);
		uint64_t quiet;

		if (second)
			worked |= second->step(second);
		if (worked) {
			lull.turns = 0;
			continue;
		}
		quiet = idle(&lull, first);
		if (quiet && !other)
			control_ready();
		if (quiet > STALL_TIME)
			stall(&end->job);
	}
	end->state[index].elapsed = rvt_clock() - end->state[index].began;
}

void end_linger(struct end *end, unsigned int index)
{
	struct contender *contender = end->contender[index];
	struct lull lull = {0};

	for (;;) {
		if (step(&lull, contender))
			lull.turns = 0;
		else if (idle(&lull, contender) && control_ready())
			return;
	}
}

/* Collects what has been sent and has not yet been seen to arrive. */
static void settle(struct end *end, struct contender *contender)
{
	bool lossy = job_is_lossy(&end->job);
	struct lull lull = {0};

	while (contender->ops->awaited && contender->ops->awaited(contender)) {
		if (step(&lull, contender)) {
			lull.turns = 0;
		} else if (idle(&lull, contender) > (lossy ? STRAGGLER_TIME : STALL_TIME)) {
			if (!lossy)
				stall(&end->job);
			return;
		}
	}
}

static void close_contender(void *arg)
{
	struct contender *contender = arg;

	contender->ops->close(contender);
}

static void open_contenders(struct end *end)
{
	struct layout *layout = end->layout;
	struct site site = {end->role, layout->end[end->role].spec, layout->wire};

	for (unsigned int i = 0; i < end->count && !end->contender[i]; i++) {
		end->contender[i] = end->entrant[i].open(&site);
		on_quit(close_contender, end->contender[i]);
	}
	/* Only now, so that the libraries' own threads are free to run elsewhere. */
	if (end->role == FOLLOWER || !layout->one_process)
		pin_to_cpu(layout->end[end->role].cpu);
}

static struct blob report_limits(struct end *end)
{
	struct limits limits = {MAX_MTU, MAX_SIZE, listener_max_seconds()};

	for (unsigned int i = 0; i < end->count; i++)
		end->contender[i]->ops->limit(end->contender[i], &limits);
	return pack(&limits, sizeof(limits));
}

static struct blob prepare(struct end *end, struct contender *contender, struct blob body)
{
	unpack(body, &end->job, sizeof(end->job));
	if (job_flaw(&end->job))
		die("cannot run the job: %s", job_flaw(&end->job));
	contender->tally = (struct tally){0};
	return contender->ops->prepare(contender, &end->job);
}

static struct blob finish_slice(struct end *end, unsigned int index)
{
	struct contender *contender = end->contender[index];

	settle(end, contender);
	if (contender->ops->end)
		contender->ops->end(contender);
	return pack(&(struct outcome){end->state[index].elapsed, contender->tally},
		    sizeof(struct outcome));
}

/* The orders come from the network, so their sequence is checked. */
static void check_sequence(struct end *end, struct note note)
{
	static const unsigned int may_follow[] = {
		[ORDER_PREPARE] = 1 << ORDER_OPEN | 1 << ORDER_RELEASE,
		[ORDER_CONNECT] = 1 << ORDER_PREPARE,
		[ORDER_BEGIN] = 1 << ORDER_CONNECT | 1 << ORDER_END,
		[ORDER_END] = 1 << ORDER_BEGIN,
		[ORDER_RELEASE] = 1 << ORDER_CONNECT | 1 << ORDER_END,
	};

	if (note.order < ORDER_PREPARE || note.order > ORDER_RELEASE)
		return;
	if (note.contender >= end->count ||
	    !(may_follow[note.order] & 1 << end->state[note.contender].last))
		die("the other end sent an order out of turn");
	end->state[note.contender].last = note.order;
}

struct blob end_obey(struct end *end, struct note note)
{
	struct contender *contender = end->contender[note.contender % MAX_CONTENDERS];
	uint64_t count;

	check_sequence(end, note);
	switch (note.order) {
	case ORDER_PREPARE:
		return prepare(end, contender, note.body);
	case ORDER_BEGIN:
		unpack(note.body, &count, sizeof(count));
		end->state[note.contender].began = rvt_clock();
		contender->ops->begin(contender, count);
		return (struct blob){0};
	case ORDER_CONNECT:
		contender->ops->connect(contender, note.body);
		break;
	case ORDER_RELEASE:
		contender->ops->release(contender);
		break;
	case ORDER_OPEN:
		open_contenders(end);
		break;
	default:
		break;
	}
	free(note.body.data);
	if (note.order == ORDER_END)
		return finish_slice(end, note.contender);
	return note.order == ORDER_LIMIT ? report_limits(end) : (struct blob){0};
}

void end_follow(struct end *end)
{
	for (;;) {
		struct note note = control_receive();

		quit_if_stopped();
		note.body = end_obey(end, note);
		if (note.order == ORDER_QUIT)
			quit(EXIT_SUCCESS);
		control_send(note);
		free(note.body.data);
		if (note.order == ORDER_PROBE) {
			placement_echo();
			control_send((struct note){.order = ORDER_PROBE});
		} else if (note.order == ORDER_BEGIN) {
			end_run(end, NULL, note.contender);
			end_linger(end, note.contender);
		}
	}
}

static struct entrant find_rival(const char *name)
{
	for (const struct entrant *rival = rivals; rival->name; rival++)
		if (!strcmp(rival->name, name))
			return *rival;
	refuse("--rival '%s' is not in this build: see devtools/bench", name);
}

void end_init(struct end *end, enum role role, struct layout *layout, const struct options *options)
{
	*end = (struct end){.role = role, .layout = layout};
	end->entrant[end->count++] = (struct entrant){"rvt", verbs_open};
	if (options->baseline)
		end->entrant[end->count++] = (struct entrant){"baseline", bare_port_open};
	for (unsigned int i = 0; i < options->rivals.count; i++)
		end->entrant[end->count++] = find_rival(options->rivals.value[i]);
}
