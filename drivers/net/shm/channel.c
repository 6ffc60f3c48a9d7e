/* SPDX-License-Identifier: BSD-3-Clause */
/* The rings of a channel: mapping them, and the consumer's side. */
#include "drivers/net/shm/hub.h"
#include "drivers/net/shm/segment.h"

#include <errno.h>

static int use_rings(struct shm_channel *channel, struct shm_rings *rings, bool caller)
{
	const union shm_cursors first = {.slot = RVT_FIRST_CURSOR};

	if (!rings)
		return errno;
	channel->rings = rings;
	channel->tx = caller ? &rings->from_caller : &rings->to_caller;
	channel->rx = caller ? &rings->to_caller : &rings->from_caller;
	channel->consumed = channel->produced = channel->freed = first;
	channel->flushed = first.slot;
	channel->packet.origin.global = true;
	if (caller) {
		rvt_store(&channel->tx->consumed, first.word);
		rvt_store(&channel->rx->consumed, first.word);
		rvt_store(&channel->tx->wake, SHM_WAKE_DONE); /* by the call */
	}
	return 0;
}

int rvt_shm_create_rings(struct shm_channel *channel)
{
	int fd = -1;
	int error = use_rings(channel, rvt_shm_segment_create(sizeof(struct shm_rings), &fd), true);

	return error ? -error : fd;
}

int rvt_shm_adopt_rings(struct shm_channel *channel, int fd)
{
	return use_rings(channel, rvt_shm_segment_map(fd, sizeof(struct shm_rings)), false);
}

static void read_address(struct rvt_origin *origin, const struct shm_slot *slot)
{
	struct shm_address address;

	memcpy(&address, slot->bytes, sizeof(address));
	origin->sgid = address.sgid;
	origin->dgid = address.dgid;
	origin->flow_label = address.flow_label & 0xfffff;
	origin->traffic_class = address.traffic_class;
	origin->hop_limit = address.hop_limit;
	origin->sl = address.sl & 0xf;
	origin->congested = address.congested;
}

/* Points channel->packet at what a slot describes, unless that reaches outside the ring. */
static inline bool describe(struct shm_channel *channel, const struct shm_slot *slot,
			    union shm_control control)
{
	struct rvt_rx_packet *packet = &channel->packet;
	uint32_t line = control.line % SHM_DATA_LINES;

	packet->header = slot->bytes;
	packet->length = control.length;
	packet->span = control.span;
	if (likely(control.kind == SHM_SLOT_INLINE)) {
		packet->payload = NULL;
		return control.length <= SHM_INLINE;
	}
	packet->payload = channel->rx->data[line];
	return control.kind == SHM_SLOT_SPLIT && line + shm_lines(control.length) <= SHM_DATA_LINES;
}

static void fetch_run(const struct shm_ring *ring, uint32_t first, uint32_t count)
{
	for (uint32_t i = 1; i < count && i < 2 * SHM_BURST; i++)
		__builtin_prefetch(&ring->slot[(first + i) % SHM_SLOTS]);
}

/* Takes channel->packet, which lies in slot @p at, and up to @p most in all that are like it. */
static __rte_noinline unsigned int receive_run(struct shm_channel *channel, uint32_t at,
					       uint32_t most)
{
	struct rvt_rx_packet *first = &channel->packet;
	const uint64_t like = shm_control(SHM_SLOT_INLINE, first->length, first->span, 0);
	const uint8_t *header[SHM_BURST];
	unsigned int count;

	header[0] = first->header;
	for (count = 1; count < RTE_MIN(most, RTE_DIM(header)); count++) {
		struct shm_slot *slot = &channel->rx->slot[(at + count) % SHM_SLOTS];

		if (rvt_acquire(&slot->control) != (like | shm_stamp(at + count)))
			break;
		header[count] = slot->bytes;
	}
	return rvt_receive_run(channel->hub->engine, first, header, count);
}

static inline void release_up_to(struct shm_channel *channel, uint32_t slot)
{
	channel->consumed.slot = slot;
	rvt_release(&channel->rx->consumed, (uint64_t)channel->consumed.line << 32 | slot);
}

unsigned int rvt_shm_receive(struct shm_channel *channel, unsigned int most)
{
	struct rvt_engine *engine = channel->hub->engine;
	shm_receiver receiver = channel->hub->receiver;
	struct shm_ring *ring = channel->rx;
	uint32_t first = channel->consumed.slot, at, taken;

	for (at = first; at != first + most; at += taken) {
		struct shm_slot *slot = &ring->slot[at % SHM_SLOTS];
		union shm_control control = {rvt_acquire(&slot->control)};

		if (control.stamp != shm_stamp(at))
			break;
		if (control.kind == SHM_SLOT_INLINE && control.run > 1)
			fetch_run(ring, at, control.run);
		taken = 1;
		if (likely(describe(channel, slot, control))) {
			taken = most > 1 && control.kind == SHM_SLOT_INLINE &&
						receiver == rvt_receive_packet
					? receive_run(channel, at, first + most - at)
					: receiver(engine, &channel->packet);
			if (unlikely(!taken))
				break;
		} else if (control.kind == SHM_SLOT_ADDRESS) {
			read_address(&channel->packet.origin, slot);
		} else {
			rvt_count(engine, RVT_DROP_MALFORMED, 1);
		}
		if (control.kind == SHM_SLOT_SPLIT) {
			/* The peer refills this room while the next packet is being copied. */
			channel->consumed.line = control.line + shm_lines(control.length);
			release_up_to(channel, at + 1);
		}
	}
	release_up_to(channel, at);
	channel->heard_at = engine->now;
	return at - first;
}
