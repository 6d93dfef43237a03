#include "mpi/polls/gaps.h"

#include "core/loader/elf_object.h"
#include "core/naps.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/time.h>

__thread uint32_t poll_gaps_clock_reads;

static int wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    poll_gaps_clock_reads++;
    return clock_gettime(clock, time);
}

static int wrap_gettimeofday(struct timeval *time, void *zone)
{
    poll_gaps_clock_reads++;
    return gettimeofday(time, zone);
}

static int wrap_sched_yield(void)
{
    if (thread_call_frame || !thread_of_caller)
        return sched_yield();
    int64_t began = process_now();
    int result = sched_yield();
    nap_add(began, process_now());
    return result;
}

static void *wrapper_for(const char *name)
{
    return strcmp(name, "clock_gettime") == 0  ? (void *)wrap_clock_gettime
           : strcmp(name, "gettimeofday") == 0 ? (void *)wrap_gettimeofday
           : strcmp(name, "sched_yield") == 0  ? (void *)wrap_sched_yield
                                               : NULL;
}

/* Code that runs in each of these shows that the objects before it are fully loaded. A later one
 * may be in the middle of another thread's dlopen. */
struct landmarks {
    uintptr_t addresses[3];
    unsigned passed;
};

static int redirect_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct landmarks *landmarks = data;
    struct elf_object object;
    if (!elf_open(&object, info))
        return 0;
    /* Our own calls go past the program's functions, and those of its libraries must not. */
    if (!*object.path && (elf_find(&object, "clock_gettime") || elf_find(&object, "gettimeofday") ||
                          elf_find(&object, "sched_yield")))
        return 1;
    if (!elf_holds(&object, (void *)wrapper_for))
        elf_redirect_imports(&object, wrapper_for);
    for (size_t i = 0; i < 3; i++)
        landmarks->passed += elf_holds(&object, (void *)landmarks->addresses[i]);
    return landmarks->passed >= 3;
}

void poll_gaps_watch(uintptr_t caller, uintptr_t library)
{
    static bool has_begun;
    if (__atomic_load_n(&has_begun, __ATOMIC_RELAXED) ||
        __atomic_exchange_n(&has_begun, true, __ATOMIC_RELAXED))
        return;
    int saved_errno = errno;
    dl_iterate_phdr(redirect_object, &(struct landmarks){{caller, library, (uintptr_t)strcmp}, 0});
    errno = saved_errno;
}
