/* SPDX-License-Identifier: BSD-3-Clause */
/* The rings that HWRM allocates, and how news travels up them. */
#include "models/bnxt/card.h"

#define ENTRY_SIZE 16

static const struct {
	const char *name;
	enum resource resource;
} types[] = {
	[RING_COMPLETION] = {"a completion ring", R_COMPLETION},
	[RING_TX] = {"a TX ring", R_TX},
	[RING_RX] = {"an RX ring", R_RX},
	[RING_NQ] = {"an NQ", R_NQ},
};

struct ring *rvt_thor_need_ring(struct thor *card, uint32_t id, enum ring_type type)
{
	struct ring *ring = rvt_thor_need(card, RINGS, id);

	if (!ring || ring->type == type)
		return ring;
	rvt_thor_refuse(card, "ring %#x is %s, not %s", id, types[ring->type].name,
			types[type].name);
	return NULL;
}

void rvt_thor_notify(struct thor *card, struct ring *nq, uint16_t type, uint64_t handle)
{
	uint8_t entry[ENTRY_SIZE] = {0};

	put16(entry, 0, type);
	put32(entry, 4, handle);
	put32(entry, 12, handle >> 32);
	rvt_thor_post(card, nq, entry);
}

void rvt_thor_signal(struct thor *card, struct ring *ring)
{
	if (!ring->armed || ring->queue.produced == ring->queue.consumed)
		return;
	ring->armed = false;
	if (ring->type == RING_NQ)
		rvt_model_interrupt(card->model, ring->vector);
	else
		rvt_thor_notify(card, ring->parent, CQ_NOTIFICATION, ring->handle);
}

void rvt_thor_post(struct thor *card, struct ring *ring, uint8_t *entry)
{
	if (!has_room(&ring->queue, 1)) {
		rvt_thor_refuse(card, "%s overflows: its consumer index is not reported",
				types[ring->type].name);
		return;
	}
	rvt_thor_produce(card, &ring->queue, entry, 8);
	rvt_thor_signal(card, ring);
}

static int parse_memory(struct thor *card, const uint8_t *in, struct queue *queue)
{
	uint64_t length = (uint64_t)get32(in, 40) * ENTRY_SIZE;

	queue->pages = (struct pages){get64(in, 24), in[37], in[36], PAGE_SHIFT_4K};
	queue->size = get32(in, 40);
	queue->stride = ENTRY_SIZE;
	if (queue->size < 16 || queue->size > 1 << 20 || !rte_is_power_of_2(queue->size))
		return rvt_thor_refuse(card, "a ring cannot have %u entries", queue->size);
	if (get32(in, 32))
		return rvt_thor_refuse(card, "the ring does not start at its first byte");
	if (!queue->pages.levels) {
		queue->pages.shift = 0;
		if (queue->pages.root % ENTRY_SIZE)
			return rvt_thor_refuse(card, "the ring is not aligned");
		return rvt_thor_is_mapped(card, queue->pages.root, length) ? FW_OK : FW_INVALID;
	}
	if (in[36] < PAGE_SHIFT_4K || in[36] > 30)
		return rvt_thor_refuse(card, "%u is not the logarithm of a page size", in[36]);
	return rvt_thor_check_pages(card, &queue->pages, length, true) ? FW_OK : FW_INVALID;
}

static int parse_data_ring(struct thor *card, const uint8_t *in, struct ring *ring)
{
	const uint32_t has_buffer_size = 1 << 8;
	unsigned int queue = get16(in, 48) - card->first_queue_id;

	if (!(card->fn.did & DID_INTERFACE_UP))
		return rvt_thor_refuse(card, "it comes before FUNC_DRV_IF_CHANGE");
	ring->stats = rvt_thor_need(card, STATS, get32(in, 64));
	if (!ring->stats)
		return FW_INVALID;
	if (ring->stats->roce)
		return rvt_thor_refuse(card, "its statistics context is RoCE's");
	if (ring->type == RING_RX) {
		ring->pads = get16(in, 22) & 1;
		if (!(get32(in, 16) & has_buffer_size) || !get16(in, 50))
			return rvt_thor_refuse(card, "an RX ring needs its buffer size");
		return FW_OK;
	}
	if (queue > 2 || queue == card->cnp_queue)
		return rvt_thor_refuse(card, "queue %u is not one for L2 traffic", get16(in, 48));
	ring->parent = rvt_thor_need_ring(card, get16(in, 46), RING_COMPLETION);
	return ring->parent ? FW_OK : FW_INVALID;
}

static int parse_role(struct thor *card, const uint8_t *in, struct ring *ring)
{
	const uint32_t has_nq = 1 << 7;
	const uint8_t msix = 2, polled = 3;

	if (ring->type == RING_NQ) {
		ring->vector = get16(in, 44);
		if (ring->vector >= VECTORS || (in[76] != msix && in[76] != polled))
			return rvt_thor_refuse(card, "an NQ cannot have vector %u in mode %u",
					       ring->vector, in[76]);
		return FW_OK;
	}
	if (ring->type != RING_COMPLETION)
		return parse_data_ring(card, in, ring);
	if (!(get32(in, 16) & has_nq))
		return rvt_thor_refuse(card, "a completion ring needs an NQ");
	ring->handle = get64(in, 80);
	ring->parent = rvt_thor_need_ring(card, get16(in, 54), RING_NQ);
	return ring->parent ? FW_OK : FW_INVALID;
}

static bool is_ring_type(struct thor *card, unsigned int type)
{
	if (type < RTE_DIM(types) && types[type].name)
		return true;
	rvt_thor_refuse(card, "the model has no rings of type %u", type);
	return false;
}

static int allocate_ring(struct thor *card, const uint8_t *in, uint8_t *out)
{
	struct ring draft = {.type = in[20]}, *ring;

	if (!is_ring_type(card, draft.type) || parse_memory(card, in, &draft.queue) ||
	    parse_role(card, in, &draft))
		return FW_INVALID;
	if (rvt_thor_check_reserved(card, types[draft.type].resource))
		return FW_NO_RESOURCE;
	ring = rvt_thor_new(card, RINGS, sizeof(*ring));
	if (!ring)
		return FW_NO_RESOURCE;
	draft.object = ring->object;
	*ring = draft;
	if (ring->parent) {
		ring->parent->object.users++;
		ring->parent->paths |= 1 << PATH_L2;
	}
	if (ring->stats)
		ring->stats->object.users++;
	card->fn.used[types[ring->type].resource]++;
	put16(out, 8, ring->object.id);
	return FW_OK;
}

static int free_ring(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	struct ring *ring;

	if (!is_ring_type(card, in[16]) || !rvt_thor_need_ring(card, get16(in, 18), in[16]))
		return FW_INVALID;
	ring = rvt_thor_need_unused(card, RINGS, get16(in, 18));
	if (!ring)
		return FW_INVALID;
	rvt_thor_check_kept(card, &ring->queue.pages);
	if (ring->parent)
		ring->parent->object.users--;
	if (ring->stats)
		ring->stats->object.users--;
	if (ring == card->fn.event_ring)
		card->fn.event_ring = NULL;
	if (ring == card->fn.rcfw.creq)
		memset(&card->fn.rcfw, 0, sizeof(card->fn.rcfw));
	card->fn.used[types[ring->type].resource]--;
	card->fn.freed_rings[ring->object.id] = true;
	rvt_thor_delete(card, RINGS, ring);
	return FW_OK;
}

/* The model never holds an interrupt back, which is within any setting. */
static int set_coalescing(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	return rvt_thor_need(card, RINGS, get16(in, 16)) ? FW_OK : FW_INVALID;
}

const struct command rvt_thor_ring_commands[] = {
	{0x50, "RING_ALLOC", 88, 16, DID_REGISTER, allocate_ring},
	{0x51, "RING_FREE", 32, 16, DID_REGISTER, free_ring},
	{0x53, "RING_CMPL_RING_CFG_AGGINT_PARAMS", 40, 16, DID_REGISTER, set_coalescing},
	{0},
};
