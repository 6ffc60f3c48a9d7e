/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion timestamps. Those of b's receives are watched. */
#include "app/rvt-test/fixture/pair.h"
#include "util/clock.h"

CONFORMANCE("timestamps");

#define DEVICE IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
#define WALL IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK

struct span {
	struct rvt_timestamp from, to;
};

static struct rvt_timestamp now(const struct end *end)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	DONE(ibv_query_rt_values_ex(end->context, &values));
	EXPECT(values.comp_mask == IBV_VALUES_MASK_RAW_CLOCK && !values.raw_clock.tv_sec);
	return (struct rvt_timestamp){values.raw_clock.tv_nsec, rvt_read_clock(CLOCK_REALTIME)};
}

static struct pair stamped_pair(uint32_t entries, bool channel)
{
	struct pair p = pair_create(.channel = channel);
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries, .channel = p.b.channel, .wc_flags = DEVICE | WALL};

	need_software_transport(&p.b, "puts no time in its completions");
	p.b.recv_cq = ibv_cq_ex_to_cq(MADE(rvt_create_cq_ex(p.b.context, &attr)));
	return pair_started(pair_sibling(&p));
}

/* Makes @p count completions and leaves them in the CQ, with a pause on either side. */
static struct span deliver(struct pair *p, unsigned int count)
{
	struct span span;

	bench_run_for(10 * LINK_US);
	span.from = now(&p->b);
	post_receives(&p->b, count);
	post_sends(&p->a, &p->b, count);
	while (count--)
		expect_completion(&p->a, IBV_WC_SUCCESS);
	span.to = now(&p->b);
	bench_run_for(10 * LINK_US);
	return span;
}

static struct rvt_timestamp take(struct end *end, enum ibv_wc_status status)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)end->recv_cq;
	struct rvt_timestamp time;

	WAIT_UNTIL(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}));
	EXPECT_EQ(cq->status, status);
	time.device = ibv_wc_read_completion_ts(cq);
	time.wall = ibv_wc_read_completion_wallclock_ns(cq);
	ibv_end_poll(cq);
	return time;
}

static void expect_within(struct rvt_timestamp time, struct span span)
{
	EXPECT(span.from.device <= time.device && time.device <= span.to.device);
	EXPECT(span.from.wall <= time.wall && time.wall <= span.to.wall);
}

TEST(a_device_has_a_clock_of_nanoseconds_unless_a_card_completes_its_requests)
{
	struct ibv_context *context = bench_open(NULL);
	struct ibv_cq_init_attr_ex cq = {.cqe = 1, .wc_flags = DEVICE};
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RESERVED};
	struct ibv_device_attr_ex attr;

	DONE(rvt_query_device_ex(context, NULL, &attr, sizeof(attr)));
	if (is_offload(context)) {
		EXPECT(!attr.completion_timestamp_mask && !attr.hca_core_clock);
		EXPECT_NOT_MADE(rvt_create_cq_ex(context, &cq), EOPNOTSUPP, "wc_flags");
		EXPECT_REFUSED(rvt_query_rt_values_ex(context, &values), EOPNOTSUPP, "timestamps");
		return;
	}
	EXPECT(attr.completion_timestamp_mask == UINT64_MAX && attr.hca_core_clock == 1000000);
	EXPECT_REFUSED(rvt_query_rt_values_ex(context, &values), EINVAL, "comp_mask");
}

TEST(a_completion_has_the_time_when_it_was_made_not_polled)
{
	struct pair p = stamped_pair(8, false);

	/* The ring wraps, and the messages of a round may arrive as one burst. */
	for (int round = 0; round < 3; round++) {
		struct span first = deliver(&p, 3), second = deliver(&p, 2);

		for (int i = 0; i < 5; i++)
			expect_within(take(&p.b, IBV_WC_SUCCESS), i < 3 ? first : second);
	}
}

TEST(a_send_completion_has_its_time_too)
{
	struct pair p = stamped_pair(8, false);
	struct span span = {.from = now(&p.b)};

	p.b.send_cq = p.b.recv_cq;
	p = pair_started(pair_sibling(&p));
	post_write(&p.b, &p.a, 100);
	WAIT_UNTIL(rvt_qp_of(p.b.qp)->sq.completed == rvt_qp_of(p.b.qp)->sq.posted);
	bench_settle();
	span.to = now(&p.b);
	bench_run_for(10 * LINK_US);
	expect_within(take(&p.b, IBV_WC_SUCCESS), span);
}

TEST(times_stay_with_their_completions_through_a_resize_and_a_scrub)
{
	struct pair p = stamped_pair(8, false), doomed = pair_started(pair_sibling(&p));
	struct span first = deliver(&p, 1), second;
	struct ibv_wc wc;

	deliver(&doomed, 2);
	second = deliver(&p, 2);
	DONE(rvt_destroy_qp(doomed.b.qp));
	DONE(rvt_resize_cq(p.b.recv_cq, 100));
	expect_within(take(&p.b, IBV_WC_SUCCESS), first);
	EXPECT_EQ(rvt_poll_cq(p.b.recv_cq, 1, &wc), 1);
	expect_within(take(&p.b, IBV_WC_SUCCESS), second);
}

TEST(a_flushed_request_has_the_time_of_its_poll)
{
	struct pair p = stamped_pair(8, false);
	struct span span = deliver(&p, 1);
	struct rvt_timestamp time;

	expect_within(take(&p.b, IBV_WC_SUCCESS), span);
	post_receives(&p.b, 1);
	end_move(&p.b, IBV_QPS_ERR);
	span.from = now(&p.b);
	time = take(&p.b, IBV_WC_WR_FLUSH_ERR);
	span.to = now(&p.b);
	expect_within(time, span);
}

TEST(a_cq_may_have_both_timestamps_and_a_channel)
{
	struct pair p = stamped_pair(8, true);
	struct span span;

	DONE(rvt_req_notify_cq(p.b.recv_cq, 0));
	span = deliver(&p, 1);
	WAIT_UNTIL(is_readable(p.b.channel->fd));
	expect_within(take(&p.b, IBV_WC_SUCCESS), span);
}
