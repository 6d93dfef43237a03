#include "sampling/signals.h"

#include "sampling/counting.h"
#include "sampling/handlers.h"
#include "sampling/signal_stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int mask_function(int how, const sigset_t *mask, sigset_t *old);
typedef sighandler_t handler_function(int number, sighandler_t handler);

static struct {
    __typeof__(&sigaction) sigaction;
    mask_function *sigprocmask, *pthread_sigmask;
    handler_function *signal, *sysv_signal, *sigset;
} libc;

static struct sigaction ours;
static pid_t owner; /* the child of a vfork shares our memory, but has handlers of its own */

/* The program's. A new one goes into the other place, so that a handler reads a whole one. */
static struct sigaction theirs[2];
static unsigned their_turn;

static __thread struct {
    bool is_admitted, seems_blocked;
} this_thread;

#define SIGNAL_BIT (1UL << (SAMPLE_SIGNAL - 1))

static unsigned long *bits_of(sigset_t *set)
{
    return (unsigned long *)set;
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static int set_their_action(const struct sigaction *action)
{
    theirs[!their_turn] = *action;
    __atomic_store_n(&their_turn, !their_turn, __ATOMIC_RELEASE);
    struct sigaction installed = ours;
    if (has_handler(action) && !(action->sa_flags & SA_RESTART))
        installed.sa_flags &= ~SA_RESTART;
    return libc.sigaction(SAMPLE_SIGNAL, &installed, NULL);
}

bool signals_are_own(void)
{
    return getpid() == owner;
}

static bool is_shared(int number)
{
    return number == SAMPLE_SIGNAL && signals_are_own();
}

static sighandler_t set_other_handler(handler_function *set, int number, sighandler_t handler)
{
    return counting_is_on() ? handlers_set_simply(libc.sigaction, set, number, handler)
                            : set(number, handler);
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (is_shared(number)) {
        struct sigaction before = theirs[their_turn];
        int result = action ? set_their_action(action) : 0;
        if (old)
            *old = before;
        return result;
    }
    if (counting_is_on())
        return handlers_set(libc.sigaction, number, action, old);
    if (!action || !(action->sa_flags & SA_ONSTACK))
        return libc.sigaction(number, action, old);
    /* The program's stack for signals may have room for only one. */
    struct sigaction guarded = *action;
    *bits_of(&guarded.sa_mask) |= SIGNAL_BIT;
    return libc.sigaction(number, &guarded, old);
}

static sighandler_t set_their_handler(sighandler_t handler, int flags)
{
    sighandler_t before = theirs[their_turn].sa_handler;
    return set_their_action(&(struct sigaction){.sa_handler = handler, .sa_flags = flags}) < 0
               ? SIG_ERR
               : before;
}

static sighandler_t wrap_signal(int number, sighandler_t handler)
{
    return is_shared(number) ? set_their_handler(handler, SA_RESTART)
                             : set_other_handler(libc.signal, number, handler);
}

static sighandler_t wrap_sysv_signal(int number, sighandler_t handler)
{
    return is_shared(number) ? set_their_handler(handler, (int)(SA_RESETHAND | SA_NODEFER))
                             : set_other_handler(libc.sysv_signal, number, handler);
}

static sighandler_t wrap_sigset(int number, sighandler_t handler)
{
    if (!is_shared(number) || !this_thread.is_admitted)
        return set_other_handler(libc.sigset, number, handler);
    bool was_held = this_thread.seems_blocked;
    this_thread.seems_blocked = handler == SIG_HOLD;
    sighandler_t before =
        handler == SIG_HOLD ? theirs[their_turn].sa_handler : set_their_handler(handler, 0);
    return was_held ? SIG_HOLD : before;
}

static int change_mask(mask_function *change, int how, const sigset_t *mask, sigset_t *old)
{
    if (!this_thread.is_admitted)
        return change(how, mask, old);
    sigset_t ours_apart;
    bool was_blocked = this_thread.seems_blocked, is_named = false;
    if (mask) {
        ours_apart = *mask;
        is_named = *bits_of(&ours_apart) & SIGNAL_BIT;
        *bits_of(&ours_apart) &= how == SIG_UNBLOCK ? ~0UL : ~SIGNAL_BIT;
    }
    int result = change(how, mask ? &ours_apart : NULL, old);
    if (result == 0 && mask && (is_named || how == SIG_SETMASK))
        this_thread.seems_blocked = is_named && how != SIG_UNBLOCK;
    if (result == 0 && old && was_blocked)
        *bits_of(old) |= SIGNAL_BIT;
    return result;
}

static int wrap_sigprocmask(int how, const sigset_t *mask, sigset_t *old)
{
    return change_mask(libc.sigprocmask, how, mask, old);
}

static int wrap_pthread_sigmask(int how, const sigset_t *mask, sigset_t *old)
{
    return change_mask(libc.pthread_sigmask, how, mask, old);
}

static int wrap_sigaltstack(const stack_t *stack, stack_t *old)
{
    return signal_stack_set_theirs(stack, old);
}

/* libc's own goes past pthread_create. Its results are those of <threads.h>. */
static int wrap_thrd_create(pthread_t *id, void *(*routine)(void *), void *argument)
{
    int error = pthread_create(id, NULL, routine, argument);
    return !error ? 0 : error == ENOMEM ? 3 : 2;
}

static void *wrapper_for(const char *name)
{
#define WRAP(function, wrapper) strcmp(name, #function) == 0 ? (void *)wrap_##wrapper:
    if (!strstr(name, "sig") && *name != 't')
        return NULL;
    /* clang-format off */
    return WRAP(sigaction, sigaction) WRAP(__sigaction, sigaction)
           WRAP(signal, signal) WRAP(bsd_signal, signal) WRAP(ssignal, signal)
           WRAP(sysv_signal, sysv_signal) WRAP(__sysv_signal, sysv_signal) WRAP(sigset, sigset)
           WRAP(sigprocmask, sigprocmask) WRAP(pthread_sigmask, pthread_sigmask)
           WRAP(sigaltstack, sigaltstack) WRAP(thrd_create, thrd_create) NULL;
    /* clang-format on */
}

bool signals_are_wrapped_by(const struct elf_object *object)
{
    return elf_find(object, "sigaction") || elf_find(object, "signal") ||
           elf_find(object, "sigset");
}

void signals_redirect(const struct elf_object *object)
{
    elf_redirect_imports(object, wrapper_for);
}

bool signals_start(signal_handler *handler)
{
#define FIND(function) (libc.function = dlsym(RTLD_NEXT, #function))
    if (!FIND(sigaction) || !FIND(sigprocmask) || !FIND(pthread_sigmask) || !FIND(signal) ||
        !FIND(sysv_signal) || !FIND(sigset))
        return false;
    owner = getpid();
    /* With all blocked, no handler of the program's can jump out of ours. */
    ours = (struct sigaction){.sa_sigaction = handler,
                              .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    *bits_of(&ours.sa_mask) = ~0UL;
    struct sigaction before;
    return libc.sigaction(SAMPLE_SIGNAL, NULL, &before) == 0 && set_their_action(&before) == 0;
}

static unsigned long change_real_mask(int how, unsigned long bits)
{
    unsigned long before = 0;
    syscall(SYS_rt_sigprocmask, how, &bits, &before, sizeof bits);
    return before;
}

void signals_let_through(bool lets)
{
    change_real_mask(lets ? SIG_UNBLOCK : SIG_BLOCK, SIGNAL_BIT);
}

void signals_admit(bool is_blocked)
{
    this_thread.is_admitted = true;
    this_thread.seems_blocked = is_blocked || (change_real_mask(SIG_BLOCK, 0) & SIGNAL_BIT);
    change_real_mask(SIG_UNBLOCK, SIGNAL_BIT);
}

void signals_release(void)
{
    if (this_thread.seems_blocked)
        change_real_mask(SIG_BLOCK, SIGNAL_BIT);
    this_thread.is_admitted = this_thread.seems_blocked = false;
}

bool signals_seem_blocked(void)
{
    return this_thread.seems_blocked;
}

void signals_make_pending(siginfo_t *info, ucontext_t *context)
{
    *bits_of(&context->uc_sigmask) |= SIGNAL_BIT;
    signals_release();
    long tid = syscall(SYS_gettid);
    if (info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, SAMPLE_SIGNAL, info);
    else
        syscall(SYS_rt_sigqueueinfo, tid, SAMPLE_SIGNAL, info);
}

void signals_pass_on(siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = theirs[__atomic_load_n(&their_turn, __ATOMIC_ACQUIRE)];
    if (!has_handler(&action))
        return;
    if (action.sa_flags & SA_RESETHAND)
        set_their_handler(SIG_DFL, 0);
    change_real_mask(SIG_SETMASK, *bits_of(&context->uc_sigmask) | *bits_of(&action.sa_mask) |
                                      (action.sa_flags & SA_NODEFER ? 0 : SIGNAL_BIT));
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(SAMPLE_SIGNAL, info, context);
    else
        action.sa_handler(SAMPLE_SIGNAL);
}

void signals_after_fork_in_child(void)
{
    owner = getpid();
}
