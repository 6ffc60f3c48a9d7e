/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Unless its QP is reset or destroyed, each signalled, failed or flushed request completes exactly
 * once, in order.
 */
#include "card.h"
#include "drivers/net/bnxt/poll.h"
#include "engine/progress.h"

SUITE("drivers/bnxt/flush");

#define FLUSHED IBV_WC_WR_FLUSH_ERR

/* The card takes no sends, so that the test can say how they end. */
#define held_pair(...) held(cards_connect(IBV_QPT_RC, ##__VA_ARGS__))

static struct pair held(struct pair pair)
{
	card_set(CARD_A, "hold");
	return pair;
}

static void expect_all_consumed(struct end *end)
{
	expect_silence(end);
	EXPECT_EQ(card_counts(CARD_A).unread_cqes, 0);
}

TEST(two_failed_qps_flush_into_one_array)
{
	struct pair p = held_pair(), q = pair_started(pair_sibling(&p));
	struct ibv_wc wc[16];

	post_sends(&p.a, &p.b, 3);
	post_sends(&q.a, &q.b, 2);
	end_move(&p.a, IBV_QPS_ERR);
	end_move(&q.a, IBV_QPS_ERR);
	REQUIRE_EQ(rvt_poll_cq(p.a.send_cq, RTE_DIM(wc), wc), 5);
	for (int i = 0; i < 5; i++) {
		EXPECT_EQ(wc[i].status, FLUSHED);
		EXPECT_EQ(wc[i].qp_num, (i < 3 ? p : q).a.qp->qp_num);
		EXPECT_EQ(wc[i].wr_id, i % 3 + 1);
	}
}

static void expect_flushes_within(struct ibv_cq *cq, int budget, int total)
{
	struct ibv_wc wc[16], guard;
	int expected;

	memset(&guard, 0xa5, sizeof(guard));
	do {
		expected = RTE_MIN(budget, total);
		memset(wc, 0xa5, sizeof(wc));
		EXPECT_EQ(rvt_poll_cq(cq, budget, wc), expected);
		EXPECT(!memcmp((char *)&wc[expected], (char *)&guard, sizeof(guard)));
		total -= expected;
	} while (expected);
}

TEST(a_flush_keeps_to_the_callers_budget)
{
	struct pair p = held_pair(.one_cq = true), q = pair_started(pair_sibling(&p));

	for (int sends = 0; sends <= 3; sends += 3) {
		for (int budget = 1; budget < 16; budget++) {
			test_context("%d sends, budget %d", sends, budget);
			post_receives(&p.a, 4);
			post_receives(&q.a, 4);
			post_sends(&q.a, &q.b, sends);
			end_move(&p.a, IBV_QPS_ERR);
			end_move(&q.a, IBV_QPS_ERR);
			expect_flushes_within(p.a.recv_cq, budget, 8 + sends);
			pair_restart(&p);
			pair_restart(&q);
		}
	}
}

TEST(posts_in_the_error_state_are_flushed_and_early_sends_refused)
{
	struct pair p = cards_create(&(struct setup){0});

	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_RTR; state++) {
		end_move(&p.a, state);
		EXPECT_EQ(try_post(&p.a, request(&p.a, &p.b, IBV_WR_SEND, 8)), EINVAL);
	}
	end_move(&p.a, IBV_QPS_ERR);
	for (int round = 0; round < 3; round++) { /* the lists have drained before each */
		post_send(&p.a, &p.b, 8);
		post_receive(&p.a);
		EXPECT_EQ(expect_completion(&p.a, FLUSHED).wr_id, p.a.sends);
		EXPECT_EQ(expect_receive(&p.a, FLUSHED).wr_id, p.a.receives);
		expect_silence(&p.a);
	}
}

TEST(a_reset_leaves_nothing_stale_on_any_lap_of_the_cq)
{
	struct pair p = cards_connect(IBV_QPT_RC, .cq_entries = 64, .one_cq = true);

	card_set(CARD_A, "coalesce=0");
	/* The card's ring has 128 entries, and each round leaves about 30 unread. */
	for (int round = 0; round < 16; round++) {
		uint64_t before = card_counts(CARD_A).cqes;

		test_context("round %d", round);
		post_receives(&p.a, 2);
		for (int i = 0; i < 27; i++)
			post_write(&p.a, &p.b, 8);
		WAIT_UNTIL(card_counts(CARD_A).cqes >= before + 27);
		end_move(&p.a, IBV_QPS_ERR);
		pair_restart(&p);
		expect_silence(&p.a);
		expect_working(&p.a, &p.b);
		expect_working(&p.b, &p.a);
	}
	EXPECT(card_counts(CARD_A).cqes > 3 * 128);
}

/* Polls a CQ on a thread of its own, and checks that the wr_ids of one QP come in order. */
struct watcher {
	pthread_t thread;
	struct ibv_cq *cq;
	uint32_t qpn;
	atomic_bool stop;
	atomic_uint seen, disorder, strangers_failed;
};

static void *watch(void *arg)
{
	struct watcher *watcher = arg;
	struct ibv_wc wc;

	while (!watcher->stop) {
		if (rvt_poll_cq(watcher->cq, 1, &wc) != 1)
			sched_yield();
		else if (wc.qp_num == watcher->qpn)
			watcher->disorder += wc.wr_id != ++watcher->seen;
		else
			watcher->strangers_failed += wc.status != IBV_WC_SUCCESS;
	}
	return NULL;
}

static void stop_watching(void *arg)
{
	struct watcher *watcher = arg;

	watcher->stop = true;
	pthread_join(watcher->thread, NULL);
}

static struct watcher *start_watching(struct ibv_cq *cq, const struct end *end)
{
	struct watcher *watcher = test_alloc(sizeof(*watcher));

	watcher->cq = cq;
	watcher->qpn = end->qp->qp_num;
	REQUIRE_EQ(pthread_create(&watcher->thread, NULL, watch, watcher), 0);
	test_defer(stop_watching, watcher);
	return watcher;
}

TEST(destroying_a_busy_qp_harms_no_other)
{
	struct pair p = cards_connect(IBV_QPT_RC, .cq_entries = 4096);
	struct watcher *watcher = start_watching(p.a.send_cq, &p.a);

	for (unsigned int round = 1; round <= 20; round++) {
		struct pair victim = pair_started(pair_sibling(&p)); /* in the last one's memory */

		for (int i = 0; i < 16; i++)
			post_write(&victim.a, &victim.b, 4096);
		post_write(&p.a, &p.b, 8);
		DONE(rvt_destroy_qp(victim.a.qp));
		DONE(rvt_destroy_qp(victim.b.qp));
		WAIT_UNTIL(watcher->seen == round);
	}
	EXPECT_EQ(watcher->disorder, 0);
	EXPECT_EQ(watcher->strangers_failed, 0);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_RTS);
}

TEST(the_terminal_entry_of_a_destroyed_qp_yields_nothing)
{
	struct pair p = held_pair(), victim = pair_started(pair_sibling(&p));

	post_sends(&victim.a, &victim.b, 3);
	post_receives(&victim.a, 3);
	INJECT(CARD_A, &victim.a, rvt_thor_terminate, 1);
	DONE(rvt_destroy_qp(victim.a.qp));
	victim = pair_started(pair_sibling(&p));
	post_receives(&victim.a, 3);
	expect_all_consumed(&p.a);
	EXPECT_EQ(state_of(&victim.a), IBV_QPS_RTS);
}

TEST(a_terminal_entry_after_a_reset_leaves_the_qp_in_reset)
{
	struct pair p = held_pair();

	end_move(&p.a, IBV_QPS_RESET);
	INJECT(CARD_A, &p.a, rvt_thor_terminate, RVT_THOR_NO_INDEX);
	expect_all_consumed(&p.a);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_RESET);
}

static void *reset(void *qp)
{
	rvt_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE);
	return NULL;
}

/*
 * The card ends a send as a reset begins. The test polls that entry when the firmware has reset the
 * QP, but the driver has not yet scrubbed the CQ.
 */
static void poll_in_mid_reset(struct end *end, uint8_t status)
{
	uint64_t commands = card_counts(CARD_A).commands, limit = rvt_clock() + BENCH_TIMEOUT;
	struct rvt_cq *cq = rvt_cq_of(end->send_cq);
	struct rvt_qp *qp = rvt_qp_of(end->qp);
	pthread_t thread;

	/* With the token, the reset is past its own poll of the CQ. It then waits for this lock. */
	rvt_lock(&bnxt_of(end->context)->rcfw.lock);
	REQUIRE_EQ(pthread_create(&thread, NULL, reset, end->qp), 0);
	while (!rvt_biased_is_busy(&rvt_state_of(qp->engine)->token) && rvt_clock() < limit)
		sched_yield();
	INJECT(CARD_A, end, rvt_thor_complete_sends, 1, status);
	REQUIRE_THAT(rvt_biased_try(&cq->lock), "another thread polls the CQ");
	rvt_unlock(&bnxt_of(end->context)->rcfw.lock);
	while (card_counts(CARD_A).commands == commands && rvt_clock() < limit)
		sched_yield();
	rvt_bnxt_poll_cq(cq);
	rvt_biased_unlock(&cq->lock);
	pthread_join(thread, NULL);
	EXPECT_EQ(state_of(end), IBV_QPS_RESET);
}

TEST(an_error_polled_during_a_reset_does_not_undo_it)
{
	struct pair p = held(cards_connect(IBV_QPT_UD));
	uint64_t commands = card_counts(CARD_A).commands;

	post_send(&p.a, &p.b, 8);
	poll_in_mid_reset(&p.a, CARD_SEND_REMOTE_ACCESS);
	end_move(&p.a, IBV_QPS_INIT);
	EXPECT_EQ(card_counts(CARD_A).commands, commands + 2);
}

TEST(a_datagram_qps_receives_are_not_flushed_until_the_firmware_has_stopped_it)
{
	struct pair p = held(cards_connect(IBV_QPT_UD)), q = pair_started(pair_sibling(&p));

	post_receive(&p.a);
	post_send(&p.a, &p.b, 8);
	INJECT(CARD_A, &p.a, rvt_thor_complete_sends, 1, CARD_SEND_REMOTE_ACCESS);
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
	expect_receive(&p.a, FLUSHED);

	post_receive(&q.a);
	post_send(&q.a, &q.b, 8);
	card_set(CARD_A, "drop_command=1");
	INJECT(CARD_A, &q.a, rvt_thor_complete_sends, 1, CARD_SEND_REMOTE_ACCESS);
	expect_silence(&q.a);
	end_move(&q.a, IBV_QPS_ERR);
	expect_completion(&q.a, IBV_WC_REM_ACCESS_ERR);
	expect_receive(&q.a, FLUSHED);
}

TEST(modifying_a_qp_that_the_card_has_just_failed_says_so)
{
	struct pair p = held_pair();
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_SQD};

	post_send(&p.a, &p.b, 8);
	INJECT(CARD_A, &p.a, rvt_thor_complete_sends, 1, CARD_SEND_REMOTE_ACCESS);
	EXPECT_REFUSED(rvt_modify_qp(p.a.qp, &attr, IBV_QP_STATE), EINVAL, "it has failed");
	EXPECT_EQ(state_of(&p.a), IBV_QPS_ERR);
	expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR);
}

TEST(an_error_on_the_creq_alone_flushes_both_queues)
{
	struct pair p = held_pair();

	post_sends(&p.a, &p.b, 2);
	post_receives(&p.a, 3);
	INJECT(CARD_A, &p.a, rvt_thor_report_qp_error);
	expect_run(p.a.send_cq, FLUSHED, 1, 2);
	expect_run(p.a.recv_cq, FLUSHED, 1, 3);
	expect_event(&p.a, IBV_EVENT_QP_FATAL, p.a.qp);
	EXPECT_EQ(state_of(&p.a), IBV_QPS_ERR);
}

TEST(an_error_entry_blames_the_request_at_its_index)
{
	for (int creq_first = 0; creq_first < 2; creq_first++) {
		struct pair p = held_pair();

		post_unsignalled(&p.a, &p.b, IBV_WR_SEND);
		post_send(&p.a, &p.b, 8);
		post_unsignalled(&p.a, &p.b, IBV_WR_SEND);
		post_unsignalled(&p.a, &p.b, IBV_WR_SEND);
		INJECT(CARD_A, &p.a, rvt_thor_complete_sends, 3, CARD_SEND_REMOTE_ACCESS);
		if (creq_first) { /* the QP fails before its CQ is read */
			INJECT(CARD_A, &p.a, rvt_thor_report_qp_error);
			WAIT_UNTIL(state_of(&p.a) == IBV_QPS_ERR);
		}
		expect_run(p.a.send_cq, IBV_WC_SUCCESS, 2, 2);
		expect_run(p.a.send_cq, IBV_WC_REM_ACCESS_ERR, 3, 3);
		expect_run(p.a.send_cq, FLUSHED, 4, 4);
		expect_all_consumed(&p.a);
		bench_close(p.a.context);
		bench_close(p.b.context);
	}
}

TEST(a_terminal_entry_tells_delivered_sends_from_flushed_ones)
{
	struct pair p = held_pair();

	post_sends(&p.a, &p.b, 5);
	INJECT(CARD_A, &p.a, rvt_thor_terminate, 2);
	expect_run(p.a.send_cq, IBV_WC_SUCCESS, 1, 2);
	expect_run(p.a.send_cq, FLUSHED, 3, 5);
	pair_restart(&p);
	post_sends(&p.a, &p.b, 5);
	INJECT(CARD_A, &p.a, rvt_thor_terminate, RVT_THOR_NO_INDEX);
	expect_run(p.a.send_cq, FLUSHED, 6, 10);
	expect_all_consumed(&p.a);
}

TEST(entries_that_come_after_the_flush_are_dropped)
{
	struct pair p = held_pair();

	post_sends(&p.a, &p.b, 3);
	post_receives(&p.a, 2);
	INJECT(CARD_A, &p.a, rvt_thor_report_qp_error);
	expect_run(p.a.send_cq, FLUSHED, 1, 1);
	expect_run(p.a.recv_cq, FLUSHED, 1, 2);
	INJECT(CARD_A, &p.a, rvt_thor_complete_sends, 2, CARD_OK);
	INJECT(CARD_A, &p.a, rvt_thor_complete_receive, CARD_OK);
	expect_run(p.a.send_cq, FLUSHED, 2, 3);
	expect_all_consumed(&p.a);
}

TEST(a_failed_qp_leaves_its_srq_whole)
{
	struct pair p = cards_connect(IBV_QPT_RC, .srq = true, .depth = 8);
	struct pair q = pair_started(pair_sibling(&p)), doomed = pair_started(pair_sibling(&p));

	post_receives(&p.a, 4);
	INJECT(CARD_A, &q.a, rvt_thor_complete_receive, CARD_RECEIVE_LENGTH);
	expect_run(p.a.recv_cq, IBV_WC_LOC_LEN_ERR, 1, 1);
	expect_event(&p.a, IBV_EVENT_QP_LAST_WQE_REACHED, q.a.qp);
	INJECT(CARD_A, &doomed.a, rvt_thor_complete_receive, CARD_OK);
	DONE(rvt_destroy_qp(doomed.a.qp)); /* with that entry unread */
	post_sends(&p.b, &p.a, 2);
	expect_run(p.a.recv_cq, IBV_WC_SUCCESS, 3, 4);
	post_receives(&p.a, 8); /* so every tag is free again */
	EXPECT_EQ(try_post_receive(&p.a, NULL, 0), ENOMEM);
}

TEST(the_cards_own_flushes_are_consumed_and_never_reported)
{
	struct pair p = cards_connect(IBV_QPT_RC, .cq_entries = 64);

	post_receives(&p.a, 5);
	for (int round = 0; round < 8; round++) { /* three times what the card's ring holds */
		for (int i = 0; i < 50; i++)
			INJECT(CARD_A, &p.a, rvt_thor_complete_receive, RVT_THOR_HARDWARE_FLUSH);
		if (!round)
			expect_run(p.a.recv_cq, FLUSHED, 1, 5);
		expect_all_consumed(&p.a);
	}
}

TEST(the_cards_flush_of_a_shared_receive_is_reported)
{
	struct pair p = cards_connect(IBV_QPT_RC, .srq = true);

	post_receives(&p.a, 3);
	INJECT(CARD_A, &p.a, rvt_thor_complete_receive, RVT_THOR_HARDWARE_FLUSH);
	expect_run(p.a.recv_cq, FLUSHED, 1, 1);
	expect_all_consumed(&p.a);
}

static void expect_fields(struct ibv_wc wc, enum ibv_wc_opcode opcode, uint32_t vendor_err)
{
	EXPECT_EQ(wc.opcode, opcode);
	EXPECT_EQ(wc.vendor_err, vendor_err);
	EXPECT_EQ(wc.wc_flags, 0);
}

/* The fixture polls into 0xff bytes. */
TEST(failed_and_flushed_completions_have_every_field_set)
{
	struct pair p = held_pair();

	post_read(&p.a, &p.b, 8);
	post_write(&p.a, &p.b, 8);
	post_fetch_add(&p.a, &p.b, 1);
	post_receives(&p.a, 2);
	INJECT(CARD_A, &p.a, rvt_thor_complete_receive, CARD_RECEIVE_LENGTH);
	INJECT(CARD_A, &p.a, rvt_thor_complete_sends, 1, CARD_SEND_REMOTE_ACCESS);
	expect_fields(expect_completion(&p.a, IBV_WC_REM_ACCESS_ERR), IBV_WC_RDMA_READ,
		      CARD_SEND_REMOTE_ACCESS);
	expect_fields(expect_completion(&p.a, FLUSHED), IBV_WC_RDMA_WRITE, 0);
	expect_fields(expect_completion(&p.a, FLUSHED), IBV_WC_FETCH_ADD, 0);
	expect_fields(expect_receive(&p.a, IBV_WC_LOC_LEN_ERR), IBV_WC_RECV, CARD_RECEIVE_LENGTH);
	expect_fields(expect_receive(&p.a, FLUSHED), IBV_WC_RECV, 0);
}

TEST(two_threads_flush_the_two_queues_exactly_once)
{
	struct pair p = held_pair();
	struct watcher *sends = start_watching(p.a.send_cq, &p.a);
	struct watcher *receives = start_watching(p.a.recv_cq, &p.a);

	for (int round = 0; round < 30; round++) {
		post_sends(&p.a, &p.b, 20);
		post_receives(&p.a, 20);
		INJECT(CARD_A, &p.a, rvt_thor_terminate, round % 20);
		WAIT_UNTIL(sends->seen >= p.a.sends && receives->seen >= p.a.receives);
		pair_restart(&p);
	}
	EXPECT_EQ(sends->seen, p.a.sends);
	EXPECT_EQ(receives->seen, p.a.receives);
	EXPECT_EQ(sends->disorder + receives->disorder, 0);
}

TEST(drained_qps_cost_a_poll_nothing)
{
	struct pair p = cards_connect(IBV_QPT_RC, .depth = 1, .cq_entries = 2048);
	struct rvt_cq *cq = rvt_cq_of(p.a.recv_cq);

	card_set(CARD_A, "prompt");
	for (int i = 0; i < 1000; i++) {
		struct end failed = end_sibling(&p.a);

		end_move(&failed, IBV_QPS_INIT);
		post_receive(&failed);
		end_move(&failed, IBV_QPS_ERR);
	}
	for (int i = 0; i < 1000; i++)
		expect_receive(&p.a, FLUSHED);
	expect_all_consumed(&p.a);
	EXPECT(!rvt_cq_has_flushes(cq) && !rvt_signal_pending(&cq->failed));
}

TEST(a_poll_waits_for_no_lock_of_the_device)
{
	struct pair p = held_pair();
	struct rvt_device *device = rvt_device_of(p.a.context);
	struct watcher *watcher = start_watching(p.a.send_cq, &p.a);
	uint64_t limit = bench_now() + BENCH_TIMEOUT;

	post_sends(&p.a, &p.b, 2);
	pthread_mutex_lock(&device->state->mutex);
	rvt_engines_hold(device);
	ON_CARD(CARD_A, rvt_thor_terminate(model, p.a.qp->qp_num, 1));
	while (watcher->seen < 2 && bench_now() < limit)
		sched_yield();
	EXPECT_EQ(watcher->seen, 2);
	rvt_engines_release(device);
	pthread_mutex_unlock(&device->state->mutex);
}
