/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/packet.h"

#include "util/copy.h"

void rvt_packet_copy_payload(const struct rvt_tx_packet *packet, void *to)
{
	uint8_t *cursor = to;

	for (unsigned int i = 0; i < packet->piece_count; i++) {
		rvt_copy(cursor, packet->piece[i].addr, packet->piece[i].length);
		cursor += packet->piece[i].length;
	}
}
