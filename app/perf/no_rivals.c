/* SPDX-License-Identifier: BSD-3-Clause */
/* rvt-perf has no rival. In the benchmark, the linker finds bench/rivals.c and leaves this out. */
#include "contender.h"

const struct entrant rivals[] = {{0}};
