/* SPDX-License-Identifier: BSD-3-Clause */
/* Ends of a pair in other processes, and management datagrams. For the tests of shm and rvtd. */
#ifndef TEST_SHM_PROCESS_H
#define TEST_SHM_PROCESS_H

#include "app/test/fixture/pair.h"
#include "drivers/net/shm/shm.h"

/** Keys for the fixtures: the test is of shm, and keeps away from any rvtd on the machine. */
#define ALONE ALONE_WITH("")
#define ALONE_WITH(keys) (bench_use_driver("shm"), "uplink=none" keys)

#define OTHER_USER 65534
#define THIRD_USER 65533

struct process {
	pid_t pid;
	int line; /* a socket to it; in the child, to the parent */
};

/** Runs @p body in a child, which may assert. It is killed if it outlasts the test. */
struct process *process_start(void (*body)(struct process *parent, void *arg), void *arg);

/** Waits for it, and ends the test unless all its assertions held. */
void process_finish(struct process *child);
void process_kill(struct process *child);

void process_tell(const struct process *other, uint32_t word);

/** The devices go on working meanwhile. */
uint32_t process_hear(const struct process *other);

/** Skips the test unless a child can become another user. */
void need_other_users(void);
void become(uid_t user, gid_t group);

/** A new device with one QP. A datagram QP is in RTS, and its address handle leads to GID 0. */
struct end end_open(const char *keys, enum ibv_qp_type type);

/** Takes a connected QP to RTS, towards a QP at @p gid, or at its own GID 0 if that is NULL. */
void end_connect(struct end *end, const union ibv_gid *gid, uint32_t qpn);

/** Sends the start of the buffer, and waits for the completion. */
void send_datagram(struct end *from, uint32_t qpn, uint32_t length);

/** A CM message with these IDs, and with the service ID where a REQ has it. */
void send_cm(struct end *from, enum rvt_cm_attribute attribute, uint32_t local_id,
	     uint32_t remote_id, uint64_t service_id);

/** Waits for a CM message of this kind, and posts the receive again. */
struct rvt_mad expect_cm(struct end *end, enum rvt_cm_attribute attribute);

/** A communication ID that names this end's device. */
uint32_t comm_id_of(const struct end *end);

/** One that no other test on the machine has. */
uint64_t unique_service(void);

static inline struct shm_device *shm_of(struct ibv_context *context)
{
	return rvt_device_of(context)->priv;
}

static inline struct shm_channel *channel_of(const struct end *end)
{
	return shm_link_of(&rvt_qp_of(end->qp)->path)->channel;
}

#endif
