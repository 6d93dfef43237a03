#include "sources/gpu/views/views.h"

#include "sources/gpu/digest.h"
#include "sources/gpu/summary.h"
#include "sources/gpu/views/text.h"
#include "view/kernel_names.h"

#include <stdlib.h>

enum {
    KERNEL_COLUMNS = 64
};

static void name_columns(struct listing *out, const void *item)
{
    const struct gpu_total *total = item;
    SHOW_TEXT(out, "kind", kind_labels[total->row->key.kind]);
    SHOW_TEXT(out, "name", total->name, .is_long = true);
    SHOW_TEXT(out, "mangled_name", total->was_mangled ? total->row->key.name : NULL);
}

/* What a kernel reads and writes is not measured. */
static int64_t bytes_of(const struct gpu_total *total, int64_t bytes)
{
    return total->row->key.kind == KIND_KERNEL ? NOT_KNOWN : bytes;
}

struct stream_of_part {
    const struct gpu_part *part;
    const struct stream_row *row;
};

static void stream_columns(struct listing *out, const void *item)
{
    const struct stream_of_part *of = item;
    if (out->format == IN_TABLE) {
        SHOW_PATH(out, "region", of->part->row->key.parent);
        SHOW_ALL(out, name_columns, of->part->total);
    }
    SHOW_TEXT(out, "backend", of->row->backend);
    SHOW_NUMBER(out, "device", of->row->device);
    SHOW_NUMBER(out, "stream", of->row->stream);
    SHOW_COUNT(out, "calls", of->row->calls);
    SHOW_SECONDS(out, "sum_s", of->row->time_s);
    SHOW_SECONDS(out, "shortest_s", of->row->shortest_s);
    SHOW_SECONDS(out, "longest_s", of->row->longest_s);
    SHOW_SECONDS(out, "stddev_s", of->row->stddev_s);
    SHOW_BYTES(out, "bytes", bytes_of(of->part->total, of->row->bytes));
}

static void add_streams_of_part(struct listing *out, const void *parent)
{
    const struct gpu_part *part = parent;
    for (size_t i = 0; i < part->stream_count; i++)
        view_add(out, &(struct stream_of_part){part, &part->streams[i]});
}

static void add_streams(struct listing *out)
{
    for (size_t i = 0; i < gpu_summary(out->a)->part_count && i < out->top; i++)
        add_streams_of_part(out, &gpu_summary(out->a)->parts[i]);
}

static const struct view streams = {"gpu_streams", stream_columns,      streams_table,
                                    add_streams,   add_streams_of_part, .only = IN_TABLE};

static void part_columns(struct listing *out, const void *item)
{
    const struct gpu_part *part = item;
    SHOW_PATH(out, "region", part->row->key.parent);
    SHOW_ALL(out, name_columns, part->total);
    SHOW_ALL(out, view_times_columns, part->row);
    SHOW_SECONDS(out, "stddev_s", part->sum.stddev_s);
    SHOW_BYTES(out, "bytes", bytes_of(part->total, part->sum.bytes));
    SHOW_JSON(out, "streams", view_list(&streams, out->sheet, part));
}

static void add_parts(struct listing *out)
{
    VIEW_ADD_TOP_OF(out, gpu_summary(out->a)->parts, gpu_summary(out->a)->part_count);
}

static const struct view parts = {"gpu", part_columns, .rows = add_parts,
                                  .only = IN_TABLE | IN_JSON};

static void total_columns(struct listing *out, const void *item)
{
    const struct gpu_total *total = item;
    name_columns(out, total);
    SHOW_ALL(out, view_times_columns, total->row);
    SHOW_SHARE(out, "share", total->share);
    SHOW_SECONDS(out, "mean_s", total->mean_s, .hint = "Of one");
    SHOW_SECONDS(out, "median_s", total->median_s, .hint = "Of one, to within an eighth");
    SHOW_SECONDS(out, "stddev_s", total->sum.stddev_s, .title = "std dev");
    SHOW_BYTES(out, "bytes", bytes_of(total, total->sum.bytes));
    SHOW_BYTES(out, "least_bytes", bytes_of(total, total->sum.least_bytes));
    SHOW_BYTES(out, "mean_bytes", bytes_of(total, total->mean_bytes));
    SHOW_BYTES(out, "most_bytes", bytes_of(total, total->sum.most_bytes));
    SHOW_RATE(out, "bytes_per_s", total->bytes_per_s, .title = "bandwidth");
}

static void add_totals(struct listing *out)
{
    VIEW_ADD_TOP_OF(out, gpu_summary(out->a)->totals, gpu_summary(out->a)->total_count);
}

static const struct view totals = {"gpu_totals", total_columns, .rows = add_totals,
                                   .only = IN_TABLE | IN_JSON};

struct named_total {
    const struct gpu_total *total;
    const char *short_name;
};

static void operation_columns(struct listing *out, const void *item)
{
    const struct named_total *named = item;
    SHOW_TEXT(out, "short_name", named->short_name);
    SHOW_ALL(out, total_columns, named->total);
}

static void add_operations(struct listing *out, bool kernels)
{
    struct shortlist s = select_totals(out->a, kernels, out->top, KERNEL_COLUMNS);
    for (size_t i = 0; i < s.shown; i++)
        view_add(out, &(struct named_total){s.totals[i], s.names[i]});
    out->left_out = s.count - s.shown;
    shortlist_destroy(&s);
}

static void add_kernels(struct listing *out)
{
    add_operations(out, true);
}

static void add_copies(struct listing *out)
{
    add_operations(out, false);
}

#define OPERATIONS_IN_PAGE "short_name kind name share time_sum_s time_mean_s calls mean_s median_s"

static const struct view kernels = {"gpu_kernels", operation_columns, .rows = add_kernels,
                                    .only = IN_PAGE,
                                    .page = OPERATIONS_IN_PAGE " shortest_s::min longest_s::max"};
static const struct view copies = {"gpu_copies", operation_columns, .rows = add_copies,
                                   .only = IN_PAGE,
                                   .page = OPERATIONS_IN_PAGE " bytes bytes_per_s"};

static void call_columns(struct listing *out, const void *item)
{
    const struct merged_row *row = item;
    SHOW_TEXT(out, "name", row->key.name, .title = "call");
    SHOW_FLAG(out, "blocking", row->key.kind == KIND_GPU_WAIT);
    view_times_columns(out, row);
}

static void call_total_columns(struct listing *out, const void *item)
{
    const struct call_summary *call = item;
    SHOW_ALL(out, call_columns, call->row);
    SHOW_SHARE(out, "share", call->row->time.sum / gpu_summary(out->a)->all_calls_s);
    SHOW_SECONDS(out, "mean_s", call->mean_s, .title = "each", .hint = "The mean time of one call");
}

static void add_calls(struct listing *out)
{
    view_add_calls(out, KIND_GPU_CALL, KIND_GPU_WAIT);
}

static const struct view calls = {
    "gpu_calls", call_total_columns, .rows = add_calls, .only = IN_TABLE | IN_JSON | IN_PAGE,
    .page = "name blocking calls time_min_s time_mean_s time_max_s time_max_rank mean_s"};

static void device_columns(struct listing *out, const void *item)
{
    const struct gpu_device *device = item;
    SHOW_TEXT(out, "node", device->node);
    SHOW_TEXT(out, "backend", device->row->backend);
    SHOW_NUMBER(out, "device", device->row->device);
    SHOW_TEXT(out, "id", device->row->id);
    SHOW_TEXT(out, "model", device->row->model);
    SHOW_RANKS(out, "ranks", &device->users);
    SHOW_COUNT(out, "operations", device->operations);
    SHOW_SECONDS(out, "busy_s", device->busy_s);
    SHOW_SECONDS(out, "kernel_s", device->kernel_s);
    SHOW_SECONDS(out, "window_busy_s", device->window_busy_s);
    SHOW_SECONDS(out, "window_kernel_s", device->window_kernel_s);
    SHOW_SHARE(out, "busy_share", device->busy_share);
}

static void add_devices(struct listing *out)
{
    const struct gpu_devices *seen = gpu_devices_of(out->sheet->ranks);
    double *times = xcalloc(seen->count, sizeof *times);
    for (size_t i = 0; i < seen->count; i++)
        times[i] = seen->all[i].busy_s;
    bool *is_shown = largest_values(times, seen->count, out->top);
    for (size_t i = 0; i < seen->count; i++)
        if (is_shown[i])
            view_add(out, &seen->all[i]);
    free(is_shown);
    free(times);
}

static const struct view devices = {"gpu_devices", device_columns, .rows = add_devices,
                                    .only = IN_TABLE | IN_JSON, .needs = NEEDS_RANK_ANALYSIS};

static void busy_device_columns(struct listing *out, const void *item)
{
    const struct busy_device_row *row = item;
    SHOW_TEXT(out, "node", row->node, .title = "device");
    SHOW_TEXT(out, "backend", row->backend);
    SHOW_NUMBER(out, "device", row->device);
    SHOW_TEXT(out, "model", row->model);
    SHOW_TEXT(out, "ranks", row->ranks);
    SHOW_COUNT(out, "operations", row->operations);
    SHOW_SECONDS(out, "kernel_s", row->kernel_s, .title = "kernel time");
    SHOW_SECONDS(out, "busy_s", row->busy_s, .title = "busy time");
    SHOW_SHARE(out, "busy_share", row->busy_share, .title = "busy",
               .hint = "Of the time from MPI_Init to MPI_Finalize");
}

static void add_busy_devices(struct listing *out)
{
    FOR_EACH_ROW (const struct busy_device_row, row, busy_devices_table(out->a->step))
        view_add(out, row);
    out->left_out = (size_t)gpu_digest(out->a->step)->used - out->row_count;
}

static const struct view busy_devices = {"gpu_busy_devices", busy_device_columns,
                                         .rows = add_busy_devices, .only = IN_PAGE};

static void use_columns(struct listing *out, const void *item)
{
    const struct device_row *row = item;
    SHOW_NUMBER(out, "rank", row->rank, .only = IN_TABLE);
    SHOW_TEXT(out, "backend", row->backend);
    SHOW_NUMBER(out, "device", row->device);
    SHOW_TEXT(out, "id", row->id);
    SHOW_COUNT(out, "operations", row->operations);
    SHOW_SECONDS(out, "busy_s", row->busy_s);
    SHOW_SECONDS(out, "kernel_s", row->kernel_s);
}

static const struct view uses = {"rank_gpu_devices", use_columns, devices_table, .only = IN_TABLE};

static void add_uses_of_rank(struct listing *out, const void *rank)
{
    view_scan(out, devices_table(out->a->step), row_rank(rank), row_rank(rank), view_add);
}

static void rank_columns(struct listing *out, const void *rank)
{
    static const struct view of_rank = {"gpu_devices", use_columns, .rows_of = add_uses_of_rank};
    SHOW_JSON(out, "gpu_devices", view_list(&of_rank, out->sheet, rank));
}

static void add_calls_of_region(struct listing *out, const void *region)
{
    view_add_calls_in(out, region, KIND_GPU_CALL, KIND_GPU_WAIT);
}

static const struct gpu_host_time *host_time(const struct analysis *a, const struct merged_row *row)
{
    return &gpu_summary(a)->host_times[row - (const struct merged_row *)a->step->tree.rows];
}

static void region_columns(struct listing *out, const void *row)
{
    static const struct view of_region = {"gpu_calls", call_columns,
                                          .rows_of = add_calls_of_region};
    SHOW_SECONDS(out, "mean_gpu_call_s",
                 sheet_gpu_call_s(out->sheet, host_time(out->a, row)->call_s),
                 .only = IN_TABLE | IN_JSON);
    SHOW_SECONDS(out, "mean_gpu_wait_s",
                 sheet_gpu_call_s(out->sheet, host_time(out->a, row)->wait_s),
                 .only = IN_TABLE | IN_JSON);
    SHOW_JSON(out, "gpu_calls", view_list(&of_region, out->sheet, row), .only = IN_JSON);
}

static void step_columns(struct listing *out, const void *item)
{
    const struct gpu_digest *all = item ? gpu_digest(out->a->step) : NULL;
    const struct gpu_efficiency *e = all ? &all->efficiency : NULL;
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "parallel", e->parallel);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "load_balance", e->load_balance);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "communication", e->communication);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "orchestration", e->orchestration);
    SHOW_WITHIN(SHOW_SHARE, out, "gpu_efficiency", "offload", e->offload);
    SHOW_SHARE(out, "gpu_busy_share", e->busy_share, .json = "gpu_efficiency.busy_share");
    SHOW_SHARE(out, "gpu_wait_share", e->wait_share, .json = "gpu_efficiency.wait_share");
    SHOW_COUNT(out, "gpu_used_devices", all->used > 0 ? all->used : NOT_KNOWN,
               .json = "gpu_efficiency.used_devices");
    SHOW_COUNT(out, "gpu_idle_devices", all->used > 0 ? all->idle_allotted : NOT_KNOWN,
               .json = "gpu_efficiency.idle_devices");
}

static void efficiency_columns(struct listing *out, const void *item)
{
    const struct gpu_digest *all = item;
    SHOW_SHARE(out, "parallel", all->efficiency.parallel);
    SHOW_SHARE(out, "balance", all->efficiency.load_balance);
    SHOW_SHARE(out, "communication", all->efficiency.communication);
    SHOW_SHARE(out, "orchestration", all->efficiency.orchestration);
    SHOW_SHARE(out, "busy", all->efficiency.busy_share);
    SHOW_SHARE(out, "offload", all->efficiency.offload);
    SHOW_COUNT(out, "used", all->used);
    SHOW_COUNT(out, "idleAllotted", all->idle_allotted);
    SHOW_COUNT(out, "idleOthers", all->idle_others);
}

static void put_in_page(json_t *details, struct sheet *sheet)
{
    json_put(details, "gpu", view_object(efficiency_columns, sheet, gpu_digest(sheet->a->step)));
}

const struct source_views gpu_views = {
    VIEWS(&parts, &totals, &calls, &streams, &devices, &uses, &kernels, &copies, &busy_devices),
    .text = {[LINES_AFTER_EFFICIENCY] = print_gpu_answer,
             [TOPS_AFTER_CALLS] = print_top_kernels,
             [TABLES_AFTER_CALLS] = print_gpu_tables},
    .page = put_in_page,
    .region_columns = region_columns,
    .rank_columns = rank_columns,
    .inner_step_columns = step_columns,
};
