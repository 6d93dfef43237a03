#include "sources/loops/summary.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* Unsigned, since the program's numbers may be anything. */
static int64_t index_at(const struct loop_row *loop, int64_t position)
{
    if (!loop->index_step)
        return position;
    return (int64_t)((uint64_t)loop->first_index + (uint64_t)position * (uint64_t)loop->index_step);
}

static size_t filled_bins(const struct loop_row *loop)
{
    return (size_t)((loop->positions - 1) / loop->bin_width) + 1;
}

size_t loop_parts(const struct loop_row *loop, size_t most, struct loop_part parts[LOOP_BINS])
{
    size_t bins = filled_bins(loop), count = 0;
    size_t bins_in_part = most >= bins ? 1 : (bins - 1) / (most ? most : 1) + 1;
    for (size_t first = 0; first < bins; first += bins_in_part) {
        size_t end = first + bins_in_part < bins ? first + bins_in_part : bins;
        double iterations = 0, time_s = 0;
        for (size_t bin = first; bin < end; bin++) {
            iterations += loop->bin_iterations[bin];
            time_s += loop->bin_s[bin];
        }
        int64_t after = end < bins ? (int64_t)end * loop->bin_width : loop->positions;
        bool is_count = iterations >= 1 && iterations < 0x1p62;
        parts[count++] = (struct loop_part){
            index_at(loop, (int64_t)first * loop->bin_width), index_at(loop, after - 1),
            is_count ? (int64_t)iterations : NOT_KNOWN, is_count ? time_s / iterations : NAN};
    }
    return count;
}

static int compare_means(const void *first, const void *second)
{
    return COMPARE(fmax(((const struct loop_part *)first)->mean_s, 0),
                   fmax(((const struct loop_part *)second)->mean_s, 0));
}

/* A median, so that a warm-up or a checkpoint is no trend. Of two in the middle, the lower one. */
static double usual_s(struct loop_part *parts, size_t count)
{
    qsort(parts, count, sizeof *parts, compare_means);
    return parts[(count - 1) / 2].mean_s;
}

static void find_trend(struct loop_summary *loop)
{
    struct loop_part parts[LOOP_BINS];
    size_t count = loop_parts(loop->row, LOOP_BINS, parts), quarter = count / 4;
    if (count < LEAST_POSITIONS_FOR_TREND)
        return;
    loop->early_s = usual_s(parts, quarter);
    loop->late_s = usual_s(parts + count - quarter, quarter);
    loop->trend = loop->early_s > 0 ? loop->late_s / loop->early_s - 1 : NAN;
    double excess_s = 0;
    for (size_t i = quarter; i < count; i++)
        excess_s += (parts[i].mean_s - loop->early_s) * (double)parts[i].iterations;
    loop->slowdown_s = excess_s / (double)loop->row->threads;
}

static int compare_by_time(const void *first, const void *second)
{
    const struct loop_row *a = ((const struct loop_summary *)first)->row;
    const struct loop_row *b = ((const struct loop_summary *)second)->row;
    int order = COMPARE(fmax(b->time_s, 0), fmax(a->time_s, 0));
    return order ? order : COMPARE(a->node, b->node);
}

void *loops_summarise(const struct profile *step)
{
    struct loop_summary *loops = xcalloc(loops_table(step)->count, sizeof *loops), *loop = loops;
    FOR_EACH_ROW (const struct loop_row, row, loops_table(step)) {
        *loop = (struct loop_summary){
            .row = row,
            .first_index = index_at(row, 0),
            .last_index = index_at(row, row->positions - 1),
            .longest_index = index_at(row, row->longest_position),
            .mean_s = row->time_s / (double)row->iterations,
            .early_s = NAN,
            .late_s = NAN,
            .trend = NAN,
            .slowdown_s = NAN,
        };
        find_trend(loop++);
    }
    qsort(loops, loops_table(step)->count, sizeof *loops, compare_by_time);
    return loops;
}
