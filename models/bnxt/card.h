/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state of the Thor model, and what its parts call in each other.
 *
 * Layouts appear as byte offsets where they are used. The driver declares structures instead, so
 * that one wrong offset cannot pass on both sides.
 */
#ifndef RVT_MODELS_BNXT_CARD_H
#define RVT_MODELS_BNXT_CARD_H

#include <inttypes.h>
#include <string.h>

#include "models/bnxt/thor.h"
#include "util/random.h"

#define PAGE_SHIFT_4K 12
#define MAC_SIZE 6
#define GID_SIZE 16
#define RING_IDS 4096
#define NO_RING 0xffff
#define NO_VLAN (-1)
#define VECTORS 32
#define DOORBELL_BAR_SIZE (2u << 20)
#define PF_DOORBELL 0x10000
#define VF_DOORBELL 0x4000
#define THOR_2 0x1760
#define HWRM_WINDOW 128
#define HWRM_MAX_REQUEST 512
#define HWRM_OLD_MAX_REQUEST 256u
#define HWRM_MAX_RESPONSE 256
#define MAX_MULTICAST 64
#define CQ_NOTIFICATION 0x30

/* The card is little-endian, as are the hosts of a model. */
#define DEFINE_FIELD(bits) \
	static inline uint##bits##_t get##bits(const uint8_t *bytes, size_t offset) \
	{ \
		uint##bits##_t value; \
		memcpy(&value, bytes + offset, sizeof(value)); \
		return value; \
	} \
	static inline void put##bits(uint8_t *bytes, size_t offset, uint##bits##_t value) \
	{ \
		memcpy(bytes + offset, &value, sizeof(value)); \
	}
DEFINE_FIELD(16)
DEFINE_FIELD(32)
DEFINE_FIELD(64)

/* Statuses of a firmware command, on either channel. */
enum {
	FW_NO_ANSWER = -1, /* never sent */
	FW_OK,
	FW_FAILED,
	FW_INVALID,
	FW_DENIED,
	FW_NO_RESOURCE,
	FW_UNSUPPORTED = 0xffff
};

/* What a driver has done so far. Commands list those that they need. */
enum {
	DID_VERSION = 1 << 0,
	DID_RESET = 1 << 1,
	DID_CAPABILITIES = 1 << 2,
	DID_STORE_QUERY = 1 << 3,
	DID_STORE = 1 << 4,
	DID_REGISTER = 1 << 5,
	DID_INTERFACE_UP = 1 << 6,
	DID_INITIALIZE = 1 << 7,
};

/* Those from CQS on are RoCE's. */
enum kind {
	STATS,
	RINGS,
	VNICS,
	RSS_CONTEXTS,
	FILTERS,
	CQS,
	SRQS,
	QPS,
	KEYS,
	AHS,
	GIDS,
	KINDS
};

/* What FUNC_CFG reserves. */
enum resource {
	R_RSS,
	R_COMPLETION,
	R_TX,
	R_RX,
	R_VNIC,
	R_STATS,
	R_NQ,
	RESOURCES
};

/* The parts of the backing store that have an entry size of their own. */
enum context {
	C_QP,
	C_SRQ,
	C_CQ,
	C_VNIC,
	C_STAT,
	C_MRAV,
	C_TIM,
	C_TQM,
	CONTEXTS
};

/** The head of everything that has an id. */
struct object {
	uint32_t id;
	unsigned int users;
};

struct table {
	struct object **slots;
	uint32_t first_id, size, limit, live;
	uint32_t cursor; /* ids are reused late, so that a stale one is noticed */
};

/** Host memory under 0, 1 or 2 levels of tables. It is walked on every access. */
struct pages {
	uint64_t root;
	uint8_t levels, shift, table_shift;
};

/** A ring in host memory. Its cursors never wrap. */
struct queue {
	struct pages pages;
	uint32_t size, stride;
	uint64_t produced, consumed;
	uint32_t last_doorbell; /* its index and epoch */
};

struct stats {
	struct object object;
	uint64_t address;
	uint64_t period, due; /* of the copy to the host; no period, no copy */
	struct flow {
		uint64_t packets, bytes;
	} received, sent;
	bool roce;
};

enum ring_type {
	RING_COMPLETION,
	RING_TX,
	RING_RX,
	RING_NQ = 5
};
enum path {
	PATH_ROCE,
	PATH_L2
};

struct ring {
	struct object object;
	enum ring_type type;
	struct queue queue;
	struct ring *parent; /* the NQ of a completion ring; the completion ring of a TX ring */
	struct stats *stats;
	uint64_t handle;
	uint16_t vector;
	uint8_t paths; /* of an NQ: a bit for each path that feeds it */
	bool armed, pads;
};

struct vnic {
	struct object object;
	struct ring *rx, *completions;
	uint32_t mask, multicast_count;
	uint8_t multicast[MAX_MULTICAST][MAC_SIZE];
	uint16_t mru;
	bool has_rss, roce, strips;
};

struct filter {
	struct object object;
	struct vnic *vnic;
	uint8_t mac[MAC_SIZE], mask[MAC_SIZE];
	bool l2, roce;
};

struct options {
	uint64_t device, chip, roce, mac, grant, timeout_ms, shared_port;
	uint64_t short_form, old_firmware, health, mirror, if_change, shut, fill, split_mrav;
	uint64_t msn_table, pacing, fixed_wqes;
	uint64_t prompt, coalesce, overrun, lax_psns, mark, abrupt;
	uint64_t fail_command, drop_command, firmware, link, echo, hold, freeze_after;
};

struct hwrm {
	uint8_t window[HWRM_WINDOW];
	uint32_t written; /* a bit for each word since the last trigger */
	uint8_t response[HWRM_MAX_RESPONSE];
	uint64_t address;
	uint16_t ring;
	enum {
		HWRM_IDLE,
		HWRM_STALE,
		HWRM_HEADER,
		HWRM_BODY
	} stage;
};

struct rcfw {
	uint8_t mailbox[16];
	struct queue commands;
	struct ring *creq; /* NULL until the first doorbell */
	struct stats *stats;
	unsigned int doorbell_shift;
	uint8_t ecn; /* what congestion control puts in each packet */
	bool controls_congestion;
};

/** What a function reset clears. */
struct function {
	unsigned int did;
	bool excused; /* an injected fault has made a clean teardown impossible */
	struct hwrm hwrm;
	struct rcfw rcfw;
	uint16_t reserved[RESOURCES], used[RESOURCES];
	bool reservation_voided, watches_health;
	uint8_t events[32]; /* the bitmap of those that the driver wants */
	struct ring *event_ring;
	bool freed_rings[RING_IDS];
	struct pages store;
	uint32_t store_parts; /* a bit for each that the second version has set up */
	uint32_t echo[2];
	bool tx_due;
	struct qp *qp1;
	TAILQ_HEAD(, qp) ready, timed;
	uint64_t deadline;	    /* no timed QP is due before it */
	struct rvt_cable_frame out; /* the frame to send, if its length is not 0 */
	bool out_waits;		    /* for room in the cable */
};

struct thor {
	struct options options;
	struct rvt_model *model;
	struct rvt_thor_counts counts;
	struct table tables[KINDS];
	struct function fn;
	const char *activity; /* for messages */

	/* Drawn from the seed. */
	uint8_t mac[MAC_SIZE];
	uint16_t fid, port, entry_size[CONTEXTS];
	uint32_t doorbell_base; /* the page of the rings, which is also RoCE's page 0 */
	uint8_t fill_offset[CONTEXTS], l2_doorbell_pages, cnp_queue, first_queue_id;

	enum rvt_thor_firmware firmware;
	uint32_t heartbeat, resets, grc_windows[15];
	uint32_t fifo; /* doorbells that the card has not worked off */
	bool is_vf, is_thor_2, shut, link_up, held, stepping;

	bool (*watch)(void *arg, const uint8_t *frame, size_t length);
	void *watch_arg;
	struct rvt_cable_frame in;
};

/** A firmware command. Its handler gets a request padded with zeros, and a zeroed reply. */
struct command {
	uint16_t code;
	const char *name;
	uint16_t length, reply_length; /* on the CMDQ, the reply is the side buffer */
	unsigned int needs;
	int (*run)(struct thor *card, const uint8_t *in, uint8_t *out);
};

static inline uint32_t draw(struct thor *card, uint32_t choices)
{
	return rvt_random(&card->model->random) % choices;
}

/** Whether to put off for now what the card could do at once. */
static inline bool dawdles(struct thor *card)
{
	return !card->options.prompt && draw(card, 2);
}

/** Whether this is the Nth time, for an option that says "the Nth from now". */
static inline bool counts_down(uint64_t *option)
{
	return *option && !--*option;
}

/** Frozen or crashed. After a restart, firmware answers again. */
static inline bool is_silent(const struct thor *card)
{
	return card->firmware == RVT_THOR_FROZEN || card->firmware == RVT_THOR_CRASHED;
}

static inline uint8_t firmware_major(const struct thor *card)
{
	return card->options.old_firmware ? 214 : 224;
}

static inline unsigned int longest_request(const struct thor *card)
{
	return card->options.old_firmware ? HWRM_OLD_MAX_REQUEST : HWRM_MAX_REQUEST;
}

/* card.c */

/** Records a violation, and returns FW_INVALID. */
RVT_PRINTF(2) int rvt_thor_refuse(struct thor *card, const char *format, ...);
void rvt_thor_reset_function(struct thor *card);

/* command.c */
const struct command *rvt_thor_find_command(const struct command *const *tables, uint16_t code);

/** Counts a command, checks its prerequisites, and fails it if an option says so. */
int rvt_thor_admit(struct thor *card, const struct command *command);

/* health.c */
uint32_t rvt_thor_health_location(const struct thor *card, unsigned int index);
bool rvt_thor_read_health(struct thor *card, unsigned int bar, uint64_t offset, uint32_t *value);
void rvt_thor_beat(struct thor *card);
void rvt_thor_apply_faults(struct thor *card);
void rvt_thor_update_link(struct thor *card);
void rvt_thor_set_event_ring(struct thor *card, struct ring *ring);

/* objects.c */
int rvt_thor_create_tables(struct thor *card);

/** A zeroed object of @p size bytes, or NULL at the limit. */
void *rvt_thor_new(struct thor *card, enum kind kind, size_t size);
void *rvt_thor_find(const struct thor *card, enum kind kind, uint64_t id);

/** As rvt_thor_find(), but a missing object is a violation. */
void *rvt_thor_need(struct thor *card, enum kind kind, uint64_t id);

/** As rvt_thor_need(), and so is one that has users. */
void *rvt_thor_need_unused(struct thor *card, enum kind kind, uint64_t id);
void rvt_thor_delete(struct thor *card, enum kind kind, void *object);
void rvt_thor_delete_all(struct thor *card, enum kind first);

/** The live object at or after slot *@p position, which moves past it. */
void *rvt_thor_next(const struct thor *card, enum kind kind, uint32_t *position);
int rvt_thor_check_leaks(struct thor *card, enum kind first);

/* memory.c. Each failure is a violation. */
bool rvt_thor_read(struct thor *card, const struct pages *pages, uint64_t offset, void *data,
		   size_t length);
bool rvt_thor_write(struct thor *card, const struct pages *pages, uint64_t offset, const void *data,
		    size_t length);
bool rvt_thor_locate(struct thor *card, const struct pages *pages, uint64_t offset, uint64_t *iova);
bool rvt_thor_is_mapped(struct thor *card, uint64_t iova, uint64_t length);

/** For a command that frees: the memory must outlive it. */
void rvt_thor_check_kept(struct thor *card, const struct pages *pages);

/** Fills @p pages from a page-size code, as queues and the backing store give it. */
bool rvt_thor_decode_pages(struct thor *card, struct pages *pages, uint64_t root,
			   unsigned int levels, unsigned int size_code);
bool rvt_thor_check_pages(struct thor *card, const struct pages *pages, uint64_t length,
			  bool is_queue);
bool rvt_thor_read_entry(struct thor *card, const struct queue *queue, uint64_t cursor,
			 void *entry);

static inline bool has_room(const struct queue *queue, unsigned int entries)
{
	return queue->produced - queue->consumed + entries < queue->size;
}

/** Appends to a queue that has room. The word with the phase, at @p phase_offset, goes last. */
void rvt_thor_produce(struct thor *card, struct queue *queue, uint8_t *entry, size_t phase_offset);

/* rings.c */
extern const struct command rvt_thor_ring_commands[];
struct ring *rvt_thor_need_ring(struct thor *card, uint32_t id, enum ring_type type);

/** Appends 16 bytes to a completion ring or an NQ, and passes the news on if it is armed. */
void rvt_thor_post(struct thor *card, struct ring *ring, uint8_t *entry);
void rvt_thor_signal(struct thor *card, struct ring *ring);
void rvt_thor_notify(struct thor *card, struct ring *nq, uint16_t type, uint64_t handle);

/* stats.c */
extern const struct command rvt_thor_stats_commands[];

/** Counts a RoCE frame. The host sees the counts only once a period. */
void rvt_thor_count_frame(struct thor *card, bool sent, size_t length);
void rvt_thor_publish_stats(struct thor *card);

/* hwrm.c, function.c, store.c and vnic.c */
extern const struct command rvt_thor_function_commands[], rvt_thor_store_commands[],
	rvt_thor_vnic_commands[];

/* These come first on a VF, and on Thor 2. */
extern const struct command rvt_thor_vf_commands[], rvt_thor_2_function_commands[],
	rvt_thor_2_store_commands[];
void rvt_thor_hwrm_trigger(struct thor *card);
unsigned int rvt_thor_hwrm_step(struct thor *card);
int rvt_thor_check_reserved(struct thor *card, enum resource resource);

/* pacing.c */
extern const struct command rvt_thor_pacing_commands[];
void rvt_thor_queue_doorbell(struct thor *card);

/** False unless @p address, in the chip's own space, is the FIFO's register. */
bool rvt_thor_read_fifo(struct thor *card, uint64_t address, uint32_t *value);

/* doorbell.c */
void rvt_thor_doorbell(struct thor *card, uint64_t offset, uint64_t value);

/* port.c and l2.c */

/** True once fn.out is free for another frame. */
bool rvt_thor_flush(struct thor *card);
unsigned int rvt_thor_receive_frames(struct thor *card);
void rvt_thor_drop(struct thor *card, const char *reason);
unsigned int rvt_thor_l2_transmit(struct thor *card);
void rvt_thor_l2_receive(struct thor *card, const struct vnic *vnic, const uint8_t *frame,
			 size_t length);

#endif
