#include "core/lifecycle/ending.h"

#include "core/facts.h"
#include "core/lifecycle/helpers.h"
#include "core/looks.h"
#include "journal/others.h"
#include "libc/version.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* libc's own, by their other names. */
extern pid_t __wait(int *status);
extern pid_t __waitpid(pid_t pid, int *status, int options);

static void (*next_exit)(int);
static __typeof__(&wait) foreign_wait;
static __typeof__(&wait4) next_wait4;
static __typeof__(&waitpid) foreign_waitpid;
static __typeof__(&waitid) next_waitid;

void ending_find_originals(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    next_wait4 = (__typeof__(&wait4))dlsym(RTLD_NEXT, "wait4");
    __typeof__(&waitpid) next_waitpid = (__typeof__(&waitpid))dlsym(RTLD_NEXT, "waitpid");
    foreign_waitpid = next_waitpid == __waitpid ? NULL : next_waitpid;
    next_waitid = (__typeof__(&waitid))dlsym(RTLD_NEXT, "waitid");
    /* Some libraries have a `wait` of their own, which has nothing to do with children. */
    __typeof__(&wait) next_wait = (__typeof__(&wait))dlsym(RTLD_NEXT, "wait");
    foreign_wait = next_wait == __wait ? NULL : next_wait;
}

static void note_own_ending(enum journal_ending how, int status)
{
    if (process.is_confined)
        return;
    looks_before_exit();
    struct journal_header *header = process.journal.header;
    /* The child of a vfork shares the journal without being its owner. */
    if (!header || header->pid != getpid())
        return;
    looks_take_last();
    facts_read_resources(&header->resources);
    if (header->identity.is_first)
        facts_read_umask(header);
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

/* Only its parent learns which signal killed a process, or that it left past libc, and what it had
 * used by then. `usage` may be NULL. */
static void note_end_of_child(pid_t child, enum journal_ending how, int status,
                              const struct rusage *usage)
{
    int saved_errno = errno;
    struct journal_header *header =
        process.spool[0] ? header_of_unended_child(process.spool, child) : NULL;
    if (header && usage)
        facts_take_usage(header, usage);
    if (header)
        header_note_ending(header, how, status);
    header_unmap(header);
    helpers_note_ends();
    errno = saved_errno;
}

static pid_t note_if_ended(pid_t child, const int *status, const struct rusage *usage)
{
    if (child > 0 && WIFSIGNALED(*status))
        note_end_of_child(child, ENDING_SIGNAL, WTERMSIG(*status), usage);
    else if (child > 0 && WIFEXITED(*status))
        note_end_of_child(child, ENDING_RAW_EXIT, WEXITSTATUS(*status), usage);
    return child;
}

struct waiting {
    struct thread *thread; /* NULL if the call is not timed */
    struct plain_visit visit;
};

static const struct plain_call wait_call = {"wait", PLAIN_CHILD};

static struct waiting begin_waiting(int options)
{
    struct waiting waiting = {options & WNOHANG ? NULL : looks_waiting_thread(false)};
    if (waiting.thread)
        waiting.visit = plain_call_begins(waiting.thread, &wait_call);
    return waiting;
}

static pid_t end_waiting(struct waiting waiting, pid_t result)
{
    if (waiting.thread)
        plain_call_ends(waiting.thread, &wait_call, waiting.visit);
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status;
    struct rusage own_usage;
    status = status ? status : &own_status;
    usage = usage ? usage : &own_usage;
    struct waiting waiting = begin_waiting(options);
    pid_t child = next_wait4 ? next_wait4(pid, status, options, usage)
                             : (pid_t)syscall(SYS_wait4, pid, status, options, usage);
    return note_if_ended(end_waiting(waiting, child), status, usage);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

/* Older glibcs do not make wait4 a cancellation point. This is how they make waitpid one. */
static pid_t wait4_or_be_cancelled(pid_t pid, int *status, int options)
{
    static int is_cancellation_point = -1;
    if (is_cancellation_point < 0)
        is_cancellation_point = !libc_version() || strverscmp(libc_version(), "2.32") >= 0;
    if (is_cancellation_point)
        return wait4(pid, status, options, NULL);
    int type;
    struct rusage usage;
    struct waiting waiting = begin_waiting(options);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    pid_t child = (pid_t)syscall(SYS_wait4, pid, status, options, &usage);
    pthread_setcanceltype(type, NULL);
    return note_if_ended(end_waiting(waiting, child), status, &usage);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    int own_status;
    status = status ? status : &own_status;
    return foreign_waitpid ? note_if_ended(foreign_waitpid(pid, status, options), status, NULL)
                           : wait4_or_be_cancelled(pid, status, options);
}

/* A tail call, so that a foreign one gets whatever arguments it has. */
EXPORTED pid_t wait(int *status)
{
    return foreign_wait ? foreign_wait(status) : waitpid(-1, status, 0);
}

EXPORTED int waitid(idtype_t kind, id_t id, siginfo_t *info, int options)
{
    struct waiting waiting = begin_waiting(options);
    int result = next_waitid ? next_waitid(kind, id, info, options)
                             : (int)syscall(SYS_waitid, kind, id, info, options, NULL);
    end_waiting(waiting, result);
    int cause = result == 0 && info && info->si_pid > 0 ? info->si_code : 0;
    if (cause == CLD_EXITED || cause == CLD_KILLED || cause == CLD_DUMPED)
        note_end_of_child(info->si_pid, cause == CLD_EXITED ? ENDING_RAW_EXIT : ENDING_SIGNAL,
                          info->si_status, NULL);
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
