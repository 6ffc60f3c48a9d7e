/* SPDX-License-Identifier: BSD-3-Clause */
/* Who rvtd serves, and how much of what it has each user may hold. */
#ifndef RVTD_USERS_H
#define RVTD_USERS_H

#include "drivers/net/roce/unresolved.h"
#include "drivers/net/shm/channel.h"

enum rvtd_quota {
	RVTD_QUOTA_CONNECTIONS,
	RVTD_QUOTA_BLOCKS,
	RVTD_QUOTA_PORTS,
	RVTD_QUOTA_GROUPS,
	RVTD_QUOTA_MEMBERSHIPS,
	RVTD_QUOTAS,
};

TAILQ_HEAD(rvtd_block_list, rvtd_block);

/** It lasts as long as rvtd does. */
struct rvtd_user {
	uid_t uid;
	unsigned int used[RVTD_QUOTAS];
	uint64_t next_complaint;
	LIST_HEAD(, rvtd_client) clients;
	struct rvtd_block_list resting; /* the blocks of its clients that have gone */
	struct roce_unresolved_queue unresolved;
};

/** One connection to rvtd's socket, from its first moment until its rings are unmapped. */
struct rvtd_client {
	struct shm_channel *channel;
	struct rvtd_user *user;
	LIST_ENTRY(rvtd_client) link;
	struct rvtd_block_list blocks;
	LIST_HEAD(, rvtd_service) services;
	LIST_HEAD(, rvtd_membership) memberships;
};

static inline struct rvtd_client *rvtd_client_of(const struct shm_channel *channel)
{
	return channel->owner;
}

/** Lowers the quota of connections, if one user could take over a quarter of the descriptors. */
void rvtd_fit_quotas(uint64_t descriptors);

/** Makes the user at first sight. NULL if there is no memory. */
struct rvtd_user *rvtd_find_user(uid_t uid);

bool rvtd_has_quota(const struct rvtd_user *user, enum rvtd_quota quota);

/* Those that return int give 0, or an errno that rvt_last_error() explains for the client. */

int rvtd_charge(struct rvtd_user *user, enum rvtd_quota quota);
void rvtd_refund(struct rvtd_user *user, enum rvtd_quota quota);

/** Makes the channel's owner a new client. */
int rvtd_add_client(struct shm_channel *channel);
void rvtd_remove_client(struct rvtd_client *client);

/** The kernel knows who holds a name, and still knows after rvtd has restarted. */
bool rvtd_client_holds(const struct rvtd_client *client, enum shm_lease lease, uint64_t id);

#endif
