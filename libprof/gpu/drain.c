#include "gpu/drain.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#pragma weak jobprof_connect_gpu

enum {
    PERIOD_SECONDS = 1,
    LONGEST_WAIT_SECONDS = 3,
    STACK_BYTES = 1 << 20, /* the default is `ulimit -s`, and all of it counts under `ulimit -v` */
};

static struct {
    const struct gpu_host *host;
    void (*flush)(void);
    pid_t owner;
    bool has_thread, stopped, gave_up;
    void (*work)(void);
    sem_t asked, done;
} drain;

const struct gpu_host *gpu_connect(void)
{
    return jobprof_connect_gpu ? jobprof_connect_gpu(GPU_HOST_VERSION) : NULL;
}

static bool wait_for(sem_t *semaphore, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    while (sem_timedwait(semaphore, &deadline) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* The kernel shows no program for a process whose first thread is gone. */
static bool main_thread_has_ended(void)
{
    char first;
    return readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT &&
           readlink("/proc/thread-self/exe", &first, 1) > 0;
}

static void flush_and_settle(void)
{
    if (__atomic_load_n(&drain.stopped, __ATOMIC_RELAXED))
        return;
    if (drain.flush)
        drain.flush();
    drain.host->settle();
}

/* After a pthread_exit in main, the process lasts as long as any thread does. */
static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "jobprof-gpu");
    for (;;) {
        if (wait_for(&drain.asked, PERIOD_SECONDS)) {
            if (drain.work && !__atomic_load_n(&drain.gave_up, __ATOMIC_RELAXED))
                drain.work();
            sem_post(&drain.done);
        } else if (main_thread_has_ended()) {
            __atomic_store_n(&drain.has_thread, false, __ATOMIC_RELEASE);
            return unused;
        } else {
            flush_and_settle();
        }
    }
}

/* Has the thread do `work`, and returns whether it did so in time. */
static bool delegate(void (*work)(void))
{
    if (!__atomic_load_n(&drain.has_thread, __ATOMIC_ACQUIRE)) {
        if (work)
            work();
        return true;
    }
    drain.work = work;
    sem_post(&drain.asked);
    bool is_done = wait_for(&drain.done, LONGEST_WAIT_SECONDS);
    __atomic_store_n(&drain.gave_up, !is_done, __ATOMIC_RELAXED);
    return is_done;
}

static void catch_up(void)
{
    if (drain.owner == getpid() && !drain.gave_up &&
        __atomic_load_n(&drain.has_thread, __ATOMIC_ACQUIRE))
        delegate(flush_and_settle);
}

/* libc takes a thread's variables out of its stack, and a program's may be large. */
static int add_thread_variables(struct dl_phdr_info *info, size_t size, void *bytes)
{
    (void)size;
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)bytes += info->dlpi_phdr[i].p_memsz + info->dlpi_phdr[i].p_align;
    return 0;
}

static bool start_thread(void)
{
    size_t stack_bytes = STACK_BYTES;
    dl_iterate_phdr(add_thread_variables, &stack_bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

    sigset_t all, own;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    bool has_started = pthread_create(&thread, &attributes, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

void drain_start(const struct gpu_host *host, void (*flush)(void))
{
    drain.host = host;
    drain.flush = flush;
    drain.owner = getpid();
    drain.has_thread = true;
    sem_init(&drain.asked, 0, 0);
    sem_init(&drain.done, 0, 0);
    if (!start_thread())
        drain.has_thread = false;
    host->offer_catch_up(catch_up);
}

bool drain_stop(void (*work)(void))
{
    if (drain.owner != getpid() || drain.gave_up)
        return false;
    __atomic_store_n(&drain.stopped, true, __ATOMIC_RELAXED);
    return delegate(work);
}
