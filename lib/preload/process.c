/* SPDX-License-Identifier: BSD-3-Clause */
/* The devices of this process, from their first use through fork() to exit. */
#include "preload.h"

#include "counters.h"
#include "util/cancel.h"
#include "verbs/exit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct device {
	struct ibv_device ibv;
	void *provider_ops[8]; /* zeros: libmlx5 and libefa look here to know their own devices */
	const char *spec;
	_Atomic(struct ibv_context *) context;
	int watcher; /* of its counters, while it is open; or -1 */
};

static struct device devices[RVT_PRELOAD_MAX_DEVICES];
static int device_count;
static pthread_once_t listed = PTHREAD_ONCE_INIT;

/* Recursive: the manager opens devices, and DPDK's plug-ins may call verbs as one opens. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Atomic(struct rvt_cm *) manager;
static atomic_int program_contexts;
static atomic_bool opening;
static atomic_int owner; /* the process that opened the devices; vfork() runs no handler */

/* The child has none of the threads, and shares the rings. It forgets all, and opens afresh. */
static void forget_devices(void)
{
	mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	for (int i = 0; i < device_count; i++) {
		if (devices[i].context && devices[i].watcher >= 0)
			close(devices[i].watcher);
		devices[i].context = NULL;
	}
	opening = false;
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
	snprintf(device->ibv.ibdev_path, sizeof(device->ibv.ibdev_path), "/sys/class/infiniband/%s",
		 name);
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

bool rvt_preload_is_opening(void)
{
	return opening;
}

static void open_device(struct device *device)
{
	struct ibv_context *context;

	opening = true;
	context = rvt_open_device(device->spec);
	opening = false;
	if (!context)
		return;
	context->device = &device->ibv; /* programs compare it with the one that they listed */
	device->watcher = rvt_preload_watch_counters(context);
	device->context = context;
}

struct ibv_context *rvt_preload_device(int index)
{
	struct ibv_context *context;
	RVT_NO_CANCEL();

	if (index < 0) {
		rvt_fail(ENODEV, "that device is not one of RVT_DEV");
		return NULL;
	}
	pthread_mutex_lock(&mutex);
	if (!devices[index].context)
		open_device(&devices[index]);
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
	RVT_NO_CANCEL();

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

static void write_counters(void)
{
	RVT_NO_CANCEL();

	for (int i = 0; i < device_count; i++) {
		struct ibv_context *context = devices[i].context;

		if (context)
			rvt_preload_write_counters(context, devices[i].watcher);
	}
}

__attribute__((destructor)) static void leave(void)
{
	if (owner != getpid())
		return;
	rvt_finish_connections();
	write_counters();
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

void rvt_preload_leave_at_once(void)
{
	if (owner != getpid())
		return;
	rvt_finish_process();
	write_counters();
}
