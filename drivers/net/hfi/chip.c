/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "drivers/net/hfi/asic.h"
#include "drivers/net/hfi/chip.h"
#include "drivers/net/hfi/credit.h"
#include "drivers/net/hfi/csr.h"

#define MAX_CONTEXTS 160
#define MAX_ARRAY_ENTRIES 65536
#define CREDIT_RETURN_RATE 100

static bool is_within(struct hfi *hfi, uint32_t offset, uint64_t least, uint64_t most)
{
	return hfi_read(hfi, offset) - least <= most - least;
}

static int identify(struct hfi *hfi)
{
	uint64_t revision, details;

	if (hfi->pci->bar[0].size != HFI_BAR_SIZE)
		return hfi_fail(hfi, ENODEV,
				"its BAR is not 64 MiB: check the firmware's PCI settings");
	revision = hfi_read(hfi, CCE_REVISION);
	details = hfi_read(hfi, CCE_REVISION2);
	if (revision == UINT64_MAX)
		return hfi_fail(hfi, EIO,
				"the card reads all ones: reseat it, or power-cycle the host");
	hfi->revision = revision;
	hfi->id = details & 1;
	if (!HFI_BITS(revision, 7, 4) || HFI_BITS(details, 15, 8))
		return hfi_fail(hfi, ENOTSUP,
				"it is an A-step chip or an emulation: use a B-step card");
	if (!is_within(hfi, SEND_CONTEXTS, hfi->send_contexts, MAX_CONTEXTS) ||
	    !is_within(hfi, RCV_CONTEXTS, hfi->queues, MAX_CONTEXTS) ||
	    !is_within(hfi, SEND_DMA_ENGINES, hfi->sdma_engines, HFI_MAX_SDMA_ENGINES) ||
	    hfi_read(hfi, RCV_ARRAY_COUNT) > MAX_ARRAY_ENTRIES ||
	    hfi_read(hfi, SEND_PIO_MEM_SIZE) < hfi->send_contexts * (3 * HFI_MAX_MTU / 2))
		return hfi_fail(hfi, EIO, "the chip reports sizes that no HFI1 has");
	hfi_write(hfi, CCE_DC_CTRL, 0);
	hfi_read(hfi, CCE_DC_CTRL);
	hfi->guid = hfi_read(hfi, DC8051_LOCAL_GUID);
	return 0;
}

static void write_all(struct hfi *hfi, uint32_t offset, uint32_t stride, uint64_t count,
		      uint64_t value)
{
	for (uint32_t i = 0; i < count && i < MAX_ARRAY_ENTRIES; i++)
		hfi_write(hfi, offset + i * stride, value);
}

int rvt_hfi_reset_chip(struct hfi *hfi)
{
	int error = identify(hfi);

	if (error)
		return error;
	hfi_write(hfi, SEND_CTRL, 0);
	write_all(hfi, SEND_CTXT_CTRL, HFI_UNIT_STRIDE, hfi_read(hfi, SEND_CONTEXTS), 0);
	write_all(hfi, SEND_DMA_CTRL, HFI_UNIT_STRIDE, hfi_read(hfi, SEND_DMA_ENGINES), 0);
	hfi_write(hfi, RCV_CTRL, 0);
	write_all(hfi, RCV_CTXT_CTRL, HFI_UNIT_STRIDE, hfi_read(hfi, RCV_CONTEXTS), 0);
	write_all(hfi, CCE_INT_MASK, 8, CCE_INT_WORDS, 0);
	hfi_write(hfi, CCE_DC_CTRL, 1);
	hfi_read(hfi, CCE_DC_CTRL);
	error = rvt_pci_reset(hfi->pci);
	if (error)
		return error;
	hfi->owns_chip = true;
	hfi_write(hfi, CCE_DC_CTRL, 0);
	hfi_write(hfi, DCC_LED, 0);

	/* A module that was in reset starts up as one that has just been plugged in. */
	hfi->link.module_absent = !(hfi_read(hfi, ASIC_QSFP_OUT(hfi->id)) & QSFP_RESET_N);
	hfi_write(hfi, ASIC_QSFP_OUT(0), 0x1f);
	hfi_write(hfi, ASIC_QSFP_OUT(1), 0x1f);
	rvt_hfi_unlock(hfi, 0xff); /* whatever an earlier driver died holding */
	return 0;
}

/* Reset leaves these with bad parity. */
static void write_undefined_memories(struct hfi *hfi)
{
	uint64_t contexts = RTE_MIN(hfi_read(hfi, RCV_CONTEXTS), (uint64_t)MAX_CONTEXTS);

	write_all(hfi, CCE_INT_MAP, 8, CCE_INT_MAP_WORDS, 0);
	write_all(hfi, SEND_CTXT_CREDIT_ADDR, HFI_UNIT_STRIDE, hfi_read(hfi, SEND_CONTEXTS), 0);
	write_all(hfi, RCV_HDR_ADDR, HFI_UNIT_STRIDE, contexts, 0);
	write_all(hfi, RCV_HDR_TAIL_ADDR, HFI_UNIT_STRIDE, contexts,
		  HFI_STATUS_IOVA(hfi, unused_tail));
	for (uint32_t context = 0; context < contexts; context++)
		write_all(hfi, RCV_FLOW_TABLE + context * HFI_USER_STRIDE, 8, HFI_FLOWS, 0);
	write_all(hfi, RCV_ARRAY, 8, hfi_read(hfi, RCV_ARRAY_COUNT), RCV_ARRAY_WRITE);
}

/* It has a byte for each pair of QP numbers. */
static void write_qp_map(struct hfi *hfi)
{
	for (unsigned int first = 0; first < 256; first += 8) {
		uint64_t queues = 0;

		for (unsigned int i = 0; i < 8; i++)
			queues |= (uint64_t)(HFI_DATA_QUEUE + hfi_steered_to(hfi, 2 * (first + i)))
				  << 8 * i;
		hfi_write(hfi, RCV_QP_MAP + first, queues);
	}
}

/* Clears what the reset and the undefined memories may have raised, and then watches for more. */
static void enable_errors(struct hfi *hfi)
{
	static const uint32_t blocks[] = {
		CCE_ERR_STATUS,	 MISC_ERR_STATUS,     DCC_ERR_STATUS,	   RCV_ERR_STATUS,
		SEND_ERR_STATUS, SEND_PIO_ERR_STATUS, SEND_DMA_ERR_STATUS, SEND_EGRESS_ERR_STATUS,
	};

	for (size_t i = 0; i < RTE_DIM(blocks); i++) {
		uint64_t ignored = blocks[i] == MISC_ERR_STATUS ? MISC_ERR_AUTHENTICATION : 0;

		hfi_write(hfi, blocks[i] + HFI_ERR_CLEAR, UINT64_MAX);
		hfi_write(hfi, blocks[i] + HFI_ERR_MASK, ~ignored);
	}
	hfi_write(hfi, DC8051_ERR_CLEAR, UINT64_MAX);
	hfi_write(hfi, DC8051_ERR_ENABLE, UINT64_MAX);
}

void rvt_hfi_init_chip(struct hfi *hfi)
{
	static const struct {
		uint32_t offset;
		uint64_t value;
	} settings[] = {
		{SEND_CM_TIMER, CREDIT_RETURN_RATE},
		{SEND_BTH_QP, HFI_KDETH_PREFIX << 16},
		{RCV_BTH_QP, HFI_KDETH_PREFIX << 16},
		{RCV_VL15, HFI_CONTROL_QUEUE},
		{RCV_MULTICAST, HFI_CONTROL_QUEUE},
		{RCV_BYPASS, OPA_LRH_16B / 4 << 16 | HFI_CONTROL_QUEUE},
		{RCV_CTRL, RCV_CTRL_FEATURES},
	};

	write_undefined_memories(hfi);
	write_qp_map(hfi);
	enable_errors(hfi);
	for (size_t i = 0; i < RTE_DIM(settings); i++)
		hfi_write(hfi, settings[i].offset, settings[i].value);
	rvt_hfi_write_unit_table(hfi, SEND_CM_LOCAL_AU_TABLE, HFI_VCU);
}
