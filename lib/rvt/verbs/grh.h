/* SPDX-License-Identifier: BSD-3-Clause */
/* The 40 bytes that begin a UD receive: a GRH, an IPv6 header, or 20 zeros and an IPv4 header. */
#ifndef RVT_VERBS_GRH_H
#define RVT_VERBS_GRH_H

#include "transport/header.h"
#include "verbs/device.h"

void rvt_build_grh(const struct rvt_device *device, const struct rvt_header *header,
		   struct ibv_grh *grh);

#endif
