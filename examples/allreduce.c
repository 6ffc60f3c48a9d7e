/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * N processes in a ring sum their vectors, and each ends up with the whole result. The vector is
 * cut into N chunks, and each chunk goes round twice: first it collects everybody's share, and
 * then it is handed out. So a process sends less than two vectors, however large N is.
 *
 *	allreduce 0 a b c		on host a; and with the ranks 1 and 2 on b and c
 */
#include "example.h"

#include <errno.h>
#include <stdlib.h>

#define CHUNK 10000 /* numbers */
#define CHUNK_BYTES (CHUNK * sizeof(long))
#define CONNECT_TRIES 60

static int rank, size;
static struct rdma_cm_id *left, *right; /* chunks come from the left, and go to the right */
static struct ibv_mr *mr;
static long (*vector)[CHUNK]; /* one chunk for each rank, and a spare one */

static void accept_left(struct rdma_cm_id *listener)
{
	check(!rvt_cm_get_request(listener, &left) && !rvt_cm_accept(left, NULL), "accept");
}

/* The neighbour may not have started yet. */
static void connect_right(struct rvt_cm *cm, char **hosts)
{
	int next = (rank + 1) % size;

	for (int try = 1;; try++) {
		struct ibv_qp_init_attr attr = one_at_a_time();
		int error;

		right = create_endpoint(cm, hosts[next], SERVICE_PORT + next, 0, &attr);
		error = rvt_cm_connect(right, NULL);
		if (!error)
			return;
		check(error == ECONNREFUSED && try < CONNECT_TRIES, "connect");
		rvt_cm_destroy_ep(right);
	}
}

/* These calls wait for the other end, so rank 0 goes first and the others follow in turn. */
static void join_ring(struct rvt_cm *cm, char **hosts)
{
	struct ibv_qp_init_attr attr = one_at_a_time();
	struct rdma_cm_id *listener =
		create_endpoint(cm, NULL, SERVICE_PORT + rank, RAI_PASSIVE, &attr);

	check(!rvt_cm_listen(listener, 1), "listen");
	if (rank)
		accept_left(listener);
	connect_right(cm, hosts);
	if (!rank)
		accept_left(listener);
}

static void leave_ring(void)
{
	if (rank)
		await_goodbye(left);
	rvt_cm_disconnect(right);
	if (!rank)
		await_goodbye(left);
}

static long *chunk(int index)
{
	return vector[(index + size) % size];
}

static void pass_on(long *outgoing, long *incoming)
{
	post_receive(left->qp, mr, incoming, CHUNK_BYTES);
	post_send(right->qp, mr, outgoing, CHUNK_BYTES);
	await_completion(left->recv_cq);
	await_completion(right->send_cq);
}

static void all_reduce(void)
{
	long *spare = vector[size];

	for (int step = 0; step < size - 1; step++) {
		long *sum = chunk(rank - step - 1);

		pass_on(chunk(rank - step), spare);
		for (int i = 0; i < CHUNK; i++)
			sum[i] += spare[i];
	}
	for (int step = 0; step < size - 1; step++)
		pass_on(chunk(rank - step + 1), chunk(rank - step));
}

int main(int argc, char **argv)
{
	struct ibv_context *device;

	size = argc - 2;
	if (size < 2 || (rank = (int)strtol(argv[1], NULL, 10)) < 0 || rank >= size)
		errx(2, "usage: allreduce RANK HOST HOST...");
	join_ring(open_manager(&device), argv + 2);
	vector = rvt_alloc_memory(device, (size + 1) * CHUNK_BYTES);
	check(vector, "allocate the vector");
	mr = rvt_reg_mr(right->pd, vector, (size + 1) * CHUNK_BYTES, IBV_ACCESS_LOCAL_WRITE);
	check(mr, "register the vector");

	for (long i = 0; i < (long)size * CHUNK; i++)
		vector[i / CHUNK][i % CHUNK] = (rank + 1) * i;
	all_reduce();
	leave_ring();
	for (long i = 0; i < (long)size * CHUNK; i++)
		if (vector[i / CHUNK][i % CHUNK] != i * size * (size + 1) / 2)
			errx(1, "sum %ld is wrong", i);
	printf("rank %d has all %d sums\n", rank, size * CHUNK);
	return 0;
}
