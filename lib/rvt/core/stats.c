/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/stats.h"

#include "core/device.h"
#include "util/log.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define STATS_SIZE (sizeof(struct rvt_stats) + RVT_MAX_QP * sizeof(struct rvt_qp_stats))
#define SPARES_SIZE (RVT_MAX_QP * sizeof(uint32_t))

#define COUNTER_NAME(id, name) name,
static const char *const counter_names[] = {RVT_COUNTERS(COUNTER_NAME)};

int rvt_stats_open(struct rvt_device *device, const char *spec)
{
	struct rvt_stats *stats = MAP_FAILED;

	device->stats_fd = memfd_create(RVT_STATS_NAME, MFD_CLOEXEC);
	if (device->stats_fd >= 0 && !ftruncate(device->stats_fd, STATS_SIZE))
		stats = mmap(NULL, STATS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, device->stats_fd,
			     0);
	if (stats == MAP_FAILED)
		return rvt_fail(errno, "cannot make the memory for counters: %m");
	device->stats = stats;
	device->spare_records = rvt_map_sparse(SPARES_SIZE);
	if (!device->spare_records)
		return rvt_fail(ENOMEM, "out of address space for counters");

	stats->pid = getpid();
	stats->engine_count = device->engine_count;
	stats->progress = device->settings.progress;
	memcpy(stats->name, device->ibv.name, sizeof(stats->name));
	snprintf(stats->spec, sizeof(stats->spec), "%s", spec);
	rvt_release(&stats->magic, RVT_STATS_MAGIC);
	rvt_telemetry_add(&device->telemetry, stats);
	return 0;
}

void rvt_stats_close(struct rvt_device *device)
{
	rvt_telemetry_remove(&device->telemetry);
	rvt_unmap_sparse(device->spare_records, SPARES_SIZE);
	rvt_unmap_sparse(device->stats, STATS_SIZE);
	if (device->stats_fd >= 0)
		close(device->stats_fd);
}

struct rvt_qp_stats *rvt_stats_add_qp(struct rvt_device *device)
{
	struct rvt_stats *stats = device->stats;
	uint32_t index = device->spare_record_count
				 ? device->spare_records[--device->spare_record_count]
				 : stats->qp_records++;
	struct rvt_qp_stats *record = &stats->qp[index];

	/* Field by field, since telemetry may be reading. */
	rvt_store(&record->state, IBV_QPS_RESET);
	rvt_store(&record->dest_qp_num, 0);
#define CLEAR_COUNTER(name) rvt_store(&record->name, 0);
	RVT_QP_COUNTERS(CLEAR_COUNTER)
	return record;
}

void rvt_stats_remove_qp(struct rvt_device *device, struct rvt_qp_stats *record)
{
	record->live = false;
	device->spare_records[device->spare_record_count++] = record - device->stats->qp;
}

uint64_t rvt_stats_read(const struct rvt_stats *stats, enum rvt_counter counter)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < stats->engine_count && i < RVT_MAX_ENGINES; i++)
		sum += rvt_load(&stats->engine[i].counter[counter]);
	return sum;
}

const char *rvt_counter_name(unsigned int index)
{
	return index < RTE_DIM(counter_names) ? counter_names[index] : NULL;
}

int rvt_query_counter(struct ibv_context *context, const char *name, uint64_t *value)
{
	RVT_REQUIRE(context, name, value);
	for (unsigned int i = 0; i < RTE_DIM(counter_names); i++)
		if (!strcmp(name, counter_names[i])) {
			*value = rvt_stats_read(rvt_device_of(context)->stats, i);
			return 0;
		}
	return rvt_fail(ENOENT, "no counter is named \"%s\": rvt_counter_name() lists them", name);
}
