/* SPDX-License-Identifier: BSD-3-Clause */
#include "util/hook.h"

#include "util/library.h"
#include "util/system_call.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Valgrind goes on running its own copy of changed code, unless it is told. */
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_DISCARD_TRANSLATIONS(code, length) ((void)0)
#endif

/* A stub is a far jump to the replacement, and then a copy of the earlier patch. */
#define FAR_JUMP_SIZE 16
#define LONGEST_PATCH 32
#define STUB_SIZE (FAR_JUMP_SIZE + LONGEST_PATCH)

/* The stubs lie within this distance of libc, so that a jump of one instruction reaches them. */
#define SEARCH_STEP (1 << 20)

#if defined(__x86_64__)

#define REACH (2000l * SEARCH_STEP)
#define JUMP 0xe9
#define JUMP_SIZE 5

static const uint8_t far_jump[] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc}; /* jmp *2(%rip) */

static uint8_t *first_instruction(uint8_t *function)
{
	return memcmp(function, "\xf3\x0f\x1e\xfa", 4) ? function : function + 4; /* endbr64 */
}

static uint8_t *near_jump_target(uint8_t *code)
{
	int32_t distance;

	memcpy(&distance, code + 1, sizeof(distance));
	return code[0] == JUMP ? code + JUMP_SIZE + distance : NULL;
}

/* A movabs to a register, and a jump through it. */
static bool is_far_jump(const uint8_t *code)
{
	return (code[0] & 0xfe) == 0x48 && (code[1] & 0xf8) == 0xb8 &&
	       code[10 + (code[0] & 1)] == 0xff;
}

/* One store, as other threads may be running the function. */
static void write_near_jump(uint8_t *code, const uint8_t *target)
{
	typedef uint64_t word __attribute__((may_alias, aligned(1)));
	uint64_t distance = (uint32_t)(target - code - JUMP_SIZE);
	volatile word *place = (word *)code;

	*place = *place >> 8 * JUMP_SIZE << 8 * JUMP_SIZE | distance << 8 | JUMP;
}

#else

#define REACH (120l * SEARCH_STEP)
#define JUMP 0x14000000
#define DISTANCE_MASK 0x03ffffff

static const uint32_t far_jump[] = {0x58000050, 0xd61f0200}; /* ldr x16, .+8; br x16 */

static uint8_t *first_instruction(uint8_t *function)
{
	return function;
}

static uint8_t *near_jump_target(uint8_t *code)
{
	uint32_t word = *(uint32_t *)code;

	return (word & ~DISTANCE_MASK) == JUMP ? code + ((int32_t)(word << 6) >> 4) : NULL;
}

/* A few instructions that load a register, and a br. */
static bool is_far_jump(const uint8_t *code)
{
	for (int i = 1; i < 6; i++)
		if ((((const uint32_t *)code)[i] & 0xfffffc1f) == 0xd61f0000)
			return true;
	return false;
}

static void write_near_jump(uint8_t *code, const uint8_t *target)
{
	*(volatile uint32_t *)code = JUMP | ((target - code) / 4 & DISTANCE_MASK);
}

#endif

static struct rvt_lock lock;
static struct rvt_hook *_Atomic newest;
static uint8_t *stubs, *unused_stub; /* one page holds them all */

void *rvt_libc_symbol(const char *name)
{
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

	return libc ? dlsym(libc, name) : NULL;
}

static uint8_t *map_near(const uint8_t *code)
{
	long page = getpagesize(), centre = RTE_ALIGN_FLOOR((long)code, SEARCH_STEP);

	for (long step = SEARCH_STEP; step<REACH; step = step> 0 ? -step : SEARCH_STEP - step) {
		long found = rvt_system_call(SYS_mmap, centre - step, page, PROT_READ | PROT_EXEC,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (found < 0)
			break;
		if (found > centre - REACH && found < centre + REACH)
			return (uint8_t *)found;
		rvt_system_call(SYS_munmap, found, page);
	}
	return NULL;
}

static uint8_t *new_stub(const uint8_t *code)
{
	if (!stubs)
		stubs = unused_stub = map_near(code);
	return stubs ? (unused_stub += STUB_SIZE) - STUB_SIZE : NULL;
}

static bool begin_writing(uint8_t *code, size_t length)
{
	long start = RTE_ALIGN_FLOOR((long)code, getpagesize());

	return !rvt_system_call(SYS_mprotect, start, (long)code + length - start,
				PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void end_writing(uint8_t *code, size_t length)
{
	long start = RTE_ALIGN_FLOOR((long)code, getpagesize());

	__builtin___clear_cache((char *)code, (char *)code + length);
	VALGRIND_DISCARD_TRANSLATIONS(code, length);
	rvt_system_call(SYS_mprotect, start, (long)code + length - start, PROT_READ | PROT_EXEC);
}

static bool install(struct rvt_hook *hook)
{
	uint8_t *code = first_instruction(hook->function);

	if (!hook->stub)
		hook->stub = new_stub(code);
	if (!hook->stub || !begin_writing(hook->stub, STUB_SIZE))
		return false;
	memcpy(hook->stub, far_jump, sizeof(far_jump));
	memcpy(hook->stub + sizeof(far_jump), &hook->replacement, sizeof(hook->replacement));
	memcpy(hook->stub + FAR_JUMP_SIZE, code, LONGEST_PATCH);
	end_writing(hook->stub, STUB_SIZE);
	hook->next = near_jump_target(code)
			     ?: is_far_jump(code) ? hook->stub + FAR_JUMP_SIZE
						  : NULL;
	if (!begin_writing(code, sizeof(uint64_t)))
		return false;
	write_near_jump(code, hook->stub);
	end_writing(code, sizeof(uint64_t));
	return true;
}

/* A patch may call the hook that it replaced, so a hook that is behind one must not cover it. */
static void update(struct rvt_hook *hook)
{
	uint8_t *code = first_instruction(hook->function), *target = near_jump_target(code);
	bool patched = target || is_far_jump(code);

	if (!hook->on_patch) {
		if (!patched)
			install(hook);
	} else if (!patched || (target >= stubs && target < unused_stub)) {
		hook->covers_patch = patched && target == hook->stub;
	} else if (!hook->covers_patch) {
		hook->covers_patch = install(hook);
	}
}

const char *rvt_hooks_install(struct rvt_hook *hooks, size_t count)
{
	const char *failed = NULL;

	rvt_keep_library_loaded(&lock); /* libc is going to jump into this code */
	for (struct rvt_hook *hook = hooks; hook < hooks + count; hook++) {
		hook->function = rvt_libc_symbol(hook->name);
		rvt_lock(&lock);
		if (hook->function && (hook->on_patch || install(hook))) {
			update(hook);
			hook->older = newest;
			newest = hook;
		} else {
			failed = hook->name;
		}
		rvt_unlock(&lock);
	}
	return failed;
}

/* It never waits: the holder may be the interrupted thread, or one that fork() left behind. */
void rvt_hooks_repair(uintptr_t start, size_t length)
{
	for (struct rvt_hook *hook = newest; hook; hook = hook->older) {
		if ((uintptr_t)hook->function - start < length && rvt_try_lock(&lock)) {
			update(hook);
			rvt_unlock(&lock);
		}
	}
}
