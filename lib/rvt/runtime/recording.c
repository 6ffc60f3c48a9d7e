/* SPDX-License-Identifier: BSD-3-Clause */
#include "runtime/recording.h"

#include "eal.h"
#include "runtime/trace_metadata.h"
#include "util/log.h"

#include <pthread.h>
#include <rte_trace.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_POINTS "rvt.*"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool adopted;

bool rvt_recording_wanted(void)
{
	const char *name = getenv("RVT_TRACE");

	return name && *name;
}

/* DPDK would find out only as the program ends, perhaps in another working directory. */
int rvt_recording_prepare(char directory[PATH_MAX])
{
	const char *name = getenv("RVT_TRACE") ?: "";
	struct stat found;

	if ((mkdir(name, 0700) && errno != EEXIST) || !realpath(name, directory) ||
	    stat(directory, &found))
		return rvt_fail(errno, "cannot trace into %s: %m. Check RVT_TRACE", name);
	if (!S_ISDIR(found.st_mode) || access(directory, W_OK))
		return rvt_fail(EACCES,
				"cannot trace into %s: it is not a directory that this user may "
				"write. Check RVT_TRACE",
				name);
	return 0;
}

void rvt_recording_adopt(void)
{
	adopted = rte_trace_is_enabled();
}

static int save(void)
{
	int error;

	pthread_mutex_lock(&mutex);
	error = -rte_trace_save() ?: rvt_trace_metadata_amend();
	pthread_mutex_unlock(&mutex);
	return error ? rvt_fail(error, "cannot save the trace: %s", strerror(error)) : 0;
}

int rvt_recording_save_now(void)
{
	return rvt_eal_running() && rte_trace_is_enabled() ? save() : ENOENT;
}

bool rvt_recording_is_on(void)
{
	return adopted;
}

void rvt_recording_save(void)
{
	if (adopted)
		save();
}

/* The buffers are in the EAL's memory, which a forked child shares with its parent. */
static void stop_in_child(void)
{
	adopted = false;
	if (rte_trace_is_enabled())
		rte_trace_pattern(OWN_POINTS, false);
}

RTE_INIT(watch_forks)
{
	pthread_atfork(NULL, NULL, stop_in_child);
}

/* Threads may still run, and half an event would spoil a file. */
void rvt_recording_finish(void)
{
	if (!atomic_exchange(&adopted, false))
		return;
	rte_trace_pattern(OWN_POINTS, false);
	save();
}
