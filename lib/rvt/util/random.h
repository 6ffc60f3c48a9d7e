/* SPDX-License-Identifier: BSD-3-Clause */
/* Random numbers. rte_rand() has one state per lcore, and needs the EAL. */
#ifndef RVT_UTIL_RANDOM_H
#define RVT_UTIL_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

/** A number from the kernel, which a peer cannot predict. It is no cancellation point. */
static inline uint32_t rvt_entropy(void)
{
	uint32_t value = 0;

	return getentropy(&value, sizeof(value)) ? (uint32_t)getpid() : value;
}

/** The next number of a sequence that @p state seeds (SplitMix64). */
static inline uint64_t rvt_random(uint64_t *state)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
	return mixed ^ (mixed >> 31);
}

static inline bool rvt_chance(uint64_t *state, double probability)
{
	return (double)(rvt_random(state) >> 11) * 0x1p-53 < probability;
}

#endif
