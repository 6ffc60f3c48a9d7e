/* SPDX-License-Identifier: BSD-3-Clause */
/* Layouts of the RoCE firmware's channel (RCFW), and of work requests and completions. */
#ifndef RVT_BNXT_ROCE_SPEC_H
#define RVT_BNXT_ROCE_SPEC_H

#include "drivers/net/bnxt/hwrm_spec.h"

#define SLOT_SIZE 16

/* In REGISTER_BAR. */
enum {
	RCFW_INIT = 0x600,
	RCFW_PRODUCER = 0x60c,
	RCFW_TRIGGER = 0x700,
};

#define RCFW_FIRST_DOORBELL (1u << 31)
#define RCFW_COOKIE_MASK 0x7fff

enum rcfw_opcode {
	RCFW_CREATE_QP = 0x01,
	RCFW_DESTROY_QP = 0x02,
	RCFW_MODIFY_QP = 0x03,
	RCFW_CREATE_SRQ = 0x05,
	RCFW_DESTROY_SRQ = 0x06,
	RCFW_CREATE_CQ = 0x09,
	RCFW_DESTROY_CQ = 0x0a,
	RCFW_RESIZE_CQ = 0x0c,
	RCFW_ALLOCATE_MRW = 0x0d,
	RCFW_DEALLOCATE_KEY = 0x0e,
	RCFW_REGISTER_MR = 0x0f,
	RCFW_ADD_GID = 0x11,
	RCFW_DELETE_GID = 0x12,
	RCFW_CREATE_AH = 0x15,
	RCFW_DESTROY_AH = 0x16,
	RCFW_INITIALIZE_FW = 0x80,
	RCFW_DEINITIALIZE_FW = 0x81,
	RCFW_QUERY_FUNC = 0x83,
	RCFW_QUERY_VERSION = 0x8b,
	RCFW_MODIFY_ROCE_CC = 0x8c,
};

struct rcfw_request {
	uint8_t opcode, slots;
	uint16_t flags, cookie;
	uint8_t side_slots, unused_7;
	uint64_t side_iova; /* of a buffer for a long answer */
};

/** What destroys an object takes its ID. */
struct rcfw_word_request {
	struct rcfw_request header;
	uint64_t word;
};

/* Of a QP event. Lower values are the opcodes of replies. */
#define CREQ_QP_ERROR 0xc0
#define CREQ_CQ_ERROR 0xc1

/* Of a function event. */
#define CREQ_ANY_CQ_ERROR 0x5
#define CREQ_LAST_FUNCTION_ERROR 0xb

/** Why a responder failed. */
enum responder_reason {
	REASON_LENGTH = 0x2,
	REASON_OPCODE_SEQUENCE = 0x4,
	REASON_FIRST_KEY = 0x6, /* key, domain, rights and range: on receipt, then in a response */
	REASON_LAST_KEY = 0xd,
	REASON_OPCODE_UNKNOWN = 0xf,
	REASON_UNALIGNED_ATOMIC = 0x10,
};

/** A slot of the CREQ: a reply, whose event is the request's opcode, or an event. */
struct creq_entry {
	uint8_t type, status;
	union {
		uint16_t cookie;
		uint8_t requester_state[2]; /* and its reason */
	};
	uint32_t id;
	uint8_t phase, event;
	uint8_t responder_state[2];
	uint32_t windows; /* when DEALLOCATE_KEY is refused: about how many are bound to the region
			   */
};
SPEC_SIZE(creq_entry, 16);

#define LIMITS_RETRANSMITS 0x600  /* in flags: in hardware, as requester or responder */
#define LIMITS_NO_FIXED_WQES 0x40 /* in flags_2 */
#define LIMITS_TABLE_MASK 0x30	  /* in flags_3 */
#define LIMITS_MSN_TABLE 0x10

struct rcfw_limits {
	uint64_t unused_0, mr_size;
	uint32_t qps;
	uint16_t queue_entries, flags;
	uint32_t cqs, cq_entries, pds;
	uint8_t sges, srq_sges, responder_rd_atomic, requester_rd_atomic;
	uint32_t mrs, windows, unused_48, ahs, unused_56, srq_entries, pkeys, inline_size;
	uint16_t unused_72, srqs;
	uint32_t gids, unused_80[13];
	uint8_t unused_132, flags_2, unused_134[6];
	uint16_t unused_140, flags_3;
	uint32_t unused_144[4];
};
SPEC_SIZE(rcfw_limits, 160);

#define INITIALIZE_KNOWS_RETRANSMISSION 0x2

struct rcfw_initialize {
	struct rcfw_request header;
	uint8_t unused_16[92]; /* context tables of older chips; a doorbell page size of 4 KiB */
	uint32_t stats;
};
SPEC_SIZE(rcfw_initialize, 112);

#define TLV_MARK 0x8000
#define TLV_MORE 0x1
#define TLV_REQUIRED 0x2

enum tlv_type {
	TLV_COMMAND = 3,
	TLV_THOR_CONGESTION = 5,
};

/** A command may come as a list of these, each followed by its value. */
struct tlv {
	uint16_t mark;
	uint8_t unused_2, flags;
	uint16_t type, length;
	uint8_t slots, unused_9[7]; /* in the first: of the whole list */
};

#define CONGESTION_SETS_ENABLE_ECN 0x21
#define ECN_CAPABLE 1

struct rcfw_congestion {
	struct tlv command_tlv;
	struct {
		struct rcfw_request header;
		uint32_t mask;
		uint8_t enable, unused_21[7], ecn, unused_29[27];
	} command;
	uint64_t padding;
	struct tlv settings_tlv;
	uint8_t settings[80]; /* their own mask of 0 keeps the firmware's */
};
SPEC_SIZE(rcfw_congestion, 176);

#define GID_VLAN_8100 0x9000

struct rcfw_add_gid {
	struct rcfw_request header;
	uint8_t reversed_gid[16];
	uint16_t mac[3]; /* each pair as a number */
	uint16_t vlan;
	uint64_t unused_40;
};
SPEC_SIZE(rcfw_add_gid, 48);

enum key_kind {
	KEY_REGION,
	KEY_FAST,
	KEY_WINDOW_1,
	KEY_WINDOW_2B = 4,
};

#define KEY_TAG_IS_OURS 0x20 /* each fast registration or bind chooses the low byte */
#define KEY_NONE 0xffffffffu
#define DEALLOCATE_WORD(kind, key) ((kind) | (uint64_t)(key) << 32)

struct rcfw_allocate_key {
	struct rcfw_request header;
	uint64_t handle;
	uint8_t kind, flags, unused_26[2];
	uint32_t pd;
};

/** MODIFY_QP has the read and write bits the other way round, as verbs does. */
enum region_access {
	REGION_LOCAL_WRITE = 0x1,
	REGION_REMOTE_READ = 0x2,
	REGION_REMOTE_WRITE = 0x4,
	REGION_REMOTE_ATOMIC = 0x8,
	REGION_BIND = 0x10,
};

struct rcfw_register {
	struct rcfw_request header;
	uint8_t page_shift_level; /* shift << 2 | level */
	uint8_t access;
	uint16_t table_page_shift;
	uint32_t key;
	uint64_t base, address, length;
};
SPEC_SIZE(rcfw_register, 48);

#define MAX_NQ_ID 0xfff

struct rcfw_create_cq {
	struct rcfw_request header;
	uint64_t handle;
	uint32_t level, nq, doorbell_page, entries;
	uint64_t base;
};
SPEC_SIZE(rcfw_create_cq, 48);

struct rcfw_resize_cq {
	struct rcfw_request header;
	uint32_t cq;
	uint32_t entries_level; /* entries << 5 | level */
	uint64_t base, unused_32;
};
SPEC_SIZE(rcfw_resize_cq, 40);

struct rcfw_create_srq {
	struct rcfw_request header;
	uint64_t handle;
	uint16_t level, nq, entries, unused_30;
	uint32_t doorbell_page, pd;
	uint64_t base;
};
SPEC_SIZE(rcfw_create_srq, 48);

enum {
	QP_TYPE_RC = 2,
	QP_TYPE_UD = 4,
	QP_TYPE_GSI = 7,
	QP_USES_SRQ = 1,
	QP_REGISTERS_FAST = 8,
};

#define RD_ATOMIC_ENTRY_SIZE 32
#define MAX_RD_ATOMIC 126
#define ORRQ_SLOTS(rd_atomic) ((rd_atomic) + 1)
#define IRRQ_SLOTS(rd_atomic) (2 * (rd_atomic) + 2)

struct rcfw_create_qp {
	struct rcfw_request header;
	uint64_t handle;
	uint32_t flags;
	uint8_t type, sq_level, rq_level, unused_31;
	uint32_t doorbell_page, sq_entries, rq_entries;
	uint16_t sq_sges, rq_sges;
	uint32_t send_cq, recv_cq, srq, pd;
	uint64_t sq_base, rq_base, irrq_iova, orrq_iova;
};
SPEC_SIZE(rcfw_create_qp, 96);

enum modify_mask {
	MODIFY_STATE = 0x1,
	MODIFY_ACCESS = 0x4,
	MODIFY_PKEY = 0x8,
	MODIFY_QKEY = 0x10,
	MODIFY_SGID = 0x80,
	MODIFY_PATH = 0x100007e0, /* both GIDs, flow label, hop limit, class, MAC and VLAN */
	MODIFY_MTU = 0x1000,
	MODIFY_TIMEOUT = 0x2000,
	MODIFY_RETRIES = 0x4000,
	MODIFY_RNR_RETRIES = 0x8000,
	MODIFY_RQ_PSN = 0x10000,
	MODIFY_ORRQ = 0x20000,
	MODIFY_RNR_TIMER = 0x40000,
	MODIFY_SQ_PSN = 0x80000,
	MODIFY_IRRQ = 0x100000,
	MODIFY_DEST_QP = 0x4000000,
};

enum network_type {
	NETWORK_IPV4 = 2,
	NETWORK_IPV6 = 3,
};

#define QP_NO_VLAN 0xfff
#define QP_PRIORITY(level) (((level)&7) << 13)

struct rcfw_modify_qp {
	struct rcfw_request header;
	uint32_t mask, qp;
	uint8_t network_state; /* network << 6 | the state, numbered as verbs does */
	uint8_t access;
	uint16_t pkey;
	uint32_t qkey;
	uint8_t dgid[16];
	uint32_t flow_label;
	uint16_t sgid;
	uint8_t hop_limit, dscp, mac[6], unused_62;
	uint8_t mtu; /* (log2 - 8) << 4 */
	uint8_t timeout, retries, rnr_retries, rnr_timer;
	uint32_t rq_psn, sq_psn;
	uint8_t orrq_slots, irrq_slots, unused_78[18];
	uint32_t dest_qp;
	uint16_t unused_100[5], priority_vlan;
};
SPEC_SIZE(rcfw_modify_qp, 112);

#define AH_NO_VLAN 0xfff00000
#define FLOW_LABEL_MASK 0xfffff

struct rcfw_create_ah {
	struct rcfw_request header;
	uint64_t handle;
	uint8_t dgid[16];
	uint8_t network, hop_limit;
	uint16_t sgid;
	uint32_t vlan_flow_label, pd, unused_52;
	uint8_t mac[6], traffic_class, unused_63;
};
SPEC_SIZE(rcfw_create_ah, 64);

/* Work requests, in the fixed-size mode. */

#define WQE_SGES 6
#define WQE_INLINE 96
#define WQE_HEADER_SLOTS 2

/** Work-around 8916: with fewer unused entries in a send queue, completions can come reordered. */
#define SQ_SPARE_ENTRIES 129

enum wqe_type {
	WQE_SEND = 0x0,
	WQE_SEND_IMMEDIATE = 0x1,
	WQE_SEND_INVALIDATE = 0x2,
	WQE_WRITE = 0x4,
	WQE_WRITE_IMMEDIATE = 0x5,
	WQE_READ = 0x6,
	WQE_COMPARE_SWAP = 0x8,
	WQE_FETCH_ADD = 0xb,
	WQE_INVALIDATE = 0xc,
	WQE_REGISTER = 0xd,
	WQE_BIND = 0xe,
	WQE_RECEIVE = 0x80,
};

enum wqe_flags {
	WQE_SIGNAL = 0x1,
	WQE_READ_FENCE = 0x2,
	WQE_FULL_FENCE = 0x4,
	WQE_SOLICITED = 0x8,
	WQE_IS_INLINE = 0x10,
};

/* In the word of a bind. */
#define BIND_ZERO_BASED 0x1
#define BIND_TYPE_2 0x2

#define MAX_WINDOW_LENGTH ((1ull << 40) - 1)
#define REGION_LEVEL_1 (1ull << 62)
#define MAX_FAST_PAGES 512 /* one table of pages, as in Linux */

struct wqe_sge {
	uint64_t address;
	uint32_t key, length;
};

struct wqe_header {
	uint8_t type, flags;
	uint8_t slots; /* in a registration or a bind: an enum region_access */
	uint8_t unused_3;
	uint32_t word; /* immediate data as a number, or a key */
	union {
		struct {
			uint32_t length, qkey, qp, ah;
		} send;
		struct {
			uint32_t length, unused_12;
			uint64_t address;
			uint32_t key;
		} rdma;
		struct {
			uint64_t address, swap_add, compare;
		} atomic;
		struct {
			uint64_t length_level, table, address;
		} region;
		struct {
			uint32_t region_key, key;
			uint64_t address, length;
		} bind;
		uint32_t tag; /* a receive's, of 20 bits */
	};
};

struct wqe {
	struct wqe_header header;
	union {
		struct wqe_sge sge[WQE_SGES];
		uint8_t data[WQE_INLINE];
		uint32_t note; /* the driver's own, in a request that is only a header */
	};
};
SPEC_SIZE(wqe, 128);

#define PSN_MASK 0xffffffu

/** The card retransmits by searching these, one for each entry of an RC send queue. */
struct psn_entry {
	uint32_t type_start, next;
	uint16_t first_slot, unused_10[3];
};

/** Later firmware takes these in their place, one for each request that is sent. */
#define MSN_ENTRY(start, next, first_slot) \
	((start) | (uint64_t)(next) << 24 | (uint64_t)(first_slot) << 48)

/* Completions. */

enum cqe_type {
	CQE_SEND,
	CQE_RECEIVE_RC,
	CQE_RECEIVE_UD,
	CQE_TERMINAL = 0xe,
	CQE_CUTOFF, /* the last entry of a ring that is being replaced */
};

enum {
	CQE_OK = 0,
	CQE_SEND_FLUSHED = 11,
	CQE_RECEIVE_FLUSHED = 7,
	CQE_RECEIVE_CARD_FLUSHED = 8,

	CQE_FROM_SRQ = 0x1,
	CQE_HAS_IMMEDIATE = 0x2,
	CQE_HAS_INVALIDATE = 0x4,
	CQE_FROM_WRITE = 0x8,
	CQE_UD_NETWORK_MASK = 0x30,
	CQE_UD_OVER_IPV4 = 0x20,

	CQE_TOGGLE_SHIFT = 5, /* in the type_phase of a cut-off */
	CQE_NO_INDEX = 0xffff,
	CQE_UD_LENGTH_MASK = 0x3fff,
	CQE_TAG_MASK = 0xfffff,
};

struct cqe {
	union {
		struct {
			uint64_t handle;
			uint16_t index; /* of the first request that is not retired */
		} send;			/* and terminal */
		struct {
			uint32_t length, word;
			uint64_t handle;
			uint16_t source_mac[3], source_qp_low;
		} receive;
	};
	uint8_t type_phase; /* type << 1 | phase */
	uint8_t status;
	uint16_t flags;
	uint32_t tag; /* under the top byte of a datagram's source QP */
};
SPEC_SIZE(cqe, 32);

#endif
