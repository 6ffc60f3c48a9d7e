/* SPDX-License-Identifier: BSD-3-Clause */
/* rvtd holds a model of an hfi port, which is cabled to one that the test opens. */
#include "daemon.h"
#include "drivers/net/shm/poll.h"
#include "wire/header.h"
#include "wire/sa.h"

SUITE("rvtd/omni_path");

struct fabric {
	struct daemon *daemon;
	struct end remote;
};

static struct fabric start_fabric(const char *keys, enum ibv_qp_type type)
{
	struct fabric fabric = {daemon_create("auto", getegid())};

	if (!rvt_spec_driver("hfi"))
		test_skip("hfi is not built");
	fabric.daemon->hfi = keys;
	daemon_restart(fabric.daemon);
	bench_use_driver("hfi");
	fabric.remote =
		end_open(text_of("pci=model,cable=%s,%s", fabric.daemon->wire + 1, keys), type);
	return fabric;
}

static struct end open_client(const struct fabric *fabric, enum ibv_qp_type type)
{
	bench_use_driver("shm");
	return end_open(text_of("link=opa,uplink=%s", fabric->daemon->socket), type);
}

/* One PSN passes 24 bits, and the other wraps at 31. */
static void expect_rc_to_work(struct end *client, const struct end *remote)
{
	struct end far = end_sibling(remote);

	ends_introduce(client, &far);
	client->attr.sq_psn = far.attr.rq_psn = 0xfffff0;
	client->attr.rq_psn = far.attr.sq_psn = 0x7ffffff0;
	end_move(client, IBV_QPS_RTS);
	end_move(&far, IBV_QPS_RTS);
	expect_transfer(client, &far, IBV_WR_RDMA_WRITE, LARGE + 1);
	expect_transfer(client, &far, IBV_WR_RDMA_READ, LARGE + 2);
	expect_transfer(&far, client, IBV_WR_SEND, LARGE + 3);
	expect_transfer(&far, client, IBV_WR_RDMA_READ, 5);
	post_fetch_add(&far, client, 7);
	expect_completion(&far, IBV_WC_SUCCESS);
	EXPECT_EQ(counter_of(client), 7);
}

static void share_the_port(const char *keys)
{
	struct fabric fabric = start_fabric(keys, IBV_QPT_RC);
	struct end a = open_client(&fabric, IBV_QPT_RC), b = open_client(&fabric, IBV_QPT_RC);
	struct end near_a = end_sibling(&a), near_b = end_sibling(&b);
	uint64_t sent;

	EXPECT_EQ(port_of(a.context).link_layer, IBV_LINK_LAYER_INFINIBAND);
	EXPECT_EQ(port_of(a.context).lid, port_of(b.context).lid);
	EXPECT(port_of(a.context).lid != port_of(fabric.remote.context).lid);
	expect_rc_to_work(&a, &fabric.remote);
	expect_rc_to_work(&b, &fabric.remote);

	sent = daemon_counted(fabric.daemon, RVT_TX_BYTES);
	ends_join(&near_a, &near_b);
	expect_transfer(&near_a, &near_b, IBV_WR_RDMA_WRITE, LARGE);
	EXPECT_EQ(daemon_counted(fabric.daemon, RVT_TX_BYTES), sent);
}

TEST(two_clients_share_the_lid_with_9b_headers)
{
	share_the_port("header=auto");
}

TEST(two_clients_share_the_lid_with_16b_headers)
{
	share_the_port("header=16B");
}

TEST(two_clients_share_the_lid_on_two_engines)
{
	share_the_port("engines=2");
}

TEST(a_client_answers_a_fecn_with_the_fabrics_cnp)
{
	struct fabric fabric = start_fabric("model=fecn_ppm:1000000", IBV_QPT_RC);
	struct end client = open_client(&fabric, IBV_QPT_RC);

	ends_join(&client, &fabric.remote);
	expect_transfer(&fabric.remote, &client, IBV_WR_RDMA_WRITE, LARGE);
	WAIT_UNTIL(counted(fabric.remote.context, "rx_cnps"));
	EXPECT_EQ(daemon_counted(fabric.daemon, RVT_DROP_MALFORMED), 0);
}

TEST(the_link_stays_up_between_jobs)
{
	struct fabric fabric = start_fabric("header=auto", IBV_QPT_RC);
	struct end watcher = open_client(&fabric, IBV_QPT_RC);

	for (int job = 0; job < 2; job++) {
		struct end client = open_client(&fabric, IBV_QPT_RC);

		EXPECT_EQ(port_state(&client), IBV_PORT_ACTIVE);
		expect_rc_to_work(&client, &fabric.remote);
		EXPECT_EQ(count_events(&client, IBV_EVENT_PORT_ERR), 0);
		bench_close(client.context);
	}
	EXPECT_EQ(count_events(&watcher, IBV_EVENT_PORT_ERR), 0);
}

TEST(a_datagram_names_its_senders_lid_with_or_without_a_grh)
{
	struct fabric fabric = start_fabric("header=auto", IBV_QPT_UD);
	struct end ends[] = {open_client(&fabric, IBV_QPT_UD), fabric.remote};

	for (int i = 0; i < 4; i++) {
		struct end *from = &ends[i % 2], *to = &ends[!(i % 2)];
		struct ibv_wc wc;

		from->attr.ah_attr = address_of(to->context);
		from->attr.ah_attr.is_global = i / 2;
		from->ah = MADE(rvt_create_ah(from->pd, &from->attr.ah_attr));
		post_receive(to);
		send_datagram(from, to->qp->qp_num, 100);
		wc = expect_receive(to, IBV_WC_SUCCESS);
		EXPECT_EQ(wc.slid, port_of(from->context).lid);
		EXPECT_EQ(wc.src_qp, from->qp->qp_num);
		EXPECT_EQ(!!(wc.wc_flags & IBV_WC_GRH), i / 2);
	}
}

static void forge(const struct fabric *fabric, struct end *client, uint8_t opcode, uint32_t qpn)
{
	struct shm_channel *channel = shm_of(client->context)->uplink.channel;
	union ibv_gid own = address_of(client->context).grh.dgid;
	struct shm_address address = {own, own, .dlid = port_of(fabric->remote.context).lid,
				      .lacks_grh = true};
	struct rvt_tx_packet packet = {.header_length = rvt_opcodes[opcode].header_length,
				       .psns = 1};
	uint32_t pkey = rvt_device_of(client->context)->port.pkey[0];

	rvt_put32(rvt_put32(packet.header, (uint32_t)opcode << 24 | pkey), qpn);
	REQUIRE(rvt_shm_enqueue(channel, &address, &packet));
	rvt_shm_flush(channel->endpoint);
}

TEST(a_client_sends_only_what_verbs_offers_on_the_fabric)
{
	struct fabric fabric = start_fabric("header=auto", IBV_QPT_RC);
	struct end client = open_client(&fabric, IBV_QPT_RC);

	EXPECT(!offers(&client, IBV_WR_ATOMIC_WRITE) && !offers(&client, RVT_WR_FLUSH));
	EXPECT(!offers_type(client.context, IBV_QPT_XRC_SEND));
	forge(&fabric, &client, RVT_SEND_ONLY, 0);
	forge(&fabric, &client, RVT_SEND_ONLY, 0x800001);
	forge(&fabric, &client, RVT_SERVICE_XRC | RVT_SEND_ONLY, 0x1234);
	forge(&fabric, &client, RVT_SEND_ONLY, 0x1234);
	WAIT_UNTIL(counted(fabric.remote.context, "drop_no_qp"));
	EXPECT_EQ(daemon_counted(fabric.daemon, RVT_DROP_ACCESS), 1);
	EXPECT_EQ(daemon_counted(fabric.daemon, RVT_DROP_MALFORMED), 2);
}

TEST(a_client_sends_only_a_connection_managers_mads)
{
	static const struct {
		struct rvt_mad_header header;
		bool passes;
	} cases[] = {
		{{.mgmt_class = RVT_MAD_CLASS_PERFORMANCE, .method = RVT_MAD_SET}, false},
		{{.mgmt_class = RVT_MAD_CLASS_PERFORMANCE,
		  .method = RVT_MAD_GET,
		  .attribute = RTE_BE16(RVT_CM_SA_PATH)},
		 false},
		{{.mgmt_class = RVT_MAD_CLASS_SA,
		  .method = RVT_MAD_SET,
		  .attribute = RTE_BE16(RVT_CM_SA_PATH)},
		 false},
		{{.mgmt_class = RVT_MAD_CLASS_SA,
		  .method = RVT_MAD_GET,
		  .attribute = RTE_BE16(RVT_CM_SA_MEMBER)},
		 false},
		{{.mgmt_class = RVT_MAD_CLASS_SA,
		  .method = RVT_MAD_GET,
		  .attribute = RTE_BE16(RVT_CM_SA_PATH)},
		 true},
	};
	struct fabric fabric = start_fabric("header=auto", IBV_QPT_RC);
	struct end sender = open_client(&fabric, IBV_QPT_UD);
	uint64_t passed = 0;

	sender.attr.ah_attr = address_of(fabric.remote.context);
	sender.ah = MADE(rvt_create_ah(sender.pd, &sender.attr.ah_attr));
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		memset(sender.buffer, 0, RVT_MAD_SIZE);
		memcpy(sender.buffer, &cases[i].header, sizeof(cases[i].header));
		send_datagram(&sender, SHM_QP1, RVT_MAD_SIZE);
		passed += cases[i].passes;
		WAIT_UNTIL(daemon_counted(fabric.daemon, RVT_DROP_ACCESS) +
				   daemon_counted(fabric.daemon, RVT_TX_PACKETS) >
			   i);
		EXPECT_EQ(daemon_counted(fabric.daemon, RVT_TX_PACKETS), passed);
	}
}

TEST(a_client_joins_only_its_own_port_to_the_broadcast_group)
{
	static const size_t changed[] = {offsetof(struct rvt_sa_mad, mask),
					 offsetof(struct rvt_sa_mad, member.mgid.raw[15]),
					 offsetof(struct rvt_sa_mad, member.gid.raw[15]),
					 offsetof(struct rvt_sa_mad, member.scope_and_state)};
	struct fabric fabric = start_fabric("header=auto", IBV_QPT_RC);
	struct end sender = open_client(&fabric, IBV_QPT_UD);
	union ibv_gid own;

	DONE(rvt_query_gid(sender.context, 1, 0, &own));
	sender.attr.ah_attr = address_of(fabric.remote.context);
	sender.ah = MADE(rvt_create_ah(sender.pd, &sender.attr.ah_attr));
	rvt_sa_join_broadcast(&own, htobe16(0x8001), (struct rvt_mad *)sender.buffer);
	for (size_t i = 0; i < RTE_DIM(changed); i++) {
		sender.buffer[changed[i]] ^= 2;
		send_datagram(&sender, SHM_QP1, RVT_MAD_SIZE);
		sender.buffer[changed[i]] ^= 2;
	}
	send_datagram(&sender, SHM_QP1, RVT_MAD_SIZE);
	WAIT_UNTIL(daemon_counted(fabric.daemon, RVT_TX_PACKETS));
	EXPECT_EQ(daemon_counted(fabric.daemon, RVT_DROP_ACCESS), RTE_DIM(changed));
}

TEST(a_client_of_the_other_link_is_told_what_to_change)
{
	struct daemon *opa = start_fabric("header=auto", IBV_QPT_RC).daemon;
	struct daemon *roce = daemon_start("auto", getegid());

	EXPECT_NOT_MADE(rvt_open_device(text_of("shm,uplink=%s", opa->socket)), EPROTOTYPE,
			"add link=opa");
	EXPECT_NOT_MADE(rvt_open_device(text_of("shm,link=opa,uplink=%s", roce->socket)),
			EPROTOTYPE, "leave out link=opa");
	EXPECT_NOT_MADE(rvt_open_device("shm,link=opa,uplink=none"), EINVAL, "rvtd's port");
}
