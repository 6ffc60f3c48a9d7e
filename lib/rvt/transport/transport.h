/* SPDX-License-Identifier: BSD-3-Clause */
/* What the engine and the verbs layer ask of the transport. The caller holds the QP's token. */
#ifndef RVT_TRANSPORT_TRANSPORT_H
#define RVT_TRANSPORT_TRANSPORT_H

#include "core/completion.h"
#include "transport/entry.h"
#include "wire/header.h"

struct rvt_parcel;

/** Gives a QP its turn to send. One that has more puts itself back. Returns the packets sent. */
unsigned int rvt_transport_send(struct rvt_qp *qp);

/** The same, but leaves out ACKs and responses. */
unsigned int rvt_transport_send_requests(struct rvt_qp *qp);

/**
 * Sends a lone short request and ends the burst, and only then reads the clock and does the books.
 * Returns false, having sent nothing, for anything else.
 */
bool rvt_transport_send_at_once(struct rvt_qp *qp);

/** Sends an ACK that would otherwise wait for more messages. */
void rvt_transport_hasten_ack(struct rvt_qp *qp);

/** Sends an ACK that is still due, for a QP that is about to stop. */
void rvt_transport_send_last_ack(struct rvt_qp *qp);

/** Forgets all that is in flight. The send queue is empty. */
void rvt_transport_reset(struct rvt_qp *qp);
void rvt_transport_remove_timers(struct rvt_qp *qp);

/** Takes the attributes in @p mask from qp->attr. */
void rvt_transport_configure(struct rvt_qp *qp, int mask);

/** Moves to the alternate path. */
void rvt_migrate(struct rvt_qp *qp);

/** Grows the ring of reads and atomics that the responder remembers, keeping those in it. */
int rvt_reserve_responses(struct rvt_qp *qp, uint32_t depth);
void rvt_free_responses(struct rvt_qp *qp);

void rvt_stop_rc_timers(struct rvt_qp *qp);

/** Raises IBV_EVENT_COMM_EST if it is due. */
void rvt_note_established(struct rvt_qp *qp);

void rvt_receive_parcel(struct rvt_engine *engine, struct rvt_parcel *parcel);

#endif
