/* Times the calls in which a thread sleeps or waits, so that they get call paths, and are known for
 * what they are after a kill. Waits that no wrapper sees are still found by the thread's clocks.
 * Those for a condition variable are left to that, as glibc has two kinds under the same names. */
#include "core/naps.h"
#include "libc/parts.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

#define WAITS(WAIT)                     \
    WAIT(sleep, PLAIN_SLEEP)            \
    WAIT(usleep, PLAIN_SLEEP)           \
    WAIT(nanosleep, PLAIN_SLEEP)        \
    WAIT(clock_nanosleep, PLAIN_SLEEP)  \
    WAIT(pause, PLAIN_SLEEP)            \
    WAIT(poll, PLAIN_BLOCKING)          \
    WAIT(ppoll, PLAIN_BLOCKING)         \
    WAIT(select, PLAIN_BLOCKING)        \
    WAIT(pselect, PLAIN_BLOCKING)       \
    WAIT(epoll_wait, PLAIN_BLOCKING)    \
    WAIT(epoll_pwait, PLAIN_BLOCKING)   \
    WAIT(sem_wait, PLAIN_BLOCKING)      \
    WAIT(sem_timedwait, PLAIN_BLOCKING) \
    WAIT(pthread_join, PLAIN_BLOCKING)

#define ID(name, kind) WAIT_##name,
enum wait_id {
    WAITS(ID) WAIT_COUNT,
    /* The ones before it may be called in a signal handler. */
    FIRST_UNSAFE_WAIT = WAIT_epoll_wait
};

#define DESCRIPTION(name, kind) {#name, kind},
static const struct plain_call calls[] = {WAITS(DESCRIPTION)};
/* With no descriptors, these only let time pass. */
static const struct plain_call idle_poll = {"poll", PLAIN_SLEEP},
                               idle_select = {"select", PLAIN_SLEEP};

static void *originals[WAIT_COUNT];

static void *original(enum wait_id id)
{
    void *function = __atomic_load_n(&originals[id], __ATOMIC_RELAXED);
    if (function)
        return function;
    int saved_errno = errno;
    /* Before glibc 2.34, a plug-in may have brought libpthread into a scope of its own. */
    if (!(function = dlsym(RTLD_NEXT, calls[id].name)))
        function = libc_search(calls[id].name);
    errno = saved_errno;
    __atomic_store_n(&originals[id], function, __ATOMIC_RELAXED);
    return function;
}

/* dlsym is not safe in a signal handler. */
__attribute__((constructor)) static void find_originals(void)
{
    for (int id = 0; id < FIRST_UNSAFE_WAIT; id++)
        original(id);
}

struct wait {
    struct thread *thread; /* NULL if the call is not timed */
    const struct plain_call *call;
    struct nap nap;
};

/* `expected_ns` is negative if the call will not wait at all. */
static struct wait wait_begins(const struct plain_call *call, int64_t expected_ns)
{
    struct wait wait = {expected_ns < 0 ? NULL : looks_waiting_thread(expected_ns), call};
    if (wait.thread && call->kind == PLAIN_SLEEP)
        wait.nap = nap_begins(wait.thread, call);
    else if (wait.thread)
        wait.nap.visit = plain_call_begins(wait.thread, call);
    return wait;
}

static void wait_ends(struct wait wait)
{
    if (wait.thread && wait.call->kind == PLAIN_SLEEP)
        nap_ends(wait.thread, wait.call, wait.nap);
    else if (wait.thread)
        plain_call_ends(wait.thread, wait.call, wait.nap.visit);
}

/* No wrapper reads a time that it is pointed to, since a bad pointer must give EFAULT. So a sleep
 * of unknown length is taken to be long, which costs a short child no more than its journal. */
#define LONG_NS INT64_C(1000000000)

#define TIMED_AS(call, expected_ns, name, ...)                \
    __typeof__(&(name)) next = original(WAIT_##name);         \
    struct wait wait = wait_begins(call, expected_ns);        \
    __typeof__(next(__VA_ARGS__)) result = next(__VA_ARGS__); \
    wait_ends(wait);                                          \
    return result

#define TIMED(expected_ns, name, ...) TIMED_AS(&calls[WAIT_##name], expected_ns, name, __VA_ARGS__)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

EXPORTED unsigned sleep(unsigned seconds)
{
    TIMED(seconds ? LONG_NS : 0, sleep, seconds);
}

EXPORTED int usleep(useconds_t microseconds)
{
    TIMED(microseconds * INT64_C(1000), usleep, microseconds);
}

EXPORTED int nanosleep(const struct timespec *time, struct timespec *left)
{
    TIMED(LONG_NS, nanosleep, time, left);
}

EXPORTED int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                             struct timespec *left)
{
    if (!original(WAIT_clock_nanosleep)) /* before glibc 2.17, it is librt's */
        return ENOSYS;
    TIMED(LONG_NS, clock_nanosleep, clock, flags, time, left);
}

EXPORTED int pause(void)
{
    TIMED(LONG_NS, pause, );
}

EXPORTED int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    TIMED_AS(count ? &calls[WAIT_poll] : &idle_poll, timeout_ms ? 0 : -1, poll, fds, count,
             timeout_ms);
}

EXPORTED int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                   const sigset_t *mask)
{
    TIMED_AS(count ? &calls[WAIT_ppoll] : &idle_poll, 0, ppoll, fds, count, timeout, mask);
}

EXPORTED int select(int count, fd_set *readable, fd_set *writable, fd_set *failed,
                    struct timeval *timeout)
{
    TIMED_AS(count ? &calls[WAIT_select] : &idle_select, 0, select, count, readable, writable,
             failed, timeout);
}

EXPORTED int pselect(int count, fd_set *readable, fd_set *writable, fd_set *failed,
                     const struct timespec *timeout, const sigset_t *mask)
{
    TIMED_AS(count ? &calls[WAIT_pselect] : &idle_select, 0, pselect, count, readable, writable,
             failed, timeout, mask);
}

EXPORTED int epoll_wait(int fd, struct epoll_event *events, int most, int timeout_ms)
{
    TIMED(timeout_ms ? 0 : -1, epoll_wait, fd, events, most, timeout_ms);
}

EXPORTED int epoll_pwait(int fd, struct epoll_event *events, int most, int timeout_ms,
                         const sigset_t *mask)
{
    TIMED(timeout_ms ? 0 : -1, epoll_pwait, fd, events, most, timeout_ms, mask);
}

/* A program without libpthread can reach the next three only through a weak reference. */
static int fail_as_absent(void)
{
    errno = ENOSYS;
    return -1;
}

EXPORTED int sem_wait(sem_t *semaphore)
{
    if (!original(WAIT_sem_wait))
        return fail_as_absent();
    TIMED(0, sem_wait, semaphore);
}

EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    if (!original(WAIT_sem_timedwait))
        return fail_as_absent();
    TIMED(0, sem_timedwait, semaphore, deadline);
}

EXPORTED int pthread_join(pthread_t thread, void **value)
{
    if (!original(WAIT_pthread_join))
        return ENOSYS;
    TIMED(0, pthread_join, thread, value);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
