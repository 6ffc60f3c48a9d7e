/* SPDX-License-Identifier: BSD-3-Clause */
/* What a driver calls in the transport. */
#ifndef RVT_TRANSPORT_ENTRY_H
#define RVT_TRANSPORT_ENTRY_H

#include "core/qp.h"

/**
 * Gives the transport a packet, for any QP of the device, from the driver's poll(). Returns false
 * if it belongs to another engine that has no room for it yet: offer it again on a later poll.
 */
bool rvt_receive_packet(struct rvt_engine *engine, const struct rvt_rx_packet *packet);

/**
 * The same, faster, for @p count packets that are all as @p like describes but for where they lie.
 * Each payload follows its headers. Returns how many it took, and overwrites like->header.
 */
unsigned int rvt_receive_run(struct rvt_engine *engine, struct rvt_rx_packet *like,
			     const uint8_t *const header[], unsigned int count);

/** Ends RVT_SEND_HELD, under the token. If not @p sent, RC resends it and other requests fail. */
void rvt_release_packet(struct rvt_qp *qp, uint64_t token, bool sent);

/**
 * Moves a QP to the error state and flushes both queues, the send queue once the driver has
 * released its payload. A packet driver holds the token; an offload driver calls it from anywhere.
 */
void rvt_error_qp(struct rvt_qp *qp);

/** As rvt_error_qp(), for a failure that no completion reports: raises @p event, and logs why. */
void rvt_rc_error(struct rvt_qp *qp, enum ibv_event_type event, const char *why);

/**
 * Posts an atomic of the library's own on an RC QP, under the token. It takes no slot of the
 * user's and yields no completion; @p done gets its result. EBUSY until the last one is done.
 */
int rvt_post_reserved(struct rvt_qp *qp, const struct ibv_send_wr *wr,
		      void (*done)(struct rvt_qp *qp, enum ibv_wc_status status, uint64_t value));

/** Every operation that the library's transport carries. */
extern const struct rvt_operation rvt_transport_operations[RVT_OPERATION_COUNT];

#endif
