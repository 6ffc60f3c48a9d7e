/* SPDX-License-Identifier: BSD-3-Clause */
/* The QP state table, and what each state does. */
#include "app/rvt-test/fixture/pair.h"

CONFORMANCE("states");

/* Gives @p story a QP in RESET of each type that the driver offers. */
static void on_each_type(void (*story)(struct end *end))
{
	static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
	struct pair p = pair_create();

	for (size_t i = 0; i < RTE_DIM(types); i++) {
		struct end end;

		if (!offers_type(p.a.context, types[i]))
			continue;
		end = end_create(p.a.context, &(struct setup){types[i], .size = 4096});
		ends_introduce(&end, &p.b);
		story(&end);
	}
}

static int try_move(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return rvt_modify_qp(end->qp, &end->attr, mask);
}

static bool is_legal(enum ibv_qp_state from, enum ibv_qp_state to)
{
	switch (to) {
	case IBV_QPS_RESET:
		return true;
	case IBV_QPS_INIT:
		return from == IBV_QPS_RESET || from == IBV_QPS_INIT;
	case IBV_QPS_RTR:
		return from == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return from == IBV_QPS_RTR || from == IBV_QPS_RTS || from == IBV_QPS_SQD;
	case IBV_QPS_SQD:
		return from == IBV_QPS_RTS || from == IBV_QPS_SQD;
	case IBV_QPS_ERR:
		return from != IBV_QPS_RESET;
	default:
		return false;
	}
}

static void try_transition(struct end *end, enum ibv_qp_state from, enum ibv_qp_state to)
{
	enum ibv_qp_type type = end->qp->qp_type;
	int mask = to == from + 1 ? required_mask(type, to) : IBV_QP_STATE;

	test_context("type %d, %s to %s", type, rvt_qp_state_str(from), rvt_qp_state_str(to));
	end_move(end, IBV_QPS_RESET);
	if (from == IBV_QPS_ERR)
		end_move(end, IBV_QPS_INIT);
	end_move(end, from);
	if (is_legal(from, to))
		DONE(try_move(end, to, mask));
	else
		EXPECT_REFUSED(try_move(end, to, mask), EINVAL, rvt_qp_state_str(to));
	EXPECT_EQ(state_of(end), is_legal(from, to) ? to : from);
}

static void try_every_transition(struct end *end)
{
	for (int from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++)
		for (int to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++)
			/* Linux has gone both ways on RESET to ERR. */
			if (from != IBV_QPS_SQE && (from != IBV_QPS_RESET || to != IBV_QPS_ERR))
				try_transition(end, from, to);
}

TEST(exactly_the_legal_transitions_are_taken)
{
	on_each_type(try_every_transition);
}

static void leave_out_each_attribute(struct end *end)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		int mask = required_mask(end->qp->qp_type, state);

		test_context("type %d, to %s", end->qp->qp_type, rvt_qp_state_str(state));
		for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1)
			if (mask & bit)
				EXPECT_REFUSED(try_move(end, state, mask & ~bit), EINVAL,
					       "IBV_QP_");
		end_move(end, state);
	}
}

TEST(each_required_attribute_is_required)
{
	on_each_type(leave_out_each_attribute);
}

TEST(a_missing_or_misplaced_attribute_is_named)
{
	struct pair p = pair_create();
	int mask = required_mask(IBV_QPT_RC, IBV_QPS_INIT);

	EXPECT_REFUSED(try_move(&p.a, IBV_QPS_INIT, mask & ~IBV_QP_PORT), EINVAL, "IBV_QP_PORT");
	EXPECT_REFUSED(try_move(&p.a, IBV_QPS_INIT, mask | IBV_QP_QKEY), EINVAL, "IBV_QP_QKEY");
	EXPECT_REFUSED(try_move(&p.a, 100, IBV_QP_STATE), EINVAL, "state");
	pair_start(&p);
	EXPECT_REFUSED(try_move(&p.a, IBV_QPS_RTS, IBV_QP_STATE | IBV_QP_SQ_PSN), EINVAL,
		       "IBV_QP_SQ_PSN");
	p.a.attr.cur_qp_state = IBV_QPS_RTS;
	DONE(try_move(&p.a, IBV_QPS_RTS, IBV_QP_STATE | IBV_QP_CUR_STATE));
}

#define EXPECT_BAD_VALUE(subject, state, field, value, words) \
	do { \
		struct end changed = *(subject); \
		changed.attr.field = (value); \
		EXPECT_REFUSED(try_move(&changed, state, required_mask(IBV_QPT_RC, state)), \
			       EINVAL, words); \
		EXPECT_EQ(state_of(subject), (state)-1); \
	} while (0)

TEST(a_value_out_of_range_is_named_and_changes_nothing)
{
	struct pair p = pair_create();
	const struct ibv_device_attr *limits = &caps_of(p.a.context)->attr;
	struct ibv_port_attr port = port_of(p.a.context);

	EXPECT_BAD_VALUE(&p.a, IBV_QPS_INIT, port_num, 2, "port");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_INIT, pkey_index, port.pkey_tbl_len, "pkey_index");
	end_move(&p.a, IBV_QPS_INIT);
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, path_mtu, 0, "path_mtu");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, path_mtu, port.max_mtu + 1, "path_mtu");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, dest_qp_num, 1 << 24, "dest_qp_num");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, min_rnr_timer, 32, "min_rnr_timer");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, max_dest_rd_atomic, limits->max_qp_rd_atom + 1,
			 "max_dest_rd_atomic");
	end_move(&p.a, IBV_QPS_RTR);
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTS, timeout, 32, "timeout");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTS, retry_cnt, 8, "retry_cnt");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTS, rnr_retry, 8, "rnr_retry");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTS, max_rd_atomic, limits->max_qp_init_rd_atom + 1,
			 "max_rd_atomic");
	pair_start(&p);
	expect_working(&p.a, &p.b);
}

TEST(rtr_refuses_a_bad_gid_index_and_ethernet_without_a_grh)
{
	struct pair p = pair_create();
	bool needs_grh = p.a.attr.ah_attr.is_global;

	end_move(&p.a, IBV_QPS_INIT);
	p.a.attr.ah_attr.is_global = true;
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, ah_attr.grh.sgid_index, 255, "sgid_index");
	EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, ah_attr.grh.sgid_index, RVT_MAX_GIDS - 1, "sgid_index");
	if (needs_grh)
		EXPECT_BAD_VALUE(&p.a, IBV_QPS_RTR, ah_attr.is_global, false, "GRH");
	EXPECT_TEXT(test_log(), "sgid_index");
}

TEST(a_query_returns_what_was_set)
{
	struct pair p = pair_connect(IBV_QPT_RC, .signal_all = true);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	DONE(rvt_query_qp(p.a.qp, &attr, ~0, &init));
	EXPECT_EQ(attr.qp_state, IBV_QPS_RTS);
	EXPECT_EQ(p.a.qp->state, IBV_QPS_RTS);
	EXPECT_EQ(attr.path_mtu, p.a.attr.path_mtu);
	EXPECT_EQ(attr.dest_qp_num, p.b.qp->qp_num);
	EXPECT_EQ(attr.sq_psn, p.a.attr.sq_psn);
	EXPECT_EQ(attr.rq_psn, p.a.attr.rq_psn);
	EXPECT_EQ(attr.qp_access_flags, p.a.attr.qp_access_flags);
	EXPECT_EQ(attr.max_rd_atomic, p.a.attr.max_rd_atomic);
	EXPECT_EQ(attr.max_dest_rd_atomic, p.a.attr.max_dest_rd_atomic);
	EXPECT_EQ(attr.min_rnr_timer, p.a.attr.min_rnr_timer);
	EXPECT_EQ(attr.timeout, p.a.attr.timeout);
	EXPECT_EQ(attr.retry_cnt, p.a.attr.retry_cnt);
	EXPECT_EQ(attr.rnr_retry, p.a.attr.rnr_retry);
	EXPECT_EQ(attr.port_num, 1);
	EXPECT(rvt_gid_equal(&attr.ah_attr.grh.dgid, &p.a.attr.ah_attr.grh.dgid));
	EXPECT(!memcmp(&init.cap, &p.a.cap, sizeof(init.cap)));
	EXPECT(!memcmp(&attr.cap, &p.a.cap, sizeof(attr.cap)));
	EXPECT(init.send_cq == p.a.send_cq && init.recv_cq == p.a.recv_cq && !init.srq);
	EXPECT(init.qp_type == IBV_QPT_RC && init.sq_sig_all);
}

TEST(the_first_request_in_rtr_establishes_communication_once)
{
	struct pair p = pair_create();

	for (int round = 0; round < 2; round++) {
		end_move(&p.a, IBV_QPS_RTS);
		end_move(&p.b, IBV_QPS_RTR);
		expect_working(&p.a, &p.b);
		expect_event(&p.b, IBV_EVENT_COMM_EST, p.b.qp);
		expect_working(&p.a, &p.b);
		rvt_comm_est(p.b.qp);
		EXPECT_EQ(count_events(&p.b, IBV_EVENT_COMM_EST), 0);
		EXPECT_EQ(count_events(&p.a, IBV_EVENT_COMM_EST), 0);
		end_move(&p.a, IBV_QPS_RESET);
		end_move(&p.b, IBV_QPS_RESET);
	}
}

static void drain_and_notify(struct end *end)
{
	end->attr.en_sqd_async_notify = 1;
	DONE(try_move(end, IBV_QPS_SQD, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
}

TEST(a_drain_finishes_started_requests_and_holds_new_ones)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	need_software_transport(&p.a, "has no event for a drained send queue");
	post_send(&p.a, &p.b, 5000);
	bench_settle();
	drain_and_notify(&p.a);
	post_write(&p.a, &p.b, 9000);
	EXPECT(qp_attributes(p.a.qp).sq_draining);
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_SQ_DRAINED), 0);

	post_receive(&p.b);
	expect_event(&p.a, IBV_EVENT_SQ_DRAINED, p.a.qp);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 1);
	expect_silence(&p.a);
	EXPECT(arrived(&p.a, &p.b, 5000));
	EXPECT(!qp_attributes(p.a.qp).sq_draining);
	post_write(&p.b, &p.a, 8);
	expect_completion(&p.b, IBV_WC_SUCCESS);

	end_move(&p.a, IBV_QPS_RTS);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_SUCCESS).wr_id, 2);
}

TEST(a_qp_in_sqd_holds_new_requests_and_still_answers)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	end_move(&p.a, IBV_QPS_SQD);
	post_write(&p.a, &p.b, 9000);
	expect_silence(&p.a);
	EXPECT(untouched(&p.b, 0, 9000));
	post_write(&p.b, &p.a, 0);
	expect_completion(&p.b, IBV_WC_SUCCESS);
	end_move(&p.a, IBV_QPS_RTS);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(arrived(&p.a, &p.b, 9000));
}

TEST(an_idle_qp_drains_at_once_and_says_so_only_if_asked)
{
	struct pair p = pair_connect(IBV_QPT_RC);

	need_software_transport(&p.a, "has no event for a drained send queue");
	end_move(&p.a, IBV_QPS_SQD);
	bench_settle();
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_SQ_DRAINED), 0);
	end_move(&p.a, IBV_QPS_RTS);
	drain_and_notify(&p.a);
	expect_event(&p.a, IBV_EVENT_SQ_DRAINED, p.a.qp);
}

static void fail_only_the_send_queue(enum ibv_qp_type type)
{
	struct pair p = pair_connect(type);
	struct ibv_send_wr *bad = request(&p.a, &p.b, IBV_WR_SEND, 8);

	need_software_transport(&p.a, "cannot fail only the send queue");
	bad->sg_list[0].lkey ^= 1;
	bad->next = request(&p.a, &p.b, IBV_WR_SEND, 8);
	post(&p.a, bad);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_LOC_PROT_ERR).wr_id, 1);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_SQE);
	post_send(&p.a, &p.b, 8);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
	EXPECT_EQ(expect_completion(&p.a, IBV_WC_WR_FLUSH_ERR).wr_id, 3);
	expect_working(&p.b, &p.a);
	end_move(&p.a, IBV_QPS_RTS);
	expect_working(&p.a, &p.b);
}

TEST(a_send_error_on_uc_leads_to_sqe_and_back)
{
	fail_only_the_send_queue(IBV_QPT_UC);
}

TEST(a_send_error_on_ud_leads_to_sqe_and_back)
{
	fail_only_the_send_queue(IBV_QPT_UD);
}
