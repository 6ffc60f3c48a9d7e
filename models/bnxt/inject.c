/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls by which a test ends a QP's work in a way of its choosing. */
#include <errno.h>

#include "models/bnxt/roce.h"

/* The QP that a test names, with @p sends of its requests taken as done. */
static struct qp *injection_target(struct thor *card, uint32_t qpn, unsigned int sends)
{
	struct qp *qp = rvt_thor_find_qp(card, qpn);
	struct requester *requester;

	card->activity = "injected fault";
	if (!qp || sends > qp->sq.produced - qp->requester.retired) {
		rvt_fail(EINVAL, "the bnxt model has no QP %#x with %u sends posted", qpn, sends);
		return NULL;
	}
	requester = &qp->requester;
	if (qp->state != QP_ERROR)
		rvt_thor_check_sends(card, qp);
	for (; sends; sends--) {
		struct wqe wqe;

		rvt_thor_fetch_send(card, qp, requester->retired, &wqe);
		rvt_thor_count_retired(card, qp);
		requester->next = requester->started = requester->retired;
		requester->unacked_psn = requester->psn = requester->sent_psn = wqe.end_psn;
		requester->reads = 0;
	}
	return qp;
}

bool rvt_thor_complete_sends(struct rvt_model *model, uint32_t qpn, unsigned int count,
			     uint8_t status)
{
	struct qp *qp = injection_target(model->priv, qpn, count);

	if (!qp)
		return false;
	rvt_thor_write_send_cqe(model->priv, qp, qp->requester.retired, status);
	if (status)
		rvt_thor_stop_qp(model->priv, qp);
	return true;
}

bool rvt_thor_complete_receive(struct rvt_model *model, uint32_t qpn, uint8_t status)
{
	struct thor *card = model->priv;
	struct qp *qp = injection_target(card, qpn, 0);

	if (!qp)
		return false;
	if (status == RVT_THOR_HARDWARE_FLUSH && !qp->srq) {
		put32(qp->responder.wqe.bytes, 8, qp->rq.consumed % qp->rq.size);
	} else if (!qp->responder.holds_wqe && !rvt_thor_take_receive(card, qp)) {
		rvt_fail(EINVAL, "QP %#x of the bnxt model has no receive posted", qpn);
		return false;
	}
	rvt_thor_finish_receive(card, qp, NULL, status);
	if (status)
		rvt_thor_stop_qp(card, qp);
	return true;
}

bool rvt_thor_terminate(struct rvt_model *model, uint32_t qpn, int delivered)
{
	struct thor *card = model->priv;
	struct qp *qp = injection_target(card, qpn, RTE_MAX(delivered, 0));

	if (!qp)
		return false;
	rvt_thor_stop_qp(card, qp);
	rvt_thor_write_terminal(card, qp, qp->send_cq, delivered != RVT_THOR_NO_INDEX);
	if (qp->receive_cq != qp->send_cq)
		rvt_thor_write_terminal(card, qp, qp->receive_cq, false);
	return true;
}

bool rvt_thor_report_qp_error(struct rvt_model *model, uint32_t qpn)
{
	struct qp *qp = injection_target(model->priv, qpn, 0);

	if (!qp)
		return false;
	rvt_thor_report_sends(model->priv, qp);
	rvt_thor_stop_qp(model->priv, qp);
	rvt_thor_send_qp_error(model->priv, qp, 0);
	return true;
}
