/* SPDX-License-Identifier: BSD-3-Clause */
/* The link, and the firmware's events. The commands that these cause are never waited for. */
#include "drivers/net/bnxt/bnxt.h"

static void take_link_state(struct bnxt *bnxt, const struct hwrm_phy_state *state)
{
	struct rvt_ip_call call = rvt_bnxt_ip_call(bnxt);
	bool up = state->link == PHY_LINK_UP;

	rvt_port_set_speed(bnxt->device, state->speed_100mbps * 100);
	if (up && bnxt->device->port.state != IBV_PORT_ACTIVE)
		rvt_ip_link_up(&bnxt->ip, &call);
	rvt_port_set_state(bnxt->device, up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
}

static void take_event(struct bnxt *bnxt, const struct ring_entry *event)
{
	switch (event->detail) {
	case EVENT_LINK_STATUS:
	case EVENT_LINK_SPEED:
	case EVENT_LINK_SPEED_CONFIG:
	case EVENT_PHY_CONFIG:
		bnxt->l2.link_stale = true;
		break;
	case EVENT_RESET_NOTIFY:
		rvt_bnxt_lose(bnxt, "the firmware is about to restart");
		break;
	case EVENT_ERROR_RECOVERY:
		bnxt->health.beating = event->high & RECOVERY_ENABLED;
		break;
	case EVENT_ECHO_REQUEST:
		bnxt->l2.echo = event->high | (uint64_t)event->low << 32;
		bnxt->l2.echo_due = true;
		break;
	default:
		rvt_log(RVT_LOG_DEBUG, "%s: ignoring event %#x", bnxt->pci->name, event->detail);
	}
}

static void start_command(struct bnxt *bnxt, struct command command, uint64_t word)
{
	struct hwrm_word_request request = {.word = word};

	rvt_bnxt_hwrm_start(bnxt, command, &request, sizeof(request));
}

static void run_commands(struct bnxt *bnxt)
{
	struct l2 *l2 = &bnxt->l2;
	struct hwrm_phy_state state;

	if (bnxt->hwrm.sent) {
		if (!rvt_bnxt_hwrm_finish(bnxt, &state, sizeof(state)) &&
		    bnxt->hwrm.pending.code == HWRM_PORT_PHY_QCFG)
			take_link_state(bnxt, &state);
	} else if (l2->echo_due) {
		l2->echo_due = false;
		start_command(bnxt, HWRM(FUNC_ECHO_RESPONSE), l2->echo);
	} else if (l2->link_stale) {
		l2->link_stale = false;
		start_command(bnxt, HWRM(PORT_PHY_QCFG), bnxt->function.port);
	}
}

unsigned int rvt_bnxt_link_poll(struct bnxt *bnxt)
{
	struct ring *events = &bnxt->l2.events;
	uint32_t start = events->cursor;
	const struct ring_entry *event;

	for (; (event = ring_event(events, events->cursor)); events->cursor++)
		if ((event->type & ENTRY_TYPE_MASK) == ENTRY_ASYNC)
			take_event(bnxt, event);
	if (events->cursor != start)
		doorbell_ring(bnxt, events, DOORBELL_NQ);
	if (!rvt_load(&bnxt->lost))
		run_commands(bnxt);
	return events->cursor - start;
}

/* Keeps a speed that the card's settings force; otherwise negotiates among all that it has. */
static int start_phy(struct bnxt *bnxt, const struct hwrm_phy_caps *caps,
		     const struct hwrm_phy_state *state)
{
	struct hwrm_phy_config request = {.flags = PHY_RESET, .port = bnxt->function.port};

	if (state->auto_mode == PHY_AUTO_NONE &&
	    (state->forced_speed || state->forced_pam4_speed)) {
		request.flags |= PHY_FORCE;
		request.enables = state->forced_pam4_speed ? PHY_SETS_FORCED_PAM4 : 0;
		request.forced_pam4_speed = state->forced_pam4_speed;
		request.forced_speed = state->forced_pam4_speed ? 0 : state->forced_speed;
	} else {
		request.flags |= PHY_RESTART_AUTO;
		request.auto_mode = PHY_AUTO_SPEED_MASK;
		request.auto_speeds = caps->auto_speeds;
		request.auto_pam4_speeds = caps->auto_pam4_speeds;
		request.enables = PHY_SETS_AUTO_MODE |
				  (caps->auto_speeds ? PHY_SETS_AUTO_SPEEDS : 0) |
				  (caps->auto_pam4_speeds ? PHY_SETS_AUTO_PAM4 : 0);
	}
	return rvt_bnxt_hwrm(bnxt, HWRM(PORT_PHY_CFG), &request, sizeof(request), NULL, 0);
}

static int query_link(struct bnxt *bnxt, struct hwrm_phy_state *state)
{
	return rvt_bnxt_hwrm_word(bnxt, HWRM(PORT_PHY_QCFG), bnxt->function.port, state,
				  sizeof(*state));
}

int rvt_bnxt_link_open(struct bnxt *bnxt)
{
	struct hwrm_phy_state state;
	struct hwrm_phy_caps caps;
	int error = rvt_bnxt_hwrm_word(bnxt, HWRM(PORT_PHY_QCAPS), bnxt->function.port, &caps,
				       sizeof(caps));

	if (!error)
		error = query_link(bnxt, &state);
	if (!error && state.link != PHY_LINK_UP) { /* its last owner may have shut it */
		error = start_phy(bnxt, &caps, &state);
		if (!error)
			error = query_link(bnxt, &state);
	}
	if (error)
		return error;
	rvt_port_set_state(bnxt->device, IBV_PORT_DOWN);
	take_link_state(bnxt, &state);
	return 0;
}
