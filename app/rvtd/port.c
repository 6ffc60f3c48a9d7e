/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the switch inside the port's engine, by wrapping the port's driver. */
#include "app/rvtd/rvtd.h"

#include "util/nap.h"
#include "util/random.h"

#include <sys/epoll.h>
#include <unistd.h>

static struct rvtd rvtd;

static void forward(struct rvt_engine *engine __rte_unused, const struct rvt_rx_packet *packet)
{
	rvtd_from_wire(&rvtd, packet);
}

static int open_device(struct rvt_device *device)
{
	rvtd.device = device;
	device->forward = forward;
	return rvtd.wire->open(device);
}

static int open_engine(struct rvt_engine *engine)
{
	int error = rvtd.wire->open_engine(engine);

	if (error)
		return error;
	error = rvt_shm_hub_open(&rvtd.hub, engine, &rvtd_hub_ops, rvtd_from_client);
	if (error)
		return rvt_fail(error, "cannot serve clients: %s", strerror(error));
	rvtd.wire_fd = -1;
	engine->wait_fd = rvtd.hub.epoll_fd;
	rvtd_announce_port(&rvtd);
	return rvtd_listen(&rvtd);
}

static void close_device(struct rvt_device *device)
{
	if (rvtd.listening)
		unlink(rvtd.config->socket);
	rvt_shm_hub_close(&rvtd.hub);
	device->forward = NULL;
	rvtd.wire->close(device);
}

static unsigned int poll_engine(struct rvt_engine *engine)
{
	unsigned int work = rvt_shm_hub_poll(&rvtd.hub);

	/* Whoever is polled first takes all the room that a full port makes. */
	if (unlikely(rvtd.busy_since) && work)
		rvt_shm_hub_begin_with(&rvtd.hub, rvt_random(&rvtd.turns));
	rvt_engine_flush(engine);
	work += rvtd.wire->poll(engine);
	rvt_shm_hub_flush(&rvtd.hub);
	if (unlikely((rvt_load(&rvtd.device->port.state) == IBV_PORT_ACTIVE) != rvtd.port.active))
		rvtd_announce_port(&rvtd);
	if (work)
		rvtd.last_work = engine->now;
	return work;
}

/* An engine sleeps on one descriptor, so the port's goes into the hub's. */
static void listen_to_wire(int fd)
{
	struct epoll_event readable = {.events = EPOLLIN};

	if (fd == rvtd.wire_fd)
		return;
	if (rvtd.wire_fd >= 0)
		epoll_ctl(rvtd.hub.epoll_fd, EPOLL_CTL_DEL, rvtd.wire_fd, NULL);
	rvtd.wire_fd =
		fd < 0 || epoll_ctl(rvtd.hub.epoll_fd, EPOLL_CTL_ADD, fd, &readable) ? -1 : fd;
}

static uint64_t prepare_sleep(struct rvt_engine *engine, bool attended)
{
	uint64_t longest = rvtd.wire->prepare_sleep(engine, attended);

	listen_to_wire(engine->wait_fd);
	engine->wait_fd = rvtd.hub.epoll_fd;
	if (rvtd.wire_fd < 0)
		longest = RTE_MIN(longest, rvt_blind_nap(engine->now - rvtd.last_work));
	return RTE_MIN(longest, rvt_shm_hub_prepare_sleep(&rvtd.hub, attended));
}

struct ibv_context *rvtd_start(const struct rvtd_config *config)
{
	rvtd.config = config;
	rvtd.wire = rvt_spec_driver(config->spec);
	if (!rvtd.wire || rvtd_clear_socket(config->socket))
		return NULL;
	rvtd.driver = *rvtd.wire;
	rvtd.driver.open = open_device;
	rvtd.driver.open_engine = open_engine;
	rvtd.driver.close = close_device;
	rvtd.driver.poll = poll_engine;
	rvtd.driver.prepare_sleep = prepare_sleep;
	return rvt_open_driver(&rvtd.driver, config->spec, NULL);
}
