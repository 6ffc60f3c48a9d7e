/* SPDX-License-Identifier: BSD-3-Clause */
/* Port numbers: which IDs have them, the claims on them at the devices, and their listeners. */
#ifndef RVT_CM_SERVICE_H
#define RVT_CM_SERVICE_H

#include "cm.h"

/**
 * Gives an ID that has its source address the port @p number, or any if that is 0. An ID that only
 * calls out needs no claim, since answers find their way by communication ID.
 */
int rvt_cm_take_port(struct rvt_cm_id *id, uint16_t number, bool may_listen);

/** The ID is about to listen, and must have its port to itself. */
int rvt_cm_claim_port(struct rvt_cm_id *id);

/** The ID keeps its port, and will not listen. */
void rvt_cm_drop_claim(struct rvt_cm_id *id);

/** A bound ID's RDMA_OPTION_ID_REUSEADDR has changed. */
void rvt_cm_update_port(struct rvt_cm_id *id);
void rvt_cm_release_port(struct rvt_cm_id *id);

struct rvt_cm_id *rvt_cm_find_listener(struct rvt_cm *cm, const struct rvt_cm_arrival *request);

#endif
