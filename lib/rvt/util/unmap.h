/* SPDX-License-Identifier: BSD-3-Clause */
/* Sees the calls that take pages away, and tells the watches first. */
#ifndef RVT_UTIL_UNMAP_H
#define RVT_UTIL_UNMAP_H

/** Catches unmapping and faults from now on. It comes before any engine or model runs. */
void rvt_protect_regions(void);

#endif
