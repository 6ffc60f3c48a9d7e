/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * For an offload driver, whose card runs the transport.
 *
 * No token is involved. The library records each request in its queue before the card sees it.
 * The thread that polls a CQ turns the card's entries into completions, under that CQ's lock.
 * A queue's indices run free and wrap.
 */
#ifndef RVT_OFFLOAD_H
#define RVT_OFFLOAD_H

#include "rvt_driver.h"
#include "util/biased_lock.h"
#include "wire/wqe.h"

/** The memory of a fast region. */
struct rvt_page_list {
	void *const *pages; /**< each of RVT_FAST_REG_PAGE bytes */
	uint32_t count;	    /**< how many there are */
	bool writable;	    /**< all of them */
	uint64_t iova;	    /**< the address by which requests name the first byte */
	uint64_t length;    /**< in bytes */
};

/** The data path of an offload driver, and its keys. */
struct rvt_offload_ops {
	/** Hands the card send requests @p first to @p end - 1, under rvt_send_lock(). */
	void (*post_send)(struct rvt_qp *qp, uint32_t first, uint32_t end);

	/** The same for receives, under their queue's lock. */
	void (*post_recv)(struct rvt_qp *qp, uint32_t first, uint32_t end);

	/** Takes a checked list, under the SRQ's lock. The driver keeps the record of these. */
	int (*post_srq_recv)(struct rvt_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr);

	/**
	 * Turns the card's entries into rvt_send_complete() and rvt_recv_complete() calls while
	 * rvt_cq_has_room() allows, under rvt_cq_lock(). Returns true if it left none behind.
	 */
	bool (*poll_cq)(struct rvt_cq *cq);

	/** Arms the CQ, under its lock. When the card has news, call rvt_cq_notify(). */
	void (*arm_cq)(struct rvt_cq *cq, bool solicited_only);

	/**
	 * A fast region is being made, and this puts the card's keys in mr->ibv. It and the next
	 * two are called under the device's mutex, and needed only if max_fast_reg_pages is not 0.
	 */
	int (*alloc_mr)(struct rvt_mr *mr, uint32_t max_pages);

	/** Takes the checked arguments of rvt_map_mr(). EBUSY while the card may use the old pages.
	 */
	int (*map_mr)(struct rvt_mr *mr, const struct rvt_page_list *list);
	void (*free_mr)(struct rvt_mr *mr); /**< The fast region is going. */

	/**
	 * Takes a plain region's key from the card, before dereg_mr(). If windows are bound to it,
	 * this changes nothing and gives EBUSY. It and the next two are called under the device's
	 * mutex, and needed only if max_mw is not 0.
	 */
	int (*revoke_mr)(struct rvt_mr *mr);

	/** A window is being made, and this puts the card's key in mw->rkey. */
	int (*alloc_mw)(struct ibv_mw *mw);

	/** The window is going. @p key is the one that it was made with. */
	void (*dealloc_mw)(const struct ibv_mw *mw, uint32_t key);
};

/**
 * @name Work queues
 * @{
 */

/** The send request at @p index, which is posted and not yet completed. */
const struct rvt_send_wqe *rvt_send_request(const struct rvt_qp *qp, uint32_t index);

/** The same for a receive. */
const struct rvt_recv_wqe *rvt_recv_request(const struct rvt_qp *qp, uint32_t index);

/** The index that the next send request will get. */
uint32_t rvt_sends_posted(const struct rvt_qp *qp);

/** The index of the oldest send request that has not completed. */
uint32_t rvt_sends_completed(const struct rvt_qp *qp);

/** The same for receives. */
uint32_t rvt_recvs_completed(const struct rvt_qp *qp);

/** The lock that a thread holds while it posts to the QP's send queue. */
struct rvt_biased_lock *rvt_send_lock(struct rvt_qp *qp);

/**
 * Completes the oldest send request. Does nothing unless there is one, and the QP's state processes
 * or flushes sends. The slot is free before the completion shows.
 */
void rvt_send_complete(struct rvt_qp *qp, enum ibv_wc_status status, uint32_t vendor_err);

/** Completes the oldest receive of the QP's own queue. Fills in the wr_id and qp_num of @p wc. */
void rvt_recv_complete(struct rvt_qp *qp, struct ibv_wc *wc, bool solicited);

/** Adds a receive completion that is filled in already, for a receive from an SRQ. */
void rvt_recv_report(struct rvt_qp *qp, const struct ibv_wc *wc, bool solicited);

/** A message has reached a QP in RTR: raises IBV_EVENT_COMM_EST, once. Under its receive CQ's lock.
 */
void rvt_recv_established(struct rvt_qp *qp);

/** @} */

/**
 * @name CQs and SRQs
 * @{
 */

/** The CQ behind a verbs one. */
static inline struct rvt_cq *rvt_cq_of(const struct ibv_cq *cq)
{
	return (struct rvt_cq *)cq;
}

/** What the program sees of a CQ. */
static inline struct ibv_cq *rvt_cq_verbs(const struct rvt_cq *cq)
{
	return (struct ibv_cq *)cq;
}

/** A pointer in the CQ that is the driver's own. It starts as NULL. */
void **rvt_cq_priv(struct rvt_cq *cq);

/** The lock that a thread holds while it polls the CQ. */
struct rvt_biased_lock *rvt_cq_lock(struct rvt_cq *cq);

/** Whether the CQ can take one more completion of @p qp. */
bool rvt_cq_has_room(struct rvt_cq *cq, const struct rvt_qp *qp);

/** Wakes the CQ's channel, if the CQ is armed for a completion like this one. */
void rvt_cq_notify(struct rvt_cq *cq, bool solicited);

/** Raises IBV_EVENT_CQ_ERR, once. */
void rvt_cq_overrun(struct rvt_cq *cq);

/** The SRQ behind a verbs one. */
static inline struct rvt_srq *rvt_srq_of(const struct ibv_srq *srq)
{
	return (struct rvt_srq *)srq;
}

/** What the program sees of an SRQ. */
static inline struct ibv_srq *rvt_srq_verbs(const struct rvt_srq *srq)
{
	return (struct ibv_srq *)srq;
}

/** A pointer in the SRQ that is the driver's own. It starts as NULL. */
void **rvt_srq_priv(struct rvt_srq *srq);

/** Raises an event of the SRQ. IBV_EVENT_SRQ_LIMIT_REACHED disarms the limit. */
void rvt_srq_event(struct rvt_srq *srq, enum ibv_event_type type);

/** @} */

#endif
