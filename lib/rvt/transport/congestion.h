/* SPDX-License-Identifier: BSD-3-Clause */
/* Congestion control: a window that backs off on loss, and DCQCN's rate that backs off on ECN. */
#ifndef RVT_TRANSPORT_CONGESTION_H
#define RVT_TRANSPORT_CONGESTION_H

#include "engine/timer.h"

struct rvt_qp;
struct rvt_tx_packet;

/** How many packets a sender may have in flight. */
struct rvt_window {
	uint16_t size, limit;
	uint16_t threshold; /* it doubles each round trip up to here, and then grows by one */
	bool fixed;
	bool cut;	    /* cut_psn is set */
	uint32_t delivered; /* towards the next step */
	uint32_t cut_psn;   /* a loss before this PSN has been answered already */
};

/** Rates are in bytes per nanosecond. */
struct rvt_rate {
	float current; /* 0 while the QP is not paced */
	float target, alpha;
	uint32_t quiet_periods; /* since the last CNP */
	uint64_t updated, next_send;
	uint64_t next_cnp; /* as the receiver of marked packets */
	struct rvt_timer timer;
};

void rvt_window_init(struct rvt_window *window, const struct rvt_qp *qp);
void rvt_window_open_further(struct rvt_window *window, uint32_t delivered);

/** Shrinks to @p percent for a loss at @p psn, once per flight. @p sent_psn is the next new PSN. */
void rvt_window_shrink(struct rvt_window *window, uint32_t psn, uint32_t sent_psn,
		       unsigned int percent);

static inline void rvt_window_grow(struct rvt_window *window, uint32_t delivered)
{
	if (unlikely(window->size < window->limit))
		rvt_window_open_further(window, delivered);
}

/** For a packet that was marked on its way here. */
void rvt_answer_mark(struct rvt_qp *qp);
void rvt_receive_cnp(struct rvt_qp *qp);

/** Whether a paced QP may send payload now. If not, it is scheduled for when it may. */
bool rvt_rate_allows(struct rvt_qp *qp);
void rvt_rate_charge(struct rvt_qp *qp, const struct rvt_tx_packet *packet);

#endif
