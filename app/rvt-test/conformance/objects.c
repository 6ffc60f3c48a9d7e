/* SPDX-License-Identifier: BSD-3-Clause */
/* Devices, and making and destroying their objects. */
#include "app/rvt-test/fixture/pair.h"
#include "app/rvt-test/fixture/usage.h"
#include "util/memory.h"

CONFORMANCE("objects");

TEST(a_device_describes_itself_and_its_one_port)
{
	struct pair p = pair_create();
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	union ibv_gid gid;
	uint64_t value;
	__be16 pkey;

	DONE(rvt_query_device(p.a.context, &attr));
	EXPECT(attr.phys_port_cnt == 1 && attr.vendor_id && attr.node_guid);
	DONE(rvt_query_port(p.a.context, 1, &port));
	EXPECT(port.active_mtu >= IBV_MTU_256 && port.active_mtu <= port.max_mtu);
	DONE(rvt_query_pkey(p.a.context, 1, 0, &pkey));
	EXPECT(be16toh(pkey) & 0x7fff);
	EXPECT_REFUSED(rvt_query_port(p.a.context, 2, &port), EINVAL, "port");
	EXPECT_REFUSED(rvt_query_gid(p.a.context, 1, port.gid_tbl_len, &gid), EINVAL, "index");
	EXPECT_REFUSED(rvt_query_gid(p.a.context, 1, -1, &gid), EINVAL, "index");
	EXPECT_REFUSED(rvt_query_pkey(p.a.context, 1, port.pkey_tbl_len, &pkey), EINVAL, "index");
	EXPECT(rvt_query_counter(p.a.context, "frobs", &value));
	EXPECT_TEXT(rvt_last_error(), "frobs");
}

static bool have_counted(const struct pair *p, uint64_t bytes)
{
	return counted(p->a.context, "tx_bytes") >= bytes && counted(p->a.context, "rx_packets") &&
	       counted(p->b.context, "rx_bytes") >= bytes && counted(p->b.context, "tx_packets");
}

TEST(counters_follow_the_traffic)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	post_receive(&p.b);
	post_send(&p.a, &p.b, 10000);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	if (is_offload(p.a.context)) /* a card reports its counts from time to time */
		WAIT_UNTIL(have_counted(&p, 10000));
	EXPECT(have_counted(&p, 10000));
	EXPECT_EQ(counted(p.a.context, "qp_errors"), 0);
}

TEST(an_object_in_use_is_not_destroyed)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	EXPECT_REFUSED(rvt_dealloc_pd(p.a.pd), EBUSY, "use");
	EXPECT_REFUSED(rvt_destroy_cq(p.a.send_cq), EBUSY, "use");
	EXPECT_REFUSED(rvt_destroy_cq(p.a.recv_cq), EBUSY, "use");
	expect_working(&p.a, &p.b);
	DONE(rvt_destroy_qp(p.a.qp));
	DONE(rvt_destroy_cq(p.a.send_cq));
	DONE(rvt_destroy_cq(p.a.recv_cq));
	EXPECT_EQ(rvt_dealloc_pd(p.a.pd), EBUSY);
	DONE(rvt_dereg_mr(p.a.mr));
	DONE(rvt_dealloc_pd(p.a.pd));
}

#define EXPECT_BAD_QP(end, field, value, code, words) \
	do { \
		struct ibv_qp_init_attr changed = end_init_attr(end); \
		changed.field = (value); \
		EXPECT_NOT_MADE(rvt_create_qp((end)->pd, &changed), code, words); \
	} while (0)

TEST(a_qp_past_a_limit_is_refused_by_name)
{
	struct pair p = pair_create();
	const struct rvt_caps *caps = caps_of(p.a.context);

	EXPECT_BAD_QP(&p.a, cap.max_send_wr, caps->attr.max_qp_wr + 1, EINVAL, "max_send_wr");
	EXPECT_BAD_QP(&p.a, cap.max_recv_wr, caps->attr.max_qp_wr + 1, EINVAL, "max_recv_wr");
	EXPECT_BAD_QP(&p.a, cap.max_send_sge, caps->attr.max_sge + 1, EINVAL, "max_send_sge");
	EXPECT_BAD_QP(&p.a, cap.max_recv_sge, UINT32_MAX, EINVAL, "max_recv_sge");
	EXPECT_BAD_QP(&p.a, cap.max_inline_data, caps->max_inline_data + 1, EINVAL,
		      "max_inline_data");
	EXPECT_BAD_QP(&p.a, send_cq, NULL, EINVAL, "send_cq");
	EXPECT_BAD_QP(&p.a, recv_cq, p.b.recv_cq, EINVAL, "recv_cq");
	EXPECT_BAD_QP(&p.a, qp_type, IBV_QPT_RAW_PACKET, EOPNOTSUPP, "type");
	EXPECT_BAD_QP(&p.a, qp_type, IBV_QPT_DRIVER, EOPNOTSUPP, "type");
}

TEST(other_objects_past_a_limit_are_refused_by_name)
{
	struct pair p = pair_create();
	const struct ibv_device_attr *limits = &caps_of(p.a.context)->attr;
	struct ibv_srq_init_attr deep = {.attr = {limits->max_srq_wr + 1, 1}};
	struct ibv_srq_init_attr wide = {.attr = {1, limits->max_srq_sge + 1}};
	struct ibv_ah_attr address = p.a.attr.ah_attr;

	EXPECT_NOT_MADE(rvt_create_cq(p.a.context, 0, NULL, NULL, 0), EINVAL, "cqe");
	EXPECT_NOT_MADE(rvt_create_cq(p.a.context, limits->max_cqe + 1, NULL, NULL, 0), EINVAL,
			"cqe");
	EXPECT_NOT_MADE(rvt_create_cq(p.a.context, 1, NULL, NULL, -1), EINVAL, "comp_vector");
	EXPECT_REFUSED(rvt_resize_cq(p.a.send_cq, limits->max_cqe + 1), EINVAL, "cqe");
	EXPECT_NOT_MADE(rvt_create_srq(p.a.pd, &deep), EINVAL, "max_wr");
	EXPECT_NOT_MADE(rvt_create_srq(p.a.pd, &wide), EINVAL, "max_sge");
	address.port_num = 2;
	EXPECT_NOT_MADE(rvt_create_ah(p.a.pd, &address), EINVAL, "port");
}

TEST(the_deepest_and_widest_qp_works_when_full)
{
	struct ibv_context *context = bench_open(NULL);
	const struct rvt_caps *caps = caps_of(context);
	struct setup setup = {.depth = RTE_MIN(caps->attr.max_qp_wr, 16384),
			      .sges = caps->attr.max_sge,
			      .max_inline = caps->max_inline_data};
	struct pair p = {.a = end_create(context, &setup),
			 .b = end_create(bench_open(NULL), &setup)};

	ends_introduce(&p.a, &p.b);
	pair_start(&p);
	post_receives(&p.b, setup.depth);
	post_sends(&p.a, &p.b, setup.depth);
	for (uint32_t id = 1; id <= setup.depth; id++) {
		REQUIRE_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, id);
		REQUIRE_EQ(expect_receive(&p.b, IBV_WC_SUCCESS).wr_id, id);
	}
}

TEST(a_queue_may_be_empty)
{
	struct pair p = pair_create();

	p.a.cap.max_recv_wr = p.a.cap.max_recv_sge = 0;
	p.b.cap.max_send_wr = p.b.cap.max_send_sge = 0;
	p = pair_started(pair_sibling(&p));
	expect_working(&p.a, &p.b);
}

struct walk {
	unsigned int visits, stop_at;
	uint32_t last;
};

static int visit_and_destroy(struct ibv_qp *qp, void *arg)
{
	struct walk *walk = arg;

	EXPECT(qp->qp_num > walk->last);
	walk->last = qp->qp_num;
	EXPECT_EQ(rvt_destroy_qp(qp), 0);
	return ++walk->visits == walk->stop_at ? 42 : 0;
}

TEST(the_iterator_visits_qps_by_number_until_told_to_stop)
{
	struct pair p = pair_create();
	struct walk walk = {.stop_at = 4};

	need_two_devices("it counts the QPs of one end");
	for (int i = 0; i < 9; i++)
		end_sibling(&p.a);
	EXPECT_EQ(rvt_qp_iter(p.a.context, visit_and_destroy, &walk), 42);
	EXPECT_EQ(walk.visits, 4);
	EXPECT_EQ(rvt_qp_iter(p.a.context, visit_and_destroy, &walk), 0);
	EXPECT_EQ(walk.visits, 10);
}

TEST(contexts_of_one_device_have_their_own_objects_and_events)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	struct ibv_context *second = MADE(rvt_share_device(p.a.context));
	struct pair q = {.a = end_create(second, &(struct setup){0}), .b = end_sibling(&p.b)};

	ends_introduce(&q.a, &q.b);
	end_move(&q.a, IBV_QPS_RTR);
	rvt_comm_est(q.a.qp);
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_COMM_EST), 0);
	expect_event(&q.a, IBV_EVENT_COMM_EST, q.a.qp);
	pair_start(&q);
	post_write(&q.a, &q.b, 200000);
	DONE(rvt_close_device(second));
	bench_settle();
	expect_working(&p.a, &p.b);
}

TEST(destroying_a_qp_withdraws_its_events)
{
	struct pair p = pair_create();

	end_move(&p.a, IBV_QPS_RTR);
	rvt_comm_est(p.a.qp);
	DONE(rvt_destroy_qp(p.a.qp));
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_COMM_EST), 0);
}

TEST(connections_come_and_go_and_leave_nothing)
{
	struct pair p = pair_connect(IBV_QPT_RC, .size = 4096);
	const struct rvt_pool *pool = &rvt_device_of(p.a.context)->state->pool;
	uint32_t last_qpn = 0;
	int descriptors = 0;
	char *unused = NULL;

	for (int cycle = 0; cycle < 500; cycle++) {
		struct pair q = pair_started(pair_sibling(&p));

		post_write(&q.a, &q.b, 8);
		expect_completion(&q.a, IBV_WC_SUCCESS);
		if (!is_offload(p.a.context))
			EXPECT(q.a.qp->qp_num != last_qpn);
		last_qpn = q.a.qp->qp_num;
		DONE(rvt_destroy_qp(q.a.qp));
		DONE(rvt_destroy_qp(q.b.qp));
		if (cycle == 10) {
			descriptors = open_descriptors();
			unused = pool->unused;
		}
	}
	EXPECT_EQ(open_descriptors(), descriptors);
	EXPECT(pool->unused == unused);
}
