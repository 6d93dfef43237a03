#include "sources/loops/tables.h"

#include "model/columns.h"
#include "model/heaviest.h"

#include <math.h>

/* clang-format off */
#define ROW struct loop_row
static const struct column loop_columns[] = {
    NODE(node), INTEGER(threads), INTEGER(iterations), INTEGER(positions),
    INTEGER(first_index), INTEGER(index_step),
    SECONDS(time_s), SECONDS(shortest_s), SECONDS(longest_s), SECONDS(stddev_s),
    INTEGER(longest_rank), INTEGER(longest_position), INTEGER(bin_width),
    {"bin_iterations", COLUMN_REAL, offsetof(ROW, bin_iterations), NULL, LOOP_BINS, NULL},
    {"bin_s", COLUMN_REAL, offsetof(ROW, bin_s), "s", LOOP_BINS, NULL},
};
const struct schema loop_schema = SCHEMA_OF(ROW, loop_columns);
#undef ROW
/* clang-format on */

static bool is_sound(const struct loop_row *loop)
{
    int64_t width = loop->bin_width;
    return width > 0 && width <= MOST_BIN_WIDTH && !(width & (width - 1)) && loop->threads > 0 &&
           loop->iterations > 0 && loop->positions > 0 && loop->positions <= width * LOOP_BINS;
}

bool loops_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct loop_row, loop, rows)
        if (!is_sound(loop))
            return false;
    return true;
}

/* A row from a file has only its stored figures. */
static void make_exact(struct loop_row *loop)
{
    if (loop->moments.count)
        return;
    loop->moments = moments_of(loop->iterations, loop->time_s, loop->stddev_s);
    for (size_t i = 0; i < LOOP_BINS; i++)
        loop->bin_ns[i] = (uint64_t)whole_ns(loop->bin_s[i]);
}

static void widen_bins(struct loop_row *loop, int64_t width)
{
    for (; loop->bin_width < width; loop->bin_width *= 2) {
        for (size_t i = 0; i < LOOP_BINS; i++) {
            size_t from = 2 * i;
            bool is_filled = from < LOOP_BINS;
            loop->bin_iterations[i] =
                is_filled ? loop->bin_iterations[from] + loop->bin_iterations[from + 1] : 0;
            loop->bin_ns[i] = is_filled ? loop->bin_ns[from] + loop->bin_ns[from + 1] : 0;
        }
    }
}

static bool has_longer_iteration(const struct loop_row *a, const struct loop_row *b)
{
    if (a->longest_s != b->longest_s)
        return a->longest_s > b->longest_s;
    return a->longest_rank != b->longest_rank ? a->longest_rank < b->longest_rank
                                              : a->longest_position < b->longest_position;
}

static void add_bins(struct loop_row *sum, struct loop_row *more)
{
    widen_bins(sum, more->bin_width);
    widen_bins(more, sum->bin_width);
    for (size_t i = 0; i < LOOP_BINS; i++) {
        sum->bin_iterations[i] += more->bin_iterations[i];
        sum->bin_ns[i] += more->bin_ns[i];
        sum->bin_s[i] = (double)sum->bin_ns[i] / 1e9;
    }
}

static int compare_loops(const void *first, const void *second)
{
    return COMPARE(((const struct loop_row *)first)->node, ((const struct loop_row *)second)->node);
}

static bool fold_loop(void *kept, const void *next)
{
    if (compare_loops(kept, next) != 0)
        return false;
    struct loop_row *sum = kept, more = *(const struct loop_row *)next;
    make_exact(sum);
    make_exact(&more);
    add_bins(sum, &more);
    moments_add(&sum->moments, &more.moments);
    sum->time_s = (double)sum->moments.sum_ns / 1e9;
    sum->stddev_s = moments_stddev_s(&sum->moments);
    sum->threads = add_counts(sum->threads, more.threads);
    sum->iterations = add_counts(sum->iterations, more.iterations);
    sum->positions = more.positions > sum->positions ? more.positions : sum->positions;
    if (sum->first_index != more.first_index || sum->index_step != more.index_step)
        sum->first_index = sum->index_step = 0;
    sum->shortest_s = fmin(sum->shortest_s, more.shortest_s);
    if (has_longer_iteration(&more, sum)) {
        sum->longest_s = more.longest_s;
        sum->longest_rank = more.longest_rank;
        sum->longest_position = more.longest_position;
    }
    return true;
}

void loops_fold(struct table *loops)
{
    table_fold(loops, compare_loops, fold_loop);
}

void loops_fold_in_rank(struct profile *rank)
{
    struct table *loops = loops_table(rank);
    size_t kept = 0;
    FOR_EACH_ROW (const struct loop_row, loop, loops)
        if (!tree_key_is_folded(table_row(&rank->tree, (size_t)loop->node)))
            ((struct loop_row *)loops->rows)[kept++] = *loop;
    loops->count = kept;
    loops_fold(loops);
}
