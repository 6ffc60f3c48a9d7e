/* SPDX-License-Identifier: BSD-3-Clause */
/* What tests may ask of the HFI1 model, beyond its options. No driver includes this. */
#ifndef RVT_MODELS_HFI_HFI_H
#define RVT_MODELS_HFI_HFI_H

#include "models/pci/model.h"

#define HFIM_FILE_MAX 4096
#define HFIM_SMP_DATA 1872

struct hfim_counters {
	uint64_t pio_packets, sdma_packets, bypass_packets;
	uint64_t becn_packets, cnp_packets, high_psn_packets;
	uint64_t pkey_drops, dlid_drops, full_stalls;
	uint64_t eager_bytes, expected_bytes, suppressed_headers;
	uint64_t kdeth_drops, sequence_errors, generation_errors, tid_errors;
	uint64_t open_flows, open_entries; /* of expected receive, now */
	uint64_t link_ups, activations, unfreezes;
	uint64_t packet_gap; /* as SEND_STATIC_RATE_CONTROL has it */
	bool link_up, frozen, core_running, module_transmits;
};

/** A request for the fabric manager to make once its script is through, and then the answer. */
struct hfim_smp {
	bool set;
	uint16_t attribute;
	uint32_t modifier;
	uint8_t data[HFIM_SMP_DATA];
	uint16_t status;
	bool answered;
};

extern const struct rvt_model_type rvt_hfi_model;

struct hfim_counters rvt_hfim_counters(struct rvt_model *model);

/** @p smp must last until it is answered. */
void rvt_hfim_ask(struct rvt_model *model, struct hfim_smp *smp);

/** The synthetic firmware and platform files, ending in NULL. */
extern const char *const rvt_hfim_file_names[];

/** Makes one of them in @p data, of HFIM_FILE_MAX bytes. Returns its length: 0 for other names. */
size_t rvt_hfim_file(const char *name, void *data);

#endif
