/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion queues and channels. */
#include "app/rvt-test/fixture/pair.h"

#include <sys/uio.h>

CONFORMANCE("cq");

static void expect_notification(struct end *end, struct ibv_cq *wanted)
{
	struct ibv_cq *cq;
	void *cq_context;

	WAIT_UNTIL(is_readable(end->channel->fd));
	DONE(rvt_get_cq_event(end->channel, &cq, &cq_context));
	EXPECT(cq == wanted && cq_context == wanted->cq_context);
	rvt_ack_cq_events(cq, 1);
}

static void expect_no_notification(struct end *end)
{
	struct ibv_cq *cq;
	void *cq_context;

	bench_settle();
	EXPECT(!is_readable(end->channel->fd));
	EXPECT_EQ(rvt_get_cq_event(end->channel, &cq, &cq_context), EAGAIN);
}

TEST(arming_gives_one_notification)
{
	struct pair p = pair_connect(IBV_QPT_RC, .channel = true);

	post_write(&p.a, &p.b, 8);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	bench_settle(); /* an engine looks whether the CQ is armed only after it has added the entry
			 */
	DONE(rvt_req_notify_cq(p.a.send_cq, false));
	expect_no_notification(&p.a);
	post_write(&p.a, &p.b, 8);
	post_write(&p.a, &p.b, 8);
	expect_notification(&p.a, p.a.send_cq);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_no_notification(&p.a);
}

static void send_solicited(enum ibv_qp_type type, enum ibv_wr_opcode opcode, uint32_t length)
{
	struct pair p = pair_connect(type, .channel = true);
	struct ibv_send_wr *wr;

	post_receives(&p.b, 2);
	DONE(rvt_req_notify_cq(p.b.recv_cq, true));
	post(&p.a, request(&p.a, &p.b, opcode, length));
	expect_receive(&p.b, IBV_WC_SUCCESS);
	expect_no_notification(&p.b);
	wr = request(&p.a, &p.b, opcode, length);
	wr->send_flags |= IBV_SEND_SOLICITED;
	post(&p.a, wr);
	expect_notification(&p.b, p.b.recv_cq);
}

TEST(solicited_only_waits_for_a_solicited_send)
{
	send_solicited(IBV_QPT_RC, IBV_WR_SEND, 5000);
}

TEST(solicited_only_waits_for_a_solicited_write)
{
	send_solicited(IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM, 5000);
}

TEST(solicited_only_waits_for_a_solicited_datagram)
{
	send_solicited(IBV_QPT_UD, IBV_WR_SEND, 8);
}

TEST(arming_for_solicited_does_not_narrow_an_armed_cq)
{
	struct pair p = pair_connect(IBV_QPT_RC, .channel = true);

	DONE(rvt_req_notify_cq(p.a.send_cq, false));
	DONE(rvt_req_notify_cq(p.a.send_cq, true));
	post_write(&p.a, &p.b, 8);
	expect_notification(&p.a, p.a.send_cq);
}

TEST(a_flush_notifies_even_when_only_solicited)
{
	struct pair p = pair_connect(IBV_QPT_RC, .channel = true);

	post_receive(&p.b);
	DONE(rvt_req_notify_cq(p.b.recv_cq, true));
	end_move(&p.b, IBV_QPS_ERR);
	expect_notification(&p.b, p.b.recv_cq);
	expect_receive(&p.b, IBV_WC_WR_FLUSH_ERR);
	DONE(rvt_req_notify_cq(p.b.recv_cq, true));
	post_receive(&p.b);
	expect_notification(&p.b, p.b.recv_cq);
}

/* Without it, the descriptor stays readable once more. */
static void need_read_without_waiting(int fd)
{
	uint64_t count;

	if (preadv2(fd, &(struct iovec){&count, sizeof(count)}, 1, -1, RWF_NOWAIT) < 0 &&
	    errno == EOPNOTSUPP)
		test_skip("this kernel or emulator has no RWF_NOWAIT for an eventfd");
}

TEST(destroying_a_cq_withdraws_its_notification)
{
	struct pair p = pair_connect(IBV_QPT_RC, .channel = true, .one_cq = true);

	need_read_without_waiting(p.a.channel->fd);
	DONE(rvt_req_notify_cq(p.a.send_cq, false));
	post_write(&p.a, &p.b, 8);
	WAIT_UNTIL(is_readable(p.a.channel->fd));
	EXPECT_REFUSED(rvt_destroy_comp_channel(p.a.channel), EBUSY, "channel");
	DONE(rvt_destroy_qp(p.a.qp));
	DONE(rvt_destroy_cq(p.a.send_cq));
	expect_no_notification(&p.a);
	DONE(rvt_destroy_comp_channel(p.a.channel));
}

TEST(a_resize_keeps_the_waiting_completions_in_order)
{
	struct pair p = pair_connect(IBV_QPT_RC, .cq_entries = 16);

	for (int id = 1; id <= 22; id++) {
		post_write(&p.a, &p.b, 8);
		if (id <= 10)
			expect_completion(&p.a, IBV_WC_SUCCESS);
	}
	bench_settle();
	if (!is_offload(p.a.context))
		EXPECT_REFUSED(rvt_resize_cq(p.a.send_cq, 4), EINVAL, "completions");
	DONE(rvt_resize_cq(p.a.send_cq, 1000));
	EXPECT(p.a.send_cq->cqe >= 1000);
	for (int i = 0; i < 40; i++)
		post_write(&p.a, &p.b, 8);
	bench_settle();
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 11, 62);
	DONE(rvt_resize_cq(p.a.send_cq, 2));
	expect_working(&p.a, &p.b);
}

TEST(a_cq_holds_all_that_it_promises)
{
	struct pair p = pair_connect(IBV_QPT_RC, .cq_entries = 16, .depth = 1024);

	for (int i = 0; i < p.a.send_cq->cqe; i++)
		post_write(&p.a, &p.b, 8);
	bench_settle();
	for (int i = 0; i < p.a.send_cq->cqe; i++)
		expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_CQ_ERR), 0);
}

TEST(an_overrun_is_reported_and_fails_the_qp)
{
	struct pair p = pair_connect(IBV_QPT_RC, .cq_entries = 4, .depth = 1024);
	int entries = p.a.send_cq->cqe, count, id = 0;
	struct ibv_wc wc;

	bench_allow_overrun();
	for (int i = 0; i <= (is_offload(p.a.context) ? CARD_OVERFLOW : entries); i++) {
		post_write(&p.a, &p.b, 8);
		if (is_offload(p.a.context)) /* or it might report many in one entry */
			bench_run_for(10 * LINK_US);
	}
	expect_event(&p.a, IBV_EVENT_CQ_ERR, p.a.send_cq);
	expect_event(&p.a, IBV_EVENT_QP_FATAL, p.a.qp);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_ERR);
	while ((count = rvt_poll_cq(p.a.send_cq, 1, &wc)) > 0)
		EXPECT_EQ(wc.wr_id, ++id);
	EXPECT_EQ(count, -EOVERFLOW);
	EXPECT(id >= entries);
}

#define SHARERS 40
#define EACH 5

/* Each of the pairs leaves EACH completions in one CQ, with wr_ids that count up throughout. */
static void fill_shared_cq(struct pair pairs[SHARERS])
{
	struct pair first = pair_create(.type = IBV_QPT_RC, .cq_entries = 256, .depth = 256);

	for (int i = 0; i < SHARERS; i++)
		pairs[i] = pair_started(pair_sibling(&first));
	for (int i = 0; i < SHARERS; i++) {
		pairs[i].a.sends = i * EACH;
		for (int j = 0; j < EACH; j++)
			post_write(&pairs[i].a, &pairs[i].b, 8);
	}
	bench_settle();
}

/* Completions of different QPs have no order. Returns how many came from @p qp. */
static int drain_counting(struct ibv_cq *cq, int count, const struct ibv_qp *qp)
{
	int found = 0;

	while (count--)
		found += expect_on(cq, IBV_WC_SUCCESS).qp_num == qp->qp_num;
	return found;
}

TEST(destroying_most_qps_of_a_long_cq_leaves_the_others_completions)
{
	struct pair *p = test_alloc(SHARERS * sizeof(*p));

	fill_shared_cq(p);
	for (int i = 0; i < SHARERS; i++)
		if (i != 7)
			DONE(rvt_destroy_qp(p[i].a.qp));
	expect_run(p[7].a.send_cq, IBV_WC_SUCCESS, 7 * EACH + 1, 8 * EACH);
	expect_silence(&p[7].a);
}

TEST(a_reset_qp_loses_only_its_earlier_completions_in_a_long_cq)
{
	struct pair *p = test_alloc(SHARERS * sizeof(*p));

	fill_shared_cq(p);
	pair_restart(&p[7]);
	post_write(&p[7].a, &p[7].b, 8);
	EXPECT_EQ(drain_counting(p->a.send_cq, (SHARERS - 1) * EACH + 1, p[7].a.qp), 1);
	expect_silence(&p->a);
}

TEST(a_destroyed_qps_completions_take_no_room_in_a_long_cq)
{
	struct pair *p = test_alloc(SHARERS * sizeof(*p));
	int room;

	fill_shared_cq(p);
	DONE(rvt_destroy_qp(p[7].a.qp));
	room = p->a.send_cq->cqe - (SHARERS - 1) * EACH;
	for (int i = 0; i < room; i++)
		post_write(&p->a, &p->b, 8);
	bench_settle();
	EXPECT_EQ(drain_counting(p->a.send_cq, p->a.send_cq->cqe, p->a.qp), EACH + room);
	EXPECT_EQ(count_events(&p->a, IBV_EVENT_CQ_ERR), 0);
}

TEST(an_extended_cq_is_read_field_by_field)
{
	struct pair p = pair_create();
	struct ibv_cq_init_attr_ex attr = {.cqe = 16, .wc_flags = IBV_WC_STANDARD_FLAGS};
	struct ibv_cq_ex *cq = MADE(rvt_create_cq_ex(p.b.context, &attr));
	struct ibv_poll_cq_attr how = {0};

	p.b.recv_cq = ibv_cq_ex_to_cq(cq);
	p = pair_started(pair_sibling(&p));
	EXPECT_EQ(ibv_start_poll(cq, &how), ENOENT);
	post_receives(&p.b, 2);
	post(&p.a, request(&p.a, &p.b, IBV_WR_SEND_WITH_IMM, 10));
	post_send(&p.a, &p.b, 20);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	bench_settle();
	REQUIRE_EQ(ibv_start_poll(cq, &how), 0);
	EXPECT(cq->wr_id == 1 && cq->status == IBV_WC_SUCCESS);
	EXPECT_EQ(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	EXPECT_EQ(ibv_wc_read_byte_len(cq), 10);
	EXPECT_EQ(ibv_wc_read_qp_num(cq), p.b.qp->qp_num);
	EXPECT_EQ(ibv_wc_read_wc_flags(cq), IBV_WC_WITH_IMM);
	EXPECT_EQ(be32toh(ibv_wc_read_imm_data(cq)), END_IMMEDIATE);
	EXPECT_EQ(ibv_next_poll(cq), 0);
	EXPECT(cq->wr_id == 2 && ibv_wc_read_byte_len(cq) == 20);
	EXPECT_EQ(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}
