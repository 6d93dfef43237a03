/* The tables of call paths: those that were sampled, and those of timed calls. docs/file-format.md
 * says what each column means. */
#ifndef SOURCES_SAMPLES_TABLES_H
#define SOURCES_SAMPLES_TABLES_H

#include "model/profile.h"
#include "model/tree.h"

enum symbol_kind {
    SYMBOL_MODULE, /* the parent of the functions in it */
    SYMBOL_FILE,
    SYMBOL_REGION,
    /* These are the functions. */
    SYMBOL_NATIVE,
    SYMBOL_PYTHON,
    SYMBOL_MPI,
    SYMBOL_FILE_CALL,
    SYMBOL_BLOCKING_CALL,
    SYMBOL_GPU_CALL,
    SYMBOL_COMPILER,
    SYMBOL_NOTE,
    /* These are leaves, below the path that launched them, and their time is the device's. */
    SYMBOL_KERNEL,
    SYMBOL_COPY,
    SYMBOL_MEMSET,
};

extern const char *const symbol_labels[];

static inline bool symbol_is_function(int64_t kind)
{
    return kind >= SYMBOL_NATIVE && kind <= SYMBOL_NOTE;
}

/* Its time is wall time, which the clock gave and no samples. */
static inline bool symbol_is_timed(int64_t kind)
{
    return kind >= SYMBOL_MPI && kind <= SYMBOL_BLOCKING_CALL;
}

static inline bool symbol_runs_on_device(int64_t kind)
{
    return kind >= SYMBOL_KERNEL;
}

/* The names of two notes, by which stored profiles are read. */
#define PARTIAL_PATH "(partial call path)"
#define COMPILING "(compiling)"

#define UNKNOWN_CODE "(unknown code)"
#define PYTHON_INTERPRETER "(Python interpreter)"

enum {
    MOST_CALLER_DEPTH = 12,
    MOST_PATH_DEPTH = 2048,
};

/* A step's alone. Times are summed over a rank's threads. They are wall time in timed calls, and
 * CPU time elsewhere. */
struct sample_totals {
    int64_t ranks;
    int64_t samples; /* in it and below it; of a GPU operation, how many there were */
    struct spread self, total;
    struct spread gpu; /* the device time of all that it launched */
};

struct symbol_row {
    struct tree_key key;
    struct sample_totals totals;
};

/* A parent always comes before its children. `file` is a symbol, or NOT_KNOWN like `line`. */
struct path_key {
    int64_t parent, symbol, file, line, is_inlined;
};

struct path_row {
    struct path_key key;
    struct sample_totals totals;
};

/* As a profile has them, side by side. */
struct call_paths {
    struct table symbols;
    struct table paths; /* top down; the line is that of the call, in the parent */
    /* A step's alone. */
    struct table callers; /* bottom up; the line is that of the call, in the row's own function */
    struct table lines;   /* those of functions where samples fell; none has a parent */
};

/* What one rank spent on one line of one path, in one of the tree's regions. */
struct sample_row {
    int64_t rank, region, path, file, line;
    int64_t count; /* samples of CPU time, or GPU operations */
    double time_s;
};

/* What the hardware counted in one of the tree's rows, outside those below it. */
struct counter_row {
    int64_t node, cycles, instructions;
};

extern const struct schema symbol_schema, rank_symbol_schema, path_schema, rank_path_schema,
    caller_schema, line_schema, sample_schema, counter_schema;

void call_paths_init(struct call_paths *tables, bool is_step);
void call_paths_destroy(struct call_paths *tables);

bool symbols_are_sound(const struct profile *profile, const struct table *rows);
bool paths_are_sound(const struct profile *profile, const struct table *rows);
bool samples_are_sound(const struct profile *profile, const struct table *rows);

static inline const struct symbol_row *symbol_at(const struct call_paths *tables, int64_t row)
{
    return table_row(&tables->symbols, (size_t)row);
}

static inline const struct path_row *path_at(const struct table *paths, int64_t row)
{
    return table_row(paths, (size_t)row);
}

/* Returns "" for NOT_KNOWN. */
static inline const char *symbol_name(const struct call_paths *tables, int64_t row)
{
    return row == NOT_KNOWN ? "" : symbol_at(tables, row)->key.name;
}

/* Finds rows that begin with a path_key. Start it as {.rows = &table}. */
struct path_index {
    struct table *rows;
    uint32_t *slots;
    size_t slot_count, indexed;
};

/* Returns the row with that key, adding one of zeros on first sight. */
int64_t path_index_row(struct path_index *index, struct path_key key);
void path_index_destroy(struct path_index *index);

/* All but the parent. */
int path_compare_keys(const void *first, const void *second);

/* Sorts, and adds up the rows that are alike but for their figures. */
void samples_fold(struct table *samples);

DECLARE_SOURCE(samples);

enum {
    SYMBOLS_TABLE,
    PATHS_TABLE,
    CALLERS_TABLE,
    LINES_TABLE,
    SAMPLES_TABLE,
    COUNTERS_TABLE,
    SAMPLES_DIGEST_TABLE
};

static inline struct table *samples_table(const struct profile *profile)
{
    return source_tables(profile, &samples_source) + SAMPLES_TABLE;
}

static inline struct table *counters_table(const struct profile *profile)
{
    return source_tables(profile, &samples_source) + COUNTERS_TABLE;
}

static inline struct call_paths *call_paths_in(const struct profile *profile)
{
    return (struct call_paths *)(source_tables(profile, &samples_source) + SYMBOLS_TABLE);
}

#endif
