/* SPDX-License-Identifier: BSD-3-Clause */
/* How the connection manager, which stands above the library, takes its turn in a normal exit. */
#ifndef RVT_UTIL_EXIT_HOOK_H
#define RVT_UTIL_EXIT_HOOK_H

#include <stdbool.h>

struct ibv_context;

/** Whether a context is still open, has its port, and may be used by the exiting thread. */
typedef bool (*rvt_context_test)(const struct ibv_context *context);

/**
 * Unless NULL, it runs once what the program posted has left, so that no disconnect overtakes a
 * message, and before the drivers hear of the exit. No token is held.
 */
extern void (*_Atomic rvt_exit_hook)(rvt_context_test is_usable);

#endif
