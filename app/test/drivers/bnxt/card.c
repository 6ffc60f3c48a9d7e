/* SPDX-License-Identifier: BSD-3-Clause */
#include "card.h"

#include <stdio.h>

void cards_begin(void)
{
	bench_use_driver("bnxt,pci=model");
}

struct pair cards_create(struct setup *setup)
{
	static unsigned int seed;
	char keys[32];

	cards_begin();
	snprintf(keys, sizeof(keys), "seed=%u", ++seed);
	if (!setup->keys)
		setup->keys = keys;
	return pair_create_with(setup);
}

void expect_run(struct ibv_cq *cq, enum ibv_wc_status status, uint64_t first, uint64_t last)
{
	for (uint64_t wr_id = first; wr_id <= last; wr_id++)
		EXPECT_EQ(expect_on(cq, status).wr_id, wr_id);
}

void post_sends(struct end *from, const struct end *to, unsigned int count)
{
	while (count--)
		post_send(from, to, 8);
}
