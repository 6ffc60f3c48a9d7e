/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/cq_ex.h"

#include "util/log.h"

static int next_poll(struct ibv_cq_ex *ex)
{
	struct rvt_cq *cq = (struct rvt_cq *)ex;
	int count = ibv_poll_cq(&cq->ibv, 1, &cq->current);

	if (count <= 0)
		return count ? -count : ENOENT;
	ex->status = cq->current.status;
	ex->wr_id = cq->current.wr_id;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	rvt_unlock(&((struct rvt_cq *)ex)->current_lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return rvt_fail(EINVAL, "ibv_start_poll: comp_mask must be 0");
	rvt_lock(&((struct rvt_cq *)ex)->current_lock);
	err = next_poll(ex);
	if (err)
		end_poll(ex);
	return err;
}

#define READERS(X) \
	X(enum ibv_wc_opcode, opcode) \
	X(uint32_t, vendor_err) \
	X(uint32_t, byte_len) \
	X(__be32, imm_data) \
	X(uint32_t, qp_num) \
	X(uint32_t, src_qp) \
	X(unsigned int, wc_flags) \
	X(uint32_t, slid) \
	X(uint8_t, sl) \
	X(uint8_t, dlid_path_bits)

#define DEFINE_READER(type, field) \
	static type read_##field(struct ibv_cq_ex *ex) \
	{ \
		return ((struct rvt_cq *)ex)->current.field; \
	}
READERS(DEFINE_READER)

void rvt_cq_ex_init(struct rvt_cq *cq)
{
	cq->ex.start_poll = start_poll;
	cq->ex.next_poll = next_poll;
	cq->ex.end_poll = end_poll;
#define SET_READER(type, field) cq->ex.read_##field = read_##field;
	READERS(SET_READER)
}
