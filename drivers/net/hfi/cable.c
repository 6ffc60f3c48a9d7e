/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "drivers/net/hfi/active_cable.h"
#include "drivers/net/hfi/cable.h"
#include "drivers/net/hfi/mailbox.h"

#define MAX_CABLE_LOSS 36
#define BUS_TIMEOUT (100 * HFI_MS)

/* A bit for each technology code. The other two are linear equalisers, for which no tuning is
 * known. */
#define PASSIVE_TECHNOLOGIES 0x0c00
#define ACTIVE_TECHNOLOGIES 0x53ff

/* What the 8051 is told of the module. */
#define PART_RETIMER 0x20
#define PART_EQUALISER 0x4

enum port_type {
	PORT_FIXED = 2,
	PORT_VARIABLE,
	PORT_QSFP
};

struct tuning {
	bool active;
	uint8_t loss, parts;
	uint32_t serdes; /* if active */
};

bool rvt_hfi_needs_module(const struct hfi *hfi)
{
	return hfi->platform.port_type == PORT_VARIABLE || hfi->platform.port_type == PORT_QSFP;
}

static int tune_for_module(struct hfi_qsfp *qsfp, struct tuning *tuning)
{
	const struct hfi_platform *platform = &qsfp->hfi->platform;
	unsigned int technology = rvt_hfi_qsfp_byte(qsfp, QSFP_TECHNOLOGY) >> 4;
	uint8_t stated = rvt_hfi_qsfp_byte(qsfp, QSFP_LOSS);

	if (rvt_hfi_qsfp_byte(qsfp, QSFP_FEATURES) &
	    (QSFP_FEATURE_RX_RETIMER | QSFP_FEATURE_TX_RETIMER))
		tuning->parts |= PART_RETIMER;
	if (rvt_hfi_qsfp_byte(qsfp, QSFP_SIGNAL_OPTIONS) &
	    (QSFP_CAN_SET_EMPHASIS | QSFP_CAN_SET_EQUALISER))
		tuning->parts |= PART_EQUALISER;
	if (qsfp->failed)
		return EAGAIN;
	if (PASSIVE_TECHNOLOGIES & 1u << technology) {
		tuning->loss +=
			stated && stated <= MAX_CABLE_LOSS ? stated : platform->default_cable_loss;
		return 0;
	}
	if (!(ACTIVE_TECHNOLOGIES & 1u << technology))
		return hfi_fail(qsfp->hfi, ENOTSUP,
				"its cable has linear equalisers (technology %#x), which Omni-Path "
				"does not support: use another cable",
				technology);
	tuning->active = true;
	tuning->loss = platform->local_loss; /* the signal starts afresh in the module */
	return rvt_hfi_set_up_active_cable(qsfp, &tuning->serdes);
}

static void set_field_byte(struct hfi *hfi, enum hfi_field field, unsigned int byte, uint32_t value)
{
	uint32_t others = rvt_hfi_read_field(hfi, field) & ~(0xffu << 8 * byte);

	rvt_hfi_load_field(hfi, field, HFI_ALL_LANES, others | value << 8 * byte);
}

int rvt_hfi_tune(struct hfi *hfi)
{
	const struct hfi_platform *platform = &hfi->platform;
	struct tuning tuning = {.loss = platform->local_loss + platform->remote_loss};

	if (platform->port_type < PORT_FIXED || platform->port_type > PORT_QSFP)
		return hfi_fail(hfi, ENOTSUP,
				"the platform configuration says that its port is not connected");
	if (platform->port_type == PORT_QSFP) {
		struct hfi_qsfp qsfp = rvt_hfi_qsfp_open(hfi);
		int error = tune_for_module(&qsfp, &tuning);

		if (!rvt_hfi_qsfp_close(&qsfp))
			return EAGAIN;
		if (error)
			return error;
		set_field_byte(hfi, HFI_FIELD_MODULE, 0, tuning.parts);
	}
	set_field_byte(hfi, HFI_FIELD_TUNING, 3, tuning.active);
	for (unsigned int lane = 0; lane < 4; lane++) {
		rvt_hfi_load_field(hfi, HFI_FIELD_LANE_LOSS, lane, tuning.loss * 0x01010000u);
		if (tuning.active)
			rvt_hfi_load_field(hfi, HFI_FIELD_LANE_SERDES, lane, tuning.serdes);
	}
	hfi->link.serdes_changed |= tuning.active;
	hfi->link.transmitting = tuning.active;
	return 0;
}

/* The other HFI may have the I2C bus for a moment. If it keeps it, every access fails. */
static struct hfi_qsfp await_module(struct hfi *hfi)
{
	uint64_t start = rvt_pci_clock();
	struct hfi_qsfp qsfp;

	for (int tries = 0; !(qsfp = rvt_hfi_qsfp_open(hfi)).locked; tries++) {
		if (tries > 8 && rvt_pci_clock() - start > BUS_TIMEOUT)
			break;
		rvt_pci_wait(hfi->pci, start);
	}
	return qsfp;
}

void rvt_hfi_stop_transmitters(struct hfi *hfi)
{
	struct hfi_qsfp qsfp;

	if (!hfi->link.transmitting)
		return;
	hfi->link.transmitting = false;
	qsfp = await_module(hfi);
	rvt_hfi_qsfp_set(&qsfp, QSFP_TX_DISABLE, QSFP_ALL_TRANSMITTERS);
	if (!rvt_hfi_qsfp_close(&qsfp) && rvt_hfi_module_is_present(hfi))
		hfi_log(hfi, WARNING,
			"cannot reach its cable's module, whose transmitters stay on");
}

bool rvt_hfi_read_cable(struct hfi *hfi, unsigned int address, uint8_t *data, size_t length)
{
	struct hfi_qsfp qsfp;

	if (hfi->platform.port_type != PORT_QSFP || address % QSFP_HALF + length > QSFP_HALF)
		return false;
	qsfp = await_module(hfi);
	rvt_hfi_qsfp_read(&qsfp, address, data, length);
	return rvt_hfi_qsfp_close(&qsfp);
}
