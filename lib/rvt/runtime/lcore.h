/* SPDX-License-Identifier: BSD-3-Clause */
/* Tasks that dedicated cores spin on: engines and CQ pollers. */
#ifndef RVT_RUNTIME_LCORE_H
#define RVT_RUNTIME_LCORE_H

#include <stdbool.h>
#include <stdint.h>

struct rvt_task;

/**
 * Calls @p run over and over on @p cpu, in turn with that CPU's other tasks. With RVT_CPU_NONE it
 * becomes an rte_service instead, for the program to map. @p run returns how much work it found.
 */
int rvt_task_start(struct rvt_task **task, const char *kind, int cpu, unsigned int (*run)(void *),
		   void *arg);

/**
 * No run begins after this. Waits for one in progress, unless that is waiting for the caller or is
 * the caller, and returns whether it did. The caller holds no mutex and no token.
 */
bool rvt_task_halt(struct rvt_task *task);

/** Halts the task and frees it. */
void rvt_task_stop(struct rvt_task *task);

/** Whether the calling thread is inside this task. */
bool rvt_task_is_caller(const struct rvt_task *task);

int rvt_task_service(const struct rvt_task *task, uint32_t *service_id);

#endif
