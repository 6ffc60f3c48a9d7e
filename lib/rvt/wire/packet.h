/* SPDX-License-Identifier: BSD-3-Clause */
/* The descriptors that pass between the transport and a packet driver. */
#ifndef RVT_WIRE_PACKET_H
#define RVT_WIRE_PACKET_H

#include "rvt.h"
#include "util/base.h"

#define RVT_BTH_SIZE 12
#define RVT_MAX_HEADER 48 /* the BTH and the longest run of extension headers, rounded up */
#define RVT_MAX_SGE 32
#define RVT_PATH_LINK_SIZE 128

/** An SGE in a fast region splits at each page, and a packet covers at most 64 KiB. */
#define RVT_MAX_PIECES (2 * RVT_MAX_SGE + 16)
#define RVT_MAX_PAYLOAD 65536

/** Omni-Path's largest path MTU, which verbs has no name for. */
#define RVT_MTU_8192 ((enum ibv_mtu)6)

struct rvt_mr;
struct rvt_qp;

static inline uint32_t rvt_mtu_bytes(enum ibv_mtu mtu)
{
	return 128u << mtu;
}

/** The largest path MTU that fits in @p bytes, or 0. */
static inline enum ibv_mtu rvt_mtu_within(uint32_t bytes)
{
	return bytes < 256 ? 0 : (enum ibv_mtu)RTE_MIN(24 - __builtin_clz(bytes), 6);
}

/** Where a QP's packets go. */
struct rvt_path {
	struct ibv_ah_attr attr;
	uint32_t src_qpn, dest_qpn;

	/** The target is on this device, so packets turn round before the driver. */
	bool local;

	/**
	 * How many path MTUs one RC packet may carry, taking a PSN for each: 1, unless the link is
	 * the driver's own and has no use for small packets. At most RVT_MAX_PAYLOAD / 4096.
	 */
	uint8_t span;

	/** The driver's, for a prebuilt link header. Its send() may update it. */
	alignas(16) uint8_t link[RVT_PATH_LINK_SIZE];
};

/** Contiguous payload whose key and bounds have been checked. */
struct rvt_piece {
	void *addr;
	uint32_t length;
	struct rvt_mr *mr; /* as given to reg_mr(); NULL for inline data and fast regions */
};

struct rvt_tx_packet {
	/** The BTH and what follows it, in wire order. The driver adds the padding that it states.
	 */
	alignas(16) uint8_t header[RVT_MAX_HEADER];
	uint8_t header_length;
	uint8_t span; /* path MTUs of payload: 1 unless path->span allows more */
	uint16_t piece_count;
	uint32_t payload_length;
	uint64_t token; /* for rvt_release_packet() */
	struct rvt_qp *qp;
	struct rvt_path *path;
	struct rvt_piece piece[RVT_MAX_PIECES];
};

/**
 * The payload of a control packet is on the sender's stack, in no region: it must not be held. Any
 * other may fault, so a driver reads it as util/fault.h says, and is busy if that fails.
 */
enum rvt_send_result {
	RVT_SEND_DONE, /* the payload is copied, or the packet is dropped and counted */
	RVT_SEND_HELD, /* the driver reads the payload until it calls rvt_release_packet() */
	RVT_SEND_BUSY, /* no room on this path now: the QP will offer the packet again */
};

/** A QP's requester, or its responder, sends at most this many packets in a turn. */
#define RVT_TURN 32

/**
 * Short packets on one path, all with the same lengths and the same first two words of the BTH.
 * Their keys and bounds have been checked.
 */
struct rvt_tx_run {
	struct rvt_path *path;
	uint32_t count;
	uint32_t header_length, payload_length;
	const void *payload[RVT_TURN];
	alignas(32) uint8_t header[RVT_TURN][32];
};

/** Where a packet came from. IPv4 addresses are IPv4-mapped GIDs. */
struct rvt_origin {
	union ibv_gid sgid, dgid; /* if global */
	uint32_t flow_label;
	uint32_t slid, dlid;
	uint8_t traffic_class, hop_limit, sl;
	bool global;	/* it had a GRH or an IP header */
	bool congested; /* it was marked CE or FECN on the way */
};

/** A packet whose link headers and ICRC the driver has checked. The rest is untrusted. */
struct rvt_rx_packet {
	const uint8_t *header;	/* the BTH. What the transport checks is what it uses. */
	const uint8_t *payload; /* NULL if it directly follows the extension headers */
	uint32_t length;	/* of the headers, payload and padding; without the ICRC */
	uint8_t span;		/* as it was sent; 1 on any standard link */
	struct rvt_origin origin;
};

static inline uint32_t rvt_packet_padding(uint32_t payload_length)
{
	return -payload_length & 3;
}

/** Word by word, as it was just written: a wider load would wait for those stores to retire. */
static inline void rvt_copy_header(void *destination, const uint8_t *header, uint32_t length)
{
	typedef uint32_t word __attribute__((may_alias, aligned(1)));
	const volatile word *from = (const void *)header;
	word *to = destination;
	size_t words = length / sizeof(*from);

	to[0] = from[0];
	to[1] = from[1];
	to[2] = from[2];
	for (size_t i = RVT_BTH_SIZE / sizeof(*from); i < words; i++)
		to[i] = from[i];
}

/** Copies the payload, without padding, to @p to. Returns false if it faults. */
bool rvt_packet_copy_payload(const struct rvt_tx_packet *packet, void *to);

/** Whether each page of the payload can be read. */
bool rvt_packet_is_readable(const struct rvt_tx_packet *packet);

#endif
