/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A thread that was cancelled inside rvt would leave a token or a lock held for ever. So only the
 * calls that wait for an event are cancellation points. Control calls turn cancellation off as they
 * begin. Posts and polls cannot afford to, and do it only where they enter the kernel.
 */
#ifndef RVT_UTIL_CANCEL_H
#define RVT_UTIL_CANCEL_H

#include <pthread.h>

static inline int rvt_cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void rvt_cancel_restore(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/** The rest of the enclosing block has no cancellation point. It nests, and keeps errno. */
#define RVT_NO_CANCEL() \
	__attribute__((cleanup(rvt_cancel_restore), unused)) const int rvt_cancel_state = \
		rvt_cancel_disable()

#endif
