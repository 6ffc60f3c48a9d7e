/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */
#ifndef RVT_CORE_SRQ_H
#define RVT_CORE_SRQ_H

#include "core/queue.h"
#include "rvt_offload.h"

struct rvt_srq {
	struct ibv_srq ibv;
	struct rvt_object object;
	struct rvt_event_source events;
	const struct rvt_data_path *ops;
	void *priv;

	/* Of an XRC SRQ. Others have NULL. */
	struct rvt_xrcd *xrcd;
	struct rvt_cq *cq;
	uint32_t number;

	/* Several engines take turns as the queue's one consumer. A resize holds their tokens. */
	struct rvt_biased_lock consumer_lock;
	_Atomic uint32_t limit; /* 0 when disarmed */
	struct rvt_queue queue;
};

/** For the consumer, after it has taken receives: raises the event if too few are left. */
void rvt_srq_check_limit(struct rvt_srq *srq);

/** Moves the oldest receive into the one-entry queue of a QP. Returns false if there is none. */
bool rvt_srq_take(struct rvt_srq *srq, struct rvt_queue *into);

#endif
