#include "core/process.h"

#include "core/call_paths.h"
#include "core/facts.h"
#include "core/floating_point.h"
#include "core/lifecycle/ending.h"
#include "core/lifecycle/role.h"
#include "core/lifecycle/unseen.h"
#include "core/memory.h"
#include "core/node_time.h"
#include "core/options.h"
#include "core/shield.h"
#include "core/sums/children.h"
#include "core/thread.h"
#include "core/trace/trace.h"
#include "libc/version.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCK_ATTEMPTS = 50
};

struct process process;
struct call_paths call_paths;

static struct journal_identity identity;
static bool journal_failed, was_refused;
static uint64_t early_gaps; /* a bit for each gap noted before there was a journal */
_Static_assert(GAP_COUNT <= 64, "each gap has its bit");

static pthread_mutex_t lock;
static __thread struct {
    bool holds_lock, has_raised_shield;
    int cancel_state, saved_errno;
} holder;

bool copy_text(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(buffer, text, length);
    buffer[length] = '\0';
    return text[length] == '\0';
}

static bool become_holder(void)
{
    if (holder.holds_lock)
        return false;
    holder.holds_lock = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    holder.saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holder.cancel_state);
    return true;
}

static void cease_to_hold(void)
{
    pthread_setcancelstate(holder.cancel_state, NULL);
    errno = holder.saved_errno;
    bool has_raised_shield = holder.has_raised_shield;
    holder.has_raised_shield = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    holder.holds_lock = false;
    if (has_raised_shield)
        shield_lower();
}

bool process_lock(void)
{
    if (!become_holder())
        return false;
    if (!shield_is_up()) {
        pthread_mutex_lock(&lock);
        return true;
    }
    for (int64_t since_ns = 0; pthread_mutex_trylock(&lock) != 0;) {
        if (!shield_nap(&since_ns)) {
            cease_to_hold();
            return false;
        }
    }
    return true;
}

bool process_try_lock(void)
{
    if (holder.holds_lock)
        return false;
    shield_raise();
    become_holder();
    holder.has_raised_shield = true;
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (pthread_mutex_trylock(&lock) == 0)
            return true;
        syscall(SYS_sched_yield);
    }
    cease_to_hold();
    return false;
}

void process_unlock(void)
{
    pthread_mutex_unlock(&lock);
    cease_to_hold();
}

/* The child starts a journal of its own if it ever records, so nothing is counted twice. */
void process_note_fork(void)
{
    if (!process.pid)
        return;
    int saved_errno = errno;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!process.is_confined)
        process.pid = getpid();
    shield_forked();
    struct thread *thread = thread_of_caller;
    thread_forget_all();
    journal_disown(&process.journal);
    trace_file_disown();
    process.pause = process_is_paused() ? -ticks_read(process.clock) : 0;
    identity.is_first = journal_failed = was_refused = false;
    CALL_SOURCES(forked, thread);
    errno = saved_errno;
}

static void add_to_gap(uint64_t *count, char kept[64], int64_t change, const char *example)
{
    if (__atomic_fetch_add(count, change, __ATOMIC_RELAXED) == 0 && example)
        copy_text(kept, 64, example);
}

/* For a gap that the header has no count of. The process is locked. */
static void count_in_record(enum journal_gap gap, int64_t change, const char *example)
{
    /* After a fork these point at zeroed memory. */
    static struct journal_gap_count *records[GAP_COUNT - HEADER_GAPS];
    struct journal_gap_count **record = &records[gap - HEADER_GAPS];
    if (!*record || (*record)->record.type != RECORD_GAP) {
        if (!(*record = journal_append(&process.journal, sizeof **record)))
            return;
        (*record)->gap = gap;
        journal_publish(&(*record)->record, RECORD_GAP);
    }
    add_to_gap(&(*record)->count, (*record)->example, change, example);
}

static void create_journal(void)
{
    node_time_check();
    if (children_are_due()) {
        struct floating_point_state programs = floating_point_hold();
        children_sum_up(process.spool);
        floating_point_restore(programs);
    }
    if (!journal_create(&process.journal, process.spool, getpid(), options.journal_bytes)) {
        journal_failed = true;
        unseen_start();
        unseen_note(process.journal.mapping.refusal, program_invocation_short_name, 1);
        return;
    }
    struct journal_header *header = process.journal.header;
    header->clock = process.clock = facts_trusted_clock();
    header->start_unix_ns = clock_ns(CLOCK_REALTIME);
    ticks_calibrate(process.clock, &header->start_ticks, &header->start_monotonic_ns);
    header->pause = process.pause = process_is_paused() ? -header->start_ticks : 0;
    header->identity = identity;
    header->features = process.features;
    header->was_refused = was_refused;
    for (int gap = 0; gap < GAP_COUNT; gap++) {
        if (gap < HEADER_GAPS)
            header->gaps[gap] = early_gaps >> gap & 1;
        else if (early_gaps >> gap & 1)
            count_in_record(gap, 1, NULL);
    }
    facts_describe(header);
    if (process.features & FEATURE_TRACE)
        trace_start();
    CALL_SOURCES(journal_created, header);
    journal_open_to_readers(&process.journal);
}

static struct journal_header *journal_under(bool (*take_lock)(void))
{
    if (!process.features || journal_failed || !take_lock())
        return NULL;
    if (!process.journal.header)
        create_journal();
    process_unlock();
    return process.journal.header;
}

struct journal_header *process_journal(void)
{
    return journal_under(process_lock);
}

struct journal_header *process_try_journal(void)
{
    return journal_under(process_try_lock);
}

bool process_is_callers(void)
{
    return process.pid == getpid();
}

void process_start(void)
{
    static bool started;
    if (!started) {
        started = true;
        process_start_again();
    }
}

void process_start_again(void)
{
    if (!libc_is_supported() || process.is_confined)
        return;
    const char *spool = secure_getenv(ENV_NODE_SPOOL);
    if (!spool)
        spool = secure_getenv(ENV_SPOOL);
    const char *features = getenv(ENV_FEATURES);
    if (!spool || !features || strlen(spool) >= sizeof process.spool)
        return;

    int saved_errno = errno;
    copy_text(process.spool, sizeof process.spool, spool);
    if (role_may_record(process.spool, &identity) && options_read()) {
        process.features = (unsigned)strtoul(features, NULL, 10) | FEATURE_ALWAYS;
        if (!options_choose_rank(identity.rank >= 0 ? identity.rank : identity.task))
            process.features &= ~(unsigned)COSTLY_FEATURES;
        if (process.features & FEATURE_TRACE)
            options_read_trace();
        process.pid = getpid();
        node_time_start();
        CALL_SOURCES(process_starts);
        pthread_atfork(NULL, NULL, process_note_fork);
        ending_watch();
        if (identity.is_first)
            process_journal();
    }
    errno = saved_errno;
}

void *process_append(size_t size)
{
    void *record = NULL;
    if (process.journal.header && process_lock()) {
        record = journal_append(&process.journal, size);
        process_unlock();
    }
    if (!record)
        process_note_gap(GAP_JOURNAL_FULL, NULL);
    return record;
}

void process_note_gap(enum journal_gap gap, const char *example)
{
    process_count_gap(gap, 1, example);
}

void process_count_gap(enum journal_gap gap, int64_t change, const char *example)
{
    struct journal_header *header = process.journal.header;
    if (!header) {
        __atomic_fetch_or(&early_gaps, UINT64_C(1) << gap, __ATOMIC_RELAXED);
    } else if (gap < HEADER_GAPS) {
        add_to_gap(&header->gaps[gap], header->gap_examples[gap], change, example);
    } else if (process_lock()) {
        count_in_record(gap, change, example);
        process_unlock();
    }
}

void process_note_if_taken(const char *variable, const char *module)
{
    const char *path = getenv(variable);
    if (path && *path && strcmp(path, "none") != 0 && !strstr(path, module))
        process_note_gap(GAP_VARIABLE_TAKEN, variable);
}

void process_note_refusal(void)
{
    was_refused = true;
    if (process.journal.header)
        process.journal.header->was_refused = true;
}

void process_set_paused(bool paused)
{
    struct journal_header *header = process_journal();
    if (header && paused != process_is_paused())
        CALL_SOURCES(flush);
    if (!header || !process_lock())
        return;
    if (paused != process_is_paused()) {
        int64_t now = ticks_read(process.clock);
        if (!paused)
            trace_resume(-process.pause, process.pause + now);
        header->pause = process.pause + (paused ? -now : now);
        __atomic_store_n(&process.pause, header->pause, __ATOMIC_RELAXED);
    }
    process_unlock();
}
