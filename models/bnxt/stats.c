/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics contexts: counts that the card copies to the host. */
#include "models/bnxt/card.h"

#define STATS_SIZE 160

static int allocate_stats(struct thor *card, const uint8_t *in, uint8_t *out)
{
	static const uint8_t zeros[STATS_SIZE];
	uint16_t length = get16(in, 30);
	struct stats *stats;

	if (rvt_thor_check_reserved(card, R_STATS))
		return FW_NO_RESOURCE;
	if (length && length < STATS_SIZE)
		return rvt_thor_refuse(card, "%u bytes are too few for statistics", length);
	if (!rvt_model_dma_write(card->model, get64(in, 16), zeros, sizeof(zeros)))
		return FW_INVALID;
	stats = rvt_thor_new(card, STATS, sizeof(*stats));
	if (!stats)
		return FW_NO_RESOURCE;
	stats->address = get64(in, 16);
	stats->period = get32(in, 24) * 1000000ull;
	stats->roce = in[28] & 1;
	card->fn.used[R_STATS]++;
	put32(out, 8, stats->object.id);
	return FW_OK;
}

static int free_stats(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	struct stats *stats = rvt_thor_need_unused(card, STATS, get32(in, 16));

	if (!stats)
		return FW_INVALID;
	rvt_thor_is_mapped(card, stats->address, STATS_SIZE);
	card->fn.used[R_STATS]--;
	rvt_thor_delete(card, STATS, stats);
	return FW_OK;
}

static struct stats *roce_stats(struct thor *card)
{
	return card->fn.did & DID_INITIALIZE ? card->fn.rcfw.stats : NULL;
}

void rvt_thor_count_frame(struct thor *card, bool sent, size_t length)
{
	struct stats *stats = roce_stats(card);
	struct flow *flow;

	if (!stats)
		return;
	flow = sent ? &stats->sent : &stats->received;
	flow->packets++;
	flow->bytes += length;
}

/* Each direction has eight counts, of which these are the two for unicast. */
void rvt_thor_publish_stats(struct thor *card)
{
	struct stats *stats = roce_stats(card);
	uint64_t block[16] = {0};

	if (!stats || !stats->period || card->model->now < stats->due ||
	    !rvt_model_is_bus_master(card->model))
		return;
	stats->due = card->model->now + stats->period;
	block[0] = htole64(stats->received.packets);
	block[5] = htole64(stats->received.bytes);
	block[8] = htole64(stats->sent.packets);
	block[13] = htole64(stats->sent.bytes);
	for (size_t i = 0; i < RTE_DIM(block); i++) /* a driver reads at any time: none may tear */
		if (!rvt_model_dma_write(card->model, stats->address + i * sizeof(*block),
					 &block[i], sizeof(*block)))
			return;
}

const struct command rvt_thor_stats_commands[] = {
	{0xb0, "STAT_CTX_ALLOC", 32, 16, DID_REGISTER, allocate_stats},
	{0xb1, "STAT_CTX_FREE", 24, 16, DID_REGISTER, free_stats},
	{0},
};
