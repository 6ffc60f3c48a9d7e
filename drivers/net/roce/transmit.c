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

bool rvt_roce_flush(struct rvt_engine *engine)
{
	struct roce_lane *lane = engine->priv;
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
		rvt_roce_flush(engine);
		if (lane->outgoing_count)
			return false;
	}
	if (!lane->spare_count &&
	    !rte_mempool_get_bulk(lane->roce->ethdev->pool, (void **)lane->spare, RVT_ETHDEV_BURST))
		lane->spare_count = RVT_ETHDEV_BURST;
	return lane->spare_count;
}

/* The next buffer of the burst, or NULL. Of a free mbuf, DPDK keeps right what is not set here. */
static __rte_always_inline struct rte_mbuf *take_buffer(struct rvt_engine *engine,
							struct roce_lane *lane)
{
	if (unlikely(lane->outgoing_count == RVT_ETHDEV_BURST ||
		     lane->outgoing_bytes >= BURST_BYTES || !lane->spare_count) &&
	    !make_room(engine, lane))
		return NULL;

	struct rte_mbuf *buffer = lane->spare[--lane->spare_count];

	lane->outgoing[lane->outgoing_count++] = buffer;
	buffer->data_off = RTE_PKTMBUF_HEADROOM;
	buffer->ol_flags = 0;
	return buffer;
}

static __rte_always_inline void finish_buffer(struct roce_lane *lane, struct rte_mbuf *buffer,
					      uint32_t length)
{
	buffer->pkt_len = length;
	buffer->data_len = length;
	lane->outgoing_bytes += length;
	if (unlikely(lane->capture))
		rvt_capture_frame(lane->capture, rte_pktmbuf_mtod(buffer, void *), length);
}

static void transmit_for_host(void *arg, const void *frame, uint32_t length)
{
	struct rvt_engine *engine = arg;
	struct roce_lane *lane = engine->priv;
	const struct rvt_ethdev *ethdev = lane->roce->ethdev;

	if (!rvt_ethdev_is_up(ethdev) || length > ethdev->buffer_size)
		return;

	struct rte_mbuf *buffer = take_buffer(engine, lane);

	if (!buffer) {
		rvt_count(engine, RVT_DROP_OVERFLOW, 1);
		return;
	}
	memcpy(rte_pktmbuf_mtod(buffer, void *), frame, length);
	finish_buffer(lane, buffer, length);
	engine->unflushed = rvt_roce_flush(engine);
}

struct rvt_ip_call rvt_roce_ip_call(struct rvt_engine *engine)
{
	return (struct rvt_ip_call){engine->now, transmit_for_host, engine};
}

/* Holds a packet back while its neighbour may yet answer, and after that drops it. */
static __rte_noinline enum rvt_send_result resolve_and_send(struct rvt_engine *engine,
							    const struct rvt_tx_packet *packet)
{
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
	if (resolution == RVT_RESOLVING)
		return RVT_SEND_BUSY;
	if (resolution == RVT_UNREACHABLE) {
		rvt_count(engine, RVT_DROP_UNREACHABLE, 1);
		return RVT_SEND_DONE;
	}
	memcpy(link->template.bytes, &mac, sizeof(mac));
	link->generation = generation;
	return rvt_roce_send(engine, packet);
}

enum rvt_send_result rvt_roce_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet)
{
	const struct roce_link *link = (const struct roce_link *)packet->path->link;
	struct roce_lane *lane = engine->priv;

	if (unlikely(link->generation != rvt_load(&lane->roce->host.generation)))
		return resolve_and_send(engine, packet);

	struct rte_mbuf *buffer = take_buffer(engine, lane);

	if (unlikely(!buffer))
		return RVT_SEND_BUSY;
	finish_buffer(
		lane, buffer,
		rvt_frame_build(rte_pktmbuf_mtod(buffer, uint8_t *), &link->template, packet));
	return RVT_SEND_DONE;
}
