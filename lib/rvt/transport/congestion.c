/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/congestion.h"

#define FIRST_WINDOW 32
#define SMALLEST_WINDOW 2

/* DCQCN. */
#define CNP_INTERVAL_NS 50000
#define PERIOD_NS 55000
#define ALPHA_GAIN (1.0f / 64)
#define FAST_RECOVERY_PERIODS 1
#define ADDITIVE_PERIODS 50
#define ADDITIVE_STEP 0.001f /* of the line rate */
#define HYPER_STEP 0.01f
#define LOWEST_RATE 0.00125f /* 10 Mb/s */

/* A paced QP that was polled late may catch up by this much. */
#define PACING_SLACK_NS 10000
#define LINK_OVERHEAD 66

void rvt_window_init(struct rvt_window *window, const struct rvt_qp *qp)
{
	const struct rvt_device *device = qp->device;
	uint16_t limit = RTE_MIN(device->caps.window, (uint32_t)UINT16_MAX);
	bool fixed = !device->settings.congestion ||
		     device->port.attr.link_layer != IBV_LINK_LAYER_ETHERNET;

	*window = (struct rvt_window){
		.size = fixed ? limit : RTE_MIN(limit, FIRST_WINDOW * (qp->path.max_psns ?: 1)),
		.limit = limit,
		.threshold = limit,
		.fixed = fixed,
	};
}

void rvt_window_open_further(struct rvt_window *window, uint32_t delivered)
{
	if (window->size < window->threshold) {
		window->size = RTE_MIN(window->size + delivered, (uint32_t)window->threshold);
		return;
	}
	window->delivered += delivered;
	if (window->delivered >= window->size) {
		window->delivered = 0;
		window->size++;
	}
}

void rvt_window_shrink(struct rvt_window *window, uint32_t psn, uint32_t sent_psn,
		       unsigned int percent)
{
	if (window->fixed || (window->cut && window->cut_psn - psn - 1 < sent_psn - psn))
		return;
	window->cut = true;
	window->cut_psn = sent_psn;
	window->delivered = 0;
	window->size = window->threshold =
		RTE_MIN(RTE_MAX(window->size * percent / 100, (unsigned int)SMALLEST_WINDOW),
			window->limit);
}

static bool uses_dcqcn(const struct rvt_qp *qp)
{
	return !qp->requester.window.fixed;
}

void rvt_classify_path(struct rvt_qp *qp)
{
	bool one_by_one =
		qp->path.local || qp->path.dest_qpn == RVT_MULTICAST_QPN || qp->rate.current > 0;

	qp->unusual_path = one_by_one || qp->device->settings.loss > 0;
	/* An extension sees every request. */
	qp->max_burst_packet =
		qp->service == RVT_SERVICE_RC && !one_by_one && !qp->extension
			? RTE_MIN(qp->device->caps.max_burst_packet, 1u << qp->mtu_shift)
			: 0;
}

bool rvt_cnp_is_due(const struct rvt_qp *qp)
{
	return qp->device->settings.congestion && qp->engine->now >= qp->rate.next_cnp;
}

void rvt_note_cnp_sent(struct rvt_qp *qp)
{
	qp->rate.next_cnp = qp->engine->now + CNP_INTERVAL_NS;
	rvt_count(qp->engine, RVT_TX_CNPS, 1);
}

/* In bytes a nanosecond. */
static float line_rate(const struct rvt_qp *qp)
{
	return (float)rvt_load(&qp->device->port.megabits) / 8000;
}

/* Runs the periods that have passed, in place of a timer. Back at line rate, pacing ends. */
static void recover(struct rvt_qp *qp)
{
	struct rvt_rate *rate = &qp->rate;

	while (rate->current > 0 && qp->engine->now - rate->updated >= PERIOD_NS) {
		float line = line_rate(qp);

		rate->updated += PERIOD_NS;
		rate->alpha *= 1 - ALPHA_GAIN;
		if (++rate->quiet_periods > FAST_RECOVERY_PERIODS)
			rate->target +=
				line * (rate->quiet_periods > ADDITIVE_PERIODS ? HYPER_STEP
									       : ADDITIVE_STEP);
		rate->current = (rate->current + rate->target) / 2;
		if (rate->current >= line) {
			rate->current = 0;
			rvt_classify_path(qp);
		}
	}
}

static void resume(struct rvt_timer *timer)
{
	rvt_qp_schedule(container_of(timer, struct rvt_qp, rate.timer));
}

void rvt_receive_cnp(struct rvt_qp *qp)
{
	struct rvt_rate *rate = &qp->rate;

	rvt_count(qp->engine, RVT_RX_CNPS, 1);
	if (!uses_dcqcn(qp))
		return;
	recover(qp);
	if (rate->current == 0) {
		rate->current = line_rate(qp);
		rate->alpha = 1;
		rate->timer.expire = resume;
		rvt_classify_path(qp);
	} else if (qp->engine->now - rate->updated < CNP_INTERVAL_NS / 2 && !rate->quiet_periods) {
		return; /* cards send CNPs far more often than a cut can take effect */
	}
	rate->target = rate->current;
	rate->current = RTE_MAX(rate->current * (1 - rate->alpha / 2), LOWEST_RATE);
	rate->alpha += ALPHA_GAIN * (1 - rate->alpha);
	rate->quiet_periods = 0;
	rate->updated = qp->engine->now;
}

bool rvt_rate_allows(struct rvt_qp *qp)
{
	recover(qp);
	if (qp->rate.current == 0 || qp->engine->now >= qp->rate.next_send)
		return true;
	rvt_timer_start(&rvt_state_of(qp->engine)->timers, &qp->rate.timer, qp->rate.next_send);
	return false;
}

void rvt_rate_charge(struct rvt_qp *qp, const struct rvt_tx_packet *packet)
{
	struct rvt_rate *rate = &qp->rate;
	uint32_t bytes = LINK_OVERHEAD + packet->header_length + packet->payload_length;

	if (rate->next_send + PACING_SLACK_NS < qp->engine->now)
		rate->next_send = qp->engine->now - PACING_SLACK_NS;
	rate->next_send += (uint64_t)((float)bytes / rate->current);
}
