/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How processes find each other. Each thing that can be owned is the name of an abstract Unix
 * socket: the kernel gives a name to one process of a network namespace at a time, takes it back
 * when that process dies, tells a caller who holds it, and keeps nothing on disk.
 */
#ifndef RVT_SHM_SOCKET_H
#define RVT_SHM_SOCKET_H

#include "drivers/net/shm/ring.h"
#include "rvt_driver.h"
#include "wire/mad.h"

#include <sys/socket.h>
#include <sys/un.h>

/** QP numbers are leased in blocks. A device's first block is also its CM owner number. */
#define SHM_BLOCK_SIZE 4096
#define SHM_BLOCKS 4096

#define SHM_QP1 1
#define SHM_UPLINK_GIDS 8
#define SHM_MAD_HEADER 20 /* the BTH and the DETH */

enum shm_lease {
	SHM_LEASE_BLOCK,     /* by number */
	SHM_LEASE_SERVICE,   /* by service ID */
	SHM_LEASE_MULTICAST, /* by first block: that device sends or receives multicast */
};

struct shm_name {
	struct sockaddr_un address;
	socklen_t length;
};

enum shm_message_type {
	SHM_WAKE,
	SHM_HELLO,     /* brings the rings, and the caller's first block */
	SHM_REQUEST,   /* brings a MAD for the service that was called */
	SHM_MULTICAST, /* the device with this first block takes part in multicast */
	SHM_CLAIM,     /* to rvtd: send these packets here. A block brings its responders */
	SHM_RELEASE,   /* to rvtd: no longer */
	SHM_GRANTED,   /* from rvtd: the answer to either */
	SHM_REFUSED,   /* likewise, or to the call itself */
	SHM_PORT,      /* from rvtd: the answer to SHM_HELLO, and again on any change */
};

struct shm_mad_packet {
	struct shm_address address;
	uint8_t header[SHM_MAD_HEADER];
	struct rvt_mad mad;
};

enum shm_claim_kind {
	SHM_CLAIM_BLOCK,
	SHM_CLAIM_SERVICE,
	SHM_CLAIM_GROUP,
};

/** It has no padding, so that two can be compared as bytes. */
struct shm_claim {
	uint64_t kind;
	uint64_t id; /* of a block or a service */
	union ibv_gid group;
};

struct shm_refusal {
	int32_t error;
	uint16_t kind;	      /* of the claim */
	uint16_t other_block; /* one to try instead, or 0 */
	char why[200];
};

struct shm_port {
	union ibv_gid gid[SHM_UPLINK_GIDS];
	uint8_t route_prefix[SHM_UPLINK_GIDS];
	uint32_t gid_count;
	uint32_t mtu; /* enum ibv_mtu */
	uint32_t window;
	uint32_t megabits;
	uint32_t active;
};

struct shm_message {
	uint32_t version;
	uint16_t type;
	uint16_t block;
	union {
		struct shm_mad_packet request;
		struct shm_port port;
		struct shm_refusal refusal;
		struct {
			struct shm_claim claim;
			uint32_t patience; /* the device's, in milliseconds */
		};
	};
};

/** The first block holds QP0 and QP1, and the last the multicast QPN. */
static inline bool shm_block_is_usable(uint32_t block)
{
	return block > 0 && block < SHM_BLOCKS - 1;
}

static inline bool shm_port_has(const struct shm_port *port, const union ibv_gid *gid)
{
	for (unsigned int i = 0; i < port->gid_count; i++)
		if (rvt_gid_equal(gid, &port->gid[i]))
			return true;
	return false;
}

struct shm_name rvt_shm_lease_name(enum shm_lease lease, uint64_t id);

/** False if @p path is too long. */
bool rvt_shm_path_name(const char *path, struct shm_name *name);

/** Where this network namespace's rvtd listens unless it is told otherwise. */
void rvt_shm_default_uplink(char *path, size_t size);

/* These give a descriptor that never blocks, or a negative errno. */
int rvt_shm_listen(const struct shm_name *name);
int rvt_shm_call(const struct shm_name *name, struct ucred *holder);
int rvt_shm_answer(int listener, struct ucred *caller);

/** Sends @p message, with the descriptor @p attached unless that is -1. Gives 0 or an errno. */
int rvt_shm_tell(int fd, struct shm_message *message, int attached);

/** Whether a message waits to be heard. */
bool rvt_shm_has_message(int fd);

/** Gives 0, EAGAIN, or another errno if the connection is of no more use. */
int rvt_shm_hear(int fd, struct shm_message *message, int *attached);

#endif
