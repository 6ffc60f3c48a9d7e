/* SPDX-License-Identifier: BSD-3-Clause */
/* Which client gets the connection requests for each CM service. */
#ifndef RVTD_SERVICES_H
#define RVTD_SERVICES_H

#include "app/rvtd/users.h"

/** Gives 0, or an errno that rvt_last_error() explains for the client. */
int rvtd_claim_service(struct rvtd_client *client, uint64_t id);
void rvtd_release_service(struct rvtd_client *client, uint64_t id);
void rvtd_release_services(struct rvtd_client *client);

/** NULL if no client has it. */
struct rvtd_client *rvtd_find_service(uint64_t id);

#endif
