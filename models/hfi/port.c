/* SPDX-License-Identifier: BSD-3-Clause */
/* The rules for the port's logical state and its link credits. */
#include "models/hfi/chip.h"

void rvt_hfim_port_written(struct chip *chip, uint32_t offset __rte_unused, uint64_t old)
{
	enum logical_state from = FIELD(old, 48, 3), to = logical_state(chip);

	if (!chip->link_up ||
	    !RULE(chip, to == from || (to == from + 1 && to <= chip->manager.granted),
		  "the port goes from state %u to %u without the fabric manager", from, to))
		set_logical_state(chip, from);
}

/* Running the LCB in loopback by hand takes the logical state round to Down. */
void rvt_hfim_lcb_run_written(struct chip *chip, uint32_t offset, uint64_t old __rte_unused)
{
	CSR(chip, LCB_TRANSFER_ACTIVE) =
		CSR(chip, offset) && CSR(chip, LCB_ALLOW_LINK_UP) && !CSR(chip, LCB_FIFO_RESET);
	if (CSR(chip, LCB_TRANSFER_ACTIVE))
		set_logical_state(chip, DOWN);
}

void rvt_hfim_credit_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	uint64_t global = CSR(chip, GLOBAL_CREDIT), promised = FIELD(global, 0, 16);

	if (!chip->link_up)
		return;
	for (unsigned int vl = 0; vl < 16; vl++)
		promised += FIELD(CSR(chip, VL_CREDIT + 8 * vl), 0, 16);
	RULE(chip, promised <= FIELD(global, 32, 16),
	     "credit limits add up to more than the total");
	if (offset != GLOBAL_CREDIT && FIELD(CSR(chip, offset), 0, 16) < FIELD(old, 0, 16))
		RULE(chip, !(old >> 16),
		     "dedicated credits are lowered before shared ones are zero");
	if (logical_state(chip) == INIT)
		RULE(chip, FIELD(CSR(chip, VL_CREDIT + 8 * 15), 0, 16) <= SWITCH_VL15_CREDITS,
		     "more VL15 credits than the neighbour offered");
}
