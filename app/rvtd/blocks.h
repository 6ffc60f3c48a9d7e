/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whose each block of QP numbers is. Peers go on sending to a dead QP for a while, and that must
 * not reach another user. So a block rests after its client has gone, and counts as its user's.
 */
#ifndef RVTD_BLOCKS_H
#define RVTD_BLOCKS_H

#include "app/rvtd/users.h"
#include "drivers/net/shm/responders.h"

struct rvtd_block {
	uint16_t number;
	struct rvtd_user *user;	    /* or NULL */
	struct rvtd_client *client; /* NULL while it rests */
	uint64_t released_at;
	TAILQ_ENTRY(rvtd_block) link;	  /* in the client's list, or else in the user's */
	struct shm_responder *responders; /* the client's, or NULL */
	uint64_t patience;		  /* the client's, in nanoseconds */
};

/** Fills in SHM_BLOCKS zeroed ones, as the last rvtd on @p socket left them. */
int rvtd_open_blocks(struct rvtd_block *table, const char *socket);

/**
 * Gives a client the block, of SHM_BLOCKS in @p table, whose name it holds. After EADDRINUSE,
 * @p other is one that it could have instead.
 */
int rvtd_claim_block(struct rvtd_block *table, struct rvtd_client *client, uint16_t number,
		     uint16_t *other);
void rvtd_release_blocks(struct rvtd_client *client);

/** Whether it is certain that no process has this block, attached or not. It calls the holder. */
bool rvtd_is_vacant(uint16_t number);

#endif
