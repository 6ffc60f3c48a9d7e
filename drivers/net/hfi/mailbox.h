/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Commands to the 8051, the microcontroller that runs the link, and its messages. It may take a
 * second over a command, so commands are queued and no caller waits.
 */
#ifndef RVT_HFI_MAILBOX_H
#define RVT_HFI_MAILBOX_H

#include "drivers/net/hfi/hfi.h"

/* The 8051's commands, messages and configuration fields. */
enum hfi_command {
	HFI_LOAD_FIELD = 1,
	HFI_CHANGE_STATE = 3,
	HFI_SEND_IDLE = 4,
	HFI_READ_IDLE = 6,
};

enum hfi_message {
	HFI_MESSAGE_IDLE = 1 << 2,
	HFI_MESSAGE_REQUEST = 1 << 5,
	HFI_MESSAGE_VERIFY_CAP = 1 << 6,
	HFI_MESSAGE_LINK_UP = 1 << 7,
	HFI_MESSAGE_GOING_DOWN = 1 << 8,
	HFI_MESSAGE_NARROWED = 1 << 9,
};

/* In the same register. They stay set until the 8051 has begun to poll again. */
#define HFI_TRAINING_ERRORS (0x3fe0 << 16)

enum hfi_field {
	HFI_FIELD_LANE_SERDES = 0x00, /* of each physical lane */
	HFI_FIELD_TUNING = 0x02,
	HFI_FIELD_MODULE = 0x03,
	HFI_FIELD_LANE_LOSS = 0x05, /* the same */
	HFI_FIELD_TX_SETTINGS = 0x06,
	HFI_FIELD_LOCAL_PHY = 0x07,
	HFI_FIELD_LOCAL_FABRIC = 0x08,
	HFI_FIELD_LOCAL_MODE = 0x09,
	HFI_FIELD_LOCAL_DEVICE = 0x0a,
	HFI_FIELD_HOST_VERSION = 0x0b,
	HFI_FIELD_LOCAL_LANES = 0x0c,
	HFI_FIELD_REMOTE_INFO = 0x0d,
	HFI_FIELD_VERSION = 0x0e,
	HFI_FIELD_REMOTE_FABRIC = 0x10,
	HFI_FIELD_QUALITY = 0x14,
	HFI_FIELD_DOWN_REASON = 0x16,
};

#define HFI_ALL_LANES 4
#define HFI_IDLE_SMA 3
#define HFI_IDLE_ARMED 1
#define HFI_IDLE_ACTIVE 2

bool rvt_hfi_8051_is_ready(struct hfi *hfi);

/** Reads a configuration field from the 8051's memory, at once. */
uint32_t rvt_hfi_read_field(struct hfi *hfi, enum hfi_field field);

/** Queues a command. */
void rvt_hfi_command(struct hfi *hfi, enum hfi_command command, uint64_t data);

/** Queues one that sets a field, for a physical lane or for HFI_ALL_LANES. */
void rvt_hfi_load_field(struct hfi *hfi, enum hfi_field field, unsigned int lane, uint32_t value);

/** Collects messages, and sends the queued commands in turn. True once none is left. */
bool rvt_hfi_run_mailbox(struct hfi *hfi);

#endif
