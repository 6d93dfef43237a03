/* The text report: each step's overview, region tree, samples, calls and GPU work. */
#include "report/text/text.h"

#include "model/tree.h"
#include "report/report.h"
#include "report/text/filter.h"
#include "report/text/overview.h"
#include "sources/gpu/views/text.h"
#include "sources/loops/views/text.h"
#include "sources/openmp/views/text.h"
#include "sources/roofline/views/text.h"
#include "sources/samples/views/text.h"
#include "util/text.h"
#include "view/layout.h"

#include <stdlib.h>

enum {
    MOST_INDENT = 16,
    MOST_REGIONS = 60,
    MOST_CALLS = 20,
};

/* clang-format off */
#define TIME_HEADINGS(width) \
    {"calls", 10}, {"min", width}, {"mean", width}, {"max", width}, {"max rank", width}
static const struct heading
    of_regions[] = {TIME_HEADINGS(10), {"mean self", 10}, {"mean MPI", 10}, {0}},
    of_gpu_regions[] = {TIME_HEADINGS(9), {"mean self", 10}, {"mean MPI", 9}, {"mean GPU", 9}, {0}},
    of_mpi[] = {TIME_HEADINGS(10), {"sent", 10}, {"received", 10}, {0}},
    of_pmix[] = {TIME_HEADINGS(10), {"shortest", 10}, {"longest", 10}, {0}};
/* clang-format on */

/* The last figure is shown only where the table has a heading for it. */
static void print_figures(FILE *out, const struct heading *headings, size_t indent,
                          const struct merged_row *row, struct figure sixth, struct figure seventh)
{
    struct figure max_rank;
    snprintf(max_rank.text, sizeof max_rank.text, "%lld", (long long)row->time.max_rank);
    print_row(out, headings, indent, row->key.name,
              (struct figure[]){figure_count(row->totals.calls), figure_seconds(row->time.min),
                                figure_seconds(row->time.mean), figure_seconds(row->time.max),
                                max_rank, sixth, seventh, figure_seconds(row->gpu.mean)});
}

size_t region_indent(const struct table *tree, int64_t row)
{
    const char *path[MOST_TREE_DEPTH];
    size_t indent = ROW_INDENT * tree_path(tree, row, path);
    return indent < MOST_INDENT ? indent : MOST_INDENT;
}

static void print_name_alone(FILE *out, size_t indent, const char *name)
{
    char *line = text_shortened(name, REPORT_COLUMNS - indent);
    fprintf(out, "%*s%s\n", (int)indent, "", line);
    free(line);
}

void print_regions(FILE *out, const struct analysis *a, size_t most)
{
    const struct table *tree = &a->step->tree;
    size_t count;
    bool *shown = analysis_longest_regions(a, most, &count);
    for (size_t i = tree->count; i--;) { /* and the way to the selected regions */
        int64_t parent = ((const struct tree_key *)table_row(tree, i))->parent;
        if (shown[i] && parent != NOT_KNOWN && step_row_is_above(a->step, parent))
            shown[parent] = true;
    }
    const struct heading *headings = a->has_device_work ? of_gpu_regions : of_regions;
    if (count)
        print_headings(out, "Regions (time per rank)", headings);
    for (size_t i = 0; i < tree->count; i++) {
        int64_t at = a->tree_order[i];
        const struct merged_row *row = table_row(tree, (size_t)at);
        if (shown[at] && step_row_is_above(a->step, at))
            print_name_alone(out, region_indent(tree, at), row->key.name);
        else if (shown[at])
            print_figures(out, headings, region_indent(tree, at), row,
                          figure_seconds(row->self.mean),
                          figure_seconds(a->digest->measured_mpi ? row->mpi.mean : -1));
    }
    print_left_out(out, count, most);
    free(shown);
}

void print_calls(FILE *out, const struct analysis *a, enum tree_kind kind, size_t most)
{
    bool is_mpi = kind == KIND_MPI;
    const struct heading *headings = is_mpi ? of_mpi : of_pmix;
    size_t count = 0;
    for (size_t i = 0; i < a->step->calls.count; i++) {
        const struct merged_row *row = a->calls[i].row;
        if (row->key.kind != kind || count++ >= most)
            continue;
        if (count == 1)
            print_headings(out, is_mpi ? "MPI calls (time per rank)" : "PMIx calls (time per rank)",
                           headings);
        print_figures(out, headings, ROW_INDENT, row,
                      is_mpi ? figure_bytes(row->totals.bytes_sent)
                             : figure_seconds(row->totals.shortest_s),
                      is_mpi ? figure_bytes(row->totals.bytes_received)
                             : figure_seconds(row->totals.longest_s));
    }
    print_left_out(out, count, most);
}

/* It speaks of the selected ranks as of a launch of their own. */
static void print_overview(FILE *out, struct analysis a)
{
    struct launch_row launch = *a.launch;
    launch.ranks = step_selected_ranks(a.step);
    a.launch = &launch;
    overview_print(out, &a);
}

int report_text(FILE *out, struct job *job, const struct report_options *options,
                struct error *error)
{
    (void)error;
    print_filter(out, job);
    for (size_t i = 0; i < job->step_count; i++) {
        struct analysis analysis;
        analysis_create(&job->steps[i], &analysis);
        if (i)
            fputs("\n\n", out);
        print_overview(out, analysis);
        print_region_answer(out, &analysis);
        print_regions(out, &analysis, rows_to_show(options, MOST_REGIONS));
        print_roofline_tables(out, &analysis, rows_to_show(options, MOST_CALLS));
        print_sample_tables(out, &analysis, options);
        print_loop_tables(out, &analysis, options);
        print_teams(out, &analysis, rows_to_show(options, MOST_CALLS));
        print_calls(out, &analysis, KIND_MPI, rows_to_show(options, MOST_CALLS));
        print_gpu_tables(out, &analysis, options);
        print_calls(out, &analysis, KIND_PMIX, rows_to_show(options, MOST_CALLS));
        analysis_destroy(&analysis);
    }
    return 0;
}
