/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/exit_hook.h"

void (*_Atomic rvt_exit_hook)(rvt_context_test is_usable);
