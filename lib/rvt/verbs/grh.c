/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/grh.h"

#include "verbs/object.h"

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

	memcpy(&ip.src_addr, &origin->sgid.raw[12], sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, &origin->dgid.raw[12], sizeof(ip.dst_addr));
	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	memset(grh, 0, IPV4_OFFSET);
	memcpy((char *)grh + IPV4_OFFSET, &ip, sizeof(ip));
}

void rvt_build_grh(const struct rvt_device *device, const struct rvt_header *header,
		   struct ibv_grh *grh)
{
	const struct rvt_origin *origin = header->origin;
	bool ethernet = device->port.attr.link_layer == IBV_LINK_LAYER_ETHERNET;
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
	union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};

	memcpy(&gid.raw[12], &address, sizeof(address));
	return gid;
}

/* Reads the route back to the sender, and returns the GID that it sent to. */
static union ibv_gid read_route(const struct ibv_grh *received, struct ibv_global_route *route)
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

/* A reply to a multicast comes from the first address of the sender's IP version. */
static int reply_gid_index(const struct rvt_device *device, const union ibv_gid *own,
			   const union ibv_gid *peer)
{
	if (!rvt_gid_is_multicast(own))
		return rvt_find_gid(device, own);
	for (int index = 0; index < device->port.attr.gid_tbl_len; index++)
		if (!rvt_gid_is_empty(&device->port.gid[index]) &&
		    rvt_gid_is_ipv4(&device->port.gid[index]) == rvt_gid_is_ipv4(peer))
			return index;
	return -1;
}

int rvt_init_ah_from_wc(struct ibv_context *context, uint8_t port, const struct ibv_wc *wc,
			const struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	const struct rvt_device *device;
	union ibv_gid own;
	int index;

	RVT_REQUIRE(context, wc, attr);
	if (rvt_check_port(port, "port"))
		return EINVAL;
	device = rvt_device_of(context);
	*attr = (struct ibv_ah_attr){
		.dlid = wc->slid,
		.sl = device->port.attr.link_layer == IBV_LINK_LAYER_ETHERNET ? 0 : wc->sl,
		.src_path_bits = wc->dlid_path_bits,
		.is_global = !!(wc->wc_flags & IBV_WC_GRH),
		.port_num = port,
	};
	if (!attr->is_global)
		return 0;
	RVT_REQUIRE(grh);
	own = read_route(grh, &attr->grh);
	index = reply_gid_index(device, &own, &attr->grh.dgid);
	if (index < 0)
		return rvt_fail(EINVAL, "the grh is not addressed to a GID of %s",
				device->ibv.name);
	attr->grh.sgid_index = index;
	return 0;
}
