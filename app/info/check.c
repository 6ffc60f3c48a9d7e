/* SPDX-License-Identifier: BSD-3-Clause */
/* --check: whether a host is ready to give rvt a port of its own. It only reads files. */
#include "app/info/info.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WANTED_MIB 512 /* of hugepages, and of memory that VFIO may lock */
#define DEVICES "sys/bus/pci/devices"
#define NODES "sys/devices/system/node"
#define PCI_CLASS_NETWORK 0x02
#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

enum verdict {
	FINE,
	SLOW,
	BROKEN
};

struct text {
	char text[4096];
};

static bool broken;

#define FORMAT_INTO(buffer, format) \
	do { \
		va_list args; \
		va_start(args, format); \
		vsnprintf(buffer, sizeof(buffer), format, args); \
		va_end(args); \
	} while (0)

PRINTF(3) static void report(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const words[] = {"ok", "warn", "FAIL"};
	char line[1024];

	FORMAT_INTO(line, format);
	printf("%-4s  %-10s %s\n", words[verdict], topic, line);
	broken |= verdict == BROKEN;
}

PRINTF(1) static void remedy(const char *format, ...)
{
	char line[1024];

	FORMAT_INTO(line, format);
	printf("%17sfix: %s\n", "", line);
}

/* Paths are relative to the root. A file that cannot be read is empty. */
PRINTF(1) static struct text read_file(const char *format, ...)
{
	struct text file = {0};
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	FORMAT_INTO(path, format);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return file;
	length = read(fd, file.text, sizeof(file.text) - 1);
	if (length > 0 && file.text[length - 1] == '\n')
		file.text[length - 1] = 0;
	close(fd);
	return file;
}

/* The last part of where a device's link points, or nothing. */
static struct text read_link(const char *address, const char *link)
{
	struct text target = {0}, last = {0};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), DEVICES "/%s/%s", address, link);
	if (readlink(path, target.text, sizeof(target.text) - 1) > 0)
		snprintf(last.text, sizeof(last.text), "%s", basename(target.text));
	return last;
}

PRINTF(2) static size_t find(glob_t *found, const char *format, ...)
{
	char pattern[PATH_MAX];

	FORMAT_INTO(pattern, format);
	*found = (glob_t){0};
	glob(pattern, 0, NULL, found);
	return found->gl_pathc;
}

static const char *after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? at + strlen(label) : "";
}

/* libnuma's parser knows only the CPUs of the machine that it runs on. */
static bool parse_cpus(const char *list, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	while (*list) {
		char *end;
		unsigned long first = strtoul(list, &end, 10), last = first;

		if (end != list && *end == '-') {
			list = end + 1;
			last = strtoul(list, &end, 10);
		}
		if (end == list || last < first || last >= CPU_SETSIZE || (*end && *end != ','))
			return false;
		while (first <= last)
			CPU_SET(first++, cpus);
		list = end + !!*end;
	}
	return true;
}

static bool includes(const char *list, const char *part)
{
	cpu_set_t all, wanted;

	if (!parse_cpus(list, &all) || !parse_cpus(part, &wanted))
		return false;
	CPU_AND(&all, &all, &wanted);
	return CPU_EQUAL(&all, &wanted);
}

static unsigned long free_hugepage_mib(const char *directory)
{
	unsigned long kib = 0;
	glob_t pools;

	for (size_t i = find(&pools, "%s/hugepages/hugepages-*kB", directory); i--;)
		kib += strtoul(strrchr(pools.gl_pathv[i], '-') + 1, NULL, 10) *
		       strtoul(read_file("%s/free_hugepages", pools.gl_pathv[i]).text, NULL, 10);
	globfree(&pools);
	return kib / 1024;
}

static void check_hugepages(void)
{
	unsigned long mib = free_hugepage_mib("sys/kernel/mm");

	if (mib >= WANTED_MIB) {
		report(FINE, "hugepages", "%lu MiB are free", mib);
		return;
	}
	report(SLOW, "hugepages", "%lu MiB are free; a port is faster with %d", mib, WANTED_MIB);
	remedy("hugeadm --pool-pages-min 2M:+%lu", (WANTED_MIB - mib + 1) / 2);
}

static void check_iommu(void)
{
	bool amd = strstr(read_file("proc/cpuinfo").text, "AuthenticAMD");
	glob_t groups;
	size_t count = find(&groups, "sys/kernel/iommu_groups/*");

	globfree(&groups);
	if (*read_file("sys/module/vfio/parameters/enable_unsafe_noiommu_mode").text == 'Y') {
		report(SLOW, "iommu",
		       "VFIO may run without one, and then a card can write anywhere");
		remedy("echo N >/sys/module/vfio/parameters/enable_unsafe_noiommu_mode");
	}
	if (count) {
		report(FINE, "iommu", "on, with %zu groups", count);
		return;
	}
	report(BROKEN, "iommu", "off or absent, so VFIO cannot take a port (iface= needs none)");
	remedy("enable %s in the firmware, add \"%siommu=pt\" to GRUB_CMDLINE_LINUX, then: "
	       "update-grub && reboot",
	       amd ? "AMD-Vi" : "VT-d", amd ? "" : "intel_iommu=on ");
}

static void check_module(void)
{
	if (!access("sys/bus/pci/drivers/vfio-pci", F_OK)) {
		report(FINE, "vfio", "vfio-pci is loaded");
		return;
	}
	report(BROKEN, "vfio", "vfio-pci is not loaded");
	remedy("modprobe vfio-pci");
}

static void check_memlock(void)
{
	struct text limits = read_file("proc/self/limits"), status = read_file("proc/self/status");
	const char *limit = after(limits.text, "Max locked memory");
	unsigned long kib = strtoul(limit, NULL, 10) / 1024;

	if (strtoull(after(status.text, "CapEff:"), NULL, 16) & 1 << CAP_IPC_LOCK ||
	    limit[strspn(limit, " ")] == 'u') {
		report(FINE, "memlock", "no limit");
	} else if (kib >= WANTED_MIB * 1024) {
		report(FINE, "memlock", "%lu MiB", kib / 1024);
	} else {
		report(BROKEN, "memlock", "%lu KiB, but VFIO locks a port's memory", kib);
		remedy("echo \"$USER - memlock unlimited\" | sudo tee "
		       "/etc/security/limits.d/rvt.conf, and log in again");
	}
}

static void check_isolation(const char *cpus)
{
	struct text isolated = read_file("sys/devices/system/cpu/isolated");
	struct text online = read_file("sys/devices/system/cpu/online");
	const char *last = online.text + strlen(online.text);

	if (cpus && !includes(online.text, cpus)) {
		report(BROKEN, "cores", "not all of %s exist and are online", cpus);
		remedy("choose lcores= from %s", online.text);
		return;
	}
	if (cpus ? includes(isolated.text, cpus) : *isolated.text) {
		report(FINE, "cores", "isolated: %s", isolated.text);
		return;
	}
	while (last > online.text && !strchr(",-", last[-1]))
		last--;
	report(SLOW, "cores", "isolated: %s, so other tasks can interrupt an lcore",
	       *isolated.text ? isolated.text : "none");
	cpus = cpus ? cpus : last;
	remedy("add \"isolcpus=%s nohz_full=%s\" to GRUB_CMDLINE_LINUX, then: update-grub && "
	       "reboot",
	       cpus, cpus);
}

/* These drivers leave DMA to whoever owns the group. */
static bool shares_a_group(const char *driver)
{
	return !*driver || !strcmp(driver, "vfio-pci") || !strcmp(driver, "pci-stub") ||
	       !strcmp(driver, "pcieport");
}

static void check_group(const char *address, const char *group)
{
	bool viable = true;
	glob_t members;

	for (size_t i = find(&members, "sys/kernel/iommu_groups/%s/devices/*", group); i--;) {
		const char *other = basename(members.gl_pathv[i]);
		struct text driver = read_link(other, "driver");

		if (!strcmp(other, address) || shares_a_group(driver.text))
			continue;
		viable = false;
		report(BROKEN, "group", "%s shares IOMMU group %s with %s, which %s drives",
		       address, group, other, driver.text);
		remedy("dpdk-devbind.py -b vfio-pci %s, or move the card to another slot", other);
	}
	globfree(&members);
	if (viable)
		report(FINE, "group", "IOMMU group %s of %s is viable", group, address);
}

static void check_binding(const char *address, const char *group)
{
	struct text driver = read_link(address, "driver");
	char node[sizeof(struct text) + 16];

	if (strcmp(driver.text, "vfio-pci") != 0) {
		report(BROKEN, "binding", "%s is bound to %s, not vfio-pci", address,
		       *driver.text ? driver.text : "no driver");
		remedy("dpdk-devbind.py -b vfio-pci %s", address);
		return;
	}
	snprintf(node, sizeof(node), "dev/vfio/%s", group);
	if (*group && access(node, R_OK | W_OK)) {
		report(BROKEN, "binding", "%s is bound to vfio-pci, but this user cannot open /%s",
		       address, node);
		remedy("sudo chown $USER /%s", node);
		return;
	}
	report(FINE, "binding", "%s is bound to vfio-pci", address);
}

static void check_placement(const char *address, const char *cpus)
{
	struct text number = read_file(DEVICES "/%s/numa_node", address), local;
	int node = *number.text ? strtol(number.text, NULL, 10) : -1;
	char directory[64];
	unsigned long mib;

	if (node < 0) {
		report(FINE, "numa", "%s belongs to no node", address);
		return;
	}
	snprintf(directory, sizeof(directory), NODES "/node%d", node);
	local = read_file("%s/cpulist", directory);
	mib = free_hugepage_mib(directory);
	if (cpus && !includes(local.text, cpus)) {
		report(SLOW, "numa", "%s is on node %d, and not all of CPUs %s are", address, node,
		       cpus);
		remedy("choose lcores= from %s", local.text);
	} else {
		report(FINE, "numa", "%s is on node %d, with CPUs %s", address, node, local.text);
	}
	if (mib >= WANTED_MIB)
		return;
	report(SLOW, "numa", "node %d has %lu MiB of hugepages free", node, mib);
	remedy("numactl -m %d sysctl vm.nr_hugepages_mempolicy=%lu", node,
	       strtoul(read_file("%s/hugepages/hugepages-2048kB/nr_hugepages", directory).text,
		       NULL, 10) +
		       (WANTED_MIB - mib + 1) / 2);
}

/* As sysfs has it. */
static struct text full_address(const char *name)
{
	struct text address;

	snprintf(address.text, sizeof(address.text), "%s%.60s",
		 strchr(name, ':') == strrchr(name, ':') ? "0000:" : "", name);
	return address;
}

/* DPDK drives these cards through their kernel driver, and loses them if they are given to VFIO. */
static bool is_bifurcated(const char *address)
{
	struct text driver = read_link(address, "driver");

	return !strcmp(driver.text, "mlx4_core") || !strcmp(driver.text, "mlx5_core");
}

static bool need_vfio(char *const *names)
{
	bool needed = !*names;

	for (; *names; names++)
		needed |= !is_bifurcated(full_address(*names).text);
	return needed;
}

static void check_device(const char *name, const char *cpus)
{
	struct text full = full_address(name), group;
	const char *address = full.text;

	if (!*read_file(DEVICES "/%s/class", address).text) {
		report(BROKEN, "binding", "there is no PCI device %s", name);
		remedy("find its address with: dpdk-devbind.py --status-dev net");
		return;
	}
	group = read_link(address, "iommu_group");
	if (is_bifurcated(address)) {
		report(FINE, "binding", "%s stays bound to %s", address,
		       read_link(address, "driver").text);
	} else {
		check_binding(address, group.text);
		if (*group.text)
			check_group(address, group.text);
	}
	check_placement(address, cpus);
}

static void check_bound_ports(const char *cpus)
{
	bool any = false;
	glob_t devices;

	for (size_t i = 0, count = find(&devices, DEVICES "/*"); i < count; i++) {
		const char *address = basename(devices.gl_pathv[i]);
		struct text class = read_file(DEVICES "/%s/class", address);

		if (strtoul(class.text, NULL, 16) >> 16 != PCI_CLASS_NETWORK ||
		    strcmp(read_link(address, "driver").text, "vfio-pci") != 0)
			continue;
		any = true;
		check_device(address, cpus);
	}
	globfree(&devices);
	if (any)
		return;
	report(BROKEN, "binding", "no network port is bound to vfio-pci");
	remedy("pick one from dpdk-devbind.py --status-dev net, then: rvt-info --check ADDRESS");
}

int info_check(const char *root, char *const *addresses, const char *cpus)
{
	cpu_set_t parsed;

	if (cpus && (!*cpus || !parse_cpus(cpus, &parsed)))
		errx(2, "--lcores takes a list of CPUs such as 2,4-5, not \"%s\"", cpus);
	if (chdir(root) || access("sys", F_OK))
		err(2, "cannot read /sys under %s", root);
	check_hugepages();
	if (need_vfio(addresses)) {
		check_iommu();
		check_module();
	}
	if (!*addresses)
		check_bound_ports(cpus);
	for (; *addresses; addresses++)
		check_device(*addresses, cpus);
	check_memlock();
	check_isolation(cpus);
	return broken;
}
