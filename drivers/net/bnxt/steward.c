/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A thread, asleep nearly always, for what Linux would do for this card behind a program's back.
 * It reads the health registers, so that no poll stalls on the bus. And it answers ARP while the
 * program is away, as a peer cannot take its QP to RTR until then.
 */
#include <time.h>

#include "drivers/net/bnxt/bnxt.h"

#define NAP (5 * MILLISECOND)

static void age_neighbours(struct bnxt *bnxt)
{
	struct rvt_ip_call call = rvt_bnxt_ip_call(bnxt);

	if (call.now < bnxt->steward.next_tick)
		return;
	bnxt->steward.next_tick = call.now + RVT_IP_TICK_NS;
	rvt_lock(&bnxt->l2.lock);
	rvt_ip_tick(&bnxt->ip, &call);
	rvt_unlock(&bnxt->l2.lock);
}

/* Returns false when it is time to stop. */
static bool nap(struct steward *steward, uint64_t duration)
{
	uint64_t end = rvt_clock() + duration;
	struct timespec until = {.tv_sec = end / SECOND, .tv_nsec = end % SECOND};

	return sem_clockwait(&steward->stop, CLOCK_MONOTONIC, &until) != 0;
}

static void *run(void *arg)
{
	struct bnxt *bnxt = arg;
	unsigned int work = 0;

	while (nap(&bnxt->steward, work ? 0 : NAP)) {
		work = 0;
		if (!atomic_exchange(&bnxt->steward.attended, false)) {
			work = rvt_pci_sync(bnxt->pci);
			work += rvt_bnxt_l2_poll(bnxt);
		}
		rvt_bnxt_health_check(bnxt);
		age_neighbours(bnxt);
	}
	return NULL;
}

int rvt_bnxt_steward_start(struct rvt_engine *engine)
{
	struct bnxt *bnxt = engine->device->priv;
	struct steward *steward = &bnxt->steward;
	int error;

	if (engine->index + 1 < engine->device->engine_count)
		return 0;
	sem_init(&steward->stop, 0, 0);
	error = rvt_thread_start(&steward->thread, "rvt-bnxt", RVT_CPU_NONE, run, bnxt);
	steward->running = !error;
	return error;
}

void rvt_bnxt_steward_stop(struct bnxt *bnxt)
{
	struct steward *steward = &bnxt->steward;

	if (!steward->running)
		return;
	sem_post(&steward->stop);
	pthread_join(steward->thread, NULL);
	sem_destroy(&steward->stop);
	steward->running = false;
}
