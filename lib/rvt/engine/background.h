/* SPDX-License-Identifier: BSD-3-Clause */
/* progress=auto: a thread that runs an engine while the program is away. */
#ifndef RVT_ENGINE_BACKGROUND_H
#define RVT_ENGINE_BACKGROUND_H

#include "engine/engine.h"

int rvt_background_start(struct rvt_engine *engine);
void rvt_background_stop(struct rvt_background *background);
void rvt_background_free(struct rvt_background *background);

/** Wakes the thread if it would sleep past @p deadline with nobody else running the engine. */
void rvt_background_wake(struct rvt_background *background, uint64_t deadline);

/** The program has armed a CQ, and may be about to sleep. */
void rvt_background_take_over(struct rvt_background *background);

#endif
