/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A contender is one end of something to measure: rvt, the bare port, or a rival. It runs a job in
 * slices of a given number of messages. It never waits, so that one thread can drive both ends.
 * Every operation dies if it fails.
 */
#ifndef PERF_CONTENDER_H
#define PERF_CONTENDER_H

#include "clock.h"
#include "histogram.h"
#include "job.h"

#include <stddef.h>

#define MAX_CONTENDERS 8

/** The leader measures. The follower does as it is told. */
enum role {
	LEADER,
	FOLLOWER,
	ROLES
};

/** What the other end needs in order to connect. Its receiver frees the data. */
struct blob {
	void *data;
	size_t length;
};

/** Each runs from the start of the job. */
struct tally {
	uint64_t errors, retransmits, lost;
};

/** What an end can do once its link is up. */
struct limits {
	uint32_t mtu; /* 0 while it is down */
	uint32_t inline_size;
	uint32_t seconds; /* that a listener gives its client, or 0 */
};

/** Where a contender opens. */
struct site {
	enum role role;
	const char *spec; /* of rvt's device */
	const char *wire; /* a name that only these two ends use */
};

struct contender {
	/** Does what it can without waiting. Returns whether there was anything. */
	bool (*step)(struct contender *self);

	bool done; /* this end has finished its share of the slice, but may still owe ACKs */
	struct tally tally;

	struct histogram *round_trips; /* in ticks; only the leader has one */
	uint64_t stamp;

	const struct contender_ops *ops;
};

struct contender_ops {
	/** Called until both ends are up. Lowers @p limits to its own. */
	void (*limit)(struct contender *self, struct limits *limits);

	/** @p job lasts until release(). */
	struct blob (*prepare)(struct contender *self, const struct job *job);
	void (*connect)(struct contender *self, struct blob peer);

	void (*begin)(struct contender *self, uint64_t count);

	/** A number that changes when packets move, even if step() has nothing to show for them. */
	uint64_t (*activity)(struct contender *self);

	/** How many of the slice's messages have yet to arrive. Optional. */
	uint64_t (*awaited)(struct contender *self);

	/** Ends a slice, and brings the tally up to date. Optional. */
	void (*end)(struct contender *self);

	void (*release)(struct contender *self);
	void (*close)(struct contender *self);
};

struct entrant {
	const char *name;
	struct contender *(*open)(const struct site *site);
};

struct contender *verbs_open(const struct site *site);
struct contender *bare_port_open(const struct site *site);

/** What --rival may name, up to a row without a name. Only the benchmark's build has any. */
extern const struct entrant rivals[];

/** Call it just after sending, while the message is in flight: then it costs the test nothing. */
static inline void end_round_trip(struct contender *self)
{
	uint64_t now = clock_ticks();

	histogram_add(self->round_trips, now - self->stamp);
	self->stamp = now;
}

/** The same for a slice's first message, which ends none. */
static inline void begin_round_trips(struct contender *self)
{
	self->stamp = clock_ticks();
}

#endif
