/* SPDX-License-Identifier: BSD-3-Clause */
/* Interrupt sources, and the error registers that feed them. */
#include "models/hfi/chip.h"

static void signal_source(struct chip *chip, unsigned int source)
{
	if (CSR(chip, INT_MASK + source / 64 * 8) & BIT(source % 64))
		rvt_model_interrupt(chip->model, table_byte(chip, INT_MAP, source));
}

/* Linux shows only that forced sources latch while masked, so the others do not here. */
void rvt_hfim_interrupt(struct chip *chip, unsigned int source)
{
	uint64_t *status = &CSR(chip, INT_STATUS + source / 64 * 8);

	if (~*status & CSR(chip, INT_MASK + source / 64 * 8) & BIT(source % 64)) {
		*status |= BIT(source % 64);
		signal_source(chip, source);
	}
}

void rvt_hfim_error(struct chip *chip, uint32_t status, uint64_t bits, unsigned int source)
{
	int mask = status == CORE_ERRORS ? 16 : status == QSFP_STATUS ? -8 : 8;

	CSR(chip, status) |= bits;
	if (CSR(chip, status + mask) & bits)
		rvt_hfim_interrupt(chip, source);
}

void rvt_hfim_interrupt_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	unsigned int word = offset % 0x100 / 8;
	uint64_t *status = &CSR(chip, INT_STATUS + 8 * word);
	uint64_t value = CSR(chip, offset), fresh = 0;

	if (offset >= INT_FORCE) {
		fresh = value & ~*status;
		*status |= value;
	} else if (offset >= INT_CLEAR) {
		*status &= ~value;
	} else {
		fresh = *status & value & ~old;
	}
	for (; fresh; fresh &= fresh - 1)
		signal_source(chip, 64 * word + __builtin_ctzll(fresh));
}
