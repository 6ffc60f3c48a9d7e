/* SPDX-License-Identifier: BSD-3-Clause */
/* A QP's path, and migration to its alternate one. */
#include "transport/internal.h"

void rvt_update_bth(struct rvt_qp *qp)
{
	qp->bth0 = qp->device->port.pkey[qp->attr.pkey_index];
	if (qp->attr.path_mig_state == IBV_MIG_MIGRATED && !rvt_qp_is_datagram(qp))
		qp->bth0 |= RVT_BTH0_MIGRATED;
	qp->bth1 = qp->path.dest_qpn | (qp->opfn.offered ? RVT_BTH1_OPFN : 0);
}

void rvt_classify_path(struct rvt_qp *qp)
{
	qp->unusual_path = qp->path.local || qp->path.dest_qpn == RVT_MULTICAST_QPN ||
			   qp->rate.current > 0 || qp->device->settings.loss > 0;
}

void rvt_set_path(struct rvt_qp *qp, const struct ibv_ah_attr *attr, uint32_t dest_qpn)
{
	struct rvt_path *path = &qp->path;

	*path = (struct rvt_path){
		.attr = *attr, .src_qpn = qp->qpn, .dest_qpn = dest_qpn, .span = 1};
	qp->engine->driver->packet.init_path(qp->engine, path);
	if (path->local || qp->type != IBV_QPT_RC)
		path->span = 1;
	rvt_classify_path(qp);
	rvt_update_bth(qp);
}

void rvt_migrate(struct rvt_qp *qp)
{
	struct ibv_qp_attr *attr = &qp->attr;

	attr->path_mig_state = IBV_MIG_MIGRATED;
	attr->ah_attr = attr->alt_ah_attr;
	attr->pkey_index = attr->alt_pkey_index;
	attr->timeout = attr->alt_timeout;
	rvt_transport_configure(qp, IBV_QP_AV | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT);
	rvt_qp_event(qp, IBV_EVENT_PATH_MIG);
}

/* For a QP that is armed or rearming. Returns false if the packet must be dropped. */
bool rvt_follow_migration(struct rvt_qp *qp, const struct rvt_header *header)
{
	bool peer_migrated = header->bth[0] & RVT_BTH0_MIGRATED;

	if (qp->attr.path_mig_state == IBV_MIG_REARM) {
		if (!peer_migrated)
			qp->attr.path_mig_state = IBV_MIG_ARMED;
		return true;
	}
	if (!peer_migrated)
		return true;
	if (!rvt_is_from(qp, header->origin, &qp->attr.alt_ah_attr)) {
		rvt_qp_event(qp, IBV_EVENT_PATH_MIG_ERR);
		return false;
	}
	rvt_migrate(qp);
	return true;
}
