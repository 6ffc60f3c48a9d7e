/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory that two processes share: a sealed memfd, which a forked child does not inherit. */
#ifndef RVT_SHM_SEGMENT_H
#define RVT_SHM_SEGMENT_H

#include <stddef.h>

/** Makes and maps one. Gives NULL and sets errno, or else sets @p fd for the caller to close. */
void *rvt_shm_segment_create(size_t size, int *fd);

/** Maps one that another process sent, if it is safe to touch. Gives NULL and sets errno if not. */
void *rvt_shm_segment_map(int fd, size_t size);

#endif
