/* SPDX-License-Identifier: BSD-3-Clause */
/* The state of a roce device: RoCEv2 on a DPDK Ethernet port. See doc/drivers/roce.md. */
#ifndef RVT_ROCE_DEVICE_H
#define RVT_ROCE_DEVICE_H

#include "drivers/common/ip/host.h"
#include "drivers/common/roce/capture.h"
#include "drivers/common/roce/frame.h"
#include "drivers/net/roce/bifurcated.h"
#include "drivers/net/roce/gather.h"
#include "drivers/net/roce/kernel.h"
#include "drivers/net/roce/port.h"
#include "drivers/net/roce/unresolved.h"
#include "rvt_driver.h"

struct roce_options {
	struct rvt_ethdev_options port;
	struct rvt_ip_options ip;
	char mac[RVT_OPTION_TEXT_MAX];
	uint64_t dscp, ecn, copybreak;
};

/** What the driver keeps in rvt_path.link. */
struct __attribute__((may_alias)) roce_link {
	struct rvt_frame_template template;
	uint32_t generation; /* the IP host's, when the MAC address was resolved; or 0 */
	bool has_gathered;
	uint32_t gathered_psn; /* of the newest packet that was sent without a copy */
};

/** What an engine does to get gathered payload back from the port: see release.c. */
struct roce_release {
	uint64_t new_bytes; /* gathered since the last poll */
	uint64_t sent_by;   /* when the port should have sent all that it was given */
	uint64_t last_poll, stuck_for;
	uint32_t fillers; /* since the port last released anything */
	uint32_t debt;	  /* large packets to copy before the next is gathered */
};

/**
 * How engines share a port's only transmit queue. Each adds its frames to the ring. Whichever
 * engine finds the queue free then transmits all that is in the ring, so no engine waits for
 * another.
 */
struct roce_shared_tx {
	struct rte_ring *ring;
	atomic_bool busy;
};

/** engine->priv: one engine's queue and buffers. The engine's token guards it. */
struct roce_engine {
	RVT_CACHE_ALIGNED struct roce *roce;
	struct rvt_ethdev_queue *queue;
	struct roce_shared_tx *shared_tx; /* NULL if the engine has a queue of its own */
	struct rvt_capture *capture;
	bool receives;

	uint32_t link_changes; /* how many this engine has handled */
	uint64_t next_tick;

	uint32_t outgoing_count, outgoing_bytes, spare_count;
	uint32_t incoming_count, incoming_next;
	uint32_t copybreak; /* the least payload to gather, or UINT32_MAX */
	struct roce_gather gather;
	struct roce_unresolved unresolved;
	struct rte_mbuf *outgoing[RVT_ETHDEV_BURST];
	struct rte_mbuf *spare[RVT_ETHDEV_BURST];
	struct rte_mbuf *incoming[RVT_ETHDEV_BURST];
	struct roce_unresolved_queue datagrams; /* of the engine's own QPs */
	struct roce_release release;
};

struct roce {
	struct roce_options options;
	struct rvt_ethdev *ethdev;
	struct rvt_capture *capture;
	struct rvt_bifurcated bifurcated;
	struct rvt_kernel kernel;
	uint64_t next_ip_tick; /* under the token of engine 0 */
	atomic_uint exited;    /* a bit for each engine that has sent its last frames */
	struct roce_engine engine[RVT_MAX_ENGINES];
	struct roce_shared_tx shared_tx;
	struct rvt_ip_host host;
};

/** Whether received frames are waiting, because another engine had no room for them. */
static inline bool roce_has_backlog(const struct roce_engine *priv)
{
	return priv->incoming_next != priv->incoming_count;
}

#endif
