/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/hfi/congestion.h"
#include "drivers/net/hfi/csr.h"
#include "drivers/net/hfi/send.h"
#include "drivers/net/hfi/tid_spec.h"
#include "wire/header.h"

#define TIMER_UNIT 1024
#define LONGEST_PACKET_CYCLES ((10240 + 128) * 8 * 805 / 100000) /* at 805 MHz and 100 Gb/s */

/* The chip has one gap for all packets, so the most congested SL sets it. */
void rvt_hfi_apply_congestion(struct hfi *hfi)
{
	const struct hfi_congestion *congestion = &hfi->congestion;
	uint16_t index = 0, entry;

	for (unsigned int sl = 0; sl < OPA_SCS; sl++)
		index = RTE_MAX(index, congestion->index[sl]);
	entry = be16toh(congestion->table[RTE_MIN(index, congestion->limit)]);
	hfi_write(hfi, SEND_STATIC_RATE,
		  RTE_MIN((LONGEST_PACKET_CYCLES >> (entry >> 14)) * (entry & 0x3fff), 0xffff));
}

static void restart_timer(struct hfi *hfi, unsigned int sl, uint64_t now)
{
	hfi->congestion.relax_at[sl] =
		now + TIMER_UNIT * be16toh(hfi->congestion.setting.sl[sl].timer);
}

void rvt_hfi_relax_congestion(struct hfi *hfi, uint64_t now)
{
	struct hfi_congestion *congestion = &hfi->congestion;

	if (!rvt_try_lock(&congestion->lock))
		return;
	for (uint32_t raised = congestion->raised; raised; raised &= raised - 1) {
		unsigned int sl = rte_bsf32(raised);

		if (now < congestion->relax_at[sl])
			continue;
		if (congestion->index[sl] > congestion->setting.sl[sl].minimum)
			congestion->index[sl]--;
		else
			congestion->raised &= ~(1u << sl);
		restart_timer(hfi, sl, now);
		rvt_hfi_apply_congestion(hfi);
	}
	rvt_unlock(&congestion->lock);
}

static void slow_down(struct hfi *hfi, unsigned int sl, uint64_t now)
{
	struct hfi_congestion *congestion = &hfi->congestion;
	uint16_t index = congestion->index[sl] + congestion->setting.sl[sl].increase;

	index = RTE_MIN(index, congestion->limit);
	if (index == congestion->index[sl])
		return;
	if (!(congestion->raised & 1u << sl))
		restart_timer(hfi, sl, now);
	congestion->raised |= 1u << sl;
	congestion->index[sl] = index;
	rvt_hfi_apply_congestion(hfi);
}

static void send_cnp(struct hfi_engine *own, struct rvt_path *qp_path, const uint8_t *bth)
{
	struct rvt_tx_packet packet = rvt_hfi_cnp(qp_path, bth);
	struct hfi_path path = *hfi_path_of(qp_path);

	path.becn_due = true;
	if (own->hfi->active && path.generation == own->hfi->generation && path.mtu)
		rvt_hfi_send_own(own, &path, &packet);
}

/* Only RC answers a FECN: on its next packet or, since a response gets no ACK, with a CNP. */
void rvt_hfi_note_congestion(struct hfi_engine *own, const struct hfi_route *route,
			     const uint8_t *bth, bool fecn, bool becn)
{
	/* A KDETH packet names its QP in its last word. */
	const uint8_t *cursor =
		bth[5] == HFI_KDETH_PREFIX ? bth + RVT_BTH_SIZE + 4 * TID_VERBS_QP : bth + 4;
	struct hfi *hfi = own->hfi;
	uint32_t qpn = rvt_take32(&cursor) & RVT_QPN_MASK;
	struct rvt_qp *qp = rvt_find_qp(hfi->device, qpn);
	uint8_t opcode = bth[0];

	if (qp && !rvt_qp_receives(qp))
		return;
	/* rvtd cannot see its clients' QPs. */
	if (becn && (qp || hfi->device->forward)) {
		rvt_lock(&hfi->congestion.lock);
		slow_down(hfi, hfi->sc_to_sl[route->sc], own->engine->now);
		rvt_unlock(&hfi->congestion.lock);
	}
	if (!qp || qpn % hfi->device->engine_count != own->engine->index)
		return; /* its path is another process's, or another engine's */
	if (!fecn || rvt_qp_verbs(qp)->qp_type != IBV_QPT_RC || opcode == RVT_ACK ||
	    opcode == OPA_OPCODE_CNP || route->slid != hfi_path_of(rvt_qp_path(qp))->route.dlid)
		return;
	if ((opcode >= RVT_READ_FIRST && opcode <= RVT_ATOMIC_ACK) || opcode == TID_READ_RESPONSE ||
	    opcode == TID_ACK)
		send_cnp(own, rvt_qp_path(qp), bth);
	else
		hfi_path_of(rvt_qp_path(qp))->becn_due = true;
}
