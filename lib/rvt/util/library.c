/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

struct search {
	uintptr_t addr;
	const char *name; /* empty for the program itself */
};

static int find_segment(struct dl_phdr_info *object, size_t size __attribute__((unused)), void *arg)
{
	struct search *search = arg;

	for (int i = 0; search->addr >= object->dlpi_addr && i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    search->addr - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			search->name = object->dlpi_name;
			return 1;
		}
	}
	return 0;
}

/* Not dladdr(), which waits for any thread that is running a library's constructors. */
void rvt_keep_library_loaded(const void *addr)
{
	struct search search = {.addr = (uintptr_t)addr};

	if (dl_iterate_phdr(find_segment, &search) && *search.name)
		dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
