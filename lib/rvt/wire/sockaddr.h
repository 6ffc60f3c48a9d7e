/* SPDX-License-Identifier: BSD-3-Clause */
/* Socket addresses, to and from GIDs. */
#ifndef RVT_WIRE_SOCKADDR_H
#define RVT_WIRE_SOCKADDR_H

#include "wire/gid.h"

static inline bool rvt_is_ip(const struct sockaddr *address)
{
	return address && (address->sa_family == AF_INET || address->sa_family == AF_INET6);
}

/** All zeros for an address of another family. */
static inline union ibv_gid rvt_gid_of_sockaddr(const struct sockaddr *address)
{
	union ibv_gid ip = {0};

	if (address->sa_family == AF_INET6)
		memcpy(&ip, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(ip));
	else if (address->sa_family == AF_INET)
		rvt_gid_set_ipv4(&ip, &((const struct sockaddr_in *)address)->sin_addr);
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

	memcpy(&v4.sin_addr, rvt_gid_ipv4_bytes(ip), sizeof(v4.sin_addr));
	memcpy(&v6.sin6_addr, ip, sizeof(*ip));
	memset(address, 0, sizeof(*address));
	if (rvt_gid_is_ipv4(ip))
		memcpy(address, &v4, sizeof(v4));
	else
		memcpy(address, &v6, sizeof(v6));
}

#endif
