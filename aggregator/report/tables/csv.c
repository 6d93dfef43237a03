#include "report/tables/csv.h"

#include "analysis/rank_figures.h"
#include "util/text.h"
#include "view/sheet.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const struct csv_table *const tables[] = {
    &csv_steps, &csv_findings, &csv_endings, &csv_warnings, &csv_metadata, &csv_settings,
    &csv_regions, &csv_mpi, &csv_pmix, &csv_region_calls, &csv_message_sizes,
    &csv_loops, &csv_loop_series, &csv_openmp_threads,
    &csv_functions, &csv_call_paths, &csv_callers, &csv_source_lines, &csv_counters, &csv_roofline,
    &csv_gpu, &csv_gpu_totals, &csv_gpu_calls, &csv_gpu_streams, &csv_gpu_devices,
    &csv_ranks, &csv_rank_regions, &csv_rank_calls, &csv_rank_gpu_devices,
    &csv_peers, &csv_timeline, &csv_series, &csv_threads, &csv_communicators,
};
/* clang-format on */

static char *table_names(void)
{
    struct buffer list;
    buffer_open(&list);
    for (size_t i = 0; i < LENGTH_OF(tables); i++)
        fprintf(list.stream, "%s%s", i ? ", " : "", tables[i]->name);
    return buffer_close(&list);
}

static const struct csv_table *find_table(const char *name, struct error *error)
{
    const char *names[LENGTH_OF(tables)];
    for (size_t i = 0; name && i < LENGTH_OF(tables); i++) {
        const char *json_name = tables[i]->json_name;
        names[i] = tables[i]->name;
        if (strcmp(name, names[i]) == 0 || (json_name && strcmp(name, json_name) == 0))
            return tables[i];
    }
    int nearest = name ? text_nearest(name, names, LENGTH_OF(names)) : -1;
    char *list = table_names();
    if (!name)
        error_set(error, "name a table with --table: %s", list);
    else if (nearest >= 0)
        error_set(error, "unknown table \"%s\" (did you mean \"%s\"?); the tables are %s", name,
                  names[nearest], list);
    else
        error_set(error, "unknown table \"%.100s\"; the tables are %s", name, list);
    free(list);
    return NULL;
}

int csv_check_table(const char *name, struct error *error)
{
    return find_table(name, error) ? 0 : -1;
}

struct scan {
    const struct csv_table *table;
    struct sheet *sheet;
};

static void write_batch(const struct table *rows, void *context)
{
    const struct scan *scan = context;
    for (size_t i = 0; i < rows->count && !ferror(scan->sheet->csv.out); i++)
        scan->table->write_row(scan->sheet, table_row(rows, i));
}

static bool is_streamed(const struct csv_table *table, size_t top)
{
    return table->write_row && (!table->write || top == ALL_ROWS);
}

static int write_step(FILE *out, const struct csv_table *table, const struct profile *step,
                      size_t top, struct error *error)
{
    struct analysis a;
    struct rank_analysis ranks;
    analysis_create(step, &a);
    struct sheet sheet = {.csv = {out},
                          .a = &a,
                          .ranks = table->needs == NEEDS_RANK_ANALYSIS ? &ranks : NULL,
                          .top = top,
                          .names = tree_shown_names(&a),
                          .paths = xcalloc(step->tree.count, sizeof(char *))};
    if (sheet.ranks)
        rank_analysis_create(step, &ranks);
    int result = 0;
    if (!is_streamed(table, top))
        table->write(&sheet);
    else
        result = step_scan(step, profile_table_named(step, table->source), 0, INT64_MAX,
                           write_batch, &(struct scan){table, &sheet}, error);
    if (sheet.ranks)
        rank_analysis_destroy(&ranks);
    for (size_t i = 0; i < step->tree.count; i++)
        free(sheet.paths[i]);
    free(sheet.paths);
    free(sheet.names);
    analysis_destroy(&a);
    return result;
}

/* Says on stderr why a step has no rows, where that could be taken for a result. */
static int prepare_step(const struct csv_table *table, struct profile *step, size_t top,
                        struct error *error)
{
    const char *id = profile_launch(step)->step_id;
    if (table->needs == NEEDS_ALL_RANKS && step->selection.lacks_sums)
        tell_user("step %s has no rows: %s is known only for all ranks, so leave out --ranks", id,
                  table->name);
    if (table->needs == NEEDS_RANK_FIGURES && !step_has_rank_figures(step))
        tell_user("step %s has no rows: it " NO_RANK_FIGURES, id);
    if (table->needs == NEEDS_RANK_ANALYSIS)
        return step_load_ranks(step, error);
    if (table->needs == NEEDS_RANK_FIGURES || (table->write_row && !is_streamed(table, top)))
        return step_load(step, &step->ranks, error);
    return 0;
}

int report_csv(FILE *out, struct job *job, const struct report_options *options,
               struct error *error)
{
    const struct csv_table *table = find_table(options->table, error);
    if (!table)
        return -1;
    size_t top = rows_to_show(options, ALL_ROWS);
    for (size_t i = 0; i < job->step_count; i++)
        if (prepare_step(table, &job->steps[i], top, error) < 0)
            return -1;
    fprintf(out, "step,%s\n", table->columns);
    for (size_t i = 0; i < job->step_count; i++)
        if (write_step(out, table, &job->steps[i], top, error) < 0)
            return -1;
    return 0;
}
