/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes a port. The steps that differ by its kind are in struct rvt_ethdev_kind. */
#include "drivers/net/roce/port_configure.h"
#include "drivers/net/roce/port_kind.h"
#include "drivers/net/roce/port_pool.h"
#include "runtime/eal.h"
#include "rvt_driver.h"
#include "util/cancel.h"
#include "util/thread.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define EXIT_WAIT_SECONDS 5
#define SLOWEST_MEGABITS 1000 /* taken for a link that is slower, or whose speed is unknown */

/* DPDK's control calls on ports are not thread-safe. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool in_use[RTE_MAX_ETHPORTS];

int rvt_ethdev_check(const struct rvt_ethdev_options *options)
{
	if (!!*options->port + !!*options->memif + !!*options->iface != 1)
		return rvt_fail(EINVAL, "roce takes exactly one of port=, iface= and memif=, as in "
					"roce,iface=eth1");
	if (options->xdp && !*options->iface)
		return rvt_fail(EINVAL, "roce takes xdp= only with iface=");
	if (options->role && !*options->memif)
		return rvt_fail(EINVAL, "roce takes role= only with memif=");
	if (options->zerocopy && !*options->port)
		return rvt_fail(EINVAL, "roce takes zerocopy= only with port=");
	if (options->ring && !rte_is_power_of_2(options->ring))
		return rvt_fail(EINVAL, "bad ring=%" PRIu64 ": it must be a power of two",
				options->ring);
	if (options->path_mtu > 4096)
		return rvt_fail(EINVAL, "bad mtu=%u: RoCE carries 4096 at most", options->path_mtu);
	return 0;
}

uint16_t rvt_ethdev_kernel_burst(const struct rvt_ethdev_queue *queue, bool transmit,
				 struct rte_mbuf **frames, uint16_t count)
{
	RVT_NO_CANCEL();

	return transmit ? rte_eth_tx_burst(queue->port, queue->index, frames, count)
			: rte_eth_rx_burst(queue->port, queue->index, frames, count);
}

void rvt_ethdev_set_groups(struct rvt_ethdev *ethdev, const struct rte_ether_addr *group,
			   unsigned int count)
{
	if (!ethdev->kind->filter_groups)
		return;
	pthread_mutex_lock(&ethdev->control);
	memcpy(ethdev->group, group, count * sizeof(*group));
	ethdev->group_count = count;
	ethdev->kind->filter_groups(ethdev);
	pthread_mutex_unlock(&ethdev->control);
}

static int choose_mac(struct rvt_ethdev *ethdev)
{
	int result = 0;

	ethdev->mac = ethdev->options.mac;
	if (rte_is_zero_ether_addr(&ethdev->mac))
		result = rte_eth_macaddr_get(ethdev->id, &ethdev->mac);
	return result ? rvt_ethdev_fail(ethdev, result, "read the address of") : 0;
}

/* Under the mutex. */
static int bring_up(struct rvt_ethdev *ethdev)
{
	int error = ethdev->kind->create(ethdev);

	if (error)
		return error;
	if (in_use[ethdev->id])
		return rvt_fail(EBUSY, "cannot open %s: this process has it open already",
				rvt_ethdev_name(ethdev));
	in_use[ethdev->id] = ethdev->claimed = true;
	error = rvt_ethdev_plan(ethdev);
	if (!error && ethdev->kind->prepare)
		error = ethdev->kind->prepare(ethdev);
	if (!error)
		error = rvt_ethdev_configure(ethdev) ?: choose_mac(ethdev);
	if (!error)
		error = rvt_ethdev_take_pool(ethdev) ?: rvt_ethdev_set_up_queues(ethdev);
	return error ?: ethdev->kind->start(ethdev);
}

/* A stop discards unsent frames. Few drivers can tell of them, so this allows for full rings. */
static void await_transmission(const struct rvt_ethdev *ethdev)
{
	uint64_t bits = UINT64_C(8) * ethdev->queue_count * ethdev->tx_size *
			(ethdev->ip_mtu + RVT_FRAME_OVERHEAD);

	usleep(bits / RTE_MAX(rvt_load(&ethdev->megabits), (uint32_t)SLOWEST_MEGABITS));
}

/*
 * The kernel cannot reset every NIC. One that is left running uses its old rings as soon as the
 * next process enables DMA, and with no IOMMU it writes to pages that the exit has freed. It is
 * closed too, because virtio goes on receiving after a stop.
 */
static void close_at_exit(struct rvt_ethdev *ethdev)
{
	rvt_ethdev_quiesce(ethdev);
	await_transmission(ethdev);
	pthread_mutex_lock(&ethdev->control);
	rte_eth_dev_stop(ethdev->id);
	rte_eth_dev_close(ethdev->id);
	ethdev->started = false;
	pthread_mutex_unlock(&ethdev->control);
}

static void *watch(void *arg)
{
	struct rvt_ethdev *ethdev = arg;

	ethdev->kind->watch(ethdev);
	if (ethdev->exiting)
		close_at_exit(ethdev);
	return NULL;
}

static int open_port(struct rvt_ethdev *ethdev)
{
	const struct rvt_ethdev_options *options = &ethdev->options;
	int error = rvt_ethdev_check(options);

	if (error)
		return error;
	ethdev->kind = *options->port	 ? &rvt_named_kind
		       : *options->memif ? &rvt_memif_kind
					 : &rvt_iface_kind;
	ethdev->priv = calloc(1, ethdev->kind->priv_size ?: 1);
	ethdev->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (!ethdev->priv || ethdev->stop_fd < 0)
		return rvt_fail(errno, "cannot open %s: %m", rvt_ethdev_name(ethdev));
	pthread_mutex_lock(&mutex);
	rvt_eal_complaint(0);
	ethdev->begun = true;
	error = bring_up(ethdev);
	pthread_mutex_unlock(&mutex);
	if (!error)
		error = rvt_thread_start(&ethdev->watcher, "rvt-link", RVT_CPU_NONE, watch, ethdev);
	if (error)
		return error;
	ethdev->watched = true;
	return ethdev->kind->await_link ? ethdev->kind->await_link(ethdev) : 0;
}

int rvt_ethdev_open(const struct rvt_ethdev_options *options, struct rvt_ethdev **result)
{
	struct rvt_ethdev *ethdev = aligned_alloc(alignof(struct rvt_ethdev), sizeof(*ethdev));

	if (!ethdev)
		return rvt_fail(ENOMEM, "cannot open a port: out of memory");
	*ethdev = (struct rvt_ethdev){.options = *options,
				      .wait_fd = -1,
				      .stop_fd = -1,
				      .control = PTHREAD_MUTEX_INITIALIZER};
	ethdev->options.engines = options->engines ?: 1;

	int error = open_port(ethdev);

	if (error) {
		rvt_ethdev_close(ethdev);
		return errno = error;
	}
	*result = ethdev;
	return 0;
}

/*
 * The watcher does the work, and the wait for it has a limit: a signal handler may be exiting, and
 * have interrupted the holder of a lock that DPDK or the allocator needs.
 */
void rvt_ethdev_shut_down(struct rvt_ethdev *ethdev)
{
	struct timespec limit;

	if (ethdev->traits.virtual || ethdev->traits.bifurcated || !ethdev->watched)
		return;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += EXIT_WAIT_SECONDS;
	ethdev->exiting = true;
	eventfd_write(ethdev->stop_fd, 1);
	ethdev->watched = pthread_timedjoin_np(ethdev->watcher, NULL, &limit);
}

static void take_down(struct rvt_ethdev *ethdev)
{
	if (ethdev->watched) {
		eventfd_write(ethdev->stop_fd, 1);
		pthread_join(ethdev->watcher, NULL);
	}
	pthread_mutex_lock(&mutex);
	if (ethdev->started)
		rte_eth_dev_stop(ethdev->id);
	ethdev->kind->destroy(ethdev);
	if (ethdev->claimed)
		in_use[ethdev->id] = false;
	if (ethdev->pool)
		rvt_ethdev_release_pool(ethdev);
	pthread_mutex_unlock(&mutex);
}

void rvt_ethdev_close(struct rvt_ethdev *ethdev)
{
	if (!ethdev)
		return;
	/* A forked child shares DPDK's heap with its parent, and must leave the port alone. */
	if (ethdev->begun && (!ethdev->watched || rvt_eal_running()))
		take_down(ethdev);
	if (ethdev->stop_fd >= 0)
		close(ethdev->stop_fd);
	free(ethdev->priv);
	free(ethdev);
}
