/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/biased_lock.h"

static uintptr_t owner_of(uintptr_t bias)
{
	return bias >> RVT_BIAS_OWNER_SHIFT << RVT_BIAS_OWNER_SHIFT;
}

static bool owner_is_another_thread(uintptr_t bias)
{
	return bias && owner_of(bias) != rvt_bias_of_thread();
}

/* Under the spinlock. Returns the flag that says whether the owner still holds the lock. */
static const atomic_bool *revoke_bias(struct rvt_biased_lock *lock)
{
	const uintptr_t bias = rvt_load(&lock->bias);

	if (unlikely(bias && !(bias & RVT_BIAS_REVOKED))) {
		lock->bias = bias | RVT_BIAS_REVOKED;
		rvt_biased_fence_owner(lock);
	}
	return &lock->flag[bias % RVT_BIAS_FLAGS];
}

/* The holder changes from the spinlock to its flag, or else its own nested try would succeed. */
static void grant_bias(struct rvt_biased_lock *lock)
{
	const uintptr_t bias = rvt_load(&lock->bias);
	const uintptr_t number = bias % RVT_BIAS_FLAGS + owner_is_another_thread(bias);

	lock->uses = 0;
	if (number == RVT_BIAS_FLAGS)
		return;
	lock->flag[number] = true;
	lock->bias = rvt_bias_of_thread() | number;
	lock->by_spinlock = false;
	atomic_store(&lock->spinlock.held, false);
}

static bool try_spinlock(struct rvt_biased_lock *lock)
{
	const atomic_bool *flag;

	do {
		if (atomic_exchange(&lock->spinlock.held, true))
			return false;
		flag = revoke_bias(lock);
		if (likely(!*flag)) {
			lock->by_spinlock = true;
			if (lock->last_user != rvt_bias_of_thread())
				lock->uses = 0;
			lock->last_user = rvt_bias_of_thread();
			return true;
		}
		/* The owner may have left meanwhile, and then failed to get the spinlock. */
		atomic_store(&lock->spinlock.held, false);
	} while (!*flag);
	return false;
}

bool rvt_biased_try_uncounted(struct rvt_biased_lock *lock)
{
	return rvt_biased_try_as_owner(lock) || try_spinlock(lock);
}

bool rvt_biased_try_slowly(struct rvt_biased_lock *lock)
{
	if (!try_spinlock(lock))
		return false;
	if (lock->mode == RVT_LOCK_BIASED && ++lock->uses == RVT_USES_FOR_BIAS)
		grant_bias(lock);
	return true;
}

void rvt_biased_lock_slowly(struct rvt_biased_lock *lock)
{
	for (unsigned int turns = 0; !rvt_biased_try_slowly(lock);)
		rvt_wait_turn(&turns);
}

void rvt_biased_fence_owner(const struct rvt_biased_lock *lock)
{
	if (owner_is_another_thread(lock->bias))
		rvt_fence_all_threads();
}
