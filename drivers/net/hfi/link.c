/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "drivers/net/hfi/asic.h"
#include "drivers/net/hfi/cable.h"
#include "drivers/net/hfi/counters.h"
#include "drivers/net/hfi/credit.h"
#include "drivers/net/hfi/csr.h"
#include "drivers/net/hfi/data_path.h"
#include "drivers/net/hfi/drain.h"
#include "drivers/net/hfi/fatal.h"
#include "drivers/net/hfi/firmware.h"
#include "drivers/net/hfi/link.h"
#include "drivers/net/hfi/mailbox.h"
#include "drivers/net/hfi/port.h"
#include "drivers/net/hfi/training.h"

#define STATE_POLLING 0x20
#define STATE_LINK_UP 0x50
#define STATE_OFFLINE 0x90
#define STATE_FAMILY 0xf0

#define MODULE_START_UP (500 * HFI_MS)
#define MODULE_POWER_UP (300 * HFI_MS)
#define STATE_TIMEOUT HFI_SECOND /* for the port to become Armed or Active */
#define RETRY_DELAY (100 * HFI_MS)
#define DOWN_BY_MESSAGE 0xb /* the neighbour announced it */
#define MANAGEMENT_PKEY_INDEX 2

static void enter(struct hfi *hfi, enum hfi_link_state state, uint64_t timeout)
{
	hfi->link.state = state;
	hfi->link.deadline = rvt_pci_clock() + timeout;
}

static bool is_late(const struct hfi *hfi)
{
	return rvt_pci_clock() > hfi->link.deadline;
}

static bool take_message(struct hfi *hfi, enum hfi_message message)
{
	bool came = hfi->mailbox.messages & message;

	hfi->mailbox.messages &= ~message;
	return came;
}

static uint8_t chip_physical_state(struct hfi *hfi)
{
	return hfi_read(hfi, DC8051_STATE);
}

/* The chip numbers its logical states as verbs does. */
static enum ibv_port_state chip_logical_state(struct hfi *hfi)
{
	return HFI_BITS(hfi_read(hfi, DCC_PORT_CONFIG), 50, 48);
}

enum opa_physical_state rvt_hfi_physical_state(const struct hfi *hfi)
{
	switch (hfi->link.state) {
	case HFI_LINK_POLLING:
		return OPA_PHYS_POLLING;
	case HFI_LINK_GOING_UP:
		return OPA_PHYS_TRAINING;
	case HFI_LINK_UP:
		return OPA_PHYS_LINK_UP;
	case HFI_LINK_DISABLED:
	case HFI_LINK_DEAD:
		return OPA_PHYS_DISABLED;
	default:
		return OPA_PHYS_OFFLINE;
	}
}

static void set_management_pkey(struct hfi *hfi, uint16_t pkey)
{
	if (hfi->device->port.pkey[MANAGEMENT_PKEY_INDEX] == pkey)
		return;
	hfi->device->port.pkey[MANAGEMENT_PKEY_INDEX] = pkey;
	rvt_hfi_apply_pkeys(hfi);
}

/* PortInfo keeps the first reason until the fabric manager clears it. */
static bool has_down_reason(const struct hfi *hfi)
{
	return hfi->info.down_reason || hfi->info.neighbour_down_reason;
}

static void learn_down_reason(struct hfi *hfi)
{
	struct opa_port_info *info = &hfi->info;

	if ((uint8_t)rvt_hfi_read_field(hfi, HFI_FIELD_DOWN_REASON) == DOWN_BY_MESSAGE)
		info->neighbour_down_reason = rvt_hfi_read_field(hfi, HFI_FIELD_QUALITY) >> 16;
	if (!info->neighbour_down_reason)
		info->down_reason = OPA_DOWN_NEIGHBOUR_UNKNOWN;
}

static void go_offline(struct hfi *hfi, enum opa_down_reason reason)
{
	hfi->port_counter[HFI_LINK_DOWNED] += hfi->link.state == HFI_LINK_UP;
	if (hfi->link.state == HFI_LINK_UP && !has_down_reason(hfi))
		hfi->info.down_reason = reason;
	rvt_hfi_report_down(hfi);
	hfi->link.down_request = OPA_DOWN_NONE;
	rvt_hfi_command(hfi, HFI_CHANGE_STATE, reason << 8 | STATE_OFFLINE);
	enter(hfi, HFI_LINK_GOING_OFFLINE, 40 * HFI_SECOND);
}

static void restart_8051(struct hfi *hfi)
{
	rvt_hfi_stop_8051(hfi);
	hfi_write(hfi, DC8051_RESET, 0);
	hfi->link.serdes_changed = false;
	enter(hfi, HFI_LINK_RESTARTING, 5 * HFI_SECOND);
}

static void recover_from_hang(struct hfi *hfi)
{
	if (hfi->mailbox.timeouts++) {
		rvt_hfi_fatal(hfi, "its 8051 hangs again after a restart");
		return;
	}
	hfi_log(hfi, WARNING, "its 8051 hangs: restarting it, and the link");
	restart_8051(hfi);
}

/* The link is down and the host owns the LCB. Freezing the chip empties the send path. */
static void clean_up(struct hfi *hfi)
{
	struct hfi_link *link = &hfi->link;

	link->not_before = rvt_pci_clock() + (link->was_up ? 0 : RETRY_DELAY);
	link->state = link->disabled ? HFI_LINK_DISABLED : HFI_LINK_WAITING;
	if (link->was_up) {
		link->was_up = false;
		rvt_hfi_clear_credits(hfi);
		rvt_hfi_freeze_and_restart(hfi);
	}
}

static void await_restart(struct hfi *hfi)
{
	if (!rvt_hfi_8051_is_ready(hfi)) {
		hfi->mailbox.hung |= is_late(hfi);
		return;
	}
	hfi_write(hfi, DCC_RESET, DCC_RESET_CLOCK_ON);
	clean_up(hfi);
}

static void await_cable(struct hfi *hfi)
{
	struct hfi_link *link = &hfi->link;

	if (link->disabled) {
		link->state = HFI_LINK_DISABLED;
	} else if (rvt_hfi_needs_module(hfi) && !rvt_hfi_module_is_present(hfi)) {
		link->module_absent = true;
		link->refused = false;
		if (link->serdes_changed)
			restart_8051(hfi);
	} else if (link->module_absent) {
		link->module_absent = false;
		link->not_before = rvt_pci_clock() + MODULE_START_UP;
	} else if (!link->refused && rvt_pci_clock() >= link->not_before) {
		link->state = HFI_LINK_TUNING;
	}
}

static void tune(struct hfi *hfi)
{
	int error = rvt_hfi_tune(hfi);

	hfi->mailbox.refused = false;
	hfi->link.refused = error == ENOTSUP;
	if (!error) {
		hfi->link.state = HFI_LINK_LOADING;
		return;
	}
	hfi->link.state = HFI_LINK_WAITING;
	hfi->link.not_before =
		rvt_pci_clock() + (error == EINPROGRESS ? MODULE_POWER_UP : 10 * HFI_MS);
}

/* A SerDes is reset before each attempt, and on this chip that takes a new, checked image. */
static void load_serdes(struct hfi *hfi)
{
	if (!rvt_hfi_try_lock(hfi, HFI_LOCK_SBUS))
		return;
	rvt_hfi_start_serdes_load(hfi);
	hfi->link.state = HFI_LINK_AUTHENTICATING;
}

static void start_polling(struct hfi *hfi)
{
	int error = rvt_hfi_finish_serdes_load(hfi);

	if (error == EAGAIN)
		return;
	enter(hfi, HFI_LINK_POLLING, 3 * HFI_SECOND);
	if (error) {
		rvt_hfi_fatal(hfi, "its SerDes no longer takes firmware");
		return;
	}
	set_management_pkey(hfi, 0);
	hfi->mailbox.messages = hfi->mailbox.idle_message = 0;
	rvt_hfi_offer_capabilities(hfi);
	rvt_hfi_command(hfi, HFI_CHANGE_STATE, STATE_POLLING);
}

/* Until polling has @p begun, any errors are those of the last attempt. */
static bool training_ends(struct hfi *hfi, bool begun, bool stuck)
{
	uint32_t causes = begun ? hfi_read(hfi, DC8051_MESSAGES) & HFI_TRAINING_ERRORS : 0;

	if (!causes && !stuck && !hfi->mailbox.refused && !hfi->link.disabled &&
	    !take_message(hfi, HFI_MESSAGE_GOING_DOWN) &&
	    (!rvt_hfi_needs_module(hfi) || rvt_hfi_module_is_present(hfi)))
		return false;
	hfi_log(hfi, DEBUG, "link training ends with causes %#x", causes >> 16);
	go_offline(hfi, OPA_DOWN_NONE);
	return true;
}

static void await_neighbour(struct hfi *hfi)
{
	bool offline = (chip_physical_state(hfi) & STATE_FAMILY) == STATE_OFFLINE;

	if (!offline) /* the deadline was for leaving Offline */
		hfi->link.deadline = 0;
	if (training_ends(hfi, is_late(hfi), offline && is_late(hfi)) ||
	    !take_message(hfi, HFI_MESSAGE_VERIFY_CAP))
		return;
	rvt_hfi_accept_capabilities(hfi);
	rvt_hfi_command(hfi, HFI_CHANGE_STATE, STATE_LINK_UP);
	enter(hfi, HFI_LINK_GOING_UP, 30 * HFI_SECOND);
}

static void await_link_up(struct hfi *hfi)
{
	struct opa_buffer_table buffers = {0};

	if (chip_physical_state(hfi) != STATE_LINK_UP || chip_logical_state(hfi) != IBV_PORT_INIT) {
		training_ends(hfi, true, is_late(hfi));
		return;
	}
	hfi->link.state = HFI_LINK_UP;
	hfi->link.was_up = true;
	rvt_hfi_clear_counter(hfi, OPA_RCV_ERRORS); /* Omni-Path counts these two from link-up */
	rvt_hfi_clear_counter(hfi, OPA_EXCESSIVE_BUFFER_OVERRUNS);
	rvt_hfi_learn_neighbour(hfi);
	if (hfi->info.neighbour_mode & OPA_MANAGEMENT_ALLOWED)
		set_management_pkey(hfi, OPA_PKEY_FULL);
	rvt_port_set_state(hfi->device, IBV_PORT_INIT);
	rvt_hfi_start_data_path(hfi);
	buffers.vl[OPA_MANAGEMENT_VL].dedicated = htobe16(hfi->link.neighbour_vl15_credits);
	rvt_hfi_apply_buffers(hfi, &buffers);
}

static bool vls_are_ready(const struct hfi *hfi)
{
	bool any = false;

	for (unsigned int vl = 0; vl < HFI_DATA_VLS; vl++) {
		bool has_credits = hfi->buffers.vl[vl].dedicated || hfi->buffers.vl[vl].shared;

		if (has_credits != !!rvt_hfi_vl_mtu(hfi, vl))
			return false;
		any |= has_credits;
	}
	return any;
}

bool rvt_hfi_raise_port(struct hfi *hfi, enum ibv_port_state state)
{
	bool arming = state == IBV_PORT_ARMED;

	rvt_hfi_run_mailbox(hfi);
	if (hfi->mailbox.idle_message)
		hfi->info.states.flags |= OPA_NEIGHBOUR_NORMAL;
	if (arming ? !vls_are_ready(hfi) : !(hfi->info.states.flags & OPA_NEIGHBOUR_NORMAL))
		return false;
	hfi_write_bits(hfi, DCC_PORT_CONFIG, 50, 48, state);
	if (!rvt_hfi_await(hfi, DCC_PORT_CONFIG, HFI_BIT(48) * 7, HFI_BIT(48) * state,
			   STATE_TIMEOUT))
		return false;
	rvt_hfi_command(hfi, HFI_SEND_IDLE,
			(arming ? HFI_IDLE_ARMED : HFI_IDLE_ACTIVE) << 8 | HFI_IDLE_SMA);
	rvt_hfi_run_mailbox(hfi);
	hfi->active = !arming;
	rvt_port_set_state(hfi->device, state);
	rvt_hfi_start_data_path(hfi);
	return true;
}

static void watch_link(struct hfi *hfi)
{
	struct opa_port_info *info = &hfi->info;

	if (take_message(hfi, HFI_MESSAGE_GOING_DOWN) ||
	    chip_physical_state(hfi) != STATE_LINK_UP) {
		hfi_log(hfi, WARNING, "the link is down: check the cable and the switch");
		go_offline(hfi, OPA_DOWN_NONE);
		return;
	}
	if (take_message(hfi, HFI_MESSAGE_NARROWED)) {
		rvt_hfi_read_widths(hfi);
		hfi_log(hfi, WARNING, "the link has lost lanes: check the cable");
		if (!(info->tx_width & info->downgrade_enabled) ||
		    !(info->rx_width & info->downgrade_enabled))
			hfi->link.down_request = OPA_DOWN_WIDTH_POLICY;
	}
	if (hfi->link.down_request) {
		rvt_hfi_drain_egress(hfi);
		go_offline(hfi, hfi->link.down_request);
	} else if (hfi->mailbox.idle_message) {
		info->states.flags |= OPA_NEIGHBOUR_NORMAL;
		if (hfi->mailbox.idle_message == HFI_IDLE_ACTIVE && info->port_mode &&
		    hfi_port_state(hfi) == IBV_PORT_ARMED)
			rvt_hfi_raise_port(hfi, IBV_PORT_ACTIVE);
	}
}

static void await_offline(struct hfi *hfi)
{
	uint8_t state = chip_physical_state(hfi);

	/* The 8051 may wait in another Offline state first, and the module must be quiet by then.
	 */
	if ((state & STATE_FAMILY) == STATE_OFFLINE)
		rvt_hfi_stop_transmitters(hfi);
	if (state != STATE_OFFLINE) {
		hfi->mailbox.hung |= is_late(hfi);
		return;
	}
	hfi_write(hfi, DC8051_ACCESS, ACCESS_HOST_DCC | ACCESS_HOST_LCB);
	hfi_write(hfi, LCB_ERR_ENABLE, UINT64_MAX);
	enter(hfi, HFI_LINK_AWAITING_READY, 7 * HFI_SECOND);
}

static void await_ready(struct hfi *hfi)
{
	bool ready = rvt_hfi_8051_is_ready(hfi), down = chip_logical_state(hfi) == IBV_PORT_DOWN;

	if (!(ready && down) && !is_late(hfi))
		return;
	if (!down)
		rvt_hfi_force_logical_down(hfi);
	if (!ready) {
		hfi->mailbox.hung = true;
		return;
	}
	if (hfi->link.was_up && !has_down_reason(hfi))
		learn_down_reason(hfi);
	clean_up(hfi);
}

void rvt_hfi_run_link(struct hfi *hfi)
{
	static void (*const steps[])(struct hfi *) = {
		[HFI_LINK_WAITING] = await_cable,
		[HFI_LINK_TUNING] = tune,
		[HFI_LINK_LOADING] = load_serdes,
		[HFI_LINK_AUTHENTICATING] = start_polling,
		[HFI_LINK_POLLING] = await_neighbour,
		[HFI_LINK_GOING_UP] = await_link_up,
		[HFI_LINK_UP] = watch_link,
		[HFI_LINK_GOING_OFFLINE] = await_offline,
		[HFI_LINK_AWAITING_READY] = await_ready,
		[HFI_LINK_RESTARTING] = await_restart,
	};
	enum hfi_link_state before;

	do {
		before = hfi->link.state;
		if (before >= HFI_LINK_DISABLED)
			break;
		if (rvt_hfi_run_mailbox(hfi) && !hfi->mailbox.hung)
			steps[before](hfi);
		if (hfi->mailbox.hung && !hfi_is_dead(hfi))
			recover_from_hang(hfi);
	} while (hfi->link.state != before);
	hfi->device->port.attr.phys_state = rvt_hfi_physical_state(hfi);
}
