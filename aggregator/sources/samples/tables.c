#include "sources/samples/tables.h"

#include "model/columns.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
const char *const symbol_labels[] = {
    [SYMBOL_MODULE] = "module", [SYMBOL_FILE] = "file", [SYMBOL_REGION] = "region",
    [SYMBOL_NATIVE] = "native", [SYMBOL_PYTHON] = "python", [SYMBOL_MPI] = "mpi",
    [SYMBOL_FILE_CALL] = "file_call", [SYMBOL_BLOCKING_CALL] = "blocking_call",
    [SYMBOL_GPU_CALL] = "gpu_call", [SYMBOL_COMPILER] = "compiler", [SYMBOL_NOTE] = "note",
    [SYMBOL_KERNEL] = "kernel", [SYMBOL_COPY] = "copy", [SYMBOL_MEMSET] = "memset", NULL,
};

#define OF_KEY(field) NESTED(#field, COLUMN_INTEGER, key.field, NULL)
#define COUNTS \
    NESTED("ranks", COLUMN_INTEGER, totals.ranks, NULL), \
    NESTED("samples", COLUMN_INTEGER, totals.samples, NULL)
#define TIMES(field) SPREAD_COLUMNS_OF(#field, totals.field)

#define ROW struct symbol_row
static const struct column symbol_columns[] = {
    OF_KEY(parent), {"kind", COLUMN_LABEL, offsetof(ROW, key.kind), NULL, 0, symbol_labels},
    NESTED("name", COLUMN_TEXT, key.name, NULL), COUNTS, TIMES(self), TIMES(total), TIMES(gpu),
};
const struct schema
    symbol_schema = {symbol_columns, LENGTH_OF(symbol_columns), sizeof(ROW), .is_compressed = true},
    rank_symbol_schema = {symbol_columns, 3, sizeof(ROW), .is_compressed = true};
#undef ROW

#define ROW struct path_row
#define PATH_KEY OF_KEY(parent), OF_KEY(symbol), OF_KEY(file), OF_KEY(line), OF_KEY(is_inlined)
static const struct column path_columns[] = {PATH_KEY, COUNTS, TIMES(self), TIMES(total), TIMES(gpu)};
static const struct column caller_columns[] = {PATH_KEY, COUNTS, TIMES(total)};
static const struct column line_columns[] = {PATH_KEY, COUNTS, TIMES(self)};
const struct schema path_schema = SCHEMA_OF(ROW, path_columns),
                    rank_path_schema = {path_columns, 5, sizeof(ROW)},
                    caller_schema = SCHEMA_OF(ROW, caller_columns),
                    line_schema = SCHEMA_OF(ROW, line_columns);
#undef ROW

#define ROW struct sample_row
static const struct column sample_columns[] = {
    INTEGER(rank), NODE_OR_NONE(region), INTEGER(path), INTEGER(file), INTEGER(line),
    INTEGER(count), SECONDS(time_s),
};
const struct schema sample_schema = SCHEMA_OF(ROW, sample_columns);
#undef ROW

#define ROW struct counter_row
static const struct column counter_columns[] = {NODE(node), INTEGER(cycles), INTEGER(instructions)};
const struct schema counter_schema = SCHEMA_OF(ROW, counter_columns);
#undef ROW
/* clang-format on */

_Static_assert(sizeof(struct symbol_row) <= sizeof(struct merged_row), "a tree_index can add one");

void call_paths_init(struct call_paths *tables, bool is_step)
{
    *tables = is_step ? (struct call_paths){{&symbol_schema},
                                            {&path_schema},
                                            {&caller_schema},
                                            {&line_schema}}
                      : (struct call_paths){{&rank_symbol_schema}, {&rank_path_schema}};
}

void call_paths_destroy(struct call_paths *tables)
{
    table_clear(&tables->symbols);
    table_clear(&tables->paths);
    table_clear(&tables->callers);
    table_clear(&tables->lines);
}

static bool is_file_or_none(const struct call_paths *tables, int64_t row)
{
    return row == NOT_KNOWN || ((uint64_t)row < tables->symbols.count &&
                                symbol_at(tables, row)->key.kind == SYMBOL_FILE);
}

static bool are_paths(const struct call_paths *tables, const struct table *rows, int most_depth)
{
    int *depths = xcalloc(rows->count, sizeof *depths);
    bool valid = true;
    for (int64_t i = 0; valid && i < (int64_t)rows->count; i++) {
        const struct path_key *key = &path_at(rows, i)->key;
        valid = key->parent >= NOT_KNOWN && key->parent < i &&
                (uint64_t)key->symbol < tables->symbols.count &&
                is_file_or_none(tables, key->file) &&
                (depths[i] = key->parent < 0 ? 1 : depths[key->parent] + 1) <= most_depth;
    }
    free(depths);
    return valid;
}

bool symbols_are_sound(const struct profile *profile, const struct table *rows)
{
    const struct call_paths *tables = call_paths_in(profile);
    for (int64_t i = 0; i < (int64_t)rows->count; i++) {
        const struct tree_key *key = &symbol_at(tables, i)->key;
        if (key->parent != NOT_KNOWN &&
            ((uint64_t)key->parent >= (uint64_t)i || key->kind == SYMBOL_MODULE ||
             symbol_at(tables, key->parent)->key.kind != SYMBOL_MODULE))
            return false;
    }
    return true;
}

bool paths_are_sound(const struct profile *profile, const struct table *rows)
{
    int most_depth = rows->schema == &line_schema     ? 1
                     : rows->schema == &caller_schema ? MOST_CALLER_DEPTH
                                                      : MOST_PATH_DEPTH;
    return are_paths(call_paths_in(profile), rows, most_depth);
}

bool samples_are_sound(const struct profile *profile, const struct table *rows)
{
    const struct call_paths *tables = call_paths_in(profile);
    FOR_EACH_ROW (const struct sample_row, row, rows)
        if ((uint64_t)row->path >= tables->paths.count || !is_file_or_none(tables, row->file) ||
            row->count < 0)
            return false;
    return true;
}

static uint32_t *probe(const struct path_index *index, const struct path_key *key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash =
        ((((uint64_t)key->parent * odd + (uint64_t)key->symbol) * odd + (uint64_t)key->file) * odd +
         (uint64_t)key->line) *
        odd;
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (!*slot || memcmp(table_row(index->rows, *slot - 1), key, sizeof *key) == 0)
            return slot;
    }
}

int64_t path_index_row(struct path_index *index, struct path_key key)
{
    struct table *rows = index->rows;
    if (2 * rows->count >= index->slot_count) {
        for (index->slot_count = 64; index->slot_count < 4 * rows->count;)
            index->slot_count *= 2;
        free(index->slots);
        index->slots = xcalloc(index->slot_count, sizeof *index->slots);
        index->indexed = 0;
    }
    for (; index->indexed < rows->count; index->indexed++)
        *probe(index, table_row(rows, index->indexed)) = (uint32_t)index->indexed + 1;
    const uint32_t *slot = probe(index, &key);
    if (*slot)
        return *slot - 1;
    *(struct path_key *)table_grow(rows, 1) = key;
    return (int64_t)rows->count - 1;
}

void path_index_destroy(struct path_index *index)
{
    free(index->slots);
    *index = (struct path_index){.rows = index->rows};
}

int path_compare_keys(const void *first, const void *second)
{
    const struct path_key *a = first, *b = second;
    return a->symbol != b->symbol ? COMPARE(a->symbol, b->symbol)
           : a->file != b->file   ? COMPARE(a->file, b->file)
           : a->line != b->line   ? COMPARE(a->line, b->line)
                                  : COMPARE(a->is_inlined, b->is_inlined);
}

static int compare_samples(const void *first, const void *second)
{
    const struct sample_row *a = first, *b = second;
    return a->rank != b->rank       ? COMPARE(a->rank, b->rank)
           : a->path != b->path     ? COMPARE(a->path, b->path)
           : a->region != b->region ? COMPARE(a->region, b->region)
           : a->file != b->file     ? COMPARE(a->file, b->file)
                                    : COMPARE(a->line, b->line);
}

static bool fold_sample(void *kept, const void *next)
{
    struct sample_row *sum = kept;
    const struct sample_row *more = next;
    if (compare_samples(sum, more) != 0)
        return false;
    sum->count = add_counts(sum->count, more->count);
    sum->time_s += more->time_s;
    return true;
}

void samples_fold(struct table *samples)
{
    table_fold(samples, compare_samples, fold_sample);
}
