#include "util/limits.h"

#include "util/alloc.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 2 << 20,
    GUARD_BYTES = 128 << 10,
};

static struct limit {
    rlim_t wanted;
    int resource;
    bool was_raised;
    struct rlimit inherited;
} limits[] = {
    {8 << 20, RLIMIT_STACK},       {1024, RLIMIT_NOFILE},       {RLIM_INFINITY, RLIMIT_AS},
    {RLIM_INFINITY, RLIMIT_DATA},  {RLIM_INFINITY, RLIMIT_CPU}, {RLIM_INFINITY, RLIMIT_NPROC},
    {RLIM_INFINITY, RLIMIT_FSIZE},
};

static sighandler_t inherited_handler;

/* makecontext passes no pointers. */
static struct {
    int (*work)(int argc, char **argv);
    int argc;
    char **argv;
    int status;
} call;

static void make_call(void)
{
    call.status = call.work(call.argc, call.argv);
}

/* The kernel's limit is only on the stack that it made. Returns false, having done nothing, if
 * there is no memory for another. */
static bool call_on_own_stack(void)
{
    static ucontext_t outside, inside;
    char *stack = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED ||
        mprotect(stack + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) < 0 ||
        getcontext(&inside) < 0)
        return false;
    inside.uc_stack = (stack_t){.ss_sp = stack + GUARD_BYTES, .ss_size = STACK_BYTES};
    inside.uc_link = &outside;
    makecontext(&inside, make_call, 0);
    return swapcontext(&outside, &inside) == 0;
}

static void raise_limit(struct limit *limit)
{
    if (getrlimit(limit->resource, &limit->inherited) < 0)
        return;
    rlim_t most = limit->inherited.rlim_max, raised = limit->wanted < most ? limit->wanted : most;
    limit->was_raised = limit->inherited.rlim_cur < raised &&
                        setrlimit(limit->resource, &(struct rlimit){raised, most}) == 0;
}

int limits_run_loosened(int (*work)(int argc, char **argv), int argc, char **argv)
{
    for (size_t i = 0; i < LENGTH_OF(limits); i++)
        raise_limit(&limits[i]);
    inherited_handler = signal(SIGXFSZ, SIG_IGN);

    call.work = work;
    call.argc = argc;
    call.argv = argv;
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) < 0 || stack.rlim_cur >= STACK_BYTES ||
        !call_on_own_stack())
        make_call();
    return call.status;
}

void limits_restore(void)
{
    signal(SIGXFSZ, inherited_handler);
    for (size_t i = 0; i < LENGTH_OF(limits); i++)
        if (limits[i].was_raised)
            setrlimit(limits[i].resource, &limits[i].inherited);
}
