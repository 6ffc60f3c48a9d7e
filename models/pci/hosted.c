/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A model as the function behind the bus. It has no thread: whenever any driver polls, every model
 * of the process takes a step, so a card answers its peer even while its own program is busy.
 * One lock covers them all, and a poll that finds it taken goes on without it.
 */
#include "models/pci/hosted.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "models/pci/services.h"

struct hosted {
	struct rvt_pci_function function;
	struct rvt_model_host host;
	struct rvt_model *model;
	struct rvt_watch_user user;
	TAILQ_ENTRY(hosted) link;
};

static TAILQ_HEAD(, hosted) all = TAILQ_HEAD_INITIALIZER(all);
static struct rvt_biased_lock lock; /* the type that a watch wants. Only its spinlock is used. */
static atomic_uint waiters;	    /* threads that wait for the lock; polls give way to them */
static uint64_t steps;

void rvt_hosted_lock(void)
{
	rvt_model_services->expect_faults();
	waiters++;
	rvt_lock(&lock.spinlock);
	waiters--;
}

void rvt_hosted_unlock(void)
{
	rvt_unlock(&lock.spinlock);
}

/* A child must not run its parent's cards: they share their cables. */
static void forget_all(void)
{
	TAILQ_INIT(&all);
	waiters = 0;
	rvt_hosted_unlock();
}

RTE_INIT(forget_in_children)
{
	pthread_atfork(NULL, NULL, forget_all);
}

static unsigned int step_and_unlock(void)
{
	unsigned int work = 0;
	uint64_t now = rvt_model_services->pci_clock();
	struct hosted *hosted;

	steps++;
	TAILQ_FOREACH(hosted, &all, link)
		work += rvt_model_step(hosted->model, now);
	rvt_hosted_unlock();
	return work;
}

void rvt_hosted_run(void)
{
	rvt_hosted_lock();
	step_and_unlock();
}

static unsigned int run_if_free(void)
{
	return !rvt_load(&waiters) && rvt_try_lock(&lock.spinlock) ? step_and_unlock() : 0;
}

struct rvt_model *rvt_hosted_model(unsigned int index)
{
	struct hosted *hosted;

	TAILQ_FOREACH(hosted, &all, link)
		if (!index--)
			return hosted->model;
	return NULL;
}

int rvt_hosted_set(unsigned int index, const char *options)
{
	struct rvt_model *model;
	int error;

	rvt_hosted_lock();
	model = rvt_hosted_model(index);
	error = model ? rvt_model_set(model, options) : rvt_fail(ENODEV, "no model %u", index);
	rvt_hosted_unlock();
	return error;
}

/* Takes the lock. */
static struct rvt_model *hold(struct rvt_pci_function *function)
{
	rvt_hosted_lock();
	return ((struct hosted *)function)->model;
}

static uint64_t hosted_read(struct rvt_pci_function *function, unsigned int bar, uint64_t offset,
			    unsigned int size)
{
	uint64_t value = rvt_model_read(hold(function), bar, offset, size);

	rvt_hosted_unlock();
	return value;
}

static void hosted_write(struct rvt_pci_function *function, unsigned int bar, uint64_t offset,
			 unsigned int size, uint64_t value)
{
	rvt_model_write(hold(function), bar, offset, size, value);
	rvt_hosted_unlock();
}

static uint32_t hosted_config_read(struct rvt_pci_function *function, unsigned int offset,
				   unsigned int size)
{
	uint32_t value = rvt_model_config_read(hold(function), offset, size);

	rvt_hosted_unlock();
	return value;
}

static void hosted_config_write(struct rvt_pci_function *function, unsigned int offset,
				unsigned int size, uint32_t value)
{
	rvt_model_config_write(hold(function), offset, size, value);
	rvt_hosted_unlock();
}

static int hosted_reset(struct rvt_pci_function *function)
{
	struct rvt_model *model = hold(function);
	uint8_t saved[sizeof(model->config)];

	memcpy(saved, model->config, sizeof(saved));
	rvt_model_reset(model, RVT_MODEL_FUNCTION_RESET);
	for (unsigned int offset = 0; offset < sizeof(saved); offset++)
		rvt_model_config_write(model, offset, 1, saved[offset]);
	rvt_hosted_unlock();
	return 0;
}

static int hosted_reset_bus(struct rvt_pci_function *function)
{
	struct rvt_model *model = hold(function);

	if (model->type->bus_reset)
		model->type->bus_reset(model);
	rvt_hosted_unlock();
	return hosted_reset(function);
}

static bool hosted_routes_atomics(struct rvt_pci_function *function)
{
	bool routed = hold(function)->atomics != RVT_MODEL_NO_ATOMICS;

	rvt_hosted_unlock();
	return routed;
}

/* A step in progress may still use the mapping, so this waits for the lock. */
static void hosted_unmap(struct rvt_pci_function *function,
			 const struct rvt_dma_mapping *mapping __rte_unused)
{
	hold(function);
	rvt_hosted_unlock();
}

static void *hosted_firmware(struct rvt_pci_function *function, const char *name, size_t *size)
{
	struct rvt_model *model = hold(function);
	void *data = model->type->firmware ? model->type->firmware(model, name, size) : NULL;

	rvt_hosted_unlock();
	return data;
}

static void *translate(struct rvt_model_host *host, uint64_t iova, size_t *length, bool write)
{
	return rvt_model_services->dma_translate(&container_of(host, struct hosted, host)->function,
						 iova, length, write);
}

static int hosted_open(struct rvt_pci_function *function, const struct rvt_pci_request *request)
{
	const struct rvt_model_type *type = rvt_model_find(request->driver);
	struct hosted *hosted = (struct hosted *)function;
	char options[2 * RVT_OPTION_TEXT_MAX];
	struct rvt_model *model;

	if (!type)
		return errno;
	snprintf(function->pci.name, sizeof(function->pci.name), "the %s model", type->name);
	snprintf(options, sizeof(options), "seed=%" PRIu64 ",loss_ppm=%.0f,%s", request->seed,
		 request->loss * 1e6, request->options->model);
	hosted->host.translate = translate;
	model = rvt_model_create(type, &hosted->host, options, request->options->cable);
	if (!model)
		return errno;
	for (unsigned int bar = 0; bar < RVT_PCI_BARS; bar++)
		function->pci.bar[bar].size = model->identity.bar_size[bar];
	function->pci.run = run_if_free;
	rvt_model_services->protect_regions();
	hosted->user = (struct rvt_watch_user){.lock = &lock, .pass = &steps};
	rvt_model_services->watch_user_add(&hosted->user);

	rvt_hosted_lock();
	hosted->model = model;
	TAILQ_INSERT_TAIL(&all, hosted, link);
	rvt_hosted_unlock();
	return rvt_model_services->pci_identify(&function->pci, request, model->identity.vendor,
						model->identity.device);
}

static void hosted_close(struct rvt_pci_function *function)
{
	struct hosted *hosted = (struct hosted *)function;

	if (!hosted->model)
		return;
	rvt_hosted_lock();
	TAILQ_REMOVE(&all, hosted, link);
	rvt_hosted_unlock();
	rvt_model_services->watch_user_remove(&hosted->user);
	if (function->mappings)
		rvt_model_violation(hosted->model, "the driver left %zu DMA mappings at close",
				    function->mappings);
	rvt_model_destroy(hosted->model);
}

const struct rvt_pci_backend rvt_hosted_backend = {
	.size = sizeof(struct hosted),
	.pins_nothing = true,
	.open = hosted_open,
	.close = hosted_close,
	.reset = hosted_reset,
	.reset_bus = hosted_reset_bus,
	.config_read = hosted_config_read,
	.config_write = hosted_config_write,
	.routes_atomics = hosted_routes_atomics,
	.read = hosted_read,
	.write = hosted_write,
	.run_now = rvt_hosted_run,
	.unmap = hosted_unmap,
	.firmware = hosted_firmware,
};
