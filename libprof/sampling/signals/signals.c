#include "sampling/signals/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SIGNAL_BIT (1UL << (SAMPLE_SIGNAL - 1))

static struct kernel_action ours, next;
static pid_t owner; /* the child of a vfork shares our memory, but has handlers of its own */

#if defined(__x86_64__)
enum {
    HAS_RESTORER = 0x04000000
};

/* Unwinders know a signal's frame by these very bytes, if no table covers the one before them. */
void return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".text\n"
        "   nop\n"
        "return_from_signal:\n"
        "   movq $15, %rax\n"
        "   syscall\n");
#endif

static bool set_action(const struct kernel_action *action, struct kernel_action *old)
{
    return syscall(SYS_rt_sigaction, (long)SAMPLE_SIGNAL, action, old, sizeof action->mask) == 0;
}

bool signals_start(signal_handler *handler)
{
    owner = getpid();
    /* With all blocked, no handler of the program's can jump out of ours. */
    ours = (struct kernel_action){
        .handler = handler, .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART, .mask = ~0UL};
#if defined(__x86_64__)
    ours.flags |= HAS_RESTORER;
    ours.restorer = return_from_signal;
#endif
    return set_action(&ours, &next);
}

void signals_reclaim(void)
{
    struct kernel_action found;
    if (set_action(NULL, &found) && found.handler != ours.handler) {
        next = found;
        set_action(&ours, NULL);
    }
}

void signals_set_next(const struct kernel_action *action, struct kernel_action *old)
{
    signals_reclaim();
    struct kernel_action before = next;
    if (action)
        next = *action;
    if (old)
        *old = before;
}

void signals_pass_on(siginfo_t *info, void *context)
{
    struct kernel_action action = {.handler = __atomic_load_n(&next.handler, __ATOMIC_RELAXED)};
    if (action.disposition != SIG_DFL && action.disposition != SIG_IGN) {
        action.handler(SAMPLE_SIGNAL, info, context);
    } else if (action.disposition == SIG_DFL && info->si_code == SI_USER) {
        /* `kill` ends the process. Others may be left from a sampler before an exec. */
        set_action(&action, NULL);
        syscall(SYS_kill, (long)getpid(), (long)SAMPLE_SIGNAL);
    }
}

void signals_let_through(bool lets)
{
    unsigned long bits = SIGNAL_BIT;
    syscall(SYS_rt_sigprocmask, (long)(lets ? SIG_UNBLOCK : SIG_BLOCK), &bits, NULL, sizeof bits);
}

bool signals_are_blocked_by(const sigset_t *mask)
{
    return *(const unsigned long *)mask & SIGNAL_BIT;
}

void signals_set_blocked_by(sigset_t *mask, bool blocks)
{
    unsigned long *bits = (unsigned long *)mask;
    *bits = blocks ? *bits | SIGNAL_BIT : *bits & ~SIGNAL_BIT;
}

bool signals_are_own(void)
{
    return getpid() == owner;
}

void signals_after_fork_in_child(void)
{
    owner = getpid();
}
