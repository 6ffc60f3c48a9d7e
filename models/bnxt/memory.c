/* SPDX-License-Identifier: BSD-3-Clause */
/* Page tables, and the rings under them. */
#include "models/bnxt/card.h"

enum {
	PAGE_VALID = 1,
	PAGE_LAST = 2,
	PAGE_NEXT_TO_LAST = 4,
	PAGE_FLAGS = 0xfff
};

static uint64_t table_entries(const struct pages *pages)
{
	return (1ull << pages->table_shift) / sizeof(uint64_t);
}

static bool read_table(struct thor *card, uint64_t table, uint64_t index, uint64_t *entry)
{
	if (!rvt_model_dma_read(card->model, table + 8 * index, entry, sizeof(*entry)))
		return false;
	if (!(*entry & PAGE_VALID))
		rvt_thor_refuse(card,
				"entry %" PRIu64 " of the page table at %#" PRIx64 " is not valid",
				index, table);
	return *entry & PAGE_VALID;
}

static bool page_entry(struct thor *card, const struct pages *pages, uint64_t page, uint64_t *entry)
{
	uint64_t table = pages->root, entries = table_entries(pages);

	if (page >= (pages->levels == 1 ? entries : entries * entries)) {
		rvt_thor_refuse(card, "page %" PRIu64 " is beyond a table of %u levels", page,
				pages->levels);
		return false;
	}
	if (pages->levels == 2 && !read_table(card, pages->root, page / entries, &table))
		return false;
	return read_table(card, table & ~(uint64_t)PAGE_FLAGS, page % entries, entry);
}

bool rvt_thor_locate(struct thor *card, const struct pages *pages, uint64_t offset, uint64_t *iova)
{
	uint64_t entry;

	if (!pages->levels) {
		*iova = pages->root + offset;
		return true;
	}
	if (!page_entry(card, pages, offset >> pages->shift, &entry))
		return false;
	*iova = (entry & ~(uint64_t)PAGE_FLAGS) + offset % (1ull << pages->shift);
	return true;
}

static bool transfer(struct thor *card, const struct pages *pages, uint64_t offset, uint8_t *data,
		     size_t length, bool write)
{
	uint64_t page_size = 1ull << pages->shift, iova;

	for (size_t done = 0, piece; done < length; done += piece) {
		piece = length - done;
		if (pages->levels)
			piece = RTE_MIN(piece, page_size - (offset + done) % page_size);
		if (!rvt_thor_locate(card, pages, offset + done, &iova) ||
		    !(write ? rvt_model_dma_write(card->model, iova, data + done, piece)
			    : rvt_model_dma_read(card->model, iova, data + done, piece)))
			return false;
	}
	return true;
}

bool rvt_thor_read(struct thor *card, const struct pages *pages, uint64_t offset, void *data,
		   size_t length)
{
	if (transfer(card, pages, offset, data, length, false))
		return true;
	memset(data, 0xff, length);
	return false;
}

bool rvt_thor_write(struct thor *card, const struct pages *pages, uint64_t offset, const void *data,
		    size_t length)
{
	return transfer(card, pages, offset, (uint8_t *)data, length, true);
}

/* Asks the IOMMU only: a read would race with the driver's own use of the memory. */
bool rvt_thor_is_mapped(struct thor *card, uint64_t iova, uint64_t length)
{
	struct rvt_model_host *host = card->model->host;

	for (size_t done = 0, piece; done < length; done += piece) {
		piece = length - done;
		if (!host->translate(host, iova + done, &piece, false)) {
			if (!piece) /* it is mapped, though the program has given up the pages */
				return true;
			rvt_thor_refuse(card, "the memory at %#" PRIx64 " is not mapped",
					iova + done);
			return false;
		}
	}
	return true;
}

void rvt_thor_check_kept(struct thor *card, const struct pages *pages)
{
	uint64_t iova;

	if (pages->root && rvt_thor_is_mapped(card, pages->root, 1) &&
	    rvt_thor_locate(card, pages, pages->levels ? (1ull << pages->shift) - 1 : 0, &iova))
		rvt_thor_is_mapped(card, iova, 1);
}

bool rvt_thor_decode_pages(struct thor *card, struct pages *pages, uint64_t root,
			   unsigned int levels, unsigned int size_code)
{
	static const uint8_t shifts[] = {12, 13, 16, 21, 23, 30};

	if (size_code >= RTE_DIM(shifts)) {
		rvt_thor_refuse(card, "%u is no page-size code", size_code);
		return false;
	}
	*pages = (struct pages){root, levels, shifts[size_code], PAGE_SHIFT_4K};
	return true;
}

/* A queue's table may go on past the bytes that it needs, but its end must be marked. */
static int check_entries(struct thor *card, const struct pages *pages, uint64_t count,
			 bool is_queue)
{
	uint64_t entry = 0, previous = PAGE_NEXT_TO_LAST;
	uint64_t first_used = count > 1 ? (1ull << pages->shift) - 1 : 0;

	for (uint64_t page = 0;; page++, previous = entry) {
		if (!page_entry(card, pages, page, &entry))
			return FW_INVALID;
		if ((entry & ~(uint64_t)PAGE_FLAGS) % (1ull << pages->shift))
			return rvt_thor_refuse(card, "page %" PRIu64 " is not aligned", page);
		/* A region may start anywhere in its first page, however large that is. */
		if (!rvt_thor_is_mapped(
			    card, (entry & ~(uint64_t)PAGE_FLAGS) + (page ? 0 : first_used), 1))
			return FW_INVALID;
		if (!is_queue && page + 1 == count)
			return FW_OK;
		if (is_queue && page && !(entry & PAGE_LAST) != !(previous & PAGE_NEXT_TO_LAST))
			return rvt_thor_refuse(card, "LAST and NEXT_TO_LAST are not on a queue's "
						     "final two pages");
		if (is_queue && (entry & PAGE_LAST))
			return page + 1 >= count
				       ? FW_OK
				       : rvt_thor_refuse(card, "a queue's pages end early");
	}
}

bool rvt_thor_check_pages(struct thor *card, const struct pages *pages, uint64_t length,
			  bool is_queue)
{
	uint64_t count = ((length - 1) >> pages->shift) + 1;
	unsigned int root_shift = pages->levels ? PAGE_SHIFT_4K : pages->shift;

	if (!length)
		return true;
	if (pages->levels > 2)
		rvt_thor_refuse(card, "a page table cannot have %u levels", pages->levels);
	else if (pages->root % (1ull << root_shift))
		rvt_thor_refuse(card, "the page at %#" PRIx64 " is not aligned", pages->root);
	else if (pages->levels)
		return !check_entries(card, pages, count, is_queue);
	else if (count > 1)
		rvt_thor_refuse(card, "%" PRIu64 " bytes do not fit in one page", length);
	else
		return rvt_thor_is_mapped(card, pages->root, is_queue ? length : 1);
	return false;
}

bool rvt_thor_read_entry(struct thor *card, const struct queue *queue, uint64_t cursor, void *entry)
{
	return rvt_thor_read(card, &queue->pages, cursor % queue->size * queue->stride, entry,
			     queue->stride);
}

void rvt_thor_produce(struct thor *card, struct queue *queue, uint8_t *entry, size_t phase_offset)
{
	size_t rest = phase_offset + 4;
	uint64_t iova;

	entry[phase_offset] |= !(queue->produced / queue->size % 2);
	if (rvt_thor_locate(card, &queue->pages, queue->produced++ % queue->size * queue->stride,
			    &iova) &&
	    rvt_model_dma_write(card->model, iova, entry, phase_offset) &&
	    rvt_model_dma_write(card->model, iova + rest, entry + rest, queue->stride - rest))
		rvt_model_dma_write(card->model, iova + phase_offset, entry + phase_offset, 4);
}
