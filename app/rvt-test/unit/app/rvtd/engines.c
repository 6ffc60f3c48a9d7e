/* SPDX-License-Identifier: BSD-3-Clause */
/* rvtd with several engines, and clients with several. */
#include "app/rvt-test/fixture/threads.h"
#include "app/rvt-test/unit/drivers/net/roce/nics.h"
#include "app/rvtd/port.h"
#include "daemon.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

SUITE("rvtd/engines");

#define ENGINES 2
#define QPS 6
#define LONG_TIMEOUT 18 /* for a loaded machine */

static struct daemon *start_engines(void)
{
	struct daemon *daemon = daemon_create("auto", getegid());

	daemon->engines = ENGINES;
	daemon_restart(daemon);
	return daemon;
}

static struct end open_client(const struct daemon *daemon, const char *keys, enum ibv_qp_type type)
{
	bench_use_driver("shm");
	return end_open(text_of("uplink=%s,%s", daemon->socket, keys), type);
}

static uint64_t counted_by(struct ibv_context *context, unsigned int engine,
			   enum rvt_counter counter)
{
	return rvt_load(&rvt_device_of(context)->engine[engine]->counter[counter]);
}

/* Each way, on a new pair of QPs. Returns false if the client's is not for the engine @p own. */
static bool transfer_through(struct ibv_context *port, unsigned int own, const struct end *client,
			     const struct end *remote)
{
	struct end near = end_sibling(client), far = end_sibling(remote);
	uint64_t sent = counted_by(port, own, RVT_TX_BYTES);
	uint64_t received = counted_by(port, own, RVT_RX_BYTES);

	if (near.qp->qp_num % ENGINES != own)
		return false;
	near.attr.timeout = far.attr.timeout = LONG_TIMEOUT;
	ends_introduce(&near, &far);
	near.attr.path_mtu = far.attr.path_mtu = port_of(port).active_mtu;
	end_move(&near, IBV_QPS_RTS);
	end_move(&far, IBV_QPS_RTS);
	expect_transfer(&near, &far, IBV_WR_RDMA_WRITE, LARGE);
	expect_transfer(&far, &near, IBV_WR_RDMA_WRITE, LARGE);
	WAIT_UNTIL(counted_by(port, own, RVT_TX_BYTES) - sent >= LARGE &&
		   counted_by(port, own, RVT_RX_BYTES) - received >= LARGE);
	return true;
}

struct plan {
	const struct daemon *daemon;
	unsigned int engine; /* the only one whose QPs are used */
};

/* In a child, because rvtd starts once in a process. */
static void serve_a_nic(struct process *parent __rte_unused, void *arg)
{
	const struct daemon *daemon = ((const struct plan *)arg)->daemon;
	const unsigned int own = ((const struct plan *)arg)->engine, other = 1 - own;
	struct rvtd_config config = {.group = RVTD_NO_GROUP};
	struct ibv_context *port;
	struct end remote;

	snprintf(config.spec, sizeof(config.spec),
		 "roce,port=%s,ip=" DAEMON_IP "/24,progress=auto,engines=%u", nic_name("i40e", 'a'),
		 ENGINES);
	snprintf(config.socket, sizeof(config.socket), "%s", daemon->socket);
	port = MADE(rvtd_start(&config, rvt_spec_driver("roce"), NULL));
	remote =
		end_open(text_of("port=%s,ip=" REMOTE_IP "/24", nic_name("i40e", 'b')), IBV_QPT_RC);
	for (unsigned int engines = 1; engines <= 3; engines++) {
		struct end client = open_client(daemon, text_of("engines=%u", engines), IBV_QPT_RC);
		unsigned int used = 0;

		WAIT_UNTIL(port_state(&client) == IBV_PORT_ACTIVE);
		for (int i = 0; i < QPS; i++)
			used += transfer_through(port, own, &client, &remote);
		EXPECT(used);
		bench_close(client.context);
	}
	EXPECT_EQ(counted_by(port, other, RVT_TX_PACKETS), 0);
	EXPECT_EQ(counted_by(port, other, RVT_RX_PACKETS), 0);
	bench_close(remote.context);
	DONE(rvtd_stop(port));
}

/* An rvtd for each engine, since a QP's probes and reports may come long after its completions. */
TEST(on_a_nic_that_steers_each_qp_stays_on_one_engine_and_all_are_used)
{
	for (unsigned int engine = 0; engine < ENGINES; engine++)
		process_finish(process_start(
			serve_a_nic, &(struct plan){daemon_create("auto", getegid()), engine}));
}

static void expect_every_qp_to_work(const struct end *client, const struct end *remote)
{
	for (int i = 0; i < QPS; i++) {
		struct end near = end_sibling(client), far = end_sibling(remote);

		near.attr.timeout = far.attr.timeout = LONG_TIMEOUT;
		ends_join(&near, &far);
		expect_transfer(&near, &far, IBV_WR_RDMA_READ, LARGE);
		expect_transfer(&far, &near, IBV_WR_SEND, LARGE);
	}
}

TEST(a_client_follows_a_restart_with_another_count_of_engines)
{
	struct daemon *daemon = start_engines();
	struct end remote = remote_open(daemon, IBV_QPT_RC);
	struct end client = open_client(daemon, "engines=2", IBV_QPT_RC);

	WAIT_UNTIL(port_state(&client) == IBV_PORT_ACTIVE);
	expect_every_qp_to_work(&client, &remote);
	for (daemon->engines = 1; daemon->engines <= 3; daemon->engines += 2) {
		count_events(&client, IBV_EVENT_PORT_ACTIVE);
		process_kill(&daemon->process);
		expect_event(&client, IBV_EVENT_PORT_ERR, NULL);
		daemon_restart(daemon);
		expect_event(&client, IBV_EVENT_PORT_ACTIVE, NULL);
		for (unsigned int i = 0; i < 2; i++) {
			const struct shm_device *shm =
				rvt_device_of(client.context)->engine[i]->priv;

			EXPECT_EQ(shm->uplink.queue_count, daemon->engines);
		}
		expect_every_qp_to_work(&client, &remote);
	}
}

TEST(a_client_that_loses_one_queue_attaches_again)
{
	struct daemon *daemon = start_engines();
	struct end remote = remote_open(daemon, IBV_QPT_RC);
	struct end client = open_client(daemon, "engines=1", IBV_QPT_RC);

	WAIT_UNTIL(port_state(&client) == IBV_PORT_ACTIVE);
	count_events(&client, IBV_EVENT_PORT_ACTIVE);
	REQUIRE(!shutdown(shm_of(client.context)->uplink.queue[1]->fd, SHUT_RDWR));
	expect_event(&client, IBV_EVENT_PORT_ERR, NULL);
	expect_event(&client, IBV_EVENT_PORT_ACTIVE, NULL);
	expect_every_qp_to_work(&client, &remote);
}

/* Says hello on a new connection, which stays open, after @p request if there is one. */
static struct shm_message say_hello(const struct daemon *daemon,
				    const struct shm_queue_request *request)
{
	struct shm_message answer = {0};
	struct pollfd socket = {.events = POLLIN};
	int rings = rvt_shm_create_rings(&(struct shm_channel){0});
	struct shm_name name;

	REQUIRE(rings >= 0 && rvt_shm_path_name(daemon->socket, &name));
	socket.fd = rvt_shm_connect(&name, &(struct ucred){0});
	REQUIRE(socket.fd >= 0);
	if (request)
		DONE(rvt_shm_send_message(
			socket.fd, &(struct shm_message){.type = SHM_QUEUE, .queue = *request},
			-1));
	rvt_shm_send_message(socket.fd, &(struct shm_message){.type = SHM_HELLO}, rings);
	close(rings);
	SLEEP_UNTIL(poll(&socket, 1, 0) > 0);
	rvt_shm_receive_message(socket.fd, &answer, &rings);
	return answer;
}

static bool is_granted(const struct daemon *daemon, uint64_t client, uint32_t index)
{
	return say_hello(daemon, &(struct shm_queue_request){client, index}).type == SHM_GRANTED;
}

static void ask_for_a_queue_of_the_parent(struct process *parent, void *daemon)
{
	uint64_t id = process_hear(parent);

	EXPECT(!is_granted(daemon, id | (uint64_t)process_hear(parent) << 32, 1));
}

static void ask_for_queues(struct process *parent __rte_unused, void *daemon)
{
	struct process *other = process_start(ask_for_a_queue_of_the_parent, daemon);
	struct shm_port port = say_hello(daemon, NULL).port;

	REQUIRE_EQ(port.queues, ENGINES);
	EXPECT(!is_granted(daemon, port.client, 0));
	EXPECT(!is_granted(daemon, port.client, ENGINES));
	EXPECT(!is_granted(daemon, port.client, UINT32_MAX));
	EXPECT(!is_granted(daemon, port.client + (UINT64_C(1) << 32), 1));
	EXPECT(!is_granted(daemon, UINT32_MAX, 1));
	process_tell(other, port.client);
	process_tell(other, port.client >> 32);
	process_finish(other);
	EXPECT(is_granted(daemon, port.client, 1));
	EXPECT(!is_granted(daemon, port.client, 1));
}

/* In a child, whose end closes the connections. */
TEST(a_queue_is_only_for_the_process_whose_client_lacks_it)
{
	process_finish(process_start(ask_for_queues, start_engines()));
}

/* Claims and disconnects change the tables that the other engine reads for each packet. */
static void come_and_go(struct process *parent, void *daemon)
{
	union ibv_gid group = group_number(1);

	process_hear(parent);
	for (int i = 0; i < 8; i++) {
		struct end end = client_open(daemon, IBV_QPT_UD);

		DONE(rvt_claim_service(end.context, unique_service()));
		DONE(rvt_attach_mcast(end.qp, &group, 0));
		bench_close(end.context);
	}
	process_tell(parent, 0);
}

TEST(both_engines_carry_on_while_clients_come_and_go)
{
	struct daemon *daemon = start_engines();
	struct process *others = process_start(come_and_go, daemon);
	struct end remote = remote_open(daemon, IBV_QPT_RC);
	struct end client = open_client(daemon, "engines=2,progress=auto", IBV_QPT_RC);

	WAIT_UNTIL(port_state(&client) == IBV_PORT_ACTIVE);
	process_tell(others, 0);
	for (int round = 0; round < 4; round++)
		expect_every_qp_to_work(&client, &remote);
	process_hear(others);
	process_finish(others);
}

TEST(multicast_from_any_engine_arrives_once_at_every_engine)
{
	struct daemon *daemon = start_engines();
	struct end all[5] = {remote_open(daemon, IBV_QPT_UD)};

	for (size_t i = 1; i < RTE_DIM(all); i += 2) {
		all[i] = open_client(daemon, "engines=2", IBV_QPT_UD);
		all[i + 1] = end_create(all[i].context, &(struct setup){.type = IBV_QPT_UD});
		end_connect(&all[i + 1], NULL, 0);
		REQUIRE(rvt_qp_engine(all[i].qp) != rvt_qp_engine(all[i + 1].qp));
		WAIT_UNTIL(port_state(&all[i]) == IBV_PORT_ACTIVE);
	}
	for (size_t i = 0; i < RTE_DIM(all); i++) {
		aim_at(&all[i], "239.9.8.7");
		DONE(rvt_attach_mcast(all[i].qp, &all[i].attr.ah_attr.grh.dgid, 0));
		post_receives(&all[i], 16);
	}
	for (size_t from = 0; from < 2 * RTE_DIM(all); from++) {
		struct end *sender = &all[from % RTE_DIM(all)];

		send_datagram(sender, RVT_MULTICAST_QPN, 8);
		for (size_t to = 0; to < RTE_DIM(all); to++)
			EXPECT_EQ(expect_receive(&all[to], IBV_WC_SUCCESS).src_qp,
				  sender->qp->qp_num);
	}
	for (size_t i = 0; i < RTE_DIM(all); i++)
		expect_silence(&all[i]);
}

TEST(a_mad_waits_for_earlier_packets_to_another_engine)
{
	struct daemon *daemon = start_engines();
	struct end remote = remote_open(daemon, IBV_QPT_RC);
	struct end client = open_client(daemon, "engines=1", IBV_QPT_RC);
	struct end gsi = end_create(client.context, &(struct setup){.type = RVT_QPT_GSI});
	struct ibv_sge sge = sge_at(&gsi, 0, sizeof(struct rvt_mad));
	const struct shm_uplink *uplink = &shm_of(client.context)->uplink;
	uint32_t before;

	WAIT_UNTIL(port_state(&client) == IBV_PORT_ACTIVE);
	while (client.qp->qp_num % ENGINES == 0)
		client = end_sibling(&client);
	client.attr.timeout = LONG_TIMEOUT;
	ends_join(&client, &remote);
	gsi.attr.ah_attr = address_of(client.context);
	aim_at(&gsi, REMOTE_IP);
	end_move(&gsi, IBV_QPS_RTS);

	REQUIRE(!kill(daemon->process.pid, SIGSTOP) &&
		waitpid(daemon->process.pid, NULL, WUNTRACED) > 0);
	before = uplink->channel->produced.slot;
	post_write(&client, &remote, 8);
	post(&gsi, &(struct ibv_send_wr){.sg_list = &sge,
					 .num_sge = 1,
					 .opcode = IBV_WR_SEND,
					 .send_flags = IBV_SEND_SIGNALED,
					 .wr.ud = {gsi.ah, 1, gsi.attr.qkey}});
	EXPECT_EQ(uplink->channel->produced.slot, before);
	REQUIRE(!kill(daemon->process.pid, SIGCONT));
	expect_completion(&gsi, IBV_WC_SUCCESS);
	expect_completion(&client, IBV_WC_SUCCESS);
	EXPECT(uplink->channel->produced.slot != before);
}
