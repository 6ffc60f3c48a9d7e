/* SPDX-License-Identifier: BSD-3-Clause */
/* What the threads of the random mix share. mix.c runs them, and mix_calls.c has what they do. */
#ifndef TEST_THREADS_MIX_H
#define TEST_THREADS_MIX_H

#include "app/test/fixture/threads.h"
#include "rvt_cm.h"

#define MIX_DEPTH 64
#define MIX_CQ_ENTRIES 4096

/** The pair's QPs stay up throughout, and each of their requests must succeed exactly once. */
struct mix {
	struct pair pair;
	int cpu[2];

	/* NULL on a device that has no connection manager. */
	struct rvt_cm *client, *server;
	struct rdma_event_channel *requests;
	struct rdma_cm_id *listener;
	struct sockaddr_storage server_address;

	/* A poller comes and goes on each end's CQ. Whoever sets busy may start or stop it. */
	struct {
		atomic_bool busy;
		struct rvt_poller *poller;
	} watch[2];

	atomic_bool ending;
	atomic_uint callbacks, callbacks_under_way;
	atomic_uint posted, completed, sends, received, additions;
	atomic_int failed_line;
	char failure[512];
};

extern struct mix mix;

/** Seeds the calling thread's choices. */
void mix_seed(uint64_t seed);

/** Makes a few calls, chosen at random. */
void mix_step(void);

/** Takes and counts the completions that have come. */
void mix_poll(void);

#endif
