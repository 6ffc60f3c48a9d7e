/* SPDX-License-Identifier: BSD-3-Clause */
/* The device: which chips it takes, opening and closing, and the engine's share of the work. */
#include "drivers/net/bnxt/ah.h"
#include "drivers/net/bnxt/async.h"
#include "drivers/net/bnxt/congestion.h"
#include "drivers/net/bnxt/cq.h"
#include "drivers/net/bnxt/creq.h"
#include "drivers/net/bnxt/fatal.h"
#include "drivers/net/bnxt/function.h"
#include "drivers/net/bnxt/hwrm.h"
#include "drivers/net/bnxt/l2.h"
#include "drivers/net/bnxt/link.h"
#include "drivers/net/bnxt/memory.h"
#include "drivers/net/bnxt/poll.h"
#include "drivers/net/bnxt/post.h"
#include "drivers/net/bnxt/qp.h"
#include "drivers/net/bnxt/rcfw.h"
#include "drivers/net/bnxt/resize.h"
#include "drivers/net/bnxt/roce.h"
#include "drivers/net/bnxt/service.h"
#include "drivers/net/bnxt/srq.h"
#include "drivers/net/bnxt/srq_ring.h"
#include "drivers/net/bnxt/store.h"
#include "drivers/net/bnxt/vnic.h"

#define BROADCOM 0x14e4
#define DEFAULT_MTU 1024 /* the largest that a 1500-byte Ethernet carries */
#define LINK_LOCAL "fe80::1/64"
#define MAX_MTU 4096u

#define USE_ROCE ". The roce driver can use it as a plain Ethernet port"
#define OLDER(device, name) \
	{ \
		BROADCOM, device, name, \
			"and only the BCM575xx and BCM576xx are supported" USE_ROCE \
	}
#define PARTITION(device, name) \
	{ \
		BROADCOM, device, name " partition", \
			"and partitions are not supported: turn NPAR off" \
	}
#define IS_VF " virtual function"

static const struct rvt_pci_id chips[] = {
	{BROADCOM, 0x1750, "BCM57508", NULL},
	{BROADCOM, 0x1751, "BCM57504", NULL},
	{BROADCOM, 0x1752, "BCM57502", NULL},
	{BROADCOM, 0x1760, "BCM57608", NULL},
	{BROADCOM, 0x1761, "BCM57604", NULL},
	{BROADCOM, 0x1762, "BCM57602", NULL},
	{BROADCOM, 0x1763, "BCM57601", NULL},
	{BROADCOM, 0x1806, "BCM575xx" IS_VF, NULL},
	{BROADCOM, 0x1807, "BCM575xx" IS_VF, NULL},
	{BROADCOM, 0x1808, "BCM575xx" IS_VF, NULL},
	{BROADCOM, 0x1809, "BCM575xx" IS_VF, NULL},
	{BROADCOM, 0x1819, "BCM576xx" IS_VF, NULL},
	{BROADCOM, 0x181b, "BCM576xx" IS_VF, NULL},
	PARTITION(0x1800, "BCM57502"),
	PARTITION(0x1801, "BCM57504"),
	PARTITION(0x1802, "BCM57508"),
	PARTITION(0x1803, "BCM57502"),
	PARTITION(0x1804, "BCM57504"),
	PARTITION(0x1805, "BCM57508"),
	OLDER(0x1606, "BCM574xx" IS_VF),
	OLDER(0x1609, "BCM574xx" IS_VF),
	OLDER(0x16c1, "BCM574xx" IS_VF),
	OLDER(0x16d3, "BCM574xx" IS_VF),
	OLDER(0x16dc, "BCM574xx" IS_VF),
	OLDER(0x1614, "BCM57454"),
	OLDER(0x16d0, "BCM57402"),
	OLDER(0x16d1, "BCM57404"),
	OLDER(0x16d2, "BCM57406"),
	OLDER(0x16d5, "BCM57407"),
	OLDER(0x16d6, "BCM57412"),
	OLDER(0x16d7, "BCM57414"),
	OLDER(0x16d8, "BCM57416"),
	OLDER(0x16d9, "BCM57417"),
	OLDER(0x16e2, "BCM57417"),
	OLDER(0x16e3, "BCM57416"),
	OLDER(0x16e9, "BCM57407"),
	OLDER(0x16f0, "BCM58808"),
	OLDER(0x16f1, "BCM57452"),
	{0},
};

static const struct rvt_option options[] = {
	RVT_PCI_OPTIONS(offsetof(struct bnxt, pci_options)),
	RVT_IP_OPTIONS(offsetof(struct bnxt, ip_options)),
	{0},
};

static int take_settings(struct rvt_device *device)
{
	const struct rvt_settings *settings = &device->settings;
	uint32_t mtu = settings->mtu ? settings->mtu : DEFAULT_MTU;

	if (settings->pcap[0])
		return rvt_fail(EINVAL, "bnxt cannot take pcap=: only the card sees the packets");
	device->port.attr.max_mtu = device->port.attr.active_mtu =
		rvt_mtu_within(RTE_MIN(mtu, MAX_MTU));
	return 0;
}

static int open_bus(struct bnxt *bnxt)
{
	const struct rvt_settings *settings = &bnxt->device->settings;

	bnxt->pci = rvt_pci_open(&(struct rvt_pci_request){
		.driver = "bnxt",
		.ids = chips,
		.options = &bnxt->pci_options,
		.bars = 1u << REGISTER_BAR | 1u << DOORBELL_BAR,
		.seed = settings->seed,
		.loss = settings->loss,
	});
	if (!bnxt->pci)
		return errno;
	bnxt->is_vf = strstr(bnxt->pci->id->name, IS_VF);
	if (bnxt->pci->bar[REGISTER_BAR].size <= HEALTH_WINDOW)
		return rvt_fail(ENODEV, "cannot open %s: its BAR 0 is too small. See lspci -v",
				bnxt->pci->name);
	return 0;
}

/* Sends the commands that rvt_bnxt_defer() recorded, newest first. */
static void run_deferred(struct bnxt *bnxt)
{
	while (bnxt->undo_count && !bnxt->lost) {
		const struct undo *undo = &bnxt->undo[--bnxt->undo_count];

		if (undo->command.rcfw)
			rvt_bnxt_rcfw_destroy(bnxt, undo->command, undo->word);
		else if (rvt_bnxt_hwrm_word(bnxt, undo->command, undo->word, NULL, 0) &&
			 undo->command.code != HWRM_FUNC_DRV_IF_CHANGE) /* which frees nothing */
			rvt_bnxt_fatal(bnxt, "%s failed", undo->command.name);
	}
}

/* Memory is freed last: the card uses the backing store until it is stopped. */
static void bnxt_close(struct rvt_device *device)
{
	struct bnxt *bnxt = device->priv;

	rvt_bnxt_service_stop(bnxt);
	if (!bnxt->pci)
		return;
	rvt_bnxt_congestion_stop(bnxt);
	run_deferred(bnxt);
	rvt_pci_set_master(bnxt->pci, false);
	if (bnxt->lost) /* the firmware still holds what could not be freed */
		rvt_pci_reset(bnxt->pci);
	rvt_bnxt_roce_free(bnxt);
	rvt_bnxt_l2_free(bnxt);
	rvt_bnxt_store_free(bnxt);
	rvt_dma_free(bnxt->pci, &bnxt->hwrm.memory);
	rvt_pci_close(bnxt->pci);
}

static int bnxt_open(struct rvt_device *device)
{
	static int (*const steps[])(struct bnxt *) = {
		open_bus,	    rvt_bnxt_function_open, rvt_bnxt_l2_open,
		rvt_bnxt_vnic_open, rvt_bnxt_roce_open,	    rvt_bnxt_congestion_start,
		rvt_bnxt_link_open,
	};
	struct bnxt *bnxt = device->priv;
	int error = take_settings(device);

	bnxt->device = device;
	bnxt->link_local = !bnxt->ip_options.ip[0];
	if (bnxt->link_local) /* the MAC address completes it */
		memcpy(bnxt->ip_options.ip, LINK_LOCAL, sizeof(LINK_LOCAL));
	if (!error)
		error = rvt_ip_init(&bnxt->ip, &bnxt->ip_options);
	for (size_t i = 0; i < RTE_DIM(steps) && !error; i++)
		error = steps[i](bnxt);
	if (error)
		bnxt_close(device);
	return error;
}

/* Nothing else counts traffic on this device, so the card's total is the counter. */
static void copy_count(struct rvt_engine *engine, enum rvt_counter counter,
		       const _Atomic uint64_t *total)
{
	rvt_count(engine, counter, rvt_load(total) - rvt_load(&engine->counter[counter]));
}

static unsigned int bnxt_poll(struct rvt_engine *engine)
{
	struct bnxt *bnxt = engine->device->priv;
	const struct stats_block *stats = bnxt->roce_stats.addr;
	unsigned int work = rvt_pci_sync(bnxt->pci);

	if (engine->index) /* engine 0 handles the events */
		return work;
	rvt_store(&bnxt->service.engine_ran, true);
	copy_count(engine, RVT_TX_PACKETS, &stats->tx.packets);
	copy_count(engine, RVT_TX_BYTES, &stats->tx.bytes);
	copy_count(engine, RVT_RX_PACKETS, &stats->rx.packets);
	copy_count(engine, RVT_RX_BYTES, &stats->rx.bytes);
	return work + rvt_bnxt_creq_poll(bnxt) + rvt_bnxt_async_poll(bnxt);
}

static const struct rvt_offload_ops offload_ops = {
	.post_send = rvt_bnxt_post_send,
	.post_recv = rvt_bnxt_post_recv,
	.post_srq_recv = rvt_bnxt_post_srq_recv,
	.poll_cq = rvt_bnxt_poll_cq,
	.arm_cq = rvt_bnxt_arm_cq,
	.alloc_mr = rvt_bnxt_alloc_mr,
	.map_mr = rvt_bnxt_map_mr,
	.free_mr = rvt_bnxt_free_mr,
	.revoke_mr = rvt_bnxt_revoke_mr,
	.alloc_mw = rvt_bnxt_alloc_mw,
	.dealloc_mw = rvt_bnxt_dealloc_mw,
};

const struct rvt_driver rvt_bnxt_driver = {
	.name = "bnxt",
	.options = options,
	.priv_size = sizeof(struct bnxt),
	.operations = rvt_bnxt_operations,
	.open = bnxt_open,
	.open_engine = rvt_bnxt_service_start,
	.close = bnxt_close,
	.poll = bnxt_poll,
	.objects.alloc_pd = rvt_bnxt_alloc_pd,
	.objects.dealloc_pd = rvt_bnxt_dealloc_pd,
	.objects.reg_mr = rvt_bnxt_reg_mr,
	.objects.dereg_mr = rvt_bnxt_dereg_mr,
	.objects.create_cq = rvt_bnxt_create_cq,
	.objects.resize_cq = rvt_bnxt_resize_cq,
	.objects.destroy_cq = rvt_bnxt_destroy_cq,
	.objects.create_qp = rvt_bnxt_create_qp,
	.objects.modify_qp = rvt_bnxt_modify_qp,
	.objects.destroy_qp = rvt_bnxt_destroy_qp,
	.objects.create_srq = rvt_bnxt_create_srq,
	.objects.modify_srq = rvt_bnxt_modify_srq,
	.objects.destroy_srq = rvt_bnxt_destroy_srq,
	.objects.check_address = rvt_ip_check_address,
	.objects.create_ah = rvt_bnxt_create_ah,
	.objects.destroy_ah = rvt_bnxt_destroy_ah,
	.offload = &offload_ops,
};
