/* SPDX-License-Identifier: BSD-3-Clause */
/* Device specs, and arguments that are missing. */
#include "app/test/fixture/pair.h"

SUITE("verbs/arguments", SUITE_NO_EAL);

TEST(a_bad_spec_is_named)
{
	static const char *const cases[][2] = {
		{"link,frob=1", "frob"},
		{"link,progress=soon", "progress=soon"},
		{"link,progress", "progress"},
		{"link,name=", "name"},
		{"link,mtu=255", "mtu=255"},
		{"link,mtu=1k", "mtu=1k"},
		{"link,mtu=-1", "mtu=-1"},
		{"link,engines=17", "engines=17"},
		{"link,loss=1.5", "loss=1.5"},
		{"link,loss=nan", "loss=nan"},
		{"link,loss=.", "loss=."},
		{"link,seed=18446744073709551616", "seed="},
		{"link,lcores=3-1", "lcores=3-1"},
		{"link,lcores=0-16", "lcores=0-16"},
		{"link,lcores=[1,", "lcores"},
		{"link,lcores=1,progress=caller", "progress=lcore"},
	};

	bench_open(NULL);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		test_context("%s", cases[i][0]);
		EXPECT_NOT_MADE(link_open(bench_link(), cases[i][0]), EINVAL, cases[i][1]);
	}
	EXPECT_NOT_MADE(rvt_open_device("frob,mtu=1024"), EINVAL, "frob");
	EXPECT_REFUSED(rvt_check_spec(",", NULL), EINVAL, "driver");
}

TEST(the_common_keys_take_effect)
{
	struct ibv_context *context = bench_open("name=mine,engines=3,mtu=1500,threads=single");
	struct rvt_device_info info;

	DONE(rvt_query_info(context, &info));
	EXPECT(!strcmp(info.name, "mine") && !strcmp(context->device->name, "mine"));
	EXPECT(!strcmp(info.driver, "link") && info.progress == RVT_PROGRESS_CALLER);
	EXPECT(info.engines == 3 && info.single_thread);
	EXPECT_EQ(port_of(context).active_mtu, IBV_MTU_1024);
}

#define EXPECT_MISSING(result, name) EXPECT_REFUSED(result, EINVAL, name)
#define EXPECT_NO_OBJECT(pointer, name) EXPECT_NOT_MADE(pointer, EINVAL, name)

TEST(a_null_argument_is_named)
{
	struct pair p = pair_connect(IBV_QPT_RC, .srq = true);
	struct ibv_send_wr *bad_send;
	struct ibv_recv_wr *bad_receive;

	EXPECT_MISSING(rvt_close_device(NULL), "context");
	EXPECT_MISSING(rvt_query_device(p.a.context, NULL), "attr");
	EXPECT_MISSING(rvt_query_port(NULL, 1, NULL), "context");
	EXPECT_MISSING(rvt_query_gid(p.a.context, 1, 0, NULL), "gid");
	EXPECT_MISSING(rvt_get_async_event(p.a.context, NULL), "event");
	EXPECT_MISSING(rvt_query_counter(p.a.context, NULL, NULL), "name");
	EXPECT_NO_OBJECT(rvt_share_device(NULL), "context");
	EXPECT_NO_OBJECT(rvt_alloc_pd(NULL), "context");
	EXPECT_MISSING(rvt_dealloc_pd(NULL), "pd");
	EXPECT_NO_OBJECT(rvt_reg_mr(NULL, p.a.buffer, 8, 0), "pd");
	EXPECT_MISSING(rvt_dereg_mr(NULL), "mr");
	EXPECT_NO_OBJECT(rvt_alloc_mw(p.a.pd, 3), "type");
	EXPECT_MISSING(rvt_bind_mw(p.a.qp, NULL, NULL), "mw");
	EXPECT_NO_OBJECT(rvt_create_cq(NULL, 1, NULL, NULL, 0), "context");
	EXPECT_MISSING(rvt_destroy_cq(NULL), "cq");
	EXPECT_MISSING(-rvt_poll_cq(NULL, 1, &(struct ibv_wc){0}), "cq");
	EXPECT_MISSING(rvt_req_notify_cq(NULL, 0), "cq");
	EXPECT_NO_OBJECT(rvt_create_qp(p.a.pd, NULL), "attr");
	EXPECT_MISSING(rvt_modify_qp(p.a.qp, NULL, IBV_QP_STATE), "attr");
	EXPECT_MISSING(rvt_destroy_qp(NULL), "qp");
	EXPECT_MISSING(rvt_post_send(NULL, &(struct ibv_send_wr){0}, &bad_send), "qp");
	EXPECT_MISSING(rvt_post_recv(NULL, &(struct ibv_recv_wr){0}, &bad_receive), "qp");
	EXPECT_MISSING(rvt_post_send(p.a.qp, &(struct ibv_send_wr){.num_sge = 1}, &bad_send),
		       "sg_list");
	EXPECT_MISSING(try_post_receive(&p.a, NULL, 1), "sg_list");
	EXPECT_NO_OBJECT(rvt_create_srq(p.a.pd, NULL), "attr");
	EXPECT_NO_OBJECT(rvt_create_ah(p.a.pd, NULL), "attr");
	EXPECT_MISSING(rvt_attach_mcast(p.a.qp, NULL, 0), "gid");
	EXPECT_MISSING(rvt_qp_iter(p.a.context, NULL, NULL), "visit");
	EXPECT_NO_OBJECT(rvt_start_poller(p.a.send_cq, 0, NULL, NULL), "callback");
	expect_working(&p.a, &p.b);
}

TEST(every_status_and_state_has_a_name_and_no_value_crashes)
{
	for (int value = -1; value < 100; value++)
		EXPECT(*rvt_wc_status_str(value) && *rvt_qp_state_str(value));
	EXPECT(strcmp(rvt_wc_status_str(IBV_WC_GENERAL_ERR), rvt_wc_status_str(99)) != 0);
}
