/* SPDX-License-Identifier: BSD-3-Clause */
/* The QSFP module at the end of the cable: its pins, and its memory on a bit-banged I2C bus. */
#include "models/hfi/chip.h"

#define PIN_CLOCK 0x1
#define PIN_DATA 0x2
#define PIN_OUT_OF_RESET 0x4
#define PIN_NO_INTERRUPT 0x8
#define PIN_ABSENT 0x10
#define LOCK_FIRST_I2C 0x4
#define ONE_PAGE 0x4
#define PAGE 127
#define START_UP (300 * MILLISECOND)

static bool is_ready(const struct chip *chip)
{
	return chip->module.present && CSR(chip, QSFP_OUT) & PIN_OUT_OF_RESET &&
	       chip->model->now >= chip->module.ready_at;
}

void rvt_hfim_module_power_on(struct chip *chip)
{
	chip->module = (struct module){
		.present = !chip->options.unplugged,
		.memory = {[0] = 0x11, /* QSFP28 */
			   [2] = chip->options.paged ? 0 : ONE_PAGE,
			   [PAGE] = chip->options.paged ? 3 : 0,
			   [128] = 0x11,
			   [146] = 2,
			   [147] = chip->options.module << 4,
			   [189] = CABLE_LOSS,
			   [222] = 0x67},
	};
	memcpy(&chip->module.memory[148], "rvt model       ", 16);
	CSR(chip, QSFP_OUT) = chip->options.cold ? 0 : 0x1f;
}

void rvt_hfim_module_plug(struct chip *chip, bool present)
{
	if (present == chip->module.present)
		return;
	chip->module.present = present;
	chip->module.ready_at = chip->model->now + START_UP;
	rvt_hfim_error(chip, QSFP_STATUS, PIN_ABSENT, SOURCE_QSFP);
	if (!present)
		rvt_hfim_link_lost(chip);
}

void rvt_hfim_module_reset_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	if (CSR(chip, offset) & ~old & PIN_OUT_OF_RESET)
		chip->module.ready_at = chip->model->now + START_UP;
}

void rvt_hfim_pins_read(struct chip *chip, uint32_t offset)
{
	uint64_t lines = ~CSR(chip, QSFP_OE) & (PIN_CLOCK | PIN_DATA);

	if (chip->module.pulls_data && is_ready(chip))
		lines &= ~PIN_DATA;
	CSR(chip, offset) = lines | (CSR(chip, QSFP_OUT) & PIN_OUT_OF_RESET) |
			    (is_ready(chip) ? 0 : PIN_NO_INTERRUPT) |
			    (chip->module.present ? 0 : PIN_ABSENT);
}

/* Returns whether the module acknowledges the byte. */
static bool take_byte(struct module *module)
{
	if (module->byte == 0) {
		module->reading = module->shift & 1;
		return module->shift >> 1 == 0x50;
	}
	if (module->byte == 1)
		module->address = module->shift;
	else
		module->memory[module->address++] = module->shift;
	return true;
}

static void clock_rose(struct module *module, bool data)
{
	bool sending = module->reading && module->byte;

	if (module->bit < 8 && !sending)
		module->shift = module->shift << 1 | data;
	else if (module->bit == 8 && sending && data)
		module->selected = false; /* the host wants no more */
	module->bit++;
}

static void clock_fell(struct module *module)
{
	if (module->bit == 9) {
		module->bit = 0;
		module->byte++;
		if (module->reading) { /* the other pages are empty */
			module->shift = module->address > PAGE && module->memory[PAGE]
						? 0
						: module->memory[module->address];
			module->address++;
		}
	}
	if (module->reading && module->byte)
		module->pulls_data = module->bit < 8 && !(module->shift & 0x80 >> module->bit);
	else if (module->bit == 8)
		module->pulls_data = module->selected = take_byte(module);
	else
		module->pulls_data = false;
}

/* A set bit in the output enable register pulls its line low. */
void rvt_hfim_pins_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	struct module *module = &chip->module;
	uint64_t high = ~CSR(chip, offset), changed = CSR(chip, offset) ^ old;

	if (offset != QSFP_OE) {
		CSR(chip, QSFP_STATUS) &= high;
		return;
	}
	if (!changed)
		return;
	RULE(chip, CSR(chip, ASIC_SCRATCH) & LOCK_FIRST_I2C, "I2C is used without its lock");
	RULE(chip, changed != (PIN_CLOCK | PIN_DATA), "both I2C lines change at once");
	if (changed & PIN_DATA && high & PIN_CLOCK) { /* a start or a stop */
		module->selected = !(high & PIN_DATA) && is_ready(chip);
		module->bit = module->byte = 0;
		module->reading = module->pulls_data = false;
	} else if (changed & PIN_CLOCK && module->selected) {
		if (high & PIN_CLOCK)
			clock_rose(module, high & PIN_DATA);
		else
			clock_fell(module);
	}
}
