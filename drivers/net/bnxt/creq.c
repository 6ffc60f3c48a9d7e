/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "drivers/net/bnxt/cqe.h"
#include "drivers/net/bnxt/creq.h"
#include "drivers/net/bnxt/doorbell.h"
#include "drivers/net/bnxt/fatal.h"
#include "drivers/net/bnxt/poll.h"

static enum ibv_event_type event_for(uint8_t reason)
{
	if (reason >= REASON_FIRST_KEY && reason <= REASON_LAST_KEY)
		return IBV_EVENT_QP_ACCESS_ERR;
	if (reason == REASON_LENGTH || reason == REASON_OPCODE_SEQUENCE ||
	    reason == REASON_OPCODE_UNKNOWN || reason == REASON_UNALIGNED_ATOMIC)
		return IBV_EVENT_QP_REQ_ERR;
	return IBV_EVENT_QP_FATAL;
}

/* If the lock is taken, another thread is polling the CQ already. */
static void try_poll(struct rvt_cq *cq)
{
	if (!rvt_biased_try(rvt_cq_lock(cq)))
		return;
	rvt_bnxt_poll_cq(cq);
	rvt_biased_unlock(rvt_cq_lock(cq));
}

static void take_qp_error(struct bnxt *bnxt, const struct creq_entry *event)
{
	struct rvt_qp *qp = rvt_find_qp(bnxt->device, event->id & RVT_QPN_MASK);
	const struct ibv_qp *verbs = rvt_qp_verbs(qp);
	char why[80];

	if (!qp || rvt_qp_state(qp) == IBV_QPS_RESET)
		return;
	snprintf(why, sizeof(why), "the card gives reasons %#x as requester and %#x as responder",
		 event->requester_state[1], event->responder_state[1]);
	rvt_rc_error(qp, event_for(event->responder_state[1]), why);
	/* No program sizes its CQs for terminal entries, so those must not pile up. */
	try_poll(rvt_cq_of(verbs->send_cq));
	try_poll(rvt_cq_of(verbs->recv_cq));
}

/* The CQ may have been destroyed since. */
static void take_cq_error(struct bnxt *bnxt, const struct creq_entry *event)
{
	for (uint32_t handle = 1; handle <= bnxt->cqs.count; handle++) {
		struct rvt_cq *cq = handle_find(&bnxt->cqs, handle);

		if (cq && bnxt_cq_of(cq)->id == event->id) {
			bnxt_cq_of(cq)->was_full = true; /* should a function event follow */
			rvt_cq_overrun(cq);
		}
	}
}

/*
 * The card has reported a CQ error without naming the CQ. A CQ that has overflowed is full, or was
 * when a poll emptied it. If there is no such CQ, the device is lost: any CQ may have failed, and
 * its program would wait for ever.
 */
static void find_overruns(struct bnxt *bnxt)
{
	bool found = false;

	for (uint32_t handle = 1; handle <= bnxt->cqs.count; handle++) {
		struct rvt_cq *cq = handle_find(&bnxt->cqs, handle);
		struct bnxt_cq *hw_cq = cq ? bnxt_cq_of(cq) : NULL;

		if (!cq)
			continue;
		if (rvt_biased_try(rvt_cq_lock(cq))) { /* or else a poll has just looked */
			cq_note_if_full(hw_cq, hw_cq->ring.cursor);
			rvt_biased_unlock(rvt_cq_lock(cq));
		}
		if (hw_cq->was_full) {
			rvt_cq_overrun(cq);
			found = true;
		}
	}
	if (!found)
		rvt_bnxt_fatal(bnxt, "one of its CQs has failed, perhaps by being too small");
}

static void take_function_event(struct bnxt *bnxt, const struct creq_entry *event)
{
	if (event->event == CREQ_ANY_CQ_ERROR)
		find_overruns(bnxt);
	rvt_log(event->event <= CREQ_LAST_FUNCTION_ERROR ? RVT_LOG_WARNING : RVT_LOG_DEBUG,
		"%s reports RoCE function event %#x", bnxt->pci->name, event->event);
}

static void take_creq_entry(struct bnxt *bnxt, const void *slot)
{
	const struct creq_entry *entry = slot;
	struct rcfw *rcfw = &bnxt->rcfw;

	if ((entry->type & ENTRY_TYPE_MASK) == ENTRY_FUNCTION_EVENT) {
		take_function_event(bnxt, entry);
	} else if ((entry->type & ENTRY_TYPE_MASK) != ENTRY_QP_EVENT) {
		return;
	} else if (entry->event == CREQ_QP_ERROR) {
		take_qp_error(bnxt, entry);
	} else if (entry->event == CREQ_CQ_ERROR) {
		take_cq_error(bnxt, entry);
	} else if (entry->event < CREQ_QP_ERROR && rcfw->unanswered) {
		rcfw->times_idle += !--rcfw->unanswered;
		if (rcfw->waiting && (entry->cookie & RCFW_COOKIE_MASK) == rcfw->awaited) {
			rcfw->reply = *entry;
			rcfw->waiting = false;
		}
	}
}

/* After each notification, the driver must enable arming of that CQ or SRQ again. */
static void take_notification(struct bnxt *bnxt, const void *slot)
{
	const struct ring_entry *entry = slot;
	unsigned int type = entry->type & ENTRY_TYPE_MASK;
	struct rvt_cq *cq = type == ENTRY_CQ_EVENT ? handle_find(&bnxt->cqs, entry->low) : NULL;
	struct rvt_srq *srq = type == ENTRY_SRQ_EVENT ? handle_find(&bnxt->srqs, entry->low) : NULL;

	if (cq) {
		bnxt_cq_of(cq)->ring.toggle = NOTIFICATION_TOGGLE(entry->type);
		doorbell_arm(bnxt, &bnxt_cq_of(cq)->ring, DOORBELL_CQ_ENABLE_ARM, 0);
		rvt_cq_notify(cq, true);
	} else if (srq) {
		bnxt_srq_of(srq)->ring.toggle = NOTIFICATION_TOGGLE(entry->type);
		doorbell_arm(bnxt, &bnxt_srq_of(srq)->ring, DOORBELL_SRQ_ENABLE_ARM, 0);
		rvt_srq_event(srq, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
}

static unsigned int drain(struct bnxt *bnxt, struct ring *ring,
			  void (*take)(struct bnxt *bnxt, const void *slot))
{
	uint32_t start = ring->cursor;
	const void *slot;

	for (; (slot = ring_event(ring, ring->cursor)); ring->cursor++)
		take(bnxt, slot);
	if (ring->cursor != start)
		doorbell_ring_nq(bnxt, ring);
	return ring->cursor - start;
}

unsigned int rvt_bnxt_creq_drain(struct bnxt *bnxt)
{
	return drain(bnxt, &bnxt->rcfw.replies, take_creq_entry);
}

unsigned int rvt_bnxt_creq_poll(struct bnxt *bnxt)
{
	struct rcfw *rcfw = &bnxt->rcfw;
	unsigned int work;

	if (!rvt_try_lock(&rcfw->lock))
		return 0;
	work = rvt_bnxt_creq_drain(bnxt);
	work += drain(bnxt, &rcfw->notifications, take_notification);
	rvt_unlock(&rcfw->lock);
	return work;
}
