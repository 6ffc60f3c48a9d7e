/* SPDX-License-Identifier: BSD-3-Clause */
/* How two QPs agree on selective retransmission, and when they do not. */
#include "app/test/fixture/wire.h"

SUITE("lossy/opfn", SUITE_NO_EAL);

#define SELECTIVE 8
#define ECHO_BYTE 8

static bool is_selective(const struct end *end)
{
	return rvt_qp_of(end->qp)->selective != NULL;
}

/* The first exchange shows each end the other's advertisement, and the second its echo. */
static void chat(struct pair *p)
{
	expect_working(&p->a, &p->b);
	expect_working(&p->b, &p->a);
	bench_settle();
}

static bool count_nonstandard(struct link_packet *packet, void *count)
{
	*(int *)count += packet->bytes[BTH_UNCOVERED_BYTE] || packet->bytes[ECHO_BYTE] & 0x7f ||
			 packet->bytes[0] >= 0xc0 || packet->bytes[0] == OP_RC_COMPARE_SWAP;
	return true;
}

TEST(ends_agree_unseen_by_the_application)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1", .signal_all = true, .depth = 1);

	wire_record(p.link);
	chat(&p);
	EXPECT(is_selective(&p.a) && is_selective(&p.b));
	EXPECT_EQ(wire_frame(OP_RC_COMPARE_SWAP, 0).address, UINT64_MAX);
	EXPECT_EQ(wire_frame(OP_RC_COMPARE_SWAP, 0).compare & 0xf, SELECTIVE);
	expect_silence(&p.a);
	expect_silence(&p.b);
	chat(&p);
}

TEST(negotiation_needs_no_rights_and_no_atomic_depth)
{
	struct pair p = pair_create(.type = IBV_QPT_RC, .keys = "opfn=1");

	p.a.attr.qp_access_flags = p.b.attr.qp_access_flags = 0;
	p.a.attr.max_rd_atomic = p.b.attr.max_rd_atomic = 0;
	p.a.attr.max_dest_rd_atomic = p.b.attr.max_dest_rd_atomic = 0;
	pair_start(&p);
	chat(&p);
	EXPECT(is_selective(&p.a) && is_selective(&p.b));
}

TEST(by_default_nothing_outside_the_standard_is_sent_even_under_loss)
{
	struct pair p = pair_connect(IBV_QPT_RC);
	int nonstandard = 0;

	link_set_tap(p.link, count_nonstandard, &nonstandard);
	link_drop_next(p.link, OP_RC_SEND_ONLY);
	chat(&p);
	link_set_tap(p.link, NULL, NULL);
	EXPECT_EQ(nonstandard, 0);
}

TEST(a_connection_manager_can_allow_opfn_unless_it_is_off)
{
	struct pair on = pair_create(.type = IBV_QPT_RC);
	struct pair off = pair_create(.type = IBV_QPT_RC, .keys = "opfn=0");
	struct pair *pairs[] = {&on, &off};

	for (int i = 0; i < 2; i++) {
		rvt_allow_opfn(pairs[i]->a.qp);
		rvt_allow_opfn(pairs[i]->b.qp);
		pair_start(pairs[i]);
		chat(pairs[i]);
	}
	EXPECT(is_selective(&on.a) && is_selective(&on.b));
	EXPECT(!is_selective(&off.a) && !is_selective(&off.b));
}

static bool flip_uncovered_bits(struct link_packet *packet, void *arg __rte_unused)
{
	packet->bytes[BTH_UNCOVERED_BYTE] ^= 0xff;
	return true;
}

TEST(a_flipped_bit_does_not_make_a_plain_peer_be_asked)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1", .b_keys = "opfn=0");

	link_set_tap(p.link, flip_uncovered_bits, NULL);
	chat(&p);
	chat(&p);
	EXPECT_EQ(counted(p.a.context, "opfn_requests"), 0);
	EXPECT(!is_selective(&p.a));
}

TEST(both_ends_may_ask_at_once)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1");

	link_set_conditions(p.link, &(struct link_conditions){.delay = 10 * LINK_US});
	post_write(&p.a, &p.b, 8);
	post_write(&p.b, &p.a, 8);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	expect_completion(&p.b, IBV_WC_SUCCESS);
	bench_settle();
	EXPECT_EQ(counted(p.a.context, "opfn_requests"), 1);
	EXPECT_EQ(counted(p.b.context, "opfn_requests"), 1);
	EXPECT(is_selective(&p.a) && is_selective(&p.b));
}

TEST(a_qp_that_is_only_ready_to_receive_relies_on_its_peer)
{
	struct pair p = pair_create(.type = IBV_QPT_RC, .keys = "opfn=1");

	end_move(&p.a, IBV_QPS_RTS);
	end_move(&p.b, IBV_QPS_RTR);
	expect_working(&p.a, &p.b);
	bench_settle();
	EXPECT_EQ(counted(p.b.context, "opfn_requests"), 0);
	EXPECT(is_selective(&p.a) && is_selective(&p.b));
}

static void ignore_result(struct rvt_qp *qp __rte_unused, enum ibv_wc_status status __rte_unused,
			  uint64_t value __rte_unused)
{
}

TEST(a_busy_slot_only_delays_the_request)
{
	struct pair p = pair_create(.type = IBV_QPT_RC, .keys = "opfn=1");
	struct rvt_qp *qp = rvt_qp_of(p.a.qp);
	struct ibv_send_wr *add = request(&p.a, &p.b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

	end_move(&p.a, IBV_QPS_RTS);
	end_move(&p.b, IBV_QPS_RTR);
	post_write(&p.a, &p.b, 8);
	add->wr.atomic.compare_add = 7;
	DONE(rvt_post_reserved(qp, add, ignore_result));
	expect_completion(&p.a, IBV_WC_SUCCESS);
	EXPECT(qp->opfn.asking && !qp->opfn.current);
	bench_settle();
	EXPECT_EQ(counter_of(&p.b), 7);
	EXPECT(is_selective(&p.a));
}

TEST(unknown_codes_and_parameters_are_declined)
{
	static const uint64_t requests[] = {0x1230, 0x1231, 0x123f, 0x1230 | SELECTIVE};
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1");

	wire_record_and_mute(&p.a);
	for (unsigned int i = 0; i < RTE_DIM(requests); i++) {
		wire_send(&p.a, (struct frame){.opcode = OP_RC_COMPARE_SWAP,
					       .psn = psn_of(&p.a, i),
					       .address = UINT64_MAX,
					       .compare = requests[i]});
		bench_settle();
		EXPECT_EQ(wire_frame(OP_RC_ATOMIC_ACK, i).original, requests[i] & 0xf);
	}
	EXPECT(!is_selective(&p.b));
	EXPECT_EQ(state_of(&p.b), IBV_QPS_RTS);
}

static void survive_silence(uint8_t lost)
{
	struct pair p = pair_create(.type = IBV_QPT_RC, .keys = "opfn=1");

	end_move(&p.a, IBV_QPS_RTS);
	end_move(&p.b, IBV_QPS_RTR);
	wire_lose_every(p.link, lost);
	expect_working(&p.a, &p.b);
	WAIT_UNTIL(rvt_qp_of(p.a.qp)->opfn.abandoned);
	link_set_tap(p.link, NULL, NULL);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_RTS);
	expect_silence(&p.a);
	expect_working(&p.a, &p.b);
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_READ, 128 * 1024);
}

TEST(a_request_that_never_arrives_does_not_fail_the_qp)
{
	survive_silence(OP_RC_COMPARE_SWAP);
}

TEST(a_reply_that_never_arrives_does_not_fail_the_qp)
{
	survive_silence(OP_RC_ATOMIC_ACK);
}

TEST(a_return_to_rts_negotiates_again)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1");
	uint64_t requests;

	chat(&p);
	requests = counted(p.a.context, "opfn_requests");
	DONE(rvt_modify_qp(p.a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_SQD}, IBV_QP_STATE));
	DONE(rvt_modify_qp(p.a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE));
	chat(&p);
	EXPECT_EQ(counted(p.a.context, "opfn_requests"), requests + 1);
	EXPECT(is_selective(&p.a));
}

TEST(error_and_reset_drop_what_was_agreed)
{
	struct pair p = pair_connect(IBV_QPT_RC, .keys = "opfn=1");

	chat(&p);
	end_move(&p.a, IBV_QPS_ERR);
	end_move(&p.b, IBV_QPS_RESET);
	EXPECT(!is_selective(&p.a) && !is_selective(&p.b));
	pair_restart(&p);
	chat(&p);
	EXPECT(is_selective(&p.a) && is_selective(&p.b));
}
