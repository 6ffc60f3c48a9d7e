/* SPDX-License-Identifier: BSD-3-Clause */
/* The subnet management agent, on QP0. Nothing in a request is trusted. */
#include <stdio.h>

#include "drivers/net/hfi/hfi.h"
#include "wire/header.h"

#define AGGREGATE 0x80
#define AGGREGATE_FAILED 0x8000
#define PORT_INFO 0x15
#define MAX_HOPS 64
#define PKEY_BLOCK 32
#define CONGESTION_BLOCK 64
#define COUNT(modifier) ((modifier) >> 24) /* of ports or blocks */
#define ONE (1u << 24)

struct attribute {
	uint16_t id, size;
	uint32_t modifier_mask, modifier; /* what a request's modifier must be */
	void (*get)(struct hfi *hfi, uint32_t modifier, void *data);
	uint16_t (*set)(struct hfi *hfi, uint32_t modifier, const void *data);
	size_t copy; /* without get(): where in struct hfi the value is kept */
};

static void get_description(struct hfi *hfi, uint32_t modifier __rte_unused, void *data)
{
	snprintf(data, 64, "%.50s on rvt", hfi->device->settings.name);
}

static void get_node_info(struct hfi *hfi, uint32_t modifier __rte_unused, void *data)
{
	*(struct opa_node_info *)data = (struct opa_node_info){
		.base_version = OPA_VERSION,
		.class_version = OPA_VERSION,
		.node_type = IBV_NODE_CA,
		.ports = 1,
		.system_guid = htobe64(hfi->guid),
		.node_guid = htobe64(hfi->guid),
		.port_guid = htobe64(hfi->guid),
		.partition_cap = htobe16(RVT_MAX_PKEYS),
		.device_id = htobe16(hfi->pci->id->device),
		.revision = htobe32(hfi->revision),
		.local_port = RVT_PORT,
		.vendor = {hfi->guid >> 56, hfi->guid >> 48, hfi->guid >> 40},
	};
}

static void get_pkeys(struct hfi *hfi, uint32_t modifier __rte_unused, void *data)
{
	for (unsigned int i = 0; i < RVT_MAX_PKEYS; i++)
		((__be16 *)data)[i] = htobe16(hfi->device->port.pkey[i]);
}

static uint16_t set_pkeys(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	uint16_t pkeys[RVT_MAX_PKEYS];
	bool manageable = false;

	for (unsigned int i = 0; i < RVT_MAX_PKEYS; i++) {
		pkeys[i] = be16toh(((const __be16 *)data)[i]);
		manageable |= pkeys[i] == OPA_PKEY_LIMITED;
	}
	if (!manageable)
		return RVT_MAD_BAD_VALUE;
	if (memcmp(hfi->device->port.pkey, pkeys, sizeof(pkeys)) != 0) {
		memcpy(hfi->device->port.pkey, pkeys, sizeof(pkeys));
		rvt_hfi_apply_pkeys(hfi);
	}
	return 0;
}

static uint16_t set_map(struct hfi *hfi, uint8_t map[OPA_SCS], const uint8_t *data)
{
	for (unsigned int i = 0; i < OPA_SCS; i++)
		map[i] = data[i] % OPA_SCS;
	hfi->generation++;
	return 0;
}

static uint16_t set_sl_to_sc(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	return set_map(hfi, hfi->sl_to_sc, data);
}

static uint16_t set_sc_to_sl(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	return set_map(hfi, hfi->sc_to_sl, data);
}

static uint16_t set_vl_map(struct hfi *hfi, uint8_t map[OPA_SCS], const uint8_t *data)
{
	if (hfi_port_state(hfi) >= IBV_PORT_ARMED || data[OPA_MANAGEMENT_SC] != OPA_MANAGEMENT_VL)
		return RVT_MAD_BAD_VALUE;
	set_map(hfi, map, data);
	rvt_hfi_apply_sc_tables(hfi);
	return 0;
}

static uint16_t set_sc_to_vl(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	return set_vl_map(hfi, hfi->sc_to_vl, data);
}

static uint16_t set_neighbour_vls(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	return set_vl_map(hfi, hfi->sc_to_neighbour_vl, data);
}

/* Sections 0 and 1 are the low and high priority tables. The rest are for preemption. */
static void get_arbitration(struct hfi *hfi, uint32_t modifier, void *data)
{
	unsigned int section = HFI_BITS(modifier, 17, 16);

	if (section < 2)
		memcpy(data, hfi->arbitration[section], sizeof(hfi->arbitration[0]));
	for (unsigned int i = 0; section == 2 && i < 32; i++)
		((uint8_t *)data)[2 * i] = 0xf;
}

static uint16_t set_arbitration(struct hfi *hfi, uint32_t modifier, const void *data)
{
	unsigned int section = HFI_BITS(modifier, 17, 16);

	if (section >= 2)
		return RVT_MAD_BAD_ATTRIBUTE;
	if (memcmp(hfi->arbitration[section], data, sizeof(hfi->arbitration[0])) != 0) {
		memcpy(hfi->arbitration[section], data, sizeof(hfi->arbitration[0]));
		rvt_hfi_apply_vls(hfi);
	}
	return 0;
}

static uint16_t set_buffers(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	rvt_hfi_apply_buffers(hfi, data);
	return 0;
}

static void get_congestion_info(struct hfi *hfi __rte_unused, uint32_t modifier __rte_unused,
				void *data)
{
	((uint8_t *)data)[2] = HFI_CONGESTION_ENTRIES / CONGESTION_BLOCK;
}

static uint16_t set_congestion(struct hfi *hfi, uint32_t modifier __rte_unused, const void *data)
{
	memcpy(&hfi->congestion.setting, data, sizeof(hfi->congestion.setting));
	rvt_hfi_apply_congestion(hfi);
	return 0;
}

/* The highest index in use, and then one or both blocks of the table. */
static void get_congestion_table(struct hfi *hfi, uint32_t modifier, void *data)
{
	__be16 *words = data;

	words[0] = htobe16(hfi->congestion.limit);
	memcpy(words + 1, hfi->congestion.table + (modifier & 1) * CONGESTION_BLOCK,
	       COUNT(modifier) * CONGESTION_BLOCK * sizeof(*words));
}

static uint16_t set_congestion_table(struct hfi *hfi, uint32_t modifier, const void *data)
{
	const __be16 *words = data;

	if (be16toh(words[0]) >= HFI_CONGESTION_ENTRIES)
		return RVT_MAD_BAD_VALUE;
	hfi->congestion.limit = be16toh(words[0]);
	memcpy(hfi->congestion.table + (modifier & 1) * CONGESTION_BLOCK, words + 1,
	       COUNT(modifier) * CONGESTION_BLOCK * sizeof(*words));
	rvt_hfi_apply_congestion(hfi);
	return 0;
}

#define KEPT(member) offsetof(struct hfi, member)
#define ALL UINT32_MAX
#define COUNT_ONLY 0xff000000

static const struct attribute attributes[] = {
	{0x10, 64, ALL, 0, get_description, NULL, 0},
	{0x11, sizeof(struct opa_node_info), ALL, 0, get_node_info, NULL, 0},
	{PORT_INFO, sizeof(struct opa_port_info), COUNT_ONLY, ONE, rvt_hfi_get_port_info,
	 rvt_hfi_set_port_info, 0},
	{0x16, 2 * PKEY_BLOCK, COUNT_ONLY | 0x7ff, ONE, get_pkeys, set_pkeys, 0},
	{0x17, OPA_SCS, ALL, 0, NULL, set_sl_to_sc, KEPT(sl_to_sc)},
	{0x18, 256, COUNT_ONLY | 0xfc0000, ONE, get_arbitration, set_arbitration, 0},
	{0x82, OPA_SCS, ALL, 0, NULL, set_sc_to_sl, KEPT(sc_to_sl)},
	{0x84, OPA_SCS, COUNT_ONLY | 0x1000, ONE, NULL, set_sc_to_vl, KEPT(sc_to_vl)},
	{0x85, OPA_SCS, COUNT_ONLY, ONE, NULL, set_neighbour_vls, KEPT(sc_to_neighbour_vl)},
	{0x87, sizeof(struct opa_port_state_info), COUNT_ONLY, ONE, rvt_hfi_get_port_state,
	 rvt_hfi_set_port_state, 0},
	{0x8a, sizeof(struct opa_buffer_table), COUNT_ONLY, ONE, NULL, set_buffers, KEPT(buffers)},
	{0x8b, 4, 0, 0, get_congestion_info, NULL, 0},
	{0x90, sizeof(struct opa_congestion_setting), 0, 0, NULL, set_congestion,
	 KEPT(congestion.setting)},
	{0x91, 2 + 2 * CONGESTION_BLOCK, COUNT_ONLY | 0xfe, ONE, get_congestion_table,
	 set_congestion_table, 0},
	{0x91, 2 + 4 * CONGESTION_BLOCK, COUNT_ONLY | 0xff, 2 * ONE, get_congestion_table,
	 set_congestion_table, 0},
};

struct request {
	struct hfi *hfi;
	bool set, hide_mkey;
	uint32_t answer_size;
};

/* Serves one attribute in place, and returns the status. */
static uint16_t serve(struct request *request, uint16_t id, uint32_t modifier, uint8_t *data,
		      uint32_t room)
{
	uint16_t status = RVT_MAD_BAD_ATTRIBUTE;
	const struct attribute *attribute = attributes;

	for (; attribute < attributes + RTE_DIM(attributes); attribute++) {
		if (attribute->id != id || (request->set && !attribute->set))
			continue;
		status = RVT_MAD_BAD_VALUE;
		if ((modifier & attribute->modifier_mask) == attribute->modifier &&
		    attribute->size <= room)
			break;
	}
	if (attribute == attributes + RTE_DIM(attributes))
		return status;
	status = request->set ? attribute->set(request->hfi, modifier, data) : 0;
	memset(data, 0, room);
	if (attribute->get)
		attribute->get(request->hfi, modifier, data);
	else
		memcpy(data, (const char *)request->hfi + attribute->copy, attribute->size);
	if (id == PORT_INFO && request->hide_mkey)
		((struct opa_port_info *)data)->mkey = 0;
	request->answer_size = attribute->size;
	return status;
}

static uint16_t serve_aggregate(struct request *request, unsigned int count, uint8_t *data,
				uint32_t room)
{
	uint16_t status = count ? 0 : RVT_MAD_BAD_VALUE;
	uint32_t at = 0;

	while (!status && count--) {
		struct opa_aggregate *part = (struct opa_aggregate *)(data + at);
		uint32_t size;

		if (room - at < sizeof(*part))
			return RVT_MAD_BAD_VALUE;
		size = 8 * (be16toh(part->length) & 0x7f);
		if (room - at - sizeof(*part) < size)
			return RVT_MAD_BAD_VALUE;
		status = serve(request, be16toh(part->attribute), be32toh(part->modifier),
			       (uint8_t *)(part + 1), size);
		part->length |= status ? htobe16(AGGREGATE_FAILED) : 0;
		request->answer_size = at += sizeof(*part) + size;
	}
	return status;
}

static __be16 count_up(__be16 counter)
{
	return counter == UINT16_MAX ? counter : htobe16(be16toh(counter) + 1);
}

/* A wrong key starts the lease. If no right one comes before it ends, the protection lapses. */
static bool passes_mkey(struct request *request, __be64 mkey)
{
	struct hfi *hfi = request->hfi;
	struct opa_port_info *info = &hfi->info;
	unsigned int protection;

	if (hfi->mkey_expires && rvt_pci_clock() > hfi->mkey_expires) {
		info->mkey_protection_lmc &= 0x3f;
		hfi->mkey_expires = 0;
	}
	if (!info->mkey || info->mkey == mkey) {
		hfi->mkey_expires = 0;
		return true;
	}
	protection = info->mkey_protection_lmc >> 6;
	request->hide_mkey = protection == 1;
	if (!request->set && protection < 2)
		return true;
	info->mkey_violations = count_up(info->mkey_violations);
	if (!hfi->mkey_expires && info->mkey_lease)
		hfi->mkey_expires = rvt_pci_clock() + be16toh(info->mkey_lease) * HFI_SECOND;
	return false;
}

/* An adapter forwards nothing: it is the last hop or the request is not for it. */
static bool ends_here(struct opa_smp *smp)
{
	unsigned int hop = be16toh(smp->header.class_specific) >> 8;
	unsigned int hops = be16toh(smp->header.class_specific) & 0xff;

	if (be16toh(smp->header.status) & OPA_SMP_RETURNING || hops >= MAX_HOPS || hop != hops ||
	    smp->route_dlid != UINT32_MAX)
		return false;
	if (hops)
		smp->return_path[hop] = RVT_PORT;
	return true;
}

static void answer(struct hfi *hfi, const struct hfi_route *from, struct opa_smp *smp,
		   uint32_t size)
{
	struct hfi_path path = {.lane = HFI_MANAGEMENT_LANE, .route = *from};
	struct rvt_tx_packet packet = {
		.header = {RVT_SERVICE_UD | RVT_SEND_ONLY, 0, OPA_PKEY_LIMITED >> 8, 0xff},
		.header_length = RVT_BTH_SIZE + 8,
		.piece_count = 1,
		.payload_length = RTE_ALIGN(size, 8),
		.piece = {{.addr = smp, .length = RTE_ALIGN(size, 8)}},
	};

	path.route.dlid = from->slid;
	path.route.slid =
		from->slid == OPA_PERMISSIVE_LID || !hfi->lid ? OPA_PERMISSIVE_LID : hfi->lid;
	path.route.is_16b |= hfi_is_extended(path.route.slid);
	rvt_hfi_send_own(hfi, &path, &packet);
}

void rvt_hfi_receive_smp(struct hfi *hfi, const struct hfi_route *route, uint16_t pkey,
			 const uint8_t *data, uint32_t length)
{
	struct opa_smp smp = {0};
	struct rvt_mad_header *header = &smp.header;
	struct request request = {.hfi = hfi};
	uint32_t offset = offsetof(struct opa_smp, lid_data);
	uint16_t status;

	memcpy(&smp, data, RTE_MIN(length, (uint32_t)sizeof(smp)));
	request.set = header->method == RVT_MAD_SET;
	if (header->mgmt_class == RVT_MAD_CLASS_SUBNET_DIRECTED && ends_here(&smp))
		offset = offsetof(struct opa_smp, directed_data);
	else if (header->mgmt_class != RVT_MAD_CLASS_SUBNET || route->dlid == OPA_PERMISSIVE_LID ||
		 route->slid == OPA_PERMISSIVE_LID)
		return;
	if (length < offset || length > sizeof(smp) || header->method & 0x80)
		return;
	if (pkey != OPA_PKEY_FULL) {
		hfi->info.pkey_violations = count_up(hfi->info.pkey_violations);
		rvt_count(hfi->engine, RVT_DROP_PKEY, 1);
		return;
	}
	if (header->base_version != OPA_VERSION || header->class_version != OPA_VERSION)
		status = RVT_MAD_BAD_VERSION;
	else if (header->method != RVT_MAD_GET && !request.set)
		status = RVT_MAD_BAD_METHOD;
	else if (!passes_mkey(&request, smp.mkey))
		return;
	else if (be16toh(header->attribute) == AGGREGATE)
		status = serve_aggregate(&request, be32toh(header->modifier) & 0xff,
					 (uint8_t *)&smp + offset, sizeof(smp) - offset);
	else
		status = serve(&request, be16toh(header->attribute), be32toh(header->modifier),
			       (uint8_t *)&smp + offset, sizeof(smp) - offset);
	header->method = RVT_MAD_GET_RESPONSE;
	header->status = htobe16(
		status | (header->mgmt_class == RVT_MAD_CLASS_SUBNET ? 0 : OPA_SMP_RETURNING));
	answer(hfi, route, &smp, offset + request.answer_size);
}
