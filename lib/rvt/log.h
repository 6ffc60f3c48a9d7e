/* SPDX-License-Identifier: BSD-3-Clause */
/* How the library and its drivers say what went wrong. */
#ifndef RVT_LOG_H
#define RVT_LOG_H

#include "rvt.h"

#define RVT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/** Logs one line, given without "rvt: " or a newline. */
RVT_PRINTF(2) void rvt_log(enum rvt_log_level level, const char *format, ...);

/** Sets errno and rvt_last_error(), and logs the message at @p level. */
RVT_PRINTF(3) void rvt_set_error(enum rvt_log_level level, int code, const char *format, ...);

/** Reports an error and evaluates to @p code. Say what failed, why, and what to do. */
#define rvt_fail(code, ...) RVT_REPORT(RVT_LOG_ERROR, code, __VA_ARGS__)

/** As rvt_fail(), but silent by default: for limits that programs find by running into them. */
#define rvt_refuse(code, ...) RVT_REPORT(RVT_LOG_DEBUG, code, __VA_ARGS__)

/* A macro, so that the compiler and the analyser see which value comes back. */
#define RVT_REPORT(level, code, ...) \
	({ \
		int rvt_reported = (code); \
		rvt_set_error(level, rvt_reported, __VA_ARGS__); \
		rvt_reported; \
	})

#endif
