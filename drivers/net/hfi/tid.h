/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * TID RDMA. A transfer is cut into segments. The end that receives one gives its pages to its chip,
 * and sends the other end their names, the TIDs. The chip then places each packet, checks its PSN
 * against a flow, and shows the driver only the last header, or those that follow a gap.
 *
 * A flow's PSN is a generation and a sequence number. The chip discards the payload of any other
 * generation, so taking a new one shuts out whatever is still on its way.
 */
#ifndef RVT_HFI_TID_H
#define RVT_HFI_TID_H

#include "drivers/net/hfi/hfi.h"
#include "transport/extension.h"

#define TID_PAGE 4096u
#define TID_MAX_PAGES (HFI_MAX_SEGMENT / TID_PAGE)
#define TID_PAIRS (TID_MAX_PAGES / 2) /* of each flow: enough for a segment of single pages */
#define TID_JOB_KEY 32
#define TID_READ_SEGMENTS 6 /* in flight on one QP */
#define TID_WRITE_SEGMENTS 4
#define TID_RING 8   /* holds either */
#define TID_WRITES 8 /* requests that a peer may have under way */
#define TID_FETCHES 16
#define TID_RESPONSES 32 /* no fewer than the transport then remembers */

#define TID_SEQUENCE_BITS 11
#define TID_SEQUENCE_END 0x7ff /* the last number of a generation is RESYNC's */
#define TID_NO_GENERATION 0xfffff

enum tid_opcode {
	TID_WRITE_REQUEST = HFI_FIRST_KDETH_OPCODE,
	TID_WRITE_RESPONSE,
	TID_WRITE_DATA,
	TID_WRITE_DATA_LAST,
	TID_READ_REQUEST,
	TID_READ_RESPONSE,
	TID_RESYNC,
	TID_ACK,
};

/** The words after the BTH. Opcodes give the same places different uses. */
enum tid_word {
	TID_KDETH,
	TID_KEY,
	TID_AETH = 2,
	TID_ADDRESS_HIGH = 2,
	TID_ADDRESS_LOW,
	TID_RKEY,
	TID_LENGTH,
	TID_FLOW_PSN,
	TID_FLOW_QP,
	TID_VERBS_QP,
	TID_WORDS,

	TID_ACK_FLOW_PSN = 5,
	TID_ACK_VERBS_PSN,
	TID_READ_VERBS_PSN,
};

/** In host order. To send one, its opcode, qpn, psn and own words are enough. */
struct tid_header {
	uint8_t opcode;
	uint32_t qpn, psn;
	uint32_t word[TID_WORDS];
};

struct tid_arrival {
	struct rvt_header common;
	struct tid_header tid;
	bool out_of_sequence; /* says the chip, which placed it even so */
};

/** A segment that the chip may write to. */
struct tid_segment {
	uint32_t psn; /* the QP's, not the flow's */
	uint32_t length;
	int32_t first, end; /* sequence numbers; a RESYNC can take first below 0 */
	uint32_t pair, pairs;
	bool requested;			/* of a read: in this generation */
	bool bounced, is_last;		/* of a write */
	struct ibv_sge target;		/* of a write, with the rkey */
	const struct rvt_send_wqe *wqe; /* of a read */
};

/** A flow and its share of the receive array. Both rings' cursors run free. */
struct tid_flow {
	struct tid_user *user;
	uint32_t index, generation;
	int32_t end; /* the next segment's first sequence number */
	uint32_t oldest, count;
	struct tid_segment segment[TID_RING];
	uint32_t free_pair, pairs_in_use;
	uint32_t tid[TID_PAIRS];
	const struct rvt_mr *region[2 * TID_PAIRS];
};

/** One direction of a QP, as it holds a flow or waits for one. */
struct tid_user {
	struct tid_qp *owner;
	struct tid_flow *flow;
	bool waiting;
	TAILQ_ENTRY(tid_user) link;
};

struct hfi_expected {
	struct tid_flow flow[HFI_FLOWS];
	TAILQ_HEAD(, tid_user) waiters;
	uint64_t waits;	       /* how often one has joined that queue */
	uint32_t generation;   /* the newest that any flow was given */
	struct rvt_dma bounce; /* a segment for each flow */
};

/** A segment that the peer has made ready. */
struct tid_offer {
	uint32_t qpn, generation;
	int32_t first, end;
	uint32_t tid[TID_MAX_PAGES];
};

struct tid_reader {
	struct tid_user user;
	uint32_t seen_psn;	   /* the flow's, when the retry timer last looked */
	unsigned int fresh_starts; /* since a segment last arrived */
};

/** The one write that a QP has under way. Its offers are from requester.acked_psn to offered. */
struct tid_writer {
	const struct rvt_send_wqe *wqe; /* or NULL */
	uint32_t segment_size, offered;
	uint32_t generation, retired_generation;
	int32_t next;	/* the sequence number to send */
	int32_t unsent; /* the first that has never gone, and so cannot be acknowledged */
	bool resyncing, asked_again;
	struct tid_offer offer[TID_RING];
};

/** Where a peer's writes land. */
struct tid_sink {
	struct tid_user user;
	unsigned int writes;
	uint32_t opened_psn; /* segments before this one have been mapped */
	int32_t next;	     /* the first sequence number that is missing */
	int32_t doubted;     /* until next is here, the chip's count covers damaged data */
	uint64_t idle;	     /* nanoseconds with a flow and no progress */
	bool nak_sent, answer_due;
	struct tid_header answer, last_ack, resync_ack;
};

struct tid_peer {
	uint32_t qpn; /* 0 until TID RDMA is agreed */
	uint32_t segment_size, job_key, read_segments;
	uint64_t patience;
	bool urgent;
	bool takes_requests;
};

struct tid_qp {
	struct rvt_extension hooks; /* first: qp->extension points here */
	struct rvt_qp *qp;
	struct hfi *hfi;

	/* Zero after an error or a reset. */
	struct tid_peer peer;
	bool list_blocked; /* a list of TIDs waits for SDMA to drain, so no data may follow */
	struct tid_reader reader;
	struct tid_writer writer;
	struct tid_sink sink;

	/* The peer's requests, by their place among the transport's responses. */
	bool is_write[TID_RESPONSES];
	struct tid_offer read[TID_RESPONSES];
};

static inline struct tid_qp *tid_of(const struct rvt_qp *qp)
{
	return (struct tid_qp *)qp->extension;
}

static inline uint32_t tid_psn(uint32_t generation, int32_t sequence)
{
	return ((generation << TID_SEQUENCE_BITS) + sequence) & ~RVT_BTH2_ACK_REQUEST;
}

static inline uint32_t tid_generation(uint32_t psn)
{
	return psn >> TID_SEQUENCE_BITS & TID_NO_GENERATION;
}

static inline int32_t tid_sequence(uint32_t psn)
{
	return (int32_t)(psn & TID_SEQUENCE_END);
}

static inline uint32_t tid_next_generation(uint32_t generation)
{
	return (generation + 1) % TID_NO_GENERATION;
}

static inline bool tid_is_older(uint32_t generation, uint32_t than)
{
	return ((generation - than) & TID_NO_GENERATION) >= TID_NO_GENERATION / 2;
}

static inline uint32_t tid_flow_qpn(const struct tid_flow *flow)
{
	return HFI_KDETH_PREFIX << 16 | flow->index << 11 | HFI_DATA_QUEUE;
}

/** The @p nth oldest. */
static inline struct tid_segment *tid_segment_at(struct tid_flow *flow, uint32_t nth)
{
	return &flow->segment[(flow->oldest + nth) % TID_RING];
}

/** Whether a data packet is of this flow, which may be NULL, and of its present generation. */
static inline bool tid_is_current(const struct tid_flow *flow, const struct tid_header *header)
{
	return flow && header->qpn == tid_flow_qpn(flow) &&
	       tid_generation(header->psn) == flow->generation;
}

/* expected.c */
bool rvt_hfi_take_flow(struct tid_user *user);

/** Also unmaps its segments, or leaves the queue. The next in the queue is scheduled. */
void rvt_hfi_release_flow(struct tid_user *user);
uint32_t rvt_hfi_fresh_generation(struct hfi *hfi);

/** Goes on in @p generation, in which what was sequence number @p from is 0. */
void rvt_hfi_renumber_flow(struct tid_flow *flow, uint32_t generation, int32_t from);

/** The PSN that the chip expects. It stops at a gap. Reads a register. */
uint32_t rvt_hfi_flow_position(const struct tid_flow *flow);

/** Whether each SGE is whole pages of a plain region that is pinned and allows @p access. */
bool rvt_hfi_can_map(const struct rvt_qp *qp, const struct ibv_sge *sge, uint32_t count,
		     unsigned int access);

/**
 * Maps part of a list that has passed that check; with no @p sge, the flow's bounce buffer.
 * Returns NULL if the entries or the generation have no room until older segments are closed.
 */
struct tid_segment *rvt_hfi_open_segment(struct tid_flow *flow, const struct ibv_sge *sge,
					 uint32_t offset, uint32_t length);
void rvt_hfi_close_oldest(struct tid_flow *flow);
struct tid_segment *rvt_hfi_find_segment(struct tid_flow *flow, uint32_t psn);
void *rvt_hfi_bounce_buffer(const struct tid_flow *flow);

/* tid_wire.c. Those that send return false if there is no room. */
bool rvt_hfi_send_control(struct tid_qp *tid, const struct tid_header *header);

/** Adds the flow and the TIDs of @p segment. */
bool rvt_hfi_send_offer(struct tid_flow *flow, const struct tid_segment *segment,
			struct tid_header *header);

/** Returns false unless it is an offer for @p length bytes, in whole packets. */
bool rvt_hfi_parse_offer(const struct rvt_qp *qp, const struct tid_arrival *in, uint32_t length,
			 struct tid_offer *offer);

/** Aims @p packet, which has its payload and token, at the @p nth place of @p offer. */
bool rvt_hfi_send_data(struct tid_qp *tid, const struct tid_offer *offer, uint32_t nth,
		       struct tid_header *header, struct rvt_tx_packet *packet);

/** A request for what is left of @p wqe after @p offset, up to @p length bytes. */
struct tid_header rvt_hfi_tid_request(enum tid_opcode opcode, const struct rvt_send_wqe *wqe,
				      uint32_t psn, uint32_t offset, uint32_t length);

/* tid_read.c: both ends of a read. */
uint32_t rvt_hfi_request_read(struct tid_qp *tid, const struct rvt_send_wqe *wqe, uint32_t psn);
void rvt_hfi_receive_read_data(struct tid_qp *tid, const struct tid_arrival *in);
void rvt_hfi_note_read_gap(struct tid_qp *tid);
bool rvt_hfi_accept_read(struct tid_qp *tid, const struct tid_arrival *in, uint32_t index);
bool rvt_hfi_answer_read(struct tid_qp *tid, uint32_t index);

/* tid_write.c: the requester. */
uint32_t rvt_hfi_begin_write(struct tid_qp *tid, const struct rvt_send_wqe *wqe);
bool rvt_hfi_request_write(struct tid_qp *tid);
void rvt_hfi_receive_write_offer(struct tid_qp *tid, const struct tid_arrival *in);
void rvt_hfi_receive_write_ack(struct tid_qp *tid, const struct tid_arrival *in);
unsigned int rvt_hfi_send_write_data(struct tid_qp *tid);

/* tid_sink.c: the responder. */
enum rvt_verdict rvt_hfi_accept_write(struct tid_qp *tid, struct rvt_response *response);
bool rvt_hfi_answer_write(struct tid_qp *tid, struct rvt_response *response);
void rvt_hfi_receive_write_data(struct tid_qp *tid, const struct tid_arrival *in);

/** The chip has placed a damaged packet out of sequence, in a segment that is still open. */
void rvt_hfi_note_write_damage(struct tid_qp *tid, int32_t sequence);
void rvt_hfi_receive_resync(struct tid_qp *tid, const struct tid_arrival *in);
bool rvt_hfi_send_write_ack(struct tid_qp *tid);

/** A write's memory has gone: gives up all that are under way, and fails the QP. */
void rvt_hfi_refuse_writes(struct tid_qp *tid);
void rvt_hfi_watch_sink(struct tid_qp *tid, uint64_t elapsed);

#endif
