/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Both ends of rvt in one thread, with no clock, control connection or yield in between. For tools
 * that count what the traffic itself costs.
 */
#ifndef PERF_DUET_H
#define PERF_DUET_H

#include "layout.h"
#include "quit.h"
#include "verbs.h"

struct duet {
	struct options options;
	struct layout layout;
	struct limits limits;
	struct verbs *end[ROLES];
	struct histogram round_trips;
};

/** Takes rvt-perf's command line. The devices close at quit(). */
void duet_open(struct duet *duet, int argc, char **argv);

void duet_connect(struct duet *duet, const struct job *job);
void duet_run(struct duet *duet, uint64_t count);
void duet_release(struct duet *duet);

#endif
