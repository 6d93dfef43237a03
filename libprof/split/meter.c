#include "split/meter.h"

#include "split/company.h"
#include "split/ledger.h"

#include <sys/resource.h>

enum {
    NOISE_NS = 20000,
    /* `schedstat` costs 10 us, so it is read once there is this much time to explain. */
    WORTH_SCHEDSTAT_NS = 4000000,
    /* The kernel adds up a running thread's time only at its ticks, which may be so far apart. */
    MOST_CREDIT_NS = 10000000,
    MOST_COMPANY_READERS = 3,
    CALM_NS = 16000000,
    MOST_UNBOOKED_NS = 8000000,
};

static const enum place places[PLAIN_KINDS] = {[PLAIN_FILE] = PLACE_FILES,
                                               [PLAIN_BLOCKING] = PLACE_WAITING,
                                               [PLAIN_SLEEP] = PLACE_ASLEEP,
                                               [PLAIN_CHILD] = PLACE_FOR_CHILD};

_Static_assert((int)OPEN_FILE_CALL == PLAIN_FILE && (int)OPEN_SLEEP == PLAIN_SLEEP &&
                   (int)OPEN_WAIT_FOR_CHILD == PLAIN_CHILD && (int)OPEN_CALL_KINDS == PLAIN_KINDS,
               "the journal has the same numbers");

/* From what the calls keep anyway, so that they pay nothing for it. */
static int64_t ticks_in_calls(const struct thread *thread, int64_t now)
{
    const struct journal_thread *shared = thread->shared;
    const struct journal_node *open = call_around(thread, thread->current);
    int64_t ticks = open && open->ticks < 0 && now > open->entered ? now - open->entered : 0;
    const int64_t *bins = shared->bins[shared->shift & 1];
    for (int i = 0; process.journal.header->is_plain == 0 && i < JOURNAL_TIMELINE_BINS; i++)
        ticks += bins[i];
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        ticks += shared->gpu_call_ticks[phase];
    return ticks;
}

static int64_t advance(int64_t *reading, int64_t value)
{
    int64_t change = value - *reading;
    *reading = value;
    return change > 0 ? change : 0;
}

/* Returns the interval's length. Plain calls inside another call belong to that one. */
static int64_t find_places(const struct thread *thread, const struct look *look,
                           struct thread_reading *reading, struct interval *interval)
{
    int64_t *in = interval->in, length = looks_ns(within(look->ended - reading->now, INT64_MAX));
    if (length)
        reading->now = look->ended;
    interval->last_ns = within(looks_ns(look->ended - look->began), length);
    interval->last_place = call_around(thread, look->node) ? PLACE_CALLS
                           : look->call                    ? places[look->call->kind]
                                                           : PLACE_PROGRAM;
    in[PLACE_CALLS] =
        looks_ns(advance(&reading->spent[PLACE_CALLS], ticks_in_calls(thread, look->ended)));
    for (int kind = 0; kind < PLAIN_KINDS; kind++)
        in[places[kind]] = looks_ns(advance(&reading->spent[places[kind]],
                                            thread->looks.spent[kind] - reading->in_calls[kind]));
    if (in[interval->last_place] < interval->last_ns)
        in[interval->last_place] = interval->last_ns;
    int64_t left = length;
    for (int place = PLACE_CALLS; place >= 0; place--)
        left -= in[place] = within(in[place], left);
    in[PLACE_PROGRAM] = left;
    return length;
}

static void read_ticks(struct thread_reading *reading, struct interval *interval)
{
    int64_t ticked = advance(&reading->ticked_ns, cpu_clock_ns(0, CPU_OF_THREAD | CPU_TICKED));
    if (!ticked)
        return;
    int64_t user = advance(&reading->user_ns, cpu_clock_ns(0, CPU_OF_THREAD | CPU_TICKED_IN_USER));
    interval->user_ticks_ns = least(user, ticked);
    interval->kernel_ticks_ns = ticked - interval->user_ticks_ns;
}

static void read_counts(struct thread_reading *reading, struct interval *interval)
{
    struct rusage usage;
    if (syscall(SYS_getrusage, RUSAGE_THREAD, &usage) < 0)
        return;
    const long counts[SPENT_COUNTS] = {usage.ru_minflt, usage.ru_majflt, usage.ru_nvcsw,
                                       usage.ru_nivcsw};
    for (int i = 0; i < SPENT_COUNTS; i++)
        interval->counts[i] = advance(&reading->counts[i], counts[i]);
}

/* The file is not kept open, as programs count, close and reuse descriptors. */
static int64_t read_delay(struct thread_reading *reading)
{
    struct scheduled scheduled;
    reading->unread_off_ns = 0;
    return scheduled_read("/proc/thread-self/schedstat", &scheduled)
               ? advance(&reading->delay_ns, scheduled.delay_ns)
               : 0;
}

/* Returns the part of `off_ns` in which the thread was ready to run. */
static int64_t time_ready(struct thread_reading *reading, int64_t off_ns, bool has_slept,
                          bool is_last)
{
    /* Then it was preempted, throttled, or robbed by a hypervisor. */
    if (!has_slept) {
        reading->delay_credit -= off_ns;
        return off_ns;
    }
    reading->unread_off_ns += off_ns;
    if (reading->unread_off_ns >= (is_last ? WORTH_SCHEDSTAT_NS / 4 : WORTH_SCHEDSTAT_NS)) {
        reading->delay_credit += read_delay(reading);
        if (reading->delay_credit < 0) /* a hypervisor's share is in no `schedstat` */
            reading->delay_credit = 0;
    }
    int64_t ready_ns = within(reading->delay_credit, off_ns);
    reading->delay_credit = least(reading->delay_credit - ready_ns, MOST_CREDIT_NS);
    return ready_ns;
}

/* Only the first thread can lead, or one of the first few to call MPI. */
static bool minds_company(struct thread *thread, const struct interval *interval)
{
    static int readers;
    struct split_thread *state = split_state(thread);
    if (!state->minds_company && interval->in[PLACE_CALLS] && company_is_possible() &&
        __atomic_load_n(&readers, __ATOMIC_RELAXED) < MOST_COMPANY_READERS) {
        __atomic_fetch_add(&readers, 1, __ATOMIC_RELAXED);
        state->minds_company = true;
        company_since(thread, &state->times->reading);
    }
    return state->minds_company;
}

/* `length` is the recorded time since the last reading, which leaves pauses out. */
static void read_and_book(struct thread *thread, uint32_t node, struct interval *interval,
                          int64_t length, int64_t cpu_ns, bool is_last)
{
    struct thread_reading *reading = &split_state(thread)->times->reading;
    int64_t real_ns = advance(&reading->monotonic_ns, clock_ns(CLOCK_MONOTONIC));
    int64_t pause = __atomic_load_n(&process.pause, __ATOMIC_RELAXED);
    if (reading->pause == pause && pause >= 0)
        real_ns = length;
    reading->pause = pause;
    cpu_ns = advance(&reading->cpu_ns, cpu_ns);

    /* The two clocks are read a moment apart, so what one gains here it loses at the next look. */
    int64_t off_ns = reading->lag_ns + real_ns - cpu_ns;
    reading->lag_ns = off_ns < NOISE_NS && off_ns > -NOISE_NS ? off_ns : 0;
    off_ns = off_ns < NOISE_NS ? 0 : least(off_ns, real_ns);
    read_ticks(reading, interval);
    if (off_ns || is_last || interval->user_ticks_ns || interval->kernel_ticks_ns)
        read_counts(reading, interval);
    bool has_slept = interval->counts[SPENT_SLEEPS - SPENT_MINOR_FAULTS] != 0;
    int64_t ready_ns = off_ns ? time_ready(reading, off_ns, has_slept, is_last) : 0;
    if (off_ns > ready_ns)
        reading->slept_at_ns = reading->monotonic_ns;
    if (off_ns > ready_ns || interval->kernel_ticks_ns)
        reading->event_ns = reading->monotonic_ns;
    int64_t company_ns = minds_company(thread, interval) ? company_since(thread, reading) : 0;
    interval->cpu_ns = length - share_of(length, off_ns, real_ns);
    interval->ready_ns = share_of(ready_ns, length, real_ns);
    interval->company_ns = reading->company_credit + company_ns;
    if (!length)
        return;

    struct causes causes = interval_explain(interval, reading);
    /* The process's clock has this thread's time in calls, and the total of all calls too. */
    if (causes.cpu_in_calls_ns && company_is_possible()) {
        company_note_calls(thread, causes.cpu_in_calls_ns);
        reading->company_ns -= causes.cpu_in_calls_ns;
    }
    int64_t idle_ns = causes.ns[SPENT_HELPED] + causes.ns[SPENT_BLOCKED];
    if (interval->company_ns < 0) /* the process's clock lags behind its threads' looks */
        reading->company_credit = -least(-interval->company_ns, MOST_CREDIT_NS);
    else if (idle_ns || company_ns)
        reading->company_credit =
            idle_ns
                ? within(interval->company_ns - (length - causes.ns[SPENT_BLOCKED]), MOST_CREDIT_NS)
                : 0;
    ledger_book(thread, node, &causes);
}

/* While a thread does nothing but run in user code, a look need only see that it still does. */
static bool is_uneventful(const struct thread_reading *reading, int64_t now, int64_t cpu_ns)
{
    int64_t length = looks_ns(now - reading->now);
    return length < MOST_UNBOOKED_NS && length - (cpu_ns - reading->cpu_ns) < NOISE_NS &&
           reading->monotonic_ns - reading->event_ns > CALM_NS && reading->pause == process.pause;
}

void meter_read(struct thread *thread, const struct look *look, bool is_last)
{
    struct thread_reading *reading = &split_state(thread)->times->reading;
    int64_t cpu_ns = cpu_clock_ns(0, CPU_OF_THREAD | CPU_EXACT);
    if (cpu_ns < reading->cpu_ns) /* it is the child of a vfork, or the kernel has no such clock */
        return;
    int64_t recent_ns = advance(&reading->glimpsed_cpu_ns, cpu_ns);
    if (!is_last && is_uneventful(reading, look->ended, cpu_ns))
        return;
    struct interval interval = {.earlier_cpu_ns =
                                    within(cpu_ns - reading->cpu_ns - recent_ns, cpu_ns)};
    ledger_settle_plain_calls(thread);
    int64_t length = find_places(thread, look, reading, &interval);
    read_and_book(thread, look->node, &interval, length, cpu_ns, is_last);
}

void meter_start(struct thread *thread, bool counts_from_now)
{
    struct journal_thread_times *times = split_state(thread)->times;
    struct thread_reading *reading = &times->reading;
    int64_t now = thread->looks.stretch_began, now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t cpu_ns = cpu_clock_ns(0, CPU_OF_THREAD | CPU_EXACT), born_ns = looks_birth_ns();
    if (counts_from_now || !born_ns)
        born_ns = counts_from_now ? now_ns : now_ns - cpu_ns;
    if (!times->born_ns)
        times->born_ns = born_ns;
    struct thread_reading fresh = {born_ns, .now = now, .pause = process.pause};
    memcpy(fresh.settled, reading->settled, sizeof fresh.settled);
    memcpy(fresh.in_calls, reading->in_calls, sizeof fresh.in_calls);
    for (int kind = 0; kind < PLAIN_KINDS; kind++)
        fresh.spent[places[kind]] = thread->looks.spent[kind] - fresh.in_calls[kind];
    fresh.spent[PLACE_CALLS] = ticks_in_calls(thread, now);
    *reading = fresh;

    struct interval interval = {.last_place = PLACE_PROGRAM};
    if (counts_from_now) {
        reading->cpu_ns = cpu_ns;
        read_ticks(reading, &interval);
        read_counts(reading, &interval);
        read_delay(reading);
    } else if (cpu_ns >= 0) {
        interval.in[PLACE_PROGRAM] = process_is_paused() ? 0 : now_ns - born_ns;
        read_and_book(thread, thread->current, &interval, interval.in[PLACE_PROGRAM], cpu_ns,
                      false);
    }
}
