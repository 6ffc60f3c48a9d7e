/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/infiniband.h"

#define DEFAULT_SUBNET_PREFIX UINT64_C(0xfe80000000000000)
#define PORT_GUID UINT64_C(0x0272767400000001) /* locally administered, and then "rvt" */
#define SUBNET_TIMEOUT 18		       /* about a second */
#define FIRST_MULTICAST_LID 0xc000
#define OPA_GIDS 3 /* the second holds the LID, and the third the IP address, if any */

void rvt_shm_ib_describe_port(struct rvt_device *device)
{
	struct rvt_port *port = &device->port;

	port->attr.link_layer = IBV_LINK_LAYER_INFINIBAND;
	port->attr.lid = port->attr.sm_lid = SHM_LID;
	port->attr.subnet_timeout = SUBNET_TIMEOUT;
	port->attr.port_cap_flags = IBV_PORT_SYS_IMAGE_GUID_SUP;
	port->attr.flags = 0;
	port->attr.gid_tbl_len = 1;
	port->gid[0].global.subnet_prefix = htobe64(DEFAULT_SUBNET_PREFIX);
	port->gid[0].global.interface_id = htobe64(PORT_GUID);
	port->route_prefix[0] = RVT_ROUTE_HOST_ONLY;
}

static struct rvt_operation opa_operations[RVT_OPERATION_COUNT];
static struct rvt_driver opa_driver;

/* The chip splits a packet by its opcode, and does not know those of atomic write and flush. */
static void limit_operations(struct rvt_device *device)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	if (!opa_driver.name) {
		memcpy(opa_operations, device->driver->operations, sizeof(opa_operations));
		opa_operations[IBV_WR_ATOMIC_WRITE].qp_types = 0;
		opa_operations[RVT_WR_FLUSH].qp_types = 0;
		opa_driver = *device->driver;
		opa_driver.operations = opa_operations;
	}
	pthread_mutex_unlock(&mutex);
	device->driver = &opa_driver;
}

void rvt_shm_opa_describe(struct rvt_device *device)
{
	limit_operations(device);
	rvt_shm_ib_describe_port(device);
	device->port.attr.port_cap_flags |= IBV_PORT_CM_SUP;
	device->port.attr.gid_tbl_len = OPA_GIDS;
	device->port.attr.pkey_tbl_len = device->caps.attr.max_pkeys = RVT_MAX_PKEYS;
	device->caps.psn_bits = 31;
	device->caps.qp_types &= ~(RVT_XRC_QP_TYPES | 1u << RVT_QPT_SMI);
}

static void update(struct shm_device *shm, void *field, const void *value, size_t size,
		   enum ibv_event_type event)
{
	if (!memcmp(field, value, size))
		return;
	memcpy(field, value, size);
	rvt_port_event(shm->device, event);
}

void rvt_shm_opa_take_port(struct shm_device *shm)
{
	const struct shm_port *from = &shm->uplink.port;
	struct rvt_port *port = &shm->device->port;

	memcpy(port->route_prefix, from->route_prefix, OPA_GIDS);
	port->attr.sm_sl = from->sm_sl;
	update(shm, port->gid, from->gid, OPA_GIDS * sizeof(*port->gid), IBV_EVENT_GID_CHANGE);
	update(shm, port->pkey, from->pkey, sizeof(port->pkey), IBV_EVENT_PKEY_CHANGE);
	update(shm, &port->attr.lid, &from->lid, sizeof(from->lid), IBV_EVENT_LID_CHANGE);
	update(shm, &port->attr.sm_lid, &from->sm_lid, sizeof(from->sm_lid), IBV_EVENT_SM_CHANGE);
}

bool rvt_shm_ib_is_own(const struct rvt_device *device, const struct ibv_ah_attr *attr)
{
	return attr->dlid == device->port.attr.lid &&
	       (!attr->is_global || rvt_find_gid(device, &attr->grh.dgid) >= 0);
}

/* As on a card, the address is accepted and nothing answers. */
void rvt_shm_ib_check_address(struct shm_device *shm, const struct ibv_ah_attr *attr)
{
	if (attr->dlid >= FIRST_MULTICAST_LID || rvt_shm_ib_is_own(shm->device, attr) ||
	    shm_is_omni_path(shm) || shm->warned_unreachable)
		return;
	rvt_log(RVT_LOG_WARNING,
		"nothing has LID %u%s%s: link=ib reaches only this host, which has LID %d and GID "
		"%s. Run the peer on shm,link=ib too",
		attr->dlid, attr->is_global ? " and GID " : "",
		attr->is_global ? rvt_gid_format(&attr->grh.dgid).text : "", SHM_LID,
		rvt_gid_format(&shm->device->port.gid[0]).text);
	shm->warned_unreachable = true;
}

struct shm_address rvt_shm_ib_address(const struct rvt_device *device,
				      const struct ibv_ah_attr *attr)
{
	const union ibv_gid *own = &device->port.gid[attr->is_global ? attr->grh.sgid_index : 0];
	struct ibv_global_route grh =
		attr->is_global ? attr->grh : (struct ibv_global_route){.dgid = *own};

	return (struct shm_address){
		.sgid = *own,
		.dgid = grh.dgid,
		.flow_label = grh.flow_label,
		.traffic_class = grh.traffic_class,
		.hop_limit = grh.hop_limit,
		.sl = attr->sl,
		.slid = device->port.attr.lid,
		.dlid = attr->dlid,
		.lacks_grh = !attr->is_global,
	};
}
