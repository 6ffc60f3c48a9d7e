/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of a channel: writes packets into its ring. */
#ifndef RVT_SHM_TX_H
#define RVT_SHM_TX_H

#include "drivers/net/shm/endpoint.h"
#include "util/copy.h"

/** Within a burst, the slot this far ahead is prefetched. */
#define SHM_PREFETCH_SLOTS 12

/** Whether a packet of @p length, and an address before it, can be enqueued now. */
bool rvt_shm_has_room(struct shm_channel *channel, uint32_t length);

/** Adds a packet to the burst. False if there is no room, or if its payload faults. */
bool rvt_shm_enqueue(struct shm_channel *channel, const struct shm_address *address,
		     const struct rvt_tx_packet *packet);

/** Adds a burst whose packets are too long for slots. Returns how many there was room for. */
unsigned int rvt_shm_enqueue_split(struct shm_channel *channel, const struct rvt_tx_burst *burst);

/** Reads the peer's cursors into channel->freed. That may miss the cache. */
void rvt_shm_read_consumed(struct shm_channel *channel);

/** For how many nanoseconds the peer has had packets waiting and has taken none. */
uint64_t rvt_shm_stall_time(struct shm_channel *channel);

/** Enqueues the ACK that waits for a reply, by itself. See piggyback.h. */
void rvt_shm_release_ack(struct shm_endpoint *endpoint);

/** Ends that wait. Returns false if the peer has taken the ACK meanwhile. */
static inline bool shm_take_back_ack(struct shm_channel *channel)
{
	const bool waiting = rvt_load(&channel->tx->held_ack.control);

	channel->endpoint->holding = NULL;
	rvt_release(&channel->tx->held_ack.control, 0);
	return waiting;
}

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
	channel->next_unflushed = channel->endpoint->unflushed;
	channel->endpoint->unflushed = channel;
}

static inline void shm_publish(struct shm_channel *channel, struct shm_slot *slot, uint64_t control)
{
	rvt_release(&slot->control, control | shm_stamp(channel->produced.slot++));
}

/**
 * Publishes the first slot of a burst of small packets, which is staged until the burst ends.
 * Otherwise the peer would follow close behind, and take each line while we are writing it.
 */
static inline void shm_publish_staged(struct shm_channel *channel)
{
	struct shm_slot *slot = &channel->tx->slot[channel->staged_position % SHM_SLOTS];
	uint16_t count = channel->produced.slot - channel->staged_position;

	if (!channel->staged_control)
		return;
	memcpy(slot->bytes, channel->staged.bytes, sizeof(slot->bytes));
	rvt_release(&slot->control, channel->staged_control | shm_control(0, 0, 0, count) |
					    shm_stamp(channel->staged_position));
	channel->staged_control = 0;
}

/* Only from a burst's second packet on: after a single one, the peer spins on the next slot. */
static inline void shm_prefetch_slots(const struct shm_channel *channel)
{
	if (channel->produced.slot - channel->staged_position == 1)
		for (uint32_t ahead = 1; ahead < SHM_PREFETCH_SLOTS; ahead++)
			rvt_prefetch_to_write(shm_next_slot(channel, ahead));
	rvt_prefetch_to_write(shm_next_slot(channel, SHM_PREFETCH_SLOTS));
}

/** Where the next small packet is written. */
static inline struct shm_slot *shm_small_slot(struct shm_channel *channel)
{
	return channel->staged_control ? shm_next_slot(channel, 0) : &channel->staged;
}

static inline void shm_commit_small(struct shm_channel *channel, struct shm_slot *slot,
				    uint64_t control)
{
	if (channel->staged_control) {
		shm_prefetch_slots(channel);
		shm_publish(channel, slot, control);
	} else {
		shm_begin_burst(channel);
		channel->staged_control = control;
		channel->staged_position = channel->produced.slot++;
	}
}

/** The fast path of rvt_shm_enqueue(), for a small packet to the last address. False otherwise. */
static inline bool shm_enqueue_small(struct shm_channel *channel,
				     const struct rvt_tx_packet *packet)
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
	shm_commit_small(channel, slot, shm_control(SHM_SLOT_INLINE, length, packet->psns, 0));
	return true;
}

/*
 * Enqueues a burst's packets from @p i on, after the staged one. The loop uses local copies,
 * because the compiler must assume that a byte store changes any field.
 */
static inline unsigned int shm_enqueue_rest(struct shm_channel *channel,
					    const struct rvt_tx_burst *burst, unsigned int i,
					    uint64_t control)
{
	const uint32_t headers = burst->header_length, payload = burst->payload_length;
	struct shm_slot *const slots = channel->tx->slot;
	uint32_t at = channel->produced.slot;
	const uint32_t end = RTE_MIN(burst->count, i + SHM_SLOTS - 1 - (at - channel->freed.slot));

	shm_prefetch_slots(channel);
	for (; i < end; i++, at++) {
		struct shm_slot *slot = &slots[at % SHM_SLOTS];

		memcpy(slot->bytes, burst->header[i], sizeof(burst->header[i]));
		if (unlikely(!rvt_try_copy(slot->bytes + headers, burst->payload[i], payload)))
			break;
		rvt_prefetch_to_write(&slots[(at + SHM_PREFETCH_SLOTS) % SHM_SLOTS]);
		rvt_release(&slot->control, control | shm_stamp(at));
	}
	channel->produced.slot = at;
	return i;
}

static inline uint64_t shm_burst_control(const struct rvt_tx_burst *burst)
{
	return shm_control(SHM_SLOT_INLINE,
			   burst->header_length + RTE_ALIGN_CEIL(burst->payload_length, 4), 1, 0);
}

/** The fast path for a burst of one packet. False if it has not enqueued it. */
static inline bool shm_enqueue_single(struct shm_channel *channel, const struct rvt_tx_burst *burst)
{
	struct shm_slot *slot = shm_next_slot(channel, 0);
	const uint32_t headers = burst->header_length;
	const uint64_t control = shm_burst_control(burst);

	if (burst->count != 1 || channel->staged_control || unlikely(!shm_has_slots(channel)) ||
	    unlikely(
		    !rvt_try_copy(slot->bytes + headers, burst->payload[0], burst->payload_length)))
		return false;
	rvt_copy_header(slot->bytes, burst->header[0], headers);
	shm_publish(channel, slot, control);
	shm_begin_burst(channel);
	return true;
}

/** Enqueues a burst. Returns how many of its packets there was room for. */
static inline unsigned int shm_enqueue_burst(struct shm_channel *channel,
					     const struct rvt_tx_burst *burst)
{
	const uint64_t control = shm_burst_control(burst);
	struct shm_slot *first = &channel->staged;
	unsigned int i = 0;

	if (channel->produced.slot + burst->count - channel->freed.slot > SHM_SLOTS - 2)
		rvt_shm_read_consumed(channel);
	if (!channel->staged_control && likely(shm_has_slots(channel))) {
		memcpy(first->bytes, burst->header[0], sizeof(burst->header[0]));
		if (!rvt_try_copy(first->bytes + burst->header_length, burst->payload[0],
				  burst->payload_length))
			return 0;
		shm_commit_small(channel, first, control);
		i++;
	}
	return likely(shm_has_slots(channel)) ? shm_enqueue_rest(channel, burst, i, control) : i;
}

#endif
