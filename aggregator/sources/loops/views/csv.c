/* The CSV tables of loops. */
#include "view/sheet.h"

#include "sources/loops/summary.h"
#include "sources/loops/tables.h"

static void write_loops(struct sheet *sheet)
{
    for (size_t i = 0; i < loops_table(sheet->a->step)->count && i < sheet->top; i++) {
        const struct loop_summary *loop = &loops_summary(sheet->a)[i];
        const struct loop_row *row = loop->row;
        struct csv *csv = sheet_start_row(sheet);
        sheet_path(sheet, row->node);
        csv_count(csv, row->iterations);
        csv_count(csv, row->threads);
        csv_real(csv, row->time_s);
        csv_real(csv, loop->mean_s);
        csv_real(csv, row->stddev_s);
        csv_real(csv, row->shortest_s);
        csv_real(csv, row->longest_s);
        csv_integer(csv, loop->longest_index);
        csv_count(csv, row->longest_rank);
        csv_real(csv, loop->trend);
        csv_end_row(csv);
    }
}

const struct csv_table csv_loops = {
    "loops",
    "path,iterations,threads,sum_s,mean_s,stddev_s,shortest_s,longest_s,longest_index,longest_rank,"
    "trend",
    write_loops,
    .needs = NEEDS_ALL_RANKS,
};

static void write_series(struct sheet *sheet)
{
    for (size_t i = 0; i < loops_table(sheet->a->step)->count && i < sheet->top; i++) {
        const struct loop_row *row = loops_summary(sheet->a)[i].row;
        struct loop_part parts[LOOP_BINS];
        for (size_t at = 0, count = loop_parts(row, LOOP_BINS, parts); at < count; at++) {
            struct csv *csv = sheet_start_row(sheet);
            sheet_path(sheet, row->node);
            csv_integer(csv, parts[at].first_index);
            csv_integer(csv, parts[at].last_index);
            csv_count(csv, parts[at].iterations);
            csv_real(csv, parts[at].mean_s);
            csv_end_row(csv);
        }
    }
}

const struct csv_table csv_loop_series = {
    "loop_series",
    "path,first_index,last_index,iterations,mean_s",
    write_series,
    .needs = NEEDS_ALL_RANKS,
};
