/* SPDX-License-Identifier: BSD-3-Clause */
/* The modelled chip: its register map and its state. Written apart from the driver's headers. */
#ifndef RVT_MODELS_HFI_CHIP_H
#define RVT_MODELS_HFI_CHIP_H

#include "models/hfi/hfi.h"
#include "models/pci/bytes.h"

#include <string.h>

#define BIT(n) (UINT64_C(1) << (n))
#define FIELD(value, low, width) (((uint64_t)(value) >> (low)) & (BIT(width) - 1))
#define MILLISECOND UINT64_C(1000000)

#define CONTEXTS 160
#define ENGINES 16
#define ARRAY_ENTRIES 16384
#define PIO_BLOCKS 16384
#define SDMA_BLOCKS 6272
#define MAX_PACKET 10496
#define GARBAGE UINT64_C(0xdeadbeefbad0bad0) /* in memories that reset leaves undefined */

enum {
	CCE_REVISION = 0x0,
	CCE_CTRL = 0x10,
	CCE_STATUS = 0x18,
	CCE_DC_CTRL = 0xb8,
	INT_MAP = 0x110500,
	INT_STATUS = 0x110800,
	INT_MASK = 0x110900,
	INT_CLEAR = 0x110a00,
	INT_FORCE = 0x110b00,

	ASIC = 0x400000,
	SBUS_REQUEST = ASIC,
	SBUS_EXECUTE = ASIC + 0x8,
	SBUS_RESULT = ASIC + 0x10,
	SBUS_COUNTERS = ASIC + 0x18,
	ASIC_SCRATCH = ASIC + 0x20,
	ASIC_MUTEX = ASIC + 0x40,
	THERM_POLL = ASIC + 0x50,
	THERM_STATUS = ASIC + 0x58,
	GASKET_COMMAND = ASIC + 0x100,
	GASKET_STATUS = ASIC + 0x108,
	GASKET_LIST = ASIC + 0x180,
	QSFP_IN = ASIC + 0x240,
	QSFP_OE = ASIC + 0x248,
	QSFP_OUT = ASIC + 0x258,
	QSFP_STATUS = ASIC + 0x268,
	EEP_CTL = ASIC + 0x300,
	EEP_COMMAND = ASIC + 0x308,
	EEP_DATA = ASIC + 0x310,

	MISC = 0x500000,
	RSA_R2 = MISC,
	RSA_SIGNATURE = MISC + 0x200,
	RSA_MODULUS = MISC + 0x400,
	SHA_PRELOAD = MISC + 0xa00,
	RSA_COMMAND = MISC + 0xa08,
	RSA_MU = MISC + 0xa10,
	FW_CTRL = MISC + 0x1000,
	MISC_ERRORS = MISC + 0x2000,

	DC = 0x600000,
	DC_RESET = DC,
	PORT_CONFIG = DC + 0x8,
	PORT_DLID = DC + 0x10,
	DC_SC_TO_VL = DC + 0x28,
	COUNT_RX_ERRORS = DC + 0x108,
	COUNT_TX_MULTICAST = DC + 0x128,
	COUNT_RX_MULTICAST = DC + 0x130,
	COUNT_TX_FLITS = DC + 0x190,
	COUNT_RX_FLITS = DC + 0x198,
	COUNT_TX_PACKETS = DC + 0x1a0,
	COUNT_RX_PACKETS = DC + 0x1a8,
	COUNT_RX_VL_FLITS = DC + 0x1b0, /* each of these is followed by VLs 1 to 7, and 15 */
	COUNT_RX_VL_PACKETS = DC + 0x1f8,
	LCB = DC + 0x1000,
	LCB_FIFO_RESET = LCB + 0x8,
	LCB_SKIP_STALL = LCB + 0x40,
	LCB_CRC_MODE = LCB + 0x58,
	LCB_ALLOW_LINK_UP = LCB + 0x128,
	LCB_TRANSFER_ACTIVE = LCB + 0x468,
	CORE = DC + 0x2000, /* the 8051 */
	RAM_SETUP = CORE,
	RAM_CTRL = CORE + 0x8,
	RAM_WRITE = CORE + 0x10,
	RAM_STATUS = CORE + 0x18,
	RAM_READ = CORE + 0x20,
	HOST_COMMAND = CORE + 0x28,
	HOST_ANSWER = CORE + 0x30,
	LOCAL_GUID = CORE + 0x38,
	REMOTE_GUID = CORE + 0x40,
	REMOTE_TYPE = CORE + 0x48,
	CORE_STATE = CORE + 0x60,
	CORE_RESET = CORE + 0x68,
	CORE_INFO = CORE + 0xd8,
	CORE_ERRORS = CORE + 0xe0,
	ACCESS_SELECT = CORE + 0x110,
	CORE_REPLY = CORE + 0x118,
	CORE_REQUEST = CORE + 0x120,
	REMOTE_PORT = CORE + 0x130,
	DC_END = DC + 0x3000,

	RXE = 0x1000000,
	RX_CTRL = RXE,
	RX_KDETH_PREFIX = RXE + 0x28,
	RX_MULTICAST = RXE + 0x30,
	RX_BYPASS = RXE + 0x38,
	RX_VL15 = RXE + 0x48,
	RX_ERRORS = RXE + 0x60,
	RX_QP_MAP = RXE + 0x100,
	RX_PKEYS = RXE + 0x200,
	RX_CONTEXT = RXE + 0x100000,
	RX_EAGER = RX_CONTEXT + 0x10,
	RX_EXPECTED = RX_CONTEXT + 0x18,
	RX_JOB_KEY = RX_CONTEXT + 0x20,
	RX_QUEUE_ADDRESS = RX_CONTEXT + 0x28,
	RX_QUEUE_COUNT = RX_CONTEXT + 0x30,
	RX_ENTRY_SIZE = RX_CONTEXT + 0x38,
	RX_KDETH_SIZE = RX_CONTEXT + 0x40,
	RX_TAIL_ADDRESS = RX_CONTEXT + 0x48,
	RX_ARRAY = RXE + 0x200000,
	RX_TAIL = RXE + 0x300000,
	RX_HEAD = RX_TAIL + 0x8,
	RX_EAGER_HEAD = RX_TAIL + 0x18,
	RX_FLOWS = RX_TAIL + 0x800,

	TXE = 0x1800000,
	TX_CTRL = TXE,
	PIO_INIT = TXE + 0x38,
	EGRESS_ERRORS = TXE + 0x80,
	TX_KDETH_PREFIX = TXE + 0xa0,
	TX_PACKET_GAP = TXE + 0xa8,
	TX_SC_TO_VL = TXE + 0xb0,
	TX_LENGTHS = TXE + 0xd0,
	TX_ARBITRATION = TXE + 0x100,
	COUNT_TX_VL_FLITS = TXE + 0x418,
	COUNT_TX_VL_PACKETS = TXE + 0x460,
	GLOBAL_CREDIT = TXE + 0x508,
	LOCAL_AU_TABLE = TXE + 0x520,
	REMOTE_AU_TABLE = TXE + 0x530,
	VL_CREDIT = TXE + 0x600,
	PIO_OCCUPANCY = TXE + 0x800,
	SDMA_OCCUPANCY = TXE + 0xe00,
	PIO_CONTEXT = TXE + 0x100000,
	PIO_STATUS = PIO_CONTEXT + 0x8,
	PIO_CREDIT_CTRL = PIO_CONTEXT + 0x10,
	PIO_CREDIT_ADDRESS = PIO_CONTEXT + 0x20,
	PIO_CREDIT_FORCE = PIO_CONTEXT + 0x28,
	PIO_ERRORS = PIO_CONTEXT + 0x40,
	SDMA_ENGINE = TXE + 0x200000,
	SDMA_STATUS = SDMA_ENGINE + 0x8,
	SDMA_BASE = SDMA_ENGINE + 0x10,
	SDMA_LEN_GEN = SDMA_ENGINE + 0x18,
	SDMA_TAIL = SDMA_ENGINE + 0x20,
	SDMA_HEAD = SDMA_ENGINE + 0x28,
	SDMA_HEAD_ADDRESS = SDMA_ENGINE + 0x30,
	SDMA_ERRORS = SDMA_ENGINE + 0x60,
	SDMA_MEMORY = SDMA_ENGINE + 0xb0,
	PIO_WINDOW = 0x2000000,

	/* From the first register of a send context or an engine. */
	CHECK_ENABLE = 0x80,
	CHECK_VL = 0x88,
	CHECK_SLID = 0xa0,
};

enum logical_state {
	DOWN = 1,
	INIT,
	ARMED,
	ACTIVE
};

enum image {
	IMAGE_8051 = 1,
	IMAGE_FABRIC,
	IMAGE_SBUS,
	IMAGE_PCIE
};

/* The board, its cable, and the switch port at the far end. */
#define LOCAL_LOSS 3
#define REMOTE_LOSS 5
#define CABLE_LOSS 11
#define FIRST_GUID UINT64_C(0x0011750101000001) /* the cable's second end has the next */
#define SWITCH_GUID UINT64_C(0x0011750200000042)
#define SWITCH_PORT 7
#define SWITCH_VAU 2
#define SWITCH_VCU 1
#define SWITCH_VL15_CREDITS 200
#define MANAGER_LID 0xbfff

/* The board's presets for an active cable with a settable equaliser. */
#define PRESET_SERDES 0x0c0503 /* post-cursor, attenuation, pre-cursor */
#define PRESET_TX_EQUALISER 9
#define PRESET_RX_EMPHASIS 2
#define PRESET_RX_AMPLITUDE 1

/* Kinds of frame on the cable. A packet adds 1 if it is 16B, and 2 for its SC's fifth bit. */
#define FRAME_PACKET 1
#define FRAME_LINK_END 8

/** A packet as the link carries it. A 9B one is without its ICRC, which the chips handle. */
struct packet {
	bool bypass, sc4;
	uint32_t length;
	uint8_t data[MAX_PACKET];
};

/* Values of the option "hang", beside 1. */
#define HANG_FOR_GOOD 2
#define HANG_WITH_HEARTBEAT 3

struct options {
	uint64_t lid, cold, eprom, module, revision, polling_ms, handshake_ms, silent_manager,
		sweeps, tidy;
	uint64_t paged, pcie_speed, lagging_head, sticky_state, bad_sequence;
	uint64_t duplicate_ppm, reorder_ppm, fecn_ppm, corrupt_ppm;
	uint64_t placed_kib, flows_resume, gap_every, lose_opcode, lose_every, lose_count;
	uint64_t damaged_echo;
	uint64_t unplugged, stalled, hang, overheat;
	uint64_t spoil, spoil_bits;
	uint64_t freeze, halt_pio, halt_sdma, lose_lane; /* these act once, and clear */
	uint64_t fail_training, state_ms, power_class, back_to_back, pcie_target, fail_pcie;
	uint64_t lose_link, neighbour_reason;
	uint64_t sa_status, path_sl, path_mtu;
};

struct security {
	uint64_t digest;
	unsigned int preloaded, status, delay;
	enum image claimed, target, authenticated;
};

struct asic {
	unsigned int mutex_tries, releases;
	unsigned int serdes_step, thermal_step, serdes_grouped;
	bool serdes_fresh, eprom_awake, eprom_reading;
	uint32_t eprom_address;
	uint8_t platform[HFIM_FILE_MAX];
	uint32_t platform_length;
};

struct sbus_step {
	uint8_t command, address;
	uint32_t data;
};

/** What the host has prepared for training PCIe to 8 GT/s. */
struct pcie {
	unsigned int load_step;
	uint16_t lanes_grouped, lanes_locked; /* a bit each */
	uint32_t force_link, control, swing, preset_index, presets[11], equalisation;
};

struct module {
	uint8_t lower[128], upper[4][128];
	uint8_t shift, address;
	unsigned int bit, byte;
	bool present, selected, reading, pulls_data, turned_on;
	uint64_t ready_at, powered_at;
};

struct core {
	bool loaded, hung, lcb_was_reset;
	unsigned int answer_delay, ram_delay, delay;
	void (*next)(struct rvt_model *model); /* runs after that delay */
	uint64_t deadline;		       /* for the host's part of the handshake */
	uint64_t polling_until;
	uint32_t ram[64];
	uint8_t idle_sent, idle_received;
};

/** What an HFI tells the one at the other end of its cable, with back_to_back. */
struct link_end {
	uint64_t guid;
	uint32_t attempt;      /* numbers each attempt to train; 0 while offline */
	uint32_t partner;      /* the other end's attempt that this one trains with, or 0 */
	uint32_t capabilities; /* the 8051's fabric field */
	uint32_t idle_message;
};

struct neighbour {
	struct link_end own, told, far;
	uint32_t attempts, plugged;
};

struct pio_context {
	uint32_t freed, returned; /* blocks; free-running */
	uint32_t head;		  /* the block that the next packet starts in */
	unsigned int waiting;	  /* packets begun and not launched */
	bool initialised;
};

struct sdma_engine {
	uint32_t head; /* free-running, so that it gives the generation too */
	unsigned int delay;
	bool clean, generation_loaded;
};

struct rx_context {
	uint32_t eager_index, eager_offset;
	uint8_t sequence;
};

struct manager {
	unsigned int step;
	uint32_t transaction;
	uint64_t retry_at;
	enum logical_state granted; /* the highest state that it has asked the port for */
	struct hfim_smp *extra;
	uint8_t port_info[248], sent[HFIM_SMP_DATA];
	struct packet packet;
	bool packet_waiting;
};

struct chip {
	struct options options;
	struct rvt_model *model;
	uint64_t *registers;
	struct hfim_counters counters;
	struct security security;
	struct asic asic;
	struct pcie pcie;
	struct module module;
	struct core core;
	struct manager manager;
	struct packet sa_answer; /* on its way, if it has a length */
	struct neighbour neighbour;
	enum logical_state state_due; /* with state_ms, and when */
	uint64_t state_due_at;
	bool link_up, frozen;
	bool driven; /* a driver has been at the locks since power-on */
	unsigned int freeze_delay;

	struct pio_context pio[CONTEXTS];
	unsigned int pio_waiting;
	uint64_t pio_memory[PIO_BLOCKS][8];
	uint8_t pio_written[PIO_BLOCKS]; /* a bit for each word, until the credit is returned */
	bool pio_starts[PIO_BLOCKS];
	struct sdma_engine sdma[ENGINES];
	uint32_t sdma_busy;
	struct rx_context rx[CONTEXTS];

	struct packet outgoing, incoming, overtaken;
	bool echo_due; /* the last copy of incoming is to be damaged */
	unsigned int incoming_copies;
	uint64_t incoming_errors, blocked_since;
	uint64_t since_gap, since_loss; /* packets that could have been lost, and were not */
	struct rvt_cable_frame frame;
};

#define CSR(chip, offset) ((chip)->registers[(offset) / 8])
#define COPY(offset, unit) ((offset) + (unit)*0x100)	   /* of a context or an engine */
#define USER_COPY(offset, unit) ((offset) + (unit)*0x1000) /* of a user-mappable register */
#define UNIT_OF(offset) FIELD(offset, 8, 8)

/** Evaluates to @p condition, and records a violation if it is false. */
#define RULE(chip, condition, ...) \
	({ \
		bool holds = (condition); \
		if (!holds) \
			rvt_model_violation((chip)->model, __VA_ARGS__); \
		holds; \
	})

static inline enum logical_state logical_state(const struct chip *chip)
{
	return FIELD(CSR(chip, PORT_CONFIG), 48, 3);
}

static inline void set_logical_state(struct chip *chip, enum logical_state state)
{
	CSR(chip, PORT_CONFIG) = (CSR(chip, PORT_CONFIG) & ~(BIT(48) * 7)) | BIT(48) * state;
}

/** Word @p index of a 16B header. */
static inline uint32_t bypass_word(const struct packet *packet, unsigned int index)
{
	uint32_t word;

	memcpy(&word, packet->data + 4 * index, sizeof(word));
	return word;
}

static inline unsigned int packet_sc(const struct packet *packet)
{
	return packet->bypass ? FIELD(bypass_word(packet, 1), 20, 5)
			      : (unsigned int)(packet->sc4 << 4 | packet->data[0] >> 4);
}

static inline uint32_t packet_dlid(const struct packet *packet)
{
	return packet->bypass ? FIELD(bypass_word(packet, 2), 12, 4) << 20 |
					FIELD(bypass_word(packet, 1), 0, 20)
			      : get_be(packet->data + 2, 2);
}

/** The permissive LID, on SC 15, does not count. */
static inline bool packet_is_multicast(const struct packet *packet)
{
	return packet_sc(packet) != 15 &&
	       packet_dlid(packet) >= (packet->bypass ? 0xf00000 : 0xc000);
}

static inline unsigned int packet_bth_offset(const struct packet *packet)
{
	if (packet->bypass)
		return packet->data[8] == 10 ? 56 : 16;
	return (packet->data[1] & 3) == 3 ? 48 : 8;
}

/** Byte @p index of a table that is packed into consecutive registers. */
static inline uint8_t table_byte(const struct chip *chip, uint32_t table, unsigned int index)
{
	return FIELD(CSR(chip, table + index), index % 8 * 8, 8);
}

/* Of an entry of the receive array. */
static inline uint32_t buffer_size(uint64_t entry)
{
	return FIELD(entry, 36, 4) ? 2048u << FIELD(entry, 36, 4) : 0;
}

static inline uint64_t buffer_address(uint64_t entry)
{
	return FIELD(entry, 0, 36) << 12;
}

/** Runs once the register at @p offset holds the new value. */
typedef void write_hook(struct chip *chip, uint32_t offset, uint64_t old);

/** Runs before the register is read. */
typedef void read_hook(struct chip *chip, uint32_t offset);

/* registers.c */
uint64_t rvt_hfim_read(struct rvt_model *model, unsigned int bar, uint64_t offset,
		       unsigned int size);
void rvt_hfim_write(struct rvt_model *model, unsigned int bar, uint64_t offset, unsigned int size,
		    uint64_t value);
void rvt_hfim_reset_registers(struct chip *chip, uint32_t first, uint32_t end);
void rvt_hfim_check_memories(struct chip *chip);

/* trace.c. The offset is that of the first context or engine. A read has no value. */
void rvt_hfim_trace_access(struct chip *chip, uint32_t offset, const uint64_t *written);

/* model.c */
write_hook rvt_hfim_control_written, rvt_hfim_dc_control_written;
read_hook rvt_hfim_status_read;

/* interrupts.c. Contexts and engines add their number to a source that ends in _0. */
enum {
	SOURCE_RX_ERROR = 1,
	SOURCE_MISC_ERROR = 2,
	SOURCE_EGRESS_ERROR = 6,
	SOURCE_SDMA_ERROR_0 = 16,
	SOURCE_PIO_ERROR_0 = 32,
	SOURCE_SDMA_0 = 192,
	SOURCE_SDMA_IDLE_0 = 224,
	SOURCE_QSFP = 242,
	SOURCE_OVERHEAT = 244,
	SOURCE_CORE = 250,
	SOURCE_RX_0 = 256,
	SOURCE_CREDIT_0 = 576,
};

write_hook rvt_hfim_interrupt_written;
void rvt_hfim_interrupt(struct chip *chip, unsigned int source);

/** Sets @p bits in the error register at @p status, which interrupt @p source sums up. */
void rvt_hfim_error(struct chip *chip, uint32_t status, uint64_t bits, unsigned int source);

/* asic.c */
write_hook rvt_hfim_mutex_written, rvt_hfim_scratch_written, rvt_hfim_sbus_written,
	rvt_hfim_eprom_written;
read_hook rvt_hfim_eprom_read, rvt_hfim_temperature_read;
void rvt_hfim_asic_power_on(struct chip *chip);
bool rvt_hfim_thermal_ready(const struct chip *chip);

/* pcie.c */
uint32_t rvt_hfim_extended_read(struct rvt_model *model, unsigned int offset);
void rvt_hfim_extended_write(struct rvt_model *model, unsigned int offset, uint32_t value);
void rvt_hfim_bus_reset(struct rvt_model *model);

/** Gives config space, which has just been reset, the target speed. */
void rvt_hfim_pcie_reset(struct chip *chip);

/** False if the request has no part in training PCIe. */
bool rvt_hfim_pcie_request(struct chip *chip, uint8_t receiver, struct sbus_step step);

/* security.c */
write_hook rvt_hfim_security_written;
read_hook rvt_hfim_security_read;
void rvt_hfim_digest(struct chip *chip, enum image target, uint32_t word);

/* files.c */
uint64_t rvt_hfim_mix(uint64_t digest, const void *words, size_t length);
uint64_t rvt_hfim_signature_word(uint64_t digest, unsigned int index);

/* module.c */
write_hook rvt_hfim_pins_written, rvt_hfim_module_reset_written;
read_hook rvt_hfim_pins_read;
void rvt_hfim_module_power_on(struct chip *chip);
void rvt_hfim_module_plug(struct chip *chip, bool present);
bool rvt_hfim_module_is_active(const struct chip *chip);

/** Whether an active module's transmitters are on because the host turned them on. */
bool rvt_hfim_module_transmits(const struct chip *chip);

/** Whether the host has set an active module up as the board's presets say. */
bool rvt_hfim_module_is_set_up(struct chip *chip);

/* neighbour.c */
void rvt_hfim_neighbour_step(struct chip *chip);
void rvt_hfim_neighbour_speaks(struct chip *chip, const struct rvt_cable_frame *frame);

/* link.c */
write_hook rvt_hfim_ram_written, rvt_hfim_command_written, rvt_hfim_core_reset_written,
	rvt_hfim_reply_written, rvt_hfim_dc_reset_written;
read_hook rvt_hfim_core_read;
void rvt_hfim_dc_reset(struct chip *chip);
unsigned int rvt_hfim_link_step(struct chip *chip);
void rvt_hfim_link_lost(struct chip *chip);
void rvt_hfim_lose_lane(struct chip *chip);
void rvt_hfim_send_idle(struct chip *chip, uint8_t message);

/* port.c */
write_hook rvt_hfim_port_written, rvt_hfim_lcb_run_written, rvt_hfim_credit_written;
void rvt_hfim_port_step(struct chip *chip);

/** Adds a packet that leaves or arrives to the chip's performance counters. */
void rvt_hfim_port_count(struct chip *chip, const struct packet *packet, bool arrives);

/* pio.c */
write_hook rvt_hfim_pio_init_written, rvt_hfim_pio_context_written, rvt_hfim_pio_force_written;
read_hook rvt_hfim_pio_init_read, rvt_hfim_pio_occupancy_read;
void rvt_hfim_pio_write(struct chip *chip, uint32_t offset, uint64_t value);
void rvt_hfim_pio_halt(struct chip *chip, unsigned int context, uint64_t error);
unsigned int rvt_hfim_pio_step(struct chip *chip);

/* sdma.c */
write_hook rvt_hfim_sdma_control_written, rvt_hfim_sdma_length_written, rvt_hfim_sdma_tail_written;
void rvt_hfim_sdma_halt(struct chip *chip, unsigned int engine, uint64_t error);
void rvt_hfim_sdma_clean(struct chip *chip, unsigned int engine);
unsigned int rvt_hfim_sdma_step(struct chip *chip);

/* egress.c */
enum launch {
	LAUNCHED, /* or discarded */
	BLOCKED,
	DISALLOWED
};

write_hook rvt_hfim_send_control_written, rvt_hfim_lane_table_written;

/** Sends chip->outgoing for the context or engine whose first register is @p unit. */
enum launch rvt_hfim_launch(struct chip *chip, uint32_t unit, uint64_t pbc);

/* ingress.c */
unsigned int rvt_hfim_ingress_step(struct chip *chip);

/* receive.c */
write_hook rvt_hfim_rx_context_written, rvt_hfim_rx_array_written, rvt_hfim_rx_head_written;

/** False if the packet must wait for room. */
bool rvt_hfim_receive(struct chip *chip, const struct packet *packet, uint64_t errors);

/* kdeth.c */
write_hook rvt_hfim_flow_written;

/** Whether the QP number has the prefix in register @p prefix. The next two take only those. */
bool rvt_hfim_is_kdeth(const struct chip *chip, const struct packet *packet, uint32_t prefix);
bool rvt_hfim_is_expected(const struct packet *packet);
bool rvt_hfim_asks_for_suppression(const struct packet *packet);

/** The context that takes the packet, or -1. */
int rvt_hfim_steer_kdeth(struct chip *chip, const struct packet *packet);

/** Places what follows @p header bytes, and adds errors to @p flags. False: no header shows. */
bool rvt_hfim_receive_expected(struct chip *chip, unsigned int context, const struct packet *packet,
			       uint32_t header, uint64_t *flags);
void rvt_hfim_count_expected(struct chip *chip);

/* administrator.c */
unsigned int rvt_hfim_administrator_step(struct chip *chip);

/** False if it is still busy with its last answer. */
bool rvt_hfim_administrator_receive(struct chip *chip, const struct packet *packet);

/* manager.c */
void rvt_hfim_manager_start(struct chip *chip);
unsigned int rvt_hfim_manager_step(struct chip *chip);
void rvt_hfim_manager_receive(struct chip *chip, const struct packet *packet);

#endif
