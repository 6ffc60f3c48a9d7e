/* SPDX-License-Identifier: BSD-3-Clause */
/* The bookkeeping that all verbs objects share. */
#ifndef RVT_VERBS_OBJECT_H
#define RVT_VERBS_OBJECT_H

#include "core/driver.h"
#include "engine/progress.h"
#include "util/cancel.h"

static inline void rvt_unlock_scope(pthread_mutex_t **mutex)
{
	int saved = errno;

	pthread_mutex_unlock(*mutex);
	errno = saved;
}

/** Holds the device's mutex, with cancellation off, to the end of the enclosing block. */
#define RVT_LOCK_DEVICE(device) \
	RVT_NO_CANCEL(); \
	__attribute__((cleanup(rvt_unlock_scope), unused)) pthread_mutex_t *rvt_scope = \
		&(device)->mutex; \
	pthread_mutex_lock(rvt_scope)

/** Calls one of the driver's optional object operations; those that return int give 0 if absent. */
#define RVT_ASK_DRIVER(device, operation, ...) \
	((device)->driver->objects.operation ? (device)->driver->objects.operation(__VA_ARGS__) : 0)
#define RVT_TELL_DRIVER(device, operation, ...) \
	do { \
		if ((device)->driver->objects.operation) \
			(device)->driver->objects.operation(__VA_ARGS__); \
	} while (0)

/* These are under the device's mutex. */

/** Refuses one more object if the device is at its limit for the kind. */
int rvt_object_admit(const struct rvt_device *device, enum rvt_object_kind kind);
void rvt_object_add(struct ibv_context *context, enum rvt_object_kind kind,
		    struct rvt_object *object, void *handle);
void rvt_object_remove(struct ibv_context *context, enum rvt_object_kind kind,
		       struct rvt_object *object);

/** Frees the memory behind an object's handle, unless its context keeps that. */
void rvt_object_free(struct ibv_context *context, void *handle);

/** EBUSY if other objects refer to this one. */
int rvt_object_check_unused(enum rvt_object_kind kind, const struct rvt_object *object);

/** Refuses a @p value that is above the device's @p limit, by its @p name. */
int rvt_check_limit(const char *name, uint64_t value, uint64_t limit);

/** Drops an object's asynchronous events and waits for those that were got. Not under the mutex. */
void rvt_object_retire_events(struct ibv_context *context, struct rvt_event_source *source);

/** Destroys whatever is left in a context. Not under the mutex. */
void rvt_destroy_objects(struct rvt_context *context);

int rvt_check_port(uint8_t port, const char *name);

/** Checks the address of a handle or a QP. @p name is what the caller calls it. */
int rvt_check_address(struct rvt_device *device, const struct ibv_ah_attr *attr, const char *name);

#endif
