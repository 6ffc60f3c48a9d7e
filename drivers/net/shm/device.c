/* SPDX-License-Identifier: BSD-3-Clause */
/* The shm driver: packets between the processes of one host, and to rvtd. See doc/shm.md. */
#include "drivers/net/shm/shm.h"
#include "wire/header.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const struct rvt_option options[] = {
	{
		.name = "uplink",
		.type = RVT_OPTION_TEXT,
		.offset = offsetof(struct shm_options, uplink),
		.fallback = "auto",
		.help = "the path of rvtd's socket, auto or none",
	},
	{
		.name = "patience",
		.type = RVT_OPTION_NUMBER,
		.offset = offsetof(struct shm_options, patience),
		.fallback = "30000",
		.help = "how many milliseconds a live peer may leave packets unread",
		.max = UINT32_MAX,
	},
	{0},
};

/* An rvtd that starts calls every device, and may be of any user. */
static bool admit(struct shm_channel *channel)
{
	struct shm_device *shm = shm_of_hub(channel->hub);

	shm->uplink.suspected = shm->uplink.allowed;
	return channel->peer.uid == shm->user;
}

static bool take_message(struct shm_channel *channel, const struct shm_message *message,
			 int attached __rte_unused)
{
	struct shm_device *shm = shm_of_hub(channel->hub);

	if (channel == shm->uplink.channel)
		return rvt_shm_uplink_message(shm, message);
	if (message->type == SHM_REQUEST)
		rvt_shm_loop_mad(shm, &message->request);
	if (message->type == SHM_MULTICAST)
		rvt_shm_add_to_audience(shm, message->block);
	if (message->type != SHM_HELLO || !shm_block_is_usable(message->block))
		return false;
	/* If both sides called at once, each sends on its own channel and reads both. */
	channel->tag = message->block;
	if (!shm->route[message->block])
		shm->route[message->block] = channel;
	return true;
}

static void hung_up(struct shm_channel *channel)
{
	struct shm_device *shm = shm_of_hub(channel->hub);

	if (channel == shm->uplink.channel)
		rvt_shm_uplink_lost(shm);
	else if (shm->route[channel->tag] == channel)
		shm->route[channel->tag] = NULL;
}

static void fail_if_bereaved(struct rvt_qp *qp, const struct shm_channel *channel)
{
	const struct shm_link *link = shm_link_of(&qp->path);

	if (qp->type != IBV_QPT_RC || !rvt_qp_may(qp, RVT_PROCESS_RECV_OK) ||
	    link->channel != channel || link->generation != channel->generation - 1)
		return;
	if (rvt_load(&channel->rx->closed) == SHM_EXITED)
		rvt_log(RVT_LOG_DEBUG, "QP %#x is flushed: process %d has exited", qp->qpn,
			channel->peer.pid);
	else
		rvt_log_qp_failure(qp, "process %d, which had QP %#x, has died or called _exit()",
				   channel->peer.pid, qp->path.dest_qpn);
	rvt_error_qp(qp);
}

/* A QP that only receives would otherwise wait for ever. rvtd, whose tag is 0, may come back. */
static void mourn(struct shm_channel *channel)
{
	struct shm_device *shm = shm_of_hub(channel->hub);

	if (!channel->tag)
		return;
	for (uint32_t i = 0; i < shm->lease_count * SHM_BLOCK_SIZE; i++) {
		struct rvt_qp *qp = rvt_find_qp(shm->device, shm_qpn(shm, i));

		if (qp)
			fail_if_bereaved(qp, channel);
	}
}

static void tick(struct shm_hub *hub)
{
	rvt_shm_uplink_retry(shm_of_hub(hub));
}

static bool record_and_receive(struct rvt_engine *engine, const struct rvt_rx_packet *packet)
{
	const volatile uint8_t *opcode = packet->header;
	uint32_t header_length = rvt_opcodes[*opcode].header_length;
	struct shm_device *shm = engine->priv;

	if (header_length && header_length <= packet->length)
		rvt_capture_received(shm->capture, packet, header_length);
	return rvt_receive_packet(engine, packet);
}

static void record(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	rvt_capture_sent(((struct shm_device *)engine->priv)->capture,
			 &engine->device->port.gid[packet->path->attr.grh.sgid_index], packet);
}

static const struct shm_hub_ops hub_ops = {
	.admit = admit,
	.message = take_message,
	.hung_up = hung_up,
	.mourn = mourn,
	.tick = tick,
};

static int open_device(struct rvt_device *device)
{
	struct shm_device *shm = device->priv;

	if (device->engine_count != 1)
		return rvt_fail(EOPNOTSUPP,
				"cannot open shm with %u engines: it has one. Open the "
				"device once for each core instead",
				device->engine_count);
	shm->device = device;
	shm->user = geteuid();
	device->caps.max_run_length = SHM_INLINE;
	device->caps.max_span = SHM_MAX_SPAN;
	device->caps.window = SHM_WINDOW;
	return *device->settings.pcap ? rvt_capture_open(device->settings.pcap, &shm->capture) : 0;
}

static int open_engine(struct rvt_engine *engine)
{
	struct rvt_device *device = engine->device;
	struct shm_device *shm = device->priv;
	int error = rvt_shm_hub_open(&shm->hub, engine, &hub_ops,
				     shm->capture ? record_and_receive : rvt_receive_packet);

	if (error)
		return rvt_fail(error, "cannot open shm: %s", strerror(error));
	engine->priv = shm;
	engine->wait_fd = shm->hub.epoll_fd;
	error = rvt_shm_uplink_open(shm);
	if (!error)
		error = rvt_shm_lease_block(shm);
	if (error)
		return error;
	if (shm->uplink.wanted && !shm->uplink.channel)
		return rvt_fail(ECONNRESET,
				"rvtd at %s hung up. Is it in another network namespace?",
				shm->options.uplink);
	rvt_shm_list_gids(shm);
	rvt_shm_set_mtu(shm);
	device->caps.attr.node_guid = device->port.gid[0].global.interface_id;
	device->caps.attr.sys_image_guid = device->caps.attr.node_guid;
	device->caps.cm_owner = shm->lease[0];
	return 0;
}

static void close_device(struct rvt_device *device)
{
	struct shm_device *shm = device->priv;

	if (shm->lease_count)
		rvt_shm_hub_depart(&shm->hub, SHM_CLOSED);
	rvt_shm_hub_close(&shm->hub);
	rvt_shm_free_leases(shm);
	rvt_capture_close(shm->capture);
}

static void exiting(struct rvt_engine *engine)
{
	rvt_shm_hub_depart(&((struct shm_device *)engine->priv)->hub, SHM_EXITED);
}

static unsigned int poll_engine(struct rvt_engine *engine)
{
	return rvt_shm_hub_poll(&((struct shm_device *)engine->priv)->hub);
}

static bool flush(struct rvt_engine *engine)
{
	rvt_shm_hub_flush(&((struct shm_device *)engine->priv)->hub);
	return false;
}

static uint64_t prepare_sleep(struct rvt_engine *engine, bool attended)
{
	struct shm_device *shm = engine->priv;
	uint64_t longest = rvt_shm_hub_prepare_sleep(&shm->hub, attended);

	if (shm_uplink_is_sought(&shm->uplink))
		return RTE_MIN(longest, SHM_UPLINK_RETRY);
	return longest;
}

const struct rvt_driver rvt_shm_driver = {
	.name = "shm",
	.options = options,
	.priv_size = sizeof(struct shm_device),
	.operations = rvt_transport_operations,
	.open = open_device,
	.open_engine = open_engine,
	.close = close_device,
	.exiting = exiting,
	.poll = poll_engine,
	.prepare_sleep = prepare_sleep,
	.objects.create_qp = rvt_shm_create_qp,
	.objects.modify_qp = rvt_shm_modify_qp,
	.objects.destroy_qp = rvt_shm_destroy_qp,
	.objects.check_address = rvt_shm_check_address,
	.objects.join_mcast = rvt_shm_join,
	.objects.leave_mcast = rvt_shm_leave,
	.objects.claim_service = rvt_shm_claim_service,
	.objects.release_service = rvt_shm_release_service,
	.packet.init_path = rvt_shm_init_path,
	.packet.send = rvt_shm_send,
	.packet.send_run = rvt_shm_send_run,
	.packet.record = record,
	.packet.flush = flush,
	.packet.in_transit = rvt_shm_in_transit,
};
