/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "drivers/net/bnxt/cmdq.h"
#include "drivers/net/bnxt/objects.h"
#include "drivers/net/bnxt/rcfw.h"
#include "drivers/net/bnxt/resource.h"
#include "drivers/net/bnxt/roce.h"

#define NQ_ENTRIES 131072 /* one for each CQ and SRQ, so that it cannot overflow */
#define MAX_QUEUE_ENTRIES 32768
#define MAX_CQ_ENTRIES (1u << 20)

static int query_limits(struct bnxt *bnxt)
{
	struct rcfw_request request = {.side_slots = sizeof(bnxt->limits) / SLOT_SIZE,
				       .side_iova = bnxt->rcfw.side_buffer.iova};
	int error = rvt_bnxt_rcfw(bnxt, RCFW(QUERY_FUNC), &request, sizeof(request), NULL);

	memcpy(&bnxt->limits, bnxt->rcfw.side_buffer.addr, sizeof(bnxt->limits));
	return error;
}

static int query_version(struct bnxt *bnxt)
{
	struct ibv_device_attr *attr = &bnxt->device->caps.attr;
	struct rcfw_request request = {0};
	uint32_t version = 0;
	int error = rvt_bnxt_rcfw(bnxt, RCFW(QUERY_VERSION), &request, sizeof(request), &version);

	snprintf(attr->fw_ver, sizeof(attr->fw_ver), "%u.%u.%u.%u", version & 0xff,
		 version >> 8 & 0xff, version >> 16 & 0xff, version >> 24);
	return error;
}

static int initialize_firmware(struct bnxt *bnxt)
{
	struct rcfw_initialize request = {0};
	uint16_t stats = 0;
	int error = rvt_bnxt_stats_open(bnxt, &bnxt->roce_stats, STATS_FOR_ROCE, &stats);

	request.stats = stats;
	if (bnxt->limits.flags & LIMITS_RETRANSMITS)
		request.header.flags = INITIALIZE_KNOWS_RETRANSMISSION;
	if (!error)
		error = rvt_bnxt_rcfw(bnxt, RCFW(INITIALIZE_FW), &request, sizeof(request), NULL);
	if (!error)
		rvt_bnxt_defer(bnxt, RCFW(DEINITIALIZE_FW), 0);
	return error;
}

static int check_limits(struct bnxt *bnxt)
{
	const struct rcfw_limits *limits = &bnxt->limits;

	bnxt->has_msn_table = (limits->flags_3 & LIMITS_TABLE_MASK) == LIMITS_MSN_TABLE;
	if (limits->flags_2 & LIMITS_NO_FIXED_WQES)
		return rvt_fail(ENODEV,
				"cannot open %s: its firmware takes only work requests of variable "
				"size, and rvt writes those of fixed size",
				bnxt->pci->name);
	if (limits->queue_entries < 256 || limits->cq_entries < 2 * CQ_SPARE_ENTRIES)
		return rvt_fail(EIO, "cannot open %s: its firmware leaves RoCE no usable queues",
				bnxt->pci->name);
	return 0;
}

static int open_notifications(struct bnxt *bnxt)
{
	return rvt_bnxt_nq_open(bnxt, &bnxt->rcfw.notifications, NQ_ENTRIES, 0, 2);
}

static int add_gid(struct bnxt *bnxt, unsigned int index)
{
	struct rcfw_add_gid request = {.vlan = bnxt->ip.vlan ? GID_VLAN_8100 | bnxt->ip.vlan : 0};
	const uint8_t *gid = bnxt->ip.address[index].gid.raw, *mac = bnxt->function.mac;
	uint32_t id;
	int error;

	for (size_t i = 0; i < sizeof(request.reversed_gid); i++)
		request.reversed_gid[i] = gid[sizeof(request.reversed_gid) - 1 - i];
	for (size_t i = 0; i < RTE_DIM(request.mac); i++)
		request.mac[i] = mac[2 * i] << 8 | mac[2 * i + 1];
	error = rvt_bnxt_rcfw(bnxt, RCFW(ADD_GID), &request, sizeof(request), &id);
	if (error)
		return error;
	bnxt->gid_index[index] = id;
	rvt_bnxt_defer(bnxt, RCFW(DELETE_GID), bnxt->gid_index[index]);
	return 0;
}

static int add_gids(struct bnxt *bnxt)
{
	int error = 0;

	for (unsigned int i = 0; i < bnxt->ip.address_count && !error; i++)
		error = add_gid(bnxt, i);
	return error;
}

static int capped(uint32_t offered, uint32_t ours)
{
	return RTE_MIN(offered, ours);
}

/* Rings here have a power of two of entries. */
static int ring_limit(uint32_t offered, uint32_t ours)
{
	return offered ? rte_align32prevpow2(capped(offered, ours)) : 1;
}

static void describe_limits(struct ibv_device_attr *attr, const struct rcfw_limits *limits)
{
	attr->max_mr_size = limits->mr_size;
	attr->max_qp = capped(limits->qps, MAX_QPS);
	attr->max_qp_wr = ring_limit(limits->queue_entries, MAX_QUEUE_ENTRIES) - SQ_SPARE_ENTRIES;
	attr->max_sge = attr->max_sge_rd = WQE_SGES;
	attr->max_cq = capped(limits->cqs, MAX_CQS);
	attr->max_cqe = ring_limit(limits->cq_entries, MAX_CQ_ENTRIES) / 2; /* for the spare ones */
	attr->max_mr = capped(limits->mrs, MAX_MRS);
	attr->max_pd = MAX_PDS - 1;
	attr->max_ah = capped(limits->ahs, MAX_AHS);
	attr->max_qp_rd_atom = capped(limits->responder_rd_atomic, MAX_RD_ATOMIC);
	attr->max_qp_init_rd_atom = capped(limits->requester_rd_atomic, MAX_RD_ATOMIC);
	attr->max_res_rd_atom = attr->max_qp_rd_atom * attr->max_qp;
	attr->max_srq = capped(limits->srqs, MAX_SRQS);
	attr->max_srq_wr = ring_limit(limits->srq_entries, MAX_QUEUE_ENTRIES) - 1;
	attr->max_srq_sge = capped(limits->srq_sges, WQE_SGES);
	attr->max_mw = capped(limits->windows, MAX_MRS);
	attr->max_mcast_grp = attr->max_mcast_qp_attach = attr->max_total_mcast_qp_attach = 0;
}

static int describe_device(struct bnxt *bnxt)
{
	struct rvt_caps *caps = &bnxt->device->caps;
	struct ibv_device_attr *attr = &caps->attr;

	rvt_ip_describe(&bnxt->ip, bnxt->device);
	describe_limits(attr, &bnxt->limits);
	attr->vendor_id = bnxt->pci->id->vendor;
	attr->vendor_part_id = bnxt->pci->id->device;
	attr->hw_ver = bnxt->version.chip_revision;
	attr->device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_PORT_ACTIVE_EVENT |
				 IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_CURR_QP_STATE_MOD |
				 IBV_DEVICE_MEM_MGT_EXTENSIONS | IBV_DEVICE_MEM_WINDOW |
				 IBV_DEVICE_MEM_WINDOW_TYPE_2B;
	attr->atomic_cap = rvt_pci_enable_atomics(bnxt->pci) ? IBV_ATOMIC_GLOB : IBV_ATOMIC_NONE;
	caps->max_inline_data = capped(bnxt->limits.inline_size, WQE_INLINE);
	caps->max_fast_reg_pages = MAX_FAST_PAGES;
	caps->qp_types = 1u << IBV_QPT_RC | 1u << IBV_QPT_UD | 1u << RVT_QPT_GSI;
	caps->numa_node = bnxt->pci->numa_node;
	return 0;
}

static int open_tables(struct bnxt *bnxt)
{
	const struct ibv_device_attr *attr = &bnxt->device->caps.attr;

	if (rvt_bnxt_handles_init(&bnxt->pds, attr->max_pd) ||
	    rvt_bnxt_handles_init(&bnxt->qps, attr->max_qp + 1) ||
	    rvt_bnxt_handles_init(&bnxt->cqs, attr->max_cq) ||
	    rvt_bnxt_handles_init(&bnxt->srqs, attr->max_srq))
		return ENOMEM;
	return rvt_dma_alloc(bnxt->pci, RVT_DMA_PAGE, &bnxt->empty_page);
}

int rvt_bnxt_roce_open(struct bnxt *bnxt)
{
	/* The limits are asked for twice: they are final only once the firmware has started. */
	static int (*const steps[])(struct bnxt *) = {
		rvt_bnxt_cmdq_open, query_limits, query_version,      initialize_firmware,
		query_limits,	    check_limits, open_notifications, add_gids,
		describe_device,    open_tables,
	};
	int error = 0;

	for (size_t i = 0; i < RTE_DIM(steps) && !error; i++)
		error = steps[i](bnxt);
	return error;
}

void rvt_bnxt_roce_free(struct bnxt *bnxt)
{
	rvt_bnxt_ring_free(bnxt->pci, &bnxt->rcfw.notifications);
	rvt_bnxt_ring_free(bnxt->pci, &bnxt->rcfw.replies);
	rvt_dma_free(bnxt->pci, &bnxt->rcfw.commands);
	rvt_dma_free(bnxt->pci, &bnxt->rcfw.side_buffer);
	rvt_dma_free(bnxt->pci, &bnxt->roce_stats);
	rvt_dma_free(bnxt->pci, &bnxt->empty_page);
	free(bnxt->pds.object);
	free(bnxt->qps.object);
	free(bnxt->cqs.object);
	free(bnxt->srqs.object);
}
