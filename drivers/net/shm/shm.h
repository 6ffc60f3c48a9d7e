/* SPDX-License-Identifier: BSD-3-Clause */
/* The shm device, as its own files see it. Unless marked, everything needs the engine's token. */
#ifndef RVT_SHM_SHM_H
#define RVT_SHM_SHM_H

#include "drivers/common/roce/capture.h"
#include "drivers/net/shm/claims.h"
#include "drivers/net/shm/put.h"
#include "drivers/net/shm/responders.h"
#include "drivers/net/shm/steer.h"
#include "rvt_driver.h"

/** Enough for RVT_MAX_QP, with a quarter of the numbers resting. */
#define SHM_MAX_LEASES (RVT_MAX_QP / SHM_BLOCK_SIZE * 4 / 3 + 1)

/** Nothing is lost between processes, so the window only has to keep a ring full. */
#define SHM_WINDOW 1024u

struct shm_options {
	char uplink[RVT_OPTION_TEXT_MAX];
	uint64_t patience; /* milliseconds */
};

/** What the driver keeps in path->link. */
struct shm_link {
	struct shm_address address;
	struct shm_channel *channel; /* or NULL; of use only while its generation is this one */
	uint32_t generation;
	uint32_t epoch;	   /* while the channel's is this, it is open and has this address */
	uint32_t position; /* of the slot after the newest packet */
	bool remote;	   /* the address is not this host's */
	struct shm_responder *responder; /* if an RC QP's packets go through rvtd */
};

struct shm_uplink {
	bool allowed;	/* by uplink= */
	bool wanted;	/* it has been ready, so the port is down without it */
	bool suspected; /* an rvtd may have started */
	struct shm_name name;
	struct shm_port port; /* as it was when it was last ready */
	uint64_t retry_at;
	bool complained; /* the log says why rvtd will not have the device */

	struct shm_channel *channel; /* NULL while rvtd is away */
	bool greeted, ready;
	bool silent;  /* it has let a wait time out, and said nothing since */
	bool awaited; /* a control call waits for the only answer that is due */
	unsigned int unanswered;
	struct shm_port offered;
	struct shm_refusal refusal; /* the latest */
};

struct shm_device {
	struct shm_options options;
	struct shm_hub hub;
	struct rvt_device *device;
	struct rvt_capture *capture; /* or NULL */
	uid_t user;
	bool warned_unreachable;

	/* QP numbers. They need the device's mutex, and lease[] the token too. */
	uint16_t lease[SHM_MAX_LEASES];
	unsigned int lease_count;
	uint32_t next_number; /* counts through the leased blocks */
	atomic_bool has_had_qps;

	struct shm_claims claims;
	struct shm_uplink uplink;
	struct shm_steering steering;

	/* The devices that take part in multicast, by first block. */
	uint16_t audience[SHM_BLOCKS];
	unsigned int audience_count;
	bool is_findable, takes_part;

	struct shm_channel *route[SHM_BLOCKS];	      /* the open channel to each block's holder */
	struct shm_responder *responders[SHM_BLOCKS]; /* of its own blocks, unless uplink=none */
};

static inline struct shm_device *shm_of_hub(struct shm_hub *hub)
{
	return container_of(hub, struct shm_device, hub);
}

static inline struct shm_link *shm_link_of(const struct rvt_path *path)
{
	return (struct shm_link *)path->link;
}

/** Counts through the numbers of the leased blocks. */
static inline uint32_t shm_qpn(const struct shm_device *shm, uint32_t index)
{
	return shm->lease[index / SHM_BLOCK_SIZE] * SHM_BLOCK_SIZE + index % SHM_BLOCK_SIZE;
}

/** NULL if rvtd will never need to know of this QP. */
static inline struct shm_responder *shm_responder_of(const struct rvt_qp *qp)
{
	const struct shm_device *shm = qp->device->priv;
	struct shm_responder *table = shm->responders[qp->qpn / SHM_BLOCK_SIZE];

	return table && qp->type == IBV_QPT_RC ? &table[qp->qpn % SHM_BLOCK_SIZE] : NULL;
}

static inline bool shm_uplink_is_sought(const struct shm_uplink *uplink)
{
	return !uplink->channel && (uplink->wanted || uplink->suspected);
}

/* addresses.c */

/**
 * Fills the GID table: rvtd's addresses, then 127.0.0.1, then the host's. Once the device has had
 * a QP, an address keeps its index and new ones take the free places.
 */
void rvt_shm_list_gids(struct shm_device *shm);
int rvt_shm_check_address(struct rvt_device *device, const struct ibv_ah_attr *attr);

/** The largest that both mtu= and rvtd allow. */
void rvt_shm_set_mtu(struct shm_device *shm);

/* lease.c. The driver's operations among these take the token themselves. */

int rvt_shm_lease_block(struct shm_device *shm);
void rvt_shm_free_leases(struct shm_device *shm);
int rvt_shm_create_qp(struct rvt_qp *qp);
int rvt_shm_modify_qp(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask);
void rvt_shm_destroy_qp(struct rvt_qp *qp);
int rvt_shm_claim_service(struct rvt_device *device, uint64_t service_id);
void rvt_shm_release_service(struct rvt_device *device, uint64_t service_id);

/* send.c */

/** The channel to a block's holder. EACCES if that is another user; EAGAIN to try again. */
int rvt_shm_route(struct shm_device *shm, uint32_t block, struct shm_channel **channel);

void rvt_shm_init_path(struct rvt_engine *engine, struct rvt_path *path);
unsigned int rvt_shm_send_run(struct rvt_engine *engine, const struct rvt_tx_run *run);
enum rvt_send_result rvt_shm_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet);
bool rvt_shm_in_transit(struct rvt_engine *engine, const struct rvt_path *path);

/** Whether a packet that found no room should be dropped rather than wait any longer. */
bool rvt_shm_out_of_patience(struct shm_channel *channel, bool datagram);

/** Hands a MAD to this device's own QP1. */
void rvt_shm_loop_mad(struct shm_device *shm, const struct shm_mad_packet *mad);

/* multicast.c */

int rvt_shm_join(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid);
void rvt_shm_leave(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid);
void rvt_shm_add_to_audience(struct shm_device *shm, uint16_t block);
enum rvt_send_result rvt_shm_send_multicast(struct shm_device *shm,
					    const struct rvt_tx_packet *packet);

/* uplink.c */

int rvt_shm_uplink_open(struct shm_device *shm);
bool rvt_shm_uplink_message(struct shm_device *shm, const struct shm_message *message);
void rvt_shm_uplink_lost(struct shm_device *shm);

/** Calls rvtd again if it is away and the time has come. */
void rvt_shm_uplink_retry(struct shm_device *shm);

/** Asks rvtd, if it is there, for the newest claim. An error is explained in uplink.refusal. */
int rvt_shm_uplink_claim(struct shm_device *shm, const struct shm_held *held);
void rvt_shm_uplink_release(struct shm_device *shm, const struct shm_held *held);

#define SHM_UPLINK_RETRY (100 * SHM_MILLISECOND)

#endif
