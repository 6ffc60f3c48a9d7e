/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests to the subnet administrator, and its answers (IBA volume 1, chapter 15). */
#ifndef RVT_CM_SA_H
#define RVT_CM_SA_H

#include "wire/gid.h"
#include "wire/mad.h"

#include <infiniband/sa.h>

/** What sending to a multicast group takes. */
struct rvt_cm_membership {
	union ibv_gid mgid;
	uint32_t qkey;
	uint16_t mlid;
	uint8_t sl;
};

struct rvt_cm_sa_answer {
	enum rvt_cm_sa_attribute attribute;
	uint32_t transaction;
	uint16_t status; /* if it is 0, there is a record */
	union {
		struct ibv_sa_path_rec path;
		struct rvt_cm_membership membership;
	};
};

/** Asks for one reversible path with the GIDs and the P_Key of @p wanted. */
void rvt_cm_sa_get_path(const struct ibv_sa_path_rec *wanted, uint64_t service_id,
			uint32_t transaction, struct rvt_mad *mad);

/** False unless the @p length bytes of @p mad answer that, or a join. */
bool rvt_cm_sa_decode(const struct rvt_mad *mad, size_t length, struct rvt_cm_sa_answer *answer);

#endif
