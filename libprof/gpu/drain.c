#include "gpu/drain.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#pragma weak jobprof_connect_gpu

enum {
    PERIOD_SECONDS = 1,
    LONGEST_WAIT_SECONDS = 2,
};

static struct {
    const struct gpu_host *host;
    void (*flush)(void);
    pid_t owner;
    bool stopped;
    pthread_mutex_t flushing;
} drain = {.flushing = PTHREAD_MUTEX_INITIALIZER};

const struct gpu_host *gpu_connect(void)
{
    return jobprof_connect_gpu ? jobprof_connect_gpu(GPU_HOST_VERSION) : NULL;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "jobprof-gpu");
    for (bool stopped = false; !stopped;) {
        sleep(PERIOD_SECONDS);
        pthread_mutex_lock(&drain.flushing);
        stopped = __atomic_load_n(&drain.stopped, __ATOMIC_RELAXED);
        if (!stopped && drain.flush)
            drain.flush();
        pthread_mutex_unlock(&drain.flushing);
        if (!stopped)
            drain.host->settle();
    }
    return unused;
}

void drain_start(const struct gpu_host *host, void (*flush)(void))
{
    drain.host = host;
    drain.flush = flush;
    drain.owner = getpid();

    sigset_t all, own;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
}

bool drain_stop(void)
{
    if (drain.owner != getpid())
        return false;
    __atomic_store_n(&drain.stopped, true, __ATOMIC_RELAXED);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_WAIT_SECONDS;
    if (pthread_mutex_timedlock(&drain.flushing, &deadline) != 0)
        return false;
    pthread_mutex_unlock(&drain.flushing);
    return true;
}
