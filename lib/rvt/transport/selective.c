/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/selective.h"

#include "transport/completer.h"
#include "transport/opfn.h"
#include "transport/report.h"
#include "transport/requester.h"
#include "transport/responder.h"
#include "transport/response.h"
#include "transport/retry.h"

/* The parameter word: the format's version, and above it the logarithm of the window. */
#define PARAMETERS (1 | 9 << 4)
#define QPS_PER_ENGINE 16384

/* Responses that come in order are reported this often, to keep their window moving. */
#define RESPONSES_PER_REPORT 16

/* Returns how many packets went. */
static unsigned int resend_stream(struct rvt_qp *qp, enum rvt_stream stream)
{
	struct rvt_scoreboard *board = rvt_board(qp, stream);
	enum rvt_response_result result = RVT_RESPONSE_SENT;
	unsigned int sent = 0;
	uint32_t psn, index;

	while (result != RVT_RESPONSE_BLOCKED && rvt_scoreboard_next_lost(board, &psn)) {
		const struct rvt_response *response;

		result = RVT_RESPONSE_FAULT;
		if (stream == RVT_REQUESTS && rvt_before(psn, qp->requester.next_psn))
			result = rvt_resend_request(qp, psn) ? RVT_RESPONSE_SENT
							     : RVT_RESPONSE_BLOCKED;
		else if (stream == RVT_RESPONSES && (response = rvt_find_response(qp, psn, &index)))
			result = rvt_send_response(qp, response, psn, true);
		/* Going back will come to such a request, and such a response cannot be rebuilt. */
		if (result == RVT_RESPONSE_FAULT)
			rvt_scoreboard_strike(board, psn);
		sent += result == RVT_RESPONSE_SENT;
	}
	return sent;
}

/* Requests come last, since one may fail the QP. */
static unsigned int resend(struct rvt_qp *qp)
{
	unsigned int sent = rvt_send_reports(qp);

	if (unlikely(rvt_board(qp, RVT_RESPONSES)->lost))
		sent += resend_stream(qp, RVT_RESPONSES);
	if (unlikely(rvt_board(qp, RVT_REQUESTS)->lost) && !qp->requester.rnr_wait)
		sent += resend_stream(qp, RVT_REQUESTS);
	return sent;
}

static uint32_t room(const struct rvt_qp *qp, enum rvt_stream stream, uint32_t psn)
{
	const struct rvt_scoreboard *board = rvt_board(qp, stream);

	if (unlikely(board->lost))
		return 0;
	return rvt_scoreboard_room(
		board, stream == RVT_REQUESTS ? qp->requester.acked_psn : board->base, psn);
}

/* Messages share ACKs, since a probe draws the last. This follows a change of the window. */
static void share_acks(struct rvt_qp *qp)
{
	qp->requester.ack_mask = rvt_ack_mask(qp->requester.window.size);
}

static void sent(struct rvt_qp *qp, enum rvt_stream stream, uint32_t psn, uint32_t count)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[stream];
	/* The time stands still within a turn, so its first packet starts the timer for all. */
	bool first = sender->board.last_stamp < qp->engine->now - RVT_STAMP_STEP ||
		     !sender->timer.deadline;

	rvt_scoreboard_sent(&sender->board, psn, count, qp->engine->now);
	if (first)
		rvt_start_probe_timer(qp, stream);
}

/* The peer has all requests before @p psn, and has just said so. */
static void score_requests(struct rvt_qp *qp, uint32_t psn)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[RVT_REQUESTS];

	if (!rvt_before(sender->board.base, psn))
		return;
	rvt_scoreboard_advance(&sender->board, psn, qp->engine->now);
	sender->probes = 0;
	rvt_start_probe_timer(qp, RVT_REQUESTS);
	if (rvt_has_more_to_send(qp) || sender->board.lost)
		rvt_qp_schedule(qp);
}

static bool acknowledged(struct rvt_qp *qp, uint32_t psn)
{
	uint32_t reached = rvt_first_unanswered(qp, psn);

	score_requests(qp, psn);
	share_acks(qp);
	rvt_advance(qp, reached);
	return reached == psn;
}

static void retiring(struct rvt_qp *qp, uint32_t psn)
{
	rvt_scoreboard_advance(rvt_board(qp, RVT_REQUESTS), psn, 0);
	qp->selective->probed_oldest = false;
}

static void rewind_requests(struct rvt_qp *qp)
{
	struct rvt_scoreboard *board = rvt_board(qp, RVT_REQUESTS);

	rvt_scoreboard_clear(board);
	share_acks(qp);
	if (qp->requester.acked_psn == qp->requester.sent_psn)
		board->base = board->end = qp->requester.sent_psn;
	qp->selective->probed_oldest = false;
}

/* The peer may never have been asked for the ACK that is late. */
static bool probe(struct rvt_qp *qp)
{
	const struct rvt_send_wqe *wqe = rvt_request_at(qp, qp->requester.acked);

	if (qp->selective->probed_oldest || qp->requester.probing ||
	    wqe->flags & IBV_SEND_SIGNALED || wqe->operation & RVT_OP_RD_ATOMIC ||
	    wqe->end_psn - wqe->psn != 1)
		return false;
	qp->selective->probed_oldest = true;
	rvt_send_probe(qp, RVT_REQUESTS);
	return true;
}

/*
 * A read or an atomic has come. The requester stays within a window of what it misses, so it has
 * the responses before that. They are not compared by order: many writes may lie between, half the
 * PSNs or more.
 */
static void skip_old_responses(struct rvt_qp *qp)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[RVT_RESPONSES];

	if (qp->responder.psn - sender->board.base >= RVT_SELECTIVE_WINDOW)
		rvt_scoreboard_skip(&sender->board, qp->responder.psn - (RVT_SELECTIVE_WINDOW - 1));
	sender->probes = 0;
}

static inline void take_request(struct rvt_qp *qp, struct rvt_header *header)
{
	/* What came after the gap is held, so a NAK that has not left is of no use now. */
	if (unlikely(qp->responder.nak) && !qp->responder.error)
		qp->responder.nak = 0;
	if (header->traits & RVT_IS_RD_ATOMIC)
		skip_old_responses(qp);
	rvt_take_request(qp, header);
}

static bool is_due(const struct rvt_qp *qp, enum rvt_stream stream, uint32_t psn)
{
	return psn == rvt_stream_base(qp, stream) ||
	       (stream == RVT_RESPONSES && rvt_first_unanswered(qp, psn) == psn);
}

/* Takes the held packets whose turn has come. One may fail the QP, which ends the feature. */
static inline void replay(struct rvt_qp *qp, enum rvt_stream stream)
{
	while (qp->selective && unlikely(qp->selective->receiver[stream].held)) {
		struct rvt_stream_receiver *receiver = &qp->selective->receiver[stream];
		uint32_t psn = rvt_oldest_early(receiver);

		rvt_report_soon(qp, stream);
		if (rvt_before(psn, rvt_stream_base(qp, stream)))
			rvt_replay_early(qp, receiver, NULL);
		else if (is_due(qp, stream, psn))
			rvt_replay_early(qp, receiver,
					 stream == RVT_REQUESTS ? take_request : rvt_take_data);
		else
			return;
	}
}

static void hold(struct rvt_qp *qp, enum rvt_stream stream, const struct rvt_header *header,
		 uint32_t psn)
{
	rvt_report_soon(qp, stream);
	rvt_hold_early(&qp->selective->receiver[stream], header, rvt_stream_base(qp, stream), psn);
}

static void note_duplicate(struct rvt_qp *qp, enum rvt_stream stream)
{
	qp->selective->receiver[stream].duplicates++;
	rvt_report_soon(qp, stream);
}

/*
 * The peer still waits for a response, so probes that had given up start again. The first goes now:
 * if each of the peer's retries only restarted the timer, it might never expire. It goes even if
 * the scoreboard is empty: for a response from before it began, only a report can move the window.
 */
static void resume_probes(struct rvt_qp *qp)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[RVT_RESPONSES];

	sender->probes = 0;
	rvt_send_probe(qp, RVT_RESPONSES);
	rvt_start_probe_timer(qp, RVT_RESPONSES);
}

static void receive_request(struct rvt_qp *qp, struct rvt_header *header, int32_t ahead)
{
	if (likely(!ahead)) {
		take_request(qp, header);
		replay(qp, RVT_REQUESTS);
	} else if (ahead > 0) {
		hold(qp, RVT_REQUESTS, header, qp->responder.psn + ahead);
	} else {
		note_duplicate(qp, RVT_REQUESTS);
		rvt_repeat_request(qp, header, qp->responder.psn + ahead);
		if (header->traits & RVT_IS_RD_ATOMIC)
			resume_probes(qp);
	}
}

static void receive_data(struct rvt_qp *qp, struct rvt_header *header, uint32_t psn, bool stale)
{
	struct rvt_stream_receiver *receiver = &qp->selective->receiver[RVT_RESPONSES];

	if (unlikely(stale)) {
		note_duplicate(qp, RVT_RESPONSES);
		return;
	}
	score_requests(qp, psn + 1);
	if (unlikely(!is_due(qp, RVT_RESPONSES, psn))) {
		acknowledged(qp, psn);
		hold(qp, RVT_RESPONSES, header, psn);
		return;
	}
	rvt_take_data(qp, header);
	if (unlikely(!qp->selective)) /* that has failed the QP */
		return;
	if (qp->requester.acked_psn != psn + 1) /* the rest of a burst has come too */
		rvt_start_probe_timer(qp, RVT_REQUESTS);
	receiver->unreported += qp->requester.acked_psn - psn;
	if (receiver->unreported >= RESPONSES_PER_REPORT || header->bth[2] & RVT_BTH2_ACK_REQUEST)
		rvt_report_soon(qp, RVT_RESPONSES);
	replay(qp, RVT_RESPONSES);
	/* Later requests may have been acknowledged while this response was missing. */
	if (qp->selective && rvt_board(qp, RVT_REQUESTS)->base != qp->requester.acked_psn)
		acknowledged(qp, rvt_board(qp, RVT_REQUESTS)->base);
}

static const struct rvt_recovery recovery = {
	room,	acknowledged, retiring,	       receive_request, receive_data,
	resend, sent,	      rewind_requests, probe,
};

static void start_stream(struct rvt_qp *qp, enum rvt_stream stream, struct rvt_window *window,
			 uint32_t base, uint32_t end)
{
	struct rvt_stream_sender *sender = &qp->selective->sender[stream];

	sender->qp = qp;
	sender->board.window = window;
	sender->board.batch_delay = qp->device->caps.batch_delay;
	sender->board.base = base;
	sender->board.end = base + RTE_MIN(end - base, (uint32_t)RVT_SELECTIVE_WINDOW);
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
	qp->recovery = &recovery;
	if (responder->remembered)
		response_psn =
			rvt_response_at(qp, responder->accepted - responder->remembered)->psn;
	if (responder->psn - response_psn > qp->device->psn_mask / 2)
		response_psn = responder->psn;
	rvt_window_init(&selective->response_window, qp);
	start_stream(qp, RVT_RESPONSES, &selective->response_window, response_psn, response_psn);
	start_stream(qp, RVT_REQUESTS, &qp->requester.window, qp->requester.acked_psn,
		     qp->requester.sent_psn);
	share_acks(qp);
	rvt_count(qp->engine, RVT_SELECTIVE_QPS, 1);
}

bool rvt_selective_receive(struct rvt_qp *qp, const struct rvt_header *header)
{
	start(qp); /* this is as good as the reply, which may have been lost */
	return qp->selective && rvt_receive_report_or_probe(qp, header);
}

/* It is for lossy wires, whose packets are no larger than the standard's. */
static bool suits(struct rvt_qp *qp)
{
	struct rvt_slab *states = &rvt_state_of(qp->engine)->selective_states;

	if (qp->device->port.attr.link_layer != IBV_LINK_LAYER_ETHERNET || qp->path.local ||
	    qp->path.max_psns > 1 || qp->attr.path_mtu > IBV_MTU_4096)
		return false;
	return rvt_early_pool_init(qp->engine) &&
	       (states->memory ||
		rvt_slab_init(states, sizeof(struct rvt_selective), QPS_PER_ENGINE));
}

static uint64_t request(struct rvt_qp *qp)
{
	if (!qp->selective_offer) {
		qp->selective_offer = rvt_slab_take(&rvt_state_of(qp->engine)->selective_states);
		if (!qp->selective_offer)
			return 0;
		memset(qp->selective_offer, 0, sizeof(*qp->selective_offer));
		for (enum rvt_stream stream = 0; stream < RVT_STREAMS; stream++)
			qp->selective_offer->receiver[stream].engine = qp->engine;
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
	/* Go-back-N took the offer, but the answer has to fit in the new window. */
	if (qp->selective)
		skip_old_responses(qp);
	return ours;
}

static void error(struct rvt_qp *qp)
{
	struct rvt_selective *selective = qp->selective_offer;

	if (!selective)
		return;
	for (enum rvt_stream stream = 0; stream < RVT_STREAMS; stream++) {
		rvt_timer_remove(&rvt_state_of(qp->engine)->timers,
				 &selective->sender[stream].timer);
		rvt_drop_early(&selective->receiver[stream]);
	}
	rvt_slab_give(&rvt_state_of(qp->engine)->selective_states, selective);
	qp->selective = qp->selective_offer = NULL;
	qp->recovery = &rvt_go_back_n;
}

const struct rvt_opfn_feature rvt_selective_feature = {
	RVT_OPFN_SELECTIVE, suits, request, response, reply, error,
};
