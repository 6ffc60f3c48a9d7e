/* SPDX-License-Identifier: BSD-3-Clause */
/* Taking messages and running timers, in the manager's thread or in the program's. */
#ifndef RVT_CM_RUN_H
#define RVT_CM_RUN_H

#include "cm.h"

/** Under the mutex. Returns the time at which there is next something to do. */
uint64_t rvt_cm_run_once(struct rvt_cm *cm);

/** Unless a device allows none. The thread ends when it is woken and finds cm->stopping. */
int rvt_cm_start_thread(struct rvt_cm *cm);

#endif
