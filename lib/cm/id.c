/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of an ID, its options, and the tables that find it. */
#include "service.h"

#define SERIAL_BITS (32 - RVT_CM_OWNER_BITS)
#define MAX_ACK_TIMEOUT 31

_Static_assert(RVT_CM_MAX_IDS < (1 << SERIAL_BITS) - 1, "a serial number must be free");

int rvt_cm_wrong_state(const struct rvt_cm_id *id, const char *what)
{
	static const char *const states[] = {
		[RVT_CM_IDLE] = "has no address yet",
		[RVT_CM_BOUND] = "is bound, and has no destination",
		[RVT_CM_LISTENING] = "is listening",
		[RVT_CM_RESOLVING] = "is resolving its destination",
		[RVT_CM_ADDRESS_RESOLVED] = "has a destination, and no route",
		[RVT_CM_ROUTE_RESOLVED] = "has a route, and no connection",
		[RVT_CM_REQ_SENT] = "is waiting for the answer to its request",
		[RVT_CM_REQ_RECEIVED] = "has a request to accept or reject",
		[RVT_CM_REP_SENT] = "has accepted, and is waiting for the peer",
		[RVT_CM_REP_RECEIVED] = "was accepted, and has yet to be established",
		[RVT_CM_ESTABLISHED] = "is connected",
		[RVT_CM_DREQ_SENT] = "is disconnecting",
		[RVT_CM_DREQ_RECEIVED] = "was disconnected by the peer",
		[RVT_CM_TIME_WAIT] = "has finished",
		[RVT_CM_CLOSED] = "has finished",
	};

	/* A peer can end a connection at any moment, so that is no fault of the program's. */
	return RVT_REPORT(id->state >= RVT_CM_DREQ_RECEIVED ? RVT_LOG_DEBUG : RVT_LOG_ERROR, EINVAL,
			  "cannot %s: the ID %s", what, states[id->state]);
}

struct rvt_cm_id *rvt_cm_find_local_id(struct rvt_cm *cm, uint32_t local_id)
{
	struct rvt_cm_id *id;

	RVT_CM_FOREACH(id, cm, RVT_CM_BY_LOCAL_ID, local_id)
		if (id->local_id == local_id)
			break;
	return id;
}

void rvt_cm_choose_local_id(struct rvt_cm_id *id)
{
	uint32_t owner = rvt_cm_owner(id->port->context) << SERIAL_BITS, choice;

	do
		choice = owner | id->cm->next_id++ % (1u << SERIAL_BITS);
	while (!choice || rvt_cm_find_local_id(id->cm, choice));
	id->local_id = choice;
	rvt_cm_index(id, RVT_CM_BY_LOCAL_ID, choice, NULL);
}

struct rvt_cm_id *rvt_cm_new_id(struct rvt_cm *cm, struct rvt_cm_channel *channel, void *context,
				enum rdma_port_space space)
{
	struct rvt_cm_id *id;

	if (cm->id_count == RVT_CM_MAX_IDS) {
		rvt_refuse(ENOMEM, "cannot create a connection ID: the limit is %d. Destroy some",
			   RVT_CM_MAX_IDS);
		return NULL;
	}
	id = calloc(1, sizeof(*id));
	if (!id) {
		rvt_fail(ENOMEM, "cannot create a connection ID: out of memory");
		return NULL;
	}
	id->cm = cm;
	id->timer.expire = rvt_cm_expire;
	TAILQ_INIT(&id->events);
	id->rdma.context = context;
	id->rdma.ps = space;
	id->rdma.qp_type = space == RDMA_PS_UDP || space == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
	id->terms.ack_timeout = RVT_CM_ACK_TIMEOUT;
	if (rvt_cm_set_channel(id, channel)) {
		free(id);
		return NULL;
	}
	LIST_INSERT_HEAD(&cm->ids, id, all);
	cm->id_count++;
	return id;
}

int rvt_cm_create_id(struct rvt_cm *cm, struct rdma_event_channel *channel,
		     struct rdma_cm_id **result, void *context, enum rdma_port_space space)
{
	RVT_REQUIRE(cm, result);
	RVT_CM_LOCKED(cm);
	struct rvt_cm_id *id;

	if (space != RDMA_PS_TCP && space != RDMA_PS_UDP && space != RDMA_PS_IB &&
	    space != RDMA_PS_IPOIB)
		return rvt_fail(EINVAL, "cannot create an ID: %#x is not a port space", space);
	if (channel && rvt_cm_channel_of(channel)->cm != cm)
		return rvt_fail(EINVAL, "cannot create an ID: its channel is of another manager");
	id = rvt_cm_new_id(cm, rvt_cm_channel_of(channel), context, space);
	if (!id)
		return errno;
	*result = &id->rdma;
	return 0;
}

void rvt_cm_free_id(struct rvt_cm_id *id)
{
	struct rvt_cm_group *group;

	for (struct rvt_cm_group *next = LIST_FIRST(&id->groups); (group = next);) {
		next = LIST_NEXT(group, link);
		rvt_cm_table_remove(&id->cm->groups, &group->entry);
		free(group);
	}
	while (id->reserved)
		free(id->reserve[--id->reserved]);
	rvt_cm_freeaddrinfo(id->addrinfo);
	rvt_cm_stop_timer(id);
	for (unsigned int index = 0; index < RVT_CM_INDEXES; index++)
		rvt_cm_unindex(id, index);
	LIST_REMOVE(id, all);
	id->cm->id_count--;
	free(id);
}

void rvt_cm_abandon(struct rvt_cm_id *id)
{
	id->abandoned = true;
	rvt_cm_leave_channel(id);
	rvt_cm_release_port(id);
	rvt_cm_hang_up(id);
	if (!id->timer.deadline)
		rvt_cm_free_id(id);
}

static void await_acknowledgements(struct rvt_cm_id *id)
{
	while (id->unacknowledged)
		pthread_cond_wait(&id->cm->acknowledged, &id->cm->mutex);
}

int rvt_cm_destroy_id(struct rdma_cm_id *rdma)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);

	if (rvt_cm_is_inherited(id->cm))
		return 0;
	rvt_cm_release_event(rdma);
	RVT_CM_LOCKED(id->cm);
	await_acknowledgements(id);
	rvt_cm_abandon(id);
	return 0;
}

int rvt_cm_migrate_id(struct rdma_cm_id *rdma, struct rdma_event_channel *channel)
{
	RVT_REQUIRE(rdma);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);
	int error;

	if (channel ? rvt_cm_channel_of(channel)->cm != id->cm : id->synchronous)
		return rvt_fail(EINVAL, "cannot migrate an ID: give a channel of the same manager");
	if (id->synchronous)
		rvt_cm_release_event(rdma);

	RVT_CM_LOCKED(id->cm);
	error = rvt_cm_set_channel(id, rvt_cm_channel_of(channel));
	if (!error)
		await_acknowledgements(id);
	return error;
}

static int set_flag(struct rvt_cm_id *id, bool *flag, const void *value, size_t length)
{
	if (length != sizeof(int))
		return rvt_fail(EINVAL, "cannot set the option: it takes an int");
	if (id->state > RVT_CM_BOUND)
		return rvt_cm_wrong_state(id, "set an option of the address");
	*flag = *(const int *)value;
	if (id->state == RVT_CM_BOUND)
		rvt_cm_update_port(id);
	return 0;
}

static int set_byte(uint8_t *byte, uint8_t max, const void *value, size_t length)
{
	if (length != 1 || *(const uint8_t *)value > max)
		return rvt_fail(EINVAL, "cannot set the option: it takes one byte, up to %u", max);
	*byte = *(const uint8_t *)value;
	return 0;
}

int rvt_cm_set_option(struct rdma_cm_id *rdma, int level, int name, const void *value,
		      size_t length)
{
	RVT_REQUIRE(rdma, value);
	struct rvt_cm_id *id = rvt_cm_id_of(rdma);
	RVT_CM_LOCKED(id->cm);
	int error;

	switch (level == RDMA_OPTION_ID ? name : -1) {
	case RDMA_OPTION_ID_TOS:
		return set_byte(&id->traffic_class, UINT8_MAX, value, length);
	case RDMA_OPTION_ID_REUSEADDR:
		return set_flag(id, &id->reuse_address, value, length);
	case RDMA_OPTION_ID_AFONLY:
		return set_flag(id, &id->ipv6_only, value, length);
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		error = set_byte(&id->terms.ack_timeout, MAX_ACK_TIMEOUT, value, length);
		id->own_ack_timeout |= !error;
		return error;
	default:
		return rvt_refuse(EOPNOTSUPP, "option %d of level %d is not offered", name, level);
	}
}

__be16 rvt_cm_get_src_port(const struct rdma_cm_id *id)
{
	RVT_REQUIRE_OR(0, id);
	return htons(rvt_port_of(&id->route.addr.src_addr));
}

__be16 rvt_cm_get_dst_port(const struct rdma_cm_id *id)
{
	RVT_REQUIRE_OR(0, id);
	return htons(rvt_port_of(&id->route.addr.dst_addr));
}
