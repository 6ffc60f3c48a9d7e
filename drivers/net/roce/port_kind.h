/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations of each kind of port (port=, memif= and iface=), and helpers for them. */
#ifndef RVT_ROCE_PORT_KIND_H
#define RVT_ROCE_PORT_KIND_H

#include "drivers/common/roce/frame.h"
#include "drivers/net/roce/port.h"
#include "util/log.h"

#define RVT_ETHDEV_VIRTUAL_RING 256 /* by default: small enough to stay in a core's cache */
#define RVT_ETHDEV_CHECK_MS 100	    /* how often a watcher looks at the link */

struct rvt_ethdev_kind {
	size_t priv_size;

	/** Finds or makes the DPDK port. Sets id, ip_mtu, buffer_size and ring. */
	int (*create)(struct rvt_ethdev *ethdev);

	/** Optional. The port is rvt's alone in this process, and is yet to be configured. */
	int (*prepare)(struct rvt_ethdev *ethdev);

	/** The queues are set up. */
	int (*start)(struct rvt_ethdev *ethdev);

	/** The watcher thread: calls rvt_ethdev_set_link() until ethdev->stop_fd is readable. */
	void *(*watch)(void *ethdev);

	/** Optional. The watcher runs: waits for the link, if it is to be expected. */
	int (*await_link)(struct rvt_ethdev *ethdev);

	/** Optional. ethdev->group has changed, under ethdev->control. */
	void (*filter_groups)(struct rvt_ethdev *ethdev);

	/** The port is stopped. Also follows a failed create(). */
	void (*destroy)(struct rvt_ethdev *ethdev);

	bool one_queue;
	bool carries_any_mtu; /* that its buffers hold, though it refuses to be told a large one */
	bool nominal_speed;   /* the link speed that DPDK reports means nothing */
};

extern const struct rvt_ethdev_kind rvt_named_kind, rvt_memif_kind, rvt_iface_kind;

/** The port's name as the user gave it, for messages. */
const char *rvt_ethdev_name(const struct rvt_ethdev *ethdev);

/** Reports that DPDK failed, with the negative errno @p result, to do @p what to the port. */
int rvt_ethdev_fail(const struct rvt_ethdev *ethdev, int result, const char *what);

/** Reports that the program has started the port. */
int rvt_ethdev_refuse_started(const struct rvt_ethdev *ethdev);

/**
 * Hot-plugs a virtual port of a DPDK driver, such as "net_memif", and sets id and created. Only a
 * kind's create() calls it, so calls never overlap.
 */
RVT_PRINTF(3)
int rvt_ethdev_plug(struct rvt_ethdev *ethdev, const char *driver, const char *format, ...);

/** Closes and removes the port if it was created, and leaves a port of the program's alone. */
void rvt_ethdev_unplug(struct rvt_ethdev *ethdev);

int rvt_ethdev_start(struct rvt_ethdev *ethdev);

/** Whether DPDK says that the link is up. If so, notes its speed. */
bool rvt_ethdev_query_link(struct rvt_ethdev *ethdev);

/** Keeps all threads out of the port's burst calls, and waits for those that are in one. */
void rvt_ethdev_quiesce(struct rvt_ethdev *ethdev);

/** Once this has taken the link down, no thread is inside the port's driver. */
void rvt_ethdev_set_link(struct rvt_ethdev *ethdev, bool up);

/** The body of a watcher thread that calls @p is_up a few times a second. */
void rvt_ethdev_follow_link(struct rvt_ethdev *ethdev, bool (*is_up)(struct rvt_ethdev *ethdev));

/** Sleeps, and returns false as soon as the watcher is told to stop. */
bool rvt_ethdev_sleep(struct rvt_ethdev *ethdev, int milliseconds);

#endif
