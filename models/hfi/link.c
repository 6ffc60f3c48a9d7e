/* SPDX-License-Identifier: BSD-3-Clause */
/* The 8051 that trains the link, and the host's ways to it: a mailbox, its RAM, its reset. */
#include "models/hfi/chip.h"

#include <inttypes.h>

enum physical_state {
	POLLING = 0x20,
	DISABLED = 0x30,
	VERIFY_CAP = 0x46,
	CONFIG_LINK = 0x48,
	LINK_UP = 0x50,
	OFFLINE = 0x90,
	GOING_QUIET = 0x92,
};

enum message {
	COMMAND_DONE = 1 << 0,
	SMA_MESSAGE = 1 << 2,
	HAS_REQUEST = 1 << 5,
	VERIFY_CAP_FRAME = 1 << 6,
	LINK_UP_ACHIEVED = 1 << 7,
	LINK_GOING_DOWN = 1 << 8,
	WIDTH_DOWNGRADED = 1 << 9,
	POLLING_FAILED = 1 << (16 + 5),
	HANDSHAKE_TIMEOUT = 1 << (16 + 12),
};

enum command {
	LOAD_FIELD = 1,
	CHANGE_STATE = 3,
	SEND_IDLE,
	PASS_LCB,
	READ_IDLE,
	READ_LCB,
	WRITE_LCB,
};

/* Words of its data RAM. Eight more follow for each lane. */
enum field {
	TUNING = 0x2,
	MODULE_PARTS,
	TX_SETTINGS = 0x6,
	LOCAL_PHY,
	LOCAL_FABRIC,
	LOCAL_MODE,
	LOCAL_DEVICE,
	HOST_VERSION,
	LOCAL_LNI,
	REMOTE_LNI,
	VERSION,
	REMOTE_PHY,
	REMOTE_FABRIC,
	REMOTE_WIDTH,
	QUALITY = 0x14,
	REMOTE_DEVICE,
	DOWN_REASON,
	GENERAL_FIELDS,
};

#define FIRMWARE_READY 0xa0
#define LANE_SERDES 0
#define LANE_LOSS 5
#define ERRORS UINT64_C(0xffff0000) /* of CORE_INFO; the rest are messages */
#define SWITCH_CRC_MODES 0x6 /* 48-bit and per-lane, so 48-bit is the best that can be shared */
#define DOWN_UNEXPECTEDLY 0xa
#define DOWN_BY_MESSAGE 0xb
#define SUCCESS 2
#define INVALID 1

static unsigned int physical_state(const struct chip *chip)
{
	return FIELD(CSR(chip, CORE_STATE), 0, 8);
}

/* Enters a state and, a few steps later, goes on to @p next. */
static void enter(struct chip *chip, enum physical_state state, void (*next)(struct rvt_model *))
{
	CSR(chip, CORE_STATE) = (state == GOING_QUIET ? 0 : FIRMWARE_READY << 16) | state;
	chip->core.next = next;
	chip->core.delay = 4;
	chip->core.deadline = 0;
	if (state != LINK_UP && !chip->options.sticky_state)
		set_logical_state(chip, DOWN);
	chip->link_up = state == LINK_UP;
	if (state == GOING_QUIET)
		chip->neighbour.own.attempt = chip->neighbour.own.partner = 0;
}

static void tell_host(struct chip *chip, enum message message)
{
	CSR(chip, CORE_INFO) |= message;
	rvt_hfim_error(chip, CORE_ERRORS, BIT(0), SOURCE_CORE);
}

static void await_host(struct chip *chip, enum message message)
{
	tell_host(chip, message);
	chip->core.deadline = chip->model->now + chip->options.handshake_ms * MILLISECOND;
}

static void go_quiet(struct rvt_model *model)
{
	enter(model->priv, OFFLINE, NULL);
}

static void fail(struct chip *chip, enum message why)
{
	CSR(chip, CORE_REQUEST) = 0;
	enter(chip, GOING_QUIET, go_quiet);
	tell_host(chip, why);
}

void rvt_hfim_link_lost(struct chip *chip)
{
	unsigned int state = physical_state(chip);
	uint8_t reason = chip->options.neighbour_reason;

	/* The neighbour's reason means something only if a message brought it. */
	chip->core.ram[DOWN_REASON] = reason ? DOWN_BY_MESSAGE : DOWN_UNEXPECTEDLY;
	chip->core.ram[QUALITY] = (uint32_t)(reason ?: (uint8_t)GARBAGE) << 16;
	if (state == LINK_UP || state == VERIFY_CAP || state == CONFIG_LINK ||
	    chip->neighbour.own.partner)
		fail(chip, state == LINK_UP ? LINK_GOING_DOWN : POLLING_FAILED);
}

void rvt_hfim_lose_lane(struct chip *chip)
{
	chip->core.ram[LOCAL_LNI] &= chip->core.ram[LOCAL_LNI] - 1;
	tell_host(chip, WIDTH_DOWNGRADED);
}

static void exchange_capabilities(struct rvt_model *model)
{
	struct chip *chip = model->priv;
	uint32_t *ram = chip->core.ram;

	ram[REMOTE_PHY] = 0x10;
	ram[REMOTE_FABRIC] = SWITCH_CRC_MODES << 20 | SWITCH_VL15_CREDITS << 8 | SWITCH_VCU << 4 |
			     1 << 3 | SWITCH_VAU;
	if (chip->options.back_to_back)
		ram[REMOTE_FABRIC] = chip->neighbour.far.capabilities;
	ram[REMOTE_WIDTH] = 2 << 16 | 0xf;
	ram[REMOTE_DEVICE] = 0x2718 << 8;
	ram[LOCAL_LNI] = 0xf << 16;
	ram[LOCAL_MODE] |= 0x4400;
	chip->core.lcb_was_reset = false;
	enter(chip, VERIFY_CAP, NULL);
	await_host(chip, VERIFY_CAP_FRAME);
}

/* A switch is always there. Another HFI must be polling too, or have chosen this attempt. */
static bool meets_neighbour(struct chip *chip)
{
	struct link_end *own = &chip->neighbour.own, *far = &chip->neighbour.far;

	if (!chip->module.present || chip->model->now < chip->core.polling_until)
		return false;
	if (!chip->options.back_to_back)
		return true;
	own->attempt = own->attempt ?: ++chip->neighbour.attempts;
	own->capabilities = chip->core.ram[LOCAL_FABRIC];
	own->partner = !far->partner || far->partner == own->attempt ? far->attempt : 0;
	return own->partner;
}

static void find_neighbour(struct rvt_model *model)
{
	struct chip *chip = model->priv;

	if (!meets_neighbour(chip)) {
		enter(chip, POLLING, find_neighbour);
	} else if (chip->options.fail_training) {
		chip->options.fail_training--;
		fail(chip, POLLING_FAILED);
	} else if (chip->core.ram[LOCAL_MODE] & BIT(27)) { /* the host offers to reset the LCB */
		chip->core.lcb_was_reset = false;
		CSR(chip, CORE_REQUEST) = 7 << 8 | 1;
		await_host(chip, HAS_REQUEST);
	} else {
		exchange_capabilities(model);
	}
}

/* The errors of the last attempt stay until now, some time after the command to poll. */
static void start_polling(struct rvt_model *model)
{
	struct chip *chip = model->priv;

	CSR(chip, CORE_INFO) &= ~ERRORS;
	enter(chip, POLLING, find_neighbour);
}

void rvt_hfim_reply_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	if (!(CSR(chip, offset) & ~old & CSR(chip, CORE_REQUEST) & 1))
		return;
	RULE(chip, FIELD(CSR(chip, offset), 8, 8) == SUCCESS && chip->core.lcb_was_reset,
	     "the 8051 asked for an LCB reset, and did not get it");
	CSR(chip, CORE_REQUEST) = 0;
	enter(chip, POLLING, exchange_capabilities);
}

void rvt_hfim_dc_reset_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	chip->core.lcb_was_reset |= old & ~CSR(chip, offset) & 1;
}

static void finish_training(struct rvt_model *model)
{
	struct chip *chip = model->priv;
	bool to_switch = !chip->options.back_to_back;

	CSR(chip, REMOTE_GUID) = to_switch ? SWITCH_GUID : chip->neighbour.far.guid;
	CSR(chip, REMOTE_TYPE) = to_switch;
	CSR(chip, REMOTE_PORT) = to_switch ? SWITCH_PORT : 1;
	chip->core.ram[REMOTE_LNI] = BIT(23) * to_switch; /* management is allowed */
	chip->core.ram[QUALITY] = 5 << 24;
	chip->core.idle_sent = chip->core.idle_received = 0;
	chip->counters.link_ups++;
	rvt_log(RVT_LOG_DEBUG, "hfi model: the link is up");
	enter(chip, LINK_UP, NULL);
	set_logical_state(chip, INIT);
	tell_host(chip, LINK_UP_ACHIEVED);
	rvt_hfim_manager_start(chip);
}

static bool has_unit_table(const struct chip *chip, uint32_t table, unsigned int vcu)
{
	return CSR(chip, table) == (BIT(16) | (BIT(33) | BIT(50)) << vcu) &&
	       CSR(chip, table + 8) == (BIT(3) | BIT(20) | BIT(37) | BIT(54)) << vcu;
}

#define NEED(condition, what) (ready &= RULE(chip, condition, "the link is started " what))

/* An active cable makes up its own loss, and one of low power needs a setting of the SerDes. */
static bool is_tuned(const struct chip *chip)
{
	const uint32_t *ram = chip->core.ram;
	bool active = rvt_hfim_module_is_active(chip);
	uint32_t loss = LOCAL_LOSS + (active ? 0 : CABLE_LOSS + REMOTE_LOSS);
	uint32_t serdes = PRESET_SERDES | (chip->options.power_class < 4 ? 0xe << 24 : 0);
	bool tuned = ram[TUNING] >> 24 == active && (uint8_t)ram[MODULE_PARTS] == 0x24 * active;

	for (unsigned int lane = 0; lane < 4; lane++)
		tuned &= ram[GENERAL_FIELDS + 8 * lane + LANE_LOSS] == loss * 0x1010000 &&
			 ram[GENERAL_FIELDS + 8 * lane + LANE_SERDES] == serdes * active;
	return tuned;
}

static bool may_poll(struct chip *chip)
{
	const uint32_t *ram = chip->core.ram;
	bool ready = !rvt_hfim_module_is_active(chip) || rvt_hfim_module_is_set_up(chip);

	rvt_hfim_check_memories(chip);
	NEED(physical_state(chip) == OFFLINE, "from a state that is not Offline");
	NEED(logical_state(chip) == DOWN, "with a stale logical state");
	NEED(chip->asic.serdes_fresh, "without freshly loaded SerDes firmware");
	NEED(CSR(chip, QSFP_OUT) & 4, "with the module in reset");
	NEED(rvt_hfim_thermal_ready(chip), "without thermal protection");
	NEED(is_tuned(chip), "without the right tuning");
	NEED(CSR(chip, LCB_SKIP_STALL) == 0x110, "before the LCB is set up");
	NEED(CSR(chip, ACCESS_SELECT) & 1, "before the host has taken the LCB back");
	NEED(FIELD(ram[HOST_VERSION], 16, 8) == 1, "without the host interface version");
	NEED((ram[TX_SETTINGS] & 0x2ffffff) == 0x200050f, "with the wrong lanes, rate or polarity");
	NEED((ram[LOCAL_FABRIC] & 0xf) == 0xb && FIELD(ram[LOCAL_FABRIC], 8, 12),
	     "with the wrong vAU, Z or VL15 credits");
	NEED(has_unit_table(chip, LOCAL_AU_TABLE, FIELD(ram[LOCAL_FABRIC], 4, 3)),
	     "with a local credit table that does not match its vCU");
	NEED(ram[LOCAL_MODE] & 8 && ram[LOCAL_PHY] & 0x10, "without widths or PHY capabilities");
	NEED(ram[LOCAL_DEVICE] >> 8 == 0x24f0, "without the device ID");
	chip->asic.serdes_fresh = false;
	return ready;
}

static bool may_go_up(struct chip *chip)
{
	uint32_t far = chip->core.ram[REMOTE_FABRIC];
	unsigned int shared = FIELD(chip->core.ram[LOCAL_FABRIC] & far, 20, 3);
	bool ready = true;

	NEED(chip->core.lcb_was_reset, "without an LCB reset after VerifyCap");
	NEED(FIELD(CSR(chip, GLOBAL_CREDIT), 16, 3) == FIELD(far, 0, 3),
	     "without the neighbour's vAU");
	NEED(!CSR(chip, VL_CREDIT + 8 * 15), "with VL15 credits granted too early");
	NEED(CSR(chip, LCB_CRC_MODE) == (uint64_t)__builtin_ffs(shared), "with the wrong CRC mode");
	NEED(has_unit_table(chip, REMOTE_AU_TABLE, FIELD(far, 4, 3)),
	     "without the neighbour's vCU");
	NEED(!CSR(chip, LCB_FIFO_RESET), "with its FIFOs in reset");
	NEED(!(CSR(chip, ACCESS_SELECT) & 1), "before the 8051 is given the LCB");
	return ready;
}

static unsigned int change_state(struct chip *chip, uint8_t state)
{
	if (state == OFFLINE) {
		CSR(chip, CORE_REQUEST) = 0;
		enter(chip, GOING_QUIET, go_quiet);
	} else if (state == DISABLED && physical_state(chip) == OFFLINE) {
		enter(chip, DISABLED, NULL);
	} else if (state == POLLING && may_poll(chip)) {
		chip->core.polling_until =
			chip->model->now + chip->options.polling_ms * MILLISECOND;
		enter(chip, OFFLINE, start_polling);
	} else if (state == LINK_UP && physical_state(chip) == VERIFY_CAP && may_go_up(chip)) {
		enter(chip, CONFIG_LINK, finish_training);
	} else {
		RULE(chip, state == POLLING || state == LINK_UP, "a request for state %#x", state);
		return INVALID;
	}
	return SUCCESS;
}

static unsigned int load_field(struct chip *chip, uint64_t data)
{
	unsigned int field = FIELD(data, 40, 8), lane = FIELD(data, 32, 8);

	if (!RULE(chip, lane == 4 ? field <= HOST_VERSION : lane < 4 && field < 8,
		  "the 8051 has no writable field %#x in lane %u", field, lane))
		return INVALID;
	chip->core.ram[lane == 4 ? field : GENERAL_FIELDS + 8 * lane + field] = data;
	return SUCCESS;
}

static uint64_t execute(struct chip *chip, unsigned int type, uint64_t data)
{
	switch (type) {
	case LOAD_FIELD:
		return load_field(chip, data);
	case CHANGE_STATE:
		return change_state(chip, data);
	case SEND_IDLE:
		if (chip->link_up)
			RULE(chip, data == ((logical_state(chip) - INIT) << 8 | 3),
			     "an idle message that does not match the port's state");
		chip->core.idle_sent = data >> 8;
		return SUCCESS;
	case READ_IDLE:
		return (uint64_t)(chip->core.idle_received << 8 | 3) << 8 | SUCCESS;
	case PASS_LCB:
	case READ_LCB: /* hosts read and clear its counters so */
	case WRITE_LCB:
		return SUCCESS;
	default:
		rvt_model_violation(chip->model, "the 8051 has no command %#x", type);
		return INVALID;
	}
}

void rvt_hfim_command_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	uint64_t command = CSR(chip, offset);

	CSR(chip, HOST_ANSWER) = 0;
	chip->core.answer_delay = 0;
	if (command & 1 &&
	    RULE(chip, old == command - 1, "an 8051 command is not written twice, plain and new") &&
	    RULE(chip, !CSR(chip, CORE_RESET) && CSR(chip, CORE_STATE),
		 "a command for an 8051 that has not started"))
		chip->core.answer_delay = 3;
}

static void answer(struct chip *chip)
{
	uint64_t command = CSR(chip, HOST_COMMAND);

	rvt_model_trace(chip->model, "8051 command %u %" PRIx64, (uint8_t)(command >> 8),
			command >> 16);
	CSR(chip, CORE_INFO) &= ERRORS; /* messages that the host has not collected are lost */
	CSR(chip, HOST_ANSWER) = execute(chip, FIELD(command, 8, 8), command >> 16) << 8 | 1;
	tell_host(chip, COMMAND_DONE);
}

void rvt_hfim_send_idle(struct chip *chip, uint8_t message)
{
	chip->core.idle_received = message;
	tell_host(chip, SMA_MESSAGE);
}

unsigned int rvt_hfim_link_step(struct chip *chip)
{
	struct core *core = &chip->core;
	void (*next)(struct rvt_model *) = core->next;

	if (core->hung)
		return 0;
	if (core->answer_delay) {
		if (!--core->answer_delay)
			answer(chip);
		return 1;
	}
	if (chip->options.lose_link && chip->link_up && core->idle_sent) {
		chip->options.lose_link--;
		rvt_hfim_link_lost(chip);
	}
	if (core->deadline && chip->model->now > core->deadline)
		fail(chip, HANDSHAKE_TIMEOUT);
	else if (next && !(CSR(chip, HOST_COMMAND) & 1) && !--core->delay) {
		core->next = NULL;
		next(chip->model);
	}
	return next && next != find_neighbour;
}

void rvt_hfim_core_read(struct chip *chip, uint32_t offset)
{
	if (offset == HOST_ANSWER || offset == CORE_STATE)
		rvt_hfim_link_step(chip);
	else if (offset == RAM_STATUS && chip->core.ram_delay && !--chip->core.ram_delay)
		CSR(chip, offset) = BIT(16);
	else if (offset == RAM_READ)
		RULE(chip, !chip->core.ram_delay, "8051 RAM is read before the access completed");
}

void rvt_hfim_ram_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	struct core *core = &chip->core;
	uint64_t control = CSR(chip, RAM_CTRL), address = FIELD(control, 0, 15);

	if (offset == RAM_WRITE) {
		RULE(chip, control == BIT(24) && CSR(chip, RAM_SETUP) == 0x101 && !core->ram_delay,
		     "8051 code is written in the wrong mode, or too fast");
		RULE(chip, CSR(chip, CORE_RESET) == 1,
		     "8051 code is written in the wrong reset state");
		core->loaded = false;
		rvt_hfim_digest(chip, IMAGE_8051, CSR(chip, offset));
		rvt_hfim_digest(chip, IMAGE_8051, CSR(chip, offset) >> 32);
	} else if (control & BIT(16) &&
		   RULE(chip,
			old == address && !CSR(chip, RAM_SETUP) && address < sizeof(core->ram),
			"a read of 8051 data RAM is not set up")) {
		memcpy(&CSR(chip, RAM_READ), &core->ram[address / 8 * 2], 8);
	} else {
		return;
	}
	CSR(chip, RAM_STATUS) = 0;
	core->ram_delay = 2;
}

void rvt_hfim_core_reset_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	struct core *core = &chip->core;

	if (CSR(chip, offset)) {
		if (chip->options.hang != HANG_FOR_GOOD)
			chip->options.hang = 0;
		/* Code RAM survives unless it is reset too. */
		*core = (struct core){.loaded = core->loaded && !(CSR(chip, offset) & 2),
				      .hung = chip->options.hang};
		CSR(chip, CORE_STATE) = CSR(chip, CORE_INFO) = CSR(chip, CORE_REQUEST) = 0;
		chip->link_up = false;
		chip->neighbour.own.attempt = chip->neighbour.own.partner = 0;
		set_logical_state(chip, DOWN);
	} else if (old &&
		   RULE(chip, core->loaded, "the 8051 is released without authentic firmware")) {
		core->ram[TUNING] = 0xffu << 24;
		core->ram[TX_SETTINGS] = 0x500; /* the board inverts two lanes */
		core->ram[VERSION] = 1 << 24 | 27 << 16;
		core->next = go_quiet;
		core->delay = 4;
	}
}

void rvt_hfim_dc_reset(struct chip *chip)
{
	const struct rvt_cable *cable = chip->model->cable;

	rvt_hfim_reset_registers(chip, DC, DC_END);
	rvt_hfim_core_reset_written(chip, CORE_RESET, 0);
	CSR(chip, LOCAL_GUID) = FIRST_GUID + (cable ? rvt_cable_end(cable) : 0);
}
