/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What rvtd must know of a client's RC responders, to keep their peers waiting with RNR NAKs while
 * the client is stopped. Each block of QP numbers has a table, which its holder shares with rvtd.
 * A NAK acknowledges everything before its PSN, so an entry may lag but must never run ahead.
 */
#ifndef RVT_SHM_RESPONDERS_H
#define RVT_SHM_RESPONDERS_H

#include "drivers/net/shm/socket.h"

#define SHM_PSN_MASK 0xffffffu
#define SHM_RESPONDERS_SIZE (SHM_BLOCK_SIZE * sizeof(struct shm_responder))

union shm_connection {
	uint64_t word; /* 0 if there is none */
	struct {
		uint64_t psn : 24; /* every request before it has been carried out */
		uint64_t peer_qpn : 24;
		uint64_t peer_host : 16; /* shm_host_tag() */
	};
};

struct shm_responder {
	_Atomic uint64_t connection; /* union shm_connection */
	_Atomic uint32_t repeats;    /* rvtd's own record, which each response clears */

	/* The QP's own, as the best guess at its peer's. */
	_Atomic uint8_t retry_cnt, rnr_retry;
};

/** A digest of an address. Never 0. */
static inline uint16_t shm_host_tag(const union ibv_gid *gid)
{
	uint64_t mixed = gid->global.subnet_prefix * 31 + gid->global.interface_id;

	return mixed * UINT64_C(0x9e3779b97f4a7c15) >> 48 | 0x8000;
}

static inline bool shm_psn_before(uint32_t a, uint32_t b)
{
	return (a - b) & (SHM_PSN_MASK + 1) / 2;
}

/** Follows a change of the QP's attributes that is about to take effect. */
void rvt_shm_responder_modify(struct shm_responder *responder, const struct ibv_qp_attr *attr,
			      int mask);

/** Follows a packet that the QP sends, if that is a response. */
void rvt_shm_responder_sent(struct shm_responder *responder, const struct rvt_tx_packet *packet);

#endif
