/* What each thread does with its time: running, waiting for a CPU, or asleep. */
#include "core/rules.h"
#include "split/company.h"
#include "split/ledger.h"
#include "split/meter.h"

#include <errno.h>
#include <pthread.h>

enum {
    /* A thread or a process that is over sooner is not worth a read of /proc. */
    WORTH_A_LAST_READING_NS = 10000000
};

static struct journal_process_times *process_times;
static bool is_copy, has_exit_key;
static pthread_key_t exit_key;

static void process_starts(void)
{
    looks_note_birth(true);
}

static void forked(struct thread *thread)
{
    (void)thread;
    is_copy = true;
    process_times = NULL;
    company_forget_all();
    looks_note_birth(true);
}

static void journal_created(struct journal_header *header)
{
    header->is_plain = true;
    if (!(process_times = journal_append(&process.journal, sizeof *process_times)))
        return;
    process_times->parent = getppid();
    process_times->is_copy = is_copy;
    journal_publish(&process_times->record, RECORD_PROCESS_TIMES);
}

/* A rank that never calls anything has a split too. */
static void objects_loaded(void)
{
    static bool is_done;
    if (!is_done && process.journal.header && syscall(SYS_gettid) == getpid())
        thread_self();
    is_done = true;
}

static bool thread_attached(struct thread *thread)
{
    int saved_errno = errno;
    struct split_thread *state = split_state(thread);
    const struct journal_header *header = process.journal.header;
    bool is_first = thread->shared->tid == header->pid;
    if (!state->times && (state->times = process_append(sizeof *state->times))) {
        state->times->thread = process_offset_of(thread->shared);
        state->times->is_first = is_first;
        state->minds_company = is_first;
        journal_publish(&state->times->record, RECORD_THREAD_TIMES);
    }
    if (state->times) {
        state->is_booking = true;
        /* What that process did before was the launcher's work, or an earlier program's. */
        meter_start(thread, is_first && (header->identity.is_first || process.started_late));
        state->is_booking = false;
        state->times->tid = thread->shared->tid;
        thread->looks.open_call = &state->times->open_call;
        thread->looks.plain_calls_move = ledger_plain_calls_move;
        if (!is_first)
            company_note_calls(thread, 0);
    }
    errno = saved_errno;
    return false;
}

static void take_look(struct thread *thread, const struct look *look, bool is_last)
{
    struct split_thread *state = split_state(thread);
    if (!state->times || state->is_booking)
        return;
    state->is_booking = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    state->times->open_call = 0; /* of one that was left by a longjmp */
    meter_read(thread, look, is_last);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    state->is_booking = false;
}

static void looked(struct thread *thread, const struct look *look)
{
    take_look(thread, look, false);
}

static void take_last_look(struct thread *thread)
{
    int saved_errno = errno;
    int64_t now = process_now();
    take_look(thread, &(struct look){thread->looks.stretch_began, now, 0, thread->current}, true);
    thread->looks.stretch_began = now;
    errno = saved_errno;
}

static void thread_ends(struct thread *thread)
{
    take_last_look(thread);
    if (split_state(thread)->times)
        split_state(thread)->times->tid = 0;
}

static int64_t process_age_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC) - process.journal.header->start_monotonic_ns;
}

static __attribute__((noinline)) void read_all(void)
{
    if (thread_of_caller)
        take_last_look(thread_of_caller);
    if (!looks_are_last() || !process_times || !company_is_possible() ||
        process_age_ns() < WORTH_A_LAST_READING_NS)
        return;
    int saved_errno = errno;
    process_read_others(0, process_age_ns(), &process_times->last);
    process_read(0, &process_times->last);
    errno = saved_errno;
}

static void flush(void)
{
    if (process.journal.header && looks_have_stack())
        read_all();
}

/* Most threads record nothing, but may well have competed for the CPUs. */
static void at_thread_exit(void *unused)
{
    (void)unused;
    int saved_errno = errno;
    struct scheduled own;
    if (process_times && !process.is_confined &&
        clock_ns(CLOCK_MONOTONIC) - looks_birth_ns() >= WORTH_A_LAST_READING_NS &&
        scheduled_read("/proc/thread-self/schedstat", &own)) {
        __atomic_fetch_add(&process_times->ended_delay_ns, own.delay_ns, __ATOMIC_RELAXED);
        __atomic_fetch_add(&process_times->ended_busy_threads,
                           is_busy_for(own.cpu_ns + own.delay_ns, process_age_ns()),
                           __ATOMIC_RELAXED);
    }
    errno = saved_errno;
}

static void thread_starts(void)
{
    looks_note_birth(false);
    company_note_new_thread();
    if (!__atomic_load_n(&has_exit_key, __ATOMIC_ACQUIRE) && process_lock()) {
        if (!has_exit_key && pthread_key_create(&exit_key, at_thread_exit) == 0)
            __atomic_store_n(&has_exit_key, true, __ATOMIC_RELEASE);
        process_unlock();
    }
    if (__atomic_load_n(&has_exit_key, __ATOMIC_ACQUIRE))
        pthread_setspecific(exit_key, &exit_key);
}

static const struct record_rules records[] = {
    {RECORD_THREAD_TIMES,
     {{RULE_REFERS, FIELD(journal_thread_times, thread)},
      {RULE_SAME, FIELD(journal_thread_times, is_first)},
      {RULE_ADD, FIELD(journal_thread_times, ns)}}},
    {RECORD_REGION_TIMES,
     {{RULE_REFERS, FIELD(journal_region_times, region)},
      {RULE_ADD, FIELD(journal_region_times, ns)}}},
    {RECORD_TIMES_BINS, {{RULE_REFERS, FIELD(journal_times_bins, times)}}},
    {RECORD_PROCESS_TIMES, {{RULE_ADD_WHOLE, FIELD(journal_process_times, ended_delay_ns)}}},
    {0},
};

const struct source_hooks split_hooks = {
    .features = FEATURE_ALWAYS,
    .process_starts = process_starts,
    .objects_loaded = objects_loaded,
    .journal_created = journal_created,
    .flush = flush,
    .forked = forked,
    .thread_starts = thread_starts,
    .started_a_thread = company_note_new_thread,
    .thread_attached = thread_attached,
    .looked = looked,
    .thread_ends = thread_ends,
    .records = records,
};
