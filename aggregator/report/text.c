/* The text report: each step's overview, region tree, calls and GPU work. */
#include "report/report.h"

#include "model/tree.h"
#include "report/layout.h"
#include "report/overview.h"
#include "report/text_gpu.h"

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

static int compare_falling(const void *a, const void *b)
{
    return COMPARE(*(const double *)b, *(const double *)a);
}

/* Returns the least time of the regions that there is room for. A parent never has less than its
 * child, so those still form a tree. */
static double least_time_shown(const struct table *tree, size_t *region_count)
{
    double *times = xcalloc(tree->count, sizeof *times);
    FOR_EACH_ROW (const struct merged_row, row, tree)
        if (row->key.kind == KIND_REGION)
            times[(*region_count)++] = row->time.sum;
    qsort(times, *region_count, sizeof *times, compare_falling);
    double least = *region_count > MOST_REGIONS ? times[MOST_REGIONS - 1] : 0;
    free(times);
    return least;
}

static void print_regions(FILE *out, const struct analysis *a)
{
    const struct table *tree = &a->step->tree;
    size_t count = 0, shown = 0;
    double least = least_time_shown(tree, &count);
    const struct heading *headings = a->gpu.total_count ? of_gpu_regions : of_regions;
    if (count)
        print_headings(out, "Regions (time per rank)", headings);
    for (size_t i = 0; i < tree->count && shown < MOST_REGIONS; i++) {
        const struct merged_row *row = table_row(tree, (size_t)a->tree_order[i]);
        if (row->key.kind != KIND_REGION || row->time.sum < least)
            continue;
        const char *path[MOST_TREE_DEPTH];
        size_t indent = ROW_INDENT * tree_path(tree, a->tree_order[i], path);
        print_figures(out, headings, indent < MOST_INDENT ? indent : MOST_INDENT, row,
                      figure_seconds(row->self.mean),
                      figure_seconds(a->digest->measured_mpi ? row->mpi.mean : -1));
        shown++;
    }
    print_left_out(out, count, shown);
}

static void print_calls(FILE *out, const struct analysis *a, enum tree_kind kind)
{
    bool is_mpi = kind == KIND_MPI;
    const struct heading *headings = is_mpi ? of_mpi : of_pmix;
    size_t count = 0;
    for (size_t i = 0; i < a->step->calls.count; i++) {
        const struct merged_row *row = a->calls[i].row;
        if (row->key.kind != kind || count++ >= MOST_CALLS)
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
    print_left_out(out, count, MOST_CALLS);
}

int report_text(FILE *out, struct job *job, const struct report_options *options,
                struct error *error)
{
    (void)options, (void)error;
    for (size_t i = 0; i < job->step_count; i++) {
        struct analysis analysis;
        analysis_create(&job->steps[i], &analysis);
        if (i)
            fputs("\n\n", out);
        overview_print(out, &analysis);
        print_regions(out, &analysis);
        print_calls(out, &analysis, KIND_MPI);
        print_gpu_tables(out, &analysis);
        print_calls(out, &analysis, KIND_PMIX);
        analysis_destroy(&analysis);
    }
    return 0;
}
