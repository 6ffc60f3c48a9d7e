/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening, closing and listing devices. */
#include "engine/engine.h"
#include "engine/threads.h"
#include "runtime/eal.h"
#include "runtime/recording.h"
#include "util/cancel.h"
#include "verbs/context.h"
#include "verbs/exit.h"

#define DEFAULT_SPEC "shm"
#define DEFAULT_MEGABITS 25000
#define DEFAULT_PKEY 0xffff
#define MILLION (1 << 20)

/* One allocation. */
struct whole_device {
	struct rvt_device device;
	struct rvt_device_state state;
};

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
	.qp_types = 1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD | 1 << RVT_QPT_GSI |
		    RVT_XRC_QP_TYPES,
	.window = 256,
	.psn_bits = 24,
	.max_packet_psns = 1,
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

static void free_device(struct rvt_device *device)
{

	for (unsigned int i = 0; i < device->engine_count && device->engine[i]->device; i++)
		rvt_engine_destroy(device->engine[i]);
	rvt_stats_close(device);
	rvt_key_table_destroy(&device->state->keys);
	rvt_pool_destroy(&device->state->pool);
	pthread_mutex_destroy(&device->state->mutex);
	free(device->priv);
	free(device);
}

static void stop_device(struct rvt_device *device)
{

	rvt_progress_stop(device);
	device->driver->close(device);
}

/* Sets up what the driver's open() relies on. */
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
	/* Engines take some of these locks, and so may the thread of an offload driver. */
	device->state->lock_mode =
		rvt_runs_on_one_thread(&device->settings) && !device->driver->offload
			? RVT_LOCK_ELIDED
			: rvt_shared_lock_mode();
	device->caps = default_caps;
	device->port.attr = default_port;
	rvt_port_set_speed(device, DEFAULT_MEGABITS);
	device->port.pkey[0] = DEFAULT_PKEY;
	err = rvt_stats_open(device, spec);
	if (err)
		return err;
	rvt_port_set_state(device, IBV_PORT_ACTIVE);
	return rvt_key_table_init(&device->state->keys);
}

/* Sets up the rest, which depends on what the driver's open() found. */
static int create_engines(struct rvt_device *device)
{
	const struct rvt_driver *driver = device->driver;
	struct ibv_device_attr *attr = &device->caps.attr;
	struct ibv_port_attr *port = &device->port.attr;
	int err = 0;

	device->psn_mask = (1u << device->caps.psn_bits) - 1;
	device->state->pool.node = device->caps.numa_node;
	device->state->stats->port_state = device->port.state;
	if (device->settings.mtu)
		port->active_mtu = RTE_MIN(port->active_mtu, rvt_mtu_within(device->settings.mtu));
	if (device->caps.qp_types & RVT_XRC_QP_TYPES)
		attr->device_cap_flags |= IBV_DEVICE_XRC;
	if (!attr->node_guid)
		attr->node_guid = device->port.gid[0].global.interface_id;
	if (!attr->sys_image_guid)
		attr->sys_image_guid = attr->node_guid;

	for (unsigned int i = 0; !err && i < device->engine_count; i++)
		err = rvt_engine_init(device->engine[i], device, i);
	for (unsigned int i = 0; !err && driver->open_engine && i < device->engine_count; i++)
		err = driver->open_engine(device->engine[i]);
	return err ? err : rvt_progress_start(device);
}

struct ibv_context *rvt_open_driver(const struct rvt_driver *driver, const char *spec, void *arg)
{
	RVT_NO_CANCEL();
	struct whole_device *whole = rvt_alloc_zeroed(sizeof(*whole));
	struct rvt_device *device = (struct rvt_device *)whole;
	struct ibv_context *context = NULL;
	int err;

	if (!device)
		return NULL;
	device->state = &whole->state;
	for (unsigned int i = 0; i < RVT_MAX_ENGINES; i++)
		device->engine[i] = &whole->state.engine[i].engine;
	device->state->ops = driver->offload ? &rvt_offload_path : &rvt_software_path;
	device->driver = driver;
	device->open_arg = arg;
	device->state->stats_fd = -1;
	device->state->mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	err = prepare(device, spec) ?: driver->open(device);
	if (!err) {
		/* After the driver, which may have to name its PCI device to the EAL. */
		err = rvt_eal_start_for_observers() ?: create_engines(device);
		context = err ? NULL : rvt_context_create(device);
		if (context) {
			rvt_exit_watch(device);
			return context;
		}
		err = err ?: errno;
		stop_device(device);
	}
	free_device(device);
	errno = err;
	return NULL;
}

static struct ibv_context *open_spec(const char *spec)
{
	const struct rvt_driver *driver = rvt_spec_driver(spec);

	return driver ? rvt_open_driver(driver, spec, NULL) : NULL;
}

/* The specs of the process's devices, with semicolons between them. */
static const char *default_specs(void)
{
	const char *specs = getenv("RVT_DEV");

	return specs && *specs ? specs : DEFAULT_SPEC;
}

struct ibv_context *rvt_open_device(const char *spec)
{
	struct ibv_context *context;
	char *first;

	if (spec)
		return open_spec(spec);
	first = strndup(default_specs(), strcspn(default_specs(), ";"));
	if (!first)
		return rvt_fail_null(ENOMEM, "out of memory for RVT_DEV");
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

static int list_device(struct rvt_device_list *list, const char *spec)
{
	struct rvt_device_entry entry = {.spec = spec};
	int err = rvt_check_spec(spec, entry.name);

	if (err)
		return err;
	for (unsigned int i = 0; i < list->count; i++)
		if (!strcmp(list->device[i].name, entry.name))
			return rvt_fail(EEXIST,
					"two devices are named %s: give '%s' a name=", entry.name,
					spec);
	if (list->count == RVT_MAX_DEVICES)
		return rvt_fail(E2BIG, "cannot list '%s': name at most %d devices", spec,
				RVT_MAX_DEVICES);
	list->device[list->count++] = entry;
	return 0;
}

/* The text of the specs follows the list, in the same allocation. */
struct rvt_device_list *rvt_get_device_list(void)
{
	const char *specs = default_specs();
	size_t size = strlen(specs) + 1;
	struct rvt_device_list *list = rvt_alloc_zeroed(sizeof(*list) + size);
	char *rest = list ? memcpy(list + 1, specs, size) : NULL;

	for (const char *spec; (spec = strsep(&rest, ";"));)
		if (*spec)
			list->error = list_device(list, spec) ?: list->error;
	return list;
}

void rvt_free_device_list(struct rvt_device_list *list)
{
	free(list);
}
