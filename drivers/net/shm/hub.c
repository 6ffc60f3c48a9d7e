/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a hub's sockets: listening, calling, answering, hanging up, and fork. */
#include "drivers/net/shm/hub.h"
#include "util/log.h"
#include "util/memory.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHANNELS_SIZE (SHM_MAX_CHANNELS * sizeof(struct shm_channel))
#define POLLED_SIZE (SHM_MAX_CHANNELS * sizeof(struct shm_channel *))

/* Bounds on one round of answering, so that no caller can keep the engine from its packets. */
#define EVENTS 64
#define CALLS 64
#define MESSAGES 16

/** Long enough for a send to a dead peer to run out of retries first, as it would on a card. */
#define MOURNING SHM_SECOND

static LIST_HEAD(, shm_hub) hubs;
static pthread_mutex_t hubs_mutex = PTHREAD_MUTEX_INITIALIZER;

static void close_once(int *fd)
{
	int old = *fd;

	*fd = -1;
	if (old >= 0)
		close(old);
}

static void lock_hubs(void)
{
	pthread_mutex_lock(&hubs_mutex);
}

static void unlock_hubs(void)
{
	pthread_mutex_unlock(&hubs_mutex);
}

/* A child that kept these sockets would hide its parent's death. It never had the rings. */
static void disinherit(struct shm_hub *hub)
{
	for (unsigned int i = 0; i < hub->channels_used; i++) {
		struct shm_channel *channel = &hub->channel[i];

		if (channel->state != SHM_FREE)
			close_once(&channel->fd);
		channel->state = SHM_FREE;
		channel->generation++;
		channel->epoch++;
	}
	close_once(&hub->epoll_fd);
	close_once(&hub->kick_fd);
	hub->polled_count = hub->hot_count = hub->draining = 0;
	hub->unflushed = hub->watched = NULL;
	hub->inherited = true;
}

static void disinherit_hubs(void)
{
	struct shm_hub *hub;

	LIST_FOREACH(hub, &hubs, link)
		disinherit(hub);
	unlock_hubs();
}

static void watch_for_forks(void)
{
	pthread_atfork(lock_hubs, unlock_hubs, disinherit_hubs);
}

int rvt_shm_hub_open(struct shm_hub *hub, struct rvt_engine *engine, const struct shm_hub_ops *ops,
		     shm_receiver receiver)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct epoll_event kicks = {.events = EPOLLIN | EPOLLET};
	int error;

	*hub = (struct shm_hub){
		.engine = engine,
		.ops = ops,
		.receiver = receiver,
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.channel = rvt_map_sparse(CHANNELS_SIZE),
		.polled = rvt_map_sparse(POLLED_SIZE),
	};
	error = errno;
	pthread_once(&once, watch_for_forks);
	lock_hubs();
	LIST_INSERT_HEAD(&hubs, hub, link);
	unlock_hubs();
	if (hub->epoll_fd >= 0 && hub->kick_fd >= 0 && hub->channel && hub->polled)
		error = epoll_ctl(hub->epoll_fd, EPOLL_CTL_ADD, hub->kick_fd, &kicks) ? errno : 0;
	if (error)
		rvt_shm_hub_close(hub);
	return error;
}

void rvt_shm_hub_close(struct shm_hub *hub)
{
	if (!hub->engine)
		return;
	for (unsigned int i = 0; hub->channel && i < hub->channels_used; i++) {
		struct shm_channel *channel = &hub->channel[i];

		if (channel->state == SHM_FREE)
			continue;
		if (channel->rings) {
			rvt_release(&channel->tx->closed, SHM_CLOSED);
			munmap(channel->rings, sizeof(*channel->rings));
		}
		close_once(&channel->fd);
	}
	lock_hubs();
	LIST_REMOVE(hub, link);
	unlock_hubs();
	close_once(&hub->epoll_fd);
	close_once(&hub->kick_fd);
	if (hub->channel)
		rvt_unmap_sparse(hub->channel, CHANNELS_SIZE);
	if (hub->polled)
		rvt_unmap_sparse(hub->polled, POLLED_SIZE);
	hub->engine = NULL;
}

/* A listener reports only new calls: one that cannot be answered must not keep a sleeper up. */
static int subscribe(struct shm_channel *channel, int operation)
{
	struct epoll_event event = {
		.events = channel->state == SHM_LISTENING ? EPOLLIN | EPOLLET : EPOLLIN,
		.data.ptr = channel,
	};

	return epoll_ctl(channel->hub->epoll_fd, operation, channel->fd, &event) ? errno : 0;
}

/* Takes over @p fd, even if it fails. */
static int add_socket(struct shm_hub *hub, int fd, enum shm_channel_state state,
		      struct shm_channel **added)
{
	struct shm_channel *channel = hub->free ?: &hub->channel[hub->channels_used];
	int error;

	if (hub->inherited || channel == hub->channel + SHM_MAX_CHANNELS) {
		close(fd);
		return hub->inherited ? ENODEV : EMFILE;
	}
	if (hub->free)
		hub->free = channel->next_free;
	else
		hub->channels_used++;
	*channel = (struct shm_channel){
		.hub = hub,
		.fd = fd,
		.state = state,
		.generation = channel->generation + 1,
		.epoch = channel->epoch + 1,
	};
	error = subscribe(channel, EPOLL_CTL_ADD);
	if (error)
		rvt_shm_hang_up(channel);
	else
		*added = channel;
	return error;
}

int rvt_shm_hub_listen(struct shm_hub *hub, const struct shm_name *name,
		       struct shm_channel **listener)
{
	int fd = rvt_shm_listen(name);

	return fd < 0 ? -fd : add_socket(hub, fd, SHM_LISTENING, listener);
}

int rvt_shm_hub_dial(struct shm_hub *hub, int fd, const struct ucred *peer, uint16_t own_block,
		     struct shm_channel **dialled)
{
	struct shm_message hello = {.type = SHM_HELLO, .block = own_block};
	struct shm_channel *channel;
	int error = add_socket(hub, fd, SHM_ANSWERED, &channel), rings;

	if (error)
		return error;
	rings = rvt_shm_create_rings(channel);
	error = rings < 0 ? -rings : rvt_shm_tell(fd, &hello, rings);
	close_once(&rings);
	/* A peer that hung up at once may have said why. */
	if (error == EPIPE && rvt_shm_has_message(fd))
		error = 0;
	if (error) {
		if (channel->rings)
			munmap(channel->rings, sizeof(*channel->rings));
		rvt_shm_hang_up(channel);
		return error;
	}
	channel->peer = *peer;
	rvt_shm_start_polling(channel);
	*dialled = channel;
	return 0;
}

static void free_channel(struct shm_channel *channel)
{
	struct shm_hub *hub = channel->hub;

	if (hub->ops->freed)
		hub->ops->freed(channel);
	channel->state = SHM_FREE;
	channel->next_free = hub->free;
	hub->free = channel;
}

void rvt_shm_hang_up(struct shm_channel *channel)
{
	struct shm_hub *hub = channel->hub;

	if (channel->fd < 0)
		return;
	/* Closing is not enough while a child that is about to exec has the socket too. */
	epoll_ctl(hub->epoll_fd, EPOLL_CTL_DEL, channel->fd, NULL);
	close_once(&channel->fd);
	channel->generation++;
	channel->epoch++;
	if (channel->state != SHM_OPEN) {
		free_channel(channel);
		return;
	}
	channel->state = SHM_DRAINING;
	channel->hung_up_at = rvt_clock();
	hub->draining++;
	hub->ops->hung_up(channel);
}

void rvt_shm_hub_reap(struct shm_hub *hub)
{
	for (unsigned int i = 0; hub->draining && i < hub->channels_used; i++) {
		struct shm_channel *channel = &hub->channel[i];
		bool mourned;

		if (channel->state != SHM_DRAINING || channel->unflushed || channel->watched)
			continue;
		mourned = hub->ops->mourn && rvt_acquire(&channel->rx->closed) != SHM_CLOSED;
		if ((mourned || shm_has_packet(channel)) &&
		    rvt_clock() - channel->hung_up_at < MOURNING)
			continue;
		/* An engine that was away for all that time still reads what was sent. */
		rvt_shm_receive(channel, SHM_SLOTS);
		if (mourned)
			hub->ops->mourn(channel);
		rvt_shm_stop_polling(channel);
		munmap(channel->rings, sizeof(*channel->rings));
		free_channel(channel);
		hub->draining--;
	}
}

static void report_lost_call(int error)
{
	rvt_log(RVT_LOG_WARNING, "shm: cannot answer another process: %s%s", strerror(error),
		error == EMFILE ? ". Each peer takes a descriptor: raise ulimit -n" : "");
}

static bool obey(struct shm_channel *channel, const struct shm_message *message, int attached)
{
	if (message->type == SHM_HELLO) {
		int error = channel->state == SHM_ANSWERED ? rvt_shm_adopt_rings(channel, attached)
							   : EPROTO;

		if (error) {
			report_lost_call(error);
			return false;
		}
		rvt_shm_start_polling(channel);
	}
	if (message->type == SHM_WAKE)
		return true;
	channel->hub->brisk_until = channel->hub->engine->now + 10 * SHM_MILLISECOND;
	return channel->hub->ops->message(channel, message, attached);
}

static void read_messages(struct shm_channel *channel)
{
	for (int count = 0; count < MESSAGES && channel->fd >= 0; count++) {
		struct shm_message message;
		int attached, error = rvt_shm_hear(channel->fd, &message, &attached);

		if (error == EAGAIN)
			return;
		if (error == EPROTO)
			rvt_log(RVT_LOG_WARNING,
				"shm: process %d speaks another version. Use one build of rvt",
				channel->peer.pid);
		if (error || !obey(channel, &message, attached))
			rvt_shm_hang_up(channel);
		close_once(&attached);
		/* This is the common one, and the sleeper is in a hurry. */
		if (!error && message.type == SHM_WAKE)
			return;
	}
}

/* Callers wait in the listener's queue meanwhile. */
static void put_off_calls(struct shm_hub *hub, int error)
{
	if (!hub->short_of_room)
		report_lost_call(error);
	hub->short_of_room = true;
	hub->answer_again_at = rvt_clock() + SHM_SECOND / 10;
}

void rvt_shm_hub_answer_again(struct shm_hub *hub)
{
	hub->answer_again_at = 0;
	for (unsigned int i = 0; i < hub->channels_used; i++)
		if (hub->channel[i].state == SHM_LISTENING)
			subscribe(&hub->channel[i], EPOLL_CTL_MOD);
}

/* Returns whether more may be waiting. */
static bool answer_calls(struct shm_channel *listener)
{
	struct shm_hub *hub = listener->hub;

	for (int count = 0; count < CALLS; count++) {
		struct shm_channel *channel;
		struct ucred caller;
		int fd = rvt_shm_answer(listener->fd, &caller), error;

		if (fd == -EAGAIN)
			return false;
		error = fd < 0 ? -fd : add_socket(hub, fd, SHM_ANSWERED, &channel);
		if (fd < 0 || error) {
			put_off_calls(hub, error);
			return false;
		}
		hub->short_of_room = false;
		channel->peer = caller;
		if (hub->ops->admit(channel))
			read_messages(channel);
		else
			rvt_shm_hang_up(channel);
	}
	subscribe(listener, EPOLL_CTL_MOD);
	return true;
}

/* After shutdown(), a call or a hello either is here already or fails for its sender. */
void rvt_shm_hub_depart(struct shm_hub *hub, enum shm_departure how)
{
	hub->departure = how;
	for (unsigned int i = 0; i < hub->channels_used; i++)
		if (hub->channel[i].state == SHM_LISTENING &&
		    !shutdown(hub->channel[i].fd, SHUT_RD))
			while (answer_calls(&hub->channel[i]))
				;
	for (unsigned int i = 0; i < hub->channels_used; i++) {
		struct shm_channel *channel = &hub->channel[i];

		if (channel->state == SHM_ANSWERED && !shutdown(channel->fd, SHUT_RD))
			read_messages(channel);
		if (channel->state == SHM_OPEN || channel->state == SHM_DRAINING)
			rvt_release(&channel->tx->closed, how);
	}
}

static bool answer(struct shm_hub *hub)
{
	struct epoll_event events[EVENTS];
	int count = epoll_wait(hub->epoll_fd, events, EVENTS, 0);

	for (int i = 0; i < count; i++) {
		struct shm_channel *channel = events[i].data.ptr;

		if (channel && channel->state == SHM_LISTENING)
			answer_calls(channel);
		else if (channel)
			read_messages(channel);
	}
	return count > 0;
}

void rvt_shm_hub_answer(struct shm_hub *hub)
{
	answer(hub);
}

/* What was read here may have been meant to wake the sleeper. */
void rvt_shm_hub_catch_up(struct shm_hub *hub)
{
	if (answer(hub) && hub->wake != SHM_WAKE_NEVER)
		eventfd_write(hub->kick_fd, 1);
}
