/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How large payload is written into a ring. It mostly goes through the cache. But taking each line
 * back from a distant cache can cost more than writing it to memory unseen. How much more depends
 * on the processor, so towards a distant peer both ways are timed.
 */
#ifndef RVT_SHM_BULK_H
#define RVT_SHM_BULK_H

#include "util/base.h"

#define SHM_BULK_LENGTH 16384

/** One packet in so many is timed. Towards a distant peer, some of those take the slower way. */
#define SHM_BULK_SAMPLE 8
#define SHM_BULK_TRIAL (16 * SHM_BULK_SAMPLE)

enum shm_way {
	SHM_CACHED,
	SHM_STREAMED,
	SHM_WAYS
};

struct shm_bulk {
	uint32_t cost[SHM_WAYS]; /* nanoseconds for SHM_BULK_LENGTH bytes; 0 until timed */
	uint8_t distance;	 /* how many of the latest reads of the peer's cursors were slow */
	uint8_t packets;
};

static inline bool shm_bulk_times_next(const struct shm_bulk *bulk)
{
	return bulk->packets % SHM_BULK_SAMPLE == 0;
}

/** A line that the peer had written took @p ns to read. */
void rvt_shm_bulk_note_fetch(struct shm_bulk *bulk, uint64_t ns);
void rvt_shm_bulk_note_copy(struct shm_bulk *bulk, enum shm_way way, uint32_t length, uint64_t ns);
enum shm_way rvt_shm_bulk_choose(const struct shm_bulk *bulk);

/** For SHM_BULK_LENGTH bytes or more, to the start of a line. False if @p from faults. */
bool rvt_shm_bulk_copy(struct shm_bulk *bulk, uint8_t *to, const uint8_t *from, uint32_t length);

#endif
