/* SPDX-License-Identifier: BSD-3-Clause */
/* From the transport's packets to the port. */
#include "drivers/net/roce/roce.h"

/* A burst of large frames leaves early, while they are still in the nearest cache. */
#define BURST_BYTES 16384

_Static_assert(sizeof(struct roce_link) <= RVT_PATH_LINK_SIZE, "a link must fit in its path");

void rvt_roce_init_path(struct rvt_engine *engine, struct rvt_path *path)
{
	const struct roce *roce = engine->device->priv;
	struct roce_link *link = (struct roce_link *)path->link;
	struct rvt_frame_source source = {
		.gid = &engine->device->port.gid[path->attr.grh.sgid_index],
		.mac = roce->host.mac,
		.vlan = roce->host.vlan,
		.traffic_class = roce->options.dscp << 2,
		.ecn = roce->options.ecn,
	};

	rvt_frame_template_init(&link->template, path, &source);
	link->generation = 0;
	path->local = rvt_ip_find(&roce->host, &path->attr.grh.dgid) >= 0;
}

/* Returns how many frames are gone. On a link that is down they are lost, as on a cut cable. */
static unsigned int transmit(struct rvt_engine *engine, struct roce_lane *lane,
			     struct rte_mbuf **frames, unsigned int count)
{
	unsigned int sent = rvt_ethdev_transmit(lane->queue, frames, count);

	if (likely(sent == count) || rvt_load(&lane->queue->up))
		return sent;
	rte_pktmbuf_free_bulk(frames + sent, count - sent);
	rvt_count(engine, RVT_DROP_UNREACHABLE, count - sent);
	return count;
}

/* Returns true if frames are left in the ring. */
static bool run_funnel(struct rvt_engine *engine, struct roce_lane *lane)
{
	struct roce_funnel *funnel = lane->funnel;
	struct rte_mbuf *frames[RVT_ETHDEV_BURST];

	if (!atomic_exchange_explicit(&funnel->busy, true, memory_order_acquire)) {
		unsigned int count = rte_ring_dequeue_burst_start(funnel->ring, (void **)frames,
								  RTE_DIM(frames), NULL);

		rte_ring_dequeue_finish(funnel->ring,
					count ? transmit(engine, lane, frames, count) : 0);
		rvt_release(&funnel->busy, false);
	}
	return !rte_ring_empty(funnel->ring);
}

/* Returns true if frames are still waiting for the port. */
static __rte_always_inline bool flush_burst(struct rvt_engine *engine, struct roce_lane *lane)
{
	unsigned int count = lane->outgoing_count, gone = 0;
	bool waiting = false;

	if (unlikely(lane->funnel)) {
		gone = rte_ring_enqueue_burst(lane->funnel->ring, (void **)lane->outgoing, count,
					      NULL);
		waiting = run_funnel(engine, lane);
	} else if (likely(count)) {
		gone = transmit(engine, lane, lane->outgoing, count);
	}
	lane->outgoing_count = count - gone;
	if (likely(gone == count)) {
		lane->outgoing_bytes = 0;
		return waiting;
	}
	memmove(lane->outgoing, lane->outgoing + gone, (count - gone) * sizeof(*lane->outgoing));
	return true;
}

static __rte_noinline bool make_room(struct rvt_engine *engine, struct roce_lane *lane)
{
	rvt_eal_adopt_thread();
	if (lane->outgoing_count == RVT_ETHDEV_BURST || lane->outgoing_bytes >= BURST_BYTES) {
		engine->unflushed = true;
		flush_burst(engine, lane);
		if (lane->outgoing_count)
			return false;
	}
	if (!lane->spare_count &&
	    !rte_mempool_get_bulk(lane->roce->ethdev->pool, (void **)lane->spare, RVT_ETHDEV_BURST))
		lane->spare_count = RVT_ETHDEV_BURST;
	return lane->spare_count;
}

/* Whether the burst can take a frame, and there is a buffer for it. */
static __rte_always_inline bool has_room(struct rvt_engine *engine, struct roce_lane *lane)
{
	return likely(lane->outgoing_count < RVT_ETHDEV_BURST &&
		      lane->outgoing_bytes < BURST_BYTES && lane->spare_count) ||
	       make_room(engine, lane);
}

/* Where a frame is built, @p ahead places after the burst's last. */
static __rte_always_inline uint8_t *next_frame(const struct roce_lane *lane, uint32_t ahead)
{
	return (uint8_t *)lane->spare[lane->spare_count - 1 - ahead]->buf_addr +
	       RTE_PKTMBUF_HEADROOM;
}

/* Takes the next @p count frames. Of a free mbuf, DPDK keeps right what is not set here. */
static __rte_always_inline void add_to_burst(struct roce_lane *lane, uint32_t count,
					     uint32_t length)
{
	struct rte_mbuf **spare = lane->spare + lane->spare_count;
	struct rte_mbuf **outgoing = lane->outgoing + lane->outgoing_count;

	for (uint32_t i = 0; unlikely(lane->capture) && i < count; i++)
		rvt_capture_frame(lane->capture, next_frame(lane, i), length);
	lane->spare_count -= count;
	lane->outgoing_count += count;
	lane->outgoing_bytes += count * length;
	while (count--) {
		struct rte_mbuf *buffer = *outgoing++ = *--spare;

		buffer->data_off = RTE_PKTMBUF_HEADROOM;
		buffer->ol_flags = 0;
		buffer->pkt_len = length;
		buffer->data_len = length;
	}
}

static bool copy_to_burst(struct rvt_engine *engine, const void *frame, uint32_t length)
{
	struct roce_lane *lane = engine->priv;

	if (!has_room(engine, lane))
		return false;
	memcpy(next_frame(lane, 0), frame, length);
	add_to_burst(lane, 1, length);
	return true;
}

static void transmit_for_host(void *arg, const void *frame, uint32_t length)
{
	struct rvt_engine *engine = arg;
	struct roce_lane *lane = engine->priv;
	const struct rvt_ethdev *ethdev = lane->roce->ethdev;

	if (!rvt_ethdev_is_up(ethdev) || length > ethdev->buffer_size)
		return;
	if (copy_to_burst(engine, frame, length))
		engine->unflushed =
			flush_burst(engine, lane) || roce_has_unresolved(&lane->unresolved);
	else
		rvt_count(engine, RVT_DROP_OVERFLOW, 1);
}

struct rvt_ip_call rvt_roce_ip_call(struct rvt_engine *engine)
{
	return (struct rvt_ip_call){engine->now, transmit_for_host, engine};
}

static __rte_noinline bool release_unresolved(struct rvt_engine *engine, struct roce_lane *lane)
{
	struct rvt_ip_call call = rvt_roce_ip_call(engine);

	return rvt_roce_unresolved_release(engine, &lane->unresolved, &lane->roce->host, &call,
					   copy_to_burst);
}

bool rvt_roce_flush(struct rvt_engine *engine)
{
	struct roce_lane *lane = engine->priv;

	if (unlikely(roce_has_unresolved(&lane->unresolved)))
		release_unresolved(engine, lane);
	return flush_burst(engine, lane) || roce_has_unresolved(&lane->unresolved);
}

/*
 * While its neighbour may yet answer, a packet waits in @p queue, or without one in its QP. After
 * that it is dropped.
 */
static __rte_noinline enum rvt_send_result resolve_and_send(struct rvt_engine *engine,
							    const struct rvt_tx_packet *packet,
							    struct roce_unresolved_queue *queue)
{
	struct roce_lane *lane = engine->priv;
	struct roce *roce = engine->device->priv;
	struct roce_link *link = (struct roce_link *)packet->path->link;
	const struct ibv_global_route *route = &packet->path->attr.grh;
	uint32_t generation = rvt_acquire(&roce->host.generation);
	uint32_t changes = rvt_load(&roce->ethdev->link_changes);
	struct rvt_ip_call call = rvt_roce_ip_call(engine);
	enum rvt_resolution resolution = RVT_UNREACHABLE;
	struct rte_ether_addr mac;

	/* A link that has never been up may be about to come up. */
	if (changes % 2 || !changes)
		resolution = rvt_ip_resolve(&roce->host, &call,
					    &engine->device->port.gid[route->sgid_index],
					    &route->dgid, &mac);
	if (resolution == RVT_RESOLVING) {
		engine->unflushed = true;
		return queue ? rvt_roce_unresolved_add(engine, &lane->unresolved, queue,
						       &link->template, packet)
			     : RVT_SEND_BUSY;
	}
	if (resolution == RVT_UNREACHABLE) {
		rvt_count(engine, RVT_DROP_UNREACHABLE, 1);
		return RVT_SEND_DONE;
	}
	if (queue && roce_has_unresolved(&lane->unresolved) && !release_unresolved(engine, lane))
		return RVT_SEND_BUSY;
	memcpy(link->template.bytes, &mac, sizeof(mac));
	link->generation = generation;
	return rvt_roce_send(engine, packet);
}

enum rvt_send_result rvt_roce_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	const struct roce_link *link = (const struct roce_link *)packet->path->link;
	struct roce_lane *lane = engine->priv;
	uint32_t length;

	/* A connected QP has nothing for other hosts, so it can wait itself. */
	if (unlikely(link->generation != rvt_load(&lane->roce->host.generation)))
		return resolve_and_send(
			engine, packet,
			packet->qp && rvt_qp_is_datagram(packet->qp) ? &lane->datagrams : NULL);
	if (!has_room(engine, lane))
		return RVT_SEND_BUSY;
	length = rvt_frame_build(next_frame(lane, 0), &link->template, packet);
	if (unlikely(!length))
		return RVT_SEND_BUSY;
	add_to_burst(lane, 1, length);
	return RVT_SEND_DONE;
}

enum rvt_send_result rvt_roce_forward(struct rvt_engine *engine, const struct rvt_tx_packet *packet,
				      struct roce_unresolved_queue *queue)
{
	const struct roce_link *link = (const struct roce_link *)packet->path->link;
	const struct roce_lane *lane = engine->priv;

	if (unlikely(link->generation != rvt_load(&lane->roce->host.generation)))
		return resolve_and_send(engine, packet, queue);
	return rvt_roce_send(engine, packet);
}

static __rte_noinline unsigned int add_run(struct roce_lane *lane, const struct roce_link *link,
					   const struct rvt_tx_run *run)
{
	uint32_t count = RTE_MIN(run->count, lane->spare_count), length;
	uint8_t *frame[RVT_ETHDEV_BURST];

	count = RTE_MIN(count, RVT_ETHDEV_BURST - lane->outgoing_count);
	frame[0] = next_frame(lane, 0);
	for (uint32_t i = 1; i < count; i++)
		frame[i] = next_frame(lane, i);
	length = rvt_frame_build_run(frame, &link->template, run, count);
	if (unlikely(!length))
		return 0;
	add_to_burst(lane, count, length);
	return count;
}

unsigned int rvt_roce_send_run(struct rvt_engine *engine, const struct rvt_tx_run *run)
{
	const struct roce_link *link = (const struct roce_link *)run->path->link;
	struct roce_lane *lane = engine->priv;
	uint32_t length;

	if (unlikely(link->generation != rvt_load(&lane->roce->host.generation)) ||
	    !has_room(engine, lane))
		return 0;
	if (run->count > 1)
		return add_run(lane, link, run);
	length = rvt_frame_build_short(next_frame(lane, 0), &link->template, run->header[0],
				       run->header_length, run->payload[0], run->payload_length);
	if (unlikely(!length))
		return 0;
	add_to_burst(lane, 1, length);
	return 1;
}
