#include "sampling/signals/stack.h"

#include "sampling/signals/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    LEAST_BYTES = 2048 /* the kernel refuses less */
};

static __thread struct {
    void *ours;
    stack_t theirs; /* which ours stands in for; its size is 0 if there is none */
} this_thread;

static int set(const stack_t *stack, stack_t *old)
{
    return (int)syscall(SYS_sigaltstack, stack, old);
}

static bool can_stand_in(const stack_t *stack)
{
    return stack->ss_flags == SS_DISABLE || (!stack->ss_flags && stack->ss_size >= LEAST_BYTES &&
                                             stack->ss_size <= SIGNAL_STACK_BYTES);
}

static int stand_in(stack_t stack)
{
    int result = set(&(stack_t){.ss_sp = this_thread.ours, .ss_size = SIGNAL_STACK_BYTES}, NULL);
    if (result == 0)
        this_thread.theirs = stack.ss_flags == SS_DISABLE ? (stack_t){0} : stack;
    return result;
}

void signal_stack_use(void *memory)
{
    stack_t before;
    this_thread.ours = memory;
    if (set(NULL, &before) == 0 && can_stand_in(&before))
        stand_in(before);
}

static stack_t as_they_see_it(stack_t real)
{
    stack_t theirs = this_thread.theirs;
    theirs.ss_flags = theirs.ss_size ? real.ss_flags : SS_DISABLE;
    return real.ss_sp == this_thread.ours ? theirs : real;
}

bool signal_stack_leave(void)
{
    stack_t now;
    if (set(NULL, &now) == 0 && now.ss_sp == this_thread.ours) {
        now = as_they_see_it(now);
        if (set(&now, NULL) < 0)
            return false;
    }
    this_thread.ours = NULL;
    return true;
}

int signal_stack_set_theirs(const stack_t *stack, stack_t *old)
{
    stack_t before;
    if (!this_thread.ours || !signals_are_own() || set(NULL, &before) < 0)
        return set(stack, old);
    before = as_they_see_it(before);
    int result = !stack ? 0 : can_stand_in(stack) ? stand_in(*stack) : set(stack, NULL);
    if (result == 0 && old)
        *old = before;
    return result;
}
