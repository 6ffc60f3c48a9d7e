/* SPDX-License-Identifier: BSD-3-Clause */
/* A bounded supply of equal blocks that an engine takes from without allocating. */
#ifndef RVT_UTIL_SLAB_H
#define RVT_UTIL_SLAB_H

#include "util/memory.h"

#include <stdbool.h>

/** Its memory is only address space until a block is first used. */
struct rvt_slab {
	char *memory;
	size_t block_size, size, used;
	void *free; /* the last block given back is the first taken, while it is still in cache */
};

static inline bool rvt_slab_init(struct rvt_slab *slab, size_t block_size, size_t blocks)
{
	*slab = (struct rvt_slab){.block_size = block_size, .size = block_size * blocks};
	slab->memory = rvt_map_sparse(slab->size);
	return slab->memory != NULL;
}

static inline void rvt_slab_destroy(struct rvt_slab *slab)
{
	rvt_unmap_sparse(slab->memory, slab->size);
}

/** Not zeroed. NULL if all are in use. */
static inline void *rvt_slab_take(struct rvt_slab *slab)
{
	void *block = slab->free;

	if (block) {
		slab->free = *(void **)block;
	} else if (slab->memory && slab->used < slab->size) {
		block = slab->memory + slab->used;
		slab->used += slab->block_size;
	}
	return block;
}

static inline void rvt_slab_give(struct rvt_slab *slab, void *block)
{
	*(void **)block = slab->free;
	slab->free = block;
}

#endif
