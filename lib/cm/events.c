/* SPDX-License-Identifier: BSD-3-Clause */
/* Event channels, and the IDs that wait on a channel of their own. */
#include "cm.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

struct rvt_cm_channel *rvt_cm_new_channel(struct rvt_cm *cm)
{
	struct rvt_cm_channel *channel = calloc(1, sizeof(*channel));

	if (!channel || (channel->rdma.fd = eventfd(0, EFD_CLOEXEC)) < 0) {
		int error = errno;

		free(channel);
		rvt_fail(error, "cannot create an event channel: %s", strerror(error));
		return NULL;
	}
	channel->cm = cm;
	TAILQ_INIT(&channel->events);
	cm->users++;
	return channel;
}

void rvt_cm_forget_channel(struct rvt_cm *cm)
{
	if (cm->last_destroyed && !cm->last_destroyed->waiters)
		free(cm->last_destroyed);
	cm->last_destroyed = NULL;
}

/* A waiter may be about to use the descriptor, so its number must not be given out again yet. */
static void close_if_unused(struct rvt_cm_channel *channel)
{
	if (!channel->destroyed || channel->waiters || channel->rdma.fd < 0)
		return;
	close(channel->rdma.fd);
	channel->rdma.fd = -1;
}

/*
 * Programs such as rping leave a thread waiting here, and count on it never to wake. It may still
 * be on its way back from the last event, so the memory stays until another channel goes.
 */
void rvt_cm_free_channel(struct rvt_cm_channel *channel)
{
	struct rvt_cm *cm = channel->cm;

	cm->users--;
	channel->destroyed = true;
	close_if_unused(channel);
	rvt_cm_forget_channel(cm);
	cm->last_destroyed = channel;
}

struct rdma_event_channel *rvt_cm_create_event_channel(struct rvt_cm *cm)
{
	RVT_REQUIRE_OR(NULL, cm);
	RVT_CM_LOCKED(cm);

	return (struct rdma_event_channel *)rvt_cm_new_channel(cm);
}

int rvt_cm_destroy_event_channel(struct rdma_event_channel *rdma)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_channel *channel = rvt_cm_channel_of(rdma);

	if (rvt_cm_is_inherited(channel->cm))
		return 0;
	RVT_CM_LOCKED(channel->cm);
	if (channel->ids)
		return rvt_refuse(EBUSY, "cannot destroy an event channel: destroy its IDs first");
	rvt_cm_free_channel(channel);
	return 0;
}

static struct rvt_cm_channel *channel_of(const struct rvt_cm_id *id)
{
	return rvt_cm_channel_of(id->rdma.channel);
}

/* Each event writes, so that a watcher with EPOLLET wakes for each. */
static void enqueue(struct rvt_cm_channel *channel, struct rvt_cm_event *event)
{
	TAILQ_INSERT_TAIL(&channel->events, event, link);
	eventfd_write(channel->rdma.fd, 1);
}

/* If a waiter emptied the descriptor first, this read would block. So a waiter does it alone. */
static void clear_if_empty(struct rvt_cm_channel *channel)
{
	struct pollfd readable = {.fd = channel->rdma.fd, .events = POLLIN};
	bool has_reader = channel->waiters && channel->cm->threaded;
	eventfd_t count;

	if (TAILQ_EMPTY(&channel->events) && !has_reader && poll(&readable, 1, 0) > 0)
		eventfd_read(channel->rdma.fd, &count);
}

static void dequeue(struct rvt_cm_channel *channel, struct rvt_cm_event *event)
{
	TAILQ_REMOVE(&channel->events, event, link);
	clear_if_empty(channel);
}

static void describe(struct rvt_cm_event *event, const struct rvt_cm_message *cause)
{
	struct rdma_conn_param *conn = &event->rdma.param.conn;
	struct rdma_ud_param *ud = &event->rdma.param.ud;

	/* Both kinds of parameters begin with these. */
	conn->private_data = memcpy(event->data, cause->data, sizeof(event->data));
	conn->private_data_len = rvt_cm_data_size(cause->attribute);

	if (cause->attribute == RVT_CM_SIDR_REP) {
		ud->ah_attr = event->owner->peer;
		ud->qp_num = cause->qpn;
		ud->qkey = cause->qkey;
	} else if (cause->attribute == RVT_CM_REQ || cause->attribute == RVT_CM_REP) {
		/* The reads that the peer will start are those that this end must serve. */
		conn->responder_resources = cause->initiator_depth;
		conn->initiator_depth = cause->responder_resources;
		conn->flow_control = cause->flow_control;
		conn->retry_count = cause->retry_count;
		conn->rnr_retry_count = cause->rnr_retry_count;
		conn->srq = cause->srq;
		conn->qp_num = cause->qpn;
	}
}

int rvt_cm_reserve_events(struct rvt_cm_id *id, unsigned int count)
{
	for (; id->reserved < count; id->reserved++) {
		id->reserve[id->reserved] = calloc(1, sizeof(struct rvt_cm_event));
		if (!id->reserve[id->reserved])
			return rvt_fail(ENOMEM, "cannot report a connection event: out of memory");
	}
	return 0;
}

static struct rvt_cm_event *raise_for(struct rvt_cm_id *owner, struct rvt_cm_id *id,
				      enum rdma_cm_event_type type,
				      const struct rvt_cm_message *cause)
{
	struct rvt_cm_event *event = id->reserve[--id->reserved];

	event->rdma.id = &id->rdma;
	event->rdma.event = type;
	event->owner = owner;
	if (cause)
		describe(event, cause);
	TAILQ_INSERT_TAIL(&owner->events, event, owner_link);
	enqueue(channel_of(owner), event);
	return event;
}

struct rvt_cm_event *rvt_cm_raise(struct rvt_cm_id *id, enum rdma_cm_event_type type, int status,
				  const struct rvt_cm_message *cause)
{
	struct rvt_cm_event *event;

	if (id->abandoned || rvt_cm_reserve_events(id, 1))
		return NULL;
	event = raise_for(id, id, type, cause);
	event->rdma.status = status;
	return event;
}

void rvt_cm_raise_request(struct rvt_cm_id *listener, struct rvt_cm_id *id,
			  const struct rvt_cm_message *request)
{
	raise_for(listener, id, RDMA_CM_EVENT_CONNECT_REQUEST, request)->rdma.listen_id =
		&listener->rdma;
}

int rvt_cm_write_event(struct rdma_cm_id *rdma, enum rdma_cm_event_type type, int status,
		       uint64_t argument)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);
	RVT_CM_LOCKED(id->cm);

	if (type != RVT_CM_EVENT_USER)
		return rvt_fail(EINVAL, "cannot write event %d: only RDMA_CM_EVENT_USER", type);
	if (rvt_cm_reserve_events(id, id->reserved + 1))
		return ENOMEM;
	memcpy(&rvt_cm_raise(id, type, status, NULL)->rdma.param, &argument, sizeof(argument));
	return 0;
}

static void release_channel(struct rvt_cm_id *id)
{
	struct rvt_cm_channel *channel = channel_of(id);

	channel->ids--;
	if (id->synchronous)
		rvt_cm_free_channel(channel);
	id->rdma.channel = NULL;
}

int rvt_cm_set_channel(struct rvt_cm_id *id, struct rvt_cm_channel *channel)
{
	struct rvt_cm_channel *old = channel_of(id);
	bool synchronous = !channel;
	struct rvt_cm_event *event;

	if (synchronous && !(channel = rvt_cm_new_channel(id->cm)))
		return errno;
	if (channel == old)
		return 0;
	TAILQ_FOREACH(event, &id->events, owner_link) {
		dequeue(old, event);
		enqueue(channel, event);
		if (event->rdma.id != &id->rdma)
			rvt_cm_set_channel(rvt_cm_id_of(event->rdma.id), channel);
	}
	if (old)
		release_channel(id);
	channel->ids++;
	id->rdma.channel = &channel->rdma;
	id->synchronous = synchronous;
	return 0;
}

void rvt_cm_leave_channel(struct rvt_cm_id *id)
{
	struct rvt_cm_event *event, *next;

	for (event = TAILQ_FIRST(&id->events); event; event = next) {
		next = TAILQ_NEXT(event, owner_link);
		dequeue(channel_of(id), event);
		if (event->rdma.id != &id->rdma)
			rvt_cm_abandon(rvt_cm_id_of(event->rdma.id));
		free(event);
	}
	TAILQ_INIT(&id->events);
	release_channel(id);
}

/* Does what an event calls for in the program's thread. False if the program is not to see it. */
static bool prepare(struct rvt_cm_event *event)
{
	struct rdma_cm_event *rdma = &event->rdma;
	struct rvt_cm_id *id = rvt_cm_id_of(rdma->id);

	switch (rdma->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		event->owner->waiting--;
		if (event->owner->synchronous && rvt_cm_set_channel(id, NULL)) {
			rvt_cm_abandon(id);
			return false;
		}
		return true;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		if (!id->rdma.qp)
			return true;
		if (id->state != RVT_CM_REP_RECEIVED)
			return false; /* a rejection follows */
		rdma->status = -rvt_cm_confirm(id);
		rdma->event =
			rdma->status ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
		return true;
	case RDMA_CM_EVENT_REJECTED:
		rvt_cm_fail_qp(id);
		return true;
	case RDMA_CM_EVENT_MULTICAST_JOIN:
		rdma->status = -rvt_cm_attach_group(id, &rdma->param.ud.ah_attr.grh.dgid);
		if (rdma->status)
			rdma->event = RDMA_CM_EVENT_MULTICAST_ERROR;
		return true;
	default:
		return true;
	}
}

static struct rvt_cm_event *take(struct rvt_cm_channel *channel)
{
	struct rvt_cm_event *event;

	/* NOLINTBEGIN(clang-analyzer-unix.Malloc): an event leaves the queue before it is freed */
	while ((event = TAILQ_FIRST(&channel->events))) {
		dequeue(channel, event);
		TAILQ_REMOVE(&event->owner->events, event, owner_link);
		if (prepare(event)) {
			event->owner->unacknowledged++;
			break;
		}
		free(event);
	}
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	return event;
}

static void stop_waiting(void *arg)
{
	struct rvt_cm_channel *channel = arg;
	RVT_CM_LOCKED(channel->cm);

	channel->waiters--;
	if (channel->destroyed)
		close_if_unused(channel);
	else if (TAILQ_EMPTY(&channel->events))
		clear_if_empty(channel);
	else
		eventfd_write(channel->rdma.fd, 1); /* its read may have emptied the descriptor */
}

static bool has_events(struct rvt_cm_channel *channel)
{
	RVT_CM_LOCKED(channel->cm);

	return !TAILQ_EMPTY(&channel->events);
}

/* Returns once there may be an event. read() obeys O_NONBLOCK and SA_RESTART for us. */
static int await(struct rvt_cm_channel *channel)
{
	eventfd_t count;

	if (channel->cm->threaded)
		return eventfd_read(channel->rdma.fd, &count) ? errno : 0;
	for (;;) {
		rvt_cm_progress(channel->cm);
		if (poll(NULL, 0, 0)) /* a cancellation point */
			return EINTR;
		if (channel->destroyed || has_events(channel))
			return 0;
		if (fcntl(channel->rdma.fd, F_GETFL) & O_NONBLOCK)
			return EAGAIN;
		sched_yield();
	}
}

static int await_as_waiter(struct rvt_cm_channel *channel)
{
	volatile int error; /* the handler for cancellation is set up with setjmp() */

	pthread_cleanup_push(stop_waiting, channel);
	error = channel->destroyed ? 0 : await(channel);
	/* After a cancellation in pause(), ThreadSanitizer would not see the handler's lock. */
	while (channel->destroyed)
		select(0, NULL, NULL, NULL, NULL);
	pthread_cleanup_pop(1);
	return error;
}

static struct rvt_cm_event *take_or_become_waiter(struct rvt_cm_channel *channel)
{
	RVT_CM_LOCKED(channel->cm);
	struct rvt_cm_event *event = take(channel);

	channel->waiters += !event;
	return event;
}

int rvt_cm_get_event(struct rdma_event_channel *rdma, struct rdma_cm_event **result)
{
	RVT_REQUIRE(rdma, result);
	struct rvt_cm_channel *channel = rvt_cm_channel_of(rdma);
	struct rvt_cm_event *event;

	while (!(event = take_or_become_waiter(channel))) {
		int error = await_as_waiter(channel);

		if (error)
			return errno = error;
	}
	*result = &event->rdma;
	return 0;
}

int rvt_cm_ack_event(struct rdma_cm_event *rdma)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_event *event = (struct rvt_cm_event *)rdma;
	RVT_CM_LOCKED(event->owner->cm);

	if (!--event->owner->unacknowledged)
		pthread_cond_broadcast(&event->owner->cm->acknowledged);
	free(event);
	return 0;
}

void rvt_cm_release_event(struct rdma_cm_id *id)
{
	if (id->event)
		rvt_cm_ack_event(id->event);
	id->event = NULL;
}

int rvt_cm_complete(struct rvt_cm_id *id, int error)
{
	struct rdma_cm_event *event;

	if (error || !id->synchronous)
		return error;
	rvt_cm_release_event(&id->rdma);
	error = rvt_cm_get_event(id->rdma.channel, &event);
	if (error)
		return error;
	id->rdma.event = event;
	if (event->status > 0)
		return rvt_refuse(ECONNREFUSED, "the peer refused, for reason %d", event->status);
	return event->status ? rvt_refuse(-event->status, "%s", strerror(-event->status)) : 0;
}
