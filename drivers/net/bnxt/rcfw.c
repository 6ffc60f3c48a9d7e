/* SPDX-License-Identifier: BSD-3-Clause */
/* The RoCE firmware's channel: commands go in the CMDQ; replies and events come in two rings. */
#include <stdio.h>

#include "drivers/net/bnxt/objects.h"

#define TIMEOUT (20 * SECOND)
#define REPLY_ENTRIES 65536
#define LONGEST_COMMAND_SLOTS 8

static uint32_t command_slots(const struct hwrm_version *version)
{
	const uint8_t *digit = version->interface;

	/* Interface 1.9.2.17 brought the long queue. */
	return (uint64_t)HWRM_VERSION(digit[0], digit[1], digit[2]) * 256 + digit[3] <
			       HWRM_VERSION(1, 9, 2) * 256 + 17
		       ? 256
		       : 8192;
}

int rvt_bnxt_rcfw_open(struct bnxt *bnxt)
{
	struct rcfw *rcfw = &bnxt->rcfw;
	int error;

	rcfw->slots = command_slots(&bnxt->version);
	error = rvt_dma_alloc(bnxt->pci, (size_t)rcfw->slots * SLOT_SIZE, &rcfw->commands);
	if (!error)
		error = rvt_dma_alloc(bnxt->pci, RVT_DMA_PAGE, &rcfw->side_buffer);
	if (!error)
		error = rvt_bnxt_nq_open(bnxt, &rcfw->replies, REPLY_ENTRIES, 0, 1);
	if (error)
		return error;
	rvt_pci_write32(bnxt->pci, REGISTER_BAR, RCFW_INIT, rcfw->commands.iova);
	rvt_pci_write32(bnxt->pci, REGISTER_BAR, RCFW_INIT + 4, rcfw->commands.iova >> 32);
	rvt_pci_write32(bnxt->pci, REGISTER_BAR, RCFW_INIT + 8,
			rcfw->replies.id << 16 | rcfw->slots << 2);
	rvt_pci_write32(bnxt->pci, REGISTER_BAR, RCFW_PRODUCER, 0);
	return 0;
}

/* Under the lock. */
static void submit(struct bnxt *bnxt, struct command command, void *request, size_t size)
{
	struct rcfw_request *header = request;
	struct rcfw *rcfw = &bnxt->rcfw;

	header->opcode = command.code;
	header->slots = (size + SLOT_SIZE - 1) / SLOT_SIZE;
	header->cookie = rcfw->cookie++ & RCFW_COOKIE_MASK;
	for (size_t at = 0; at < size; at += SLOT_SIZE) {
		void *slot = RTE_PTR_ADD(rcfw->commands.addr,
					 (size_t)(rcfw->producer++ % rcfw->slots) * SLOT_SIZE);

		memset(slot, 0, SLOT_SIZE);
		memcpy(slot, RTE_PTR_ADD(request, at), RTE_MIN(size - at, (size_t)SLOT_SIZE));
	}
	rvt_pci_write32(bnxt->pci, REGISTER_BAR, RCFW_PRODUCER,
			(uint16_t)rcfw->producer | (rcfw->started ? 0 : RCFW_FIRST_DOORBELL));
	rvt_pci_write32(bnxt->pci, REGISTER_BAR, RCFW_TRIGGER, 1);
	rcfw->started = true;
	rcfw->unanswered++;
}

bool rvt_bnxt_rcfw_post(struct bnxt *bnxt, struct command command, void *request, size_t size)
{
	struct rcfw *rcfw = &bnxt->rcfw;

	/* This leaves a place for the one command that is waited for. */
	if (bnxt->lost || (rcfw->unanswered + 2) * LONGEST_COMMAND_SLOTS >= rcfw->slots)
		return false;
	submit(bnxt, command, request, size);
	return true;
}

static enum ibv_event_type event_for(uint8_t reason)
{
	if (reason >= REASON_FIRST_KEY && reason <= REASON_LAST_KEY)
		return IBV_EVENT_QP_ACCESS_ERR;
	if (reason == REASON_LENGTH || reason == REASON_OPCODE_SEQUENCE ||
	    reason == REASON_OPCODE_UNKNOWN || reason == REASON_UNALIGNED_ATOMIC)
		return IBV_EVENT_QP_REQ_ERR;
	return IBV_EVENT_QP_FATAL;
}

/* If its lock is taken, a poll is doing this already. */
static void try_collect(struct rvt_cq *cq)
{
	if (!rvt_try_lock(&cq->lock))
		return;
	rvt_bnxt_poll_cq(cq);
	rvt_unlock(&cq->lock);
}

static void take_qp_error(struct bnxt *bnxt, const struct creq_entry *event)
{
	struct rvt_qp *qp = rvt_find_qp(bnxt->device, event->id & RVT_QPN_MASK);
	char why[80];

	if (!qp || qp->state == IBV_QPS_RESET)
		return;
	snprintf(why, sizeof(why), "the card gives reasons %#x as requester and %#x as responder",
		 event->requester_state[1], event->responder_state[1]);
	rvt_rc_error(qp, event_for(event->responder_state[1]), why);
	/* No program sizes its CQs for terminal entries, so those must not pile up. */
	try_collect(qp->sq.cq);
	try_collect(qp->rq.cq);
}

static void take_function_event(struct bnxt *bnxt, const struct creq_entry *event)
{
	if (event->event == CREQ_CQ_ERROR)
		rvt_bnxt_find_overruns(bnxt);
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
	} else if (rcfw->unanswered) {
		rcfw->times_idle += !--rcfw->unanswered;
		if (rcfw->waiting && (entry->cookie & RCFW_COOKIE_MASK) == rcfw->awaited) {
			rcfw->reply = *entry;
			rcfw->waiting = false;
		}
	}
}

/* Each notification uses up the object's permission to be armed. */
static void take_notification(struct bnxt *bnxt, const void *slot)
{
	const struct ring_entry *entry = slot;
	unsigned int type = entry->type & ENTRY_TYPE_MASK;
	struct rvt_cq *cq = type == ENTRY_CQ_EVENT ? handle_find(&bnxt->cqs, entry->low) : NULL;
	struct rvt_srq *srq = type == ENTRY_SRQ_EVENT ? handle_find(&bnxt->srqs, entry->low) : NULL;

	if (cq) {
		doorbell_write(bnxt, &bnxt_cq_of(&cq->ibv)->ring, DOORBELL_CQ_ENABLE_ARM, 0);
		rvt_cq_notify(cq, true);
	} else if (srq) {
		doorbell_write(bnxt, &bnxt_srq_of(&srq->ibv)->ring, DOORBELL_SRQ_ENABLE_ARM, 0);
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
		doorbell_ring(bnxt, ring, DOORBELL_NQ);
	return ring->cursor - start;
}

unsigned int rvt_bnxt_rcfw_poll(struct bnxt *bnxt)
{
	struct rcfw *rcfw = &bnxt->rcfw;
	unsigned int work;

	if (!rvt_try_lock(&rcfw->lock))
		return 0;
	work = drain(bnxt, &rcfw->replies, take_creq_entry) +
	       drain(bnxt, &rcfw->notifications, take_notification);
	rvt_unlock(&rcfw->lock);
	return work;
}

static bool wait_for_reply(struct bnxt *bnxt, struct command command)
{
	struct rcfw *rcfw = &bnxt->rcfw;
	uint64_t since = rvt_pci_clock();

	while (!bnxt->lost) {
		bool late = rvt_pci_clock() - since > TIMEOUT, answered;

		rvt_pci_wait(bnxt->pci, since);
		rvt_lock(&rcfw->lock);
		drain(bnxt, &rcfw->replies, take_creq_entry);
		answered = !rcfw->waiting;
		rvt_unlock(&rcfw->lock);
		if (answered)
			return true;
		if (late)
			rvt_bnxt_lose(bnxt, "the firmware does not answer %s", command.name);
	}
	return false;
}

int rvt_bnxt_rcfw_ask(struct bnxt *bnxt, struct command command, void *request, size_t size)
{
	struct rcfw *rcfw = &bnxt->rcfw;

	if (bnxt->lost)
		return rvt_bnxt_fail_lost(bnxt, command);
	rvt_lock(&rcfw->lock);
	submit(bnxt, command, request, size);
	rcfw->awaited = ((struct rcfw_request *)request)->cookie;
	rcfw->waiting = true;
	rvt_unlock(&rcfw->lock);
	return wait_for_reply(bnxt, command) ? 0 : rvt_bnxt_fail_lost(bnxt, command);
}

int rvt_bnxt_rcfw_fail_refused(struct bnxt *bnxt, struct command command)
{
	return rvt_fail(EIO, "%s: the firmware refused %s, with status %#x%s", bnxt->pci->name,
			command.name, bnxt->rcfw.reply.status,
			command.code == RCFW_MODIFY_QP ? "" : ". It may be out of resources");
}

int rvt_bnxt_rcfw(struct bnxt *bnxt, struct command command, void *request, size_t size,
		  uint32_t *id)
{
	int error = rvt_bnxt_rcfw_ask(bnxt, command, request, size);

	if (error)
		return error;
	if (bnxt->rcfw.reply.status)
		return rvt_bnxt_rcfw_fail_refused(bnxt, command);
	if (id)
		*id = bnxt->rcfw.reply.id;
	return 0;
}

void rvt_bnxt_rcfw_destroy(struct bnxt *bnxt, struct command command, uint64_t word)
{
	struct rcfw_word_request request = {.word = word};
	size_t size =
		command.code == RCFW_DEINITIALIZE_FW ? sizeof(request.header) : sizeof(request);

	if (!bnxt->lost && rvt_bnxt_rcfw(bnxt, command, &request, size, NULL))
		rvt_bnxt_lose(bnxt, "%s failed", command.name);
}
