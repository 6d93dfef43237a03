/* The text report: each step's overview, and then its tables. */
#include "report/report.h"

#include "report/tables/tables.h"
#include "report/text/overview.h"
#include "util/text.h"

#include <stdlib.h>

static void print_filter(FILE *out, const struct selection *selection)
{
    const char *const parts[][2] = {
        {"step", selection->steps}, {"ranks", selection->ranks}, {"region", selection->regions}};
    struct buffer line;
    buffer_open(&line);
    for (size_t i = 0, shown = 0; i < LENGTH_OF(parts); i++)
        if (parts[i][1])
            fprintf(line.stream, "%s %s %s", shown++ ? ";" : "Filtered to", parts[i][0],
                    parts[i][1]);
    char *fitting = text_shortened(buffer_close(&line), REPORT_COLUMNS);
    if (*fitting)
        fprintf(out, "%s\n\n", fitting);
    free(fitting);
    free(line.text);
}

static void print_inside_regions(FILE *out, const struct analysis *a)
{
    const struct efficiency *e = &a->step->selection.efficiency;
    if (!a->step->selection.regions || isnan(e->max_compute_s))
        return;
    fprintf(out, "\nInside the region\n");
    if (isnan(e->mpi_share))
        print_line(out, "Time", "%s on the rank with most", figure_seconds(e->window_s).text);
    else
        print_line(out, "MPI time", "%s, of %s on the rank with most",
                   figure_percent(e->mpi_share).text, figure_seconds(e->window_s).text);
    if (a->digest->ranks != 1)
        overview_print_balance(out, e);
}

static int print_step(FILE *out, const struct profile *step, size_t top, struct error *error)
{
    struct analysis a;
    struct sheet sheet;
    analysis_create(step, &a);
    /* The overview speaks of the selected ranks as of a launch of their own. */
    struct launch_row launch = *a.launch;
    launch.ranks = step_selected_ranks(step);
    a.launch = &launch;
    sheet_create(&a, top, &sheet);
    overview_print(out, &sheet);
    view_print(out, &time_split_view, &sheet);
    print_inside_regions(out, &a);
    print_regions(out, &sheet);
    sources_print(out, TABLES_AFTER_REGIONS, &sheet);
    sources_print(out, TABLES_BEFORE_CALLS, &sheet);
    view_print(out, &mpi_view, &sheet);
    sources_print(out, TABLES_AFTER_CALLS, &sheet);
    view_print(out, &pmix_view, &sheet);
    int result = sheet_finish(&sheet, error);
    analysis_destroy(&a);
    return result;
}

int report_text(FILE *out, struct job *job, const struct report_options *options,
                struct error *error)
{
    for (size_t i = 0; i < job->step_count; i++) {
        if (i)
            fputs("\n\n", out);
        else
            print_filter(out, &job->steps[i].selection);
        if (print_step(out, &job->steps[i], options->top, error) < 0)
            return -1;
    }
    return 0;
}
