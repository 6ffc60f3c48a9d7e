/* SPDX-License-Identifier: BSD-3-Clause */
#include "sa.h"

#include "util/compat.h"

#define SA_CLASS_VERSION 2
#define FULL_MEMBER 1
#define REVERSIBLE 0x80

/* The component masks: which fields of its record a request has filled in. */
#define PATH_MASK 0x380f    /* service ID, both GIDs, reversible, number of paths, P_Key */
#define MEMBER_MASK 0x10083 /* both GIDs, P_Key, join state */

/* MTU, rate and lifetime each have a selector in their top two bits. */
struct path_record {
	__be64 service_id;
	union ibv_gid dgid, sgid;
	__be16 dlid, slid;
	__be32 flow_and_hops;
	uint8_t traffic_class, paths;
	__be16 pkey, sl;
	uint8_t mtu, rate, lifetime, preference;
} RVT_PACKED;

struct member_record {
	union ibv_gid mgid, gid;
	__be32 qkey;
	__be16 mlid;
	uint8_t mtu, traffic_class;
	__be16 pkey;
	uint8_t rate, lifetime;
	__be32 sl_flow_and_hops;
	uint8_t scope_and_state;
} RVT_PACKED;

struct sa_mad {
	struct rvt_mad_header header;
	uint8_t rmpp[12], sm_key[8], attribute_offset[4];
	__be64 mask;
	union {
		struct path_record path;
		struct member_record member;
		uint8_t room[200];
	};
} RVT_PACKED;
_Static_assert(sizeof(struct sa_mad) == RVT_MAD_SIZE, "an SA MAD");

static void encode(struct sa_mad *sa, uint8_t method, uint16_t attribute, struct rvt_mad *mad)
{
	sa->header.base_version = RVT_MAD_BASE_VERSION;
	sa->header.mgmt_class = RVT_MAD_CLASS_SA;
	sa->header.class_version = SA_CLASS_VERSION;
	sa->header.method = method;
	sa->header.attribute = htobe16(attribute);
	memcpy(mad, sa, sizeof(*mad));
}

void rvt_cm_sa_get_path(const struct ibv_sa_path_rec *wanted, uint64_t service_id,
			uint32_t transaction, struct rvt_mad *mad)
{
	struct sa_mad sa = {.header.transaction = htobe64(transaction),
			    .mask = htobe64(PATH_MASK),
			    .room = {0}};

	sa.path.service_id = htobe64(service_id);
	sa.path.dgid = wanted->dgid;
	sa.path.sgid = wanted->sgid;
	sa.path.paths = REVERSIBLE | 1;
	sa.path.pkey = wanted->pkey;
	encode(&sa, RVT_MAD_GET, RVT_CM_SA_PATH, mad);
}

void rvt_cm_sa_join(const union ibv_gid *mgid, const union ibv_gid *gid, __be16 pkey,
		    struct rvt_mad *mad)
{
	struct sa_mad sa = {.mask = htobe64(MEMBER_MASK), .room = {0}};

	sa.member.mgid = *mgid;
	sa.member.gid = *gid;
	sa.member.pkey = pkey;
	sa.member.scope_and_state = FULL_MEMBER;
	encode(&sa, RVT_MAD_SET, RVT_CM_SA_MEMBER, mad);
}

static struct ibv_sa_path_rec path_of(const struct path_record *record)
{
	return (struct ibv_sa_path_rec){
		.dgid = record->dgid,
		.sgid = record->sgid,
		.dlid = record->dlid,
		.slid = record->slid,
		.flow_label = htobe32(be32toh(record->flow_and_hops) >> 8 & 0xfffff),
		.hop_limit = be32toh(record->flow_and_hops),
		.traffic_class = record->traffic_class,
		.reversible = !!(record->paths & REVERSIBLE),
		.numb_path = 1,
		.pkey = record->pkey,
		.sl = be16toh(record->sl) & 0xf,
		.mtu_selector = record->mtu >> 6,
		.mtu = record->mtu & 0x3f,
		.rate_selector = record->rate >> 6,
		.rate = record->rate & 0x3f,
		.packet_life_time_selector = record->lifetime >> 6,
		.packet_life_time = record->lifetime & 0x3f,
		.preference = record->preference,
	};
}

bool rvt_cm_sa_decode(const struct rvt_mad *mad, size_t length, struct rvt_cm_sa_answer *answer)
{
	struct sa_mad sa = {0};

	memcpy(&sa, mad, length);
	*answer = (struct rvt_cm_sa_answer){.attribute = be16toh(sa.header.attribute),
					    .transaction = be64toh(sa.header.transaction),
					    .status = be16toh(sa.header.status)};
	if (answer->attribute == RVT_CM_SA_PATH)
		answer->path = path_of(&sa.path);
	else if (answer->attribute == RVT_CM_SA_MEMBER)
		answer->membership = (struct rvt_cm_membership){
			sa.member.mgid, be32toh(sa.member.qkey), be16toh(sa.member.mlid),
			be32toh(sa.member.sl_flow_and_hops) >> 28};
	else
		return false;
	return sa.header.mgmt_class == RVT_MAD_CLASS_SA && sa.header.method == RVT_MAD_GET_RESPONSE;
}
