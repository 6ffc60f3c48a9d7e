/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The inside of the connection manager. One mutex guards everything here, and is taken before any
 * of a device's locks. Messages and timers only change IDs and queue events. A program's QP is
 * touched only within the program's own calls, since it may destroy the QP without telling us.
 */
#ifndef RVT_CM_CM_H
#define RVT_CM_CM_H

#include "message.h"
#include "rvt_cm.h"
#include "table.h"
#include "util/log.h"
#include "util/timer.h"
#include "wire/sockaddr.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#define RVT_CM_PORT_NUM 1
#define RVT_CM_HOP_LIMIT 64
#define RVT_CM_PORT_SPACES 4
#define RVT_CM_EPHEMERAL_PORTS 28232
#define RVT_CM_MS 1000000ull

/** For one manager: fewer than there are communication IDs, so that one of those is free. */
#define RVT_CM_MAX_IDS 1000000

/** A time field of a message, in nanoseconds. */
#define RVT_CM_TIME(exponent) (4096ull << (exponent))

/* We promise to answer within 1.07 s, and wait for the peer through 15 retries of that length. */
#define RVT_CM_RESPONSE_TIMEOUT 18
#define RVT_CM_MAX_RETRIES 15
#define RVT_CM_PATIENCE ((RVT_CM_MAX_RETRIES + 1) * RVT_CM_TIME(RVT_CM_RESPONSE_TIMEOUT))

/** How long an ended connection is remembered, to know its duplicates: two resend intervals. */
#define RVT_CM_TIME_WAIT_NS RVT_CM_TIME(RVT_CM_RESPONSE_TIMEOUT + 1)

/** How long a request waits for a listener. Programs such as perftest connect a little early. */
#define RVT_CM_GRACE (500 * RVT_CM_MS)

/** The QPs' local ACK timeout, 537 ms: a software peer can lose its CPU for a while. */
#define RVT_CM_ACK_TIMEOUT 17

enum rvt_cm_state {
	RVT_CM_IDLE,
	RVT_CM_BOUND,
	RVT_CM_LISTENING,
	RVT_CM_RESOLVING, /* see rvt_cm_ask_for_host() */
	RVT_CM_ADDRESS_RESOLVED,
	RVT_CM_ROUTE_RESOLVED,
	RVT_CM_REQ_SENT, /* or SIDR_REQ */
	RVT_CM_REQ_RECEIVED,
	RVT_CM_REP_SENT,
	RVT_CM_REP_RECEIVED,
	RVT_CM_ESTABLISHED,
	RVT_CM_DREQ_SENT,
	RVT_CM_DREQ_RECEIVED,
	RVT_CM_TIME_WAIT,
	RVT_CM_CLOSED,
};

/** The hash tables that find an ID. */
enum rvt_cm_index {
	RVT_CM_BY_LOCAL_ID,
	RVT_CM_BY_REMOTE_ID,  /* a passive one, until it is closed */
	RVT_CM_BY_REMOTE_QPN, /* while it is established */
	RVT_CM_BY_SERVICE,
	RVT_CM_INDEXES,
};

/** QP1 of one device. */
struct rvt_cm_port {
	struct ibv_context *context;
	struct ibv_device_attr device;
	int gid_count;	   /* empty slots included */
	struct ibv_pd *pd; /* also for programs that bring none */
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct rvt_cm_buffers *buffers;
	struct ibv_mr *mr;
	uint32_t posted, completed; /* sends */
};

/** A message, and the way back to its sender. */
struct rvt_cm_arrival {
	struct rvt_cm_port *port;
	struct ibv_ah_attr from;
	struct rvt_cm_message message;
};

/** A request that waits for a listener. */
struct rvt_cm_early_request {
	TAILQ_ENTRY(rvt_cm_early_request) link;
	uint64_t deadline;
	struct rvt_cm_arrival arrival;
};

/** Its outcome, its end, and the end of its time-wait. */
#define RVT_CM_CONNECTION_EVENTS 3

struct rvt_cm_event {
	struct rdma_cm_event rdma;
	TAILQ_ENTRY(rvt_cm_event) link, owner_link; /* in its channel, and in its owner */
	struct rvt_cm_id *owner; /* must outlive the event: for a request, the listener */
	uint8_t data[RVT_CM_DATA_MAX];
};

/** An eventfd, which each event writes to, and which is readable while there are events. */
struct rvt_cm_channel {
	struct rdma_event_channel rdma;
	struct rvt_cm *cm;
	unsigned int ids, waiters;
	atomic_bool destroyed;
	TAILQ_HEAD(, rvt_cm_event) events;
};

struct rvt_cm_group {
	LIST_ENTRY(rvt_cm_group) link;
	struct rvt_cm_entry entry;
	const struct rvt_cm_id *member;
	union ibv_gid gid;
	bool send_only, attached;
};

/** What both QPs need to know, seen from this end. */
struct rvt_cm_terms {
	uint32_t local_qpn, remote_qpn;
	uint32_t send_psn, recv_psn;
	uint8_t responder_resources, initiator_depth;
	uint8_t retry_count, rnr_retry_count, rnr_timer, ack_timeout;
	bool peer_is_rvt, peer_negotiates;
};

struct rvt_cm_id {
	struct rdma_cm_id rdma;
	struct rvt_cm *cm;
	struct rvt_cm_port *port; /* NULL while the address names no one device */
	enum rvt_cm_state state;
	LIST_ENTRY(rvt_cm_id) all;
	struct rvt_cm_entry entry[RVT_CM_INDEXES];
	TAILQ_HEAD(, rvt_cm_event) events; /* those in its channel that it owns */
	unsigned int unacknowledged;
	bool synchronous; /* the channel is its own */
	bool passive;
	bool abandoned; /* destroyed, and kept only to finish its exchange */
	bool was_connected;
	struct rdma_addrinfo *addrinfo; /* resolved, and not yet queried */

	/* Options. */
	bool reuse_address, ipv6_only, own_ack_timeout;
	uint8_t traffic_class;

	/* Listening. */
	bool claimed;
	unsigned int backlog, waiting;
	bool has_qp_template;
	struct ibv_qp_init_attr qp_template;

	/* The peer. */
	struct ibv_ah_attr peer;
	struct ibv_sa_path_rec path;
	uint32_t local_id, remote_id;
	uint64_t transaction;
	struct rvt_cm_terms terms;
	LIST_HEAD(, rvt_cm_group) groups;
	struct rvt_cm_event *reserve[RVT_CM_CONNECTION_EVENTS + 1];
	unsigned int reserved;

	/* The last message, which is resent when the timer or a duplicate asks for it. */
	struct rvt_mad sent;
	struct rvt_timer timer;
	uint64_t deadline, interval, started, give_up;
	bool extended; /* by an MRA */
	TAILQ_ENTRY(rvt_cm_id) unheard_link;
	bool unheard;
};

struct rvt_cm {
	pthread_mutex_t mutex;
	pthread_cond_t acknowledged;
	uint64_t (*clock)(void); /* nanoseconds; a simulation replaces it */

	pid_t pid;
	bool warned_of_mtu;
	bool threaded, stopping;
	pthread_t thread;
	int wake_fd;
	uint64_t sleeps_until;

	unsigned int users; /* channels, which every ID has */
	struct rvt_cm_channel *last_destroyed;
	unsigned int id_count;
	uint32_t next_id;
	unsigned int next_port;
	uint64_t ephemeral_ports[RVT_CM_PORT_SPACES]
				[howmany(RVT_CM_EPHEMERAL_PORTS, 64)]; /* taken */
	LIST_HEAD(, rvt_cm_id) ids;
	struct rvt_cm_table index[RVT_CM_INDEXES], groups;
	struct rvt_timer_heap timers;
	TAILQ_HEAD(, rvt_cm_early_request) early;
	unsigned int early_count;

	/* IDs whose DREQ has yet to be sent or, if the peer is rvt, to be answered in any way. */
	TAILQ_HEAD(, rvt_cm_id) unheard;
	unsigned int unheard_count;
	LIST_ENTRY(rvt_cm) exit_link;

	unsigned int port_count;
	struct rvt_cm_port port[];
};

static inline struct rvt_cm_id *rvt_cm_id_of(struct rdma_cm_id *id)
{
	return (struct rvt_cm_id *)id;
}

static inline struct rvt_cm_channel *rvt_cm_channel_of(struct rdma_event_channel *channel)
{
	return (struct rvt_cm_channel *)channel;
}

/** A forked child that cleans up must neither take the mutex nor disconnect its parent. */
static inline bool rvt_cm_is_inherited(const struct rvt_cm *cm)
{
	return cm->pid != getpid();
}

static inline bool rvt_cm_is_datagram(const struct rvt_cm_id *id)
{
	return id->rdma.qp_type == IBV_QPT_UD;
}

static inline bool rvt_cm_comes_from_peer(const struct rvt_cm_id *id,
					  const struct rvt_cm_arrival *arrival)
{
	return id->port == arrival->port &&
	       rvt_gid_equal(&id->peer.grh.dgid, &arrival->from.grh.dgid);
}

static inline uint64_t rvt_cm_service_id(enum rdma_port_space space, uint16_t port)
{
	return (uint64_t)space << 16 | port;
}

static inline void rvt_cm_index(struct rvt_cm_id *id, enum rvt_cm_index index, uint64_t number,
				const union ibv_gid *gid)
{
	rvt_cm_table_add(&id->cm->index[index], &id->entry[index],
			 (struct rvt_cm_key){number, gid});
}

static inline void rvt_cm_unindex(struct rvt_cm_id *id, enum rvt_cm_index index)
{
	rvt_cm_table_remove(&id->cm->index[index], &id->entry[index]);
}

/** Visits the IDs that were indexed under a number, or a number and a GID, and rarely others. */
#define RVT_CM_FOREACH(id, cm, which, ...) \
	RVT_CM_TABLE_FOREACH(id, &(cm)->index[which], entry[which], __VA_ARGS__)

/* manager.c */

struct rvt_cm_guard {
	struct rvt_cm *cm;
	int cancel_state;
};

struct rvt_cm_guard rvt_cm_lock(struct rvt_cm *cm);
void rvt_cm_unlock(struct rvt_cm_guard *guard);

/** Holds the mutex to the end of the block. The thread cannot be cancelled meanwhile. */
#define RVT_CM_LOCKED(cm) \
	__attribute__((cleanup(rvt_cm_unlock), unused)) struct rvt_cm_guard guard = rvt_cm_lock(cm)

void rvt_cm_start_timer(struct rvt_cm_id *id, uint64_t delay);
void rvt_cm_stop_timer(struct rvt_cm_id *id);

/* port.c */

int rvt_cm_port_open(struct rvt_cm_port *port, struct ibv_context *context);
void rvt_cm_port_close(struct rvt_cm_port *port);

/** False if the datagram cannot be sent. It is as good as lost, and is resent in the same way. */
bool rvt_cm_port_send(struct rvt_cm_port *port, const struct ibv_ah_attr *to,
		      const struct rvt_mad *mad);

/** Takes the next message. False if there is none. */
bool rvt_cm_port_receive(struct rvt_cm_port *port, struct rvt_cm_arrival *arrival);

/** Asks for port->channel to become readable at the next message. */
void rvt_cm_port_arm(struct rvt_cm_port *port);

/* events.c */

struct rvt_cm_channel *rvt_cm_new_channel(struct rvt_cm *cm);
void rvt_cm_free_channel(struct rvt_cm_channel *channel);

/**
 * Sets memory aside for the ID's next @p count events. A call that promises events does this before
 * it changes anything, since a program would wait for ever for one that could not be raised.
 */
int rvt_cm_reserve_events(struct rvt_cm_id *id, unsigned int count);

/** Frees the channel that was destroyed last, unless a thread waits on it. */
void rvt_cm_forget_channel(struct rvt_cm *cm);

/** Queues an event, with the parameters and private data of @p cause if there is one. */
struct rvt_cm_event *rvt_cm_raise(struct rvt_cm_id *id, enum rdma_cm_event_type type, int status,
				  const struct rvt_cm_message *cause);

/** Queues the request that made @p id, as an event of its listener's. The event is reserved. */
void rvt_cm_raise_request(struct rvt_cm_id *listener, struct rvt_cm_id *id,
			  const struct rvt_cm_message *request);

/** Moves an ID and its queued events to @p channel, or to one of its own if that is NULL. */
int rvt_cm_set_channel(struct rvt_cm_id *id, struct rvt_cm_channel *channel);

/** Takes an ID off its channel, with its queued events and the requests among them. */
void rvt_cm_leave_channel(struct rvt_cm_id *id);

/** Ends a call that has come to @p error, outside the mutex: a synchronous ID gets its event. */
int rvt_cm_complete(struct rvt_cm_id *id, int error);

/** Acknowledges the event that a synchronous ID holds, outside the mutex. */
void rvt_cm_release_event(struct rdma_cm_id *id);

/* id.c */

struct rvt_cm_id *rvt_cm_new_id(struct rvt_cm *cm, struct rvt_cm_channel *channel, void *context,
				enum rdma_port_space space);

/** The program has done with the ID. It is freed as soon as its peer needs it no longer. */
void rvt_cm_abandon(struct rvt_cm_id *id);
void rvt_cm_free_id(struct rvt_cm_id *id);
struct rvt_cm_id *rvt_cm_find_local_id(struct rvt_cm *cm, uint32_t local_id);
void rvt_cm_choose_local_id(struct rvt_cm_id *id);

/** Reports that the ID is in no state to do @p what. Returns EINVAL. */
int rvt_cm_wrong_state(const struct rvt_cm_id *id, const char *what);

/* address.c */

/** Gives the ID its device, and GID @p index of that as its source. */
void rvt_cm_attach(struct rvt_cm_id *id, struct rvt_cm_port *port, int index);

/** Fills in the route to id->peer. */
void rvt_cm_set_route(struct rvt_cm_id *id, enum ibv_mtu mtu);
enum ibv_mtu rvt_cm_port_mtu(const struct rvt_cm_port *port);

/* exchange.c */

/** A message of the ID's current transaction, to be filled in further. */
struct rvt_cm_message rvt_cm_message_for(const struct rvt_cm_id *id,
					 enum rvt_cm_attribute attribute);
void rvt_cm_begin_transaction(struct rvt_cm_id *id, enum rvt_cm_attribute attribute);
void rvt_cm_send(struct rvt_cm_id *id, const struct rvt_cm_message *message);
void rvt_cm_resend(struct rvt_cm_id *id);

/** Takes the ID off cm->unheard, or puts it at the end. */
void rvt_cm_set_unheard(struct rvt_cm_id *id, bool unheard);

/** Sends, and resends until the state changes again. */
void rvt_cm_send_and_await(struct rvt_cm_id *id, const struct rvt_cm_message *message,
			   enum rvt_cm_state state);

/** Resolves the ID's address if some connection manager answers from there. */
void rvt_cm_ask_for_host(struct rvt_cm_id *id);

/** Answers a message without an ID. @p answer gets the IDs and the transaction here. */
void rvt_cm_answer(const struct rvt_cm_arrival *arrival, struct rvt_cm_message *answer);
void rvt_cm_enter(struct rvt_cm_id *id, enum rvt_cm_state state);
void rvt_cm_send_rejection(struct rvt_cm_id *id, enum rvt_cm_reject_reason reason, const void *data,
			   uint8_t length);

/** Sends whatever ends the connection, or the attempt at one, in the ID's state. */
void rvt_cm_hang_up(struct rvt_cm_id *id);
void rvt_cm_expire(struct rvt_timer *timer);

/* receive.c and request.c */

void rvt_cm_receive(struct rvt_cm *cm, const struct rvt_cm_arrival *arrival);
void rvt_cm_receive_request(struct rvt_cm *cm, const struct rvt_cm_arrival *request);

/** Offers the early requests to the listeners again, and refuses those whose time is up. */
void rvt_cm_review_early_requests(struct rvt_cm *cm);
struct rvt_cm_id *rvt_cm_find_sender(struct rvt_cm *cm, const struct rvt_cm_arrival *arrival);

/** Takes in what a REQ or a REP says of the peer's QP. */
void rvt_cm_learn_terms(struct rvt_cm_id *id, const struct rvt_cm_message *message);

/** Asks a peer that repeats its REQ or REP to wait for the program. */
void rvt_cm_ask_for_time(struct rvt_cm_id *id, const struct rvt_cm_arrival *arrival);

/* connect.c, qp.c and multicast.c: the work that is done as the program takes an event. */

int rvt_cm_confirm(struct rvt_cm_id *id);
int rvt_cm_connect_qp(struct rvt_cm_id *id);
void rvt_cm_fail_qp(struct rvt_cm_id *id);
int rvt_cm_attach_group(struct rvt_cm_id *id, const union ibv_gid *gid);
void rvt_cm_detach_groups(struct rvt_cm_id *id);

#endif
