/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "drivers/net/hfi/active_cable.h"

#define RX_RETIMERS 0x0f
#define TX_RETIMERS 0xf0
#define BIT_RATE_25G 100
#define POWER_OVERRIDE 0x1 /* of the low-power pin */
#define POWER_LOW 0x2
#define POWER_HIGH_CLASSES 0x4
#define LAST_LOW_POWER_CLASS 3
#define LOW_POWER_SERDES (0xeu << 24)

static unsigned int power_class(uint8_t features)
{
	return features & 3 ? 4 + (features & 3) : 1 + (features >> 6);
}

static int check_module(struct hfi_qsfp *qsfp, unsigned int class)
{
	struct hfi *hfi = qsfp->hfi;
	uint8_t rate = rvt_hfi_qsfp_byte(qsfp, QSFP_BIT_RATE);

	if (qsfp->failed)
		return EAGAIN;
	if (!hfi->platform.has_presets)
		return hfi_fail(
			hfi, ENOTSUP,
			"its cable is active, and the platform configuration has no presets "
			"for one: use a passive copper cable");
	if (class > hfi->platform.max_power_class)
		return hfi_fail(hfi, ENOTSUP,
				"its cable is of power class %u, and the board allows %u: use "
				"another cable",
				class, hfi->platform.max_power_class);
	if (rate < BIT_RATE_25G)
		return hfi_fail(hfi, ENOTSUP, "its cable is too slow for 25 Gb/s: use another");
	return 0;
}

/* Returns whether the module's power has just been raised. */
static bool power_up(struct hfi_qsfp *qsfp, unsigned int class)
{
	uint8_t control = (rvt_hfi_qsfp_byte(qsfp, QSFP_POWER) | POWER_OVERRIDE) & ~POWER_LOW;
	bool raised = class > 1 && rvt_hfi_qsfp_set(qsfp, QSFP_POWER, control);

	if (class > 4)
		raised |= rvt_hfi_qsfp_set(qsfp, QSFP_POWER, control | POWER_HIGH_CLASSES);
	return raised;
}

/* A module of low power always uses its retimers. */
static uint8_t switch_retimers(uint8_t control, uint8_t lanes, struct hfi_preset preset,
			       unsigned int class)
{
	if (class <= LAST_LOW_POWER_CLASS || (preset.apply && preset.value))
		return control | lanes;
	return preset.apply ? control & ~lanes : control;
}

static void set_retimers(struct hfi_qsfp *qsfp, uint8_t features, const struct hfi_tx_presets *tx)
{
	uint8_t options = rvt_hfi_qsfp_byte(qsfp, QSFP_RETIMER_OPTIONS);
	uint8_t control = rvt_hfi_qsfp_byte(qsfp, QSFP_RETIMERS);
	unsigned int class = power_class(features);

	if (features & QSFP_FEATURE_RX_RETIMER && options & QSFP_CAN_SWITCH_RX_RETIMER)
		control = switch_retimers(control, RX_RETIMERS, qsfp->hfi->platform.rx.retimer,
					  class);
	if (features & QSFP_FEATURE_TX_RETIMER && options & QSFP_CAN_SWITCH_TX_RETIMER)
		control = switch_retimers(control, TX_RETIMERS, tx->retimer, class);
	rvt_hfi_qsfp_set(qsfp, QSFP_RETIMERS, control);
}

static void set_lanes(struct hfi_qsfp *qsfp, unsigned int address, uint32_t value)
{
	rvt_hfi_qsfp_set(qsfp, address, 0x11 * value);
	rvt_hfi_qsfp_set(qsfp, address + 1, 0x11 * value);
}

/* A preset that the module lacks gives way to the highest setting that it has. */
static void set_signal(struct hfi_qsfp *qsfp, uint8_t options, const struct hfi_tx_presets *tx)
{
	const struct hfi_rx_presets *rx = &qsfp->hfi->platform.rx;
	uint32_t limits = rvt_hfi_qsfp_byte(qsfp, QSFP_SIGNAL_LIMITS);
	uint32_t amplitudes = rvt_hfi_qsfp_byte(qsfp, QSFP_AMPLITUDES) & 0xf;
	uint32_t amplitude = rx->amplitude.value;

	if (options & QSFP_CAN_ADAPT)
		rvt_hfi_qsfp_set(qsfp, QSFP_TX_ADAPTS,
				 rvt_hfi_qsfp_byte(qsfp, QSFP_TX_ADAPTS) & ~QSFP_ALL_TRANSMITTERS);
	if (options & QSFP_CAN_SET_EQUALISER && tx->equaliser.apply)
		set_lanes(qsfp, QSFP_TX_EQUALISER, RTE_MIN(tx->equaliser.value, limits >> 4));
	if (options & QSFP_CAN_SET_EMPHASIS && rx->emphasis.apply)
		set_lanes(qsfp, QSFP_RX_EMPHASIS, RTE_MIN(rx->emphasis.value, limits & 0xf));
	if (amplitude > 3 || !(amplitudes & 1u << amplitude))
		amplitude = rte_fls_u32(amplitudes) - 1;
	if (options & QSFP_CAN_SET_AMPLITUDE && rx->amplitude.apply && amplitudes)
		set_lanes(qsfp, QSFP_RX_AMPLITUDE, amplitude);
}

int rvt_hfi_set_up_active_cable(struct hfi_qsfp *qsfp, uint32_t *serdes)
{
	uint8_t features = rvt_hfi_qsfp_byte(qsfp, QSFP_FEATURES);
	uint8_t options = rvt_hfi_qsfp_byte(qsfp, QSFP_SIGNAL_OPTIONS);
	const struct hfi_tx_presets *tx =
		&qsfp->hfi->platform.tx[!!(options & QSFP_CAN_SET_EQUALISER)];
	unsigned int class = power_class(features);
	int error;

	rvt_hfi_qsfp_set(qsfp, QSFP_TX_DISABLE, QSFP_ALL_TRANSMITTERS);
	error = check_module(qsfp, class);
	if (error)
		return error;
	if (power_up(qsfp, class))
		return EINPROGRESS;
	set_retimers(qsfp, features, tx);
	set_signal(qsfp, options, tx);
	rvt_hfi_qsfp_set(qsfp, QSFP_TX_DISABLE, 0);
	*serdes = (uint8_t)tx->precursor | (uint8_t)tx->attenuation << 8 |
		  (uint8_t)tx->postcursor << 16 |
		  (class <= LAST_LOW_POWER_CLASS ? LOW_POWER_SERDES : 0);
	return 0;
}
