/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two processes connect through the CM and hit a number back and forth, adding one each time.
 *
 *	pingpong &
 *	pingpong 127.0.0.1
 */
#include "example.h"

#define ROUNDS 100

static unsigned int ball;

/* A receive is posted ahead of each message, and so before the connection is even made. */
static struct ibv_mr *get_ready(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = rvt_reg_mr(id->pd, &ball, sizeof(ball), IBV_ACCESS_LOCAL_WRITE);

	check(mr, "register memory");
	post_receive(id->qp, mr, &ball, sizeof(ball));
	return mr;
}

static void hit(struct rdma_cm_id *id, struct ibv_mr *mr)
{
	ball++;
	post_send(id->qp, mr, &ball, sizeof(ball));
}

static void catch_ball(struct rdma_cm_id *id, struct ibv_mr *mr)
{
	await_completion(id->recv_cq);
	post_receive(id->qp, mr, &ball, sizeof(ball));
}

static void ping(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = get_ready(id);

	check(!rvt_cm_connect(id, NULL), "connect");
	for (int round = 0; round < ROUNDS; round++) {
		hit(id, mr);
		await_completion(id->send_cq);
		catch_ball(id, mr);
	}
	rvt_cm_disconnect(id);
	printf("the ball was hit %u times\n", ball);
}

static void pong(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id;
	struct ibv_mr *mr;

	check(!rvt_cm_listen(listener, 1), "listen");
	warnx("listening");
	check(!rvt_cm_get_request(listener, &id), "take a request");
	mr = get_ready(id);
	check(!rvt_cm_accept(id, NULL), "accept");
	for (int round = 0; round < ROUNDS; round++) {
		catch_ball(id, mr);
		if (round)
			await_completion(id->send_cq);
		hit(id, mr);
	}
	await_goodbye(id);
}

int main(int argc, char **argv)
{
	struct ibv_qp_init_attr attr = one_at_a_time();
	struct ibv_context *device;
	struct rvt_cm *cm;

	if (argc > 2)
		errx(2, "usage: pingpong [HOST]");
	cm = open_manager(&device);
	if (argc == 2)
		ping(create_endpoint(cm, argv[1], SERVICE_PORT, 0, &attr));
	else
		pong(create_endpoint(cm, NULL, SERVICE_PORT, RAI_PASSIVE, &attr));
	return 0;
}
