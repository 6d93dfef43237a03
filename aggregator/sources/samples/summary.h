/* A step's samples, in the orders that reports show them. */
#ifndef SOURCES_SAMPLES_SUMMARY_H
#define SOURCES_SAMPLES_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "sources/samples/tables.h"

enum counters_status {
    COUNTERS_COUNTED,
    COUNTERS_UNAVAILABLE,
    COUNTERS_TURNED_OFF,
};

extern const char *const counters_labels[];

/* A function or a module. */
struct symbol_summary {
    const struct symbol_row *row;
    const char *module, *file; /* "" if not known */
    int64_t line;              /* where it has most time, in itself or in one call */
};

/* If no rank was sampled, it has only `whole_s` and `path_order`. */
struct sampling {
    const struct call_paths *tables;
    int64_t samples, partial_samples;
    double cpu_s; /* that they stand for, on all ranks */
    /* What shares are of: the time of all paths, or without samples the ranks' whole lives. */
    double whole_s;
    const struct symbol_row *compiling; /* or NULL */
    bool has_gpu;
    enum counters_status counters;

    /* By falling self time. */
    struct symbol_summary *functions, *modules;
    size_t function_count, module_count;
    const struct path_row **lines;
    /* Depth first, with siblings by falling time. */
    int64_t *path_order, *caller_order;
};

struct samples_digest {
    int64_t ranks, hz;     /* how many were sampled, and the highest rate */
    int64_t counted_ranks; /* with hardware counters */
};

extern const struct schema samples_digest_schema;

/* Never NULL, although a step that was not sampled has no row. */
const struct samples_digest *samples_digest(const struct profile *step);

/* For struct source_analysis. */
void samples_fill_digest(struct profile *step, const struct rank_analysis *ranks);
void *samples_summarise(const struct profile *step);
void samples_release(void *summary);

static inline const struct sampling *samples_summary(const struct analysis *a)
{
    return analysis_summary(a, &samples_source);
}

/* Returns which of the paths or the callers are the `most` with most time, among those with at
 * least `least_s` on all ranks together. None comes before its parent. `among` is NULL for all
 * rows. Free it. */
bool *sampling_heaviest(const struct table *rows, const bool *among, size_t most, double least_s);

/* Returns which of the paths lead to a timed call. Free it. */
bool *paths_to_timed_calls(const struct call_paths *tables);

/* The name of the module that a symbol is in, or "". */
static inline const char *symbol_module(const struct call_paths *tables, int64_t symbol)
{
    return symbol_name(tables, symbol_at(tables, symbol)->key.parent);
}

/* Returns the counts of one of the tree's rows, or NULL if it has none. */
const struct counter_row *step_counters(const struct profile *step, int64_t node);

static inline double instructions_per_cycle(const struct counter_row *row)
{
    return (double)row->instructions / (double)row->cycles;
}

#endif
