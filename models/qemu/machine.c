/* SPDX-License-Identifier: BSD-3-Clause */
#include "models/qemu/machine.h"

#include <inttypes.h>
#include <rte_common.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define VTD_STATUS 0xfed9001c
#define VTD_ROOT_TABLE 0xfed90020
#define VTD_INTERRUPT_TABLE 0xfed900b8
#define VTD_TRANSLATING (1u << 31)
#define VTD_REMAPPING (1u << 25)

#define ENTRY_PRESENT 1
#define ENTRY_ADDRESS 0x000ffffffffff000
#define CONTEXT_PASS_THROUGH 2
#define PAGE_READ 1
#define PAGE_WRITE 2
#define PAGE_LARGE 0x80

#define MSI_BASE 0xfee00000
#define MSI_REMAPPABLE 0x10
#define MSI_HAS_SUBHANDLE 0x8

bool machine_map_ram(struct machine *machine, const struct ram_map *map, const int *fd,
		     unsigned int count)
{
	for (unsigned int i = 0; i < MACHINE_REGIONS; i++) {
		if (machine->region[i])
			munmap(machine->region[i], machine->map.size[i]);
		machine->region[i] = NULL;
	}
	machine->map = *map;
	for (unsigned int i = 0; i < count && i < MACHINE_REGIONS; i++) {
		void *region = mmap(NULL, map->size[i], PROT_READ | PROT_WRITE, MAP_SHARED, fd[i],
				    map->file_offset[i]);

		if (region == MAP_FAILED)
			return false;
		machine->region[i] = region;
	}
	return true;
}

static void *ram(const struct machine *machine, uint64_t address, size_t *length)
{
	for (unsigned int i = 0; i < MACHINE_REGIONS; i++) {
		uint64_t offset = address - machine->map.address[i];

		if (machine->region[i] && offset < machine->map.size[i]) {
			*length = RTE_MIN(*length, machine->map.size[i] - offset);
			return machine->region[i] + offset;
		}
	}
	return NULL;
}

/* A table outside RAM reads as empty. */
static uint64_t table_word(const struct machine *machine, uint64_t table, uint64_t index)
{
	size_t length = sizeof(uint64_t);
	const volatile uint64_t *word = ram(machine, (table & ENTRY_ADDRESS) + index * 8, &length);

	return word ? *word : 0;
}

/* Runs one qtest command and returns its value. Once QEMU is gone, that is 0. */
static uint64_t qtest(struct machine *machine, const char *verb, uint64_t address, uint32_t data)
{
	char line[80];
	uint64_t value = 0;
	int length = snprintf(line, sizeof(line), "%s %#" PRIx64 " %#x\n", verb, address, data);

	if (send(fileno(machine->qtest), line, length, MSG_NOSIGNAL) == length &&
	    fgets(line, sizeof(line), machine->qtest))
		sscanf(line, "OK %" SCNx64, &value);
	return value;
}

/* With no IOMMU, these addresses read as 0. */
static uint32_t iommu_status(struct machine *machine)
{
	if (!machine->iommu_known) {
		machine->iommu_status = qtest(machine, "readl", VTD_STATUS, 0);
		machine->root_table = qtest(machine, "readq", VTD_ROOT_TABLE, 0);
		machine->interrupt_table = qtest(machine, "readq", VTD_INTERRUPT_TABLE, 0);
		machine->iommu_known = true;
	}
	return machine->iommu_status;
}

static void *walk(const struct machine *machine, uint64_t entry, unsigned int levels, uint64_t iova,
		  size_t *length, bool write)
{
	unsigned int shift = 12 + 9 * levels;
	uint64_t offset;

	if (shift >= 64 || iova >> shift)
		return NULL;
	do {
		shift -= 9;
		entry = table_word(machine, entry, iova >> shift & 511);
		if (!(entry & (write ? PAGE_WRITE : PAGE_READ)))
			return NULL;
	} while (shift > 12 && !(entry & PAGE_LARGE));
	offset = iova & ((1ull << shift) - 1);
	*length = RTE_MIN(*length, (1ull << shift) - offset);
	return ram(machine, ((entry & ENTRY_ADDRESS) >> shift << shift) + offset, length);
}

void *machine_translate(struct machine *machine, uint8_t devfn, uint64_t iova, size_t *length,
			bool write)
{
	uint64_t bus, context;

	if (!(iommu_status(machine) & VTD_TRANSLATING))
		return ram(machine, iova, length);
	bus = table_word(machine, machine->root_table, 0);
	context = table_word(machine, bus, 2 * devfn);
	if (!(bus & context & ENTRY_PRESENT))
		return NULL;
	if ((context >> 2 & 3) == CONTEXT_PASS_THROUGH)
		return ram(machine, iova, length);
	return walk(machine, context, 2 + (table_word(machine, bus, 2 * devfn + 1) & 7), iova,
		    length, write);
}

bool machine_interrupt(struct machine *machine, uint64_t address, uint32_t data)
{
	if ((address & MSI_REMAPPABLE) && (iommu_status(machine) & VTD_REMAPPING)) {
		uint32_t index = (address >> 5 & 0x7fff) | (address >> 2 & 1) << 15;
		uint64_t entry;

		if (address & MSI_HAS_SUBHANDLE)
			index += data & 0xffff;
		entry = table_word(machine, machine->interrupt_table, 2 * index);
		if (!(entry & ENTRY_PRESENT))
			return false;
		/* Destination and its mode; then delivery mode and vector. */
		address = MSI_BASE | (entry >> 40 & 0xff) << 12 | (entry & 4);
		data = (entry >> 5 & 7) << 8 | (entry >> 16 & 0xff);
	}
	qtest(machine, "writel", address, data);
	return true;
}
