/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The Ethernet port under a roce device. It knows nothing of RoCE, so rvt-perf can use it alone as
 * its baseline.
 */
#ifndef RVT_ROCE_PORT_H
#define RVT_ROCE_PORT_H

#include "drivers/net/roce/port_traits.h"
#include "rvt_driver.h"
#include "util/base.h"

#include <rte_ethdev.h>

#define RVT_ETHDEV_BURST 32
#define RVT_ETHDEV_MAX_GROUPS 256 /* more than any VF takes */

enum rvt_memif_role {
	RVT_MEMIF_AUTO,
	RVT_MEMIF_SERVER,
	RVT_MEMIF_CLIENT,
};

/** The values of zerocopy=. */
enum rvt_zerocopy {
	RVT_ZEROCOPY_OFF,
	RVT_ZEROCOPY_ON,    /* memory is pinned once much has been sent from it */
	RVT_ZEROCOPY_EAGER, /* it is pinned as it is registered */
};

struct rvt_ethdev_options {
	char port[RVT_OPTION_TEXT_MAX], memif[RVT_OPTION_TEXT_MAX], iface[RVT_OPTION_TEXT_MAX];
	unsigned int role, zerocopy;
	uint64_t xdp;
	uint64_t ring, buffers; /* 0 for the default */

	/* These come from other keys. */
	struct rte_ether_addr mac; /* zeros for the port's own */
	uint16_t vlan;		   /* 0 for none */
	uint32_t path_mtu;	   /* 0 for the default */
	unsigned int engines;
};

/** What one side of a queue is doing, for the thread that may take the link away. */
enum rvt_ethdev_activity {
	RVT_ETHDEV_IDLE,
	RVT_ETHDEV_INSIDE, /* in a call to the port's DPDK driver */
	RVT_ETHDEV_EMPTY,  /* idle, having found nothing to receive */
};

/** One thread at a time may receive, and one may transmit. */
struct rvt_ethdev_queue {
	RVT_CACHE_ALIGNED atomic_bool up;
	_Atomic uint8_t receiver, transmitter;
	bool enters_kernel; /* its DPDK driver makes system calls, which are cancellation points */
	uint16_t port, index;
};

/** What a port counts of the frames that it could not deliver. */
enum rvt_ethdev_drop {
	RVT_ETHDEV_MISSED,
	RVT_ETHDEV_NO_BUFFER,
	RVT_ETHDEV_ERRORS,
	RVT_ETHDEV_DROP_KINDS,
};

struct rvt_ethdev {
	/** How often the link has changed. It starts down, so it is up while this is odd. */
	_Atomic uint32_t link_changes;
	_Atomic uint32_t megabits; /* per second, or 0; set before the link comes up */

	uint16_t id;
	uint16_t queue_count;
	uint32_t path_mtu; /* the largest that fits */
	uint32_t ring;	   /* frames that a queue holds */
	int numa_node;
	int wait_fd;	      /* readable while frames wait; or -1 */
	bool listening;	      /* a memif server with no client yet: its port counts as active */
	bool foreign_buffers; /* received frames may come from another pool, or be shared */
	bool gathers;	      /* it takes chained mbufs, and reads memory that port_pins.h maps */
	struct rte_ether_addr mac;
	struct rte_mempool *pool;
	struct rvt_ethdev_queue queue[RVT_MAX_ENGINES];

	_Atomic uint64_t drops[RVT_ETHDEV_DROP_KINDS]; /* the watcher adds, and the reader clears */
	unsigned int kernel_index;		       /* of a bifurcated NIC's interface; or 0 */

	atomic_bool stuck; /* an engine asks the watcher for a reset: the port sends nothing */
	atomic_bool lost;  /* the port has failed for good, or was removed */

	/* For opening, watching and closing. */
	const struct rvt_ethdev_kind *kind;
	void *priv;
	struct rvt_ethdev_options options;
	struct rvt_ethdev_traits traits;
	uint32_t ip_mtu, buffer_size;
	uint16_t rx_size, tx_size;
	bool filters_vlan, isolated;
	bool begun, created, claimed, started, watched; /* how far opening has got */
	int stop_fd;
	atomic_bool exiting; /* the watcher closes the NIC when it is told to stop */
	pthread_t watcher;

	pthread_mutex_t control; /* over control calls to an open port= port, and these: */
	unsigned int group_count;
	struct rte_ether_addr group[RVT_ETHDEV_MAX_GROUPS];
};

/** Refuses keys that do not go together. */
int rvt_ethdev_check(const struct rvt_ethdev_options *options);

/**
 * Starts the EAL if it must, and the port. The link is up on return unless nothing is at the other
 * end. There is a queue for each engine if the port has that many, and otherwise one.
 */
int rvt_ethdev_open(const struct rvt_ethdev_options *options, struct rvt_ethdev **ethdev);

/** Opens the port that a device with this "roce,..." spec would have. It is in roce.c. */
int rvt_ethdev_open_spec(const char *spec, struct rvt_ethdev **ethdev);

/** Lets these Ethernet groups through the port's filter, in place of those given before. */
void rvt_ethdev_set_groups(struct rvt_ethdev *ethdev, const struct rte_ether_addr *group,
			   unsigned int count);

/** Every buffer must be back in the pool or with the port. Takes NULL too. */
void rvt_ethdev_close(struct rvt_ethdev *ethdev);

/**
 * For a process that exits with the port open: ends a NIC's DMA. Other threads may go on using the
 * port, which drops their frames, and may close it.
 */
void rvt_ethdev_shut_down(struct rvt_ethdev *ethdev);

static inline bool rvt_ethdev_is_up(const struct rvt_ethdev *ethdev)
{
	return rvt_acquire(&ethdev->link_changes) & 1;
}

/*
 * memif unmaps its rings when the peer disconnects, so no thread may be in a burst call then. The
 * store and the load below need a fence between them. The thread that takes the link down supplies
 * it with membarrier(), so that the data path needs none.
 */
static inline bool rvt_ethdev_enter(struct rvt_ethdev_queue *queue, _Atomic uint8_t *activity)
{
	rvt_store(activity, RVT_ETHDEV_INSIDE);
	atomic_signal_fence(memory_order_seq_cst);
	return likely(rvt_acquire(&queue->up));
}

/** Receives or transmits a burst, with thread cancellation disabled. */
uint16_t rvt_ethdev_kernel_burst(const struct rvt_ethdev_queue *queue, bool transmit,
				 struct rte_mbuf **frames, uint16_t count);

static __rte_always_inline uint16_t rvt_ethdev_burst(const struct rvt_ethdev_queue *queue,
						     bool transmit, struct rte_mbuf **frames,
						     uint16_t count)
{
	if (unlikely(queue->enters_kernel))
		return rvt_ethdev_kernel_burst(queue, transmit, frames, count);
	return transmit ? rte_eth_tx_burst(queue->port, queue->index, frames, count)
			: rte_eth_rx_burst(queue->port, queue->index, frames, count);
}

/** rte_eth_rx_burst(). Call rvt_eal_adopt_thread() first, or the pool will be slow. */
static inline uint16_t rvt_ethdev_receive(struct rvt_ethdev_queue *queue, struct rte_mbuf **frames,
					  uint16_t count)
{
	count = rvt_ethdev_enter(queue, &queue->receiver)
			? rvt_ethdev_burst(queue, false, frames, count)
			: 0;
	rvt_release(&queue->receiver, count ? RVT_ETHDEV_IDLE : RVT_ETHDEV_EMPTY);
	return count;
}

/** rte_eth_tx_burst(). It takes nothing while the link is down. */
static inline uint16_t rvt_ethdev_transmit(struct rvt_ethdev_queue *queue, struct rte_mbuf **frames,
					   uint16_t count)
{
	count = rvt_ethdev_enter(queue, &queue->transmitter)
			? rvt_ethdev_burst(queue, true, frames, count)
			: 0;
	rvt_release(&queue->transmitter, RVT_ETHDEV_IDLE);
	return count;
}

/** For the thread that transmits: has the port free what it has sent, if its driver can. */
static inline void rvt_ethdev_free_sent(struct rvt_ethdev_queue *queue)
{
	if (rvt_ethdev_enter(queue, &queue->transmitter))
		rte_eth_tx_done_cleanup(queue->port, queue->index, 0);
	rvt_release(&queue->transmitter, RVT_ETHDEV_IDLE);
}

#endif
