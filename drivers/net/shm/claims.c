/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/claims.h"

#include <search.h>

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct shm_claim));
}

struct shm_held *rvt_shm_claims_add(struct shm_claims *claims, const struct shm_claim *claim)
{
	struct shm_held *held = malloc(sizeof(*held));

	if (held)
		*held = (struct shm_held){.claim = *claim, .attached = -1};
	if (!held || !tsearch(held, &claims->tree, compare)) {
		free(held);
		return NULL;
	}
	LIST_INSERT_HEAD(&claims->list, held, link);
	return held;
}

struct shm_held *rvt_shm_claims_find(const struct shm_claims *claims, const struct shm_claim *claim)
{
	struct shm_held **found = tfind(claim, &claims->tree, compare);

	return found ? *found : NULL;
}

void rvt_shm_claims_remove(struct shm_claims *claims, struct shm_held *held)
{
	if (claims->untold == held)
		claims->untold = LIST_NEXT(held, link);
	LIST_REMOVE(held, link);
	tdelete(held, &claims->tree, compare);
	free(held);
}

void rvt_shm_claims_clear(struct shm_claims *claims)
{
	tdestroy(claims->tree, free);
	*claims = (struct shm_claims){0};
}
