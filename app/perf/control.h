/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The connection that the ends agree over: a socket pair on one host, TCP between two. The leader
 * asks and the follower answers. It is idle while a slice is timed.
 */
#ifndef PERF_CONTROL_H
#define PERF_CONTROL_H

#include "contender.h"

enum order {
	ORDER_OPEN,
	ORDER_LIMIT,   /* answered with struct limits */
	ORDER_PREPARE, /* struct job, answered with an address */
	ORDER_CONNECT, /* an address */
	ORDER_BEGIN,   /* a uint64_t count of messages */
	ORDER_END,     /* answered with struct outcome */
	ORDER_RELEASE,
	ORDER_PROBE,  /* answered as the echo begins, and again as it ends */
	ORDER_QUIT,   /* not answered */
	ORDER_FAILED, /* why; either end may send it at any time */
};

struct note {
	enum order order;
	unsigned int contender;
	struct blob body;
};

/** Each of these three also arranges to tell the other end if this one dies. */
void control_adopt(int fd);
void control_accept(const char *address, uint16_t port);
void control_dial(const char *host, uint16_t port);

void control_send(struct note note);

/** Waits for a note. Dies if the other end has failed or gone. */
struct note control_receive(void);

/** Has @p attend called now and then during that wait, until this is called with NULL. */
void control_while_waiting(void (*attend)(void *arg), void *arg);

/** Whether a note is waiting. Dies as control_receive() does. */
bool control_ready(void);

/** A body that holds a copy of the data. */
struct blob pack(const void *data, size_t length);

/** Copies out a body that must be of this size, and frees it. */
void unpack(struct blob body, void *into, size_t size);

#endif
