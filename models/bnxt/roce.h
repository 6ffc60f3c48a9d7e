/* SPDX-License-Identifier: BSD-3-Clause */
/* The RoCE half of the Thor model. Its transport is its own: it is a peer to test rvt's against. */
#ifndef RVT_MODELS_BNXT_ROCE_H
#define RVT_MODELS_BNXT_ROCE_H

#include "models/bnxt/card.h"

#define WQE_SIZE 128
#define WQE_HEADER 32
#define SLOT_SIZE 16
#define MAX_SGES 6
#define PSN_ENTRY_SIZE 16
#define MSN_ENTRY_SIZE 8
#define SEND_QUEUE_GAP 128
#define MAX_QUEUE_SIZE 32768
#define MAX_CQ_SIZE (1u << 20)
#define MAX_READS 126
#define MAX_MTU 4096
#define CQE_SIZE 32
#define PSN_MASK 0xffffff
#define QP1_QKEY 0x80010000

/* Rights of a key. A QP has the middle two the other way round. */
enum {
	LOCAL_WRITE = 1,
	REMOTE_READ = 2,
	REMOTE_WRITE = 4,
	REMOTE_ATOMIC = 8,
	WINDOW_BIND = 16
};
enum {
	QP_REMOTE_WRITE = 2,
	QP_REMOTE_READ = 4,
	QP_REMOTE_ATOMIC = 8
};

enum qp_type {
	QP_RC = 2,
	QP_UD = 4,
	QP_GSI = 7
};
enum qp_state {
	QP_RESET,
	QP_INIT,
	QP_RTR,
	QP_RTS,
	QP_SQD,
	QP_SQE,
	QP_ERROR
};
enum {
	USES_SRQ = 1,
	SIGNALS_ALL = 2,
	RESERVED_LKEY = 4,
	FAST_REGISTRATION = 8
};

enum wqe_type {
	WQE_SEND,
	WQE_SEND_IMMEDIATE,
	WQE_SEND_INVALIDATE,
	WQE_WRITE = 4,
	WQE_WRITE_IMMEDIATE,
	WQE_READ,
	WQE_COMPARE_SWAP = 8,
	WQE_FETCH_ADD = 11,
	WQE_INVALIDATE,
	WQE_FAST_REGISTER,
	WQE_BIND,
	WQE_RECEIVE = 0x80,
};
enum {
	SIGNALLED = 1,
	READ_FENCE = 2,
	FULL_FENCE = 4,
	SOLICITED = 8,
	INLINE = 16
};

enum send_status {
	SEND_OK,
	SEND_BAD_RESPONSE,
	SEND_LOCAL_LENGTH,
	SEND_LOCAL_OPERATION,
	SEND_LOCAL_PROTECTION,
	SEND_KEY_OPERATION,
	SEND_REMOTE_INVALID,
	SEND_REMOTE_ACCESS,
	SEND_REMOTE_OPERATION,
	SEND_RNR_EXCEEDED,
	SEND_RETRIES_EXCEEDED,
};

enum receive_status {
	RECEIVE_OK,
	RECEIVE_LOCAL_ACCESS,
	RECEIVE_LOCAL_LENGTH,
	RECEIVE_LOCAL_PROTECTION,
	RECEIVE_LOCAL_OPERATION,
	RECEIVE_KEY_OPERATION,
	RECEIVE_REMOTE_INVALID,
};

/* Why a QP failed, for the CREQ. Linux 6.1 only logs these; later releases name them. */
enum {
	REASON_OPCODE = 4,
	REASON_REMOTE_KEY = 6,
	REASON_RECEIVE_CQ = 0x14,
	REASON_SEND_CQ = 0xf << 8, /* the requester's are in the high byte */
};

/* AETH syndromes. */
enum {
	ACK = 0x1f,
	RNR_NAK = 0x20,
	NAK_SEQUENCE = 0x60,
	NAK_INVALID,
	NAK_ACCESS,
	NAK_OPERATION,
};

/* A BTH opcode, taken apart. */
enum {
	OP_SEND = 1 << 0,
	OP_WRITE = 1 << 1,
	OP_READ = 1 << 2,
	OP_COMPARE_SWAP = 1 << 3,
	OP_FETCH_ADD = 1 << 4,
	OP_READ_RESPONSE = 1 << 5,
	OP_ACK = 1 << 6,
	OP_ATOMIC_ACK = 1 << 7,
	OP_FIRST = 1 << 8,
	OP_LAST = 1 << 9,
	OP_IMMEDIATE = 1 << 10,
	OP_INVALIDATE = 1 << 11,
	OP_DATAGRAM = 1 << 12,

	OP_ONLY = OP_FIRST | OP_LAST,
	OP_ATOMIC = OP_COMPARE_SWAP | OP_FETCH_ADD,
	OP_RESPONSE = OP_READ_RESPONSE | OP_ACK | OP_ATOMIC_ACK,
};

struct endpoint {
	uint8_t gid[GID_SIZE], mac[MAC_SIZE];
};

struct route {
	struct endpoint source, destination;
	int vlan;
	uint32_t flow_label;
	uint8_t hop_limit, traffic_class, priority;
};

struct packet {
	unsigned int op;
	uint32_t qpn, psn;
	bool solicited, wants_ack;
	uint32_t source_qpn, qkey; /* DETH */
	uint64_t address;	   /* RETH and AtomicETH */
	uint32_t key, total;
	uint64_t operand, compare; /* the operand is also an atomic's result */
	uint32_t immediate;	   /* or the key to invalidate */
	uint8_t syndrome;	   /* AETH */
	uint32_t msn;
	const uint8_t *payload;
	uint32_t length;

	/* Only on receipt. */
	const uint8_t *frame, *ip;
	int vlan;
};

struct gid {
	struct object object;
	struct endpoint endpoint;
	int vlan;
};

struct ah {
	struct object object;
	struct route route;
	uint32_t pd;
};

enum key_type {
	KEY_MR,
	KEY_PHYSICAL,
	KEY_WINDOW_1,
	KEY_WINDOW_2A,
	KEY_WINDOW_2B
};

struct key {
	struct object object; /* its users are the windows bound to it */
	enum key_type type;
	uint32_t value, pd, qpn;
	bool valid, fast;
	uint8_t rights;
	uint64_t handle;
	uint64_t start, length; /* the addresses that it answers to */
	uint64_t offset;	/* of the first of them in the pages */
	struct pages pages;
	struct key *parent;
};

struct cq {
	struct object object;
	struct queue queue;
	struct queue old; /* after a resize, until the driver has acknowledged the cut-off */
	struct ring *nq;
	uint64_t handle;
	uint64_t solicited; /* the cursor after the last CQE that was */
	uint32_t page;
	uint16_t notifications;
	enum {
		DISARMED,
		ARMED_SOLICITED,
		ARMED
	} arming;
	bool may_notify, overrun;
	uint8_t toggle, resize_toggle;
};

struct srq {
	struct object object;
	struct queue queue;
	struct ring *nq;
	uint64_t handle;
	uint32_t page, pd, limit;
	bool may_notify;
	uint8_t toggle;
};

/** A WQE as fetched. */
struct wqe {
	uint8_t bytes[WQE_SIZE];
	unsigned int type, flags, sges;
	uint32_t length;
	uint32_t first_psn, end_psn;
	enum send_status status; /* what it is bound to end with, if that is known from its form */
};

/* Cursors, oldest first: sq.consumed <= retired <= next <= started <= checked <= sq.produced. */
struct requester {
	uint64_t report; /* a CQE is owed for the requests before this one */
	uint64_t retired, next, started, checked;
	uint32_t unacked_psn, psn, sent_psn, checked_psn;
	unsigned int reads; /* and atomics, between retired and next */
	unsigned int retries, rnr_retries;
	uint64_t messages; /* checked requests that take PSNs: each has an entry of the MSN table */
	bool rewound, resting;
};

/** What a read or an atomic still has to send. */
struct response {
	uint64_t address; /* or the result */
	uint32_t psn, msn, key, length;
	bool atomic, begun, repeated;
};

#define RESPONSES 128

struct responder {
	uint32_t psn, msn;
	unsigned int op; /* OP_SEND or OP_WRITE in mid-message */
	uint64_t address;
	uint32_t key, total, received;
	struct wqe wqe;
	bool holds_wqe, out_of_sequence, ack_due;
	uint8_t syndrome;
	uint32_t ack_psn;
	uint64_t first, end, atomics;
	struct response pending[RESPONSES];
	struct {
		uint32_t psn;
		uint64_t result;
	} done[RESPONSES];
};

/** What the card has noted of a send when it first read it. */
struct send_place {
	uint64_t slot;	  /* its first, if WQEs vary in size */
	uint32_t message; /* its entry of the MSN table */
	uint32_t psn;	  /* its first */
};

struct qp {
	struct object object;
	enum qp_type type;
	uint32_t number, flags, page, pd;
	uint64_t handle, irrq, orrq;
	struct queue sq, rq;
	struct queue
		slots; /* of a send queue with WQEs of variable size, which sq then only counts */
	unsigned int send_sges;
	struct cq *send_cq, *receive_cq;
	struct srq *srq;
	TAILQ_ENTRY(qp) ready_link, timed_link;
	bool is_ready;
	uint64_t delay;	   /* of a timer that the next step is to start */
	uint64_t deadline; /* 0 unless it is on the timed list */

	/* The rest goes at a reset. */
	enum qp_state state;
	uint8_t attributes[112]; /* laid out as in MODIFY_QP */
	struct route route;
	uint32_t mtu, peer, qkey, max_reads, max_peer_reads;
	uint8_t rights, timeout, retry_limit, rnr_limit, rnr_timer;
	unsigned int terminals; /* TERM CQEs that wait for room */
	uint16_t lost_cqe;	/* the reason to fail it with, once a CQ has had no room for it */
	struct requester requester;
	struct responder responder;
	struct send_place places[]; /* by cursor, modulo the size of the send queue */
};

static inline uint32_t psn_add(uint32_t psn, uint32_t count)
{
	return (psn + count) & PSN_MASK;
}

/** How far @p a is ahead of @p b; negative if behind. */
static inline int32_t psn_diff(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) >> 8;
}

static inline uint32_t packet_count(const struct qp *qp, uint32_t length)
{
	return length ? (length - 1) / qp->mtu + 1 : 1;
}

/** Where in the key's pages one of its addresses lies. */
static inline uint64_t key_offset(const struct key *key, uint64_t address)
{
	return address - key->start + key->offset;
}

static inline unsigned int psn_entry_size(const struct thor *card)
{
	return card->options.msn_table ? MSN_ENTRY_SIZE : PSN_ENTRY_SIZE;
}

/** Thor 2 numbers its notifications and cut-offs with two bits. Returns the next. */
static inline uint8_t next_toggle(const struct thor *card, uint8_t *toggle)
{
	*toggle = card->is_thor_2 ? (*toggle + 1) % 4 : 0;
	return *toggle;
}

static inline bool is_local(const struct wqe *wqe)
{
	return wqe->type >= WQE_INVALIDATE;
}

static inline bool is_atomic(const struct wqe *wqe)
{
	return wqe->type == WQE_COMPARE_SWAP || wqe->type == WQE_FETCH_ADD;
}

static inline bool is_ipv4(const uint8_t *gid)
{
	return !get64(gid, 0) && get32(gid, 8) == 0xffff0000;
}

/* A command on the CMDQ finds its CREQ entry at the start of its reply, then its side buffer. */
#define CREQ_ID 4
#define MODIFY_ROCE_CC 0x8c /* it comes as the first of two TLVs */
#define SIDE_BUFFER 16

/* rcfw.c, firmware.c, queues.c and addresses.c */
extern const struct command rvt_thor_firmware_commands[], rvt_thor_queue_commands[],
	rvt_thor_address_commands[];
void rvt_thor_rcfw_trigger(struct thor *card);
unsigned int rvt_thor_rcfw_step(struct thor *card);

/** Completes a route that has its destination, from a GID index and the network type claimed. */
int rvt_thor_set_source(struct thor *card, struct route *route, uint16_t index,
			unsigned int network);
bool rvt_thor_has_gid(const struct thor *card, const uint8_t *gid, int vlan);

/* doorbell.c */
uint64_t rvt_thor_doorbell_page(const struct thor *card, uint32_t page);
bool rvt_thor_check_doorbell_page(struct thor *card, uint32_t page);

/* keys.c */
extern const struct command rvt_thor_key_commands[];

/** The key, if it lets @p qp use these bytes with @p rights. */
struct key *rvt_thor_check_key(struct thor *card, const struct qp *qp, uint32_t value,
			       uint64_t address, uint64_t length, unsigned int rights);
bool rvt_thor_key_io(struct thor *card, const struct key *key, uint64_t address, void *data,
		     size_t length, bool write);

/** Copies between @p data and a WQE's buffers. False if one of its keys does not allow that. */
bool rvt_thor_wqe_io(struct thor *card, const struct qp *qp, const struct wqe *wqe, uint32_t offset,
		     void *data, uint32_t length, bool write);
bool rvt_thor_invalidate(struct thor *card, const struct qp *qp, uint32_t value, bool remote);
bool rvt_thor_run_local(struct thor *card, const struct qp *qp, const struct wqe *wqe);

/* qp.c and schedule.c */
extern const struct command rvt_thor_qp_commands[];
struct qp *rvt_thor_find_qp(const struct thor *card, uint32_t number);
void rvt_thor_wake(struct thor *card, struct qp *qp);
void rvt_thor_unschedule(struct thor *card, struct qp *qp);

/** 0 stops the timer. */
void rvt_thor_set_timer(struct thor *card, struct qp *qp, uint64_t delay);
void rvt_thor_start_timers(struct thor *card);
unsigned int rvt_thor_run_qps(struct thor *card);

/* wqe.c */
void rvt_thor_fetch_send(struct thor *card, const struct qp *qp, uint64_t cursor, struct wqe *wqe);

/** Finds the WQEs of variable size that a doorbell has brought, from slot @p first on. */
void rvt_thor_divide_slots(struct thor *card, struct qp *qp, uint64_t first);
void rvt_thor_check_sends(struct thor *card, struct qp *qp);

/** Sets the bit with which older chips ask for a fence, in the QP's first PSN entry. */
void rvt_thor_mark_psn_entry(struct thor *card, const struct qp *qp);
bool rvt_thor_fetch_receive(struct thor *card, const struct queue *queue, uint64_t cursor,
			    bool shared, struct wqe *wqe);

/** Moves the next receive, if there is one, into the responder. */
bool rvt_thor_take_receive(struct thor *card, struct qp *qp);

/* completion.c */
void rvt_thor_signal_cq(struct thor *card, struct cq *cq);

/** Ends the CQ's ring with a cut-off entry, and goes on in @p next. False if there is no room. */
bool rvt_thor_cut_off(struct thor *card, struct cq *cq, const struct queue *next);
void rvt_thor_retire_send(struct thor *card, struct qp *qp, const struct wqe *wqe);
void rvt_thor_report_sends(struct thor *card, struct qp *qp);

/** Fails the oldest send, and so the QP. */
void rvt_thor_fail_send(struct thor *card, struct qp *qp, enum send_status status);

/** Completes the receive that the responder holds. @p last is NULL if no packet ends it. */
void rvt_thor_finish_receive(struct thor *card, struct qp *qp, const struct packet *last,
			     unsigned int status);
void rvt_thor_fail_qp(struct thor *card, struct qp *qp);
void rvt_thor_send_terminals(struct thor *card, struct qp *qp);
void rvt_thor_send_qp_error(struct thor *card, const struct qp *qp, uint16_t reason);

/* The single steps of those, which inject.c combines in other ways. */
void rvt_thor_count_retired(struct thor *card, struct qp *qp);

/** Reports every send before @p end. */
void rvt_thor_write_send_cqe(struct thor *card, struct qp *qp, uint64_t end, uint8_t status);
void rvt_thor_write_terminal(struct thor *card, struct qp *qp, struct cq *cq, bool has_index);

/** Enters the error state, and tells nobody. */
void rvt_thor_stop_qp(struct thor *card, struct qp *qp);

/* packet.c */

/** Puts a RoCEv2 frame in fn.out. */
void rvt_thor_send_packet(struct thor *card, const struct qp *qp, const struct route *route,
			  const struct packet *packet);
bool rvt_thor_is_roce(const uint8_t *frame, size_t length);
void rvt_thor_receive_packet(struct thor *card, uint8_t *frame, size_t length);

/* requester.c and responder.c. Each *_send() makes at most one frame, and says if it did work. */
bool rvt_thor_requester_send(struct thor *card, struct qp *qp);
void rvt_thor_requester_receive(struct thor *card, struct qp *qp, const struct packet *packet);
void rvt_thor_requester_expire(struct thor *card, struct qp *qp);
bool rvt_thor_responder_send(struct thor *card, struct qp *qp);
void rvt_thor_responder_receive(struct thor *card, struct qp *qp, const struct packet *packet);
void rvt_thor_receive_datagram(struct thor *card, struct qp *qp, const struct packet *packet);

#endif
