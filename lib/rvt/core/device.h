/* SPDX-License-Identifier: BSD-3-Clause */
/* A device, its contexts, and the small objects. */
#ifndef RVT_CORE_DEVICE_H
#define RVT_CORE_DEVICE_H

#include "core/engine_state.h"
#include "core/events.h"
#include "core/key.h"
#include "spec.h"
#include "telemetry.h"
#include "util/checked_lock.h"
#include "util/memory.h"
#include "wire/gid.h"
#include "wire/packet.h"

#define RVT_PORT 1
#define RVT_MAX_GIDS 32
#define RVT_MAX_PKEYS 16
#define RVT_GROUP_BUCKETS 1024
#define RVT_MAX_QP 262144
#define RVT_MAX_MESSAGE (1u << 31)
#define RVT_QPN_MASK 0xffffffu
#define RVT_QPN_PAGE 4096

/** In the order in which a closing context destroys them. */
enum rvt_object_kind {
	RVT_OBJECT_QP,
	RVT_OBJECT_MW,
	RVT_OBJECT_MR,
	RVT_OBJECT_AH,
	RVT_OBJECT_SRQ,
	RVT_OBJECT_CQ,
	RVT_OBJECT_CHANNEL,
	RVT_OBJECT_PD,
	RVT_OBJECT_KINDS,
};

/** How a context keeps track of an object. Guarded by the device's mutex. */
struct rvt_object {
	LIST_ENTRY(rvt_object) link;
	void *handle;	    /* the verbs structure */
	unsigned int users; /* objects that refer to this one */
};

/** What the driver can do. The library enforces each limit. */
struct rvt_caps {
	struct ibv_device_attr attr;
	uint32_t max_inline_data;
	uint32_t max_fast_reg_pages; /* 0 without fast registration */
	uint32_t qp_types;	     /* bits by enum ibv_qp_type */
	uint32_t window;	     /* PSNs that an RC QP may have unacknowledged */
	uint32_t max_run_length;     /* headers and payload for send_run(); at most 256 */
	uint32_t cm_owner;
	uint8_t psn_bits;	   /* 24 or 31 */
	uint8_t max_span;	   /* the largest path->span that the driver sets */
	uint8_t private_responses; /* that an extension may have beyond max_dest_rd_atomic */
	int numa_node;
};

/** Changed under a token, and read anywhere: hold all tokens to change a table in use. */
struct rvt_port {
	_Atomic(enum ibv_port_state) state; /* set by rvt_port_set_state() */
	_Atomic uint32_t megabits;	    /* a second; set by rvt_port_set_speed() */
	struct ibv_port_attr attr; /* a query fills in its state, counters and any unset speed */
	enum ibv_mtu former_mtu;   /* if active_mtu has fallen: programs may still use this */
	union ibv_gid gid[RVT_MAX_GIDS];
	uint8_t route_prefix[RVT_MAX_GIDS]; /* see rvt_query_route_prefix() */
	uint16_t pkey[RVT_MAX_PKEYS];
};

struct rvt_device {
	struct ibv_device ibv;
	void *provider_ops[8]; /* zeros: libmlx5 and libefa look here to know their own devices */

	const struct rvt_driver *driver;
	void *priv;
	void *open_arg;
	struct rvt_settings settings;
	struct rvt_caps caps;
	struct rvt_port port;
	uint32_t psn_mask;
	atomic_bool fatal;

	unsigned int engine_count;
	struct rvt_engine *engine;
	struct rvt_key_table keys;

	/** If set, takes each packet whose QP or multicast group is not on this device. */
	void (*forward)(struct rvt_engine *engine, const struct rvt_rx_packet *packet);

	_Atomic(_Atomic(struct rvt_qp *) *) qp_page[(RVT_QPN_MASK + 1) / RVT_QPN_PAGE];
	LIST_HEAD(, rvt_mcast_group) groups;			      /* changed under all tokens */
	LIST_HEAD(, rvt_mcast_group) group_bucket[RVT_GROUP_BUCKETS]; /* the same, by hash */

	struct rvt_checked_lock iteration; /* held through rvt_qp_iter() */
	LIST_ENTRY(rvt_device) exit_link;
	pid_t opener; /* the thread */

	/* Guarded by the mutex, which is recursive and is taken before any token. */
	pthread_mutex_t mutex;
	struct rvt_pool pool;
	uint32_t objects[RVT_OBJECT_KINDS];
	uint32_t group_count;
	uint32_t next_qpn;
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

struct rvt_pd {
	struct ibv_pd ibv;
	struct rvt_object object;
	void *priv;
};

/** A copy of this travels with each UD request. */
struct rvt_address {
	struct ibv_ah_attr attr;
	uint32_t id; /* an offload driver's name for it */
};

struct rvt_ah {
	struct ibv_ah ibv;
	struct rvt_object object;
	struct rvt_address address;
	void *priv;
};

static inline struct rvt_context *rvt_context_of(const struct ibv_context *context)
{
	return (struct rvt_context *)((char *)context -
				      offsetof(struct rvt_context, verbs.context));
}

static inline struct rvt_device *rvt_device_of(const struct ibv_context *context)
{
	return rvt_context_of(context)->device;
}

static inline struct rvt_pd *rvt_pd_of(const struct ibv_pd *pd)
{
	return (struct rvt_pd *)pd;
}

/** Under any token or the mutex. */
static inline struct rvt_qp *rvt_find_qp(struct rvt_device *device, uint32_t qpn)
{
	_Atomic(struct rvt_qp *) *page = rvt_acquire(&device->qp_page[qpn / RVT_QPN_PAGE]);

	return likely(page) ? rvt_acquire(&page[qpn % RVT_QPN_PAGE]) : NULL;
}

/** The QP with the lowest number from @p *qpn on, which moves past it; or NULL. */
struct rvt_qp *rvt_next_qp(struct rvt_device *device, uint32_t *qpn);

static inline struct rvt_engine *rvt_engine_of_qpn(struct rvt_device *device, uint32_t qpn)
{
	return device->engine_count == 1 ? device->engine
					 : &device->engine[qpn % device->engine_count];
}

/** The index of one of the port's GIDs, or -1. */
int rvt_find_gid(const struct rvt_device *device, const union ibv_gid *gid);

/** Raises IBV_EVENT_PORT_ACTIVE or IBV_EVENT_PORT_ERR if the port becomes or stops being active. */
void rvt_port_set_state(struct rvt_device *device, enum ibv_port_state state);

/** From any thread. Congestion control starts from this rate. 0, for unknown, changes nothing. */
void rvt_port_set_speed(struct rvt_device *device, uint32_t megabits);

/** Raises an event of the port or the device in every context. */
void rvt_port_event(struct rvt_device *device, enum ibv_event_type type);

/** The card is lost: raises IBV_EVENT_DEVICE_FATAL, and each engine's next poll fails its QPs. */
void rvt_device_fatal(struct rvt_device *device);

/** No packet of the device has more payload. */
static inline uint32_t rvt_largest_payload(const struct rvt_device *device)
{
	return RTE_MAX(rvt_mtu_bytes(RVT_MTU_8192), device->caps.max_span * 4096u);
}

#endif
