/* SPDX-License-Identifier: BSD-3-Clause */
/* What DPDK's drivers for real NICs need, on the strict port. */
#include "drivers/net/roce/port_health.h"
#include "engine/finish.h"
#include "nics.h"

SUITE("drivers/roce/ports");

/* mlx5 needs a network namespace, and has a suite of its own. */
static void on_each_profile(void (*story)(const struct nic_profile *profile))
{
	for (const struct nic_profile *profile = nic_profiles; profile->name; profile++) {
		test_context("%s", profile->name);
		if (!profile->bifurcated)
			story(profile);
	}
}

static void close_pair(struct pair *p)
{
	bench_close(p->a.context);
	bench_close(p->b.context);
}

static void expect_traffic(struct pair *p)
{
	expect_transfer(&p->a, &p->b, IBV_WR_RDMA_WRITE, 100000);
	expect_transfer(&p->b, &p->a, IBV_WR_RDMA_WRITE, 100000);
}

static struct ibv_context *open_port(const char *name, const char *keys)
{
	return rvt_open_device(text_of("roce,port=%s,ip=10.0.0.9,progress=caller,%s", name, keys));
}

TEST(a_pool_lasts_as_long_as_its_port_and_serves_it_again)
{
	struct nic *nic = programs_nic("virtio", 'b');
	struct pair p = pair_started(pair_on_nics("virtio", "", "", (struct setup){0}));
	struct rte_mempool *pool = nic->rx[0].pool;
	struct ibv_send_wr *write;

	expect_traffic(&p);
	write = request(&p.a, &p.b, IBV_WR_RDMA_WRITE, 5000);
	bench_close(p.b.context);
	post(&p.a, write);
	WAIT_UNTIL(nic->rx[0].used >= 5); /* the stopped port has written to the pool */

	struct ibv_context *again = bench_open(text_of("port=%s", nic_name("virtio", 'b')));

	EXPECT(roce_of(again)->ethdev->pool == pool);
}

TEST(a_port_that_rvt_made_is_closed_and_its_pool_freed)
{
	struct ibv_context *context = bench_open(text_of("port=%s", nic_name("virtio", 'a')));
	const struct rvt_ethdev *ethdev = roce_of(context)->ethdev;
	const char *pool = text_of("%s", ethdev->pool->name);
	uint16_t port = ethdev->id;

	bench_close(context);
	EXPECT(!nic_of(port) && !rte_mempool_lookup(pool));
}

/* A stop would not do for virtio. The program's other threads may still use the device. */
TEST(an_exit_sends_what_was_posted_and_then_closes_the_nic)
{
	struct pair p =
		pair_started(pair_on_nics("virtio", "engines=2", "", (struct setup){IBV_QPT_UD}));
	const uint16_t port = nic_under(&p.a)->port;

	expect_working(&p.a, &p.b);
	count_events(&p.a, IBV_EVENT_PORT_ACTIVE);
	post_receive(&p.b);
	post_send(&p.a, &p.b, 8);
	REQUIRE(rvt_finish_device(rvt_device_of(p.a.context), BENCH_TIMEOUT, true));
	EXPECT(!nic_of(port));
	expect_receive(&p.b, IBV_WC_SUCCESS);
	post_send(&p.a, &p.b, 8);
	WAIT_UNTIL(counted(p.a.context, "drop_unreachable"));
	EXPECT_EQ(count_events(&p.a, IBV_EVENT_PORT_ERR), 0);
}

TEST(a_clouds_mtu_below_1500_carries_a_path_mtu_of_1024)
{
	struct pair p = pair_started(pair_on_nics("gve", "", "", (struct setup){0}));

	EXPECT_EQ(port_of(p.a.context).active_mtu, IBV_MTU_1024);
	expect_traffic(&p);
	EXPECT_NOT_MADE(open_port(nic_name("virtio", 'c'), "mtu=2048"), EINVAL,
			"carries packets of 1450 bytes, and mtu=2048 needs 2144");
}

static void send_jumbo_frames(const struct nic_profile *profile)
{
	if (profile->max_mtu < 9000)
		return;

	struct pair p = pair_started(
		pair_on_nics(profile->name, "mtu=4096", "mtu=4096", (struct setup){0}));

	EXPECT_EQ(mtu_of(&p.a), 4096);
	expect_traffic(&p);
	close_pair(&p);
}

TEST(a_jumbo_mtu_reaches_the_device)
{
	on_each_profile(send_jumbo_frames);
}

static uint16_t port_found_by(const char *address)
{
	struct ibv_context *context = bench_open(text_of("port=%s", address));
	uint16_t port = roce_of(context)->ethdev->id;

	bench_close(context);
	return port;
}

TEST(a_port_is_found_by_its_devices_address_whatever_its_name)
{
	struct nic *representor = programs_nic("ice", 'a'), *nic = programs_nic("ice", 'b');

	representor->flags = RTE_ETH_DEV_REPRESENTOR;
	memcpy(representor->address, nic->address, sizeof(nic->address));
	EXPECT_EQ(port_found_by(nic->address), nic->port);
}

TEST(the_address_of_a_vf_on_hyper_v_opens_its_synthetic_port)
{
	struct nic *vf = programs_nic("iavf", 'a'), *other = programs_nic("netvsc", 'b');
	struct nic *synthetic = programs_nic("netvsc", 'c');

	EXPECT_EQ(port_found_by(vf->address), vf->port);
	synthetic->set.mac = vf->set.mac;
	EXPECT_EQ(port_found_by(vf->address), synthetic->port);
	EXPECT(!other->set.configured);
}

TEST(i40e_steers_by_the_qp_number_in_the_payload)
{
	const char *keys = "engines=4";
	struct pair p = pair_on_nics("i40e", keys, keys, (struct setup){0});

	expect_steering_by_qp(&p);
}

static void use_four_queues(const struct nic_profile *profile)
{
	struct pair p = pair_on_nics(profile->name, "engines=4", "engines=4", (struct setup){0});
	const struct nic *nic = nic_under(&p.b);
	unsigned int busy = 0;

	write_on_every_engine(&p);
	for (unsigned int i = 0; i < 4; i++)
		busy += nic->rx[i].frames >= 8;
	EXPECT(profile->no_rss || busy > 1);
	close_pair(&p);
}

TEST(four_engines_get_four_queues_on_every_profile)
{
	on_each_profile(use_four_queues);
}

TEST(three_engines_share_one_queue_where_three_queues_are_refused)
{
	struct pair p = pair_on_nics("vmxnet3", "engines=3", "engines=3", (struct setup){0});

	EXPECT_EQ(nic_under(&p.a)->set.queue_count, 1);
	write_on_every_engine(&p);
}

static void use_a_vlan(const struct nic_profile *profile)
{
	struct pair p =
		pair_started(pair_on_nics(profile->name, "vlan=7", "vlan=7", (struct setup){0}));

	expect_traffic(&p);
	close_pair(&p);
}

TEST(a_vlan_passes_every_profiles_filter)
{
	on_each_profile(use_a_vlan);
}

static void use_discovery(const struct nic_profile *profile)
{
	struct pair p =
		pair_on_nics(profile->name, DUAL_STACK(1), DUAL_STACK(2), (struct setup){0});

	use_ipv6(&p);
	pair_start(&p);
	expect_traffic(&p);
	close_pair(&p);
}

TEST(neighbour_discovery_passes_every_profiles_filter)
{
	on_each_profile(use_discovery);
}

static union ibv_gid group_number(uint8_t number)
{
	return (union ibv_gid){.raw = {[10] = 0xff, 0xff, 239, 1, 2, number}};
}

/* From b to a. */
static void expect_multicast(struct pair *p, union ibv_gid group)
{
	struct ibv_ah_attr address = p->b.attr.ah_attr;
	struct ibv_send_wr *wr = request(&p->b, &p->a, IBV_WR_SEND, 100);

	address.grh.dgid = group;
	wr->wr.ud.ah = MADE(rvt_create_ah(p->b.pd, &address));
	wr->wr.ud.remote_qpn = RVT_MULTICAST_QPN;
	post_receive(&p->a);
	post(&p->b, wr);
	expect_receive(&p->a, IBV_WC_SUCCESS);
}

static void attach(struct end *end, union ibv_gid group)
{
	DONE(rvt_attach_mcast(end->qp, &group, 0));
}

TEST(an_untrusted_vf_is_told_of_each_group_and_its_limit_is_named)
{
	struct pair p = pair_started(pair_on_nics("iavf", "", "", (struct setup){IBV_QPT_UD}));
	const struct nic *nic = nic_under(&p.a);
	unsigned int before = nic->set.group_count;
	union ibv_gid group = group_number(0);

	attach(&p.a, group);
	expect_multicast(&p, group);
	DONE(rvt_detach_mcast(p.a.qp, &group, 0));
	EXPECT_EQ(nic->set.group_count, before);
	for (unsigned int i = 0; i <= NIC_GROUPS - before; i++)
		attach(&p.a, group_number(i));
	EXPECT_TEXT(test_log(), "refuses a list of 65 multicast addresses");
	expect_multicast(&p, group);
}

TEST(a_nic_that_cannot_change_its_address_refuses_mac)
{
	EXPECT_NOT_MADE(open_port(nic_name("ena", 'a'), "mac=02:00:00:00:00:77"), ENOTSUP,
			"refuses mac=02:00:00:00:00:77");
}

static void expect_port_events(struct end *end)
{
	expect_event(end, IBV_EVENT_PORT_ERR, NULL);
	expect_event(end, IBV_EVENT_PORT_ACTIVE, NULL);
}

/* The MTU, the address and every filter must be back for the traffic to pass again. */
static void survive_a_reset(const char *profile, const char *a_keys, const char *keys)
{
	struct pair p = pair_on_nics(profile, text_of(DUAL_STACK(1) ",%s,%s", keys, a_keys),
				     text_of(DUAL_STACK(2) ",%s", keys), (struct setup){0});

	use_ipv6(&p);
	pair_start(&p);
	expect_traffic(&p);
	bench_settle();
	count_events(&p.a, IBV_EVENT_PORT_ACTIVE);
	nic_break(nic_under(&p.a));
	expect_port_events(&p.a);
	expect_traffic(&p);
	EXPECT_TEXT(test_log(), "was reset, and works again");
}

TEST(a_connection_outlives_the_reset_of_its_vf)
{
	survive_a_reset("iavf", "mac=02:00:00:00:00:77", "vlan=7,mtu=4096,engines=2");
}

TEST(a_reset_that_only_the_drivers_timer_notices_is_repaired)
{
	survive_a_reset("ena", "", "mtu=4096");
}

TEST(a_reset_that_fails_is_tried_again)
{
	struct pair p = pair_started(pair_on_nics("gve", "", "", (struct setup){0}));

	count_events(&p.a, IBV_EVENT_PORT_ACTIVE);
	nic_under(&p.a)->resets_to_refuse = 1;
	nic_break(nic_under(&p.a));
	expect_port_events(&p.a);
	EXPECT_TEXT(test_log(), "cannot reset");
	expect_traffic(&p);
}

TEST(a_driver_that_recovers_by_itself_gets_its_groups_again)
{
	struct pair p = pair_started(pair_on_nics("bnxt", "", "", (struct setup){IBV_QPT_UD}));
	struct nic *nic = nic_under(&p.a);

	attach(&p.a, group_number(1));
	nic_break(nic);
	await_port(p.a.context, IBV_PORT_DOWN);
	attach(&p.a, group_number(2));
	nic_end_recovery(nic, true);
	await_port(p.a.context, IBV_PORT_ACTIVE);
	expect_multicast(&p, group_number(1));
	expect_multicast(&p, group_number(2));
	nic_break(nic);
	nic_end_recovery(nic, false);
	await_port(p.a.context, IBV_PORT_DOWN);
	WAIT_UNTIL(strstr(test_log(), "has failed or was removed"));
}

static void expect_to_stay_lost(struct ibv_context *context, struct nic *nic)
{
	await_port(context, IBV_PORT_DOWN);
	WAIT_UNTIL(strstr(test_log(), "has failed or was removed"));
	nic_end_recovery(nic, true);
	EXPECT_EQ(((struct rvt_ethdev_health *)roce_of(context)->ethdev->priv)->condition,
		  RVT_ETHDEV_LOST);
}

TEST(a_removal_is_noticed_and_no_later_event_undoes_it)
{
	struct ibv_context *context = bench_open(text_of("port=%s", nic_name("bnxt", 'a')));
	struct nic *nic = nic_of(roce_of(context)->ethdev->id);

	nic_remove(nic);
	expect_to_stay_lost(context, nic);
}

TEST(a_port_that_is_lost_after_a_failed_repair_is_reported)
{
	struct ibv_context *context = bench_open(text_of("port=%s", nic_name("gve", 'a')));
	struct nic *nic = nic_of(roce_of(context)->ethdev->id);

	nic->resets_to_refuse = 1000;
	nic_break(nic);
	WAIT_UNTIL(strstr(test_log(), "Trying again"));
	nic_end_recovery(nic, false);
	expect_to_stay_lost(context, nic);
}

static void set_counts(struct nic *nic, uint64_t missed, uint64_t no_buffer, uint64_t errors)
{
	NIC_LOCKED();
	nic->set.stats = (struct rte_eth_stats){
		.imissed = missed, .rx_nombuf = no_buffer, .ierrors = errors};
}

TEST(what_the_port_drops_is_counted_from_the_opening_on)
{
	struct nic *nic = programs_nic("ixgbe", 'b');

	set_counts(nic, 1000, 1000, 1000);

	struct pair p =
		pair_started(pair_on_nics("ixgbe", "", "ring=64", (struct setup){IBV_QPT_UC}));

	expect_working(&p.a, &p.b);
	bench_settle();
	set_counts(nic, 1000, 1002, 3); /* as if the last had been cleared */
	post_write(&p.a, &p.b, 100 * 1024);
	while (nic->set.stats.imissed < 1000 + 36)
		REQUIRE(rvt_progress(p.a.context) >= 0);
	WAIT_UNTIL(counted(p.b.context, "rx_missed") >= 36 && counted(p.b.context, "rx_errors"));
	EXPECT_EQ(counted(p.b.context, "rx_missed"), nic->set.stats.imissed - 1000);
	EXPECT_EQ(counted(p.b.context, "rx_nombuf"), 2);
	EXPECT_EQ(counted(p.b.context, "rx_errors"), 3);
}

static void use_rings_of(const struct nic_profile *profile, const char *keys)
{
	struct pair p = pair_started(pair_on_nics(profile->name, keys, keys, (struct setup){0}));

	expect_traffic(&p);
	close_pair(&p);
}

static void use_extreme_rings(const struct nic_profile *profile)
{
	use_rings_of(profile, "ring=32");
	use_rings_of(profile, "ring=8192");
}

TEST(a_ring_is_fitted_to_every_profiles_limits_and_thresholds)
{
	on_each_profile(use_extreme_rings);
}

TEST(the_least_pool_lasts_while_the_port_holds_all_that_it_can)
{
	const char *keys = "ring=512,buffers=1728";
	struct pair p = pair_started(pair_on_nics("vmxnet3", keys, keys, (struct setup){0}));

	for (int i = 0; i < 10; i++)
		expect_traffic(&p);
	EXPECT_NOT_MADE(open_port(nic_name("vmxnet3", 'c'), "ring=512,buffers=1727"), EINVAL,
			"at least 1728");
}
