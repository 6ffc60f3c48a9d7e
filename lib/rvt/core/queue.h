/* SPDX-License-Identifier: BSD-3-Clause */
/* Work queues: single-producer rings of requests, in the library's own format. */
#ifndef RVT_CORE_QUEUE_H
#define RVT_CORE_QUEUE_H

#include "core/device.h"
#include "util/signal_list.h"

#define RVT_OPERATION_COUNT 16

enum rvt_operation_flags {
	RVT_OP_INLINE = 1 << 0,	    /* its payload may be inline */
	RVT_OP_TAKES_RECV = 1 << 1, /* it uses up a receive of the peer's */
	RVT_OP_FETCHES = 1 << 2,    /* a read or an atomic: the response carries data */
	RVT_OP_EIGHT_BYTES = 1 << 3,
	RVT_OP_LOCAL = 1 << 4,	 /* nothing is sent */
	RVT_OP_PRIVATE = 1 << 5, /* of one request: qp->extension has taken it */
};

/** A driver's row for one request opcode. */
struct rvt_operation {
	uint16_t qp_types; /* bits by enum ibv_qp_type; none if the driver does not offer it */
	uint8_t wc_opcode;
	uint8_t flags;
};

/** Beside enum ibv_send_flags: the library's own request, which never yields a completion. */
#define RVT_SEND_RESERVED 0x80

/** Beside enum ibv_send_flags: the driver could not send a packet of this UC or UD request. */
#define RVT_SEND_LOST 0x40

/** A send request. Its SGEs or inline bytes follow; on a UD QP a struct rvt_address precedes it. */
struct rvt_send_wqe {
	uint64_t wr_id;
	uint32_t length;
	uint8_t opcode;	   /* enum ibv_wr_opcode */
	uint8_t flags;	   /* enum ibv_send_flags; IBV_SEND_SIGNALED includes sq_sig_all */
	uint8_t operation; /* enum rvt_operation_flags */
	uint8_t num_sge;
	union {
		struct {
			uint64_t addr;
			uint64_t compare_add, swap;
		} remote;
		struct {
			uint32_t qpn, qkey;
		} ud;
		struct {
			uint64_t addr, length;
			uint32_t region_key;
			uint16_t access;
			bool type_1;
		} bind; /* also a fast registration */
	};
	uint32_t rkey; /* the remote key, or the one to bind or register */
	union {
		__be32 imm_data;
		uint32_t invalidate_rkey;
	};

	/* The engine's, from when it starts the request. */
	uint32_t psn, end_psn; /* the first PSN, and the one after the last */
	uint32_t ssn;
	uint32_t held; /* packets whose payload the driver still reads */

	struct ibv_sge sge[];
};

struct rvt_recv_wqe {
	uint64_t wr_id;
	uint32_t length;
	uint32_t num_sge;
	struct ibv_sge sge[];
};

struct rvt_queue {
	/* Fixed. */
	char *ring;
	uint32_t mask, stride;
	uint32_t capacity, max_sge;
	struct rvt_qp *qp;
	struct rvt_cq *cq;

	/* Set once the CQ's consumer owns completed, and flushes whatever is posted. */
	atomic_bool flushing;
	bool on_flush_list; /* this and the link are the consumer's */
	struct rvt_signal flush_signal;

	/* Written by the application, under the lock. */
	RVT_CACHE_ALIGNED _Atomic uint32_t posted;
	uint32_t completed_seen;
	struct rvt_lock lock;

	/* Written by the engine, until it hands the queue to a flush list. */
	RVT_CACHE_ALIGNED _Atomic uint32_t completed;
	uint32_t posted_seen;
	TAILQ_ENTRY(rvt_queue) flush_link;
};

/** Under the device's mutex. Entries are @p entry_size bytes or more. */
int rvt_queue_init(struct rvt_queue *queue, struct rvt_device *device, uint32_t capacity,
		   size_t entry_size);
int rvt_recv_queue_init(struct rvt_queue *queue, struct rvt_device *device, uint32_t capacity,
			uint32_t max_sge);
void rvt_queue_destroy(struct rvt_queue *queue, struct rvt_device *device);

/** Copies a list of receives in from @p *end on, and moves that on. The producer publishes it. */
int rvt_queue_add_recvs(struct rvt_queue *queue, uint32_t *end, struct ibv_recv_wr *wr,
			struct ibv_recv_wr **bad_wr);
int rvt_check_recv(const struct rvt_queue *queue, const struct ibv_recv_wr *wr);

/** Returns their total length. */
static inline uint64_t rvt_copy_sges(struct ibv_sge *to, const struct ibv_sge *from, uint32_t count)
{
	uint64_t length = 0;

	for (uint32_t i = 0; i < count; i++) {
		to[i] = from[i];
		length += from[i].length;
	}
	return length;
}

static inline void *rvt_queue_entry(const struct rvt_queue *queue, uint32_t index)
{
	return queue->ring + (size_t)(index & queue->mask) * queue->stride;
}

/** For the producer: whether entry @p index is free. It rarely looks at the engine's line. */
static inline bool rvt_queue_has_room(struct rvt_queue *queue, uint32_t index)
{
	if (likely(index - queue->completed_seen < queue->capacity))
		return true;
	queue->completed_seen = rvt_acquire(&queue->completed);
	return index - queue->completed_seen < queue->capacity;
}

/** For the engine: whether entry @p index is posted. It rarely looks at the producer's line. */
static inline bool rvt_queue_has_entry(struct rvt_queue *queue, uint32_t index)
{
	if (likely(rvt_before(index, queue->posted_seen)))
		return true;
	queue->posted_seen = rvt_acquire(&queue->posted);
	return rvt_before(index, queue->posted_seen);
}

/** For the engine: how many of the @p count entries from @p index on are posted. */
static inline uint32_t rvt_queue_entries(struct rvt_queue *queue, uint32_t index, uint32_t count)
{
	return rvt_queue_has_entry(queue, index + count - 1) ? count : queue->posted_seen - index;
}

#endif
