/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A child sends, or receives, and ends at once. Its parent must see every message succeed.
 *
 *   rvt-leaver sender|receiver exit|_exit|atexit
 */
#include "app/rvt-perf/bench/rc_masks.h"
#include "check.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than one turn of a QP. */
#define MESSAGES 48
#define LENGTH 8192

static char buffer[LENGTH];
static struct ibv_sge sge;
static struct ibv_qp *qp;
static int line;

static uint32_t exchange(uint32_t word)
{
	CHECK(write(line, &word, sizeof(word)) == sizeof(word));
	CHECK(read(line, &word, sizeof(word)) == sizeof(word));
	return word;
}

static void create_qp(void)
{
	struct ibv_context *context = open_first();
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, MESSAGES, NULL, NULL, 0);
	struct ibv_mr *mr = ibv_reg_mr(pd, buffer, LENGTH, IBV_ACCESS_LOCAL_WRITE);
	struct ibv_qp_init_attr init = {.send_cq = cq,
					.recv_cq = cq,
					.cap = {MESSAGES, MESSAGES, 1, 1, 0},
					.qp_type = IBV_QPT_RC,
					.sq_sig_all = 1};

	CHECK(mr && (qp = ibv_create_qp(pd, &init)));
	sge = (struct ibv_sge){(uintptr_t)buffer, LENGTH, mr->lkey};
}

static void move(struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	attr->qp_state = state;
	CHECK(!ibv_modify_qp(qp, attr, IBV_QP_STATE | rc_masks[state]));
}

static void connect_qp(void)
{
	struct ibv_recv_wr *bad, wr = {.sg_list = &sge, .num_sge = 1};
	struct ibv_qp_attr attr = {.port_num = 1,
				   .path_mtu = IBV_MTU_1024,
				   .dest_qp_num = exchange(qp->qp_num),
				   .ah_attr = {.is_global = 1, .port_num = 1},
				   .timeout = 18,
				   .retry_cnt = 7};

	CHECK(!ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid));
	move(&attr, IBV_QPS_INIT);
	for (int i = 0; i < MESSAGES; i++)
		CHECK(!ibv_post_recv(qp, &wr, &bad));
	move(&attr, IBV_QPS_RTR);
	move(&attr, IBV_QPS_RTS);
	exchange(0);
}

static void send_all(void)
{
	struct ibv_send_wr *bad, wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND};

	for (int i = 0; i < MESSAGES; i++)
		CHECK(!ibv_post_send(qp, &wr, &bad));
}

static void await_all(void)
{
	for (int done = 0; done < MESSAGES; sched_yield()) {
		struct ibv_wc wc;
		int count = ibv_poll_cq(qp->send_cq, 1, &wc);

		CHECK(!count || (count == 1 && wc.status == IBV_WC_SUCCESS));
		done += count;
	}
}

/* A handler that is registered before the first verbs call runs after any of rvt's own. */
static void leave(void (*work)(void), const char *how)
{
	bool in_handler = !strcmp(how, "atexit");

	CHECK(!in_handler || !atexit(work));
	create_qp();
	connect_qp();
	if (!in_handler)
		work();
	if (!strcmp(how, "_exit"))
		_exit(EXIT_SUCCESS);
	exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	int lines[2], status;
	bool child_sends;
	pid_t child;

	CHECK(argc == 3 && !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, lines));
	child_sends = !strcmp(argv[1], "sender");
	CHECK((child = fork()) >= 0);
	line = lines[!child];
	close(lines[!!child]);
	if (!child)
		leave(child_sends ? send_all : await_all, argv[2]);
	create_qp();
	connect_qp();
	if (!child_sends)
		send_all();
	await_all();
	CHECK(waitpid(child, &status, 0) == child);
	return status != 0;
}
