/* SPDX-License-Identifier: BSD-3-Clause */
/* Which of a hub's channels a poll looks at, and when a peer is woken. */
#include "drivers/net/shm/put.h"
#include "util/cancel.h"

#include <rte_atomic.h>

/** A poll looks at this many cold channels, and at one more for each step of time since the last.
 */
#define SWEEP_LEAST 2
#define SWEEP_STEP 64

/** Polls that follow each other this closely come from a program that waits for a packet. */
#define WAITING 2000

#define TICK SHM_MILLISECOND
#define BRISK_TICK (SHM_MILLISECOND / 32)

/** How many nanoseconds a polling program may take over a packet, and over each line of data. */
#define MOMENT 10000
#define MOMENT_PER_LINE 32

static void swap_places(struct shm_hub *hub, unsigned int a, unsigned int b)
{
	struct shm_channel *moved = hub->polled[a];

	hub->polled[a] = hub->polled[b];
	hub->polled[b] = moved;
	hub->polled[a]->place = a;
	hub->polled[b]->place = b;
}

static void heat(struct shm_channel *channel)
{
	if (channel->place >= channel->hub->hot_count)
		swap_places(channel->hub, channel->place, channel->hub->hot_count++);
}

static void cool(struct shm_channel *channel)
{
	if (channel->place < channel->hub->hot_count)
		swap_places(channel->hub, channel->place, --channel->hub->hot_count);
}

void rvt_shm_hub_begin_with(struct shm_hub *hub, unsigned int turn)
{
	if (hub->hot_count)
		swap_places(hub, 0, turn % hub->hot_count);
}

void rvt_shm_start_polling(struct shm_channel *channel)
{
	struct shm_hub *hub = channel->hub;

	channel->state = SHM_OPEN;
	channel->place = hub->polled_count++;
	hub->polled[channel->place] = channel;
	heat(channel);
	atomic_store(&channel->rx->wake, hub->wake);
	rvt_release(&channel->tx->closed, hub->departure);
}

void rvt_shm_stop_polling(struct shm_channel *channel)
{
	cool(channel);
	swap_places(channel->hub, channel->place, --channel->hub->polled_count);
}

/* The exchange lets one sleep cost its peers one system call. */
static bool wake(struct shm_channel *channel)
{
	struct shm_message message = {.type = SHM_WAKE};

	return channel->state == SHM_OPEN &&
	       atomic_exchange(&channel->tx->wake, SHM_WAKE_DONE) != SHM_WAKE_DONE &&
	       !rvt_shm_tell(channel->fd, &message, -1);
}

static void allow_a_moment(struct shm_channel *channel, uint32_t slot, uint64_t now)
{
	uint32_t lines = (uint16_t)(channel->produced.line - channel->freed.line);

	channel->watched_slot = slot;
	channel->late_at =
		now + MOMENT + MOMENT_PER_LINE * RTE_MIN(lines, shm_lines(RVT_MAX_PAYLOAD));
}

/* Wakes the peer if it has taken nothing for a moment. Returns whether to go on watching. */
static bool keep_watch(struct shm_channel *channel, uint64_t now)
{
	uint32_t before = channel->freed.slot;

	if (now < channel->late_at)
		return true;
	/* A peer that is sending is not away, and its cursors need not be fetched. */
	if (now - channel->heard_at < MOMENT) {
		channel->late_at = channel->heard_at + MOMENT;
		return true;
	}
	rvt_shm_look_back(channel);
	if (channel->freed.slot == channel->produced.slot || channel->state != SHM_OPEN)
		return false;
	if (channel->freed.slot != before &&
	    rvt_before(channel->watched_slot, channel->freed.slot)) {
		allow_a_moment(channel, channel->freed.slot, now);
		return true;
	}
	/* The peer's thread may have been put on this CPU, its own being taken by its program. */
	if (wake(channel)) {
		sched_yield();
		return false;
	}
	/* It is awake, but may go back to sleep and leave this packet to its program. */
	allow_a_moment(channel, channel->freed.slot, now);
	return rvt_shm_stall_time(channel) < TICK;
}

static void check_watched(struct shm_hub *hub, uint64_t now)
{
	struct shm_channel **link = &hub->watched, *channel;

	while ((channel = *link)) {
		channel->watched = keep_watch(channel, now);
		if (channel->watched) {
			hub->next_chore = RTE_MIN(hub->next_chore, channel->late_at);
			link = &channel->next_watched;
		} else {
			*link = channel->next_watched;
		}
	}
}

static void start_watch(struct shm_hub *hub, struct shm_channel *channel)
{
	/* The engine's time may be old, which would make the peer look late already. */
	allow_a_moment(channel, channel->flushed, rvt_clock());
	channel->watched = true;
	channel->next_watched = hub->watched;
	hub->watched = channel;
	hub->next_chore = RTE_MIN(hub->next_chore, channel->late_at);
}

void rvt_shm_hub_flush(struct shm_hub *hub)
{
	struct shm_channel *channel = hub->unflushed;

	if (!channel)
		return;
	hub->unflushed = NULL;
	for (; channel; channel = channel->next_unflushed) {
		uint32_t wish;

		shm_release_held(channel);
		wish = rvt_load(&channel->tx->wake);
		/* Either a peer on its way to sleep sees the packets, or this sees its wish. */
		if (unlikely(wish == SHM_WAKE_DONE)) {
			rte_smp_mb();
			wish = rvt_load(&channel->tx->wake);
		}
		if (unlikely(wish == SHM_WAKE_AT_ONCE))
			wake(channel);
		else if (wish != SHM_WAKE_NEVER && !channel->watched)
			start_watch(hub, channel);
		channel->unflushed = false;
		channel->spoke_last = true;
		channel->flushed = channel->produced.slot;
	}
}

static void tick(struct shm_hub *hub, uint64_t now)
{
	RVT_NO_CANCEL();

	/* With a thread asleep on the sockets, a polling program never enters the kernel. */
	if (hub->wake == SHM_WAKE_NEVER)
		rvt_shm_hub_answer(hub);
	if (now - hub->ticked_at >= TICK) {
		for (unsigned int i = hub->hot_count; i--;)
			if (hub->polled[i]->heard_at < hub->ticked_at)
				cool(hub->polled[i]);
		hub->ticked_at = now;
		rvt_shm_hub_reap(hub);
		if (hub->answer_again_at && now >= hub->answer_again_at)
			rvt_shm_hub_answer_again(hub);
		hub->ops->tick(hub);
	}
	hub->next_tick = now + (now < hub->brisk_until ? BRISK_TICK : TICK);
}

static __rte_noinline void do_chores(struct shm_hub *hub, uint64_t now)
{
	if (now >= hub->next_tick)
		tick(hub, now);
	hub->next_chore = hub->next_tick;
	check_watched(hub, now);
	rvt_shm_hub_flush(hub);
}

static void sweep(struct shm_hub *hub, uint64_t now)
{
	uint64_t count = SWEEP_LEAST + (now - hub->swept_at) / SWEEP_STEP;
	unsigned int place = hub->sweep_place;

	if (count >= hub->polled_count - hub->hot_count) {
		count = hub->polled_count - hub->hot_count;
		place = hub->hot_count;
	}
	for (; count && hub->hot_count < hub->polled_count; count--, place++) {
		if (place < hub->hot_count || place >= hub->polled_count)
			place = hub->hot_count;
		if (shm_has_packet(hub->polled[place]))
			heat(hub->polled[place]);
	}
	hub->sweep_place = place;
	hub->swept_at = now;
}

/*
 * A packet that ends a wait is handed over at once: looking for another would cost it a second
 * cache miss. If the next poll finds more, there is a stream, and it is taken in bursts.
 *
 * When the ends take turns, the reply's slot is taken from the peer while the program thinks. Any
 * earlier, and the peer, which spins on it, would have it back by then.
 */
static inline unsigned int receive(struct shm_hub *hub, struct shm_channel *channel, bool waited)
{
	bool streaming = channel->last_poll == hub->polls - 1;
	unsigned int taken;

	channel->last_poll = hub->polls;
	taken = rvt_shm_receive(channel,
				waited && !streaming ? shm_run_length(channel) : SHM_BURST);
	if (taken == 1 && channel->spoke_last)
		rvt_prefetch_to_write(shm_next_slot(channel, 0));
	channel->spoke_last = false;
	return taken;
}

unsigned int rvt_shm_hub_poll(struct shm_hub *hub)
{
	uint64_t now = hub->engine->now;
	bool waited = now - hub->polled_at < WAITING;
	unsigned int work = 0;

	hub->polled_at = now;
	hub->polls++;
	if (unlikely(now >= hub->next_chore))
		do_chores(hub, now);
	if (hub->hot_count < hub->polled_count)
		sweep(hub, now);
	for (unsigned int i = 0; i < hub->hot_count; i++)
		if (shm_has_packet(hub->polled[i]))
			work += receive(hub, hub->polled[i], waited);
	return work;
}

/* Spares a sleeper the wait for peers that have caught up already. */
static void end_watches(struct shm_hub *hub)
{
	for (struct shm_channel *channel = hub->watched; channel; channel = channel->next_watched) {
		rvt_shm_look_back(channel);
		if (channel->freed.slot == channel->produced.slot)
			channel->late_at = channel->heard_at = 0;
	}
	check_watched(hub, hub->engine->now);
}

uint64_t rvt_shm_hub_prepare_sleep(struct shm_hub *hub, bool attended)
{
	/* A sender that counts on the program takes no fence, so its packet may show late. */
	uint64_t longest = hub->wake == SHM_WAKE_IF_LATE ? TICK : UINT64_MAX;

	hub->wake = attended ? SHM_WAKE_IF_LATE : SHM_WAKE_AT_ONCE;
	rvt_shm_hub_answer(hub);
	rvt_shm_hub_flush(hub);
	if (!attended)
		end_watches(hub);
	for (unsigned int i = 0; i < hub->polled_count; i++)
		if (rvt_load(&hub->polled[i]->rx->wake) != hub->wake)
			rvt_store(&hub->polled[i]->rx->wake, hub->wake);
	rte_smp_mb();
	if (hub->watched || hub->draining || hub->answer_again_at)
		longest = RTE_MIN(longest, hub->watched ? MOMENT : 100 * SHM_MILLISECOND);
	for (unsigned int i = 0; i < hub->polled_count; i++) {
		if (shm_has_packet(hub->polled[i])) {
			heat(hub->polled[i]);
			longest = 0;
		}
	}
	return longest;
}
