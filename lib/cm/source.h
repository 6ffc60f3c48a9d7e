/* SPDX-License-Identifier: BSD-3-Clause */
/* The addresses of a manager's devices, and which of them has a route to a destination. */
#ifndef RVT_CM_SOURCE_H
#define RVT_CM_SOURCE_H

#include "cm.h"

/** One of the GIDs of the manager's devices. The port is NULL for none. */
struct rvt_cm_source {
	struct rvt_cm_port *port;
	int index;
	union ibv_gid gid;
};

/** From worst to best. */
enum rvt_cm_route {
	RVT_CM_NO_ROUTE,
	RVT_CM_MAYBE_ON_LINK, /* it is outside the subnet, and there is no gateway */
	RVT_CM_ROUTED,
};

/** The source whose address is @p ip. */
struct rvt_cm_source rvt_cm_find_source(struct rvt_cm *cm, const union ibv_gid *ip);

/** Of the destination's family: the one with the best route, and then the longest common prefix. */
struct rvt_cm_source rvt_cm_choose_source(struct rvt_cm *cm, const union ibv_gid *destination);

enum rvt_cm_route rvt_cm_route_from(const struct rvt_cm_source *source,
				    const union ibv_gid *destination);

/** Whether it reaches only this host, while another address of its device reaches others. */
bool rvt_cm_source_is_secondary(const struct rvt_cm_source *source);

#endif
