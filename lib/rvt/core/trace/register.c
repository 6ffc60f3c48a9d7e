/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells DPDK of the trace points as the library loads, so that any EAL's --trace finds them. */

/* This changes what the events compile to, so it comes first. */
/* clang-format off */
#include <rte_trace_point_register.h>
/* clang-format on */

#include "core/trace/events.h"
#include "util/shadowed.h"

/* Not RTE_TRACE_POINT_REGISTER: if two copies of rvt registered a name, no EAL would start. */
static void register_once(rte_trace_point_t *handle, const char *name, void (*describe)(void))
{
	if (!rvt_is_shadowed() && !rte_trace_point_lookup(name))
		__rte_trace_point_register(handle, name, describe);
}

#define DEFINE(name, ...) rte_trace_point_t __rvt_event_##name;
#define REGISTER(name, ...) \
	register_once(&__rvt_event_##name, "rvt." #name, RVT_TRACE_DESCRIPTION(rvt_event_##name));

RVT_TRACE_POINTS(DEFINE)

RTE_INIT(register_points)
{
	RVT_TRACE_POINTS(REGISTER)
}
