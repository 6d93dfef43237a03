#include "sources/gpu/views/views.h"

#include "sources/gpu/summary.h"
#include "util/text.h"
#include "view/kernel_names.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_CALLS = 10, /* of each of the two kinds */
    TOP_IN_SUMMARY = 3,
    NAME_COLUMNS_IN_SUMMARY = 56,
    NAME_COLUMNS_IN_PAGE = 64,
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

/* The first few kernels, or the first few of the other operations. */
struct shortlist {
    const struct gpu_total **totals;
    char **names;
    size_t shown, count;
};

static struct shortlist select_totals(const struct analysis *a, bool kernels, size_t most,
                                      size_t columns)
{
    size_t room = most < gpu_summary(a)->total_count ? most : gpu_summary(a)->total_count;
    struct shortlist s = {xcalloc(room, sizeof(struct gpu_total *)), xcalloc(room, sizeof(char *))};
    const char **names = xcalloc(room, sizeof *names);
    for (size_t i = 0; i < gpu_summary(a)->total_count; i++) {
        const struct gpu_total *total = &gpu_summary(a)->totals[i];
        if ((total->row->key.kind == KIND_KERNEL) != kernels || s.count++ >= most)
            continue;
        names[s.shown] = total->name;
        s.totals[s.shown++] = total;
    }
    kernel_names_shorten(names, s.shown, columns, s.names);
    free(names);
    return s;
}

static void shortlist_destroy(struct shortlist *s)
{
    for (size_t i = 0; i < s->shown; i++)
        free(s->names[i]);
    free(s->names);
    free(s->totals);
}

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
    size_t columns = out->format == IN_PAGE ? NAME_COLUMNS_IN_PAGE : REPORT_COLUMNS - ROW_INDENT;
    struct shortlist s = select_totals(out->a, kernels, out->top, columns);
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

/* The table before it has said how many are left out. */
static void add_sizes(struct listing *out)
{
    add_copies(out);
    out->left_out = 0;
}

#define TIMES "share:7 time_sum_s:9:total calls:10 mean_s:9:mean"
#define OPERATIONS "short_name " TIMES " median_s:9 shortest_s:9:min longest_s:9:max stddev_s:9"

static const struct view kernels = {"gpu_kernels",
                                    operation_columns,
                                    .rows = add_kernels,
                                    .only = IN_TEXT | IN_PAGE,
                                    .title = "GPU kernels (all ranks)",
                                    .text = OPERATIONS,
                                    .place = TABLES_AFTER_CALLS,
                                    .page = OPERATIONS " kind name time_mean_s"};
static const struct view copies = {"gpu_copies",
                                   operation_columns,
                                   .rows = add_copies,
                                   .only = IN_TEXT | IN_PAGE,
                                   .title = "GPU copies (all ranks)",
                                   .text = OPERATIONS,
                                   .place = TABLES_AFTER_CALLS,
                                   .page = OPERATIONS " kind name bytes bytes_per_s"};
static const struct view sizes = {
    "gpu_copy_sizes",
    operation_columns,
    .rows = add_sizes,
    .only = IN_TEXT,
    .title = "GPU copy sizes (all ranks)",
    .text = "short_name bytes:10:total mean_bytes:10:mean least_bytes:10:min most_bytes:10:max "
            "bytes_per_s:12",
    .place = TABLES_AFTER_CALLS,
    .cuts_names = true};

static void print_top_kernels(FILE *out, struct sheet *sheet)
{
    static const char ending[] = " (per rank)";
    struct shortlist s = select_totals(sheet->a, true, TOP_IN_SUMMARY, NAME_COLUMNS_IN_SUMMARY);
    char *line = xstrdup("");
    for (size_t i = 0, width; i < s.shown; i++) {
        char *longer = xformat("%s%s%s %s", line, i ? ", " : "", s.names[i],
                               figure_seconds(s.totals[i]->row->time.mean).text);
        bool fits =
            !longer[text_fit(longer, REPORT_COLUMNS - LABEL_COLUMNS - strlen(ending), &width)];
        free(fits ? line : longer);
        if (!fits)
            break;
        line = longer;
    }
    if (s.shown)
        print_line(out, "Top kernels", "%s%s", line, ending);
    free(line);
    shortlist_destroy(&s);
}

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

static void add_waits(struct listing *out)
{
    view_add_calls(out, KIND_GPU_WAIT, KIND_GPU_WAIT);
}

static void add_other_calls(struct listing *out)
{
    view_add_calls(out, KIND_GPU_CALL, KIND_GPU_CALL);
}

#define CALLS "name " TIMES " shortest_s:9:min longest_s:9:max"

static const struct view waits = {"gpu_waits",
                                  call_total_columns,
                                  .rows = add_waits,
                                  .only = IN_TEXT,
                                  .title = "Blocking GPU calls (all ranks)",
                                  .text = CALLS,
                                  .place = TABLES_AFTER_CALLS,
                                  .usual_rows = USUAL_CALLS};
static const struct view other_calls = {"gpu_other_calls",
                                        call_total_columns,
                                        .rows = add_other_calls,
                                        .only = IN_TEXT,
                                        .title = "Other GPU calls (all ranks)",
                                        .text = CALLS,
                                        .place = TABLES_AFTER_CALLS,
                                        .usual_rows = USUAL_CALLS};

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

const struct source_views gpu_views = {
    VIEWS(&parts, &totals, &calls, &streams, &gpu_devices_view, &gpu_uses_view, &kernels, &copies,
          &sizes, &waits, &other_calls, &gpu_busy_devices_view),
    .text = {[LINES_AFTER_EFFICIENCY] = print_gpu_efficiency,
             [TOPS_AFTER_CALLS] = print_top_kernels,
             [TABLES_AFTER_CALLS] = print_idle_devices},
    .page = put_devices_in_page,
    .region_columns = region_columns,
    .rank_columns = gpu_rank_columns,
    .inner_step_columns = gpu_step_columns,
};
