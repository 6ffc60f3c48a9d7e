/* SPDX-License-Identifier: BSD-3-Clause */
/* The library's own threads. */
#ifndef RVT_UTIL_THREAD_H
#define RVT_UTIL_THREAD_H

#include <pthread.h>

/** Returns once the thread runs: with no signals, and on @p cpu unless that is RVT_CPU_NONE. */
int rvt_thread_start(pthread_t *thread, const char *name, int cpu, void *(*run)(void *), void *arg);

#endif
