/* SPDX-License-Identifier: BSD-3-Clause */
/* The card's side of each verbs object. */
#ifndef RVT_BNXT_OBJECTS_H
#define RVT_BNXT_OBJECTS_H

#include "drivers/net/bnxt/bnxt.h"

/** Room in a CQ for terminal and phantom entries, beside the one that tells full from empty. */
#define CQ_SPARE_ENTRIES 64

struct bnxt_pd {
	uint32_t id;

	/* What phantom requests bind. They are made with the first RC QP. */
	bool has_fence;
	uint32_t fence_region, fence_window;
	atomic_uint binds;

	/* Under the device's mutex. A retired handle is destroyed, but the card still has it. */
	LIST_HEAD(, bnxt_qp) datagram_qps;
	LIST_HEAD(, bnxt_ah) retired_ahs;
	uint32_t datagram_count, retired_count;
	uint32_t newly_retired; /* since the queues were last searched */
};

struct bnxt_cq {
	struct ring ring; /* its cursor is the consumer's, under the CQ's lock */
	uint32_t handle;
	atomic_bool was_full;
};

struct srq_tag {
	uint64_t wr_id;
	uint32_t next_free;
	bool posted;
};

struct bnxt_srq {
	struct ring ring; /* its cursor is the producer's, under the queue's lock */
	uint32_t handle;

	/* Receives come back in any order. Under the SRQ's consumer_lock. */
	struct srq_tag *tag;
	uint32_t tags, first_free, posted;
	uint32_t deferred_limit; /* the card is armed only while it has more receives than this */
};

/** How far the card's completions have got in a queue. Its CQ's consumer owns this. */
struct progress {
	uint32_t retired;   /* in the card's ring */
	uint32_t completed; /* where that left the library's queue, unless a flush has moved it */
	bool over;	    /* the card has failed the queue, so the flush list does the rest */
};

enum phantom_state {
	PHANTOM_NONE,
	PHANTOM_AWAITED,
	PHANTOM_SEEN, /* its completion is in the CQ */
};

struct bnxt_qp {
	struct rvt_qp *qp;
	struct bnxt *bnxt;
	uint32_t handle;
	uint8_t network, mtu_shift;
	struct rvt_dma fetch_queues;
	LIST_ENTRY(bnxt_qp) datagram_link;

	/**
	 * What a control call last asked of the firmware, which the library learns only later. The
	 * data path must not undo it. Written under both the send queue's lock and rcfw.lock.
	 */
	enum ibv_qp_state asked;

	/* Under rcfw.lock: rvt_bnxt_stop_qp() has sent its command, at this rcfw.times_idle. */
	bool stopping;
	uint32_t stopping_since;

	/* The producers', under each queue's lock. */
	RVT_CACHE_ALIGNED struct ring sq;
	struct psn_entry *psn_entry; /* NULL but for RC */
	uint32_t psn;
	uint32_t datagrams; /* since the firmware last looked at the QP */
	_Atomic uint32_t sends_posted;
	RVT_CACHE_ALIGNED struct ring rq;
	_Atomic uint32_t receives_posted;

	/* The consumers'. */
	RVT_CACHE_ALIGNED struct progress sends;
	enum phantom_state phantom_state;
	uint32_t phantom; /* its index in the card's ring */
	RVT_CACHE_ALIGNED struct progress receives;
};

/** A destination, as the firmware takes it. */
struct route {
	struct rte_ether_addr mac;
	uint16_t sgid;
	uint8_t network, hop_limit;
};

static inline struct bnxt_pd *bnxt_pd_of(const struct ibv_pd *pd)
{
	return rvt_pd_of(pd)->priv;
}

static inline struct bnxt_cq *bnxt_cq_of(const struct ibv_cq *cq)
{
	return rvt_cq_of(cq)->priv;
}

static inline struct bnxt_srq *bnxt_srq_of(const struct ibv_srq *srq)
{
	return rvt_srq_of(srq)->priv;
}

static inline enum cqe_type cqe_type(const struct cqe *cqe)
{
	return cqe->type_phase >> 1 & 0xf;
}

static inline bool cqe_is_receive(const struct cqe *cqe)
{
	return cqe_type(cqe) == CQE_RECEIVE_RC || cqe_type(cqe) == CQE_RECEIVE_UD;
}

/** Under the CQ's lock. As far as the card has been told, it has no room for another entry. */
static inline void cq_note_if_full(struct bnxt_cq *card, uint32_t reported)
{
	if (unlikely(ring_cqe(&card->ring, reported + card->ring.mask - 1)))
		card->was_full = true;
}

/** Where an entry names its QP; NULL in a kind that does not. */
static inline uint64_t *cqe_handle(struct cqe *cqe)
{
	if (cqe_type(cqe) == CQE_SEND || cqe_type(cqe) == CQE_TERMINAL)
		return &cqe->send.handle;
	return cqe_is_receive(cqe) ? &cqe->receive.handle : NULL;
}

/* memory.c */
int rvt_bnxt_alloc_pd(struct rvt_pd *pd);
void rvt_bnxt_dealloc_pd(struct rvt_pd *pd);
int rvt_bnxt_make_fence(struct bnxt *bnxt, struct bnxt_pd *pd);
int rvt_bnxt_reg_mr(struct rvt_mr *mr);
void rvt_bnxt_dereg_mr(struct rvt_mr *mr);

/* address.c */

/** May wait seconds for a neighbour to answer. */
int rvt_bnxt_find_route(struct bnxt *bnxt, const struct ibv_ah_attr *attr, struct route *route);
int rvt_bnxt_create_ah(struct rvt_ah *ah);
void rvt_bnxt_destroy_ah(struct rvt_ah *ah);

/** Destroys the handles that outlived their verbs objects, in a domain with no QPs left. */
void rvt_bnxt_reap_ahs(struct bnxt *bnxt, struct bnxt_pd *pd);

/* cq.c */
int rvt_bnxt_create_cq(struct rvt_cq *cq);
int rvt_bnxt_resize_cq(struct rvt_cq *cq, uint32_t entries);
void rvt_bnxt_destroy_cq(struct rvt_cq *cq);
void rvt_bnxt_arm_cq(struct rvt_cq *cq);

/** Blanks a QP's unread entries, under the CQ's lock. */
void rvt_bnxt_scrub_cq(struct rvt_cq *cq, const struct bnxt_qp *card);

/** Under rcfw.lock: the card has said that some CQ has failed. */
void rvt_bnxt_find_overruns(struct bnxt *bnxt);

/* srq.c */
int rvt_bnxt_create_srq(struct rvt_srq *srq);
int rvt_bnxt_modify_srq(struct rvt_srq *srq, const struct ibv_srq_attr *attr, int mask);
void rvt_bnxt_destroy_srq(struct rvt_srq *srq);
int rvt_bnxt_post_srq_recv(struct rvt_srq *srq, struct ibv_recv_wr *wr,
			   struct ibv_recv_wr **bad_wr);

/** Frees a tag and gives its request's wr_id. False if no receive has that tag. */
bool rvt_bnxt_srq_release(struct rvt_srq *srq, uint32_t tag, uint64_t *wr_id);

/* qp.c */
int rvt_bnxt_create_qp(struct rvt_qp *qp);
int rvt_bnxt_modify_qp(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask);
void rvt_bnxt_destroy_qp(struct rvt_qp *qp);

/** From the data path: asks the firmware for RTS again. False if it did not. */
bool rvt_bnxt_refresh_qp(struct bnxt_qp *card);

/** From the data path: asks the firmware for ERR. Call it again until it says that this is done. */
bool rvt_bnxt_stop_qp(struct bnxt_qp *card);

/* post.c and poll.c */
extern const struct rvt_operation rvt_bnxt_operations[RVT_OPERATION_COUNT];
void rvt_bnxt_post_send(struct rvt_qp *qp, uint32_t first, uint32_t end);
void rvt_bnxt_post_recv(struct rvt_qp *qp, uint32_t first, uint32_t end);
void rvt_bnxt_fill_receive(struct ring *ring, uint32_t tag, const struct ibv_sge *sge,
			   unsigned int count);

/** Under the send queue's lock. Returns the phantom's index. */
uint32_t rvt_bnxt_post_phantom(struct bnxt_qp *card);
bool rvt_bnxt_poll_cq(struct rvt_cq *cq);

#endif
