/* SPDX-License-Identifier: BSD-3-Clause */
/* How an engine reaches memory through keys. Every use checks the key, domain, rights and bounds.
 */
#ifndef RVT_CORE_ACCESS_H
#define RVT_CORE_ACCESS_H

#include "core/qp.h"
#include "util/copy.h"

/** The right to fill a receive, whose keys are those of its SRQ's domain if it came from one. */
#define RVT_ACCESS_RECEIVE (IBV_ACCESS_LOCAL_WRITE | RVT_IN_RECV_PD)
#define RVT_IN_RECV_PD (1u << 31)

/**
 * For windows, fast regions and regions that have lost pages: copies out the grant if the key is
 * valid for this QP.
 */
bool rvt_copy_grant(const struct rvt_qp *qp, uint32_t key, unsigned int access,
		    struct rvt_grant *copy);

static inline bool rvt_grant_allows(const struct rvt_grant *grant, const struct ibv_sge *sge,
				    const struct ibv_pd *pd, unsigned int access)
{
	return likely(grant->pd == pd && (grant->access & access) == access &&
		      rvt_grant_covers(grant, sge->addr, sge->length));
}

/** Where @p sge lies, if a plain region allows @p access to all of it; or NULL. */
static inline void *rvt_find_plain(struct rvt_device *device, const struct ibv_sge *sge,
				   const struct ibv_pd *pd, unsigned int access)
{
	struct rvt_key *entry = rvt_key_entry(&device->keys, sge->lkey);

	if (unlikely(!entry || rvt_acquire(&entry->fixed) != sge->lkey ||
		     !rvt_grant_allows(&entry->grant, sge, pd, access)))
		return NULL;
	return entry->grant.base + (sge->addr - entry->grant.iova);
}

/** The grant that allows @p access to all of @p sge, or NULL. It may be stored in @p spare. */
static inline const struct rvt_grant *rvt_find_grant(const struct rvt_qp *qp,
						     const struct ibv_sge *sge, unsigned int access,
						     struct rvt_grant *spare)
{
	struct rvt_key *entry = rvt_key_entry(&qp->device->keys, sge->lkey);
	const struct ibv_pd *pd = access & RVT_IN_RECV_PD ? qp->recv_pd : qp->pd;
	const struct rvt_grant *grant = spare;

	access &= ~RVT_IN_RECV_PD;
	if (likely(entry && rvt_acquire(&entry->fixed) == sge->lkey))
		grant = &entry->grant;
	else if (!rvt_copy_grant(qp, sge->lkey, access, spare))
		return NULL;
	return likely(rvt_grant_allows(grant, sge, pd, access)) ? grant : NULL;
}

static inline const struct rvt_fast_page *rvt_fast_page_at(const struct rvt_grant *grant,
							   uint64_t addr)
{
	return &grant->mr->page[addr / RVT_FAST_REG_PAGE - grant->iova / RVT_FAST_REG_PAGE];
}

/** The longest contiguous start of a range that the grant covers. */
static inline struct rvt_piece rvt_grant_piece(const struct rvt_grant *grant, uint64_t addr,
					       uint32_t length)
{
	uint32_t in_page = addr % RVT_FAST_REG_PAGE;

	if (likely(grant->base))
		return (struct rvt_piece){grant->base + (addr - grant->iova), length, grant->mr};
	return (struct rvt_piece){rvt_fast_page_at(grant, addr)->addr + in_page,
				  RTE_MIN(length, RVT_FAST_REG_PAGE - in_page), NULL};
}

/** Whether the piece at @p addr still has its pages. Only a copied grant can have lost any. */
bool rvt_piece_is_intact(const struct rvt_grant *grant, uint64_t addr, struct rvt_piece piece);

/**
 * Copies with the last byte last, since programs spin on it; an aligned last word goes whole.
 * Returns false if the memory faults.
 */
static __rte_always_inline bool rvt_place(uint8_t *to, const uint8_t *from, uint32_t length)
{
	const uint32_t word = sizeof(uint64_t);

	if (likely(length >= word && (uintptr_t)(to + length) % word == 0)) {
		length -= word;
		return (!length || rvt_try_copy(to, from, length)) &&
		       rvt_try_move(to + length, from + length, word, true);
	}
	length--;
	return rvt_try_copy(to, from, length) && rvt_try_move(to + length, from + length, 1, true);
}

/*
 * Walks @p length bytes of an SGE list from @p offset on; the list is known to be that long. Fills
 * them from @p data, or else lists them in @p packet. Always inlined, so that one of those goes.
 */
static __rte_always_inline bool rvt_walk_sges(const struct rvt_qp *qp, const struct ibv_sge *sge,
					      uint32_t offset, uint32_t length, unsigned int access,
					      const uint8_t *data, struct rvt_tx_packet *packet)
{
	while (length) {
		const struct rvt_grant *grant;
		struct rvt_grant spare;
		struct rvt_piece piece;

		while (offset >= sge->length)
			offset -= sge++->length;
		grant = rvt_find_grant(qp, sge, access, &spare);
		if (unlikely(!grant))
			return false;
		piece = rvt_grant_piece(grant, sge->addr + offset,
					RTE_MIN(length, sge->length - offset));
		if (unlikely(grant == &spare) &&
		    !rvt_piece_is_intact(grant, sge->addr + offset, piece))
			return false;
		if (packet)
			packet->piece[packet->piece_count++] = piece;
		else if (likely(rvt_place(piece.addr, data, piece.length)))
			data += piece.length;
		else
			return false;
		offset += piece.length;
		length -= piece.length;
	}
	return true;
}

/** Makes part of an SGE list the payload of a packet. */
static __rte_always_inline bool rvt_gather(const struct rvt_qp *qp, const struct ibv_sge *sge,
					   uint32_t offset, uint32_t length, unsigned int access,
					   struct rvt_tx_packet *packet)
{
	packet->payload_length = length;
	packet->piece_count = 0;
	return rvt_walk_sges(qp, sge, offset, length, access, NULL, packet);
}

/** Copies @p data into part of an SGE list. */
static __rte_always_inline bool rvt_scatter(const struct rvt_qp *qp, const struct ibv_sge *sge,
					    uint32_t offset, const void *data, uint32_t length,
					    unsigned int access)
{
	return rvt_walk_sges(qp, sge, offset, length, access, data, NULL);
}

#endif
