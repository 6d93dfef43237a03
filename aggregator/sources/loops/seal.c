#include "sources/loops/seal.h"
#include "annotations/records.h"

#include "sources/loops/tables.h"

#include <math.h>

_Static_assert((int)LOOP_BINS == JOURNAL_LOOP_BINS, "the series is copied bin by bin");

static double seconds(const struct journal_copy *journal, double ticks)
{
    return (double)whole_ns(ticks / journal->ticks_per_s) / 1e9;
}

static void add_row(const struct journal_copy *journal, const struct journal_loop_sum *loop,
                    const int64_t *tree_rows, int64_t rank, struct profile *profile)
{
    int64_t node = tree_rows[loop->region / JOURNAL_ALIGN] - 1, count = count_of(loop->iterations);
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
        .longest_rank = rank,
        .longest_position = count_of(loop->longest_at),
        .bin_width = INT64_C(1) << loop->shift,
    };
    for (size_t i = 0; i < LOOP_BINS; i++) {
        row.bin_iterations[i] = (double)loop->bin_iterations[i];
        row.bin_s[i] = seconds(journal, (double)loop->bin_ticks[i]);
    }
    table_append(loops_table(profile), &row);
}

void loops_add_rows(const struct journal_copy *journal, const int64_t *tree_rows, int64_t rank,
                    struct profile *profile)
{
    const void *record;
    for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_LOOP));) {
        struct journal_loop_sum loop;
        loop_sum_of(record, &loop);
        add_row(journal, &loop, tree_rows, rank, profile);
    }
    for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_LOOP_SUM));)
        add_row(journal, record, tree_rows, rank, profile);
}
