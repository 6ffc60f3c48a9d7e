/* SPDX-License-Identifier: BSD-3-Clause */
/* The far side of QEMU's x-pci-proxy-dev. Its protocol is private: this is QEMU 7.2's. */
#ifndef RVT_MODELS_QEMU_PROXY_H
#define RVT_MODELS_QEMU_PROXY_H

#include "models/pci/model.h"
#include "models/qemu/machine.h"

struct proxy {
	struct rvt_model_host host;
	struct rvt_model *model;
	struct machine *machine;
	uint8_t devfn;
	int fd;
};

/** Creates the model that @p spec describes: NAME[,cable=CABLE][,OPTION=N...]. */
bool proxy_create(struct proxy *proxy, const char *spec);

/** Waits for one request and answers it. False once QEMU has gone. */
bool proxy_serve(struct proxy *proxy);

#endif
