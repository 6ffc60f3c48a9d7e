/* SPDX-License-Identifier: BSD-3-Clause */
/* Two hosts that both run --check udp send each other datagrams, to see what the path does. */
#ifndef RVT_INFO_HELLO_H
#define RVT_INFO_HELLO_H

#include "wire/gid.h"

#define HELLO_WAIT_SECONDS 20

/** What has arrived. */
enum {
	HELLO_SMALL = 1,
	HELLO_LARGE = 2,
	HELLO_TRANSLATED =
		4, /* from another address or port than it was sent from, or to another */
};

struct hello_result {
	unsigned int here, there;
	int error; /* of the latest small one */
};

/** Returns 0, or the errno of binding the port or of finding a route. */
int hello_exchange(const union ibv_gid *own, const union ibv_gid *peer, uint16_t port,
		   unsigned int large_size, struct hello_result *result);

#endif
