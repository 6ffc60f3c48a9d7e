/* SPDX-License-Identifier: BSD-3-Clause */
/* How the library starts its own threads. */
#include "app/test/harness.h"
#include "rvt.h"
#include "util/thread.h"

#include <sched.h>
#include <semaphore.h>
#include <time.h>

SUITE("threads/start");

static void *await_release(void *release)
{
	sem_wait(release);
	return NULL;
}

static bool has_run(pthread_t thread)
{
	struct timespec used;
	clockid_t clock;

	REQUIRE(!pthread_getcpuclockid(thread, &clock) && !clock_gettime(clock, &used));
	return used.tv_sec || used.tv_nsec;
}

/* On one CPU, a thread that nobody waits for seldom runs before its creator goes on. */
TEST(a_thread_has_run_before_its_creator_can_fork)
{
	int cpu = sched_getcpu();
	pthread_t thread;
	cpu_set_t cpus;
	sem_t release;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	REQUIRE(!sched_setaffinity(0, sizeof(cpus), &cpus) && !sem_init(&release, 0, 0));
	for (int round = 0; round < 20; round++) {
		REQUIRE(!rvt_thread_start(&thread, "test", RVT_CPU_NONE, await_release, &release));
		EXPECT(has_run(thread));
		sem_post(&release);
		pthread_join(thread, NULL);
	}
}
