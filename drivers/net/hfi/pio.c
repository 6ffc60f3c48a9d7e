/* SPDX-License-Identifier: BSD-3-Clause */
/* Programmed I/O: the CPU writes a packet into the chip, 64 bytes to a credit. */
#include <rte_atomic.h>

#include "drivers/net/hfi/hfi.h"

#define MAX_BLOCKS 1024
#define ALL_VLS 0x80ff

static uint64_t placement(const struct hfi *hfi, unsigned int lane)
{
	return (uint64_t)hfi->pio_blocks << 48 | (uint64_t)(1 + lane * hfi->pio_blocks) << 32;
}

void rvt_hfi_init_pio(struct hfi *hfi)
{
	uint64_t blocks =
		hfi_read(hfi, SEND_PIO_MEM_SIZE) / PIO_BLOCK - 1; /* block 0 is reserved */

	hfi->pio_blocks = RTE_MIN(blocks / HFI_LANES, (uint64_t)MAX_BLOCKS);
	for (unsigned int lane = 0; lane < HFI_LANES; lane++) {
		uint32_t context = hfi_unit(SEND_CTXT_CTRL, lane);
		unsigned int vl = lane == HFI_MANAGEMENT_LANE ? OPA_MANAGEMENT_VL : lane;

		/* Eight contexts share the layout of a line, each with its own word in it. */
		hfi->pio[lane].credits = &hfi_status(hfi)->credits[lane].word[lane % 8];
		hfi_write(hfi, context, placement(hfi, lane));
		hfi_write(hfi, context + SEND_CHECK_ENABLE, SEND_CHECKS);
		hfi_write(hfi, context + SEND_CHECK_VL, ALL_VLS & ~HFI_BIT(vl));
		hfi_write(hfi, hfi_unit(SEND_CTXT_ERR_STATUS + HFI_ERR_MASK, lane), UINT64_MAX);
		hfi_write(hfi, hfi_unit(SEND_CTXT_CREDIT_ADDR, lane),
			  HFI_STATUS_IOVA(hfi, credits) +
				  lane * sizeof(hfi_status(hfi)->credits[0]));
		hfi_write(hfi, hfi_unit(SEND_CTXT_CREDIT_CTRL, lane), hfi->pio_blocks / 4);
	}
}

bool rvt_hfi_start_pio(struct hfi *hfi, unsigned int lane)
{
	struct hfi_pio *pio = &hfi->pio[lane];

	hfi_status(hfi)->credits[lane].word[lane % 8] = 0;
	pio->filled = pio->freed = pio->offset = 0;

	hfi_write(hfi, hfi_unit(SEND_CTXT_ERR_STATUS + HFI_ERR_CLEAR, lane), UINT64_MAX);
	hfi_write(hfi, SEND_PIO_INIT, lane << 8 | PIO_INIT_ONE);
	hfi_read(hfi, SEND_PIO_INIT);
	rvt_hfi_delay(2 * HFI_US);
	if (!rvt_hfi_await(hfi, SEND_PIO_INIT, PIO_INIT_BUSY | PIO_INIT_FAILED, 0, HFI_MS))
		return false;
	hfi_write(hfi, hfi_unit(SEND_CTXT_CTRL, lane), placement(hfi, lane) | 1);
	hfi_read(hfi, hfi_unit(SEND_CTXT_CTRL, lane));
	pio->enabled = true;
	return true;
}

void rvt_hfi_stop_pio(struct hfi *hfi, unsigned int lane)
{
	hfi->pio[lane].enabled = false;
	hfi_write(hfi, hfi_unit(SEND_CTXT_CTRL, lane), placement(hfi, lane));
	hfi_read(hfi, hfi_unit(SEND_CTXT_CTRL, lane));
	rvt_hfi_delay(HFI_US); /* for a last credit return to land */
}

/* Whether the chip has freed the blocks before @p mark. If not, it is asked to say so sooner. */
bool rvt_hfi_pio_has_sent(struct hfi *hfi, unsigned int lane, uint32_t mark)
{
	struct hfi_pio *pio = &hfi->pio[lane];
	uint32_t needed = mark - pio->freed, outstanding = pio->filled - pio->freed, fresh;

	if (!needed || needed > outstanding)
		return true;
	fresh = (*pio->credits - pio->freed) & CREDIT_COUNT;
	if (likely(fresh <= outstanding))
		pio->freed += fresh;
	if (fresh >= needed && fresh <= outstanding)
		return true;
	hfi->starved |= 1u << lane;
	return false;
}

/* Below its threshold, the chip keeps freed credits to itself. */
void rvt_hfi_ask_for_credits(struct hfi *hfi)
{
	for (; hfi->starved; hfi->starved &= hfi->starved - 1) {
		hfi_write(hfi, hfi_unit(SEND_CTXT_CREDIT_FORCE, rte_bsf32(hfi->starved)), 1);
		hfi_write(hfi, hfi_unit(SEND_CTXT_CREDIT_FORCE, rte_bsf32(hfi->starved)), 0);
	}
}

bool rvt_hfi_pio_send(struct hfi *hfi, unsigned int lane, const struct hfi_frame *frame,
		      const struct rvt_tx_packet *packet)
{
	struct hfi_pio *pio = &hfi->pio[lane];
	uint32_t blocks = (frame->length + PIO_BLOCK - 1) / PIO_BLOCK;
	uint32_t filled = frame->header_length + packet->payload_length;
	uint64_t words[(HFI_MAX_HEADERS + HFI_MAX_MTU + 2 * PIO_BLOCK) / 8];

	if (unlikely(!pio->enabled || *pio->credits & CREDIT_HALTED) ||
	    !rvt_hfi_pio_has_sent(hfi, lane, pio->filled + blocks - hfi->pio_blocks))
		return false;

	/* The chip takes only aligned words and whole blocks, so the pieces are joined first. */
	memcpy(words, frame->headers, sizeof(frame->headers));
	if (!rvt_packet_copy_payload(packet, (uint8_t *)words + frame->header_length))
		return false;
	memset((uint8_t *)words + filled, 0, blocks * PIO_BLOCK - filled);
	for (uint32_t block = 0; block < blocks; block++) {
		uint32_t to = PIO_WINDOW(lane) + pio->offset + (block ? 0 : PIO_START_OF_PACKET);

		for (unsigned int i = 0; i < PIO_BLOCK / 8; i++)
			hfi_write(hfi, to + 8 * i, words[block * (PIO_BLOCK / 8) + i]);
		pio->offset += PIO_BLOCK;
		if (pio->offset == hfi->pio_blocks * PIO_BLOCK)
			pio->offset = 0;
	}
	rte_wmb(); /* in case the window is mapped for write combining */
	pio->filled += blocks;
	return true;
}
