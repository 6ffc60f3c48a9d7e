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

/** Waits for a run in progress, so the caller holds nothing that a task may want. */
void rvt_task_stop(struct rvt_task *task);

/** Whether the calling thread is inside this task. */
bool rvt_task_is_caller(const struct rvt_task *task);

int rvt_task_service(const struct rvt_task *task, uint32_t *service_id);

#endif
