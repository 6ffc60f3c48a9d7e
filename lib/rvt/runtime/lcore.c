/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The EAL fixes its service cores when it starts, before any device spec but the first is known.
 * So rvt spins on threads of its own, which become lcores wherever an EAL runs.
 */
#include "runtime/lcore.h"

#include "eal.h"
#include "util/base.h"
#include "util/log.h"
#include "util/memory.h"
#include "util/thread.h"

#include <rte_service.h>
#include <rte_service_component.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TASKS_PER_CORE 64

struct core {
	LIST_ENTRY(core) link;
	int cpu;
	pid_t process; /* a forked child inherits the list but not the threads */
	pthread_t thread;
	unsigned int users;
	atomic_bool stopping;
	atomic_uint slots; /* of task[] that have been used */
	_Atomic(struct rvt_task *) task[TASKS_PER_CORE];
	RVT_CACHE_ALIGNED atomic_uint passes;
};

struct rvt_task {
	unsigned int (*run)(void *arg);
	void *arg;
	struct core *core; /* NULL for a service */
	unsigned int slot;
	uint32_t service_id;
};

static pthread_mutex_t cores_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, core) cores;
static _Thread_local const struct rvt_task *running_task;

static unsigned int run_task(const struct rvt_task *task)
{
	unsigned int work;

	running_task = task;
	work = task->run(task->arg);
	running_task = NULL;
	return work;
}

bool rvt_task_is_caller(const struct rvt_task *task)
{
	return running_task == task;
}

static void *spin(void *arg)
{
	struct core *core = arg;

	if (rvt_eal_running())
		rvt_eal_adopt_thread();
	while (!rvt_load(&core->stopping)) {
		for (unsigned int i = 0; i < rvt_load(&core->slots); i++) {
			const struct rvt_task *task = atomic_load(&core->task[i]);

			if (task)
				run_task(task);
		}
		core->passes++;
	}
	return NULL;
}

static struct core *find_or_start_core(int cpu)
{
	struct core *core;
	int err;

	LIST_FOREACH(core, &cores, link)
		if (core->cpu == cpu && core->process == getpid())
			return core;
	core = rvt_alloc_zeroed(sizeof(*core));
	if (!core)
		return NULL;
	core->cpu = cpu;
	core->process = getpid();
	err = rvt_thread_start(&core->thread, "rvt-lcore", cpu, spin, core);
	if (err) {
		free(core);
		errno = err;
		return NULL;
	}
	LIST_INSERT_HEAD(&cores, core, link);
	return core;
}

static int join_core(struct rvt_task *task, int cpu)
{
	struct core *core = find_or_start_core(cpu);

	if (!core)
		return errno;
	if (core->users == TASKS_PER_CORE)
		return rvt_fail(ENOSPC, "CPU %d already runs %d engines and pollers: use another",
				cpu, TASKS_PER_CORE);
	while (core->task[task->slot])
		task->slot++;
	task->core = core;
	core->users++;
	core->task[task->slot] = task;
	if (task->slot == core->slots)
		core->slots++;
	return 0;
}

static void leave_core(struct rvt_task *task)
{
	struct core *core = task->core;
	unsigned int pass, turns = 0;
	bool last;

	core->task[task->slot] = NULL;
	pass = core->passes;
	while (core->passes == pass && !pthread_equal(core->thread, pthread_self()))
		rvt_wait_turn(&turns);

	pthread_mutex_lock(&cores_mutex);
	last = !--core->users;
	if (last)
		LIST_REMOVE(core, link);
	pthread_mutex_unlock(&cores_mutex);
	if (last) {
		core->stopping = true;
		pthread_join(core->thread, NULL);
		free(core);
	}
}

static int32_t run_service(void *task)
{
	return run_task(task) ? 0 : -EAGAIN;
}

static int register_service(struct rvt_task *task, const char *kind)
{
	static unsigned int serial;
	struct rte_service_spec spec = {.callback = run_service, .callback_userdata = task};
	int err = rvt_eal_start(NULL);

	if (err)
		return err;
	snprintf(spec.name, sizeof(spec.name), "rvt_%s_%u", kind, serial++);
	err = -rte_service_component_register(&spec, &task->service_id);
	if (err)
		return rvt_fail(err, "DPDK refused the service %s: %s", spec.name, strerror(err));
	rte_service_component_runstate_set(task->service_id, 1);
	return 0;
}

static void unregister_service(const struct rvt_task *task)
{
	unsigned int turns = 0;

	rte_service_component_runstate_set(task->service_id, 0);
	/* From a task, the wait would be for the very lcore that is waiting. */
	while (!running_task && rte_service_may_be_active(task->service_id) == 1)
		rvt_wait_turn(&turns);
	rte_service_component_unregister(task->service_id);
}

int rvt_task_start(struct rvt_task **started, const char *kind, int cpu,
		   unsigned int (*run)(void *), void *arg)
{
	struct rvt_task *task;
	int err;

	if (cpu < RVT_CPU_NONE || cpu >= CPU_SETSIZE)
		return rvt_fail(EINVAL, "cpu %d does not exist", cpu);
	task = rvt_alloc_zeroed(sizeof(*task));
	if (!task)
		return ENOMEM;
	task->run = run;
	task->arg = arg;
	*started = task;
	pthread_mutex_lock(&cores_mutex);
	err = cpu == RVT_CPU_NONE ? register_service(task, kind) : join_core(task, cpu);
	pthread_mutex_unlock(&cores_mutex);
	if (err) {
		*started = NULL;
		free(task);
	}
	return err;
}

void rvt_task_stop(struct rvt_task *task)
{
	if (!task)
		return;
	if (task->core)
		leave_core(task);
	else
		unregister_service(task);
	free(task);
}

int rvt_task_service(const struct rvt_task *task, uint32_t *service_id)
{
	if (task->core)
		return rvt_fail(EINVAL, "there is no service to map: rvt runs this on CPU %d",
				task->core->cpu);
	*service_id = task->service_id;
	return 0;
}
