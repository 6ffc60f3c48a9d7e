/* SPDX-License-Identifier: BSD-3-Clause */
/* The roce driver's keys, and the opening and closing of a device. */
#include "drivers/net/roce/roce.h"

#include <rte_malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNNEL_SLOTS (2 * RVT_ETHDEV_BURST)
#define LINK_NAP_NS 100000000 /* nothing wakes a sleeping engine when the link changes */
#define BACKLOG_NAP_NS 20000
#define CLOSE_WAIT_NS 300000000 /* for a neighbour to answer, if need be its second request */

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

int rvt_roce_check_options(const struct roce_options *given)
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

static int open_host(struct roce *roce)
{
	struct roce_options *given = &roce->options;
	const char *iface = given->port.iface;
	int error = rvt_ethdev_check(&given->port);

	if (!error && *iface)
		error = rvt_kernel_default_options(iface, &given->ip);
	if (error || (error = read_addresses(given, &roce->host)))
		return error;
	return *iface && !given->port.xdp ? rvt_kernel_share(iface, &roce->host, &roce->guard) : 0;
}

/* A port that has no such setting, such as a pair of rings, has no filter either. */
static int settle_mac(struct roce *roce)
{
	int result = 0;

	if (!*roce->options.mac)
		roce->host.mac = roce->ethdev->mac;
	else
		result = rte_eth_dev_default_mac_addr_set(roce->ethdev->id, &roce->host.mac);
	if (result && result != -ENOTSUP)
		return rvt_fail(-result, "%s refuses mac=%s: %s", roce->options.port.port,
				roce->options.mac, rvt_eal_complaint(result));
	return 0;
}

static int open_funnel(struct roce *roce)
{
	struct rte_ring *ring = rte_zmalloc_socket(NULL, rte_ring_get_memsize(FUNNEL_SLOTS),
						   RTE_CACHE_LINE_SIZE, roce->ethdev->numa_node);

	if (!ring)
		return rvt_fail(ENOMEM, "cannot allocate a ring for the engines: out of memory");
	roce->funnel.ring = ring;
	return -rte_ring_init(ring, "rvt-funnel", FUNNEL_SLOTS, RING_F_SC_DEQ);
}

static void describe(struct rvt_device *device, const struct roce *roce)
{
	const struct rvt_ethdev *ethdev = roce->ethdev;

	rvt_ip_describe(&roce->host, device);
	device->caps.numa_node = ethdev->numa_node;
	device->caps.attr.max_mcast_grp =
		RTE_MIN(device->caps.attr.max_mcast_grp, RVT_IP_MAX_GROUPS);

	/* One QP alone must not overrun a peer that is set up as we are. */
	device->caps.max_run_length = RVT_FRAME_RUN_LENGTH;
	device->caps.window = RTE_MIN(device->caps.window, ethdev->ring);
	device->port.attr.max_mtu = IBV_MTU_4096;
	device->port.attr.active_mtu = rvt_mtu_within(ethdev->path_mtu);
	device->port.state =
		ethdev->listening || rvt_ethdev_is_up(ethdev) ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
}

static void free_buffers(struct roce *roce)
{
	struct rte_mbuf *frame;

	for (struct roce_lane *lane = roce->lane; lane < roce->lane + RVT_MAX_ENGINES; lane++) {
		rte_pktmbuf_free_bulk(lane->outgoing, lane->outgoing_count);
		rte_pktmbuf_free_bulk(lane->incoming, lane->incoming_count);
		rte_pktmbuf_free_bulk(lane->spare, lane->spare_count);
	}
	while (roce->funnel.ring && !rte_ring_dequeue(roce->funnel.ring, (void **)&frame))
		rte_pktmbuf_free(frame);
	rte_free(roce->funnel.ring);
}

static bool any_unresolved(const struct roce *roce)
{
	for (unsigned int i = 0; i < RVT_MAX_ENGINES; i++)
		if (roce_has_unresolved(&roce->lane[i].unresolved))
			return true;
	return false;
}

/* Their sends have completed, so the program takes it that they have left. */
static void finish_unresolved(struct rvt_device *device, struct roce *roce)
{
	uint64_t limit = rvt_clock() + CLOSE_WAIT_NS;

	for (; any_unresolved(roce) && rvt_eal_running() && rvt_clock() < limit; usleep(100)) {
		for (unsigned int i = 0; i < device->engine_count; i++) {
			device->engine[i].now = rvt_clock();
			rvt_roce_poll(&device->engine[i]);
			rvt_roce_flush(&device->engine[i]);
		}
	}
	for (unsigned int i = 0; i < RVT_MAX_ENGINES; i++)
		rvt_roce_unresolved_discard(&roce->lane[i].unresolved);
}

static void roce_close(struct rvt_device *device)
{
	struct roce *roce = device->priv;

	finish_unresolved(device, roce);
	if (rvt_eal_running())
		free_buffers(roce);
	rvt_ethdev_close(roce->ethdev);
	rvt_capture_close(roce->capture);
	rvt_kernel_release(&roce->guard);
}

/* rte_eal_cleanup() leaves a started port valid, but unmaps its memory. */
static bool roce_has_port(struct rvt_device *device)
{
	const struct rvt_ethdev *ethdev = ((struct roce *)device->priv)->ethdev;

	return !msync(RTE_PTR_ALIGN_FLOOR(ethdev->pool, getpagesize()), 1, MS_ASYNC) &&
	       rte_eth_dev_is_valid_port(ethdev->id);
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
		error = settle_mac(roce);
	if (!error && roce->ethdev->queue_count < device->engine_count)
		error = open_funnel(roce);
	if (error)
		roce_close(device);
	else
		describe(device, roce);
	return error;
}

static int roce_open_engine(struct rvt_engine *engine)
{
	struct roce *roce = engine->device->priv;
	struct roce_lane *lane = engine->priv = &roce->lane[engine->index];

	lane->roce = roce;
	lane->receives = engine->index < roce->ethdev->queue_count;
	lane->queue = &roce->ethdev->queue[lane->receives ? engine->index : 0];
	lane->funnel = roce->funnel.ring ? &roce->funnel : NULL;
	lane->capture = roce->capture;
	lane->next_tick = engine->index ? RVT_NEVER : 0;
	engine->now = rvt_clock();
	rvt_roce_housekeep(engine);
	return 0;
}

static uint64_t roce_prepare_sleep(struct rvt_engine *engine, bool attended)
{
	const struct roce_lane *lane = engine->priv;
	const struct rvt_ethdev *ethdev = lane->roce->ethdev;

	/* The descriptor stays readable while frames wait, so it serves only if we would take them.
	 */
	bool listen =
		lane->receives && !attended && !roce_has_backlog(lane) && rvt_ethdev_is_up(ethdev);

	engine->wait_fd = listen ? ethdev->wait_fd : -1;
	return roce_has_backlog(lane) ? BACKLOG_NAP_NS : LINK_NAP_NS;
}

static int roce_join(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid __rte_unused)
{
	struct rvt_ip_call call = rvt_roce_ip_call(device->engine);

	return rvt_ip_join(&((struct roce *)device->priv)->host, &call, gid);
}

static void roce_leave(struct rvt_device *device, const union ibv_gid *gid,
		       uint16_t lid __rte_unused)
{
	struct rvt_ip_call call = rvt_roce_ip_call(device->engine);

	rvt_ip_leave(&((struct roce *)device->priv)->host, &call, gid);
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
	.open = roce_open,
	.open_engine = roce_open_engine,
	.close = roce_close,
	.has_port = roce_has_port,
	.poll = rvt_roce_poll,
	.prepare_sleep = roce_prepare_sleep,
	.objects = {.check_address = rvt_ip_check_address,
		    .join_mcast = roce_join,
		    .leave_mcast = roce_leave},
	.packet = {.init_path = rvt_roce_init_path,
		   .send = rvt_roce_send,
		   .send_run = rvt_roce_send_run,
		   .record = roce_record,
		   .flush = rvt_roce_flush},
};
