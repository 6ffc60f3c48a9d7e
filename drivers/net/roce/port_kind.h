/* SPDX-License-Identifier: BSD-3-Clause */
/* What port.c shares with the three kinds of port: port=, memif= and iface=. */
#ifndef RVT_ROCE_PORT_KIND_H
#define RVT_ROCE_PORT_KIND_H

#include "drivers/common/roce/frame.h"
#include "drivers/net/roce/port.h"
#include "util/log.h"

#define RVT_ETHDEV_VIRTUAL_RING 256 /* by default: small enough to stay in a core's cache */

struct rvt_ethdev_kind {
	size_t priv_size;

	/** Finds or makes the DPDK port. Sets id, ip_mtu, buffer_size and ring. */
	int (*create)(struct rvt_ethdev *ethdev);

	/** The queues are set up. */
	int (*start)(struct rvt_ethdev *ethdev);

	/** The watcher thread: calls rvt_ethdev_set_link() until ethdev->stop_fd is readable. */
	void *(*watch)(void *ethdev);

	/** Optional. The watcher runs: waits for the link, if it is to be expected. */
	int (*await_link)(struct rvt_ethdev *ethdev);

	/** The port is stopped. Also follows a failed create(). */
	void (*destroy)(struct rvt_ethdev *ethdev);

	bool one_queue;
};

extern const struct rvt_ethdev_kind rvt_named_kind, rvt_memif_kind, rvt_iface_kind;

/** What the user calls the port. */
const char *rvt_ethdev_name(const struct rvt_ethdev *ethdev);

/** Reports that DPDK failed, with the negative errno @p result, to do @p what to the port. */
int rvt_ethdev_fail(const struct rvt_ethdev *ethdev, int result, const char *what);

/** Plugs in a virtual port of a DPDK driver, such as "net_memif", and sets id and created. */
RVT_PRINTF(3)
int rvt_ethdev_plug(struct rvt_ethdev *ethdev, const char *driver, const char *format, ...);

/** Closes and removes the port if it was created, and leaves a port of the program's alone. */
void rvt_ethdev_unplug(struct rvt_ethdev *ethdev);

int rvt_ethdev_start(struct rvt_ethdev *ethdev);

/** Whether DPDK says that the link is up. If so, notes its speed. */
bool rvt_ethdev_query_link(struct rvt_ethdev *ethdev);

/** Once this has taken the link down, no thread is inside the port's driver. */
void rvt_ethdev_set_link(struct rvt_ethdev *ethdev, bool up);

/** A watcher that asks @p is_up a few times a second. */
void rvt_ethdev_follow_link(struct rvt_ethdev *ethdev, bool (*is_up)(struct rvt_ethdev *ethdev));

/** Sleeps, and returns false as soon as the watcher is told to stop. */
bool rvt_ethdev_nap(struct rvt_ethdev *ethdev, int milliseconds);

/** Has the port, if it can, deliver each packet to the queue of its QP's engine. */
void rvt_ethdev_steer(struct rvt_ethdev *ethdev);

#endif
