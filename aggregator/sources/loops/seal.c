/* Adds a journal's loops to the table of its rank. */
#include "annotations/records.h"
#include "model/gaps.h"
#include "seal/journal/tables.h"
#include "seal/source.h"
#include "sources/loops/tables.h"

#include <math.h>

_Static_assert((int)LOOP_BINS == JOURNAL_LOOP_BINS, "the series is copied bin by bin");

static bool check_loop(const struct journal_copy *journal, void *record)
{
    (void)journal;
    const struct journal_loop *loop = record;
    return loop->shift <= MOST_LOOP_SHIFT &&
           loop->iterations <= ((uint64_t)JOURNAL_LOOP_BINS << loop->shift);
}

static bool check_sum(const struct journal_copy *journal, void *record)
{
    (void)journal;
    const struct journal_loop_sum *loop = record;
    return loop->shift <= MOST_LOOP_SHIFT &&
           loop->positions <= (uint64_t)JOURNAL_LOOP_BINS << loop->shift &&
           (!loop->iterations || (loop->positions && loop->threads));
}

/* clang-format off */
const struct gap loops_gaps[] = {
    {"stray_iteration", 0,
        "an iteration began outside its loop, or on another thread, and was ignored",
        COUNTED_AS(GAP_STRAY_ITERATION)},
    {"iteration_dropped", 0,
        "an iteration was not timed, as the call tree was full", COUNTED_AS(GAP_ITERATION_DROPPED)},
    {"loop_whole", 0,
        "a loop also ran while this config was stopped, and its iterations include those",
        COUNTED_AS(GAP_LOOP_WHOLE)},
    {0},
};
/* clang-format on */

static const struct record_type records[] = {
    {RECORD_LOOP, sizeof(struct journal_loop), check_loop, offsetof(struct journal_loop, region)},
    {RECORD_LOOP_SUM, sizeof(struct journal_loop_sum), check_sum,
     offsetof(struct journal_loop_sum, region)},
    {0},
};

static double seconds(const struct journal_copy *journal, double ticks)
{
    return (double)whole_ns(ticks / journal->ticks_per_s) / 1e9;
}

static void add_row(const struct sealed_process *p, const struct journal_loop_sum *loop)
{
    const struct journal_copy *journal = p->journal;
    int64_t node = p->tree_rows[loop->region / JOURNAL_ALIGN] - 1,
            count = count_of(loop->iterations);
    if (!count || node == NOT_KNOWN)
        return;
    struct loop_row row = {
        .node = node,
        .threads = count_of(loop->threads),
        .iterations = count,
        .positions = count_of(loop->positions),
        .first_index = loop->first_index,
        .index_step = loop->index_step,
        .time_s = seconds(journal, (double)loop->ticks),
        .shortest_s = seconds(journal, (double)loop->shortest),
        .longest_s = seconds(journal, (double)loop->longest),
        .stddev_s = count > 1 ? seconds(journal, sqrt(loop->squares / (double)(count - 1))) : 0,
        .longest_rank = p->rank->row.rank,
        .longest_position = count_of(loop->longest_at),
        .bin_width = INT64_C(1) << loop->shift,
    };
    for (size_t i = 0; i < LOOP_BINS; i++) {
        row.bin_iterations[i] = (double)loop->bin_iterations[i];
        row.bin_s[i] = seconds(journal, (double)loop->bin_ticks[i]);
    }
    table_append(loops_table(p->rank->profile), &row);
}

static void add_process(struct sealed_process *p)
{
    const void *record;
    for (uint32_t at = 0; (record = journal_next(p->journal, &at, RECORD_LOOP));) {
        struct journal_loop_sum loop;
        loop_sum_of(record, &loop);
        add_row(p, &loop);
    }
    for (uint32_t at = 0; (record = journal_next(p->journal, &at, RECORD_LOOP_SUM));)
        add_row(p, record);
}

const struct source_sealing loops_sealing = {.records = records, .add_process = add_process};
