/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/bus/pci/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/log.h"

int rvt_pci_check_present(const char *address)
{
	char target[PATH_MAX];

	if (!rvt_pci_sysfs_link(address, "subsystem", target))
		return rvt_fail(ENODEV, "cannot open %s: there is no such device. See lspci -D",
				address);
	return 0;
}

const char *rvt_pci_sysfs_link(const char *address, const char *link, char target[PATH_MAX])
{
	char path[PATH_MAX];
	ssize_t length;

	snprintf(path, sizeof(path), RVT_PCI_SYSFS "/%s/%s", address, link);
	length = readlink(path, target, PATH_MAX - 1);
	if (length <= 0)
		return NULL;
	target[length] = '\0';
	return basename(target);
}

int rvt_vfio_open_node(const char *address, const char *node, int *fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/vfio/%s", node);
	*fd = open(path, O_RDWR | O_CLOEXEC);
	if (*fd >= 0)
		return 0;
	if (errno == EBUSY)
		return rvt_fail(EBUSY, "cannot open %s: it is in use. See: fuser -v %s", address,
				path);
	if (errno == EACCES)
		return rvt_fail(EACCES, "cannot open %s: no access to %s. Run: sudo chown $USER %s",
				address, path, path);
	return rvt_fail(errno, "cannot open %s: %s: %m. Run: modprobe vfio-pci", address, path);
}

int rvt_vfio_open_group(const char *address, int *fd)
{
	struct vfio_group_status status = {.argsz = sizeof(status)};
	char group_path[PATH_MAX], driver_path[PATH_MAX];
	const char *group = rvt_pci_sysfs_link(address, "iommu_group", group_path);
	const char *driver = rvt_pci_sysfs_link(address, "driver", driver_path);
	int error;

	if (!group)
		return rvt_fail(ENODEV,
				"cannot open %s: no IOMMU covers it. Enable one in the BIOS, and "
				"boot with intel_iommu=on",
				address);
	if (!driver || strcmp(driver, "vfio-pci") != 0)
		return rvt_fail(EBUSY,
				"cannot open %s: it is bound to %s, not vfio-pci. Run: "
				"dpdk-devbind.py -b vfio-pci %s",
				address, driver ? driver : "no driver", address);
	error = rvt_vfio_open_node(address, group, fd);
	if (error ||
	    (!ioctl(*fd, VFIO_GROUP_GET_STATUS, &status) && status.flags & VFIO_GROUP_FLAGS_VIABLE))
		return error;
	close(*fd);
	*fd = -1;
	return rvt_fail(EBUSY,
			"cannot open %s: its IOMMU group is not viable. Bind every device in "
			"/sys/kernel/iommu_groups/%s/devices to vfio-pci",
			address, group);
}
