/* SPDX-License-Identifier: BSD-3-Clause */
/* A real rvtd on one end of a memif wire, with its clients, and a roce device on the other end. */
#ifndef TEST_RVTD_DAEMON_H
#define TEST_RVTD_DAEMON_H

#include "app/rvt-test/unit/drivers/net/shm/process.h"

#include <unistd.h>

#define DAEMON_IP "10.9.0.1"
#define REMOTE_IP "10.9.0.2"
#define LARGE 200000 /* bytes: a message of many packets */

struct daemon {
	struct process process;
	char socket[64], wire[64];
	const char *progress;
	const char *keys; /* more for its port, each after a comma */
	unsigned int engines;
	const char *hfi; /* if set, the port is a model of that card, with these keys */
	gid_t group;
	unsigned int descriptors; /* if set, its limit on open files */
};

/** Returns once it serves. It is killed when the test ends. */
struct daemon *daemon_start(const char *progress, gid_t group);

/** One that does not run until daemon_restart(). */
struct daemon *daemon_create(const char *progress, gid_t group);
void daemon_restart(struct daemon *daemon);
uint64_t daemon_counted(const struct daemon *daemon, enum rvt_counter counter);

/** Moves the suite's process to an empty network namespace and /run, or skips the test. */
void need_own_host(void);

/** A shm device behind the daemon, with one QP. */
struct end client_open(const struct daemon *daemon, enum ibv_qp_type type);

/** The other host. Open it before any client, since their port is down until then. */
struct end remote_open(const struct daemon *daemon, enum ibv_qp_type type);

/** Aims both at each other, and takes connected QPs to RTS. */
void ends_join(struct end *a, struct end *b);

/** Gives a datagram QP's address handle another target. */
void aim_at(struct end *end, const char *address);

union ibv_gid gid_of(const char *address);
union ibv_gid group_number(unsigned int number);
enum ibv_port_state port_state(const struct end *end);

#endif
