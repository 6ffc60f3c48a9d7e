/* SPDX-License-Identifier: BSD-3-Clause */
/* The Omni-Path HFI1 as a packet driver: opening, polling and closing. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "drivers/common/ip/address.h"
#include "drivers/net/hfi/asic.h"
#include "drivers/net/hfi/chip.h"
#include "drivers/net/hfi/congestion.h"
#include "drivers/net/hfi/csr.h"
#include "drivers/net/hfi/drain.h"
#include "drivers/net/hfi/expected.h"
#include "drivers/net/hfi/fatal.h"
#include "drivers/net/hfi/firmware.h"
#include "drivers/net/hfi/health.h"
#include "drivers/net/hfi/pcie.h"
#include "drivers/net/hfi/pio.h"
#include "drivers/net/hfi/platform.h"
#include "drivers/net/hfi/port.h"
#include "drivers/net/hfi/queue.h"
#include "drivers/net/hfi/receive.h"
#include "drivers/net/hfi/sdma.h"
#include "drivers/net/hfi/send.h"
#include "drivers/net/hfi/tid_extension.h"
#include "drivers/net/hfi/tid_read.h"
#include "drivers/net/hfi/training.h"
#include "util/mapping.h"

#define CHECK_INTERVAL HFI_MS
#define OFFLINE_TIMEOUT (10 * HFI_SECOND)
#define IP_GID_INDEX 2
#define SPEED_25G 32 /* as verbs numbers it */

static const struct rvt_pci_id ids[] = {
	{0x8086, 0x24f0, "Omni-Path HFI1", NULL},
	{0x8086, 0x24f1, "Omni-Path HFI1 built into a processor", "which rvt does not support"},
	{0},
};

static const struct rvt_option options[] = {
	RVT_PCI_OPTIONS(offsetof(struct hfi, options.pci)),
	{.name = "ip",
	 .type = RVT_OPTION_TEXT,
	 .offset = offsetof(struct hfi, options.ip),
	 .help = "an IPv4 address and prefix, such as 10.0.0.2/24, for the connection manager"},
	{.name = "pio_limit",
	 .type = RVT_OPTION_NUMBER,
	 .offset = offsetof(struct hfi, options.pio_limit),
	 .fallback = "64" /* VFIO maps the window uncached, and a store takes only 8 bytes */,
	 .max = HFI_MAX_MTU,
	 .help = "the largest payload that goes by PIO: 0 prefers SDMA for all, 8192 never uses "
		 "it"},
	{.name = "header",
	 .type = RVT_OPTION_CHOICE,
	 .offset = offsetof(struct hfi, options.always_16b),
	 .fallback = "auto",
	 .choices = (const char *const[]){"auto", "16B", NULL},
	 .help = "auto, which is 9B unless a LID is extended, or 16B"},
	{.name = "wait",
	 .type = RVT_OPTION_NUMBER,
	 .offset = offsetof(struct hfi, options.wait),
	 .fallback = "30",
	 .max = 3600,
	 .help = "the seconds that opening waits for the fabric manager to make the port active"},
	{.name = "retrain",
	 .type = RVT_OPTION_NUMBER,
	 .offset = offsetof(struct hfi, options.retrain),
	 .fallback = "0",
	 .max = 1,
	 .help = "1 resets the card's bus to train PCIe to 8 GT/s, if it is slower"},
	{.name = "tid",
	 .type = RVT_OPTION_NUMBER,
	 .offset = offsetof(struct hfi, options.tid),
	 .fallback = "0",
	 .max = 1,
	 .help = "1 offers TID RDMA, in which the chip places large reads and writes"},
	{.name = "tid_flows",
	 .type = RVT_OPTION_NUMBER,
	 .offset = offsetof(struct hfi, options.tid_flows),
	 .fallback = "32",
	 .min = 1,
	 .max = HFI_FLOWS,
	 .help = "how many TID RDMA transfers can arrive at once"},
	{.name = "tid_segment",
	 .type = RVT_OPTION_NUMBER,
	 .offset = offsetof(struct hfi, options.tid_segment),
	 .fallback = "262144",
	 .min = HFI_MAX_MTU,
	 .max = HFI_MAX_SEGMENT,
	 .help = "the bytes in a TID RDMA segment, and the least that a peer sends that way"},
	{0},
};

static struct rvt_operation operations[RVT_OPERATION_COUNT];

/* The chip splits a packet by its opcode, and does not know those of atomic write and flush. */
RTE_INIT(choose_operations)
{
	memcpy(operations, rvt_transport_operations, sizeof(operations));
	operations[IBV_WR_ATOMIC_WRITE].qp_types = operations[RVT_WR_FLUSH].qp_types = 0;
}

static void check_card(struct hfi *hfi, uint64_t now)
{
	if (!rvt_engine_hold_others(hfi->device))
		return;
	hfi->next_check = now + CHECK_INTERVAL;
	rvt_hfi_check(hfi);
	if (hfi->expected)
		rvt_hfi_run_idle_timers(hfi, CHECK_INTERVAL);
	rvt_engine_release_others(hfi->device);
}

static unsigned int hfi_poll(struct rvt_engine *engine)
{
	struct hfi_engine *own = engine->priv;
	struct hfi *hfi = own->hfi;
	unsigned int work;

	rvt_pci_sync(hfi->pci);
	if (!engine->index && unlikely(engine->now >= rvt_load(&hfi->next_check)))
		check_card(hfi, engine->now);
	if (unlikely(rvt_load(&hfi->congestion.raised)))
		rvt_hfi_relax_congestion(hfi, engine->now);
	work = rvt_hfi_release(own);
	return likely(!hfi_is_dead(hfi)) ? work + rvt_hfi_receive(own) : work;
}

/* There are no interrupts, so the sleep is short while SDMA holds payload or the link trains. */
static uint64_t hfi_prepare_sleep(struct rvt_engine *engine, bool polling __rte_unused)
{
	const struct hfi_engine *own = engine->priv;
	const struct hfi *hfi = own->hfi;

	if (own->busy_sdma)
		return 20 * HFI_US;
	return hfi->active || hfi->link.state >= HFI_LINK_DISABLED ? UINT64_MAX : CHECK_INTERVAL;
}

static void stop_chip(struct hfi *hfi)
{
	uint64_t start = rvt_pci_clock();

	if (hfi->link.state == HFI_LINK_UP)
		hfi->link.down_request = OPA_DOWN_REBOOT;
	hfi->link.disabled = true;
	while (hfi->engine && hfi->link.state < HFI_LINK_DISABLED &&
	       rvt_pci_clock() - start < OFFLINE_TIMEOUT) {
		hfi_write(hfi, RCV_CTRL, RCV_CTRL_FEATURES);
		rvt_hfi_check(hfi);
		rvt_pci_wait(hfi->pci, start);
	}
	if (hfi->engine && !hfi_is_dead(hfi)) {
		rvt_hfi_stop_receive(hfi);
		for (unsigned int context = 0; context < hfi->send_contexts; context++)
			rvt_hfi_stop_pio(hfi, context);
		for (unsigned int unit = 0; unit < hfi->sdma_engines; unit++)
			rvt_hfi_stop_sdma(hfi, unit, true);
	}
	hfi_write(hfi, SEND_CTRL, 0);
	rvt_hfi_stop_8051(hfi);
	rvt_hfi_unlock(hfi, 0xff);
}

/* A packet that was written to the chip may not have left yet, and a reset would lose it. */
static void drain_before_exit(struct rvt_engine *engine)
{
	if (hfi_of(engine)->active)
		rvt_hfi_drain_own_egress(engine);
}

static void hfi_close(struct rvt_device *device)
{
	struct hfi *hfi = device->priv;

	if (hfi->active)
		rvt_hfi_drain_egress(hfi);
	if (hfi->owns_chip)
		stop_chip(hfi);
	rvt_pci_set_master(hfi->pci, false);
	for (unsigned int context = 0; context < hfi->queues; context++) {
		rvt_dma_free(hfi->pci, &hfi->queue[context].headers);
		rvt_dma_free(hfi->pci, &hfi->queue[context].eager);
	}
	rvt_hfi_free_expected(hfi);
	rvt_dma_free(hfi->pci, &hfi->sdma_memory);
	rvt_dma_free(hfi->pci, &hfi->status);
	free(hfi->dc8051_image.file);
	free(hfi->serdes_image.file);
	free(hfi->sbus_image.file);
	free(hfi->pcie_image.file);
	rvt_pci_close(hfi->pci);
}

/* Gives each engine its send contexts, its share of the SDMA engines, and a receive context. */
static void share_out_contexts(struct hfi *hfi)
{
	unsigned int engines = hfi->device->engine_count;
	unsigned int sdma_each =
		RTE_MIN(HFI_MAX_SDMA_ENGINES / engines, (unsigned int)HFI_DATA_VLS);

	for (struct hfi_engine *own = hfi->engines; own < hfi->engines + engines; own++) {
		own->hfi = hfi;
		own->first_context = hfi->send_contexts;
		for (unsigned int i = 0; i < HFI_DATA_VLS + (own == hfi->engines); i++)
			hfi->pio[hfi->send_contexts++].owner = own;
		for (unsigned int vl = 0; vl < HFI_DATA_VLS; vl++)
			own->sdma[vl] = hfi->sdma_engines + vl % sdma_each;
		for (unsigned int i = 0; i < sdma_each; i++)
			hfi->sdma[hfi->sdma_engines++].owner = own;
	}
	hfi->queues = HFI_DATA_QUEUE + engines;
}

static int check_settings(const struct rvt_device *device, const struct hfi_options *given)
{
	if (device->engine_count > HFI_MAX_ENGINES)
		return rvt_fail(EINVAL,
				"hfi runs at most %d engines: give it fewer lcores, or engines=",
				HFI_MAX_ENGINES);
	if (device->engine_count > 1 && given->tid)
		return rvt_fail(
			EINVAL,
			"with tid=1, hfi runs one engine: give it one lcore, and no engines=");
	if (device->settings.pcap[0])
		return rvt_fail(EINVAL,
				"hfi cannot write pcap=: the format has no Omni-Path frames");
	if (given->tid_segment % HFI_MAX_MTU)
		return rvt_fail(EINVAL, "tid_segment must be a multiple of %u", HFI_MAX_MTU);
	return 0;
}

static int set_up_engines(struct hfi *hfi)
{
	int error = rvt_dma_alloc(hfi->pci, sizeof(struct hfi_status_page), &hfi->status);

	if (error)
		return error;
	rvt_hfi_init_chip(hfi);
	rvt_hfi_init_pio(hfi);
	rvt_hfi_init_port(hfi);
	error = rvt_hfi_init_sdma(hfi);
	if (!error)
		error = rvt_hfi_init_receive(hfi);
	return error || !hfi->options.tid ? error : rvt_hfi_init_expected(hfi);
}

static void describe_port(struct hfi *hfi)
{
	struct rvt_device *device = hfi->device;
	struct ibv_port_attr *port = &device->port.attr;

	port->link_layer = IBV_LINK_LAYER_INFINIBAND;
	port->flags = 0;
	port->port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_CLIENT_REG_SUP;
	port->max_mtu = port->active_mtu =
		rvt_mtu_within(device->settings.mtu ? device->settings.mtu : HFI_MAX_MTU);
	port->gid_tbl_len = IP_GID_INDEX + !!hfi->options.ip[0];
	port->pkey_tbl_len = RVT_MAX_PKEYS;
	port->max_vl_num = 4; /* which stands for eight */
	port->active_speed = SPEED_25G;
	port->active_width = 1; /* until the link has trained */
	rvt_port_set_state(device, IBV_PORT_DOWN);
}

/* The driver itself makes no use of it. The connection manager finds it in the GID table. */
static int set_ip_address(struct rvt_port *port, const char *text)
{
	struct rvt_ip_address address;
	unsigned int count;
	int error = rvt_ip_parse("ip", text, &address, 1, &count);

	if (error)
		return error;
	if (!rvt_gid_is_ipv4(&address.gid))
		return rvt_fail(EINVAL, "on hfi, ip= takes an IPv4 address");
	port->gid[IP_GID_INDEX] = address.gid;
	port->route_prefix[IP_GID_INDEX] = address.prefix;
	return 0;
}

static int check_options(const void *priv, bool complete __rte_unused)
{
	const char *ip = ((const struct hfi *)priv)->options.ip;
	struct rvt_port port;

	return *ip ? set_ip_address(&port, ip) : 0;
}

static void describe_device(struct hfi *hfi)
{
	struct rvt_caps *caps = &hfi->device->caps;

	caps->psn_bits = 31;
	caps->numa_node = hfi->pci->numa_node;
	caps->qp_types &= ~(1u << RVT_QPT_SMI); /* QP0 is the agent's */
	caps->qp_types &= ~RVT_XRC_QP_TYPES;	/* the chip does not know its opcodes */
	if (hfi->expected) {
		caps->private_responses = TID_WRITES;
		caps->attr.max_qp_rd_atom = caps->attr.max_qp_init_rd_atom = TID_MAX_RD_ATOMIC;
	}
	caps->attr.max_pkeys = RVT_MAX_PKEYS;
	caps->attr.node_guid = caps->attr.sys_image_guid = htobe64(hfi->guid);
	caps->attr.vendor_id = hfi->guid >> 40;
	caps->attr.vendor_part_id = hfi->pci->id->device;
	caps->attr.hw_ver = hfi->revision;
	snprintf(caps->attr.fw_ver, sizeof(caps->attr.fw_ver), "%u.%u",
		 hfi->link.firmware_version >> 8, hfi->link.firmware_version & 0xff);
}

static int hfi_open(struct rvt_device *device)
{
	static int (*const steps[])(struct hfi *) = {
		rvt_hfi_reset_chip,   rvt_hfi_read_platform, rvt_hfi_read_firmware,
		rvt_hfi_set_up_pcie,  set_up_engines,	     rvt_hfi_load_firmware,
		rvt_hfi_init_thermal,
	};
	struct hfi *hfi = device->priv;
	int error = check_settings(device, &hfi->options);

	if (!error && hfi->options.ip[0])
		error = set_ip_address(&device->port, hfi->options.ip);
	if (error)
		return error;
	hfi->device = device;
	share_out_contexts(hfi);
	hfi->pci = rvt_pci_open(&(struct rvt_pci_request){.driver = "hfi",
							  .ids = ids,
							  .options = &hfi->options.pci,
							  .bars = 1,
							  .seed = device->settings.seed});
	if (!hfi->pci)
		return errno;
	describe_port(hfi);
	for (size_t i = 0; !error && i < RTE_DIM(steps); i++)
		error = steps[i](hfi);
	if (error)
		hfi_close(device);
	else
		describe_device(hfi);
	return error;
}

/* Most programs expect an active port, and with progress=caller nothing would bring it up. */
static int start_port(struct hfi *hfi)
{
	struct rvt_engine *engine = hfi->engine = hfi->engines[0].engine;
	uint64_t start = rvt_pci_clock(), last_work = start;

	rvt_hfi_init_lcb(hfi);
	rvt_hfi_start_receive(hfi);
	rvt_hfi_check(hfi);
	while (!hfi->active && !hfi->link.refused && !hfi->link.module_absent &&
	       !hfi_is_dead(hfi) && rvt_pci_clock() - start < hfi->options.wait * HFI_SECOND) {
		engine->now = rvt_engine_clock(engine);
		if (hfi_poll(engine))
			last_work = rvt_pci_clock();
		rvt_pci_wait(hfi->pci, last_work);
	}
	if (hfi->link.refused)
		return ENOTSUP;
	if (hfi_is_dead(hfi))
		return hfi_fail(hfi, EIO, "the card failed as its link came up");
	if (!hfi->active && hfi->options.wait)
		hfi_log(hfi, WARNING, "the port is not active yet: %s",
			hfi->link.module_absent		 ? "plug in a cable"
			: hfi->link.state == HFI_LINK_UP ? "start a fabric manager"
							 : "check the far end of the cable");
	return 0;
}

static int hfi_open_engine(struct rvt_engine *engine)
{
	struct hfi *hfi = hfi_of(engine);

	engine->priv = &hfi->engines[engine->index];
	hfi->engines[engine->index].engine = engine;
	return engine->index + 1 == hfi->device->engine_count ? start_port(hfi) : 0;
}

/* The chip must steer a QP's packets to its engine, and must not take them for KDETH. */
static int hfi_create_qp(struct rvt_qp *qp)
{
	const struct ibv_qp *verbs = rvt_qp_verbs(qp);
	struct rvt_device *device = rvt_device_of(verbs->context);
	unsigned int engine = verbs->qp_num % device->engine_count;
	uint32_t qpn = verbs->qp_num;

	if (verbs->qp_type == RVT_QPT_GSI)
		return 0;
	while (qpn >> 16 == HFI_KDETH_PREFIX || qpn % device->engine_count != engine ||
	       hfi_steered_to(device->priv, qpn) != engine)
		qpn = rvt_fresh_qpn(device);
	rvt_qp_set_number(qp, qpn);
	return 0;
}

/* SDMA reads a region, and expected receive writes it. All else is copied by the CPU. */
static int hfi_reg_mr(struct rvt_mr *mr)
{
	const struct hfi *hfi = rvt_device_of(mr->ibv.context)->priv;
	struct rvt_dma *dma;
	int error;

	mr->priv = NULL;
	if (!mr->ibv.length || (hfi->options.pio_limit == HFI_MAX_MTU && !hfi->expected))
		return 0;
	dma = malloc(sizeof(*dma));
	if (!dma)
		return rvt_fail(ENOMEM, "cannot register memory: out of memory");
	/* If a writable page were pinned read-only, copy-on-write could take it from the card. */
	error = rvt_dma_map(hfi->pci, mr->ibv.addr, mr->ibv.length,
			    rvt_memory_is_mapped(mr->ibv.addr, mr->ibv.length, true), dma);
	if (error)
		free(dma);
	else
		mr->priv = dma;
	return error;
}

static void hfi_dereg_mr(struct rvt_mr *mr)
{
	const struct hfi *hfi = rvt_device_of(mr->ibv.context)->priv;

	if (mr->priv)
		rvt_dma_unmap(hfi->pci, mr->priv);
	free(mr->priv);
}

const struct rvt_driver rvt_hfi_driver = {
	.name = "hfi",
	.options = options,
	.priv_size = sizeof(struct hfi),
	.operations = operations,
	.check_options = check_options,
	.open = hfi_open,
	.open_engine = hfi_open_engine,
	.close = hfi_close,
	.exiting = drain_before_exit,
	.poll = hfi_poll,
	.prepare_sleep = hfi_prepare_sleep,
	.objects = {.reg_mr = hfi_reg_mr,
		    .dereg_mr = hfi_dereg_mr,
		    .create_qp = hfi_create_qp,
		    .destroy_qp = rvt_hfi_destroy_qp},
	.packet = {.init_path = rvt_hfi_init_path,
		   .send = rvt_hfi_send,
		   .forward = rvt_hfi_forward,
		   .flush = rvt_hfi_flush,
		   .drain = rvt_hfi_drain,
		   .in_transit = rvt_hfi_in_transit,
		   .opfn_features = rvt_hfi_opfn_features,
		   .revoke = rvt_hfi_revoke},
};
