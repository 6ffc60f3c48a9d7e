/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A courier only carries messages, in order: the bare port, or a rival's tagged messages. This
 * makes a contender of one. A write is a message, and a read or an atomic is a short message with
 * an answer.
 */
#ifndef PERF_COURIER_H
#define PERF_COURIER_H

#include "contender.h"

/** It begins the structure of each kind. */
struct courier {
	struct contender contender;
	const struct courier_ops *ops;
	enum role role;
	uint64_t activity; /* the kind raises it when anything moves */

	/* The job's. Each direction has one size of message. */
	const struct job *job;
	uint8_t *source, *sink;
	uint32_t send_size, receive_size;

	/* The slice's. */
	uint64_t to_send, to_receive;
	uint64_t allowed; /* how many may go before another comes */
	bool answers;	  /* each message received allows one more */
};

struct courier_ops {
	/** Optional, as in struct contender_ops. */
	void (*limit)(struct courier *courier, struct limits *limits);

	/** Both are optional. The job's fields are set by now. */
	struct blob (*prepare)(struct courier *courier);
	void (*connect)(struct courier *courier, struct blob peer);

	/** Takes up to @p count messages from the source. Returns how many. */
	uint32_t (*send)(struct courier *courier, uint32_t count);

	/** Makes progress. Returns how many messages it has put in the sink. */
	uint32_t (*receive)(struct courier *courier);

	/** Optional. Stops using the source and the sink. Also called, job or none, before close().
	 */
	void (*release)(struct courier *courier);
	void (*close)(struct courier *courier);
};

/** Allocates a structure of @p size bytes that begins with a courier. */
void *courier_create(size_t size, const struct courier_ops *ops, enum role role);

#endif
