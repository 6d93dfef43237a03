#include "sampling/signals/ticker.h"

#include "core/map.h"
#include "journal/system.h"
#include "journal/ticks.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>

enum {
    SECOND_NS = 1000000000,
    MOST_PERIODS = 1 << 16,
    /* One perf event may fill so small a part of the user's queue of signals. */
    SHARE_OF_QUEUE = 256,
    MOST_PERF_SIGNALS = 1 << 20,
};

static uint32_t period_ns;
static bool uses_perf;

int perf_open(struct perf_event_attr *event, int group)
{
    event->size = sizeof *event;
    event->exclude_kernel = event->exclude_hv = true;
    return (int)syscall(SYS_perf_event_open, event, 0L, -1L, (long)group, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_mmap_page *perf_map(int fd)
{
    void *page = fd < 0 ? MAP_FAILED : system_map((size_t)getpagesize(), MAP_SHARED, fd);
    return page == MAP_FAILED ? NULL : page;
}

void perf_unmap(void *page)
{
    if (page)
        system_unmap(page, (size_t)getpagesize());
}

/* The signals of a thread that blocks them by a raw system call pile up, and when the queue is full
 * the kernel sends SIGIO, which ends the process. So an event stops after this many. */
static long signals_per_event(void)
{
    struct rlimit limit = {0};
    syscall(SYS_prlimit64, 0L, (long)RLIMIT_SIGPENDING, NULL, &limit);
    rlim_t share = limit.rlim_cur / SHARE_OF_QUEUE;
    return share < MOST_PERF_SIGNALS ? (long)share : MOST_PERF_SIGNALS;
}

static bool start_perf(struct ticker *ticker)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period_ns,
                                    .disabled = true};
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
    long signals = signals_per_event();
    int fd = signals ? perf_open(&event, -1) : -1;
    if (fd < 0)
        return false;
    if (syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
        syscall(SYS_fcntl, fd, F_SETSIG, (long)SAMPLE_SIGNAL) == 0 &&
        syscall(SYS_fcntl, fd, F_SETFL, (long)O_ASYNC) == 0 &&
        syscall(SYS_ioctl, fd, (long)PERF_EVENT_IOC_REFRESH, signals) == 0)
        ticker->perf_page = perf_map(fd);
    system_close(fd);
    return ticker->perf_page;
}

static struct timespec time_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
}

static bool start_timer(struct ticker *ticker)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SAMPLE_SIGNAL,
                             .sigev_value.sival_ptr = &period_ns};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &ticker->timer) < 0)
        return false;
    ticker->has_timer = true;
    /* At a random point of the first period, or short threads would never be seen. */
    struct itimerspec times = {time_of(period_ns),
                               time_of(1 + hash_word((uint64_t)ticks_counter()) % period_ns)};
    return syscall(SYS_timer_settime, ticker->timer, 0, &times, NULL) == 0;
}

/* Older kernels run CPU-time timers from the tick's interrupt, which may come in a system call. */
static bool timers_wait_for_user_mode(void)
{
#if defined(__x86_64__)
    const long since = 510;
#else
    const long since = 516;
#endif
    struct utsname system;
    char *rest;
    if (syscall(SYS_uname, &system) < 0)
        return false;
    long major = strtol(system.release, &rest, 10);
    return major * 100 + strtol(rest + 1, NULL, 10) >= since;
}

enum sampler_state ticker_choose(struct ticker *ticker, uint32_t period)
{
    period_ns = period;
    bool has_safe_timers = timers_wait_for_user_mode();
    uses_perf = period < SECOND_NS / SAMPLE_MOST_TIMER_HZ || !has_safe_timers;
    if (uses_perf && start_perf(ticker))
        return SAMPLER_ON_PERF;
    uses_perf = false;
    return !has_safe_timers      ? SAMPLER_WOULD_INTERRUPT
           : start_timer(ticker) ? SAMPLER_ON_TIMER
                                 : SAMPLER_REFUSED;
}

bool ticker_start(struct ticker *ticker)
{
    *ticker = (struct ticker){0};
    return uses_perf ? start_perf(ticker) : start_timer(ticker);
}

void ticker_stop(struct ticker *ticker)
{
    struct ticker running = *ticker;
    *ticker = (struct ticker){0};
    if (running.has_timer)
        syscall(SYS_timer_delete, running.timer);
    perf_unmap(running.perf_page);
}

bool ticker_go_on(struct ticker *ticker, const siginfo_t *info)
{
    if (info->si_code != POLL_HUP || !ticker->perf_page)
        return true;
    /* The kernel is slow to open a task's first event, so the spent one goes last. */
    struct ticker spent = *ticker;
    bool has_started = ticker_start(ticker);
    ticker_stop(&spent);
    return has_started;
}

uint32_t ticker_periods(const siginfo_t *info)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &period_ns)
        return (unsigned)info->si_overrun < MOST_PERIODS ? (uint32_t)info->si_overrun + 1
                                                         : MOST_PERIODS;
    return uses_perf && (info->si_code == POLL_IN || info->si_code == POLL_HUP);
}
