/* SPDX-License-Identifier: BSD-3-Clause */
/* What interrupts would announce is polled here, once a millisecond, and put right. */
#include <inttypes.h>

#include "drivers/net/hfi/hfi.h"

#define FREEZE_PATIENCE (20 * HFI_MS)

/* Those that matter also freeze the chip or halt a sender. These are only reported. */
static const struct error_register {
	uint32_t offset;
	const char *block;
	uint64_t expected;
} error_registers[] = {
	{CCE_ERR_STATUS, "control", 0},
	{MISC_ERR_STATUS, "security", MISC_ERR_AUTHENTICATION},
	{DCC_ERR_STATUS, "link", UINT64_MAX}, /* what the fabric sends us ends up here */
	{RCV_ERR_STATUS, "receive", 0},
	{SEND_ERR_STATUS, "send", 0},
	{SEND_PIO_ERR_STATUS, "PIO", 0},
	{SEND_DMA_ERR_STATUS, "SDMA", 0},
	{SEND_EGRESS_ERR_STATUS, "egress", EGRESS_ERR_NO_LINK},
};

static bool is_dead(const struct hfi *hfi)
{
	return hfi->link.state == HFI_LINK_DEAD;
}

void rvt_hfi_give_up(struct hfi *hfi, const char *why)
{
	if (is_dead(hfi))
		return;
	hfi_log(hfi, ERROR, "%s. The device is lost: close it and open it again", why);
	hfi_write(hfi, CCE_CTRL, CCE_CTRL_FREEZE);
	rvt_hfi_stop_core(hfi);
	rvt_pci_set_master(hfi->pci, false);
	hfi->link.state = HFI_LINK_DEAD;
	hfi->device->port.attr.phys_state = OPA_PHYS_DISABLED;
	for (unsigned int lane = 0; lane < HFI_DATA_VLS; lane++)
		rvt_hfi_stop_sdma(hfi, lane, false);
	rvt_device_fatal(hfi->device);
}

void rvt_hfi_start_data_path(struct hfi *hfi)
{
	bool started = true;

	if (hfi->link.state != HFI_LINK_UP)
		return;
	for (unsigned int lane = 0; lane < HFI_LANES; lane++)
		started &= hfi->pio[lane].enabled || rvt_hfi_start_pio(hfi, lane);
	for (unsigned int lane = 0; hfi->active && lane < HFI_DATA_VLS; lane++)
		started &= hfi->sdma[lane].running || rvt_hfi_start_sdma(hfi, lane);
	hfi_write(hfi, RCV_CTRL, RCV_CTRL_FEATURES | RCV_CTRL_PORT);
	if (!started)
		rvt_hfi_give_up(hfi, "a send context or an SDMA engine does not start");
}

void rvt_hfi_freeze_and_thaw(struct hfi *hfi)
{
	hfi_write(hfi, CCE_CTRL, CCE_CTRL_FREEZE);
	if (!rvt_hfi_await(hfi, CCE_STATUS, CCE_STATUS_FROZEN, CCE_STATUS_FROZEN,
			   FREEZE_PATIENCE)) {
		rvt_hfi_give_up(hfi, "the chip does not freeze");
		return;
	}
	for (unsigned int lane = 0; lane < HFI_LANES; lane++)
		rvt_hfi_stop_pio(hfi, lane);
	for (unsigned int lane = 0; lane < HFI_DATA_VLS; lane++)
		rvt_hfi_stop_sdma(hfi, lane, false);
	rvt_hfi_stop_receive(hfi);
	hfi_write(hfi, CCE_CTRL, CCE_CTRL_UNFREEZE);
	if (!rvt_hfi_await(hfi, CCE_STATUS, CCE_STATUS_FROZEN, 0, FREEZE_PATIENCE)) {
		rvt_hfi_give_up(hfi, "the chip stays frozen");
		return;
	}
	rvt_hfi_start_receive(hfi);
	rvt_hfi_start_data_path(hfi);
}

static void report_errors(struct hfi *hfi, const struct error_register *errors)
{
	uint64_t flags = hfi_read(hfi, errors->offset);

	if (!flags)
		return;
	hfi_write(hfi, errors->offset + HFI_ERR_CLEAR, flags);
	if (flags & ~errors->expected)
		hfi_log(hfi, WARNING, "its %s block reports errors %#" PRIx64, errors->block,
			flags);
}

/* Returns whether it stopped the context, which the caller then starts again. */
static bool check_context(struct hfi *hfi, unsigned int lane, bool its_turn)
{
	const struct hfi_pio *pio = &hfi->pio[lane];

	if (!pio->enabled || !(*pio->credits & CREDIT_HALTED ||
			       (its_turn && hfi_read(hfi, hfi_unit(SEND_CTXT_STATUS, lane)) & 1)))
		return false;
	hfi_log(hfi, WARNING, "send context %u halted with errors %#" PRIx64 ": restarting it",
		lane, hfi_read(hfi, hfi_unit(SEND_CTXT_ERR_STATUS, lane)));
	rvt_hfi_stop_pio(hfi, lane);
	return true;
}

static bool check_engine(struct hfi *hfi, unsigned int lane, bool its_turn)
{
	struct hfi_sdma *sdma = &hfi->sdma[lane];
	bool stalled =
		sdma->released != sdma->announced && sdma->released == sdma->released_at_check;

	sdma->released_at_check = sdma->released;
	if (!sdma->running || !(stalled || its_turn))
		return false;
	if (stalled) /* the copy of the head in host memory can lag */
		rvt_hfi_sdma_release(hfi, lane, true);
	if (!(hfi_read(hfi, hfi_unit(SEND_DMA_STATUS, lane)) & SDMA_HALTED))
		return false;
	hfi_log(hfi, WARNING, "SDMA engine %u halted with errors %#" PRIx64 ": restarting it", lane,
		hfi_read(hfi, hfi_unit(SEND_DMA_ENG_ERR_STATUS, lane)));
	rvt_hfi_stop_sdma(hfi, lane, false);
	return true;
}

/* Reads are slow, so the registers that can wait take turns. */
void rvt_hfi_check(struct hfi *hfi)
{
	unsigned int turn = hfi->checks++;
	bool stopped = false;
	uint64_t status;

	if (is_dead(hfi))
		return;
	status = hfi_read(hfi, CCE_STATUS);
	if (status == UINT64_MAX) {
		rvt_hfi_give_up(hfi, "the card reads all ones");
		return;
	}
	if (hfi_read(hfi, ASIC_THERM_STATUS) & THERM_CRITICAL) {
		rvt_hfi_give_up(hfi, "the chip is at its critical temperature: check its cooling");
		return;
	}
	if (status & CCE_STATUS_FROZEN) {
		hfi_log(hfi, WARNING, "the chip froze: restarting its data path");
		rvt_hfi_freeze_and_thaw(hfi);
		return;
	}
	report_errors(hfi, &error_registers[turn % RTE_DIM(error_registers)]);
	for (unsigned int lane = 0; lane < HFI_LANES; lane++)
		stopped |= check_context(hfi, lane, turn % HFI_LANES == lane);
	for (unsigned int lane = 0; lane < HFI_DATA_VLS; lane++)
		stopped |= check_engine(hfi, lane, turn % HFI_DATA_VLS == lane);
	if (stopped)
		rvt_hfi_start_data_path(hfi);
	rvt_hfi_run_link(hfi);
}
