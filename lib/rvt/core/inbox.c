/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/inbox.h"

#include "util/log.h"

#define LANE_PARCELS 64

int rvt_inbox_create(struct rvt_engine *engine)
{
	const struct rvt_device *device = engine->device;
	size_t stride = sizeof(struct rvt_parcel) + rvt_largest_payload(device);
	size_t size = sizeof(struct rvt_inbox) + device->engine_count * LANE_PARCELS * stride;

	engine->inbox = rvt_map_sparse(size);
	if (!engine->inbox)
		return rvt_fail(ENOMEM, "out of address space for an engine's rings");
	engine->inbox->size = size;
	engine->inbox->stride = stride;
	engine->inbox->lanes = device->engine_count;
	return 0;
}

void rvt_inbox_destroy(struct rvt_engine *engine)
{
	if (engine->inbox)
		rvt_unmap_sparse(engine->inbox, engine->inbox->size);
}

static struct rvt_parcel *parcel_at(struct rvt_inbox *inbox, unsigned int lane, uint32_t index)
{
	size_t slot = lane * LANE_PARCELS + index % LANE_PARCELS;

	return (struct rvt_parcel *)(inbox->parcels + slot * inbox->stride);
}

struct rvt_parcel *rvt_inbox_claim(struct rvt_engine *from, struct rvt_engine *to)
{
	struct rvt_inbox_lane *lane = &to->inbox->lane[from->index];
	uint32_t head = rvt_load(&lane->head);

	if (head - rvt_acquire(&lane->tail) == LANE_PARCELS)
		return NULL;
	return parcel_at(to->inbox, from->index, head);
}

void rvt_inbox_commit(struct rvt_engine *from, struct rvt_engine *to)
{
	atomic_fetch_add(&to->inbox->lane[from->index].head, 1);
	if (to != from)
		rvt_engine_wake(to, 0);
}

unsigned int rvt_inbox_deliver(struct rvt_engine *engine,
			       void (*receive)(struct rvt_engine *, struct rvt_parcel *))
{
	struct rvt_inbox *inbox = engine->inbox;
	unsigned int delivered = 0;

	for (unsigned int i = 0; i < inbox->lanes; i++) {
		struct rvt_inbox_lane *lane = &inbox->lane[i];
		uint32_t head = rvt_acquire(&lane->head), tail = rvt_load(&lane->tail);

		for (; tail != head; tail++, delivered++)
			receive(engine, parcel_at(inbox, i, tail));
		rvt_release(&lane->tail, tail);
	}
	return delivered;
}
