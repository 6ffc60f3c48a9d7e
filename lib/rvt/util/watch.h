/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A watch records which pages of a range are lost: the program has unmapped, replaced or discarded
 * them since it was made. unmap.c reports each loss before it happens, from any thread and perhaps
 * from inside malloc().
 */
#ifndef RVT_UTIL_WATCH_H
#define RVT_UTIL_WATCH_H

#include "util/biased_lock.h"

#include <stddef.h>

struct rvt_watch;

/** NULL, with the error set, if there is no memory. */
struct rvt_watch *rvt_watch_create(const void *addr, size_t length);
void rvt_watch_destroy(struct rvt_watch *watch);

/** Has @p word set to 0 as soon as any page is lost, which may be now. */
void rvt_watch_clear_on_loss(struct rvt_watch *watch, _Atomic uint32_t *word);

/** Whether no page is lost in this part of its range. */
bool rvt_watch_is_intact(const struct rvt_watch *watch, const void *addr, size_t length);

/** Whether any watch has a page in the range. */
bool rvt_is_watched(uintptr_t start, uintptr_t end);

/** Marks the pages of a range as lost in every watch. Returns whether that changed any watch. */
bool rvt_lose_pages(uintptr_t start, uintptr_t end);

/**
 * Something that asks a watch and then touches the memory, such as an engine. It has finished with
 * what it was told when its lock is free, or when its pass has changed.
 */
struct rvt_watch_user {
	const struct rvt_biased_lock *lock;
	const volatile uint64_t *pass;
	struct rvt_watch_user *next;
};

void rvt_watch_user_add(struct rvt_watch_user *user);
void rvt_watch_user_remove(struct rvt_watch_user *user);

/** Waits until no user can be touching a page that is marked as lost. */
void rvt_await_watch_users(void);

#endif
