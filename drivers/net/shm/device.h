/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state of a shm device. Unless marked otherwise, all of it needs the engine's token.
 *
 * To its peers and to rvtd, each engine is a device of its own, with its own blocks of QP numbers
 * and its own channels. So each has a struct shm_device, and a packet comes straight to the engine
 * of its QP. The first engine also holds the CM services, the groups and the port's addresses.
 */
#ifndef RVT_SHM_DEVICE_H
#define RVT_SHM_DEVICE_H

#include "drivers/common/ip/address.h"
#include "drivers/common/roce/capture.h"
#include "drivers/net/shm/claims.h"
#include "drivers/net/shm/endpoint.h"
#include "drivers/net/shm/steer.h"
#include "rvt_driver.h"

#include <pthread.h>

/** Enough blocks for RVT_MAX_QP, with a quarter of the numbers kept free. */
#define SHM_MAX_LEASES (RVT_MAX_QP / SHM_BLOCK_SIZE * 4 / 3 + 1)

/** Nothing is lost between processes, so the window only has to keep a ring full. */
#define SHM_WINDOW 1024u

enum shm_link_layer {
	SHM_ROCE,
	SHM_INFINIBAND,
	SHM_OMNI_PATH,
};

struct shm_options {
	unsigned int link_layer;
	char uplink[RVT_OPTION_TEXT_MAX];
	uint64_t patience; /* milliseconds */
	unsigned int direct;
};

/** What the driver keeps in path->link. */
struct shm_link {
	struct shm_address address;
	struct shm_channel *channel; /* or NULL; valid only while its generation is this one */
	uint32_t generation;
	uint32_t epoch;	   /* if it equals the channel's, that is open and set to this address */
	uint32_t position; /* of the slot after the newest packet */
	bool remote;	   /* the address is not this host's */
	struct shm_responder *responder; /* if an RC QP's packets go through rvtd */
};

struct shm_uplink {
	bool allowed;	/* by uplink= */
	bool required;	/* it has been ready once, so the port is down without it */
	bool may_exist; /* an rvtd may have started */
	struct shm_name name;
	struct shm_port port; /* as it was when it was last ready */
	uint64_t retry_at;
	bool refusal_logged; /* rvtd's refusal of the device has been logged */

	struct shm_channel *channel;		    /* NULL while rvtd is not attached */
	struct shm_channel *queue[RVT_MAX_ENGINES]; /* to each engine of rvtd. That is the first. */
	unsigned int queue_count;
	uint32_t fence[RVT_MAX_ENGINES]; /* where each queue stood when a MAD began to wait */
	bool fenced;
	int error; /* why a queue could not be opened */
	bool has_port, ready;
	bool timed_out; /* a wait timed out, and rvtd has sent nothing since */
	bool waiting;	/* a control call waits for the only answer that is due */
	unsigned int unanswered;
	struct shm_port offered;
	struct shm_refusal refusal; /* the latest */
};

struct shm_device {
	struct shm_options options;
	struct shm_endpoint endpoint;
	struct rvt_device *device;
	struct rvt_capture *capture; /* or NULL */
	char scope[SHM_SCOPE_MAX];
	uid_t user;
	bool warned_unreachable;

	/* Only the first engine's are used. */
	bool port_changed;     /* uplink.port is not yet in the device's tables */
	pthread_mutex_t mutex; /* for the next two, and the port's state */
	uint32_t engines_down; /* a bit for each that has lost rvtd or its link, or was refused */
	bool follows_rvtd;     /* an engine has been ready. Until then the port serves this host. */

	/* QP numbers. They need the device's mutex, and lease[] the token too. */
	uint16_t lease[SHM_MAX_LEASES];
	unsigned int lease_count;
	uint32_t next_number; /* counts through the leased blocks */
	uint32_t next_engine; /* in the first engine's: whose turn it is for a new QP */

	/* The host's addresses. */
	int (*read_host)(struct rvt_device *device); /* updates the GID table; NULL with link=ib */
	uint64_t next_host_read;
	struct rvt_address_list host; /* as shm's own read_host() last found them */

	struct shm_claims claims;
	struct shm_uplink uplink;
	struct shm_steering steering;

	/* Direct access. */
	LIST_HEAD(, shm_grant) grants;
	uint64_t next_sweep; /* of revoked views */
	uint64_t next_table; /* after a failure to make one */

	/* The devices that use multicast, by first block. */
	uint16_t mcast_peers[SHM_BLOCKS];
	unsigned int mcast_peer_count;
	unsigned int mcast_names; /* how far it has got in binding them */
	bool mcast_started;

	struct shm_channel *route[SHM_BLOCKS];	      /* the open channel to each block's holder */
	struct shm_responder *responders[SHM_BLOCKS]; /* of its own blocks, unless uplink=none */
};

static inline struct shm_device *shm_of_endpoint(struct shm_endpoint *endpoint)
{
	return container_of(endpoint, struct shm_device, endpoint);
}

/** That of the first engine. Not device->priv, which is another driver's if that one uses local.h.
 */
static inline struct shm_device *shm_of_device(const struct rvt_device *device)
{
	return device->engine[0]->priv;
}

static inline struct shm_device *shm_of_qp(const struct rvt_qp *qp)
{
	const struct rvt_device *device = rvt_device_of(rvt_qp_verbs(qp)->context);

	return device->engine[rvt_qp_verbs(qp)->qp_num % device->engine_count]->priv;
}

static inline bool shm_is_first(const struct shm_device *shm)
{
	return !shm->endpoint.engine->index;
}

static inline struct shm_link *shm_link_of(const struct rvt_path *path)
{
	return (struct shm_link *)path->link;
}

static inline bool shm_leases(const struct shm_device *shm, uint32_t block)
{
	for (unsigned int i = 0; i < shm->lease_count; i++)
		if (shm->lease[i] == block)
			return true;
	return false;
}

/** The QP number at @p index, counting through the leased blocks. */
static inline uint32_t shm_qpn(const struct shm_device *shm, uint32_t index)
{
	return shm->lease[index / SHM_BLOCK_SIZE] * SHM_BLOCK_SIZE + index % SHM_BLOCK_SIZE;
}

/** The QP's entry in the table that rvtd reads, or NULL if it needs none. */
static inline struct shm_responder *shm_responder_of(const struct rvt_qp *qp)
{
	struct shm_responder *table =
		shm_of_qp(qp)->responders[rvt_qp_verbs(qp)->qp_num / SHM_BLOCK_SIZE];

	return table && rvt_qp_verbs(qp)->qp_type == IBV_QPT_RC
		       ? &table[rvt_qp_verbs(qp)->qp_num % SHM_BLOCK_SIZE]
		       : NULL;
}

#endif
