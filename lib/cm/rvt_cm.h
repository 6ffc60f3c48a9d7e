/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * The connection manager: the InfiniBand CM over QP1, with RDMA IP addressing.
 *
 * rvt_cm_NAME() takes the same types as librdmacm's rdma_NAME() and follows the same man page,
 * but reports failure as rvt.h does: a positive errno, or NULL with errno set. Any thread may call.
 */
#ifndef RVT_CM_H
#define RVT_CM_H

#include "rvt.h"

#include <rdma/rdma_cma.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** @name The manager @{ */

struct rvt_cm;

/**
 * Takes QP1 of @p count devices, which must stay open until rvt_cm_close(). A thread answers peers
 * and runs timers, unless a device has progress=caller or threads=single: see rvt_cm_progress().
 */
struct rvt_cm *rvt_cm_open(struct ibv_context *const *contexts, unsigned int count);

/** EBUSY while it has IDs or event channels. Waits briefly for peers to hear its disconnects. */
int rvt_cm_close(struct rvt_cm *cm);

/**
 * Runs the devices, takes the messages that have come and resends those that are due. Without its
 * thread, a manager works only here and while a call waits for an event.
 */
void rvt_cm_progress(struct rvt_cm *cm);

/** Ends every connection and tells the peers, but frees nothing. exit() does this by itself. */
void rvt_cm_disconnect_all(struct rvt_cm *cm);

/** @} @name Events @{ */

struct rdma_event_channel *rvt_cm_create_event_channel(struct rvt_cm *cm);

/** EBUSY while an ID reports to it. */
int rvt_cm_destroy_event_channel(struct rdma_event_channel *channel);

/** Blocks unless channel->fd is non-blocking. Fails with EAGAIN or EINTR as read() does. */
int rvt_cm_get_event(struct rdma_event_channel *channel, struct rdma_cm_event **event);
int rvt_cm_ack_event(struct rdma_cm_event *event);

/** Events of newer librdmacm, under names that every release of its header can take. */
#define RVT_CM_EVENT_ADDRINFO_RESOLVED ((enum rdma_cm_event_type)16)
#define RVT_CM_EVENT_USER ((enum rdma_cm_event_type)18)

/** Queues RVT_CM_EVENT_USER, and no other. @p argument is the first 8 bytes of its param. */
int rvt_cm_write_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
		       uint64_t argument);

/** @} @name IDs and their addresses @{ */

/** Without a @p channel, each call on the ID waits for its event and leaves it in id->event. */
int rvt_cm_create_id(struct rvt_cm *cm, struct rdma_event_channel *channel, struct rdma_cm_id **id,
		     void *context, enum rdma_port_space space);

/** Waits until the ID's events that were got are acknowledged. Rejects or disconnects its peer. */
int rvt_cm_destroy_id(struct rdma_cm_id *id);
int rvt_cm_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel);
int rvt_cm_set_option(struct rdma_cm_id *id, int level, int name, const void *value, size_t length);

int rvt_cm_bind_addr(struct rdma_cm_id *id, const struct sockaddr *address);
int rvt_cm_listen(struct rdma_cm_id *id, int backlog);

/** Chooses a device and a source address. With no route, the event is ADDR_ERROR. */
int rvt_cm_resolve_addr(struct rdma_cm_id *id, const struct sockaddr *source,
			const struct sockaddr *destination);
int rvt_cm_resolve_route(struct rdma_cm_id *id);
__be16 rvt_cm_get_src_port(const struct rdma_cm_id *id);
__be16 rvt_cm_get_dst_port(const struct rdma_cm_id *id);

/** @} @name Queue pairs @{ */

int rvt_cm_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
int rvt_cm_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr);
void rvt_cm_destroy_qp(struct rdma_cm_id *id);
int rvt_cm_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
void rvt_cm_destroy_srq(struct rdma_cm_id *id);

/** For a QP that the program moves itself: the attributes that lead to attr->qp_state. */
int rvt_cm_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *mask);

/** @} @name Connections @{ */

/** The status of RDMA_CM_EVENT_REJECTED: the reasons that rvt gives (IBA volume 1, 12.6.7.2). */
enum rvt_cm_reject_reason {
	RVT_CM_REJECT_TIMEOUT = 4,
	RVT_CM_REJECT_UNKNOWN_ID = 6,
	RVT_CM_REJECT_NO_LISTENER = 8,
	RVT_CM_REJECT_TRANSPORT = 9,
	RVT_CM_REJECT_STALE = 10,
	RVT_CM_REJECT_MTU = 26,
	RVT_CM_REJECT_CONSUMER = 28,
	RVT_CM_REJECT_VENDOR_OPTION = 35,
};

int rvt_cm_connect(struct rdma_cm_id *id, const struct rdma_conn_param *param);
int rvt_cm_accept(struct rdma_cm_id *id, const struct rdma_conn_param *param);

/** rdma_reject() gives RVT_CM_REJECT_CONSUMER as the @p reason. */
int rvt_cm_reject(struct rdma_cm_id *id, enum rvt_cm_reject_reason reason, const void *private_data,
		  uint8_t length);
int rvt_cm_establish(struct rdma_cm_id *id);
int rvt_cm_notify(struct rdma_cm_id *id, enum ibv_event_type event);
int rvt_cm_disconnect(struct rdma_cm_id *id);

/** @} @name Multicast @{ */

int rvt_cm_join_multicast(struct rdma_cm_id *id, const struct sockaddr *group,
			  enum rdma_cm_mc_join_flags how, void *context);
int rvt_cm_leave_multicast(struct rdma_cm_id *id, const struct sockaddr *group);

/** @} @name Endpoints: IDs without a channel, set up in one call @{ */

/** Returns 0 or one of getaddrinfo()'s EAI_ codes. */
int rvt_cm_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		       struct rdma_addrinfo **result);
void rvt_cm_freeaddrinfo(struct rdma_addrinfo *info);

/**
 * Looks up as rvt_cm_getaddrinfo() does, keeps the list and raises RVT_CM_EVENT_ADDRINFO_RESOLVED.
 * ENOENT, and no event, for an unknown name. EBUSY until the last list has been queried.
 */
int rvt_cm_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
			    const struct rdma_addrinfo *hints);

/** Hands that list over, for rvt_cm_freeaddrinfo(). ENOENT if the ID has none. */
int rvt_cm_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **result);

int rvt_cm_create_ep(struct rvt_cm *cm, struct rdma_cm_id **id, const struct rdma_addrinfo *info,
		     struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
void rvt_cm_destroy_ep(struct rdma_cm_id *id);
int rvt_cm_get_request(struct rdma_cm_id *listener, struct rdma_cm_id **id);

/** @} */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
