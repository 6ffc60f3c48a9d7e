/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * KDETH packets and expected receive. All of this is inferred from how Linux programs the chip and
 * what its handlers look for. Where that leaves a choice, the model takes the less forgiving one.
 */
#include "models/hfi/chip.h"

#define FLOWS_ENABLED 0x10 /* in a context's control register */
#define CHECK_JOB_KEY BIT(33)

/* A flow's register has the next PSN in its low 31 bits. */
#define SEQUENCE_BITS 11
#define FLOW_VALID BIT(32)
#define SUPPRESS_HEADERS BIT(33)
#define KEEP_AFTER_SEQUENCE_ERROR BIT(34)
#define KEEP_ON_GENERATION_ERROR BIT(35)
#define KEEP_STALE_PAYLOAD BIT(36)
#define SEQUENCE_MISMATCH BIT(37)
#define GENERATION_MISMATCH BIT(38)

/* In the flags of a header queue entry. */
#define SEQUENCE_ERROR BIT(57)
#define GENERATION_ERROR BIT(58)
#define TID_ERROR BIT(59)

static uint32_t kdeth_word(const struct packet *packet, unsigned int index)
{
	return bypass_word(packet, packet_bth_offset(packet) / 4 + 3 + index);
}

bool rvt_hfim_is_kdeth(const struct chip *chip, const struct packet *packet, uint32_t prefix)
{
	return !packet->bypass &&
	       packet->data[packet_bth_offset(packet) + 5] == CSR(chip, prefix) >> 16;
}

bool rvt_hfim_is_expected(const struct packet *packet)
{
	return FIELD(kdeth_word(packet, 0), 26, 2);
}

bool rvt_hfim_asks_for_suppression(const struct packet *packet)
{
	return kdeth_word(packet, 0) & BIT(29);
}

int rvt_hfim_steer_kdeth(struct chip *chip, const struct packet *packet)
{
	unsigned int bth = packet_bth_offset(packet), context = packet->data[bth + 7];
	uint64_t key = context < CONTEXTS ? CSR(chip, COPY(RX_JOB_KEY, context)) : 0;

	if (context < CONTEXTS && packet->length >= bth + 20 && kdeth_word(packet, 0) >> 30 == 1 &&
	    (!(key & CHECK_JOB_KEY) || (uint16_t)kdeth_word(packet, 1) == (uint16_t)key))
		return context;
	chip->counters.kdeth_drops++;
	return -1;
}

/* Writing a one clears a mismatch. */
void rvt_hfim_flow_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	uint64_t status = SEQUENCE_MISMATCH | GENERATION_MISMATCH, value = CSR(chip, offset);

	CSR(chip, offset) = (value & ~status) | (old == GARBAGE ? 0 : old & status & ~value);
}

static uint64_t check_flow(struct chip *chip, uint64_t *flow, uint32_t psn, bool damaged)
{
	if (!(*flow & FLOW_VALID) || FIELD(psn ^ *flow, SEQUENCE_BITS, 20)) {
		*flow |= GENERATION_MISMATCH;
		chip->counters.generation_errors++;
		return GENERATION_ERROR;
	}
	if (FIELD(psn ^ *flow, 0, SEQUENCE_BITS) ||
	    (*flow & SEQUENCE_MISMATCH && !chip->options.flows_resume)) {
		*flow |= SEQUENCE_MISMATCH;
		chip->counters.sequence_errors++;
		return SEQUENCE_ERROR;
	}
	if (!damaged)
		*flow = (*flow & ~(BIT(SEQUENCE_BITS) - 1)) | FIELD(psn + 1, 0, SEQUENCE_BITS);
	return 0;
}

/* A TID names a pair of buffers, and either of them or both, end to end. False if out of bounds. */
static bool place(struct chip *chip, unsigned int context, uint32_t kdeth, const uint8_t *payload,
		  uint32_t length)
{
	uint64_t range = CSR(chip, COPY(RX_EXPECTED, context)), buffer[2];
	uint32_t index = 2 * FIELD(kdeth, 16, 10), first = 8 * FIELD(range, 0, 13) + index;
	uint32_t offset = FIELD(kdeth, 0, 15) * (kdeth & BIT(15) ? 64 : 4);

	if (index >= 8 * (range >> 32) ||
	    !RULE(chip, first < ARRAY_ENTRIES, "the TIDs of context %u overrun the array", context))
		return false;
	for (unsigned int i = 0; i < 2; i++)
		buffer[i] = kdeth & BIT(26 + i) ? CSR(chip, RX_ARRAY + 8 * (first + i)) : 0;
	if (offset + length > buffer_size(buffer[0]) + buffer_size(buffer[1]))
		return false;
	chip->counters.expected_bytes += length;
	for (unsigned int i = 0; i < 2; i++) {
		uint32_t size = buffer_size(buffer[i]), skipped = RTE_MIN(offset, size);
		uint32_t part = RTE_MIN(length, size - skipped);

		rvt_model_dma_write(chip->model, buffer_address(buffer[i]) + skipped, payload,
				    part);
		offset -= skipped;
		payload += part;
		length -= part;
	}
	return true;
}

/* Damage shows only at a packet's end, so its payload is in place by then. */
bool rvt_hfim_receive_expected(struct chip *chip, unsigned int context, const struct packet *packet,
			       uint32_t header, uint64_t *flags)
{
	const uint8_t *bth = packet->data + packet_bth_offset(packet);
	uint64_t *flow = &CSR(chip, USER_COPY(RX_FLOWS, context) + 8 * (bth[6] >> 3));
	uint64_t before = *flow, error = 0;

	if (CSR(chip, COPY(RX_CONTEXT, context)) & FLOWS_ENABLED)
		error = check_flow(chip, flow, get_be(bth + 8, 4), *flags);
	else
		before = 0;
	if ((error == GENERATION_ERROR && !(before & KEEP_ON_GENERATION_ERROR)) ||
	    (error == SEQUENCE_ERROR && before & SEQUENCE_MISMATCH &&
	     !(before & KEEP_AFTER_SEQUENCE_ERROR)))
		return false;
	if ((error != GENERATION_ERROR || before & KEEP_STALE_PAYLOAD) &&
	    !place(chip, context, kdeth_word(packet, 0), packet->data + header,
		   packet->length - header)) {
		chip->counters.tid_errors++;
		error |= TID_ERROR;
	}
	*flags |= error;
	if (*flags || !(before & SUPPRESS_HEADERS) || !rvt_hfim_asks_for_suppression(packet))
		return true;
	chip->counters.suppressed_headers++;
	return false;
}

void rvt_hfim_count_expected(struct chip *chip)
{
	chip->counters.open_flows = chip->counters.open_entries = 0;
	for (unsigned int context = 0; context < CONTEXTS; context++) {
		uint64_t range = CSR(chip, COPY(RX_EXPECTED, context));
		uint32_t first = 8 * FIELD(range, 0, 13), end = first + 8 * (range >> 32);

		for (unsigned int i = 0; end != first && i < 32; i++)
			chip->counters.open_flows += !!(
				CSR(chip, USER_COPY(RX_FLOWS, context) + 8 * i) & SUPPRESS_HEADERS);
		for (uint32_t i = first; i < end && i < ARRAY_ENTRIES; i++)
			chip->counters.open_entries += !!buffer_size(CSR(chip, RX_ARRAY + 8 * i));
	}
}
