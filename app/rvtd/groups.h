/* SPDX-License-Identifier: BSD-3-Clause */
/* The clients in each multicast group. The port is in a group for as long as any client is. */
#ifndef RVTD_GROUPS_H
#define RVTD_GROUPS_H

#include "app/rvtd/users.h"

struct rvtd_membership {
	struct rvtd_group *group;
	struct rvtd_client *client;
	LIST_ENTRY(rvtd_membership) in_group, of_client;
};

/** Gives 0, or an errno that rvt_last_error() explains for the client. */
int rvtd_join(struct rvt_device *port, struct rvtd_client *client, const union ibv_gid *gid);
void rvtd_leave(struct rvt_device *port, struct rvtd_client *client, const union ibv_gid *gid);
void rvtd_leave_all(struct rvt_device *port, struct rvtd_client *client);

/** NULL if there is none. The others follow by in_group. */
struct rvtd_membership *rvtd_first_member(const union ibv_gid *gid);

#endif
