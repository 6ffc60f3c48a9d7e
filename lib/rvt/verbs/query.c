/* SPDX-License-Identifier: BSD-3-Clause */
/* What a device says about itself and its port. */
#include "verbs/context.h"
#include "verbs/object.h"

#include <endian.h>

#define PHYSICAL_POLLING 2
#define PHYSICAL_LINK_UP 5

int rvt_check_port(uint8_t port, const char *name)
{
	if (port == RVT_PORT)
		return 0;
	return rvt_fail(EINVAL, "%s is %u, but a device has only port %d", name, port, RVT_PORT);
}

int rvt_query_info(struct ibv_context *context, struct rvt_device_info *info)
{
	const struct rvt_device *device;

	RVT_REQUIRE(context, info);
	device = rvt_device_of(context);
	*info = (struct rvt_device_info){
		.name = device->ibv.name,
		.driver = device->driver->name,
		.progress = device->settings.progress,
		.engines = device->engine_count,
		.numa_node = device->caps.numa_node,
		.single_thread = device->settings.single_thread,
		.max_inline_data = device->caps.max_inline_data,
	};
	return 0;
}

int rvt_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	RVT_REQUIRE(context, attr);
	*attr = rvt_device_of(context)->caps.attr;
	return 0;
}

/* An engine may be changing the port, as a fabric manager tells it. */
static void read_port(struct ibv_context *context, void *to, const void *from, size_t size)
{
	struct rvt_device *device = rvt_device_of(context);

	if (rvt_is_inherited(context)) {
		memcpy(to, from, size);
		return;
	}
	RVT_LOCK_DEVICE(device);

	rvt_engines_hold(device);
	memcpy(to, from, size);
	rvt_engines_release(device);
}

/* The nearest that verbs can say: one lane or four, of a speed that InfiniBand has a name for. */
static void describe_speed(struct ibv_port_attr *attr, uint32_t megabits)
{
	static const struct {
		uint32_t megabits;
		uint8_t width, speed;
	} rates[] = {{2500, 1, 1},    {5000, 1, 2},    {10000, 1, 8},
		     {25000, 1, 32},  {40000, 2, 8},   {50000, 1, 64},
		     {100000, 2, 32}, {200000, 2, 64}, {400000, 2, 128}};
	unsigned int i = 0;

	while (i < RTE_DIM(rates) - 1 && rates[i].megabits < megabits)
		i++;
	attr->active_width = rates[i].width;
	attr->active_speed = rates[i].speed;
}

int rvt_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	struct rvt_device *device;

	RVT_REQUIRE(context, attr);
	if (rvt_check_port(port, "port"))
		return EINVAL;
	device = rvt_device_of(context);
	read_port(context, attr, &device->port.attr, sizeof(*attr));
	attr->state = device->port.state;
	if (!attr->active_speed)
		describe_speed(attr, rvt_load(&device->port.megabits));
	if (!attr->phys_state)
		attr->phys_state =
			attr->state > IBV_PORT_DOWN ? PHYSICAL_LINK_UP : PHYSICAL_POLLING;
	attr->bad_pkey_cntr = rvt_stats_read(device->stats, RVT_DROP_PKEY);
	attr->qkey_viol_cntr = rvt_stats_read(device->stats, RVT_DROP_QKEY);
	return 0;
}

static int check_index(uint8_t port, int index, int length, const char *table)
{
	if (rvt_check_port(port, "port"))
		return EINVAL;
	if (index < 0 || index >= length)
		return rvt_refuse(EINVAL, "index %d is outside the %s table, which has %d entries",
				  index, table, length);
	return 0;
}

int rvt_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	struct rvt_device *device;

	RVT_REQUIRE(context, gid);
	device = rvt_device_of(context);
	if (check_index(port, index, device->port.attr.gid_tbl_len, "GID"))
		return EINVAL;
	read_port(context, gid, &device->port.gid[index], sizeof(*gid));
	return 0;
}

int rvt_query_route_prefix(struct ibv_context *context, uint8_t port, int index, uint8_t *prefix)
{
	struct rvt_device *device;

	RVT_REQUIRE(context, prefix);
	device = rvt_device_of(context);
	if (check_index(port, index, device->port.attr.gid_tbl_len, "GID"))
		return EINVAL;
	read_port(context, prefix, &device->port.route_prefix[index], sizeof(*prefix));
	return 0;
}

int rvt_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	struct rvt_device *device;

	RVT_REQUIRE(context, pkey);
	device = rvt_device_of(context);
	if (check_index(port, index, device->port.attr.pkey_tbl_len, "P_Key"))
		return EINVAL;
	read_port(context, pkey, &device->port.pkey[index], sizeof(*pkey));
	*pkey = htobe16(*pkey);
	return 0;
}
