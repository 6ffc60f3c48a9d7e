/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The Broadcom BCM575xx as an offload driver. The card runs the transport; its Ethernet half is
 * used only for ARP, neighbour discovery and events.
 *
 * Locks, outermost first: the device's mutex, a queue's, a CQ's, then one of l2.lock and
 * rcfw.lock. Out of that order, and by the engine, a lock is only tried.
 */
#ifndef RVT_BNXT_H
#define RVT_BNXT_H

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>

#include "drivers/common/ip/host.h"
#include "drivers/net/bnxt/ring.h"
#include "rvt_driver.h"

#define MILLISECOND 1000000ull
#define SECOND (1000 * MILLISECOND)

/* The backing store is sized for these, as Linux sizes it. */
#define MAX_QPS 65536
#define MAX_CQS 65536
#define MAX_SRQS 8192
#define MAX_MRS (256 * 1024)
#define MAX_AHS (128 * 1024)
#define MAX_PDS 65536

#define MAX_UNDOS 32

/** A command of either channel. */
struct command {
	const char *name;
	uint16_t code;
	bool rcfw;
};

#define HWRM(name) ((struct command){#name, HWRM_##name, false})
#define RCFW(name) ((struct command){#name, RCFW_##name, true})

/** A command that gives back something which opening the device took. */
struct undo {
	struct command command;
	uint64_t word;
};

/** The main mailbox takes one command at a time. While the device is open, under l2.lock. */
struct hwrm {
	struct rvt_dma memory; /* a page for the response, and one for a long request */
	struct command pending;
	uint64_t sent; /* when; 0 with none pending */
	uint64_t timeout;
	uint16_t sequence, window, max_request;
	bool always_short;
};

/** The RoCE firmware's channel and the card's RoCE events. */
struct rcfw {
	struct rvt_lock lock;
	struct rvt_dma commands, side_buffer;
	struct ring replies, notifications; /* the CREQ and the NQ */
	uint32_t slots, producer, unanswered;
	uint32_t times_idle; /* how often unanswered has fallen to 0 */
	uint16_t cookie, awaited;
	bool started, waiting;
	struct creq_entry reply;
};

struct l2 {
	struct rvt_lock lock;
	struct ring events, tx, tx_done, rx, rx_done;
	struct rvt_dma buffers, stats, rss;
	uint32_t frames_sent, frames_done, frames_received;
	uint64_t echo; /* what the firmware asked to hear back */
	bool echo_due, link_stale;
};

/** The steward's. */
struct health {
	uint32_t address[HEALTH_REGISTERS];
	uint64_t period; /* 0 if the firmware offers no registers */
	uint64_t next_check;
	uint32_t heartbeat, resets;
	unsigned int missed_beats;
	atomic_bool beating; /* an event may say so too */
};

struct steward {
	pthread_t thread;
	sem_t stop;
	bool running;
	atomic_bool attended; /* the engine has run since it last looked */
	uint64_t next_tick;
};

/** Numbers for objects. The card hands them back in completions and events: never a pointer. */
struct handles {
	_Atomic(void *) *object;
	uint32_t count, next;
};

struct bnxt {
	struct rvt_pci_options pci_options;
	struct rvt_ip_options ip_options;

	/* Fixed while the device is open. */
	struct rvt_device *device;
	struct rvt_pci *pci;
	uint32_t roce_doorbell;
	struct hwrm_version version;
	struct hwrm_function_caps function;
	struct hwrm_vnic_caps vnic;
	struct rcfw_limits limits;
	uint8_t tx_queue, port_queues;
	uint16_t gid_index[RVT_IP_MAX_ADDRESSES]; /* the firmware's */
	struct {
		struct rvt_dma memory;
		struct page_table table;
	} store[STORE_PARTS];
	struct rvt_dma roce_stats, fence_memory;
	struct undo undo[MAX_UNDOS];
	unsigned int undo_count;
	bool link_local; /* there was no ip= */

	/** The firmware is dead or not to be trusted, so it gets no more commands or doorbells. */
	atomic_bool lost;

	/* Changed under the device's mutex. CQs and SRQs are removed under rcfw.lock too. */
	struct handles pds, qps, cqs, srqs;

	struct hwrm hwrm;
	struct rcfw rcfw;
	struct l2 l2;
	struct health health;
	struct steward steward;
	struct rvt_ip_host ip;
};

static inline struct bnxt *bnxt_of(const struct ibv_context *context)
{
	return rvt_device_of(context)->priv;
}

static inline void doorbell_write(struct bnxt *bnxt, const struct ring *ring,
				  enum doorbell_type type, uint32_t value)
{
	if (likely(!rvt_load(&bnxt->lost)))
		rvt_pci_write64(bnxt->pci, DOORBELL_BAR, ring->doorbell_offset,
				DOORBELL_TYPE(type) | ring->doorbell | value);
}

/** Tells the card where the ring's cursor is. */
static inline void doorbell_ring(struct bnxt *bnxt, const struct ring *ring,
				 enum doorbell_type type)
{
	doorbell_write(bnxt, ring, type, ring->cursor & ring->mask);
}

/** The object behind a number from the card, or NULL. 0 is never one. */
static inline void *handle_find(const struct handles *handles, uint64_t handle)
{
	return likely(handle - 1 < handles->count) ? rvt_acquire(&handles->object[handle - 1])
						   : NULL;
}

static inline void handle_remove(struct handles *handles, uint32_t handle)
{
	if (handle)
		rvt_release(&handles->object[handle - 1], NULL);
}

/* hwrm.c */

int rvt_bnxt_hwrm_open(struct bnxt *bnxt);

/** Sends a request that starts with a struct hwrm_request. The mailbox must be free. */
void rvt_bnxt_hwrm_start(struct bnxt *bnxt, struct command command, void *request, size_t size);

/** EAGAIN while the answer is not there. @p response may be NULL; a short one is zero-filled. */
int rvt_bnxt_hwrm_finish(struct bnxt *bnxt, void *response, size_t size);

/** Both, waiting in between: only while the device opens or closes. */
int rvt_bnxt_hwrm(struct bnxt *bnxt, struct command command, void *request, size_t request_size,
		  void *response, size_t response_size);

/** The same for a request that is one word. */
int rvt_bnxt_hwrm_word(struct bnxt *bnxt, struct command command, uint64_t word, void *response,
		       size_t response_size);

/* function.c and store.c */

int rvt_bnxt_function_open(struct bnxt *bnxt);
int rvt_bnxt_store_open(struct bnxt *bnxt);

/** Has the command sent, with @p word, when the device closes. The last one goes first. */
void rvt_bnxt_defer(struct bnxt *bnxt, struct command command, uint64_t word);
void rvt_bnxt_run_deferred(struct bnxt *bnxt);

int rvt_bnxt_stats_open(struct bnxt *bnxt, struct rvt_dma *memory, uint8_t flags, uint16_t *id);

/** Makes a ring of 16-byte entries, and completes and sends @p request for it. */
int rvt_bnxt_ring_open(struct bnxt *bnxt, struct ring *ring, uint32_t entries, uint64_t path,
		       struct hwrm_ring_alloc *request);
int rvt_bnxt_nq_open(struct bnxt *bnxt, struct ring *ring, uint32_t entries, uint64_t path,
		     uint16_t vector);

/* l2.c and link.c */

int rvt_bnxt_l2_open(struct bnxt *bnxt);
void rvt_bnxt_l2_free(struct bnxt *bnxt);
int rvt_bnxt_link_open(struct bnxt *bnxt);

/** Under l2.lock: the time and the way out, for a call on bnxt->ip. */
struct rvt_ip_call rvt_bnxt_ip_call(struct bnxt *bnxt);

/** Frames, events and the commands that they cause, unless another thread is at it. */
unsigned int rvt_bnxt_l2_poll(struct bnxt *bnxt);

/** Under l2.lock: the events, and the commands. */
unsigned int rvt_bnxt_link_poll(struct bnxt *bnxt);

/* health.c and steward.c */

/** An open_engine(), since the steward may raise events only once the device is whole. */
int rvt_bnxt_steward_start(struct rvt_engine *engine);
void rvt_bnxt_steward_stop(struct bnxt *bnxt);

int rvt_bnxt_health_open(struct bnxt *bnxt);

/** Reads the health registers if that is due. */
void rvt_bnxt_health_check(struct bnxt *bnxt);

/** Gives the card up, saying why: stops its DMA, and has every QP flushed. Returns EIO. */
RVT_PRINTF(2) int rvt_bnxt_lose(struct bnxt *bnxt, const char *format, ...);

/** The error for a command that cannot be sent because of that. */
int rvt_bnxt_fail_lost(struct bnxt *bnxt, struct command command);

/* rcfw.c and roce.c */

int rvt_bnxt_rcfw_open(struct bnxt *bnxt);

/** Sends a request that starts with a struct rcfw_request, and waits; under the device's mutex. */
int rvt_bnxt_rcfw(struct bnxt *bnxt, struct command command, void *request, size_t size,
		  uint32_t *id);

/** Its two halves, for a caller that can explain a refusal: rcfw.reply.status shows one. */
int rvt_bnxt_rcfw_ask(struct bnxt *bnxt, struct command command, void *request, size_t size);
int rvt_bnxt_rcfw_fail_refused(struct bnxt *bnxt, struct command command);

/** Under rcfw.lock: sends one, and never hears how it went. False if the channel is full. */
bool rvt_bnxt_rcfw_post(struct bnxt *bnxt, struct command command, void *request, size_t size);

/** Destroys something. The memory goes next, so a card that refuses is given up. */
void rvt_bnxt_rcfw_destroy(struct bnxt *bnxt, struct command command, uint64_t word);

/** Replies and RoCE events, unless another thread is at it. Under the token or the mutex. */
unsigned int rvt_bnxt_rcfw_poll(struct bnxt *bnxt);

int rvt_bnxt_roce_open(struct bnxt *bnxt);
void rvt_bnxt_roce_free(struct bnxt *bnxt);

/** Under the device's mutex. A number is reused as late as can be. */
int rvt_bnxt_handle_add(struct handles *handles, void *object, uint32_t *handle);

/** Points a queue at the doorbell page, once the firmware has given it an ID. */
static inline void ring_set_id(const struct bnxt *bnxt, struct ring *ring, uint32_t id)
{
	ring->id = id;
	ring->doorbell = DOORBELL_QUEUE(id);
	ring->doorbell_offset = bnxt->roce_doorbell;
}

#endif
