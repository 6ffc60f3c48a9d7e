/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * OPFN: the two ends of an RC connection agree on features beyond the standard, one at a time and
 * unseen by the application. doc/extensions.md gives the wire format.
 */
#ifndef RVT_TRANSPORT_OPFN_H
#define RVT_TRANSPORT_OPFN_H

#include "core/qp.h"
#include "wire/header.h"

enum rvt_opfn_code {
	RVT_OPFN_TID_RDMA = 1,
	RVT_OPFN_SELECTIVE = 8
};
enum rvt_opfn_setting {
	RVT_OPFN_OFF,
	RVT_OPFN_ON,
	RVT_OPFN_AUTO
};

/** Handlers run under the token. A parameter word has 60 bits, above the code; 0 declines. */
struct rvt_opfn_feature {
	enum rvt_opfn_code code;

	/** Whether the feature suits the QP as it is now set up. From a control call: may allocate.
	 */
	bool (*suits)(struct rvt_qp *qp);

	/** Our parameters, to ask with. */
	uint64_t (*request)(struct rvt_qp *qp);

	/** The peer asks with its parameters. Returns ours if the feature is now in use. */
	uint64_t (*response)(struct rvt_qp *qp, uint64_t theirs);

	/** The peer's answer, or 0 if it never came. */
	void (*reply)(struct rvt_qp *qp, uint64_t theirs);

	/** Drops whatever was agreed. */
	void (*error)(struct rvt_qp *qp);
};

/** Follows a modify-QP that has taken the QP from state @p from. */
void rvt_opfn_configure(struct rvt_qp *qp, enum ibv_qp_state from);

/** Sees a valid packet, while the QP is listening. */
void rvt_opfn_trigger(struct rvt_qp *qp, const struct rvt_header *header);

/** Asks for the next feature, if the reserved slot is free. */
void rvt_opfn_ask(struct rvt_qp *qp);

/** The answer to a peer's request. */
uint64_t rvt_opfn_respond(struct rvt_qp *qp, uint64_t data);

/** Out of retries: retires the request in flight if it is OPFN's, and returns true. */
bool rvt_opfn_abandon(struct rvt_qp *qp);

/** Sees a sequence NAK for a PSN that counts as acknowledged. */
void rvt_opfn_fill_gap(struct rvt_qp *qp, const struct rvt_header *header);

/** On error and on reset. */
void rvt_opfn_clear(struct rvt_qp *qp);

static inline bool rvt_is_opfn_request(const struct rvt_header *header)
{
	return rvt_header_opcode(header) == RVT_COMPARE_SWAP && header->addr == RVT_OPFN_ADDRESS;
}

#endif
