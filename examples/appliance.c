/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A DPDK appliance that keeps its own EAL, port and lcores, and adds an RDMA echo service. rvt's
 * port is a pair of rings: the appliance puts in the frames that are rvt's, and sends what comes
 * out. Its second lcore runs that switch, rvt's engine and a CQ poller, all as services.
 *
 *	cc appliance.c $(pkg-config --cflags --libs rvt libdpdk) -lrte_net_ring -o appliance
 *	appliance -l 0-1 -a 0000:3b:00.0 -- 10.0.0.2
 *	rdma_client -s 10.0.0.2			(on another host)
 */
#include "example.h"

#include <rte_eth_ring.h>
#include <rte_ethdev.h>
#include <rte_service.h>
#include <rte_service_component.h>
#include <rte_udp.h>

#define PORT 0
#define BURST 32
#define RING 1024
#define ROCE_UDP_PORT 4791

static struct rte_ring *to_rvt, *from_rvt;
static unsigned long own_frames;
static struct rdma_cm_id *client;
static struct ibv_mr *mr;
static char message[1024];

/* rvt has an address of its own here, so it needs ARP too. */
static bool is_for_rvt(const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *ether = rte_pktmbuf_mtod(frame, const void *);
	const struct rte_ipv4_hdr *ip = (const void *)(ether + 1);
	const struct rte_udp_hdr *udp = (const void *)(ip + 1);

	return ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP) ||
	       (ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
		ip->next_proto_id == IPPROTO_UDP && udp->dst_port == RTE_BE16(ROCE_UDP_PORT));
}

static int32_t switch_frames(void *unused __rte_unused)
{
	struct rte_mbuf *frames[BURST];
	uint16_t count = rte_eth_rx_burst(PORT, 0, frames, BURST), sent;

	for (uint16_t i = 0; i < count; i++) {
		bool own = !is_for_rvt(frames[i]);

		own_frames += own; /* the appliance's real work would go here */
		if (own || rte_ring_enqueue(to_rvt, frames[i]))
			rte_pktmbuf_free(frames[i]);
	}
	count = rte_ring_dequeue_burst(from_rvt, (void **)frames, BURST, NULL);
	sent = rte_eth_tx_burst(PORT, 0, frames, count);
	rte_pktmbuf_free_bulk(frames + sent, count - sent);
	return 0;
}

static void start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"appliance", 4 * RING, BURST, 0, RTE_MBUF_DEFAULT_BUF_SIZE, (int)rte_socket_id());

	check(pool && !rte_eth_dev_configure(PORT, 1, 1, &(struct rte_eth_conf){0}) &&
		      !rte_eth_rx_queue_setup(PORT, 0, RING, rte_socket_id(), NULL, pool) &&
		      !rte_eth_tx_queue_setup(PORT, 0, RING, rte_socket_id(), NULL) &&
		      !rte_eth_dev_start(PORT),
	      "start the first port");
}

static struct ibv_context *open_rvt(const char *address)
{
	struct rte_ether_addr mac;
	char spec[256];

	to_rvt = rte_ring_create("to_rvt", RING, SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
	from_rvt = rte_ring_create("from_rvt", RING, SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
	check(to_rvt && from_rvt && !rte_eth_macaddr_get(PORT, &mac) &&
		      rte_eth_from_rings("rdma", &to_rvt, 1, &from_rvt, 1, rte_socket_id()) >= 0,
	      "make rvt's port");
	snprintf(spec, sizeof(spec),
		 "roce,port=net_ring_rdma,ip=%s,progress=lcore,lcores=none,"
		 "mac=" RTE_ETHER_ADDR_PRT_FMT,
		 address, RTE_ETHER_ADDR_BYTES(&mac));
	return rvt_open_device(spec);
}

static void run_on(unsigned int lcore, uint32_t service)
{
	check(!rte_service_map_lcore_set(service, lcore, 1) &&
		      !rte_service_runstate_set(service, 1),
	      "map a service");
}

/* On the service lcore. One buffer serves, since it takes no message until the last has gone. */
static void echo(const struct ibv_wc *wc, int count, void *unused __rte_unused)
{
	for (; count-- && wc->status == IBV_WC_SUCCESS; wc++)
		if (wc->opcode == IBV_WC_RECV)
			post_send(client->qp, mr, message, wc->byte_len);
		else
			post_receive(client->qp, mr, message, sizeof(message));
}

/* The main lcore takes one client, and waits for it to leave. */
static void serve(struct ibv_context *device, unsigned int lcore)
{
	struct ibv_qp_init_attr attr = one_at_a_time();
	struct ibv_cq *cq = attr.send_cq = attr.recv_cq = rvt_create_cq(device, 2, NULL, NULL, 0);
	struct rvt_poller *poller = rvt_start_poller(cq, RVT_CPU_NONE, echo, NULL);
	struct rvt_cm *cm = rvt_cm_open(&device, 1);
	struct rdma_cm_id *listener;
	uint32_t service;

	check(poller && cm, "set up the echo");
	check(!rvt_poller_service(poller, &service), "find the poller's service");
	run_on(lcore, service);
	listener = create_endpoint(cm, NULL, SERVICE_PORT, RAI_PASSIVE, &attr);
	check(!rvt_cm_listen(listener, 1), "listen");
	warnx("listening on port %d", SERVICE_PORT);

	check(!rvt_cm_get_request(listener, &client), "take a request");
	mr = rvt_reg_mr(client->pd, message, sizeof(message), IBV_ACCESS_LOCAL_WRITE);
	check(mr, "register memory");
	post_receive(client->qp, mr, message, sizeof(message));
	check(!rvt_cm_accept(client, NULL), "accept");
	await_goodbye(client);

	rvt_stop_poller(poller);
	rvt_cm_destroy_ep(client);
	rvt_cm_destroy_ep(listener);
	rvt_dereg_mr(mr);
	rvt_cm_close(cm);
}

int main(int argc, char **argv)
{
	struct rte_service_spec spec = {.name = "switch", .callback = switch_frames};
	int taken = rte_eal_init(argc, argv);
	uint32_t switcher, engine;

	if (taken < 0 || argc - taken != 2 || rte_lcore_count() < 2)
		errx(2, "usage: appliance EAL-OPTIONS -- ADDRESS, with two lcores and a port");
	start_port();

	unsigned int lcore = rte_get_next_lcore(-1, true, false);
	struct ibv_context *device = open_rvt(argv[argc - 1]);

	check(device, "open rvt");
	check(!rvt_engine_service(device, 0, &engine), "find the engine's service");
	check(!rte_service_component_register(&spec, &switcher) &&
		      !rte_service_component_runstate_set(switcher, 1) &&
		      !rte_service_lcore_add(lcore) && !rte_service_lcore_start(lcore),
	      "start the service lcore");
	run_on(lcore, switcher);
	run_on(lcore, engine);
	serve(device, lcore);

	/* rvt's buffers go with its device, so the port must be done with them first. */
	rte_service_lcore_reset_all();
	rte_eal_wait_lcore(lcore);
	rte_eth_dev_stop(PORT);
	rvt_close_device(device);
	printf("%lu frames were the appliance's own\n", own_frames);
	return rte_eal_cleanup();
}
