/* SPDX-License-Identifier: BSD-3-Clause */
/* The blocks, services and groups that a device holds, kept so that rvtd can be told them again. */
#ifndef RVT_SHM_CLAIMS_H
#define RVT_SHM_CLAIMS_H

#include "drivers/net/shm/channel.h"

struct shm_held {
	struct shm_claim claim;
	LIST_ENTRY(shm_held) link;
	struct shm_channel *listener; /* of a service */
	int attached;		      /* a descriptor that goes to rvtd with the claim, or -1 */
};

/** It starts zeroed. */
struct shm_claims {
	void *tree;
	LIST_HEAD(, shm_held) list; /* newest first */
	struct shm_held *untold; /* rvtd has yet to hear of this one, and of all that are older */
};

/** NULL if there is no memory. The claim must be a new one. */
struct shm_held *rvt_shm_claims_add(struct shm_claims *claims, const struct shm_claim *claim);
struct shm_held *rvt_shm_claims_find(const struct shm_claims *claims,
				     const struct shm_claim *claim);
void rvt_shm_claims_remove(struct shm_claims *claims, struct shm_held *held);
void rvt_shm_claims_clear(struct shm_claims *claims);

#endif
