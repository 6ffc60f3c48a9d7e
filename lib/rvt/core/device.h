/* SPDX-License-Identifier: BSD-3-Clause */
/* A device, its contexts, and its table of QPs. */
#ifndef RVT_CORE_DEVICE_H
#define RVT_CORE_DEVICE_H

#include "core/engine_state.h"
#include "core/events.h"
#include "core/key.h"
#include "core/telemetry.h"
#include "util/checked_lock.h"
#include "util/memory.h"

#define RVT_GROUP_BUCKETS 1024
#define RVT_QPN_PAGE 4096

/** What gid_table.c keeps beside the port's table. It changes under all tokens. */
struct rvt_gid_table {
	struct rvt_lock lock; /* also held to change the port's table, for readers with no token */
	atomic_bool in_use;   /* the device has had a QP or an address handle */
	union ibv_gid
		owner[RVT_MAX_GIDS]; /* the address that an index is for, even while it is gone */
};

/** What only the library sees of a device. */
struct rvt_device_state {
	const struct rvt_data_path *ops; /* for its objects */
	enum rvt_lock_mode lock_mode;	 /* for its queues and CQs */
	struct rvt_key_table keys;
	struct rvt_engine_state engine[RVT_MAX_ENGINES];

	_Atomic(_Atomic(struct rvt_qp *) *) qp_page[(RVT_QPN_MASK + 1) / RVT_QPN_PAGE];
	LIST_HEAD(, rvt_mcast_group) groups;			      /* changed under all tokens */
	LIST_HEAD(, rvt_mcast_group) group_bucket[RVT_GROUP_BUCKETS]; /* the same, by hash */

	/* Changed under all tokens. The table is by index, and exists while any domain does. */
	LIST_HEAD(, rvt_xrc_domain) xrc_domains;
	struct rvt_srq **xrc_srqs;

	struct rvt_gid_table gids;

	struct rvt_checked_lock iteration; /* held through rvt_qp_iter() */
	LIST_ENTRY(rvt_device) exit_link;
	pid_t opener; /* the thread */

	/* Guarded by the mutex, which is recursive and is taken before any token. */
	pthread_mutex_t mutex;
	struct rvt_pool pool;
	uint32_t group_count;
	uint32_t next_qpn, next_srq_index;
	uint16_t qps_in_page[(RVT_QPN_MASK + 1) / RVT_QPN_PAGE];
	struct rvt_stats *stats;
	int stats_fd;
	uint32_t *spare_records, spare_record_count;
	struct rvt_telemetry_entry telemetry;

	/* Engines raise port events, and cannot take the mutex. */
	struct rvt_lock contexts_lock;
	LIST_HEAD(, rvt_context) contexts;
};

struct rvt_context {
	struct verbs_context verbs;
	struct rvt_device *device;
	LIST_ENTRY(rvt_context) link;
	LIST_HEAD(, rvt_object) objects[RVT_OBJECT_KINDS];
	struct rvt_event_queue events;
	struct rvt_event_source port_events;
	bool closing;	    /* nobody is left to acknowledge events */
	bool keeps_handles; /* see rvt_context_keep_handles() */
};

static inline struct rvt_context *rvt_context_of(const struct ibv_context *context)
{
	return (struct rvt_context *)((char *)context -
				      offsetof(struct rvt_context, verbs.context));
}

static inline struct rvt_pd *rvt_pd_of(const struct ibv_pd *pd)
{
	return (struct rvt_pd *)pd;
}

/** rvt_find_qp(), inline. */
static inline struct rvt_qp *rvt_lookup_qp(struct rvt_device *device, uint32_t qpn)
{
	_Atomic(struct rvt_qp *) *page = rvt_acquire(&device->state->qp_page[qpn / RVT_QPN_PAGE]);

	return likely(page) ? rvt_acquire(&page[qpn % RVT_QPN_PAGE]) : NULL;
}

/** The QP with the lowest number from @p *qpn on, which moves past it; or NULL. */
struct rvt_qp *rvt_next_qp(struct rvt_device *device, uint32_t *qpn);

static inline struct rvt_engine *rvt_engine_of_qpn(struct rvt_device *device, uint32_t qpn)
{
	return device->engine[device->engine_count == 1 ? 0 : qpn % device->engine_count];
}

/** No packet of the device has more payload. */
static inline uint32_t rvt_largest_payload(const struct rvt_device *device)
{
	return RTE_MAX(rvt_mtu_bytes(RVT_MTU_8192), device->caps.max_packet_psns * 4096u);
}

#endif
