/* SPDX-License-Identifier: BSD-3-Clause */
/* Agreeing on selective retransmission, and its reports and probes. */
#include "transport/selective.h"

#include "transport/internal.h"

/* The parameter word: the format's version, and above it the logarithm of the span. */
#define PARAMETERS (1 | 9 << 4)
#define QPS_PER_ENGINE 16384

#define FIRST_ROUND_TRIP_NS 200000
#define SHORTEST_WAIT_NS 20000
#define EAGER_PROBES 3 /* after these the waits double */
#define MAX_PROBES 16

/* A report's payload is a count of duplicates, then as many words of the bitmap as are in use. */
#define REPORT_SIZE (4 + RVT_SPAN / 8)

static uint64_t probe_wait(const struct rvt_stream_sender *sender)
{
	const struct rvt_scoreboard *board = &sender->board;
	uint64_t wait = 2 * (board->round_trip ? board->round_trip : FIRST_ROUND_TRIP_NS);

	wait = RTE_MAX(wait + board->reordering, (uint64_t)SHORTEST_WAIT_NS);
	return wait << (RTE_MAX(sender->probes, EAGER_PROBES) - EAGER_PROBES);
}

void rvt_selective_watch(struct rvt_qp *qp, enum rvt_stream stream)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[stream];

	if (sender->board.base == sender->board.end)
		rvt_timer_stop(&sender->timer);
	else
		rvt_timer_start(&qp->engine->timers, &sender->timer,
				qp->engine->now + probe_wait(sender));
}

void rvt_send_probe(struct rvt_qp *qp, enum rvt_stream stream)
{
	struct rvt_scoreboard *board = rvt_board(qp, stream);
	struct rvt_tx_packet packet;
	uint8_t *cursor = rvt_begin_control(qp, &packet, RVT_PROBE + stream, board->end, NULL, 0);

	rvt_put64(rvt_put32(cursor, 0), rvt_scoreboard_stamp(board, qp->engine->now));
	if (rvt_transmit(qp, &packet))
		rvt_count(qp->engine, RVT_PROBES, 1);
}

static void probe(struct rvt_timer *timer)
{
	struct rvt_stream_sender *sender = container_of(timer, struct rvt_stream_sender, timer);
	struct rvt_qp *qp = sender->qp;
	enum rvt_stream stream = sender - qp->selective->sender;

	if (sender->probes == MAX_PROBES || (stream == RVT_REQUESTS && qp->requester.rnr_wait))
		return;
	rvt_send_probe(qp, stream);
	sender->probes++;
	rvt_selective_watch(qp, stream);
}

static bool send_report(struct rvt_qp *qp, enum rvt_stream stream)
{
	struct rvt_stream_receiver *receiver = &qp->selective->receiver[stream];
	struct rvt_report report = {.base = rvt_stream_base(qp, stream)};
	uint8_t payload[REPORT_SIZE], *cursor = rvt_put32(payload, receiver->duplicates);
	unsigned int words = RTE_DIM(report.held);
	struct rvt_tx_packet packet;

	rvt_list_early(receiver, &report);
	while (words && !report.held[words - 1])
		words--;
	for (unsigned int i = 0; i < words; i++)
		cursor = rvt_put64(cursor, report.held[i]);
	cursor = rvt_begin_control(qp, &packet, RVT_REPORT + stream, report.base, payload,
				   cursor - payload);
	rvt_put64(rvt_put32(cursor, rvt_compute_aeth(qp, qp->responder.msn)), receiver->echo);
	if (!rvt_transmit(qp, &packet))
		return false;
	receiver->report_due = false;
	receiver->unreported = 0;
	receiver->echo = 0;
	return true;
}

unsigned int rvt_send_reports(struct rvt_qp *qp)
{
	unsigned int sent = 0;

	for (enum rvt_stream stream = 0; stream < RVT_STREAMS; stream++)
		if (qp->selective->receiver[stream].report_due)
			sent += send_report(qp, stream);
	return sent;
}

static void receive_report(struct rvt_qp *qp, enum rvt_stream stream,
			   const struct rvt_header *header)
{
	struct rvt_scoreboard *board = rvt_board(qp, stream);
	uint32_t newest = stream == RVT_REQUESTS ? qp->requester.sent_psn : qp->responder.psn;
	uint32_t ahead = rvt_psn_past(qp, header, board->base);
	struct rvt_report report = {.base = board->base + ahead, .echo = header->original};
	const uint8_t *cursor = header->payload;

	if (header->length % 8 != 4 || header->length > REPORT_SIZE) {
		rvt_count(qp->engine, RVT_DROP_MALFORMED, 1);
		return;
	}
	if (ahead > newest - board->base) /* it was overtaken by a later one */
		return;
	report.duplicates = rvt_take32(&cursor);
	for (unsigned int i = 0; i < header->length / 8; i++)
		report.held[i] = rvt_take64(&cursor);
	rvt_scoreboard_read(board, &report, qp->engine->now);
	/* An answer that shows nothing to do may go on for as long as the peer lacks a receive. */
	if (ahead || board->lost)
		qp->selective->sender[stream].probes = 0;
	rvt_selective_watch(qp, stream);
	rvt_qp_schedule(qp);
	if (stream == RVT_REQUESTS) {
		rvt_get_credit(qp, header->aeth);
		rvt_advance_to(qp, report.base);
	}
}

static void start_sender(struct rvt_qp *qp, struct rvt_stream_sender *sender,
			 struct rvt_window *window, uint32_t base, uint32_t end)
{
	sender->qp = qp;
	sender->timer.expire = probe;
	sender->board.window = window;
	sender->board.base = base;
	sender->board.end = base + RTE_MIN(end - base, (uint32_t)RVT_SPAN);
}

void rvt_selective_restart_requests(struct rvt_qp *qp)
{
	start_sender(qp, &qp->selective->sender[RVT_REQUESTS], &qp->requester.window,
		     qp->requester.acked_psn, qp->requester.sent_psn);
}

void rvt_selective_catch_up(struct rvt_qp *qp)
{
	struct rvt_scoreboard *board = rvt_board(qp, RVT_RESPONSES);
	uint32_t oldest = qp->responder.psn - (RVT_SPAN - 1);

	/* Not by order: after many writes the scoreboard may be half the numbers behind. */
	if (qp->responder.psn - board->base >= RVT_SPAN)
		rvt_scoreboard_skip(board, oldest);
	qp->selective->sender[RVT_RESPONSES].probes = 0;
}

/* Packets already in flight stay as they are, and the peer may not have started yet. */
static void start(struct rvt_qp *qp)
{
	struct rvt_selective *selective = qp->selective_offer;
	const struct rvt_responder *responder = &qp->responder;
	uint32_t response_psn = responder->psn;

	if (qp->selective || !selective)
		return;
	qp->selective = selective;
	if (responder->remembered)
		response_psn =
			rvt_response_at(qp, responder->accepted - responder->remembered)->psn;
	if (responder->psn - response_psn > qp->device->psn_mask / 2)
		response_psn = responder->psn;
	rvt_window_init(&selective->response_window, qp);
	start_sender(qp, &selective->sender[RVT_RESPONSES], &selective->response_window,
		     response_psn, response_psn);
	rvt_selective_restart_requests(qp);
	rvt_count(qp->engine, RVT_SELECTIVE_QPS, 1);
}

bool rvt_selective_receive(struct rvt_qp *qp, const struct rvt_header *header)
{
	uint8_t opcode = rvt_header_opcode(header);
	enum rvt_stream stream = opcode % RVT_STREAMS;

	start(qp); /* this is as good as the reply, which may have been lost */
	if (!qp->selective)
		return false;
	/* A QP in RTR sends no requests, and so has neither their reports nor responses. */
	if ((opcode == RVT_REPORT + RVT_REQUESTS || opcode == RVT_PROBE + RVT_RESPONSES) &&
	    !rvt_qp_may(qp, RVT_PROCESS_SEND_OK))
		return false;
	if (opcode - stream == RVT_REPORT) {
		receive_report(qp, stream, header);
	} else {
		qp->selective->receiver[stream].echo = header->original;
		rvt_report_soon(qp, stream);
	}
	return true;
}

/* It is for lossy wires, whose packets are no larger than the standard's. */
static bool suits(struct rvt_qp *qp)
{
	struct rvt_slab *states = &qp->engine->selective_states;

	if (qp->device->port.attr.link_layer != IBV_LINK_LAYER_ETHERNET || qp->path.local ||
	    qp->path.span > 1 || qp->attr.path_mtu > IBV_MTU_4096)
		return false;
	return rvt_early_pool_init(qp->engine) &&
	       (states->memory ||
		rvt_slab_init(states, sizeof(struct rvt_selective), QPS_PER_ENGINE));
}

static uint64_t request(struct rvt_qp *qp)
{
	if (!qp->selective_offer) {
		qp->selective_offer = rvt_slab_take(&qp->engine->selective_states);
		if (!qp->selective_offer)
			return 0;
		memset(qp->selective_offer, 0, sizeof(*qp->selective_offer));
	}
	return PARAMETERS;
}

static void reply(struct rvt_qp *qp, uint64_t theirs)
{
	if (theirs == PARAMETERS)
		start(qp);
}

static uint64_t response(struct rvt_qp *qp, uint64_t theirs)
{
	uint64_t ours = theirs == PARAMETERS ? request(qp) : 0;

	reply(qp, ours);
	return ours;
}

static void error(struct rvt_qp *qp)
{
	struct rvt_selective *selective = qp->selective_offer;

	if (!selective)
		return;
	for (enum rvt_stream stream = 0; stream < RVT_STREAMS; stream++) {
		rvt_timer_remove(&qp->engine->timers, &selective->sender[stream].timer);
		rvt_drop_early(qp->engine, &selective->receiver[stream]);
	}
	rvt_slab_give(&qp->engine->selective_states, selective);
	qp->selective = qp->selective_offer = NULL;
}

const struct rvt_opfn_feature rvt_selective_feature = {
	RVT_OPFN_SELECTIVE, suits, request, response, reply, error,
};
