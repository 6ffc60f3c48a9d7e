/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/roce/kernel.h"

#include "drivers/common/roce/frame.h"
#include "util/log.h"
#include "wire/sockaddr.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <unistd.h>

int rvt_kernel_find_interface(const char *name, int *index)
{
	*index = (int)if_nametoindex(name);
	if (!*index)
		return rvt_fail(ENODEV, "cannot open %s: there is no such interface. See: ip link",
				name);
	return 0;
}

static bool gid_of(int family, const void *address, union ibv_gid *gid)
{
	if (family == AF_INET)
		rvt_gid_set_ipv4(gid, address);
	else if (family == AF_INET6)
		memcpy(gid, address, sizeof(*gid));
	return family == AF_INET || family == AF_INET6;
}

static bool is_link_local(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

/* Adds to a list in an option's text, if it fits. */
static void append(char *list, const char *item)
{
	size_t used = strlen(list);

	if (used + 1 + strlen(item) < RVT_OPTION_TEXT_MAX)
		snprintf(list + used, RVT_OPTION_TEXT_MAX - used, "%s%s", used ? "+" : "", item);
}

/* IPv4 comes first, as getifaddrs() has it. Link-local addresses come and go, so they stay out. */
static void list_addresses(const struct ifaddrs *entry, const char *iface, char *list)
{
	for (unsigned int count = 0; entry && count < RVT_IP_MAX_ADDRESSES;
	     entry = entry->ifa_next) {
		char item[INET6_ADDRSTRLEN + 8];
		union ibv_gid gid, mask;

		if (strcmp(entry->ifa_name, iface) != 0 || !rvt_is_ip(entry->ifa_addr) ||
		    !rvt_is_ip(entry->ifa_netmask))
			continue;
		gid = rvt_gid_of_sockaddr(entry->ifa_addr);
		mask = rvt_gid_of_sockaddr(entry->ifa_netmask);
		if (is_link_local(&gid))
			continue;
		snprintf(item, sizeof(item), "%s/%d", rvt_gid_format(&gid).text,
			 __builtin_popcountll(mask.global.subnet_prefix) +
				 __builtin_popcountll(mask.global.interface_id) -
				 (rvt_gid_is_ipv4(&gid) ? 16 : 0));
		append(list, item);
		count++;
	}
}

static bool is_default_route(const struct nlmsghdr *message, int index, union ibv_gid *gateway)
{
	const struct rtmsg *route = NLMSG_DATA(message);
	int left = (int)RTM_PAYLOAD(message);
	bool ours = false, routed = false;

	for (const struct rtattr *attr = RTM_RTA(route); RTA_OK(attr, left);
	     attr = RTA_NEXT(attr, left)) {
		if (attr->rta_type == RTA_OIF)
			ours = *(const int *)RTA_DATA(attr) == index;
		else if (attr->rta_type == RTA_GATEWAY)
			routed = gid_of(route->rtm_family, RTA_DATA(attr), gateway);
	}
	return ours && routed && !route->rtm_dst_len;
}

static bool find_gateway(int index, int family, union ibv_gid *gateway)
{
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
	} request = {{sizeof(request), RTM_GETROUTE, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
		     {.rtm_family = family}};
	alignas(struct nlmsghdr) char reply[16384];
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	bool more = fd >= 0 && send(fd, &request, sizeof(request), 0) > 0, found = false;

	while (more) {
		ssize_t left = recv(fd, reply, sizeof(reply), 0);

		more = left > 0;
		for (struct nlmsghdr *message = (struct nlmsghdr *)reply;
		     more && NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
			more = message->nlmsg_type == RTM_NEWROUTE;
			found = more && is_default_route(message, index, gateway);
			more = more && !found;
		}
	}
	if (fd >= 0)
		close(fd);
	return found;
}

static void list_gateways(int index, struct rvt_ip_options *options)
{
	struct rvt_ip_address own[RVT_IP_MAX_ADDRESSES];
	static const int families[] = {AF_INET, AF_INET6};
	unsigned int count;

	if (rvt_ip_parse("ip", options->ip, own, RTE_DIM(own), &count))
		return;
	for (unsigned int i = 0; i < RTE_DIM(families); i++) {
		union ibv_gid gateway;

		if (!find_gateway(index, families[i], &gateway))
			continue;

		bool reachable = is_link_local(&gateway);

		for (unsigned int j = 0; j < count; j++)
			reachable |= rvt_ip_in_subnet(&own[j], &gateway);
		if (reachable)
			append(options->gateway, rvt_gid_format(&gateway).text);
	}
}

int rvt_kernel_default_options(const char *iface, struct rvt_ip_options *options)
{
	struct ifaddrs *list;
	int index, error = rvt_kernel_find_interface(iface, &index);

	/* The interface's own addresses and routes are those of its untagged network. */
	if (error || options->vlan)
		return error;
	if (!*options->ip) {
		if (getifaddrs(&list))
			return rvt_fail(errno, "cannot list the addresses of %s: %m", iface);
		list_addresses(list, iface, options->ip);
		freeifaddrs(list);
	}
	if (!*options->ip)
		return rvt_fail(EINVAL, "%s has no address: add one, as in ip=10.0.0.1/24", iface);
	if (!*options->gateway)
		list_gateways(index, options);
	return 0;
}

static int guard_address(const struct sockaddr *address, const union ibv_gid *gid,
			 struct rvt_kernel_guard *guard)
{
	struct sock_fprog discard = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
	size_t size =
		rvt_gid_is_ipv4(gid) ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
	struct sockaddr_in6 bound; /* either kind has its port in the same place */
	int fd = socket(address->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return rvt_fail(errno, "cannot open a UDP socket: %m");
	guard->fd[guard->count++] = fd;
	memcpy(&bound, address, size);
	bound.sin6_port = htons(RVT_ROCE_UDP_PORT);
	setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &discard, sizeof(discard));

	/* An IPv6 address is tentative for its first second. */
	setsockopt(fd, SOL_IP, IP_FREEBIND, &(int){1}, sizeof(int));
	if (bind(fd, (struct sockaddr *)&bound, size))
		return rvt_fail(
			errno,
			"cannot take UDP port %d of %s: %m. If another program or soft-RoCE "
			"has it, give this one its own ip=, or share the port through rvtd",
			RVT_ROCE_UDP_PORT, rvt_gid_format(gid).text);
	return 0;
}

/* The address may be on another interface, such as a VLAN's: the kernel has it all the same. */
int rvt_kernel_share(const char *iface, struct rvt_ip_host *host, struct rvt_kernel_guard *guard)
{
	struct ifaddrs *list;
	int error = 0;

	if (getifaddrs(&list))
		return rvt_fail(errno, "cannot list the addresses of %s: %m", iface);
	for (const struct ifaddrs *entry = list; entry && !error; entry = entry->ifa_next) {
		union ibv_gid gid;
		int index;

		if (!rvt_is_ip(entry->ifa_addr))
			continue;
		gid = rvt_gid_of_sockaddr(entry->ifa_addr);
		index = rvt_ip_find(host, &gid);
		if (index < 0 || host->kernel_owned >> index & 1)
			continue;
		host->kernel_owned |= 1u << index;
		error = guard_address(entry->ifa_addr, &gid, guard);
	}
	freeifaddrs(list);
	return error;
}

void rvt_kernel_release(struct rvt_kernel_guard *guard)
{
	while (guard->count)
		close(guard->fd[--guard->count]);
}
