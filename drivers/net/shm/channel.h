/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel is a pair of rings, and the socket over which they were shared. */
#ifndef RVT_SHM_CHANNEL_H
#define RVT_SHM_CHANNEL_H

#include "drivers/net/shm/socket.h"
#include "engine/engine.h"

#define SHM_BURST 32
#define SHM_MILLISECOND UINT64_C(1000000)
#define SHM_SECOND UINT64_C(1000000000)

enum shm_channel_state {
	SHM_FREE,
	SHM_LISTENING, /* only a socket, which holds a name */
	SHM_ANSWERED,  /* only a socket, whose caller has yet to say what it wants */
	SHM_OPEN,
	SHM_DRAINING, /* the peer has gone, and its last packets are being read */
};

struct shm_hub;

/** All of it belongs to the holder of the engine's token. */
struct shm_channel {
	/* Receiving. */
	RVT_CACHE_ALIGNED struct shm_ring *rx;
	union shm_cursors consumed;
	uint64_t heard_at;
	struct shm_hub *hub;
	struct rvt_rx_packet packet; /* its origin lasts from one packet to the next */

	/* Sending. */
	struct shm_ring *tx;
	uint32_t generation; /* changes when the peer goes, for those who remember the channel */
	bool unflushed, watched;
	union shm_cursors produced, freed;
	struct shm_address address; /* the last that was sent */
	struct shm_channel *next_unflushed, *next_watched;
	uint32_t flushed;	/* the slot after the last burst */
	uint32_t watched_slot;	/* the peer is late if it has not passed this one... */
	uint64_t late_at;	/* ...by this time */
	uint64_t stalled_since; /* or 0 */

	enum shm_channel_state state;
	int fd;
	struct shm_rings *rings;
	unsigned int place; /* in hub->polled */
	uint64_t hung_up_at;
	struct ucred peer;
	uint64_t tag; /* for the hub's user */
	void *owner;  /* likewise */
};

/** Takes a packet. Returns false to be offered it again on a later poll. */
typedef bool (*shm_receiver)(struct rvt_engine *engine, struct shm_channel *channel,
			     const struct rvt_rx_packet *packet);

/** Makes the rings, as the caller. Gives their descriptor or a negative errno. */
int rvt_shm_create_rings(struct shm_channel *channel);

/** Maps the rings that a caller sent, if they are safe to touch. Gives 0 or an errno. */
int rvt_shm_adopt_rings(struct shm_channel *channel, int fd);

/** Whether a packet of @p length, and an address before it, can be put now. */
bool rvt_shm_has_room(struct shm_channel *channel, uint32_t length);

/** Adds a packet to an open channel's burst. False if there is no room. */
bool rvt_shm_put(struct shm_channel *channel, const struct shm_address *address,
		 const struct rvt_tx_packet *packet);

/** Reads how far the peer has come into channel->freed. */
void rvt_shm_look_back(struct shm_channel *channel);

/** For how many nanoseconds the peer has been seen to leave packets waiting and take none. */
uint64_t rvt_shm_stall_time(struct shm_channel *channel);

/** Takes up to SHM_BURST slots, of which the first is full. Returns how many. */
unsigned int rvt_shm_receive(struct shm_channel *channel, shm_receiver receiver);

static inline bool shm_has_packet(const struct shm_channel *channel)
{
	uint32_t position = channel->consumed.slot;
	union shm_control control = {rvt_load(&channel->rx->slot[position % SHM_SLOTS].control)};

	return control.stamp == shm_stamp(position);
}

#endif
