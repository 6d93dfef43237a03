/* The CSV table of OpenMP's threads. */
#include "sources/openmp/summary.h"
#include "view/sheet.h"

static void write_threads(struct sheet *sheet)
{
    for (size_t i = 0; i < teams_summary(sheet->a)->count && i < sheet->top; i++) {
        const struct team_summary *team = &teams_summary(sheet->a)->all[i];
        for (size_t at = 0; at < team->thread_count; at++) {
            const struct team_row *row = &team->threads[at];
            struct csv *csv = sheet_start_row(sheet);
            sheet_path(sheet, row->node);
            csv_count(csv, row->thread);
            csv_count(csv, row->ranks);
            csv_count(csv, row->calls);
            csv_real(csv, row->busy_s);
            csv_real(csv, row->least_busy_s);
            csv_real(csv, team_mean_busy_s(row));
            csv_real(csv, row->most_busy_s);
            csv_end_row(csv);
        }
    }
}

const struct csv_table csv_openmp_threads = {
    "openmp_threads",
    "path,thread,ranks,calls,busy_sum_s,busy_min_s,busy_mean_s,busy_max_s",
    write_threads,
    .needs = NEEDS_ALL_RANKS,
};
