/* SPDX-License-Identifier: BSD-3-Clause */
/* RoCEv2 on a DPDK Ethernet port: what the driver's files share. */
#ifndef RVT_ROCE_ROCE_H
#define RVT_ROCE_ROCE_H

#include "drivers/common/ip/host.h"
#include "drivers/common/roce/capture.h"
#include "drivers/common/roce/frame.h"
#include "drivers/net/roce/kernel.h"
#include "drivers/net/roce/port.h"
#include "drivers/net/roce/unresolved.h"
#include "rvt_driver.h"

struct roce_options {
	struct rvt_ethdev_options port;
	struct rvt_ip_options ip;
	char mac[RVT_OPTION_TEXT_MAX];
	uint64_t dscp, ecn;
};

/** Refuses what opening would, as far as that can be told without looking at the port. */
int rvt_roce_check_options(const struct roce_options *given);

/** What the driver keeps in rvt_path.link. */
struct __attribute__((may_alias)) roce_link {
	struct rvt_frame_template template;
	uint32_t generation; /* of the host, when the destination's MAC address was right; or 0 */
};

/**
 * How engines share a port's only transmit queue. Each puts its frames in the ring, and whichever
 * finds the queue free moves the ring's frames on. So none waits, and none has to be woken.
 */
struct roce_funnel {
	struct rte_ring *ring;
	atomic_bool busy;
};

/** An engine's share of the port, guarded by its token. */
struct roce_lane {
	RVT_CACHE_ALIGNED struct roce *roce;
	struct rvt_ethdev_queue *queue;
	struct roce_funnel *funnel; /* NULL if the queue is the lane's own */
	struct rvt_capture *capture;
	bool receives;

	uint32_t link_changes; /* that it has seen */
	uint64_t next_tick;

	uint32_t outgoing_count, outgoing_bytes, spare_count;
	uint32_t incoming_count, incoming_next;
	struct roce_unresolved unresolved;
	struct rte_mbuf *outgoing[RVT_ETHDEV_BURST];
	struct rte_mbuf *spare[RVT_ETHDEV_BURST];
	struct rte_mbuf *incoming[RVT_ETHDEV_BURST];
	struct roce_unresolved_queue datagrams; /* of the engine's own QPs */
};

struct roce {
	struct roce_options options;
	struct rvt_ethdev *ethdev;
	struct rvt_capture *capture;
	struct rvt_kernel_guard guard;
	struct roce_lane lane[RVT_MAX_ENGINES];
	struct roce_funnel funnel;
	struct rvt_ip_host host;
};

/** Whether received frames are waiting, because another engine had no room for them. */
static inline bool roce_has_backlog(const struct roce_lane *lane)
{
	return lane->incoming_next != lane->incoming_count;
}

void rvt_roce_init_path(struct rvt_engine *engine, struct rvt_path *path);
enum rvt_send_result rvt_roce_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet);
unsigned int rvt_roce_send_run(struct rvt_engine *engine, const struct rvt_tx_run *run);
bool rvt_roce_flush(struct rvt_engine *engine);
unsigned int rvt_roce_poll(struct rvt_engine *engine);

/** As rvt_roce_send(), for a packet of no QP. It waits in @p queue if its next hop is unknown. */
enum rvt_send_result rvt_roce_forward(struct rvt_engine *engine, const struct rvt_tx_packet *packet,
				      struct roce_unresolved_queue *queue);

/** Follows the link, and gives the IP host its ticks. */
void rvt_roce_housekeep(struct rvt_engine *engine);

/** For a call on the IP host, whose frames then leave through this engine. */
struct rvt_ip_call rvt_roce_ip_call(struct rvt_engine *engine);

#endif
