/* SPDX-License-Identifier: BSD-3-Clause */
/* One end of a measurement: its contenders, and the orders that it carries out. */
#ifndef PERF_END_H
#define PERF_END_H

#include "control.h"
#include "layout.h"
#include "quit.h"

struct end {
	enum role role;
	struct layout *layout;
	unsigned int count;
	struct entrant entrant[MAX_CONTENDERS]; /* rvt is the first */
	struct contender *contender[MAX_CONTENDERS];

	struct job job;
	struct {
		enum order last;
		uint64_t began, elapsed;
	} state[MAX_CONTENDERS];
};

/** How a slice went at one end. */
struct outcome {
	uint64_t elapsed;
	struct tally tally;
};

void end_init(struct end *end, enum role role, struct layout *layout,
	      const struct options *options);

/** Carries out an order, and returns the body of the answer. */
struct blob end_obey(struct end *end, struct note note);

/**
 * Runs a contender, which has begun a slice, until it is done. @p other is the other end if this
 * thread drives that too, or NULL.
 */
void end_run(struct end *end, struct end *other, unsigned int contender);

/** Keeps answering the other end's packets until it sends a note. */
void end_linger(struct end *end, unsigned int contender);

/** The life of a follower that has a process to itself. */
noreturn void end_follow(struct end *end);

#endif
