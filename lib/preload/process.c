/* SPDX-License-Identifier: BSD-3-Clause */
/* The devices of this process, from their first use through fork() to exit. */
#include "preload.h"

#include "runtime/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct device {
	struct ibv_device ibv;
	void *provider_ops[8]; /* zeros: libmlx5 and libefa look here to know their own devices */
	const char *spec;
	_Atomic(struct ibv_context *) context;
};

static struct device devices[RVT_PRELOAD_MAX_DEVICES];
static int device_count;
static pthread_once_t listed = PTHREAD_ONCE_INIT;

/* Recursive: the manager opens devices, and DPDK's plug-ins may call verbs as one opens. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Atomic(struct rvt_cm *) manager;
static atomic_int program_contexts;
static atomic_int owner; /* the process that opened the devices; vfork() runs no handler */

/* The child has none of the threads, and shares the rings. It forgets all, and opens afresh. */
static void forget_devices(void)
{
	mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	for (int i = 0; i < device_count; i++)
		devices[i].context = NULL;
	manager = NULL;
	program_contexts = 0;
}

static void add_device(const char *spec, const char name[IBV_SYSFS_NAME_MAX])
{
	struct device *device = &devices[device_count++];

	device->spec = spec;
	device->ibv.node_type = IBV_NODE_CA;
	device->ibv.transport_type = IBV_TRANSPORT_IB;
	memcpy(device->ibv.name, name, IBV_SYSFS_NAME_MAX);
	memcpy(device->ibv.dev_name, name, IBV_SYSFS_NAME_MAX);
}

static void list_devices(void)
{
	static char *list; /* the devices point into it */
	const char *wanted = getenv("RVT_DEV");
	struct rvt_preload_specs specs;

	list = strdup(wanted && *wanted ? wanted : "shm");
	if (!list)
		return;
	rvt_preload_split(list, &specs); /* the good ones still serve */
	for (int i = 0; i < specs.count; i++)
		add_device(specs.spec[i], specs.name[i]);
	pthread_atfork(NULL, NULL, forget_devices);
}

int rvt_preload_list(struct ibv_device **list)
{
	pthread_once(&listed, list_devices);
	for (int i = 0; i < device_count; i++)
		list[i] = &devices[i].ibv;
	return device_count;
}

int rvt_preload_index(const char *name)
{
	pthread_once(&listed, list_devices);
	for (int i = 0; i < device_count; i++)
		if (!strcmp(devices[i].ibv.name, name))
			return i;
	return -1;
}

struct ibv_context *rvt_preload_device_if_open(int index)
{
	return devices[index].context;
}

struct ibv_context *rvt_preload_device(int index)
{
	struct ibv_context *context;

	if (index < 0) {
		rvt_fail(ENODEV, "that device is not one of RVT_DEV");
		return NULL;
	}
	pthread_mutex_lock(&mutex);
	if (!devices[index].context)
		devices[index].context = rvt_open_device(devices[index].spec);
	context = devices[index].context;
	owner = getpid();
	pthread_mutex_unlock(&mutex);
	return context;
}

static struct rvt_cm *open_manager(void)
{
	struct ibv_context *contexts[RVT_PRELOAD_MAX_DEVICES];
	struct ibv_port_attr port;
	unsigned int count = 0;

	for (int i = 0; i < device_count; i++) {
		contexts[count] = rvt_preload_device(i);
		if (contexts[count] && !rvt_query_port(contexts[count], RVT_PRELOAD_PORT, &port) &&
		    port.link_layer == IBV_LINK_LAYER_ETHERNET)
			count++;
	}
	return rvt_cm_open(contexts, count);
}

struct rvt_cm *rvt_preload_cm(void)
{
	pthread_once(&listed, list_devices);
	pthread_mutex_lock(&mutex);
	if (!manager)
		manager = open_manager();
	pthread_mutex_unlock(&mutex);
	return manager;
}

void rvt_preload_count_contexts(int change)
{
	program_contexts += change;
}

/* One line of JSON in one write, since many processes may append to the file. */
static void append_counters(const char *path, struct ibv_context *context)
{
	char line[4096];
	size_t room = sizeof(line) - sizeof("}\n");
	size_t length =
		snprintf(line, room, "{\"pid\":%d,\"dev\":\"%s\"", getpid(), context->device->name);
	const char *name;
	uint64_t value;
	int fd;

	for (unsigned int i = 0; length < room && (name = rvt_counter_name(i)); i++)
		if (!rvt_query_counter(context, name, &value))
			length += snprintf(line + length, room - length, ",\"%s\":%" PRIu64, name,
					   value);
	length = stpcpy(line + strlen(line), "}\n") - line;
	fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0 || write(fd, line, length) < 0)
		rvt_fail(errno, "cannot write the counters to %s: %m", path);
	if (fd >= 0)
		close(fd);
}

/* Sends the messages and ACKs that are still owed, as a card would have done already. */
static void settle_devices(void)
{
	const char *path = getenv("RVT_COUNTERS");

	for (int i = 0; i < device_count; i++) {
		struct ibv_context *context = devices[i].context;

		if (context)
			rvt_settle(context);
		if (context && path && *path)
			append_counters(path, context);
	}
}

__attribute__((destructor)) static void leave(void)
{
	if (owner != getpid())
		return;
	if (manager)
		rvt_cm_disconnect_all(manager);
	settle_devices();
	owner = 0;

	/* Otherwise the program's threads may be in a device to the very end. */
	if (manager || program_contexts || pthread_mutex_trylock(&mutex))
		return;
	for (int i = 0; i < device_count; i++) {
		struct ibv_context *context = atomic_exchange(&devices[i].context, NULL);

		if (context)
			rvt_close_device(context);
	}
	pthread_mutex_unlock(&mutex);
}

/* Forked workers end here, without destructors. So may signal handlers: this waits a second at
 * most for a device, and takes no other lock but to save a trace. */
void _exit(int status)
{
	if (owner == getpid()) {
		settle_devices();
		rvt_recording_save();
	}
	for (;;)
		syscall(SYS_exit_group, status);
}
