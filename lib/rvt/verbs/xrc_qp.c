/* SPDX-License-Identifier: BSD-3-Clause */
/* The program's handles of XRC receive QPs. core/xrc.h tells how they stand to their targets. */
#include "transport/transport.h"
#include "transport/xrc_target.h"
#include "verbs/object.h"
#include "verbs/qp_change.h"
#include "verbs/qp_rules.h"
#include "verbs/xrc.h"

#define NUMBERS_TO_TRY 4096

void rvt_xrc_discard(struct rvt_xrc_target *target)
{
	struct rvt_qp *qp = &target->qp;

	rvt_transport_send_last_ack(qp);
	if (qp->held)
		rvt_engine_drain(qp->engine);
	rvt_reset_qp(qp);
	rvt_xrc_target_destroy(target);
}

/* Under all tokens. EBUSY if another QP of a shared domain has the slot for this number. */
static int enlist(struct rvt_xrc_target *target)
{
	struct rvt_xrc_domain *domain = target->domain;
	struct rvt_qp *qp = &target->qp;
	bool shared = rvt_xrc_is_shared(domain);
	struct rvt_xrc_target *other = shared ? domain->by_slot[rvt_xrc_slot(qp->qpn)] : NULL;
	int err = other && !LIST_EMPTY(&other->handles) ? EBUSY : rvt_publish_qp(qp);

	if (err)
		return err;
	err = shared ? rvt_xrc_claim(&domain->file, qp->qpn) : 0;
	if (err) {
		rvt_withdraw_qp(qp);
		return err;
	}
	if (other)
		rvt_xrc_discard(other);
	rvt_xrc_target_add(target);
	qp->stats = rvt_stats_add_qp(qp->device);
	rvt_list_qp_stats(qp);
	return 0;
}

static void link_handle(struct rvt_qp *handle, struct rvt_xrc_target *target)
{
	handle->target = target;
	LIST_INSERT_HEAD(&target->handles, handle, handle_link);
}

static int try_next_number(struct rvt_qp *handle, struct rvt_xrc_target *target)
{
	struct rvt_qp *qp = &target->qp;
	int err;

	rvt_qp_set_number(qp, rvt_fresh_qpn(qp->device));
	err = RVT_ASK_DRIVER(qp->device, create_qp, qp);
	if (err)
		return err;
	rvt_engines_hold(qp->device);
	err = enlist(target);
	if (!err)
		link_handle(handle, target);
	rvt_engines_release(qp->device);
	if (err)
		RVT_TELL_DRIVER(qp->device, destroy_qp, qp);
	return err;
}

static int create_target(struct rvt_qp *handle, struct rvt_xrc_domain *domain)
{
	struct rvt_xrc_target *target = rvt_xrc_target_create(domain);
	int err = target ? EBUSY : ENOMEM;

	for (int tries = 0; err == EBUSY && tries < NUMBERS_TO_TRY; tries++)
		err = try_next_number(handle, target);
	if (err)
		free(target);
	return err == EBUSY ? rvt_refuse(ENOMEM, "the XRC domain has no room for another QP") : err;
}

static int open_target(struct rvt_qp *handle, struct rvt_xrc_domain *domain, uint32_t qpn)
{
	struct rvt_xrc_target *target;

	rvt_engines_hold(handle->device);
	target = qpn <= RVT_QPN_MASK ? rvt_xrc_find(domain, qpn) : NULL;
	if (target && (!LIST_EMPTY(&target->handles) || rvt_xrc_refer(&domain->file, qpn)))
		link_handle(handle, target);
	rvt_engines_release(handle->device);
	return handle->target ? 0 : rvt_refuse(EINVAL, "the XRC domain has no QP %#x", qpn);
}

/* Takes a target out of the device's table, if this device created the QP. */
static void delist(struct rvt_xrc_target *target)
{
	struct rvt_qp *qp = &target->qp;

	if (qp->stats == &target->unlisted_stats)
		return;
	RVT_TELL_DRIVER(qp->device, destroy_qp, qp);
	rvt_engines_hold(qp->device);
	rvt_withdraw_qp(qp);
	rvt_stats_remove_qp(qp->device, qp->stats);
	qp->stats = &target->unlisted_stats;
	rvt_engines_release(qp->device);
}

/* A QP that other processes keep may still bring requests for this one's SRQs, so its target stays.
 */
static void release(struct rvt_xrc_target *target)
{
	struct rvt_xrc_domain *domain = target->domain;

	if (rvt_xrc_is_shared(domain))
		rvt_xrc_release(&domain->file, target->qp.qpn);
	if (!rvt_xrc_is_shared(domain) || !rvt_xrc_record(&domain->file, target->qp.qpn))
		rvt_xrc_discard(target);
}

static void destroy_qp(struct rvt_qp *handle)
{
	struct rvt_xrc_target *target = handle->target;
	bool last = LIST_FIRST(&target->handles) == handle && !LIST_NEXT(handle, handle_link);

	if (last)
		delist(target);
	rvt_engines_hold(handle->device);
	LIST_REMOVE(handle, handle_link);
	if (last)
		release(target);
	rvt_engines_release(handle->device);
	handle->xrcd->object.users--;
}

/* This process learns of its own change from the file, as the others do. */
static int change_record(struct rvt_xrc_target *target, const struct ibv_qp_attr *attr, int mask)
{
	struct rvt_qp *qp = &target->qp;
	struct rvt_xrc_record *record = rvt_xrc_record(&target->domain->file, qp->qpn);
	enum ibv_qp_state to;
	int err;

	if (!record)
		return rvt_fail(EIO, "a process has overwritten the XRC domain of QP %#x", qp->qpn);
	rvt_xrc_catch_up(target);
	to = mask & IBV_QP_STATE ? attr->qp_state : qp->state;
	err = rvt_check_modify(qp, qp->state, attr, mask)
		      ?: RVT_ASK_DRIVER(qp->device, modify_qp, qp, attr, mask);
	if (err)
		return err;
	rvt_transport_send_last_ack(qp);
	rvt_store_qp_attr(qp, qp->state, attr, mask);
	rvt_xrc_write_settings(record, &qp->device->port, &qp->attr, mask, to);
	rvt_xrc_catch_up(target);
	return 0;
}

static int modify_shared(struct rvt_xrc_target *target, const struct ibv_qp_attr *attr, int mask)
{
	struct rvt_xrc_file *file = &target->domain->file;
	int err = rvt_xrc_lock_settings(file, target->qp.qpn);

	if (err)
		return err;
	rvt_engine_hold(target->qp.engine);
	err = change_record(target, attr, mask);
	rvt_engine_release(target->qp.engine);
	rvt_xrc_unlock_settings(file, target->qp.qpn);
	return err;
}

static int modify_qp(struct rvt_qp *handle, const struct ibv_qp_attr *attr, int mask)
{
	struct rvt_xrc_target *target = handle->target;
	int err = rvt_xrc_is_shared(target->domain)
			  ? modify_shared(target, attr, mask)
			  : target->qp.ops->modify_qp(&target->qp, attr, mask);

	if (!err && mask & IBV_QP_STATE)
		handle->ibv.state = attr->qp_state;
	return err;
}

/* All the attributes are the target's, and not only the PSNs. */
static void query(const struct rvt_qp *handle, struct ibv_qp_attr *attr)
{
	struct rvt_qp *qp = &handle->target->qp;

	rvt_xrc_catch_up(handle->target);
	*attr = qp->attr;
	attr->qp_state = attr->cur_qp_state = qp->state;
	qp->ops->query_psns(qp, attr);
}

/* Every request has been refused by now. */
static void post_send(struct rvt_qp *handle, uint32_t end __rte_unused)
{
	rvt_biased_unlock(&handle->sq.lock);
}

static const struct rvt_data_path handle_path = {
	.post_send = post_send,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.query_psns = query,
};

int rvt_xrc_attach(struct rvt_qp *handle, struct rvt_xrcd *xrcd, const uint32_t *qpn)
{
	int err =
		qpn ? open_target(handle, xrcd->domain, *qpn) : create_target(handle, xrcd->domain);

	if (err)
		return err;
	handle->xrcd = xrcd;
	xrcd->object.users++;
	handle->ops = &handle_path;
	handle->ibv.state = handle->target->qp.state;
	handle->state = IBV_QPS_RTS; /* so that a post is refused for its opcode */
	rvt_qp_set_number(handle, handle->target->qp.qpn);
	return 0;
}
