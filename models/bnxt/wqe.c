/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fetching and checking WQEs. Nothing of a send is cached: each packet, and so each retransmission,
 * is made from the WQE and the PSN entry as they then are in host memory.
 */
#include "models/bnxt/roce.h"

#define MAX_MESSAGE (1u << 31)
#define HEADER_SLOTS (WQE_HEADER / SLOT_SIZE)
#define SRQ_LIMIT_EVENT 0x0132
#define FENCE_MARK (1ull << 63)

#define DATAGRAM_TYPES (1 << WQE_SEND | 1 << WQE_SEND_IMMEDIATE)
#define LOCAL_TYPES (1 << WQE_INVALIDATE | 1 << WQE_FAST_REGISTER | 1 << WQE_BIND)
#define RC_TYPES \
	(DATAGRAM_TYPES | 1 << WQE_SEND_INVALIDATE | 1 << WQE_WRITE | 1 << WQE_WRITE_IMMEDIATE | \
	 1 << WQE_READ | 1 << WQE_COMPARE_SWAP | 1 << WQE_FETCH_ADD)

static uint64_t sge_total(const struct wqe *wqe)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < wqe->sges; i++)
		total += get32(wqe->bytes, WQE_HEADER + i * SLOT_SIZE + 12);
	return total;
}

/* Each of these returns what is wrong with the WQE's form, or NULL. */
static const char *parse_payload(const struct qp *qp, struct wqe *wqe)
{
	unsigned int slots = wqe->bytes[2];

	if (slots < HEADER_SLOTS || slots > WQE_SIZE / SLOT_SIZE)
		return "has a wrong number of slots";
	wqe->length = get32(wqe->bytes, 8);
	if (wqe->flags & INLINE) {
		if (wqe->type == WQE_READ)
			return "is an inline read";
		return wqe->length > (slots - HEADER_SLOTS) * SLOT_SIZE ? "is longer than its slots"
									: NULL;
	}
	wqe->sges = slots - HEADER_SLOTS;
	if (wqe->sges > RTE_MAX(qp->send_sges, 1u))
		return "has more SGEs than its QP";
	if (sge_total(wqe) > MAX_MESSAGE)
		wqe->status = SEND_LOCAL_LENGTH;
	else if (sge_total(wqe) != wqe->length)
		return "has another length than its SGEs";
	return NULL;
}

static const char *parse_send(const struct qp *qp, struct wqe *wqe)
{
	unsigned int types = qp->type == QP_RC ? RC_TYPES | LOCAL_TYPES : DATAGRAM_TYPES;

	wqe->type = wqe->bytes[0];
	wqe->flags = wqe->bytes[1];
	if (wqe->type > WQE_BIND || !(types & 1 << wqe->type))
		return "has a type that its QP lacks";
	if (wqe->flags >= 2 * INLINE)
		return "has unknown flags";
	if (is_local(wqe))
		return NULL;
	if (!is_atomic(wqe))
		return parse_payload(qp, wqe);
	wqe->sges = 1; /* Linux leaves the number of slots at 0 */
	wqe->length = sizeof(uint64_t);
	if (sge_total(wqe) != wqe->length)
		wqe->status = SEND_LOCAL_LENGTH;
	return NULL;
}

/* Reads a WQE of variable size, and returns how many slots it has. Only sends and RDMA say so. */
static unsigned int read_slots(struct thor *card, const struct qp *qp, uint64_t first,
			       uint8_t *bytes)
{
	unsigned int slots = HEADER_SLOTS;

	rvt_thor_read_entry(card, &qp->slots, first, bytes);
	if (bytes[0] < WQE_COMPARE_SWAP)
		slots = bytes[2] < slots || bytes[2] > WQE_SIZE / SLOT_SIZE ? slots : bytes[2];
	else if (bytes[0] < WQE_INVALIDATE)
		slots++;
	for (unsigned int i = 1; i < slots; i++)
		rvt_thor_read_entry(card, &qp->slots, first + i, bytes + i * SLOT_SIZE);
	return slots;
}

void rvt_thor_divide_slots(struct thor *card, struct qp *qp, uint64_t first)
{
	uint8_t bytes[WQE_SIZE];

	for (; first < qp->slots.produced; first += read_slots(card, qp, first, bytes))
		qp->places[qp->sq.produced++ % qp->sq.size].slot = first;
	if (first != qp->slots.produced)
		rvt_thor_refuse(card, "a doorbell of QP %#x ends within a WQE", qp->number);
}

/* Either table lies behind the WQEs. */
static uint64_t psn_table_offset(const struct qp *qp)
{
	return (uint64_t)qp->sq.size * qp->sq.stride;
}

static void read_psn_entry(struct thor *card, const struct qp *qp, uint64_t index, void *entry)
{
	rvt_thor_read(card, &qp->sq.pages, psn_table_offset(qp) + index * psn_entry_size(card),
		      entry, sizeof(uint64_t));
}

void rvt_thor_mark_psn_entry(struct thor *card, const struct qp *qp)
{
	uint64_t entry = 0;

	read_psn_entry(card, qp, 0, &entry);
	entry |= FENCE_MARK;
	rvt_thor_write(card, &qp->sq.pages, psn_table_offset(qp), &entry, sizeof(entry));
}

static uint32_t psn_count(const struct qp *qp, const struct wqe *wqe)
{
	return is_local(wqe) ? 0 : packet_count(qp, wqe->length);
}

/* A request that sends nothing has no entry in an MSN table. */
static void read_psns(struct thor *card, const struct qp *qp, uint64_t cursor, struct wqe *wqe)
{
	const struct send_place *place = &qp->places[cursor % qp->sq.size];
	bool by_message = card->options.msn_table;
	uint64_t entry;

	if (card->options.lax_psns || (by_message && is_local(wqe))) {
		wqe->first_psn = place->psn;
		wqe->end_psn = psn_add(place->psn, psn_count(qp, wqe));
		return;
	}
	read_psn_entry(card, qp, by_message ? place->message : cursor % qp->sq.size, &entry);
	wqe->first_psn = entry & PSN_MASK;
	wqe->end_psn = entry >> (by_message ? 24 : 32) & PSN_MASK;
}

static const char *read_send(struct thor *card, const struct qp *qp, uint64_t cursor,
			     struct wqe *wqe)
{
	const char *fault;

	*wqe = (struct wqe){0};
	if (qp->slots.size)
		read_slots(card, qp, qp->places[cursor % qp->sq.size].slot, wqe->bytes);
	else
		rvt_thor_read_entry(card, &qp->sq, cursor, wqe->bytes);
	fault = parse_send(qp, wqe);
	if (qp->type == QP_RC)
		read_psns(card, qp, cursor, wqe);
	if (fault)
		wqe->status = SEND_LOCAL_OPERATION;
	return fault;
}

void rvt_thor_fetch_send(struct thor *card, const struct qp *qp, uint64_t cursor, struct wqe *wqe)
{
	read_send(card, qp, cursor, wqe);
}

static uint32_t msn_entries(const struct qp *qp)
{
	return rte_align32pow2(qp->sq.size) / (qp->slots.size ? 2 : 1);
}

void rvt_thor_check_sends(struct thor *card, struct qp *qp)
{
	struct requester *requester = &qp->requester;

	for (; requester->checked < qp->sq.produced; requester->checked++) {
		unsigned int index = requester->checked % qp->sq.size;
		uint32_t first = requester->checked_psn, end;
		struct wqe wqe;
		const char *fault;

		qp->places[index].message = requester->messages % msn_entries(qp);
		qp->places[index].psn = first;
		fault = read_send(card, qp, requester->checked, &wqe);
		requester->messages += !is_local(&wqe);
		end = psn_add(first, psn_count(qp, &wqe));
		if (fault)
			rvt_thor_refuse(card, "WQE %u of QP %#x %s", index, qp->number, fault);
		else if (qp->type == QP_RC && !wqe.status &&
			 (wqe.first_psn != first || wqe.end_psn != end))
			rvt_thor_refuse(card,
					"PSN entry %u of QP %#x says %#x to %#x, not %#x to %#x",
					index, qp->number, wqe.first_psn, wqe.end_psn, first, end);
		requester->checked_psn = wqe.end_psn;
	}
}

bool rvt_thor_fetch_receive(struct thor *card, const struct queue *queue, uint64_t cursor,
			    bool shared, struct wqe *wqe)
{
	/* Neither Linux nor rdma-core gives an SRQ's empty receive its one empty SGE. */
	unsigned int least = HEADER_SLOTS + !shared, slots;

	*wqe = (struct wqe){.type = WQE_RECEIVE};
	rvt_thor_read_entry(card, queue, cursor, wqe->bytes);
	slots = wqe->bytes[2];
	if (wqe->bytes[0] != WQE_RECEIVE || slots < least || slots > queue->stride / SLOT_SIZE) {
		rvt_thor_refuse(card, "a receive has type %#x and %u slots", wqe->bytes[0], slots);
		return false;
	}
	wqe->sges = slots - HEADER_SLOTS;
	wqe->length = RTE_MIN(sge_total(wqe), (uint64_t)MAX_MESSAGE);
	return true;
}

bool rvt_thor_take_receive(struct thor *card, struct qp *qp)
{
	struct srq *srq = qp->srq;
	struct queue *queue = srq ? &srq->queue : &qp->rq;

	if (queue->consumed == queue->produced)
		return false;
	rvt_thor_fetch_receive(card, queue, queue->consumed++, srq, &qp->responder.wqe);
	qp->responder.holds_wqe = true;
	if (srq && srq->may_notify && queue->produced - queue->consumed < srq->limit) {
		srq->limit = 0;
		srq->may_notify = false;
		rvt_thor_notify(card, srq->nq,
				SRQ_LIMIT_EVENT | next_toggle(card, &srq->toggle) << 6,
				srq->handle);
	}
	return true;
}
