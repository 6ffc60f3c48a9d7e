/* SPDX-License-Identifier: BSD-3-Clause */
/* A model's life, its options, its violations and its DMA. */
#include "models/pci/model.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "models/pci/services.h"
#include "util/random.h"

#define LOGGED_VIOLATIONS 20

static atomic_uint all_violations;

static const struct rvt_model_option common_options[] = {
	{"seed", offsetof(struct rvt_model, seed), 1, "decides what the model varies"},
	{"loss_ppm", offsetof(struct rvt_model, loss_ppm), 0, "packets lost in a million"},
	{"quiet", offsetof(struct rvt_model, quiet), 0, "1 keeps violations out of the log"},
	{"absent", offsetof(struct rvt_model, absent), 0, "1 takes the card off the bus"},
	{"card", offsetof(struct rvt_model, card), 0,
	 "1 or 2 makes it one of that card's functions, which share an end of the cable"},
	{"trace", offsetof(struct rvt_model, trace), 0,
	 "a file descriptor that gets a line for each access and command"},
	{"atomics", offsetof(struct rvt_model, atomics), RVT_MODEL_ATOMICS_ROUTED,
	 "PCIe AtomicOps: 0 the host has none, 1 a driver may enable them, 2 they are enabled"},
	{0},
};

const struct rvt_model_type *rvt_model_find(const char *name)
{
	for (const struct rvt_model_type *const *type = rvt_model_types; *type; type++)
		if (!strcmp((*type)->name, name))
			return *type;
	rvt_fail(ENODEV, "this build has no model of a %s card. Add it to -Dmodels=", name);
	return NULL;
}

static uint64_t *find_option(const struct rvt_model_option *option, void *values, const char *name,
			     size_t length)
{
	for (; option && option->name; option++)
		if (strlen(option->name) == length && !strncmp(option->name, name, length))
			return RTE_PTR_ADD(values, option->offset);
	return NULL;
}

static void set_fallbacks(const struct rvt_model_option *option, void *values)
{
	for (; option && option->name; option++)
		*(uint64_t *)RTE_PTR_ADD(values, option->offset) = option->fallback;
}

static int unknown_option(const struct rvt_model *model, const char *name, int length)
{
	const struct rvt_model_option *tables[] = {common_options, model->type->options};
	char names[1024] = "";

	for (size_t i = 0; i < RTE_DIM(tables); i++)
		for (const struct rvt_model_option *row = tables[i]; row && row->name; row++)
			snprintf(names + strlen(names), sizeof(names) - strlen(names), " %s",
				 row->name);
	return rvt_fail(EINVAL, "the %s model has no option \"%.*s\". It has:%s", model->type->name,
			length, name, names);
}

static int parse_options(struct rvt_model *model, const char *text, bool store)
{
	while (text && *text) {
		int name_length = strcspn(text, "=:,+"), length = strcspn(text, ",+");
		uint64_t *option = find_option(common_options, model, text, name_length), value = 1;

		if (!option)
			option = find_option(model->type->options, model->priv, text, name_length);
		if (!option)
			return unknown_option(model, text, name_length);
		if (name_length < length) {
			char *end;

			errno = 0;
			value = strtoull(text + name_length + 1, &end, 0);
			if (errno || end != text + length || !isdigit(text[name_length + 1]))
				return rvt_fail(EINVAL, "model option %.*s: it takes a number",
						length, text);
		}
		if (store)
			*option = value;
		text += length + (text[length] != '\0');
	}
	return 0;
}

int rvt_model_set(struct rvt_model *model, const char *options)
{
	int error = parse_options(model, options, false);

	if (error)
		return error;
	parse_options(model, options, true);
	if (model->type->options_changed)
		model->type->options_changed(model);
	return 0;
}

static void free_model(struct rvt_model *model)
{
	if (model->cable)
		rvt_cable_unplug(model->cable);
	free(model->priv);
	free(model);
}

static int build_model(struct rvt_model *model, const char *options, const char *cable)
{
	size_t size = RTE_ALIGN_CEIL(model->type->priv_size + 1, RTE_CACHE_LINE_SIZE);
	int error;

	model->priv = aligned_alloc(RTE_CACHE_LINE_SIZE, size);
	if (!model->priv)
		return rvt_fail(ENOMEM, "no memory for a %s model", model->type->name);
	memset(model->priv, 0, size);
	set_fallbacks(common_options, model);
	set_fallbacks(model->type->options, model->priv);
	error = parse_options(model, options, true);
	if (error)
		return error;
	if (model->card && model->type->single_function)
		return rvt_fail(EINVAL, "the %s model is a card with one function: leave out card",
				model->type->name);
	if (model->card && !(cable && *cable))
		return rvt_fail(EINVAL, "the functions of a card meet on its cable: add cable=");
	model->random = model->seed;
	if (cable && *cable) {
		model->cable = rvt_cable_share(cable, model->card);
		if (!model->cable)
			return errno;
		model->random += (uint64_t)rvt_cable_station(model->cable) << 32;
	}
	return model->type->create ? model->type->create(model) : 0;
}

struct rvt_model *rvt_model_create(const struct rvt_model_type *type, struct rvt_model_host *host,
				   const char *options, const char *cable)
{
	struct rvt_model *model = calloc(1, sizeof(*model));
	int error;

	if (!model) {
		rvt_fail(ENOMEM, "no memory for a %s model", type->name);
		return NULL;
	}
	model->type = type;
	model->host = host;
	model->identity = type->identity;
	error = build_model(model, options, cable);
	if (error) {
		free_model(model);
		errno = error;
		return NULL;
	}
	rvt_model_reset(model, RVT_MODEL_POWER_ON);
	return model;
}

unsigned int rvt_model_destroy(struct rvt_model *model)
{
	unsigned int violations;

	if (model->type->destroy)
		model->type->destroy(model);
	violations = model->violations;
	free_model(model);
	return violations;
}

unsigned int rvt_model_step(struct rvt_model *model, uint64_t now)
{
	model->now = RTE_MAX(model->now, now);
	return model->absent ? 0 : model->type->step(model, model->now);
}

bool rvt_model_chance(struct rvt_model *model, uint64_t ppm)
{
	return ppm && rvt_random(&model->random) % 1000000 < ppm;
}

bool rvt_model_loses(struct rvt_model *model)
{
	return rvt_model_chance(model, model->loss_ppm);
}

void rvt_model_violation(struct rvt_model *model, const char *format, ...)
{
	char text[sizeof(model->first_violation)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!model->violations++)
		memcpy(model->first_violation, text, sizeof(text));
	if (model->quiet)
		return;
	all_violations++;
	if (model->violations <= LOGGED_VIOLATIONS)
		rvt_log(RVT_LOG_ERROR, "%s model: violation: %s", model->type->name, text);
}

void rvt_model_trace(struct rvt_model *model, const char *format, ...)
{
	char text[128];
	va_list arguments;

	if (likely(!model->trace))
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (dprintf((int)model->trace, "%s\n", text) < 0) {
		rvt_log(RVT_LOG_ERROR, "%s model: cannot write the trace to descriptor %d: %m",
			model->type->name, (int)model->trace);
		model->trace = 0;
	}
}

unsigned int rvt_model_violations(void)
{
	return all_violations;
}

static void *translate(struct rvt_model *model, uint64_t iova, size_t *length, bool write)
{
	bool master = rvt_model_is_bus_master(model);
	void *memory = master ? model->host->translate(model->host, iova, length, write) : NULL;

	if (!memory && *length)
		rvt_model_violation(model, "DMA %s at %#" PRIx64 " %s", write ? "write" : "read",
				    iova,
				    master ? "faults in the IOMMU" : "with bus mastering off");
	return memory;
}

/* Marks the pages as lost, so that the transport refuses them if the driver tries again. */
static bool give_up_on(const void *memory, size_t length)
{
	uintptr_t start = (uintptr_t)memory, page = getpagesize();

	rvt_model_services->lose_pages(RTE_ALIGN_FLOOR(start, page),
				       RTE_ALIGN_CEIL(start + length, page));
	return false;
}

bool rvt_model_dma_read(struct rvt_model *model, uint64_t iova, void *data, size_t length)
{
	for (size_t done = 0, piece; done < length; done += piece) {
		const void *memory;

		piece = length - done;
		memory = translate(model, iova + done, &piece, false);
		if (!memory ||
		    !rvt_model_services->try_copy(RTE_PTR_ADD(data, done), memory, piece)) {
			memset(data, 0xff, length);
			return memory && give_up_on(memory, piece);
		}
	}
	return true;
}

#define STORE_WHOLE(type, memory, data) \
	do { \
		type whole; \
		memcpy(&whole, data, sizeof(whole)); \
		rvt_release((_Atomic(type) *)(memory), whole); \
	} while (0)

static void store_in_order(void *memory, const void *data, size_t length)
{
	size_t width = (uintptr_t)memory % length ? 0 : length;

	if (width == 8) {
		STORE_WHOLE(uint64_t, memory, data);
	} else if (width == 4) {
		STORE_WHOLE(uint32_t, memory, data);
	} else if (width == 2) {
		STORE_WHOLE(uint16_t, memory, data);
	} else { /* programs wait on the last byte of a message */
		memcpy(memory, data, length - 1);
		STORE_WHOLE(uint8_t, RTE_PTR_ADD(memory, length - 1),
			    RTE_PTR_ADD(data, length - 1));
	}
}

bool rvt_model_dma_write(struct rvt_model *model, uint64_t iova, const void *data, size_t length)
{
	for (size_t done = 0, piece; done < length; done += piece) {
		void *memory;

		piece = length - done;
		memory = translate(model, iova + done, &piece, true);
		if (!memory)
			return false;
		if (!rvt_model_services->guard(store_in_order, memory, RTE_PTR_ADD(data, done),
					       piece))
			return give_up_on(memory, piece);
	}
	return true;
}

bool rvt_model_dma_atomic(struct rvt_model *model, uint64_t iova, bool add, uint64_t operand,
			  uint64_t *old)
{
	size_t length = sizeof(uint64_t);
	uint64_t *word = NULL;

	if (model->atomics == RVT_MODEL_NO_ATOMICS)
		rvt_model_violation(model, "an AtomicOp goes to a host that has none");
	else if (iova % length == 0)
		word = translate(model, iova, &length, true);
	else
		rvt_model_violation(model, "AtomicOp at the unaligned address %#" PRIx64, iova);
	return word && rvt_model_services->try_atomic(word, add, operand, old);
}
