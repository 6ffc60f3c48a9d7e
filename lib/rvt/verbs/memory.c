/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory that suits a device, for the caller to register. */
#include "core/device.h"
#include "util/log.h"

void *rvt_alloc_memory(struct ibv_context *context, size_t length)
{
	void *addr;

	RVT_REQUIRE_OR(NULL, context);
	if (!length || length > SIZE_MAX / 2) {
		rvt_fail(EINVAL, "cannot allocate a length of %zu bytes", length);
		return NULL;
	}
	addr = rvt_map_pages(length, rvt_device_of(context)->caps.numa_node);
	if (!addr)
		rvt_fail(ENOMEM, "cannot allocate a length of %zu bytes: %m", length);
	return addr;
}

void rvt_free_memory(void *addr, size_t length)
{
	rvt_unmap_pages(addr, length);
}
