/* SPDX-License-Identifier: BSD-3-Clause */
/* What a connection manager needs from a device whose address other processes share. */
#include "verbs/object.h"

int rvt_claim_service(struct ibv_context *context, uint64_t service_id)
{
	RVT_REQUIRE(context);
	struct rvt_device *device = rvt_device_of(context);
	RVT_LOCK_DEVICE(device);

	return RVT_ASK_DRIVER(device, claim_service, device, service_id);
}

void rvt_release_service(struct ibv_context *context, uint64_t service_id)
{
	RVT_REQUIRE_OR(, context);
	struct rvt_device *device = rvt_device_of(context);
	RVT_LOCK_DEVICE(device);

	RVT_TELL_DRIVER(device, release_service, device, service_id);
}

uint32_t rvt_cm_owner(struct ibv_context *context)
{
	RVT_REQUIRE_OR(0, context);
	return rvt_device_of(context)->caps.cm_owner;
}
