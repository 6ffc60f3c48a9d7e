/* SPDX-License-Identifier: BSD-3-Clause */
/* The tuning of the link for its cable, and what the fabric manager may read of that cable. */
#ifndef RVT_HFI_CABLE_H
#define RVT_HFI_CABLE_H

#include "drivers/net/hfi/qsfp.h"

bool rvt_hfi_needs_module(const struct hfi *hfi);

/**
 * EAGAIN if the I2C bus or the module is not ready; EINPROGRESS while the module powers up; ENOTSUP
 * if the cable is refused.
 */
int rvt_hfi_tune(struct hfi *hfi);

/** Turns an active module's transmitters off. The next tuning turns them on. */
void rvt_hfi_stop_transmitters(struct hfi *hfi);

/** Reads the module's memory for CableInfo. False if the range is bad, or it cannot be read. */
bool rvt_hfi_read_cable(struct hfi *hfi, unsigned int address, uint8_t *data, size_t length);

#endif
