/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's IP addresses, and the link addresses that follow from them. */
#ifndef RVT_IP_ADDRESS_H
#define RVT_IP_ADDRESS_H

#include "rvt_driver.h"

#include <netinet/in.h>
#include <rte_ether.h>

#define RVT_IPV4_MAPPED_BITS (RVT_IPV4_IN_GID * 8)

struct rvt_ip_address {
	union ibv_gid gid;
	uint8_t prefix; /* in bits of the GID: 120 for an IPv4 /24 */
};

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

#endif
