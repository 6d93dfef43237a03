/* The CSV tables of regions and calls, over all ranks. */
#include "model/tree.h"
#include "report/csv_sheet.h"

#include <stdlib.h>

static int compare_by_time(const void *first, const void *second)
{
    const struct merged_row *a = *(const struct merged_row *const *)first;
    const struct merged_row *b = *(const struct merged_row *const *)second;
    int order = COMPARE(b->time.sum, a->time.sum);
    return order ? order : COMPARE(a, b); /* a parent before its child */
}

/* Returns the tree's regions, or its calls on the host, by falling time and no more than the top.
 */
static const struct merged_row **top_rows(const struct sheet *sheet, bool regions, size_t *count)
{
    const struct table *tree = &sheet->a->step->tree;
    const struct merged_row **rows = xcalloc(tree->count, sizeof(struct merged_row *));
    *count = 0;
    FOR_EACH_ROW (const struct merged_row, row, tree)
        if ((row->key.kind == KIND_REGION) == regions && !kind_runs_on_device(row->key.kind))
            rows[(*count)++] = row;
    qsort(rows, *count, sizeof(struct merged_row *), compare_by_time);
    *count = *count < sheet->top ? *count : sheet->top;
    return rows;
}

static void write_region(struct sheet *sheet, int64_t index)
{
    const struct analysis *a = sheet->a;
    const struct merged_row *row = table_row(&a->step->tree, (size_t)index);
    const char *path[MOST_TREE_DEPTH];
    struct csv *csv = sheet_start_row(sheet);
    sheet_path(sheet, index);
    csv_text(csv, row->key.name);
    csv_count(csv, (int64_t)tree_path(&a->step->tree, index, path));
    sheet_times(sheet, row);
    sheet_spread(sheet, &row->self, true);
    sheet_spread(sheet, &row->mpi, a->digest->measured_mpi);
    sheet_spread(sheet, &row->compute, a->digest->measured_mpi);
    sheet_spread(sheet, &row->gpu, a->gpu.total_count);
    sheet_gpu_call_time(sheet, a->gpu.host_times[index].call_s);
    sheet_gpu_call_time(sheet, a->gpu.host_times[index].wait_s);
    csv_end_row(csv);
}

static void write_regions(struct sheet *sheet)
{
    const struct table *tree = &sheet->a->step->tree;
    size_t count;
    const struct merged_row **top = top_rows(sheet, true, &count);
    bool *is_shown = xcalloc(tree->count, sizeof *is_shown);
    for (size_t i = 0; i < count; i++)
        is_shown[top[i] - (const struct merged_row *)tree->rows] = true;
    for (size_t i = 0; i < tree->count; i++)
        if (is_shown[sheet->a->tree_order[i]])
            write_region(sheet, sheet->a->tree_order[i]);
    free(is_shown);
    free(top);
}

/* clang-format off */
const struct csv_table csv_regions = {
    "regions",
    "path,name,depth," TIMES_COLUMNS "," SPREAD_COLUMNS("self") "," SPREAD_COLUMNS("mpi") ","
    SPREAD_COLUMNS("compute") "," SPREAD_COLUMNS("gpu") ",mean_gpu_call_s,mean_gpu_wait_s",
    write_regions,
};
/* clang-format on */

static void write_region_calls(struct sheet *sheet)
{
    size_t count;
    const struct merged_row **top = top_rows(sheet, false, &count);
    for (size_t i = 0; i < count; i++) {
        struct csv *csv = sheet_start_row(sheet);
        sheet_path(sheet, top[i]->key.parent);
        csv_text(csv, kind_labels[top[i]->key.kind]);
        csv_text(csv, top[i]->key.name);
        sheet_times(sheet, top[i]);
        sheet_bytes(sheet, top[i]->key.kind, &top[i]->totals);
        csv_end_row(csv);
    }
    free(top);
}

const struct csv_table csv_region_calls = {
    "region_calls", "region,kind,name," TIMES_COLUMNS "," BYTES_COLUMNS, write_region_calls};

static void write_top_calls(struct sheet *sheet, enum tree_kind kind,
                            void (*write)(struct sheet *, const struct call_summary *))
{
    const struct analysis *a = sheet->a;
    for (size_t i = 0, count = 0; i < a->step->calls.count; i++)
        if (a->calls[i].row->key.kind == kind && count++ < sheet->top)
            write(sheet, &a->calls[i]);
}

static void write_call(struct sheet *sheet, const struct call_summary *call)
{
    csv_text(sheet_start_row(sheet), call->row->key.name);
    sheet_times(sheet, call->row);
    if (call->row->key.kind == KIND_MPI)
        sheet_bytes(sheet, KIND_MPI, &call->row->totals);
    csv_end_row(&sheet->csv);
}

static void write_mpi(struct sheet *sheet)
{
    write_top_calls(sheet, KIND_MPI, write_call);
}

const struct csv_table csv_mpi = {"mpi", "name," TIMES_COLUMNS "," BYTES_COLUMNS, write_mpi};

static void write_pmix(struct sheet *sheet)
{
    write_top_calls(sheet, KIND_PMIX, write_call);
}

const struct csv_table csv_pmix = {"pmix", "name," TIMES_COLUMNS, write_pmix};

static void write_sizes_of_call(struct sheet *sheet, const struct call_summary *call)
{
    for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
        if (!call->sizes[bucket])
            continue;
        struct csv *csv = sheet_start_row(sheet);
        csv_text(csv, call->row->key.name);
        csv_count(csv, bucket ? INT64_C(1) << (bucket - 1) : 0);
        csv_count(csv, call->sizes[bucket]);
        csv_end_row(csv);
    }
}

static void write_message_sizes(struct sheet *sheet)
{
    write_top_calls(sheet, KIND_MPI, write_sizes_of_call);
}

const struct csv_table csv_message_sizes = {"message_sizes", "name,from_bytes,messages",
                                            write_message_sizes};
