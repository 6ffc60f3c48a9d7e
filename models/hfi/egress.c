/* SPDX-License-Identifier: BSD-3-Clause */
/* The checks on a packet that leaves, and the switch that takes it to the manager or cable. */
#include "models/hfi/chip.h"

#include <inttypes.h>

#define SEND_ENABLE 0x1
#define RESET_CREDITS 0x4
#define VL_UNSUPPORTED(vl) BIT(3 + (vl))
#define BASIC_CHECKS 0x53 /* any at all, VL, SLID, and SC to VL */
#define PBC_LENGTH UINT64_C(0xfff)
#define PBC_BYPASS BIT(28)
#define PBC_BYPASS_ICRC BIT(24)

/* A switch discards what has waited this long at the head of a queue. */
#define HEAD_OF_QUEUE_LIFE (5000 * MILLISECOND)

void rvt_hfim_send_control_written(struct chip *chip, uint32_t offset, uint64_t old __rte_unused)
{
	CSR(chip, offset) &= ~RESET_CREDITS;
}

void rvt_hfim_lane_table_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	RULE(chip,
	     old == CSR(chip, offset) || logical_state(chip) != ACTIVE ||
		     FIELD(CSR(chip, TX_CTRL), 3, 8) == 0xff,
	     "MTUs or arbitration change on a live link before the data VLs are stopped");
}

static bool header_is_allowed(struct chip *chip, uint32_t unit, uint64_t pbc)
{
	const struct packet *packet = &chip->outgoing;
	uint64_t slid_check = CSR(chip, unit + CHECK_SLID);
	uint32_t slid = get_be(packet->data + 6, 2);

	if (packet->bypass)
		return RULE(chip,
			    pbc & PBC_BYPASS_ICRC && FIELD(bypass_word(packet, 1), 29, 2) == 2,
			    "a bypass packet is not 16B, or gets no ICRC") &&
		       RULE(chip, 8 * FIELD(bypass_word(packet, 0), 20, 11) == packet->length,
			    "a 16B header's length does not match the PBC");
	return RULE(chip, 4 * get_be(packet->data + 4, 2) == packet->length + 4,
		    "an LRH's length does not match the PBC") &&
	       RULE(chip, packet->data[1] & 2 && !(pbc & PBC_BYPASS_ICRC), "a raw packet") &&
	       RULE(chip,
		    (slid & slid_check >> 16) == (slid_check & 0xffff) ||
			    (slid == 0xffff && packet_sc(packet) == 15),
		    "SLID %#x fails the sender's check", slid);
}

/* As the PBC says it: after the LRH and BTH, after a GRH too, or nowhere. */
static unsigned int hcrc_place(const struct chip *chip, const struct packet *packet)
{
	return rvt_hfim_is_kdeth(chip, packet, TX_KDETH_PREFIX) ? packet_bth_offset(packet) > 8 : 2;
}

static bool is_allowed(struct chip *chip, uint32_t unit, uint64_t pbc)
{
	const struct packet *packet = &chip->outgoing;
	unsigned int vl = FIELD(pbc, 12, 4), sc = packet_sc(packet);
	uint64_t longest = vl == 15
				   ? FIELD(CSR(chip, TX_LENGTHS + 8), 48, 12)
				   : FIELD(CSR(chip, TX_LENGTHS + vl / 4 % 2 * 8), vl % 4 * 12, 12);

	return RULE(chip, (CSR(chip, unit + CHECK_ENABLE) & BASIC_CHECKS) == BASIC_CHECKS,
		    "a packet is sent with the chip's checks off") &&
	       RULE(chip, FIELD(pbc, 26, 2) == hcrc_place(chip, packet),
		    "a PBC asks for an HCRC in a verbs packet, or for none in a KDETH packet") &&
	       RULE(chip, packet->length >= packet_bth_offset(packet) + 12,
		    "a packet is too short") &&
	       header_is_allowed(chip, unit, pbc) &&
	       RULE(chip, (vl < 8 || vl == 15) && !(CSR(chip, unit + CHECK_VL) & BIT(vl)),
		    "a packet on VL %u, which its sender may not use", vl) &&
	       RULE(chip, table_byte(chip, TX_SC_TO_VL, sc) == vl, "SC %u is sent on VL %u", sc,
		    vl) &&
	       RULE(chip, packet->length + 4 * !packet->bypass <= 4 * longest,
		    "a packet of %u bytes is too long for VL %u", packet->length, vl);
}

/* A good answer to PortStatus or DataPortCounters, from QP1. */
static bool is_report_of_counters(const struct packet *packet)
{
	const uint8_t *mad = packet->data + 28;

	return !packet->bypass && packet->length > 28 + 176 && packet->data[8] == 0x64 &&
	       get_be(mad - 3, 3) == 1 && get_be(mad, 6) == 0x800480810000 &&
	       (get_be(mad + 16, 2) & ~2) == 0x40;
}

static void count(struct chip *chip, const struct packet *packet)
{
	const uint8_t *bth = packet->data + packet_bth_offset(packet);

	chip->counters.bypass_packets += packet->bypass;
	chip->counters.becn_packets += packet->bypass ? packet->data[3] >> 7 : bth[4] >> 6 & 1;
	chip->counters.cnp_packets += bth[0] == 0x80;
	chip->counters.high_psn_packets += (bth[8] & 0x7f) != 0;
	if (is_report_of_counters(packet))
		rvt_log(RVT_LOG_DEBUG, "hfi model: the port reports its counters");
}

static enum launch forward(struct chip *chip, const struct packet *packet)
{
	struct rvt_model *model = chip->model;

	if (chip->options.stalled && packet_sc(packet) != 15)
		return BLOCKED;
	if (!chip->options.back_to_back && packet_dlid(packet) == MANAGER_LID)
		return rvt_hfim_administrator_receive(chip, packet) ? LAUNCHED : BLOCKED;
	if (!model->cable || rvt_model_loses(model) ||
	    rvt_cable_send(model->cable, FRAME_PACKET + packet->bypass + 2 * packet->sc4,
			   packet->data, packet->length)) {
		chip->blocked_since = 0;
		count(chip, packet);
		rvt_hfim_port_count(chip, packet, false);
		return LAUNCHED;
	}
	if (!chip->blocked_since)
		chip->blocked_since = model->now;
	return model->now - chip->blocked_since > HEAD_OF_QUEUE_LIFE ? LAUNCHED : BLOCKED;
}

enum launch rvt_hfim_launch(struct chip *chip, uint32_t unit, uint64_t pbc)
{
	struct packet *packet = &chip->outgoing;
	unsigned int vl = FIELD(pbc, 12, 4);

	rvt_model_trace(chip->model, "%s with PBC %" PRIx64, unit < SDMA_ENGINE ? "PIO" : "SDMA",
			pbc & ~PBC_LENGTH);
	packet->bypass = pbc & PBC_BYPASS;
	packet->sc4 = pbc & BIT(30);
	if (!chip->link_up) {
		rvt_hfim_error(chip, EGRESS_ERRORS, BIT(4), SOURCE_EGRESS_ERROR);
		return LAUNCHED;
	}
	if (vl < 8 && CSR(chip, TX_CTRL) & VL_UNSUPPORTED(vl))
		return LAUNCHED;
	if (!is_allowed(chip, unit, pbc))
		return DISALLOWED;
	if (!RULE(chip, vl == 15 || logical_state(chip) == ACTIVE, "data is sent before Active")) {
		rvt_hfim_error(chip, EGRESS_ERRORS, BIT(5), SOURCE_EGRESS_ERROR);
		return LAUNCHED;
	}
	if (!(CSR(chip, TX_CTRL) & SEND_ENABLE) || !CSR(chip, VL_CREDIT + 8 * vl))
		return BLOCKED;
	if (vl != 15 || chip->options.back_to_back)
		return forward(chip, packet);
	rvt_hfim_port_count(chip, packet, false);
	rvt_hfim_manager_receive(chip, packet);
	return LAUNCHED;
}
