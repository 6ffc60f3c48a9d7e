/* SPDX-License-Identifier: BSD-3-Clause */
/* progress=auto: a thread that runs an engine while the program is away. */
#ifndef RVT_ENGINE_BACKGROUND_H
#define RVT_ENGINE_BACKGROUND_H

#include "core/engine_state.h"

#include <pthread.h>

struct rvt_background {
	struct rvt_engine *engine;
	pthread_t thread;
	atomic_bool stopping;
	atomic_bool leaving;  /* a CQ was armed since the thread last looked */
	atomic_bool attended; /* it sleeps, and counts on the program */

	/* Written by the program. These are hints: a lost update does no harm. */
	RVT_CACHE_ALIGNED _Atomic uint32_t posts;
	_Atomic uint32_t shut_out;	   /* polls that found the token taken */
	_Atomic uint64_t received_at_post; /* bytes, when the program last posted */
	atomic_bool left_unanswered;	   /* it took a write's completion before any reply came */
	atomic_bool replies_follow;	   /* and the thread had to place one */
	_Atomic uint16_t penalty, rest;	   /* writes to let pass after lingering in vain */

	/* The thread's own. */
	RVT_CACHE_ALIGNED uint32_t visits_seen, calls_seen;
	uint64_t last_work, last_call;
	bool streaming; /* work has been coming at short intervals */
};

int rvt_background_start(struct rvt_engine *engine);
void rvt_background_stop(struct rvt_background *background);
void rvt_background_free(struct rvt_background *background);

/** The program has armed a CQ, and may be about to sleep. */
void rvt_background_take_over(struct rvt_background *background);

/** Under the token, in a long wait: reads the driver's descriptor, since the thread cannot. */
void rvt_background_stand_in(struct rvt_background *background);

/** A poll found the token taken, perhaps by a thread that this one has pushed off its CPU. */
void rvt_background_make_way(struct rvt_background *background);

/** A poll is about to return the completion of an RDMA write. The token is not held. */
void rvt_background_linger(struct rvt_background *background);

static inline uint64_t rvt_bytes_received(const struct rvt_engine *engine)
{
	return rvt_load(&engine->stats->counter[RVT_RX_BYTES]);
}

static inline void rvt_background_note_post(struct rvt_background *background)
{
	rvt_add(&background->posts, 1);
	rvt_store(&background->received_at_post, rvt_bytes_received(background->engine));
}

#endif
