/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two HFIs of an ASIC share: locks, SBus, thermal sensor, EPROM. */
#include "models/hfi/chip.h"

#define LOCK_SBUS 0x1
#define LOCK_EPROM 0x2
#define LOCK_I2C 0xc
#define RIVAL_LOCKS 0xff00
#define THERMAL_DONE 0x10000

#define SBUS_RESET 0x20
#define SBUS_WRITE 0x21
#define SBUS_READ 0x22
#define SERDES_GROUP 0xe4
#define THERMAL_SENSOR 0x4f

#define SEGMENT_SIZE 0x20000

static const struct sbus_step serdes_steps[] = {
	{SBUS_WRITE, 7, 0x11},	     {SBUS_WRITE, 7, 0x10},
	{SBUS_WRITE, 0, 0x40000000}, {SBUS_WRITE, 0, 0}, /* the image comes before this one */
	{SBUS_WRITE, 0xb, 0xc0000},  {SBUS_WRITE, 7, 2}, /* and its authentication before this */
	{SBUS_WRITE, 8, 0},
};

static const struct sbus_step thermal_steps[] = {
	{SBUS_RESET, 0, 0}, {SBUS_WRITE, 0, 1}, {SBUS_WRITE, 1, 0x32},
	{SBUS_WRITE, 3, 1}, {SBUS_WRITE, 0, 2},
};

void rvt_hfim_asic_power_on(struct chip *chip)
{
	chip->asic = (struct asic){0};
	chip->asic.platform_length = rvt_hfim_file("hfi1_platform.dat", chip->asic.platform);
	chip->asic.platform[chip->asic.platform_length - 8] ^= chip->options.eprom == 3;

	/* An earlier driver died holding a lock, and the other HFI has the rest for now. */
	CSR(chip, ASIC_SCRATCH) = LOCK_SBUS | (LOCK_EPROM | 8) << 8;
	if (chip->options.cold)
		return;
	CSR(chip, ASIC_SCRATCH) |= THERMAL_DONE;
	CSR(chip, THERM_POLL) = 1;
	chip->asic.thermal_step = RTE_DIM(thermal_steps);
}

/* The other HFI works between our turns with the mutex, and takes whatever is free. */
static void rival_turn(struct chip *chip)
{
	uint64_t *scratch = &CSR(chip, ASIC_SCRATCH);
	unsigned int turn = ++chip->asic.releases % 5;

	if (turn == 2)
		*scratch &= ~RIVAL_LOCKS;
	if (turn == 0)
		*scratch |= ((~*scratch & (LOCK_SBUS | LOCK_EPROM)) | (*scratch & LOCK_I2C ? 0 : 8))
			    << 8;
}

void rvt_hfim_mutex_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	if (CSR(chip, offset) && old != 1 && chip->asic.mutex_tries++ % 8 == 0)
		CSR(chip, offset) = 2;
	else if (!CSR(chip, offset) && old == 1)
		rival_turn(chip);
}

void rvt_hfim_scratch_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	uint64_t taken = CSR(chip, offset) & ~old, theirs = (old & RIVAL_LOCKS) >> 8;

	chip->driven = true;
	RULE(chip, CSR(chip, ASIC_MUTEX) == 1, "a lock bit is changed without the ASIC mutex");
	RULE(chip, !((CSR(chip, offset) ^ old) & RIVAL_LOCKS), "the other HFI's locks are changed");
	RULE(chip, !(taken & (theirs | (theirs & LOCK_I2C ? LOCK_I2C : 0))),
	     "a lock is taken while the other HFI holds it");
}

bool rvt_hfim_thermal_ready(const struct chip *chip)
{
	return chip->asic.thermal_step == RTE_DIM(thermal_steps) && CSR(chip, THERM_POLL);
}

/* Quarter degrees. Bits 13 to 15 say that the low, high and critical limits are passed. */
void rvt_hfim_temperature_read(struct chip *chip, uint32_t offset)
{
	uint64_t reading = chip->options.overheat ? 4 * 110 << 2 | 3 << 14 : 4 * 45 << 2;

	CSR(chip, offset) = BIT(18) * 4 * 105 | BIT(50) * 4 * 95;
	if (rvt_hfim_thermal_ready(chip))
		CSR(chip, offset) |= reading;
}

static bool advance(struct chip *chip, const char *what, const struct sbus_step *steps,
		    size_t count, unsigned int *position, struct sbus_step step)
{
	for (size_t i = 0; i < count; i++) {
		if ((i == 0 || i == *position) && steps[i].command == step.command &&
		    steps[i].address == step.address && steps[i].data == step.data) {
			*position = i + 1;
			return true;
		}
	}
	return RULE(chip, false, "%s: %#x to SBus register %#x is out of order at step %u", what,
		    step.data, step.address, *position);
}

static void serdes_request(struct chip *chip, struct sbus_step step)
{
	struct asic *asic = &chip->asic;

	RULE(chip, asic->serdes_grouped == 0xf, "a broadcast to SerDes that are not in its group");
	if (step.address == 0xa && asic->serdes_step == 3) {
		rvt_hfim_digest(chip, IMAGE_FABRIC, step.data);
		return;
	}
	asic->serdes_fresh = false;
	if (!advance(chip, "SerDes load", serdes_steps, RTE_DIM(serdes_steps), &asic->serdes_step,
		     step))
		return;
	if (asic->serdes_step >= 6 && RULE(chip, chip->security.authenticated == IMAGE_FABRIC,
					   "the SerDes is started without authentic firmware"))
		asic->serdes_fresh = asic->serdes_step == RTE_DIM(serdes_steps);
}

static void sbus_execute(struct chip *chip)
{
	uint64_t request = CSR(chip, SBUS_REQUEST);
	struct sbus_step step = {FIELD(request, 16, 8), FIELD(request, 8, 8), request >> 32};
	uint8_t receiver = request;

	rvt_model_trace(chip->model, "SBus command %x receiver %x register %x %x", step.command,
			receiver, step.address, step.data);
	CSR(chip, SBUS_COUNTERS) = FIELD(CSR(chip, SBUS_COUNTERS) + 1, 0, 16) * 0x10001;
	CSR(chip, SBUS_RESULT) = step.command == SBUS_READ ? BIT(32) * 0x10550001 | 4 << 2 : 0;
	if (receiver == SERDES_GROUP)
		serdes_request(chip, step);
	else if (receiver == THERMAL_SENSOR)
		advance(chip, "thermal sensor", thermal_steps, RTE_DIM(thermal_steps),
			&chip->asic.thermal_step, step);
	else if (receiver >= 1 && receiver <= 4 && step.address == 0xfd &&
		 FIELD(step.data, 16, 8) == SERDES_GROUP)
		chip->asic.serdes_grouped |= 1 << (receiver - 1);
	else if (step.command != SBUS_WRITE || !rvt_hfim_pcie_request(chip, receiver, step))
		/* Only the reading of versions remains. */
		RULE(chip, (receiver <= 0x26 || receiver == 0xfd) && step.address <= 8,
		     "an SBus request to register %#x of receiver %#x", step.address, receiver);
}

void rvt_hfim_sbus_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	uint64_t mode = CSR(chip, SBUS_EXECUTE);

	if (!RULE(chip, CSR(chip, ASIC_SCRATCH) & LOCK_SBUS, "the SBus is used without its lock"))
		return;
	if (offset == SBUS_REQUEST ? mode & 2 : mode & ~old & 1)
		sbus_execute(chip);
	if (offset == SBUS_EXECUTE)
		CSR(chip, SBUS_RESULT) = (CSR(chip, SBUS_RESULT) & ~3) | (mode & 1) * 3;
}

void rvt_hfim_eprom_written(struct chip *chip, uint32_t offset, uint64_t old __rte_unused)
{
	struct asic *asic = &chip->asic;
	uint8_t command = CSR(chip, offset) >> 24;

	RULE(chip, CSR(chip, ASIC_SCRATCH) & LOCK_EPROM, "the EPROM is used without its lock");
	if (offset != EEP_COMMAND || !RULE(chip, command == 0 || command == 3 || command == 0xab,
					   "EPROM command %#x could change its contents", command))
		return;
	asic->eprom_awake |= command == 0xab;
	asic->eprom_reading = command == 3 && RULE(chip, asic->eprom_awake, "the EPROM is asleep");
	asic->eprom_address = FIELD(CSR(chip, offset), 0, 24);
}

static uint32_t eprom_word(const struct chip *chip, uint32_t address)
{
	/* With a directory, the file starts just before it and goes on past the next boot image. */
	enum {
		BOOT_IMAGE = 0x400,
		FIRST_PART = 0x40,
		DIRECTORY = SEGMENT_SIZE - 36
	};
	const struct asic *asic = &chip->asic;
	const uint32_t directory[] = {
		1,	    0,	     16,	 2, DIRECTORY - FIRST_PART, asic->platform_length,
		BOOT_IMAGE, 0x10002, 0x6d727065,
	};
	uint32_t at = address - SEGMENT_SIZE, word = UINT32_MAX;

	if (chip->options.eprom == 2) {
		if (address >= DIRECTORY && address < SEGMENT_SIZE)
			return directory[(address - DIRECTORY) / 4];
		if (at < BOOT_IMAGE)
			return word;
		at = address + FIRST_PART -
		     (address < DIRECTORY ? DIRECTORY : SEGMENT_SIZE + BOOT_IMAGE);
	}
	if (chip->options.eprom && at < asic->platform_length)
		memcpy(&word, asic->platform + at, sizeof(word));
	return word;
}

void rvt_hfim_eprom_read(struct chip *chip, uint32_t offset)
{
	RULE(chip, CSR(chip, ASIC_SCRATCH) & LOCK_EPROM && chip->asic.eprom_reading,
	     "EPROM data is read without the lock or a read command");
	CSR(chip, offset) = eprom_word(chip, chip->asic.eprom_address & ~3);
	chip->asic.eprom_address += 4;
}
