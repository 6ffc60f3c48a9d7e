/* SPDX-License-Identifier: BSD-3-Clause */
/* rvtd's settings, and the INI file that can hold them. */
#ifndef RVTD_CONFIG_H
#define RVTD_CONFIG_H

#include <stdbool.h>
#include <sys/types.h>

#define RVTD_TEXT_MAX 2048
#define RVTD_NO_GROUP ((gid_t)-1)

struct rvtd_config {
	char spec[RVTD_TEXT_MAX];
	char socket[RVTD_TEXT_MAX];
	char eal[RVTD_TEXT_MAX];
	gid_t group;
};

/* Each gives NULL, or the reason why it refused, which lasts until the next call. */
const char *rvtd_set_spec(struct rvtd_config *config, const char *spec);
const char *rvtd_set_socket(struct rvtd_config *config, const char *path);
const char *rvtd_set_group(struct rvtd_config *config, const char *name);
const char *rvtd_set_eal(struct rvtd_config *config, const char *args);

/** Its reason begins with the file and the line. */
const char *rvtd_read_config(struct rvtd_config *config, const char *path);

#endif
