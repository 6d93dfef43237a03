/* The text report: each step's overview, region tree and calls. */
#include "report/report.h"

#include "model/tree.h"
#include "report/overview.h"
#include "report/units.h"
#include "util/text.h"

#include <stdlib.h>

enum {
    FIGURE_COLUMNS = 10,
    FIGURES_IN_A_ROW = 7,
    NAME_COLUMNS = REPORT_COLUMNS - FIGURES_IN_A_ROW * FIGURE_COLUMNS,
    MOST_INDENT = 16,
    MOST_REGIONS = 60,
    MOST_CALLS = 20,
};

static void print_row(FILE *out, size_t indent, const char *name, const char *const *figures)
{
    char *cell = text_cell(name, NAME_COLUMNS - indent);
    fprintf(out, "%*s%s", (int)indent, "", cell);
    for (size_t i = 0; i < FIGURES_IN_A_ROW; i++)
        fprintf(out, "%*s", FIGURE_COLUMNS, figures[i]);
    fputc('\n', out);
    free(cell);
}

static void print_heading(FILE *out, const char *title, const char *sixth, const char *seventh)
{
    fputc('\n', out);
    print_row(out, 0, title,
              (const char *[]){"calls", "min", "mean", "max", "max rank", sixth, seventh});
}

static void print_figures(FILE *out, size_t indent, const struct merged_row *row,
                          struct figure sixth, struct figure seventh)
{
    char max_rank[24];
    snprintf(max_rank, sizeof max_rank, "%lld", (long long)row->time.max_rank);
    print_row(
        out, indent, row->key.name,
        (const char *[]){figure_count(row->totals.calls).text, figure_seconds(row->time.min).text,
                         figure_seconds(row->time.mean).text, figure_seconds(row->time.max).text,
                         max_rank, sixth.text, seventh.text});
}

static void print_left_out(FILE *out, size_t count, size_t shown)
{
    if (count > shown)
        fprintf(out, "  and %zu more with less time; --format json has them all\n", count - shown);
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
    if (count)
        print_heading(out, "Regions (time per rank)", "mean self", "mean MPI");
    for (size_t i = 0; i < tree->count && shown < MOST_REGIONS; i++) {
        const struct merged_row *row = table_row(tree, (size_t)a->tree_order[i]);
        if (row->key.kind != KIND_REGION || row->time.sum < least)
            continue;
        const char *path[MOST_TREE_DEPTH];
        size_t indent = 2 * tree_path(tree, a->tree_order[i], path);
        print_figures(out, indent < MOST_INDENT ? indent : MOST_INDENT, row,
                      figure_seconds(row->self.mean),
                      figure_seconds(a->measured_mpi ? row->mpi.mean : -1));
        shown++;
    }
    print_left_out(out, count, shown);
}

static void print_calls(FILE *out, const struct analysis *a, enum tree_kind kind)
{
    bool is_mpi = kind == KIND_MPI;
    size_t count = 0;
    for (size_t i = 0; i < a->step->calls.count; i++) {
        const struct merged_row *row = a->calls[i].row;
        if (row->key.kind != kind || count++ >= MOST_CALLS)
            continue;
        if (count == 1 && is_mpi)
            print_heading(out, "MPI calls (time per rank)", "sent", "received");
        else if (count == 1)
            print_heading(out, "PMIx calls (time per rank)", "shortest", "longest");
        print_figures(out, 2, row,
                      is_mpi ? figure_bytes(row->totals.bytes_sent)
                             : figure_seconds(row->totals.shortest_s),
                      is_mpi ? figure_bytes(row->totals.bytes_received)
                             : figure_seconds(row->totals.longest_s));
    }
    print_left_out(out, count, MOST_CALLS);
}

void report_text(FILE *out, const struct job *job)
{
    for (size_t i = 0; i < job->step_count; i++) {
        struct analysis analysis;
        analysis_create(&job->steps[i], &analysis);
        if (i)
            fputs("\n\n", out);
        overview_print(out, &analysis);
        print_regions(out, &analysis);
        print_calls(out, &analysis, KIND_MPI);
        print_calls(out, &analysis, KIND_PMIX);
        analysis_destroy(&analysis);
    }
}
