/* SPDX-License-Identifier: BSD-3-Clause */
/* Sending a packet: its path, the checks on it, and the choice between PIO and SDMA. */
#ifndef RVT_HFI_SEND_H
#define RVT_HFI_SEND_H

#include "drivers/net/hfi/hfi.h"

/** The driver's init_path() and send(). */
void rvt_hfi_init_path(struct rvt_engine *engine, struct rvt_path *path);
enum rvt_send_result rvt_hfi_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet);
enum rvt_send_result rvt_hfi_forward(struct rvt_engine *engine, const struct rvt_tx_packet *packet,
				     struct rvt_forward_queue *queue);

/** Sends a packet of the driver's own, by PIO, or drops it. */
void rvt_hfi_send_own(struct hfi_engine *own, const struct hfi_path *path,
		      const struct rvt_tx_packet *packet);

/** On engine 0: answers a request to QP0 or QP1 from QP @p qpn. Reads whole words of @p mad. */
void rvt_hfi_answer_mad(struct hfi *hfi, const struct hfi_route *from, uint32_t qpn, void *mad,
			uint32_t size);

/** A CNP for the far end of @p path, with the P_Key of @p bth. It must be sent with a BECN. */
struct rvt_tx_packet rvt_hfi_cnp(struct rvt_path *path, const uint8_t *bth);

#endif
