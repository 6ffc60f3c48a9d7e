/* SPDX-License-Identifier: BSD-3-Clause */
/* What a device holds against all others on the host: blocks of QP numbers, and service IDs. */
#include "drivers/net/shm/shm.h"

#include <errno.h>
#include <inttypes.h>

/*
 * With nobody to remember which numbers were in use, a clock says where to start, as it does for
 * TCP's sequence numbers. It passes through all QP numbers in about a minute.
 */
#define NUMBER_PERIOD 4096

/** Nor does one process come back to a block soon, however fast it opens and closes. */
static _Atomic uint64_t first_untried_block;

static int try_block(struct shm_device *shm, uint16_t block)
{
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_BLOCK, block);
	struct shm_channel *listener;
	int error;

	if (!shm_block_is_usable(block))
		return EADDRINUSE;
	error = rvt_shm_hub_listen(&shm->hub, &name, &listener);
	if (error)
		return error;
	if (!rvt_shm_uplink_grants(shm, block)) {
		rvt_shm_hang_up(listener);
		return EADDRINUSE;
	}
	shm->lease[shm->lease_count++] = block;
	return 0;
}

int rvt_shm_lease_block(struct shm_device *shm)
{
	uint64_t number = rvt_clock() / NUMBER_PERIOD;
	uint64_t block = RTE_MAX(number / SHM_BLOCK_SIZE, rvt_load(&first_untried_block));
	int error = EADDRINUSE;

	for (int tries = 0; error == EADDRINUSE && tries < SHM_BLOCKS; tries++)
		error = try_block(shm, block++ % SHM_BLOCKS);
	if (error == EADDRINUSE)
		return rvt_fail(ENOSPC, "cannot lease QP numbers on shm: every block is taken. "
					"See who has them with: ss -xlp | grep rvt-shm");
	if (error)
		return rvt_fail(error, "cannot lease QP numbers on shm: %s", strerror(error));
	rvt_store(&first_untried_block, block);
	shm->next_number = (shm->lease_count - 1) * SHM_BLOCK_SIZE + number % SHM_BLOCK_SIZE;
	return 0;
}

/* Numbers are given in turn, so one that is freed rests while a quarter block or more is used. */
int rvt_shm_create_qp(struct rvt_qp *qp)
{
	struct rvt_device *device = qp->device;
	struct shm_device *shm = device->priv;
	uint32_t qpn;

	if (qp->type == RVT_QPT_GSI)
		return 0;
	if (device->objects[RVT_OBJECT_QP] > shm->lease_count * (SHM_BLOCK_SIZE / 4 * 3)) {
		int error;

		rvt_engine_hold(device->engine);
		error = rvt_shm_lease_block(shm);
		rvt_engine_release(device->engine);
		if (error)
			return error;
	}
	do
		qpn = shm_qpn(shm, shm->next_number++ % (shm->lease_count * SHM_BLOCK_SIZE));
	while (rvt_find_qp(device, qpn));
	rvt_qp_set_number(qp, qpn);
	return 0;
}

/* A service's listener is tagged with its ID, and owned by the device. */
static struct shm_channel *find_service(struct shm_device *shm, uint64_t service_id)
{
	for (unsigned int i = 0; i < shm->hub.channels_used; i++) {
		struct shm_channel *channel = &shm->hub.channel[i];

		if (channel->state == SHM_LISTENING && channel->owner && channel->tag == service_id)
			return channel;
	}
	return NULL;
}

int rvt_shm_claim_service(struct rvt_device *device, uint64_t service_id)
{
	struct shm_name name = rvt_shm_lease_name(SHM_LEASE_SERVICE, service_id);
	struct shm_device *shm = device->priv;
	struct shm_channel *listener;
	int error = 0;

	rvt_engine_hold(device->engine);
	listener = find_service(shm, service_id);
	if (!listener)
		error = rvt_shm_hub_listen(&shm->hub, &name, &listener);
	if (!error) {
		listener->owner = shm;
		listener->tag = service_id;
	}
	rvt_engine_release(device->engine);
	if (error == EADDRINUSE)
		return rvt_refuse(error,
				  "cannot claim service %#" PRIx64 ": another process has it",
				  service_id);
	if (error)
		return rvt_fail(error, "cannot claim service %#" PRIx64 ": %s", service_id,
				strerror(error));
	return 0;
}

void rvt_shm_release_service(struct rvt_device *device, uint64_t service_id)
{
	struct shm_device *shm = device->priv;
	struct shm_channel *listener;

	rvt_engine_hold(device->engine);
	listener = find_service(shm, service_id);
	if (listener)
		rvt_shm_hang_up(listener);
	rvt_engine_release(device->engine);
}
