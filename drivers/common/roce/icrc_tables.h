/* SPDX-License-Identifier: BSD-3-Clause */
/* What the ICRC's variants share. Polynomials are reflected: bit 0 holds the highest power. */
#ifndef RVT_ROCE_ICRC_TABLES_H
#define RVT_ROCE_ICRC_TABLES_H

#include "drivers/common/roce/icrc.h"

#define RVT_ICRC_POLYNOMIAL 0x1db710641ull
#define RVT_ICRC_RECIPROCAL 0xb4e5b025f7011641ull /* x^95 over the polynomial, rounded down */
#define RVT_ICRC_DISTANCES 64

/** For each 8 of 32 bytes: the factor that gives their share of the CRC. */
struct rvt_icrc_multipliers {
	alignas(32) uint64_t factor[4];
};

/** Entry i is for 32 bytes that 4 i more bytes follow. */
extern struct rvt_icrc_multipliers rvt_icrc_multipliers[RVT_ICRC_DISTANCES]
	__attribute__((visibility("hidden")));

extern const struct rvt_icrc_variant rvt_icrc_avx512, rvt_icrc_vpclmulqdq, rvt_icrc_pclmulqdq;
extern const struct rvt_icrc_variant rvt_icrc_pmull, rvt_icrc_crc32;

#endif
