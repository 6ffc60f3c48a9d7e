/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Private opcodes. A packet driver may carry some of an RC QP's requests in a protocol of its own,
 * once OPFN has agreed on it. The transport still numbers, orders, retries and completes them: to
 * it, such a request is a fetch whose packets the driver builds, and that ends in rvt_advance().
 */
#ifndef RVT_TRANSPORT_EXTENSION_H
#define RVT_TRANSPORT_EXTENSION_H

#include "transport/requester.h"

/** The driver sets qp->extension from its feature's suits(). All run under the token. */
struct rvt_extension {
	/**
	 * Sees each request that is about to begin, and returns false to hold it back until an
	 * earlier one is acknowledged. To take it, adds RVT_OP_PRIVATE and RVT_OP_FETCHES to
	 * wqe->operation; it may then change how many PSNs it has.
	 */
	bool (*start)(struct rvt_qp *qp, struct rvt_send_wqe *wqe, uint32_t *psns);

	/**
	 * Sends, or sends again, the packet at @p psn of a request that it took. Returns how many
	 * PSNs that stands for, or 0 if the QP must stop until it is scheduled again.
	 */
	uint32_t (*send_request)(struct rvt_qp *qp, const struct rvt_send_wqe *wqe, uint32_t psn);

	/**
	 * A request that the driver gave rvt_receive_request() is in sequence. Sets the source and
	 * end_psn of what becomes entry responder.accepted. RVT_NO_RECEIVE has the peer try again
	 * shortly. With RVT_IS_WRITE, it counts against caps.private_responses and not against
	 * max_dest_rd_atomic, and the driver keeps that count.
	 */
	enum rvt_verdict (*accept)(struct rvt_qp *qp, const struct rvt_header *header,
				   struct rvt_response *response);

	/** Whether a duplicate asks again for entry @p index, from @p psn on. */
	bool (*repeats)(struct rvt_qp *qp, const struct rvt_header *header, uint32_t index,
			uint32_t psn);

	/** Sends a packet of entry @p index and moves its next_psn on. False if it must wait. */
	bool (*respond)(struct rvt_qp *qp, uint32_t index);

	/** Ends the QP's turn, with packets that take no PSN of its own. Returns how many. */
	unsigned int (*send)(struct rvt_qp *qp);
};

/** The checks of state, path and P_Key, for a packet that the driver parsed. Counts it. */
bool rvt_admit_private(struct rvt_qp *qp, const struct rvt_header *header);

/** For a read whose region has gone since it was accepted. False if the driver has no room. */
bool rvt_abandon_read(struct rvt_qp *qp, struct rvt_response *response);

/** Takes back the requests from @p psn on, and fails the QP with a NAK for the first. */
void rvt_reject_from(struct rvt_qp *qp, uint32_t psn, enum rvt_verdict verdict);

#endif
