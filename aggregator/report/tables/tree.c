/* The CSV tables of regions and calls, over all ranks. */
#include "model/tree.h"
#include "sources/gpu/summary.h"
#include "view/sheet.h"

#include <stdlib.h>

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
    sheet_spread(sheet, &row->gpu, gpu_summary(a)->total_count);
    sheet_gpu_call_time(sheet, gpu_summary(a)->host_times[index].call_s);
    sheet_gpu_call_time(sheet, gpu_summary(a)->host_times[index].wait_s);
    csv_end_row(csv);
}

static void write_regions(struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    bool *is_shown = analysis_longest_regions(a, sheet->top, &(size_t){0});
    for (size_t i = 0; i < a->step->tree.count; i++)
        if (is_shown[a->tree_order[i]])
            write_region(sheet, a->tree_order[i]);
    free(is_shown);
}

/* clang-format off */
const struct csv_table csv_regions = {
    "regions",
    "path,name,depth," TIMES_COLUMNS "," SPREAD_COLUMNS("self") "," SPREAD_COLUMNS("mpi") ","
    SPREAD_COLUMNS("compute") "," SPREAD_COLUMNS("gpu") ",mean_gpu_call_s,mean_gpu_wait_s",
    write_regions,
};
/* clang-format on */

static int compare_by_time(const void *first, const void *second)
{
    const struct merged_row *a = *(const struct merged_row *const *)first;
    const struct merged_row *b = *(const struct merged_row *const *)second;
    int order = COMPARE(b->time.sum, a->time.sum);
    return order ? order : COMPARE(a, b);
}

static void write_region_calls(struct sheet *sheet)
{
    const struct profile *step = sheet->a->step;
    const struct merged_row **top = xcalloc(step->tree.count, sizeof(struct merged_row *));
    size_t count = 0;
    for (size_t i = 0; i < step->tree.count; i++) {
        const struct merged_row *row = table_row(&step->tree, i);
        if (row->key.kind != KIND_REGION && !kind_runs_on_device(row->key.kind) &&
            !step_row_is_above(step, (int64_t)i))
            top[count++] = row;
    }
    qsort(top, count, sizeof(struct merged_row *), compare_by_time);
    for (size_t i = 0; i < count && i < sheet->top; i++) {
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
                                            write_message_sizes, .needs = NEEDS_ALL_RANKS};
