/* SPDX-License-Identifier: BSD-3-Clause */
/* From the port to the transport, or to the IP host. */
#include "drivers/net/roce/roce.h"

#define MAC_MASK RTE_LE64(0xffffffffffff)

static __rte_noinline void receive_other(struct rvt_engine *engine, struct rvt_ip_host *host,
					 const struct rte_mbuf *buffer, uint16_t tci)
{
	struct rvt_ip_call call = rvt_roce_ip_call(engine);

	if (!rvt_ip_receive(host, &call, rte_pktmbuf_mtod(buffer, const void *), buffer->data_len,
			    tci))
		rvt_count(engine, RVT_DROP_MALFORMED, 1);
}

/* Many ports have no filter, so this is theirs too. The transport knows the groups. */
static __rte_always_inline bool is_for(const struct rvt_ip_host *host, const uint8_t *bytes,
				       const struct rvt_frame *frame)
{
	const union ibv_gid *gid = &frame->packet.origin.dgid;

	if (unlikely((frame->tci & RVT_VLAN_ID_MASK) != host->vlan))
		return false;
	if (unlikely((RVT_WIRE(64, bytes) ^ RVT_WIRE(64, &host->mac)) & MAC_MASK))
		return bytes[0] & RTE_ETHER_GROUP_ADDR && rvt_gid_is_multicast(gid);
	return likely(rvt_gid_equal(gid, &host->address[0].gid)) || rvt_ip_find(host, gid) >= 0;
}

/* Whether a frame is RoCE, and ours. One of several segments reads as cut short. */
static __rte_always_inline bool admit(struct rvt_engine *engine, struct rvt_ip_host *host,
				      const struct rte_mbuf *buffer, struct rvt_frame *frame)
{
	const uint8_t *bytes = rte_pktmbuf_mtod(buffer, const uint8_t *);

	frame->tci =
		unlikely(buffer->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) ? buffer->vlan_tci : 0;

	enum rvt_frame_kind kind = rvt_frame_parse(frame, bytes, buffer->data_len);

	if (unlikely(kind == RVT_FRAME_OTHER))
		receive_other(engine, host, buffer, frame->tci);
	else if (unlikely(kind == RVT_FRAME_MALFORMED))
		rvt_count(engine, RVT_DROP_MALFORMED, 1);
	else if (unlikely(!is_for(host, bytes, frame)))
		rvt_count(engine, RVT_DROP_ADDRESS, 1);
	else
		return true;
	return false;
}

typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));

static __rte_always_inline block difference(const uint8_t *a, const uint8_t *b, size_t offset)
{
	return *(const block *)(a + offset) ^ *(const block *)(b + offset);
}

/* Whether two frames agree in their first @p length bytes, which are link headers. */
static __rte_always_inline bool same_link(const uint8_t *a, const uint8_t *b, size_t length,
					  bool ipv6)
{
	block changes = difference(a, b, 0) | difference(a, b, 16) | difference(a, b, length - 16);

	if (unlikely(ipv6))
		changes |= difference(a, b, 32) | difference(a, b, length - 32);
	return !(changes[0] | changes[1]);
}

/*
 * Short frames mostly come in runs that have the very same link headers, and then everything that
 * admit() found for the first holds for the rest. Takes the intact run that begins with @p frame.
 */
static __rte_noinline unsigned int receive_run(struct rvt_engine *engine,
					       struct rte_mbuf *const buffer[], unsigned int count,
					       struct rvt_frame *frame)
{
	const uint8_t *header[RVT_ETHDEV_BURST];
	const uint8_t *model = rte_pktmbuf_mtod(buffer[0], const uint8_t *);
	const size_t ip = frame->ip - model, bth = frame->packet.header - model;
	const size_t end = bth + frame->packet.length, frame_length = buffer[0]->data_len;
	const bool ipv6 = frame->ipv6;
	unsigned int i;

	header[0] = frame->packet.header;
	for (i = 1; i < count; i++) {
		const uint8_t *bytes = rte_pktmbuf_mtod(buffer[i], const uint8_t *);

		if (buffer[i]->data_len != frame_length ||
		    buffer[i]->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED ||
		    !same_link(model, bytes, bth, ipv6) ||
		    unlikely(rvt_icrc(bytes + ip, end - ip, ipv6) !=
			     le32toh(RVT_WIRE(32, bytes + end))))
			break;
		header[i] = bytes + bth;
	}
	return rvt_receive_run(engine, &frame->packet, header, i);
}

/* Returns how many frames are dealt with. None, if the first must be offered again. */
static __rte_always_inline unsigned int receive_some(struct rvt_engine *engine,
						     struct rvt_ip_host *host,
						     struct rte_mbuf *const buffer[],
						     unsigned int count, struct rvt_frame *frame)
{
	if (unlikely(!admit(engine, host, buffer[0], frame)))
		return 1;
	if (unlikely(!rvt_frame_intact(frame))) {
		rvt_count(engine, RVT_DROP_ICRC, 1);
		return 1;
	}
	if (count == 1 || frame->packet.length > RVT_FRAME_RUN_LENGTH ||
	    buffer[0]->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED)
		return rvt_receive_packet(engine, &frame->packet);
	return receive_run(engine, buffer, count, frame);
}

static __rte_noinline void capture_burst(struct roce_lane *lane)
{
	for (unsigned int i = 0; i < lane->incoming_count; i++)
		rvt_capture_frame(lane->capture, rte_pktmbuf_mtod(lane->incoming[i], void *),
				  lane->incoming[i]->data_len);
}

static inline void free_burst(struct roce_lane *lane)
{
	const struct rvt_ethdev *ethdev = lane->roce->ethdev;
	unsigned int count = lane->incoming_count, segments = 0;

	if (unlikely(rte_lcore_id() == LCORE_ID_ANY))
		rvt_eal_adopt_thread();
	for (unsigned int i = 0; i < count; i++)
		segments |= lane->incoming[i]->nb_segs;
	if (likely(segments == 1 && !ethdev->foreign_buffers))
		rte_mempool_put_bulk(ethdev->pool, (void **)lane->incoming, count);
	else
		rte_pktmbuf_free_bulk(lane->incoming, count);
	lane->incoming_count = lane->incoming_next = 0;
}

static __rte_noinline unsigned int receive_burst(struct rvt_engine *engine, struct roce_lane *lane)
{
	unsigned int first = lane->incoming_next, count = lane->incoming_count;
	struct rvt_ip_host *host = &lane->roce->host;
	struct rvt_frame frame;

	rvt_frame_init(&frame);
	for (unsigned int i = first, taken; i < count; i += taken) {
		taken = receive_some(engine, host, lane->incoming + i, count - i, &frame);
		if (unlikely(!taken)) {
			lane->incoming_next = i;
			return i - first;
		}
	}
	lane->incoming_next = count;
	/* Our own are freed by the next poll, after any reply. Another pool may not last. */
	if (unlikely(lane->roce->ethdev->foreign_buffers))
		free_burst(lane);
	return count - first;
}

void rvt_roce_housekeep(struct rvt_engine *engine)
{
	struct roce_lane *lane = engine->priv;
	struct roce *roce = lane->roce;
	uint32_t changes = rvt_acquire(&roce->ethdev->link_changes);
	struct rvt_ip_call call = rvt_roce_ip_call(engine);

	/* Each change is an event, even if the link has changed back since. */
	while (lane->link_changes != changes) {
		bool up = ++lane->link_changes % 2;

		if (engine->index)
			continue;
		if (up)
			rvt_port_set_speed(engine->device, roce->ethdev->megabits);
		rvt_port_set_state(engine->device, up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
		if (up)
			rvt_ip_link_up(&roce->host, &call);
	}
	if (!engine->index && engine->now >= lane->next_tick) {
		lane->next_tick = engine->now + RVT_IP_TICK_NS;
		rvt_ip_tick(&roce->host, &call);
	}
}

unsigned int rvt_roce_poll(struct rvt_engine *engine)
{
	struct roce_lane *lane = engine->priv;

	if (unlikely(engine->now >= lane->next_tick ||
		     lane->link_changes != rvt_load(&lane->roce->ethdev->link_changes)))
		rvt_roce_housekeep(engine);
	if (likely(!roce_has_backlog(lane))) {
		if (lane->incoming_count)
			free_burst(lane);
		if (unlikely(!lane->receives))
			return 0;
		lane->incoming_count =
			rvt_ethdev_receive(lane->queue, lane->incoming, RVT_ETHDEV_BURST);
		if (!lane->incoming_count)
			return 0;
		if (unlikely(lane->capture))
			capture_burst(lane);
	}
	return receive_burst(engine, lane);
}
