/* SPDX-License-Identifier: BSD-3-Clause */
/* What opening and closing have in common for every kind of port. */
#include "drivers/net/roce/port_kind.h"

#include "rvt_driver.h"
#include "util/cancel.h"

#include <linux/membarrier.h>
#include <poll.h>
#include <rte_bus.h>
#include <rte_errno.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POOL_CACHE 128u
#define LINK_CHECK_MS 100

/* DPDK's control calls on ports are not thread-safe. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool in_use[RTE_MAX_ETHPORTS];
static unsigned int serial; /* for names that DPDK wants unique */

const char *rvt_ethdev_name(const struct rvt_ethdev *ethdev)
{
	const struct rvt_ethdev_options *options = &ethdev->options;

	return *options->port ? options->port : *options->iface ? options->iface : options->memif;
}

int rvt_ethdev_fail(const struct rvt_ethdev *ethdev, int result, const char *what)
{
	return rvt_fail(result < -1 ? -result : EIO, "cannot %s %s: %s", what,
			rvt_ethdev_name(ethdev), rvt_eal_complaint(result < -1 ? result : EIO));
}

int rvt_ethdev_plug(struct rvt_ethdev *ethdev, const char *driver, const char *format, ...)
{
	char name[RTE_ETH_NAME_MAX_LEN], args[2 * RVT_OPTION_TEXT_MAX];
	va_list list;

	va_start(list, format);
	vsnprintf(args, sizeof(args), format, list);
	va_end(list);
	snprintf(name, sizeof(name), "%s_rvt%u", driver, serial++);

	int result = rte_eal_hotplug_add("vdev", name, args);

	if (result || (result = rte_eth_dev_get_port_by_name(name, &ethdev->id)))
		return rvt_fail(ENODEV, "cannot open %s with DPDK's %s driver: %s",
				rvt_ethdev_name(ethdev), driver, rvt_eal_complaint(result));
	ethdev->created = true;
	return 0;
}

void rvt_ethdev_unplug(struct rvt_ethdev *ethdev)
{
	struct rte_eth_dev_info info;

	if (!ethdev->created || rte_eth_dev_info_get(ethdev->id, &info))
		return;
	rte_eth_dev_close(ethdev->id);
	rte_dev_remove(info.device);
}

int rvt_ethdev_start(struct rvt_ethdev *ethdev)
{
	int result = rte_eth_dev_start(ethdev->id);

	ethdev->started = !result;
	return result ? rvt_ethdev_fail(ethdev, result, "start") : 0;
}

bool rvt_ethdev_query_link(struct rvt_ethdev *ethdev)
{
	struct rte_eth_link link;

	if (rte_eth_link_get_nowait(ethdev->id, &link) || !link.link_status)
		return false;
	/* memif claims 10 Gb/s, whatever it can do. */
	if (link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN && ethdev->kind != &rvt_memif_kind)
		ethdev->megabits = link.link_speed;
	return true;
}

/* The other half of rvt_ethdev_enter(). Without the call, time drains the store buffers. */
static void fence_all_threads(void)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) ||
	    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
		usleep(10000);
}

void rvt_ethdev_set_link(struct rvt_ethdev *ethdev, bool up)
{
	struct rvt_ethdev_queue *end = ethdev->queue + ethdev->queue_count;

	if (up == rvt_ethdev_is_up(ethdev))
		return;
	for (struct rvt_ethdev_queue *queue = ethdev->queue; queue < end; queue++)
		queue->up = up;
	ethdev->link_changes++;
	if (up)
		return;
	fence_all_threads();
	for (struct rvt_ethdev_queue *queue = ethdev->queue; queue < end; queue++)
		while (queue->receiver == RVT_ETHDEV_INSIDE ||
		       queue->transmitter == RVT_ETHDEV_INSIDE)
			usleep(100);
}

bool rvt_ethdev_nap(struct rvt_ethdev *ethdev, int milliseconds)
{
	return poll(&(struct pollfd){ethdev->stop_fd, POLLIN, 0}, 1, milliseconds) <= 0;
}

/* Asking can take a system call or a slow register read, so no engine does it. */
void rvt_ethdev_follow_link(struct rvt_ethdev *ethdev, bool (*is_up)(struct rvt_ethdev *ethdev))
{
	while (rvt_ethdev_nap(ethdev, LINK_CHECK_MS))
		rvt_ethdev_set_link(ethdev, is_up(ethdev));
}

int rvt_ethdev_check(const struct rvt_ethdev_options *options)
{
	if (!!*options->port + !!*options->memif + !!*options->iface != 1)
		return rvt_fail(EINVAL, "roce takes exactly one of port=, iface= and memif=, as in "
					"roce,iface=eth1");
	if (options->xdp && !*options->iface)
		return rvt_fail(EINVAL, "roce takes xdp= only with iface=");
	if (options->role && !*options->memif)
		return rvt_fail(EINVAL, "roce takes role= only with memif=");
	if (options->ring && !rte_is_power_of_2(options->ring))
		return rvt_fail(EINVAL, "bad ring=%" PRIu64 ": it must be a power of two",
				options->ring);
	if (options->path_mtu > 4096)
		return rvt_fail(EINVAL, "bad mtu=%u: RoCE carries 4096 at most", options->path_mtu);
	return 0;
}

static int choose_path_mtu(struct rvt_ethdev *ethdev)
{
	uint32_t wanted = ethdev->options.path_mtu ?: 256;

	if (ethdev->ip_mtu < wanted + RVT_ROCE_IP_OVERHEAD)
		return rvt_fail(
			EINVAL,
			"%s carries packets of %u bytes, and mtu=%u needs %u. Lower mtu=, or "
			"raise the interface's MTU",
			rvt_ethdev_name(ethdev), ethdev->ip_mtu, wanted,
			wanted + RVT_ROCE_IP_OVERHEAD);
	ethdev->path_mtu = RTE_MIN(rte_align32prevpow2(ethdev->ip_mtu - RVT_ROCE_IP_OVERHEAD),
				   ethdev->options.path_mtu ?: 4096);
	return 0;
}

/* Enough that receiving never starves, whatever the rings, the engines and the caches hold. */
static int create_pool(struct rvt_ethdev *ethdev)
{
	uint32_t least = 2 * ethdev->ring * ethdev->queue_count +
			 6 * RVT_ETHDEV_BURST * ethdev->options.engines;
	uint32_t caches = RVT_EAL_MAX_ADOPTED + RTE_MIN(rte_lcore_count(), 2u * RVT_MAX_ENGINES);
	uint32_t size = ethdev->options.buffers ?: least + caches * 2 * POOL_CACHE;
	char name[RTE_MEMPOOL_NAMESIZE];

	if (size < least)
		return rvt_fail(EINVAL,
				"buffers=%u is too few: with ring=%u and engines=%u it must be at "
				"least %u",
				size, ethdev->ring, ethdev->options.engines, least);

	/* A cache may hold up to twice its size. */
	uint32_t cache = RTE_MIN((size - least) / caches / 2, POOL_CACHE);

	snprintf(name, sizeof(name), "rvt%u", serial++);
	ethdev->pool = rte_pktmbuf_pool_create(name, size, cache, 0,
					       RTE_PKTMBUF_HEADROOM + ethdev->buffer_size,
					       ethdev->numa_node);
	if (!ethdev->pool)
		return rvt_fail(ENOMEM,
				"cannot allocate %u buffers of %u bytes for %s: %s. Reserve more "
				"hugepages, or lower ring= or buffers=",
				size, ethdev->buffer_size, rvt_ethdev_name(ethdev),
				rvt_eal_complaint(rte_errno));
	return 0;
}

static int configure(struct rvt_ethdev *ethdev)
{
	unsigned int engines = ethdev->options.engines;
	struct rte_eth_conf conf = {0};
	struct rte_eth_dev_info info;
	int result = rte_eth_dev_info_get(ethdev->id, &info);

	if (result)
		return rvt_ethdev_fail(ethdev, result, "query");

	bool enough = engines <= info.max_rx_queues && engines <= info.max_tx_queues;

	ethdev->queue_count = enough && !ethdev->kind->one_queue ? engines : 1;
	conf.rx_adv_conf.rss_conf.rss_hf =
		ethdev->queue_count > 1 ? info.flow_type_rss_offloads & RTE_ETH_RSS_UDP : 0;
	if (conf.rx_adv_conf.rss_conf.rss_hf)
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	/* The virtual ports refuse a large MTU here, and carry whatever their buffers hold. */
	if (ethdev->kind == &rvt_named_kind)
		conf.rxmode.mtu = ethdev->ip_mtu;
	result = rte_eth_dev_configure(ethdev->id, ethdev->queue_count, ethdev->queue_count, &conf);
	if (result == -EBUSY)
		return rvt_fail(
			EBUSY,
			"cannot open %s: the program has started it. Stop it first, or give "
			"rvt a pair of rings as its port",
			rvt_ethdev_name(ethdev));
	if (result || (result = rte_eth_macaddr_get(ethdev->id, &ethdev->mac)))
		return rvt_ethdev_fail(ethdev, result, "configure");
	return 0;
}

uint16_t rvt_ethdev_kernel_burst(const struct rvt_ethdev_queue *queue, bool transmit,
				 struct rte_mbuf **frames, uint16_t count)
{
	RVT_NO_CANCEL();

	return transmit ? rte_eth_tx_burst(queue->port, queue->index, frames, count)
			: rte_eth_rx_burst(queue->port, queue->index, frames, count);
}

/* Virtual ports stand on sockets and files. Only memif and pairs of rings are known not to. */
static bool enters_kernel(const struct rvt_ethdev *ethdev)
{
	struct rte_eth_dev_info info;

	return rte_eth_dev_info_get(ethdev->id, &info) ||
	       (!strcmp(rte_bus_name(rte_dev_bus(info.device)), "vdev") &&
		strcmp(info.driver_name, "net_memif") != 0 &&
		strcmp(info.driver_name, "net_ring") != 0);
}

static int set_up_queues(struct rvt_ethdev *ethdev)
{
	uint16_t rx_size = ethdev->ring, tx_size = ethdev->ring;
	int result = rte_eth_dev_adjust_nb_rx_tx_desc(ethdev->id, &rx_size, &tx_size);

	if (result)
		return rvt_ethdev_fail(ethdev, result, "size the rings of");
	ethdev->ring = RTE_MAX(rx_size, tx_size);

	int error = create_pool(ethdev);

	for (uint16_t i = 0; i < ethdev->queue_count && !error; i++) {
		ethdev->queue[i].port = ethdev->id;
		ethdev->queue[i].index = i;
		ethdev->queue[i].enters_kernel = enters_kernel(ethdev);
		result = rte_eth_rx_queue_setup(ethdev->id, i, rx_size, ethdev->numa_node, NULL,
						ethdev->pool)
				 ?: rte_eth_tx_queue_setup(ethdev->id, i, tx_size,
							   ethdev->numa_node, NULL);
		if (result)
			error = rvt_ethdev_fail(ethdev, result, "set up the queues of");
	}
	return error;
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
	ethdev->numa_node = rte_eth_dev_socket_id(ethdev->id);
	return choose_path_mtu(ethdev)
		       ?: configure(ethdev) ?: set_up_queues(ethdev) ?: ethdev->kind->start(ethdev);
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
		error = rvt_thread_start(&ethdev->watcher, "rvt-link", RVT_CPU_NONE,
					 ethdev->kind->watch, ethdev);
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
	*ethdev = (struct rvt_ethdev){.options = *options, .wait_fd = -1, .stop_fd = -1};
	ethdev->options.engines = options->engines ?: 1;

	int error = open_port(ethdev);

	if (error) {
		rvt_ethdev_close(ethdev);
		return errno = error;
	}
	*result = ethdev;
	return 0;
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
	rte_mempool_free(ethdev->pool);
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
