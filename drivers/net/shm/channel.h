/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel is a pair of rings, and the socket over which they were shared. */
#ifndef RVT_SHM_CHANNEL_H
#define RVT_SHM_CHANNEL_H

#include "drivers/net/shm/bulk.h"
#include "drivers/net/shm/socket.h"
#include "rvt_driver.h"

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
	uint32_t last_poll;	     /* hub->polls when it last had a packet */
	struct rvt_rx_packet packet; /* its origin lasts from one packet to the next */

	/* Sending. */
	struct shm_ring *tx;
	uint32_t generation; /* changes when the peer goes, for those who remember the channel */
	uint32_t epoch;	     /* changes then too, and with each new address */
	bool unflushed, watched;
	bool spoke_last; /* nothing has come since the last burst left */
	union shm_cursors produced, freed;
	uint64_t held; /* a control word that is yet to be stored, or 0 */
	uint32_t held_slot;
	struct shm_slot staged;	    /* its packet */
	struct shm_address address; /* the last that was sent */
	struct shm_channel *next_unflushed, *next_watched;
	uint32_t flushed;	/* the slot after the last burst */
	uint32_t watched_slot;	/* the peer is late if it has not passed this one... */
	uint64_t late_at;	/* ...by this time */
	uint64_t stalled_since; /* or 0 */
	struct shm_bulk bulk;

	enum shm_channel_state state;
	int fd;
	struct shm_rings *rings;
	unsigned int place; /* in hub->polled */
	uint64_t hung_up_at;
	struct shm_channel *next_free;
	struct ucred peer;
	uint64_t tag; /* for the hub's user */
	void *owner;  /* likewise */
};

/** Takes a channel's packet. Returns false to be offered it again on a later poll. */
typedef bool (*shm_receiver)(struct rvt_engine *engine, const struct rvt_rx_packet *packet);

/** Makes the rings, as the caller. Gives their descriptor or a negative errno. */
int rvt_shm_create_rings(struct shm_channel *channel);

/** Maps the rings that a caller sent, if they are safe to touch. Gives 0 or an errno. */
int rvt_shm_adopt_rings(struct shm_channel *channel, int fd);

/** Takes up to @p most slots. Returns how many. */
unsigned int rvt_shm_receive(struct shm_channel *channel, unsigned int most);

static inline bool shm_has_packet(const struct shm_channel *channel)
{
	uint32_t position = channel->consumed.slot;
	union shm_control control = {rvt_load(&channel->rx->slot[position % SHM_SLOTS].control)};

	return control.stamp == shm_stamp(position);
}

/** How many packets are known to be there, without looking beyond the first. */
static inline unsigned int shm_run_length(const struct shm_channel *channel)
{
	union shm_control control = {
		rvt_load(&channel->rx->slot[channel->consumed.slot % SHM_SLOTS].control)};

	return control.kind == SHM_SLOT_INLINE && control.run ? RTE_MIN(control.run, SHM_BURST) : 1;
}

#endif
