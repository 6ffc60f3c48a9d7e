/* SPDX-License-Identifier: BSD-3-Clause */
/* The 40 bytes that begin a UD receive: a GRH, an IPv6 header, or 20 zeros and an IPv4 header. */
#ifndef RVT_WIRE_GRH_H
#define RVT_WIRE_GRH_H

#include "wire/header.h"

void rvt_build_grh(const struct rvt_header *header, uint8_t link_layer, struct ibv_grh *grh);

/** Reads the route back to the sender, and returns the GID that it sent to. */
union ibv_gid rvt_read_grh(const struct ibv_grh *received, struct ibv_global_route *route);

#endif
