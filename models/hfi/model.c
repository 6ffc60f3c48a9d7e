/* SPDX-License-Identifier: BSD-3-Clause */
/* An Omni-Path HFI1 as a whole: options, resets, faults and the freeze. */
#include "models/hfi/chip.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define UNTIDY "the driver did not shut the chip down: "

#define OPTION(name, fallback, help) \
	{ \
#name, offsetof(struct chip, options.name), fallback, help \
	}

static const struct rvt_model_option options[] = {
	OPTION(lid, 1, "the LID that the fabric manager gives; the cable's second end adds 1"),
	OPTION(cold, 0, "start as after power-on: module in reset, thermal sensor not set up"),
	OPTION(eprom, 1, "0 blank, 1 partitions, 2 a directory, 3 partitions with a damaged table"),
	OPTION(module, 0xa, "the cable's technology code; 0xa is passive copper, 0 optical"),
	OPTION(power_class, 3, "of an active module, from 1 to 7; the board allows 5"),
	OPTION(back_to_back, 0, "the cable leads to another HFI: no switch, and no fabric manager"),
	OPTION(state_ms, 0, "how long the port takes to become Armed or Active"),
	OPTION(revision, 0x10, "the minor revision; 0x10 is the B step"),
	OPTION(polling_ms, 0, "how long it takes to find the neighbour"),
	OPTION(sweeps, 0, "it is a violation if the fabric manager completes fewer sweeps"),
	OPTION(tidy, 0,
	       "it is a violation to leave the link up, a sender or receiver on, or a lock held"),
	OPTION(placed_kib, 0, "it is a violation if expected receive places fewer KiB"),
	OPTION(flows_resume, 0, "after a sequence error, a flow goes on when the right PSN comes"),
	OPTION(damaged_echo, 0, "the nth expected packet from now is followed by a damaged copy"),
	OPTION(gap_every, 0, "of the packets whose header is to be suppressed, every nth is lost"),
	OPTION(lose_opcode, 0, "packets that arrive with this opcode are lost:"),
	OPTION(lose_every, 1, "every nth of them,"),
	OPTION(lose_count, 0, "until this many are"),
	OPTION(paged, 0, "the module has several pages, and the wrong one is selected"),
	OPTION(pcie_speed, 3, "the PCIe generation that the slot trained to"),
	OPTION(pcie_target, 3, "the target in Link Control 2, which VFIO lets no driver change"),
	OPTION(fail_pcie, 0, "this many attempts to train PCIe leave its speed as it was"),
	OPTION(lagging_head, 0, "SDMA engines do not write their heads to the host"),
	OPTION(sticky_state, 0, "the logical state outlives the link, until the host frees it"),
	OPTION(bad_sequence, 0, "the next packet for context 0 gets the wrong sequence number"),
	OPTION(handshake_ms, 60000, "how long link training waits for the host"),
	OPTION(silent_manager, 0, "the fabric manager sends nothing"),
	OPTION(sa_status, 0, "the subnet administrator answers with this status, and no record"),
	OPTION(path_sl, 0, "the SL in its path records"),
	OPTION(path_mtu, 7, "the MTU in them; 7 is 10,240 bytes"),
	OPTION(duplicate_ppm, 0, "packets in a million that arrive twice"),
	OPTION(reorder_ppm, 0, "packets in a million that are overtaken"),
	OPTION(fecn_ppm, 0, "packets in a million that are marked with FECN"),
	OPTION(corrupt_ppm, 0, "packets in a million that arrive damaged, with an error flag"),
	OPTION(unplugged, 0, "the cable is out"),
	OPTION(stalled, 0, "the switch returns no credits for the data VLs"),
	OPTION(hang, 0,
	       "the 8051 stops: 1 until restarted, 2 for good, 3 as 1 but with a heartbeat"),
	OPTION(overheat, 0, "the chip is at its critical temperature"),
	OPTION(freeze, 0, "a parity error freezes the chip, once"),
	OPTION(halt_pio, 0, "each enabled send context halts, once"),
	OPTION(halt_sdma, 0, "each running SDMA engine halts, once"),
	OPTION(lose_lane, 0, "the link loses a receive lane, once"),
	OPTION(spoil, 0,
	       "to make a broken driver of a good one: its writes to this offset are lost"),
	OPTION(spoil_bits, 0, "or, if this is set, arrive with these bits inverted"),
	OPTION(fail_training, 0, "this many attempts to train the link fail"),
	OPTION(lose_link, 0, "this many times, the link is lost once the port is Armed"),
	OPTION(neighbour_reason, 0, "the reason that the neighbour gives as the link is lost"),
	{0},
};

static void freeze(struct chip *chip)
{
	if (!chip->frozen)
		chip->freeze_delay = 2;
	chip->frozen = true;
}

static void unfreeze(struct chip *chip)
{
	if (!RULE(chip, CSR(chip, CCE_STATUS) == 0xf, "unfreeze before all four blocks froze"))
		return;
	for (unsigned int i = 0; i < CONTEXTS; i++) {
		RULE(chip, !(CSR(chip, COPY(PIO_CONTEXT, i)) & 1),
		     "unfreeze with send context %u enabled", i);
		RULE(chip, !(CSR(chip, COPY(RX_CONTEXT, i)) & 1),
		     "unfreeze with receive context %u enabled", i);
	}
	for (unsigned int i = 0; i < ENGINES; i++) {
		RULE(chip, !(CSR(chip, COPY(SDMA_ENGINE, i)) & 1),
		     "unfreeze with SDMA engine %u enabled", i);
		rvt_hfim_sdma_clean(chip, i);
	}
	chip->frozen = false;
	chip->freeze_delay = 2;
	chip->counters.unfreezes++;
}

void rvt_hfim_control_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	if (CSR(chip, offset) & 0x100)
		freeze(chip);
	if (CSR(chip, offset) & 0x200)
		unfreeze(chip);
	CSR(chip, offset) = old;
}

/* The blocks freeze and thaw one after another. */
void rvt_hfim_status_read(struct chip *chip, uint32_t offset)
{
	if (chip->freeze_delay)
		CSR(chip, offset) = --chip->freeze_delay ? 0x5 : chip->frozen ? 0xf : 0;
}

void rvt_hfim_dc_control_written(struct chip *chip, uint32_t offset, uint64_t old __rte_unused)
{
	if (CSR(chip, offset))
		rvt_hfim_dc_reset(chip);
}

/* A guest that stops resets its machine, so this runs before a power-on too. */
static void check_tidy(struct chip *chip)
{
	static const struct {
		uint32_t control, count;
		const char *name;
	} units[] = {
		{PIO_CONTEXT, CONTEXTS, "send context"},
		{RX_CONTEXT, CONTEXTS, "receive context"},
		{SDMA_ENGINE, ENGINES, "SDMA engine"},
	};

	if (!chip->options.tidy || !chip->driven)
		return;
	chip->driven = false;
	RULE(chip, !chip->link_up, UNTIDY "the link is up");
	RULE(chip, !rvt_hfim_module_transmits(chip), UNTIDY "the module transmits");
	RULE(chip, !(CSR(chip, ASIC_SCRATCH) & 0xff), UNTIDY "it holds a lock");
	for (size_t kind = 0; kind < RTE_DIM(units); kind++)
		for (unsigned int i = 0; i < units[kind].count; i++)
			RULE(chip, !(CSR(chip, COPY(units[kind].control, i)) & 1),
			     UNTIDY "%s %u is on", units[kind].name, i);
}

static void reset(struct rvt_model *model, enum rvt_model_reset kind)
{
	struct chip *chip = model->priv;

	/* The ASIC block is shared with the other HFI, so a function's reset leaves it alone. */
	if (kind == RVT_MODEL_POWER_ON) {
		check_tidy(chip);
		rvt_hfim_reset_registers(chip, ASIC, MISC);
		rvt_hfim_asic_power_on(chip);
		rvt_hfim_module_power_on(chip);
	}
	rvt_hfim_reset_registers(chip, 0, ASIC);
	rvt_hfim_reset_registers(chip, MISC, PIO_WINDOW);
	CSR(chip, CCE_REVISION) = 0x3000700 | chip->options.revision;
	rvt_hfim_dc_reset(chip);
	rvt_hfim_pcie_reset(chip);
	chip->security = (struct security){0};
	memset(chip->pio, 0, sizeof(chip->pio));
	memset(chip->sdma, 0, sizeof(chip->sdma));
	chip->pio_waiting = chip->sdma_busy = chip->freeze_delay = 0;
	chip->frozen = false;
}

static void options_changed(struct rvt_model *model)
{
	struct chip *chip = model->priv;
	struct options *faults = &chip->options;

	rvt_hfim_module_plug(chip, !faults->unplugged);
	if (faults->hang && faults->hang != HANG_WITH_HEARTBEAT && !chip->core.hung)
		rvt_hfim_error(chip, CORE_ERRORS, BIT(1), SOURCE_CORE); /* its heartbeat is lost */
	chip->core.hung = faults->hang;
	if (faults->overheat && rvt_hfim_thermal_ready(chip))
		rvt_hfim_interrupt(chip, SOURCE_OVERHEAT);
	if (faults->freeze) {
		freeze(chip);
		rvt_hfim_error(chip, RX_ERRORS, BIT(8), SOURCE_RX_ERROR);
	}
	for (unsigned int i = 0; faults->halt_pio && i < CONTEXTS; i++)
		if (CSR(chip, COPY(PIO_CONTEXT, i)) & 1)
			rvt_hfim_pio_halt(chip, i, BIT(0));
	for (unsigned int i = 0; faults->halt_sdma && i < ENGINES; i++)
		if (CSR(chip, COPY(SDMA_ENGINE, i)) & 1)
			rvt_hfim_sdma_halt(chip, i, BIT(13));
	if (faults->lose_lane)
		rvt_hfim_lose_lane(chip);
	faults->freeze = faults->halt_pio = faults->halt_sdma = faults->lose_lane = 0;
}

static unsigned int step(struct rvt_model *model, uint64_t now __rte_unused)
{
	struct chip *chip = model->priv;
	unsigned int work = rvt_hfim_link_step(chip);

	rvt_hfim_port_step(chip);
	if (chip->options.back_to_back)
		rvt_hfim_neighbour_step(chip);
	if (chip->frozen)
		return work;
	work += rvt_hfim_pio_step(chip) + rvt_hfim_sdma_step(chip);
	work += rvt_hfim_manager_step(chip) + rvt_hfim_administrator_step(chip);
	return work + rvt_hfim_ingress_step(chip);
}

static int create(struct rvt_model *model)
{
	struct chip *chip = model->priv;

	if (chip->options.back_to_back && !model->cable)
		return rvt_fail(EINVAL, "the hfi model needs cable= for back_to_back");
	chip->model = model;
	model->identity.link_speed = chip->options.pcie_speed;
	chip->registers = calloc(1, PIO_WINDOW); /* only the pages in use are touched */
	if (!chip->registers)
		return rvt_fail(ENOMEM, "cannot create the hfi model: out of memory");
	return 0;
}

static void destroy(struct rvt_model *model)
{
	struct chip *chip = model->priv;

	RULE(chip, chip->counters.activations >= chip->options.sweeps,
	     "the fabric manager's sweep stopped at step %u", chip->manager.step);
	RULE(chip, chip->counters.expected_bytes / 1024 >= chip->options.placed_kib,
	     "expected receive placed only %" PRIu64 " KiB", chip->counters.expected_bytes / 1024);
	check_tidy(chip);
	free(chip->registers);
}

static void *firmware(struct rvt_model *model __rte_unused, const char *name, size_t *size)
{
	void *data = malloc(HFIM_FILE_MAX);

	*size = data ? rvt_hfim_file(name, data) : 0;
	if (*size)
		return data;
	free(data);
	return NULL;
}

struct hfim_counters rvt_hfim_counters(struct rvt_model *model)
{
	struct chip *chip = model->priv;

	chip->counters.link_up = chip->link_up;
	chip->counters.frozen = chip->frozen;
	chip->counters.core_running = !CSR(chip, CORE_RESET);
	chip->counters.module_transmits = rvt_hfim_module_transmits(chip);
	chip->counters.packet_gap = CSR(chip, TX_PACKET_GAP);
	rvt_hfim_count_expected(chip);
	return chip->counters;
}

const struct rvt_model_type rvt_hfi_model = {
	.name = "hfi",
	.identity = {.vendor = 0x8086,
		     .device = 0x24f0,
		     .subsystem_vendor = 0x8086,
		     .subsystem = 0x2628,
		     .class_code = 0x020800,
		     .revision = 0x11,
		     .link_speed = 3,
		     .link_width = 16,
		     .bar_size = {64 << 20},
		     .vectors = 256,
		     .msix_table = 0x100000,
		     .msix_pending = 0x110000},
	.options = options,
	.priv_size = sizeof(struct chip),
	.single_function = true,
	.create = create,
	.destroy = destroy,
	.reset = reset,
	.bus_reset = rvt_hfim_bus_reset,
	.extended_read = rvt_hfim_extended_read,
	.extended_write = rvt_hfim_extended_write,
	.read = rvt_hfim_read,
	.write = rvt_hfim_write,
	.step = step,
	.options_changed = options_changed,
	.firmware = firmware,
};
