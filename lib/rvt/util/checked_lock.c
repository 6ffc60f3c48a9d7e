/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/checked_lock.h"

#include "util/base.h"
#include "util/cancel.h"

#include <unistd.h>

#define RETRY_MICROSECONDS 20

struct waiter {
	LIST_ENTRY(waiter) link;
	pthread_t thread;
	const struct rvt_checked_lock *wanted;
	bool gives_way;
};

/* A listed thread takes and releases locks only under the mutex, so a chain of them holds still. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, waiter) waiters;

static void forget_waiters(void)
{
	pthread_mutex_init(&mutex, NULL);
	LIST_INIT(&waiters);
}

RTE_INIT(watch_forks)
{
	pthread_atfork(NULL, NULL, forget_waiters);
}

/* The owner of the lock that @p waiter wants, if that is waiting too. */
static const struct waiter *blocker_of(const struct waiter *waiter)
{
	pthread_t owner = waiter->wanted->owner;

	LIST_FOREACH(waiter, &waiters, link)
		if (waiter->thread == owner)
			break;
	return waiter;
}

static bool must_fail(const struct waiter *self)
{
	const struct waiter *waiter = self, *step;

	/* The chain may run into a circle of others, so it gets one step for each waiter. */
	LIST_FOREACH(step, &waiters, link) {
		waiter = blocker_of(waiter);
		if (!waiter || waiter == self || (waiter->gives_way && !self->gives_way))
			break;
	}
	return waiter == self;
}

bool rvt_checked_lock(struct rvt_checked_lock *lock, bool gives_way)
{
	struct waiter self = {.thread = pthread_self(), .wanted = lock, .gives_way = gives_way};
	RVT_NO_CANCEL();
	bool failed;

	pthread_mutex_lock(&mutex);
	LIST_INSERT_HEAD(&waiters, &self, link);
	while (!(failed = must_fail(&self)) && !rvt_checked_try_lock(lock)) {
		pthread_mutex_unlock(&mutex);
		usleep(RETRY_MICROSECONDS);
		pthread_mutex_lock(&mutex);
	}
	LIST_REMOVE(&self, link);
	pthread_mutex_unlock(&mutex);
	return !failed;
}
