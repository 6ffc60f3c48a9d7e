/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/progress.h"

#include "engine/background.h"
#include "runtime/lcore.h"
#include "transport/transport.h"
#include "util/log.h"

/* An lcore keeps the token for this many polls, unless a control call asks for it. */
#define POLLS_PER_TOKEN 16

/* An exit from a signal handler may have interrupted the holder of the token. */
#define SETTLE_PATIENCE_NS 1000000000

/* Lets go of the token, then serves the doorbells of any thread that found it taken. */
void rvt_engine_release(struct rvt_engine *engine)
{
	if (engine->unshared) {
		rvt_release(&engine->token, false);
		return;
	}
	for (;;) {
		uint64_t deadline = engine->background ? rvt_engine_deadline(engine) : RVT_NEVER;

		atomic_store(&engine->token, false);
		if (deadline != RVT_NEVER)
			rvt_engine_wake(engine, deadline);
		if (engine->task || likely(!rvt_signal_pending(&engine->doorbells)) ||
		    !rvt_engine_try(engine))
			return;
		engine->now = rvt_engine_clock(engine);
		rvt_engine_send(engine);
	}
}

bool rvt_engine_hold_by(struct rvt_engine *engine, uint64_t limit)
{
	unsigned int turns = 0;
	bool busy;

	if (rvt_engine_try(engine))
		return true;
	engine->waiters++;
	while ((busy = rvt_load(&engine->token) || atomic_exchange(&engine->token, true)) &&
	       (limit == RVT_NEVER || rvt_clock() < limit))
		rvt_wait_turn(&turns);
	engine->waiters--;
	return !busy;
}

void rvt_engine_hold(struct rvt_engine *engine)
{
	rvt_engine_hold_by(engine, RVT_NEVER);
	engine->now = rvt_engine_clock(engine);
	/* A card would have begun these posts before the control call could take anything away. */
	if (rvt_signal_pending(&engine->doorbells))
		rvt_engine_send(engine);
}

void rvt_engines_hold(struct rvt_device *device)
{
	for (unsigned int i = 0; i < device->engine_count; i++)
		rvt_engine_hold(&device->engine[i]);
}

void rvt_engines_release(struct rvt_device *device)
{
	for (unsigned int i = 0; i < device->engine_count; i++)
		rvt_engine_release(&device->engine[i]);
}

/*
 * A post sends only its own QP's requests. So the reply to a message leaves ahead of the ACK for
 * that message, which waits for the next poll.
 */
void rvt_ring_doorbell(struct rvt_qp *qp)
{
	struct rvt_engine *engine = qp->engine;

	if (engine->task) {
		rvt_signal_raise(&engine->doorbells, &qp->doorbell);
		return;
	}
	if (engine->background)
		rvt_background_note_post(engine->background);
	if (unlikely(!rvt_engine_try(engine))) {
		rvt_signal_raise(&engine->doorbells, &qp->doorbell);
		if (!rvt_engine_try(engine))
			return;
	}
	if (!rvt_transport_send_at_once(qp)) {
		engine->now = rvt_engine_clock(engine);
		rvt_transport_send_requests(qp);
		rvt_engine_flush(engine);
	}
	rvt_engine_release(engine);
}

static __rte_always_inline unsigned int visit(struct rvt_engine *engine)
{
	unsigned int work;

	if (engine->task)
		return 0;
	if (unlikely(!rvt_engine_try(engine))) {
		if (engine->background)
			rvt_background_make_way(engine->background);
		return 0;
	}
	work = rvt_engine_poll(engine, rvt_engine_clock(engine));
	if (engine->background) {
		/* An unmodified program may not come back soon, so its ACKs leave now. */
		if (engine->ready_count)
			work += rvt_engine_send(engine);
		rvt_add(&engine->visits, 1);
	}
	rvt_engine_release(engine);
	return work;
}

__rte_noinline unsigned int rvt_engine_visit(struct rvt_engine *engine)
{
	return visit(engine);
}

unsigned int rvt_progress_device(struct rvt_device *device)
{
	unsigned int work = visit(device->engine);

	for (unsigned int i = 1; unlikely(i < device->engine_count); i++)
		work += rvt_engine_visit(&device->engine[i]);
	return work;
}

int rvt_progress(struct ibv_context *context)
{
	RVT_REQUIRE_OR(-EINVAL, context);
	return (int)rvt_progress_device(rvt_device_of(context));
}

int rvt_settle(struct ibv_context *context)
{
	RVT_REQUIRE(context);
	struct rvt_device *device = rvt_device_of(context);
	uint64_t limit = rvt_clock() + SETTLE_PATIENCE_NS;

	for (unsigned int i = 0; i < device->engine_count; i++) {
		struct rvt_engine *engine = &device->engine[i];

		if (!rvt_engine_hold_by(engine, limit))
			return EBUSY;
		rvt_engine_settle(engine, rvt_engine_clock(engine));
		rvt_engine_release(engine);
	}
	return 0;
}

static unsigned int run_on_lcore(void *arg)
{
	struct rvt_engine *engine = arg;
	unsigned int work = 0;

	if (!rvt_engine_try(engine))
		return 0;
	for (int i = 0; i < POLLS_PER_TOKEN && !rvt_load(&engine->waiters); i++) {
		unsigned int found = rvt_engine_poll(engine, rvt_engine_clock(engine));

		work += found;
		if (!found)
			break;
	}
	rvt_release(&engine->token, false);
	return work;
}

/* Counts back from the caller's last CPU, and leaves it the first if it has several. */
static int default_cpu(unsigned int engine)
{
	cpu_set_t allowed;
	int skip;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 0;
	skip = (int)engine % RTE_MAX(CPU_COUNT(&allowed) - 1, 1);
	for (int cpu = CPU_SETSIZE - 1; cpu > 0; cpu--)
		if (CPU_ISSET(cpu, &allowed) && !skip--)
			return cpu;
	return 0;
}

static int start_lcore(struct rvt_engine *engine)
{
	const struct rvt_cpu_list *list = &engine->device->settings.lcores;
	int cpu = RVT_CPU_NONE;

	if (list->count)
		cpu = list->cpu[engine->index % list->count];
	else if (!list->none)
		cpu = default_cpu(engine->index);
	return rvt_task_start(&engine->task, "engine", cpu, run_on_lcore, engine);
}

int rvt_progress_start(struct rvt_device *device)
{
	enum rvt_progress_mode mode = device->settings.progress;
	int err = 0;

	/* An engine that runs may wake any other, so none runs until all are set up. */
	rvt_engines_hold(device);
	for (unsigned int i = 0; !err && i < device->engine_count; i++)
		if (mode == RVT_PROGRESS_LCORE)
			err = start_lcore(&device->engine[i]);
		else if (mode == RVT_PROGRESS_AUTO)
			err = rvt_background_start(&device->engine[i]);
	rvt_engines_release(device);
	return err;
}

void rvt_progress_stop(struct rvt_device *device)
{
	if (!device->engine)
		return;
	for (unsigned int i = 0; i < device->engine_count; i++) {
		rvt_task_stop(device->engine[i].task);
		rvt_background_stop(device->engine[i].background);
	}
	rvt_lock(&device->contexts_lock); /* against rvt_device_fatal() */
	for (unsigned int i = 0; i < device->engine_count; i++) {
		rvt_background_free(device->engine[i].background);
		device->engine[i].background = NULL;
		device->engine[i].task = NULL;
	}
	rvt_unlock(&device->contexts_lock);
}

unsigned int rvt_qp_engine(const struct ibv_qp *qp)
{
	return qp ? rvt_qp_of(qp)->engine->index : 0;
}

int rvt_engine_service(struct ibv_context *context, unsigned int engine, uint32_t *service_id)
{
	struct rvt_device *device;

	RVT_REQUIRE(context, service_id);
	device = rvt_device_of(context);
	if (engine >= device->engine_count)
		return rvt_fail(EINVAL, "%s has no engine %u: it has %u", device->ibv.name, engine,
				device->engine_count);
	if (!device->settings.lcores.none)
		return rvt_fail(EINVAL, "%s runs its own engines: open it with lcores=none",
				device->ibv.name);
	return rvt_task_service(device->engine[engine].task, service_id);
}
