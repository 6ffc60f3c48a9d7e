/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's state for each verbs object. */
#ifndef RVT_BNXT_OBJECTS_H
#define RVT_BNXT_OBJECTS_H

#include "drivers/net/bnxt/bnxt.h"

/** Room in a CQ for terminal entries, and for one that always stays empty. */
#define CQ_SPARE_ENTRIES 64

struct bnxt_pd {
	uint32_t id;

	/* Under the device's mutex. A retired AH is one that only the card still has. */
	LIST_HEAD(, bnxt_qp) datagram_qps;
	LIST_HEAD(, bnxt_ah) retired_ahs;
	uint32_t datagram_count, retired_count;
	uint32_t newly_retired; /* since the queues were last searched */
};

struct bnxt_cq {
	struct bnxt *bnxt;
	struct ring ring; /* its cursor is the consumer's, under the CQ's lock */
	uint32_t handle;
	_Atomic uint32_t id; /* as in the ring, for events, which do not take the lock */
	atomic_bool was_full;

	/* Entries that a resize took out of the old ring. They come first. Under the CQ's lock. */
	struct cqe *backlog;
	uint32_t backlog_first, backlog_end;
};

struct srq_tag {
	uint64_t wr_id;
	uint32_t next_free;
	bool posted;
};

struct bnxt_srq {
	struct bnxt *bnxt;
	struct rvt_lock lock; /* for the tags: a post takes them, and any CQ's poll frees them */
	struct ring ring;     /* its cursor is the producer's, under the queue's lock */
	uint32_t handle;

	/* Receives complete in any order. Under the lock above. */
	struct srq_tag *tag;
	uint32_t tags, first_free, posted;
	uint32_t deferred_limit; /* the card is armed only while it has more receives than this */
};

/** How far the card's completions have got in a queue. Its CQ's consumer owns this. */
struct queue_progress {
	uint32_t retired;   /* in the card's ring */
	uint32_t completed; /* where that left the library's queue, unless a flush has moved it */
	bool failed;	    /* the card has failed the queue, so the flush list does the rest */
};

struct bnxt_qp {
	/* Fixed when the QP is created. */
	struct rvt_qp *qp;
	struct bnxt *bnxt;
	struct bnxt_pd *pd;
	struct rvt_cq *send_cq, *recv_cq;
	struct rvt_srq *srq; /* or NULL */
	enum ibv_qp_type type;
	uint32_t qpn;
	uint32_t handle;
	struct rvt_dma rd_atomic_queues; /* the IRRQ and the ORRQ, for reads and atomics */

	/* Changed under the device's mutex. */
	uint8_t network, mtu_shift;
	LIST_ENTRY(bnxt_qp) datagram_link;

	/**
	 * The state that a control call last asked the firmware for. The library's state follows
	 * later, and the data path must not undo the change meanwhile. Under rcfw.lock.
	 */
	enum ibv_qp_state requested_state;

	/* Under rcfw.lock: rvt_bnxt_stop_qp() has sent its command, at this rcfw.times_idle. */
	bool stopping;
	uint32_t stopping_since;

	/* Written by posts, under each queue's lock. */
	RVT_CACHE_ALIGNED struct ring sq;
	void *psn_table; /* PSN entries or MSN entries; NULL but for RC */
	uint32_t psn, msn;
	_Atomic uint32_t sends_posted;
	RVT_CACHE_ALIGNED struct ring rq;
	_Atomic uint32_t receives_posted;

	/* Written by polls, under each CQ's lock. */
	RVT_CACHE_ALIGNED struct queue_progress sends;
	RVT_CACHE_ALIGNED struct queue_progress receives;
};

static inline struct bnxt_pd *bnxt_pd_of(const struct ibv_pd *pd)
{
	return ((const struct rvt_pd *)pd)->priv;
}

static inline struct bnxt_cq *bnxt_cq_of(struct rvt_cq *cq)
{
	return *rvt_cq_priv(cq);
}

static inline struct bnxt_srq *bnxt_srq_of(struct rvt_srq *srq)
{
	return *rvt_srq_priv(srq);
}

static inline struct bnxt_qp *bnxt_qp_of(struct rvt_qp *qp)
{
	return *rvt_qp_priv(qp);
}

#endif
