#include "split/company.h"

#include "core/tree/overlap.h"

enum {
    MOST_CALLERS = 32,
    /* The process's clock costs more with each thread, so one that never sleeps reads it seldom. */
    RECENTLY_NS = 100000000,
    SELDOM_NS = 8000000,
};

static bool has_threads;
static int64_t cpu_in_calls_ns;
static struct thread *callers[MOST_CALLERS];

void company_forget_all(void)
{
    if (has_threads) {
        has_threads = false;
        cpu_in_calls_ns = 0;
        memset(callers, 0, sizeof callers);
    }
}

void company_note_new_thread(void)
{
    __atomic_store_n(&has_threads, true, __ATOMIC_RELAXED);
}

bool company_is_possible(void)
{
    return __atomic_load_n(&has_threads, __ATOMIC_RELAXED);
}

void company_note_calls(struct thread *thread, int64_t cpu_ns)
{
    if (!company_is_possible())
        return;
    if (cpu_ns) {
        __atomic_fetch_add(&cpu_in_calls_ns, cpu_ns, __ATOMIC_RELAXED);
        return;
    }
    for (int i = 0; i < MOST_CALLERS; i++) {
        struct thread *found = NULL;
        if (__atomic_compare_exchange_n(&callers[i], &found, thread, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED) ||
            found == thread)
            return;
    }
}

/* In a long call, a thread takes no look that would tell of it. */
static int64_t cpu_in_open_call_ns(struct thread *other, int64_t now_ns)
{
    const volatile struct journal_thread_times *times = split_state(other)->times;
    int64_t opened = times->open_call;
    if (!times->tid || now_ns - times->reading.monotonic_ns < SELDOM_NS / 2 ||
        !((opened && opened % OPEN_CALL_KINDS == OPEN_FILE_CALL) || thread_is_in_call(other)))
        return 0;
    int64_t cpu_ns = cpu_clock_ns(times->tid, CPU_OF_THREAD | CPU_EXACT) - times->reading.cpu_ns;
    return cpu_ns > 0 ? cpu_ns : 0;
}

int64_t company_since(const struct thread *thread, struct thread_reading *reading)
{
    int64_t now_ns = reading->monotonic_ns;
    if (!company_is_possible() || (now_ns - reading->slept_at_ns > RECENTLY_NS &&
                                   now_ns - reading->company_read_ns < SELDOM_NS))
        return 0;
    int64_t idle_ns = __atomic_load_n(&cpu_in_calls_ns, __ATOMIC_RELAXED);
    struct thread *other;
    for (int i = 0; i < MOST_CALLERS && (other = __atomic_load_n(&callers[i], __ATOMIC_ACQUIRE));
         i++)
        if (other != thread)
            idle_ns += cpu_in_open_call_ns(other, now_ns);
    reading->process_cpu_ns = cpu_clock_ns(0, CPU_EXACT);
    int64_t before = reading->company_ns;
    reading->company_ns = reading->process_cpu_ns - reading->cpu_ns - idle_ns;
    reading->company_read_ns = now_ns;
    return reading->company_ns - before;
}
