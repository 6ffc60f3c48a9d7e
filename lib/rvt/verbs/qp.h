/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs. */
#ifndef RVT_VERBS_QP_H
#define RVT_VERBS_QP_H

#include "log.h"
#include "transport/congestion.h"
#include "transport/opfn.h"
#include "verbs/cq.h"
#include "verbs/mr.h"

/** A connected or datagram QP's send cursors: completed <= acked <= next <= sent <= posted. */
struct rvt_requester {
	uint32_t acked; /* ahead of sq.completed while the driver still holds the payload */
	uint32_t next;	/* falls back to acked on a retry */
	uint32_t sent;	/* requests before this one have been started */

	/* PSNs run free in 32 bits here, and are cut to the device's width on the wire. */
	uint32_t acked_psn; /* the oldest that is not acknowledged */
	uint32_t next_psn;
	uint32_t sent_psn;  /* the first that has never been sent */
	uint32_t asked_psn; /* an ACK is due for all before this one */
	struct rvt_window window;

	uint32_t ssn;	       /* of the newest started request */
	uint32_t credit_limit; /* the highest SSN that the peer has a receive for */
	uint16_t fetches;      /* reads and atomics that are started and not acknowledged */
	uint8_t retries, rnr_retries;
	bool unlimited_credit;
	bool probing;	  /* after a timeout, one packet goes and the rest wait for its ACK */
	bool rnr_wait;	  /* the timer is the RNR timer, not the retry timer */
	bool refetched;	  /* a missing response was asked for again, and nothing has come since */
	bool reminded;	  /* the oldest request asked for no ACK, and has had its extra timeout */
	uint64_t timeout; /* nanoseconds; 0 for none */
	struct rvt_timer timer;
};

/** A read or an atomic that the responder has accepted. It stays, to answer a duplicate. */
struct rvt_response {
	uint32_t psn, end_psn;
	uint32_t start_psn; /* where the answer begins: later than psn for a partial duplicate */
	uint32_t next_psn;
	uint32_t msn;
	bool atomic;
	bool is_private; /* qp->extension sends its packets */
	union {
		struct ibv_sge source; /* of a read, with the rkey */
		uint64_t original;     /* what an atomic found */
	};
};

/** Which kind of message is part-way in. */
enum rvt_message {
	RVT_MESSAGE_NONE,
	RVT_MESSAGE_SEND,
	RVT_MESSAGE_WRITE
};

struct rvt_responder {
	uint32_t psn; /* the one expected */
	uint32_t msn;
	uint32_t offset;       /* bytes of the message placed so far */
	struct ibv_sge target; /* of a write, with the rkey */
	uint32_t ahead;	       /* how early the last packet after a gap was */
	uint8_t message;
	uint8_t nak;   /* the AETH syndrome that is due in place of an ACK, or 0 */
	bool ack_due;  /* it goes after the responses */
	bool nak_sent; /* so later packets are dropped in silence */
	bool established;
	uint8_t verdict; /* why the QP fails as soon as its NAK is out, or 0 */

	/* A ring. Entries from answering to accepted have packets to send. */
	struct rvt_response *response;
	uint32_t response_mask;
	uint32_t answering, accepted;
	uint32_t remembered; /* how many entries before accepted are still there */
	uint32_t sent_psn;   /* response packets before this one are retransmissions */
};

/** The one send slot that is the library's own. See rvt_post_reserved(). */
struct rvt_reserved {
	struct rvt_send_wqe *wqe;
	void (*done)(struct rvt_qp *qp, enum ibv_wc_status status, uint64_t value);
	uint64_t value;
	bool waiting; /* for the requests in flight to complete */
	bool active;  /* it stands in for entry sq.completed, and nothing else is started */
};

/** Requests under construction through ibv_wr_*(). */
struct rvt_wr_builder;

struct rvt_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	struct rvt_object object;
	struct rvt_signal doorbell; /* among cold fields, as poster and engine both write it */
	struct rvt_event_source events;
	struct rvt_wr_builder *builder;

	/* Changed under the token. Some are read without it. */
	struct ibv_qp_attr attr; /* as set, but for the state and the running PSNs */
	RVT_CACHE_ALIGNED struct rvt_device *device;
	struct rvt_engine *engine;
	struct rvt_qp_stats *stats;
	const struct ibv_pd *pd;
	const struct ibv_pd *recv_pd; /* the SRQ's, if it has one */
	void *priv;
	_Atomic(enum ibv_qp_state) state;
	uint32_t qpn;
	uint16_t max_inline;
	uint8_t type;
	uint8_t mtu_shift;
	uint8_t wqe_offset; /* of a send request in its slot */
	uint8_t signal_all; /* IBV_SEND_SIGNALED or 0 */
	_Atomic uint8_t max_rd_atomic;
	atomic_bool draining; /* in SQD, with requests in flight */

	struct rvt_queue sq;
	struct rvt_queue rq; /* with an SRQ, it holds the one receive that is in use */

	/* The engine's. */
	RVT_CACHE_ALIGNED TAILQ_ENTRY(rvt_qp) ready_link;
	bool ready;
	bool overran;  /* a CQ had no room for its completion */
	uint8_t fault; /* the status for the oldest request, once the driver lets go of it */
	uint32_t held; /* packets whose payload the driver still reads */
	uint32_t bth0, bth1, bth2;	 /* what is the same in each BTH */
	bool unusual_path;		 /* loopback, multicast, pacing or injected loss */
	struct rvt_selective *selective; /* NULL under plain go-back-N */
	struct rvt_extension *extension; /* NULL unless the driver has opcodes of its own */
	struct rvt_requester requester;
	struct rvt_responder responder;
	struct rvt_reserved reserved;
	struct rvt_opfn opfn;
	struct rvt_path path;
	struct rvt_selective *selective_offer; /* the same state, from when it was offered */
	struct rvt_rate rate;
	atomic_uint bound_windows;
};

enum rvt_state_flags {
	RVT_POST_SEND_OK = 1 << 0,
	RVT_POST_RECV_OK = 1 << 1,
	RVT_PROCESS_RECV_OK = 1 << 2,
	RVT_PROCESS_SEND_OK = 1 << 3,
	RVT_START_SEND_OK = 1 << 4,
	RVT_FLUSH_SEND = 1 << 5,
};

extern const uint8_t rvt_state_flags[IBV_QPS_UNKNOWN];

static inline struct rvt_qp *rvt_qp_of(const struct ibv_qp *qp)
{
	return (struct rvt_qp *)qp;
}

/** Whether the QP's state has any of @p flags. */
static inline bool rvt_qp_may(const struct rvt_qp *qp, unsigned int flags)
{
	return rvt_state_flags[rvt_load(&qp->state)] & flags;
}

static inline bool rvt_qp_is_datagram(const struct rvt_qp *qp)
{
	return qp->type != IBV_QPT_RC && qp->type != IBV_QPT_UC;
}

static inline struct rvt_send_wqe *rvt_send_slot(const struct rvt_qp *qp, uint32_t index)
{
	return (struct rvt_send_wqe *)((char *)rvt_queue_entry(&qp->sq, index) + qp->wqe_offset);
}

/** Where a request on a datagram QP goes. */
static inline struct rvt_address *rvt_wqe_address(const struct rvt_send_wqe *wqe)
{
	return (struct rvt_address *)wqe - 1;
}

/** For a driver's create_qp(). The QP's engine follows from its number. */
void rvt_qp_set_number(struct rvt_qp *qp, uint32_t qpn);

/* The QP table, under the device's mutex. Withdrawing a QP needs all tokens too. */
uint32_t rvt_fresh_qpn(struct rvt_device *device);
int rvt_publish_qp(struct rvt_qp *qp);
void rvt_withdraw_qp(struct rvt_qp *qp);

void rvt_free_responses(struct rvt_qp *qp);

/** Empties a QP and removes its completions, under the mutex and the token. */
void rvt_reset_qp(struct rvt_qp *qp);

/** Leaving SQE: moves what is left to flush into the CQ. Under the token and both locks. */
int rvt_reclaim_sends(struct rvt_qp *qp);

void rvt_qp_set_state(struct rvt_qp *qp, enum ibv_qp_state state);
void rvt_qp_event(struct rvt_qp *qp, enum ibv_event_type type);

/**
 * Completes the oldest send request, for any driver. Does nothing unless the state processes or
 * flushes sends and the queue is still the caller's. The slot is free before the completion shows.
 */
void rvt_send_complete(struct rvt_qp *qp, enum ibv_wc_status status, uint32_t vendor_err);

/** Completes the oldest receive of qp->rq. Fills in the wr_id and qp_num of @p wc. */
void rvt_recv_complete(struct rvt_qp *qp, struct ibv_wc *wc, bool solicited);

/** Adds a ready-made receive completion: for an offload driver's SRQ. */
void rvt_recv_report(struct rvt_qp *qp, const struct ibv_wc *wc, bool solicited);

/**
 * Moves a QP to the error state and flushes both queues, the send queue once the driver has
 * released its payload. A packet driver holds the token; an offload driver calls it from anywhere.
 */
void rvt_error_qp(struct rvt_qp *qp);

/** As rvt_error_qp(), for a failure that no completion reports: raises @p event, and logs why. */
void rvt_rc_error(struct rvt_qp *qp, enum ibv_event_type event, const char *why);

/** Logs the one line that says why a QP failed. */
__attribute__((cold))
RVT_PRINTF(2) void rvt_log_qp_failure(const struct rvt_qp *qp, const char *format, ...);

/**
 * Posts an atomic of the library's own on an RC QP, under the token. It takes no slot of the
 * user's and yields no completion; @p done gets its result. EBUSY until the last one is done.
 */
int rvt_post_reserved(struct rvt_qp *qp, const struct ibv_send_wr *wr,
		      void (*done)(struct rvt_qp *qp, enum ibv_wc_status status, uint64_t value));

/** Has the engine look for something to send on this QP. Under the token. */
static inline void rvt_qp_schedule(struct rvt_qp *qp)
{
	if (qp->ready)
		return;
	qp->ready = true;
	qp->engine->ready_count++;
	TAILQ_INSERT_TAIL(&qp->engine->ready, qp, ready_link);
}

#endif
