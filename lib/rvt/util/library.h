/* SPDX-License-Identifier: BSD-3-Clause */
/* The loader's own system calls bypass libc, so no hook would see it unmap a library. */
#ifndef RVT_UTIL_LIBRARY_H
#define RVT_UTIL_LIBRARY_H

/** If @p addr lies in a shared library, that outlasts any dlclose(). It takes the loader's lock. */
void rvt_keep_library_loaded(const void *addr);

#endif
