/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A QP's engine is its number modulo the count of engines, so with a power of two of them a NIC
 * can find the queue from the number's low bits. Failing that, RSS spreads flows by their UDP
 * ports, and whichever engine checks a packet's ICRC hands it to its owner.
 */
#include "drivers/net/roce/port_kind.h"

#include <rte_flow.h>

#define BTH_QPN_LOW_BYTE 7

static bool add_rule(uint16_t port, enum rte_flow_item_type ip, uint8_t queue, uint8_t mask)
{
	struct rte_flow_item_udp udp = {.hdr.dst_port = RTE_BE16(RVT_ROCE_UDP_PORT)};
	struct rte_flow_item_udp udp_mask = {.hdr.dst_port = UINT16_MAX};
	struct rte_flow_item_raw qpn = {
		.relative = 1, .offset = BTH_QPN_LOW_BYTE, .length = 1, .pattern = &queue};
	struct rte_flow_item_raw qpn_mask = rte_flow_item_raw_mask;
	const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = ip},
		{.type = RTE_FLOW_ITEM_TYPE_UDP, .spec = &udp, .mask = &udp_mask},
		{.type = RTE_FLOW_ITEM_TYPE_RAW, .spec = &qpn, .mask = &qpn_mask},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){queue}},
		{RTE_FLOW_ACTION_TYPE_END, NULL},
	};

	qpn_mask.pattern = &mask;
	return rte_flow_create(port, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			       &(struct rte_flow_error){0});
}

void rvt_ethdev_steer(struct rvt_ethdev *ethdev)
{
	uint8_t count = ethdev->queue_count;
	bool steered = rte_is_power_of_2(count);

	for (uint8_t queue = 0; queue < count && steered; queue++)
		steered = add_rule(ethdev->id, RTE_FLOW_ITEM_TYPE_IPV4, queue, count - 1) &&
			  add_rule(ethdev->id, RTE_FLOW_ITEM_TYPE_IPV6, queue, count - 1);
	if (!steered)
		rte_flow_flush(ethdev->id, &(struct rte_flow_error){0});
	rvt_log(RVT_LOG_DEBUG, "%s %s", rvt_ethdev_name(ethdev),
		steered ? "steers by QP number"
			: "cannot steer by QP number, so its engines hand packets over");
}
