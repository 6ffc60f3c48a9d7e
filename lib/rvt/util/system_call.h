/* SPDX-License-Identifier: BSD-3-Clause */
/* System calls that pass no hook, leave errno alone and are no cancellation points. */
#ifndef RVT_UTIL_SYSTEM_CALL_H
#define RVT_UTIL_SYSTEM_CALL_H

#include <sys/syscall.h>

/** Returns a negative errno on failure. */
#define rvt_system_call(number, ...) rvt_system_call_with(number, (const long[6]){__VA_ARGS__})

static inline long rvt_system_call_with(long number, const long arg[6])
{
#if defined(__x86_64__)
	register long r10 __asm__("r10"), r8 __asm__("r8"), r9 __asm__("r9");
	long a = arg[0], b = arg[1], c = arg[2], d = arg[3], e = arg[4], f = arg[5];

	r10 = d, r8 = e, r9 = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__)
	register long x0 __asm__("x0"), x1 __asm__("x1"), x2 __asm__("x2"), x3 __asm__("x3");
	register long x4 __asm__("x4"), x5 __asm__("x5"), x8 __asm__("x8");
	long a = arg[0], b = arg[1], c = arg[2], d = arg[3], e = arg[4], f = arg[5];

	x0 = a, x1 = b, x2 = c, x3 = d, x4 = e, x5 = f, x8 = number;
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
#else
#error "rvt runs on x86-64 and aarch64"
#endif
}

#endif
