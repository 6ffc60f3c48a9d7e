/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening and closing a device. */
#include "verbs/device.h"

#include "engine/progress.h"
#include "runtime/eal.h"
#include "runtime/recording.h"
#include "util/cancel.h"
#include "verbs/context.h"
#include "verbs/exit.h"

#include <stdio.h>

#define DEFAULT_SPEC "shm"
#define DEFAULT_MEGABITS 25000
#define DEFAULT_PKEY 0xffff
#define MILLION (1 << 20)

static const struct rvt_caps default_caps = {
	.attr =
		{
			.fw_ver = RVT_VERSION,
			.max_mr_size = UINT64_MAX,
			.page_size_cap = ~(uint64_t)0xfff,
			.vendor_id = 0xffffff, /* no vendor's, but programs take 0 for an error */
			.max_qp = RVT_MAX_QP,
			.max_qp_wr = 65536,
			.device_cap_flags =
				IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
				IBV_DEVICE_AUTO_PATH_MIG | IBV_DEVICE_CURR_QP_STATE_MOD |
				IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
				IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
				IBV_DEVICE_MEM_MGT_EXTENSIONS,
			.max_sge = RVT_MAX_SGE,
			.max_sge_rd = RVT_MAX_SGE,
			.max_cq = MILLION,
			.max_cqe = 4 * MILLION,
			.max_mr = 2 * MILLION,
			.max_pd = MILLION,
			.max_qp_rd_atom = 128,
			.max_res_rd_atom = 128 * RVT_MAX_QP,
			.max_qp_init_rd_atom = 128,
			.atomic_cap = IBV_ATOMIC_HCA,
			.max_mw = MILLION,
			.max_mcast_grp = 1024,
			.max_mcast_qp_attach = 256,
			.max_total_mcast_qp_attach = 1024 * 256,
			.max_ah = MILLION,
			.max_srq = MILLION,
			.max_srq_wr = MILLION,
			.max_srq_sge = RVT_MAX_SGE,
			.max_pkeys = 1,
			.local_ca_ack_delay = 12,
			.phys_port_cnt = 1,
		},
	.max_inline_data = 1024,
	.max_fast_reg_pages = 65536,
	.qp_types = 1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD | 1 << RVT_QPT_GSI,
	.window = 256,
	.psn_bits = 24,
	.max_span = 1,
	.numa_node = -1,
};

static const struct ibv_port_attr default_port = {
	.max_mtu = IBV_MTU_4096,
	.active_mtu = IBV_MTU_4096,
	.gid_tbl_len = RVT_MAX_GIDS,
	.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
	.max_msg_sz = RVT_MAX_MESSAGE,
	.pkey_tbl_len = 1,
	.max_vl_num = 1,
	.link_layer = IBV_LINK_LAYER_ETHERNET,
	.flags = IBV_QPF_GRH_REQUIRED,
};

static void init_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(mutex, &attr);
	pthread_mutexattr_destroy(&attr);
}

static void free_device(struct rvt_device *device)
{
	int saved = errno;

	for (unsigned int i = 0; device->engine && i < device->engine_count; i++)
		rvt_engine_destroy(&device->engine[i]);
	free(device->engine);
	rvt_stats_close(device);
	rvt_key_table_destroy(&device->keys);
	rvt_pool_destroy(&device->pool);
	pthread_mutex_destroy(&device->mutex);
	free(device->priv);
	free(device);
	errno = saved;
}

static void stop_device(struct rvt_device *device)
{
	int saved = errno;

	rvt_progress_stop(device);
	device->driver->close(device);
	errno = saved;
}

/* All that comes before the driver. */
static int prepare(struct rvt_device *device, const char *spec)
{
	int err;

	device->priv = rvt_alloc_zeroed(device->driver->priv_size);
	if (!device->priv)
		return ENOMEM;
	err = rvt_spec_parse(spec, device->driver, &device->settings, device->priv);
	if (err)
		return err;
	device->ibv.node_type = IBV_NODE_CA;
	device->ibv.transport_type = IBV_TRANSPORT_IB;
	memcpy(device->ibv.name, device->settings.name, sizeof(device->ibv.name));
	memcpy(device->ibv.dev_name, device->settings.name, sizeof(device->ibv.dev_name));
	device->engine_count = device->settings.engines;
	device->caps = default_caps;
	device->port.attr = default_port;
	rvt_port_set_speed(device, DEFAULT_MEGABITS);
	device->port.pkey[0] = DEFAULT_PKEY;
	err = rvt_stats_open(device, spec);
	if (err)
		return err;
	rvt_port_set_state(device, IBV_PORT_ACTIVE);
	return rvt_key_table_init(&device->keys);
}

/* All that depends on what the driver found. */
static int create_engines(struct rvt_device *device)
{
	const struct rvt_driver *driver = device->driver;
	struct ibv_device_attr *attr = &device->caps.attr;
	struct ibv_port_attr *port = &device->port.attr;
	int err = 0;

	device->psn_mask = (1u << device->caps.psn_bits) - 1;
	device->pool.node = device->caps.numa_node;
	device->stats->port_state = device->port.state;
	if (device->settings.mtu)
		port->active_mtu = RTE_MIN(port->active_mtu, rvt_mtu_within(device->settings.mtu));
	if (!attr->node_guid)
		attr->node_guid = device->port.gid[0].global.interface_id;
	if (!attr->sys_image_guid)
		attr->sys_image_guid = attr->node_guid;

	device->engine = rvt_alloc_zeroed(device->engine_count * sizeof(*device->engine));
	if (!device->engine)
		return ENOMEM;
	for (unsigned int i = 0; !err && i < device->engine_count; i++)
		err = rvt_engine_init(&device->engine[i], device, i);
	for (unsigned int i = 0; !err && driver->open_engine && i < device->engine_count; i++)
		err = driver->open_engine(&device->engine[i]);
	return err ? err : rvt_progress_start(device);
}

struct ibv_context *rvt_open_driver(const struct rvt_driver *driver, const char *spec, void *arg)
{
	RVT_NO_CANCEL();
	struct rvt_device *device = rvt_alloc_zeroed(sizeof(*device));
	struct ibv_context *context = NULL;
	int err;

	if (!device)
		return NULL;
	device->driver = driver;
	device->open_arg = arg;
	device->stats_fd = -1;
	init_mutex(&device->mutex);
	err = prepare(device, spec);
	if (!err)
		err = driver->open(device);
	if (!err) {
		/* After the driver, which may have to name its PCI device to the EAL. */
		err = rvt_eal_start_for_observers() ?: create_engines(device);
		context = err ? NULL : rvt_context_create(device);
		if (context) {
			rvt_exit_watch(device);
			return context;
		}
		stop_device(device);
	}
	free_device(device);
	if (err)
		errno = err;
	return NULL;
}

static struct ibv_context *open_spec(const char *spec)
{
	const struct rvt_driver *driver = rvt_spec_driver(spec);

	return driver ? rvt_open_driver(driver, spec, NULL) : NULL;
}

struct ibv_context *rvt_open_device(const char *spec)
{
	const char *list = getenv("RVT_DEV");
	struct ibv_context *context;
	char *first;

	if (spec || !list || !*list)
		return open_spec(spec ? spec : DEFAULT_SPEC);
	first = strndup(list, strcspn(list, ";"));
	if (!first) {
		rvt_fail(ENOMEM, "out of memory for RVT_DEV");
		return NULL;
	}
	context = open_spec(first);
	free(first);
	return context;
}

int rvt_close_device(struct ibv_context *context)
{
	RVT_REQUIRE(context);
	struct rvt_device *device = rvt_device_of(context);
	RVT_NO_CANCEL();

	if (!rvt_is_inherited(context) && rvt_context_destroy(rvt_context_of(context))) {
		rvt_exit_unwatch(device);
		stop_device(device);
		free_device(device);
		rvt_recording_save();
	}
	return 0;
}
