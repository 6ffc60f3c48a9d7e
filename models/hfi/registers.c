/* SPDX-License-Identifier: BSD-3-Clause */
/* The register file: which offsets exist, which bits a driver may write, and who acts on them. */
#include "models/hfi/chip.h"

#include <inttypes.h>
#include <stdlib.h>

#define ANY UINT64_MAX
#define ADDRESS (BIT(48) - 1)
#define READ_ONLY 0

struct row {
	uint32_t offset, count;
	uint64_t writable;
	write_hook *written;
	read_hook *read;
	uint64_t at_reset;
};

static void clear_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	uint32_t status = offset - (offset == CORE + 0xe8 || offset == LCB + 0x308 ? 8 : 16);

	CSR(chip, status) &= ~CSR(chip, offset);
	CSR(chip, offset) = old;
}

/* A status register, its mask, and the register that clears it. */
#define ERRORS(offset) \
	{offset, 1, READ_ONLY}, {(offset) + 8, 1, ANY}, \
	{ \
		(offset) + 16, 1, ANY, clear_written \
	}

/* Sorted. A per-context register stands for all its copies. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const struct row rows[] = {
	{CCE_REVISION, 2, READ_ONLY},
	{CCE_CTRL, 1, 0x3f00, rvt_hfim_control_written},
	{CCE_STATUS, 1, READ_ONLY, NULL, rvt_hfim_status_read},
	{0x20, 4, ANY},
	ERRORS(0x40),
	{0x60, 3, ANY},
	{CCE_DC_CTRL, 1, 1, rvt_hfim_dc_control_written, NULL, 1},
	{INT_MAP, 96, ANY, NULL, NULL, GARBAGE},
	{INT_STATUS, 12, READ_ONLY},
	{INT_MASK, 12, ANY, rvt_hfim_interrupt_written},
	{INT_CLEAR, 12, ANY, rvt_hfim_interrupt_written},
	{INT_FORCE, 12, ANY, rvt_hfim_interrupt_written},
	{0x110d00, 6, ANY},

	{SBUS_REQUEST, 1, ANY << 32 | 0xffffff, rvt_hfim_sbus_written},
	{SBUS_EXECUTE, 1, 3, rvt_hfim_sbus_written},
	{SBUS_RESULT, 2, READ_ONLY},
	{ASIC_SCRATCH, 1, ANY, rvt_hfim_scratch_written},
	{ASIC_SCRATCH + 8, 3, ANY},
	{ASIC_MUTEX, 1, 1, rvt_hfim_mutex_written},
	{THERM_POLL, 1, 1},
	{THERM_STATUS, 1, READ_ONLY, NULL, rvt_hfim_temperature_read},
	{GASKET_COMMAND, 1, UINT32_MAX},
	{GASKET_STATUS, 1, READ_ONLY},
	{GASKET_LIST, 8, UINT32_MAX},
	{QSFP_IN, 1, READ_ONLY, NULL, rvt_hfim_pins_read},
	{QSFP_OE, 1, 0x1f, rvt_hfim_pins_written},
	{QSFP_OE + 8, 1, 0x1f},
	{QSFP_OUT, 1, 0x1f, rvt_hfim_module_reset_written},
	{QSFP_OUT + 8, 1, 0x1f},
	{QSFP_STATUS, 1, READ_ONLY},
	{QSFP_STATUS + 8, 1, 0x1f, rvt_hfim_pins_written},
	{QSFP_OUT + 0x40, 1, 0x1f},
	{EEP_CTL, 1, 0x304, rvt_hfim_eprom_written},
	{EEP_COMMAND, 1, ANY, rvt_hfim_eprom_written},
	{EEP_DATA, 1, READ_ONLY, NULL, rvt_hfim_eprom_read},

	{RSA_R2, 32, ANY},
	{RSA_SIGNATURE, 32, ANY},
	{RSA_MODULUS, 32, ANY},
	{SHA_PRELOAD, 1, ANY, rvt_hfim_security_written},
	{RSA_COMMAND, 1, 3, rvt_hfim_security_written},
	{RSA_MU, 1, ANY},
	{FW_CTRL, 1, 3, NULL, rvt_hfim_security_read},
	ERRORS(MISC_ERRORS),

	{DC_RESET, 1, 0x1f, rvt_hfim_dc_reset_written, NULL, 0x10},
	{PORT_CONFIG, 1, BIT(48) * 7 | BIT(32) * 7, rvt_hfim_port_written, NULL, BIT(48) * DOWN},
	{PORT_DLID, 1, UINT32_MAX},
	{DC_SC_TO_VL, 2, ANY},
	{DC + 0x40, 1, 0x1f},
	ERRORS(DC + 0x50),
	{DC + 0x78, 5, READ_ONLY},
	{DC + 0x100, 80, ANY}, /* counters */
	{LCB, 1, 1, rvt_hfim_lcb_run_written},
	{LCB + 8, 37, ANY},
	{LCB + 0x300, 1, READ_ONLY},
	{LCB + 0x308, 1, ANY, clear_written},
	{LCB + 0x310, 96, ANY}, /* the error mask, and counters */
	{RAM_SETUP, 1, 0x101},
	{RAM_CTRL, 1, 0x1017fff, rvt_hfim_ram_written},
	{RAM_WRITE, 1, ANY, rvt_hfim_ram_written},
	{RAM_STATUS, 2, READ_ONLY, NULL, rvt_hfim_core_read},
	{HOST_COMMAND, 1, ANY << 8 | 1, rvt_hfim_command_written},
	{HOST_ANSWER, 7, READ_ONLY, NULL, rvt_hfim_core_read},
	{CORE_RESET, 1, 0x1f, rvt_hfim_core_reset_written, NULL, 0x1f},
	{CORE_INFO, 2, READ_ONLY},
	{CORE + 0xe8, 1, ANY, clear_written},
	{CORE + 0xf0, 1, ANY},
	{ACCESS_SELECT, 1, 3, NULL, NULL, 3},
	{CORE_REPLY, 1, 0xffffff01, rvt_hfim_reply_written},
	{CORE_REQUEST, 1, READ_ONLY},
	{REMOTE_PORT, 1, READ_ONLY},

	{RX_CTRL, 1, 0x7f},
	{RXE + 0x8, 1, READ_ONLY},
	{RXE + 0x10, 1, READ_ONLY, NULL, NULL, CONTEXTS},
	{RXE + 0x18, 1, READ_ONLY, NULL, NULL, ARRAY_ENTRIES},
	{RX_KDETH_PREFIX, 1, 0xff0000},
	{RX_MULTICAST, 1, 0xff},
	{RX_BYPASS, 1, 0x1f00ff},
	{RX_VL15, 1, 0xff},
	{RXE + 0x50, 1, 0x3f},
	ERRORS(RX_ERRORS),
	{RX_QP_MAP, 32, ANY, NULL, NULL, GARBAGE},
	{RX_PKEYS, 4, ANY},
	{RXE + 0x400, 24, ANY}, /* counters */
	{RXE + 0x500, 2, ANY},
	{RXE + 0x600, 4, ANY}, /* receive-side matching, which is stored and not applied */
	{RXE + 0x700, 4, ANY},
	{RXE + 0x800, 4, ANY},
	{RXE + 0x900, 32, ANY},
	{RX_CONTEXT, 1, 0x77f, rvt_hfim_rx_context_written},
	{RX_CONTEXT + 0x8, 1, READ_ONLY},
	{RX_EAGER, 2, 0x1ff00001fff},
	{RX_JOB_KEY, 1, 0x20000ffff},
	{RX_QUEUE_ADDRESS, 1, ADDRESS << 12 & ADDRESS, NULL, NULL, GARBAGE},
	{RX_QUEUE_COUNT, 1, 0x1ff},
	{RX_ENTRY_SIZE, 1, 7},
	{RX_KDETH_SIZE, 1, 0x1f},
	{RX_TAIL_ADDRESS, 1, ADDRESS << 3 & ADDRESS, NULL, NULL, GARBAGE},
	{RX_CONTEXT + 0x50, 2, UINT32_MAX},
	{RX_ARRAY, ARRAY_ENTRIES, BIT(63) | (BIT(40) - 1), rvt_hfim_rx_array_written, NULL,
	 GARBAGE},
	{RX_TAIL, 1, READ_ONLY},
	{RX_HEAD, 1, 0xff0007ffff, rvt_hfim_rx_head_written},
	{RX_EAGER_HEAD, 1, 0x7ff, rvt_hfim_rx_head_written},
	{RX_FLOWS, 32, BIT(39) - 1, rvt_hfim_flow_written, NULL, GARBAGE},

	{TX_CTRL, 1, 0x7ff, rvt_hfim_send_control_written},
	{TXE + 0x10, 1, READ_ONLY, NULL, NULL, CONTEXTS},
	{TXE + 0x18, 1, READ_ONLY, NULL, NULL, ENGINES},
	{TXE + 0x20, 1, READ_ONLY, NULL, NULL, PIO_BLOCKS * 64},
	{TXE + 0x28, 1, READ_ONLY, NULL, NULL, SDMA_BLOCKS * 64},
	{TXE + 0x30, 1, 0x3fff},
	{PIO_INIT, 1, 0xff02, rvt_hfim_pio_init_written, rvt_hfim_pio_init_read},
	ERRORS(TXE + 0x40),
	ERRORS(TXE + 0x60),
	ERRORS(EGRESS_ERRORS),
	{TX_KDETH_PREFIX, 1, 0xff0000},
	{TX_PACKET_GAP, 1, 0xffff},
	{TX_SC_TO_VL, 4, 0x1f1f1f1f1f1f1f1f},
	{TX_LENGTHS, 2, BIT(60) - 1, rvt_hfim_lane_table_written},
	ERRORS(TXE + 0xe0),
	{TX_ARBITRATION, 32, 0x700ff, rvt_hfim_lane_table_written},
	{TXE + 0x300, 7, ANY}, /* counters */
	{TXE + 0x400, 30, ANY},
	{TXE + 0x500, 1, 0x3f, NULL, NULL, 0x20},
	{GLOBAL_CREDIT, 1, 0xffff0007ffff, rvt_hfim_credit_written, NULL, 0x94000030000},
	{TXE + 0x510, 1, READ_ONLY},
	{TXE + 0x518, 5, ANY},
	{VL_CREDIT, 8, UINT32_MAX, rvt_hfim_credit_written},
	{VL_CREDIT + 8 * 15, 1, UINT32_MAX, rvt_hfim_credit_written},
	{PIO_OCCUPANCY, CONTEXTS, READ_ONLY, NULL, rvt_hfim_pio_occupancy_read},
	{SDMA_OCCUPANCY, ENGINES, READ_ONLY},
	{TXE + 0xf00, 2, ANY},
	{PIO_CONTEXT, 1, 0x7ff3fff00000001, rvt_hfim_pio_context_written},
	{PIO_STATUS, 1, READ_ONLY},
	{PIO_CREDIT_CTRL, 1, 0x307ff},
	{PIO_CREDIT_ADDRESS, 1, ADDRESS << 6 & ADDRESS, NULL, NULL, GARBAGE},
	{PIO_CREDIT_FORCE, 1, 1, rvt_hfim_pio_force_written},
	ERRORS(PIO_ERRORS),
	{PIO_CONTEXT + CHECK_ENABLE, 6, BIT(33) - 1},
	{SDMA_ENGINE, 1, 0xf, rvt_hfim_sdma_control_written},
	{SDMA_STATUS, 1, READ_ONLY},
	{SDMA_BASE, 1, ADDRESS << 6 & ADDRESS},
	{SDMA_LEN_GEN, 1, 0x7ffc0, rvt_hfim_sdma_length_written},
	{SDMA_TAIL, 1, 0xffff, rvt_hfim_sdma_tail_written},
	{SDMA_HEAD, 1, READ_ONLY},
	{SDMA_HEAD_ADDRESS, 1, ADDRESS << 3 & ADDRESS},
	{SDMA_ENGINE + 0x38, 5, UINT32_MAX},
	ERRORS(SDMA_ERRORS),
	{SDMA_ENGINE + CHECK_ENABLE, 7, BIT(33) - 1},
};

static const struct region {
	uint32_t first, stride, units;
} regions[] = {
	{RX_CONTEXT, 0x100, CONTEXTS},
	{RX_TAIL, 0x1000, CONTEXTS},
	{PIO_CONTEXT, 0x100, CONTEXTS},
	{SDMA_ENGINE, 0x100, ENGINES},
};

static struct region region_of(uint32_t offset)
{
	for (size_t i = 0; i < RTE_DIM(regions); i++)
		if (offset - regions[i].first < regions[i].stride * regions[i].units)
			return regions[i];
	return (struct region){0, PIO_WINDOW, 1};
}

static uint32_t first_copy(uint32_t offset)
{
	struct region region = region_of(offset);

	return region.first + (offset - region.first) % region.stride;
}

static int compare(const void *key, const void *element)
{
	const struct row *row = element;
	uint32_t offset = *(const uint32_t *)key;

	return offset < row->offset ? -1 : offset >= row->offset + 8 * row->count;
}

static const struct row *find_row(struct chip *chip, uint32_t offset, unsigned int size)
{
	uint32_t first = first_copy(offset);
	const struct row *row = bsearch(&first, rows, RTE_DIM(rows), sizeof(*rows), compare);

	if (!RULE(chip, row && offset < PIO_WINDOW, "there is no register at %#x", offset) ||
	    !RULE(chip, size == 8, "a %u-byte access to the register at %#x", size, offset) ||
	    !RULE(chip, offset < DC || offset >= DC_END || !CSR(chip, CCE_DC_CTRL),
		  "access to %#x while the DC is in reset", offset) ||
	    !RULE(chip, offset < LCB || offset >= CORE || CSR(chip, ACCESS_SELECT) & 1,
		  "access to %#x while the 8051 owns the LCB", offset))
		return NULL;
	return row;
}

uint64_t rvt_hfim_read(struct rvt_model *model, unsigned int bar __rte_unused, uint64_t offset,
		       unsigned int size)
{
	struct chip *chip = model->priv;
	const struct row *row = find_row(chip, offset, size);

	if (!row)
		return 0;
	rvt_hfim_trace_access(chip, first_copy(offset), NULL);
	if (row->read)
		row->read(chip, offset);
	RULE(chip, CSR(chip, offset) != GARBAGE, "%#" PRIx64 " is read before it is written",
	     offset);
	return CSR(chip, offset);
}

void rvt_hfim_write(struct rvt_model *model, unsigned int bar __rte_unused, uint64_t offset,
		    unsigned int size, uint64_t value)
{
	struct chip *chip = model->priv;
	const struct row *row;
	uint64_t old;

	if (offset && offset == chip->options.spoil) {
		if (!chip->options.spoil_bits)
			return;
		value ^= chip->options.spoil_bits;
	}
	if (offset >= PIO_WINDOW) {
		if (RULE(chip, size == 8, "a %u-byte PIO store", size))
			rvt_hfim_pio_write(chip, offset - PIO_WINDOW, value);
		return;
	}
	row = find_row(chip, offset, size);
	if (!row || !RULE(chip, row->writable && !(value & ~row->writable),
			  "%#" PRIx64 " written to read-only bits of %#" PRIx64, value, offset))
		return;
	rvt_hfim_trace_access(chip, first_copy(offset), &value);
	old = CSR(chip, offset);
	CSR(chip, offset) = value;
	if (row->written)
		row->written(chip, offset, old);
}

static void reset_register(struct chip *chip, const struct row *row, uint32_t offset)
{
	CSR(chip, offset) = row->at_reset;
}

static void visit_row(struct chip *chip, const struct row *row,
		      void (*visit)(struct chip *chip, const struct row *row, uint32_t offset))
{
	struct region region = region_of(row->offset);

	for (uint32_t unit = 0; unit < region.units; unit++)
		for (uint32_t i = 0; i < row->count; i++)
			visit(chip, row, row->offset + unit * region.stride + 8 * i);
}

void rvt_hfim_reset_registers(struct chip *chip, uint32_t first, uint32_t end)
{
	for (const struct row *row = rows; row < rows + RTE_DIM(rows); row++)
		if (row->offset >= first && row->offset < end)
			visit_row(chip, row, reset_register);
}

static void check_written(struct chip *chip, const struct row *row, uint32_t offset)
{
	if (!RULE(chip, CSR(chip, offset) != GARBAGE,
		  "the memory at %#x is still undefined when the link starts", offset))
		visit_row(chip, &(struct row){row->offset, row->count}, reset_register);
}

void rvt_hfim_check_memories(struct chip *chip)
{
	for (const struct row *row = rows; row < rows + RTE_DIM(rows); row++)
		if (row->at_reset == GARBAGE)
			visit_row(chip, row, check_written);
}
