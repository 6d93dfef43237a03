#include "sources/samples/summary.h"

#include "config/settings.h"
#include "model/columns.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const counters_labels[] = {[COUNTERS_COUNTED] = "counted",
                                       [COUNTERS_UNAVAILABLE] = "unavailable",
                                       [COUNTERS_TURNED_OFF] = "off"};

static double weight_of(const struct path_row *row)
{
    return fmax(row->totals.total.sum, 0) + fmax(row->totals.gpu.sum, 0);
}

static int compare_paths(const void *a, const void *b)
{
    int order = COMPARE(weight_of(b), weight_of(a));
    return order ? order : path_compare_keys(a, b);
}

static int compare_totals(const struct sample_totals *a, const struct sample_totals *b)
{
    int order = COMPARE(fmax(b->self.sum, 0), fmax(a->self.sum, 0));
    order = order ? order : COMPARE(fmax(b->total.sum, 0), fmax(a->total.sum, 0));
    return order ? order : COMPARE(a, b);
}

static int compare_symbols(const void *a, const void *b)
{
    return compare_totals(&((const struct symbol_summary *)a)->row->totals,
                          &((const struct symbol_summary *)b)->row->totals);
}

static int compare_lines(const void *a, const void *b)
{
    return compare_totals(&(*(const struct path_row *const *)a)->totals,
                          &(*(const struct path_row *const *)b)->totals);
}

struct hottest_line {
    double time_s;
    const struct path_key *key;
};

static void consider_line(struct hottest_line *hottest, const struct path_key *key, double time_s)
{
    if (key->file != NOT_KNOWN && (!hottest->key || time_s > hottest->time_s))
        *hottest = (struct hottest_line){time_s, key};
}

static void summarise_symbols(struct sampling *s)
{
    const struct call_paths *tables = s->tables;
    size_t count = tables->symbols.count;
    struct hottest_line *hottest = xcalloc(count, sizeof *hottest);
    FOR_EACH_ROW (const struct path_row, line, &tables->lines)
        consider_line(&hottest[line->key.symbol], &line->key, line->totals.self.sum);
    FOR_EACH_ROW (const struct path_row, path, &tables->paths)
        if (path->key.parent != NOT_KNOWN)
            consider_line(&hottest[path_at(&tables->paths, path->key.parent)->key.symbol],
                          &path->key, path->totals.total.sum);
    s->functions = xcalloc(count, sizeof *s->functions);
    s->modules = xcalloc(count, sizeof *s->modules);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const struct symbol_row *row = symbol_at(tables, i);
        const struct path_key *line = hottest[i].key;
        struct symbol_summary summary = {row, symbol_module(tables, i),
                                         symbol_name(tables, line ? line->file : NOT_KNOWN),
                                         line ? line->line : NOT_KNOWN};
        if (symbol_is_function(row->key.kind))
            s->functions[s->function_count++] = summary;
        else if (row->key.kind == SYMBOL_MODULE)
            s->modules[s->module_count++] = summary;
        s->has_gpu |= symbol_runs_on_device(row->key.kind);
        if (row->key.kind == SYMBOL_NOTE && strcmp(row->key.name, PARTIAL_PATH) == 0)
            s->partial_samples = row->totals.samples;
        if (row->key.kind == SYMBOL_NOTE && strcmp(row->key.name, COMPILING) == 0)
            s->compiling = row;
    }
    qsort(s->functions, s->function_count, sizeof *s->functions, compare_symbols);
    qsort(s->modules, s->module_count, sizeof *s->modules, compare_symbols);
    free(hottest);
}

#define ROW struct samples_digest
static const struct column digest_columns[] = {INTEGER(ranks), INTEGER(hz), INTEGER(counted_ranks)};
const struct schema samples_digest_schema = SCHEMA_OF(ROW, digest_columns);

const struct samples_digest *samples_digest(const struct profile *step)
{
    static const struct samples_digest unsampled;
    const struct table *table = source_tables(step, &samples_source) + SAMPLES_DIGEST_TABLE;
    return table->count ? table->rows : &unsampled;
}

void samples_fill_digest(struct profile *step, const struct rank_analysis *ranks)
{
    (void)ranks;
    struct samples_digest all = {0};
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
        all.ranks += rank->sample_hz > 0;
        all.hz = rank->sample_hz > all.hz ? rank->sample_hz : all.hz;
        all.counted_ranks += rank->has_counters > 0;
    }
    if (all.ranks)
        table_append(source_tables(step, &samples_source) + SAMPLES_DIGEST_TABLE, &all);
}

void *samples_summarise(const struct profile *step)
{
    const struct call_paths *tables = call_paths_in(step);
    struct sampling *sampling = xcalloc(1, sizeof *sampling);
    if (samples_digest(step)->ranks <= 0) {
        sampling->whole_s = step_digest(step)->split.life.sum;
        sampling->path_order = tree_depth_first(&tables->paths, compare_paths);
        return sampling;
    }
    *sampling = (struct sampling){
        .tables = tables,
        .counters = samples_digest(step)->counted_ranks > 0               ? COUNTERS_COUNTED
                    : settings_flag(&step->settings, KEY_SAMPLE_COUNTERS) ? COUNTERS_UNAVAILABLE
                                                                          : COUNTERS_TURNED_OFF,
        .lines = xcalloc(tables->lines.count, sizeof(struct path_row *)),
        .path_order = tree_depth_first(&tables->paths, compare_paths),
        .caller_order = tree_depth_first(&tables->callers, compare_paths),
    };
    FOR_EACH_ROW (const struct path_row, path, &tables->paths) {
        if (path->key.parent == NOT_KNOWN &&
            !symbol_runs_on_device(symbol_at(tables, path->key.symbol)->key.kind)) {
            sampling->samples = add_counts(sampling->samples, path->totals.samples);
            sampling->whole_s += path->totals.total.sum;
        }
    }
    sampling->cpu_s = (double)sampling->samples / (double)samples_digest(step)->hz;
    for (size_t i = 0; i < tables->lines.count; i++)
        sampling->lines[i] = path_at(&tables->lines, (int64_t)i);
    qsort(sampling->lines, tables->lines.count, sizeof(struct path_row *), compare_lines);
    summarise_symbols(sampling);
    return sampling;
}

void samples_release(void *summary)
{
    struct sampling *sampling = summary;
    free(sampling->functions);
    free(sampling->modules);
    free(sampling->lines);
    free(sampling->path_order);
    free(sampling->caller_order);
}

bool *sampling_heaviest(const struct table *rows, const bool *among, size_t most, double least_s)
{
    double *weights = xcalloc(rows->count, sizeof *weights);
    for (size_t i = 0; i < rows->count; i++) {
        const struct path_row *row = path_at(rows, (int64_t)i);
        weights[i] = fmin(among && !among[i] ? -1 : weight_of(row),
                          row->key.parent == NOT_KNOWN ? INFINITY : weights[row->key.parent]);
    }
    bool *chosen = largest_values(weights, rows->count, most);
    for (size_t i = 0; i < rows->count; i++)
        chosen[i] &= weights[i] >= least_s;
    free(weights);
    return chosen;
}

bool *paths_to_timed_calls(const struct call_paths *tables)
{
    bool *leads = xcalloc(tables->paths.count, sizeof *leads);
    for (int64_t i = (int64_t)tables->paths.count; i--;) { /* children before their parents */
        const struct path_key *key = &path_at(&tables->paths, i)->key;
        leads[i] |= symbol_is_timed(symbol_at(tables, key->symbol)->key.kind);
        if (key->parent != NOT_KNOWN)
            leads[key->parent] |= leads[i];
    }
    return leads;
}

const struct counter_row *step_counters(const struct profile *step, int64_t node)
{
    return counters_table(step)->count
               ? bsearch(&node, counters_table(step)->rows, counters_table(step)->count,
                         sizeof(struct counter_row), compare_integers)
               : NULL;
}
