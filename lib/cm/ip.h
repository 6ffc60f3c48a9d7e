/* SPDX-License-Identifier: BSD-3-Clause */
/* IP addresses as GIDs, in which form the manager compares them: IPv4 ones are mapped. */
#ifndef RVT_CM_IP_H
#define RVT_CM_IP_H

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

#define RVT_IPV4_IN_GID 12

static inline bool rvt_ip_equal(const union ibv_gid *a, const union ibv_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool rvt_ip_is_v4(const union ibv_gid *ip)
{
	return IN6_IS_ADDR_V4MAPPED(ip->raw);
}

static inline bool rvt_ip_is_any(const union ibv_gid *ip)
{
	static const union ibv_gid any_v4 = {.raw = {[10] = 0xff, [11] = 0xff}};

	return IN6_IS_ADDR_UNSPECIFIED(ip->raw) || rvt_ip_equal(ip, &any_v4);
}

static inline bool rvt_ip_is_loopback(const union ibv_gid *ip)
{
	return rvt_ip_is_v4(ip) ? ip->raw[RVT_IPV4_IN_GID] == IN_LOOPBACKNET
				: IN6_IS_ADDR_LOOPBACK(ip->raw);
}

static inline bool rvt_ip_is_multicast(const union ibv_gid *ip)
{
	return rvt_ip_is_v4(ip) ? ip->raw[RVT_IPV4_IN_GID] >> 4 == 0xe
				: IN6_IS_ADDR_MULTICAST(ip->raw);
}

static inline bool rvt_is_ip(const struct sockaddr *address)
{
	return address && (address->sa_family == AF_INET || address->sa_family == AF_INET6);
}

/** All zeros for an address of another family. */
static inline union ibv_gid rvt_ip_of(const struct sockaddr *address)
{
	union ibv_gid ip = {0};

	if (address->sa_family == AF_INET6) {
		memcpy(&ip, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(ip));
	} else if (address->sa_family == AF_INET) {
		ip.raw[10] = ip.raw[11] = 0xff;
		memcpy(ip.raw + RVT_IPV4_IN_GID, &((const struct sockaddr_in *)address)->sin_addr,
		       sizeof(struct in_addr));
	}
	return ip;
}

/** In host order. Both families keep it in the same place. */
static inline uint16_t rvt_port_of(const struct sockaddr *address)
{
	return rvt_is_ip(address) ? ntohs(((const struct sockaddr_in *)address)->sin_port) : 0;
}

static inline void rvt_set_address(struct sockaddr_storage *address, const union ibv_gid *ip,
				   uint16_t port)
{
	struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};

	memcpy(&v4.sin_addr, ip->raw + RVT_IPV4_IN_GID, sizeof(v4.sin_addr));
	memcpy(&v6.sin6_addr, ip, sizeof(*ip));
	memset(address, 0, sizeof(*address));
	if (rvt_ip_is_v4(ip))
		memcpy(address, &v4, sizeof(v4));
	else
		memcpy(address, &v6, sizeof(v6));
}

#endif
