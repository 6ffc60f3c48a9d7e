/* SPDX-License-Identifier: BSD-3-Clause */
/* Ethernet and IP headers as bytes, at any alignment. */
#ifndef RVT_IP_WIRE_H
#define RVT_IP_WIRE_H

#include "drivers/common/ip/address.h"

enum {
	RVT_ETHER_SOURCE = 6,
	RVT_ETHER_TYPE = 12,
	RVT_ETHER_SIZE = 14,
	RVT_VLAN_SIZE = 4,
	RVT_VLAN_ID_MASK = 0xfff,
	RVT_ETHER_MIN_FRAME = 60,

	RVT_IPV4_PLAIN = 0x45, /* the first byte of a header without options */
	RVT_IPV4_TOS = 1,
	RVT_IPV4_LENGTH = 2,
	RVT_IPV4_FRAGMENT = 6,
	RVT_IPV4_TTL = 8,
	RVT_IPV4_PROTOCOL = 9,
	RVT_IPV4_CHECKSUM = 10,
	RVT_IPV4_SOURCE = 12,
	RVT_IPV4_DESTINATION = 16,
	RVT_IPV4_SIZE = 20,
	RVT_IPV4_DONT_FRAGMENT = 0x4000,
	RVT_IPV4_MORE_FRAGMENTS = 0x2000,
	RVT_IPV4_OFFSET_MASK = 0x1fff,

	RVT_IPV6_LENGTH = 4,
	RVT_IPV6_PROTOCOL = 6,
	RVT_IPV6_HOP_LIMIT = 7,
	RVT_IPV6_SOURCE = 8,
	RVT_IPV6_DESTINATION = 24,
	RVT_IPV6_SIZE = 40,
	RVT_IPV6_FLOW_MASK = 0xfffff,

	RVT_IP_DEFAULT_HOPS = 64,
	RVT_ECN_CAPABLE = 2,
	RVT_ECN_CONGESTED = 3,
	RVT_ECN_MASK = 3,
};

typedef uint16_t rvt_wire16 __attribute__((aligned(1), may_alias));
typedef uint32_t rvt_wire32 __attribute__((aligned(1), may_alias));
typedef uint64_t rvt_wire64 __attribute__((aligned(1), may_alias));

/** The word of so many bits at @p address, as an lvalue, with its bytes as they lie. */
#define RVT_WIRE(bits, address) (*(rvt_wire##bits *)(address))

/** Adds the halves of a one's complement sum until 16 bits are left. */
static inline uint16_t rvt_checksum_fold(uint64_t sum)
{
	uint32_t word = (sum + (sum << 32 | sum >> 32)) >> 32;

	return (word + (word << 16 | word >> 16)) >> 16;
}

/** The one's complement sum of some bytes, to be folded and stored without swapping. */
uint64_t rvt_checksum_add(const void *data, uint32_t length);

/** The same for an IPv4 header without options. */
static inline uint64_t rvt_ipv4_sum(const uint8_t *ip)
{
	return (uint64_t)RVT_WIRE(32, ip) + RVT_WIRE(32, ip + 4) + RVT_WIRE(32, ip + 8) +
	       RVT_WIRE(32, ip + 12) + RVT_WIRE(32, ip + 16);
}

/**
 * Steps over the Ethernet header of a frame that has room for a tagged one. Gives its type in
 * wire order, and changes @p tci only if it has a tag.
 */
static inline const uint8_t *rvt_ether_payload(const uint8_t *frame, uint16_t *type, uint16_t *tci)
{
	*type = RVT_WIRE(16, frame + RVT_ETHER_TYPE);
	if (likely(*type != RTE_BE16(RTE_ETHER_TYPE_VLAN)))
		return frame + RVT_ETHER_SIZE;
	*tci = be16toh(RVT_WIRE(16, frame + RVT_ETHER_SIZE));
	*type = RVT_WIRE(16, frame + RVT_ETHER_TYPE + RVT_VLAN_SIZE);
	return frame + RVT_ETHER_SIZE + RVT_VLAN_SIZE;
}

/** Writes an Ethernet header, tagged unless @p tci is 0, and returns its end. */
uint8_t *rvt_ether_write(uint8_t *frame, const struct rte_ether_addr *destination,
			 const struct rte_ether_addr *source, uint16_t tci, uint16_t type);

struct rvt_ip_header {
	const union ibv_gid *source, *destination; /* the destination decides the version */
	uint32_t flow_label;
	uint16_t payload_length;
	uint8_t protocol, traffic_class, hop_limit;
};

static inline uint16_t rvt_ip_ether_type(const union ibv_gid *gid)
{
	return rvt_gid_is_ipv4(gid) ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6;
}

/** Writes an IP header and returns its end. */
uint8_t *rvt_ip_write(uint8_t *ip, const struct rvt_ip_header *header);

#endif
