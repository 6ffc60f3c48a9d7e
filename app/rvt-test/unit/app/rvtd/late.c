/* SPDX-License-Identifier: BSD-3-Clause */
/* Devices that were opened before rvtd started. */
#include "app/rvt-test/fixture/threads.h"
#include "daemon.h"

SUITE("rvtd/late");

#define AUTO (bench_use_driver("shm"), "uplink=auto")

static struct daemon *plan_daemon(void)
{
	struct daemon *daemon;

	need_own_host();
	daemon = daemon_create("auto", getegid());
	rvt_shm_default_uplink(daemon->socket, sizeof(daemon->socket));
	return daemon;
}

static int await_address(struct ibv_context *context)
{
	union ibv_gid address = gid_of(DAEMON_IP);

	WAIT_UNTIL(rvt_find_gid(rvt_device_of(context), &address) >= 0);
	return rvt_find_gid(rvt_device_of(context), &address);
}

TEST(one_with_no_qp_yet_gets_rvtds_address_as_gid_0_even_while_it_sleeps)
{
	struct daemon *daemon = plan_daemon();
	struct ibv_context *context = bench_open("uplink=auto,progress=auto");
	union ibv_gid address = gid_of(DAEMON_IP), first;
	struct end client, remote;

	daemon_restart(daemon);
	SLEEP_UNTIL(!rvt_query_gid(context, 1, 0, &first) && rvt_gid_equal(&first, &address));
	remote = remote_open(daemon, IBV_QPT_RC);
	client = end_create(context, &(struct setup){0});
	await_port(context, IBV_PORT_ACTIVE);
	ends_join(&client, &remote);
	expect_working(&client, &remote);
	expect_working(&remote, &client);
}

TEST(one_at_work_keeps_its_gids_and_gains_the_uplink_for_its_qps_ports_and_groups)
{
	struct daemon *daemon = plan_daemon();
	struct pair local = pair_connect(IBV_QPT_RC, .keys = AUTO);
	struct end member = end_open(AUTO, IBV_QPT_UD), server = end_open(AUTO, RVT_QPT_GSI);
	struct end remote, caller;
	union ibv_gid group = gid_of("239.9.8.7"), first;

	DONE(rvt_attach_mcast(member.qp, &group, 0));
	DONE(rvt_claim_service(server.context, 77));
	daemon_restart(daemon);
	remote = remote_open(daemon, IBV_QPT_UD);
	await_address(server.context);
	EXPECT(await_address(member.context) > 0);
	expect_event(&member, IBV_EVENT_GID_CHANGE, NULL);
	DONE(rvt_query_gid(member.context, 1, 0, &first));
	EXPECT(rvt_gid_is_loopback(&first));
	expect_working(&local.a, &local.b);

	post_receives(&member, 2);
	aim_at(&remote, DAEMON_IP);
	send_datagram(&remote, member.qp->qp_num, 8);
	expect_receive(&member, IBV_WC_SUCCESS);
	aim_at(&remote, "239.9.8.7");
	send_datagram(&remote, RVT_MULTICAST_QPN, 8);
	expect_receive(&member, IBV_WC_SUCCESS);

	caller = end_create(remote.context, &(struct setup){.type = RVT_QPT_GSI});
	caller.attr.ah_attr = address_of(caller.context);
	aim_at(&caller, DAEMON_IP);
	end_move(&caller, IBV_QPS_RTS);
	send_cm(&caller, RVT_CM_REQ, 1, 0, 77);
	expect_cm(&server, RVT_CM_REQ);
}

TEST(the_mtu_from_before_is_good_within_the_host_and_refused_beyond)
{
	struct daemon *daemon = plan_daemon();
	struct pair p = {.a = end_open(AUTO, IBV_QPT_RC)};
	struct ibv_context *without_qps = bench_open(AUTO);
	int index;

	daemon->keys = ",mtu=1024";
	daemon_restart(daemon);
	await_address(without_qps);
	p.b = end_create(without_qps, &(struct setup){0});
	index = await_address(p.a.context);
	EXPECT_EQ(port_of(p.a.context).active_mtu, IBV_MTU_1024);
	ends_introduce(&p.a, &p.b);
	p.a.attr.path_mtu = p.b.attr.path_mtu = IBV_MTU_4096;
	pair_start(&p);
	expect_transfer(&p.a, &p.b, IBV_WR_RDMA_WRITE, LARGE);

	end_move(&p.a, IBV_QPS_RESET);
	end_move(&p.a, IBV_QPS_INIT);
	p.a.attr.qp_state = IBV_QPS_RTR;
	p.a.attr.ah_attr.grh.dgid = gid_of(REMOTE_IP);
	p.a.attr.ah_attr.grh.sgid_index = index;
	EXPECT_REFUSED(rvt_modify_qp(p.a.qp, &p.a.attr,
				     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					     IBV_QP_MIN_RNR_TIMER),
		       EINVAL, "rvtd's port carries 1024");
}

#define DESCRIPTORS 128
#define QUOTA 16 /* of connections, which rvtd derives from that */

static void close_device(void *context)
{
	DONE(rvt_close_device(context));
}

/* Runs the engines of a device that the bench does not know. */
static bool has_one_engine_refused(struct ibv_context *context)
{
	const struct rvt_device *device = rvt_device_of(context);
	unsigned int ready = 0, refused = 0;

	rvt_progress(context);
	for (unsigned int i = 0; i < device->engine_count; i++) {
		const struct shm_device *shm = device->engine[i]->priv;

		ready += shm->uplink.ready;
		refused += shm->uplink.refusal_logged;
	}
	return ready == 1 && refused == 1;
}

TEST(the_port_is_down_for_as_long_as_one_of_two_engines_is_refused)
{
	struct daemon *daemon = plan_daemon();
	struct ibv_context *context = MADE(rvt_open_device("shm,engines=2,progress=caller"));
	struct ibv_context *other;

	test_defer(close_device, context);
	daemon->descriptors = DESCRIPTORS;
	daemon_restart(daemon);
	remote_open(daemon, IBV_QPT_RC);
	for (int i = 0; i < QUOTA - 1; i++)
		other = bench_open(AUTO);
	await_port(other, IBV_PORT_ACTIVE);
	WAIT_UNTIL(has_one_engine_refused(context));
	EXPECT_EQ(port_of(context).state, IBV_PORT_DOWN);
	bench_close(other);
	WAIT_UNTIL((rvt_progress(context), port_of(context).state == IBV_PORT_ACTIVE));
}
