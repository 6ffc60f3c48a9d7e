/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/packet.h"

#include "util/copy.h"

#define SMALLEST_PAGE 4096

bool rvt_packet_copy_payload(const struct rvt_tx_packet *packet, void *to)
{
	uint8_t *cursor = to;

	for (unsigned int i = 0; i < packet->piece_count; i++) {
		if (!rvt_try_copy(cursor, packet->piece[i].addr, packet->piece[i].length))
			return false;
		cursor += packet->piece[i].length;
	}
	return true;
}

bool rvt_packet_is_readable(const struct rvt_tx_packet *packet)
{
	for (unsigned int i = 0; i < packet->piece_count; i++) {
		const uint8_t *at = packet->piece[i].addr, *end = at + packet->piece[i].length;

		for (uint8_t byte; at < end; at += SMALLEST_PAGE - (uintptr_t)at % SMALLEST_PAGE)
			if (!rvt_try_move(&byte, at, 1, false))
				return false;
	}
	return true;
}
