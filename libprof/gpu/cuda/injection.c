/* The CUDA back end's life: the driver loads it during cuInit, and it ends with the process. */
#include "gpu/cuda/activity.h"
#include "gpu/cuda/callbacks.h"
#include "gpu/cuda/devices.h"
#include "gpu/cuda/library.h"
#include "gpu/cuda/module.h"
#include "gpu/drain.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const struct gpu_host *host;
static bool is_recording;

bool module_is_recording(void)
{
    return __atomic_load_n(&is_recording, __ATOMIC_ACQUIRE);
}

static void stop_recording(void)
{
    __atomic_store_n(&is_recording, false, __ATOMIC_RELEASE);
}

void module_step_aside(const char *format, ...)
{
    char cause[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    stop_recording();
    host->count_gap(GAP_GPU_OFF, 1, cause);
}

static void drain(void)
{
    callbacks_ignore_thread();
    if (module_is_recording()) {
        devices_name();
        activity_drain();
    }
}

static void drain_at_exit(void)
{
    drain();
    host->settle();
}

static void finish_at_exit(void)
{
    callbacks_ignore_thread();
    devices_name();
    activity_finish();
    host->settle();
}

static void run_exit_stage(void (*work)(void))
{
    int saved_errno = errno;
    if (module_is_recording() && !drain_stop(work))
        stop_recording();
    errno = saved_errno;
}

/* Destructors that run after this may still launch work, so nothing is forced yet. */
static void before_driver_exits(void)
{
    run_exit_stage(drain_at_exit);
}

/* cuptiFinalize is not called: it races with threads that are still inside CUDA. */
static void before_cupti_exits(void)
{
    run_exit_stage(finish_at_exit);
    activity_forbid_flushes();
}

void module_watch_exit(void)
{
    static bool is_watched;
    if (!__atomic_exchange_n(&is_watched, true, __ATOMIC_RELAXED))
        atexit(before_driver_exits);
}

static void hand_over(void)
{
    callbacks_ignore_thread();
    devices_name();
    activity_stop();
    activity_finish();
    host->settle();
}

/* The program's client must find no subscriber, no kind of record, and no buffer of ours. */
static void give_way(void)
{
    if (!module_is_recording())
        return;
    callbacks_take_no_more();
    if (!drain_stop(hand_over))
        activity_stop();
    callbacks_stop();
    activity_restore_clock();
    module_step_aside("CUDA: the program's own profiler took over CUPTI in mid-run");
}

static void start(void)
{
    if (!library_load() || !callbacks_start())
        return;
    devices_find_driver();
    __atomic_store_n(&is_recording, true, __ATOMIC_RELEASE);
    if (!activity_start()) {
        callbacks_stop();
        return;
    }
    pthread_atfork(NULL, NULL, stop_recording);
    /* Registered after CUPTI's own handlers, and so run before them. */
    atexit(before_cupti_exits);
    drain_start(host, drain);
}

/* It always reports success, since the program is to run whether or not it is recorded. */
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    /* Not pthread_once: should CUPTI call cuInit, this thread comes back here. */
    static bool was_called;
    if (!__atomic_exchange_n(&was_called, true, __ATOMIC_RELAXED)) {
        int saved_errno = errno;
        if ((host = gpu_connect()) && !host->borrow_cupti(start, give_way))
            module_step_aside("CUDA: the program's own profiler holds CUPTI");
        dlerror(); /* the search's failures are not for the program to find */
        errno = saved_errno;
    }
    return 1;
}

/* For a process that starts to record when the driver may be running already. */
__attribute__((visibility("default"))) void jobprof_cuda_join(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*count_devices)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDeviceGetCount") : NULL;
    if (!count_devices || count_devices(&(int){0}) != 0)
        return; /* it will load this module when it starts */
    InitializeInjection();
    if (module_is_recording()) {
        devices_allow_naming();
        module_watch_exit();
    }
}
