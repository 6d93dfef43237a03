#include "core/ending.h"

#include "core/facts.h"
#include "core/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static void (*next_exit)(int);
static pid_t (*next_waitpid)(pid_t, int *, int);

void ending_find_originals(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    next_waitpid = (pid_t(*)(pid_t, int *, int))dlsym(RTLD_NEXT, "waitpid");
}

static void note_own_ending(enum journal_ending how, int status)
{
    struct journal_header *header = process.journal.header;
    /* The child of a vfork shares the journal without being its owner. */
    if (!header || header->pid != getpid())
        return;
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

/* Only its parent learns which signal killed a process, and when. Launchers and bash ask here. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    pid_t child =
        next_waitpid ? next_waitpid(pid, status, options) : wait4(pid, status, options, NULL);
    if (child > 0 && status && WIFSIGNALED(*status) && process.spool[0]) {
        int saved_errno = errno, cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        journal_note_ending(process.spool, child, ENDING_SIGNAL, WTERMSIG(*status));
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    return child;
}
