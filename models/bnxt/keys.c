/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory regions and windows. A key is an id of 24 bits and a tag of 8. */
#include "models/bnxt/roce.h"

#define PHYSICAL_LKEY 0xffffffff
#define ALL_RIGHTS 0x1f
#define REMOTE_RIGHTS (REMOTE_READ | REMOTE_WRITE | REMOTE_ATOMIC)
#define ZERO_BASED 0x20
#define LENGTH_40_BITS ((1ull << 40) - 1)
#define PAGE_SHIFT_1G 30

static bool is_window(const struct key *key)
{
	return key->type >= KEY_WINDOW_1;
}

static struct key *find_valid(const struct thor *card, uint32_t value, uint32_t pd)
{
	struct key *key = rvt_thor_find(card, KEYS, value >> 8);

	return key && key->valid && key->value == value && key->pd == pd ? key : NULL;
}

static bool covers(const struct key *key, uint64_t address, uint64_t length)
{
	return address >= key->start && length <= key->length &&
	       address - key->start <= key->length - length;
}

static struct key *check(const struct thor *card, const struct qp *qp, uint32_t pd, uint32_t value,
			 uint64_t address, uint64_t length, unsigned int rights)
{
	struct key *key = find_valid(card, value, pd);

	if (!key || (key->rights & rights) != rights || !covers(key, address, length))
		return NULL;
	if (is_window(key) && !(rights & REMOTE_RIGHTS))
		return NULL;
	return key->type <= KEY_WINDOW_1 || key->qpn == qp->number ? key : NULL;
}

struct key *rvt_thor_check_key(struct thor *card, const struct qp *qp, uint32_t value,
			       uint64_t address, uint64_t length, unsigned int rights)
{
	return check(card, qp, qp->pd, value, address, length, rights);
}

bool rvt_thor_key_io(struct thor *card, const struct key *key, uint64_t address, void *data,
		     size_t length, bool write)
{
	uint64_t offset = key_offset(key, address);

	return write ? rvt_thor_write(card, &key->pages, offset, data, length)
		     : rvt_thor_read(card, &key->pages, offset, data, length);
}

bool rvt_thor_wqe_io(struct thor *card, const struct qp *qp, const struct wqe *wqe, uint32_t offset,
		     void *data, uint32_t length, bool write)
{
	static const struct key physical;
	uint32_t pd = wqe->type == WQE_RECEIVE && qp->srq ? qp->srq->pd : qp->pd;

	for (unsigned int i = 0; i < wqe->sges && length; i++) {
		const uint8_t *sge = wqe->bytes + WQE_HEADER + i * SLOT_SIZE;
		uint64_t address = get64(sge, 0);
		uint32_t value = get32(sge, 8), size = get32(sge, 12), piece;
		const struct key *key = &physical;

		if (offset >= size) {
			offset -= size;
			continue;
		}
		if (value != PHYSICAL_LKEY || !(qp->flags & RESERVED_LKEY))
			key = check(card, qp, pd, value, address, size, write ? LOCAL_WRITE : 0);
		piece = RTE_MIN(length, size - offset);
		if (!key || !rvt_thor_key_io(card, key, address + offset, data, piece, write))
			return false;
		data = RTE_PTR_ADD(data, piece);
		length -= piece;
		offset = 0;
	}
	return true;
}

static void unbind(struct key *key)
{
	if (key->parent)
		key->parent->object.users--;
	key->parent = NULL;
	key->valid = false;
}

/* The key must be valid. Any QP of its domain may invalidate it, but only a window's own peer. */
bool rvt_thor_invalidate(struct thor *card, const struct qp *qp, uint32_t value, bool remote)
{
	struct key *key = find_valid(card, value, qp->pd);

	if (!key || !key->fast || key->object.users)
		return false;
	if (remote && is_window(key) && key->qpn != qp->number)
		return false;
	if (!is_window(key) && key->length)
		rvt_thor_check_kept(card, &key->pages);
	unbind(key);
	return true;
}

/* Linux uses every power of two, not only those that its header names. */
static bool is_page_size(unsigned int shift)
{
	return shift >= PAGE_SHIFT_4K && shift <= PAGE_SHIFT_1G;
}

/* Gives a region its memory. Its addresses, rights and pages are set. */
static bool map_region(struct thor *card, struct key *key, bool zero_based)
{
	const struct pages *pages = &key->pages;

	if (!is_page_size(pages->shift) || (pages->levels && !is_page_size(pages->table_shift))) {
		rvt_thor_refuse(card, "there are no pages of 2^%u bytes under tables of 2^%u",
				pages->shift, pages->table_shift);
		return false;
	}
	key->offset = key->start % (1ull << pages->shift);
	if (zero_based)
		key->start = 0;
	/* Without a table a physical region is contiguous, however long. */
	key->valid = (key->type == KEY_PHYSICAL && !pages->levels) || !key->length ||
		     rvt_thor_check_pages(card, pages, key->offset + key->length, false);
	return key->valid;
}

static bool fast_register(struct thor *card, const struct qp *qp, const uint8_t *wqe)
{
	struct key *key = rvt_thor_find(card, KEYS, get32(wqe, 4) >> 8);

	if (!(qp->flags & FAST_REGISTRATION) || !key || !key->fast || is_window(key) ||
	    key->valid || key->pd != qp->pd)
		return false;
	key->value = get32(wqe, 4);
	key->rights = wqe[2] & ALL_RIGHTS;
	key->length = get64(wqe, 8) & LENGTH_40_BITS;
	key->start = get64(wqe, 24);
	key->pages = (struct pages){
		.root = get64(wqe, 16),
		.levels = wqe[15] >> 6,
		.shift = PAGE_SHIFT_4K + (wqe[3] & 0x1f),
		.table_shift = PAGE_SHIFT_4K + (wqe[15] & 0x1f),
	};
	return map_region(card, key, wqe[3] & ZERO_BASED);
}

static bool bind_window(struct thor *card, const struct qp *qp, const uint8_t *wqe)
{
	struct key *window = rvt_thor_find(card, KEYS, get32(wqe, 12) >> 8);
	struct key *parent = find_valid(card, get32(wqe, 8), qp->pd);
	uint64_t address = get64(wqe, 16), length = get64(wqe, 24) & LENGTH_40_BITS;
	unsigned int rights = wqe[2] & REMOTE_RIGHTS;
	unsigned int needed = WINDOW_BIND | (rights & ~REMOTE_READ ? LOCAL_WRITE : 0);
	bool zero_based = wqe[4] & 1, type_2 = wqe[4] & 2;

	if (!window || !is_window(window) || window->pd != qp->pd || wqe[2] != rights ||
	    type_2 != (window->type != KEY_WINDOW_1) || (type_2 ? window->valid : zero_based))
		return false;
	if ((length || type_2) &&
	    (!parent || is_window(parent) || !covers(parent, address, length) ||
	     (parent->rights & needed) != needed))
		return false;
	unbind(window);
	window->value = get32(wqe, 12);
	if (!length && !type_2)
		return true;
	window->valid = true;
	window->rights = rights;
	window->qpn = qp->number;
	window->start = zero_based ? 0 : address;
	window->length = length;
	window->offset = key_offset(parent, address);
	window->pages = parent->pages;
	window->parent = parent;
	parent->object.users++;
	return true;
}

bool rvt_thor_run_local(struct thor *card, const struct qp *qp, const struct wqe *wqe)
{
	if (wqe->type == WQE_INVALIDATE)
		return rvt_thor_invalidate(card, qp, get32(wqe->bytes, 4), false);
	if (wqe->type == WQE_FAST_REGISTER)
		return fast_register(card, qp, wqe->bytes);
	return bind_window(card, qp, wqe->bytes);
}

static int allocate_key(struct thor *card, const uint8_t *in, uint8_t *out)
{
	const uint8_t consumer_owns_tag = 0x20;
	enum key_type type = in[24] & 0xf;
	struct key *key;

	if (type > KEY_WINDOW_2B)
		return rvt_thor_refuse(card, "there are no keys of type %u", type);
	key = rvt_thor_new(card, KEYS, sizeof(*key));
	if (!key)
		return FW_NO_RESOURCE;
	key->type = type;
	key->fast = type != KEY_MR && type != KEY_WINDOW_1 && (in[25] & consumer_owns_tag);
	key->value = key->object.id << 8 | draw(card, 256);
	key->handle = get64(in, 16);
	key->pd = get32(in, 28);
	put32(out, CREQ_ID, key->value);
	return FW_OK;
}

/* The tag of a window or a fast region moves on without firmware's knowledge. */
static struct key *need_key(struct thor *card, uint32_t value)
{
	struct key *key = rvt_thor_need(card, KEYS, value >> 8);

	if (!key || key->value == value || key->fast || is_window(key))
		return key;
	rvt_thor_refuse(card, "key %#x has the wrong tag", value);
	return NULL;
}

static int register_region(struct thor *card, const uint8_t *in, uint8_t *out)
{
	struct key *key = need_key(card, get32(in, 20));

	if (!key)
		return FW_INVALID;
	if (key->valid || is_window(key))
		return rvt_thor_refuse(card, "key %#x is not a free region", key->value);
	key->rights = in[17] & ALL_RIGHTS;
	key->start = get64(in, 32);
	key->length = get64(in, 40);
	key->pages = (struct pages){get64(in, 24), in[16] & 3, in[16] >> 2 & 0x1f, in[18] & 0x1f};
	put32(out, CREQ_ID, key->value);
	return map_region(card, key, in[17] & ZERO_BASED) ? FW_OK : FW_INVALID;
}

/* Windows are bound by programs, unseen by a driver, so their being in the way is no violation. */
static int release(struct thor *card, struct key *key, uint8_t *out)
{
	put32(out, CREQ_ID, key->value);
	put32(out, 12, key->parent ? key->parent->object.id : key->object.users);
	if (key->object.users)
		return FW_FAILED;
	if (key->valid && key->type == KEY_MR && key->length)
		rvt_thor_check_kept(card, &key->pages);
	unbind(key);
	return FW_OK;
}

static int deregister_region(struct thor *card, const uint8_t *in, uint8_t *out)
{
	struct key *key = need_key(card, get32(in, 16));

	return key ? release(card, key, out) : FW_INVALID;
}

static int deallocate_key(struct thor *card, const uint8_t *in, uint8_t *out)
{
	struct key *key = need_key(card, get32(in, 20));

	if (!key)
		return FW_INVALID;
	if ((in[16] & 0xf) != key->type)
		return rvt_thor_refuse(card, "key %#x has type %u, not %u", key->value, key->type,
				       in[16] & 0xf);
	if (release(card, key, out))
		return FW_FAILED;
	rvt_thor_delete(card, KEYS, key);
	return FW_OK;
}

const struct command rvt_thor_key_commands[] = {
	{0x0d, "ALLOCATE_MRW", 32, 0, DID_INITIALIZE, allocate_key},
	{0x0e, "DEALLOCATE_KEY", 24, 0, DID_INITIALIZE, deallocate_key},
	{0x0f, "REGISTER_MR", 48, 0, DID_INITIALIZE, register_region},
	{0x10, "DEREGISTER_MR", 24, 0, DID_INITIALIZE, deregister_region},
	{0},
};
