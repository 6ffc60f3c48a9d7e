/* SPDX-License-Identifier: BSD-3-Clause */
/* The few steps that every example takes. Any failure ends the program, and says why. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <err.h>
#include <rvt_cm.h>
#include <sched.h>
#include <stdio.h>

#define SERVICE_PORT 7471

static inline void check(bool done, const char *what)
{
	if (!done)
		errx(1, "cannot %s%s%s", what, *rvt_last_error() ? ": " : "", rvt_last_error());
}

/* On the device that RVT_DEV names, or else on shm. */
static inline struct rvt_cm *open_manager(struct ibv_context **device)
{
	struct rvt_cm *cm;

	*device = rvt_open_device(NULL);
	check(*device, "open the device");
	cm = rvt_cm_open(device, 1);
	check(cm, "start the connection manager");
	return cm;
}

/* An ID that can connect to @p host or, with RAI_PASSIVE, listen there. Calls on it wait. */
static inline struct rdma_cm_id *create_endpoint(struct rvt_cm *cm, const char *host, int port,
						 int flags, struct ibv_qp_init_attr *attr)
{
	struct rdma_addrinfo *address, hints = {.ai_flags = flags, .ai_family = AF_INET};
	struct rdma_cm_id *id;
	char service[12];

	snprintf(service, sizeof(service), "%d", port);
	if (rvt_cm_getaddrinfo(host, service, &hints, &address))
		errx(1, "%s has no IPv4 address", host ? host : "this host");
	check(!rvt_cm_create_ep(cm, &id, address, NULL, attr), "create an endpoint");
	rvt_cm_freeaddrinfo(address);
	return id;
}

/* For a QP with one request in flight each way, and a completion for each. */
static inline struct ibv_qp_init_attr one_at_a_time(void)
{
	return (struct ibv_qp_init_attr){
		.cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
}

static inline void post_send(struct ibv_qp *qp, struct ibv_mr *mr, void *from, uint32_t length)
{
	struct ibv_sge sge = {(uintptr_t)from, length, mr->lkey};
	struct ibv_send_wr *bad, wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND};

	check(!rvt_post_send(qp, &wr, &bad), "post a send");
}

static inline void post_receive(struct ibv_qp *qp, struct ibv_mr *mr, void *to, uint32_t length)
{
	struct ibv_sge sge = {(uintptr_t)to, length, mr->lkey};
	struct ibv_recv_wr *bad, wr = {.sg_list = &sge, .num_sge = 1};

	check(!rvt_post_recv(qp, &wr, &bad), "post a receive");
}

static inline void await_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = rvt_poll_cq(cq, 1, &wc)))
		sched_yield(); /* a program with a core to itself would only spin */
	check(count > 0, "poll");
	if (wc.status != IBV_WC_SUCCESS)
		errx(1, "a request failed: %s", rvt_wc_status_str(wc.status));
}

/* Until the peer hangs up it may need an ACK again, so the QP must stay. */
static inline void await_goodbye(struct rdma_cm_id *id)
{
	struct rdma_cm_event *goodbye;

	check(!rvt_cm_get_event(id->channel, &goodbye), "wait for the peer");
	rvt_cm_ack_event(goodbye);
	rvt_cm_disconnect(id);
}

#endif
