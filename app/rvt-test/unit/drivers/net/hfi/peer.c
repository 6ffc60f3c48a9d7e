/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * hfi-peer DIRECTORY SIDE [MTU]: one end, 0 or 1, of an RC exchange that checks every byte. It is a
 * plain verbs program, so that it runs on Linux's hfi1 and on rvt. The ends meet through files.
 * Given an MTU, 4096 or 8192, it goes on to transfers that suit TID RDMA.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define LARGEST 70001
#define FIRST_PSN 0xfffff0 /* the exchange runs past 24 bits */
#define MTU_8192 6
#define PAGE 4096
#define SEGMENT (256 * 1024)
#define BULK (42 * SEGMENT) /* at MTU 4096, more packets than a flow's generation has */
#define TIMEOUT_SECONDS 300

#define NEED(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

struct memory {
	uint8_t source[LARGEST], received[LARGEST], written[LARGEST], read_back[LARGEST];
	uint64_t counter, result;
	struct {
		_Alignas(PAGE) uint32_t word[BULK / 4];
	} bulk_source, bulk_written, bulk_read_back;
};

struct identity {
	union ibv_gid gid;
	uint64_t memory;
	uint32_t qpn, rkey, lid;
};

static struct memory *memory;
static struct ibv_mr *mr;
static struct ibv_qp *qp;
static struct identity peer;
static int side;

static uint8_t pattern(int owner, size_t at)
{
	return at * 7 + at / 251 + owner * 101 + 1;
}

static void expect_pattern(uint8_t *bytes, size_t length)
{
	for (size_t at = 0; at < LARGEST; at++)
		NEED(bytes[at] == (at < length ? pattern(!side, at) : 0));
	memset(bytes, 0, length);
}

/* Gives the other end @p own under a name for this step, and waits for its counterpart. */
static void meet(const char *step, const struct identity *own)
{
	char name[32], draft[32];
	time_t start = time(NULL);
	FILE *file;

	snprintf(draft, sizeof(draft), "draft-%d", side);
	snprintf(name, sizeof(name), "%s-%d", step, side);
	file = fopen(draft, "w");
	NEED(file && fwrite(own, sizeof(*own), 1, file) && !fclose(file) && !rename(draft, name));
	snprintf(name, sizeof(name), "%s-%d", step, !side);
	for (; !(file = fopen(name, "r")); usleep(20000))
		NEED(time(NULL) - start < TIMEOUT_SECONDS);
	NEED(fread(&peer, sizeof(peer), 1, file) && !fclose(file));
}

static struct ibv_wc await(struct ibv_cq *cq)
{
	time_t start = time(NULL);
	struct ibv_wc wc;

	for (; !ibv_poll_cq(cq, 1, &wc); usleep(200))
		NEED(time(NULL) - start < TIMEOUT_SECONDS);
	if (wc.status)
		errx(1, "a request failed: %s", ibv_wc_status_str(wc.status));
	return wc;
}

static void post_receive(void)
{
	struct ibv_sge sge = {(uintptr_t)memory->received, LARGEST, mr->lkey};
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1}, *bad;

	NEED(!ibv_post_recv(qp, &wr, &bad));
}

static void perform(struct ibv_send_wr wr, void *local, uint32_t length)
{
	struct ibv_sge sge = {(uintptr_t)local, length, mr->lkey};
	struct ibv_send_wr *bad;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	NEED(!ibv_post_send(qp, &wr, &bad));
	await(qp->send_cq);
}

#define REMOTE(member) (peer.memory + offsetof(struct memory, member))

static void move_data(uint32_t length)
{
	perform((struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ,
				     .wr.rdma = {REMOTE(source), peer.rkey}},
		memory->read_back, length);
	expect_pattern(memory->read_back, length);
	perform((struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE,
				     .wr.rdma = {REMOTE(written), peer.rkey}},
		memory->source, length);
	perform((struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = length},
		memory->source, length);
}

static void check_data(uint32_t length)
{
	struct ibv_wc wc = await(qp->recv_cq);

	NEED(wc.byte_len == length && wc.imm_data == length);
	expect_pattern(memory->received, length);
	expect_pattern(memory->written, length);
	post_receive();
}

static uint64_t atomic(enum ibv_wr_opcode opcode, uint64_t compare_add, uint64_t swap)
{
	perform((struct ibv_send_wr){.opcode = opcode,
				     .wr.atomic = {REMOTE(counter), compare_add, swap, peer.rkey}},
		&memory->result, sizeof(memory->result));
	return memory->result;
}

static uint32_t bulk_pattern(int owner, uint32_t index)
{
	return index * 2654435761u + owner + 1;
}

static void expect_bulk(const uint32_t *words)
{
	for (uint32_t i = 0; i < BULK / 4; i++)
		NEED(words[i] == bulk_pattern(!side, i));
}

/* Posts the whole area at once, in pieces. TID RDMA leaves out the short and the ragged. */
static void move_bulk(enum ibv_wr_opcode opcode, void *local, uint64_t remote)
{
	static const uint32_t lengths[] = {
		SEGMENT, SEGMENT + 3 * PAGE, 34 * SEGMENT, SEGMENT - 3 * PAGE, SEGMENT - 100,
		100,	 4 * SEGMENT};
	enum {
		COUNT = sizeof(lengths) / sizeof(*lengths)
	};
	struct ibv_send_wr wr[COUNT], *bad;
	struct ibv_sge sge[COUNT];

	for (uint32_t i = 0, at = 0; i < COUNT; at += lengths[i++]) {
		sge[i] = (struct ibv_sge){(uintptr_t)local + at, lengths[i], mr->lkey};
		wr[i] = (struct ibv_send_wr){.next = i + 1 < COUNT ? &wr[i + 1] : NULL,
					     .sg_list = &sge[i],
					     .num_sge = 1,
					     .opcode = opcode,
					     .wr.rdma = {remote + at, peer.rkey}};
	}
	NEED(!ibv_post_send(qp, wr, &bad));
	for (int i = 0; i < COUNT; i++)
		await(qp->send_cq);
}

/* The ends take turns, since Linux gives a QP one flow for its reads and its peer's writes. */
static void exchange_bulk(const struct identity *own)
{
	for (uint32_t i = 0; i < BULK / 4; i++)
		memory->bulk_source.word[i] = bulk_pattern(side, i);
	meet("filled", own);
	for (int turn = 0; turn < 2; turn++) {
		if (turn == side) {
			move_bulk(IBV_WR_RDMA_READ, &memory->bulk_read_back, REMOTE(bulk_source));
			expect_bulk(memory->bulk_read_back.word);
			move_bulk(IBV_WR_RDMA_WRITE, &memory->bulk_source, REMOTE(bulk_written));
		}
		meet(turn ? "second" : "first", own);
	}
	expect_bulk(memory->bulk_written.word);
	printf("%s: %d KiB are read and written each way\n",
	       ibv_get_device_name(qp->context->device), BULK / 1024);
}

/* On a host with two devices, each side has its own. */
static struct identity open_port(size_t length)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context =
		devices && *devices ? ibv_open_device(devices[side && devices[1]]) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct ibv_qp_init_attr init = {
		.cap = {8, 4, 1, 1}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
	struct identity own = {.memory = (uintptr_t)memory};
	struct ibv_port_attr port;

	NEED(pd && !ibv_query_port(context, 1, &port) && !ibv_query_gid(context, 1, 1, &own.gid));
	ibv_free_device_list(devices);
	init.send_cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	init.recv_cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	mr = ibv_reg_mr(pd, memory, length, 0xf);
	qp = ibv_create_qp(pd, &init);
	NEED(mr && qp);
	own.qpn = qp->qp_num;
	own.rkey = mr->rkey;
	own.lid = port.lid;
	return own;
}

/* Under rvt-run, the driver shuts the card down only if the program has freed everything. */
static void close_port(void)
{
	const struct ibv_qp was = *qp;

	NEED(!ibv_destroy_qp(qp) && !ibv_destroy_cq(was.send_cq) && !ibv_destroy_cq(was.recv_cq));
	NEED(!ibv_dereg_mr(mr) && !ibv_dealloc_pd(was.pd) && !ibv_close_device(was.context));
}

/* A port with an extended LID shows LID 0, and is addressed by its second GID. */
static void connect_qp(enum ibv_mtu mtu)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = 0xe,
		.path_mtu = mtu,
		.dest_qp_num = peer.qpn,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 20,
		.timeout = 19,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = {.port_num = 1,
			    .dlid = peer.lid,
			    .is_global = !peer.lid,
			    .grh.dgid = peer.gid},
	};

	NEED(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	post_receive();
	attr.qp_state = IBV_QPS_RTR;
	NEED(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	NEED(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

int main(int argc, char **argv)
{
	static const uint32_t lengths[] = {1, 2,   3,	 4,    5,    6,	   7,
					   8, 255, 1000, 8191, 8192, 8193, LARGEST};
	const size_t count = sizeof(lengths) / sizeof(*lengths);
	struct identity own;
	bool bulk = argc == 4;

	memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	NEED((argc == 3 || bulk) && !chdir(argv[1]) && memory != MAP_FAILED);
	side = argv[2][0] == '1';
	for (size_t at = 0; at < LARGEST; at++)
		memory->source[at] = pattern(side, at);
	own = open_port(bulk ? sizeof(*memory) : offsetof(struct memory, bulk_source));
	meet("created", &own);
	connect_qp(bulk && !strcmp(argv[3], "4096") ? IBV_MTU_4096 : MTU_8192);
	meet("connected", &own);
	for (size_t i = 0; i < count; i++) {
		(side ? check_data : move_data)(lengths[i]);
		(side ? move_data : check_data)(lengths[i]);
	}
	NEED(atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, 0x100000005, 0) == 0);
	NEED(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, 5, 6) == 0x100000005);
	NEED(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, 0x100000005, 42) == 0x100000005);
	if (bulk)
		exchange_bulk(&own);
	meet("finished", &own);
	NEED(memory->counter == 42);
	printf("%s: %zu reads, writes and sends each way and 3 atomics are verified\n",
	       ibv_get_device_name(qp->context->device), count);
	close_port();
	return 0;
}
