/* SPDX-License-Identifier: BSD-3-Clause */
/* IP addresses, which are always held as GIDs: an IPv4 address is an IPv4-mapped one. */
#ifndef RVT_IP_ADDRESS_H
#define RVT_IP_ADDRESS_H

#include "verbs/device.h"

#include <netinet/in.h>
#include <rte_ether.h>

#define RVT_IPV4_MAPPED_BITS 96

struct rvt_ip_address {
	union ibv_gid gid;
	uint8_t prefix; /* in bits of the GID: 120 for an IPv4 /24 */
};

struct rvt_ip_text {
	char text[INET6_ADDRSTRLEN];
};

/** For a message: rvt_ip_format(&gid).text. */
struct rvt_ip_text rvt_ip_format(const union ibv_gid *gid);

/**
 * Reads a list such as "10.0.0.1/24+fd00::1" into at most @p capacity entries. A missing prefix
 * is /24 or /64. An error names @p key.
 */
int rvt_ip_parse(const char *key, const char *text, struct rvt_ip_address *list,
		 unsigned int capacity, unsigned int *count);

bool rvt_ip_in_subnet(const struct rvt_ip_address *subnet, const union ibv_gid *gid);

/** The Ethernet group of a multicast address. */
struct rte_ether_addr rvt_ip_multicast_mac(const union ibv_gid *group);

/** The group on which an IPv6 address is solicited. */
union ibv_gid rvt_ip_solicited_node(const union ibv_gid *gid);

/** The EUI-64 of a MAC address, which is also a RoCE device's GUID. */
__be64 rvt_ip_interface_id(const struct rte_ether_addr *mac);

/** @p address is four bytes in wire order. */
static inline void rvt_ip_set_ipv4(union ibv_gid *gid, const void *address)
{
	uint32_t word;

	memcpy(&word, address, sizeof(word));
	gid->global.subnet_prefix = 0;
	gid->global.interface_id = htole64((uint64_t)le32toh(word) << 32 | 0xffff0000);
}

static inline const uint8_t *rvt_ip_ipv4_bytes(const union ibv_gid *gid)
{
	return gid->raw + RVT_IPV4_MAPPED_BITS / 8;
}

/** Whether this is :: or 0.0.0.0. */
static inline bool rvt_ip_is_unspecified(const union ibv_gid *gid)
{
	return rvt_gid_equal(gid, &(union ibv_gid){0}) ||
	       rvt_gid_equal(gid, &(union ibv_gid){.raw = {[10] = 0xff, [11] = 0xff}});
}

#endif
