/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets that came early wait here, in a pool that an engine's QPs share, for their turn. */
#include "transport/internal.h"
#include "transport/selective.h"

#define POOL_PACKETS 2048
#define LARGEST_PAYLOAD 4096

/* A dead peer's packets must not fill the pool. A live one sends again what was dropped. */
#define HOLD_NS 2000000000

struct rvt_early_packet {
	struct rvt_header header;
	RVT_CACHE_ALIGNED uint8_t payload[LARGEST_PAYLOAD];
};

bool rvt_early_pool_init(struct rvt_engine *engine)
{
	return engine->early_packets.memory ||
	       rvt_slab_init(&engine->early_packets, sizeof(struct rvt_early_packet), POOL_PACKETS);
}

static bool is_held(const struct rvt_stream_receiver *receiver, uint32_t psn)
{
	return receiver->bits[psn % RVT_SPAN / 64] >> psn % 64 & 1;
}

static struct rvt_early_packet *take_out(struct rvt_stream_receiver *receiver, uint32_t psn)
{
	receiver->bits[psn % RVT_SPAN / 64] &= ~(1ull << psn % 64);
	if (!--receiver->held)
		rvt_timer_stop(&receiver->timer);
	return receiver->packet[psn % RVT_SPAN];
}

static void expire(struct rvt_timer *timer)
{
	struct rvt_stream_receiver *receiver =
		container_of(timer, struct rvt_stream_receiver, timer);

	rvt_drop_early(receiver->engine, receiver);
}

static void restart_timer(struct rvt_engine *engine, struct rvt_stream_receiver *receiver)
{
	receiver->engine = engine;
	receiver->timer.expire = expire;
	rvt_timer_start(&engine->timers, &receiver->timer, engine->now + HOLD_NS);
}

void rvt_note_duplicate(struct rvt_qp *qp, enum rvt_stream stream)
{
	qp->selective->receiver[stream].duplicates++;
	rvt_report_soon(qp, stream);
}

void rvt_hold_early(struct rvt_qp *qp, enum rvt_stream stream, const struct rvt_header *header,
		    uint32_t psn)
{
	struct rvt_stream_receiver *receiver = &qp->selective->receiver[stream];
	struct rvt_early_packet *packet = NULL;
	bool in_span = psn - rvt_stream_base(qp, stream) < RVT_SPAN;

	rvt_report_soon(qp, stream);
	if (in_span && is_held(receiver, psn)) {
		rvt_count(qp->engine, RVT_DUPLICATES, 1);
		receiver->duplicates++;
		return;
	}
	if (in_span && header->length <= LARGEST_PAYLOAD)
		packet = rvt_slab_take(&qp->engine->early_packets);
	if (!packet) {
		rvt_count(qp->engine, RVT_DROP_SEQUENCE, 1);
		return;
	}
	packet->header = *header;
	packet->header.payload = packet->payload;
	packet->header.origin = NULL;
	rvt_copy(packet->payload, header->payload, header->length);
	if (!receiver->held++ || rvt_before(psn, receiver->oldest))
		receiver->oldest = psn;
	receiver->bits[psn % RVT_SPAN / 64] |= 1ull << psn % 64;
	receiver->packet[psn % RVT_SPAN] = packet;
	restart_timer(qp->engine, receiver);
	rvt_count(qp->engine, RVT_HELD_EARLY, 1);
}

void rvt_replay_early(struct rvt_qp *qp, enum rvt_stream stream,
		      bool (*is_due)(const struct rvt_qp *qp, uint32_t psn),
		      void (*take)(struct rvt_qp *qp, const struct rvt_header *header))
{
	/* Taking a packet may fail the QP, which ends the feature. */
	while (qp->selective && qp->selective->receiver[stream].held) {
		struct rvt_stream_receiver *receiver = &qp->selective->receiver[stream];
		struct rvt_early_packet *packet;
		bool overtaken;

		while (!is_held(receiver, receiver->oldest))
			receiver->oldest++;
		overtaken = rvt_before(receiver->oldest, rvt_stream_base(qp, stream));
		rvt_report_soon(qp, stream);
		if (!overtaken && !is_due(qp, receiver->oldest))
			return;
		packet = take_out(receiver, receiver->oldest);
		if (!overtaken)
			take(qp, &packet->header);
		rvt_slab_give(&qp->engine->early_packets, packet);
	}
}

void rvt_list_early(const struct rvt_stream_receiver *receiver, struct rvt_report *report)
{
	const unsigned int words = RTE_DIM(receiver->bits), shift = report->base % 64;

	for (unsigned int i = 0, word = report->base / 64; i < words; i++, word++) {
		report->held[i] = receiver->bits[word % words] >> shift;
		if (shift)
			report->held[i] |= receiver->bits[(word + 1) % words] << (64 - shift);
	}
}

void rvt_drop_early(struct rvt_engine *engine, struct rvt_stream_receiver *receiver)
{
	rvt_timer_remove(&engine->timers, &receiver->timer);
	for (uint32_t slot = 0; receiver->held; slot++)
		if (is_held(receiver, slot))
			rvt_slab_give(&engine->early_packets, take_out(receiver, slot));
}
