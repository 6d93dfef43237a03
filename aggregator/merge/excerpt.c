#include "merge/excerpt.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Reading past this much costs about as much as finding a rank's place in a file. */
    CHEAP_GAP_BYTES = 2 << 20,
    VIEWED_TABLES = SHARED_TABLES - 2,
};

struct scan {
    const struct rank_set *ranks;
    size_t at; /* the first of them that may yet have a row */
    row_visitor *visit;
    void *context;
};

static void visit_batch(const struct table *rows, void *context)
{
    struct scan *scan = context;
    const struct rank_set *set = scan->ranks;
    for (size_t i = 0; i < rows->count; i++) {
        const void *row = table_row(rows, i);
        while (scan->at < set->count && set->ranks[scan->at] < row_rank(row))
            scan->at++;
        if (scan->at < set->count && set->ranks[scan->at] == row_rank(row))
            scan->visit(row, scan->context);
    }
}

int step_scan_ranks(const struct profile *step, const struct table *table,
                    const struct rank_set *ranks, row_visitor *visit, void *context,
                    struct error *error)
{
    struct scan scan = {ranks, 0, visit, context};
    double rank_bytes = (double)(table->rows_in_file * table->schema->row_size) /
                        (double)profile_launch(step)->ranks;
    const int64_t *numbers = ranks->ranks;
    for (size_t first = 0, last = 0; first < ranks->count; first = ++last) {
        while (last + 1 < ranks->count &&
               (double)(numbers[last + 1] - numbers[last] - 1) * rank_bytes <= CHEAP_GAP_BYTES)
            last++;
        if (step_scan(step, table, numbers[first], numbers[last], visit_batch, &scan, error) < 0)
            return -1;
    }
    return 0;
}

struct viewed_table {
    const char *name;
    const struct table *source;
    size_t *ends; /* for each rank, how many rows it and those before it have; NULL if in memory */
};

struct view {
    struct backing backing;
    struct profile whole;
    struct rank_set ranks;
    int64_t *new_rows;
    struct viewed_table tables[VIEWED_TABLES];
};

struct copy {
    const int64_t *new_rows;
    size_t to_skip, to_take;
    struct table *rows;
};

static void copy_row(const void *row, void *context)
{
    struct copy *copy = context;
    struct rank_tree_row moved;
    if (copy->rows->schema == &rank_tree_schema) {
        moved = *(const struct rank_tree_row *)row;
        moved.node = copy->new_rows[moved.node];
        if (moved.node == NOT_KNOWN)
            return;
        row = &moved;
    }
    if (copy->to_skip) {
        copy->to_skip--;
    } else if (copy->to_take) {
        copy->to_take--;
        table_append(copy->rows, row);
    }
}

/* Returns the index of the rank that has the view's row `row`. */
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

static int read_view(struct backing *backing, const char *name, size_t first, size_t count,
                     struct table *rows)
{
    const struct view *view = (const struct view *)backing;
    for (const struct viewed_table *table = view->tables; table < view->tables + VIEWED_TABLES;
         table++) {
        if (!table->ends || strcmp(table->name, name) != 0)
            continue;
        size_t low = owner_of(table->ends, view->ranks.count, first);
        size_t high = owner_of(table->ends, view->ranks.count, first + count - 1);
        struct copy copy = {view->new_rows, first - (low ? table->ends[low - 1] : 0), count, rows};
        struct rank_set owners = {view->ranks.ranks + low, high + 1 - low};
        int result = step_scan_ranks(&view->whole, table->source, &owners, copy_row, &copy,
                                     &(struct error){{0}});
        backing->state = view->whole.backing->state;
        return copy.to_take ? -1 : result;
    }
    return -1;
}

static void release_view(struct backing *backing)
{
    struct view *view = (struct view *)backing;
    for (size_t i = 0; i < VIEWED_TABLES; i++)
        free(view->tables[i].ends);
    profile_destroy(&view->whole);
    free(view->ranks.ranks);
    free(view->new_rows);
    free(view);
}

struct tally {
    const int64_t *rank;
    size_t *rows;
};

static void count_row(const void *row, void *context)
{
    struct tally *tally = context;
    for (; *tally->rank < row_rank(row); tally->rank++)
        tally->rows++;
    ++*tally->rows;
}

/* `counts` has each rank's rows, or is NULL if they are still to be counted. */
static int view_table(struct view *view, struct viewed_table *viewed, struct table *table,
                      const size_t *counts, struct error *error)
{
    const struct rank_set *ranks = &view->ranks;
    if (!viewed->source->rows_in_file)
        return step_scan_ranks(&view->whole, viewed->source, ranks, copy_row,
                               &(struct copy){view->new_rows, 0, SIZE_MAX, table}, error);
    size_t *ends = viewed->ends = xcalloc(ranks->count, sizeof *ends);
    if (counts)
        memcpy(ends, counts, ranks->count * sizeof *ends);
    else if (step_scan_ranks(&view->whole, viewed->source, ranks, count_row,
                             &(struct tally){ranks->ranks, ends}, error) < 0)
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

int view_attach(struct profile *step, struct profile *whole, const struct rank_set *ranks,
                const int64_t *new_rows, const size_t *tree_rows, struct error *error)
{
    struct view *view = xcalloc(1, sizeof *view);
    *view = (struct view){
        .backing = {whole->backing ? whole->backing->path : "", read_view, release_view},
        .whole = *whole,
        .ranks = {copy_of(ranks->ranks, ranks->count, sizeof *ranks->ranks), ranks->count},
        .new_rows = copy_of(new_rows, whole->tree.count, sizeof *new_rows),
    };
    struct profile_table sources[SHARED_TABLES], tables[SHARED_TABLES];
    step_shared_tables(&view->whole, sources);
    step_shared_tables(step, tables);
    int result = 0;
    for (size_t i = 0, viewed = 0; result == 0 && i < SHARED_TABLES; i++) {
        struct table *table = tables[i].table;
        /* The digest needs the first in memory, and no report reads the second. */
        if (table == &step->threads || table == &step->samples)
            continue;
        view->tables[viewed] = (struct viewed_table){sources[i].name, sources[i].table};
        result = view_table(view, &view->tables[viewed++], table,
                            table == &step->rank_trees ? tree_rows : NULL, error);
    }
    profile_init(result == 0 ? whole : &view->whole, LEVEL_STEP);
    if (result == 0 && view->whole.backing)
        step->backing = &view->backing;
    else
        release_view(&view->backing);
    return result;
}
