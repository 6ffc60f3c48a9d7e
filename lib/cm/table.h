/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A hash table whose entries lie inside their objects, so that adding one cannot fail. Its size
 * follows their number. DPDK's own needs the EAL, and the C library's cannot remove an entry.
 */
#ifndef RVT_CM_TABLE_H
#define RVT_CM_TABLE_H

#include "wire/gid.h"

#include <stddef.h>
#include <sys/queue.h>

#define RVT_CM_FIRST_BUCKETS 64

/** Zeroed, it is in no table. */
struct rvt_cm_entry {
	LIST_ENTRY(rvt_cm_entry) link;
	uint32_t hash;
};

struct rvt_cm_table {
	LIST_HEAD(rvt_cm_bucket, rvt_cm_entry) * bucket;
	uint32_t size, count;
	uint32_t seed; /* peers choose some keys, and must not be able to make them collide */
	struct rvt_cm_bucket first[RVT_CM_FIRST_BUCKETS];
};

/** A number, and the address within which it is unique, if there is one. */
struct rvt_cm_key {
	uint64_t number;
	const union ibv_gid *gid;
};

/** @p table starts zeroed. */
void rvt_cm_table_init(struct rvt_cm_table *table);
void rvt_cm_table_destroy(struct rvt_cm_table *table);

/** Moves the entry if it is in the table already. Several entries may have one key. */
void rvt_cm_table_add(struct rvt_cm_table *table, struct rvt_cm_entry *entry,
		      struct rvt_cm_key key);

/** Does nothing if the entry is not there. */
void rvt_cm_table_remove(struct rvt_cm_table *table, struct rvt_cm_entry *entry);

/** These two give each entry that has the key, and rarely another: compare the objects too. */
struct rvt_cm_entry *rvt_cm_table_first(const struct rvt_cm_table *table, struct rvt_cm_key key);
struct rvt_cm_entry *rvt_cm_table_next(const struct rvt_cm_entry *entry);

/** The object that has @p entry at @p offset, or NULL for no entry. */
static inline void *rvt_cm_entry_owner(struct rvt_cm_entry *entry, size_t offset)
{
	return entry ? (char *)entry - offset : NULL;
}

/** Visits the objects whose @p member has the key whose fields follow. It ends with NULL. */
#define RVT_CM_TABLE_FOREACH(object, table, member, ...) \
	for ((object) = rvt_cm_entry_owner( \
		     rvt_cm_table_first(table, (struct rvt_cm_key){.number = __VA_ARGS__}), \
		     offsetof(__typeof__(*(object)), member)); \
	     (object); (object) = rvt_cm_entry_owner(rvt_cm_table_next(&(object)->member), \
						     offsetof(__typeof__(*(object)), member)))

#endif
