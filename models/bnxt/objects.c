/* SPDX-License-Identifier: BSD-3-Clause */
/* The ids that firmware hands out. */
#include <errno.h>
#include <stdlib.h>

#include "models/bnxt/card.h"

static const struct {
	const char *name;
	uint32_t size, lowest_id, id_limit;
} kinds[KINDS] = {
	[STATS] = {"statistics context", 32, 0, 1 << 15},
	[RINGS] = {"ring", 128, 0, RING_IDS},
	[VNICS] = {"VNIC", 16, 0, 1 << 12},
	[RSS_CONTEXTS] = {"RSS context", 16, 0, 1 << 12},
	[FILTERS] = {"filter", 64, 1, 1u << 31},
	[CQS] = {"CQ", 32768, 0, 1 << 20},
	[SRQS] = {"SRQ", 4096, 0, 1 << 20},
	[QPS] = {"QP", 16384, 2, 1 << 20},
	[KEYS] = {"key", 65536, 1, 1 << 23},
	[AHS] = {"AH", 65536, 0, 1 << 20},
	[GIDS] = {"GID", 256, 0, 256},
};

int rvt_thor_create_tables(struct thor *card)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct table *table = &card->tables[kind];
		uint32_t spare = kinds[kind].id_limit - kinds[kind].lowest_id - kinds[kind].size;

		table->size = table->limit = kinds[kind].size;
		table->first_id = kinds[kind].lowest_id + draw(card, spare + 1);
		table->cursor = draw(card, 16);
		table->slots = calloc(table->size, sizeof(*table->slots));
		if (!table->slots)
			return rvt_fail(ENOMEM, "no memory for the tables of a bnxt model");
	}
	return 0;
}

void *rvt_thor_new(struct thor *card, enum kind kind, size_t size)
{
	struct table *table = &card->tables[kind];
	struct object *object = table->live < table->limit ? calloc(1, size) : NULL;

	if (!object)
		return NULL;
	do
		table->cursor = (table->cursor + 1) % table->size;
	while (table->slots[table->cursor]);
	table->slots[table->cursor] = object;
	table->live++;
	object->id = table->first_id + table->cursor;
	return object;
}

void *rvt_thor_find(const struct thor *card, enum kind kind, uint64_t id)
{
	const struct table *table = &card->tables[kind];

	return id - table->first_id < table->size ? table->slots[id - table->first_id] : NULL;
}

void *rvt_thor_need(struct thor *card, enum kind kind, uint64_t id)
{
	struct object *object = rvt_thor_find(card, kind, id);

	if (!object)
		rvt_thor_refuse(card, "there is no %s %#" PRIx64, kinds[kind].name, id);
	return object;
}

void *rvt_thor_need_unused(struct thor *card, enum kind kind, uint64_t id)
{
	struct object *object = rvt_thor_need(card, kind, id);

	if (!object || !object->users)
		return object;
	rvt_thor_refuse(card, "%s %#" PRIx64 " is in use", kinds[kind].name, id);
	return NULL;
}

void rvt_thor_delete(struct thor *card, enum kind kind, void *object)
{
	struct table *table = &card->tables[kind];

	table->slots[((struct object *)object)->id - table->first_id] = NULL;
	table->live--;
	free(object);
}

void *rvt_thor_next(const struct thor *card, enum kind kind, uint32_t *position)
{
	const struct table *table = &card->tables[kind];

	while (table->live && *position < table->size)
		if (table->slots[(*position)++])
			return table->slots[*position - 1];
	return NULL;
}

void rvt_thor_delete_all(struct thor *card, enum kind first)
{
	void *object;

	for (enum kind kind = first; kind < KINDS; kind++)
		for (uint32_t at = 0; (object = rvt_thor_next(card, kind, &at));)
			rvt_thor_delete(card, kind, object);
}

int rvt_thor_check_leaks(struct thor *card, enum kind first)
{
	for (int kind = KINDS - 1; kind >= (int)first; kind--)
		if (card->tables[kind].live)
			return rvt_thor_refuse(card, "leaked: %u %s(s)", card->tables[kind].live,
					       kinds[kind].name);
	return FW_OK;
}
