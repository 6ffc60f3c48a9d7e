/* SPDX-License-Identifier: BSD-3-Clause */
#include "courier.h"

#include "quit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PAGE 4096
#define REQUEST_SIZE 16 /* what the RETH of a read takes */

static bool is_one_way(const struct job *job)
{
	return !job_is_latency(job) && !job_fetches(job) && !job->both_ways;
}

static inline uint32_t send_some(struct courier *courier)
{
	uint32_t count = MIN(MIN(courier->to_send, courier->allowed), courier->job->list);

	count = count ? courier->ops->send(courier, count) : 0;
	courier->to_send -= count;
	courier->allowed -= count;
	return count;
}

static bool step(struct contender *self)
{
	struct courier *courier = (struct courier *)self;
	uint32_t received = courier->ops->receive(courier), sent;

	courier->to_receive -= received;
	if (courier->answers)
		courier->allowed += received;
	else if (!courier->to_receive)
		courier->allowed = courier->to_send;
	sent = send_some(courier);
	if (!received && !sent)
		return false;
	if (received && courier->role == LEADER && job_is_latency(courier->job))
		end_round_trip(self);
	self->done = !courier->to_send && !courier->to_receive;
	return true;
}

/* A one-way stream ends with a receipt, so that what is still on its way is not counted. */
static void begin(struct contender *self, uint64_t count)
{
	struct courier *courier = (struct courier *)self;
	const struct job *job = courier->job;
	bool leader = courier->role == LEADER;

	courier->to_send = is_one_way(job) && !leader ? 1 : count;
	courier->to_receive = is_one_way(job) && leader ? 1 : count;
	courier->answers = job_is_latency(job) || job_fetches(job);
	if (!courier->answers)
		courier->allowed = leader || job->both_ways ? count : 0;
	else if (leader)
		courier->allowed = job_is_latency(job) ? 1 : job->depth;
	else
		courier->allowed = 0;
	self->done = false;
	if (leader && job_is_latency(job)) {
		send_some(courier);
		begin_round_trips(self);
	}
}

static struct blob prepare(struct contender *self, const struct job *job)
{
	struct courier *courier = (struct courier *)self;
	size_t half = roundup((size_t)job->size + REQUEST_SIZE, PAGE);
	uint32_t sizes[ROLES] = {job_fetches(job) ? REQUEST_SIZE : job->size,
				 is_one_way(job) ? REQUEST_SIZE : job->size};

	courier->job = job;
	courier->send_size = sizes[courier->role];
	courier->receive_size = sizes[!courier->role];
	courier->source = aligned_alloc(PAGE, 2 * half);
	if (!courier->source)
		die("cannot allocate %zu bytes", 2 * half);
	memset(courier->source, 1, 2 * half);
	courier->sink = courier->source + half;
	return courier->ops->prepare ? courier->ops->prepare(courier) : (struct blob){0};
}

static void connect_to(struct contender *self, struct blob peer)
{
	struct courier *courier = (struct courier *)self;

	if (courier->ops->connect)
		courier->ops->connect(courier, peer);
}

static void limit(struct contender *self, struct limits *limits)
{
	struct courier *courier = (struct courier *)self;

	if (courier->ops->limit)
		courier->ops->limit(courier, limits);
}

static uint64_t activity(struct contender *self)
{
	return ((struct courier *)self)->activity;
}

static void release(struct contender *self)
{
	struct courier *courier = (struct courier *)self;

	if (courier->ops->release)
		courier->ops->release(courier);
	free(courier->source);
	courier->source = NULL;
}

static void close_courier(struct contender *self)
{
	struct courier *courier = (struct courier *)self;

	release(self);
	courier->ops->close(courier);
	free(courier);
}

void *courier_create(size_t size, const struct courier_ops *ops, enum role role)
{
	static const struct contender_ops contender_ops = {
		.limit = limit,
		.prepare = prepare,
		.connect = connect_to,
		.begin = begin,
		.activity = activity,
		.release = release,
		.close = close_courier,
	};
	struct courier *courier = allocate(1, size);

	courier->contender.ops = &contender_ops;
	courier->contender.step = step;
	courier->ops = ops;
	courier->role = role;
	return courier;
}
