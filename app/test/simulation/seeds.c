/* SPDX-License-Identifier: BSD-3-Clause */
/* The simulation's fixed seeds. */
#include "world.h"

#include <inttypes.h>
#include <stdio.h>

SUITE("simulation/seeds", SUITE_NO_EAL);

TEST(every_request_completes_once_in_order_with_the_right_bytes)
{
	struct simulation_totals totals = expect_seeds_pass(&(struct simulation){0}, 1, 500);

	printf("# %" PRIu64 " connections, %" PRIu64 " packets, %" PRIu64
	       " resent; completions: %" PRIu64 " sent, %" PRIu64 " received, %" PRIu64
	       " failed, %" PRIu64 " flushed\n",
	       totals.connections, totals.packets, totals.retransmits, totals.succeeded,
	       totals.received, totals.failed, totals.flushed);
	EXPECT(totals.succeeded + totals.flushed);
}

TEST(a_seed_replays_exactly)
{
	char verdict[SIMULATION_VERDICT_MAX];
	uint64_t previous = 0;

	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct simulation_totals first = {0}, second = {0};

		simulate(&(struct simulation){0}, seed, &first, verdict);
		simulate(&(struct simulation){0}, seed, &second, verdict);
		EXPECT(!memcmp(&first, &second, sizeof(first)));
		EXPECT(first.digest != previous);
		previous = first.digest;
	}
}
