/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Bus addresses. They are handed out in rising order, with an unmapped page after each mapping, so
 * that an overrun or a stale address faults in the IOMMU and corrupts nothing.
 */
#include <errno.h>
#include <numa.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "drivers/bus/pci/backend.h"
#include "util/memory.h"

/* Above the MSI window, and within the narrowest IOMMU. */
#define FIRST_IOVA (1ull << 32)
#define END_IOVA (1ull << 39)

/* The index of the first mapping that ends after @p iova. */
static size_t search(const struct rvt_pci_function *function, uint64_t iova)
{
	size_t low = 0, high = function->mappings;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (function->mapping[middle].iova + function->mapping[middle].size > iova)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Gives the mapping the first free addresses at or after @p from. */
static bool place(const struct rvt_pci_function *function, struct rvt_dma_mapping *mapping,
		  uint64_t from)
{
	uint64_t align = mapping->size < RVT_HUGEPAGE_SIZE ? RVT_DMA_PAGE : RVT_HUGEPAGE_SIZE;

	for (size_t i = search(function, from - 1);; i++) {
		uint64_t limit = i < function->mappings ? function->mapping[i].iova : END_IOVA;

		mapping->iova = from + (((uintptr_t)mapping->addr - from) & (align - 1));
		if (mapping->iova < limit && mapping->size < limit - mapping->iova)
			return true;
		if (i == function->mappings)
			return false;
		from = limit + function->mapping[i].size + RVT_DMA_PAGE;
	}
}

static bool make_room(struct rvt_pci_function *function)
{
	size_t room = 2 * function->mappings + 16;
	struct rvt_dma_mapping *grown;

	if (function->mappings < function->mapping_room)
		return true;
	grown = reallocarray(function->mapping, room, sizeof(*grown));
	if (!grown)
		return false;
	function->mapping = grown;
	function->mapping_room = room;
	return true;
}

static bool insert(struct rvt_pci_function *function, struct rvt_dma_mapping *mapping)
{
	bool placed;

	rvt_lock(&function->lock);
	placed = make_room(function) &&
		 ((function->next_iova && place(function, mapping, function->next_iova)) ||
		  place(function, mapping, FIRST_IOVA));
	if (placed) {
		size_t i = search(function, mapping->iova);

		memmove(&function->mapping[i + 1], &function->mapping[i],
			(function->mappings++ - i) * sizeof(*mapping));
		function->mapping[i] = *mapping;
		function->next_iova = mapping->iova + mapping->size + RVT_DMA_PAGE;
	}
	rvt_unlock(&function->lock);
	return placed;
}

static struct rvt_dma_mapping take_out(struct rvt_pci_function *function, uint64_t iova)
{
	struct rvt_dma_mapping mapping;
	size_t i;

	rvt_lock(&function->lock);
	i = search(function, iova);
	mapping = function->mapping[i];
	memmove(&function->mapping[i], &function->mapping[i + 1],
		(--function->mappings - i) * sizeof(mapping));
	rvt_unlock(&function->lock);
	return mapping;
}

void *rvt_dma_translate(struct rvt_pci_function *function, uint64_t iova, size_t *length,
			bool write)
{
	void *memory = NULL;
	size_t i;

	rvt_lock(&function->lock);
	i = search(function, iova);
	if (i < function->mappings) {
		const struct rvt_dma_mapping *mapping = &function->mapping[i];

		if (iova >= mapping->iova && (mapping->writable || !write)) {
			*length = RTE_MIN(*length, mapping->iova + mapping->size - iova);
			memory = mapping->addr + (iova - mapping->iova);
		}
	}
	rvt_unlock(&function->lock);
	return memory;
}

int rvt_dma_map(struct rvt_pci *pci, void *addr, size_t size, bool writable, struct rvt_dma *dma)
{
	struct rvt_pci_function *function = rvt_pci_function_of(pci);
	size_t offset = (uintptr_t)addr % RVT_DMA_PAGE;
	struct rvt_dma_mapping mapping = {.addr = RTE_PTR_SUB(addr, offset),
					  .size = RTE_ALIGN_CEIL(offset + size, RVT_DMA_PAGE),
					  .writable = writable};
	int error;

	if (!size)
		return rvt_fail(EINVAL, "%s: cannot map an empty range for DMA", pci->name);
	if (size >= END_IOVA || !insert(function, &mapping))
		return rvt_fail(ENOMEM, "%s: no bus addresses for %zu more bytes: deregister some",
				pci->name, size);
	error = function->backend->map ? function->backend->map(function, &mapping) : 0;
	if (error) {
		take_out(function, mapping.iova);
		return error;
	}
	*dma = (struct rvt_dma){.addr = addr, .iova = mapping.iova + offset, .size = size};
	return 0;
}

void rvt_dma_unmap(struct rvt_pci *pci, struct rvt_dma *dma)
{
	struct rvt_pci_function *function = rvt_pci_function_of(pci);
	struct rvt_dma_mapping mapping;

	if (!dma->size)
		return;
	mapping = take_out(function, dma->iova);
	function->backend->unmap(function, &mapping);
	*dma = (struct rvt_dma){0};
}

int rvt_dma_alloc(struct rvt_pci *pci, size_t size, struct rvt_dma *dma)
{
	size_t whole = RTE_ALIGN_CEIL(size, RVT_DMA_PAGE);
	void *addr = mmap(NULL, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error;

	if (addr == MAP_FAILED)
		return rvt_fail(ENOMEM, "%s: no memory for %zu bytes of DMA", pci->name, size);
	/* After a fork, a copy on write would part the driver from the pages that the card has. */
	madvise(addr, whole, MADV_DONTFORK);
	if (pci->numa_node >= 0 && numa_available() == 0)
		numa_tonode_memory(addr, whole, pci->numa_node);
	error = rvt_dma_map(pci, addr, whole, true, dma);
	if (error)
		munmap(addr, whole);
	return error;
}

void rvt_dma_free(struct rvt_pci *pci, struct rvt_dma *dma)
{
	struct rvt_dma freed = *dma;

	rvt_dma_unmap(pci, dma);
	if (freed.size)
		munmap(freed.addr, freed.size);
}
