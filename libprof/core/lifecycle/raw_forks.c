#include "core/lifecycle/raw_forks.h"

#include "core/next.h"
#include "core/process.h"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static bool makes_a_copy(long flags)
{
    return !(flags & (CLONE_VM | CLONE_SETTLS));
}

bool raw_fork_is_made_by(long number, long flags, long stack)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone && makes_a_copy(flags) && !stack;
}

long raw_fork_returns(long result)
{
    if (result == 0)
        process_note_fork();
    return result;
}

/* A program that probes for it finds this one, even before glibc 2.34. */
EXPORTED pid_t wrap_fork(void) __asm__("_Fork");
pid_t wrap_fork(void)
{
    if (!next_exists("_Fork"))
        return fork();
    return (pid_t)raw_fork_returns(((pid_t(*)(void))next_find("_Fork").address)());
}

struct routine {
    int (*function)(void *);
    void *argument;
};

/* `data` lies in the child's copy of its parent's stack. */
static int start_copy(void *data)
{
    struct routine routine = *(struct routine *)data;
    process_note_fork();
    return routine.function(routine.argument);
}

#define REALS double u, double v, double w, double x
typedef long clone_function(int (*)(void *), void *, long, void *, long, long, long, REALS);

static struct next next_clone(void)
{
    static struct next known;
    if (!__atomic_load_n(&known.address, __ATOMIC_ACQUIRE)) {
        struct next next = next_find("clone");
        known.is_foreign = next.is_foreign;
        __atomic_store_n(&known.address, next.address, __ATOMIC_RELEASE);
    }
    return known;
}

static __attribute__((noinline)) long clone_a_copy(int (*function)(void *), void *stack, long flags,
                                                   void *argument, long parent_tid, long child_tid)
{
    return ((clone_function *)next_clone().address)(start_copy, stack, flags,
                                                    &(struct routine){function, argument},
                                                    parent_tid, 0, child_tid, 0, 0, 0, 0);
}

/* Many a library has a `clone` of its own, which gets its arguments untouched. */
EXPORTED clone_function wrap_clone __asm__("clone");
long wrap_clone(int (*function)(void *), void *stack, long flags, void *argument, long parent_tid,
                long tls, long child_tid, REALS)
{
    struct next next = next_clone();
    if (!next.is_foreign && function && makes_a_copy(flags))
        return clone_a_copy(function, stack, flags, argument, parent_tid, child_tid);
    return ((clone_function *)next.address)(function, stack, flags, argument, parent_tid, tls,
                                            child_tid, u, v, w, x);
}
