/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/bnxt/ring.h"

#define ENTRIES_PER_PAGE (RVT_DMA_PAGE / sizeof(uint64_t))

/* One block holds the leaves and, behind them, the directory that level 2 needs. */
int rvt_bnxt_table_build(struct rvt_pci *pci, struct page_table *table,
			 const struct rvt_dma *memory, unsigned int shift, unsigned int flags)
{
	uint64_t first = memory->iova >> shift;
	size_t pages = ((memory->iova + memory->size - 1) >> shift) - first + 1;
	size_t leaves = (pages + ENTRIES_PER_PAGE - 1) / ENTRIES_PER_PAGE;
	size_t directory = leaves > 1 ? leaves : 0;
	uint64_t *entry;
	int error;

	*table = (struct page_table){.base = first << shift};
	if (pages == 1 && !(flags & TABLE_NOT_DIRECT))
		return 0;
	error = rvt_dma_alloc(pci, leaves * RVT_DMA_PAGE + directory * sizeof(*entry),
			      &table->memory);
	if (error)
		return error;
	entry = table->memory.addr;
	for (size_t i = 0; i < pages; i++)
		entry[i] = (first + i) << shift | PAGE_VALID;
	if (flags & TABLE_OF_QUEUE) {
		entry[pages - 1] |= PAGE_LAST;
		if (pages > 1)
			entry[pages - 2] |= PAGE_NEXT_TO_LAST;
	}
	for (size_t i = 0; i < directory; i++)
		entry[leaves * ENTRIES_PER_PAGE + i] =
			(table->memory.iova + i * RVT_DMA_PAGE) | PAGE_VALID;
	table->base = table->memory.iova + directory * RVT_DMA_PAGE;
	table->level = directory ? 2 : 1;
	return 0;
}

int rvt_bnxt_ring_alloc(struct rvt_pci *pci, struct ring *ring, uint32_t entries, size_t entry_size)
{
	int error = rvt_dma_alloc(pci, entries * entry_size, &ring->memory);

	ring->mask = entries - 1;
	return error ? error
		     : rvt_bnxt_table_build(pci, &ring->table, &ring->memory, PAGE_SHIFT_4K,
					    TABLE_OF_QUEUE);
}

void rvt_bnxt_ring_free(struct rvt_pci *pci, struct ring *ring)
{
	rvt_dma_free(pci, &ring->table.memory);
	rvt_dma_free(pci, &ring->memory);
}
