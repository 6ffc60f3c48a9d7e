/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/common/ip/protocol.h"
#include "util/log.h"

/* Unasked, and well within the 260 s for which a switch remembers: so queries need no answer. */
#define REPORT_INTERVAL_NS 60000000000ull

/* A larger burst would overflow the port's ring. */
#define REPORTS_PER_TICK 256

static const struct rvt_ip_family *family_of(const union ibv_gid *gid)
{
	return rvt_gid_is_ipv4(gid) ? &rvt_ipv4_family : &rvt_ipv6_family;
}

static bool on_link(const struct rvt_ip_host *host, const union ibv_gid *gid)
{
	static const struct rvt_ip_address link_local = {.gid.raw = {0xfe, 0x80}, .prefix = 10};

	for (unsigned int i = 0; i < host->address_count; i++)
		if (rvt_ip_in_subnet(&host->address[i], gid))
			return true;
	return rvt_ip_in_subnet(&link_local, gid);
}

static int check_gateways(const struct rvt_ip_host *host, const char *text)
{
	const struct rvt_ip_address *gateway = host->gateway;

	if (host->gateway_count == 2 && family_of(&gateway[0].gid) == family_of(&gateway[1].gid))
		return rvt_fail(EINVAL, "bad gateway=%s: give one for each family at most", text);
	for (unsigned int i = 0; i < host->gateway_count; i++)
		if (!on_link(host, &gateway[i].gid))
			return rvt_fail(EINVAL, "bad gateway=%s: %s is in no subnet that ip= gives",
					text, rvt_gid_format(&gateway[i].gid).text);
	return 0;
}

int rvt_ip_init(struct rvt_ip_host *host, const struct rvt_ip_options *options)
{
	int error = rvt_ip_parse("ip", options->ip, host->address, RTE_DIM(host->address),
				 &host->address_count);

	if (error)
		return error;
	if (!host->address_count)
		return rvt_fail(EINVAL, "the port has no address: add one, as in ip=10.0.0.1/24");
	host->vlan = options->vlan;
	host->generation = 1;
	return rvt_ip_parse("gateway", options->gateway, host->gateway, RTE_DIM(host->gateway),
			    &host->gateway_count)
		       ?: check_gateways(host, options->gateway);
}

static bool has_gateway(const struct rvt_ip_host *host, const union ibv_gid *source)
{
	for (unsigned int i = 0; i < host->gateway_count; i++)
		if (family_of(&host->gateway[i].gid) == family_of(source))
			return true;
	return false;
}

void rvt_ip_describe(const struct rvt_ip_host *host, struct rvt_device *device)
{
	for (unsigned int i = 0; i < host->address_count; i++) {
		const struct rvt_ip_address *address = &host->address[i];

		device->port.gid[i] = address->gid;
		device->port.route_prefix[i] =
			has_gateway(host, &address->gid) ? 0 : address->prefix;
	}
	device->port.attr.gid_tbl_len = (int)host->address_count;
	device->caps.attr.node_guid = rvt_ip_interface_id(&host->mac);
	device->caps.attr.sys_image_guid = device->caps.attr.node_guid;
}

int rvt_ip_check_address(struct rvt_device *device, const struct ibv_ah_attr *attr)
{
	const union ibv_gid *source = &device->port.gid[attr->grh.sgid_index];
	const union ibv_gid *target = &attr->grh.dgid;

	if (rvt_ip_can_reach(source, target))
		return 0;
	return rvt_fail(EINVAL,
			"cannot reach %s from GID %u, which is %s: choose a GID index of the same "
			"IP version, or add such an address to ip=",
			rvt_gid_format(target).text, attr->grh.sgid_index,
			rvt_gid_format(source).text);
}

/* With no gateway, every address is taken to be on the link. */
static const union ibv_gid *next_hop(const struct rvt_ip_host *host, const union ibv_gid *target)
{
	for (unsigned int i = 0; i < host->gateway_count; i++)
		if (family_of(&host->gateway[i].gid) == family_of(target) && !on_link(host, target))
			return &host->gateway[i].gid;
	return target;
}

enum rvt_resolution rvt_ip_resolve(struct rvt_ip_host *host, const struct rvt_ip_call *call,
				   const union ibv_gid *source, const union ibv_gid *target,
				   struct rte_ether_addr *mac)
{
	bool ask;

	if (rvt_gid_is_multicast(target) || rvt_ip_find(host, target) >= 0) {
		*mac = rvt_gid_is_multicast(target) ? rvt_ip_multicast_mac(target) : host->mac;
		return RVT_RESOLVED;
	}
	target = next_hop(host, target);
	rvt_lock(&host->lock);
	enum rvt_resolution result =
		rvt_neighbour_lookup(&host->neighbours, target, call->now, mac, &ask);

	rvt_unlock(&host->lock);
	if (ask)
		family_of(target)->solicit(host, call, source, target);
	return result;
}

/* Under the lock. Odd numbers skip 0. */
static void new_generation(struct rvt_ip_host *host)
{
	rvt_add(&host->generation, 2);
}

void rvt_ip_learn(const struct rvt_ip_input *input, const union ibv_gid *gid, const void *mac,
		  bool create)
{
	struct rvt_ip_host *host = input->host;
	struct rte_ether_addr address;

	memcpy(&address, mac, sizeof(address));
	if (!rte_is_valid_assigned_ether_addr(&address) || rvt_gid_is_unspecified(gid) ||
	    rvt_gid_is_multicast(gid) || rvt_ip_find(host, gid) >= 0)
		return;
	rvt_lock(&host->lock);
	if (rvt_neighbour_learn(&host->neighbours, gid, &address, input->call->now, create))
		new_generation(host);
	rvt_add(&host->answers, 1);
	rvt_unlock(&host->lock);
}

bool rvt_ip_answers_for(const struct rvt_ip_host *host, const union ibv_gid *gid)
{
	int index = rvt_ip_find(host, gid);

	return index >= 0 && !(host->kernel_owned >> index & 1);
}

uint8_t *rvt_ip_begin(struct rvt_ip_output *output, const struct rvt_ip_host *host,
		      const struct rvt_ip_call *call, const struct rte_ether_addr *to,
		      uint16_t type)
{
	output->call = call;
	return rvt_ether_write(output->frame, to, &host->mac, host->vlan, type);
}

void rvt_ip_finish(struct rvt_ip_output *output, uint8_t *end)
{
	while (end < output->frame + RVT_ETHER_MIN_FRAME)
		*end++ = 0;
	output->call->transmit(output->call->arg, output->frame, end - output->frame);
}

bool rvt_ip_receive(struct rvt_ip_host *host, const struct rvt_ip_call *call, const void *frame,
		    uint32_t length, uint16_t stripped_tci)
{
	struct rvt_ip_input input = {.host = host, .call = call};
	uint16_t type, tci = stripped_tci;
	const uint8_t *bytes = frame;

	if (length < RVT_ETHER_SIZE + RVT_VLAN_SIZE)
		return false;
	input.data = rvt_ether_payload(bytes, &type, &tci);
	input.length = length - (input.data - bytes);
	memcpy(&input.sender, bytes + RVT_ETHER_SOURCE, sizeof(input.sender));

	bool for_host = bytes[0] & RTE_ETHER_GROUP_ADDR || !memcmp(bytes, &host->mac, 6);

	/* A reply is as long as its request, and may gain a tag. */
	if (!for_host || (tci & RVT_VLAN_ID_MASK) != host->vlan ||
	    length > RVT_IP_MAX_FRAME - RVT_VLAN_SIZE)
		return true;
	switch (be16toh(type)) {
	case RTE_ETHER_TYPE_ARP:
		return rvt_arp_receive(&input);
	case RTE_ETHER_TYPE_IPV4:
		return rvt_ipv4_receive(&input);
	case RTE_ETHER_TYPE_IPV6:
		return rvt_ipv6_receive(&input);
	default:
		return true;
	}
}

/* Under the lock. */
static void continue_reports(struct rvt_ip_host *host, const struct rvt_ip_call *call)
{
	host->unreported = RTE_MIN(host->unreported, host->group_count);
	for (unsigned int sent = 0; host->unreported && sent < REPORTS_PER_TICK; sent++) {
		const union ibv_gid *group = &host->group[--host->unreported];

		family_of(group)->report(host, call, group, true);
	}
}

/* Under the lock. */
static void report_groups(struct rvt_ip_host *host, const struct rvt_ip_call *call)
{
	host->next_report = call->now + REPORT_INTERVAL_NS;
	host->unreported = host->group_count;
	continue_reports(host, call);
	for (unsigned int i = 0; i < host->address_count; i++) {
		const union ibv_gid *address = &host->address[i].gid;
		union ibv_gid group = rvt_ip_solicited_node(address);

		if (!rvt_gid_is_ipv4(address) && rvt_ip_answers_for(host, address))
			rvt_ipv6_family.report(host, call, &group, true);
	}
}

void rvt_ip_link_up(struct rvt_ip_host *host, const struct rvt_ip_call *call)
{
	rvt_lock(&host->lock);
	memset(&host->neighbours, 0, sizeof(host->neighbours));
	new_generation(host);
	rvt_add(&host->answers, 1);
	report_groups(host, call);
	rvt_unlock(&host->lock);
	for (unsigned int i = 0; i < host->address_count; i++) {
		const union ibv_gid *address = &host->address[i].gid;

		if (rvt_ip_answers_for(host, address))
			family_of(address)->announce(host, call, address);
	}
}

void rvt_ip_tick(struct rvt_ip_host *host, const struct rvt_ip_call *call)
{
	rvt_lock(&host->lock);
	new_generation(host);
	if (call->now >= host->next_report)
		report_groups(host, call);
	else
		continue_reports(host, call);
	rvt_unlock(&host->lock);
}

int rvt_ip_join(struct rvt_ip_host *host, const struct rvt_ip_call *call,
		const union ibv_gid *group)
{
	rvt_lock(&host->lock);
	bool full = host->group_count == RVT_IP_MAX_GROUPS;

	if (!full)
		host->group[host->group_count++] = *group;
	rvt_unlock(&host->lock);
	if (full)
		return rvt_fail(ENOMEM, "cannot join %s: the port is in %d groups already",
				rvt_gid_format(group).text, RVT_IP_MAX_GROUPS);
	family_of(group)->report(host, call, group, true);
	return 0;
}

void rvt_ip_leave(struct rvt_ip_host *host, const struct rvt_ip_call *call,
		  const union ibv_gid *group)
{
	rvt_lock(&host->lock);
	for (unsigned int i = 0; i < host->group_count; i++) {
		if (rvt_gid_equal(&host->group[i], group)) {
			host->group[i] = host->group[--host->group_count];
			break;
		}
	}
	rvt_unlock(&host->lock);
	/* The kernel may be a member too, and a switch would take our word for both. */
	if (!host->kernel_owned)
		family_of(group)->report(host, call, group, false);
}
