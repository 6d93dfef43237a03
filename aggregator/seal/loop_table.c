#include "seal/loop_table.h"

#include <math.h>

_Static_assert((int)LOOP_BINS == JOURNAL_LOOP_BINS, "the series is copied bin by bin");

static double seconds(const struct journal_copy *journal, double ticks)
{
    return (double)whole_ns(ticks / journal->ticks_per_s) / 1e9;
}

static double deviation_s(const struct journal_copy *journal, double squares, int64_t count)
{
    return count > 1 ? seconds(journal, sqrt(squares / (double)(count - 1))) : 0;
}

static void copy_series(const struct journal_copy *journal, const struct journal_loop *loop,
                        struct loop_row *row)
{
    row->bin_width = INT64_C(1) << loop->shift;
    for (int64_t i = 0; i * row->bin_width < row->positions; i++) {
        row->bin_iterations[i] =
            fmin((double)row->bin_width, (double)(row->positions - i * row->bin_width));
        row->bin_s[i] = seconds(journal, (double)loop->bins[loop->shift & 1][i]);
    }
}

static void add_sums(const struct journal_copy *journal, const int64_t *tree_rows, int64_t rank,
                     struct profile *profile)
{
    const struct journal_loop_sum *loop;
    for (uint32_t at = 0; (loop = journal_next(journal, &at, RECORD_LOOP_SUM));) {
        int64_t node = tree_rows[loop->region / JOURNAL_ALIGN] - 1,
                count = count_of(loop->iterations);
        if (!count || node == NOT_KNOWN)
            continue;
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
            .stddev_s = deviation_s(journal, loop->squares, count),
            .longest_rank = rank,
            .longest_position = count_of(loop->longest_at),
            .bin_width = INT64_C(1) << loop->shift,
        };
        for (size_t i = 0; i < LOOP_BINS; i++) {
            row.bin_iterations[i] = (double)loop->bin_iterations[i];
            row.bin_s[i] = seconds(journal, (double)loop->bin_ticks[i]);
        }
        table_append(&profile->loops, &row);
    }
}

void loops_add_rows(const struct journal_copy *journal, const int64_t *tree_rows, int64_t rank,
                    struct profile *profile)
{
    add_sums(journal, tree_rows, rank, profile);
    const struct journal_loop *loop;
    for (uint32_t at = 0; (loop = journal_next(journal, &at, RECORD_LOOP));) {
        int64_t node = tree_rows[loop->region / JOURNAL_ALIGN] - 1,
                count = count_of(loop->iterations);
        if (!count || node == NOT_KNOWN)
            continue;
        struct loop_row row = {
            .node = node,
            .threads = 1,
            .iterations = count,
            .positions = count,
            .first_index = loop->index_step ? loop->first_index : 0,
            .index_step = loop->index_step,
            .time_s = seconds(journal, (double)loop->ticks),
            .shortest_s = seconds(journal, (double)loop->shortest),
            .longest_s = seconds(journal, (double)loop->longest),
            .stddev_s = deviation_s(journal, loop->squares, count),
            .longest_rank = rank,
            .longest_position = count_of(loop->longest_at),
        };
        copy_series(journal, loop, &row);
        table_append(&profile->loops, &row);
    }
}
