/* SPDX-License-Identifier: BSD-3-Clause */
/* The file that pcap= names. Any thread may write to it, and it is whole after each packet. */
#ifndef RVT_ROCE_CAPTURE_H
#define RVT_ROCE_CAPTURE_H

#include "wire/packet.h"

struct rvt_capture;

/** Only the user may read a new file, since it holds keys and payload. */
int rvt_capture_open(const char *path, struct rvt_capture **capture);

/** Takes NULL too. */
void rvt_capture_close(struct rvt_capture *capture);

/** Records an Ethernet frame. */
void rvt_capture_frame(struct rvt_capture *capture, const void *frame, uint32_t length);

/**
 * For a link without frames: records a packet as RoCEv2 would carry it from @p source, between
 * made-up MAC addresses. A payload of more than 8192 bytes is cut there.
 */
void rvt_capture_sent(struct rvt_capture *capture, const union ibv_gid *source,
		      const struct rvt_tx_packet *packet);

/** The same for a received packet, with @p header_length bytes of BTH and extension headers. */
void rvt_capture_received(struct rvt_capture *capture, const struct rvt_rx_packet *packet,
			  uint32_t header_length);

#endif
