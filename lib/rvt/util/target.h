/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_UTIL_TARGET_H
#define RVT_UTIL_TARGET_H

/**
 * Lets a function use further instruction sets. Tuned for the CPU that DPDK's flags name, gcc would
 * split each 32-byte move in two. Clang 14 drops the whole attribute if it names that tuning.
 */
#ifdef __clang__
#define RVT_TARGET(features) __attribute__((target(features)))
#else
#define RVT_TARGET(features) __attribute__((target(features ",tune=generic")))
#endif

#endif
