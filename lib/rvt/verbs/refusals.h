/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libibverbs makes its calls through a private table behind the context. One that reaches an rvt
 * context is either newer than the preload library, or made by a program that runs without it.
 */
#ifndef RVT_VERBS_REFUSALS_H
#define RVT_VERBS_REFUSALS_H

#include <stdint.h>

typedef uintptr_t rvt_refusal_fn(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/** For verbs_context.priv: every call through it fails as on a device that lacks the call. */
extern rvt_refusal_fn *rvt_refusals[];

#endif
