/* SPDX-License-Identifier: BSD-3-Clause */
/* The portable ICRC, the tables of every variant, and the choice between them. */
#include "drivers/common/roce/icrc.h"

#include "drivers/common/ip/wire.h"
#include "drivers/common/roce/icrc_tables.h"

#define ONES(first, count) [RVT_ICRC_LEAD + (first)... RVT_ICRC_LEAD + (first) + (count)-1] = 0xff

/* After the IP header: the UDP checksum, and the BTH's byte of congestion bits. */
#define TRANSPORT_ONES(udp) ONES((udp) + 6, 2), ONES((udp) + 8 + 4, 1)

alignas(RTE_CACHE_LINE_SIZE) const uint8_t rvt_icrc_ones[2][RVT_ICRC_LEAD + RVT_ICRC_SHORT] = {
	{ONES(-RVT_ICRC_LEAD, RVT_ICRC_LEAD), ONES(RVT_IPV4_TOS, 1), ONES(RVT_IPV4_TTL, 1),
	 ONES(RVT_IPV4_CHECKSUM, 2), TRANSPORT_ONES(RVT_IPV4_SIZE)},
	{ONES(-RVT_ICRC_LEAD, RVT_ICRC_LEAD), [RVT_ICRC_LEAD] = 0x0f, ONES(1, 3),
	 ONES(RVT_IPV6_HOP_LIMIT, 1), TRANSPORT_ONES(RVT_IPV6_SIZE)},
};

struct rvt_icrc_variant rvt_icrc_chosen;
struct rvt_icrc_multipliers rvt_icrc_multipliers[RVT_ICRC_DISTANCES];

/* Entry [n][b] is the state after byte b and then n zero bytes. */
static uint32_t slices[8][256];

uint32_t rvt_icrc_extend_bytes(uint32_t state, const uint8_t *data, size_t length)
{
	while (length--)
		state = state >> 8 ^ slices[0][(uint8_t)state ^ *data++];
	return state;
}

static uint32_t extend(uint32_t state, const uint8_t *data, size_t length)
{
	for (; length >= 8; length -= 8, data += 8) {
		uint64_t word = le64toh(RVT_WIRE(64, data)) ^ state;

		state = 0;
#pragma GCC unroll 8
		for (int byte = 0; byte < 8; byte++)
			state ^= slices[7 - byte][(uint8_t)(word >> 8 * byte)];
	}
	return rvt_icrc_extend_bytes(state, data, length);
}

static uint32_t extend_copy(uint32_t state, const uint8_t *data, size_t length, uint8_t *copy)
{
	return extend(state, memcpy(copy, data, length), length);
}

static uint32_t begin(const uint8_t *ip, size_t length, const uint8_t *ones)
{
	uint8_t masked[RVT_ICRC_LEAD + RVT_ICRC_SHORT] = {0};

	length += RVT_ICRC_LEAD;
	for (size_t i = 0; i < length; i += 4)
		RVT_WIRE(32, masked + i) =
			RVT_WIRE(32, ip - RVT_ICRC_LEAD + i) | RVT_WIRE(32, ones + i);
	return extend(UINT32_MAX, masked, length);
}

static bool always(void)
{
	return true;
}

static const struct rvt_icrc_variant portable = {"portable", always,	  begin,
						 extend,     extend_copy, NULL};

const struct rvt_icrc_variant *const rvt_icrc_variants[] = {
#ifdef __x86_64__
	&rvt_icrc_avx512,    &rvt_icrc_vpclmulqdq,
	&rvt_icrc_pclmulqdq,
#elif defined(__aarch64__)
	&rvt_icrc_pmull, &rvt_icrc_crc32,
#endif
	&portable,	     NULL,
};

/* Multiplies by x^bits, modulo the polynomial. Bit 0 holds the highest power. */
static uint32_t shift(uint32_t value, unsigned int bits)
{
	while (bits--)
		value = value >> 1 ^ (value & 1 ? RVT_ICRC_POLYNOMIAL >> 1 : 0);
	return value;
}

static void fill_tables(void)
{
	uint32_t power[RVT_ICRC_DISTANCES + 6] = {1}; /* x^(32 i + 31) */

	for (unsigned int byte = 0; byte < 256; byte++)
		slices[0][byte] = shift(byte, 8);
	for (unsigned int n = 1; n < RTE_DIM(slices); n++)
		for (unsigned int byte = 0; byte < 256; byte++)
			slices[n][byte] =
				rvt_icrc_extend_bytes(slices[n - 1][byte], (const uint8_t *)"", 1);
	for (unsigned int i = 1; i < RTE_DIM(power); i++)
		power[i] = shift(power[i - 1], 32);
	for (unsigned int i = 0; i < RVT_ICRC_DISTANCES; i++)
		rvt_icrc_multipliers[i] = (struct rvt_icrc_multipliers){
			{power[i + 6], power[i + 4], power[i + 2], power[i]}};
}

__attribute__((constructor)) static void choose_variant(void)
{
	const struct rvt_icrc_variant *const *variant = rvt_icrc_variants;

	fill_tables();
	while (!(*variant)->usable())
		variant++;
	rvt_icrc_chosen = **variant;
}
