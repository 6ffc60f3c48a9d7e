/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/roce/port_kind.h"

#include "runtime/eal.h"
#include "util/fence.h"

#include <poll.h>
#include <unistd.h>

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

int rvt_ethdev_refuse_started(const struct rvt_ethdev *ethdev)
{
	return rvt_fail(EBUSY,
			"cannot open %s: the program has started it. Stop it first, or give rvt a "
			"pair of rings as its port",
			rvt_ethdev_name(ethdev));
}

int rvt_ethdev_plug(struct rvt_ethdev *ethdev, const char *driver, const char *format, ...)
{
	static unsigned int serial; /* DPDK needs unique names */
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
	if (link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN && !ethdev->kind->nominal_speed)
		ethdev->megabits = link.link_speed;
	return true;
}

static void set_queues(struct rvt_ethdev *ethdev, bool up)
{
	for (uint16_t i = 0; i < ethdev->queue_count; i++)
		ethdev->queue[i].up = up;
}

void rvt_ethdev_quiesce(struct rvt_ethdev *ethdev)
{
	struct rvt_ethdev_queue *end = ethdev->queue + ethdev->queue_count;

	set_queues(ethdev, false);
	rvt_fence_all_threads(); /* the fence that rvt_ethdev_enter() omits */
	for (struct rvt_ethdev_queue *queue = ethdev->queue; queue < end; queue++)
		while (queue->receiver == RVT_ETHDEV_INSIDE ||
		       queue->transmitter == RVT_ETHDEV_INSIDE)
			usleep(100);
}

void rvt_ethdev_set_link(struct rvt_ethdev *ethdev, bool up)
{
	if (up == rvt_ethdev_is_up(ethdev))
		return;
	set_queues(ethdev, up);
	ethdev->link_changes++;
	if (!up)
		rvt_ethdev_quiesce(ethdev);
}

bool rvt_ethdev_sleep(struct rvt_ethdev *ethdev, int milliseconds)
{
	return poll(&(struct pollfd){ethdev->stop_fd, POLLIN, 0}, 1, milliseconds) <= 0;
}

/* Reading the link's state can take a system call or a slow register read, so no engine does it. */
void rvt_ethdev_follow_link(struct rvt_ethdev *ethdev, bool (*is_up)(struct rvt_ethdev *ethdev))
{
	while (rvt_ethdev_sleep(ethdev, RVT_ETHDEV_CHECK_MS))
		rvt_ethdev_set_link(ethdev, is_up(ethdev));
}
