/* SPDX-License-Identifier: BSD-3-Clause */
#include "sa.h"

#include "wire/sa.h"

void rvt_cm_sa_get_path(const struct ibv_sa_path_rec *wanted, uint64_t service_id,
			uint32_t transaction, struct rvt_mad *mad)
{
	struct rvt_sa_mad sa = {.header.transaction = htobe64(transaction),
				.mask = htobe64(RVT_SA_PATH_MASK),
				.room = {0}};

	sa.path.service_id = htobe64(service_id);
	sa.path.dgid = wanted->dgid;
	sa.path.sgid = wanted->sgid;
	sa.path.paths = RVT_SA_REVERSIBLE | 1;
	sa.path.pkey = wanted->pkey;
	rvt_sa_encode(&sa, RVT_MAD_GET, RVT_CM_SA_PATH, mad);
}

static struct ibv_sa_path_rec path_of(const struct rvt_sa_path *record)
{
	return (struct ibv_sa_path_rec){
		.dgid = record->dgid,
		.sgid = record->sgid,
		.dlid = record->dlid,
		.slid = record->slid,
		.flow_label = htobe32(be32toh(record->flow_and_hops) >> 8 & 0xfffff),
		.hop_limit = be32toh(record->flow_and_hops),
		.traffic_class = record->traffic_class,
		.reversible = !!(record->paths & RVT_SA_REVERSIBLE),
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
	struct rvt_sa_mad sa = {0};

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
