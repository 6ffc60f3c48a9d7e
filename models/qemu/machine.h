/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The guest machine as a device sees it. QEMU's proxy only shares raw RAM, so the work of VT-d,
 * translating addresses and remapping interrupts, is done here from the guest's own tables.
 */
#ifndef RVT_MODELS_QEMU_MACHINE_H
#define RVT_MODELS_QEMU_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define MACHINE_REGIONS 8

/** As QEMU sends it. */
struct ram_map {
	uint64_t address[MACHINE_REGIONS], size[MACHINE_REGIONS], file_offset[MACHINE_REGIONS];
};

struct machine {
	struct ram_map map;
	char *region[MACHINE_REGIONS];
	FILE *qtest; /* reads VT-d's registers, and writes interrupt messages */

	/* A copy of those registers. A guest sets them up before it configures a device. */
	bool iommu_known;
	uint32_t iommu_status;
	uint64_t root_table, interrupt_table;
};

/** Replaces the map. Region i is in @p fd[i]. */
bool machine_map_ram(struct machine *machine, const struct ram_map *map, const int *fd,
		     unsigned int count);

/** As struct rvt_model_host's translate(), for function @p devfn of bus 0. */
void *machine_translate(struct machine *machine, uint8_t devfn, uint64_t iova, size_t *length,
			bool write);

/** Delivers an MSI-X message. False if the guest's remapping table refuses it. */
bool machine_interrupt(struct machine *machine, uint64_t address, uint32_t data);

#endif
