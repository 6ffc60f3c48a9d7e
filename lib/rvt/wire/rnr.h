/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RVT_WIRE_RNR_H
#define RVT_WIRE_RNR_H

#include "wire/header.h"

/**
 * The AETH with which rvtd answers for a process that is stopped: a standard RNR NAK, with the
 * longest wait (655 ms) and the highest MSN. No receive is missing, so it uses up no rnr_retry of
 * an rvt requester. Any other requester counts it as usual.
 */
#define RVT_AETH_STOPPED ((uint32_t)RVT_AETH_RNR << 24 | 0xffffff)

#endif
