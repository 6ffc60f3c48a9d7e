/* SPDX-License-Identifier: BSD-3-Clause */
/* The backing store: host memory for the card's contexts. Its size sets RoCE's limits. */
#include "models/bnxt/card.h"

#define FILL_BYTE 0xa5
#define FILL_MASK 0x2d /* with one byte an entry: QP, CQ, VNIC and MRAV */
#define QP1_ENTRIES 2
#define L2_ENTRIES 40
#define VNIC_ENTRIES 8
#define RING_TABLE_ENTRIES 128
#define STAT_ENTRIES 32
#define MRAV_UNIT 1024
#define STATIC_AHS (128 * 1024)
#define TQM_RINGS 3 /* after the slow-path ring */
#define TQM_LEAST 128
#define TQM_MULTIPLE 32

/* Offsets in the request, but for the last two columns. */
static const struct part {
	const char *name;
	uint32_t enable;
	uint16_t layout, root, count, entry_size;
	uint32_t least, most;
} parts[CONTEXTS] = {
	[C_QP] = {"QP", 1 << 0, 24, 40, 168, 232, QP1_ENTRIES + L2_ENTRIES, 1 << 17},
	[C_SRQ] = {"SRQ", 1 << 1, 25, 48, 172, 236, L2_ENTRIES, 1 << 16},
	[C_CQ] = {"CQ", 1 << 2, 26, 56, 176, 240, L2_ENTRIES, 1 << 18},
	[C_VNIC] = {"VNIC", 1 << 3, 27, 64, 0, 246, 1, VNIC_ENTRIES + RING_TABLE_ENTRIES},
	[C_STAT] = {"STAT", 1 << 4, 28, 72, 180, 248, 1, STAT_ENTRIES},
	[C_MRAV] = {"MRAV", 1 << 14, 38, 152, 220, 252, 1, 1 << 19},
	[C_TIM] = {"TIM", 1 << 15, 39, 160, 224, 254, 1, 1 << 17},
	[C_TQM] = {"TQM", 1 << 5, 29, 80, 184, 250, TQM_LEAST, 1 << 19},
};

static int query_store(struct thor *card, const uint8_t *in __rte_unused, uint8_t *out)
{
	static const struct {
		uint8_t most, entry_size, fill_offset;
	} at[CONTEXTS] = {
		[C_QP] = {8, 16, 74},	[C_SRQ] = {20, 24, 75},	 [C_CQ] = {28, 32, 76},
		[C_VNIC] = {0, 38, 77}, [C_STAT] = {40, 44, 79}, [C_MRAV] = {56, 60, 80},
		[C_TIM] = {64, 62, 0},	[C_TQM] = {52, 46, 0},
	};

	for (enum context context = 0; context < CONTEXTS; context++) {
		put16(out, at[context].entry_size, card->entry_size[context]);
		if (at[context].most)
			put32(out, at[context].most, parts[context].most);
		if (at[context].fill_offset)
			out[at[context].fill_offset] = card->fill_offset[context];
	}
	put16(out, 12, QP1_ENTRIES);
	put16(out, 14, L2_ENTRIES); /* QPs, SRQs and CQs */
	put16(out, 18, L2_ENTRIES);
	put16(out, 26, L2_ENTRIES);
	put16(out, 34, VNIC_ENTRIES);
	put16(out, 36, RING_TABLE_ENTRIES);
	put32(out, 48, TQM_LEAST);
	put16(out, 68, card->options.split_mrav ? MRAV_UNIT : 0);
	out[70] = TQM_MULTIPLE;
	out[71] = card->options.fill ? FILL_BYTE : 0;
	put16(out, 72, card->options.fill == 2 ? FILL_MASK : 0);
	out[78] = TQM_RINGS;
	card->fn.did |= DID_STORE_QUERY;
	return FW_OK;
}

static int check_fill(struct thor *card, enum context context, const struct pages *pages,
		      uint64_t length)
{
	bool every_byte = card->options.fill == 1;
	size_t first = every_byte ? 0 : 4 * card->fill_offset[context];
	size_t stride = every_byte ? 1 : card->entry_size[context];
	uint8_t page[1 << PAGE_SHIFT_4K], filled[sizeof(page)];

	if (!card->options.fill || context > C_MRAV || !(every_byte || FILL_MASK & 1 << context))
		return FW_OK;
	memset(filled, FILL_BYTE, sizeof(filled));
	for (uint64_t offset = 0; offset < length; offset += sizeof(page)) {
		size_t size = RTE_MIN(sizeof(page), length - offset);

		if (!rvt_thor_read(card, pages, offset, page, size))
			return FW_INVALID;
		if (every_byte && !memcmp(page, filled, size))
			continue;
		for (size_t i = first; i < size; i += stride)
			if (page[i] != FILL_BYTE)
				return rvt_thor_refuse(card, "%s byte %" PRIu64 " is not filled",
						       parts[context].name, offset + i);
	}
	return FW_OK;
}

/* The fields of the TQM rings are arrays, which @p ring indexes. */
static int check_part(struct thor *card, const uint8_t *in, enum context context, unsigned int ring,
		      uint32_t count)
{
	const struct part *part = &parts[context];
	uint8_t layout = in[part->layout + ring];
	uint64_t length = (uint64_t)count * card->entry_size[context];
	struct pages pages;

	if (!(get32(in, 20) & part->enable << ring))
		return rvt_thor_refuse(card, "%s memory is not enabled", part->name);
	if (get16(in, part->entry_size) != card->entry_size[context])
		return rvt_thor_refuse(card, "%s entries have %u bytes, not %u", part->name,
				       card->entry_size[context], get16(in, part->entry_size));
	if (count < part->least || count > part->most || (context == C_TQM && count % TQM_MULTIPLE))
		return rvt_thor_refuse(card, "%s cannot have %u entries", part->name, count);
	if (!rvt_thor_decode_pages(card, &pages, get64(in, part->root + 8 * ring), layout & 0xf,
				   layout >> 4) ||
	    !rvt_thor_check_pages(card, &pages, length, false))
		return FW_INVALID;
	if (context == C_QP)
		card->fn.store = pages;
	return check_fill(card, context, &pages, length);
}

static void set_limit(struct thor *card, enum kind kind, uint32_t entries)
{
	card->tables[kind].limit = RTE_MIN(entries, card->tables[kind].size);
}

static int check_roce_parts(struct thor *card, const uint8_t *in)
{
	bool split = get32(in, 16) & 2;
	uint32_t field = get32(in, parts[C_MRAV].count), timers = get32(in, parts[C_TIM].count);
	uint32_t ahs = split ? (field & 0xffff) * MRAV_UNIT : STATIC_AHS;
	uint32_t entries = split ? (field >> 16) * MRAV_UNIT + ahs : field;

	if (split && !card->options.split_mrav)
		return rvt_thor_refuse(card, "firmware gave no units to split MRAV by");
	if (check_part(card, in, C_MRAV, 0, entries) || check_part(card, in, C_TIM, 0, timers))
		return FW_INVALID;
	if (entries <= ahs)
		return rvt_thor_refuse(card, "AHs take %u MRAV entries, which leaves no keys", ahs);
	if (timers < get32(in, parts[C_QP].count))
		return rvt_thor_refuse(card, "there are fewer TIM entries than QPs");
	set_limit(card, KEYS, entries - ahs);
	set_limit(card, AHS, ahs);
	return FW_OK;
}

static int configure_store(struct thor *card, const uint8_t *in, uint8_t *out __rte_unused)
{
	static const enum kind limited[] = {[C_QP] = QPS, [C_SRQ] = SRQS, [C_CQ] = CQS};

	if (card->fn.did & DID_STORE)
		return rvt_thor_refuse(card, "there is a backing store already");
	for (enum context context = C_QP; context <= C_CQ; context++) {
		uint32_t count = get32(in, parts[context].count);

		if (check_part(card, in, context, 0, count))
			return FW_INVALID;
		set_limit(card, limited[context], count - parts[context].least);
	}
	if (check_part(card, in, C_VNIC, 0, get16(in, 242) + get16(in, 244)) ||
	    check_part(card, in, C_STAT, 0, get32(in, parts[C_STAT].count)))
		return FW_INVALID;
	for (unsigned int ring = 0; ring <= TQM_RINGS; ring++)
		if (check_part(card, in, C_TQM, ring, get32(in, parts[C_TQM].count + 4 * ring)))
			return FW_INVALID;
	set_limit(card, KEYS, 0);
	if ((get32(in, 20) & parts[C_MRAV].enable) && check_roce_parts(card, in))
		return FW_INVALID;
	card->fn.did |= DID_STORE;
	return FW_OK;
}

const struct command rvt_thor_store_commands[] = {
	{0x192, "FUNC_BACKING_STORE_QCAPS", 16, 104, DID_CAPABILITIES, query_store},
	{0x193, "FUNC_BACKING_STORE_CFG", 336, 16, DID_STORE_QUERY, configure_store},
	{0},
};
