/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The watches of the process form an interval tree. It is a treap, ordered by start, in which each
 * node knows the highest end below it. Nothing is allocated under a lock.
 */
#include "util/watch.h"

#include "util/clock.h"
#include "util/fence.h"
#include "util/log.h"
#include "util/random.h"
#include "util/system_call.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#define PAGE_SHIFT 12 /* of the smallest page */

/* The wait is bounded: a user may be this thread, or need a malloc() lock that this one holds. */
#define LONGEST_WAIT_NS 1000000000

/* A turn of the wait counts for at most this, since the whole process may have been stopped. */
#define LONGEST_COUNTED_TURN_NS 10000000

struct rvt_watch {
	struct rvt_watch *child[2];
	uintptr_t first, end, highest_end; /* page numbers */
	uint32_t priority;
	bool damaged;
	_Atomic uint32_t *word;
	_Atomic uint64_t lost[]; /* a bit for each page */
};

/* Its holder blocks all signals: a handler may unmap, or stop the thread as a GC does. */
struct masking_lock {
	struct rvt_lock lock;
	uint64_t old_mask;
};

static struct masking_lock tree_lock, users_lock;
static struct rvt_watch *_Atomic root;
static struct rvt_watch_user *users;
static uint64_t random_state;
static _Atomic pid_t process;

static void start_afresh(void)
{
	tree_lock = users_lock = (struct masking_lock){0};
	root = NULL;
	users = NULL;
	process = getpid();
}

/* A child never runs its parent's devices. No lock is taken for fork(), which takes malloc()'s. */
RTE_INIT(forget_watches_in_children)
{
	process = getpid();
	pthread_atfork(NULL, NULL, start_afresh);
}

static uint64_t set_mask(uint64_t mask)
{
	uint64_t old = 0;

	rvt_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, (long)&old, sizeof(mask));
	return old;
}

/* False in a child that is not set up yet, where the holder may be a thread of the parent. */
static bool lock(struct masking_lock *which)
{
	uint64_t old_mask = set_mask(UINT64_MAX);
	unsigned int turns = 0;

	while (!rvt_try_lock(&which->lock)) {
		if (getpid() != process) {
			set_mask(old_mask);
			return false;
		}
		rvt_wait_turn(&turns);
	}
	which->old_mask = old_mask;
	return true;
}

static void unlock(struct masking_lock *which)
{
	uint64_t old_mask = which->old_mask;

	rvt_unlock(&which->lock);
	set_mask(old_mask);
}

static uintptr_t end_page(uintptr_t end)
{
	return ((end - 1) >> PAGE_SHIFT) + 1;
}

static struct rvt_watch *refresh(struct rvt_watch *node)
{
	node->highest_end = node->end;
	for (int side = 0; side < 2; side++)
		if (node->child[side] && node->child[side]->highest_end > node->highest_end)
			node->highest_end = node->child[side]->highest_end;
	return node;
}

static bool side_for(const struct rvt_watch *watch, const struct rvt_watch *node)
{
	return watch->first != node->first ? watch->first > node->first : watch > node;
}

static struct rvt_watch *insert(struct rvt_watch *node, struct rvt_watch *watch)
{
	struct rvt_watch *child;
	bool side;

	if (!node)
		return refresh(watch);
	side = side_for(watch, node);
	child = node->child[side] = insert(node->child[side], watch);
	if (child->priority <= node->priority)
		return refresh(node);
	node->child[side] = child->child[!side];
	child->child[!side] = refresh(node);
	return refresh(child);
}

static struct rvt_watch *join(struct rvt_watch *left, struct rvt_watch *right)
{
	if (!left || !right)
		return left ?: right;
	if (left->priority > right->priority) {
		left->child[1] = join(left->child[1], right);
		return refresh(left);
	}
	right->child[0] = join(left, right->child[0]);
	return refresh(right);
}

static struct rvt_watch *take_out(struct rvt_watch *node, const struct rvt_watch *watch)
{
	bool side;

	if (!node || node == watch)
		return node ? join(node->child[0], node->child[1]) : NULL;
	side = side_for(watch, node);
	node->child[side] = take_out(node->child[side], watch);
	return refresh(node);
}

struct rvt_watch *rvt_watch_create(const void *addr, size_t length)
{
	uintptr_t first = (uintptr_t)addr >> PAGE_SHIFT;
	uintptr_t end = length ? end_page((uintptr_t)addr + length) : first;
	struct rvt_watch *watch = calloc(1, sizeof(*watch) + (end - first + 63) / 64 * 8);

	if (!watch)
		return rvt_fail_null(ENOMEM, "out of memory for a record of %zu bytes of pages",
				     length);
	watch->first = first;
	watch->end = end;
	if (lock(&tree_lock)) {
		watch->priority = rvt_random(&random_state);
		root = insert(root, watch);
		unlock(&tree_lock);
	}
	return watch;
}

void rvt_watch_destroy(struct rvt_watch *watch)
{
	if (watch && lock(&tree_lock)) {
		root = take_out(root, watch);
		unlock(&tree_lock);
	}
	free(watch);
}

void rvt_watch_clear_on_loss(struct rvt_watch *watch, _Atomic uint32_t *word)
{
	if (!lock(&tree_lock))
		return;
	watch->word = word;
	if (watch->damaged)
		*word = 0;
	unlock(&tree_lock);
}

/* Of the bits from @p bit to @p end, those that are in the same word as the first. */
static uint64_t bits_from(uintptr_t bit, uintptr_t end)
{
	return (end - bit < 64 ? (1ull << (end - bit)) - 1 : UINT64_MAX) << bit % 64;
}

bool rvt_watch_is_intact(const struct rvt_watch *watch, const void *addr, size_t length)
{
	uintptr_t bit = ((uintptr_t)addr >> PAGE_SHIFT) - watch->first;
	uintptr_t end = end_page((uintptr_t)addr + length) - watch->first;

	for (; length && bit < end; bit = (bit | 63) + 1)
		if (watch->lost[bit / 64] & bits_from(bit, end))
			return false;
	return true;
}

static bool mark(struct rvt_watch *watch, uintptr_t first, uintptr_t end)
{
	uintptr_t bit = RTE_MAX(first, watch->first) - watch->first;
	bool changed = false;

	end = RTE_MIN(end, watch->end) - watch->first;
	for (; bit < end; bit = (bit | 63) + 1) {
		uint64_t bits = bits_from(bit, end);

		changed |= (atomic_fetch_or(&watch->lost[bit / 64], bits) & bits) != bits;
	}
	watch->damaged |= changed;
	if (changed && watch->word)
		*watch->word = 0;
	return changed;
}

/* Calls @p act for each watch that overlaps the pages. Returns whether any call returned true. */
static bool visit(struct rvt_watch *node, uintptr_t first, uintptr_t end,
		  bool (*act)(struct rvt_watch *watch, uintptr_t first, uintptr_t end))
{
	bool result = false;

	for (; node && node->highest_end > first; node = node->child[1]) {
		result |= visit(node->child[0], first, end, act);
		if (node->first >= end)
			break;
		result |= node->end > first && (!act || act(node, first, end));
	}
	return result;
}

static bool visit_range(uintptr_t start, uintptr_t end,
			bool (*act)(struct rvt_watch *watch, uintptr_t first, uintptr_t end))
{
	bool result;

	if (start >= end || !root || !lock(&tree_lock))
		return false;
	result = visit(root, start >> PAGE_SHIFT, end_page(end), act);
	unlock(&tree_lock);
	return result;
}

bool rvt_is_watched(uintptr_t start, uintptr_t end)
{
	return visit_range(start, end, NULL);
}

bool rvt_lose_pages(uintptr_t start, uintptr_t end)
{
	return visit_range(start, end, mark);
}

void rvt_watch_user_add(struct rvt_watch_user *user)
{
	if (!lock(&users_lock))
		return;
	user->next = users;
	users = user;
	unlock(&users_lock);
}

void rvt_watch_user_remove(struct rvt_watch_user *user)
{
	struct rvt_watch_user **link = &users;

	if (!lock(&users_lock))
		return;
	while (*link && *link != user)
		link = &(*link)->next;
	if (*link)
		*link = user->next;
	unlock(&users_lock);
}

void rvt_await_watch_users(void)
{
	uint64_t waited = 0;

	if (getpid() != process || !lock(&users_lock))
		return;
	rvt_fence_all_threads(); /* now each user is seen to be busy, or will see the marks */
	for (const struct rvt_watch_user *user = users; user; user = user->next) {
		uint64_t pass = *user->pass;
		unsigned int turns = 0;

		while (rvt_biased_is_busy(user->lock) && *user->pass == pass &&
		       waited < LONGEST_WAIT_NS) {
			uint64_t start = rvt_clock();

			rvt_wait_turn(&turns);
			waited += RTE_MIN(rvt_clock() - start, (uint64_t)LONGEST_COUNTED_TURN_NS);
		}
	}
	unlock(&users_lock);
}
