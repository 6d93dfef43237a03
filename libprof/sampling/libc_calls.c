#include "sampling/libc_calls.h"

#include "sampling/flops/flops.h"
#include "sampling/flops/handlers.h"
#include "sampling/signals/signals.h"
#include "sampling/signals/stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef sighandler_t handler_function(int number, sighandler_t handler);

static struct {
    __typeof__(&sigaction) sigaction;
    handler_function *signal, *sysv_signal, *sigset;
} libc;

static bool is_first_to_create_threads;

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return handlers_set(libc.sigaction, number, action, old);
}

static sighandler_t wrap_signal(int number, sighandler_t handler)
{
    return handlers_set_simply(libc.sigaction, libc.signal, number, handler);
}

static sighandler_t wrap_sysv_signal(int number, sighandler_t handler)
{
    return handlers_set_simply(libc.sigaction, libc.sysv_signal, number, handler);
}

static sighandler_t wrap_sigset(int number, sighandler_t handler)
{
    return handlers_set_simply(libc.sigaction, libc.sigset, number, handler);
}

/* Sandboxes reset every signal this way, and the next sample would then end the process. */
static long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_rt_sigaction || (int)a != SAMPLE_SIGNAL || !signals_are_own())
        return syscall(number, a, b, c, d, e, f);
    signals_set_next((const void *)b, (void *)c);
    return 0;
}

/* It fails if all that is mapped exceeds `ulimit -l`, and the translator maps much. */
static int wrap_mlockall(int flags)
{
    int saved_errno = errno;
    if (syscall(SYS_mlockall, (long)flags) == 0)
        return 0;
    if (errno != ENOMEM || !flops_give_up_memory())
        return -1;
    errno = saved_errno;
    return (int)syscall(SYS_mlockall, (long)flags);
}

/* libc's own goes past pthread_create. Its results are those of <threads.h>. */
static int wrap_thrd_create(pthread_t *id, void *(*routine)(void *), void *argument)
{
    int error = pthread_create(id, NULL, routine, argument);
    return !error ? 0 : error == ENOMEM ? 3 : 2;
}

/* These may start a thread of libc's own. Before glibc 2.34 they lie in other libraries, and need
 * no wrapper, as libc installs its handler at once. None has more than four arguments. */
/* clang-format off */
#define THREAD_STARTERS(X) \
    X(timer_create) X(mq_notify) X(getaddrinfo_a) X(aio_read) X(aio_read64) X(aio_write) \
    X(aio_write64) X(aio_fsync) X(aio_fsync64) X(lio_listio) X(lio_listio64)
/* clang-format on */

#define DEFINE_WRAPPER(name)                               \
    static int (*libc_##name)(long, long, long, long);     \
    static int wrap_##name(long a, long b, long c, long d) \
    {                                                      \
        int result = libc_##name(a, b, c, d);              \
        int saved_errno = errno;                           \
        signals_reclaim();                                 \
        errno = saved_errno;                               \
        return result;                                     \
    }
THREAD_STARTERS(DEFINE_WRAPPER)

#define WRAP(function, wrapper) strcmp(name, #function) == 0 ? (void *)(wrapper):
#define WRAP_STARTER(function) WRAP(function, libc_##function ? wrap_##function : NULL)

/* Only the translator needs to come before the program's handlers. */
static void *wrapper_for_handlers(const char *name)
{
    /* clang-format off */
    return WRAP(sigaction, wrap_sigaction) WRAP(__sigaction, wrap_sigaction)
           WRAP(signal, wrap_signal) WRAP(bsd_signal, wrap_signal) WRAP(ssignal, wrap_signal)
           WRAP(sysv_signal, wrap_sysv_signal) WRAP(__sysv_signal, wrap_sysv_signal)
           WRAP(sigset, wrap_sigset) NULL;
    /* clang-format on */
}

static void *wrapper_for(const char *name)
{
    void *wrapper = flops_is_on() && strstr(name, "sig") ? wrapper_for_handlers(name) : NULL;
    if (wrapper || !strchr("aglmpst", *name))
        return wrapper;
    /* A library with a scope of its own finds libc's pthread_create before ours. */
    /* clang-format off */
    return WRAP(sigaltstack, signal_stack_set_theirs) WRAP(syscall, wrap_syscall)
           WRAP(mlockall, flops_is_on() ? wrap_mlockall : NULL)
           WRAP(pthread_create, is_first_to_create_threads ? pthread_create : NULL)
           WRAP(thrd_create, wrap_thrd_create) THREAD_STARTERS(WRAP_STARTER) NULL;
    /* clang-format on */
}

bool libc_calls_are_wrapped_by(const struct elf_object *object)
{
    return elf_find(object, "sigaction") || elf_find(object, "signal") ||
           elf_find(object, "sigset");
}

void libc_calls_redirect(const struct elf_object *object)
{
    elf_redirect_imports(object, wrapper_for);
}

/* Returns NULL if libc lacks the function, or if another tool stands in front of it. */
static void *find_unwrapped(const struct elf_object *holder, const char *name)
{
    void *first = elf_find(holder, name) ? dlsym(RTLD_DEFAULT, name) : NULL;
    return elf_holds(holder, first) ? first : NULL;
}

bool libc_calls_start(void)
{
#define FIND(function) (libc.function = dlsym(RTLD_NEXT, #function))
#define FIND_STARTER(function) libc_##function = find_unwrapped(&holder, #function);
    struct elf_object holder;
    if (!FIND(sigaction) || !FIND(signal) || !FIND(sysv_signal) || !FIND(sigset) ||
        !elf_open_at(&holder, (void *)libc.sigaction))
        return false;
    THREAD_STARTERS(FIND_STARTER)
    is_first_to_create_threads = dlsym(RTLD_DEFAULT, "pthread_create") == (void *)pthread_create;
    return true;
}
