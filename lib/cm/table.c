/* SPDX-License-Identifier: BSD-3-Clause */
#include "table.h"

#include "util/random.h"

#include <stdlib.h>

void rvt_cm_table_init(struct rvt_cm_table *table)
{
	table->bucket = table->first;
	table->size = RVT_CM_FIRST_BUCKETS;
	table->seed = rvt_entropy();
}

void rvt_cm_table_destroy(struct rvt_cm_table *table)
{
	if (table->bucket != table->first)
		free(table->bucket);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return rvt_random(&(uint64_t){hash ^ word});
}

static uint32_t hash_of(const struct rvt_cm_table *table, struct rvt_cm_key key)
{
	uint64_t hash = mix(table->seed, key.number);

	if (key.gid)
		hash = mix(mix(hash, key.gid->global.subnet_prefix), key.gid->global.interface_id);
	return hash;
}

/* Without the memory the table stays as it is, until a later try succeeds. */
static void resize(struct rvt_cm_table *table, uint32_t size)
{
	struct rvt_cm_bucket *bucket =
		size == RVT_CM_FIRST_BUCKETS ? table->first : calloc(size, sizeof(*bucket));
	struct rvt_cm_entry *entry;

	if (!bucket)
		return;
	for (uint32_t i = 0; i < table->size; i++) {
		while ((entry = LIST_FIRST(&table->bucket[i]))) {
			LIST_REMOVE(entry, link);
			LIST_INSERT_HEAD(&bucket[entry->hash & (size - 1)], entry, link);
		}
	}
	rvt_cm_table_destroy(table);
	table->bucket = bucket;
	table->size = size;
}

void rvt_cm_table_add(struct rvt_cm_table *table, struct rvt_cm_entry *entry, struct rvt_cm_key key)
{
	rvt_cm_table_remove(table, entry);
	if (table->count++ >= table->size)
		resize(table, 2 * table->size);
	entry->hash = hash_of(table, key);
	LIST_INSERT_HEAD(&table->bucket[entry->hash & (table->size - 1)], entry, link);
}

void rvt_cm_table_remove(struct rvt_cm_table *table, struct rvt_cm_entry *entry)
{
	if (!entry->link.le_prev)
		return;
	LIST_REMOVE(entry, link);
	entry->link.le_prev = NULL;
	if (--table->count < table->size / 8 && table->size > RVT_CM_FIRST_BUCKETS)
		resize(table, table->size / 2);
}

static struct rvt_cm_entry *skip_others(struct rvt_cm_entry *entry, uint32_t hash)
{
	while (entry && entry->hash != hash)
		entry = LIST_NEXT(entry, link);
	return entry;
}

struct rvt_cm_entry *rvt_cm_table_first(const struct rvt_cm_table *table, struct rvt_cm_key key)
{
	uint32_t hash = hash_of(table, key);

	return skip_others(LIST_FIRST(&table->bucket[hash & (table->size - 1)]), hash);
}

struct rvt_cm_entry *rvt_cm_table_next(const struct rvt_cm_entry *entry)
{
	return skip_others(LIST_NEXT(entry, link), entry->hash);
}
