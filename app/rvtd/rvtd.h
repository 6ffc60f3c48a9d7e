/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rvtd is a switch between a port and the shm devices of a host. It has no QPs: each client runs
 * its own transport, and is trusted no more than the wire. All of this runs in the port's engine.
 */
#ifndef RVTD_H
#define RVTD_H

#include "app/rvtd/config.h"
#include "drivers/net/shm/put.h"
#include "drivers/net/shm/steer.h"
#include "rvt_driver.h"

#define RVTD_PATHS 1024
#define RVTD_WAITS 1024
#define RVTD_MEMBERSHIPS 4096

struct rvtd_block {
	struct shm_channel *client; /* or NULL */
	uid_t user;		    /* who has it, or had it last */
	uint64_t released_at;	    /* or 0 */
};

struct rvtd_membership {
	union ibv_gid group;
	struct shm_channel *client;
};

/** For how long the port has taken nothing for a host, whichever of its QPs it was for. */
struct rvtd_wait {
	union ibv_gid host;
	uint64_t since; /* or 0 */
	uint64_t latest;
};

/** A way out through the port, kept for the next packet that takes it. */
struct rvtd_path {
	struct shm_address address;
	struct rvtd_wait *wait;
	struct rvt_path path;
};

struct rvtd {
	struct shm_hub hub;
	const struct rvtd_config *config;
	const struct rvt_driver *wire; /* the port's own driver */
	struct rvt_driver driver;      /* the same, with rvtd's work added */
	struct rvt_device *device;
	int wire_fd; /* the port's wait descriptor, while the hub's holds it; or -1 */
	uint64_t last_work;
	bool listening;

	struct shm_port port; /* as the clients were last told */
	struct shm_steering steering;
	struct rvtd_block block[SHM_BLOCKS];
	struct rvtd_membership member[RVTD_MEMBERSHIPS];
	unsigned int member_count;
	struct rvtd_path path[RVTD_PATHS];
	struct rvtd_wait wait[RVTD_WAITS];
};

static inline struct rvtd *rvtd_of(struct shm_hub *hub)
{
	return container_of(hub, struct rvtd, hub);
}

/* port.c */

/** Opens the port and the socket, and starts to serve. There is one in a process. */
struct ibv_context *rvtd_start(const struct rvtd_config *config);

/* socket.c */

/** Refuses to displace another rvtd, and clears away the socket of a dead one. */
int rvtd_clear_socket(const char *path);
int rvtd_listen(struct rvtd *rvtd);

/* clients.c */

extern const struct shm_hub_ops rvtd_hub_ops;

/** Tells the clients, if the port has changed. */
void rvtd_announce_port(struct rvtd *rvtd);
bool rvtd_is_client(const struct rvtd *rvtd, const struct ucred *process);

/** Whether it is certain that no process has this block of QP numbers, attached or not. */
bool rvtd_is_vacant(uint16_t block);

/* switch.c */

bool rvtd_from_client(struct rvt_engine *engine, const struct rvt_rx_packet *packet);
void rvtd_from_wire(struct rvtd *rvtd, const struct rvt_rx_packet *packet);

/* refusal.c */

/** Turns a CM message that nobody takes into the answer to it. False if it needs none. */
bool rvtd_make_refusal(struct shm_mad_packet *packet);

#endif
