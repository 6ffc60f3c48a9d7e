/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/fault_state.h"

#include <pthread.h>

struct rvt_fault_state rvt_fault_slots[1 << RVT_FAULT_SLOT_BITS];
static pthread_key_t key;
static atomic_bool has_key;

/* A later thread may get the same thread pointer. */
static void vacate(void *arg)
{
	struct rvt_fault_state *state = arg;

	state->guard = NULL;
	state->unblocked = NULL;
	state->owner = NULL;
}

static void vacate_others(void)
{
	for (size_t i = 0; i < RTE_DIM(rvt_fault_slots); i++)
		if (rvt_fault_slots[i].owner != __builtin_thread_pointer())
			vacate(&rvt_fault_slots[i]);
}

static void create_key(void)
{
	has_key = !pthread_key_create(&key, vacate);
	pthread_atfork(NULL, NULL, vacate_others);
}

struct rvt_fault_state *rvt_fault_state_if_any(void)
{
	return has_key ? pthread_getspecific(key) : NULL;
}

struct rvt_fault_state *rvt_fault_state_slowly(void)
{
	static _Thread_local struct rvt_fault_state overflow;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct rvt_fault_state *state = rvt_fault_state_if_any();
	void *thread = __builtin_thread_pointer(), *nobody = NULL;

	if (state)
		return state;
	pthread_once(&once, create_key);
	if (!has_key)
		return &overflow;
	state = rvt_fault_slot(thread);
	if (!atomic_compare_exchange_strong(&state->owner, &nobody, thread))
		state = &overflow;
	if (pthread_setspecific(key, state))
		state->owner = NULL; /* the next call tries again */
	return state;
}
