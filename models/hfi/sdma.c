/* SPDX-License-Identifier: BSD-3-Clause */
/* SDMA engines. They read descriptors and payload some steps after the doorbell, never at it. */
#include "models/hfi/chip.h"

#define ENABLE 0x1
#define HALT 0x2
#define CLEAN_UP 0x4
#define INTERRUPTS 0x8
#define IS_HALTED BIT(56)
#define IS_CLEAN BIT(57)
#define CHECK_GENERATION BIT(18)
#define FIRST BIT(63)
#define LAST BIT(62)
#define LATENESS 3

static uint32_t length_of(const struct chip *chip, unsigned int engine)
{
	return CSR(chip, COPY(SDMA_LEN_GEN, engine)) & 0xffc0;
}

void rvt_hfim_sdma_halt(struct chip *chip, unsigned int engine, uint64_t error)
{
	CSR(chip, COPY(SDMA_STATUS, engine)) = IS_HALTED;
	chip->sdma[engine].clean = false;
	chip->sdma_busy &= ~BIT(engine);
	rvt_hfim_error(chip, COPY(SDMA_ERRORS, engine), error, SOURCE_SDMA_ERROR_0 + engine);
}

void rvt_hfim_sdma_clean(struct chip *chip, unsigned int engine)
{
	CSR(chip, COPY(SDMA_STATUS, engine)) = IS_CLEAN;
	CSR(chip, COPY(SDMA_HEAD, engine)) = 0;
	chip->sdma[engine] = (struct sdma_engine){.clean = true};
	chip->sdma_busy &= ~BIT(engine);
}

static bool may_run(struct chip *chip, unsigned int engine)
{
	const struct sdma_engine *sdma = &chip->sdma[engine];
	uint32_t length = length_of(chip, engine);
	uint64_t memory = CSR(chip, COPY(SDMA_MEMORY, engine));

	return RULE(chip, sdma->clean, "SDMA engine %u is enabled without a clean-up", engine) &&
	       RULE(chip, sdma->generation_loaded && !CSR(chip, COPY(SDMA_TAIL, engine)),
		    "SDMA engine %u is enabled with a stale generation or tail", engine) &&
	       RULE(chip, length && !(length & (length - 1)), "an SDMA ring of %u entries",
		    length) &&
	       RULE(chip,
		    FIELD(memory, 16, 16) * 64 >= MAX_PACKET &&
			    FIELD(memory, 0, 16) + FIELD(memory, 16, 16) <= SDMA_BLOCKS,
		    "SDMA engine %u has no memory of its own", engine);
}

void rvt_hfim_sdma_control_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	unsigned int engine = UNIT_OF(offset);
	uint64_t *control = &CSR(chip, offset);

	if (*control & ~old & HALT)
		rvt_hfim_sdma_halt(chip, engine, BIT(6));
	if (*control & CLEAN_UP && RULE(chip, CSR(chip, COPY(SDMA_STATUS, engine)) == IS_HALTED,
					"SDMA engine %u is cleaned up before it halted", engine))
		rvt_hfim_sdma_clean(chip, engine);
	*control &= ~CLEAN_UP;
	if (*control & ~old & ENABLE && !may_run(chip, engine))
		*control &= ~ENABLE;
	if (!(*control & ENABLE))
		chip->sdma_busy &= ~BIT(engine);
}

void rvt_hfim_sdma_length_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	unsigned int engine = UNIT_OF(offset);

	if (!RULE(chip, !(CSR(chip, COPY(SDMA_ENGINE, engine)) & ENABLE),
		  "the ring of SDMA engine %u changes while it runs", engine))
		CSR(chip, offset) = old;
	chip->sdma[engine].generation_loaded = CSR(chip, offset) & ~old & CHECK_GENERATION;
}

void rvt_hfim_sdma_tail_written(struct chip *chip, uint32_t offset, uint64_t old __rte_unused)
{
	unsigned int engine = UNIT_OF(offset);

	if (!(CSR(chip, COPY(SDMA_ENGINE, engine)) & ENABLE)) {
		RULE(chip, !CSR(chip, offset), "a doorbell for SDMA engine %u, which is off",
		     engine);
	} else if (!RULE(chip, CSR(chip, offset) < length_of(chip, engine),
			 "an SDMA tail past the end of the ring")) {
		rvt_hfim_sdma_halt(chip, engine, BIT(3));
	} else if (chip->sdma[engine].clean && !(chip->sdma_busy & BIT(engine))) {
		chip->sdma_busy |= BIT(engine);
		chip->sdma[engine].delay = LATENESS;
	}
}

/* A packet on its way from the ring into chip->outgoing. */
struct gather {
	uint32_t position, bytes;
	uint64_t pbc, flags;
};

static bool read_payload(struct chip *chip, struct gather *gather, uint64_t address, uint32_t count)
{
	uint32_t of_pbc = gather->bytes < 8 ? RTE_MIN(count, 8 - gather->bytes) : 0;
	uint32_t at = gather->bytes;

	gather->bytes += count;
	return (!of_pbc ||
		rvt_model_dma_read(chip->model, address, (uint8_t *)&gather->pbc + at, of_pbc)) &&
	       (count == of_pbc ||
		rvt_model_dma_read(chip->model, address + of_pbc,
				   chip->outgoing.data + at + of_pbc - 8, count - of_pbc));
}

/* Returns the engine error that the packet causes, or 0. */
static uint64_t gather_packet(struct chip *chip, unsigned int engine, struct gather *gather)
{
	uint32_t length = length_of(chip, engine), first = gather->position;
	uint64_t words[2] = {0};

	for (; !(words[0] & LAST); gather->position++) {
		uint32_t index = gather->position % length, count;

		if (!RULE(chip,
			  index != CSR(chip, COPY(SDMA_TAIL, engine)) &&
				  gather->position - first < 64,
			  "an SDMA packet has no last descriptor before the tail, or in 64"))
			return BIT(8);
		if (!rvt_model_dma_read(chip->model,
					CSR(chip, COPY(SDMA_BASE, engine)) + 16 * index, words,
					sizeof(words)))
			return BIT(5);
		count = FIELD(words[0], 48, 14);
		if (!RULE(chip, words[1] >> 2 == gather->position / length % 4,
			  "an SDMA descriptor has the wrong generation, or asks for AHG"))
			return BIT(1);
		if (!RULE(chip, !(words[0] & FIRST) == (gather->position != first),
			  "an SDMA descriptor's first flag is wrong"))
			return BIT(4);
		if (!RULE(chip, count && gather->bytes + count <= MAX_PACKET,
			  "an SDMA descriptor of %u bytes", count))
			return BIT(2);
		if (!read_payload(chip, gather, FIELD(words[0], 0, 48), count))
			return BIT(5);
		gather->flags |= words[1];
	}
	if (!RULE(chip, gather->bytes > 8 && gather->bytes == 4 * FIELD(gather->pbc, 0, 12),
		  "SDMA descriptors of %u bytes do not match their PBC", gather->bytes))
		return BIT(7);
	chip->outgoing.length = gather->bytes - 8;
	return 0;
}

static bool send_packet(struct chip *chip, unsigned int engine)
{
	struct gather gather = {.position = chip->sdma[engine].head};
	uint64_t error = gather_packet(chip, engine, &gather), *head;
	enum launch result =
		error ? DISALLOWED : rvt_hfim_launch(chip, COPY(SDMA_ENGINE, engine), gather.pbc);

	if (result == DISALLOWED)
		rvt_hfim_sdma_halt(chip, engine, error ? error : BIT(6));
	if (result != LAUNCHED)
		return false;
	chip->counters.sdma_packets++;
	chip->sdma[engine].head = gather.position;
	head = &CSR(chip, COPY(SDMA_HEAD, engine));
	*head = gather.position % length_of(chip, engine);
	if (gather.flags & 1 && !chip->options.lagging_head)
		rvt_model_dma_write(chip->model, CSR(chip, COPY(SDMA_HEAD_ADDRESS, engine)), head,
				    8);
	if (gather.flags & 2 && CSR(chip, COPY(SDMA_ENGINE, engine)) & INTERRUPTS)
		rvt_hfim_interrupt(chip, SOURCE_SDMA_0 + engine);
	return true;
}

static unsigned int run_engine(struct chip *chip, unsigned int engine)
{
	unsigned int sent = 0;

	if (chip->sdma[engine].delay)
		return chip->sdma[engine].delay--;
	while (CSR(chip, COPY(SDMA_HEAD, engine)) != CSR(chip, COPY(SDMA_TAIL, engine))) {
		if (sent == 4 || !send_packet(chip, engine))
			return sent;
		sent++;
	}
	chip->sdma_busy &= ~BIT(engine);
	if (CSR(chip, COPY(SDMA_ENGINE, engine)) & INTERRUPTS)
		rvt_hfim_interrupt(chip, SOURCE_SDMA_IDLE_0 + engine);
	return sent;
}

unsigned int rvt_hfim_sdma_step(struct chip *chip)
{
	unsigned int work = 0;

	/* Without a link the engines stand still, and keep what they were given. */
	for (uint32_t busy = chip->link_up ? chip->sdma_busy : 0; busy; busy &= busy - 1)
		work += run_engine(chip, __builtin_ctz(busy));
	return work;
}
