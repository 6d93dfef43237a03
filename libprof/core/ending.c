#include "core/ending.h"

#include "core/facts.h"
#include "core/process.h"
#include "core/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

extern pid_t __wait(int *status); /* libc's `wait`, by its other name */

static void (*next_exit)(int);
static __typeof__(&wait) foreign_wait;
static __typeof__(&wait4) next_wait4;
static __typeof__(&waitpid) next_waitpid;
static __typeof__(&waitid) next_waitid;

void ending_find_originals(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    next_wait4 = (__typeof__(&wait4))dlsym(RTLD_NEXT, "wait4");
    next_waitpid = (__typeof__(&waitpid))dlsym(RTLD_NEXT, "waitpid");
    next_waitid = (__typeof__(&waitid))dlsym(RTLD_NEXT, "waitid");
    /* Some libraries have a `wait` of their own, which has nothing to do with children. */
    __typeof__(&wait) next_wait = (__typeof__(&wait))dlsym(RTLD_NEXT, "wait");
    foreign_wait = next_wait == __wait ? NULL : next_wait;
}

static void note_own_ending(enum journal_ending how, int status)
{
    struct journal_header *header = process.journal.header;
    /* The child of a vfork shares the journal without being its owner. */
    if (!header || header->pid != getpid())
        return;
    sampler_collect_counts();
    facts_read_resources(&header->resources);
    header->end.monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    header->end.status = status & 0xff;
    __atomic_store_n(&header->end.how, how, __ATOMIC_RELEASE);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    note_own_ending(ENDING_EXIT, status);
}

void ending_watch(void)
{
    on_exit(at_exit, NULL);
}

/* Shells and Python's multiprocessing leave this way even when all is well. */
EXPORTED void _exit(int status)
{
    note_own_ending(ENDING_QUICK_EXIT, status);
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* Only its parent learns which signal killed a process, and when. */
static void note_killed(pid_t child, int signal)
{
    if (!process.spool[0])
        return;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    journal_note_ending(process.spool, child, ENDING_SIGNAL, signal);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static pid_t note_if_killed(pid_t child, const int *status)
{
    if (child > 0 && WIFSIGNALED(*status))
        note_killed(child, WTERMSIG(*status));
    return child;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status;
    status = status ? status : &own_status;
    return note_if_killed(next_wait4 ? next_wait4(pid, status, options, usage)
                                     : (pid_t)syscall(SYS_wait4, pid, status, options, usage),
                          status);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

/* Not by way of wait4, which older glibcs do not make a cancellation point. */
EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    int own_status;
    status = status ? status : &own_status;
    return next_waitpid ? note_if_killed(next_waitpid(pid, status, options), status)
                        : wait4(pid, status, options, NULL);
}

/* A tail call, so that a foreign one gets whatever arguments it has. */
EXPORTED pid_t wait(int *status)
{
    return foreign_wait ? foreign_wait(status) : waitpid(-1, status, 0);
}

EXPORTED int waitid(idtype_t kind, id_t id, siginfo_t *info, int options)
{
    int result = next_waitid ? next_waitid(kind, id, info, options)
                             : (int)syscall(SYS_waitid, kind, id, info, options, NULL);
    if (result == 0 && info && info->si_pid > 0 &&
        (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        note_killed(info->si_pid, info->si_status);
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
