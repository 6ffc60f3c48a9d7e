/* SPDX-License-Identifier: BSD-3-Clause */
/* Multicast. On Ethernet a group's GID is its IP address, and there is nobody to ask for it. */
#include "cm.h"

static struct rvt_cm_group *find_group(struct rvt_cm_id *id, const union ibv_gid *gid)
{
	struct rvt_cm_group *group;

	RVT_CM_TABLE_FOREACH(group, &id->cm->groups, entry, (uintptr_t)id, .gid = gid)
		if (group->member == id && rvt_gid_equal(&group->gid, gid))
			break;
	return group;
}

int rvt_cm_attach_group(struct rvt_cm_id *id, const union ibv_gid *gid)
{
	struct rvt_cm_group *group = find_group(id, gid);
	int error;

	if (!group || group->send_only || !id->rdma.qp)
		return 0;
	error = rvt_attach_mcast(id->rdma.qp, gid, 0);
	group->attached = !error;
	return error;
}

static void detach(struct rvt_cm_id *id, struct rvt_cm_group *group)
{
	if (group->attached && id->rdma.qp)
		rvt_detach_mcast(id->rdma.qp, &group->gid, 0);
	group->attached = false;
}

void rvt_cm_detach_groups(struct rvt_cm_id *id)
{
	struct rvt_cm_group *group;

	LIST_FOREACH(group, &id->groups, link)
		detach(id, group);
}

static int join(struct rvt_cm_id *id, const union ibv_gid *gid, bool send_only, void *context)
{
	RVT_CM_LOCKED(id->cm);
	struct rvt_cm_group *group;
	struct rvt_cm_event *event;

	if (!id->port || !rvt_cm_is_datagram(id))
		return rvt_fail(EINVAL, "cannot join a group: use an ID of RDMA_PS_UDP, "
					"and bind it to one address or resolve the group's");
	if (find_group(id, gid))
		return rvt_fail(EADDRINUSE, "cannot join a group: the ID is a member already");
	group = calloc(1, sizeof(*group));
	event = group ? rvt_cm_raise(id, RDMA_CM_EVENT_MULTICAST_JOIN, 0, NULL) : NULL;
	if (!event) {
		free(group);
		return rvt_fail(ENOMEM, "cannot join a group: out of memory");
	}
	group->gid = *gid;
	group->send_only = send_only;
	group->member = id;
	LIST_INSERT_HEAD(&id->groups, group, link);
	rvt_cm_table_add(&id->cm->groups, &group->entry, (struct rvt_cm_key){(uintptr_t)id, gid});

	event->rdma.param.ud = (struct rdma_ud_param){.private_data = context,
						      .ah_attr = id->peer,
						      .qp_num = RVT_MULTICAST_QPN,
						      .qkey = RDMA_UDP_QKEY};
	event->rdma.param.ud.ah_attr.grh.dgid = *gid;
	event->rdma.param.ud.ah_attr.grh.traffic_class = id->traffic_class;
	return 0;
}

int rvt_cm_join_multicast(struct rdma_cm_id *rdma, const struct sockaddr *address,
			  enum rdma_cm_mc_join_flags how, void *context)
{
	RVT_REQUIRE(rdma, address);
	union ibv_gid gid = rvt_gid_of_sockaddr(address);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);

	if (!rvt_gid_is_multicast(&gid) || how >= RDMA_MC_JOIN_FLAG_RESERVED)
		return rvt_fail(EINVAL, "cannot join a group: give an IP multicast address, "
					"and join as a full or a send-only member");
	return rvt_cm_complete(
		id, join(id, &gid, how == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, context));
}

int rvt_cm_leave_multicast(struct rdma_cm_id *rdma, const struct sockaddr *address)
{
	RVT_REQUIRE(rdma, address);
	union ibv_gid gid = rvt_gid_of_sockaddr(address);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);
	RVT_CM_LOCKED(id->cm);
	struct rvt_cm_group *group = find_group(id, &gid);

	if (!group)
		return rvt_refuse(EADDRNOTAVAIL, "cannot leave a group: the ID is not a member");
	detach(id, group);
	LIST_REMOVE(group, link);
	rvt_cm_table_remove(&id->cm->groups, &group->entry);
	free(group);
	return 0;
}
