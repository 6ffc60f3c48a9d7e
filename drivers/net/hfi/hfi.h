/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's state. A device has one engine, whose token guards all of it. */
#ifndef RVT_HFI_HFI_H
#define RVT_HFI_HFI_H

#include "drivers/bus/pci/pci.h"
#include "drivers/net/hfi/opa.h"
#include "drivers/net/hfi/regs.h"
#include "rvt_driver.h"

#define HFI_US UINT64_C(1000)
#define HFI_MS (1000 * HFI_US)
#define HFI_SECOND (1000 * HFI_MS)

#define HFI_DATA_VLS 8
#define HFI_MANAGEMENT_LANE HFI_DATA_VLS /* a lane is a VL's send context and SDMA engine */
#define HFI_LANES (HFI_DATA_VLS + 1)
#define HFI_MAX_MTU 8192
#define HFI_MAX_HEADERS 128 /* the PBC, the link headers and the transport's */
#define HFI_SDMA_RING 1024
#define HFI_FAILED_RING 64
#define HFI_MAILBOX_RING 32
#define HFI_CONGESTION_ENTRIES 128
#define HFI_EAGER_BUFFERS 64 /* of each queue */
#define HFI_FLOWS 32	     /* the same */
#define HFI_MAX_SEGMENT (256u << 10)

/* To the chip, a packet is KDETH if its QP number has this prefix. TID RDMA's all are. */
#define HFI_KDETH_PREFIX 0x80
#define HFI_KDETH_DWORDS 9
#define HFI_FIRST_KDETH_OPCODE 0xe0

/* What this end offers the link: 64-byte credits, returned one by one. */
#define HFI_VAU 3
#define HFI_VCU 0
#define HFI_LINK_CREDITS 0x880
#define HFI_VL15_CREDITS (8 * (OPA_SMP_SIZE + 128) / 64)

/* The first receive context takes management, multicast, 16B and damaged packets. */
enum {
	HFI_CONTROL_QUEUE,
	HFI_DATA_QUEUE,
	HFI_QUEUES
};

enum hfi_lock {
	HFI_LOCK_SBUS = 0x1,
	HFI_LOCK_EPROM = 0x2,
	HFI_LOCK_I2C = 0x4, /* shifted by the number of the chain */
};

enum hfi_link_state {
	HFI_LINK_WAITING, /* for a cable, or before another attempt */
	HFI_LINK_TUNING,
	HFI_LINK_LOADING,
	HFI_LINK_AUTHENTICATING,
	HFI_LINK_POLLING,
	HFI_LINK_GOING_UP,
	HFI_LINK_UP,
	HFI_LINK_GOING_OFFLINE,
	HFI_LINK_COOLING,
	HFI_LINK_RESTARTING, /* the 8051 */
	HFI_LINK_DISABLED,
	HFI_LINK_DEAD,
};

/* The 8051's commands, messages and configuration fields. */
enum hfi_command {
	HFI_LOAD_FIELD = 1,
	HFI_CHANGE_STATE = 3,
	HFI_SEND_IDLE = 4,
	HFI_READ_IDLE = 6,
};

enum hfi_message {
	HFI_MESSAGE_IDLE = 1 << 2,
	HFI_MESSAGE_REQUEST = 1 << 5,
	HFI_MESSAGE_VERIFY_CAP = 1 << 6,
	HFI_MESSAGE_LINK_UP = 1 << 7,
	HFI_MESSAGE_GOING_DOWN = 1 << 8,
	HFI_MESSAGE_NARROWED = 1 << 9,
	HFI_MESSAGE_TRAINING_FAILED = 0x3fe0 << 16,
};

enum hfi_field {
	HFI_FIELD_TUNING = 0x02,
	HFI_FIELD_MODULE = 0x03,
	HFI_FIELD_LANE_LOSS = 0x05, /* of each lane */
	HFI_FIELD_TX_SETTINGS = 0x06,
	HFI_FIELD_LOCAL_PHY = 0x07,
	HFI_FIELD_LOCAL_FABRIC = 0x08,
	HFI_FIELD_LOCAL_MODE = 0x09,
	HFI_FIELD_LOCAL_DEVICE = 0x0a,
	HFI_FIELD_HOST_VERSION = 0x0b,
	HFI_FIELD_LOCAL_LANES = 0x0c,
	HFI_FIELD_REMOTE_INFO = 0x0d,
	HFI_FIELD_VERSION = 0x0e,
	HFI_FIELD_REMOTE_FABRIC = 0x10,
	HFI_FIELD_QUALITY = 0x14,
};
#define HFI_ALL_LANES 4
#define HFI_IDLE_SMA 3
#define HFI_IDLE_ARMED 1
#define HFI_IDLE_ACTIVE 2

struct hfi_options {
	struct rvt_pci_options pci;
	uint64_t pio_limit, wait, tid, tid_flows, tid_segment;
	unsigned int always_16b;
};

struct hfi_image {
	const char *name;
	void *file;
	size_t size;
};

struct hfi_platform {
	uint32_t port_type, local_loss, remote_loss, default_cable_loss;
};

/** Commands for the 8051, which takes one at a time, and what it has told the host. */
struct hfi_mailbox {
	uint64_t command[HFI_MAILBOX_RING];
	unsigned int first, count;
	uint64_t deadline; /* of the command in progress, or 0 */
	uint32_t messages;
	unsigned int timeouts; /* in a row */
	bool refused, hung;
	uint8_t idle_message;
};

struct hfi_link {
	enum hfi_link_state state;
	uint64_t deadline, not_before;
	uint32_t firmware_version;
	uint16_t neighbour_vl15_credits;
	uint8_t down_request; /* enum opa_down_reason */
	bool disabled, was_up, module_absent;
	bool refused; /* the cable or the port cannot work, as rvt_last_error() said */
};

struct hfi_pio {
	const volatile uint64_t *credits;
	uint32_t filled, freed; /* blocks; free-running */
	uint32_t offset;	/* of the next block in the ring */
	bool enabled;
};

struct hfi_held {
	struct rvt_qp *qp;
	uint64_t token;
};

/** Cursors count descriptors and run free: released <= announced <= tail. */
struct hfi_sdma {
	struct hfi_sdma_memory *memory;
	uint64_t iova;
	uint32_t released, announced, tail;
	uint32_t released_at_check;
	bool running;
	struct hfi_held held[HFI_SDMA_RING]; /* at each packet's last descriptor */
};

struct hfi_queue {
	struct rvt_dma headers, eager;
	uint32_t head, returned_head; /* entries */
	uint32_t eager_head, returned_eager_head;
	uint8_t sequence;
};

/** What the chip writes by itself, a cache line each. */
struct hfi_status_page {
	struct {
		alignas(64) volatile uint64_t word[8];
	} credits[HFI_LANES], tail, unused_tail;
};

struct hfi_congestion {
	struct opa_congestion_setting setting;
	__be16 table[HFI_CONGESTION_ENTRIES];
	uint16_t limit, index[OPA_SCS];
	uint64_t relax_at[OPA_SCS];
	uint32_t raised; /* SLs whose index is above its minimum */
};

struct hfi {
	struct hfi_options options; /* first: the library fills it */
	struct rvt_device *device;
	struct rvt_engine *engine;
	struct rvt_pci *pci;
	unsigned int id; /* which HFI of its ASIC */
	uint8_t revision;
	uint64_t guid;
	bool owns_chip; /* it was reset, so closing must stop it */

	/* The data path. */
	bool active;	     /* the port is, and the card is well */
	uint32_t generation; /* of everything that a prebuilt header depends on */
	uint32_t lid, lmc_mask;
	uint32_t pio_blocks;		/* in each context */
	uint32_t starved, busy_engines; /* lanes, a bit each */
	uint64_t next_check;
	unsigned int checks;
	struct hfi_pio pio[HFI_LANES];
	struct hfi_queue queue[HFI_QUEUES];
	struct rvt_dma status, sdma_memory;
	struct hfi_held failed[HFI_FAILED_RING];
	unsigned int failed_count;
	struct hfi_expected *expected; /* NULL without tid=1 */

	/* What the fabric manager has set. */
	struct opa_port_info info;
	struct opa_buffer_table buffers;
	uint8_t sl_to_sc[OPA_SCS], sc_to_sl[OPA_SCS], sc_to_vl[OPA_SCS],
		sc_to_neighbour_vl[OPA_SCS];
	uint8_t arbitration[2][32]; /* low and high priority: pairs of a VL and a weight */
	uint64_t mkey_expires;
	struct hfi_congestion congestion;

	struct hfi_platform platform;
	struct hfi_image serdes_image, core_image;
	struct hfi_mailbox mailbox;
	struct hfi_link link;
	struct hfi_sdma sdma[HFI_DATA_VLS];
};

/** Who a packet is from and to. LIDs are as 16B has them. */
struct hfi_route {
	uint32_t slid, dlid;
	uint8_t sl, sc;
	bool is_16b;
};

/** Kept in rvt_path.link. */
struct hfi_path {
	uint32_t generation;

	uint32_t mtu;  /* 0 if the VL carries nothing */
	uint16_t pkey; /* the last one that was found in the port's table */
	uint8_t lane;
	bool has_grh, becn_due;
	struct hfi_route route;
};

/** A packet ready for either way out. */
struct hfi_frame {
	alignas(8) uint8_t headers[HFI_MAX_HEADERS];
	uint32_t header_length, trailer_length, length;
};

static inline uint64_t hfi_read(struct hfi *hfi, uint32_t offset)
{
	return rvt_pci_read64(hfi->pci, 0, offset);
}

static inline void hfi_write(struct hfi *hfi, uint32_t offset, uint64_t value)
{
	rvt_pci_write64(hfi->pci, 0, offset, value);
}

/** Replaces bits @p high to @p low of a register. */
static inline void hfi_write_bits(struct hfi *hfi, uint32_t offset, unsigned int high,
				  unsigned int low, uint64_t value)
{
	uint64_t mask = HFI_BITS(UINT64_MAX, high, low) << low;

	hfi_write(hfi, offset, (hfi_read(hfi, offset) & ~mask) | value << low);
}

static inline uint32_t hfi_unit(uint32_t offset, unsigned int unit)
{
	return offset + unit * HFI_UNIT_STRIDE;
}

static inline struct hfi_status_page *hfi_status(const struct hfi *hfi)
{
	return hfi->status.addr;
}

#define HFI_STATUS_IOVA(hfi, member) ((hfi)->status.iova + offsetof(struct hfi_status_page, member))

static inline enum ibv_port_state hfi_port_state(const struct hfi *hfi)
{
	return rvt_load(&hfi->device->port.state);
}

static inline struct hfi_path *hfi_path_of(struct rvt_path *path)
{
	return (struct hfi_path *)path->link;
}

static inline bool hfi_is_extended(uint32_t lid)
{
	return lid >= OPA_FIRST_EXTENDED_LID && lid < OPA_FIRST_MULTICAST_LID;
}

static inline uint32_t hfi_widen_lid(uint16_t lid)
{
	if (likely(lid < OPA_FIRST_EXTENDED_LID))
		return lid;
	return lid == 0xffff ? OPA_PERMISSIVE_LID
			     : (uint32_t)lid - OPA_FIRST_EXTENDED_LID + OPA_FIRST_MULTICAST_LID;
}

static inline uint16_t hfi_narrow_lid(uint32_t lid)
{
	return lid < OPA_FIRST_MULTICAST_LID ? lid : lid | OPA_FIRST_EXTENDED_LID;
}

#define hfi_log(hfi, level, format, ...) \
	rvt_log(RVT_LOG_##level, "%s: " format, (hfi)->pci->name, ##__VA_ARGS__)
#define hfi_fail(hfi, code, format, ...) \
	rvt_fail(code, "%s: " format, (hfi)->pci->name, ##__VA_ARGS__)

/* chip.c */
int rvt_hfi_reset_chip(struct hfi *hfi);
void rvt_hfi_init_chip(struct hfi *hfi);
void rvt_hfi_delay(uint64_t duration);
void rvt_hfi_sleep(struct hfi *hfi, uint64_t duration);

/** For what a working chip does in microseconds. False if the masked register never matches. */
bool rvt_hfi_await(struct hfi *hfi, uint32_t offset, uint64_t mask, uint64_t value, uint64_t limit);

/* asic.c */
bool rvt_hfi_try_lock(struct hfi *hfi, unsigned int lock);
int rvt_hfi_lock(struct hfi *hfi, unsigned int lock);
void rvt_hfi_unlock(struct hfi *hfi, unsigned int locks);
void rvt_hfi_sbus_write(struct hfi *hfi, uint8_t receiver, uint8_t address, uint32_t data);
void rvt_hfi_sbus_settle(struct hfi *hfi);
int rvt_hfi_init_thermal(struct hfi *hfi);

/* platform.c */
int rvt_hfi_read_platform(struct hfi *hfi);

/* firmware.c */
int rvt_hfi_read_firmware(struct hfi *hfi);
int rvt_hfi_load_firmware(struct hfi *hfi);

/** Under the SBus lock. */
void rvt_hfi_start_serdes_load(struct hfi *hfi);

/** EAGAIN while the chip checks the signature. Anything else ends the load and drops the lock. */
int rvt_hfi_finish_serdes_load(struct hfi *hfi);

/* mailbox.c */
uint32_t rvt_hfi_read_field(struct hfi *hfi, enum hfi_field field);
void rvt_hfi_load_field(struct hfi *hfi, enum hfi_field field, unsigned int lane, uint32_t value);
void rvt_hfi_command(struct hfi *hfi, enum hfi_command command, uint64_t data);
bool rvt_hfi_core_is_ready(struct hfi *hfi);

/** Collects messages and moves commands along. True once none is waiting. */
bool rvt_hfi_run_mailbox(struct hfi *hfi);

/* cable.c */
bool rvt_hfi_module_is_present(struct hfi *hfi);
bool rvt_hfi_needs_module(const struct hfi *hfi);

/** EAGAIN if the I2C bus or the module is not ready; ENOTSUP if the cable is refused. */
int rvt_hfi_tune(struct hfi *hfi);

/* training.c */
void rvt_hfi_init_lcb(struct hfi *hfi);
void rvt_hfi_stop_lcb(struct hfi *hfi);
void rvt_hfi_force_logical_down(struct hfi *hfi);
void rvt_hfi_offer_capabilities(struct hfi *hfi);
void rvt_hfi_accept_capabilities(struct hfi *hfi);
void rvt_hfi_learn_neighbour(struct hfi *hfi);
void rvt_hfi_read_widths(struct hfi *hfi);

/* link.c */
void rvt_hfi_run_link(struct hfi *hfi);
enum opa_physical_state rvt_hfi_physical_state(const struct hfi *hfi);

/** Armed or Active. False if the port is not fit for it. */
bool rvt_hfi_raise_port(struct hfi *hfi, enum ibv_port_state state);

/** Holds the link and the 8051 down, asking neither. */
void rvt_hfi_stop_core(struct hfi *hfi);

/* health.c */
void rvt_hfi_check(struct hfi *hfi);
void rvt_hfi_freeze_and_thaw(struct hfi *hfi);

/** Starts whatever the states of the link and the port allow to run. */
void rvt_hfi_start_data_path(struct hfi *hfi);
void rvt_hfi_give_up(struct hfi *hfi, const char *why);

/* port.c */
void rvt_hfi_init_port(struct hfi *hfi);
uint32_t rvt_hfi_vl_mtu(const struct hfi *hfi, unsigned int vl);
void rvt_hfi_apply_lid(struct hfi *hfi);
void rvt_hfi_apply_pkeys(struct hfi *hfi);
void rvt_hfi_apply_sc_tables(struct hfi *hfi);
void rvt_hfi_apply_vls(struct hfi *hfi);
void rvt_hfi_apply_buffers(struct hfi *hfi, const struct opa_buffer_table *wanted);
void rvt_hfi_clear_credits(struct hfi *hfi);
void rvt_hfi_write_unit_table(struct hfi *hfi, uint32_t table, unsigned int vcu);
void rvt_hfi_drain_egress(struct hfi *hfi);

/* sma.c and port_info.c. A setter returns a MAD status. */
void rvt_hfi_receive_smp(struct hfi *hfi, const struct hfi_route *route, uint16_t pkey,
			 const uint8_t *data, uint32_t length);
void rvt_hfi_get_port_info(struct hfi *hfi, uint32_t modifier, void *data);
uint16_t rvt_hfi_set_port_info(struct hfi *hfi, uint32_t modifier, const void *data);
void rvt_hfi_get_port_state(struct hfi *hfi, uint32_t modifier, void *data);
uint16_t rvt_hfi_set_port_state(struct hfi *hfi, uint32_t modifier, const void *data);

/* congestion.c */
void rvt_hfi_note_congestion(struct hfi *hfi, const struct hfi_route *route, const uint8_t *bth,
			     bool fecn, bool becn);
void rvt_hfi_apply_congestion(struct hfi *hfi);
void rvt_hfi_relax_congestion(struct hfi *hfi);

/* send.c */
void rvt_hfi_init_path(struct rvt_engine *engine, struct rvt_path *path);
enum rvt_send_result rvt_hfi_send(struct rvt_engine *engine, const struct rvt_tx_packet *packet);
bool rvt_hfi_flush(struct rvt_engine *engine);
void rvt_hfi_drain(struct rvt_engine *engine);
unsigned int rvt_hfi_release(struct hfi *hfi);
bool rvt_hfi_has_pkey(const struct hfi *hfi, uint16_t pkey, bool exactly);

/** Sends a packet of the driver's own, by PIO, or drops it. */
void rvt_hfi_send_own(struct hfi *hfi, const struct hfi_path *path,
		      const struct rvt_tx_packet *packet);

/* pio.c */
void rvt_hfi_init_pio(struct hfi *hfi);
bool rvt_hfi_start_pio(struct hfi *hfi, unsigned int lane);
void rvt_hfi_stop_pio(struct hfi *hfi, unsigned int lane);
bool rvt_hfi_pio_has_sent(struct hfi *hfi, unsigned int lane, uint32_t mark);
void rvt_hfi_ask_for_credits(struct hfi *hfi);
bool rvt_hfi_pio_send(struct hfi *hfi, unsigned int lane, const struct hfi_frame *frame,
		      const struct rvt_tx_packet *packet);

/* sdma.c */
int rvt_hfi_init_sdma(struct hfi *hfi);
bool rvt_hfi_start_sdma(struct hfi *hfi, unsigned int lane);

/** Releases all that it holds. False if it had to be halted and would not. */
bool rvt_hfi_stop_sdma(struct hfi *hfi, unsigned int lane, bool halt);
bool rvt_hfi_sdma_send(struct hfi *hfi, unsigned int lane, const struct hfi_frame *frame,
		       const struct rvt_tx_packet *packet);
void rvt_hfi_sdma_announce(struct hfi *hfi, unsigned int lane);
unsigned int rvt_hfi_sdma_release(struct hfi *hfi, unsigned int lane, bool from_register);

/* receive.c */
int rvt_hfi_init_receive(struct hfi *hfi);
void rvt_hfi_start_receive(struct hfi *hfi);
void rvt_hfi_stop_receive(struct hfi *hfi);
unsigned int rvt_hfi_receive(struct hfi *hfi);

/* TID RDMA, which tid.h describes. */
extern const struct rvt_opfn_feature rvt_hfi_opfn_features[];
int rvt_hfi_init_expected(struct hfi *hfi);
void rvt_hfi_free_expected(struct hfi *hfi);
void rvt_hfi_watch_flows(struct hfi *hfi, uint64_t elapsed);
void rvt_hfi_revoke(struct rvt_engine *engine, const struct rvt_mr *mr);
bool rvt_hfi_in_transit(struct rvt_engine *engine, const struct rvt_path *path);
void rvt_hfi_destroy_qp(struct rvt_qp *qp);

/** Takes a KDETH packet and its entry's flags. Returns the counter for dropping it, or -1. */
int rvt_hfi_receive_tid(struct hfi *hfi, const struct rvt_rx_packet *packet, uint64_t flags);

/** An expected packet that failed a check of the chip's, other than those of its flow. */
void rvt_hfi_note_damage(struct hfi *hfi, const uint8_t *bth, uint64_t flags);

#endif
