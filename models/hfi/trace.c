/* SPDX-License-Identifier: BSD-3-Clause */
/* Register accesses for the option "trace", in a form in which two drivers can be compared. */
#include "models/hfi/chip.h"

#include <inttypes.h>

/*
 * Of a write to these, the trace shows only some bits. The rest is an address, a position or size
 * that each driver chooses, or a command that gets a line of its own. A table shows as its first
 * word.
 */
static const struct abridged {
	uint32_t offset, count;
	uint64_t shown;
} abridged[] = {
	{SBUS_REQUEST, 1, 0},
	{ASIC_SCRATCH, 1, ~UINT64_C(0xff00)}, /* without the other HFI's locks */
	{EEP_COMMAND, 1, UINT32_MAX},
	{HOST_COMMAND, 1, 1},
	{RX_EAGER, 1, 0},
	{RX_EXPECTED, 1, 0},
	{RX_QUEUE_ADDRESS, 1, 0},
	{RX_QUEUE_COUNT, 1, 0},
	{RX_TAIL_ADDRESS, 1, 0},
	{RX_ARRAY, ARRAY_ENTRIES, BIT(63)},
	{RX_HEAD, 1, ~(uint64_t)UINT32_MAX},
	{RX_EAGER_HEAD, 1, 0},
	{RX_FLOWS, 32, UINT64_MAX},
	{PIO_INIT, 1, 0xff},
	{PIO_OCCUPANCY, CONTEXTS, 0},
	{SDMA_OCCUPANCY, ENGINES, 0},
	{PIO_CONTEXT, 1, UINT32_MAX},
	{PIO_CREDIT_CTRL, 1, ~UINT64_C(0x7ff)},
	{PIO_CREDIT_ADDRESS, 1, 0},
	{SDMA_BASE, 1, 0},
	{SDMA_LEN_GEN, 1, ~(uint64_t)UINT16_MAX},
	{SDMA_TAIL, 1, 0},
	{SDMA_HEAD_ADDRESS, 1, 0},
	{SDMA_MEMORY, 1, 0},
};

void rvt_hfim_trace_access(struct chip *chip, uint32_t offset, const uint64_t *written)
{
	struct abridged form = {offset, 1, UINT64_MAX};

	if (likely(!chip->model->trace))
		return;
	for (size_t i = 0; i < RTE_DIM(abridged); i++)
		if (offset - abridged[i].offset < 8 * abridged[i].count)
			form = abridged[i];
	if (written)
		rvt_model_trace(chip->model, "write %07x %" PRIx64, form.offset,
				*written & form.shown);
	else
		rvt_model_trace(chip->model, "read %07x", form.offset);
}
