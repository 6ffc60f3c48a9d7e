/* SPDX-License-Identifier: BSD-3-Clause */
/* Multicast groups. */
#include "app/rvt-test/fixture/pair.h"

CONFORMANCE("multicast");

#define MULTICAST_LID 0xc001

static union ibv_gid group_for(struct end *end, uint8_t number)
{
	if (!caps_of(end->context)->attr.max_mcast_grp)
		test_skip("the device has no multicast groups");
	need_two_devices("the mirror joins no group");
	if (rvt_gid_is_ipv4(&end->attr.ah_attr.grh.dgid))
		return (union ibv_gid){.raw = {[10] = 0xff, 0xff, 239, 1, 1, number}};
	return (union ibv_gid){.raw = {0xff, 0x12, [15] = number}};
}

/* Returns how many QPs on the CQ of @p to got it. */
static int send_to_group(struct end *from, struct end *to, const union ibv_gid *group)
{
	struct ibv_send_wr *wr = request(from, to, IBV_WR_SEND, 100);
	struct ibv_ah_attr address = from->attr.ah_attr;
	struct ibv_wc wc[4];
	int count;

	address.is_global = true;
	address.grh.dgid = *group;
	address.dlid = MULTICAST_LID;
	wr->wr.ud.ah = MADE(rvt_create_ah(from->pd, &address));
	wr->wr.ud.remote_qpn = RVT_MULTICAST_QPN;
	post(from, wr);
	expect_completion(from, IBV_WC_SUCCESS);
	bench_settle();
	count = rvt_poll_cq(to->recv_cq, RTE_DIM(wc), wc);
	for (int i = 0; i < count; i++)
		EXPECT(wc[i].byte_len == GRH_SIZE + 100 && wc[i].wc_flags & IBV_WC_GRH);
	return count;
}

TEST(each_attached_qp_gets_one_copy)
{
	struct pair p = pair_connect(IBV_QPT_UD), q = pair_started(pair_sibling(&p));
	union ibv_gid group = group_for(&p.a, 1), other = group_for(&p.a, 2);

	post_receives(&p.b, 8);
	post_receives(&q.b, 8);
	DONE(rvt_attach_mcast(p.b.qp, &group, MULTICAST_LID));
	DONE(rvt_attach_mcast(p.b.qp, &group, MULTICAST_LID));
	DONE(rvt_attach_mcast(q.b.qp, &group, MULTICAST_LID));
	EXPECT_EQ(send_to_group(&p.a, &p.b, &group), 2);
	EXPECT(!memcmp(p.b.buffer + GRH_SIZE, p.a.buffer, 100));
	EXPECT_EQ(send_to_group(&p.a, &p.b, &other), 0);
	DONE(rvt_detach_mcast(p.b.qp, &group, MULTICAST_LID));
	EXPECT_EQ(send_to_group(&p.a, &p.b, &group), 1);
	DONE(rvt_detach_mcast(q.b.qp, &group, MULTICAST_LID));
	EXPECT_EQ(send_to_group(&p.a, &p.b, &group), 0);
}

TEST(a_group_has_members_on_the_senders_device_too)
{
	struct pair p = pair_connect(IBV_QPT_UD), q = pair_started(pair_sibling(&p));
	union ibv_gid group = group_for(&p.a, 3);

	post_receives(&q.a, 2);
	post_receive(&p.b);
	DONE(rvt_attach_mcast(q.a.qp, &group, MULTICAST_LID));
	DONE(rvt_attach_mcast(p.b.qp, &group, MULTICAST_LID));
	EXPECT_EQ(send_to_group(&p.a, &q.a, &group), 1);
	expect_receive(&p.b, IBV_WC_SUCCESS);
}

TEST(a_wrong_attachment_is_named)
{
	struct pair p = pair_connect(IBV_QPT_UD);
	struct end rc = end_create(p.a.context, &(struct setup){IBV_QPT_RC});
	union ibv_gid group = group_for(&p.a, 4);

	EXPECT_REFUSED(rvt_attach_mcast(rc.qp, &group, MULTICAST_LID), EINVAL, "UD");
	EXPECT_REFUSED(rvt_attach_mcast(p.a.qp, &p.a.attr.ah_attr.grh.dgid, MULTICAST_LID), EINVAL,
		       "multicast");
	EXPECT_REFUSED(rvt_detach_mcast(p.a.qp, &group, MULTICAST_LID), EINVAL, "attached");
	DONE(rvt_attach_mcast(p.a.qp, &group, MULTICAST_LID));
	EXPECT_REFUSED(rvt_attach_mcast(end_sibling(&p.a).qp, &group, MULTICAST_LID + 1), EINVAL,
		       "lid");
	EXPECT_REFUSED(rvt_destroy_qp(p.a.qp), EBUSY, "multicast");
}
