/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICRC by aarch64's CRC32 instructions, for processors without PMULL. */
#include "drivers/common/ip/wire.h"
#include "drivers/common/roce/icrc_tables.h"

#include <arm_acle.h>
#include <sys/auxv.h>

#define TARGET __attribute__((target("+crc")))

static TARGET uint32_t begin(const uint8_t *ip, size_t length, const uint8_t *ones)
{
	const uint8_t *data = ip - RVT_ICRC_LEAD;
	uint32_t state = UINT32_MAX;

	for (size_t at = 0; at < RVT_ICRC_LEAD + length; at += 4)
		state = __crc32w(state, RVT_WIRE(32, data + at) | RVT_WIRE(32, ones + at));
	return state;
}

static TARGET uint32_t extend(uint32_t state, const uint8_t *data, size_t length)
{
	for (; length >= 8; length -= 8, data += 8)
		state = __crc32d(state, RVT_WIRE(64, data));
	return length ? __crc32w(state, RVT_WIRE(32, data)) : state;
}

static TARGET uint32_t extend_copy(uint32_t state, const uint8_t *data, size_t length,
				   uint8_t *copy)
{
	return extend(state, memcpy(copy, data, length), length);
}

static bool usable(void)
{
	return getauxval(AT_HWCAP) & HWCAP_CRC32;
}

const struct rvt_icrc_variant rvt_icrc_crc32 = {"crc32", usable, begin, extend, extend_copy, NULL};
