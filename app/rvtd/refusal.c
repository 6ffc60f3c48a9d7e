/* SPDX-License-Identifier: BSD-3-Clause */
/* What a CM would answer, for the messages that no client takes (IBA volume 1, 12.6 and 12.11). */
#include "app/rvtd/rvtd.h"

#include <endian.h>

#define REJECT_INVALID_SERVICE_ID 8
#define SIDR_SERVICE_UNSUPPORTED 1

enum {
	ID_SIZE = 4,
	AT_LOCAL_ID = 0,
	AT_REMOTE_ID = 4,
	AT_REJ_REASON_LOW = 11,
	AT_SIDR_REQ_SERVICE_ID = 8,
	AT_SIDR_REP_STATUS = 4,
	AT_SIDR_REP_SERVICE_ID = 12,
};

bool rvtd_make_refusal(struct shm_mad_packet *packet)
{
	const struct rvt_mad asked = packet->mad;
	struct rvt_mad *answer = &packet->mad;
	enum rvt_cm_attribute attribute;

	if (asked.header.mgmt_class != RVT_MAD_CLASS_CM ||
	    rvt_gid_is_multicast(&packet->address.dgid))
		return false;
	memset(answer->data, 0, sizeof(answer->data));
	switch (be16toh(asked.header.attribute)) {
	case RVT_CM_REQ:
		attribute = RVT_CM_REJ;
		memcpy(answer->data + AT_REMOTE_ID, asked.data + AT_LOCAL_ID, ID_SIZE);
		answer->data[AT_REJ_REASON_LOW] = REJECT_INVALID_SERVICE_ID;
		break;
	case RVT_CM_DREQ:
		attribute = RVT_CM_DREP;
		memcpy(answer->data + AT_LOCAL_ID, asked.data + AT_REMOTE_ID, ID_SIZE);
		memcpy(answer->data + AT_REMOTE_ID, asked.data + AT_LOCAL_ID, ID_SIZE);
		break;
	case RVT_CM_SIDR_REQ:
		attribute = RVT_CM_SIDR_REP;
		memcpy(answer->data + AT_LOCAL_ID, asked.data + AT_LOCAL_ID, ID_SIZE);
		answer->data[AT_SIDR_REP_STATUS] = SIDR_SERVICE_UNSUPPORTED;
		memcpy(answer->data + AT_SIDR_REP_SERVICE_ID, asked.data + AT_SIDR_REQ_SERVICE_ID,
		       sizeof(uint64_t));
		break;
	default:
		return false;
	}
	answer->header.attribute = htobe16(attribute);
	answer->header.modifier = 0;
	packet->address = (struct shm_address){
		.sgid = packet->address.dgid,
		.dgid = packet->address.sgid,
		.traffic_class = packet->address.traffic_class,
		.hop_limit = UINT8_MAX,
		.sl = packet->address.sl,
	};
	return true;
}
