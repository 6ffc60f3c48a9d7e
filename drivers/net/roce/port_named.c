/* SPDX-License-Identifier: BSD-3-Clause */
/* port=: a NIC by its PCI address, or any DPDK port by its name. */
#include "drivers/bus/pci/binding.h"
#include "drivers/net/roce/port_kind.h"

#include <rte_flow.h>
#include <rte_pci.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_RING 1024
#define LINK_PATIENCE_MS 10000 /* copper takes seconds to negotiate */
#define LOCKED_MEBIBYTES 256   /* the heap on small pages, or a large pool, with room to spare */

/* DPDK's mlx drivers work beside the kernel's, and the uio ones need no IOMMU. */
static bool bound_without_vfio(const char *address)
{
	static const char *const drivers[] = {"mlx4_core", "mlx5_core", "igb_uio",
					      "uio_pci_generic"};
	char target[PATH_MAX];
	const char *driver = rvt_pci_sysfs_link(address, "driver", target);

	for (unsigned int i = 0; driver && i < RTE_DIM(drivers); i++)
		if (!strcmp(driver, drivers[i]))
			return true;
	return false;
}

/*
 * VFIO counts what it maps as locked. On hugepages DPDK carries on if that fails, with a port that
 * cannot reach its buffers. An inaccessible mapping meets the same rules, and takes no memory.
 */
static int check_memlock(const char *address)
{
	size_t size = (size_t)LOCKED_MEBIBYTES << 20;
	void *trial = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	if (trial != MAP_FAILED)
		return munmap(trial, size);
	return rvt_fail(ENOMEM,
			"cannot open %s: VFIO locks its buffers, and the memlock limit leaves less "
			"than %d MiB. Run: ulimit -l unlimited",
			address, LOCKED_MEBIBYTES);
}

/* DPDK reports all of these faults as a port that is not there. */
static int check_binding(const char *address)
{
	int group, error = rvt_pci_check_present(address);

	if (error || bound_without_vfio(address))
		return error;
	error = rvt_vfio_open_group(address, &group);
	if (error)
		return error;
	close(group);
	return check_memlock(address);
}

static bool find_port(struct rvt_ethdev *ethdev, const char *name)
{
	return rvt_eal_running() && !rte_eth_dev_get_port_by_name(name, &ethdev->id);
}

static int probe_pci(struct rvt_ethdev *ethdev, const char *address)
{
	bool first = !rvt_eal_running();
	int error = rvt_eal_start(address);

	if (error)
		return error;
	/* Probing again makes DPDK say why it failed. */
	if (!find_port(ethdev, address))
		rte_dev_probe(address);
	if (find_port(ethdev, address))
		return 0;
	return rvt_fail(ENODEV, "DPDK has no Ethernet port at %s: %s. %s", address,
			rvt_eal_complaint(ENODEV),
			first ? "Check that its driver is installed, and run rvt-info --check"
			      : "The EAL was running already: open this port first, or add -a and "
				"its address to RVT_EAL");
}

static int probe_virtual(struct rvt_ethdev *ethdev, const char *name)
{
	int error = rvt_eal_start(NULL);

	if (error || find_port(ethdev, name))
		return error;
	if (!strncmp(name, "net_", 4) && !rte_eal_hotplug_add("vdev", name, "") &&
	    find_port(ethdev, name)) {
		ethdev->created = true;
		return 0;
	}
	return rvt_fail(
		ENODEV,
		"DPDK has no port named %s. Give a PCI address such as 0000:3b:00.0, or make "
		"the port with --vdev in RVT_EAL; a kernel interface goes in iface=",
		name);
}

static int create(struct rvt_ethdev *ethdev)
{
	const struct rvt_ethdev_options *options = &ethdev->options;
	char address[PCI_PRI_STR_SIZE];
	struct rte_pci_addr parsed;
	int error = 0;

	if (rte_pci_addr_parse(options->port, &parsed)) {
		error = probe_virtual(ethdev, options->port);
		ethdev->foreign_buffers = true;
	} else {
		rte_pci_device_name(&parsed, address, sizeof(address));
		if (!find_port(ethdev, address))
			error = check_binding(address) ?: probe_pci(ethdev, address);
	}
	ethdev->ring = options->ring ?: DEFAULT_RING;
	ethdev->ip_mtu = RTE_MAX(options->path_mtu + RVT_ROCE_IP_OVERHEAD, (uint32_t)RTE_ETHER_MTU);

	/* Some NICs round a buffer's size down to a power of two. */
	ethdev->buffer_size = rte_align32pow2(ethdev->ip_mtu + RVT_FRAME_OVERHEAD);
	return error;
}

static int start(struct rvt_ethdev *ethdev)
{
	int error = rvt_ethdev_start(ethdev);

	if (error)
		return error;
	/* Neighbour discovery needs multicast too. A port that refuses has no filter, or is a VF.
	 */
	rte_eth_allmulticast_enable(ethdev->id);
	if (ethdev->queue_count > 1)
		rvt_ethdev_steer(ethdev);
	rvt_ethdev_set_link(ethdev, rvt_ethdev_query_link(ethdev));
	return 0;
}

static void *watch(void *ethdev)
{
	rvt_ethdev_follow_link(ethdev, rvt_ethdev_query_link);
	return NULL;
}

static int await_link(struct rvt_ethdev *ethdev)
{
	for (int waited = 0; waited < LINK_PATIENCE_MS && !rvt_ethdev_is_up(ethdev); waited += 10)
		rvt_ethdev_nap(ethdev, 10);
	if (!rvt_ethdev_is_up(ethdev))
		rvt_log(RVT_LOG_WARNING, "%s has no link. Check its cable",
			rvt_ethdev_name(ethdev));
	return 0;
}

static void destroy(struct rvt_ethdev *ethdev)
{
	if (ethdev->started && ethdev->queue_count > 1)
		rte_flow_flush(ethdev->id, &(struct rte_flow_error){0});
	rvt_ethdev_unplug(ethdev);
}

const struct rvt_ethdev_kind rvt_named_kind = {
	.create = create,
	.start = start,
	.watch = watch,
	.await_link = await_link,
	.destroy = destroy,
};
