/* SPDX-License-Identifier: BSD-3-Clause */
#include "process.h"

#include <endian.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void leave_in_failure(void *unused __rte_unused)
{
	fflush(NULL);
	_exit(1);
}

void process_kill(struct process *child)
{
	if (!child->pid)
		return;
	kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	child->pid = 0;
}

static void end_process(void *arg)
{
	struct process *child = arg;

	process_kill(child);
	close(child->line);
}

struct process *process_start(void (*body)(struct process *parent, void *arg), void *arg)
{
	struct process *child = test_alloc(sizeof(*child));
	unsigned int failures = CU_get_number_of_failures();
	int line[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line));
	fflush(NULL);
	child->pid = fork();
	REQUIRE(child->pid >= 0);
	child->line = line[!child->pid];
	close(line[!!child->pid]);
	if (child->pid) {
		test_defer(end_process, child);
		return child;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	test_defer(leave_in_failure, NULL);
	body(child, arg);
	fflush(NULL);
	_exit(CU_get_number_of_failures() != failures);
}

void process_finish(struct process *child)
{
	pid_t ended = 0;
	int status = -1;

	WAIT_UNTIL((ended = waitpid(child->pid, &status, WNOHANG)));
	child->pid = 0;
	REQUIRE_THAT(ended > 0 && !status, "the child ended with wait status %#x", status);
}

void process_tell(const struct process *other, uint32_t word)
{
	REQUIRE(send(other->line, &word, sizeof(word), MSG_NOSIGNAL) == sizeof(word));
}

uint32_t process_hear(const struct process *other)
{
	struct pollfd line = {.fd = other->line, .events = POLLIN};
	uint32_t word;

	WAIT_UNTIL(poll(&line, 1, 1) > 0);
	REQUIRE_THAT(read(other->line, &word, sizeof(word)) == sizeof(word),
		     "the other process has failed");
	return word;
}

static void try_to_change(struct process *parent, void *unused __rte_unused)
{
	process_tell(parent, !setuid(OTHER_USER));
}

void need_other_users(void)
{
	if (geteuid() || !process_hear(process_start(try_to_change, NULL)))
		test_skip("needs root, to become other users");
}

void become(uid_t user, gid_t group)
{
	REQUIRE(!setgroups(0, NULL) && !setgid(group) && !setuid(user));
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

struct end end_open(const char *keys, enum ibv_qp_type type)
{
	struct end end = end_create(bench_open(keys), &(struct setup){.type = type});

	if (type == IBV_QPT_RC || type == IBV_QPT_UC)
		return end;
	end.attr.ah_attr = address_of(end.context);
	end.ah = MADE(rvt_create_ah(end.pd, &end.attr.ah_attr));
	end_move(&end, IBV_QPS_RTS);
	if (type == RVT_QPT_GSI)
		post_receive(&end);
	return end;
}

void end_connect(struct end *end, const union ibv_gid *gid, uint32_t qpn)
{
	end->attr.ah_attr = address_of(end->context);
	if (gid)
		end->attr.ah_attr.grh.dgid = *gid;
	end->attr.dest_qp_num = qpn;
	end_move(end, IBV_QPS_RTS);
}

static void send_from(struct end *from, size_t offset, uint32_t qpn, uint32_t length)
{
	struct ibv_sge sge = sge_at(from, offset, length);

	post(from, &(struct ibv_send_wr){
			   .sg_list = &sge,
			   .num_sge = 1,
			   .opcode = IBV_WR_SEND,
			   .send_flags = IBV_SEND_SIGNALED,
			   .wr.ud = {from->ah, qpn, from->attr.qkey},
		   });
	expect_completion(from, IBV_WC_SUCCESS);
}

void send_datagram(struct end *from, uint32_t qpn, uint32_t length)
{
	send_from(from, 0, qpn, length);
}

void send_cm(struct end *from, enum rvt_cm_attribute attribute, uint32_t local_id,
	     uint32_t remote_id, uint64_t service_id)
{
	struct rvt_mad mad = {
		.header = {RVT_MAD_BASE_VERSION, RVT_MAD_CLASS_CM, 2, RVT_MAD_SEND,
			   .attribute = htobe16(attribute)},
	};
	const uint64_t fields[] = {htobe64((uint64_t)local_id << 32 | remote_id),
				   htobe64(service_id)};

	memcpy(mad.data, fields, sizeof(fields));
	memcpy(from->buffer + from->size / 2, &mad, sizeof(mad));
	send_from(from, from->size / 2, SHM_QP1, sizeof(mad));
}

struct rvt_mad expect_cm(struct end *end, enum rvt_cm_attribute attribute)
{
	struct rvt_mad mad;

	EXPECT_EQ(expect_receive(end, IBV_WC_SUCCESS).byte_len, GRH_SIZE + sizeof(mad));
	memcpy(&mad, end->buffer + GRH_SIZE, sizeof(mad));
	EXPECT_EQ(be16toh(mad.header.attribute), attribute);
	post_receive(end);
	return mad;
}

uint32_t comm_id_of(const struct end *end)
{
	return rvt_cm_owner(end->context) << (32 - RVT_CM_OWNER_BITS) | 0x123;
}

uint64_t unique_service(void)
{
	return (uint64_t)getpid() << 40 ^ rvt_clock();
}
