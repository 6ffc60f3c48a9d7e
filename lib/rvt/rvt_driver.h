/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * The header for drivers. core/driver.h says what a driver gives the library, and the others what
 * it may call. One with opcodes of its own adds transport/extension.h.
 */
#ifndef RVT_DRIVER_H
#define RVT_DRIVER_H

#include "core/completion.h"
#include "core/driver.h"
#include "engine/progress.h"
#include "runtime/eal.h"
#include "runtime/lcore.h"
#include "transport/entry.h"
#include "transport/opfn.h"
#include "util/mapping.h"
#include "util/random.h"
#include "util/thread.h"
#include "verbs/device.h"

#endif
