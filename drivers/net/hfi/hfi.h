/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The structures that the driver's modules share. doc/drivers/hfi.md lists the modules.
 *
 * An engine's token guards its struct hfi_engine, with the contexts and SDMA engines that it owns.
 * Engine 0 also runs the link and the agents. It changes the rest only while it holds every token.
 */
#ifndef RVT_HFI_HFI_H
#define RVT_HFI_HFI_H

#include "drivers/bus/pci/pci.h"
#include "drivers/net/hfi/opa.h"
#include "drivers/net/hfi/regs.h"
#include "rvt_driver.h"

#define HFI_US UINT64_C(1000)
#define HFI_MS (1000 * HFI_US)
#define HFI_SECOND (1000 * HFI_MS)

/* Each engine has a send context, for PIO, for each data VL. Engine 0's are followed by VL15's. */
#define HFI_MAX_ENGINES 8
#define HFI_DATA_VLS 8
#define HFI_ALL_VLS 0x80ff /* a bit each: the data VLs and VL15 */
#define HFI_VL15_CONTEXT HFI_DATA_VLS
#define HFI_MAX_SEND_CONTEXTS (HFI_MAX_ENGINES * HFI_DATA_VLS + 1)
#define HFI_MAX_SDMA_ENGINES 16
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
	HFI_DATA_QUEUE, /* engine 0's; each further engine has the next */
	HFI_MAX_QUEUES = HFI_DATA_QUEUE + HFI_MAX_ENGINES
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
	HFI_LINK_AWAITING_READY,
	HFI_LINK_RESTARTING, /* the 8051 */
	HFI_LINK_DISABLED,
	HFI_LINK_DEAD,
};

struct hfi_options {
	struct rvt_pci_options pci;
	uint64_t pio_limit, wait, retrain, tid, tid_flows, tid_segment;
	unsigned int always_16b;
	char ip[RVT_OPTION_TEXT_MAX];
};

struct hfi_image {
	const char *name;
	void *file;
	size_t size;
};

struct hfi_preset {
	uint32_t apply, value;
};

/** What the board's maker has chosen for the module of an active cable, and for our SerDes. */
struct hfi_rx_presets {
	struct hfi_preset retimer, emphasis, amplitude;
};

struct hfi_tx_presets {
	struct hfi_preset retimer, equaliser;
	uint32_t precursor, attenuation, postcursor;
};

struct hfi_platform {
	uint32_t port_type, local_loss, remote_loss, default_cable_loss;
	bool has_presets; /* and so the rest */
	uint32_t max_power_class;
	struct hfi_rx_presets rx;
	struct hfi_tx_presets tx[2]; /* by whether the module's equaliser can be set */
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
	bool serdes_changed; /* for an active cable. Only restarting the 8051 undoes that. */
	bool transmitting;   /* an active module's transmitters are on */
	bool refused;	     /* the cable or the port cannot work, as rvt_last_error() said */
};

struct hfi_pio {
	RVT_CACHE_ALIGNED const volatile uint64_t *credits;
	struct hfi_engine *owner;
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
	RVT_CACHE_ALIGNED struct hfi_sdma_memory *memory;
	struct hfi_engine *owner;
	uint64_t iova;
	uint32_t released, announced, tail;
	uint32_t released_at_check;
	bool running;
	struct hfi_held held[HFI_SDMA_RING]; /* at each packet's last descriptor */
};

struct hfi_queue {
	RVT_CACHE_ALIGNED struct rvt_dma headers;
	struct rvt_dma eager;
	uint32_t head, returned_head; /* entries */
	uint32_t eager_head, returned_eager_head;
	uint8_t sequence;
};

/** What the chip writes by itself, a cache line each. */
struct hfi_status_page {
	struct {
		alignas(64) volatile uint64_t word[8];
	} credits[HFI_MAX_SEND_CONTEXTS], tail, unused_tail;
};

/** Any engine changes the indices, under the lock. */
struct hfi_congestion {
	struct rvt_lock lock;
	struct opa_congestion_setting setting;
	__be16 table[HFI_CONGESTION_ENTRIES];
	uint16_t limit, index[OPA_SCS];
	uint64_t relax_at[OPA_SCS];
	_Atomic uint32_t raised; /* SLs whose index is above its minimum */
};

/** The performance counters that the chip does not keep. */
enum hfi_port_counter {
	HFI_RCV_CONSTRAINT_ERRORS = 1,
	HFI_XMIT_CONSTRAINT_ERRORS,
	HFI_XMIT_DISCARDS,
	HFI_LINK_DOWNED,
	HFI_PORT_COUNTERS
};

/** The driver's part of one of the library's engines. */
struct hfi_engine {
	RVT_CACHE_ALIGNED struct hfi *hfi;
	struct rvt_engine *engine;
	unsigned int first_context; /* that of VL 0 */
	uint8_t sdma[HFI_DATA_VLS]; /* for each VL. VLs share them if there are too few. */
	uint32_t short_of_credits;  /* a bit for each of its send contexts, from the first */
	uint32_t busy_sdma;	    /* a bit for each of the chip's SDMA engines */
	unsigned int failed_count;
	struct hfi_held failed[HFI_FAILED_RING];
};

struct hfi {
	struct hfi_options options; /* the library parses the spec into this */
	struct rvt_device *device;
	struct rvt_engine *engine; /* the first, once all are open */
	struct rvt_pci *pci;
	unsigned int id; /* which HFI of its ASIC */
	uint8_t revision;
	uint64_t guid;
	bool owns_chip; /* it was reset, so closing must stop it */

	/* The data path. */
	bool active;	     /* the port is, and the card is well */
	uint32_t generation; /* rises when a setting that a struct hfi_path caches changes */
	uint32_t lid, lmc_mask;
	uint32_t pio_blocks;				  /* in each context */
	unsigned int send_contexts, sdma_engines, queues; /* in use */
	_Atomic uint64_t next_check;
	atomic_bool sdma_stuck; /* an engine has found this, and the next check acts on it */
	unsigned int checks;
	struct hfi_pio pio[HFI_MAX_SEND_CONTEXTS];
	struct hfi_queue queue[HFI_MAX_QUEUES];
	struct rvt_dma status, sdma_memory;
	struct hfi_engine engines[HFI_MAX_ENGINES];
	struct hfi_expected *expected; /* NULL without tid=1 */

	/* What the fabric manager has set. */
	struct opa_port_info info;
	struct opa_buffer_table buffers;
	uint8_t sl_to_sc[OPA_SCS], sc_to_sl[OPA_SCS], sc_to_vl[OPA_SCS],
		sc_to_neighbour_vl[OPA_SCS];
	uint8_t arbitration[2][32]; /* low and high priority: pairs of a VL and a weight */
	uint64_t mkey_expires;
	struct hfi_congestion congestion;
	_Atomic uint64_t port_counter[HFI_PORT_COUNTERS];

	struct hfi_platform platform;
	struct hfi_image serdes_image, dc8051_image, sbus_image, pcie_image;
	struct hfi_mailbox mailbox;
	struct hfi_link link;
	struct hfi_sdma sdma[HFI_MAX_SDMA_ENGINES];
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

	uint32_t mtu;	 /* 0 if the VL carries nothing */
	uint16_t pkey;	 /* the last one that was found in the port's table */
	uint8_t context; /* among its engine's send contexts: a data VL, or HFI_VL15_CONTEXT */
	bool has_grh, becn_due;
	struct hfi_route route;
};

static inline struct hfi *hfi_of(const struct rvt_engine *engine)
{
	return engine->device->priv;
}

/**
 * The engine whose queue gets a QP's packets. The chip looks only at bits 8 to 1 of the number. The
 * library goes by its remainder, so these are higher bits, and numbers exist that suit both.
 */
static inline unsigned int hfi_steered_to(const struct hfi *hfi, uint32_t qpn)
{
	unsigned int engines = hfi->device->engine_count;

	return (qpn % 512 >> rte_log2_u32(engines)) % engines;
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

static inline bool hfi_is_dead(const struct hfi *hfi)
{
	return hfi->link.state == HFI_LINK_DEAD;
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

#endif
