/* SPDX-License-Identifier: BSD-3-Clause */
#include "subnet.h"

#include "util/compat.h"
#include "util/log.h"
#include "wire/packet.h"
#include "wire/sa.h"

#include <net/if_arp.h>
#include <netinet/if_ether.h>
#include <sys/param.h>

#define MANAGEMENT_PARTITION 0x7fff
#define FULL_MEMBERSHIP 0x8000

/* A join is repeated, ever more slowly, because a new subnet manager knows nothing of the last. */
#define FIRST_JOIN_INTERVAL 50000000ull
#define LAST_JOIN_INTERVAL 10000000000ull

struct arp_end {
	__be32 qpn; /* below 8 bits of flags */
	union ibv_gid gid;
	uint8_t ip[4];
} RVT_PACKED;

struct arp_packet {
	__be16 ethertype, reserved; /* IPoIB's header */
	__be16 hardware, protocol;
	uint8_t hardware_length, protocol_length;
	__be16 operation;
	struct arp_end sender, target;
} RVT_PACKED;

static struct ibv_port_attr query_port(const struct rvt_cm_subnet *subnet)
{
	struct ibv_port_attr port = {0};

	rvt_query_port(subnet->context, RVT_CM_PORT_NUM, &port);
	return port;
}

static bool find_ip(struct rvt_cm_subnet *subnet, int gid_count)
{
	for (; subnet->ip_index < gid_count; subnet->ip_index++)
		if (!rvt_query_gid(subnet->context, RVT_CM_PORT_NUM, subnet->ip_index,
				   &subnet->ip) &&
		    rvt_gid_is_ipv4(&subnet->ip))
			return true;
	return false;
}

static uint16_t management_pkey_index(const struct rvt_cm_subnet *subnet, int pkey_count)
{
	__be16 pkey;

	for (int index = 0; index < pkey_count; index++)
		if (!rvt_query_pkey(subnet->context, RVT_CM_PORT_NUM, index, &pkey) &&
		    (be16toh(pkey) & ~FULL_MEMBERSHIP) == MANAGEMENT_PARTITION)
			return index;
	return 0;
}

int rvt_cm_subnet_open(struct rvt_cm_subnet *subnet, struct ibv_pd *pd,
		       struct ibv_comp_channel *channel)
{
	const char *name = pd->context->device->name;
	struct ibv_port_attr port;

	subnet->context = pd->context;
	port = query_port(subnet);
	if (!find_ip(subnet, port.gid_tbl_len))
		return rvt_fail(
			EOPNOTSUPP,
			"cannot manage connections on %s: it has no IP addresses. Give an hfi "
			"device ip=, or exchange LIDs and QP numbers some other way",
			name);
	if (port.state != IBV_PORT_ACTIVE)
		return rvt_fail(ENETDOWN,
				"cannot manage connections on %s: its port is not active. Start a "
				"fabric manager, or raise wait=",
				name);
	if (!port.lid || !port.sm_lid)
		return rvt_fail(EOPNOTSUPP,
				"cannot manage connections on %s: it or its fabric manager has an "
				"extended LID. Have the manager give LIDs below 0xc000",
				name);
	rvt_query_gid(subnet->context, RVT_CM_PORT_NUM, 0, &subnet->gid);
	rvt_query_pkey(subnet->context, RVT_CM_PORT_NUM, 0, &subnet->pkey);
	return rvt_cm_datagram_open(&subnet->sa, pd, channel, IBV_QPT_UD,
				    management_pkey_index(subnet, port.pkey_tbl_len))
		       ?: rvt_cm_datagram_open(&subnet->ipoib, pd, channel, IBV_QPT_UD, 0);
}

static void leave_broadcast_group(struct rvt_cm_subnet *subnet)
{
	if (subnet->broadcast.mlid)
		rvt_detach_mcast(subnet->ipoib.qp, &subnet->broadcast.mgid, subnet->broadcast.mlid);
	subnet->broadcast.mlid = 0;
}

void rvt_cm_subnet_close(struct rvt_cm_subnet *subnet)
{
	leave_broadcast_group(subnet);
	rvt_cm_datagram_close(&subnet->ipoib);
	rvt_cm_datagram_close(&subnet->sa);
}

struct ibv_ah_attr rvt_cm_subnet_address(const struct rvt_cm_subnet *subnet, uint16_t lid,
					 uint8_t sl)
{
	struct ibv_ah_attr address = {.grh.sgid_index = subnet->ip_index,
				      .dlid = lid,
				      .sl = sl,
				      .port_num = RVT_CM_PORT_NUM};
	struct ibv_port_attr port = query_port(subnet);

	address.grh.dgid.global.subnet_prefix = subnet->gid.global.subnet_prefix;
	address.grh.dgid.global.interface_id = htobe64(lid >> port.lmc << port.lmc);
	if (lid >> port.lmc == port.lid >> port.lmc)
		address.grh.dgid = subnet->ip;
	return address;
}

static void ask_administrator(struct rvt_cm_subnet *subnet, const struct rvt_mad *mad)
{
	struct ibv_port_attr port = query_port(subnet);
	struct ibv_ah_attr address = {
		.dlid = port.sm_lid, .sl = port.sm_sl, .port_num = RVT_CM_PORT_NUM};

	if (port.state == IBV_PORT_ACTIVE)
		rvt_cm_datagram_send(&subnet->sa, &address, 1, mad, sizeof(*mad));
}

uint64_t rvt_cm_subnet_join(struct rvt_cm_subnet *subnet, uint64_t now)
{
	__be16 pkey = subnet->pkey | htobe16(FULL_MEMBERSHIP);
	struct rvt_mad mad;

	if (now < subnet->join_at)
		return subnet->join_at;
	rvt_sa_join_broadcast(&subnet->gid, pkey, &mad);
	ask_administrator(subnet, &mad);
	subnet->join_interval =
		MIN(MAX(2 * subnet->join_interval, FIRST_JOIN_INTERVAL), LAST_JOIN_INTERVAL);
	subnet->join_at = now + subnet->join_interval;
	return subnet->join_at;
}

static void joined(struct rvt_cm_subnet *subnet, const struct rvt_cm_sa_answer *answer)
{
	const struct rvt_cm_membership *group = &answer->membership;
	struct ibv_qp *qp = subnet->ipoib.qp;

	if (answer->status) {
		if (!subnet->warned)
			rvt_log(RVT_LOG_WARNING,
				"%s cannot join IPoIB's broadcast group (status %#x), and so can "
				"find no "
				"peer. Have the fabric manager create that group",
				subnet->context->device->name, answer->status);
		subnet->warned = true;
		return;
	}
	subnet->join_interval = LAST_JOIN_INTERVAL;
	if (group->mlid == subnet->broadcast.mlid && group->qkey == subnet->ipoib.qkey)
		return;
	leave_broadcast_group(subnet);
	subnet->ipoib.qkey = group->qkey;
	if (!rvt_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .qkey = group->qkey},
			   IBV_QP_STATE | IBV_QP_QKEY) &&
	    !rvt_attach_mcast(qp, &group->mgid, group->mlid))
		subnet->broadcast = *group;
}

void rvt_cm_subnet_ask_path(struct rvt_cm_subnet *subnet, const union ibv_gid *dgid,
			    uint64_t service_id, uint32_t transaction)
{
	struct ibv_sa_path_rec wanted = {.dgid = *dgid, .sgid = subnet->gid, .pkey = subnet->pkey};
	struct rvt_mad mad;

	rvt_cm_sa_get_path(&wanted, service_id, transaction, &mad);
	ask_administrator(subnet, &mad);
}

static struct arp_packet arp_from(const struct rvt_cm_subnet *subnet, uint16_t operation)
{
	struct arp_packet arp = {
		.ethertype = htobe16(ETHERTYPE_ARP),
		.hardware = htobe16(ARPHRD_INFINIBAND),
		.protocol = htobe16(ETHERTYPE_IP),
		.hardware_length = offsetof(struct arp_end, ip),
		.protocol_length = sizeof(arp.sender.ip),
		.operation = htobe16(operation),
		.sender = {.qpn = htobe32(subnet->ipoib.qp->qp_num), .gid = subnet->gid},
	};

	memcpy(arp.sender.ip, rvt_gid_ipv4_bytes(&subnet->ip), sizeof(arp.sender.ip));
	return arp;
}

void rvt_cm_subnet_ask_neighbour(struct rvt_cm_subnet *subnet, const union ibv_gid *ip)
{
	const struct rvt_cm_membership *group = &subnet->broadcast;
	struct ibv_ah_attr everyone = {.grh.dgid = group->mgid,
				       .dlid = group->mlid,
				       .sl = group->sl,
				       .is_global = 1,
				       .port_num = RVT_CM_PORT_NUM};
	struct arp_packet arp = arp_from(subnet, ARPOP_REQUEST);

	memcpy(arp.target.ip, rvt_gid_ipv4_bytes(ip), sizeof(arp.target.ip));
	if (group->mlid)
		rvt_cm_datagram_send(&subnet->ipoib, &everyone, RVT_MULTICAST_QPN, &arp,
				     sizeof(arp));
}

static void take_arp(struct rvt_cm_subnet *subnet, const struct ibv_wc *wc, const void *data,
		     struct rvt_cm_subnet_news *news)
{
	struct arp_packet arp, reply = arp_from(subnet, ARPOP_REPLY);
	struct ibv_ah_attr asker = {.dlid = wc->slid, .sl = wc->sl, .port_num = RVT_CM_PORT_NUM};

	memcpy(&arp, data, sizeof(arp));
	arp.reserved = 0;
	if (wc->byte_len < sizeof(struct ibv_grh) + sizeof(arp) ||
	    memcmp(&arp, &reply, offsetof(struct arp_packet, operation)) != 0 ||
	    memcmp(arp.target.ip, reply.sender.ip, sizeof(arp.target.ip)) != 0)
		return;
	news->kind = RVT_CM_NEIGHBOUR;
	news->gid = arp.sender.gid;
	rvt_gid_set_ipv4(&news->ip, arp.sender.ip);
	reply.target = arp.sender;
	if (arp.operation == htobe16(ARPOP_REQUEST) && wc->slid)
		rvt_cm_datagram_send(&subnet->ipoib, &asker,
				     be32toh(arp.sender.qpn) & RVT_MULTICAST_QPN, &reply,
				     sizeof(reply));
}

bool rvt_cm_subnet_receive(struct rvt_cm_subnet *subnet, struct rvt_cm_subnet_news *news)
{
	struct rvt_cm_buffer buffer;
	struct ibv_wc wc;

	news->kind = RVT_CM_NO_NEWS;
	if (!rvt_cm_datagram_receive(&subnet->sa, &wc, &buffer)) {
		if (!rvt_cm_datagram_receive(&subnet->ipoib, &wc, &buffer))
			return false;
		take_arp(subnet, &wc, &buffer.mad, news);
	} else if (wc.slid == query_port(subnet).sm_lid &&
		   rvt_cm_sa_decode(&buffer.mad, wc.byte_len - sizeof(buffer.grh), &news->answer)) {
		if (news->answer.attribute == RVT_CM_SA_MEMBER)
			joined(subnet, &news->answer);
		else
			news->kind = RVT_CM_PATH;
	}
	return true;
}
