#include "split/ledger.h"

#include "core/history.h"
#include "core/tree/tree.h"

enum {
    FIRST_SHIFT = 20, /* bins of about 1 ms */
    WORTH_BINS_NS = 10000000,
    NOTICEABLE_NS = 20000,
};

static uint32_t region_around(const struct thread *thread, uint32_t offset)
{
    for (const struct journal_node *node; offset; offset = node->parent) {
        node = thread_node(thread, offset);
        if (node->kind == NODE_REGION || node->kind == NODE_ROOT)
            return node->kind == NODE_REGION ? offset : 0;
    }
    return 0;
}

/* A signal handler may have interrupted the holder of the lock, and then gets NULL. */
static void *append_if_spare(size_t size)
{
    if (!tree_has_room_for_regions() || !looks_have_stack() || !process_try_lock())
        return NULL;
    void *record = journal_append(&process.journal, size);
    process_unlock();
    return record;
}

/* Returns NULL outside all regions, or if there is no room. */
static struct journal_region_times *times_around(struct thread *thread, uint32_t node)
{
    struct map *regions = &split_state(thread)->regions;
    uint32_t region = region_around(thread, node);
    uint64_t *known = region ? map_find(regions, region) : NULL;
    if (known || !region)
        return known ? (void *)(thread->journal + *known) : NULL;
    struct journal_region_times *times = append_if_spare(sizeof *times);
    if (!times)
        return NULL;
    times->region = region;
    journal_publish(&times->record, RECORD_REGION_TIMES);
    if ((known = map_put(regions, region)))
        *known = process_offset_of(times);
    return times;
}

void ledger_settle_plain_calls(struct thread *thread)
{
    struct split_thread *state = split_state(thread);
    struct thread_reading *reading = &state->times->reading;
    uint32_t node = thread->looks.plain_node;
    for (int kind = 0; kind < PLAIN_KINDS; kind++) {
        int64_t ticks = thread->looks.spent[kind] - reading->settled[kind];
        if (!ticks || !node)
            continue;
        reading->settled[kind] += ticks;
        struct journal_region_times *times;
        if (call_around(thread, node))
            reading->in_calls[kind] += ticks;
        else if (kind != PLAIN_FILE)
            state->waited_in = node;
        else if ((times = times_around(thread, node)))
            times->ns[SPENT_IN_FILES] += looks_ns(ticks);
    }
}

void ledger_plain_calls_move(struct thread *thread)
{
    struct split_thread *state = split_state(thread);
    if (state->is_booking || thread->journal != (char *)process.journal.header)
        return;
    state->is_booking = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    ledger_settle_plain_calls(thread);
    thread->looks.plain_node = thread->current;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    state->is_booking = false;
}

static void note_absence(struct journal_region_times *times, int64_t from_ns, int64_t to_ns)
{
    if (to_ns - from_ns > times->longest_to_ns - times->longest_from_ns) {
        times->longest_from_ns = from_ns;
        times->longest_to_ns = to_ns;
    }
}

static void book_to_regions(struct thread *thread, uint32_t node, const struct causes *causes,
                            int64_t from_ns, int64_t to_ns)
{
    const int64_t *ns = causes->ns;
    int64_t idle_ns = ns[SPENT_HELPED] + ns[SPENT_BLOCKED], in_waits = causes->off_in_waits_ns;
    int64_t helped_in_waits = share_of(ns[SPENT_HELPED], in_waits, idle_ns);
    struct journal_region_times *times =
        in_waits ? times_around(thread, split_state(thread)->waited_in) : NULL;
    if (times) {
        times->ns[SPENT_HELPED] += helped_in_waits;
        times->ns[SPENT_BLOCKED] += in_waits - helped_in_waits;
        note_absence(times, from_ns, to_ns);
    }
    int64_t off_elsewhere = to_ns - from_ns - ns[SPENT_ANY_CPU] - in_waits;
    if ((off_elsewhere < NOTICEABLE_NS && !ns[SPENT_KERNEL_TICKS]) ||
        !(times = times_around(thread, node)))
        return;
    times->ns[SPENT_HELPED] += ns[SPENT_HELPED] - helped_in_waits;
    times->ns[SPENT_BLOCKED] += ns[SPENT_BLOCKED] - (in_waits - helped_in_waits);
    times->ns[SPENT_READY] += ns[SPENT_READY];
    times->ns[SPENT_KERNEL_TICKS] += ns[SPENT_KERNEL_TICKS];
    if (off_elsewhere - ns[SPENT_ANY_READY] >= NOTICEABLE_NS)
        note_absence(times, from_ns, to_ns);
}

static void double_width(struct journal_times_bins *bins)
{
    for (size_t i = 0; i < TIMES_BINS; i++)
        for (int kind = 0; kind < BINNED_KINDS; kind++)
            bins->bins[i][kind] = 2 * i < TIMES_BINS
                                      ? (bins->bins[2 * i][kind] + bins->bins[2 * i + 1][kind]) / 2
                                      : 0;
    bins->shift++;
}

/* Spreads `ns` evenly over that time since the thread's birth. */
static void book_to_bins(struct journal_times_bins *bins, const int64_t *ns, int64_t from,
                         int64_t to)
{
    int64_t length = to - from;
    if (from < 0 || length <= 0 || bins->shift > 62) /* the program may have scribbled on them */
        return;
    while (to >> bins->shift >= TIMES_BINS)
        double_width(bins);
    unsigned shift = bins->shift;
    for (int64_t bin = from >> shift; from < to; from = ++bin << shift) {
        int64_t part = least((bin + 1) << shift, to) - from;
        for (int kind = 0; kind < BINNED_KINDS; kind++)
            bins->bins[bin][kind] +=
                (uint32_t)((__int128)share_of(ns[kind], part, length) << TIMES_BIN_BITS >> shift);
    }
}

static void add_bins(struct split_thread *state, int64_t age_ns)
{
    struct journal_times_bins *bins = append_if_spare(sizeof *bins);
    if (!bins)
        return;
    bins->times = process_offset_of(state->times);
    bins->shift = FIRST_SHIFT;
    book_to_bins(bins, state->times->ns, 0, age_ns);
    journal_publish(&bins->record, RECORD_TIMES_BINS);
    state->bins = bins;
}

static void tell_history(struct thread *thread, const struct causes *causes, int64_t length)
{
    const int64_t *ns = causes->ns;
    int64_t in_waits = causes->off_in_waits_ns;
    int64_t helped_in_waits =
        share_of(ns[SPENT_HELPED], in_waits, ns[SPENT_HELPED] + ns[SPENT_BLOCKED]);
    history_explain(
        thread, &(struct explanation){.length = length,
                                      .ready = ns[SPENT_READY],
                                      .blocked = ns[SPENT_BLOCKED] - (in_waits - helped_in_waits),
                                      .helped = ns[SPENT_HELPED] - helped_in_waits,
                                      .helped_in_waits = helped_in_waits,
                                      .ticks = ns[SPENT_TICKS],
                                      .kernel_ticks = ns[SPENT_KERNEL_TICKS]});
}

void ledger_book(struct thread *thread, uint32_t node, const struct causes *causes)
{
    struct split_thread *state = split_state(thread);
    struct journal_thread_times *times = state->times;
    int64_t to_ns = times->reading.monotonic_ns, from_ns = to_ns;
    for (int kind = 0; kind < SPENT_STATES; kind++)
        from_ns -= causes->ns[kind];
    if (from_ns < times->born_ns)
        from_ns = times->born_ns;
    if (!state->bins && to_ns - times->born_ns > WORTH_BINS_NS)
        add_bins(state, from_ns - times->born_ns);
    for (int kind = 0; kind < SPENT_KINDS; kind++)
        times->ns[kind] += causes->ns[kind];
    if (state->bins)
        book_to_bins(state->bins, causes->ns, from_ns - times->born_ns, to_ns - times->born_ns);
    book_to_regions(thread, node, causes, from_ns, to_ns);
    if (thread->looks.history)
        tell_history(thread, causes, to_ns - from_ns);
}
