/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/common/ip/wire.h"

uint64_t rvt_checksum_add(const void *data, uint32_t length)
{
	const uint8_t *byte = data;
	uint64_t sum = 0;

	for (; length >= 2; length -= 2, byte += 2)
		sum += RVT_WIRE(16, byte);
	return length ? sum + htobe16(*byte << 8) : sum;
}

uint8_t *rvt_ether_write(uint8_t *frame, const struct rte_ether_addr *destination,
			 const struct rte_ether_addr *source, uint16_t tci, uint16_t type)
{
	memcpy(frame, destination, sizeof(*destination));
	memcpy(frame + RVT_ETHER_SOURCE, source, sizeof(*source));
	if (tci) {
		RVT_WIRE(16, frame + RVT_ETHER_TYPE) = htobe16(RTE_ETHER_TYPE_VLAN);
		RVT_WIRE(16, frame + RVT_ETHER_SIZE) = htobe16(tci);
		frame += RVT_VLAN_SIZE;
	}
	RVT_WIRE(16, frame + RVT_ETHER_TYPE) = htobe16(type);
	return frame + RVT_ETHER_SIZE;
}

/* The ID stays 0, as RFC 6864 allows for a datagram that may not be fragmented. */
static uint8_t *write_ipv4(uint8_t *ip, const struct rvt_ip_header *header)
{
	memset(ip, 0, RVT_IPV4_SIZE);
	ip[0] = RVT_IPV4_PLAIN;
	ip[RVT_IPV4_TOS] = header->traffic_class;
	RVT_WIRE(16, ip + RVT_IPV4_LENGTH) = htobe16(RVT_IPV4_SIZE + header->payload_length);
	RVT_WIRE(16, ip + RVT_IPV4_FRAGMENT) = htobe16(RVT_IPV4_DONT_FRAGMENT);
	ip[RVT_IPV4_TTL] = header->hop_limit;
	ip[RVT_IPV4_PROTOCOL] = header->protocol;
	memcpy(ip + RVT_IPV4_SOURCE, rvt_gid_ipv4_bytes(header->source), 4);
	memcpy(ip + RVT_IPV4_DESTINATION, rvt_gid_ipv4_bytes(header->destination), 4);
	RVT_WIRE(16, ip + RVT_IPV4_CHECKSUM) = ~rvt_checksum_fold(rvt_ipv4_sum(ip));
	return ip + RVT_IPV4_SIZE;
}

uint8_t *rvt_ip_write(uint8_t *ip, const struct rvt_ip_header *header)
{
	if (rvt_gid_is_ipv4(header->destination))
		return write_ipv4(ip, header);
	RVT_WIRE(32, ip) = htobe32(6u << 28 | header->traffic_class << 20 |
				   (header->flow_label & RVT_IPV6_FLOW_MASK));
	RVT_WIRE(16, ip + RVT_IPV6_LENGTH) = htobe16(header->payload_length);
	ip[RVT_IPV6_PROTOCOL] = header->protocol;
	ip[RVT_IPV6_HOP_LIMIT] = header->hop_limit;
	memcpy(ip + RVT_IPV6_SOURCE, header->source, sizeof(union ibv_gid));
	memcpy(ip + RVT_IPV6_DESTINATION, header->destination, sizeof(union ibv_gid));
	return ip + RVT_IPV6_SIZE;
}
