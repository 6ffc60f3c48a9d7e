/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A spinlock that costs no atomic instruction while one thread keeps taking it.
 *
 * A thread that takes it many times in a row becomes its owner. The owner takes it by setting a
 * flag, and then checking that the bias still stands. Any other thread takes the ordinary spinlock,
 * revokes the bias, fences all threads, and then checks the flag. So one of the two sees the other.
 *
 * An owner may lose its CPU just before it sets its flag, and so write that long after the
 * revocation. Each new owner therefore has a new flag. Once the last flag is given out, only that
 * owner can have the bias again.
 */
#ifndef RVT_UTIL_BIASED_LOCK_H
#define RVT_UTIL_BIASED_LOCK_H

#include "util/base.h"
#include "util/fence.h"

/** A revocation takes microseconds. After this many uses in a row, the bias is worth that. */
#define RVT_USES_FOR_BIAS 4096

/* The word rvt_biased_lock.bias has the owner's flag number, then this bit, then the owner. */
#define RVT_BIAS_FLAGS 8u
#define RVT_BIAS_REVOKED 8u
#define RVT_BIAS_OWNER_SHIFT 4

enum rvt_lock_mode {
	RVT_LOCK_UNBIASED,
	RVT_LOCK_BIASED,
	RVT_LOCK_ELIDED, /* its user has promised a single thread, so it excludes nobody */
};

struct rvt_biased_lock {
	_Atomic uintptr_t bias; /* written under the spinlock */
	atomic_bool flag[RVT_BIAS_FLAGS];
	struct rvt_lock spinlock;
	uint8_t mode; /* enum rvt_lock_mode */

	/* The holder's. */
	bool by_spinlock;
	uint16_t uses; /* by last_user, in a row */
	uintptr_t last_user;
};

/** The best mode for a lock that several threads may take. The first call may be slow. */
static inline enum rvt_lock_mode rvt_shared_lock_mode(void)
{
	return rvt_prepare_fences() ? RVT_LOCK_BIASED : RVT_LOCK_UNBIASED;
}

static inline uintptr_t rvt_bias_of_thread(void)
{
	return (uintptr_t)__builtin_thread_pointer() << RVT_BIAS_OWNER_SHIFT;
}

bool rvt_biased_try_slowly(struct rvt_biased_lock *lock);
void rvt_biased_lock_slowly(struct rvt_biased_lock *lock);

static inline bool rvt_biased_try_as_owner(struct rvt_biased_lock *lock)
{
	const uintptr_t bias = rvt_load(&lock->bias), number = bias ^ rvt_bias_of_thread();

	if (likely(number < RVT_BIAS_FLAGS && !rvt_acquire(&lock->flag[number]))) {
		rvt_store(&lock->flag[number], true);
		rvt_compiler_fence();
		if (likely(rvt_acquire(&lock->bias) == bias))
			return true;
		rvt_release(&lock->flag[number], false);
	} else if (lock->mode == RVT_LOCK_ELIDED) {
		rvt_store(&lock->flag[0], true);
		return true;
	}
	return false;
}

/** If it fails, some thread holds the lock, or is about to. */
static inline bool rvt_biased_try(struct rvt_biased_lock *lock)
{
	return likely(rvt_biased_try_as_owner(lock)) || rvt_biased_try_slowly(lock);
}

/** The same, for a use that must not count towards a bias. */
bool rvt_biased_try_uncounted(struct rvt_biased_lock *lock);

static inline void rvt_biased_lock(struct rvt_biased_lock *lock)
{
	if (unlikely(!rvt_biased_try_as_owner(lock)))
		rvt_biased_lock_slowly(lock);
}

static inline void rvt_biased_unlock(struct rvt_biased_lock *lock)
{
	if (likely(!lock->by_spinlock)) {
		rvt_release(&lock->flag[rvt_load(&lock->bias) % RVT_BIAS_FLAGS], false);
	} else {
		lock->by_spinlock = false;
		rvt_unlock(&lock->spinlock);
	}
}

/** Unlocks. The caller's next loads see what a thread stored before it failed to get the lock. */
static inline void rvt_biased_unlock_and_fence(struct rvt_biased_lock *lock)
{
	const uintptr_t bias = rvt_load(&lock->bias);
	atomic_bool *flag = &lock->flag[bias % RVT_BIAS_FLAGS];

	if (unlikely(lock->by_spinlock)) {
		lock->by_spinlock = false;
		atomic_store(&lock->spinlock.held, false);
		return;
	}
	rvt_release(flag, false);
	rvt_compiler_fence();
	/* If the bias still stands, whoever revokes it will make this thread's fence. */
	if (unlikely((rvt_load(&lock->bias) ^ bias) | (bias & RVT_BIAS_REVOKED)))
		atomic_store(flag, false);
}

/** For the holder: whether it may leave its fences to rvt_biased_fence_owner(), or needs none. */
static inline bool rvt_biased_held_as_owner(const struct rvt_biased_lock *lock)
{
	return !lock->by_spinlock;
}

/** Makes a fence in the owner, if that is another thread. It needs no lock. */
void rvt_biased_fence_owner(const struct rvt_biased_lock *lock);

/** Whether some thread holds the lock, or is trying it. */
static inline bool rvt_biased_is_busy(const struct rvt_biased_lock *lock)
{
	return lock->spinlock.held || lock->flag[lock->bias % RVT_BIAS_FLAGS];
}

#endif
