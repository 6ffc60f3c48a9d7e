/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/hfi/sdma.h"
#include "drivers/net/hfi/csr.h"

#define HALT_TIMEOUT (10 * HFI_MS)
#define IDLE_CYCLES 201 /* 250 ns, before the head is written to the host */

struct hfi_sdma_memory {
	struct {
		uint64_t data, control;
	} ring[HFI_SDMA_RING];
	uint8_t headers[HFI_SDMA_RING][HFI_MAX_HEADERS]; /* by a packet's first descriptor */
	alignas(64) volatile uint64_t head;
	alignas(64) uint8_t zeros[RVT_DMA_PAGE - 64];
};

#define IOVA_OF(sdma, member) ((sdma)->iova + offsetof(struct hfi_sdma_memory, member))

int rvt_hfi_init_sdma(struct hfi *hfi)
{
	uint64_t blocks = RTE_MIN(hfi_read(hfi, SEND_DMA_MEM_SIZE) / 64, UINT64_C(0xffff)) /
			  hfi->sdma_engines;
	int error = rvt_dma_alloc(hfi->pci, hfi->sdma_engines * sizeof(struct hfi_sdma_memory),
				  &hfi->sdma_memory);

	for (unsigned int unit = 0; !error && unit < hfi->sdma_engines; unit++) {
		struct hfi_sdma *sdma = &hfi->sdma[unit];

		sdma->memory = (struct hfi_sdma_memory *)hfi->sdma_memory.addr + unit;
		sdma->iova = hfi->sdma_memory.iova + unit * sizeof(*sdma->memory);
		hfi_write(hfi, hfi_unit(SEND_DMA_BASE_ADDR, unit), IOVA_OF(sdma, ring));
		hfi_write(hfi, hfi_unit(SEND_DMA_HEAD_ADDR, unit), IOVA_OF(sdma, head));
		hfi_write(hfi, hfi_unit(SEND_DMA_RELOAD_COUNT, unit), IDLE_CYCLES);
		hfi_write(hfi, hfi_unit(SEND_DMA_MEMORY, unit), blocks << 16 | blocks * unit);
		hfi_write(hfi, hfi_unit(SEND_DMA_ENG_ERR_STATUS + HFI_ERR_MASK, unit), UINT64_MAX);
		hfi_write(hfi, hfi_unit(SEND_DMA_CTRL + SEND_CHECK_ENABLE, unit), SEND_CHECKS);
	}
	return error;
}

static bool command(struct hfi *hfi, unsigned int unit, uint64_t control, uint64_t status)
{
	hfi_write(hfi, hfi_unit(SEND_DMA_CTRL, unit), control);
	return rvt_hfi_await(hfi, hfi_unit(SEND_DMA_STATUS, unit), status, status, HALT_TIMEOUT);
}

bool rvt_hfi_start_sdma(struct hfi *hfi, unsigned int unit)
{
	struct hfi_sdma *sdma = &hfi->sdma[unit];

	if (!command(hfi, unit, SDMA_HALT, SDMA_HALTED) ||
	    !command(hfi, unit, SDMA_CLEAN_UP, SDMA_CLEANED_UP))
		return false;
	/* The generation counter loads as its check is turned on. */
	hfi_write(hfi, hfi_unit(SEND_DMA_LEN_GEN, unit), HFI_SDMA_RING);
	hfi_write(hfi, hfi_unit(SEND_DMA_LEN_GEN, unit), HFI_SDMA_RING | SDMA_CHECK_GENERATION);
	hfi_write(hfi, hfi_unit(SEND_DMA_TAIL, unit), 0);
	sdma->memory->head = sdma->released = sdma->announced = sdma->tail = 0;
	hfi_write(hfi, hfi_unit(SEND_DMA_ENG_ERR_STATUS + HFI_ERR_CLEAR, unit), UINT64_MAX);
	hfi_write(hfi, hfi_unit(SEND_DMA_CTRL, unit), SDMA_ENABLE);
	sdma->running = true;
	return true;
}

static unsigned int release_up_to(struct hfi *hfi, unsigned int unit, uint32_t end, bool sent)
{
	struct hfi_sdma *sdma = &hfi->sdma[unit];
	unsigned int packets = 0;

	while (sdma->released != end) {
		struct hfi_held held = sdma->held[sdma->released++ % HFI_SDMA_RING];

		if (held.qp) {
			rvt_release_packet(held.qp, held.token, sent);
			packets++;
		}
	}
	if (sdma->released == sdma->tail)
		sdma->owner->busy_sdma &= ~(1u << unit);
	return packets;
}

unsigned int rvt_hfi_sdma_release(struct hfi *hfi, unsigned int unit, bool from_register)
{
	struct hfi_sdma *sdma = &hfi->sdma[unit];
	uint64_t head =
		from_register ? hfi_read(hfi, hfi_unit(SEND_DMA_HEAD, unit)) : sdma->memory->head;
	uint32_t done = (head - sdma->released) % HFI_SDMA_RING;

	/* Ignore a head outside the announced descriptors: the copy lags, or the card is faulty. */
	if (!done || head >= HFI_SDMA_RING || done > sdma->announced - sdma->released)
		return 0;
	if (from_register) /* or the old copy would come back into range a lap later */
		sdma->memory->head = head;
	rvt_dma_read_barrier();
	return release_up_to(hfi, unit, sdma->released + done, true);
}

bool rvt_hfi_stop_sdma(struct hfi *hfi, unsigned int unit, bool halt)
{
	struct hfi_sdma *sdma = &hfi->sdma[unit];
	bool stopped = !halt || command(hfi, unit, SDMA_HALT, SDMA_HALTED) ||
		       hfi_read(hfi, CCE_STATUS) & CCE_STATUS_FROZEN;

	if (!stopped) /* it must not read what is about to be released */
		rvt_pci_set_master(hfi->pci, false);
	hfi_write(hfi, hfi_unit(SEND_DMA_CTRL, unit), 0);
	if (sdma->running)
		rvt_hfi_sdma_release(hfi, unit, true);
	sdma->running = false;
	sdma->announced = sdma->tail;
	release_up_to(hfi, unit, sdma->tail, false);
	return stopped;
}

static void add_descriptor(struct hfi_sdma *sdma, uint64_t iova, uint64_t length)
{
	uint32_t index = sdma->tail % HFI_SDMA_RING;

	sdma->memory->ring[index].data = length << 48 | iova;
	sdma->memory->ring[index].control = sdma->tail++ / HFI_SDMA_RING % 4 << 2;
	sdma->held[index].qp = NULL;
}

bool rvt_hfi_sdma_send(struct hfi *hfi, unsigned int unit, const struct hfi_frame *frame,
		       const struct rvt_tx_packet *packet)
{
	struct hfi_sdma *sdma = &hfi->sdma[unit];
	uint32_t first = sdma->tail % HFI_SDMA_RING, last;

	if (unlikely(!sdma->running) ||
	    sdma->tail - sdma->released + packet->piece_count + 2 >= HFI_SDMA_RING)
		return false;
	memcpy(sdma->memory->headers[first], frame->headers, sizeof(frame->headers));
	add_descriptor(sdma, SDMA_FIRST | (IOVA_OF(sdma, headers) + first * HFI_MAX_HEADERS),
		       frame->header_length);
	for (unsigned int i = 0; i < packet->piece_count; i++) {
		const struct rvt_piece *piece = &packet->piece[i];
		const struct rvt_dma *region = piece->mr->priv;

		if (piece->length)
			add_descriptor(sdma, region->iova + RTE_PTR_DIFF(piece->addr, region->addr),
				       piece->length);
	}
	if (frame->trailer_length)
		add_descriptor(sdma, IOVA_OF(sdma, zeros), frame->trailer_length);
	last = (sdma->tail - 1) % HFI_SDMA_RING;
	sdma->memory->ring[last].data |= SDMA_LAST;
	sdma->memory->ring[last].control |= SDMA_HEAD_TO_HOST;
	sdma->held[last] = (struct hfi_held){packet->qp, packet->token};
	sdma->owner->busy_sdma |= 1u << unit;
	return true;
}

void rvt_hfi_sdma_announce(struct hfi *hfi, unsigned int unit)
{
	struct hfi_sdma *sdma = &hfi->sdma[unit];

	if (sdma->announced == sdma->tail)
		return;
	sdma->announced = sdma->tail;
	hfi_write(hfi, hfi_unit(SEND_DMA_TAIL, unit), sdma->tail % HFI_SDMA_RING);
}
