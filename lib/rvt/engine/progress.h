/* SPDX-License-Identifier: BSD-3-Clause */
/* Who runs an engine, and the token that keeps it to one of them at a time. */
#ifndef RVT_ENGINE_PROGRESS_H
#define RVT_ENGINE_PROGRESS_H

#include "engine/engine.h"
#include "util/fault.h"

/** Starts the lcores or background threads that the device's progress mode needs. */
int rvt_progress_start(struct rvt_device *device);
void rvt_progress_stop(struct rvt_device *device);

/** rvt_progress(), for callers that have a device. */
unsigned int rvt_progress_device(struct rvt_device *device);

/** The same for one engine. */
unsigned int rvt_engine_visit(struct rvt_engine *engine);

/** Sees to it that the engine looks at a QP's new requests. Never waits. */
void rvt_ring_doorbell(struct rvt_qp *qp);

/** Never waits, and gives way to control calls. */
static inline bool rvt_engine_try(struct rvt_engine *engine)
{
	rvt_expect_faults();
	if (!engine->unshared)
		return !rvt_load(&engine->waiters) && !atomic_exchange(&engine->token, true);
	rvt_store(&engine->token, true); /* it excludes nobody, but an exit looks at it */
	return true;
}

/** Takes the token for a control call, waiting if it must. */
void rvt_engine_hold(struct rvt_engine *engine);
void rvt_engine_release(struct rvt_engine *engine);

/** Returns whether it got the token before rvt_clock() reached @p limit. */
bool rvt_engine_hold_by(struct rvt_engine *engine, uint64_t limit);

/** Takes every token of a device. Its mutex is held. */
void rvt_engines_hold(struct rvt_device *device);
void rvt_engines_release(struct rvt_device *device);

#endif
