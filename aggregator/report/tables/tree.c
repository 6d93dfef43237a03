/* The views of regions and calls, over all ranks. */
#include "model/tree.h"
#include "report/tables/tables.h"

#include <stdlib.h>

#define TIMES_IN_TEXT(width)                                                     \
    "name calls:10 time_min_s:" width " time_mean_s:" width " time_max_s:" width \
    " time_max_rank:" width
#define CALLS_IN_PAGE "name calls time_min_s time_mean_s time_max_s time_max_rank mean_s"

void bytes_columns(struct listing *out, const void *item)
{
    const struct tree_totals *totals = item;
    SHOW_BYTES(out, "bytes_sent", totals ? totals->bytes_sent : NOT_KNOWN, .title = "sent");
    SHOW_BYTES(out, "bytes_received", totals ? totals->bytes_received : NOT_KNOWN,
               .title = "received");
}

static void call_columns(struct listing *out, const void *item)
{
    const struct merged_row *row = item;
    SHOW_TEXT(out, "name", row->key.name, .title = "call");
    view_times_columns(out, row);
    SHOW_ALL(out, bytes_columns, row->key.kind == KIND_MPI ? &row->totals : NULL);
}

static void add_mpi_of_region(struct listing *out, const void *region)
{
    view_add_calls_in(out, region, KIND_MPI, KIND_MPI);
}

void sources_region_columns(struct listing *out, const void *item)
{
    SOURCES_CALL(views, region_columns, out, item);
    SOURCES_CALL(views, last_region_columns, out, item);
}

static int64_t index_of(const struct listing *out, const struct merged_row *row)
{
    return row - (const struct merged_row *)out->a->step->tree.rows;
}

static void region_columns(struct listing *out, const void *item)
{
    static const struct view mpi_of_region = {"mpi", call_columns, .rows_of = add_mpi_of_region};
    const struct merged_row *row = item;
    const char *names[MOST_TREE_DEPTH];
    SHOW_PATH(out, "path", index_of(out, row));
    SHOW_TEXT(out, "name", row->key.name);
    SHOW_COUNT(out, "depth", (int64_t)tree_path(&out->a->step->tree, index_of(out, row), names));
    view_times_columns(out, row);
    SHOW_STAT(out, "self_s", &row->self);
    SHOW_STAT(out, "mpi_s", out->a->digest->measured_mpi ? &row->mpi : NULL, .title = "MPI");
    SHOW_STAT(out, "compute_s", out->a->digest->measured_mpi ? &row->compute : NULL);
    SHOW_STAT(out, "gpu_s", out->a->has_device_work ? &row->gpu : NULL, .title = "GPU");
    SHOW_JSON(out, "mpi", view_list(&mpi_of_region, out->sheet, row));
    sources_region_columns(out, row);
}

/* Text also names the rows that lead to the selected regions. */
static void add_regions(struct listing *out)
{
    const struct profile *step = out->a->step;
    const struct merged_row *rows = step->tree.rows;
    size_t count;
    bool *is_shown = analysis_longest_regions(out->a, out->top, &count);
    for (size_t i = step->tree.count; i--;) {
        int64_t parent = rows[i].key.parent;
        if (is_shown[i] && parent != NOT_KNOWN && step_row_is_above(step, parent))
            is_shown[parent] = true;
    }
    for (size_t i = 0; i < step->tree.count; i++) {
        int64_t at = out->a->tree_order[i];
        if (!is_shown[at])
            continue;
        out->indent = region_indent(&step->tree, at);
        if (step_row_is_above(step, at))
            view_note(out, "%s", rows[at].key.name);
        else
            view_add(out, &rows[at]);
    }
    out->left_out = count > out->top ? count - out->top : 0;
    free(is_shown);
}

const struct view regions_view = {
    "regions",
    region_columns,
    .rows = add_regions,
    .only = IN_TABLE,
    .title = "Regions (time per rank)",
    .text = TIMES_IN_TEXT("10") " self_mean_s:10 mpi_mean_s:10",
    .usual_rows = 60,
    .cuts_names = true,
};

void print_regions(FILE *out, struct sheet *sheet)
{
    struct view view = regions_view;
    if (sheet->a->has_device_work)
        view.text = TIMES_IN_TEXT("9") " self_mean_s:10 mpi_mean_s:9 gpu_mean_s:9";
    view_print(out, &view, sheet);
}

static void region_call_columns(struct listing *out, const void *item)
{
    const struct merged_row *row = item;
    SHOW_PATH(out, "region", row->key.parent);
    SHOW_TEXT(out, "kind", kind_labels[row->key.kind]);
    call_columns(out, row);
}

static int compare_by_time(const void *first, const void *second)
{
    const struct merged_row *a = *(const struct merged_row *const *)first;
    const struct merged_row *b = *(const struct merged_row *const *)second;
    int order = COMPARE(b->time.sum, a->time.sum);
    return order ? order : COMPARE(a, b);
}

static void add_region_calls(struct listing *out)
{
    const struct profile *step = out->a->step;
    const struct merged_row **calls = xcalloc(step->tree.count, sizeof(struct merged_row *));
    size_t count = 0;
    FOR_EACH_ROW (const struct merged_row, row, &step->tree)
        if (row->key.kind != KIND_REGION && !kind_runs_on_device(row->key.kind) &&
            !step_row_is_above(step, index_of(out, row)))
            calls[count++] = row;
    qsort(calls, count, sizeof(struct merged_row *), compare_by_time);
    for (size_t i = 0; i < count; i++)
        view_add_top(out, calls[i]);
    free(calls);
}

const struct view region_calls_view = {"region_calls", region_call_columns,
                                       .rows = add_region_calls, .only = IN_TABLE};

struct size_of_call {
    const struct call_summary *call;
    int bucket;
};

static void size_columns(struct listing *out, const void *item)
{
    const struct size_of_call *size = item;
    SHOW_TEXT(out, "name", size->call->row->key.name, .only = IN_TABLE);
    SHOW_BYTES(out, "from_bytes", size->bucket ? INT64_C(1) << (size->bucket - 1) : 0);
    SHOW_COUNT(out, "messages", size->call->sizes[size->bucket]);
}

static void add_sizes_of_call(struct listing *out, const void *parent)
{
    for (struct size_of_call size = {parent}; size.bucket < SIZE_BUCKETS; size.bucket++)
        if (size.call->sizes[size.bucket])
            view_add(out, &size);
}

static void add_sizes(struct listing *out)
{
    for (size_t i = 0, count = 0; i < out->a->step->calls.count; i++)
        if (out->a->calls[i].row->key.kind == KIND_MPI && count++ < out->top)
            add_sizes_of_call(out, &out->a->calls[i]);
}

CORE_TABLE(sizes)

const struct view message_sizes_view = {"message_sizes", size_columns,      sizes_of,
                                        add_sizes,       add_sizes_of_call, .only = IN_TABLE};

json_t *json_of_buckets(const int64_t *sizes)
{
    int count = SIZE_BUCKETS;
    while (count && !sizes[count - 1])
        count--;
    json_t *buckets = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(buckets, json_of_count(sizes[i]));
    return buckets;
}

static void mpi_columns(struct listing *out, const void *item)
{
    const struct call_summary *call = item;
    SHOW_ALL(out, call_columns, call->row);
    SHOW_SECONDS(out, "mean_s", call->mean_s, .title = "each", .hint = "The mean time of one call");
    SHOW_JSON(out, "sizes",
              out->a->step->selection.lacks_sums
                  ? json_null()
                  : view_list(&message_sizes_view, out->sheet, call));
    SHOW_JSON(out, "buckets", json_of_buckets(call->sizes), .only = IN_PAGE);
    SHOW_FLAG(out, "starts_or_ends", call->starts_or_ends_mpi, .only = IN_PAGE);
}

static void add_mpi(struct listing *out)
{
    view_add_calls(out, KIND_MPI, KIND_MPI);
}

const struct view mpi_view = {
    "mpi",
    mpi_columns,
    .rows = add_mpi,
    .only = IN_TABLE | IN_PAGE,
    .title = "MPI calls (time per rank)",
    .text = TIMES_IN_TEXT("10") " bytes_sent:10 bytes_received:10",
    .cuts_names = true,
    .page = CALLS_IN_PAGE " bytes_sent bytes_received buckets starts_or_ends",
};

static void pmix_columns(struct listing *out, const void *item)
{
    const struct call_summary *call = item;
    SHOW_TEXT(out, "name", call->row->key.name, .title = "call");
    SHOW_ALL(out, view_times_columns, call->row);
    SHOW_SECONDS(out, "mean_s", call->mean_s, .title = "each", .hint = "The mean time of one call");
}

static void add_pmix(struct listing *out)
{
    view_add_calls(out, KIND_PMIX, KIND_PMIX);
}

const struct view pmix_view = {
    "pmix",
    pmix_columns,
    .rows = add_pmix,
    .only = IN_TABLE | IN_PAGE,
    .title = "PMIx calls (time per rank)",
    .text = TIMES_IN_TEXT("10") " shortest_s:10 longest_s:10",
    .cuts_names = true,
    .page = CALLS_IN_PAGE,
};
