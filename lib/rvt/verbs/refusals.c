/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table's layout changes with each release, and no one value is a refusal both as a pointer and
 * as an error number. But libibverbs fills a new context's table with refusals of the right types,
 * for a provider to override. So each word of rvt's table passes the call to the same word of one
 * that the program's own libibverbs made.
 */
#include "verbs/refusals.h"

#include "util/log.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#define ROOM 4096 /* more than any release's device or context */

static rvt_refusal_fn **make_table(void *library)
{
	static uint64_t device[ROOM / sizeof(uint64_t)];
	void **(*new_context)(void *device, int fd, size_t size, void *offset, uint32_t driver) =
		dlsym(library, "_verbs_init_and_alloc_context");
	void **words = new_context ? new_context(device, -1, ROOM, NULL, 0) : NULL;
	void *table = NULL;

	/* A context grows at its front, so its ibv_context is known by the first member. */
	for (size_t i = 0; words && !table && i < ROOM / sizeof(*words); i++)
		if (words[i] == device)
			table = verbs_get_ctx((struct ibv_context *)&words[i])->priv;
	free(words);
	return table;
}

static rvt_refusal_fn **find_table(void)
{
	static _Atomic(rvt_refusal_fn **) table;
	void *library;

	if (table)
		return table;
	/* Under rvt-run, dlopen() would give the preload library. */
	library = dlmopen(LM_ID_BASE, "libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (library)
		table = make_table(library);
	return table;
}

__attribute__((noinline)) static uintptr_t refuse(uintptr_t a, uintptr_t b, uintptr_t c,
						  uintptr_t d, uintptr_t e, uintptr_t f,
						  unsigned int word)
{
	rvt_refusal_fn **table = find_table();

	rvt_refuse(EOPNOTSUPP, "libibverbs cannot serve an rvt device: use the call of rvt.h, or "
			       "run the program under rvt-run if that has the call");
	if (!table) { /* any value would mean success to some caller */
		rvt_log(RVT_LOG_ERROR, "a static or renamed libibverbs was given an rvt device");
		abort();
	}
	return table[word](a, b, c, d, e, f);
}

/* 256 words, by their numbers in octal. rdma-core 65 has about 100. */
#define EACH_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_32(X, n, a, b, c, d) EACH_8(X, n##a) EACH_8(X, n##b) EACH_8(X, n##c) EACH_8(X, n##d)
#define EACH_64(X, n) EACH_32(X, n, 0, 1, 2, 3) EACH_32(X, n, 4, 5, 6, 7)
#define EACH_WORD(X) EACH_64(X, 00) EACH_64(X, 01) EACH_64(X, 02) EACH_64(X, 03)

#define DEFINE(word) \
	__attribute__((cold)) static uintptr_t refuse_##word( \
		uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) \
	{ \
		return refuse(a, b, c, d, e, f, word); \
	}
#define NAME(word) refuse_##word,

EACH_WORD(DEFINE)

/* Not const: libibverbs notes in the first words which ioctls the kernel lacks. */
rvt_refusal_fn *rvt_refusals[] = {EACH_WORD(NAME)};
