/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_VERBS_POLLER_H
#define RVT_VERBS_POLLER_H

#include "core/device.h"

/** Stops the pollers of a context that is closing. Not under the mutex. */
void rvt_stop_pollers(struct rvt_context *context);

#endif
