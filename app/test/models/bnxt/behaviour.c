/* SPDX-License-Identifier: BSD-3-Clause */
/* What the model does for a right driver: traffic, errors, and each fault that a test can inject.
 */
#include <stdio.h>
#include <unistd.h>

#include "rig.h"
#include "util/random.h"

SUITE("models/bnxt/behaviour");

#define HALF (RIG_BUFFER / 2)
#define BTH 42 /* its offset in a frame */

enum {
	STATE_RTS = 3,
	STATE_ERROR = 6
};

static void expect_no_violation(void *arg)
{
	const struct rig *rig = arg;

	if (rig->model)
		EXPECT_THAT(!rig->model->violations, "%s", rig->model->first_violation);
}

static struct rig *open_with(struct rig *rig)
{
	uint64_t random = 1;

	rig_open(rig);
	for (size_t i = 0; i < HALF; i++)
		*rig_byte(rig, i) = rvt_random(&random);
	test_defer(expect_no_violation, rig);
	return rig;
}

static struct rig *opened(const char *options)
{
	return open_with(rig_create(options, NULL));
}

static struct rig *opened_for_datagrams(const char *options)
{
	struct rig *rig = rig_create(options, NULL);

	rig->datagrams = true;
	return open_with(rig);
}

#define EXPECT_CQE(rig, ...) expect_cqe(rig, &(struct cqe){__VA_ARGS__}, __LINE__)

/* Only the CQEs of sends, and TERM, have an index. */
static struct cqe expect_cqe(struct rig *rig, const struct cqe *expected, int line)
{
	struct cqe cqe = rig_poll(rig);
	bool indexed = cqe.type == CQE_SEND || cqe.type == CQE_TERMINAL;

	test_check(cqe.type == expected->type && cqe.status == expected->status &&
			   (!indexed || cqe.index == expected->index),
		   __FILE__, line, "the CQE has type %d, status %u and index %u", cqe.type,
		   cqe.status, cqe.index);
	return cqe;
}

static bool same(struct rig *rig, size_t a, size_t b, size_t length)
{
	while (length && *rig_byte(rig, a++) == *rig_byte(rig, b++))
		length--;
	return !length;
}

static struct rvt_thor_counts counts(const struct rig *rig)
{
	return rvt_thor_counts(rig->model);
}

/* Waits until the card has reported every send of a, and counts the receives on the way. */
static unsigned int finish(struct rig *rig)
{
	for (unsigned int receives = 0;;) {
		struct cqe cqe = rig_poll(rig);

		REQUIRE_THAT((cqe.type == CQE_SEND || cqe.type == CQE_RC) && !cqe.status,
			     "a CQE has type %d and status %u", cqe.type, cqe.status);
		if (cqe.type == CQE_SEND && cqe.index == (uint16_t)rig->a.sq.cursor)
			return receives;
		receives += cqe.type == CQE_RC;
	}
}

TEST(every_operation_survives_loss_exactly_once)
{
	const uint32_t sent = HALF, written = HALF + 8192, read = HALF + 16384, word = HALF + 24576;
	struct rig *rig = opened("loss_ppm=50000");
	uint64_t random = 2;

	for (uint64_t round = 0; round < 1000; round++) {
		uint32_t from = rvt_random(&random) % 20000, length = rvt_random(&random) % 8192;

		test_context("round %d", (int)round);
		rig_post_receive(rig, &rig->b, sent, 8192);
		rig_post(rig, &rig->a, READ, .local = read, .remote = from, .length = length);
		rig_post(rig, &rig->a, SEND, .local = from, .length = length);
		rig_post(rig, &rig->a, FETCH_ADD, .local = word + 8, .remote = word, .length = 8,
			 .operand = 1);
		rig_post(rig, &rig->a, COMPARE_SWAP, SIGNAL, .local = word + 16, .remote = word,
			 .length = 8, .compare = 2 * round + 1, .operand = 2 * round + 2);
		rig_post(rig, &rig->a, WRITE, SIGNAL, .local = from, .remote = written,
			 .length = length);
		REQUIRE_EQ(finish(rig), 1);
		REQUIRE(same(rig, from, sent, length) && same(rig, from, written, length) &&
			same(rig, from, read, length));
		REQUIRE_EQ(peek(rig_byte(rig, word), 0, 8), 2 * round + 2);
		REQUIRE_EQ(peek(rig_byte(rig, word), 8, 8), 2 * round);
		REQUIRE_EQ(peek(rig_byte(rig, word), 16, 8), 2 * round + 1);
	}
	EXPECT(counts(rig).retries > 100);
}

struct tap {
	uint8_t frame[2048];
	size_t length;
	bool loses;
};

static bool keep_first(void *arg, const uint8_t *frame, size_t length)
{
	struct tap *tap = arg;

	if (tap->length)
		return true;
	tap->length = length;
	memcpy(tap->frame, frame, length);
	return !tap->loses;
}

static struct tap *tap_first_frame(struct rig *rig, bool loses)
{
	struct tap *tap = test_alloc(sizeof(*tap));

	tap->loses = loses;
	rvt_thor_watch(rig->model, keep_first, tap);
	return tap;
}

TEST(immediate_is_big_endian_on_the_wire_only)
{
	struct rig *rig = opened("");
	const struct tap *tap = tap_first_frame(rig, false);
	struct cqe cqe;

	rig_post_receive(rig, &rig->b, HALF, 0);
	rig_post(rig, &rig->a, WRITE_IMMEDIATE, .remote = HALF, .length = 5,
		 .immediate = 0x01020304);
	cqe = EXPECT_CQE(rig, CQE_RC);
	EXPECT_EQ(cqe.immediate, 0x01020304);
	EXPECT_EQ(cqe.length, 5);
	EXPECT_EQ(cqe.flags, 0xa);
	EXPECT(!memcmp(tap->frame + BTH + 12 + 16, "\1\2\3\4", 4));
}

TEST(retransmission_follows_the_psn_entry)
{
	struct rig *rig = opened("");

	tap_first_frame(rig, true);
	rig_post(rig, &rig->a, WRITE, SIGNAL, .remote = HALF, .length = 8);
	rig_run(rig, 1);
	*rig_in(rig, &rig->a.sq.area, RIG_SQ_SIZE * 128) ^= 1;
	EXPECT_CQE(rig, CQE_SEND, 3, 1);
}

TEST(timeout_counts_from_the_send_after_an_idle_spell)
{
	struct rig *rig = opened("prompt");

	tap_first_frame(rig, true);
	rig->now += 1000000000;
	rig_post(rig, &rig->a, WRITE, SIGNAL, .remote = HALF, .length = 8);
	rig_run(rig, 250000);
	EXPECT_EQ(counts(rig).retries, 0);
	rig_run(rig, 50000);
	EXPECT_EQ(counts(rig).retries, 1);
	EXPECT_CQE(rig, CQE_SEND, 0, 1);
}

TEST(damaged_frame_is_dropped)
{
	struct rig *rig = opened("");
	struct tap *tap = tap_first_frame(rig, true);

	rig_post(rig, &rig->a, WRITE, SIGNAL, .remote = HALF, .length = 8);
	rig_run(rig, 1);
	tap->frame[tap->length - 5] ^= 1;
	rig_transmit(rig, tap->frame, tap->length);
	EXPECT_TEXT(test_log(), "its ICRC is wrong");
	rig_transmit(rig, tap->frame, tap->length - 1);
	EXPECT_TEXT(test_log(), "its lengths do not add up");
	EXPECT(!same(rig, 0, HALF, 8));
	tap->frame[tap->length - 5] ^= 1;
	tap->frame[22]--; /* the TTL is not covered */
	rig_transmit(rig, tap->frame, tap->length);
	EXPECT(same(rig, 0, HALF, 8));
}

TEST(keys_guard_every_access)
{
	static const struct {
		struct work work;
		struct sabotage sabotage;
		unsigned int status;
	} cases[] = {
		{{WRITE, .length = 8, .lkey = 1}, .status = 4},
		{{WRITE, .length = 8, .local = RIG_BUFFER - 7}, .status = 4},
		{{WRITE, .length = 8}, {ALLOCATE_MRW, 0, SET, {28, 4, 8}}, 4},
		{{READ, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 1}}, 4},
		{{WRITE, .length = 8, .rkey = 1}, .status = 7},
		{{WRITE, .length = 8}, {SEND_WQE, 0, FLIP, {24, 1, 1}}, 7},
		{{WRITE, .length = 2000, .remote = RIG_BUFFER - 1999}, .status = 7},
		{{WRITE, .length = 8}, {CREATE_QP, 1, SET, {60, 4, 8}}, 7},
		{{WRITE, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 4}}, 7},
		{{WRITE, .length = 8}, {MODIFY_QP, 3, FLIP, {25, 1, 2}}, 7},
		{{READ, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 2}}, 7},
		{{READ, .length = 8}, {MODIFY_QP, 3, FLIP, {25, 1, 4}}, 7},
		{{FETCH_ADD, .length = 8}, {REGISTER_MR, 0, FLIP, {17, 1, 8}}, 7},
		{{FETCH_ADD, .length = 8, .remote = 4}, .status = 6},
		{{FETCH_ADD, .length = 4}, .status = 2},
		{{SEND, .length = 8}, .status = 9},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rig *rig = rig_create("", NULL);
		bool remote = cases[i].status == 6 || cases[i].status == 7;

		test_context("case %zu", i);
		rig->sabotage = cases[i].sabotage;
		rig_open(rig);
		rig_post_work(rig, &rig->a, &cases[i].work);
		if (remote)
			EXPECT(EXPECT_CQE(rig, CQE_TERMINAL).qp == &rig->b);
		EXPECT_CQE(rig, CQE_SEND, cases[i].status, 1);
		EXPECT(EXPECT_CQE(rig, CQE_TERMINAL, 0, 1).qp == &rig->a);
		rig_drain_creq(rig);
		EXPECT_EQ(rig->qp_errors, remote);
		expect_no_violation(rig);
		rig_destroy(rig);
	}
}

TEST(short_receive_fails_both_ends)
{
	struct rig *rig = opened("");

	rig_post_receive(rig, &rig->b, HALF, 1500);
	rig_post(rig, &rig->a, SEND, .length = 1501);
	EXPECT_CQE(rig, CQE_RC, 2);
	EXPECT_CQE(rig, CQE_TERMINAL);
	EXPECT_CQE(rig, CQE_SEND, 6, 1);
	EXPECT_EQ(*rig_byte(rig, HALF + 1500), 0);
}

TEST(send_waits_out_an_rnr_nak)
{
	struct rig *rig = opened("");

	rig_post(rig, &rig->a, SEND, SIGNAL, .length = 8);
	rig_run(rig, 600000); /* the timer is 0.64 ms */
	EXPECT_EQ(counts(rig).frames_sent, 2);
	rig_post_receive(rig, &rig->b, HALF, 8);
	EXPECT_EQ(finish(rig), 1);
}

TEST(window_opens_part_of_a_region_until_invalidated)
{
	struct rig *rig = opened("");
	uint32_t key = rig_rcfw(rig, ALLOCATE_MRW, FIELDS({24, 2, 0x2004}, {28, 4, 7})) ^ 1;

	rig_post_fields(rig, &rig->b, 0,
			FIELDS({0, 3, 4 << 16 | SIGNAL << 8 | BIND}, {4, 1, 2}, {8, 4, rig->key},
			       {12, 4, key}, {16, 8, RIG_START + HALF}, {24, 4, 100}));
	EXPECT_CQE(rig, CQE_SEND, 0, 1);
	rig_post_receive(rig, &rig->b, 0, 0);
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 100, .rkey = key);
	rig_post(rig, &rig->a, SEND_INVALIDATE, .immediate = key);
	EXPECT_EQ(EXPECT_CQE(rig, CQE_RC).immediate, key);
	EXPECT(same(rig, 0, HALF, 100));
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 100, .rkey = key);
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 1);
	EXPECT_CQE(rig, CQE_SEND, 7, 3);
}

TEST(fast_registration_lasts_until_invalidated)
{
	struct rig *rig = opened("");
	uint32_t key = rig_rcfw(rig, ALLOCATE_MRW, FIELDS({24, 2, 0x2001}, {28, 4, 7})) ^ 1;

	rig_post_fields(rig, &rig->a, 0,
			FIELDS({0, 2, FENCE << 8 | FAST_REGISTER}, {4, 4, key}, {8, 4, 5000},
			       {15, 1, 2 << 6}, {16, 8, rig->region.root}, {24, 8, RIG_START}));
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 5000, .lkey = key);
	rig_post_fields(rig, &rig->a, 0, FIELDS({0, 2, FENCE << 8 | INVALIDATE}, {4, 4, key}));
	rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = 8, .lkey = key);
	EXPECT_CQE(rig, CQE_SEND, 4, 4);
	EXPECT(same(rig, 0, HALF, 5000));
}

TEST(datagram_comes_behind_its_ip_header)
{
	struct rig *rig = opened_for_datagrams("");
	struct cqe cqe;

	rig_post_receive(rig, &rig->b, HALF, 2000);
	rig_post(rig, &rig->a, SEND, .length = RIG_MTU);
	cqe = EXPECT_CQE(rig, CQE_UD);
	EXPECT_EQ(cqe.length, 40 + RIG_MTU);
	EXPECT_EQ(cqe.flags, 0x20);
	EXPECT_EQ(*rig_byte(rig, HALF + 20), 0x45);
	EXPECT(same(rig, 0, HALF + 40, RIG_MTU));
	rig_post(rig, &rig->a, SEND, .length = RIG_MTU + 1);
	EXPECT_CQE(rig, CQE_SEND, 2, 2);
}

TEST(ud_queue_stalls_until_rts_to_rts)
{
	struct rig *rig = opened_for_datagrams("ud_stall=3");

	for (int i = 1; i <= 4; i++)
		rig_post(rig, &rig->a, SEND, i == 4 ? SIGNAL : 0);
	EXPECT_CQE(rig, CQE_NONE);
	EXPECT_TEXT(rig->model->first_violation, "stalls");
	rig->model->violations--;
	rig_move(rig, &rig->a, STATE_RTS);
	EXPECT_CQE(rig, CQE_SEND, 0, 4);
	EXPECT_EQ(counts(rig).ud_refreshes, 1);
}

static unsigned int next_on(struct rig *rig, struct rig_ring *nq)
{
	const uint8_t *entry = rig_take(rig, nq, (nq == &rig->nq ? ROCE_BELL : L2_BELL) + BELL_NQ);

	return entry ? peek(entry, 0, 4) : 0;
}

static void deliver(struct rig *rig, uint8_t flags)
{
	rig_post(rig, &rig->a, SEND, flags);
	rig_run(rig, 100000);
}

TEST(srq_limit_fires_once)
{
	struct rig *rig = rig_create("", NULL);

	rig->shared = true;
	open_with(rig);
	for (int i = 0; i < 4; i++)
		rig_post_receive(rig, NULL, HALF, 8);
	rig_bell(rig, ROCE_BELL + BELL_SRQ_ENABLE, rig->srq.id, 0);
	rig_bell(rig, ROCE_BELL + BELL_SRQ_ARM, rig->srq.id, 3);
	for (unsigned int i = 0; i < 3; i++) {
		deliver(rig, 0);
		EXPECT_EQ(EXPECT_CQE(rig, CQE_RC).tag, i);
		EXPECT_EQ(next_on(rig, &rig->nq), i == 1 ? 0x132 : 0);
	}
	REQUIRE(rvt_thor_complete_receive(rig->model, rig->b.sq.id, RVT_THOR_HARDWARE_FLUSH));
	EXPECT_EQ(EXPECT_CQE(rig, CQE_RC, 8).tag, 3);
	EXPECT(!rvt_thor_complete_receive(rig->model, rig->b.sq.id, RVT_THOR_HARDWARE_FLUSH));
}

TEST(cq_notifies_only_when_armed_and_enabled)
{
	struct rig *rig = opened("");

	for (int i = 0; i < 2; i++)
		rig_post_receive(rig, &rig->b, HALF, 8);
	rig_bell(rig, ROCE_BELL + BELL_CQ_ENABLE, rig->cq.id, 0);
	rig_bell(rig, ROCE_BELL + BELL_ARM_SOLICITED, rig->cq.id, 0);
	deliver(rig, 0);
	EXPECT_EQ(next_on(rig, &rig->nq), 0);
	deliver(rig, SOLICIT);
	EXPECT_EQ(next_on(rig, &rig->nq), 0x30);
	rig_bell(rig, ROCE_BELL + BELL_ARM, rig->cq.id, 0);
	EXPECT_EQ(next_on(rig, &rig->nq), 0);
	rig_bell(rig, ROCE_BELL + BELL_CQ_ENABLE, rig->cq.id, 0);
	EXPECT_EQ(next_on(rig, &rig->nq), 0x30);
}

static void post_writes(struct rig *rig, unsigned int count)
{
	while (count--)
		rig_post(rig, &rig->a, WRITE, SIGNAL, .remote = HALF, .length = 8);
}

TEST(allowed_overrun_is_a_function_event)
{
	struct rig *rig = opened("overrun,coalesce=0");

	post_writes(rig, 20);
	rig_run(rig, 100000);
	rig_drain_creq(rig);
	EXPECT_EQ(rig->cq_errors, 1);
	EXPECT_EQ(counts(rig).unread_cqes, 15);
}

TEST(terminal_waits_for_room)
{
	struct rig *rig = opened("coalesce=0");

	post_writes(rig, 15);
	rig_run(rig, 100000);
	rig_move(rig, &rig->a, STATE_ERROR);
	for (unsigned int i = 1; i <= 15; i++)
		EXPECT_CQE(rig, CQE_SEND, 0, i);
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 15);
}

TEST(held_sends_go_on_release_and_coalesce)
{
	struct rig *rig = opened("hold,coalesce=2");

	post_writes(rig, 5);
	EXPECT_CQE(rig, CQE_NONE);
	EXPECT_EQ(counts(rig).send_doorbells, 5);
	rvt_model_set(rig->model, "hold=0");
	EXPECT_CQE(rig, CQE_SEND, 0, 5);
	EXPECT_EQ(counts(rig).coalesced, 4);
}

TEST(injected_endings_write_one_thing_each)
{
	struct rig *rig = opened("hold");
	uint32_t qpn = rig->a.sq.id;

	post_writes(rig, 7);
	rig_post_receive(rig, &rig->a, HALF, 8);
	REQUIRE(rvt_thor_complete_sends(rig->model, qpn, 1, 0));
	EXPECT_CQE(rig, CQE_SEND, 0, 1);
	REQUIRE(rvt_thor_complete_sends(rig->model, qpn, 3, 7));
	EXPECT_CQE(rig, CQE_SEND, 7, 4);
	REQUIRE(rvt_thor_terminate(rig->model, qpn, 2));
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 6);
	REQUIRE(rvt_thor_terminate(rig->model, qpn, RVT_THOR_NO_INDEX));
	EXPECT_CQE(rig, CQE_TERMINAL, 0, 0xffff);
	REQUIRE(rvt_thor_complete_receive(rig->model, qpn, RVT_THOR_HARDWARE_FLUSH));
	EXPECT_CQE(rig, CQE_RC, 8);
	REQUIRE(rvt_thor_complete_receive(rig->model, qpn, 0));
	EXPECT_CQE(rig, CQE_RC);
	REQUIRE(rvt_thor_report_qp_error(rig->model, rig->b.sq.id));
	rig_drain_creq(rig);
	EXPECT_EQ(rig->qp_errors, 1);
	EXPECT(!rvt_thor_complete_sends(rig->model, qpn, 2, 0));
	rvt_model_set(rig->model, "hold=0");
	EXPECT_CQE(rig, CQE_NONE);
}

TEST(mark_9060_lands_in_the_psn_entry)
{
	struct rig *rig = opened("mark_9060=2");

	post_writes(rig, 3);
	finish(rig);
	for (size_t i = 0; i < 3; i++)
		EXPECT_EQ(rig_in(rig, &rig->a.sq.area, RIG_SQ_SIZE * 128 + 16 * i)[7],
			  i == 1 ? 0x80 : 0);
	rig_post_fields(
		rig, &rig->a, 0,
		FIELDS({0, 2, (SIGNAL | FENCE) << 8 | BIND},
		       {12, 4, rig_rcfw(rig, ALLOCATE_MRW, FIELDS({24, 1, 2}, {28, 4, 7}))}));
	EXPECT_CQE(rig, CQE_SEND, 0, 4);
	EXPECT_EQ(counts(rig).phantoms, 1);
}

TEST(nothing_arrives_without_link_filter_mode_and_room)
{
	static const struct {
		const char *reason;
		struct sabotage sabotage;
	} cases[] = {
		{"the link is down", {PHY_CFG, 0, WITHHOLD}},
		{"no filter or mask admits it", {FILTER_ALLOC, 0, FLIP, {29, 1, 1}}},
		{"longer than the VNIC's MRU", {VNIC_CFG, 0, SET, {34, 2, 1024}}},
		{"its destination is not a GID", {MODIFY_QP, 1, FLIP, {47, 1, 2}}},
		{"not from the QP's peer", {MODIFY_QP, 4, FLIP, {47, 1, 2}}},
		{NULL, {VNIC_CFG, 0, SET, {16, 4, 0}}},	       /* no RoCE mode */
		{NULL, {FILTER_ALLOC, 0, SET, {16, 4, 0x11}}}, /* for L2 only */
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rig *rig = rig_create("shut=1", NULL);

		test_context("case %zu", i);
		rig->sabotage = cases[i].sabotage;
		open_with(rig);
		rig_post(rig, &rig->a, WRITE, .remote = HALF, .length = RIG_MTU);
		EXPECT_CQE(rig, CQE_SEND, 10, 1);
		EXPECT(!same(rig, 0, HALF, RIG_MTU));
		EXPECT_EQ(rig_count_frames(rig), cases[i].reason ? 0 : 8);
		if (cases[i].reason)
			EXPECT_TEXT(test_log(), cases[i].reason);
	}
}

TEST(broadcast_and_multicast_cross_the_cable_by_the_mask)
{
	const uint8_t broadcast[60] = {255, 255, 255, 255, 255, 255}, multicast[60] = {0x33, 0x33};
	struct rig *near, *far;
	char cable[64];

	snprintf(cable, sizeof(cable), "bnxt-model-test-%d", getpid());
	near = open_with(rig_create("", cable));
	far = open_with(rig_create("", cable));
	for (unsigned int mask = 0; mask < 4; mask++) {
		rig_hwrm(far, SET_RX_MASK, FIELDS({16, 4, far->vnic}, {20, 4, mask << 2}));
		rig_transmit(near, multicast, sizeof(multicast));
		EXPECT_EQ(rig_count_frames(far), mask & 1);
		rig_transmit(near, broadcast, sizeof(broadcast));
		EXPECT_EQ(rig_count_frames(far), mask >> 1);
	}
}

TEST(link_changes_and_echo_requests_are_events)
{
	struct rig *rig = opened("");
	const uint8_t *event;

	for (int up = 0; up < 2; up++) {
		rvt_model_set(rig->model, up ? "link=1" : "link=0");
		event = rig_take(rig, &rig->events, L2_BELL + BELL_NQ);
		REQUIRE(event && peek(event, 0, 4) == 0x2e);
		EXPECT_EQ(event[12] & 1, up);
	}
	rvt_model_set(rig->model, "echo");
	event = rig_take(rig, &rig->events, L2_BELL + BELL_NQ);
	REQUIRE(event && event[2] == 0x42);
	rig_hwrm(rig, ECHO_RESPONSE,
		 FIELDS({16, 4, peek(event, 12, 4)}, {20, 4, peek(event, 4, 4)}));
	EXPECT_EQ(counts(rig).echoes, 1);
}

static uint32_t read_health(struct rig *rig, uint32_t location)
{
	uint32_t offset = location & ~3u;

	rig_run(rig, 1);
	if (!(location & 3))
		return rvt_model_config_read(rig->model, offset, 4);
	if ((location & 3) == 1) {
		rvt_model_write(rig->model, 0, 0x408, 4, offset & ~0xfff);
		offset = 0x3000 + (offset & 0xfff);
	}
	return rvt_model_read(rig->model, (location & 3) == 3 ? 2 : 0, offset, 4);
}

static void check_death(unsigned int place, enum rvt_thor_firmware death)
{
	uint32_t at[3], beat, resets; /* status, heartbeat and reset count */
	char options[32];
	struct rig *rig;

	snprintf(options, sizeof(options), "health=%u", place);
	rig = opened(options);
	memcpy(at, rig_hwrm(rig, RECOVERY_QCFG, NO_FIELDS) + 32, sizeof(at));
	beat = read_health(rig, at[1]);
	EXPECT(read_health(rig, at[1]) != beat);
	resets = read_health(rig, at[2]);

	snprintf(options, sizeof(options), "firmware=%u", death);
	rvt_model_set(rig->model, options);
	beat = read_health(rig, at[1]);
	EXPECT_EQ(read_health(rig, at[0]) == 0x8000, death != RVT_THOR_CRASHED);
	EXPECT_EQ(read_health(rig, at[1]) != beat, death == RVT_THOR_RESTARTED);
	EXPECT_EQ(read_health(rig, at[2]) - resets, death == RVT_THOR_RESTARTED);
	EXPECT_EQ(next_on(rig, &rig->events), death == RVT_THOR_CRASHED ? 0x8002e : 0);
	post_writes(rig, 1);
	EXPECT_CQE(rig, CQE_NONE);
	rig_hwrm(rig, QPORTCFG, NO_FIELDS);
	EXPECT_EQ(rig->failures, 1);
	EXPECT_EQ(counts(rig).commands_to_dead, 1);

	rvt_model_reset(rig->model, RVT_MODEL_FUNCTION_RESET);
	rvt_model_config_write(rig->model, 4, 2, 6);
	rig_open(rig);
	post_writes(rig, 1);
	finish(rig);
}

TEST(dead_firmware_shows_in_every_place_and_a_reset_revives_it)
{
	for (unsigned int place = 0; place < 4; place++)
		for (unsigned int death = RVT_THOR_FROZEN; death <= RVT_THOR_CRASHED; death++) {
			test_context("health=%u, firmware=%u", place, death);
			check_death(place, death);
		}
}

TEST(chosen_command_fails_or_goes_unanswered)
{
	struct rig *rig = opened("");

	rvt_model_set(rig->model, "fail_command=2,drop_command=3");
	for (unsigned int i = 0; i < 4; i++) {
		if (i % 2)
			rig_move(rig, &rig->a, STATE_RTS);
		else
			rig_hwrm(rig, QPORTCFG, NO_FIELDS);
		EXPECT_EQ(rig->failures, RTE_MIN(i, 2u));
	}
	EXPECT_TEXT(test_log(), "failing command MODIFY_QP");
	EXPECT_EQ(peek(rig_at(rig, rig->response), 6, 2), 0);
}

TEST(other_chips_show_their_ids)
{
	struct rig *rig = rig_create("device=0x1806,chip=0x1751,roce=0,short_form=0", NULL);

	EXPECT_EQ(rvt_model_config_read(rig->model, 0, 4), 0x180614e4);
	EXPECT_EQ(peek(rig_hwrm(rig, VER_GET, FIELDS({16, 1, 1})), 112, 2), 0x1751);
	rig_hwrm(rig, FUNC_RESET, NO_FIELDS);
	EXPECT_EQ(rig_hwrm(rig, FUNC_QCAPS, FIELDS({16, 2, 0xffff}))[12] & 0x10, 0);
}
