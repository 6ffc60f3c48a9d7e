/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What shm processes and rvtd agree on, apart from the rings: names, messages and shared tables.
 *
 * Each thing that a process can own, a *lease*, is the name of an abstract Unix socket. The kernel
 * gives a name to one process of a network namespace at a time, frees it when that process dies,
 * tells anyone who connects which process holds it, and keeps nothing on disk.
 */
#ifndef RVT_SHM_PROTOCOL_H
#define RVT_SHM_PROTOCOL_H

#include "rvt_driver.h"
#include "wire/mad.h"

#include <sys/socket.h>
#include <sys/un.h>

/** It changes with the messages, the rings, or anything else that a peer relies on. */
#define SHM_VERSION 0x72760007

/** QP numbers are leased in blocks. A device's first block is also its CM owner number. */
#define SHM_BLOCK_SIZE 4096
#define SHM_BLOCKS 4096

/** What the names of leases begin with. Devices reach only those that have the same. */
#define SHM_SCOPE "rvt-shm"
#define SHM_IB_SCOPE "rvt-shm-ib"
#define SHM_OPA_SCOPE "rvt-shm-opa"
#define SHM_SCOPE_MAX 32

#define SHM_LID 1 /* of every device with link=ib */
#define SHM_QP1 1
#define SHM_UPLINK_GIDS 8
#define SHM_MAD_HEADER 20 /* the BTH and the DETH */

#define SHM_MILLISECOND UINT64_C(1000000)
#define SHM_SECOND UINT64_C(1000000000)

/** The fields that an IP header would have. It has no padding, so memcmp() can compare two. */
struct shm_address {
	union ibv_gid sgid, dgid;
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit, sl, congested;
	uint16_t slid, dlid; /* on a link with LIDs, as is the next; otherwise 0 */
	uint32_t lacks_grh;
};

enum shm_lease {
	SHM_LEASE_BLOCK,     /* by number */
	SHM_LEASE_SERVICE,   /* by service ID */
	SHM_LEASE_MULTICAST, /* by first block: that device uses multicast */
	SHM_LEASE_SEND_ONLY, /* by first block: it only sends, since it is a further engine */
};

struct shm_name {
	struct sockaddr_un address;
	socklen_t length;
};

enum shm_message_type {
	SHM_WAKE,
	SHM_HELLO,     /* carries the rings, and the sender's first block */
	SHM_REQUEST,   /* carries a MAD for the service whose name was connected to */
	SHM_MULTICAST, /* the device with this first block uses multicast */
	SHM_CLAIM,     /* to rvtd: deliver these packets here. A block carries its responders */
	SHM_RELEASE,   /* to rvtd: stop delivering them */
	SHM_GRANTED,   /* from rvtd: the answer to SHM_CLAIM or SHM_RELEASE */
	SHM_REFUSED,   /* the same, or the answer to a connection that is refused */
	SHM_PORT,      /* from rvtd: the answer to SHM_HELLO, and again on any change */
	SHM_QUEUE,  /* to rvtd, before SHM_HELLO: this connection is a further queue of a client */
	SHM_MAP,    /* asks for direct access to a region. The first carries the grant table */
	SHM_MAPPED, /* the answer. It carries the region's memory, unless it is a refusal */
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
	uint32_t ifindex[SHM_UPLINK_GIDS];
	uint32_t gid_count;
	uint32_t mtu; /* enum ibv_mtu */
	uint32_t window;
	uint32_t megabits;
	uint32_t active;
	uint16_t omni_path; /* the next are 0 on Ethernet */
	uint16_t lid, sm_lid, sm_sl;
	uint16_t pkey[RVT_MAX_PKEYS];
	uint32_t queues; /* that a client opens: one for each of rvtd's engines */
	uint64_t client; /* names this client in SHM_QUEUE */
};

struct shm_queue_request {
	uint64_t client;
	uint32_t index; /* from 1: the client's first connection is queue 0 */
};

#define SHM_GRANT_SLOTS 1024

/** Shared by a requester and the target of its direct access. The requester chooses the slots. */
struct shm_grant_table {
	/* Written by the requester: one more than the slot that it is using now, or 0. */
	_Atomic uint32_t in_use;

	/* Written by the target: the serial number of the request that it has granted, or 0. */
	alignas(128) _Atomic uint32_t serial[SHM_GRANT_SLOTS];
};

/** A request for a grant. The answer repeats it, with the last three fields filled in. */
struct shm_map {
	uint32_t slot, serial;
	uint32_t src_qpn, dest_qpn, rkey;
	uint16_t path_mtu; /* enum ibv_mtu */
	uint16_t access;   /* what both the region and the QP allow */
	uint64_t iova;	   /* in the request, any address of the region */
	uint64_t length;
};

static inline bool shm_access_writes(unsigned int access)
{
	return access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
}

struct shm_message {
	uint32_t version;
	uint16_t type;
	uint16_t block;
	union {
		struct shm_mad_packet request;
		struct shm_port port;
		struct shm_refusal refusal;
		struct shm_queue_request queue;
		struct shm_map map;
		struct {
			struct shm_claim claim;
			uint32_t stall_timeout_ms; /* the device's patience= */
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

/** Whether a packet is for the port. Without a GRH, its dgid is the sender's own. */
static inline bool shm_port_is_target(const struct shm_port *port,
				      const struct shm_address *address)
{
	return address->dlid == port->lid && shm_port_has(port, &address->dgid);
}

#define SHM_PSN_MASK 0xffffffu
#define SHM_RESPONDERS_SIZE (SHM_BLOCK_SIZE * sizeof(struct shm_responder))

/** The state of a responder, in one word so that it changes atomically. */
union shm_connection {
	uint64_t word; /* 0 if there is none */
	struct {
		uint64_t psn : 24; /* every request before it has been carried out */
		uint64_t peer_qpn : 24;
		uint64_t peer_host : 16; /* shm_host_tag() */
	};
};

/**
 * What rvtd must know of a client's RC QP, to send RNR NAKs for it while the client is stopped.
 * Each block of QP numbers has a table of these, in memory that its holder shares with rvtd. A NAK
 * acknowledges everything before its PSN, so an entry may lag but must never run ahead.
 */
struct shm_responder {
	_Atomic uint64_t connection; /* union shm_connection */
	_Atomic uint32_t repeats;    /* rvtd's record of retransmissions; each response clears it */

	/* The QP's own values. rvtd assumes that the peer has the same. */
	_Atomic uint8_t retry_cnt, rnr_retry;
};

/** A hash of an address. Never 0. */
static inline uint16_t shm_host_tag(const union ibv_gid *gid)
{
	uint64_t mixed = gid->global.subnet_prefix * 31 + gid->global.interface_id;

	return mixed * UINT64_C(0x9e3779b97f4a7c15) >> 48 | 0x8000;
}

static inline bool shm_psn_before(uint32_t a, uint32_t b)
{
	return (a - b) & (SHM_PSN_MASK + 1) / 2;
}

/** A packet as a channel delivers it. */
struct shm_received {
	void *owner; /* the server's own pointer for the client that sent it; NULL in a device */
	struct rvt_rx_packet packet;
};

/** The abstract socket name that stands for a lease. */
struct shm_name rvt_shm_lease_name(enum shm_lease lease, uint64_t id);

/** The same, among the devices whose names begin with @p scope in place of SHM_SCOPE. */
struct shm_name rvt_shm_scoped_name(const char *scope, enum shm_lease lease, uint64_t id);

/** False if @p path is too long. */
bool rvt_shm_path_name(const char *path, struct shm_name *name);

/** Where this network namespace's rvtd listens unless it is told otherwise. */
void rvt_shm_default_uplink(char *path, size_t size);

#endif
