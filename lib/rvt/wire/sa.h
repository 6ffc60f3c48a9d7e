/* SPDX-License-Identifier: BSD-3-Clause */
/* The subnet administrator's MADs (IBA volume 1, chapter 15). */
#ifndef RVT_WIRE_SA_H
#define RVT_WIRE_SA_H

#include "util/compat.h"
#include "wire/gid.h"
#include "wire/mad.h"

#define RVT_SA_CLASS_VERSION 2
#define RVT_SA_FULL_MEMBER 1
#define RVT_SA_REVERSIBLE 0x80

/* The component masks: which fields of its record a request has filled in. */
#define RVT_SA_PATH_MASK 0x380f	   /* service ID, both GIDs, reversible, number of paths, P_Key */
#define RVT_SA_MEMBER_MASK 0x10083 /* both GIDs, P_Key, join state */

/* MTU, rate and lifetime each have a selector in their top two bits. */
struct rvt_sa_path {
	__be64 service_id;
	union ibv_gid dgid, sgid;
	__be16 dlid, slid;
	__be32 flow_and_hops;
	uint8_t traffic_class, paths;
	__be16 pkey, sl;
	uint8_t mtu, rate, lifetime, preference;
} RVT_PACKED;

struct rvt_sa_member {
	union ibv_gid mgid, gid;
	__be32 qkey;
	__be16 mlid;
	uint8_t mtu, traffic_class;
	__be16 pkey;
	uint8_t rate, lifetime;
	__be32 sl_flow_and_hops;
	uint8_t scope_and_state;
} RVT_PACKED;

struct rvt_sa_mad {
	struct rvt_mad_header header;
	uint8_t rmpp[12], sm_key[8], attribute_offset[4];
	__be64 mask;
	union {
		struct rvt_sa_path path;
		struct rvt_sa_member member;
		uint8_t room[200];
	};
} RVT_PACKED;
_Static_assert(sizeof(struct rvt_sa_mad) == RVT_MAD_SIZE, "an SA MAD");

static inline void rvt_sa_encode(struct rvt_sa_mad *sa, uint8_t method, uint16_t attribute,
				 struct rvt_mad *mad)
{
	sa->header.base_version = RVT_MAD_BASE_VERSION;
	sa->header.mgmt_class = RVT_MAD_CLASS_SA;
	sa->header.class_version = RVT_SA_CLASS_VERSION;
	sa->header.method = method;
	sa->header.attribute = htobe16(attribute);
	memcpy(mad, sa, sizeof(*mad));
}

/** Asks to make the port with @p gid a full member of IPoIB's broadcast group, if that exists. */
static inline void rvt_sa_join_broadcast(const union ibv_gid *gid, __be16 pkey, struct rvt_mad *mad)
{
	union ibv_gid mgid = {.raw = {0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff}};
	struct rvt_sa_mad sa = {.mask = htobe64(RVT_SA_MEMBER_MASK), .room = {0}};

	memcpy(mgid.raw + 4, &pkey, sizeof(pkey));
	sa.member.mgid = mgid;
	sa.member.gid = *gid;
	sa.member.pkey = pkey;
	sa.member.scope_and_state = RVT_SA_FULL_MEMBER;
	rvt_sa_encode(&sa, RVT_MAD_SET, RVT_CM_SA_MEMBER, mad);
}

#endif
