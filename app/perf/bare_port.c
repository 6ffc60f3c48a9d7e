/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The baseline: frames as long as RoCE's on a memif port, with the payload copied in and out and no
 * protocol. It is the only part of rvt-perf below the public API, so that it has the roce driver's
 * own port, pool, burst size and copy routine.
 */
#include "courier.h"
#include "quit.h"

#include "drivers/net/roce/port.h"
#include "util/copy.h"

#define HEADERS 54 /* Ethernet, IPv4, UDP and BTH */
#define ICRC 4
#define BURST RVT_ETHDEV_BURST
#define BURST_BYTES 16384 /* large frames leave while they are still in the nearest cache */

struct bare_port {
	struct courier courier;
	struct rvt_ethdev *ethdev;
	uint32_t mtu, burst_limit;
	uint32_t sent_bytes, received_bytes; /* of the message that is part-way */

	/* Frames that the port has yet to take. */
	uint16_t first, count;
	struct rte_mbuf *burst[BURST];
	uint8_t headers[HEADERS];
};

static bool flush(struct bare_port *port)
{
	uint16_t taken =
		rvt_ethdev_transmit(port->ethdev->queue, port->burst + port->first, port->count);

	port->first += taken;
	port->count -= taken;
	port->courier.activity += taken;
	return !port->count;
}

/* Fills a burst from up to @p count messages. Returns how many of them it has finished. */
static uint32_t build_burst(struct bare_port *port, uint32_t count)
{
	const uint32_t size = port->courier.send_size, mtu = port->mtu;
	const uint8_t *source = port->courier.source;
	uint32_t offset = port->sent_bytes, finished = 0;
	uint32_t frames = size <= mtu ? count : count * ((size + mtu - 1) / mtu) - offset / mtu;

	frames = RTE_MIN(frames, port->burst_limit);
	if (rte_mempool_get_bulk(port->ethdev->pool, (void **)port->burst, frames))
		return 0;
	for (uint32_t i = 0; i < frames; i++) {
		struct rte_mbuf *frame = port->burst[i];
		uint32_t length = RTE_MIN(size - offset, mtu);
		uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);

		memcpy(data, port->headers, HEADERS);
		rvt_copy(data + HEADERS, source + offset, length);
		frame->pkt_len = frame->data_len = HEADERS + RTE_ALIGN(length, 4) + ICRC;
		offset += length;
		if (offset == size) {
			offset = 0;
			finished++;
		}
	}
	port->sent_bytes = offset;
	port->first = 0;
	port->count = frames;
	return finished;
}

static uint32_t send_messages(struct courier *courier, uint32_t count)
{
	struct bare_port *port = (struct bare_port *)courier;

	if (port->count)
		return 0;
	count = build_burst(port, RTE_MIN(count, (uint32_t)BURST));
	flush(port);
	return count;
}

static uint32_t receive_messages(struct courier *courier)
{
	struct bare_port *port = (struct bare_port *)courier;
	const uint32_t size = courier->receive_size, mtu = port->mtu;
	uint32_t offset = port->received_bytes, finished = 0;
	struct rte_mbuf *frames[BURST];
	uint16_t count;

	if (port->count)
		flush(port);
	count = rvt_ethdev_receive(port->ethdev->queue, frames, BURST);
	if (!count)
		return 0;
	for (uint16_t i = 0; i < count; i++) {
		uint32_t length = RTE_MIN(size - offset, mtu);

		rvt_copy(courier->sink + offset, rte_pktmbuf_mtod(frames[i], uint8_t *) + HEADERS,
			 length);
		offset += length;
		if (offset == size) {
			offset = 0;
			finished++;
		}
	}
	rte_mempool_put_bulk(port->ethdev->pool, (void **)frames, count);
	port->received_bytes = offset;
	courier->activity += count;
	return finished;
}

static struct blob prepare(struct courier *courier)
{
	struct bare_port *port = (struct bare_port *)courier;

	port->mtu = RTE_MIN(courier->job->mtu, port->ethdev->path_mtu);
	port->burst_limit = BURST_BYTES / RTE_MAX(RTE_MIN(courier->send_size, port->mtu),
						  (uint32_t)BURST_BYTES / BURST);
	return (struct blob){0};
}

static void limit(struct courier *courier, struct limits *limits)
{
	if (!rvt_ethdev_is_up(((struct bare_port *)courier)->ethdev))
		limits->mtu = 0;
}

static void close_port(struct courier *courier)
{
	struct bare_port *port = (struct bare_port *)courier;

	rte_pktmbuf_free_bulk(port->burst + port->first, port->count);
	rvt_ethdev_close(port->ethdev);
}

struct contender *bare_port_open(const struct site *site)
{
	static const struct courier_ops ops = {
		.limit = limit,
		.prepare = prepare,
		.send = send_messages,
		.receive = receive_messages,
		.close = close_port,
	};
	struct rvt_ethdev *ethdev;
	struct bare_port *port;
	char spec[128];

	snprintf(spec, sizeof(spec), "roce,memif=%s-bare,ip=192.0.2.1/24", site->wire);
	if (rvt_ethdev_open_spec(spec, &ethdev))
		die("--baseline: %s", rvt_last_error());
	rvt_eal_adopt_thread();
	port = courier_create(sizeof(*port), &ops, site->role);
	port->ethdev = ethdev;
	return &port->courier.contender;
}
