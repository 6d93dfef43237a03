/* The library's side of gpu/host.h: times calls, and books operations to their regions. */
#include "core/backlog.h"
#include "core/call_paths.h"
#include "core/trace/trace.h"
#include "core/tree/overlap.h"
#include "gpu/cuda/clients.h"
#include "gpu/ledger.h"

#include <errno.h>
#include <pthread.h>

/* An origin holds, from its lowest bit: the region or the launch site, the phase plus one, and the
 * launch's number. */
enum {
    REGION_BITS = 22,
    PHASE_BITS = 2,
};
_Static_assert(JOURNAL_MAX_BYTES / JOURNAL_ALIGN <= 1 << REGION_BITS, "a region fits an origin");
#define LAUNCHED_IN_PAUSE ((gpu_origin)1)

struct gpu_thread {
    uint32_t caller; /* where the call in progress was made */
};
SOURCE_THREAD_STATE(gpu, struct gpu_thread)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_connected, was_forked;

/* Handles and origins belong to the parent's journal, and no runtime survives a fork anyway. */
static void after_fork_in_child(void)
{
    was_forked = true;
}

/* Returns false in the child of a fork. */
static bool lock_records(int *saved_errno)
{
    if (was_forked)
        return false;
    *saved_errno = errno;
    pthread_mutex_lock(&lock);
    return true;
}

static void unlock_records(int saved_errno)
{
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

static gpu_device add_device(const struct gpu_device_facts *facts)
{
    int saved_errno;
    if (!lock_records(&saved_errno))
        return 0;
    gpu_device device = ledger_add_device(facts);
    unlock_records(saved_errno);
    return device;
}

static gpu_name add_name(enum journal_gpu_kind kind, const char *text)
{
    int saved_errno;
    if (!lock_records(&saved_errno))
        return 0;
    gpu_name name = ledger_add_name(kind, text && *text ? text : "(unnamed)");
    unlock_records(saved_errno);
    return name;
}

static uint32_t call_begin(const char *name, bool blocks)
{
    struct thread *thread = was_forked ? NULL : thread_self();
    if (!thread || thread_is_in_call(thread))
        return 0;
    uint32_t caller = thread->current;
    enum journal_node_kind kind = blocks ? NODE_GPU_WAIT : NODE_GPU_CALL;
    uint32_t call = tree_find_constant(thread, name, kind, NULL);
    if (call && thread_node(thread, call)->kind != kind) /* it blocks only at times */
        call = tree_find(thread, name, kind);
    if (!call)
        return 0;
    gpu_state(thread)->caller = caller; /* in a full journal, not the call's parent */
    tree_enter(thread, call);
    return call;
}

static void call_end(uint32_t call)
{
    struct thread *thread = thread_of_caller;
    if (!call || !thread || was_forked ||
        (thread->current != call && !tree_unwind_to(thread, call)))
        return;
    struct journal_node *node = thread_node(thread, call);
    int64_t now = tree_close(node), took = now - node->entered;
    tree_move_to(thread, gpu_state(thread)->caller);
    enum journal_phase phase = journal_phase(process.journal.header);
    thread->shared->gpu_call_ticks[phase] += took;
    if (node->kind == NODE_GPU_WAIT)
        thread->shared->gpu_wait_ticks[phase] += took;
    stretch_ends(thread, call, NULL, now);
}

static uint32_t current_region(void)
{
    const struct thread *thread = thread_of_caller;
    for (uint32_t at = thread ? thread->current : 0; thread && at > thread->root;) {
        const struct journal_node *node = thread_node(thread, at);
        if (node->kind == NODE_REGION)
            return at;
        at = node->parent;
    }
    return thread ? thread_node(thread, thread->root)->anchor : thread_starter;
}

static gpu_origin launch(void)
{
    static uint64_t launches;
    if (was_forked || process_is_paused())
        return LAUNCHED_IN_PAUSE;
    /* Not every launch lies within a call, and another thread may have ended a range since. */
    if (thread_of_caller && thread_is_stale(thread_of_caller))
        overlap_settle(thread_of_caller);
    uint64_t number = 0;
    if (process.features & FEATURE_TRACE) {
        number = __atomic_add_fetch(&launches, 1, __ATOMIC_RELAXED);
        trace_launch(number);
    }
    uint64_t phase = journal_phase(process.journal.header);
    uint32_t region = current_region();
    uint32_t site = call_paths.launch_site ? call_paths.launch_site(region) : 0;
    return (number << PHASE_BITS | (phase + 1)) << REGION_BITS |
           (site ? site : region) / JOURNAL_ALIGN;
}

/* Welford's way, which keeps its precision when durations barely differ. */
static void add_to_totals(struct journal_gpu_totals *totals, int64_t ns, uint64_t bytes)
{
    if (totals->count) {
        double count = (double)totals->count, off = (double)ns - (double)totals->ns / count;
        totals->squares += off * off * count / (count + 1);
    }
    totals->ns += ns;
    totals->shortest_ns = ns < totals->shortest_ns ? ns : totals->shortest_ns;
    totals->longest_ns = ns > totals->longest_ns ? ns : totals->longest_ns;
    totals->bytes += bytes;
    totals->least_bytes = bytes < totals->least_bytes ? bytes : totals->least_bytes;
    totals->most_bytes = bytes > totals->most_bytes ? bytes : totals->most_bytes;
    __atomic_store_n(&totals->count, totals->count + 1, __ATOMIC_RELEASE);
}

static void note_if_inexact(bool is_exact)
{
    if (!is_exact)
        process_note_gap(GAP_GPU_OVERLAP, NULL);
}

static void book(const struct gpu_operation *operation)
{
    uint32_t place = (operation->origin & ((1U << REGION_BITS) - 1)) * JOURNAL_ALIGN;
    unsigned phase = operation->origin >> REGION_BITS & ((1U << PHASE_BITS) - 1);
    phase = phase ? phase - 1 : journal_phase(process.journal.header);
    struct device *device = ledger_device(operation->device);
    struct journal_gpu_totals *totals =
        device && operation->name ? ledger_totals(operation, place) : NULL;
    if (!totals) {
        process_note_gap(GAP_GPU_DROPPED, NULL);
        return;
    }
    struct journal_gpu_name *name = (void *)((char *)process.journal.header + operation->name);
    if (!operation->origin)
        process_note_gap(GAP_GPU_NO_ORIGIN, (const char *)(name + 1));

    /* A back end reads the clock of the process's own time namespace. */
    struct span span = {operation->begin_ns - monotonic_shift_ns,
                        operation->end_ns - monotonic_shift_ns};
    name->durations[journal_duration_bucket(span.end - span.begin)]++;
    add_to_totals(totals, span.end - span.begin, operation->bytes);
    note_if_inexact(busy_add(&device->all, process.spool, &device->shared->busy_ns[phase], span));
    if (name->kind == GPU_KERNEL)
        note_if_inexact(
            busy_add(&device->kernels, process.spool, &device->shared->kernel_ns[phase], span));
    if (process.features & FEATURE_TRACE)
        trace_gpu(process_offset_of(totals), operation->origin >> (REGION_BITS + PHASE_BITS),
                  span.begin, span.end);
}

static void record(const struct gpu_operation *operation)
{
    int saved_errno;
    if (operation->origin == LAUNCHED_IN_PAUSE || !lock_records(&saved_errno))
        return;
    if (operation->begin_ns <= 0 || operation->end_ns < operation->begin_ns)
        process_note_gap(GAP_GPU_UNTIMED, NULL);
    else
        book(operation);
    unlock_records(saved_errno);
}

static void count_gap(enum journal_gap gap, int64_t change, const char *example)
{
    if (!was_forked)
        process_count_gap(gap, change, example);
}

static void settle(void)
{
    int saved_errno;
    if (!lock_records(&saved_errno))
        return;
    struct device *device;
    for (gpu_device handle = 1; (device = ledger_device(handle)); handle++) {
        note_if_inexact(busy_settle(&device->all, process.spool));
        note_if_inexact(busy_settle(&device->kernels, process.spool));
    }
    unlock_records(saved_errno);
}

__attribute__((visibility("default"))) const struct gpu_host *jobprof_connect_gpu(int version)
{
    /* Filled here, since every process would pay to relocate a constant one. */
    static struct gpu_host host;
    int saved_errno;
    process_start();
    if (version != GPU_HOST_VERSION || !(process.features & FEATURE_GPU) || was_forked ||
        !process_journal() || !lock_records(&saved_errno))
        return NULL;
    if (!is_connected) {
        is_connected = true;
        pthread_atfork(NULL, NULL, after_fork_in_child);
        host =
            (struct gpu_host){add_device, add_name,  call_begin, call_end,      launch,
                              record,     count_gap, settle,     backlog_offer, clients_lend_cupti};
    }
    unlock_records(saved_errno);
    return &host;
}
