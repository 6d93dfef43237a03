#include "report/text/filter.h"

#include "report/text/overview.h"
#include "util/text.h"
#include "view/layout.h"

#include <math.h>
#include <stdlib.h>

void print_filter(FILE *out, const struct job *job)
{
    if (!job->step_count)
        return;
    const struct selection *selection = &job->steps[0].selection;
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

void print_region_answer(FILE *out, const struct analysis *a)
{
    const struct efficiency *e = &a->step->selection.efficiency;
    if (!a->step->selection.regions || e->slowest_rank == NOT_KNOWN)
        return;
    fprintf(out, "\nInside the region\n");
    if (isnan(e->mpi_share))
        print_line(out, "Time", "%s on the rank with most", figure_seconds(e->window_s).text);
    else
        print_line(out, "Time split", "%s compute, %s MPI, of %s on the rank with most",
                   figure_percent(1 - e->mpi_share).text, figure_percent(e->mpi_share).text,
                   figure_seconds(e->window_s).text);
    if (a->digest->ranks != 1)
        overview_print_balance(out, e, !isnan(e->parallel));
}
