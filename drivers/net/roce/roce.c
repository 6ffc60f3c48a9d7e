/* SPDX-License-Identifier: BSD-3-Clause */
/* The roce driver's keys, and the opening and closing of a device. */
#include "drivers/net/roce/device.h"
#include "drivers/net/roce/groups.h"
#include "drivers/net/roce/port_pins.h"
#include "drivers/net/roce/receive.h"
#include "drivers/net/roce/release.h"
#include "drivers/net/roce/transmit.h"
#include "runtime/eal.h"
#include "util/clock.h"
#include "util/timer.h"

#include <rte_malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHARED_TX_SLOTS (2 * RVT_ETHDEV_BURST)
#define LINK_SLEEP_NS 100000000 /* nothing wakes a sleeping engine when the link changes */
#define BACKLOG_SLEEP_NS 20000
#define CLOSE_WAIT_NS 300000000 /* long enough for a second ARP or ND request */

#define OPTION(key, kind, field) \
	.name = (key), .type = (kind), .offset = offsetof(struct roce_options, field)

static const struct rvt_option options[] = {
	{OPTION("port", RVT_OPTION_TEXT, port.port), .max = RTE_ETH_NAME_MAX_LEN - 1,
	 .help = "a PCI address such as 0000:3b:00.0, or the name of a DPDK port"},
	{OPTION("iface", RVT_OPTION_TEXT, port.iface), .max = IF_NAMESIZE - 1,
	 .help = "the name of a kernel interface"},
	{OPTION("xdp", RVT_OPTION_NUMBER, port.xdp), .max = 1,
	 .help = "1, to take the whole interface through AF_XDP"},
	{OPTION("memif", RVT_OPTION_TEXT, port.memif), .max = 107,
	 .help = "the path of the socket at which the two ends meet, or @NAME"},
	{OPTION("role", RVT_OPTION_CHOICE, port.role),
	 .choices = (const char *const[]){"auto", "server", "client", NULL},
	 .help = "which end of a memif wire this is"},
	{OPTION("ring", RVT_OPTION_NUMBER, port.ring), .min = 32, .max = 16384,
	 .help = "the frames in each of the port's rings, a power of two"},
	{OPTION("buffers", RVT_OPTION_NUMBER, port.buffers), .min = 1, .max = 1 << 20,
	 .help = "the size of the pool of frame buffers"},
	{OPTION("zerocopy", RVT_OPTION_CHOICE, port.zerocopy),
	 .choices = (const char *const[]){"0", "1", "eager", NULL}, .help = "0, 1 or eager"},
	{OPTION("copybreak", RVT_OPTION_NUMBER, copybreak), .min = RVT_ICRC_BULK, .max = 4096,
	 .fallback = RTE_STR(RVT_GATHER_COPYBREAK),
	 .help = "the least payload that zerocopy= sends without a copy, from 128 to 4096 bytes"},
	RVT_IP_OPTIONS(offsetof(struct roce_options, ip)),
	{OPTION("mac", RVT_OPTION_TEXT, mac),
	 .help = "a MAC address for a port= device, such as 02:00:00:00:00:01"},
	{OPTION("dscp", RVT_OPTION_NUMBER, dscp), .max = 63,
	 .help = "the DSCP of packets whose address has no traffic class"},
	{OPTION("ecn", RVT_OPTION_NUMBER, ecn), .max = 1, .fallback = "1",
	 .help = "0, to send packets that switches may not mark"},
	{0},
};

extern const struct rvt_driver rvt_roce_driver;

static int open_port(struct roce_options *given, const struct rvt_settings *settings,
		     unsigned int engines, struct rvt_ethdev **ethdev)
{
	given->port.path_mtu = settings->mtu;
	given->port.engines = engines;
	given->port.vlan = given->ip.vlan;
	if (*given->mac)
		rte_ether_unformat_addr(given->mac, &given->port.mac);
	return rvt_ethdev_open(&given->port, ethdev);
}

int rvt_ethdev_open_spec(const char *spec, struct rvt_ethdev **ethdev)
{
	struct rvt_settings settings = {0};
	struct roce_options given = {0};

	return rvt_spec_parse(spec, &rvt_roce_driver, &settings, &given)
		       ?: open_port(&given, &settings, settings.engines, ethdev);
}

static int read_addresses(const struct roce_options *given, struct rvt_ip_host *host)
{
	int error = rvt_ip_init(host, &given->ip);

	if (error || !*given->mac)
		return error;
	if (!*given->port.port)
		return rvt_fail(EINVAL, "roce takes mac= only with port=");
	if (rte_ether_unformat_addr(given->mac, &host->mac) ||
	    !rte_is_valid_assigned_ether_addr(&host->mac))
		return rvt_fail(EINVAL,
				"bad mac=%s: give a unicast address such as 02:00:00:00:00:01",
				given->mac);
	return 0;
}

static int check_address_list(const char *key, const char *value)
{
	struct rvt_ip_address list[RVT_IP_MAX_ADDRESSES];

	return rvt_ip_parse(key, value, list, RTE_DIM(list), &(unsigned int){0});
}

static int check_together(const struct roce_options *given)
{
	int error = rvt_ethdev_check(&given->port);
	struct rvt_ip_host *host;

	/* The interface's own addresses are not known yet. */
	if (error || (*given->port.iface && !*given->ip.ip && !given->ip.vlan))
		return error;
	host = rvt_alloc_zeroed(sizeof(*host));
	error = host ? read_addresses(given, host) : ENOMEM;
	free(host);
	return error;
}

static int roce_check_options(const void *priv, bool complete)
{
	const struct roce_options *given = &((const struct roce *)priv)->options;
	int error = check_address_list("ip", given->ip.ip);

	if (!error)
		error = check_address_list("gateway", given->ip.gateway);
	return error || !complete ? error : check_together(given);
}

static int open_host(struct roce *roce)
{
	struct roce_options *given = &roce->options;
	const char *iface = given->port.iface;
	int error = rvt_ethdev_check(&given->port);

	if (!error && *iface)
		error = rvt_kernel_open(&roce->kernel, iface, !given->port.xdp, &given->ip,
					&roce->host);
	if (error || (error = read_addresses(given, &roce->host)))
		return error;
	return *iface ? rvt_kernel_start(&roce->kernel) : 0;
}

/* The kernel answers for any address that it has too, as it does with iface=. */
static int join_host_to_port(struct roce *roce)
{
	unsigned int index = roce->ethdev->kernel_index;
	char name[IF_NAMESIZE] = "";

	roce->host.mac = roce->ethdev->mac;
	rvt_roce_filter_groups(roce->ethdev, &roce->host);
	if (!index)
		return 0;
	if_indextoname(index, name);
	return rvt_kernel_share(&roce->kernel, name, index, &roce->host)
		       ?: rvt_bifurcated_open(&roce->bifurcated, &roce->host, name, index);
}

static int open_shared_tx(struct roce *roce)
{
	struct rte_ring *ring = rte_zmalloc_socket(NULL, rte_ring_get_memsize(SHARED_TX_SLOTS),
						   RTE_CACHE_LINE_SIZE, roce->ethdev->numa_node);

	if (!ring)
		return rvt_fail(ENOMEM, "cannot allocate a ring for the engines: out of memory");
	roce->shared_tx.ring = ring;
	return -rte_ring_init(ring, "rvt-shared-tx", SHARED_TX_SLOTS, RING_F_SC_DEQ);
}

static void describe(struct rvt_device *device, const struct roce *roce)
{
	const struct rvt_ethdev *ethdev = roce->ethdev;

	rvt_ip_describe(&roce->host, device);
	device->caps.numa_node = ethdev->numa_node;
	device->caps.max_burst_packet = RVT_FRAME_BURST_LENGTH;
	device->caps.attr.max_mcast_grp =
		RTE_MIN(device->caps.attr.max_mcast_grp, RVT_IP_MAX_GROUPS);

	/* One QP alone must not overrun a peer whose rings are as large as ours. */
	device->caps.window = RTE_MIN(device->caps.window, ethdev->ring);
	device->caps.lossy = true;
	device->port.attr.max_mtu = IBV_MTU_4096;
	device->port.attr.active_mtu = rvt_mtu_within(ethdev->path_mtu);
	device->port.state =
		ethdev->listening || rvt_ethdev_is_up(ethdev) ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
}

static void free_buffers(struct roce *roce)
{
	struct rte_mbuf *frame;

	for (struct roce_engine *priv = roce->engine; priv < roce->engine + RVT_MAX_ENGINES;
	     priv++) {
		rte_pktmbuf_free_bulk(priv->outgoing, priv->outgoing_count);
		rte_pktmbuf_free_bulk(priv->incoming, priv->incoming_count);
		rte_pktmbuf_free_bulk(priv->spare, priv->spare_count);
		rvt_gather_destroy(&priv->gather);
	}
	while (roce->shared_tx.ring && !rte_ring_dequeue(roce->shared_tx.ring, (void **)&frame))
		rte_pktmbuf_free(frame);
	rte_free(roce->shared_tx.ring);
}

static bool any_unresolved(const struct roce *roce)
{
	for (unsigned int i = 0; i < RVT_MAX_ENGINES; i++)
		if (roce_has_unresolved(&roce->engine[i].unresolved))
			return true;
	return false;
}

/* Sends the frames that wait for a neighbour: the program has already seen them complete. */
static void finish_unresolved(struct rvt_device *device, struct roce *roce)
{
	uint64_t limit = rvt_clock() + CLOSE_WAIT_NS;

	for (; any_unresolved(roce) && rvt_eal_running() && rvt_clock() < limit; usleep(100)) {
		for (unsigned int i = 0; i < device->engine_count; i++) {
			device->engine[i]->now = rvt_clock();
			rvt_roce_poll(device->engine[i]);
			rvt_roce_flush(device->engine[i]);
		}
	}
	for (unsigned int i = 0; i < RVT_MAX_ENGINES; i++)
		rvt_roce_unresolved_discard(&roce->engine[i].unresolved);
}

static void roce_close(struct rvt_device *device)
{
	struct roce *roce = device->priv;

	finish_unresolved(device, roce);
	rvt_bifurcated_close(&roce->bifurcated);
	if (rvt_eal_running())
		free_buffers(roce);
	rvt_ethdev_close(roce->ethdev);
	rvt_capture_close(roce->capture);
	rvt_kernel_close(&roce->kernel);
}

/* rte_eal_cleanup() leaves a started port valid, but unmaps its memory. */
static bool roce_has_port(struct rvt_device *device)
{
	const struct rvt_ethdev *ethdev = ((struct roce *)device->priv)->ethdev;

	return !msync(RTE_PTR_ALIGN_FLOOR(ethdev->pool, getpagesize()), 1, MS_ASYNC) &&
	       rte_eth_dev_is_valid_port(ethdev->id);
}

/* An engine is left out if a signal handler has interrupted it, perhaps inside the port's driver.
 */
static void roce_exiting(struct rvt_engine *engine)
{
	struct roce *roce = engine->device->priv;
	uint32_t bit = 1u << engine->index, all = (1u << engine->device->engine_count) - 1;

	if ((atomic_fetch_or(&roce->exited, bit) | bit) == all)
		rvt_ethdev_shut_down(roce->ethdev);
}

static int roce_open(struct rvt_device *device)
{
	struct roce *roce = device->priv;
	int error = open_host(roce);

	if (!error && *device->settings.pcap)
		error = rvt_capture_open(device->settings.pcap, &roce->capture);
	if (!error)
		error = open_port(&roce->options, &device->settings, device->engine_count,
				  &roce->ethdev);
	if (!error)
		error = join_host_to_port(roce);
	if (!error && roce->ethdev->queue_count < device->engine_count)
		error = open_shared_tx(roce);
	if (error)
		roce_close(device);
	else
		describe(device, roce);
	return error;
}

/* A frame takes three descriptors, so half a ring of slots never runs out first. */
static int open_gather(struct roce *roce, struct roce_engine *priv)
{
	const struct rvt_ethdev *ethdev = roce->ethdev;

	priv->copybreak = UINT32_MAX;
	if (!ethdev->gathers || roce->capture) /* it records frames as they lie in one buffer */
		return 0;
	priv->copybreak = roce->options.copybreak;
	if (!priv->queue->index && priv->copybreak > ethdev->path_mtu)
		rvt_log(RVT_LOG_WARNING,
			"%s copies every packet: its path MTU is %u, and copybreak= is %u. Raise "
			"mtu=",
			roce->options.port.port, ethdev->path_mtu, priv->copybreak);
	return rvt_gather_init(&priv->gather, ethdev->pool,
			       rte_align32prevpow2(ethdev->tx_size) / 2);
}

static int roce_open_engine(struct rvt_engine *engine)
{
	struct roce *roce = engine->device->priv;
	struct roce_engine *priv = engine->priv = &roce->engine[engine->index];

	priv->roce = roce;
	priv->receives = engine->index < roce->ethdev->queue_count;
	priv->queue = &roce->ethdev->queue[priv->receives ? engine->index : 0];
	priv->shared_tx = roce->shared_tx.ring ? &roce->shared_tx : NULL;
	priv->capture = roce->capture;
	priv->next_tick = engine->index ? RVT_NEVER : 0;
	engine->now = rvt_clock();
	rvt_roce_tick(engine);
	return open_gather(roce, priv);
}

static uint64_t roce_prepare_sleep(struct rvt_engine *engine, bool polling)
{
	const struct roce_engine *priv = engine->priv;
	const struct rvt_ethdev *ethdev = priv->roce->ethdev;

	/* The descriptor stays readable while frames wait: use it only if we would take them. */
	bool listen =
		priv->receives && !polling && !roce_has_backlog(priv) && rvt_ethdev_is_up(ethdev);

	engine->wait_fd = listen ? ethdev->wait_fd : -1;
	return roce_has_backlog(priv) || !rvt_gather_is_empty(&priv->gather) ? BACKLOG_SLEEP_NS
									     : LINK_SLEEP_NS;
}

/*
 * DPDK can pin memory only for writing, which would dirty a file's pages. So, as on a card, that is
 * done only to a region that may be written. A region that is left without pins is copied.
 */
static int roce_reg_mr(struct rvt_mr *mr)
{
	const struct roce *roce = rvt_device_of(mr->ibv.context)->priv;

	if (roce->engine[0].gather.size && mr->ibv.length >= roce->options.copybreak &&
	    mr->access & IBV_ACCESS_LOCAL_WRITE)
		mr->priv = rvt_pins_create(mr->ibv.addr, mr->ibv.length,
					   roce->options.port.zerocopy == RVT_ZEROCOPY_EAGER);
	return 0;
}

static void roce_dereg_mr(struct rvt_mr *mr)
{
	rvt_pins_destroy(mr->priv);
}

static int roce_join(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid __rte_unused)
{
	struct rvt_ip_call call = rvt_roce_ip_call(device->engine[0]);
	struct roce *roce = device->priv;
	int error = rvt_ip_join(&roce->host, &call, gid);

	if (!error)
		rvt_roce_filter_groups(roce->ethdev, &roce->host);
	return error;
}

static void roce_leave(struct rvt_device *device, const union ibv_gid *gid,
		       uint16_t lid __rte_unused)
{
	struct rvt_ip_call call = rvt_roce_ip_call(device->engine[0]);
	struct roce *roce = device->priv;

	rvt_ip_leave(&roce->host, &call, gid);
	rvt_roce_filter_groups(roce->ethdev, &roce->host);
}

static void roce_record(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	rvt_capture_sent(((struct roce *)engine->device->priv)->capture,
			 &engine->device->port.gid[packet->path->attr.grh.sgid_index], packet);
}

const struct rvt_driver rvt_roce_driver = {
	.name = "roce",
	.options = options,
	.priv_size = sizeof(struct roce),
	.operations = rvt_transport_operations,
	.check_options = roce_check_options,
	.open = roce_open,
	.open_engine = roce_open_engine,
	.close = roce_close,
	.has_port = roce_has_port,
	.exiting = roce_exiting,
	.poll = rvt_roce_poll,
	.prepare_sleep = roce_prepare_sleep,
	.objects = {.reg_mr = roce_reg_mr,
		    .dereg_mr = roce_dereg_mr,
		    .check_address = rvt_ip_check_address,
		    .join_mcast = roce_join,
		    .leave_mcast = roce_leave},
	.packet = {.init_path = rvt_roce_init_path,
		   .send = rvt_roce_send,
		   .send_burst = rvt_roce_send_burst,
		   .forward = rvt_roce_forward,
		   .record = roce_record,
		   .flush = rvt_roce_flush,
		   .drain = rvt_roce_drain},
};
