/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A hub is one engine's sockets and channels: a shm device has one, and so has rvtd.
 *
 * Every poll looks at the *hot* channels, which have carried a packet lately. It looks at only a
 * few of the cold ones, in turn, and at more the longer the engine has been away. So idle peers
 * cost a poll next to nothing, and senders need no doorbell that all of them could write.
 *
 * Every call needs the engine's token.
 */
#ifndef RVT_SHM_HUB_H
#define RVT_SHM_HUB_H

#include "drivers/net/shm/channel.h"

#define SHM_MAX_CHANNELS 16384

struct shm_hub_ops {
	/** Whether to hear the caller of a channel that has just been answered. */
	bool (*admit)(struct shm_channel *channel);

	/**
	 * Any message but SHM_WAKE, and the descriptor that came with it or -1, which the hub
	 * closes. After SHM_HELLO the channel is open. False hangs up.
	 */
	bool (*message)(struct shm_channel *channel, const struct shm_message *message,
			int attached);

	/** An open channel can send no more. */
	void (*hung_up)(struct shm_channel *channel);

	/** Optional. The peer went without closing its device, a second ago. */
	void (*mourn)(struct shm_channel *channel);

	/** Optional. The channel, in whatever state, holds nothing any more. */
	void (*freed)(struct shm_channel *channel);

	/** About once a millisecond while the engine runs. */
	void (*tick)(struct shm_hub *hub);
};

struct shm_hub {
	struct rvt_engine *engine;
	const struct shm_hub_ops *ops;
	shm_receiver receiver;
	uint32_t polls;
	uint64_t polled_at;

	struct shm_channel **polled; /* the open and draining channels, hot ones first */
	unsigned int polled_count, hot_count;
	unsigned int sweep_place; /* the cold one whose turn is next */
	uint64_t swept_at;
	uint64_t next_chore; /* the next tick, or sooner if a peer may be late */
	struct shm_channel *unflushed, *watched;

	uint64_t next_tick, ticked_at;
	uint64_t brisk_until; /* after a call, more are likely */
	enum shm_wake wake;   /* what the peers were last asked for */
	unsigned int draining;
	uint64_t answer_again_at; /* not 0 while calls wait for a free descriptor */
	bool short_of_room;	  /* and the log has said so */
	int epoll_fd;
	int kick_fd;		     /* makes epoll_fd readable */
	struct shm_channel *channel; /* SHM_MAX_CHANNELS of them, which never move */
	unsigned int channels_used;
	struct shm_channel *free;
	enum shm_departure departure;
	bool inherited; /* this is a forked child's copy, and reaches nobody */
	LIST_ENTRY(shm_hub) link;
};

/* hub.c: sockets coming and going. Those that return int give 0 or an errno, and log nothing. */

int rvt_shm_hub_open(struct shm_hub *hub, struct rvt_engine *engine, const struct shm_hub_ops *ops,
		     shm_receiver receiver);
void rvt_shm_hub_close(struct shm_hub *hub);

/** Takes no more calls, and tells all who have called that what follows is no crash. */
void rvt_shm_hub_depart(struct shm_hub *hub, enum shm_departure how);

/** Takes a name, and answers those who call it. */
int rvt_shm_hub_listen(struct shm_hub *hub, const struct shm_name *name,
		       struct shm_channel **listener);

/**
 * Opens a channel over @p fd, which came from rvt_shm_call() and is the hub's from here on.
 * Packets can be put at once: they wait in the ring until the peer answers.
 */
int rvt_shm_hub_dial(struct shm_hub *hub, int fd, const struct ucred *peer, uint16_t own_block,
		     struct shm_channel **channel);

/** Closes a channel's socket, or gives up a listener's name. */
void rvt_shm_hang_up(struct shm_channel *channel);

/** Has the listeners report the calls that could not be answered before. */
void rvt_shm_hub_answer_again(struct shm_hub *hub);

/** Frees the channels that have drained. */
void rvt_shm_hub_reap(struct shm_hub *hub);

/** Answers calls, and reads messages. This enters the kernel. */
void rvt_shm_hub_answer(struct shm_hub *hub);

/** The same, for any thread but the one that sleeps on hub->epoll_fd. */
void rvt_shm_hub_catch_up(struct shm_hub *hub);

/* poll.c: the data path. */

unsigned int rvt_shm_hub_poll(struct shm_hub *hub);

/** Ends a burst, and wakes the peers that sleep. */
void rvt_shm_hub_flush(struct shm_hub *hub);

/** As a driver's prepare_sleep(), for a sleep on hub->epoll_fd. */
uint64_t rvt_shm_hub_prepare_sleep(struct shm_hub *hub, bool attended);

/** Has the next poll begin with the hot channel whose @p turn it is. */
void rvt_shm_hub_begin_with(struct shm_hub *hub, unsigned int turn);

void rvt_shm_start_polling(struct shm_channel *channel);
void rvt_shm_stop_polling(struct shm_channel *channel);

#endif
