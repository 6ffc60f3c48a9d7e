/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * What a test can ask of the model of Broadcom's Thor (BCM575xx).
 *
 * Most faults are options, for rvt_model_create() or rvt_model_set(). This header has those that
 * name a QP, and the counts. Call these as any function of a model: never while its host does.
 */
#ifndef RVT_MODELS_BNXT_THOR_H
#define RVT_MODELS_BNXT_THOR_H

#include "models/pci/model.h"

extern const struct rvt_model_type rvt_bnxt_model;

/** Values of the option "firmware". A function-level reset revives it. */
enum rvt_thor_firmware {
	RVT_THOR_ALIVE,
	RVT_THOR_FROZEN,    /* the heartbeat stops, and so does everything else */
	RVT_THOR_RESTARTED, /* the reset count changes, and every object is gone */
	RVT_THOR_CRASHED,   /* a fatal RESET_NOTIFY and a bad status, then as if frozen */
};

/** Since the model was made. Register reads are in struct rvt_model. */
struct rvt_thor_counts {
	uint64_t commands;	    /* on both firmware channels */
	uint64_t failed_commands;   /* by "fail_command" and "drop_command" */
	uint64_t commands_to_dead;  /* sent while "firmware" was set */
	uint64_t doorbells;	    /* of any kind */
	uint64_t send_doorbells;    /* RoCE send queues */
	uint64_t receive_doorbells; /* RoCE receive queues, shared ones too */
	uint64_t cqes, coalesced;   /* the second: signalled sends with no CQE of their own */
	uint64_t unread_cqes;	    /* now: written, and not yet covered by a doorbell */
	uint64_t echoes;	    /* answers to "echo" */
	uint64_t frames_sent, frames_dropped, retries;
	uint64_t wire_bytes, local_bytes; /* sent on the cable; to the card's other functions */
	uint64_t objects;		  /* now: rings, filters, QPs, keys and so on */
};

struct rvt_thor_counts rvt_thor_counts(const struct rvt_model *model);

/*
 * Each of these writes one thing at once and nothing else, in any state of the QP, so that a test
 * can compose any ending. "hold=1" keeps posted sends waiting for them. All but a success leave
 * the QP in the error state. They return false, through rvt_fail(), if the QP or the requests do
 * not exist.
 */

/** One CQE that retires the next @p count sends. The last of them has the card's @p status. */
bool rvt_thor_complete_sends(struct rvt_model *model, uint32_t qpn, unsigned int count,
			     uint8_t status);

#define RVT_THOR_HARDWARE_FLUSH 8

/** An empty message in the next receive. A hardware flush uses up a receive only of an SRQ. */
bool rvt_thor_complete_receive(struct rvt_model *model, uint32_t qpn, uint8_t status);

#define RVT_THOR_NO_INDEX (-1)

/** A TERM CQE in each of the QP's CQs, by which the next @p delivered sends have succeeded. */
bool rvt_thor_terminate(struct rvt_model *model, uint32_t qpn, int delivered);

/** A QP error on the CREQ. */
bool rvt_thor_report_qp_error(struct rvt_model *model, uint32_t qpn);

/** Shows @p watch each Ethernet frame that the card sends. A frame that gets false is lost. */
void rvt_thor_watch(struct rvt_model *model,
		    bool (*watch)(void *arg, const uint8_t *frame, size_t length), void *arg);

#endif
