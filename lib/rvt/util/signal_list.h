/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A list that any thread adds to without waiting, and that one consumer takes whole. A node is on
 * it at most once, so it never fills: it says "look at me", and the node's owner says at what.
 */
#ifndef RVT_UTIL_SIGNAL_LIST_H
#define RVT_UTIL_SIGNAL_LIST_H

#include "util/base.h"

struct rvt_signal {
	struct rvt_signal *next;
	atomic_bool listed;
};

struct rvt_signal_list {
	_Atomic(struct rvt_signal *) newest;
};

/** Sequentially consistent: the consumer sees all that was written before. */
static inline void rvt_signal_raise(struct rvt_signal_list *list, struct rvt_signal *signal)
{
	struct rvt_signal *newest;

	if (atomic_exchange(&signal->listed, true))
		return;
	newest = rvt_load(&list->newest);
	do
		signal->next = newest;
	while (!atomic_compare_exchange_weak(&list->newest, &newest, signal));
}

static inline bool rvt_signal_pending(struct rvt_signal_list *list)
{
	return atomic_load(&list->newest) != NULL;
}

/** Empties the list into a chain, oldest first, to be walked with rvt_signal_next(). */
static inline struct rvt_signal *rvt_signal_take(struct rvt_signal_list *list)
{
	struct rvt_signal *rest = atomic_exchange(&list->newest, NULL), *oldest = NULL;

	while (rest) {
		struct rvt_signal *signal = rest;

		rest = signal->next;
		signal->next = oldest;
		oldest = signal;
	}
	return oldest;
}

/** Removes the first node of a chain. From here on it can be raised again. */
static inline struct rvt_signal *rvt_signal_next(struct rvt_signal **chain)
{
	struct rvt_signal *signal = *chain;

	*chain = signal->next;
	(void)atomic_exchange(&signal->listed, false);
	return signal;
}

#endif
