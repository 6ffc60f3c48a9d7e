/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Selective retransmission. A connection carries two streams each way: requests, and the responses
 * to reads and atomics. The sender of each keeps a scoreboard and probes for a lost tail; the
 * receiver holds what comes early and reports it. Go-back-N stays underneath, as the last resort.
 */
#ifndef RVT_TRANSPORT_SELECTIVE_H
#define RVT_TRANSPORT_SELECTIVE_H

#include "core/qp.h"
#include "transport/opfn.h"
#include "transport/scoreboard.h"

enum rvt_stream {
	RVT_REQUESTS,
	RVT_RESPONSES,
	RVT_STREAMS
};

struct rvt_early_packet;

struct rvt_stream_sender {
	struct rvt_qp *qp;
	struct rvt_timer timer;
	uint8_t probes; /* since the last report */
	struct rvt_scoreboard board;
};

struct rvt_stream_receiver {
	struct rvt_engine *engine;
	struct rvt_timer timer; /* runs while it holds packets, from the last that came */
	uint16_t held;
	uint16_t unreported; /* packets taken in order since the last report */
	uint16_t duplicates;
	bool report_due;
	uint32_t oldest; /* no held packet is before this PSN */
	uint64_t echo;
	uint64_t bits[RVT_SPAN / 64]; /* which of packet[] are set, by PSN modulo the span */
	struct rvt_early_packet *packet[RVT_SPAN];
};

struct rvt_selective {
	struct rvt_window response_window;
	struct rvt_stream_sender sender[RVT_STREAMS];
	struct rvt_stream_receiver receiver[RVT_STREAMS];
};

extern const struct rvt_opfn_feature rvt_selective_feature;

static inline struct rvt_scoreboard *rvt_board(const struct rvt_qp *qp, enum rvt_stream stream)
{
	return &qp->selective->sender[stream].board;
}

/** The send PSN has been set. */
void rvt_selective_restart_requests(struct rvt_qp *qp);

/** A fetch has come. The requester stays within a span of what it misses, so it has the rest. */
void rvt_selective_catch_up(struct rvt_qp *qp);

/** Waits two round trips from now before it probes. */
void rvt_selective_watch(struct rvt_qp *qp, enum rvt_stream stream);

/** Asks the peer for a report now. */
void rvt_send_probe(struct rvt_qp *qp, enum rvt_stream stream);

/** Takes a report or a probe. Returns false if the QP never agreed to those. */
bool rvt_selective_receive(struct rvt_qp *qp, const struct rvt_header *header);

/** Sends the reports that are due. Returns how many. */
unsigned int rvt_send_reports(struct rvt_qp *qp);

/* early.c: the receiver's side. */

static inline void rvt_report_soon(struct rvt_qp *qp, enum rvt_stream stream)
{
	qp->selective->receiver[stream].report_due = true;
	rvt_qp_schedule(qp);
}

/** The PSN that the receiver of a stream waits for. */
static inline uint32_t rvt_stream_base(const struct rvt_qp *qp, enum rvt_stream stream)
{
	return stream == RVT_REQUESTS ? qp->responder.psn : qp->requester.acked_psn;
}

bool rvt_early_pool_init(struct rvt_engine *engine);

/** Keeps a copy of the packet at @p psn if there is room, and has a report sent. */
void rvt_hold_early(struct rvt_qp *qp, enum rvt_stream stream, const struct rvt_header *header,
		    uint32_t psn);

void rvt_note_duplicate(struct rvt_qp *qp, enum rvt_stream stream);

/** Gives the held packets, oldest first, to @p take for as long as @p is_due says so. */
void rvt_replay_early(struct rvt_qp *qp, enum rvt_stream stream,
		      bool (*is_due)(const struct rvt_qp *qp, uint32_t psn),
		      void (*take)(struct rvt_qp *qp, const struct rvt_header *header));

/** Fills in report->held for report->base. */
void rvt_list_early(const struct rvt_stream_receiver *receiver, struct rvt_report *report);
void rvt_drop_early(struct rvt_engine *engine, struct rvt_stream_receiver *receiver);

#endif
