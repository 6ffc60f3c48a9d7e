/* SPDX-License-Identifier: BSD-3-Clause */
/* The short way to a connection: a name becomes an address, and that an ID with its QP. */
#include "cm.h"

#include <netdb.h>

/* Each part is allocated by itself, since programs replace and free them one by one. */
static bool keep_address(struct sockaddr **copy, socklen_t *copy_length,
			 const struct sockaddr *address, socklen_t length)
{
	if (*copy || !address || !length)
		return true;
	*copy = malloc(length);
	if (!*copy)
		return false;
	memcpy(*copy, address, length);
	*copy_length = length;
	return true;
}

static int look_up(const char *node, const char *service, struct rdma_addrinfo *info)
{
	bool passive = info->ai_flags & RAI_PASSIVE;
	bool datagram = info->ai_qp_type == IBV_QPT_UD || info->ai_port_space == RDMA_PS_UDP ||
			info->ai_port_space == RDMA_PS_IPOIB;
	struct addrinfo *found,
		hints = {
			.ai_flags = (passive ? AI_PASSIVE : 0) |
				    (info->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
			.ai_family = info->ai_family,
			.ai_socktype = datagram ? SOCK_DGRAM : SOCK_STREAM,
		};
	int error = getaddrinfo(node, service, &hints, &found);

	if (error)
		return error;
	info->ai_flags &= RAI_PASSIVE;
	info->ai_family = found->ai_family;
	info->ai_qp_type = info->ai_qp_type ?: datagram ? IBV_QPT_UD : IBV_QPT_RC;
	info->ai_port_space = info->ai_port_space ?: datagram ? RDMA_PS_UDP : RDMA_PS_TCP;
	if (!keep_address(passive ? &info->ai_src_addr : &info->ai_dst_addr,
			  passive ? &info->ai_src_len : &info->ai_dst_len, found->ai_addr,
			  found->ai_addrlen))
		error = EAI_MEMORY;
	freeaddrinfo(found);
	return error;
}

int rvt_cm_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		       struct rdma_addrinfo **result)
{
	RVT_REQUIRE_OR(EAI_SYSTEM, result);
	static const struct rdma_addrinfo no_hints;
	struct rdma_addrinfo *info;
	int error = 0;

	if (!node && !service && !hints)
		return EAI_NONAME;
	hints = hints ?: &no_hints;
	info = calloc(1, sizeof(*info));
	if (!info)
		return EAI_MEMORY;
	info->ai_flags = hints->ai_flags;
	info->ai_family = hints->ai_family;
	info->ai_qp_type = hints->ai_qp_type;
	info->ai_port_space = hints->ai_port_space;

	if (node || service)
		error = look_up(node, service, info);
	else if (!keep_address(&info->ai_dst_addr, &info->ai_dst_len, hints->ai_dst_addr,
			       hints->ai_dst_len))
		error = EAI_MEMORY;
	if (!error && !keep_address(&info->ai_src_addr, &info->ai_src_len, hints->ai_src_addr,
				    hints->ai_src_len))
		error = EAI_MEMORY;
	if (error)
		rvt_cm_freeaddrinfo(info);
	else
		*result = info;
	return error;
}

void rvt_cm_freeaddrinfo(struct rdma_addrinfo *info)
{
	while (info) {
		struct rdma_addrinfo *next = info->ai_next;

		free(info->ai_src_addr);
		free(info->ai_dst_addr);
		free(info);
		info = next;
	}
}

static int prepare_listener(struct rvt_cm_id *id, const struct rdma_addrinfo *info,
			    struct ibv_pd *pd, const struct ibv_qp_init_attr *attr)
{
	int error = rvt_cm_bind_addr(&id->rdma, info->ai_src_addr);

	id->rdma.pd = pd ?: id->rdma.pd;
	if (attr) {
		id->has_qp_template = true;
		id->qp_template = *attr;
		id->qp_template.qp_type = id->rdma.qp_type;
	}
	return error;
}

static int prepare_caller(struct rdma_cm_id *id, const struct rdma_addrinfo *info,
			  struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	int error = rvt_cm_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr)
			    ?: rvt_cm_resolve_route(id);

	if (error || !attr)
		return error;
	attr->qp_type = id->qp_type;
	return rvt_cm_create_qp(id, pd, attr);
}

int rvt_cm_create_ep(struct rvt_cm *cm, struct rdma_cm_id **result,
		     const struct rdma_addrinfo *info, struct ibv_pd *pd,
		     struct ibv_qp_init_attr *attr)
{
	RVT_REQUIRE(cm, result, info);
	struct rdma_cm_id *id;
	int error;

	error = rvt_cm_create_id(cm, NULL, &id, NULL, info->ai_port_space);
	if (error)
		return error;
	if (info->ai_qp_type)
		id->qp_type = info->ai_qp_type;
	error = info->ai_flags & RAI_PASSIVE ? prepare_listener(rvt_cm_id_of(id), info, pd, attr)
					     : prepare_caller(id, info, pd, attr);
	if (error)
		rvt_cm_destroy_ep(id);
	else
		*result = id;
	return error;
}

void rvt_cm_destroy_ep(struct rdma_cm_id *id)
{
	RVT_REQUIRE_OR(, id);
	rvt_cm_destroy_qp(id);
	rvt_cm_destroy_srq(id);
	rvt_cm_destroy_id(id);
}

int rvt_cm_get_request(struct rdma_cm_id *rdma, struct rdma_cm_id **result)
{
	RVT_REQUIRE(rdma, result);
	struct rvt_cm_id *listener = rvt_cm_id_of(rdma);
	struct ibv_qp_init_attr attr = listener->qp_template;
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	int error;

	if (!listener->synchronous || listener->state != RVT_CM_LISTENING)
		return rvt_fail(EINVAL, "cannot wait for a request: "
					"the ID must be listening, and have no event channel");
	error = rvt_cm_get_event(rdma->channel, &event);
	if (error)
		return error;
	id = event->id;
	id->event = event;
	error = listener->has_qp_template ? rvt_cm_create_qp(id, rdma->pd, &attr) : 0;
	if (error)
		rvt_cm_destroy_id(id);
	else
		*result = id;
	return error;
}
