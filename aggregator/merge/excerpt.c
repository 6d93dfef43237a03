#include "merge/excerpt.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

struct part {
    const char *name;
    const struct table *source;
    struct narrowing narrowing;
    size_t *ends; /* for each rank, how many rows it and those before it have; NULL if in memory */
};

struct excerpt {
    struct backing backing;
    struct profile whole;
    struct rank_set ranks;
    int64_t *new_rows, *tree_places;
    struct part parts[MOST_SHARED_TABLES];
    size_t part_count;
};

static bool is_selected(const struct narrowing *narrowing, const struct column *node_column,
                        const void *row)
{
    return !node_column ||
           narrowing_keeps(narrowing, &(int64_t){*(const int64_t *)row_field(row, node_column)});
}

void excerpt_copy_row(const struct narrowing *narrowing, const void *row, struct table *rows)
{
    const struct column *column = node_column(rows->schema);
    if (!is_selected(narrowing, column, row))
        return;
    void *copy = table_append(rows, row);
    if (column)
        narrowing_keeps(narrowing, row_field(copy, column));
}

struct copy {
    const struct narrowing *narrowing;
    size_t to_skip, to_take;
    struct table *rows;
};

static void copy_row(const void *row, void *context)
{
    struct copy *copy = context;
    if (!is_selected(copy->narrowing, node_column(copy->rows->schema), row))
        return;
    if (copy->to_skip) {
        copy->to_skip--;
    } else if (copy->to_take) {
        copy->to_take--;
        excerpt_copy_row(copy->narrowing, row, copy->rows);
    }
}

/* Returns the index of the rank that has the excerpt's row `row`. */
static size_t owner_of(const size_t *ends, size_t count, size_t row)
{
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ends[middle] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int read_excerpt(struct backing *backing, const char *name, size_t first, size_t count,
                        struct table *rows)
{
    const struct excerpt *excerpt = (const struct excerpt *)backing;
    for (const struct part *table = excerpt->parts; table < excerpt->parts + excerpt->part_count;
         table++) {
        if (!table->ends || strcmp(table->name, name) != 0)
            continue;
        size_t low = owner_of(table->ends, excerpt->ranks.count, first);
        size_t high = owner_of(table->ends, excerpt->ranks.count, first + count - 1);
        struct copy copy = {&table->narrowing, first - (low ? table->ends[low - 1] : 0), count,
                            rows};
        struct rank_set owners = {excerpt->ranks.ranks + low, high + 1 - low};
        int result = step_scan_ranks(&excerpt->whole, table->source, &owners, copy_row, &copy,
                                     &(struct error){{0}});
        backing->state = excerpt->whole.backing->state;
        return copy.to_take ? -1 : result;
    }
    return -1;
}

static void release_excerpt(struct backing *backing)
{
    struct excerpt *excerpt = (struct excerpt *)backing;
    for (size_t i = 0; i < excerpt->part_count; i++)
        free(excerpt->parts[i].ends);
    profile_destroy(&excerpt->whole);
    free(excerpt->ranks.ranks);
    free(excerpt->new_rows);
    free(excerpt->tree_places);
    free(excerpt);
}

struct tally {
    const struct part *part;
    const int64_t *rank;
    size_t *rows;
};

static void count_row(const void *row, void *context)
{
    struct tally *tally = context;
    for (; *tally->rank < row_rank(row); tally->rank++)
        tally->rows++;
    *tally->rows +=
        is_selected(&tally->part->narrowing, node_column(tally->part->source->schema), row);
}

/* `counts` has each rank's rows, or is NULL if they are still to be counted. */
static int take_part(struct excerpt *excerpt, struct part *part, struct table *table,
                     const size_t *counts, struct error *error)
{
    const struct rank_set *ranks = &excerpt->ranks;
    if (!part->source->rows_in_file)
        return step_scan_ranks(&excerpt->whole, part->source, ranks, copy_row,
                               &(struct copy){&part->narrowing, 0, SIZE_MAX, table}, error);
    size_t *ends = part->ends = xcalloc(ranks->count, sizeof *ends);
    if (counts)
        memcpy(ends, counts, ranks->count * sizeof *ends);
    else if (step_scan_ranks(&excerpt->whole, part->source, ranks, count_row,
                             &(struct tally){part, ranks->ranks, ends}, error) < 0)
        return -1;
    for (size_t i = 1; i < ranks->count; i++)
        ends[i] += ends[i - 1];
    table->rows_in_file = ends[ranks->count - 1];
    return 0;
}

static void *copy_of(const void *items, size_t count, size_t size)
{
    return memcpy(xcalloc(count, size), items, count * size);
}

int excerpt_attach(const struct narrowing *narrowing, const int64_t *tree_places,
                   const size_t *tree_rows, struct error *error)
{
    struct profile *step = narrowing->step, *whole = narrowing->whole;
    const struct rank_set *ranks = narrowing->ranks;
    struct excerpt *excerpt = xcalloc(1, sizeof *excerpt);
    *excerpt = (struct excerpt){
        .backing = {whole->backing ? whole->backing->path : "", read_excerpt, release_excerpt},
        .whole = *whole,
        .ranks = {copy_of(ranks->ranks, ranks->count, sizeof *ranks->ranks), ranks->count},
        .new_rows = copy_of(narrowing->new_rows, whole->tree.count, sizeof(int64_t)),
        .tree_places = copy_of(tree_places, whole->tree.count, sizeof(int64_t)),
    };
    int result = 0;
    FOR_EACH_TABLE (at, step) {
        if (result < 0 || at.declared->class != TABLE_IN_SHARES || at.declared->is_filtered_apart)
            continue;
        bool is_tree = at.table == &step->rank_trees;
        struct part *part = &excerpt->parts[excerpt->part_count++];
        *part = (struct part){at.declared->name,
                              same_table_in(&excerpt->whole, at),
                              {.new_rows = is_tree ? excerpt->tree_places : excerpt->new_rows,
                               .has_all_regions = narrowing->has_all_regions}};
        result = take_part(excerpt, part, at.table, is_tree ? tree_rows : NULL, error);
    }
    profile_init(result == 0 ? whole : &excerpt->whole, LEVEL_STEP);
    if (result == 0 && excerpt->whole.backing)
        step->backing = &excerpt->backing;
    else
        release_excerpt(&excerpt->backing);
    return result;
}
