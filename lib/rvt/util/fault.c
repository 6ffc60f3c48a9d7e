/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The kernel always has rvt's handler for SIGSEGV and SIGBUS. A hook on sigaction() keeps what the
 * program asks for here, and shows it only that.
 */
#include "util/fault.h"

#include "util/hook.h"
#include "util/system_call.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#ifdef __x86_64__
#define PROGRAM_COUNTER(context) ((context)->uc_mcontext.gregs[REG_RIP])
#else
#define PROGRAM_COUNTER(context) ((context)->uc_mcontext.pc)
#endif

/* The two signals that glibc keeps for itself, which no program may catch or block. */
#define IS_RESERVED(signal) ((signal) == __SIGRTMIN || (signal) == __SIGRTMIN + 1)
#define FAULTS_MASK (1u << (SIGSEGV - 1) | 1u << (SIGBUS - 1))
#define RESERVED_MASK (3ull << (__SIGRTMIN - 1))

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

extern const struct rvt_fixup first_fixup[] __asm__("__start_rvt_fixups")
	__attribute__((weak, visibility("hidden")));
extern const struct rvt_fixup end_of_fixups[] __asm__("__stop_rvt_fixups")
	__attribute__((weak, visibility("hidden")));

enum {
	SIGACTION,
	SIGMASK,
	HOOKS
};

static struct rvt_hook hooks[HOOKS];
static sigaction_function *libc_sigaction; /* the part behind the hook */
static struct sigaction wishes[2];
static _Atomic pid_t process;

static struct sigaction *wish_for(int signal)
{
	return &wishes[signal == SIGBUS];
}

static int set_action(int signal, const struct sigaction *action, struct sigaction *old)
{
	return ((sigaction_function *)hooks[SIGACTION].next ?: libc_sigaction)(signal, action, old);
}

static uintptr_t place_of(const int32_t *distance)
{
	return (uintptr_t)distance + *distance;
}

static bool recover(const void *address, ucontext_t *context)
{
	uintptr_t counter = PROGRAM_COUNTER(context), at = (uintptr_t)address;
	struct rvt_fault_state *state = rvt_fault_state_if_any();
	struct rvt_guard *guard = state ? state->guard : NULL;

	for (const struct rvt_fixup *row = first_fixup; row != end_of_fixups; row++) {
		if (counter >= place_of(&row->start) && counter < place_of(&row->end)) {
			PROGRAM_COUNTER(context) = place_of(&row->resume);
			return true;
		}
	}
	if (!guard || (at - (uintptr_t)guard->to >= guard->length &&
		       at - (uintptr_t)guard->from >= guard->length))
		return false;
	state->guard = guard->outer;
	rvt_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&context->uc_sigmask, 0, 8);
	siglongjmp(guard->resume, 1);
}

void rvt_faults_may_be_blocked(void)
{
	struct rvt_fault_state *state = rvt_fault_state_if_any();

	if (state)
		state->unblocked = NULL;
}

static void handle(int signal, siginfo_t *info, void *context)
{
	struct sigaction *wish = wish_for(signal), action = *wish;
	bool sent = info->si_code <= 0;

	if ((!sent && recover(info->si_addr, context)) || (sent && action.sa_handler == SIG_IGN))
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		/* A fault happens again on return, so that a core dump shows where. */
		set_action(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
		if (sent)
			raise(signal);
		return;
	}
	if (action.sa_flags & SA_RESETHAND)
		wish->sa_handler = SIG_DFL;
	rvt_faults_may_be_blocked(); /* it may leave by longjmp(), with the signal blocked */
	action.sa_sigaction(signal, info, context); /* the kernel, too, always passes all three */
}

/* The program's handler is to run on the stack and with the mask that it asked for. */
static void take_wish(int signal, const struct sigaction *wish)
{
	struct sigaction action = *wish;

	*wish_for(signal) = action;
	action.sa_sigaction = handle;
	action.sa_flags = (action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
	set_action(signal, &action, NULL);
}

static int on_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction before;

	if (signal <= 0 || signal >= NSIG || IS_RESERVED(signal)) {
		errno = EINVAL;
		return -1;
	}
	/* A child of vfork() has its own handlers, but its parent's memory. */
	if ((signal != SIGSEGV && signal != SIGBUS) || getpid() != process)
		return set_action(signal, action, old);
	before = *wish_for(signal);
	if (action)
		take_wish(signal, action);
	if (old)
		*old = before;
	return 0;
}

static int on_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	int (*next)(int, const sigset_t *, sigset_t *) = hooks[SIGMASK].next;
	uint64_t mask = 0;

	if (set)
		memcpy(&mask, set, sizeof(mask));
	mask &= ~RESERVED_MASK;
	if (how != SIG_UNBLOCK && mask & FAULTS_MASK)
		rvt_faults_may_be_blocked();
	if (next)
		return next(how, set, old);
	return -rvt_system_call(SYS_rt_sigprocmask, how, set ? (long)&mask : 0, (long)old,
				sizeof(mask));
}

static struct rvt_hook hooks[HOOKS] = {
	[SIGACTION] = {.name = "sigaction", .replacement = on_sigaction},
	[SIGMASK] = {.name = "pthread_sigmask", .replacement = on_sigmask},
};

void rvt_unblock_faults(void)
{
	struct rvt_fault_state *state = rvt_fault_state();
	uint64_t mask = FAULTS_MASK;

	if (state->unblocked)
		return;
	rvt_system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&mask, 0, sizeof(mask));
	state->unblocked = __builtin_thread_pointer();
}

static void touch(volatile _Atomic uint8_t *byte, bool write)
{
	uint8_t value = *byte;

	if (write)
		atomic_compare_exchange_strong(byte, &value, value);
}

bool rvt_try_touch(void *addr, bool write)
{
	RVT_GUARD(addr, addr, 1, touch(addr, write));
	return true;
}

static void note_process(void)
{
	process = getpid();
}

void rvt_catch_faults(void)
{
	static const int signals[] = {SIGSEGV, SIGBUS};

	libc_sigaction = rvt_libc_symbol("__libc_sigaction");
	if (libc_sigaction)
		rvt_hooks_install(hooks, HOOKS);
	else
		libc_sigaction = sigaction;
	for (size_t i = 0; i < RTE_DIM(signals); i++) {
		struct sigaction wish;

		set_action(signals[i], NULL, &wish);
		take_wish(signals[i], &wish);
	}
	note_process();
	pthread_atfork(NULL, NULL, note_process);
}
