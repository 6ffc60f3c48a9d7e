/* SPDX-License-Identifier: BSD-3-Clause */
/* CQ pollers on dedicated cores. */
#include "core/cq.h"
#include "runtime/lcore.h"
#include "util/log.h"

#include <stdlib.h>

#define POLLER_BURST 32

struct rvt_poller {
	struct rvt_cq *cq;
	struct rvt_task *task;
	rvt_poller_callback callback;
	void *arg;
};

static unsigned int poll_once(void *arg)
{
	struct rvt_poller *poller = arg;
	struct ibv_wc wc[POLLER_BURST];
	int count = rvt_poll_cq(&poller->cq->ibv, POLLER_BURST, wc);

	if (count <= 0)
		return 0;
	poller->callback(wc, count, poller->arg);
	return count;
}

static int start(struct rvt_poller *poller, int cpu)
{
	struct rvt_cq *cq = poller->cq;
	int err;

	if (cq->device->settings.single_thread)
		return rvt_fail(EINVAL, "a poller is a second thread: leave out threads=single");
	if (!atomic_compare_exchange_strong(&cq->poller, &(struct rvt_poller *){NULL}, poller))
		return rvt_fail(EBUSY, "the cq already has a poller");
	err = rvt_task_start(&poller->task, "poller", cpu, poll_once, poller);
	if (err)
		cq->poller = NULL;
	return err;
}

struct rvt_poller *rvt_start_poller(struct ibv_cq *cq, int cpu, rvt_poller_callback callback,
				    void *arg)
{
	struct rvt_poller *poller;

	RVT_REQUIRE_OR(NULL, cq, callback);
	poller = rvt_alloc_zeroed(sizeof(*poller));
	if (!poller)
		return NULL;
	*poller = (struct rvt_poller){.cq = rvt_cq_of(cq), .callback = callback, .arg = arg};
	return rvt_keep_unless(start(poller, cpu), poller);
}

int rvt_poller_service(struct rvt_poller *poller, uint32_t *service_id)
{
	RVT_REQUIRE(poller, service_id);
	return rvt_task_service(poller->task, service_id);
}

int rvt_stop_poller(struct rvt_poller *poller)
{
	RVT_REQUIRE(poller);
	if (rvt_task_is_caller(poller->task))
		return rvt_fail(EDEADLK, "a poller cannot be stopped from its own callback");
	rvt_task_stop(poller->task);
	poller->cq->poller = NULL;
	free(poller);
	return 0;
}
