/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/thread.h"

#include "util/log.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

int rvt_thread_start(pthread_t *thread, const char *name, int cpu, void *(*run)(void *), void *arg)
{
	pthread_attr_t attr;
	cpu_set_t cpus;
	sigset_t all;
	int err;

	pthread_attr_init(&attr);
	sigfillset(&all);
	err = pthread_attr_setsigmask_np(&attr, &all);
	if (!err && cpu != RVT_CPU_NONE) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		err = pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus);
	}
	if (!err)
		err = pthread_create(thread, &attr, run, arg);
	pthread_attr_destroy(&attr);
	if (err == EINVAL)
		return rvt_fail(err, "cannot run on CPU %d: it is offline or not allowed here",
				cpu);
	if (err)
		return rvt_fail(err, "cannot start a thread: %s", strerror(err));
	pthread_setname_np(*thread, name);
	return 0;
}
