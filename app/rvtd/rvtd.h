/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rvtd is a switch between a port and the shm devices of a host. It has no QPs: each client runs
 * its own transport, and is trusted no more than the wire. All of this runs in the port's engine.
 */
#ifndef RVTD_H
#define RVTD_H

#include "app/rvtd/blocks.h"
#include "app/rvtd/config.h"
#include "drivers/net/shm/put.h"
#include "drivers/net/shm/steer.h"
#include "rvt_driver.h"

#define RVTD_PATHS 1024

/** A way out through the port, kept for the next packet that takes it. */
struct rvtd_path {
	struct shm_address address;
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
	struct rvtd_path path[RVTD_PATHS];
	struct roce_unresolved_queue unresolved; /* of rvtd's own answers */
	uint64_t busy_since;			 /* the port has taken nothing since then; or 0 */
	uint64_t turns;				 /* for rvt_random() */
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

/* switch.c */

bool rvtd_from_client(struct rvt_engine *engine, const struct rvt_rx_packet *packet);
void rvtd_from_wire(struct rvtd *rvtd, const struct rvt_rx_packet *packet);

/* refusal.c */

/** Turns a CM message that nobody takes into the answer to it. False if it needs none. */
bool rvtd_make_refusal(struct shm_mad_packet *packet);

#endif
