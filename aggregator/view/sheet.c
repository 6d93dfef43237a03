#include "view/sheet.h"

#include "model/tree.h"
#include "sources/gpu/summary.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

struct csv *sheet_start_row(struct sheet *sheet)
{
    csv_text(&sheet->csv, sheet->a->launch->step_id);
    return &sheet->csv;
}

static char *path_of(const struct table *tree, int64_t row)
{
    const char *names[MOST_TREE_DEPTH];
    struct buffer path;
    buffer_open(&path);
    for (size_t i = 0, depth = tree_path(tree, row, names); i < depth; i++) {
        if (i)
            fputc('/', path.stream);
        if (!*names[i]) /* or its path could pass for none */
            fputs("\\0", path.stream);
        for (const char *at = names[i]; *at; at++) {
            if (*at == '/' || *at == '\\')
                fputc('\\', path.stream);
            fputc(*at, path.stream);
        }
    }
    return buffer_close(&path);
}

void sheet_path(struct sheet *sheet, int64_t row)
{
    if (row != NOT_KNOWN && !sheet->paths[row])
        sheet->paths[row] = path_of(&sheet->a->step->tree, row);
    csv_text(&sheet->csv, row == NOT_KNOWN ? "" : sheet->paths[row]);
}

void sheet_ranks(struct sheet *sheet, const struct rank_set *set)
{
    char *ranges = text_ranges(set->ranks, set->count, SIZE_MAX);
    csv_text(&sheet->csv, ranges);
    free(ranges);
}

void sheet_spread(struct sheet *sheet, const struct spread *spread, bool was_measured)
{
    const double times[] = {spread->sum, spread->min, spread->mean, spread->max};
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        csv_real(&sheet->csv, was_measured ? times[i] : NAN);
    csv_count(&sheet->csv, was_measured ? spread->max_rank : NOT_KNOWN);
}

void sheet_times(struct sheet *sheet, const struct merged_row *row)
{
    csv_count(&sheet->csv, row->totals.calls);
    sheet_spread(sheet, &row->time, true);
    csv_real(&sheet->csv, row->totals.shortest_s);
    csv_real(&sheet->csv, row->totals.longest_s);
}

void sheet_bytes(struct sheet *sheet, int64_t kind, const struct tree_totals *totals)
{
    csv_count(&sheet->csv, kind == KIND_MPI ? totals->bytes_sent : NOT_KNOWN);
    csv_count(&sheet->csv, kind == KIND_MPI ? totals->bytes_received : NOT_KNOWN);
}

void sheet_gpu_call_time(struct sheet *sheet, double seconds)
{
    csv_real(&sheet->csv, gpu_summary(sheet->a)->has_calls ? seconds : NAN);
}
