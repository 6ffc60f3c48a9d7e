/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/put.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/** Light traffic stays within this much of the data area, so the rest never takes memory. */
#define LIGHT_LINES 512

/** From this length on, payload for a peer that shares no cache goes by way of memory. */
#define STREAM_LENGTH 16384

/** A peer is far if its cursors mostly take this many nanoseconds to fetch, the clock included. */
#define FAR_NS 130
#define MAX_DISTANCE 7

void rvt_shm_look_back(struct shm_channel *channel)
{
	union shm_cursors freed = {rvt_acquire(&channel->tx->consumed)};

	if (freed.slot != channel->freed.slot)
		channel->stalled_since = 0;
	channel->freed = freed;
}

uint64_t rvt_shm_stall_time(struct shm_channel *channel)
{
	uint64_t now = channel->hub->engine->now;

	rvt_shm_look_back(channel);
	if (channel->freed.slot == channel->produced.slot && rvt_shm_has_room(channel, 0))
		return 0;
	if (!channel->stalled_since)
		channel->stalled_since = now;
	return now - channel->stalled_since;
}

static uint16_t next_lap(uint16_t line)
{
	return (line | (SHM_DATA_LINES - 1)) + 1;
}

/* Data never wraps round the end of the area. */
static uint16_t first_line(const struct shm_channel *channel, uint32_t lines)
{
	uint16_t line = channel->produced.line;

	return line % SHM_DATA_LINES + lines > SHM_DATA_LINES ? next_lap(line) : line;
}

static inline bool fits(const struct shm_channel *channel, uint16_t end_line)
{
	return shm_has_slots(channel) &&
	       (uint16_t)(end_line - channel->freed.line) <= SHM_DATA_LINES;
}

/* The peer's cursors cost a cache miss, so they are read only when the old ones will not do. */
static inline bool make_room(struct shm_channel *channel, uint16_t end_line)
{
	if (likely(fits(channel, end_line)))
		return true;
	rvt_shm_look_back(channel);
	return fits(channel, end_line);
}

bool rvt_shm_has_room(struct shm_channel *channel, uint32_t length)
{
	return make_room(channel, first_line(channel, shm_lines(length)) + shm_lines(length));
}

static bool take_lines(struct shm_channel *channel, uint32_t lines, uint16_t *first)
{
	uint16_t line = first_line(channel, lines);

	if (lines <= LIGHT_LINES / 4 && line % LIGHT_LINES + lines >= LIGHT_LINES) {
		rvt_shm_look_back(channel);
		if (channel->freed.slot == channel->produced.slot)
			line = next_lap(line);
	}
	if (!make_room(channel, line + lines))
		return false;
	*first = line;
	channel->produced.line = line + lines;
	return true;
}

/* Only a line that the peer has written since the last look must come from its cache. */
static bool is_far(struct shm_channel *channel)
{
	uint32_t before = channel->freed.slot;
	uint64_t start = rvt_clock();

	rvt_shm_look_back(channel);
	if (channel->freed.slot != before) {
		if (rvt_clock() - start >= FAR_NS)
			channel->distance += channel->distance < MAX_DISTANCE;
		else
			channel->distance -= channel->distance > 0;
	}
	return channel->distance > MAX_DISTANCE / 2;
}

#ifdef __x86_64__
/* Taking each line back from a distant cache costs more than writing it to memory unseen. */
__attribute__((target("avx2"))) static void stream(uint8_t *to, const uint8_t *from, size_t length)
{
	size_t whole = RTE_ALIGN_FLOOR(length, SHM_LINE);

	for (size_t at = 0; at < whole; at += sizeof(__m256i))
		_mm256_stream_si256((__m256i *)(to + at),
				    _mm256_loadu_si256((const __m256i *)(from + at)));
	memcpy(to + whole, from + whole, length - whole);
	_mm_sfence();
}

#define CAN_STREAM __builtin_cpu_supports("avx2")
#else
#define CAN_STREAM false
#define stream rvt_copy
#endif

static void copy_payload(struct shm_channel *channel, const struct rvt_tx_packet *packet,
			 uint8_t *to)
{
	if (packet->piece_count != 1)
		rvt_packet_copy_payload(packet, to);
	else if (packet->payload_length >= STREAM_LENGTH && CAN_STREAM && is_far(channel))
		stream(to, packet->piece[0].addr, packet->payload_length);
	else
		rvt_copy(to, packet->piece[0].addr, packet->payload_length);
}

static void announce(struct shm_channel *channel, const struct shm_address *address)
{
	struct shm_slot *slot = shm_next_slot(channel, 0);

	channel->address = *address;
	channel->epoch++;
	memcpy(slot->bytes, address, sizeof(*address));
	shm_publish(channel, slot, shm_control(SHM_SLOT_ADDRESS, 0, 0, 0));
}

bool rvt_shm_put(struct shm_channel *channel, const struct shm_address *address,
		 const struct rvt_tx_packet *packet)
{
	uint32_t length = packet->header_length + RTE_ALIGN_CEIL(packet->payload_length, 4);
	enum shm_slot_kind kind = length <= SHM_INLINE ? SHM_SLOT_INLINE : SHM_SLOT_SPLIT;
	struct shm_slot *slot;
	uint16_t line = 0;

	shm_release_held(channel);
	if (kind == SHM_SLOT_INLINE ? !make_room(channel, channel->produced.line)
				    : !take_lines(channel, shm_lines(length), &line))
		return false;
	if (unlikely(memcmp((const char *)address, (const char *)&channel->address,
			    sizeof(*address)) != 0))
		announce(channel, address);
	shm_begin_burst(channel);
	slot = shm_next_slot(channel, 0);
	copy_payload(channel, packet,
		     kind == SHM_SLOT_INLINE ? slot->bytes + packet->header_length
					     : channel->tx->data[line % SHM_DATA_LINES]);
	/* The peer is spinning on the slot, so it is written late and all at once. */
	rvt_copy_header(slot->bytes, packet->header, packet->header_length);
	shm_publish(channel, slot, shm_control(kind, length, packet->span, line));
	return true;
}
