/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/hub.h"
#include "util/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/** Light traffic stays within this much of the data area, so the rest never takes memory. */
#define LIGHT_LINES 512

static int map_rings(struct shm_channel *channel, int fd, bool caller)
{
	struct shm_rings *rings =
		mmap(NULL, sizeof(*rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	const union shm_cursors first = {.slot = RVT_FIRST_CURSOR};

	if (rings == MAP_FAILED)
		return errno;
	madvise(rings, sizeof(*rings), MADV_DONTFORK);
	channel->rings = rings;
	channel->tx = caller ? &rings->from_caller : &rings->to_caller;
	channel->rx = caller ? &rings->to_caller : &rings->from_caller;
	channel->consumed = channel->produced = channel->freed = first;
	channel->flushed = first.slot;
	channel->packet.origin.global = true;
	if (caller) {
		rvt_store(&channel->tx->consumed, first.word);
		rvt_store(&channel->rx->consumed, first.word);
	}
	return 0;
}

int rvt_shm_create_rings(struct shm_channel *channel)
{
	int fd = memfd_create("rvt-shm", MFD_CLOEXEC | MFD_ALLOW_SEALING), error;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, sizeof(struct shm_rings)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		error = errno;
	else
		error = map_rings(channel, fd, true);
	if (!error)
		return fd;
	close(fd);
	return -error;
}

/* Memory that can shrink, or that needs a hugepage to fill a hole, could raise SIGBUS here. */
int rvt_shm_adopt_rings(struct shm_channel *channel, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) ||
	    system.f_type != TMPFS_MAGIC || fstat(fd, &file) ||
	    file.st_size != sizeof(struct shm_rings))
		return EPROTO;
	return map_rings(channel, fd, false);
}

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
	return channel->produced.slot - channel->freed.slot <= SHM_SLOTS - 2 &&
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

static inline struct shm_slot *next_slot(const struct shm_channel *channel)
{
	return &channel->tx->slot[channel->produced.slot % SHM_SLOTS];
}

static inline void publish(struct shm_channel *channel, union shm_control control)
{
	control.stamp = shm_stamp(channel->produced.slot);
	rvt_release(&next_slot(channel)->control, control.word);
	channel->produced.slot++;
}

static inline void announce(struct shm_channel *channel, const struct shm_address *address)
{
	if (!channel->unflushed) {
		channel->unflushed = true;
		channel->next_unflushed = channel->hub->unflushed;
		channel->hub->unflushed = channel;
	}
	if (likely(!memcmp(address, &channel->address, sizeof(*address))))
		return;
	channel->address = *address;
	memcpy(next_slot(channel)->bytes, address, sizeof(*address));
	publish(channel, (union shm_control){.kind = SHM_SLOT_ADDRESS});
}

static inline void copy_payload(const struct rvt_tx_packet *packet, uint8_t *to)
{
	if (packet->piece_count == 1)
		rvt_copy(to, packet->piece[0].addr, packet->payload_length);
	else if (packet->piece_count)
		rvt_packet_copy_payload(packet, to);
}

bool rvt_shm_put(struct shm_channel *channel, const struct shm_address *address,
		 const struct rvt_tx_packet *packet)
{
	uint32_t length = packet->header_length + RTE_ALIGN_CEIL(packet->payload_length, 4);
	union shm_control control = {.length = length, .span = packet->span};
	uint16_t line = 0;
	uint8_t *bytes;

	if (length <= SHM_INLINE ? !make_room(channel, channel->produced.line)
				 : !take_lines(channel, shm_lines(length), &line))
		return false;
	announce(channel, address);
	bytes = next_slot(channel)->bytes;
	if (length <= SHM_INLINE) {
		copy_payload(packet, bytes + packet->header_length);
	} else {
		control.kind = SHM_SLOT_SPLIT;
		control.line = line;
		copy_payload(packet, channel->tx->data[line % SHM_DATA_LINES]);
	}
	/* The peer is spinning on the slot, so it is written late and all at once. */
	rvt_copy(bytes, packet->header, packet->header_length);
	publish(channel, control);
	return true;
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

	if (unlikely(control.span < 1 || control.span > SHM_MAX_SPAN))
		return false;
	packet->header = slot->bytes;
	packet->payload = NULL;
	packet->length = control.length;
	packet->span = control.span;
	if (control.kind == SHM_SLOT_INLINE)
		return control.length <= SHM_INLINE;
	packet->payload = channel->rx->data[line];
	return control.kind == SHM_SLOT_SPLIT &&
	       control.length <= RVT_MAX_HEADER + RVT_MAX_PAYLOAD &&
	       line + shm_lines(control.length) <= SHM_DATA_LINES;
}

unsigned int rvt_shm_receive(struct shm_channel *channel, shm_receiver receiver)
{
	struct rvt_engine *engine = channel->hub->engine;
	struct shm_ring *ring = channel->rx;
	union shm_cursors at = channel->consumed;
	unsigned int count;

	for (count = 0; count < SHM_BURST; count++) {
		struct shm_slot *slot = &ring->slot[at.slot % SHM_SLOTS];
		union shm_control control = {rvt_acquire(&slot->control)};

		if (control.stamp != shm_stamp(at.slot))
			break;
		if (unlikely(control.kind == SHM_SLOT_ADDRESS))
			read_address(&channel->packet.origin, slot);
		else if (unlikely(!describe(channel, slot, control)))
			rvt_count(engine, RVT_DROP_MALFORMED, 1);
		else if (unlikely(!receiver(engine, channel, &channel->packet)))
			break;
		at.slot++;
		if (control.kind == SHM_SLOT_SPLIT) {
			/* The peer refills this room while the next packet is being copied. */
			at.line = control.line + shm_lines(control.length);
			rvt_release(&ring->consumed, at.word);
		}
	}
	channel->consumed = at;
	channel->heard_at = engine->now;
	rvt_release(&ring->consumed, at.word);
	return count;
}
