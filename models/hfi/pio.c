/* SPDX-License-Identifier: BSD-3-Clause */
/* Send contexts: rings of 64-byte blocks that the host fills. Credits come back lazily. */
#include "models/hfi/chip.h"

#define START_ALIAS (16 << 20)
#define PBC_RETURN_CREDIT BIT(25)

enum reason {
	HALTED = 1 << 11,
	BY_PBC = 1 << 12,
	BY_THRESHOLD = 1 << 13,
	BY_ERROR = 1 << 14,
	BY_FORCE = 1 << 15,
};

static uint32_t depth_of(const struct chip *chip, unsigned int context)
{
	return FIELD(CSR(chip, COPY(PIO_CONTEXT, context)), 48, 11);
}

static uint32_t base_of(const struct chip *chip, unsigned int context)
{
	return FIELD(CSR(chip, COPY(PIO_CONTEXT, context)), 32, 14);
}

/* The block of PIO memory at @p position in a context's ring. */
static uint32_t block_of(const struct chip *chip, unsigned int context, uint32_t position)
{
	return base_of(chip, context) + position % depth_of(chip, context);
}

static bool is_running(const struct chip *chip, unsigned int context)
{
	return CSR(chip, COPY(PIO_CONTEXT, context)) & 1 && !CSR(chip, COPY(PIO_STATUS, context));
}

static void return_credits(struct chip *chip, unsigned int context, enum reason reason)
{
	struct pio_context *pio = &chip->pio[context];
	uint64_t word =
		(pio->freed & 0x7ff) | reason | CSR(chip, COPY(PIO_STATUS, context)) * HALTED;
	uint32_t behind = pio->head + depth_of(chip, context);

	for (; pio->returned != pio->freed; pio->returned++)
		chip->pio_written[block_of(chip, context, behind - (pio->freed - pio->returned))] =
			0;
	rvt_model_dma_write(chip->model,
			    CSR(chip, COPY(PIO_CREDIT_ADDRESS, context)) + context % 8 * 8, &word,
			    sizeof(word));
	if (CSR(chip, COPY(PIO_CREDIT_CTRL, context)) & BIT(17))
		rvt_hfim_interrupt(chip, SOURCE_CREDIT_0 + context);
}

static void discard_packets(struct chip *chip, unsigned int context)
{
	chip->pio_waiting -= chip->pio[context].waiting;
	chip->pio[context].waiting = 0;
}

void rvt_hfim_pio_halt(struct chip *chip, unsigned int context, uint64_t error)
{
	CSR(chip, COPY(PIO_STATUS, context)) = 1;
	discard_packets(chip, context);
	return_credits(chip, context, BY_ERROR);
	rvt_hfim_error(chip, COPY(PIO_ERRORS, context), error, SOURCE_PIO_ERROR_0 + context);
}

void rvt_hfim_pio_init_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	unsigned int context = FIELD(CSR(chip, offset), 8, 8);

	RULE(chip, !(old & 4), "two send contexts are initialised at once");
	if (RULE(chip, context < CONTEXTS && !(CSR(chip, COPY(PIO_CONTEXT, context)) & 1),
		 "send context %u is initialised while it is enabled", context))
		CSR(chip, offset) |= 4;
}

/* It is still in progress at the first look. */
void rvt_hfim_pio_init_read(struct chip *chip, uint32_t offset)
{
	uint64_t *init = &CSR(chip, offset);

	if ((*init & 6) == 4)
		chip->pio[FIELD(*init, 8, 8)] = (struct pio_context){.initialised = true};
	*init &= *init & 2 ? ~2 : ~4;
}

static bool has_own_memory(const struct chip *chip, unsigned int context)
{
	uint32_t first = base_of(chip, context), end = first + depth_of(chip, context);

	for (unsigned int other = 0; other < CONTEXTS; other++)
		if (other != context && is_running(chip, other) && base_of(chip, other) < end &&
		    first < base_of(chip, other) + depth_of(chip, other))
			return false;
	return first && first < end && end <= PIO_BLOCKS && end - first <= 1024;
}

void rvt_hfim_pio_context_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	unsigned int context = UNIT_OF(offset);

	if (!(CSR(chip, offset) & 1)) {
		discard_packets(chip, context);
	} else if (old & 1) {
		RULE(chip, old == CSR(chip, offset), "send context %u moves while enabled",
		     context);
		CSR(chip, offset) = old;
	} else if (RULE(chip,
			chip->pio[context].initialised && !CSR(chip, COPY(PIO_ERRORS, context)),
			"send context %u is enabled without initialisation", context) &&
		   RULE(chip, has_own_memory(chip, context),
			"send context %u has no PIO memory of its own", context)) {
		chip->pio[context].initialised = false;
		CSR(chip, COPY(PIO_STATUS, context)) = 0;
		memset(&chip->pio_written[base_of(chip, context)], 0, depth_of(chip, context));
	} else {
		CSR(chip, offset) = old;
	}
}

void rvt_hfim_pio_force_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	if (CSR(chip, offset) & ~old && is_running(chip, UNIT_OF(offset)) && !chip->frozen)
		return_credits(chip, UNIT_OF(offset), BY_FORCE);
}

/* The context error that a store causes, or 0. */
static uint64_t store_error(struct chip *chip, unsigned int context, uint32_t position,
			    unsigned int word, bool start)
{
	uint32_t block = block_of(chip, context, position);
	uint8_t written = chip->pio_written[block];
	uint8_t before =
		chip->pio_written[block_of(chip, context, position + depth_of(chip, context) - 1)];

	if (!RULE(chip, position < depth_of(chip, context), "a PIO store past the end of the ring"))
		return BIT(4);
	if (!RULE(chip, !(written & 1 << word), "a PIO store into a block without a credit"))
		return BIT(3);
	if (!RULE(chip, !written || chip->pio_starts[block] == start,
		  "a PIO block is written through both aliases") ||
	    !RULE(chip, !before || before == 0xff, "a PIO block is left partly written") ||
	    !RULE(chip, start || position != chip->pio[context].head,
		  "a packet does not begin in the start-of-packet alias"))
		return BIT(0);
	return 0;
}

void rvt_hfim_pio_write(struct chip *chip, uint32_t offset, uint64_t value)
{
	unsigned int context = FIELD(offset, 16, 8), word = FIELD(offset, 3, 3);
	uint32_t position = FIELD(offset, 6, 10), block;
	bool start = offset & START_ALIAS;
	uint64_t error;

	if (chip->frozen ||
	    !RULE(chip, context < CONTEXTS && CSR(chip, COPY(PIO_CONTEXT, context)) & 1,
		  "a PIO store to send context %u, which is disabled", context) ||
	    !is_running(chip, context))
		return;
	error = store_error(chip, context, position, word, start);
	if (error) {
		rvt_hfim_pio_halt(chip, context, error);
		return;
	}
	block = block_of(chip, context, position);
	chip->pio_memory[block][word] = value;
	chip->pio_starts[block] = start;
	chip->pio_written[block] |= 1 << word;
	if (start && chip->pio_written[block] == 0xff) {
		chip->pio[context].waiting++;
		chip->pio_waiting++;
	}
}

/* Copies the packet at the head of the ring to chip->outgoing, once all its blocks are there. */
static enum launch assemble(struct chip *chip, unsigned int context, uint32_t bytes)
{
	const struct pio_context *pio = &chip->pio[context];
	uint32_t blocks = (bytes + 63) / 64;

	if (!RULE(chip, bytes > 8 && bytes <= MAX_PACKET - 64 && blocks <= depth_of(chip, context),
		  "a PBC gives a length of %u bytes", bytes))
		return DISALLOWED;
	for (uint32_t i = 0; i < blocks; i++) {
		uint32_t block = block_of(chip, context, pio->head + i);

		if (chip->pio_written[block] != 0xff ||
		    i + pio->freed - pio->returned >= depth_of(chip, context))
			return BLOCKED;
		if (!RULE(chip, chip->pio_starts[block] == !i,
			  "a packet's blocks do not match its PBC or the aliases"))
			return DISALLOWED;
		memcpy(chip->outgoing.data + (i ? 64 * i - 8 : 0), &chip->pio_memory[block][!i],
		       i ? 64 : 56);
	}
	chip->outgoing.length = bytes - 8;
	return LAUNCHED;
}

static bool send_packet(struct chip *chip, unsigned int context)
{
	struct pio_context *pio = &chip->pio[context];
	uint64_t pbc = chip->pio_memory[block_of(chip, context, pio->head)][0];
	uint32_t threshold = FIELD(CSR(chip, COPY(PIO_CREDIT_CTRL, context)), 0, 11);
	uint32_t bytes = 4 * FIELD(pbc, 0, 12), blocks = (bytes + 63) / 64;
	enum launch result = assemble(chip, context, bytes);

	if (result == LAUNCHED)
		result = rvt_hfim_launch(chip, COPY(PIO_CONTEXT, context), pbc);
	if (result == DISALLOWED)
		rvt_hfim_pio_halt(chip, context, BIT(1));
	if (result != LAUNCHED)
		return false;
	chip->counters.pio_packets += FIELD(pbc, 12, 4) != 15;
	chip->pio_waiting--;
	pio->waiting--;
	pio->freed += blocks;
	pio->head = (pio->head + blocks) % depth_of(chip, context);
	if (pbc & PBC_RETURN_CREDIT)
		return_credits(chip, context, BY_PBC);
	else if (threshold && pio->freed - pio->returned >= threshold)
		return_credits(chip, context, BY_THRESHOLD);
	return true;
}

unsigned int rvt_hfim_pio_step(struct chip *chip)
{
	unsigned int sent = 0;

	for (unsigned int context = 0; chip->pio_waiting && context < CONTEXTS; context++)
		for (int i = 0; i < 16 && chip->pio[context].waiting && send_packet(chip, context);
		     i++)
			sent++;
	return sent;
}

void rvt_hfim_pio_occupancy_read(struct chip *chip, uint32_t offset)
{
	if (!chip->frozen)
		rvt_hfim_pio_step(chip);
	CSR(chip, offset) = chip->pio[(offset - PIO_OCCUPANCY) / 8].waiting;
}
