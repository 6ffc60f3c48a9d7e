/* SPDX-License-Identifier: BSD-3-Clause */
/* The QSFP module's memory (SFF-8636), over a bit-banged I2C bus. */
#ifndef RVT_HFI_QSFP_H
#define RVT_HFI_QSFP_H

#include "drivers/net/hfi/hfi.h"

/* Addresses are those of CableInfo: 128 bytes of lower memory, and then each upper page. */
#define QSFP_HALF 128
#define QSFP_PAGE_3(offset) (3 * QSFP_HALF + (offset))
#define QSFP_SIZE (5 * QSFP_HALF)

enum {
	QSFP_STATUS = 2,
	QSFP_TX_DISABLE = 86,
	QSFP_POWER = 93,
	QSFP_RETIMERS = 98,
	QSFP_PAGE_SELECT = 127,
	QSFP_FEATURES = 129,
	QSFP_TECHNOLOGY = 147,
	QSFP_LOSS = 189, /* in dB, at 12.9 GHz */
	QSFP_SIGNAL_OPTIONS = 193,
	QSFP_RETIMER_OPTIONS = 194,
	QSFP_BIT_RATE = 222, /* in 250 Mb/s */
	QSFP_SIGNAL_LIMITS = QSFP_PAGE_3(224),
	QSFP_AMPLITUDES = QSFP_PAGE_3(225),
	QSFP_TX_EQUALISER = QSFP_PAGE_3(234), /* these three have four bits for each lane */
	QSFP_RX_EMPHASIS = QSFP_PAGE_3(236),
	QSFP_RX_AMPLITUDE = QSFP_PAGE_3(238),
	QSFP_TX_ADAPTS = QSFP_PAGE_3(241),
};

#define QSFP_STATUS_NOT_READY 0x1
#define QSFP_STATUS_ONE_PAGE 0x4
#define QSFP_ALL_TRANSMITTERS 0xf
#define QSFP_FEATURE_RX_RETIMER 0x4
#define QSFP_FEATURE_TX_RETIMER 0x8
#define QSFP_CAN_SET_AMPLITUDE 0x1 /* the signal options */
#define QSFP_CAN_SET_EMPHASIS 0x2
#define QSFP_CAN_SET_EQUALISER 0x4
#define QSFP_CAN_ADAPT 0x8
#define QSFP_CAN_SWITCH_RX_RETIMER 0x40 /* the retimer options */
#define QSFP_CAN_SWITCH_TX_RETIMER 0x80

/** One hold of the bus. After a failure, reads give 0 and writes do nothing. */
struct hfi_qsfp {
	struct hfi *hfi;
	bool locked, failed, paged;
	int page; /* that is selected, or -1 before it is known */
};

bool rvt_hfi_module_is_present(struct hfi *hfi);

/** Fails at once if the other HFI has the bus, or the module is not ready. */
struct hfi_qsfp rvt_hfi_qsfp_open(struct hfi *hfi);

/** Releases the bus. Returns whether all that was done since opening succeeded. */
bool rvt_hfi_qsfp_close(struct hfi_qsfp *qsfp);

/** The bytes must not cross a multiple of QSFP_HALF. A page that the module lacks reads as 0. */
void rvt_hfi_qsfp_read(struct hfi_qsfp *qsfp, unsigned int address, uint8_t *data, size_t length);
uint8_t rvt_hfi_qsfp_byte(struct hfi_qsfp *qsfp, unsigned int address);

/** A write takes 5 ms, so it is left out if the module has the value already. Returns if made. */
bool rvt_hfi_qsfp_set(struct hfi_qsfp *qsfp, unsigned int address, uint8_t value);

#endif
