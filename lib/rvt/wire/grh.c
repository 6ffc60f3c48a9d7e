/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/grh.h"

#include "wire/gid.h"

#include <rte_ip.h>

#define FLOW_LABEL_MASK 0xfffff /* UCX sets the bits above it too */
#define GRH_VERSION 6u
#define GRH_NEXT_IS_BTH 0x1b
#define ICRC_SIZE 4
#define UDP_SIZE 8
#define REPLY_HOP_LIMIT 0xff
#define IPV4_OFFSET (sizeof(struct ibv_grh) - sizeof(struct rte_ipv4_hdr))

static void build_ipv4(const struct rvt_origin *origin, uint16_t length, struct ibv_grh *grh)
{
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = origin->traffic_class,
		.total_length = htobe16(sizeof(ip) + length),
		.fragment_offset = htobe16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = origin->hop_limit,
		.next_proto_id = IPPROTO_UDP,
	};

	memcpy(&ip.src_addr, rvt_gid_ipv4_bytes(&origin->sgid), sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, rvt_gid_ipv4_bytes(&origin->dgid), sizeof(ip.dst_addr));
	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	memset(grh, 0, IPV4_OFFSET);
	memcpy((char *)grh + IPV4_OFFSET, &ip, sizeof(ip));
}

void rvt_build_grh(const struct rvt_header *header, uint8_t link_layer, struct ibv_grh *grh)
{
	const struct rvt_origin *origin = header->origin;
	bool ethernet = link_layer == IBV_LINK_LAYER_ETHERNET;
	uint16_t length = (ethernet ? UDP_SIZE : 0) +
			  rvt_opcodes[rvt_header_opcode(header)].header_length +
			  RTE_ALIGN_CEIL(header->length, 4) + ICRC_SIZE;

	if (ethernet && rvt_gid_is_ipv4(&origin->sgid) && rvt_gid_is_ipv4(&origin->dgid)) {
		build_ipv4(origin, length, grh);
		return;
	}
	*grh = (struct ibv_grh){
		.version_tclass_flow = htobe32(GRH_VERSION << 28 | origin->traffic_class << 20 |
					       (origin->flow_label & FLOW_LABEL_MASK)),
		.paylen = htobe16(length),
		.next_hdr = ethernet ? IPPROTO_UDP : GRH_NEXT_IS_BTH,
		.hop_limit = origin->hop_limit,
		.sgid = origin->sgid,
		.dgid = origin->dgid,
	};
}

static union ibv_gid mapped_gid(rte_be32_t address)
{
	union ibv_gid gid;

	rvt_gid_set_ipv4(&gid, &address);
	return gid;
}

union ibv_gid rvt_read_grh(const struct ibv_grh *received, struct ibv_global_route *route)
{
	struct rte_ipv4_hdr ip;
	struct ibv_grh grh;
	uint32_t word;

	memcpy(&grh, (const char *)received, sizeof(grh)); /* a receive buffer may be unaligned */
	memcpy(&ip, (const char *)received + IPV4_OFFSET, sizeof(ip));
	word = be32toh(grh.version_tclass_flow);
	route->hop_limit = REPLY_HOP_LIMIT;
	if (word >> 28 != GRH_VERSION) {
		route->dgid = mapped_gid(ip.src_addr);
		route->traffic_class = ip.type_of_service;
		return mapped_gid(ip.dst_addr);
	}
	route->dgid = grh.sgid;
	route->traffic_class = word >> 20;
	route->flow_label = word & FLOW_LABEL_MASK;
	return grh.dgid;
}
