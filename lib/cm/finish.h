/* SPDX-License-Identifier: BSD-3-Clause */
/* No kernel disconnects for a manager that closes or exits, so it sees its last DREQs through. */
#ifndef RVT_CM_FINISH_H
#define RVT_CM_FINISH_H

#include "cm.h"

/** Resends the DREQs of cm->unheard until none is left, or the peers fall silent. */
void rvt_cm_finish_disconnecting(struct rvt_cm *cm);

/** Between these two, a normal exit ends the manager's connections. */
void rvt_cm_watch_exit(struct rvt_cm *cm);
void rvt_cm_unwatch_exit(struct rvt_cm *cm);

#endif
