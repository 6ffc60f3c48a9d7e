/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How rvtd and shm scale with engines, on as few as two CPUs. Each prints lines of JSON.
 *
 *   rvt-engines together N CPU CPU  rvtd, a client and another host have N engines each. Each of N
 *                                   CPUs runs one engine of all three.
 *   rvt-engines apart 1 CPU CPU     rvtd has the second CPU to itself, as it would in use.
 *   rvt-engines threads N CPU CPU   no rvtd: two threads write between two shm devices of N
 * engines.
 *
 * The wire is a pair of DPDK's ring ports, with a queue for each engine. So no figure includes what
 * a NIC's driver costs.
 */
#include "app/rvt-perf/bench/rc_masks.h"
#include "app/rvt-perf/clock.h"
#include "app/rvt-perf/quit.h"
#include "app/rvtd/owners.h"
#include "app/rvtd/port.h"
#include "runtime/eal.h"
#include "util/thread.h"

#include <rte_errno.h>
#include <rte_eth_ring.h>
#include <rte_service.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 2
#define DEPTH 128
#define LIST 32
#define LONGEST 65536
#define RING 1024
#define WARM_UP (30 * MILLISECOND)
#define DURATION (120 * MILLISECOND)
#define BY_SERVICES ",progress=lcore,lcores=none"

enum side {
	CLIENT,
	REMOTE,
	SIDES,
	RVTD = SIDES,
	DEVICES
};

enum phase {
	WARMING,
	COUNTING,
	DRAINING,
	ENDED
};

struct end {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
};

struct worker {
	RVT_CACHE_ALIGNED pthread_t thread;
	int cpu;
	unsigned int engine;
	bool posts, runs[DEVICES];
	struct end end[SIDES];
	uint32_t service[DEVICES];
	atomic_uint outstanding;
	uint64_t messages, ticks; /* while counting: completed, and spent in rvtd's busy polls */
};

static const struct trial {
	const char *direction;
	enum side from;
	uint32_t size;
} trials[] = {{"out", CLIENT, LONGEST},
	      {"in", REMOTE, LONGEST},
	      {"out", CLIENT, 8},
	      {"in", REMOTE, 8}},
  *trial;

static struct ibv_context *device[DEVICES];
static struct worker workers[THREADS];
static struct rvtd_config config = {.group = RVTD_NO_GROUP};
static RVT_CACHE_ALIGNED _Atomic(enum phase) phase;

static void *made(void *object)
{
	if (!object)
		die("%s", rvt_last_error());
	return object;
}

static void done(int error)
{
	if (error)
		die("%s", rvt_last_error());
}

/* Writes, of which only the last is signalled. */
static void post_list(struct worker *worker)
{
	const struct end *from = &worker->end[trial->from], *to = &worker->end[!trial->from];
	struct ibv_sge sge = {(uintptr_t)from->mr->addr, trial->size, from->mr->lkey};
	struct ibv_send_wr wr[LIST], *bad;

	for (int i = 0; i < LIST; i++)
		wr[i] = (struct ibv_send_wr){
			.next = i + 1 < LIST ? &wr[i + 1] : NULL,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IBV_WR_RDMA_WRITE,
			.send_flags = i + 1 < LIST ? 0 : IBV_SEND_SIGNALED,
			.wr.rdma = {(uintptr_t)to->mr->addr, to->mr->rkey},
		};
	done(rvt_post_send(from->qp, wr, &bad));
	rvt_add(&worker->outstanding, LIST);
}

static void post_and_poll(struct worker *worker, enum phase now)
{
	struct ibv_wc wc;

	if (now < DRAINING && rvt_load(&worker->outstanding) < DEPTH)
		post_list(worker);
	if (!device[RVTD])
		rvt_poll_cq(worker->end[!trial->from].cq, 1, &wc);
	if (rvt_poll_cq(worker->end[trial->from].cq, 1, &wc) != 1)
		return;
	if (wc.status)
		die("a write has failed with status %d", wc.status);
	rvt_add(&worker->outstanding, -LIST);
	worker->messages += now == COUNTING ? LIST : 0;
}

static uint64_t switched(const struct worker *worker)
{
	const struct rvt_engine *engine = rvt_device_of(device[RVTD])->engine[worker->engine];

	return rvt_load(&engine->counter[RVT_TX_PACKETS]) +
	       rvt_load(&engine->counter[RVT_RX_PACKETS]);
}

static void run_rvtd(struct worker *worker, enum phase now)
{
	uint64_t before = switched(worker), start = clock_ticks();

	rte_service_run_iter_on_app_lcore(worker->service[RVTD], false);
	if (now == COUNTING && switched(worker) != before)
		worker->ticks += clock_ticks() - start;
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	if (device[RVTD] && rte_thread_register())
		die("DPDK has no lcore to spare");
	for (enum phase now; (now = rvt_load(&phase)) != ENDED;) {
		if (worker->posts && trial)
			post_and_poll(worker, now);
		for (enum side side = 0; side < SIDES; side++)
			if (worker->runs[side] && trial)
				rte_service_run_iter_on_app_lcore(worker->service[side], false);
		if (worker->runs[RVTD])
			run_rvtd(worker, now);
	}
	if (device[RVTD])
		rte_thread_unregister();
	return NULL;
}

static void start_workers(unsigned int count)
{
	phase = WARMING;
	for (struct worker *worker = workers; worker < workers + count; worker++) {
		worker->messages = worker->ticks = 0;
		done(rvt_thread_start(&worker->thread, "worker", worker->cpu, work, worker));
	}
}

static void stop_workers(unsigned int count)
{
	phase = DRAINING;
	for (unsigned int i = 0; i < count; i++)
		while (workers[i].outstanding)
			usleep(1000);
	phase = ENDED;
	for (unsigned int i = 0; i < count; i++)
		pthread_join(workers[i].thread, NULL);
}

static void measure(unsigned int count)
{
	uint32_t payload = RTE_MIN(trial->size, 4096u);
	double packets = 0, ticks = 0, seconds;
	uint64_t start;

	start_workers(count);
	usleep(WARM_UP / MICROSECOND);
	start = rvt_clock();
	phase = COUNTING;
	usleep(DURATION / MICROSECOND);
	phase = DRAINING;
	seconds = (double)(rvt_clock() - start) / SECOND;
	stop_workers(count);
	for (unsigned int i = 0; i < count; i++) {
		packets += (double)workers[i].messages * trial->size / payload;
		ticks += (double)workers[i].ticks;
	}
	if (packets == 0)
		die("no write has completed");
	printf("{\"direction\": \"%s\", \"payload\": %u, \"packets_per_s\": %.0f, "
	       "\"cycles\": %.1f, \"ns\": %.1f}\n",
	       trial->direction, payload, packets / seconds, ticks / packets,
	       ticks / packets * ns_per_tick());
}

/* QPs go to the engines in turn, so one of the next few is on @p engine. */
static struct end create_end(struct ibv_context *context, unsigned int engine)
{
	struct ibv_pd *pd = made(rvt_alloc_pd(context));
	struct ibv_qp_init_attr attr = {.cap = {DEPTH, 1, 1, 1}, .qp_type = IBV_QPT_RC};
	struct end end = {0};

	end.mr = made(rvt_reg_mr(pd, memset(allocate(1, LONGEST), 1, LONGEST), LONGEST,
				 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	while (!end.qp || rvt_qp_engine(end.qp) != engine) {
		attr.send_cq = attr.recv_cq = end.cq =
			made(rvt_create_cq(context, DEPTH, NULL, NULL, 0));
		end.qp = made(rvt_create_qp(pd, &attr));
	}
	return end;
}

static void connect_end(const struct end *end, const struct end *peer)
{
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer->qp->qp_num,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = {.grh.hop_limit = 64, .is_global = 1, .port_num = RVT_PORT},
		.port_num = RVT_PORT,
		.timeout = 16,
		.retry_cnt = 7,
	};

	done(rvt_query_gid(peer->qp->context, RVT_PORT, 0, &attr.ah_attr.grh.dgid));
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		done(rvt_modify_qp(end->qp, &attr, IBV_QP_STATE | rc_masks[attr.qp_state]));
}

static void connect_worker(struct worker *worker)
{
	for (enum side side = 0; side < SIDES; side++)
		worker->end[side] = create_end(device[side], worker->engine);
	for (enum side side = 0; side < SIDES; side++)
		connect_end(&worker->end[side], &worker->end[!side]);
	worker->posts = true;
}

static void give_engine(struct worker *worker, enum side side)
{
	done(rvt_engine_service(device[side], worker->engine, &worker->service[side]));
	rte_service_runstate_set(worker->service[side], 1);
	worker->runs[side] = true;
}

static void make_wire(unsigned int queues)
{
	struct rte_ring *ring[SIDES][THREADS];
	char name[16];

	done(rvt_eal_start(NULL));
	for (unsigned int i = 0; i < SIDES * queues; i++) {
		snprintf(name, sizeof(name), "wire%u", i);
		ring[i % SIDES][i / SIDES] =
			rte_ring_create(name, RING, SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
		if (!ring[i % SIDES][i / SIDES])
			die("cannot make a ring: %s", rte_strerror(rte_errno));
	}
	if (rte_eth_from_rings("a", ring[0], queues, ring[1], queues, 0) < 0 ||
	    rte_eth_from_rings("b", ring[1], queues, ring[0], queues, 0) < 0)
		die("cannot make the ring ports: %s", rte_strerror(rte_errno));
}

static void remove_socket(void *unused __rte_unused)
{
	char owners[sizeof(config.socket) + sizeof(RVTD_OWNERS_SUFFIX)];

	snprintf(owners, sizeof(owners), "%s" RVTD_OWNERS_SUFFIX, config.socket);
	unlink(owners);
	unlink(config.socket);
}

static void describe_port(char *spec, char end, unsigned int engines)
{
	snprintf(spec, RVTD_TEXT_MAX,
		 "roce,port=net_ring_%c,mac=02:00:00:00:00:0%c,ip=198.18.0.%d/24,mtu=4096,ring=%d,"
		 "engines=%u" BY_SERVICES,
		 end, end, end - 'a' + 1, RING, engines);
}

/* rvtd's engines run meanwhile, because the client waits for their answers. */
static void open_hosts(unsigned int engines, unsigned int count)
{
	char spec[2 * RVTD_TEXT_MAX];

	make_wire(engines);
	snprintf(config.socket, sizeof(config.socket), P_tmpdir "/rvt-engines-%d.sock", getpid());
	on_quit(remove_socket, NULL);
	describe_port(config.spec, 'a', engines);
	device[RVTD] = made(rvtd_start(&config, rvt_spec_driver("roce"), NULL));
	describe_port(spec, 'b', engines);
	device[REMOTE] = made(rvt_open_device(spec));
	for (unsigned int i = count - engines; i < count; i++)
		give_engine(&workers[i], RVTD);
	snprintf(spec, sizeof(spec), "shm,uplink=%s,engines=%u" BY_SERVICES, config.socket,
		 engines);
	start_workers(count);
	device[CLIENT] = made(rvt_open_device(spec));
	stop_workers(count);
	for (unsigned int i = 0; i < engines; i++) {
		give_engine(&workers[i], CLIENT);
		give_engine(&workers[i], REMOTE);
		connect_worker(&workers[i]);
	}
}

static void open_local_pair(unsigned int engines)
{
	char spec[64];

	snprintf(spec, sizeof(spec), "shm,uplink=none,engines=%u", engines);
	for (enum side side = 0; side < SIDES; side++)
		device[side] = made(rvt_open_device(spec));
	for (unsigned int i = 0; i < THREADS; i++)
		connect_worker(&workers[i]);
}

int main(int argc, char **argv)
{
	const char *layout = argc == 3 + THREADS ? argv[1] : "";
	unsigned int engines = *layout ? strtoul(argv[2], NULL, 10) : 0;
	bool together = !strcmp(layout, "together"), local = !strcmp(layout, "threads");
	unsigned int count = together ? engines : THREADS;

	if (!engines || engines > (together || local ? THREADS : !strcmp(layout, "apart")))
		refuse("usage: rvt-engines together 1|2 | apart 1 | threads 1|2, and two CPUs");
	for (unsigned int i = 0; i < THREADS; i++) {
		workers[i].cpu = (int)strtol(argv[3 + i], NULL, 10);
		workers[i].engine = i % engines;
	}
	if (local)
		open_local_pair(engines);
	else
		open_hosts(engines, count);
	for (trial = trials; trial < trials + RTE_DIM(trials); trial++)
		if (!local || trial->from == CLIENT)
			measure(count);
	if (!local)
		done(rvt_close_device(device[CLIENT]) ?: rvtd_stop(device[RVTD]));
	quit(EXIT_SUCCESS);
}
