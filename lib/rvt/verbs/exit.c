/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/exit.h"

#include "engine/finish.h"
#include "runtime/recording.h"
#include "util/cancel.h"
#include "util/exit_hook.h"
#include "util/fault.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/*
 * A thread in exit() ends the process as soon as it finds no handler left to run. So the handler is
 * registered several times, which makes up to this many threads wait in it.
 */
#define EXITING_THREADS 8

#define TIMEOUT_NS 1000000000
#define SHORT_TIMEOUT_NS 50000000 /* once the process has timed out before */

/* Recursive, for a signal handler that exits while its thread is in here. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static LIST_HEAD(, rvt_device) devices;
static atomic_int owner; /* the process that opened them: vfork() runs no handler */

void rvt_exit_watch(struct rvt_device *device)
{
	device->state->opener = gettid();
	pthread_mutex_lock(&mutex);
	owner = getpid();
	LIST_INSERT_HEAD(&devices, device, state->exit_link);
	pthread_mutex_unlock(&mutex);
}

void rvt_exit_unwatch(struct rvt_device *device)
{
	pthread_mutex_lock(&mutex);
	LIST_REMOVE(device, state->exit_link);
	pthread_mutex_unlock(&mutex);
}

/*
 * With threads=single the token excludes nobody. So an exit must leave the device alone if a signal
 * handler has interrupted a call on it, or if it belongs to another thread that is still alive.
 */
static bool may_be_in_use(const struct rvt_device *device)
{
	if (!rvt_state_of(device->engine[0])->unshared)
		return false;
	for (unsigned int i = 0; i < device->engine_count; i++)
		if (rvt_biased_is_busy(&rvt_state_of(device->engine[i])->token))
			return true;
	return device->state->opener != gettid() && !tgkill(getpid(), device->state->opener, 0);
}

static bool can_run(struct rvt_device *device)
{
	const struct rvt_driver *driver = device->driver;

	return !device->fatal && (!driver->has_port || driver->has_port(device)) &&
	       !may_be_in_use(device);
}

static bool has_context(struct rvt_device *device, const struct ibv_context *wanted)
{
	const struct rvt_context *context;

	rvt_lock(&device->state->contexts_lock);
	LIST_FOREACH(context, &device->state->contexts, link)
		if (&context->verbs.context == wanted)
			break;
	rvt_unlock(&device->state->contexts_lock);
	return context;
}

/* The context may have been closed, so only its address is used. */
static bool is_usable(const struct ibv_context *context)
{
	struct rvt_device *device;

	LIST_FOREACH(device, &devices, state->exit_link)
		if (has_context(device, context))
			return can_run(device);
	return false;
}

static void finish_devices(bool last)
{
	static bool gave_up;
	struct rvt_device *device;

	rvt_faults_may_be_blocked(); /* a signal handler may be exiting */
	LIST_FOREACH(device, &devices, state->exit_link)
		if (can_run(device) &&
		    !rvt_finish_device(device, gave_up ? SHORT_TIMEOUT_NS : TIMEOUT_NS, last))
			gave_up = true;
}

void rvt_finish_connections(void)
{
	void (*disconnect)(rvt_context_test) = rvt_exit_hook;
	RVT_NO_CANCEL();

	if (owner != getpid())
		return;
	pthread_mutex_lock(&mutex);
	finish_devices(false);
	if (disconnect)
		disconnect(is_usable);
	pthread_mutex_unlock(&mutex);
}

void rvt_finish_process(void)
{
	RVT_NO_CANCEL();

	if (owner != getpid())
		return;
	pthread_mutex_lock(&mutex);
	finish_devices(true);
	rvt_recording_finish();
	pthread_mutex_unlock(&mutex);
}

void rvt_send_before_close(struct rvt_context *context)
{
	uint64_t limit = rvt_clock() + TIMEOUT_NS;
	struct rvt_object *object;

	LIST_FOREACH(object, &context->objects[RVT_OBJECT_QP], link)
		rvt_finish_qp(object->handle, TIMEOUT_NS, &limit);
}

/*
 * If two threads exit, one may end the process before the other has come to the destructor below.
 * So the first thread to come here does the work once already, and any other waits for it.
 */
static void at_exit(void)
{
	static pid_t finished;
	RVT_NO_CANCEL();

	pthread_mutex_lock(&mutex);
	if (owner == getpid() && finished != owner) {
		finished = owner;
		finish_devices(false);
		rvt_recording_save();
	}
	pthread_mutex_unlock(&mutex);
}

/* False if another thread is past its last handler, and so about to end the process. */
static bool add_exit_handlers(void)
{
	for (int i = 0; i < EXITING_THREADS; i++)
		if (atexit(at_exit))
			return false;
	return true;
}

static void forget_devices(void)
{
	mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	LIST_INIT(&devices);
}

RTE_INIT_PRIO(watch_exit, BUS)
{
	pthread_atfork(NULL, NULL, forget_devices);
	add_exit_handlers();
}

/*
 * Runs after the program's handlers and destructors, which may post. A trace is rewritten in place,
 * so with one the work is skipped if another thread could end the process halfway through.
 */
RTE_FINI_PRIO(finish_at_exit, LOG)
{
	pthread_mutex_lock(&mutex);
	if (!rvt_recording_is_on() || add_exit_handlers()) {
		if (rvt_exit_hook)
			rvt_finish_connections();
		rvt_finish_process();
	}
	pthread_mutex_unlock(&mutex);
}
