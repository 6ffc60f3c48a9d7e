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
#define TX_DISABLE 86
#define POWER 93
#define RETIMERS 98
#define PAGE 127
#define UPPER(module, page, address) ((module)->upper[page][(address)-128])
#define MOST_TX_EQUALISER (PRESET_TX_EQUALISER - 1) /* the board asks for too much */
#define POWER_UP (250 * MILLISECOND)		    /* 300, less what model->now may lag */
#define START_UP (300 * MILLISECOND)

static bool is_ready(const struct chip *chip)
{
	return chip->module.present && CSR(chip, QSFP_OUT) & PIN_OUT_OF_RESET &&
	       chip->model->now >= chip->module.ready_at;
}

bool rvt_hfim_module_is_active(const struct chip *chip)
{
	return chip->options.module < 0xa || chip->options.module == 0xc ||
	       chip->options.module == 0xe;
}

bool rvt_hfim_module_transmits(const struct chip *chip)
{
	return rvt_hfim_module_is_active(chip) && chip->module.turned_on;
}

/* Retimers both ways, and an equaliser, emphasis and amplitude that the host can set. */
static void describe_active_module(struct module *module, unsigned int power_class)
{
	UPPER(module, 0, 129) =
		(power_class > 4 ? 0xc0 | (power_class - 4) : (power_class - 1) << 6) | 0xc;
	UPPER(module, 0, 193) = 0x0f;
	UPPER(module, 0, 194) = 0xc0;
	UPPER(module, 3, 224) = MOST_TX_EQUALISER << 4 | 5;
	UPPER(module, 3, 225) = 0x07; /* amplitudes */
	UPPER(module, 3, 241) = 0xff; /* the equaliser adapts */
}

/* Its memory is as new after a reset, or when it is plugged in. */
static void start_up(struct chip *chip)
{
	struct module *module = &chip->module;
	bool active = rvt_hfim_module_is_active(chip);

	*module = (struct module){
		.present = module->present,
		.ready_at = chip->model->now + START_UP,
		.lower = {[0] = 0x11, /* QSFP28 */
			  [2] = chip->options.paged || active ? 0 : ONE_PAGE,
			  [PAGE] = chip->options.paged ? 3 : 0},
	};
	UPPER(module, 0, 128) = 0x11;
	UPPER(module, 0, 146) = 2;
	UPPER(module, 0, 147) = chip->options.module << 4;
	memcpy(&UPPER(module, 0, 148), "rvt model       ", 16);
	UPPER(module, 0, 189) = CABLE_LOSS;
	UPPER(module, 0, 222) = 0x67;
	if (active)
		describe_active_module(module, chip->options.power_class);
}

void rvt_hfim_module_power_on(struct chip *chip)
{
	start_up(chip);
	chip->module.present = !chip->options.unplugged;
	chip->module.ready_at = 0;
	CSR(chip, QSFP_OUT) = chip->options.cold ? 0 : 0x1f;
}

#define NEED(condition, what) RULE(chip, condition, "the link is started with the module's " what)

bool rvt_hfim_module_is_set_up(struct chip *chip)
{
	const struct module *module = &chip->module;
	const uint8_t signal[] = {0x11 * MOST_TX_EQUALISER,   0x11 * MOST_TX_EQUALISER,
				  0x11 * PRESET_RX_EMPHASIS,  0x11 * PRESET_RX_EMPHASIS,
				  0x11 * PRESET_RX_AMPLITUDE, 0x11 * PRESET_RX_AMPLITUDE};
	uint64_t class = chip->options.power_class;

	/* Above class 3 the board's presets choose the retimers: only the transmitter's. */
	return NEED(!module->lower[TX_DISABLE], "transmitters off") &&
	       NEED(module->lower[POWER] == (class > 4 ? 5 : class > 1), "power wrong") &&
	       NEED(module->lower[RETIMERS] == (class > 3 ? 0xf0 : 0xff), "retimers wrong") &&
	       NEED(UPPER(module, 3, 241) == 0xf0, "equaliser still adapting") &&
	       NEED(!memcmp(&UPPER(module, 3, 234), signal, sizeof(signal)), "signal unset");
}

void rvt_hfim_module_plug(struct chip *chip, bool present)
{
	if (present == chip->module.present)
		return;
	chip->module.present = present;
	start_up(chip);
	rvt_hfim_error(chip, QSFP_STATUS, PIN_ABSENT, SOURCE_QSFP);
	if (!present)
		rvt_hfim_link_lost(chip);
}

void rvt_hfim_module_reset_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	if (CSR(chip, offset) & ~old & PIN_OUT_OF_RESET)
		start_up(chip);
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

static uint8_t *next_cell(struct module *module)
{
	uint8_t address = module->address++;

	return address <= PAGE ? &module->lower[address]
			       : &UPPER(module, module->lower[PAGE] % 4, address);
}

static void store(struct chip *chip, uint8_t value)
{
	struct module *module = &chip->module;

	rvt_model_trace(chip->model, "module page %u byte %u %x",
			module->address > PAGE ? module->lower[PAGE] : 0, module->address, value);
	if (module->address == POWER) {
		RULE(chip, chip->options.power_class <= 5,
		     "a module gets more power than the board has");
		module->powered_at = chip->model->now + POWER_UP;
	} else if (module->address == TX_DISABLE) {
		module->turned_on = value != 0xf;
	} else if (module->address != PAGE) {
		RULE(chip,
		     module->lower[TX_DISABLE] == 0xf && chip->model->now >= module->powered_at,
		     "a module is set up while it transmits, or before it has power");
	}
	*next_cell(module) = value;
}

/* Returns whether the module acknowledges the byte. */
static bool take_byte(struct chip *chip)
{
	struct module *module = &chip->module;

	if (module->byte == 0) {
		module->reading = module->shift & 1;
		return module->shift >> 1 == 0x50;
	}
	if (module->byte == 1)
		module->address = module->shift;
	else
		store(chip, module->shift);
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

static void clock_fell(struct chip *chip)
{
	struct module *module = &chip->module;

	if (module->bit == 9) {
		module->bit = 0;
		module->byte++;
		if (module->reading)
			module->shift = *next_cell(module);
	}
	if (module->reading && module->byte)
		module->pulls_data = module->bit < 8 && !(module->shift & 0x80 >> module->bit);
	else if (module->bit == 8)
		module->pulls_data = module->selected = take_byte(chip);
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
			clock_fell(chip);
	}
}
