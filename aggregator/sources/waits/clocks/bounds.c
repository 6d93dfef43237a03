/* Every limit here only tightens as more is added, and what a limit keeps of a whole it also keeps
 * of any part. That is why neither the order nor the division among processes matters. */
#include "sources/waits/clocks/bounds.h"

#include "sources/waits/clocks/kept.h"
#include "sources/waits/clocks/map.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Many clocks share a budget, down to 4 KiB for each. */
enum {
    BINS_OF_ALL_CLOCKS = 16384,
    MOST_BINS = 256,
    SERIES_OF_ALL_CLOCKS = 2048,
    MOST_SERIES = 32,
    LEAST_OF_EITHER = 8,
};

struct clock_bounds {
    struct table clocks;
    uint32_t *slots; /* a hash table of rows of `clocks`, plus one */
    size_t slot_count;
    size_t most_bins, most_series;
};

static const struct schema call_schema = {.row_size = sizeof(struct kept_call)},
                           series_schema = {.row_size = sizeof(struct call_series)},
                           clock_schema = {.row_size = sizeof(struct bounded_clock)};

static uint64_t mixed(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ bits >> 32;
}

/* Tables grow in steps that would be far too large for thousands of short ones. */
static void *insert_row(struct table *table, size_t place)
{
    size_t size = table->schema->row_size;
    if (table->count == table->capacity) {
        table->capacity += table->capacity / 4 + 3;
        table->rows = xreallocarray(table->rows, table->capacity, size);
    }
    char *row = table_row(table, place);
    memmove(row + size, row, (table->count++ - place) * size);
    return row;
}

static bool is_better(const struct kept_call *a, const struct kept_call *b)
{
    return a->key != b->key                 ? a->key < b->key
           : a->left_ns != b->left_ns       ? a->left_ns < b->left_ns
           : a->entered_ns != b->entered_ns ? a->entered_ns < b->entered_ns
           : a->bytes != b->bytes           ? a->bytes < b->bytes
                                            : a->is_alone > b->is_alone;
}

static void fold_call(enum series_kind kind, struct kept_call *kept, const struct kept_call *call)
{
    if (kind == SERIES_OF_MEETINGS && kept->key == call->key) {
        if (call->entered_ns > kept->entered_ns)
            kept->entered_ns = call->entered_ns;
        if (call->left_ns < kept->left_ns)
            kept->left_ns = call->left_ns;
    } else if (is_better(call, kept)) {
        *kept = *call;
    }
}

static void widen_bins(struct call_series *series, enum series_kind kind, int64_t shift,
                       size_t most_bins)
{
    struct kept_call *calls = series->calls.rows;
    while (series->shift < shift || series->calls.count > most_bins) {
        series->shift = series->shift < shift ? shift : series->shift + 1;
        size_t count = 0;
        for (size_t i = 0; i < series->calls.count; i++)
            if (count && (calls[count - 1].left_ns ^ calls[i].left_ns) >> series->shift == 0)
                fold_call(kind, &calls[count - 1], &calls[i]);
            else
                calls[count++] = calls[i];
        series->calls.count = count;
    }
}

static void add_call(const struct clock_bounds *bounds, struct call_series *series,
                     enum series_kind kind, const struct kept_call *call)
{
    struct kept_call *calls = series->calls.rows;
    int64_t bin = call->left_ns >> series->shift;
    size_t low = 0, high = series->calls.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (calls[middle].left_ns >> series->shift < bin)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < series->calls.count && calls[low].left_ns >> series->shift == bin) {
        fold_call(kind, &calls[low], call);
    } else {
        *(struct kept_call *)insert_row(&series->calls, low) = *call;
        widen_bins(series, kind, 0, bounds->most_bins);
    }
}

static void keep_first_series(struct table *all, size_t count)
{
    while (all->count > count)
        table_clear(&((struct call_series *)table_row(all, --all->count))->calls);
}

/* Returns NULL if the clock has no room for it. */
static struct call_series *series_of(const struct clock_bounds *bounds, struct bounded_clock *clock,
                                     enum series_kind kind, uint64_t source)
{
    /* Both directions between two clocks have the same, so they tend to be kept together. */
    uint64_t priority = mixed(kind == SERIES_OF_MESSAGES ? source + clock->id : source);
    struct table *all = &clock->series[kind];
    struct call_series *series = all->rows;
    size_t place = 0;
    while (place < all->count && series[place].priority < priority)
        place++;
    if (place < all->count && series[place].priority == priority)
        return &series[place];
    if (place == bounds->most_series)
        return NULL;
    keep_first_series(all, bounds->most_series - 1);
    series = insert_row(all, place);
    *series = (struct call_series){source, priority, 0, {&call_schema}};
    return series;
}

static size_t share_of(size_t budget, size_t clocks, size_t most)
{
    while (most > LEAST_OF_EITHER && most * clocks > budget)
        most /= 2;
    return most;
}

static void share_budget(struct clock_bounds *bounds)
{
    size_t bins = share_of(BINS_OF_ALL_CLOCKS, bounds->clocks.count, MOST_BINS);
    size_t series_count = share_of(SERIES_OF_ALL_CLOCKS, bounds->clocks.count, MOST_SERIES);
    if (bins == bounds->most_bins && series_count == bounds->most_series)
        return;
    bounds->most_bins = bins;
    bounds->most_series = series_count;
    FOR_EACH_ROW (struct bounded_clock, clock, &bounds->clocks) {
        for (enum series_kind kind = 0; kind < SERIES_KINDS; kind++) {
            keep_first_series(&clock->series[kind], series_count);
            FOR_EACH_ROW (struct call_series, series, &clock->series[kind])
                widen_bins(series, kind, 0, bins);
        }
    }
}

static uint32_t *slot_of(const struct clock_bounds *bounds, uint64_t id)
{
    const struct bounded_clock *clocks = bounds->clocks.rows;
    size_t at = mixed(id) & (bounds->slot_count - 1);
    while (bounds->slots[at] && clocks[bounds->slots[at] - 1].id != id)
        at = (at + 1) & (bounds->slot_count - 1);
    return &bounds->slots[at];
}

/* The result moves when another clock is added. */
static struct bounded_clock *clock_of(struct clock_bounds *bounds, uint64_t id)
{
    uint32_t *slot = slot_of(bounds, id);
    if (*slot)
        return table_row(&bounds->clocks, *slot - 1);
    struct bounded_clock *clock = table_append(
        &bounds->clocks,
        &(struct bounded_clock){id, NOT_KNOWN, NOT_KNOWN, {{&series_schema}, {&series_schema}}});
    *slot = (uint32_t)bounds->clocks.count;
    if (2 * bounds->clocks.count > bounds->slot_count) {
        free(bounds->slots);
        bounds->slots = xcalloc(bounds->slot_count *= 2, sizeof *bounds->slots);
        uint32_t count = 0;
        FOR_EACH_ROW (const struct bounded_clock, each, &bounds->clocks)
            *slot_of(bounds, each->id) = ++count;
    }
    share_budget(bounds);
    return clock;
}

struct clock_bounds *clock_bounds_create(void)
{
    struct clock_bounds *bounds = xcalloc(1, sizeof *bounds);
    bounds->clocks.schema = &clock_schema;
    bounds->slots = xcalloc(bounds->slot_count = 16, sizeof *bounds->slots);
    return bounds;
}

void clock_bounds_destroy(struct clock_bounds *bounds)
{
    if (!bounds)
        return;
    FOR_EACH_ROW (struct bounded_clock, clock, &bounds->clocks) {
        for (enum series_kind kind = 0; kind < SERIES_KINDS; kind++) {
            keep_first_series(&clock->series[kind], 0);
            table_clear(&clock->series[kind]);
        }
    }
    table_clear(&bounds->clocks);
    free(bounds->slots);
    free(bounds);
}

void clock_bounds_add_message(struct clock_bounds *bounds, const struct clock_message *message)
{
    if (message->from == message->to)
        return;
    clock_of(bounds, message->from);
    struct call_series *series =
        series_of(bounds, clock_of(bounds, message->to), SERIES_OF_MESSAGES, message->from);
    int64_t left_ns = sound_clock_ns(message->left_ns);
    uint64_t bytes = (uint64_t)message->bytes; /* one that is not known counts as large */
    if (series)
        add_call(bounds, series, SERIES_OF_MESSAGES,
                 &(struct kept_call){left_ns - sound_clock_ns(message->sent_ns),
                                     sound_clock_ns(message->entered_ns), left_ns,
                                     bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX,
                                     message->is_alone});
}

void clock_bounds_add_meeting(struct clock_bounds *bounds, const struct clock_meeting *meeting)
{
    struct call_series *series = series_of(bounds, clock_of(bounds, meeting->clock),
                                           SERIES_OF_MEETINGS, meeting->communicator);
    if (series)
        add_call(bounds, series, SERIES_OF_MEETINGS,
                 &(struct kept_call){(int64_t)mixed(series->priority + meeting->count),
                                     sound_clock_ns(meeting->entered_ns),
                                     sound_clock_ns(meeting->left_ns)});
}

void clock_bounds_add_init(struct clock_bounds *bounds, uint64_t clock, int64_t entered_ns,
                           int64_t left_ns)
{
    struct bounded_clock *own = clock_of(bounds, clock);
    if (entered_ns < 0 || left_ns < entered_ns || left_ns > LATEST_CLOCK_NS)
        return;
    if (entered_ns > own->init_entered_ns)
        own->init_entered_ns = entered_ns;
    if (own->init_left_ns == NOT_KNOWN || left_ns < own->init_left_ns)
        own->init_left_ns = left_ns;
}

void clock_bounds_pack(struct bytes *bytes, void *context)
{
    const struct clock_bounds *bounds = context;
    table_pack(&bounds->clocks, bytes);
    FOR_EACH_ROW (const struct bounded_clock, clock, &bounds->clocks) {
        for (enum series_kind kind = 0; kind < SERIES_KINDS; kind++) {
            table_pack(&clock->series[kind], bytes);
            FOR_EACH_ROW (const struct call_series, series, &clock->series[kind])
                table_pack(&series->calls, bytes);
        }
    }
}

static const char *absorb_series(const char *data, struct clock_bounds *bounds, uint64_t id,
                                 enum series_kind kind)
{
    struct table all = {&series_schema}, calls = {&call_schema};
    data = table_unpack(data, &all);
    FOR_EACH_ROW (const struct call_series, packed, &all) {
        calls.count = 0;
        data = table_unpack(data, &calls);
        struct call_series *series = series_of(bounds, clock_of(bounds, id), kind, packed->source);
        if (!series)
            continue;
        widen_bins(series, kind, packed->shift, bounds->most_bins);
        FOR_EACH_ROW (const struct kept_call, call, &calls)
            add_call(bounds, series, kind, call);
    }
    table_clear(&all);
    table_clear(&calls);
    return data;
}

void clock_bounds_absorb(const char *data, void *context)
{
    struct clock_bounds *bounds = context;
    struct table clocks = {&clock_schema};
    data = table_unpack(data, &clocks);
    FOR_EACH_ROW (const struct bounded_clock, packed, &clocks) {
        /* One at a time, as the last entry may lie after the first exit. */
        clock_bounds_add_init(bounds, packed->id, packed->init_entered_ns, LATEST_CLOCK_NS);
        clock_bounds_add_init(bounds, packed->id, 0, packed->init_left_ns);
        for (enum series_kind kind = 0; kind < SERIES_KINDS; kind++)
            data = absorb_series(data, bounds, packed->id, kind);
    }
    table_clear(&clocks);
}

static int compare_ids(const void *first, const void *second)
{
    const struct bounded_clock *a = first, *b = second;
    return COMPARE(a->id, b->id);
}

const struct table *clock_bounds_finish(struct clock_bounds *bounds)
{
    table_sort(&bounds->clocks, compare_ids);
    return &bounds->clocks;
}
