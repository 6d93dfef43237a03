#include "model/rank_tables.h"
#include "model/warnings.h"

enum {
    BATCH_BYTES = 1 << 20,
    /* Reading past this much costs about as much as finding a rank's place in a file. */
    CHEAP_GAP_BYTES = 2 << 20,
};

static const struct table_declaration *declaration_of(const struct profile *step,
                                                      const struct table *table)
{
    struct profile_table at = {0};
    while (profile_next_table(step, &at) && at.table != table)
        continue;
    return at.declared;
}

static int read_rows(const struct profile *step, const struct table *table, size_t first,
                     size_t count, struct table *rows, struct error *error)
{
    const struct table_declaration *declared = declaration_of(step, table);
    const char *name = declared->name;
    const char *fault = step->backing->read(step->backing, name, first, count, rows) < 0
                            ? "it cannot be read"
                            : profile_rows_fault(step, declared, rows);
    if (!fault)
        return 0;
    table_clear(rows);
    if (step->backing->state == BACKING_GONE)
        return fail(error, "%s: was replaced or removed while it was being read; try again",
                    step->backing->path);
    return fail(error,
                "%s: damaged: in the table %s of step %s, %s; `jobprof merge` rebuilds it from the "
                "rank files",
                step->backing->path, name, profile_launch(step)->step_id, fault);
}

int step_load(struct profile *step, struct table *table, struct error *error)
{
    if (table->rows_in_file && read_rows(step, table, 0, table->rows_in_file, table, error) < 0)
        return -1;
    table->rows_in_file = 0;
    return 0;
}

int step_load_ranks(struct profile *step, struct error *error)
{
    FOR_EACH_TABLE (at, step)
        if ((at.declared->class == TABLE_OF_RANKS || at.table == &step->threads) &&
            step_load(step, at.table, error) < 0)
            return -1;
    return 0;
}

/* Finds the first row whose rank is above `rank`. */
static int find_after(const struct profile *step, const struct table *table, int64_t rank,
                      size_t *found, struct error *error)
{
    size_t low = 0, high = table->count + table->rows_in_file;
    if (rank < 0 && table->schema != &warning_schema)
        high = low;
    else if (rank >= profile_launch(step)->ranks - 1)
        low = high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct table one = {.schema = table->schema};
        if (table->rows_in_file && read_rows(step, table, middle, 1, &one, error) < 0)
            return -1;
        if (row_rank(one.count ? one.rows : table_row(table, middle)) <= rank)
            low = middle + 1;
        else
            high = middle;
        table_clear(&one);
    }
    *found = low;
    return 0;
}

int step_scan(const struct profile *step, const struct table *table, int64_t first_rank,
              int64_t last_rank, rows_visitor *visit, void *context, struct error *error)
{
    size_t at, end, batch = BATCH_BYTES / table->schema->row_size;
    if (find_after(step, table, first_rank - 1, &at, error) < 0 ||
        find_after(step, table, last_rank, &end, error) < 0)
        return -1;
    if (!table->rows_in_file && at < end)
        visit(&(struct table){table->schema, table_row(table, at), end - at}, context);
    for (; table->rows_in_file && at < end; at += batch) {
        struct table rows = {.schema = table->schema};
        if (read_rows(step, table, at, end - at < batch ? end - at : batch, &rows, error) < 0)
            return -1;
        visit(&rows, context);
        table_clear(&rows);
    }
    return 0;
}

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
