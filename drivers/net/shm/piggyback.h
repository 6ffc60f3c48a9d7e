/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * In a ping-pong, an ACK in a slot of its own costs the reply one more transfer of a cache line. So
 * while a polling program replies at once, its ACK waits to go in the reply's slot. If no reply
 * comes, the next poll sends it.
 *
 * It waits in shared memory, on a line that the peer does not poll. The peer looks there when the
 * ACK is late, and when this process has gone. So a program that stops polling, or is killed, holds
 * up no completion. Whichever side clears that line's control word has the ACK. If both do so at
 * once, the peer gets it twice in a row, which is harmless and saves the holder an atomic exchange.
 */
#ifndef RVT_SHM_PIGGYBACK_H
#define RVT_SHM_PIGGYBACK_H

#include "drivers/net/shm/endpoint.h"

/** For an ACK to the channel's last address. Returns false if it must be sent now. */
bool rvt_shm_hold_ack(struct shm_channel *channel, const struct rvt_tx_packet *ack);

/** Enqueues a burst of one packet with the ACK that waits. Returns false if it has not. */
bool rvt_shm_enqueue_with_ack(struct shm_channel *channel, const struct rvt_tx_burst *burst);

/** Receives the ACK that the peer holds, if it has one and all that it sent before is read. */
void rvt_shm_take_held_ack(struct shm_channel *channel);

static inline bool shm_peer_holds_ack(const struct shm_channel *channel)
{
	return rvt_load(&channel->rx->held_ack.control);
}

/** A request is being sent. It is a reply if it follows an ACK with at most one poll between. */
static inline void shm_note_request(struct shm_channel *channel)
{
	channel->replies = channel->endpoint->polls - channel->ack_poll <= 1;
}

#endif
