/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether the kernel will hand a PCI device over, and if not, why. An address is in full form. */
#ifndef RVT_BUS_PCI_BINDING_H
#define RVT_BUS_PCI_BINDING_H

#include <limits.h>

#define RVT_PCI_SYSFS "/sys/bus/pci/devices"

int rvt_pci_check_present(const char *address);

/** The last part of where a link of the device points, in @p target; or NULL. */
const char *rvt_pci_sysfs_link(const char *address, const char *link, char target[PATH_MAX]);

/** Opens /dev/vfio/@p node on behalf of a device. */
int rvt_vfio_open_node(const char *address, const char *node, int *fd);

/** Opens the device's IOMMU group, if the device is bound to vfio-pci and the group is viable. */
int rvt_vfio_open_group(const char *address, int *fd);

#endif
