/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an open channel. */
#ifndef RVT_SHM_PUT_H
#define RVT_SHM_PUT_H

#include "drivers/net/shm/hub.h"
#include "util/copy.h"

/** Within a burst, the slot this far ahead is fetched early. */
#define SHM_PUT_AHEAD 12

/** Whether a packet of @p length, and an address before it, can be put now. */
bool rvt_shm_has_room(struct shm_channel *channel, uint32_t length);

/** Adds a packet to the burst. False if there is no room, or if its payload faults. */
bool rvt_shm_put(struct shm_channel *channel, const struct shm_address *address,
		 const struct rvt_tx_packet *packet);

/** Reads how far the peer has come into channel->freed. */
void rvt_shm_look_back(struct shm_channel *channel);

/** For how many nanoseconds the peer has been seen to leave packets waiting and take none. */
uint64_t rvt_shm_stall_time(struct shm_channel *channel);

static inline bool shm_has_slots(const struct shm_channel *channel)
{
	return channel->produced.slot - channel->freed.slot <= SHM_SLOTS - 2;
}

static inline struct shm_slot *shm_next_slot(const struct shm_channel *channel, uint32_t ahead)
{
	return &channel->tx->slot[(channel->produced.slot + ahead) % SHM_SLOTS];
}

static inline void shm_begin_burst(struct shm_channel *channel)
{
	if (channel->unflushed)
		return;
	channel->unflushed = true;
	channel->next_unflushed = channel->hub->unflushed;
	channel->hub->unflushed = channel;
}

static inline void shm_publish(struct shm_channel *channel, struct shm_slot *slot, uint64_t control)
{
	rvt_release(&slot->control, control | shm_stamp(channel->produced.slot++));
}

/**
 * The first of a run of small packets is held back until the run ends. Otherwise the peer would
 * follow close behind, and pull each line away while it is being written.
 */
static inline void shm_release_held(struct shm_channel *channel)
{
	struct shm_slot *slot = &channel->tx->slot[channel->held_slot % SHM_SLOTS];
	uint16_t run = channel->produced.slot - channel->held_slot;

	if (!channel->held)
		return;
	memcpy(slot->bytes, channel->staged.bytes, sizeof(slot->bytes));
	rvt_release(&slot->control,
		    channel->held | shm_control(0, 0, 0, run) | shm_stamp(channel->held_slot));
	channel->held = 0;
}

/* A lone packet fetches nothing: the peer is about to look at the slot after it. */
static inline void shm_fetch_ahead(const struct shm_channel *channel)
{
	if (channel->produced.slot - channel->held_slot == 1)
		for (uint32_t ahead = 1; ahead < SHM_PUT_AHEAD; ahead++)
			rvt_prefetch_to_write(shm_next_slot(channel, ahead));
	rvt_prefetch_to_write(shm_next_slot(channel, SHM_PUT_AHEAD));
}

/** Where the next small packet is written. */
static inline struct shm_slot *shm_small_slot(struct shm_channel *channel)
{
	return channel->held ? shm_next_slot(channel, 0) : &channel->staged;
}

static inline void shm_commit_small(struct shm_channel *channel, struct shm_slot *slot,
				    uint64_t control)
{
	if (channel->held) {
		shm_fetch_ahead(channel);
		shm_publish(channel, slot, control);
	} else {
		shm_begin_burst(channel);
		channel->held = control;
		channel->held_slot = channel->produced.slot++;
	}
}

/** The common case of rvt_shm_put(), for the address that was sent last. False if it is not. */
static inline bool shm_put_small(struct shm_channel *channel, const struct rvt_tx_packet *packet)
{
	uint32_t payload = packet->payload_length;
	uint32_t length = packet->header_length + RTE_ALIGN_CEIL(payload, 4);
	struct shm_slot *slot = shm_small_slot(channel);

	if (payload > 32 || length > SHM_INLINE || unlikely(packet->piece_count > 1) ||
	    unlikely(!shm_has_slots(channel)))
		return false;
	if (payload &&
	    !rvt_try_copy(slot->bytes + packet->header_length, packet->piece[0].addr, payload))
		return false;
	rvt_copy_header(slot->bytes, packet->header, packet->header_length);
	shm_commit_small(channel, slot, shm_control(SHM_SLOT_INLINE, length, packet->span, 0));
	return true;
}

/* A run's packets from @p i on, behind a held one. Locals, as a byte that is stored may alias. */
static inline unsigned int shm_put_behind(struct shm_channel *channel, const struct rvt_tx_run *run,
					  unsigned int i, uint64_t control)
{
	const uint32_t headers = run->header_length, payload = run->payload_length;
	struct shm_slot *const slots = channel->tx->slot;
	uint32_t at = channel->produced.slot;
	const uint32_t end = RTE_MIN(run->count, i + SHM_SLOTS - 1 - (at - channel->freed.slot));

	shm_fetch_ahead(channel);
	for (; i < end; i++, at++) {
		struct shm_slot *slot = &slots[at % SHM_SLOTS];

		memcpy(slot->bytes, run->header[i], sizeof(run->header[i]));
		if (unlikely(!rvt_try_copy(slot->bytes + headers, run->payload[i], payload)))
			break;
		rvt_prefetch_to_write(&slots[(at + SHM_PUT_AHEAD) % SHM_SLOTS]);
		rvt_release(&slot->control, control | shm_stamp(at));
	}
	channel->produced.slot = at;
	return i;
}

static inline uint64_t shm_run_control(const struct rvt_tx_run *run)
{
	return shm_control(SHM_SLOT_INLINE,
			   run->header_length + RTE_ALIGN_CEIL(run->payload_length, 4), 1, 0);
}

/** The same for a run of one packet, if that can go at once. False if it has not gone. */
static inline bool shm_put_lone(struct shm_channel *channel, const struct rvt_tx_run *run)
{
	struct shm_slot *slot = shm_next_slot(channel, 0);
	const uint32_t headers = run->header_length;
	const uint64_t control = shm_run_control(run);

	if (run->count != 1 || channel->held || unlikely(!shm_has_slots(channel)) ||
	    unlikely(!rvt_try_copy(slot->bytes + headers, run->payload[0], run->payload_length)))
		return false;
	rvt_copy_header(slot->bytes, run->header[0], headers);
	shm_publish(channel, slot, control);
	shm_begin_burst(channel);
	return true;
}

/** And for any run. Returns how many of its packets there was room for. */
static inline unsigned int shm_put_run(struct shm_channel *channel, const struct rvt_tx_run *run)
{
	const uint64_t control = shm_run_control(run);
	struct shm_slot *first = &channel->staged;
	unsigned int i = 0;

	if (channel->produced.slot + run->count - channel->freed.slot > SHM_SLOTS - 2)
		rvt_shm_look_back(channel);
	if (!channel->held && likely(shm_has_slots(channel))) {
		memcpy(first->bytes, run->header[0], sizeof(run->header[0]));
		if (!rvt_try_copy(first->bytes + run->header_length, run->payload[0],
				  run->payload_length))
			return 0;
		shm_commit_small(channel, first, control);
		i++;
	}
	return likely(shm_has_slots(channel)) ? shm_put_behind(channel, run, i, control) : i;
}

#endif
