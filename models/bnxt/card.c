/* SPDX-License-Identifier: BSD-3-Clause */
/* The Thor model as a PCI function: its options, its life and its registers. */
#include <linux/pci_regs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "models/bnxt/roce.h"

#define BY_SEED UINT64_MAX

/* In BAR0. */
enum {
	HWRM_TRIGGER = 0x100,
	GRC_WINDOW_BASES = 0x400,
	RCFW_MAILBOX = 0x600,
	RCFW_TRIGGER = 0x700,
};

#define OPTION(name, fallback, help) \
	{ \
#name, offsetof(struct thor, options.name), fallback, help \
	}

static const struct rvt_model_option options[] = {
	OPTION(device, 0x1750, "the PCI device ID: 0x1760 is Thor 2; 0x1806 and 0x1819 are VFs"),
	OPTION(chip, 0, "the chip number that firmware reports, if not the device's own"),
	OPTION(roce, 1, "0 turns RoCE off in firmware"),
	OPTION(mac, BY_SEED, "the port's MAC address"),
	OPTION(fixed_wqes, 1, "0 says that it takes only WQEs of variable size"),
	OPTION(grant, UINT16_MAX, "the most that a reservation gets of any resource"),
	OPTION(timeout_ms, 10000, "the command timeout that firmware reports"),
	OPTION(shared_port, 0, "1 refuses PORT_PHY_CFG, as for a port that hosts share"),
	OPTION(short_form, BY_SEED, "1 demands the short form of HWRM requests"),
	OPTION(old_firmware, BY_SEED, "1 has interface 1.9.2.16, with its smaller limits"),
	OPTION(health, BY_SEED, "health registers: 0 config space, 1 GRC, 2 BAR0, 3 BAR2"),
	OPTION(mirror, BY_SEED, "1 offers the mirroring VNIC mode"),
	OPTION(if_change, BY_SEED, "1 wants FUNC_DRV_IF_CHANGE; 2 also voids the reservation"),
	OPTION(shut, BY_SEED, "1 starts with the link shut"),
	OPTION(fill, BY_SEED, "fill of the backing store: 0 none, 1 every byte, 2 one an entry"),
	OPTION(split_mrav, BY_SEED, "1 lets the driver divide key and AH contexts"),
	OPTION(msn_table, BY_SEED, "1 retransmits from an MSN table, not from PSN entries"),
	OPTION(pacing, BY_SEED, "1 offers doorbell pacing; 2 also needs it"),
	OPTION(prompt, 0, "1 delays nothing, and sends no stale replies"),
	OPTION(coalesce, 1, "send CQEs: 0 never merge, 1 sometimes, 2 whenever they can"),
	OPTION(overrun, 0,
	       "a CQ overrun is no violation: 1 names the CQ and fails the QP, 2 does neither"),
	OPTION(lax_psns, 0, "1 counts PSNs itself, and ignores the driver's PSN entries"),
	OPTION(mark, 0, "1 asks for a fence at each RC QP's first completion, as older chips do"),
	OPTION(abrupt, 0, "1 allows a reset or power-off with objects alive"),
	OPTION(fail_command, 0, "fails the Nth firmware command from now"),
	OPTION(drop_command, 0, "leaves the Nth firmware command from now unanswered"),
	OPTION(firmware, 0, "1 freezes it, 2 restarts it, 3 crashes it"),
	OPTION(link, 1, "0 takes the carrier away"),
	OPTION(echo, 0, "1 sends an echo request"),
	OPTION(hold, 0, "1 leaves posted sends waiting"),
	OPTION(freeze_after, 0, "freezes the firmware when the Nth RC send from now finishes"),
	{0},
};

int rvt_thor_refuse(struct thor *card, const char *format, ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!card->fn.excused)
		rvt_model_violation(card->model, "%s: %s", card->activity, text);
	return FW_INVALID;
}

void rvt_thor_reset_function(struct thor *card)
{
	rvt_thor_delete_all(card, STATS);
	memset(&card->fn, 0, sizeof(card->fn));
	TAILQ_INIT(&card->fn.ready);
	TAILQ_INIT(&card->fn.timed);
	card->fn.deadline = UINT64_MAX;
}

static void settle(struct thor *card, uint64_t *option, uint32_t choices)
{
	uint32_t drawn = draw(card, choices); /* always, so that one option does not move others */

	*option = *option == BY_SEED ? drawn : RTE_MIN(*option, choices - 1);
}

static void draw_variations(struct thor *card)
{
	struct options *o = &card->options;
	uint64_t mac = 0x02ull << 40 | (uint32_t)rvt_random(&card->model->random);

	settle(card, &o->short_form, 2);
	settle(card, &o->old_firmware, 2);
	settle(card, &o->health, 4);
	settle(card, &o->mirror, 2);
	settle(card, &o->if_change, 3);
	settle(card, &o->shut, 2);
	settle(card, &o->fill, 3);
	settle(card, &o->split_mrav, 2);
	settle(card, &o->msn_table, 2);
	settle(card, &o->pacing, o->pacing == BY_SEED ? 2 : 3);
	if (o->mac != BY_SEED)
		mac = o->mac;
	for (unsigned int i = 0; i < MAC_SIZE; i++)
		card->mac[i] = mac >> (40 - 8 * i);
	card->port = draw(card, 2);
	card->fid = 1 + card->port;
	for (enum context context = 0; context < CONTEXTS; context++) {
		/* Far smaller than on a card, since Linux asks for half a million entries. */
		card->entry_size[context] = (context < C_MRAV ? 16 : 4) << draw(card, 2);
		card->fill_offset[context] = draw(card, card->entry_size[context] / 4);
	}
	card->doorbell_base = card->is_vf ? VF_DOORBELL : PF_DOORBELL;
	if (card->is_thor_2)
		card->doorbell_base = (9 + draw(card, 7)) << PAGE_SHIFT_4K;
	card->l2_doorbell_pages = (PF_DOORBELL >> PAGE_SHIFT_4K) + 1 + draw(card, 48);
	card->cnp_queue = draw(card, 3);
	card->first_queue_id = draw(card, 32);
	card->resets = draw(card, 100);
}

static void free_tables(struct thor *card)
{
	rvt_thor_delete_all(card, STATS);
	for (enum kind kind = 0; kind < KINDS; kind++)
		free(card->tables[kind].slots);
}

static void identify(struct thor *card)
{
	struct options *o = &card->options;

	card->is_vf = o->device == 0x1806 || o->device == 0x1819;
	card->is_thor_2 = o->device == THOR_2 || o->device == 0x1819;
	if (!o->chip)
		o->chip = card->is_thor_2 ? THOR_2 : card->is_vf ? 0x1750 : o->device;
	if (card->is_thor_2) {
		o->old_firmware = 0;
		o->msn_table = 1;
	}
}

static int create(struct rvt_model *model)
{
	struct thor *card = model->priv;
	int error;

	card->model = model;
	model->identity.device = card->options.device;
	identify(card);
	draw_variations(card);
	error = rvt_thor_create_tables(card);
	if (error)
		free_tables(card);
	return error;
}

static void check_closed(struct thor *card, const char *activity)
{
	card->activity = activity;
	if (card->options.abrupt || card->firmware != RVT_THOR_ALIVE || card->model->absent)
		return;
	if (!rvt_thor_check_leaks(card, STATS) && (card->fn.did & DID_REGISTER))
		rvt_thor_refuse(card, "the driver is still registered");
}

static void destroy(struct rvt_model *model)
{
	check_closed(model->priv, "power-off");
	free_tables(model->priv);
}

static void reset(struct rvt_model *model, enum rvt_model_reset kind)
{
	struct thor *card = model->priv;

	if (kind == RVT_MODEL_POWER_ON)
		card->shut = card->options.shut && !card->is_vf; /* the PF has started the link */
	else
		check_closed(card, "function-level reset");
	rvt_thor_reset_function(card);
	card->firmware = RVT_THOR_ALIVE;
	card->options.firmware = RVT_THOR_ALIVE;
	card->held = card->options.hold;
	if (card->is_vf) /* AtomicOps are the PF's to enable */
		model->config_writable[RVT_MODEL_EXPRESS_CAP + PCI_EXP_DEVCTL2] = 0;
	rvt_thor_update_link(card);
	rvt_thor_beat(card);
}

static uint32_t *grc_window(struct thor *card, unsigned int bar, uint64_t offset)
{
	uint64_t index = (offset - GRC_WINDOW_BASES) / 4;

	return !bar && index < RTE_DIM(card->grc_windows) ? &card->grc_windows[index] : NULL;
}

static uint64_t read_register(struct rvt_model *model, unsigned int bar, uint64_t offset,
			      unsigned int size)
{
	struct thor *card = model->priv;
	const uint32_t *window = grc_window(card, bar, offset);
	uint32_t value = 0;

	card->activity = "register read";
	if (size == 4 && window)
		return *window;
	if (size != 4 || !rvt_thor_read_health(card, bar, offset, &value))
		rvt_thor_refuse(card, "BAR%u+%#" PRIx64 " has no %u bytes to read", bar, offset,
				size);
	return value;
}

static void trigger(struct thor *card, void (*channel)(struct thor *card), uint32_t value)
{
	if (card->firmware != RVT_THOR_ALIVE)
		card->counts.commands_to_dead++;
	if (value != 1)
		rvt_thor_refuse(card, "a trigger takes 1, not %#x", value);
	else if (!is_silent(card))
		channel(card);
}

static bool write_bar0(struct thor *card, uint64_t offset, uint32_t value)
{
	uint32_t *window = grc_window(card, 0, offset);

	if (offset < HWRM_WINDOW) {
		put32(card->fn.hwrm.window, offset, value);
		card->fn.hwrm.written |= 1u << offset / 4;
	} else if (offset == HWRM_TRIGGER) {
		trigger(card, rvt_thor_hwrm_trigger, value);
	} else if (offset - RCFW_MAILBOX < sizeof(card->fn.rcfw.mailbox)) {
		put32(card->fn.rcfw.mailbox, offset - RCFW_MAILBOX, value);
	} else if (offset == RCFW_TRIGGER) {
		trigger(card, rvt_thor_rcfw_trigger, value);
	} else if (window) {
		*window = value;
	} else {
		return false;
	}
	return true;
}

static void write_register(struct rvt_model *model, unsigned int bar, uint64_t offset,
			   unsigned int size, uint64_t value)
{
	struct thor *card = model->priv;

	card->activity = "register write";
	if (bar == 2 && size == 8)
		rvt_thor_doorbell(card, offset, value);
	else if (bar != 0 || size != 4 || !write_bar0(card, offset, value))
		rvt_thor_refuse(card, "BAR%u+%#" PRIx64 " takes no write of %u bytes", bar, offset,
				size);
}

static unsigned int step(struct rvt_model *model, uint64_t now __rte_unused)
{
	struct thor *card = model->priv;
	unsigned int work;

	if (is_silent(card))
		return 0;
	rvt_thor_beat(card);
	rvt_thor_start_timers(card);
	card->stepping = true;
	work = rvt_thor_hwrm_step(card);
	work += rvt_thor_rcfw_step(card);
	card->activity = "traffic";
	work += rvt_thor_receive_frames(card);
	work += rvt_thor_l2_transmit(card);
	work += rvt_thor_run_qps(card);
	rvt_thor_publish_stats(card);
	card->stepping = false;
	if (card->options.firmware)
		rvt_thor_apply_faults(card);
	return work;
}

static void options_changed(struct rvt_model *model)
{
	struct thor *card = model->priv;
	struct qp *qp;

	card->activity = "injected fault";
	rvt_thor_apply_faults(card);
	if (card->held && !card->options.hold)
		for (uint32_t at = 0; (qp = rvt_thor_next(card, QPS, &at));)
			rvt_thor_wake(card, qp);
	card->held = card->options.hold;
}

struct rvt_thor_counts rvt_thor_counts(const struct rvt_model *model)
{
	const struct thor *card = model->priv;
	struct rvt_thor_counts counts = card->counts;
	const struct cq *cq;

	for (enum kind kind = 0; kind < KINDS; kind++)
		counts.objects += card->tables[kind].live;
	for (uint32_t at = 0; (cq = rvt_thor_next(card, CQS, &at));)
		counts.unread_cqes += cq->queue.produced - cq->queue.consumed;
	return counts;
}

const struct rvt_model_type rvt_bnxt_model = {
	.name = "bnxt",
	.identity =
		{
			.vendor = 0x14e4,
			.subsystem_vendor = 0x14e4,
			.subsystem = 0x2100,
			.class_code = 0x020000,
			.revision = 0x11,
			.link_speed = 4,
			.link_width = 16,
			.bar_size = {[0] = 0x10000, [2] = DOORBELL_BAR_SIZE, [4] = 0x10000},
			.vectors = VECTORS,
			.msix_bar = 4,
			.msix_pending = 0x8000,
		},
	.options = options,
	.priv_size = sizeof(struct thor),
	.create = create,
	.destroy = destroy,
	.reset = reset,
	.read = read_register,
	.write = write_register,
	.step = step,
	.options_changed = options_changed,
};
