/* SPDX-License-Identifier: BSD-3-Clause */
/* The connection manager in the clients of an rvtd that holds a model of an hfi port. */
#include "app/rvt-test/unit/lib/cm/fixture.h"
#include "daemon.h"

SUITE("rvtd/omni_path_cm");

static struct daemon *start_daemon(const char *ip, const char *keys)
{
	struct daemon *daemon = daemon_create("auto", getegid());

	if (!rvt_spec_driver("hfi"))
		test_skip("hfi is not built");
	daemon->hfi = text_of("ip=%s/24,%s", ip, keys);
	daemon_restart(daemon);
	return daemon;
}

static void open_client(struct host *host, const struct daemon *daemon)
{
	bench_use_driver("shm");
	host_open(host, text_of("link=opa,uplink=%s", daemon->socket));
}

/* @p near is a client of rvtd's, which has the address @p ip. @p far opens the other card. */
static void open_hosts(struct host *near, const char *ip, struct host *far, const char *far_ip,
		       const char *keys)
{
	struct daemon *daemon = start_daemon(ip, keys);

	bench_use_driver("hfi");
	host_open(far, text_of("pci=model,cable=%s,ip=%s/24,%s", daemon->wire + 1, far_ip, keys));
	open_client(near, daemon);
}

static void expect_a_connection(void)
{
	struct connection connection;

	listen_at(SERVER_IP, RDMA_PS_TCP);
	connection = connect_to(SERVER_IP);
	expect_write(&connection, 5000);
	DONE(rvt_cm_disconnect(connection.active));
	expect_cm_event(&server, RDMA_CM_EVENT_DISCONNECTED);
}

TEST(a_client_connects_through_the_connection_manager)
{
	open_hosts(&client, CLIENT_IP, &server, SERVER_IP, "header=16B");
	expect_a_connection();
}

/* The card's own MTU is 8192, which is more than a client has. */
TEST(a_client_accepts_a_connection_and_rvtd_rejects_one_for_no_client)
{
	open_hosts(&server, SERVER_IP, &client, CLIENT_IP, "header=auto");
	DONE(rvt_cm_connect(route_to(SERVER_IP, RDMA_PS_TCP), NULL));
	EXPECT_EQ(expect_cm_event(&client, RDMA_CM_EVENT_REJECTED).rdma.status,
		  RVT_CM_REJECT_NO_LISTENER);
	expect_a_connection();
}

TEST(two_clients_connect_at_the_ports_own_address)
{
	struct daemon *daemon = start_daemon(SERVER_IP, "header=auto");

	open_client(&client, daemon);
	open_client(&server, daemon);
	expect_a_connection();
}
