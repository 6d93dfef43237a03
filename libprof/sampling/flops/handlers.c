#include "sampling/flops/handlers.h"

#include "core/stacks/registers.h"
#include "sampling/flops/flops.h"
#include "sampling/signals/signals.h"

#include <errno.h>

static struct their_handler {
    signal_handler *function;
    bool blocks_sampler;
} theirs[NSIG];

/* The kernel passes a context whatever the flags are. The sampler's signal is blocked until the
 * registers are the program's, since its handler may discard the copies. */
static void stand_in(int number, siginfo_t *info, void *data)
{
    ucontext_t *context = data;
    struct their_handler their = theirs[number];
    int saved_errno = errno;
    uintptr_t in_copy = context_pc(&context->uc_mcontext);
    bool was_in_copy = flops_leave(context);
    bool may_be_sampled = !signals_are_blocked_by(&context->uc_sigmask);
    if (was_in_copy && (number == SIGFPE || number == SIGILL) &&
        (uintptr_t)info->si_addr == in_copy)
        info->si_addr = (void *)context_pc(&context->uc_mcontext);
    if (may_be_sampled && !their.blocks_sampler) {
        signals_let_through(true);
        if (was_in_copy) /* it may never return */
            flops_resume();
    }
    errno = saved_errno;

    their.function(number, info, data);

    if (was_in_copy && !signals_are_blocked_by(&context->uc_sigmask)) {
        saved_errno = errno;
        signals_let_through(false);
        flops_ask();
        errno = saved_errno;
    }
}

static bool is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_HOLD && handler != SIG_ERR;
}

int handlers_set(action_setter set, int number, const struct sigaction *action,
                 struct sigaction *old)
{
    if (number <= 0 || number >= NSIG)
        return set(number, action, old);
    struct their_handler before = theirs[number];
    struct sigaction ours;
    if (action && is_function(action->sa_handler) && action->sa_sigaction != stand_in &&
        signals_are_own()) {
        theirs[number] =
            (struct their_handler){action->sa_sigaction, signals_are_blocked_by(&action->sa_mask)};
        ours = *action;
        ours.sa_sigaction = stand_in;
        signals_set_blocked_by(&ours.sa_mask, true);
        action = &ours;
    }
    int result = set(number, action, old);
    if (result == 0 && old && old->sa_sigaction == stand_in) {
        old->sa_sigaction = before.function;
        signals_set_blocked_by(&old->sa_mask, before.blocks_sampler);
    }
    return result;
}

sighandler_t handlers_set_simply(action_setter set, sighandler_t (*set_simply)(int, sighandler_t),
                                 int number, sighandler_t handler)
{
    struct sigaction before = {.sa_handler = set_simply(number, handler)}, now;
    if (before.sa_sigaction == stand_in)
        before.sa_sigaction = theirs[number].function;
    if (before.sa_handler != SIG_ERR && is_function(handler) && set(number, NULL, &now) == 0)
        handlers_set(set, number, &now, NULL);
    return before.sa_handler;
}
