/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/timer.h"

#include "util/log.h"
#include "util/memory.h"

/* So that a storm of expiries does not keep the engine from the ACKs that would end it. */
#define EXPIRIES_PER_RUN 32

static size_t heap_size(const struct rvt_timer_heap *heap)
{
	return heap->capacity * sizeof(struct rvt_timer *);
}

int rvt_timer_heap_init(struct rvt_timer_heap *heap, uint32_t capacity)
{
	heap->capacity = capacity;
	heap->first = RVT_NEVER;
	heap->timer = rvt_map_sparse(heap_size(heap));
	return heap->timer ? 0 : rvt_fail(ENOMEM, "out of address space for timers");
}

void rvt_timer_heap_destroy(struct rvt_timer_heap *heap)
{
	rvt_unmap_sparse(heap->timer, heap_size(heap));
}

static void put(struct rvt_timer_heap *heap, uint32_t position, struct rvt_timer *timer)
{
	heap->timer[position] = timer;
	timer->position = position;
}

/* Puts a timer where it belongs, starting from the hole at @p position. */
static void sift(struct rvt_timer_heap *heap, uint32_t position, struct rvt_timer *timer)
{
	while (position && timer->queued < heap->timer[(position - 1) / 2]->queued) {
		put(heap, position, heap->timer[(position - 1) / 2]);
		position = (position - 1) / 2;
	}
	for (uint32_t child; (child = 2 * position + 1) < heap->count; position = child) {
		if (child + 1 < heap->count &&
		    heap->timer[child + 1]->queued < heap->timer[child]->queued)
			child++;
		if (timer->queued <= heap->timer[child]->queued)
			break;
		put(heap, position, heap->timer[child]);
	}
	put(heap, position, timer);
	heap->first = heap->timer[0]->queued;
}

void rvt_timer_queue(struct rvt_timer_heap *heap, struct rvt_timer *timer)
{
	uint32_t position = timer->queued ? timer->position : heap->count++;

	timer->queued = timer->deadline;
	sift(heap, position, timer);
}

void rvt_timer_remove(struct rvt_timer_heap *heap, struct rvt_timer *timer)
{
	struct rvt_timer *last;

	timer->deadline = 0;
	if (!timer->queued)
		return;
	timer->queued = 0;
	last = heap->timer[--heap->count];
	if (last != timer)
		sift(heap, timer->position, last);
	else if (!heap->count)
		heap->first = RVT_NEVER;
}

unsigned int rvt_timers_run(struct rvt_timer_heap *heap, uint64_t now)
{
	unsigned int expired = 0;

	while (heap->first <= now && expired < EXPIRIES_PER_RUN) {
		struct rvt_timer *timer = heap->timer[0];
		bool running = timer->deadline;

		if (timer->deadline > now) {
			rvt_timer_queue(heap, timer);
			continue;
		}
		rvt_timer_remove(heap, timer);
		if (running) {
			timer->expire(timer);
			expired++;
		}
	}
	return expired;
}
